package cexpr

import (
	"cmp"
	"errors"
	"math/big"

	"github.com/vax11/vax11/formats/debuginfo"
)

var errDivision = errors.New("division by zero")

// comparisons say which results of cmp.Compare, plus one, make each true.
var comparisons = map[string][3]bool{
	"<": {true, false, false}, "==": {false, true, false}, ">": {false, false, true},
	">=": {false, true, true}, "!=": {true, false, true}, "<=": {true, true, false},
}

func boolean(b bool) Value {
	if b {
		return Integer(Int, 1)
	}
	return Integer(Int, 0)
}

// runtimeError is a failure that does not count in a part that is skipped.
func (p *parser) runtimeError(err error) {
	if err != nil && !p.skipped {
		p.fail(err)
	}
}

func (p *parser) integer(v Value) int64 {
	n, err := v.Int(p)
	p.runtimeError(err)
	return n
}

func (p *parser) floating(v Value) *big.Float {
	f, err := v.float(p)
	if p.runtimeError(err); err != nil {
		return new(big.Float)
	}
	return f
}

func (p *parser) truth(v Value) bool { return p.floating(v).Sign() != 0 }

// decay turns an array or a function into a pointer, as most operators do.
func (p *parser) decay(v Value) Value {
	switch v.kind() {
	case debuginfo.Array:
		return Integer(debuginfo.PointerTo(v.Type.Underlying().Elem), p.integer(v))
	case debuginfo.Func:
		return Integer(debuginfo.PointerTo(v.Type), p.integer(v))
	}
	return v
}

// follow is the unary *. An integer is taken for a pointer to int.
func (p *parser) follow(v Value) Value {
	v, t := p.decay(v), Int
	if v.kind() == debuginfo.Pointer {
		t = v.Type.Underlying().Elem
	}
	if t.Underlying().Kind == debuginfo.Void {
		return p.failf("it points to void; cast it first")
	}
	return At(t, uint32(p.integer(v)))
}

func (p *parser) selectMember(v Value, name string) Value {
	if !isName(name) {
		return p.failf("a member's name is missing")
	}
	if k := v.kind(); k == debuginfo.Pointer || k == debuginfo.Array {
		v = p.follow(v)
	}
	if v.kind() == debuginfo.Incomplete {
		v.Type = cmp.Or(p.RecordWith(name), v.Type)
	}
	if m, ok := findMember(v, name, map[*debuginfo.Type]bool{}); ok {
		return m
	} else if v.kind() == debuginfo.Incomplete {
		return p.failf("the members of %s are not known; cast it first", v.Type)
	}
	return p.failf("%s has no member %s", v.Type, name)
}

func findMember(v Value, name string, seen map[*debuginfo.Type]bool) (Value, bool) {
	t := v.Type.Underlying()
	if seen[t] || len(seen) > debuginfo.MaxDepth {
		return v, false
	}
	seen[t] = true
	for _, m := range t.Members {
		switch m.Name {
		case name:
			return v.member(m), true
		case "":
			if found, ok := findMember(v.member(m), name, seen); ok {
				return found, true
			}
		}
	}
	return v, false
}

// rounded returns a floating value with no more precision than its type has.
func rounded(t *debuginfo.Type, f *big.Float) Value {
	precision := uint(56)
	if t.Bytes() == 4 {
		precision = 24
	}
	return Value{Type: t, real: new(big.Float).SetPrec(precision).Set(f)}
}

func (p *parser) cast(v Value, t *debuginfo.Type) Value {
	switch to := (Value{Type: t}); {
	case to.kind() == debuginfo.Float:
		return rounded(t, p.floating(v))
	case !to.isInteger() && to.kind() != debuginfo.Pointer: // the same bytes, seen as another type
		return v.part(t, 0)
	case v.kind() == debuginfo.Float:
		n, _ := p.floating(v).Int64()
		return Integer(t, n)
	}
	return Integer(t, p.integer(v))
}

// operate applies any binary operator but && and ||.
func (p *parser) operate(op string, a, b Value) Value {
	if op == "@" {
		count := p.integer(b)
		if !a.InMemory || count < 1 && !p.skipped {
			return p.failf("@ needs an object in memory, and a count of at least 1")
		}
		return At(&debuginfo.Type{Kind: debuginfo.Array, Elem: a.Type, Count: uint32(count)}, a.Address)
	}
	a, b = p.decay(a), p.decay(b)
	switch {
	case a.kind() == debuginfo.Float || b.kind() == debuginfo.Float:
		return p.floatOperation(op, p.floating(a), p.floating(b))
	case op == "+" && b.kind() == debuginfo.Pointer:
		a, b = b, a
	}
	x, y := p.integer(a), p.integer(b)
	if a.kind() == debuginfo.Pointer && (op == "+" || op == "-") {
		elem := a.Type.Underlying().Elem
		size := int64(max(elem.Bytes(), 1))
		switch {
		case elem.Underlying().Kind == debuginfo.Incomplete && y != 0:
			return p.failf("the size of %s is not known; cast it first", elem)
		case b.kind() == debuginfo.Pointer && op == "+":
			return p.failf("two pointers cannot be added")
		case b.kind() == debuginfo.Pointer:
			return Integer(Int, int64(int32(x-y))/size)
		case op == "-":
			y = -y
		}
		return Integer(a.Type, x+y*size)
	}
	t := promoted(a)
	if other := promoted(b); op != "<<" && op != ">>" {
		if other.Size > t.Size || other.Size == t.Size && other.Kind == debuginfo.Unsigned {
			t = other
		}
		x, y = p.integer(Integer(t, x)), p.integer(Integer(t, y))
	}
	return p.integerOperation(op, t, x, y)
}

// promoted returns the type in which C does arithmetic on a value.
func promoted(v Value) *debuginfo.Type {
	switch t := v.Type.Underlying(); {
	case t.Size == 8 && v.isInteger():
		return t
	case t.Kind == debuginfo.Pointer || t.Kind == debuginfo.Unsigned && t.Size == 4 && v.bits == 0:
		return unsigned
	}
	return Int
}

func (p *parser) integerOperation(op string, t *debuginfo.Type, x, y int64) Value {
	if (op == "/" || op == "%") && y == 0 {
		p.runtimeError(errDivision)
		y = 1
	}
	if t.Kind == debuginfo.Unsigned {
		return arithmetic(op, t, uint64(x), uint64(y))
	}
	return arithmetic(op, t, x, y)
}

func arithmetic[N int64 | uint64](op string, t *debuginfo.Type, x, y N) Value {
	switch op {
	case "+":
		x += y
	case "-":
		x -= y
	case "*":
		x *= y
	case "/":
		x /= y
	case "%":
		x %= y
	case "&":
		x &= y
	case "|":
		x |= y
	case "^":
		x ^= y
	case "<<":
		x <<= uint64(y)
	case ">>":
		x >>= uint64(y)
	default:
		return boolean(comparisons[op][cmp.Compare(x, y)+1])
	}
	return Integer(t, int64(x))
}

func (p *parser) floatOperation(op string, x, y *big.Float) Value {
	const maxExponent = 1 << 14 // H_floating's
	if truths, ok := comparisons[op]; ok {
		return boolean(truths[x.Cmp(y)+1])
	}
	z := new(big.Float).SetPrec(56)
	do, ok := map[string]func(x, y *big.Float) *big.Float{"+": z.Add, "-": z.Sub, "*": z.Mul, "/": z.Quo}[op]
	switch {
	case !ok:
		return p.failf("%s needs integers", op)
	case op == "/" && y.Sign() == 0:
		p.runtimeError(errDivision)
	default:
		if exponent := do(x, y).MantExp(nil); max(exponent, -exponent) > maxExponent {
			return p.failf("a floating result is out of range")
		}
	}
	return Value{Type: double, real: z}
}
