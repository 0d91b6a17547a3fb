package lower

import (
	"slices"

	"github.com/vax11/vax11/cpu/float"
	"github.com/vax11/vax11/cpu/micro"
	"github.com/vax11/vax11/cpu/native/floats"
	"github.com/vax11/vax11/cpu/native/ssa"
)

// number is a floating result, which need not be put together again when its longwords are next used.
type number struct {
	format float.Format
	datum  floats.Datum
	whole  ssa.Value
}

func (cl *client) GiveUp(t ssa.Test)    { (*Compiler)(cl).giveUp(t) }
func (cl *client) AvoidZero(t ssa.Test) { (*Compiler)(cl).rely(t.Not(), zeros) }

func (c *Compiler) floating() {
	op := c.op
	a := floats.Arithmetic{F: &c.f, Exits: (*client)(c), Format: op.Format(), Zeros: c.care&zeros != 0}
	var result ssa.Value
	switch op.Code {
	case micro.FloatMove:
		d, made := c.datum(a, op.A)
		if made == ssa.None || op.ImmB != 0 {
			d = a.Move(d, op.ImmB)
		}
		c.setDatum(d)
		return
	case micro.FloatCompare:
		greater, less := a.Compare(c.number(a, op.A), c.number(a, op.B))
		c.nzv = c.codesOf(micro.Compare, 4, greater, less)
		c.clearCarry()
		return
	case micro.FloatToInt:
		v := a.ToInt(c.number(a, op.A), c.f.Long(op.ImmB))
		c.set(op.D, v)
		c.test(4, v)
		c.clearCarry()
		return
	case micro.FloatFromInt:
		result = a.FromInt(c.a())
	case micro.FloatConvert:
		from := a
		a.Format = float.Format(op.ImmB)
		result = a.Convert(c.number(from, op.A), from)
	default:
		result = binary[op.Code-micro.FloatAdd](a, c.number(a, op.A), c.number(a, op.B))
	}
	c.numbers = append(c.numbers, number{a.Format, a.Datum(result), result})
	c.setDatum(a.Datum(result))
}

// binary holds the operations from FloatAdd to FloatDiv.
var binary = [...]func(floats.Arithmetic, ssa.Value, ssa.Value) ssa.Value{
	floats.Arithmetic.Add, floats.Arithmetic.Sub, floats.Arithmetic.Mul, floats.Arithmetic.Div,
}

// datum returns the longwords of an operand, and the result that they came from or else None.
func (c *Compiler) datum(a floats.Arithmetic, cell micro.Reg) (d floats.Datum, made ssa.Value) {
	if d = (floats.Datum{Low: c.get(cell), High: ssa.Zero}); a.Format != float.F {
		d.High = c.get(cell + 1)
	}
	if i := slices.IndexFunc(c.numbers, func(n number) bool { return n.datum == d && n.format == a.Format }); i >= 0 {
		made = c.numbers[i].whole
	}
	return d, made
}

func (c *Compiler) number(a floats.Arithmetic, cell micro.Reg) ssa.Value {
	d, made := c.datum(a, cell)
	if made != ssa.None {
		return made
	}
	return a.Number(d)
}

func (c *Compiler) setDatum(d floats.Datum) {
	if c.set(c.op.D, d.Low); c.op.Size == 8 {
		c.set(c.op.D+1, d.High)
	}
}
