package portable

import (
	"unsafe"

	"github.com/vax11/vax11/cpu/bytestring"
	"github.com/vax11/vax11/cpu/micro"
	"github.com/vax11/vax11/cpu/mmu"
)

// run returns as many of n bytes at va as lie in its page, if the table holds that.
func run(t *mmu.Table, va, n uint32) []byte {
	if p, ok := t.Find(va, 1); ok {
		return unsafe.Slice((*byte)(p), mmu.InPage(va, n))
	}
	return nil
}

// attempt does an operation that has the property Attempt, and returns its result.
func attempt(s *micro.State, view *mmu.View, op *micro.Op) uint32 {
	a, b, n := s.A(op), s.B(op), s.R[op.X]
	var passed, size uint32
	switch op.Code {
	case micro.Copy:
		if from, to := run(&view.Read, a, n), run(&view.Write, b, n); uint32(min(len(from), len(to))) == n {
			return uint32(copy(to, from))
		}
	case micro.Fill:
		if to := run(&view.Write, b, n); uint32(len(to)) == n {
			bytestring.Fill(to, byte(a))
			return n
		}
	case micro.Find:
		in := run(&view.Read, b, n)
		if size = uint32(len(in)); op.Cond == micro.Eql {
			passed = bytestring.LengthUntil(in, byte(a))
		} else {
			passed = bytestring.LengthWhile(in, byte(a))
		}
	case micro.Differ:
		x, y := run(&view.Read, a, n), run(&view.Read, b, n)
		passed, size, s.R[op.D+1] = bytestring.LengthAlike(x, y), uint32(min(len(x), len(y))), 0
		if passed < size {
			s.R[op.D+1] = uint32(x[passed]) | uint32(y[passed])<<8
		}
	case micro.LoadPhysical:
		if b>>mmu.PageShift < uint32(len(s.Frames)) {
			return get32(unsafe.Add(unsafe.Pointer(s.RAM), b))
		}
		return micro.Declined
	case micro.StoreAs:
		if p, ok := s.TLB.Views[op.Mode()].Write.Find(b, n); ok && view != &s.TLB.Empty {
			for i := range n / 4 {
				put32(unsafe.Add(p, 4*i), s.R[micro.Reg(a+i)])
			}
			return n
		}
	case micro.CheckAccess:
		if t := s.TLB.Views[op.Mode()].Table(op.Attr&micro.Writes != 0); run(t, a, 1) != nil && run(t, b, 1) != nil {
			return 0
		}
		return micro.Declined
	}
	if passed < size || passed == n {
		return passed
	}
	return micro.Declined
}
