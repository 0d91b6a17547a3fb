package lower

import (
	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/cpu/micro"
	"github.com/vax11/vax11/cpu/mmu"
	"github.com/vax11/vax11/cpu/native/backend"
)

// The stubs for strings take a, b and the count as their arguments.
const (
	firstString = iota
	secondString
	count
)

func (w *writer) emitStringStubs() {
	declined := w.routine(func() { w.give(micro.Declined) })
	stub := func(body func()) backend.Offset { return w.stub(w.routine(body), func() {}) }
	for mode := range isa.User + 1 {
		w.stubs.copy[mode] = stub(func() { w.emitCopy(mode, declined) })
		w.stubs.fill[mode] = stub(func() { w.emitFill(mode, declined) })
		w.stubs.differ[mode] = stub(func() { w.emitDiffer(mode, declined) })
		for i, unlike := range []bool{false, true} {
			w.stubs.search[mode][i] = stub(func() { w.emitSearch(mode, unlike, declined) })
		}
	}
}

// The words of Scratch that hold things while a routine is called. No value is in the first slot.
const (
	heldSize = stubSaves + stubRegs
	heldHost = firstSlot
)

// toHost points p at as many bytes of a string as size says, and keeps size. If that is zero,
// p must not be used.
func (w *writer) toHost(mode isa.AccessMode, how access, argument int, declined backend.Offset) {
	table := viewOf(mode).Table(how != reading)
	w.argument(w.va, argument)
	w.Extract(4, w.x, w.va, mmu.PageShift, dataBits)
	w.Do(backend.Sub, 4, w.p, backend.R(w.va), w.at(offset(&table.Base)).By(w.x, 2))
	w.Do(backend.Add, 8, w.y, backend.R(w.p), backend.R(w.size))
	w.Do(backend.Add, 8, w.p, backend.R(w.p), w.at(offset(&table.Host)).By(w.x, 3))
	w.Compare(8, backend.R(w.y), backend.Imm(mmu.PageSize))
	found := w.Jump(micro.Lequ, w.here())
	w.jumpIf(micro.Eql, w.size, zero, declined) // an empty string must not set the modify bit
	w.Store(4, w.scratch(heldSize), backend.R(w.size))
	w.Call(w.locate[mode][how])
	w.Move(4, w.size, w.scratch(heldSize))
	w.Move(8, w.p, backend.R(w.result))
	w.Compare(8, backend.R(w.p), zero)
	w.Jump(micro.Eql, declined)
	w.arrive(found)
}

// bothToHost points q at the first string, and p at the second.
func (w *writer) bothToHost(mode isa.AccessMode, second access, declined backend.Offset) {
	w.toHost(mode, reading, firstString, declined)
	w.Store(8, w.scratch(heldHost), backend.R(w.p))
	w.toHost(mode, second, secondString, declined)
	w.Move(8, w.q, w.scratch(heldHost))
}

// storeAll stores size bytes at p, and returns. It is given how to get the piece at offset x
// into the vector register, or into y if it has under 16 bytes.
func (w *writer) storeAll(get func(size uint8)) {
	piece := func(size uint8) {
		if get(size); size == vectorSize {
			w.StoreVector(backend.At(w.p, 0).By(w.x, 0))
		} else {
			w.Store(size, backend.At(w.p, 0).By(w.x, 0), backend.R(w.y))
		}
	}
	// Whole pieces of the largest size that fits, from the end, and one more at the start.
	for _, size := range []uint8{vectorSize, 4, 1} {
		smaller := w.skipIf(micro.Lssu, w.size, backend.Imm(int64(size)))
		w.with(backend.Sub, w.x, w.size, int64(size))
		loop := w.here()
		piece(size)
		w.with(backend.Sub, w.x, w.x, int64(size))
		w.jumpIf(micro.Gtr, w.x, zero, loop)
		w.Move(4, w.x, zero)
		piece(size)
		w.give(0)
		w.arrive(smaller)
	}
	w.give(0)
}

func (w *writer) emitCopy(mode isa.AccessMode, declined backend.Offset) {
	w.argument(w.size, count)
	w.bothToHost(mode, writing, declined)
	// Strings that overlap are hard.
	w.Do(backend.Sub, 8, w.x, backend.R(w.q), backend.R(w.p))
	w.Address(8, w.x, backend.At(w.x, -1).By(w.size, 0))
	w.Address(4, w.y, backend.At(w.size, -1).By(w.size, 0))
	empty := w.skipIf(micro.Eql, w.size, zero)
	w.Compare(8, backend.R(w.x), backend.R(w.y))
	w.Jump(micro.Lssu, declined)
	w.arrive(empty)
	w.storeAll(func(size uint8) {
		if from := backend.At(w.q, 0).By(w.x, 0); size == vectorSize {
			w.LoadVector(from)
		} else {
			w.Move(size, w.y, from)
		}
	})
}

func (w *writer) emitFill(mode isa.AccessMode, declined backend.Offset) {
	w.argument(w.size, count)
	w.toHost(mode, writing, secondString, declined)
	w.Move(1, w.y, w.scratch(arguments+firstString))
	w.with(backend.Mul, w.y, w.y, 0x01010101)
	w.Spread(w.y)
	w.storeAll(func(uint8) {})
}

// clamp cuts size to what lies in the page of a string.
func (w *writer) clamp(argument int) {
	w.argument(w.x, argument)
	w.with(backend.And, w.x, w.x, mmu.OffsetMask)
	w.Do(backend.Sub, 4, w.y, backend.Imm(mmu.PageSize), backend.R(w.x))
	w.Compare(4, backend.R(w.size), backend.R(w.y))
	w.Select(micro.Gtru, 4, w.size, backend.R(w.y), backend.R(w.size))
}

// scan compares size bytes at p, 16 at a time, with what get puts in the vector register. It leaves
// in x the offset of the first that is alike, or unlike, and returns if there is none. It may read
// past the end, but not past the slack after RAM.
func (w *writer) scan(alike bool, declined backend.Offset, get func()) {
	w.Move(4, w.x, zero)
	empty := w.skipIf(micro.Eql, w.size, zero) // p may then point anywhere
	loop := w.here()
	get()
	w.FirstByte(alike, w.y, backend.At(w.p, 0).By(w.x, 0))
	stopped := w.skipIf(micro.Lssu, w.y, backend.Imm(vectorSize))
	w.with(backend.Add, w.x, w.x, vectorSize)
	w.jumpIf(micro.Lssu, w.x, backend.R(w.size), loop)
	exhausted := w.here()
	w.arrive(empty)
	w.jumpIf(micro.Neq, w.size, w.scratch(arguments+count), declined)
	w.Move(4, w.result, backend.R(w.size))
	w.Return()
	w.arrive(stopped)
	w.Do(backend.Add, 4, w.x, backend.R(w.x), backend.R(w.y))
	w.jumpIf(micro.Gequ, w.x, backend.R(w.size), exhausted)
}

func (w *writer) emitSearch(mode isa.AccessMode, unlike bool, declined backend.Offset) {
	w.argument(w.size, count)
	w.clamp(secondString)
	w.toHost(mode, reading, secondString, declined)
	w.argument(w.y, firstString)
	w.Spread(w.y)
	w.scan(!unlike, declined, func() {})
	w.Move(4, w.result, backend.R(w.x))
	w.Return()
}

func (w *writer) emitDiffer(mode isa.AccessMode, declined backend.Offset) {
	w.argument(w.size, count)
	w.clamp(firstString)
	w.clamp(secondString)
	w.bothToHost(mode, reading, declined)
	w.scan(false, declined, func() { w.LoadVector(backend.At(w.q, 0).By(w.x, 0)) })
	w.Move(1, w.y, backend.At(w.q, 0).By(w.x, 0))
	w.Move(1, w.z, backend.At(w.p, 0).By(w.x, 0))
	w.with(backend.Shl, w.z, w.z, 8)
	w.Do(backend.Or, 4, w.y, backend.R(w.y), backend.R(w.z))
	w.Do(backend.Shl, 8, w.y, backend.R(w.y), backend.Imm(32))
	w.Do(backend.Or, 8, w.result, backend.R(w.y), backend.R(w.x))
	w.Return()
}
