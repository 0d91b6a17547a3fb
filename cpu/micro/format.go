package micro

import (
	"fmt"
	"strings"

	"github.com/vax11/vax11/cpu/float"
	"github.com/vax11/vax11/cpu/isa"
)

var codeNames = strings.Fields(`nop lea step minus times timeshi and or xor left right rights rotate below
	lowest extend merge pair getcodes copy fill find differ physical deliver reach forget
	move narrow add sub addcarry subcarry count mul div divpair shift
	compare testpair setcodes ftest fdone fmove fadd fsub fmul fdiv fconvert ffromint ftoint fcompare
	load loadsigned loadmodify store proberead probewrite branch branchcompare branchbits jump guard
	dispatch poll leave routine fault trap traponv enter break observe issue observeref charge`)

func (c Code) String() string { return codeNames[c] }

func (c Cond) String() string {
	return [...]string{"eql", "neq", "lss", "geq", "leq", "gtr", "lssu", "gequ", "lequ", "gtru", "vs", "vc"}[c]
}

func (r Reg) String() string {
	switch {
	case r <= PC:
		return strings.ToLower(isa.Reg(r).String())
	case r <= PSL:
		return [...]string{"0", "_", "psl"}[r-Zero]
	case r == SCBB:
		return "scbb"
	case r == ASTLVL:
		return "astlvl"
	case r < T0:
		return fmt.Sprintf("stack%d", r-Stacks)
	case r < Args:
		return fmt.Sprintf("t%d", r-T0)
	}
	return fmt.Sprintf("arg%d.%d", (r-Args)/ArgCells, (r-Args)%ArgCells)
}

func (v value) String() string {
	switch {
	case v.isConstant():
		return fmt.Sprintf("$%X", v.imm)
	case v.imm == 0:
		return v.reg.String()
	}
	return fmt.Sprintf("%v%+X", v.reg, int32(v.imm))
}

func (a address) String() string {
	if a.index == Zero {
		return fmt.Sprintf("[%v]", a.base)
	}
	return fmt.Sprintf("[%v+%v*%d]", a.base, a.index, 1<<a.shift)
}

// String shows an operation, its destination first and its numbers in hexadecimal.
func (op Op) String() string {
	name := op.Code.String()
	switch {
	case op.Code.IsFloat():
		name += fmt.Sprint(".", float.Format(op.Shift))
	case op.Code.IsBranch(), op.Code == Guard:
		name += "." + op.Cond.String()
	case op.Code < Branch && op.Size != 0:
		name += fmt.Sprint(".", op.Size)
	}
	return strings.TrimSpace(fmt.Sprintf("%-14s %s", name, op.operands()))
}

func (op Op) operands() string {
	a, b := value{op.A, op.ImmA}, value{op.B, op.ImmB}
	where := address{b, op.X, op.Shift}
	switch op.Code {
	case Lea, Step, Load, LoadSigned, LoadModify:
		return fmt.Sprintf("%v, %v", op.D, where)
	case Store:
		return fmt.Sprintf("%v, %v", where, a)
	case ProbeRead, ProbeWrite, ObserveRef:
		return fmt.Sprintf("%v, %v", where, a)
	case Forget, Lowest, Extend, Merge, Move, Narrow, SetCodes, FloatTest, FloatDone, FloatFromInt:
		return fmt.Sprintf("%v, %v", op.D, a)
	case Charge:
		return a.String()
	case Copy, Fill, Find, Differ, Deliver:
		return fmt.Sprintf("%v, %v, %v, %v", op.D, a, b, op.X)
	case GetCodes:
		return op.D.String()
	case Branch, Fault, Trap:
		return constant(op.ImmB).String()
	case BranchCompare:
		return fmt.Sprintf("%v, %v, $%X", a, op.X, op.ImmB)
	case BranchBits, Guard:
		return fmt.Sprintf("%v&%X, $%X", op.A, op.ImmA, op.ImmB)
	case Jump, Dispatch, Poll, Leave:
		return b.String()
	case Routine:
		return isa.Lookup(isa.Opcode(op.ImmB)).Name
	case Nop, TrapOnV, Enter, Break, Observe, Issue:
		return ""
	}
	return fmt.Sprintf("%v, %v, %v", op.D, a, b)
}
