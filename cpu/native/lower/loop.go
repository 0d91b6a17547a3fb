package lower

import (
	"github.com/vax11/vax11/cpu/micro"
	"github.com/vax11/vax11/cpu/native/backend"
	"github.com/vax11/vax11/cpu/native/region"
	"github.com/vax11/vax11/cpu/native/ssa"
)

// A loop is lowered twice. The first copy runs once, and does the work that is the same each time
// round, such as finding the frame in the TLB. The second finds that work done, and is the one that repeats.

// maxLoop is the most instructions that are worth a second copy.
const maxLoop = 1500

// carried is an operand of the condition codes, as the second copy starts with it.
type carried struct {
	value ssa.Value
	// It is a Phi of its own, or else a cell plus a constant. Zero serves for a constant alone.
	phi  bool
	cell micro.Reg
	plus uint32
}

// loop lowers a path again, and ends the function by going back to that second copy. It
// reports false if the copy does not end as it began. The path then ends like any other.
func (c *Compiler) loop(path []region.Leg) bool {
	operands := [4]*ssa.Value{&c.nzv.a, &c.nzv.b, &c.c.a, &c.c.b}
	var carry [4]carried
	for i, v := range operands {
		if carry[i] = c.carry(*v); carry[i].phi && i >= 2 && *v == *operands[i-2] {
			carry[i] = carry[i-2]
		} else if carry[i].phi {
			carry[i].value = c.f.Phi(*v)
		}
	}
	var varies [micro.T0]bool
	for cell, v := range c.cells[:micro.T0] {
		switch {
		case v == c.loaded[cell] || micro.Reg(cell) == micro.Zero:
		case c.loaded[cell] == ssa.None: // it is written before it is read
			c.cells[cell] = ssa.None
		default:
			c.cells[cell], varies[cell] = c.f.Phi(v), true
		}
	}
	clear(c.cells[micro.Args:])
	c.f.StartLoop()
	for i, v := range operands {
		if *v = carry[i].value; !carry[i].phi {
			*v = c.f.Plus(c.cells[carry[i].cell], carry[i].plus)
		}
	}
	if c.stored {
		c.known = c.known[:0]
	}
	before, nzv, cc := [micro.T0]ssa.Value(c.cells[:]), c.nzv.formula, c.c.formula

	for i := range path {
		c.leg(&path[i], false)
	}

	same := nzv == c.nzv.formula && cc == c.c.formula
	for cell, v := range before {
		if varies[cell] {
			c.f.Results = append(c.f.Results, ssa.Result{Phi: v, Value: c.cells[cell]})
		} else if v != ssa.None && v != c.cells[cell] {
			same = false
		}
	}
	for i, v := range operands {
		switch {
		case !carry[i].phi:
			same = same && (*v == ssa.None || *v == c.f.Plus(c.cells[carry[i].cell], carry[i].plus))
		case i >= 2 && carry[i] == carry[i-2]:
			same = same && *v == *operands[i-2]
		default:
			c.f.Results = append(c.f.Results, ssa.Result{Phi: carry[i].value, Value: *v})
		}
	}
	if !same {
		c.f.Results = c.f.Results[:0]
		return false
	}
	c.hot.Jump(backend.Always, c.flush())
	return true
}

// carry finds the cheapest way to bring a value round the loop.
func (c *Compiler) carry(v ssa.Value) carried {
	base, plus := c.f.Split(v)
	if base == ssa.None {
		return carried{cell: micro.Zero, plus: plus}
	}
	for cell, held := range c.cells[:micro.T0] {
		if from, more := c.f.Split(held); from == base && c.loaded[cell] != ssa.None {
			return carried{cell: micro.Reg(cell), plus: plus - more}
		}
	}
	return carried{phi: true}
}
