package lower

import (
	"github.com/vax11/vax11/cpu/micro"
	"github.com/vax11/vax11/cpu/native/ssa"
)

// operation lowers one that the path goes on from.
func (c *Compiler) operation() {
	switch op := c.op; {
	case op.Code.Is(micro.Memory):
		c.reference()
	case op.Code.Is(micro.Attempt), op.Code == micro.FlushPage:
		c.attempt()
	case op.Code.Is(micro.Float):
		c.floating()
	case op.Code.Is(micro.Conditional):
		c.exitIf(c.branchTest(), Exit{Kind: Taken, Op: op})
	case op.Code.Is(micro.Control):
		c.check()
	case op.Code.Sets() != 0:
		c.arithmetic()
	default:
		c.plain()
	}
}

// branchTest returns the test that a conditional branch is taken.
func (c *Compiler) branchTest() ssa.Test {
	switch op := c.op; op.Code {
	case micro.BranchCompare:
		return ssa.Longs(op.Cond, c.a(), c.get(op.X))
	case micro.BranchBits:
		return c.masked(op.Cond, c.get(op.A), op.ImmA)
	default:
		return c.holds(op.Cond)
	}
}

// check lowers a Guard, a Poll or a TrapOnV.
func (c *Compiler) check() {
	switch op, f := c.op, &c.f; op.Code {
	case micro.Guard:
		fails := c.masked(op.Cond.Not(), c.get(op.A), op.ImmA)
		if op.ImmB != 0 || op.Cond&^1 != micro.Eql {
			fails = ssa.Longs(op.Cond.Not(), f.With(ssa.And, 4, c.get(op.A), int64(op.ImmA)), f.Long(op.ImmB))
		}
		if !f.RuledOut(fails) {
			f.Guard(fails, c.exitBefore(Failed, 0))
		}
	case micro.Poll:
		// A shift takes only the five bits of the level.
		above := f.Do(ssa.Shr, 4, f.Load(ssa.None, offset(&layout.Requests), 4, false), f.With(ssa.Shr, 4, c.get(micro.PSL), 16))
		c.exitIf(c.spent(), Exit{Kind: Hard, Op: op})
		c.exitIf(ssa.Longs(micro.Gtru, above, f.Long(1)), Exit{Kind: Hard, Op: op})
	default:
		c.exitIf(c.overflows(), Exit{Kind: Hard, Op: op})
	}
}

// simple holds the operations that are one of the host's.
var simple = [micro.NumCodes]ssa.Op{
	micro.Minus: ssa.Sub, micro.Times: ssa.Mul, micro.And: ssa.And, micro.Or: ssa.Or, micro.Xor: ssa.Xor,
	micro.Left: ssa.Shl, micro.Right: ssa.Shr, micro.RightS: ssa.Sar,
}

// plain lowers an operation that leaves the condition codes alone.
func (c *Compiler) plain() {
	op, f := c.op, &c.f
	var v ssa.Value
	switch op.Code {
	case micro.Lea, micro.Step:
		v = f.Index(c.b(), c.get(op.X), op.Scale())
	case micro.Merge:
		c.merge(op.D, op.Size, c.a())
		return
	case micro.Pair:
		v = c.a()
		c.set(op.D+1, c.b())
	case micro.GetCodes:
		v = c.allCodes()
	case micro.Extend:
		v = f.Extend(c.a(), op.Size, 4)
	case micro.Lowest:
		v = f.Do(ssa.TrailingZeros, 4, c.a(), ssa.None)
	case micro.Below:
		v = f.Holds(ssa.Longs(micro.Lssu, c.a(), c.b()))
	case micro.TimesHi:
		v = f.High(f.Do(ssa.Mul, 8, f.Extend(c.a(), 4, 8), f.Extend(c.b(), 4, 8)))
	case micro.Rotate:
		if _, known := f.Constant(c.b()); known {
			v = f.Do(ssa.Rol, 4, c.a(), c.b())
		} else {
			v = f.Do(ssa.Or, 4, f.Do(ssa.Shl, 4, c.a(), c.b()), f.Do(ssa.Shr, 4, c.a(), f.Do(ssa.Sub, 4, ssa.Zero, c.b())))
		}
	default:
		v = f.Do(simple[op.Code], 4, c.a(), c.b())
	}
	c.set(op.D, v)
}

// arithmetic lowers an operation that sets the condition codes.
func (c *Compiler) arithmetic() {
	op, f := c.op, &c.f
	a, b, size := c.a(), c.b(), op.Size
	v := a
	switch op.Code {
	case micro.Move, micro.FloatTest:
		c.test(size, a)
	case micro.FloatDone:
		c.test(size, a)
		c.clearCarry()
	case micro.Narrow:
		if c.test(size, a); size < 4 && f.Extend(a, size, 4) != a {
			c.nzv = codes{formula{micro.Narrow, size}, a, ssa.Zero}
		}
		c.clearCarry()
	case micro.Compare, micro.SetCodes:
		c.setCodes(c.codesOf(op.Code, size, a, b))
	case micro.TestPair:
		c.nzv = c.codesOf(op.Code, size, a, b)
	case micro.Add:
		v = f.Index(f.Low(a, size), f.Low(b, size), 0)
		c.setCodes(c.codesOf(micro.Add, size, v, b))
	case micro.Count:
		v = f.Index(f.Low(a, size), f.Low(b, size), 0)
		c.nzv = c.codesOf(micro.Add, size, v, b)
	case micro.Sub:
		v = f.Do(ssa.Sub, 4, f.Low(a, size), f.Low(b, size))
		c.setCodes(c.codesOf(micro.Sub, size, v, b))
	case micro.Mul:
		v = c.product(c.codesOf(micro.Mul, size, a, b))
	case micro.Shift:
		v = c.shift(a, f.Extend(b, 1, 4))
	case micro.Div, micro.DivPair:
		v, size = c.divide(a, b), min(size, 4)
	default:
		v = c.withCarry(a, b)
	}
	c.merge(op.D, size, v)
}

func (c *Compiler) product(x codes) ssa.Value {
	c.nzv = x
	c.clearCarry()
	return c.result(x)
}

func (c *Compiler) shift(v, count ssa.Value) ssa.Value {
	if n, known := c.f.Constant(count); known && n < 31 {
		return c.product(c.codesOf(micro.Mul, 4, v, c.f.Long(1<<n)))
	}
	c.giveUp(ssa.Longs(micro.Gtru, c.f.Plus(count, 31), c.f.Long(63)))
	return c.product(c.codesOf(micro.Shift, 4, v, count))
}

// divide leaves to the portable engine whatever would make the host trap.
func (c *Compiler) divide(a, b ssa.Value) (quotient ssa.Value) {
	op, f := c.op, &c.f
	size := min(op.Size, 4)
	b = f.Extend(b, size, 4)
	c.giveUp(ssa.Longs(micro.Lequ, f.Plus(b, 1), f.Long(1)))
	if op.Code == micro.Div {
		quotient = f.Do(ssa.Div, 4, f.Extend(a, size, 4), b)
	} else {
		wide := f.Do(ssa.Div, 8, f.Join(a, c.get(op.A+1)), f.Extend(b, 4, 8))
		quotient = f.Truncate(wide, 4)
		c.giveUp(ssa.Quads(micro.Neq, wide, f.Extend(quotient, 4, 8)))
		c.set(op.D+1, f.Do(ssa.Sub, 4, a, f.Do(ssa.Mul, 4, quotient, b)))
	}
	c.test(size, quotient)
	c.clearCarry()
	return quotient
}

// withCarry lowers AddCarry and SubCarry, in 64 bits, where V and C are easily seen.
func (c *Compiler) withCarry(a, b ssa.Value) ssa.Value {
	f, size, op := &c.f, c.op.Size, ssa.Add
	if c.op.Code == micro.SubCarry {
		op = ssa.Sub
	}
	carry := f.Holds(c.carries())
	signed := f.Do(op, 8, f.Do(op, 8, f.Extend(a, size, 8), f.Extend(b, size, 8)), carry)
	unsigned := f.Do(op, 8, f.Do(op, 8, f.Truncate(a, size), f.Truncate(b, size)), carry)
	v := f.Truncate(signed, 4)
	all := c.pack(v, ssa.Zero, size, ssa.Quads(micro.Neq, signed, f.Extend(v, size, 8)), ssa.Quads(micro.Neq, unsigned, f.Truncate(v, size)))
	c.setCodes(c.codesOf(micro.SetCodes, 4, all, ssa.Zero))
	return v
}
