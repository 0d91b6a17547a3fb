package portable

import (
	"math"

	"github.com/vax11/vax11/cpu/float"
	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/cpu/micro"
)

// codes holds the flags for each value of NZVC.
var codes = func() (table [16]micro.Flags) {
	for i := range table {
		table[i].Set(isa.PSL(i))
	}
	return table
}()

// unused returns how far to shift an operand to the top of a longword, where
// longword arithmetic gives the condition codes of its own size.
func unused(op *micro.Op) uint8 { return (32 - 8*op.Size) & 31 }

// merge writes the low Size bytes of D.
func merge(s *micro.State, op *micro.Op, v uint32) {
	mask := ^uint32(0) >> unused(op)
	s.R[op.D] = s.R[op.D]&^mask | v&mask
}

// setNZV sets N and Z from a result.
func setNZV(s *micro.State, result uint32, v uint8) {
	s.Flags.V, s.Flags.Right, s.Flags.Left = v, 0, int32(result)
}

// setOrder sets N and Z from a comparison, and clears V.
func setOrder(s *micro.State, a, b uint32) {
	s.Flags.V, s.Flags.Right, s.Flags.Left = 0, int32(b), int32(a)
}

func sumOverflows(a, b uint32) uint8        { return uint8(^(a ^ b) & (a ^ (a + b)) >> 31) }
func differenceOverflows(a, b uint32) uint8 { return uint8((a ^ b) & (a ^ (a - b)) >> 31) }
func tooLong(v int64) uint8                 { return micro.Bit(int64(int32(v)) != v) }

// signOfPair returns a longword that is negative, or zero, when a quadword is.
func signOfPair(low, high uint32) uint32 { return high | min(low, 1) }

func count(s *micro.State, a, b uint32) uint32 {
	setNZV(s, a+b, sumOverflows(a, b))
	return a + b
}

func add(s *micro.State, a, b uint32) uint32 {
	s.Flags.C = micro.Bit(a+b < a)
	return count(s, a, b)
}

// narrow writes a true result, with V if it does not fit, and clears C.
func narrow(s *micro.State, op *micro.Op, v int64) {
	r := micro.Signed(uint32(v), op.Size)
	s.Flags.Left, s.Flags.Right, s.Flags.V, s.Flags.C = r, 0, micro.Bit(int64(r) != v), 0
	merge(s, op, uint32(r))
}

// arithmetic does the operations that are too rare for a step of their own.
func arithmetic(s *micro.State, op *micro.Op) {
	a, b, shift := s.A(op), s.B(op), unused(op)
	sa, sb := int64(micro.Signed(a, op.Size)), int64(micro.Signed(b, op.Size))
	switch carry := s.Flags.C; op.Code {
	case micro.Merge:
		merge(s, op, a)
	case micro.GetCodes:
		s.R[op.D] = uint32(s.Flags.Get())
	case micro.Add:
		merge(s, op, add(s, a<<shift, b<<shift)>>shift)
	case micro.Sub:
		s.Flags.C = micro.Bit(a<<shift < b<<shift)
		setNZV(s, (a-b)<<shift, differenceOverflows(a<<shift, b<<shift))
		merge(s, op, a-b)
	case micro.Narrow:
		narrow(s, op, int64(int32(a)))
	case micro.FlushPage:
		s.TLB.Flush(a)
	case micro.Count:
		merge(s, op, count(s, a<<shift, b<<shift)>>shift)
	case micro.AddCarry:
		narrow(s, op, sa+sb+int64(carry))
		s.Flags.C = uint8((uint64(a<<shift) + uint64(b<<shift) + uint64(carry)<<shift) >> 32)
	case micro.SubCarry:
		narrow(s, op, sa-sb-int64(carry))
		s.Flags.C = micro.Bit(uint64(a<<shift) < uint64(b<<shift)+uint64(carry)<<shift)
	case micro.Mul:
		narrow(s, op, sa*sb)
	case micro.Div:
		narrow(s, op, sa/sb)
	case micro.DivPair:
		divPair(s, op, int64(s.Pair(op.A)), int64(int32(b)))
	case micro.Shift:
		if n := int(int8(b)); n < 0 {
			narrow(s, op, sa>>min(-n, 63))
		} else {
			narrow(s, op, sa<<min(n, 32))
		}
	default:
		s.R[op.D] = micro.Calculate(op.Code, a, b)
	}
}

// SetCodes sets the condition codes as an operation on a and b would.
func SetCodes(s *micro.State, code micro.Code, size uint8, a, b uint32) {
	switch shift := (32 - 8*size) & 31; code {
	case micro.Compare:
		s.Flags.C = micro.Bit(a<<shift < b<<shift)
		setOrder(s, a<<shift, b<<shift)
	case micro.Add:
		add(s, a<<shift, b<<shift)
	case micro.SetCodes:
		s.Flags = codes[a&15]
	case micro.TestPair:
		setNZV(s, signOfPair(a, b), 0)
	default:
		arithmetic(s, &micro.Op{Code: code, Size: size, D: micro.Sink, A: micro.Zero, ImmA: a, B: micro.Zero, ImmB: b})
	}
}

func divPair(s *micro.State, op *micro.Op, dividend, divisor int64) {
	quotient, remainder := dividend/divisor, dividend%divisor
	overflow := quotient < math.MinInt32 || quotient > math.MaxInt32
	if overflow {
		quotient, remainder = dividend, 0
	}
	s.Flags = micro.Flags{Left: int32(quotient), V: micro.Bit(overflow)}
	s.R[op.D], s.R[int(op.D)+1] = uint32(quotient), uint32(remainder)
}

// Float does a floating operation, or changes nothing and says why not. An
// underflow is an exception only if the PSL asks for it.
func Float(s *micro.State, op *micro.Op) float.Status {
	f, a, b := op.Format(), s.Pair(op.A), s.Pair(op.B)
	var r uint64
	var status float.Status
	switch op.Code {
	case micro.FloatMove:
		if a&f.ExponentMask() != 0 {
			r = a ^ uint64(op.ImmB)
		} else if a&micro.FloatSign != 0 {
			status = float.Reserved
		}
	case micro.FloatAdd:
		r, status = f.Add(a, b)
	case micro.FloatSub:
		r, status = f.Sub(a, b)
	case micro.FloatMul:
		r, status = f.Mul(a, b)
	case micro.FloatDiv:
		r, status = f.Div(a, b)
	case micro.FloatConvert:
		r, status = f.Convert(a, float.Format(op.ImmB))
	case micro.FloatFromInt:
		r = f.FromInt(int32(s.A(op)))
	case micro.FloatToInt:
		i, status := f.ToInt(a, op.ImmB != 0)
		if status == float.Reserved {
			return status
		}
		s.R[op.D], s.Flags = uint32(i), micro.Flags{Left: i, V: micro.Bit(status != float.OK)}
		return float.OK
	case micro.FloatCompare:
		order, status := f.Compare(a, b)
		if status == float.OK {
			s.Flags = micro.Flags{Left: int32(order)}
		}
		return status
	}
	switch {
	case status != float.OK && (status != float.Underflow || s.PSL()&isa.PSLFU != 0):
		return status
	case op.Size == 8:
		s.SetPair(op.D, r)
	default:
		s.R[op.D] = uint32(r)
	}
	return float.OK
}
