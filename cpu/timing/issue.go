package timing

import (
	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/cpu/mmu"
)

// An Issue is all that the model needs to know of an instruction, packed to fit
// in a micro-operation.
type Issue uint64

// The fields of an Issue. The first three each index a tally.
const (
	tallyBits = 12
	tallies   = 1 << tallyBits

	opcodeBits  = 9                // then the number of indexed specifiers
	modesShift  = tallyBits        // each specifier's mode plus one
	modeBits    = 4                //
	cyclesShift = 3 * tallyBits    // to decode it, evaluate its specifiers and execute it
	stallShift  = cyclesShift + 12 // waiting for its bytes: when fallen into, then when jumped to
	stallBits   = 4
	blocksShift = stallShift + 2*stallBits // that it and the prefetching behind it touch

	maxStall = 1<<stallBits - 1
)

func (i Issue) cycles() uint32 { return uint32(i>>cyclesShift) & (1<<(stallShift-cyclesShift) - 1) }
func (i Issue) blocks() uint8  { return uint8(i >> blocksShift) }

// stall takes 1 if the instruction was jumped to, and 0 if not.
func (i Issue) stall(jumped uint32) uint32 {
	return uint32(i>>((stallShift+stallBits*jumped)&63)) & maxStall
}

// A step is a part of an instruction that begins by taking bytes from the
// instruction buffer.
type step struct{ bytes, cycles int }

// Issue describes an instruction at pc, which may end in a reserved mode.
func (m *Model) Issue(pc uint32, in *isa.Instruction) Issue {
	var buffer [isa.MaxOperands + 1]step
	steps := append(buffer[:0], step{1 + int(in.Info.Opcode>>15), int(m.costs.decode)})
	mix := Issue(in.Info.Opcode.Index())
	for i, s := range in.Specs[:in.Count] {
		mix |= Issue(s.Mode+1) << (modesShift + modeBits*i)
		if s.Indexed {
			mix += 1 << opcodeBits
		}
		steps = append(steps, step{int(s.Size), int(m.costs.specifier(in, i))})
	}
	if len(steps) > 1 { // the first specifier is decoded with the opcode
		steps[0].bytes, steps[1].bytes = steps[0].bytes+steps[1].bytes, 0
	}
	return mix | m.schedule(pc, uint32(in.Len), in.Info.Opcode, steps, redirects(in.Info))
}

// IssueOther describes an instruction that is Reserved, or of Compatibility mode.
func (m *Model) IssueOther(pc, length uint32, opcode isa.Opcode) Issue {
	return Issue(opcode.Index()) | m.schedule(pc, length, opcode, []step{{int(length), int(m.costs.decode)}}, true)
}

// specifier returns the cycles of an instruction's i'th, apart from its references.
func (t *Table) specifier(in *isa.Instruction, i int) uint32 {
	specs := in.Specs[:in.Count]
	if n := len(specs); specs[n-1].Mode == isa.BranchTarget {
		specs = specs[:n-1]
	}
	s, last := &in.Specs[i], i == len(specs)-1
	switch {
	case s.Mode == isa.Register && last:
		return 0
	case s.Mode <= isa.Register && i == 0 && (last || specs[1].Mode == isa.Register):
		return 0
	}
	cycles := t.specifiers[s.Mode]
	if s.Mode == isa.Immediate {
		cycles += t.longword * uint32((s.DataSize()+3)/4)
	}
	if s.Indexed {
		cycles += t.index
	}
	return cycles
}

// redirects reports whether an instruction may load PC, which stops the prefetching behind it.
func redirects(info *isa.Info) bool {
	switch info.Opcode {
	case isa.JMP, isa.JSB, isa.RSB, isa.CALLS, isa.CALLG, isa.RET, isa.REI, isa.CHMK, isa.CHME, isa.CHMS, isa.CHMU:
		return true
	}
	n := len(info.Operands)
	return info.IsCase() || n > 0 && info.Operands[n-1].Access == isa.Branch
}

// schedule returns the fields of an Issue that concern time.
func (m *Model) schedule(pc, length uint32, opcode isa.Opcode, steps []step, redirects bool) Issue {
	cycles := m.costs.Of(opcode).Execute
	for _, s := range steps {
		cycles += uint32(s.cycles)
	}
	size := uint32(m.config.InstructionBuffer)
	reach := length + size
	if redirects {
		reach = max(length, size)
	}
	offset := pc & mmu.OffsetMask
	blocks := min(offset+reach-1, mmu.OffsetMask)>>blockShift - offset>>blockShift + 1
	if offset+length > mmu.PageSize {
		blocks |= straddles
	}
	return Issue(cycles)<<cyclesShift | Issue(blocks)<<blocksShift |
		m.starvation(pc, steps, int(size))<<stallShift | m.starvation(pc, steps, 0)<<(stallShift+stallBits)
}

// straddles, in an Issue's blocks, says that it runs on into another page.
const straddles = 0x80

// starvation returns how many cycles an instruction waits for its bytes when
// they are all in the cache, and the buffer starts with so many. In each cycle
// the buffer takes what it has room for of one aligned longword.
func (m *Model) starvation(pc uint32, steps []step, have int) (stall Issue) {
	size, next := m.config.InstructionBuffer, int(pc&3)+have
	fetch := func() {
		n := min(size-have, 4-next&3)
		have, next = have+n, next+n
	}
	for _, s := range steps {
		for need := s.bytes; need > 0; {
			piece := min(need, size)
			for ; have < piece; stall++ {
				fetch()
			}
			have, need = have-piece, need-piece
		}
		for range s.cycles {
			fetch()
		}
	}
	return min(stall, maxStall)
}
