package amd64

import (
	"encoding/binary"
	"slices"
	"unsafe"

	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/cpu/micro"
	"github.com/vax11/vax11/cpu/mmu"
	"github.com/vax11/vax11/cpu/native/backend"
)

// origin is where offset zero lies in the code: after a prefix.
const origin = 2

// stubs holds where the pieces of code are that all blocks share.
type stubs struct {
	enter, exit uint32
	event       uint32 // leaves for the address in ecx, because the budget is spent
	codes       uint32 // sets eax to NZVC, and uses rcx
	setCodes    uint32 // sets NZVC from eax, and uses rcx

	// What to add to an offset to jump, call or return to it.
	entrances [3]uint32
	// The page table entries that each mode can read and write by.
	usable [4][2]uint32
}

// prefix comes before all code that a page's table can lead to. A return comes
// to its start, a call to its middle, which drops the return address, and a
// jump to its end.
func (c *Compiler) prefix() {
	c.push(rax)
	c.pop(rax)
}

func (c *Compiler) emitStubs() {
	s := &c.stubs
	c.prefix()
	c.mov(4, r(rax), imm(backend.MissSite))
	withPC := c.at
	c.mov(4, stored(micro.PC), r(rcx))
	s.exit = c.at
	c.mov(4, field(&layout.Exit), r(rax))
	c.mov(4, budgetField, r(budget))
	for _, h := range homes {
		c.mov(4, stored(h.cell), r(h.host))
	}
	c.pop(state)
	c.ret()

	s.event = c.at
	c.mov(4, r(rax), imm(backend.EventSite))
	c.jump(always, withPC)

	// The assembly routine comes here with the state in rcx and the code in rax.
	s.enter = c.at
	c.push(state)
	c.mov(8, r(state), r(rcx))
	c.mov(4, r(budget), budgetField)
	for _, h := range homes {
		c.mov(4, r(h.host), stored(h.cell))
	}
	c.jumpTo(r(rax))

	for kind, into := range [...]uint64{micro.Jumps: origin, micro.Calls: origin - 1, micro.Returns: 0} {
		s.entrances[kind] = c.quad(uint64(uintptr(unsafe.Pointer(&c.code[0]))) + into)
	}
	for mode := range isa.User + 1 {
		s.usable[mode] = [2]uint32{c.quad(mmu.Usable(mode, false)), c.quad(mmu.Usable(mode, true))}
	}
	c.emitCodes()
}

// stub emits a routine, and returns where it is.
func (c *Compiler) stub(emit func()) uint32 {
	c.at = (c.at + 31) &^ 31
	at := c.at
	emit()
	return at
}

// saveTemps pushes the temporaries that a stub may use and that matter at or
// after operation i, and returns them for restore.
func (c *Compiler) saveTemps(i int) (saved []reg) {
	for _, h := range homes {
		if h.cell >= micro.T0 && c.stillNeeds(i, h.cell) {
			saved = append(saved, h.host)
			c.push(h.host)
		}
	}
	return saved
}

func (c *Compiler) restore(saved []reg) {
	for _, x := range slices.Backward(saved) {
		c.pop(x)
	}
}

func (c *Compiler) stillNeeds(i int, t micro.Reg) bool {
	for op := &c.ops[i]; op == c.op || op.Attr&micro.First == 0; op = op.Next() {
		if op.A == t || op.B == t || op.X == t {
			return true
		}
		if op == &c.ops[len(c.ops)-1] {
			break
		}
	}
	return c.flags.nz.Uses(t) || c.flags.c.Uses(t)
}

// quad emits a constant, and returns where it is.
func (c *Compiler) quad(v uint64) uint32 {
	c.at = (c.at+7)&^7 + 8
	binary.LittleEndian.PutUint64(c.code[c.at-8:], v)
	return c.at - 8
}

func (c *Compiler) emitCodes() {
	c.stubs.codes = c.at
	c.mov(4, r(rax), leftField)
	c.alu(cmp, 4, r(rax), rightField)
	c.set(less, r(rax))
	c.set(equal, r(rcx))
	c.lea(4, rax, indexed(rcx, rax, 1, 0))
	c.alu(add, 4, r(rax), r(rax))
	c.widen(false, 1, rcx, vField)
	c.alu(or, 4, r(rax), r(rcx)) // AlsoN falls outside the four bits
	c.alu(add, 4, r(rax), r(rax))
	c.alu(or, 1, r(rax), cField)
	c.alu(and, 4, r(rcx), imm(micro.AlsoN))
	c.alu(or, 4, r(rax), r(rcx))
	c.alu(and, 4, r(rax), imm(uint32(isa.PSLCC)))
	c.ret()

	table := (c.at + 7) &^ 7
	for codes := range isa.PSL(16) {
		var f micro.Flags
		f.Set(codes)
		c.quad(uint64(uint32(f.Left)) | uint64(f.V)<<32 | uint64(f.C)<<40)
	}
	c.stubs.setCodes = c.at
	c.alu(and, 4, r(rax), imm(uint32(isa.PSLCC)))
	c.lea(8, rcx, mem(rip, int32(table)))
	c.mov(8, r(rax), indexed(rcx, rax, 3, 0))
	c.mov(4, r(rcx), r(rax))
	c.mov(8, leftField, r(rcx))
	c.shift(shr, 8, r(rax), 32)
	c.mov(4, vField, r(rax))
	c.ret()
}
