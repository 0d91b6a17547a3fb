package debug

import (
	"math/bits"

	"github.com/vax11/vax11/cpu/isa"
)

// An exit is how the code at some address will return to its caller.
//
// Only CALLS leaves a frame that can be found from a register. An exception or
// a JSB leaves its return address under whatever has been pushed since, so we
// follow the code onward, counting pushes and pops, until it returns.
type exit struct {
	by    isa.Opcode // RET, RSB, REI, or SVPCTX, which pops what REI would
	depth uint32     // how far above SP the return address then is
}

const maxFlow = 400 // instructions

// A site identifies code by its address and its first bytes, since another
// process may have other code at that address.
type site struct {
	pc   uint32
	code [16]byte
}

// cachedExit is findExit with a cache.
func (d *Debugger) cachedExit(pc uint32) exit {
	const maxSites = 1 << 16
	s := site{pc: pc}
	d.Read(pc, s.code[:])
	e, ok := d.exits[s]
	if !ok {
		if len(d.exits) == maxSites {
			clear(d.exits)
		}
		e = d.findExit(pc)
		d.exits[s] = e
	}
	return e
}

// findExit returns RET for code that it cannot follow, as nearly all code is
// in a procedure.
func (d *Debugger) findExit(start uint32) exit {
	type path struct {
		pc    uint32
		depth int32
	}
	paths, seen := []path{{pc: start}}, map[uint32]bool{}
	for len(paths) > 0 && len(seen) < maxFlow {
		p := paths[0]
		paths = paths[1:]
		var in isa.Instruction
		if seen[p.pc] || in.Decode(d.Read(p.pc, make([]byte, isa.MaxLen)), p.pc) != nil {
			continue
		}
		seen[p.pc] = true
		switch op := in.Info.Opcode; op {
		case isa.RET:
			return exit{by: op}
		case isa.RSB, isa.REI, isa.SVPCTX:
			if p.depth >= 0 { // otherwise it jumps to an address that it pushed itself
				return exit{op, uint32(p.depth)}
			}
		default:
			if change, ok := stackChange(&in); ok {
				for _, pc := range successors(&in, p.pc) {
					paths = append(paths, path{pc, p.depth + change})
				}
			}
		}
	}
	return exit{by: isa.RET}
}

// successors returns the addresses at which a routine goes on after in.
func successors(in *isa.Instruction, pc uint32) []uint32 {
	next := pc + uint32(in.Len)
	last := in.Specs[max(in.Count-1, 0)]
	switch op := in.Info.Opcode; {
	case op == isa.HALT, op == isa.LDPCTX, in.Info.IsCase():
		return nil
	case op == isa.BRB, op == isa.BRW, op == isa.JMP:
		if last.Indexed || last.Mode != isa.BranchTarget && last.Mode != isa.Relative && last.Mode != isa.Absolute {
			return nil
		}
		return []uint32{last.Value}
	case in.Count > 0 && last.Mode == isa.BranchTarget && op != isa.BSBB && op != isa.BSBW:
		return []uint32{next, last.Value}
	}
	return []uint32{next}
}

// stackChange returns what an instruction adds to SP, if that can be told.
func stackChange(in *isa.Instruction) (change int32, known bool) {
	setsSP := false
	for i, s := range in.Specs[:in.Count] {
		operand := in.Info.Operands[i]
		switch {
		case s.Reg != isa.SP:
		case s.Mode == isa.Autoincrement:
			change += int32(operand.Type.Size())
		case s.Mode == isa.Autodecrement:
			change -= int32(operand.Type.Size())
		case s.Mode == isa.AutoincrementDeferred:
			change += 4
		case s.Mode == isa.Register:
			setsSP = setsSP || operand.Access != isa.Read
		}
	}
	first := in.Specs[0]
	n, isConstant := int32(first.Value), first.Mode == isa.Literal || first.Mode == isa.Immediate
	switch op := in.Info.Opcode; {
	case op == isa.PUSHL, op == isa.PUSHAB, op == isa.PUSHAW, op == isa.PUSHAL, op == isa.PUSHAQ:
		return change - 4, true
	case op == isa.PUSHR:
		return -4 * int32(bits.OnesCount32(first.Value&0x7FFF)), isConstant
	case op == isa.POPR:
		return 4 * int32(bits.OnesCount32(first.Value&0x7FFF)), isConstant
	case op == isa.CALLS:
		return change + 4*n, isConstant
	case setsSP && op == isa.ADDL2:
		return n, isConstant
	case setsSP && op == isa.SUBL2:
		return -n, isConstant
	case setsSP && (op == isa.MOVAB || op == isa.MOVAL):
		return n, first.Mode == isa.Displacement && first.Reg == isa.SP && !first.Indexed
	}
	return change, !setsSP
}
