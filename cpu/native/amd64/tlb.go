package amd64

import (
	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/cpu/micro"
	"github.com/vax11/vax11/cpu/mmu"
)

// A kernel flushes the TLB at every switch of context, and a return to Go for
// each page would then cost more than the guest's own work. So these stubs fill
// it themselves when the page tables plainly allow. They fail with carry set.
type memoryStubs struct {
	// run finds eax bytes at ecx, if they lie in one page, and sets rcx.
	run [4][2]uint32
	// operand is run, but may instead give a copy of the ends of two pages.
	operand [4][2]uint32
	// putBack writes that copy to the pages, if rcx is in it.
	putBack uint32
	// fetch goes to the address in ecx, whose page's tag, in edx, is missing.
	fetch [4]uint32
	// forget flushes the page of ecx.
	forget uint32

	entry uint32 // points rsi at the page table entry for page edi
	fail  uint32
}

// The copy has this much of each page, which is more than any operand.
const copied = 80

var (
	copyField  = field(&layout.Scratch)
	copyOrigin = [2]operand{copyField.plus(2 * copied), copyField.plus(2*copied + 8)}

	frame                        micro.Frame
	partial                      mmu.Partial
	region                       mmu.Region
	framesField, frameCountField = field(&layout.Frames), field(&layout.Frames).plus(8)
)

// Each of these structures is sixteen bytes.
const entryShift = 4

func (c *Compiler) emitMemoryStubs() {
	s := &c.memory
	s.fail = c.stub(func() {
		c.setCarry()
		c.ret()
	})
	s.entry = c.stub(c.emitEntry)
	s.putBack = c.stub(c.emitPutBack)
	s.forget = c.stub(c.emitForget)
	for mode := range isa.User + 1 {
		for i, write := range []bool{false, true} {
			s.run[mode][i] = c.stub(func() { c.emitRun(mode, write) })
			s.operand[mode][i] = c.stub(func() { c.emitOperand(s.run[mode][i]) })
		}
		s.fetch[mode] = c.stub(func() { c.emitFetch(mode) })
	}
}

// slot puts a page number's slot in a table of some size in a register.
func (c *Compiler) slot(dst, page reg, slots uint32) reg {
	c.mov(4, r(dst), r(page))
	c.alu(and, 4, r(dst), imm(slots-1))
	return dst
}

func (c *Compiler) emitEntry() {
	regions, kernel := field(&layout.TLB.Regions), tableOf(isa.Kernel, false)
	c.rorx(4, rax, r(rdi), 30-mmu.PageShift-entryShift)
	c.alu(and, 4, r(rax), imm(3<<entryShift))
	c.mov(4, r(rsi), r(rdi))
	c.alu(sub, 4, r(rsi), regions.plus(offsetIn(&region, &region.First)).by(rax, 0))
	c.alu(cmp, 4, r(rsi), regions.plus(offsetIn(&region, &region.Pages)).by(rax, 0))
	c.jump(aboveOrEqual, c.memory.fail)
	c.shift(shl, 4, r(rsi), 2)
	c.alu(add, 4, r(rsi), regions.plus(offsetIn(&region, &region.Table)).by(rax, 0))
	c.test(4, r(rax), imm(2<<entryShift))
	process := c.jump(equal, 0)
	c.alu(add, 8, r(rsi), field(&layout.RAM))
	c.ret()

	c.land(process)
	c.rorx(4, rax, r(rsi), mmu.PageShift)
	c.widen(false, 2, rax, r(rax))
	c.alu(sub, 4, r(rsi), kernel.base.by(rax, 2))
	c.alu(cmp, 4, r(rsi), imm(mmu.PageSize-4))
	c.jump(above, c.memory.fail)
	c.alu(add, 8, r(rsi), kernel.host.by(rax, 3))
	c.ret()
}

// usable checks page edi's entry, which it leaves in edx and at rsi. It uses rax.
func (c *Compiler) usable(mode isa.AccessMode, write bool, fail uint32) {
	c.call(c.memory.entry)
	c.jump(below, fail)
	c.mov(4, r(rdx), mem(rsi, 0))
	c.rorx(4, rax, r(rdx), mmu.UsableShift)
	c.shiftBy(shr, 8, rax, mem(rip, int32(c.stubs.usable[mode][micro.Bit(write)])), rax)
	c.test(1, r(rax), imm(1))
	c.jump(equal, fail)
}

// walk is usable for a real reference, and leaves the number of the frame in edx.
func (c *Compiler) walk(mode isa.AccessMode, write bool, fail uint32) {
	c.usable(mode, write, fail)
	if write {
		c.test(4, r(rdx), imm(uint32(mmu.Modified)))
		modified := c.jump(notEqual, 0)
		c.mov(8, r(rax), r(rsi))
		c.alu(sub, 8, r(rax), field(&layout.RAM))
		c.shift(shr, 4, r(rax), mmu.PageShift)
		c.failIfCode(c.frame(rax, rax), fail)
		c.alu(or, 4, mem(rsi, 0), imm(uint32(mmu.Modified)))
		c.land(modified)
	}
	c.alu(and, 4, r(rdx), imm(uint32(mmu.Frame)))
	c.alu(cmp, 4, r(rdx), frameCountField)
	c.jump(aboveOrEqual, fail)
}

// record notes that page edi's tag in a column is about to be set, and leaves
// its slot in rax. It uses rsi.
func (c *Compiler) record(tags operand, slots, fail uint32) {
	filled := &layout.TLB.Filled
	c.rorx(4, rsi, r(rdi), 31-mmu.PageShift)
	c.alu(and, 4, r(rsi), imm(1))
	c.imul(4, rsi, imm(uint32(offsetIn(&filled[0], &filled[1]))))
	c.mov(4, r(rax), field(&filled[0].Count).by(rsi, 0))
	c.alu(cmp, 4, r(rax), imm(mmu.MaxFilled))
	c.jump(aboveOrEqual, fail)
	c.alu(add, 4, field(&filled[0].Count).by(rsi, 0), imm(1))
	c.lea(4, rsi, indexed(rsi, rax, 2, 0))
	c.lea(4, rax, indexed(none, c.slot(rax, rdi, slots), 2, tags.n-field(&layout.TLB).n))
	c.mov(4, field(&filled[0].Tags).by(rsi, 0), r(rax))
	c.slot(rax, rdi, slots)
}

func (c *Compiler) emitRun(mode isa.AccessMode, write bool) {
	t := tableOf(mode, write)
	c.push(rdx)
	c.slot(rdx, rcx, mmu.PageSize)
	c.alu(add, 4, r(rax), r(rdx)) // now the offset of the end
	c.alu(cmp, 4, r(rax), imm(mmu.PageSize))
	crosses := c.jump(above, 0)
	c.push(rsi)
	c.alu(or, 4, r(rcx), imm(mmu.OffsetMask))

	// A page with a hole comes first, since it is looked up at every reference.
	c.rorx(4, rsi, r(rcx), mmu.PageShift-entryShift)
	c.alu(and, 4, r(rsi), imm((mmu.PartialSlots-1)<<entryShift))
	c.alu(cmp, 4, r(rcx), t.partial.by(rsi, 0))
	whole := c.jump(notEqual, 0)
	c.alu(cmp, 2, r(rax), t.partial.plus(offsetIn(&partial, &partial.Hole.Start)).by(rsi, 0))
	before := c.jump(belowOrEqual, 0)
	c.alu(cmp, 2, r(rdx), t.partial.plus(offsetIn(&partial, &partial.Hole.End)).by(rsi, 0))
	inHole := c.jump(below, 0)
	c.land(before)
	c.mov(8, r(rcx), t.partial.plus(offsetIn(&partial, &partial.Host)).by(rsi, 0))
	found := c.at
	c.alu(add, 8, r(rcx), r(rdx))
	c.pop(rsi)
	c.pop(rdx)
	c.ret()

	fail := c.at
	c.pop(rdi)
	c.pop(rdx)
	c.land(inHole)
	c.pop(rsi)
	c.land(crosses)
	c.pop(rdx)
	c.setCarry()
	c.ret()

	c.land(whole)
	c.alu(sub, 4, r(rcx), imm(mmu.OffsetMask))
	c.rorx(4, rax, r(rcx), mmu.PageShift)
	c.widen(false, 2, rax, r(rax))
	c.alu(cmp, 4, r(rcx), t.base.by(rax, 2))
	absent := c.jump(notEqual, 0)
	c.mov(8, r(rcx), t.host.by(rax, 3))
	c.jump(always, found)

	c.land(absent)
	c.push(rdx)
	c.push(rdi)
	c.rorx(4, rdi, r(rcx), mmu.PageShift)
	c.alu(cmp, 1, field(&layout.TLB.Watched).by(c.slot(rax, rdi, mmu.FetchSlots), 0), imm(0))
	c.jump(notEqual, fail)
	c.walk(mode, write, fail)
	if write {
		c.claim(fail)
	}
	c.record(t.base, mmu.DataSlots, fail)
	c.mov(4, t.base.by(rax, 2), r(rcx))
	c.shift(shl, 4, r(rdx), mmu.PageShift)
	c.mov(8, r(rcx), field(&layout.RAM))
	c.alu(add, 8, r(rcx), r(rdx))
	c.mov(8, t.host.by(rax, 3), r(rcx))
	c.pop(rdi)
	c.pop(rdx)
	c.jump(always, found)
}

func (c *Compiler) failIfCode(description reg, fail uint32) {
	c.alu(cmp, 4, mem(description, offsetIn(&frame, &frame.Name)), imm(0))
	c.jump(notEqual, fail)
}

// frame points a register at the description of a frame.
func (c *Compiler) frame(dst, number reg) reg {
	c.rorx(4, dst, r(number), 32-entryShift)
	c.alu(add, 8, r(dst), framesField)
	return dst
}

// claim makes the page at ecx the writer of frame edx, unless that holds code.
func (c *Compiler) claim(fail uint32) {
	writer := mem(c.frame(rax, rdx), offsetIn(&frame, &frame.Writer))
	c.failIfCode(rax, fail)
	c.mov(4, r(rsi), writer)
	c.mov(4, writer, r(rcx))
	c.alu(or, 4, writer, imm(mmu.OffsetMask))
	c.alu(cmp, 4, r(rsi), writer)
	same := c.jump(equal, 0)
	c.test(4, r(rsi), r(rsi))
	first := c.jump(equal, 0)
	c.drop(rsi, true)
	c.land(same)
	c.land(first)
}

// drop empties the slots for the address in a register, and uses that and rax.
func (c *Compiler) drop(va reg, kinds ...bool) {
	c.rorx(4, rax, r(va), mmu.PageShift)
	c.widen(false, 2, rax, r(rax))
	c.alu(xor, 4, r(va), imm(mmu.PageSize)) // a base that belongs to another slot
	c.alu(and, 4, r(va), imm(^uint32(mmu.OffsetMask)))
	each := func(f func(table)) {
		for mode := range isa.User + 1 {
			for _, write := range kinds {
				f(tableOf(mode, write))
			}
		}
	}
	each(func(t table) { c.mov(4, t.base.by(rax, 2), r(va)) })
	c.shift(shl, 4, r(c.slot(va, rax, mmu.PartialSlots)), entryShift)
	each(func(t table) { c.mov(4, t.partial.by(va, 0), imm(0)) })
}

func (c *Compiler) emitForget() {
	c.drop(rcx, false, true)
	c.slot(rax, rax, mmu.FetchSlots)
	for mode := range isa.User + 1 {
		c.mov(4, tagsOf(mode).by(rax, 2), imm(0))
	}
	c.ret()
}

// emitFetch may use any temporary, since none outlives a block.
func (c *Compiler) emitFetch(mode isa.AccessMode) {
	tag := stored(micro.Sink)
	c.mov(4, tag, r(rdx))
	c.mov(4, r(rdi), r(rcx))
	c.shift(shr, 4, r(rdi), mmu.PageShift)
	c.walk(mode, false, origin)
	c.frame(rdx, rdx)
	c.mov(4, r(rax), tag)
	c.alu(or, 4, r(rax), imm(micro.Name(0, mode)))
	c.alu(cmp, 4, r(rax), mem(rdx, offsetIn(&frame, &frame.Name)))
	c.jump(notEqual, origin)
	c.record(tagsOf(mode), mmu.FetchSlots, origin)
	c.mov(4, r(rsi), tag)
	c.mov(4, tagsOf(mode).by(rax, 2), r(rsi))
	c.mov(8, r(rdx), mem(rdx, offsetIn(&frame, &frame.Page)))
	c.mov(8, pagesOf(mode).by(rax, 3), r(rdx))
	c.mov(4, r(rax), indexed(rdx, c.slot(rax, rcx, mmu.PageSize), 2, 0))
	c.alu(add, 8, r(rax), mem(rip, int32(c.stubs.entrances[0])))
	c.jumpTo(r(rax))
}

func (c *Compiler) emitOperand(run uint32) {
	c.push(rdx)
	c.alu(add, 4, r(c.slot(rdx, rcx, mmu.PageSize)), r(rax))
	c.alu(sub, 4, r(rdx), imm(mmu.PageSize)) // how much lies in the next page
	crosses := c.jump(above, 0)
	c.pop(rdx)
	c.jump(always, run)

	c.land(crosses)
	c.push(rsi)
	c.push(rdi)
	c.alu(sub, 4, r(rax), r(rdx))
	c.mov(4, r(rdi), r(rax))
	c.lea(4, rsi, indexed(rcx, rax, 0, 0))
	c.call(run)
	first := c.jump(below, 0)
	c.lea(8, rax, indexed(rcx, rdi, 0, -copied))
	c.mov(8, copyOrigin[0], r(rax))
	c.mov(4, r(rcx), r(rsi))
	c.mov(4, r(rax), r(rdx))
	c.call(run)
	second := c.jump(below, 0)
	c.mov(8, copyOrigin[1], r(rcx))
	c.eachPiece(func(page, copy operand) { c.copy16(copy, page) })
	c.lea(8, rcx, copyField.plus(copied))
	c.alu(sub, 8, r(rcx), r(rdi))
	c.land(first)
	c.land(second)
	c.pop(rdi)
	c.pop(rsi)
	c.pop(rdx)
	c.ret()
}

// eachPiece calls f for each sixteen bytes of the copy, and uses rax.
func (c *Compiler) eachPiece(f func(page, copy operand)) {
	for i, from := range copyOrigin {
		c.mov(8, r(rax), from)
		for n := int32(0); n < copied; n += 16 {
			f(mem(rax, n), copyField.plus(int32(i)*copied+n))
		}
	}
}

func (c *Compiler) copy16(dst, src operand) {
	c.vector(loadVector, 0, src)
	c.vector(storeVector, 0, dst)
}

func (c *Compiler) emitPutBack() {
	c.lea(8, rax, copyField.plus(copied))
	c.alu(sub, 8, r(rax), r(rcx))
	c.alu(cmp, 8, r(rax), imm(copied))
	direct := c.jump(above, 0)
	c.eachPiece(c.copy16)
	c.land(direct)
	c.ret()
}
