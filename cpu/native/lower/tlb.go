package lower

import (
	"slices"

	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/cpu/micro"
	"github.com/vax11/vax11/cpu/mmu"
	"github.com/vax11/vax11/cpu/native/backend"
)

// A kernel flushes the TLB at every switch of context, and a return to Go for each page would then
// cost more than the guest's own work. So these stubs fill it themselves when the page tables plainly
// allow. Every fault, and every page that holds code or is watched, is left to package mmu.

// The bits of a page number that choose a slot in each table, and those of an address that are its page's.
const (
	dataBits  = 16
	fetchBits = 12
	pageMask  = 1<<32 - mmu.PageSize
)

var (
	zero   = backend.Imm(0)
	tlb    = &layout.TLB
	ram    = offset(&layout.RAM)
	frames = offset(&layout.Frames) // a slice starts with its address, and then its length
)

func (w *writer) emitMemoryStubs() {
	fail := w.routine(func() { w.give(0) })
	w.stubs.flush = w.stub(w.routine(w.emitFlush), func() { w.argument(w.x, 0) })
	declined := w.routine(func() { w.give(micro.Declined) })
	for mode := range isa.User + 1 {
		for how := range accesses {
			w.locate[mode][how] = w.routine(func() { w.emitLocate(mode, how, fail) })
			w.stubs.find[mode][how] = w.stub(w.locate[mode][how], func() {
				w.Move(4, w.size, backend.R(w.result))
				w.argument(w.va, 0)
			})
		}
		w.stubs.fetch[mode] = w.stub(w.routine(func() { w.emitFetch(mode, fail) }), func() { w.argument(w.va, 0) })
		for i, write := range []bool{false, true} {
			w.stubs.allowed[mode][i] = w.stub(w.routine(func() { w.emitAllowed(mode, write, declined) }), func() {})
		}
	}
}

// emitLocate writes the routine that returns where size bytes at va lie in the host, or zero.
func (w *writer) emitLocate(mode isa.AccessMode, how access, fail backend.Offset) {
	table, at, slot := viewOf(mode).Table(how != reading), w.z, w.x
	w.with(backend.And, at, w.va, mmu.OffsetMask)
	w.Do(backend.Add, 4, w.y, backend.R(at), backend.R(w.size))
	w.jumpIf(micro.Gtru, w.y, backend.Imm(mmu.PageSize), fail)
	w.with(backend.And, w.va, w.va, pageMask)
	w.Extract(4, slot, w.va, mmu.PageShift, dataBits)
	absent := w.skipIf(micro.Neq, w.va, w.at(offset(&table.Base)).By(slot, 2))
	w.Do(backend.Add, 8, w.result, backend.R(at), w.at(offset(&table.Host)).By(slot, 3))
	w.Return()

	w.arrive(absent)
	w.with(backend.And, w.p, slot, mmu.PartialSlots-1)
	w.with(backend.Or, w.y, w.va, mmu.OffsetMask)
	whole := w.skipIf(micro.Neq, w.y, w.at(offset(&table.PartialTags)).By(w.p, 2))
	w.with(backend.Shl, w.p, w.p, holeShift)
	w.Do(backend.Add, 8, w.q, backend.R(at), w.at(offset(&table.Partial[0].Host)).By(w.p, 0))
	w.emitHole(offset(&table.Partial[0].Hole), fail)

	w.arrive(whole)
	w.with(backend.And, w.y, slot, mmu.FetchSlots-1)
	w.Move(1, w.y, w.at(offset(&tlb.Watched)).By(w.y, 0))
	w.jumpIf(micro.Neq, w.y, zero, fail)
	if w.walk(mode, how, fail); how != reading {
		w.claim(fail)
	}
	w.Extract(4, slot, w.va, mmu.PageShift, dataBits)
	w.with(backend.Shl, w.q, w.q, mmu.PageShift)
	w.Do(backend.Add, 8, w.q, backend.R(w.q), w.at(ram))
	for _, table := range slices.Compact([]*mmu.Table{table, &viewOf(mode).Read}) { // what is written is soon read
		w.record(mode, offset(&table.Base), fail)
		w.Store(4, w.at(offset(&table.Base)).By(slot, 2), backend.R(w.va))
		w.Store(8, w.at(offset(&table.Host)).By(slot, 3), backend.R(w.q))
	}
	w.Do(backend.Add, 8, w.result, backend.R(w.q), backend.R(at))
	w.Return()
}

// emitHole returns q unless any of the size bytes at offset z is in the hole of the Partial at p.
// It looks at 32 of them at a time.
func (w *writer) emitHole(hole int64, fail backend.Offset) {
	loop := w.here()
	w.with(backend.Shr, w.x, w.z, 3)
	w.Do(backend.Add, 4, w.x, backend.R(w.x), backend.R(w.p))
	w.Move(8, w.x, w.at(hole).By(w.x, 0))
	w.with(backend.And, w.y, w.z, 7)
	w.Do(backend.Shr, 8, w.x, backend.R(w.x), backend.R(w.y))
	w.Do(backend.TrailingZeros, 4, w.x, backend.R(w.x), zero)
	clear := w.skipIf(micro.Gequ, w.x, backend.R(w.size))
	w.jumpIf(micro.Lssu, w.x, backend.Imm(32), fail)
	w.with(backend.Add, w.z, w.z, 32)
	w.with(backend.Sub, w.size, w.size, 32)
	w.Jump(backend.Always, loop)
	w.arrive(clear)
	w.Move(8, w.result, backend.R(w.q))
	w.Return()
}

// entry fails unless the page table entry for va allows a reference. It leaves the entry in q, and
// where that lies in p. It uses x and y.
func (w *writer) entry(mode isa.AccessMode, write bool, fail backend.Offset) {
	region, kernel := &tlb.Regions[0], &viewOf(isa.Kernel).Read
	w.with(backend.Shr, w.x, w.va, 30)
	w.with(backend.Shl, w.x, w.x, regionShift)
	w.with(backend.Shr, w.p, w.va, mmu.PageShift)
	w.Do(backend.Sub, 4, w.p, backend.R(w.p), w.at(offset(&region.First)).By(w.x, 0))
	w.jumpIf(micro.Gequ, w.p, w.at(offset(&region.Pages)).By(w.x, 0), fail)
	w.with(backend.Shl, w.p, w.p, 2)
	w.Do(backend.Add, 4, w.p, backend.R(w.p), w.at(offset(&region.Table)).By(w.x, 0))
	w.Move(8, w.y, w.at(ram))
	system := w.skipIf(micro.Lss, w.va, zero)
	w.Extract(4, w.x, w.p, mmu.PageShift, dataBits)
	w.Do(backend.Sub, 4, w.p, backend.R(w.p), w.at(offset(&kernel.Base)).By(w.x, 2))
	w.jumpIf(micro.Gtru, w.p, backend.Imm(mmu.PageSize-4), fail)
	w.Move(8, w.y, w.at(offset(&kernel.Host)).By(w.x, 3))
	w.arrive(system)
	w.Do(backend.Add, 8, w.p, backend.R(w.p), backend.R(w.y))
	w.Move(4, w.q, backend.At(w.p, 0))
	w.with(backend.Shr, w.x, w.q, mmu.UsableShift)
	w.Move(8, w.y, backend.Imm(int64(mmu.Usable(mode, write))))
	w.Do(backend.Shr, 8, w.y, backend.R(w.y), backend.R(w.x))
	w.Test(4, w.y, backend.Imm(1))
	w.Jump(micro.Eql, fail)
}

// walk is entry for a real reference. It leaves the number of the frame in q.
func (w *writer) walk(mode isa.AccessMode, how access, fail backend.Offset) {
	w.entry(mode, how != reading, fail)
	if how != reading {
		w.Test(4, w.q, backend.Imm(int64(mmu.Modified)))
	}
	switch how {
	case mayWrite:
		w.Jump(micro.Eql, fail)
	case writing:
		modified := w.Jump(micro.Neq, w.here())
		w.Do(backend.Sub, 8, w.x, backend.R(w.p), w.at(ram))
		w.with(backend.Shr, w.x, w.x, mmu.PageShift)
		w.failIfSpecial(w.x, fail)
		w.with(backend.Or, w.y, w.q, int64(mmu.Modified))
		w.Store(4, backend.At(w.p, 0), backend.R(w.y))
		w.arrive(modified)
	}
	w.with(backend.And, w.q, w.q, int64(mmu.Frame))
	w.jumpIf(micro.Gequ, w.q, w.at(frames+8), fail)
}

// describe points x at the description of a frame.
func (w *writer) describe(frame backend.Reg) {
	w.with(backend.Shl, w.x, frame, frameShift)
	w.Do(backend.Add, 8, w.x, backend.R(w.x), w.at(frames))
}

func (w *writer) failIfSpecial(frame backend.Reg, fail backend.Offset) {
	w.describe(frame)
	w.Compare(8, backend.At(w.x, frameName), zero) // and Guarded
	w.Jump(micro.Neq, fail)
}

// claim makes va the writer of frame q, unless that holds code or is guarded. It uses p, x and y.
func (w *writer) claim(fail backend.Offset) {
	w.failIfSpecial(w.q, fail)
	w.with(backend.Or, w.y, w.va, mmu.OffsetMask)
	w.Move(4, w.p, backend.At(w.x, frameWriter))
	w.Store(4, backend.At(w.x, frameWriter), backend.R(w.y))
	same, first := w.skipIf(micro.Eql, w.p, backend.R(w.y)), w.skipIf(micro.Eql, w.p, zero)
	w.drop(w.p, true)
	w.arrive(same, first)
}

// drop empties the slots for the address in a register, which it changes. It leaves the slot in y.
func (w *writer) drop(va backend.Reg, kinds ...bool) {
	each := func(f func(*mmu.Table)) {
		for mode := range isa.User + 1 {
			for _, write := range kinds {
				f(viewOf(mode).Table(write))
			}
		}
	}
	w.Extract(4, w.y, va, mmu.PageShift, dataBits)
	w.with(backend.Xor, va, va, mmu.PageSize) // a base that belongs to another slot
	w.with(backend.And, va, va, pageMask)
	each(func(t *mmu.Table) { w.Store(4, w.at(offset(&t.Base)).By(w.y, 2), backend.R(va)) })
	w.with(backend.And, va, w.y, mmu.PartialSlots-1)
	each(func(t *mmu.Table) { w.Store(4, w.at(offset(&t.PartialTags)).By(va, 2), zero) })
}

// record notes that slot x of a column is about to be set for va, so that a flush will clear it. It uses p and y.
func (w *writer) record(mode isa.AccessMode, column int64, fail backend.Offset) {
	filled := &tlb.Filled[0]
	w.with(backend.Sar, w.p, w.va, 31)
	w.with(backend.And, w.p, w.p, offset(tlb.FilledFor(mode, mmu.SystemBase))-offset(filled))
	count := w.at(offset(&filled.Count)).By(w.p, 0)
	w.Move(4, w.y, count)
	w.jumpIf(micro.Gequ, w.y, backend.Imm(mmu.MaxFilled), fail)
	w.with(backend.Add, w.y, w.y, 1)
	w.Store(4, count, backend.R(w.y))
	w.Address(4, w.p, backend.At(w.p, 0).By(w.y, 2))
	w.Address(4, w.y, backend.At(backend.NoReg, column-offset(tlb)).By(w.x, 2))
	w.Store(4, w.at(offset(&filled.Tags)-4).By(w.p, 0), backend.R(w.y))
}

func (w *writer) emitFlush() {
	w.drop(w.x, false, true)
	w.with(backend.And, w.y, w.y, mmu.FetchSlots-1)
	for mode := range isa.User + 1 {
		w.Store(4, w.at(offset(&viewOf(mode).Fetch)).By(w.y, 2), zero)
		w.Store(4, w.at(offset(&viewOf(mode).Serial)).By(w.y, 2), zero)
	}
	w.Return()
}

// emitFetch writes the routine that puts the tag va in the Fetch table.
func (w *writer) emitFetch(mode isa.AccessMode, fail backend.Offset) {
	view, page, serial := viewOf(mode), w.q, w.z
	w.Extract(4, w.x, w.va, mmu.PageShift, fetchBits)
	there := w.skipIf(micro.Eql, w.va, w.at(offset(&view.Fetch)).By(w.x, 2))
	w.walk(mode, reading, fail)
	w.describe(w.q)
	w.with(backend.Or, w.y, w.va, int64(micro.Name(0, mode)))
	w.jumpIf(micro.Neq, w.y, backend.At(w.x, frameName), fail)
	w.Move(4, w.y, w.at(offset(&layout.Attachments)))
	w.Store(4, backend.At(w.x, frameEntered), backend.R(w.y))
	w.Move(8, page, backend.At(w.x, framePage))
	w.Move(4, serial, backend.At(w.x, frameSerial))
	w.Extract(4, w.x, w.va, mmu.PageShift, fetchBits)
	w.record(mode, offset(&view.Fetch), fail)
	w.record(mode, offset(&view.Serial), fail)
	w.Store(4, w.at(offset(&view.Fetch)).By(w.x, 2), backend.R(w.va))
	w.Store(8, w.at(offset(&layout.Pages[mode])).By(w.x, 3), backend.R(page))
	w.Store(4, w.at(offset(&view.Serial)).By(w.x, 2), backend.R(serial))
	w.arrive(there)
	w.give(1)
}

// emitAllowed asks the page tables about both arguments, since filling the TLB would set the modify bit.
func (w *writer) emitAllowed(mode isa.AccessMode, write bool, declined backend.Offset) {
	w.argument(w.va, 0)
	w.argument(w.z, 1)
	next := w.here()
	w.entry(mode, write, declined)
	w.Do(backend.Xor, 4, w.x, backend.R(w.va), backend.R(w.z))
	w.Move(4, w.va, backend.R(w.z))
	w.jumpIf(micro.Gtru, w.x, backend.Imm(mmu.OffsetMask), next)
	w.give(0)
}
