package debug

import (
	"encoding/binary"
	"slices"

	"github.com/vax11/vax11/cpu/ipr"
	"github.com/vax11/vax11/cpu/isa"
)

// maxGoals bounds the breakpoints that one step sets.
const maxGoals = 2048

// A goal is where a program will be, with enough of its state to tell it from a
// recursive call or an interrupt that passes the same address.
type goal struct {
	pc, fp uint32
	sp     uint32 // the least that SP may be
	psl    isa.PSL

	called   bool // fp is then that of the caller
	anyFrame bool // the instruction before it changes FP or the process
	retry    bool // the instruction at pc will fault, and has yet to be done
}

// An owner is a process: its pid, or where the kernel's tables are unknown, its control block.
type owner struct {
	pid int
	pcb uint32
}

func (d *Debugger) owner() owner {
	if p, ok := d.Current(); ok {
		return owner{pid: p.PID}
	}
	pcb, _ := d.cpu.PeekIPR(ipr.PCBB)
	return owner{pcb: pcb}
}

// here returns a goal in the present frame.
func (d *Debugger) here(pc uint32) goal { return goal{pc: pc, fp: d.cpu.Reg(isa.FP), psl: d.cpu.PSL()} }

func returnTo(c context) goal { return goal{pc: c.pc, fp: c.fp, sp: c.sp, psl: c.psl} }

// reached reports whether the processor, which is at a goal's address, is there for the right program.
func (d *Debugger) reached(g goal, o owner) bool {
	fp, psl := d.cpu.Reg(isa.FP), d.cpu.PSL()
	if g.called {
		fp, _ = d.Long(fp + savedFP)
	}
	sameStack := psl.Current() == g.psl.Current() && (psl^g.psl)&isa.PSLIS == 0
	return g.anyFrame || fp == g.fp && sameStack && d.cpu.Reg(isa.SP) >= g.sp && d.owner() == o
}

func isCall(op isa.Opcode) bool {
	return op == isa.CALLS || op == isa.CALLG || op == isa.JSB || op == isa.BSBB || op == isa.BSBW
}

// fixedTarget returns where a jump or a call goes, if the instruction alone says so.
func fixedTarget(in *isa.Instruction) (uint32, bool) {
	last := in.Specs[max(in.Count-1, 0)]
	return last.Value, !last.Indexed && (last.Mode == isa.BranchTarget || last.Mode == isa.Relative || last.Mode == isa.Absolute)
}

// predict returns the places where the program may be after its next instruction.
// If a step ends anywhere else, an exception or an interrupt has come between.
// For a call, back is where it returns to. PDP-11 code gets no prediction.
func (d *Debugger) predict() (next []goal, back *goal) {
	pc, sp, fp := d.cpu.Reg(isa.PC), d.cpu.Reg(isa.SP), d.cpu.Reg(isa.FP)
	if d.cpu.PSL()&isa.PSLCM != 0 {
		return nil, nil
	}
	again := d.here(pc)
	again.retry = true
	var in isa.Instruction
	if in.Decode(d.Read(pc, make([]byte, isa.MaxLen)), pc) != nil {
		return []goal{again}, nil
	}
	g, ok := d.here(pc+uint32(in.Len)), true
	switch op := in.Info.Opcode; {
	case isCall(op) || op == isa.JMP:
		if op != isa.JMP {
			back = new(g)
		}
		if g.pc, ok = fixedTarget(&in); !ok {
			operands := d.references(&in, pc)
			if ok = len(operands) > 0 && operands[len(operands)-1].Access == accessNames[isa.Address]; ok {
				g.pc = operands[len(operands)-1].Address
			}
		}
		if g.called = op == isa.CALLS || op == isa.CALLG; g.called {
			g.pc += 2
		} else if back != nil {
			back.sp = sp
		}
	case op == isa.RET:
		g.fp, _ = d.Long(fp + savedFP)
		g.pc, ok = d.Long(fp + savedPC)
	case op == isa.RSB:
		g.pc, ok = d.Long(sp)
	case op == isa.REI:
		psl, _ := d.Long(sp + 4)
		g.psl = isa.PSL(psl)
		g.pc, ok = d.Long(sp)
	case in.Info.IsCase():
		next = d.cases(&in, g)
	case op == isa.HALT, op == isa.LDPCTX, op == isa.SVPCTX, op == isa.POPR, setsFP(&in):
		g.anyFrame = true
	default:
		for _, pc := range successors(&in, pc) {
			next = append(next, d.here(pc))
		}
	}
	if !ok {
		return []goal{again}, back
	} else if next == nil {
		next = []goal{g}
	}
	return next, back
}

func setsFP(in *isa.Instruction) bool {
	for i, s := range in.Specs[:in.Count] {
		if s.Mode == isa.Register && s.Reg == isa.FP && in.Info.Operands[i].Access != isa.Read {
			return true
		}
	}
	return false
}

// cases returns the targets of a CASE instruction whose table is at g.
func (d *Debugger) cases(in *isa.Instruction, g goal) (targets []goal) {
	count := uint32(maxGoals)
	if limit := in.Specs[2]; limit.Mode == isa.Literal || limit.Mode == isa.Immediate {
		count = min(limit.Value, maxGoals) + 1
	}
	// The table may run into a page that is not in memory, and the program's file has all of it.
	table := d.Read(g.pc, make([]byte, 2*count))
	if p := d.Symbols.programAt(g.pc); p.File != nil && len(table) < int(2*count) {
		table = p.Text[g.pc-p.TextAddr:]
		table = table[:min(len(table), int(2*count))]
	}
	for entry := range slices.Chunk(table[:len(table)&^1], 2) {
		targets = append(targets, d.here(g.pc+uint32(int16(binary.LittleEndian.Uint16(entry)))))
	}
	return append(targets, d.here(g.pc+2*count))
}
