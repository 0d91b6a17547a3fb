package mem

// The MS780 controllers' configuration and error registers. Memory is never
// interleaved and cannot be moved, and the check bits are not stored: the only
// error is one that is injected. The boot ROM reads as zeros, since the console
// does its work.

import (
	"errors"
	"fmt"

	"github.com/vax11/vax11/cpu/ipr"
	"github.com/vax11/vax11/sbi"
)

// FirstTR is the first controller's slot. A second takes the next.
const FirstTR sbi.TR = 1

// The registers, by offset.
const (
	regA    = 0x0 // size and type
	regB    = 0x4 // starting address and diagnostic bits
	regC    = 0x8 // error log
	regD    = 0xC // the MS780-E's log for its upper half, which is empty
	romBase = 0x1000
)

const (
	aSizeShift = 9
	aErrors    = 1 << 20 // the MS780-E's: an error has been logged

	bStartShift  = 15 // in units of 64 KB
	bInitialized = 3 << 12
	bDiagnostic  = 0x3FF

	logInhibit  = 1 << 30 // do not report corrected data
	logHighRate = 1 << 29 // another error came while one was logged
	logRequest  = 1 << 28
	logDetail   = logRequest - 1 // address and syndrome

	logCorrected = 1 << 9 // the MS780-E's. VMS goes by this, and not by logRequest
	bit0Syndrome = 0x38
)

// model is a controller with one kind of memory chip.
type model struct {
	name     string
	code     uint32 // the nexus type
	capacity int
	unit     int // of the size field
}

var (
	ms780C     = model{"MS780-C", 0x10, 4 << 20, 64 << 10} // 16K chips
	ms780E     = model{"MS780-E", 0x68, 16 << 20, 1 << 20} // 64K chips
	ms780Large = model{"MS780-E", 0x70, 32 << 20, 1 << 20} // 256K chips
)

// correction encodes a corrected error at an offset in the controller's memory, for the error log register.
func (m model) correction(offset uint32) uint32 {
	if m != ms780C {
		return uint32(uint64(offset)<<17/uint64(m.capacity))<<11 | logCorrected
	}
	board, bank, cell := offset>>18, offset>>17&1, offset>>3&0x3FFF
	return (board<<16 | bank<<15 | cell) << 8
}

// Controller is one MS780.
type Controller struct {
	TR    sbi.TR
	Start sbi.Addr
	Size  int

	model model
	regs  Registers
}

// Registers is what can change in a controller.
type Registers struct{ Diagnostic, Log, UpperLog uint32 }

// Controllers is the one or two MS780s that hold all of memory.
type Controllers struct {
	bus  *sbi.Bus
	ram  *RAM
	list []*Controller
}

// CheckSize returns an error if no machine could have size bytes of memory.
func CheckSize(size int) error {
	switch {
	case size < ms780C.unit || size > MaxSize:
		return fmt.Errorf("memory must be from 64K to %dM", MaxSize>>20)
	case size%ms780C.unit != 0:
		return errors.New("memory must be a multiple of 64K")
	case size%modelFor(size).unit != 0:
		return fmt.Errorf("memory above %dM must be a multiple of 1M", 2*ms780C.capacity>>20)
	}
	return nil
}

// modelFor returns the oldest model that can hold size bytes on two controllers.
func modelFor(size int) model {
	for _, m := range []model{ms780C, ms780E} {
		if size <= 2*m.capacity {
			return m
		}
	}
	return ms780Large
}

// Attach adds the controllers for ram to the SBI. Its size must be one that CheckSize accepts.
func Attach(bus *sbi.Bus, ram *RAM) *Controllers {
	cs := &Controllers{bus: bus, ram: ram}
	m := modelFor(ram.Size())
	for start := 0; start < ram.Size(); start += m.capacity {
		c := &Controller{
			TR: FirstTR + sbi.TR(len(cs.list)), Start: sbi.Addr(start), Size: min(m.capacity, ram.Size()-start),
			model: m,
		}
		cs.list = append(cs.list, c)
		bus.Attach(c.TR.Base(), sbi.NexusSize, c)
		bus.OnUnjam(func() { c.regs = Registers{} })
	}
	bus.AttachIPRs(quadClear{cs}, ipr.SBIQC)
	return cs
}

// All returns the controllers in the order of their slots.
func (cs *Controllers) All() []*Controller { return cs.list }

// InjectError acts as if a read of pa had just found one bit wrong and corrected it.
func (cs *Controllers) InjectError(pa sbi.Addr) error {
	if !cs.ram.Holds(pa, 1) {
		return fmt.Errorf("there is no memory at %08X", uint32(pa))
	}
	c := cs.list[int(pa)/cs.list[0].model.capacity]
	if c.regs.Log&logRequest != 0 {
		c.regs.Log |= logHighRate
	} else {
		c.regs.Log |= logRequest | c.model.correction(uint32(pa-c.Start)) | bit0Syndrome
	}
	if c.regs.Log&logInhibit == 0 {
		cs.bus.ReportCorrected()
	}
	return nil
}

// State is the controllers in a snapshot. Memory itself is not part of it.
type State struct{ Controllers []Registers }

// Snapshot returns the controllers' state.
func (cs *Controllers) Snapshot() State {
	var s State
	for _, c := range cs.list {
		s.Controllers = append(s.Controllers, c.regs)
	}
	return s
}

// Restore loads the state of a machine with the same amount of memory.
func (cs *Controllers) Restore(s State) error {
	if len(s.Controllers) != len(cs.list) {
		return fmt.Errorf("%d memory controllers, where this machine has %d", len(s.Controllers), len(cs.list))
	}
	for i, c := range cs.list {
		c.regs = s.Controllers[i]
	}
	return nil
}

func (c *Controller) String() string { return c.model.name }

// Read implements sbi.Space.
func (c *Controller) Read(off uint32, size sbi.Size) (uint32, bool) { return c.Peek(off, size) }

// Peek implements sbi.Space. Part of a register can be read, as 4.3BSD's memerr does.
func (c *Controller) Peek(off uint32, size sbi.Size) (uint32, bool) {
	v, ok := c.register(off &^ 3)
	return size.Part(v, off), ok
}

func (c *Controller) register(off uint32) (uint32, bool) {
	switch {
	case off >= romBase:
		return 0, true
	case off == regA:
		v := uint32(c.Size/c.model.unit-1)<<aSizeShift | c.model.code
		if c.model != ms780C && c.regs.Log&logRequest != 0 {
			v |= aErrors
		}
		return v, true
	case off == regB:
		return uint32(c.Start>>16)<<bStartShift | bInitialized | c.regs.Diagnostic, true
	}
	if log := c.log(off); log != nil {
		return *log, true
	}
	return 0, false
}

// Write implements sbi.Space.
func (c *Controller) Write(off uint32, size sbi.Size, v uint32) bool {
	if size != sbi.Long {
		return false
	}
	if log := c.log(off); log != nil {
		cleared := v&(logHighRate|logRequest) | logInhibit
		if v&logRequest != 0 {
			cleared |= logDetail
		}
		*log = *log&^cleared | v&logInhibit
		return true
	}
	if off == regB {
		c.regs.Diagnostic = v & bDiagnostic
	}
	return off == regA || off == regB
}

func (c *Controller) log(off uint32) *uint32 {
	switch {
	case off == regC:
		return &c.regs.Log
	case off == regD && c.model != ms780C:
		return &c.regs.UpperLog
	}
	return nil
}

// quadClear is SBIQC, which zeroes a quadword and so gives it good check bits.
type quadClear struct{ *Controllers }

func (quadClear) ReadIPR(ipr.Number) (uint32, bool) { return 0, false }
func (quadClear) PeekIPR(ipr.Number) (uint32, bool) { return 0, false }

func (q quadClear) WriteIPR(_ ipr.Number, v uint32) bool {
	if v&^uint32(sbi.AddrMask&^7) != 0 {
		return false
	}
	if !q.ram.Write(sbi.Addr(v), make([]byte, 8)) {
		q.bus.Write(sbi.Addr(v), sbi.Long, 0)
	}
	return true
}
