package cpu

import (
	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/cpu/micro"
	"github.com/vax11/vax11/sbi"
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
	v, r := c.arg(0), sbi.IPR(c.arg(1))
	codes := micro.Comparison(v, 0) | c.codes()&isa.PSLC
	c.syncClock()
	if r != sbi.IPLR {
		c.idle.noteChange()
	}
	if !c.SetIPR(r, v) {
		c.fail(micro.ReservedOperand)
	}
	c.setCodes(codes)
}

func (c *CPU) mfpr() {
	c.requireKernel()
	r, dst := sbi.IPR(c.arg(0)), c.destination(1)
	c.check(dst, 4)
	v, ok := c.ownIPR(r)
	if owner := c.bus.IPROwner(r); owner != nil {
		c.syncClock()
		c.idle.noteRead(r == sbi.RXCS || r == sbi.TXCS)
		v, ok = owner.ReadIPR(r)
	}
	if !ok {
		c.fail(micro.ReservedOperand)
	}
	c.put(dst, 4, uint64(v))
	c.setCodes(micro.Comparison(v, 0) | c.codes()&isa.PSLC)
}

// PeekIPR returns a processor register, if it can be read, and changes nothing.
func (c *CPU) PeekIPR(r sbi.IPR) (uint32, bool) {
	if owner := c.bus.IPROwner(r); owner != nil {
		return owner.PeekIPR(r)
	}
	return c.ownIPR(r)
}

// plainIPR returns where a register that is just a longword is kept, or nil.
func (c *CPU) plainIPR(r sbi.IPR) *uint32 {
	if r >= sbi.NumIPRs {
		return nil
	}
	if r <= sbi.ISP && micro.Stacks+micro.Reg(r) == stackCell(c.s.PSL()) {
		return &c.s.R[micro.SP]
	}
	return c.plain[r]
}

func (c *CPU) plainIPRs() [sbi.NumIPRs]*uint32 {
	stacks := c.s.R[micro.Stacks:]
	return [sbi.NumIPRs]*uint32{
		sbi.KSP: &stacks[0], sbi.ESP: &stacks[1], sbi.SSP: &stacks[2], sbi.USP: &stacks[3], sbi.ISP: &stacks[4],
		sbi.P0BR: &c.mmu.P0BR, sbi.P0LR: &c.mmu.P0LR, sbi.P1BR: &c.mmu.P1BR, sbi.P1LR: &c.mmu.P1LR,
		sbi.SBR: &c.mmu.SBR, sbi.SLR: &c.mmu.SLR, sbi.PCBB: &c.regs.PCBB, sbi.SCBB: &c.s.R[micro.SCBB],
		sbi.ASTLVL: &c.s.R[micro.ASTLVL], sbi.SISR: &c.regs.SISR,
		sbi.ACCR: &c.regs.ACCR, sbi.WCSA: &c.regs.WCSA, sbi.MBRK: &c.regs.MBRK,
	}
}

func (c *CPU) ownIPR(r sbi.IPR) (uint32, bool) {
	switch r {
	case sbi.IPLR:
		return uint32(c.s.PSL().IPL()), true
	case sbi.MAPEN:
		return uint32(micro.Bit(c.mmu.Enabled)), true
	case sbi.PME:
		return uint32(micro.Bit(c.regs.PME)), true
	case sbi.SID:
		return systemID, true
	case sbi.WCSD:
		return wcsPresent, true
	case sbi.ACCS:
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
func (c *CPU) SetIPR(r sbi.IPR, v uint32) bool {
	if owner := c.bus.IPROwner(r); owner != nil {
		return owner.WriteIPR(r, v)
	}
	switch r {
	case sbi.IPLR:
		c.s.R[micro.PSL] = uint32(c.s.PSL().WithIPL(uint8(v)))
	case sbi.SIRR:
		c.regs.SISR |= 1 << (v & 15) & softwareMask
	case sbi.PME:
		c.regs.PME = v&1 != 0
	case sbi.ACCS:
		c.regs.AcceleratorOff = v&acceleratorEnabled == 0
	case sbi.WCSD:
		c.writeControlStore(v)
	case sbi.MAPEN:
		c.setMapping(v&1 != 0)
	case sbi.TBIA:
		c.flushAll()
	case sbi.TBIS:
		if c.s.TLB.Flush(v); c.timed() {
			c.timer.FlushPage(v)
		}
	default:
		return c.setPlainIPR(r, v)
	}
	return true
}

func (c *CPU) setPlainIPR(r sbi.IPR, v uint32) bool {
	p, ok := c.plainIPR(r), true
	switch r {
	case sbi.P0BR:
		ok = validBase(v)
	case sbi.P1BR:
		ok = validBase(v + p1Bias)
	case sbi.P0LR, sbi.P1LR, sbi.SLR:
		v, ok = v&lengthMask, validLength(v)
	case sbi.SBR, sbi.PCBB, sbi.SCBB:
		ok = v&3 == 0 // the early kernels give these with bit 31 set, and read it back
	case sbi.ASTLVL:
		v, ok = v&7, v&7 <= noAST
	case sbi.SISR:
		v &= softwareMask
	case sbi.WCSA:
		v &= 0xFFFF
	case sbi.MBRK:
		v &= wcsAddress
	}
	if p == nil || !ok {
		return false
	}
	*p = v
	switch r {
	case sbi.P0BR, sbi.P0LR, sbi.P1BR, sbi.P1LR:
		c.s.TLB.FlushProcess()
	case sbi.SBR, sbi.SLR:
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
