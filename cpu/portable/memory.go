package portable

import (
	"encoding/binary"
	"unsafe"

	"github.com/vax11/vax11/cpu/micro"
	"github.com/vax11/vax11/cpu/mmu"
)

func get64(p unsafe.Pointer) uint64 { return binary.LittleEndian.Uint64((*[8]byte)(p)[:]) }

func index(s *micro.State, op *micro.Op) uint32 { return s.R[op.X] << (op.Scale() & 31) }

// misses and host are the two halves of Table.Find.
func misses(t *mmu.Table, va, size uint32) bool {
	return va-t.Base[uint16(va>>mmu.PageShift)] > mmu.PageSize-size
}

//go:nocheckptr
func host(t *mmu.Table, va uint32) unsafe.Pointer {
	return unsafe.Add(nil, t.Host[uint16(va>>mmu.PageShift)]+uintptr(va&mmu.OffsetMask))
}

// loadAny does any kind of load, unless it misses.
func loadAny(s *micro.State, view *mmu.View, op *micro.Op) bool {
	p, ok := view.Table(op.Code == micro.LoadModify).Find(s.Address(op), uint32(op.Size))
	if ok && op.Size == 8 {
		s.SetPair(op.D, get64(p))
	} else if ok {
		Loaded(s, op, uint64(get32(p))) // a wider read would wait for recent stores
	}
	return ok
}

// besideCode does a Store or a LoadModify in a page that also holds code, and returns the next operation.
// For any other miss it returns nil.
func besideCode(s *micro.State, view *mmu.View, op *micro.Op) *micro.Op {
	if p, ok := view.Write.FindPartial(s.Address(op), uint32(op.Size)); ok {
		return Reference(s, op, p)
	}
	return nil
}

// Reference does a memory operation on the host memory at p, and returns the next.
func Reference(s *micro.State, op *micro.Op, p unsafe.Pointer) *micro.Op {
	switch op.Code {
	case micro.ProbeRead:
		return loadAll(s, op, p).Next()
	case micro.ProbeWrite:
		return storeAll(s, op, p).Next()
	case micro.Store:
		mmu.Put(p, uint32(op.Size), s.Stored(op))
	default:
		Loaded(s, op, get64(p)) // mem.Slack makes it safe to read too much
	}
	return op.Next()
}

// Loaded finishes a load whose operand is in the low bytes of v.
func Loaded(s *micro.State, op *micro.Op, v uint64) {
	switch shift := unused(op); {
	case op.Size == 8:
		s.SetPair(op.D, v)
	case op.Code == micro.LoadSigned:
		s.R[op.D] = uint32(int32(v<<shift) >> shift)
	default:
		s.R[op.D] = uint32(v) << shift >> shift
	}
}

// holdsEnds reports whether the TLB holds all of a probe, which may cross a page boundary.
func holdsEnds(s *micro.State, view *mmu.View, op *micro.Op) bool {
	va, t := s.Address(op), view.Table(op.Code == micro.ProbeWrite)
	_, first := t.Find(va, 1)
	_, last := t.Find(va+op.ImmA-1, 1)
	return first && last
}

// loadAll does the moves that a probe covers, and returns the last.
func loadAll(s *micro.State, op *micro.Op, p unsafe.Pointer) *micro.Op {
	for i := range op.Moves() {
		op = op.Next()
		s.R[op.D] = get32(unsafe.Add(p, 4*i))
	}
	return op
}

func storeAll(s *micro.State, op *micro.Op, p unsafe.Pointer) *micro.Op {
	for i := range op.Moves() {
		op = op.Next()
		put32(unsafe.Add(p, 4*i), s.A(op))
	}
	return op
}
