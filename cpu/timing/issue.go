package timing

import (
	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/cpu/micro"
	"github.com/vax11/vax11/cpu/mmu"
)

// A step is a part of an instruction that begins by taking bytes from the
// instruction buffer.
type step struct{ bytes, cycles int }

// Describe works out the Issue of an instruction at pc, which may end in a reserved mode.
func (m *Model) Describe(issue *micro.Issued, pc uint32, in *isa.Instruction) {
	var buffer [isa.MaxOperands + 1]step
	steps := append(buffer[:0], step{1 + int(in.Info.Opcode>>15), int(m.costs.decode)})
	kind := shape{opcode: in.Info.Opcode, length: uint8(in.Len), count: uint8(in.Count)}
	for i, s := range in.Specs[:in.Count] {
		kind.modes[i] = s.Mode
		if s.Indexed {
			kind.indexed++
		}
		steps = append(steps, step{int(s.Size), int(m.costs.specifier(in, i))})
	}
	if len(steps) > 1 { // the first specifier is decoded with the opcode
		steps[0].bytes, steps[1].bytes = steps[0].bytes+steps[1].bytes, 0
	}
	m.describe(issue, pc, kind, steps, redirects(in.Info))
}

// DescribeOther is Describe for an instruction that is Reserved, or of Compatibility mode.
func (m *Model) DescribeOther(issue *micro.Issued, pc, length uint32, pdp11 bool) {
	opcode := Reserved
	if pdp11 {
		opcode = Compatibility
	}
	m.describe(issue, pc, shape{opcode: opcode, length: uint8(length)}, []step{{int(length), int(m.costs.decode)}}, true)
}

// OperandCosts returns the costs that the decoder charges by the values of operands.
func (m *Model) OperandCosts(op isa.Opcode) *micro.OperandCosts { return &m.costs.Of(op).OperandCosts }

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

func (m *Model) describe(issue *micro.Issued, pc uint32, kind shape, steps []step, redirects bool) {
	cycles, length := m.costs.Of(kind.opcode).Execute, uint32(kind.length)
	for _, s := range steps {
		cycles += uint32(s.cycles)
	}
	size := uint32(m.config.InstructionBuffer)
	reach := length + size
	if redirects {
		reach = max(length, size)
	}
	offset := pc & mmu.OffsetMask
	issue.Blocks = blocksOf(offset, min(reach, mmu.PageSize-offset))
	kind.stalls = [...]uint8{FallenInto: m.bufferStall(pc, steps, int(size)), JumpedTo: m.bufferStall(pc, steps, 0)}
	issue.Cycles[FallenInto] = uint16(cycles + uint32(kind.stalls[FallenInto]))
	issue.Cycles[JumpedTo] = uint16(cycles + uint32(kind.stalls[JumpedTo]) + m.costs.jump)
	issue.Tally = m.mix.tally(kind)
}

// bufferStall returns how many cycles an instruction waits for its bytes when they are all in the
// cache and the buffer starts with have bytes. In each cycle the buffer takes as much of one
// aligned longword as it has room for.
func (m *Model) bufferStall(pc uint32, steps []step, have int) (stall uint8) {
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
	return stall
}
