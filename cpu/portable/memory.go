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
func put16(p unsafe.Pointer, v uint32) { binary.LittleEndian.PutUint16((*[2]byte)(p)[:], uint16(v)) }
func put32(p unsafe.Pointer, v uint32) { binary.LittleEndian.PutUint32((*[4]byte)(p)[:], v) }
func put64(p unsafe.Pointer, v uint64) { binary.LittleEndian.PutUint64((*[8]byte)(p)[:], v) }

// Reference does a memory operation on the host memory at p, and returns the next.
func Reference(s *micro.State, op *micro.Op, p unsafe.Pointer) *micro.Op {
	switch op.Code {
	case micro.ProbeRead:
		return loadAll(s, op, p).Next()
	case micro.ProbeWrite:
		return storeAll(s, op, p).Next()
	case micro.Store:
		store(s, op, p)
	default:
		if op.Size == 8 {
			s.SetPair(op.D, get64(p))
		} else {
			s.R[op.D] = Loaded(op, get32(p))
		}
	}
	return op.Next()
}

// Loaded returns what a load of up to four bytes makes of the longword that they begin.
func Loaded(op *micro.Op, v uint32) uint32 {
	shift := unused(op)
	if op.Code == micro.LoadSigned {
		return uint32(int32(v<<shift) >> shift)
	}
	return v << shift >> shift
}

// holdsEnds reports whether a table holds both pages of a probe that crosses.
func holdsEnds(s *micro.State, t *mmu.Table, op *micro.Op) bool {
	va := s.Address(op)
	_, first := t.Find(va, 1)
	_, last := t.Find(va+op.ImmA-1, 1)
	return first && last
}

func store(s *micro.State, op *micro.Op, p unsafe.Pointer) {
	switch op.Size {
	case 1:
		*(*byte)(p) = byte(s.A(op))
	case 2:
		put16(p, s.A(op))
	case 4:
		put32(p, s.A(op))
	default:
		put64(p, s.Pair(op.A))
	}
}

// loadAll does the moves that a probe covers, and returns the last.
func loadAll(s *micro.State, op *micro.Op, p unsafe.Pointer) *micro.Op {
	for i := range uintptr(op.D) {
		op = op.Next()
		s.R[op.D] = get32(unsafe.Add(p, 4*i))
	}
	return op
}

func storeAll(s *micro.State, op *micro.Op, p unsafe.Pointer) *micro.Op {
	for i := range uintptr(op.D) {
		op = op.Next()
		put32(unsafe.Add(p, 4*i), s.A(op))
	}
	return op
}
