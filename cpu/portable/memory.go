package portable

import (
	"encoding/binary"
	"unsafe"

	"github.com/vax11/vax11/cpu/micro"
	"github.com/vax11/vax11/cpu/mmu"
)

func get16(p unsafe.Pointer) uint32    { return uint32(binary.LittleEndian.Uint16((*[2]byte)(p)[:])) }
func get32(p unsafe.Pointer) uint32    { return binary.LittleEndian.Uint32((*[4]byte)(p)[:]) }
func get64(p unsafe.Pointer) uint64    { return binary.LittleEndian.Uint64((*[8]byte)(p)[:]) }
func put32(p unsafe.Pointer, v uint32) { binary.LittleEndian.PutUint32((*[4]byte)(p)[:], v) }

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

// holdsEnds reports whether a table holds both pages of a probe that crosses a page boundary.
func holdsEnds(s *micro.State, t *mmu.Table, op *micro.Op) bool {
	va := s.Address(op)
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
