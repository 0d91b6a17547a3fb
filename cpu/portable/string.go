package portable

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"unsafe"

	"github.com/vax11/vax11/cpu/micro"
	"github.com/vax11/vax11/cpu/mmu"
)

// LengthUntil returns how many bytes of a run come before the first that is b.
func LengthUntil(run []byte, b byte) uint32 {
	return min(uint32(bytes.IndexByte(run, b)), uint32(len(run)))
}

// LengthWhile returns how many bytes at the start of a run are b.
func LengthWhile(run []byte, b byte) (n uint32) {
	for int(n) < len(run) && run[n] == b {
		n++
	}
	return n
}

// LengthAlike returns how many bytes are the same at the start of two runs.
func LengthAlike(a, b []byte) uint32 {
	n, size := 0, min(len(a), len(b))
	for ; n+8 <= size; n += 8 {
		if differ := binary.LittleEndian.Uint64(a[n:]) ^ binary.LittleEndian.Uint64(b[n:]); differ != 0 {
			return uint32(n + bits.TrailingZeros64(differ)/8)
		}
	}
	for n < size && a[n] == b[n] {
		n++
	}
	return uint32(n)
}

// FillWith stores copies of a byte all through a run.
func FillWith(run []byte, b byte) {
	if b == 0 || len(run) == 0 {
		clear(run)
		return
	}
	run[0] = b
	for done := 1; done < len(run); done *= 2 {
		copy(run[done:], run[:done])
	}
}

// run returns as many of n bytes at va as lie in its page, if the table holds that.
func run(t *mmu.Table, va, n uint32) []byte {
	n = min(n, mmu.PageSize-va&mmu.OffsetMask)
	if p, ok := t.Find(va, 1); ok {
		return unsafe.Slice((*byte)(p), n)
	}
	return nil
}

// attempt does an operation from Copy to Reach, and returns its result.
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
			FillWith(to, byte(a))
			return n
		}
	case micro.Find:
		in := run(&view.Read, b, n)
		if size = uint32(len(in)); op.Cond == micro.Eql {
			passed = LengthUntil(in, byte(a))
		} else {
			passed = LengthWhile(in, byte(a))
		}
	case micro.Differ:
		x, y := run(&view.Read, a, n), run(&view.Read, b, n)
		passed, size, s.R[op.D+1] = LengthAlike(x, y), uint32(min(len(x), len(y))), 0
		if passed < size {
			s.R[op.D+1] = uint32(x[passed]) | uint32(y[passed])<<8
		}
	case micro.Physical:
		if b>>mmu.PageShift < uint32(len(s.Frames)) {
			return get32(unsafe.Add(unsafe.Pointer(s.RAM), b))
		}
		return micro.Hard
	case micro.Deliver:
		if p, ok := s.TLB.Views[op.Shift&3].Write.Find(b, n); ok && view != &s.TLB.Blind {
			for i := range n / 4 {
				put32(unsafe.Add(p, 4*i), s.R[micro.Reg(a+i)])
			}
			return n
		}
	case micro.Reach:
		if t := s.TLB.Views[op.Shift&3].Table(op.Size != 0); run(t, a, 1) != nil && run(t, b, 1) != nil {
			return 0
		}
		return micro.Hard
	}
	if passed < size || passed == n {
		return passed
	}
	return micro.Hard
}
