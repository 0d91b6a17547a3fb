package micro

import (
	"fmt"
	"strings"

	"github.com/vax11/vax11/cpu/isa"
)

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
	case op.Code.Is(Float):
		name += fmt.Sprint(".", op.Format())
	case op.Code.Is(Conditional), op.Code == Guard:
		name += "." + op.Cond.String()
	case op.Size != 0 && !op.Code.Is(Timing):
		name += fmt.Sprint(".", op.Size)
	}
	a, b := value{op.A, op.ImmA}, value{op.B, op.ImmB}
	fields := strings.NewReplacer(
		"D", op.D.String(), "X", op.X.String(), "a", a.String(), "b", b.String(), "@", address{b, op.X, op.Scale()}.String(),
		"M", fmt.Sprintf("%v&%X", op.A, op.ImmA), "T", constant(op.ImmB).String(), "O", op.Opcode().String())
	return strings.TrimSpace(fmt.Sprintf("%-14s %s", name, fields.Replace(table[op.Code].operands)))
}
