// Package mba is the RH780 MASSBUS adaptor.
//
// Modelled: the control, status, address and count registers, the map, both
// directions, write-check, aborts, missed transfers, programming errors and
// attention. A transfer's data moves all at once, when the transfer ends.
//
// Not modelled: parity, data-late errors, the silo and maintenance mode.
package mba

import (
	"fmt"

	"github.com/vax11/vax11/mem"
	"github.com/vax11/vax11/sbi"
)

// FirstTR is the first adaptor's slot. Three more may follow it.
const FirstTR sbi.TR = 8

// The adaptor's registers, by offset.
const (
	RegConfig     = 0x00
	RegControl    = 0x04
	RegStatus     = 0x08
	RegAddress    = 0x0C
	RegCount      = 0x10
	regDiagnostic = 0x14
	regSelected   = 0x18 // the map register that RegAddress selects
	regCommand    = 0x1C
	RegDrives     = 0x400 // 32 longwords to a drive
	RegMap        = 0x800
	regEnd        = RegMap + 4*mapSize
)

// Bits of RegControl.
const (
	Initialize      = 1 << 0
	Abort           = 1 << 1
	InterruptEnable = 1 << 2
	maintenance     = 1 << 3
)

// Bits of RegStatus.
const (
	Busy             = 1 << 31
	ProgrammingError = 1 << 19
	NoDrive          = 1 << 18
	DriveAttention   = 1 << 16
	Complete         = 1 << 13
	Aborted          = 1 << 12
	CheckUpper       = 1 << 10
	CheckLower       = 1 << 9
	Missed           = 1 << 8
	Exception        = 1 << 7
	InvalidMap       = 1 << 4
	WriteTimeout     = 1 << 1
	ReadTimeout      = 1 << 0

	abortCauses     = Aborted - 1
	interruptCauses = ProgrammingError | NoDrive | DriveAttention | Complete | Aborted
)

const (
	nexusType = 0x20
	level     = 0x15

	// missTime is how long the adaptor waits for a drive to accept a transfer.
	missTime = 650 * sbi.Microsecond
)

// State is an adaptor in a snapshot.
type State struct {
	Control, Status, Address, Diagnostic uint32
	Count                                uint16 // negated, with 0 for 65,536
	Map                                  [mapSize]uint32
	Attention                            uint8 // a bit for each drive
	// Unannounced says that something has happened since the last interrupt.
	Unannounced bool
	// The transfer, while Status has Busy.
	Unit     uint8
	Function Function
}

// Adaptor is an RH780.
type Adaptor struct {
	s       State
	bus     *sbi.Bus
	ram     *mem.RAM
	tr      sbi.TR
	line    *sbi.Line
	miss    *sbi.Event
	drives  [Units]Drive
	scratch [MaxTransfer + 2*pageSize]byte
}

// New puts an adaptor in a slot.
func New(bus *sbi.Bus, ram *mem.RAM, tr sbi.TR) *Adaptor {
	a := &Adaptor{bus: bus, ram: ram, tr: tr}
	a.line = bus.NewLine(level, tr.Vector(level), func() { a.s.Unannounced = false })
	a.miss = bus.Clock.NewEvent(a.String()+" missed transfer", func() { a.finish(Missed) })
	bus.Attach(tr.Base(), sbi.NexusSize, a)
	bus.OnUnjam(a.initialize)
	return a
}

func (a *Adaptor) String() string { return fmt.Sprintf("RH780 at TR%d", a.tr) }

// Snapshot returns the adaptor's state.
func (a *Adaptor) Snapshot() State { return a.s }

// Restore takes the state of an adaptor.
func (a *Adaptor) Restore(s State) error {
	if s.Unit >= Units || s.Address > addressMask {
		return fmt.Errorf("%s: impossible transfer on drive %d at %X", a, s.Unit, s.Address)
	}
	a.s = s
	return nil
}

// initialize resets the adaptor and its drives, but not the map.
func (a *Adaptor) initialize() {
	a.miss.Cancel()
	for _, d := range a.drives {
		if d != nil {
			d.Stop()
			d.Clear()
		}
	}
	a.s = State{Map: a.s.Map}
	a.updateInterrupt()
}

func (a *Adaptor) busy() bool { return a.s.Status&Busy != 0 }

func (a *Adaptor) status() uint32 {
	if a.s.Attention != 0 {
		return a.s.Status | DriveAttention
	}
	return a.s.Status
}

// signal sets status bits that call for an interrupt.
func (a *Adaptor) signal(bits uint32) {
	a.s.Status |= bits
	a.s.Unannounced = true
	a.updateInterrupt()
}

// updateInterrupt raises or drops the interrupt to suit the status. There is none during a
// transfer, because the UNIX drivers would take it for the transfer's end.
func (a *Adaptor) updateInterrupt() {
	a.line.Set(a.s.Unannounced && a.s.Control&InterruptEnable != 0 && !a.busy() && a.status()&interruptCauses != 0)
}

// refusedWhileBusy reports whether a transfer is in progress, and if so sets ProgrammingError. It
// guards the registers that the transfer is using.
func (a *Adaptor) refusedWhileBusy() bool {
	if a.busy() {
		a.signal(ProgrammingError)
	}
	return a.busy()
}

func isDrive(off uint32) bool { return off >= RegDrives && off < RegMap }
func isMap(off uint32) bool   { return off >= RegMap && off < regEnd }

func driveRegister(off uint32) (unit int, r Reg) { return int(off>>7) % Units, Reg(off>>2) % 32 }

// Steady implements sbi.SteadySpace for the registers that drivers spin on.
func (a *Adaptor) Steady(off uint32) bool {
	_, r := driveRegister(off)
	return off&^3 == RegStatus || isDrive(off) && (r == DS || r == CS1)
}

// Peek implements sbi.Space. Part of a register can be read, as 4.3BSD's
// boot block does with a branch on a bit.
func (a *Adaptor) Peek(off uint32, size sbi.Size) (uint32, bool) {
	v, ok := a.register(off &^ 3)
	return size.Part(v, off), ok
}

func (a *Adaptor) register(off uint32) (uint32, bool) {
	switch {
	case isMap(off):
		return a.s.Map[(off-RegMap)/4], true
	case isDrive(off):
		v, _ := a.peekDrive(driveRegister(off))
		return a.status()&^0xFFFF | uint32(v), true
	}
	switch off {
	case RegConfig:
		return nexusType, true
	case RegControl:
		return a.s.Control, true
	case RegStatus:
		return a.status(), true
	case RegAddress:
		return a.s.Address, true
	case RegCount:
		return uint32(a.s.Count)<<16 | uint32(a.s.Count), true
	case regDiagnostic:
		return a.s.Diagnostic, true
	case regSelected:
		return a.s.Map[a.s.Address/pageSize], true
	}
	return 0, off == regCommand
}

func (a *Adaptor) peekDrive(unit int, r Reg) (uint16, bool) {
	switch {
	case r == AS:
		return uint16(a.s.Attention), true
	case a.drives[unit] == nil:
		return 0, false
	}
	return a.drives[unit].Register(r)
}

// checkRegister reports whether a drive has a register, and records the error if not.
func (a *Adaptor) checkRegister(unit int, r Reg) bool {
	_, ok := a.peekDrive(unit, r)
	switch {
	case ok:
	case a.drives[unit] == nil:
		a.signal(NoDrive)
	default:
		a.drives[unit].Fault(IllegalRegister)
	}
	return ok
}

// Read implements sbi.Space.
func (a *Adaptor) Read(off uint32, size sbi.Size) (uint32, bool) {
	switch {
	case isMap(off) && a.refusedWhileBusy():
		return 0, true
	case isDrive(off):
		a.checkRegister(driveRegister(off))
	}
	return a.Peek(off, size)
}

// Write implements sbi.Space.
func (a *Adaptor) Write(off uint32, size sbi.Size, v uint32) bool {
	switch {
	case size != sbi.Long || off%4 != 0:
		return false
	case isDrive(off):
		unit, r := driveRegister(off)
		a.writeDrive(unit, r, uint16(v))
	case (isMap(off) || off == RegAddress || off == RegCount) && a.refusedWhileBusy():
	case isMap(off):
		a.s.Map[(off-RegMap)/4] = v & (Valid | frameMask)
	case off == RegAddress:
		a.s.Address = v & addressMask
	case off == RegCount:
		a.s.Count = uint16(v)
	case off == RegStatus:
		a.s.Status &^= v &^ Busy
		a.updateInterrupt()
	case off == RegControl:
		a.writeControl(v)
	case off == regDiagnostic:
		a.s.Diagnostic = v & 0xFFC0_0000
	default:
		return off == RegConfig
	}
	return true
}

func (a *Adaptor) writeControl(v uint32) {
	if v&Initialize != 0 {
		a.initialize()
	}
	if v&maintenance != 0 && a.refusedWhileBusy() {
		v &^= maintenance
	}
	if v&Abort != 0 && a.busy() {
		if !a.miss.Pending() && a.drives[a.s.Unit] != nil {
			a.drives[a.s.Unit].Stop()
		}
		a.finish(Aborted)
	}
	if v&^a.s.Control&InterruptEnable != 0 {
		a.s.Unannounced = true
	}
	a.s.Control = v & (Abort | InterruptEnable | maintenance)
	a.updateInterrupt()
}

func (a *Adaptor) writeDrive(unit int, r Reg, v uint16) {
	if r == AS {
		a.s.Attention &^= uint8(v)
		a.updateInterrupt()
		return
	}
	if f := FunctionOf(v); r == CS1 && v&Go != 0 && f.Transfers() {
		if a.refusedWhileBusy() {
			return
		}
		a.s.Status, a.s.Unit, a.s.Function = Busy, uint8(unit), f
		a.miss.After(missTime)
		a.updateInterrupt()
	}
	if a.checkRegister(unit, r) {
		a.drives[unit].SetRegister(r, v)
	}
}
