package cpu

import (
	"github.com/vax11/vax11/cpu/ipr"
	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/cpu/micro"
)

func init() {
	define((*CPU).mtpr, isa.MTPR)
	define((*CPU).mfpr, isa.MFPR)
}

// Registers are the processor registers that belong to no other part.
type Registers struct {
	PCBB, SISR uint32
	PME        bool

	AcceleratorOff bool // a program has disabled the FP780
	ACCR           uint32

	// The writable control store is storage only: no microcode is run.
	WCSA, MBRK uint32
	WCS        map[uint32]uint32
}

const (
	noAST        = 4
	softwareMask = 0xFFFE
	lengthMask   = 0x3FFFFF

	// P1BR plus p1Bias is the end of P1's page table, which must be in system space.
	p1Bias = 0x800000

	// systemID is an 11/780 at revision 7, with serial number 780.
	systemID = 1<<24 | 7<<19 | 780

	acceleratorType    = 1
	acceleratorEnabled = 1 << 15

	// WCSA holds the address of a microword and which of its three parts is next.
	wcsAddress = 0x1FFF
	wcsPart    = 0x6000
	wcsPartOne = 0x2000
	// Reading WCSD gives a bit for each 1K of control store that is present.
	wcsPresent = 0xFF
)

func validBase(v uint32) bool   { return v&0xC0000003 == 0x80000000 }
func validLength(v uint32) bool { return v&0xFFFFFF <= 0x200000 }

func (c *CPU) mtpr() {
	c.requireKernel()
	v, r := c.arg(0), ipr.Number(c.arg(1))
	codes := micro.Comparison(v, 0) | c.codes()&isa.PSLC
	c.syncClock()
	if old := c.plainIPR(r); r != ipr.IPL && (old == nil || *old != v) {
		c.idle.noteChange()
	}
	if !c.SetIPR(r, v) {
		c.fail(micro.ReservedOperand)
	}
	if c.code.Flushed(c.op.PC) {
		c.requestLeave()
	}
	c.setCodes(codes)
}

func (c *CPU) mfpr() {
	c.requireKernel()
	r, dst := ipr.Number(c.arg(0)), c.destination(1)
	c.check(dst, 4)
	v, ok := c.ownIPR(r)
	if owner := c.iprOwner(r); owner != nil {
		c.syncClock()
		c.idle.noteRead(r == ipr.RXCS || r == ipr.TXCS || r == ipr.TODR)
		v, ok = c.ask(func() (uint32, bool) { return owner.ReadIPR(r) })
	}
	if !ok {
		c.fail(micro.ReservedOperand)
	}
	c.put(dst, 4, uint64(v))
	c.setCodes(micro.Comparison(v, 0) | c.codes()&isa.PSLC)
}

// PeekIPR returns a processor register, if it can be read, and changes nothing.
func (c *CPU) PeekIPR(r ipr.Number) (uint32, bool) {
	if owner := c.bus.IPROwner(r); owner != nil {
		return owner.PeekIPR(r)
	}
	return c.ownIPR(r)
}

// plainIPR returns where a register that is just a longword is kept, or nil.
func (c *CPU) plainIPR(r ipr.Number) *uint32 {
	if r >= ipr.Count {
		return nil
	}
	if r <= ipr.ISP && micro.Stacks+micro.Reg(r) == micro.StackOf(c.s.PSL()) {
		return &c.s.R[micro.SP]
	}
	return c.plain[r]
}

func (c *CPU) plainIPRs() [ipr.Count]*uint32 {
	stacks := c.s.R[micro.Stacks:]
	return [ipr.Count]*uint32{
		ipr.KSP: &stacks[0], ipr.ESP: &stacks[1], ipr.SSP: &stacks[2], ipr.USP: &stacks[3], ipr.ISP: &stacks[4],
		ipr.P0BR: &c.mmu.P0BR, ipr.P0LR: &c.mmu.P0LR, ipr.P1BR: &c.mmu.P1BR, ipr.P1LR: &c.mmu.P1LR,
		ipr.SBR: &c.mmu.SBR, ipr.SLR: &c.mmu.SLR, ipr.PCBB: &c.regs.PCBB, ipr.SCBB: &c.s.R[micro.SCBB],
		ipr.ASTLVL: &c.s.R[micro.ASTLVL], ipr.SISR: &c.regs.SISR,
		ipr.ACCR: &c.regs.ACCR, ipr.WCSA: &c.regs.WCSA, ipr.MBRK: &c.regs.MBRK,
	}
}

func (c *CPU) ownIPR(r ipr.Number) (uint32, bool) {
	switch r {
	case ipr.IPL:
		return uint32(c.s.PSL().IPL()), true
	case ipr.MAPEN:
		return uint32(micro.Bit(c.mmu.Enabled)), true
	case ipr.PME:
		return uint32(micro.Bit(c.regs.PME)), true
	case ipr.SID:
		return systemID, true
	case ipr.WCSD:
		return wcsPresent, true
	case ipr.ACCS:
		return uint32(micro.Bit(c.config.Accelerator))*acceleratorType | uint32(micro.Bit(c.accelerated()))*acceleratorEnabled, true
	}
	if p := c.plainIPR(r); p != nil {
		return *p, true
	}
	return 0, false
}

// accelerated reports whether the FP780 is fitted and enabled.
func (c *CPU) accelerated() bool { return c.config.Accelerator && !c.regs.AcceleratorOff }

// SetIPR writes a processor register as MTPR does, or reports a reserved operand.
func (c *CPU) SetIPR(r ipr.Number, v uint32) bool {
	if owner := c.iprOwner(r); owner != nil {
		_, ok := c.ask(func() (uint32, bool) { return 0, owner.WriteIPR(r, v) })
		return ok
	}
	c.touch()
	switch r {
	case ipr.IPL:
		c.s.R[micro.PSL] = uint32(c.s.PSL().WithIPL(uint8(v)))
	case ipr.SIRR:
		c.regs.SISR |= 1 << (v & 15) & softwareMask
	case ipr.PME:
		c.regs.PME = v&1 != 0
	case ipr.ACCS:
		c.regs.AcceleratorOff = v&acceleratorEnabled == 0
	case ipr.WCSD:
		c.writeControlStore(v)
	case ipr.MAPEN:
		c.setMapping(v&1 != 0)
	case ipr.TBIA:
		if c.invalidateAll(); c.timed() {
			c.timer.FlushAll()
		}
	case ipr.TBIS:
		if c.s.TLB.Flush(v); c.timed() {
			c.timer.FlushPage(v)
		}
	default:
		return c.setPlainIPR(r, v)
	}
	return true
}

func (c *CPU) setPlainIPR(r ipr.Number, v uint32) bool {
	p, ok := c.plainIPR(r), true
	switch r {
	case ipr.P0BR:
		ok = validBase(v)
	case ipr.P1BR:
		ok = validBase(v + p1Bias)
	case ipr.P0LR, ipr.P1LR, ipr.SLR:
		v, ok = v&lengthMask, validLength(v)
	case ipr.SBR, ipr.PCBB, ipr.SCBB:
		ok = v&3 == 0 // the early kernels give these with bit 31 set, and read it back
	case ipr.ASTLVL:
		v, ok = v&7, v&7 <= noAST
	case ipr.SISR:
		v &= softwareMask
	case ipr.WCSA:
		v &= 0xFFFF
	case ipr.MBRK:
		v &= wcsAddress
	}
	if p == nil || !ok {
		return false
	}
	if r == ipr.PCBB && c.timed() {
		c.account() // to the process that is being left
	}
	*p = v
	switch r {
	case ipr.P0BR, ipr.P0LR, ipr.P1BR, ipr.P1LR:
		c.s.TLB.FlushProcess()
	case ipr.SBR, ipr.SLR:
		c.s.TLB.FlushAll()
	}
	return true
}

func (c *CPU) writeControlStore(v uint32) {
	r := &c.regs
	if r.WCS == nil {
		r.WCS = map[uint32]uint32{}
	}
	r.WCS[r.WCSA&(wcsPart|wcsAddress)] = v
	part, address := (r.WCSA+wcsPartOne)&wcsPart, r.WCSA&wcsAddress
	if part == wcsPart {
		part, address = 0, (address+1)&wcsAddress
	}
	r.WCSA = r.WCSA&^(wcsPart|wcsAddress) | part | address
}

// flushAll empties both the soft TLB and the modelled translation buffer.
func (c *CPU) flushAll() {
	c.s.TLB.FlushAll()
	if c.timed() {
		c.timer.FlushAll()
	}
}

func (c *CPU) setMapping(on bool) {
	began := on && !c.mmu.Enabled
	c.mmu.Enabled = on
	c.flushAll()
	if began && c.debug.onMapping != nil {
		c.debug.onMapping()
	}
}
