package ssa

import (
	"math/bits"

	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/cpu/micro"
	"github.com/vax11/vax11/cpu/native/backend"
)

// This file adds instructions to a function, and simplifies them on the way.

// Long returns a constant of size 4.
func (f *Func) Long(n uint32) Value { return f.Quad(uint64(n)) }

// Quad returns a constant of size 8.
func (f *Func) Quad(n uint64) Value {
	if n == 0 {
		return Zero
	}
	return f.share(Inst{Op: Const, K: int64(n)})
}

// Constant returns a value if it is known.
func (f *Func) Constant(v Value) (n uint64, known bool) {
	return uint64(f.Insts[v].K), f.Insts[v].Op == Const
}

// Split returns a value of size 4 as a base, or None, plus a constant.
func (f *Func) Split(v Value) (base Value, plus uint32) {
	switch in := &f.Insts[v]; {
	case in.Op == Const:
		return None, uint32(in.K)
	case in.Op == Add && in.Size == 4 && f.Insts[in.Args[1]].Op == Const:
		return in.Args[0], uint32(f.Insts[in.Args[1]].K)
	}
	return v, 0
}

// Plus adds a constant to a value of size 4, or to None. However many are added, the result is one
// addition to one base. So a stack pointer costs nothing until it is needed in a register.
func (f *Func) Plus(v Value, n uint32) Value {
	if n == 0 && v != None {
		return v
	}
	return f.plus(v, n)
}

func (f *Func) plus(v Value, n uint32) Value {
	base, plus := f.Split(v)
	switch n += plus; {
	case base == None:
		return f.Long(n)
	case n == 0:
		return base
	}
	return f.share(Inst{Op: Add, Size: 4, Args: [4]Value{base, f.Long(n)}})
}

func mask(size uint8) uint64 { return 1<<(8*size) - 1 }

func signed(n uint64, size uint8) int64 { return int64(n<<(64-8*size)) >> (64 - 8*size) }

// Calculate returns what an arithmetic operation gives.
func Calculate(op Op, size uint8, a, b uint64) uint64 {
	count := uint8(b) & (8*size - 1)
	switch op {
	case Add:
		a += b
	case Sub:
		a -= b
	case Mul:
		a *= b
	case MulHigh:
		a, _ = bits.Mul64(a, b)
	case Div:
		if b != 0 { // a guard has already left
			a = uint64(signed(a, size) / signed(b, size))
		}
	case And:
		a &= b
	case Or:
		a |= b
	case Xor:
		a ^= b
	case Shl:
		a <<= count
	case Shr:
		a >>= count
	case Sar:
		a = uint64(signed(a, size) >> count)
	case Rol:
		a = a<<count | a>>(8*size-count)
	case Insert8:
		a = a&^0xFF | b&0xFF
	case Insert16:
		a = a&^0xFFFF | b&0xFFFF
	case LeadingZeros:
		a = uint64(int(8*size) - bits.Len64(a))
	default:
		a = uint64(min(bits.TrailingZeros64(a), int(8*size)))
	}
	return a & mask(size)
}

// Do returns a op b. An operation on one value takes None for b.
func (f *Func) Do(op Op, size uint8, a, b Value) Value {
	x, firstKnown := f.Constant(a)
	y, known := f.Constant(b)
	switch {
	case firstKnown && (known || b == None):
		return f.Quad(Calculate(op, size, x, y))
	case firstKnown && backend.Op(op).Commutes():
		return f.Do(op, size, b, a)
	case known:
		if v := f.withConstant(op, size, a, y); v != None {
			return v
		}
	case op == Insert8 || op == Insert16:
		if under := &f.Insts[a]; under.Op == op {
			a = under.Args[0]
		}
		if b = f.Low(b, 1+uint8(op-Insert8)); a == b {
			return a
		}
	}
	return f.share(Inst{Op: op, Size: size, Args: [4]Value{a, b}})
}

// With returns a op n.
func (f *Func) With(op Op, size uint8, a Value, n int64) Value {
	return f.Do(op, size, a, f.Quad(uint64(n)&mask(size)))
}

// withConstant returns something simpler than a op n, or None.
func (f *Func) withConstant(op Op, size uint8, a Value, n uint64) Value {
	in := f.Insts[a]
	inner, nested := f.Constant(in.Args[1])
	nested = nested && in.Op == op && in.Size == size
	switch {
	case size == 4 && op == Add:
		return f.Plus(a, uint32(n))
	case size == 4 && op == Sub:
		return f.Plus(a, -uint32(n))
	case n == 0 && (op == And || op == Mul):
		return Zero
	case n == 0 && op <= Rol && op != MulHigh && op != Div, n == 1 && op == Mul:
		return a
	case op == And && (n == 0xFF || n == 0xFFFF || n == mask(4) || n == mask(size)):
		return f.Truncate(a, uint8(bits.Len64(n)/8))
	case op == Mul && n&(n-1) == 0:
		return f.With(Shl, size, a, int64(bits.TrailingZeros64(n)))
	case nested && (op == And || op == Or || op == Xor):
		return f.With(op, size, in.Args[0], int64(Calculate(op, size, inner, n)))
	case nested && op == Rol:
		return f.With(Rol, size, in.Args[0], int64(inner+n)&int64(8*size-1))
	case op == Div && size == 4 && int32(n) > 1:
		// Multiply by the reciprocal, and add one if the dividend is negative.
		shift := 31 + int64(bits.Len64(n-1))
		product := f.With(Mul, 8, f.Extend(a, 4, 8), 1<<shift/int64(n)+1)
		return f.Do(Sub, 4, f.Truncate(f.With(Sar, 8, product, shift), 4), f.With(Sar, 4, a, 31))
	}
	return None
}

// Index returns a + b<<scale, in size 4.
func (f *Func) Index(a, b Value, scale uint8) Value {
	if b == Zero && a != None {
		return a
	}
	base, plus := f.Split(a)
	index, step := f.Split(b)
	switch {
	case index == None:
	case base == None:
		base = f.With(Shl, 4, index, int64(scale))
	case scale > 3:
		base = f.Do(Add, 4, base, f.With(Shl, 4, index, int64(scale)))
	default:
		base = f.share(Inst{Op: Index, Size: 4, Bytes: scale, Args: [4]Value{base, index}})
	}
	return f.Plus(base, plus+step<<scale)
}

// High returns the top half of a value of size 8.
func (f *Func) High(v Value) Value { return f.With(Shr, 8, v, 32) }

// Join puts two values of size 4 together.
func (f *Func) Join(low, high Value) Value { return f.Do(Or, 8, f.With(Shl, 8, high, 32), low) }

// Extract returns up to 31 bits of a value, from the one at shift upward.
func (f *Func) Extract(size uint8, a Value, shift, width uint8) Value {
	if n, known := f.Constant(a); known {
		return f.Quad(n >> shift & (1<<width - 1))
	}
	return f.share(Inst{Op: Extract, Size: size, Bytes: width, K: int64(shift), Args: [4]Value{a}})
}

// Width returns how many of a value's low bytes may be other than zero. Parameters and Phis are of size 4.
func (f *Func) Width(v Value) uint8 {
	switch in := &f.Insts[v]; in.Op {
	case Const:
		return uint8(bits.Len64(uint64(in.K))+7) / 8
	case Load, Truncate, Select:
		return in.Bytes
	case Extract:
		return (in.Bytes + 7) / 8
	case Holds, LeadingZeros, TrailingZeros:
		return 1
	case Shr:
		if count, known := f.Constant(in.Args[1]); known && in.Size == 8 && count&63 >= 32 {
			return 4
		}
		return in.Size
	case And:
		return min(f.Width(in.Args[0]), f.Width(in.Args[1]))
	case Param, Phi:
		return 4
	default:
		return in.Size
	}
}

// Low returns the simplest value that has the same low bytes.
func (f *Func) Low(v Value, bytes uint8) Value {
	switch in := &f.Insts[v]; {
	case (in.Op == Truncate || in.Op == Extend) && in.Bytes >= bytes && f.Width(in.Args[0]) <= 4:
		return f.Low(in.Args[0], bytes)
	case in.Op == Insert8 && bytes == 1, in.Op == Insert16 && bytes <= 2:
		return f.Low(in.Args[1], bytes)
	}
	return v
}

// Truncate returns the low bytes of a value, with zeros above.
func (f *Func) Truncate(v Value, bytes uint8) Value {
	if f.Width(v) <= bytes {
		return v
	}
	if v = f.Low(v, bytes); f.Width(v) <= bytes {
		return v
	}
	if n, known := f.Constant(v); known {
		return f.Quad(n & mask(bytes))
	}
	return f.share(Inst{Op: Truncate, Bytes: bytes, Args: [4]Value{v}})
}

// Extend returns the low bytes of a value, sign-extended to size.
func (f *Func) Extend(v Value, bytes, size uint8) Value {
	if in := &f.Insts[v]; bytes == size || (in.Op == Extend || in.Op == LoadSigned) && in.Bytes <= bytes && in.Size == size {
		return v
	}
	v = f.Low(v, bytes)
	if n, known := f.Constant(v); known {
		return f.Quad(uint64(signed(n, bytes)) & mask(size))
	}
	if in := &f.Insts[v]; f.Width(v) < bytes || in.Op == LoadSigned && in.Bytes <= bytes && in.Size == size {
		return v
	}
	return f.share(Inst{Op: Extend, Size: size, Bytes: bytes, Args: [4]Value{v}})
}

// Test is a question about two values: whether comparing them satisfies a condition or, with Bits,
// whether comparing A&B with zero does.
type Test struct {
	Cond backend.Cond
	A, B Value
	form
}

// form is apart because Go keeps a struct in registers only if it has at most four fields.
type form struct {
	Size uint8
	Bits bool
}

// Longs returns a comparison of size 4.
func Longs(cond backend.Cond, a, b Value) Test { return Test{cond, a, b, form{Size: 4}} }

// Quads returns a comparison of size 8.
func Quads(cond backend.Cond, a, b Value) Test { return Test{cond, a, b, form{Size: 8}} }

// Bits returns a comparison of a&b with zero, of size 4.
func Bits(cond backend.Cond, a, b Value) Test { return Test{cond, a, b, form{4, true}} }

// Not returns the opposite test.
func (t Test) Not() Test {
	t.Cond = t.Cond.Not()
	return t
}

// Decide returns the outcome of a test, if it is known.
func (f *Func) Decide(t Test) (outcome, known bool) {
	a, firstKnown := f.Constant(t.A)
	b, known := f.Constant(t.B)
	switch {
	case t.Bits && known && (firstKnown || b == 0):
		return (a&b == 0) == (t.Cond == micro.Eql), true
	case t.Bits:
		return false, false
	case t.A == t.B:
		a, b = 0, 0
	case known && b == 0 && (t.Cond&^1 == micro.Lssu || t.Cond&^1 == micro.Overflow):
		a = 0
	case !known || !firstKnown:
		return false, false
	}
	x, y := int64(a<<(64-8*t.Size)), int64(b<<(64-8*t.Size))
	codes := micro.Bit(x < y)<<3 | micro.Bit(x == y)<<2 | micro.Bit((x^y)&(x^(x-y)) < 0)<<1 | micro.Bit(a < b)
	return t.Cond.Holds(isa.PSL(codes)), true
}

// mirrored holds the condition that is the same with its operands swapped.
var mirrored = [...]backend.Cond{
	micro.Eql: micro.Eql, micro.Neq: micro.Neq, micro.Lss: micro.Gtr, micro.Gtr: micro.Lss, micro.Leq: micro.Geq, micro.Geq: micro.Leq,
	micro.Lssu: micro.Gtru, micro.Gtru: micro.Lssu, micro.Lequ: micro.Gequ, micro.Gequ: micro.Lequ,
}

// testing returns an instruction that makes a test.
func (f *Func) testing(op Op, t Test) Inst {
	if _, known := f.Constant(t.A); known && int(t.Cond) < len(mirrored) {
		t.Cond, t.A, t.B = mirrored[t.Cond], t.B, t.A
	}
	switch {
	case t.Bits && op == Guard:
		op = GuardBits
	case t.Bits:
		t.A, t.B = f.Do(And, t.Size, t.A, t.B), Zero
	}
	return Inst{Op: op, Size: t.Size, Cond: t.Cond, Args: [4]Value{t.A, t.B}}
}

// Holds returns 1 if a test holds, or else 0.
func (f *Func) Holds(t Test) Value {
	if outcome, known := f.Decide(t); known {
		return f.Long(uint32(micro.Bit(outcome)))
	}
	return f.share(f.testing(Holds, t))
}

// Select returns a if a test holds, or else b. They are of the given size.
func (f *Func) Select(t Test, size uint8, a, b Value) Value {
	if outcome, known := f.Decide(t); known && !outcome {
		return b
	} else if known || a == b {
		return a
	}
	in := f.testing(Select, t)
	in.Bytes, in.Args[2], in.Args[3] = size, a, b
	return f.share(in)
}

// StoreHolds writes Holds to a byte of the state.
func (f *Func) StoreHolds(at int64, t Test) {
	if _, known := f.Decide(t); known {
		f.Store(None, at, 1, f.Holds(t))
		return
	}
	in := f.testing(StoreHolds, t)
	in.K = at
	f.Emit(in)
}

func (f *Func) guard(t Test) Inst {
	if _, known := f.Decide(t); known {
		return Inst{Op: Guard, Cond: backend.Always}
	}
	return f.testing(Guard, t)
}

// RuledOut reports whether a test is known to fail here, if only because of an earlier guard.
func (f *Func) RuledOut(t Test) bool {
	if outcome, known := f.Decide(t); known {
		return !outcome
	}
	in := f.guard(t)
	v, _ := f.find(&in)
	return v != None
}

// Guard takes an exit if a test holds. The test must not be ruled out.
func (f *Func) Guard(t Test, exit ExitID) {
	in := f.guard(t)
	in.Exit = exit
	f.share(in)
}

// Load reads bytes at a displacement from a window, or from the state if that is None.
func (f *Func) Load(window Value, at int64, bytes uint8, extend bool) Value {
	in := Inst{Op: Load, Size: 4, Bytes: bytes, K: at, Args: [4]Value{window}}
	if extend && bytes < 4 {
		in.Op = LoadSigned
	}
	return f.Emit(in)
}

// LoadAt reads bytes at a distance from a pointer. That may be a window, if its first byte is settled.
func (f *Func) LoadAt(pointer, distance Value, bytes uint8, extend bool) Value {
	if distance == Zero && f.Insts[pointer].Op == Custom {
		return f.Load(pointer, f.Insts[pointer].K, bytes, extend)
	}
	return f.Load(f.Do(Add, 8, pointer, distance), 0, bytes, extend)
}

// Store writes the low bytes of a value to where Load would read.
func (f *Func) Store(window Value, at int64, bytes uint8, v Value) {
	f.Emit(Inst{Op: Store, Bytes: bytes, K: at, Args: [4]Value{window, f.Low(v, bytes)}})
}
