package lower

import (
	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/cpu/micro"
	"github.com/vax11/vax11/cpu/native/ssa"
)

// Few condition codes are ever looked at, so an operation only notes what they follow from. A
// branch then makes the comparison itself, and an exit tells Go how to. They are written to the
// state only when a region ends.

// formula is an operation that would set the codes: Compare, Add, Sub, Mul, Shift, Narrow,
// TestPair or SetCodes.
type formula struct {
	code micro.Code
	size uint8
}

// written is the code of a formula for condition codes that are in the state.
const written = micro.Nop

// codes is a formula and its operands. For Add and Sub, a is the result, which is more likely to be
// still in a register than the first operand is.
type codes struct {
	formula
	a, b ssa.Value
}

func (f formula) firstOperand(a, b uint32) uint32 {
	switch f.code {
	case micro.Add:
		return a - b
	case micro.Sub:
		return a + b
	}
	return a
}

// carry is carries for Go.
func (f formula) carry(a, b uint32) uint8 {
	switch f.code {
	case micro.SetCodes:
		return uint8(a & 1)
	case micro.Sub:
		a += b
	}
	return micro.Bit(a&micro.Mask(f.size) < b&micro.Mask(f.size))
}

func (c *Compiler) codesOf(code micro.Code, size uint8, a, b ssa.Value) codes {
	return codes{formula{code, size}, c.f.Low(a, size), c.f.Low(b, size)}
}

// test sets N and Z from a value, and clears V.
func (c *Compiler) test(size uint8, v ssa.Value) {
	c.nzv = c.codesOf(micro.Compare, size, v, ssa.Zero)
}

func (c *Compiler) clearCarry() { c.c = c.codesOf(micro.Compare, 4, ssa.Zero, ssa.Zero) }

func (c *Compiler) setCodes(x codes) {
	c.nzv, c.c = x, x
	if x.code == micro.Compare && x.b == ssa.Zero {
		c.clearCarry()
	}
}

var (
	leftOffset  = offset(&layout.Flags.Left)
	rightOffset = offset(&layout.Flags.Right)
	vOffset     = offset(&layout.Flags.V)
	cOffset     = offset(&layout.Flags.C)
)

// sized returns the comparison of the low bytes of two values.
func (c *Compiler) sized(cond micro.Cond, size uint8, a, b ssa.Value) ssa.Test {
	f := &c.f
	switch either := cond &^ 1; {
	case size == 4:
	case either == micro.Overflow:
		a, b = f.With(ssa.Shl, 4, a, int64(32-8*size)), f.With(ssa.Shl, 4, b, int64(32-8*size))
	case either == micro.Lss || either == micro.Leq:
		a, b = f.Extend(a, size, 4), f.Extend(b, size, 4)
	default:
		a, b = f.Truncate(a, size), f.Truncate(b, size)
	}
	return ssa.Longs(cond, a, b)
}

// exact returns the true result of a Mul or a Shift, in 64 bits.
func (c *Compiler) exact(x codes) ssa.Value {
	f := &c.f
	a := f.Extend(x.a, x.size, 8)
	if x.code == micro.Mul {
		return f.Do(ssa.Mul, 8, a, f.Extend(x.b, x.size, 8))
	}
	return f.Do(ssa.Sar, 8, f.With(ssa.Shl, 8, a, 32), f.Do(ssa.Sub, 4, f.Long(32), f.Extend(x.b, 1, 4)))
}

// result returns as much of the result of a Mul or a Shift as fits in a longword.
func (c *Compiler) result(x codes) ssa.Value {
	if x.code == micro.Mul {
		return c.f.Do(ssa.Mul, 4, x.a, x.b)
	}
	return c.f.Truncate(c.exact(x), 4)
}

// compared returns two values whose comparison gives Z, and N unless alsoN is set.
func (c *Compiler) compared() (left, right ssa.Value, size uint8) {
	f, x := &c.f, c.nzv
	switch x.code {
	case written:
		return f.Load(ssa.None, leftOffset, 4, false), f.Load(ssa.None, rightOffset, 4, false), 4
	case micro.Compare:
		return x.a, x.b, x.size
	case micro.Mul, micro.Shift:
		return c.result(x), ssa.Zero, x.size
	case micro.TestPair:
		return f.Do(ssa.Or, 4, x.b, f.Holds(ssa.Longs(micro.Neq, x.a, ssa.Zero))), ssa.Zero, 4
	case micro.SetCodes:
		const lefts = 0x00FF0001 // a byte for each value of N and Z
		return f.Do(ssa.Shr, 4, f.Long(lefts), f.With(ssa.Shl, 4, f.With(ssa.And, 4, x.a, int64(isa.PSLN|isa.PSLZ)), 1)), ssa.Zero, 1
	}
	return x.a, ssa.Zero, x.size
}

// alsoN returns micro.AlsoN if both N and Z are set, or else zero.
func (c *Compiler) alsoN() ssa.Value {
	switch f, x := &c.f, c.nzv; x.code {
	case written:
		return f.With(ssa.And, 4, f.Load(ssa.None, vOffset, 1, false), micro.AlsoN)
	case micro.SetCodes:
		return f.With(ssa.And, 4, f.Do(ssa.And, 4, x.a, f.With(ssa.Shl, 4, x.a, 1)), micro.AlsoN)
	}
	return ssa.Zero
}

func (c *Compiler) overflows() ssa.Test {
	switch f, x := &c.f, c.nzv; x.code {
	case written:
		return c.masked(micro.Neq, f.Load(ssa.None, vOffset, 1, false), 1)
	case micro.SetCodes:
		return c.masked(micro.Neq, x.a, uint32(isa.PSLV))
	case micro.Add: // a sum overflows just when taking one operand away again does
		return c.sized(micro.Overflow, x.size, x.a, x.b)
	case micro.Sub:
		return c.sized(micro.Overflow, x.size, f.Index(x.a, x.b, 0), x.b)
	case micro.Narrow:
		return ssa.Longs(micro.Neq, x.a, f.Extend(x.a, x.size, 4))
	case micro.Mul, micro.Shift:
		return ssa.Quads(micro.Neq, c.exact(x), f.Extend(c.result(x), x.size, 8))
	}
	return ssa.Longs(micro.Neq, ssa.Zero, ssa.Zero)
}

func (c *Compiler) carries() ssa.Test {
	switch f, x := &c.f, c.c; x.code {
	case written:
		return ssa.Longs(micro.Neq, f.Load(ssa.None, cOffset, 1, false), ssa.Zero)
	case micro.SetCodes:
		return c.masked(micro.Neq, x.a, uint32(isa.PSLC))
	case micro.Sub:
		return c.sized(micro.Lssu, x.size, f.Index(x.a, x.b, 0), x.b)
	default:
		return c.sized(micro.Lssu, x.size, x.a, x.b)
	}
}

// pack returns the codes as they lie in the PSL.
func (c *Compiler) pack(left, right ssa.Value, size uint8, v, carry ssa.Test) ssa.Value {
	f := &c.f
	nz := f.Index(f.Holds(c.sized(micro.Eql, size, left, right)), f.Holds(c.sized(micro.Lss, size, left, right)), 1)
	return f.Index(f.Index(f.Holds(carry), f.Holds(v), 1), nz, 2)
}

func (c *Compiler) allCodes() ssa.Value {
	if c.nzv.code == micro.SetCodes && c.nzv == c.c {
		return c.f.With(ssa.And, 4, c.nzv.a, int64(isa.PSLCC))
	}
	left, right, size := c.compared()
	return c.f.Do(ssa.Or, 4, c.pack(left, right, size, c.overflows(), c.carries()), c.alsoN())
}

// holds returns the test that the codes satisfy a condition.
func (c *Compiler) holds(cond micro.Cond) ssa.Test {
	either := cond &^ 1
	if cond != either {
		return c.holds(either).Not()
	}
	switch {
	case cond == micro.Overflow:
		return c.overflows()
	case cond == micro.Lssu:
		return c.carries()
	case cond == micro.Lequ && c.f.RuledOut(c.carries()):
		return c.holds(micro.Eql)
	case cond == micro.Lequ && (c.nzv != c.c || c.c.code != micro.Compare):
		return ssa.Longs(micro.Neq, c.f.Do(ssa.Or, 4, c.f.Holds(c.holds(micro.Eql)), c.f.Holds(c.carries())), ssa.Zero)
	case cond == micro.Lss && c.alsoN() != ssa.Zero:
		return c.masked(micro.Neq, c.allCodes(), uint32(isa.PSLN))
	}
	left, right, size := c.compared()
	return c.sized(cond, size, left, right)
}

// writeCodes writes groups of codes to the state, unless they are there already.
func (c *Compiler) writeCodes(groups micro.Attr) {
	f := &c.f
	withC := groups&micro.DeadC != 0 && c.c.code != written
	cleared := false
	if groups&micro.DeadNZV != 0 && c.nzv.code != written {
		left, right, size := c.compared()
		left, right = f.Extend(left, size, 4), f.Extend(right, size, 4)
		// Left, Right, V and C follow one another, so a wide store can clear the next.
		switch cleared = withC; {
		case cleared:
			f.Store(ssa.None, leftOffset, 4, left)
			f.Store(ssa.None, rightOffset, 8, right)
		case right == ssa.Zero:
			f.Store(ssa.None, leftOffset, 8, left)
		default:
			f.Store(ssa.None, leftOffset, 4, left)
			f.Store(ssa.None, rightOffset, 4, right)
		}
		if v, alsoN := c.overflows(), c.alsoN(); alsoN != ssa.Zero {
			f.Store(ssa.None, vOffset, 1, f.Do(ssa.Or, 4, f.Holds(v), alsoN))
		} else if !cleared || !f.RuledOut(v) {
			f.StoreHolds(vOffset, v)
		}
	}
	if withC && (!cleared || !f.RuledOut(c.carries())) {
		f.StoreHolds(cOffset, c.carries())
	}
}
