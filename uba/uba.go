// Package uba is the DW780 UNIBUS adaptor: its registers, the UNIBUS address
// space, interrupts, and DMA through the map and the data paths.
//
// Not modelled: parity errors, memory on the UNIBUS, and stale data in a
// buffered path that is reading.
package uba

import (
	"errors"
	"fmt"
	"slices"

	"github.com/vax11/vax11/mem"
	"github.com/vax11/vax11/sbi"
)

// FirstTR is the slot of the first adaptor, of up to four.
const FirstTR sbi.TR = 3

// Addr is an address on the UNIBUS: 18 bits, of which the top 8 KB are devices.
type Addr uint32

// The UNIBUS address space.
const (
	AddrMask Addr = 1<<18 - 1
	IOPage   Addr = 0o760000
)

// Space returns where the UNIBUS of the adaptor in slot tr appears on the SBI.
func Space(tr sbi.TR) sbi.Addr { return 0x2010_0000 + sbi.Addr(tr-FirstTR)<<18 }

// The registers, by offset.
const (
	regConfig     = 0x00
	regControl    = 0x04
	regStatus     = 0x08
	regDiagnostic = 0x0C
	regFailedMap  = 0x10 // and again at 18
	regFailedAddr = 0x14 // and again at 1C
	regVerify     = 0x20 // BRSVR, four
	regVector     = 0x30 // BRRVR, four
	regPath       = 0x40 // DPR, sixteen
	regPathEnd    = 0x80
	regMap        = 0x800
	regMapEnd     = regMap + 4*NumMaps
)

const (
	configCode      = 0x28
	configReady     = 1 << 16 // UBIC
	configPowerDown = 1 << 17
	configEvents    = configReady | configPowerDown

	controlInit         = 1 << 0
	controlPowerFail    = 1 << 1
	controlConfigIE     = 1 << 2
	controlToUnibusIE   = 1 << 3 // errors of the processor's references
	controlFromUnibusIE = 1 << 4 // errors of DMA
	controlRequestIE    = 1 << 5
	controlFieldSwitch  = 1 << 6 // requests go to the SBI, not to a processor on the UNIBUS
	controlDisableShift = 26     // map registers that are off, in sixteens
	controlWritable     = 0x1F<<controlDisableShift | 0x7E

	statusNoSlave        = 1 << 0 // UBSSYNTO
	statusLost           = 1 << 2
	statusInvalidMap     = 1 << 4
	statusCommandTimeout = 1 << 6
	statusToUnibus       = 0x003
	statusFromUnibus     = 0x7F8

	diagnosticOK          = 1 << 27
	diagnosticNoInterrupt = 1 << 30
	diagnosticWritable    = 0xF000_0000
)

// initTime is how long the UNIBUS takes to come back from an initialisation.
const initTime = 2500 * sbi.Microsecond

// Adaptor is one DW780.
type Adaptor struct {
	bus *sbi.Bus
	ram *mem.RAM
	tr  sbi.TR

	r        Registers
	devices  []Device
	slots    [(AddrMask + 1 - IOPage) / 2]*slot
	requests []*Request
	lines    [numLevels]*sbi.Line
	ready    *sbi.Event
}

// Registers is what can change in the adaptor itself.
type Registers struct {
	Config, Control, Status, Diagnostic uint32
	FailedMap, FailedAddr               uint32
	Verify                              [numLevels]uint32
	Paths                               [NumPaths]Path
	Map                                 [NumMaps]uint32
	// BusyUntil is the end of the last transfer that has reserved the bus.
	BusyUntil sbi.Cycle
}

// New puts an adaptor in slot tr, from FirstTR to FirstTR+3.
func New(bus *sbi.Bus, ram *mem.RAM, tr sbi.TR) *Adaptor {
	a := &Adaptor{bus: bus, ram: ram, tr: tr}
	a.r.Config = configReady
	a.ready = a.NewEvent("ready", a.powerUp)
	for i := range a.lines {
		level := BR4 + Level(i)
		// The request stays raised until the handler has read the vector.
		a.lines[i] = bus.NewLine(level.IPL(), tr.Vector(level.IPL()), func() { a.update(level) })
	}
	bus.Attach(tr.Base(), sbi.NexusSize, a)
	bus.Attach(Space(tr), uint32(AddrMask)+1, unibus{a})
	bus.OnUnjam(a.Reset)
	return a
}

// Now returns the present time.
func (a *Adaptor) Now() sbi.Cycle { return a.bus.Clock.Now() }

// NewEvent makes an event for a device. The name must be unique on this UNIBUS.
func (a *Adaptor) NewEvent(name string, fire func()) *sbi.Event {
	return a.bus.Clock.NewEvent(fmt.Sprintf("uba%d %s", a.tr-FirstTR, name), fire)
}

// NewTimer is like NewEvent, but makes a background event: see sbi.Clock.NewTimer.
func (a *Adaptor) NewTimer(name string, fire func()) *sbi.Event {
	return a.bus.Clock.NewTimer(fmt.Sprintf("uba%d %s", a.tr-FirstTR, name), fire)
}

// Reset returns the adaptor and its devices to the state of power-up.
func (a *Adaptor) Reset() {
	a.r = Registers{}
	a.powerDown()
	a.ready.Cancel()
	a.powerUp()
}

func (a *Adaptor) powerDown() {
	a.r.Config = configPowerDown
	for _, d := range a.devices {
		d.Reset()
	}
	for _, r := range a.requests {
		r.s.Raised = false
	}
}

func (a *Adaptor) powerUp() {
	a.r.Config = configReady
	a.updateAll()
}

// Read implements sbi.Space.
func (a *Adaptor) Read(off uint32, size sbi.Size) (uint32, bool) {
	v, ok := a.Peek(off, size)
	if ok && off >= regVector && off < regPath {
		a.grant(BR4 + Level(off-regVector)/4)
	}
	return v, ok
}

// Peek implements sbi.Space.
func (a *Adaptor) Peek(off uint32, size sbi.Size) (uint32, bool) {
	r := &a.r
	switch {
	case size != sbi.Long || off%4 != 0:
	case off == regConfig:
		return a.config(), true
	case off == regControl:
		return r.Control, true
	case off == regStatus:
		return r.Status, true
	case off == regDiagnostic:
		return r.Diagnostic | diagnosticOK | a.config(), true
	case off&^8 == regFailedMap:
		return r.FailedMap, true
	case off&^8 == regFailedAddr:
		return r.FailedAddr, true
	case off < regVector:
		return r.Verify[(off-regVerify)/4], true
	case off < regPath:
		return a.vector(BR4 + Level(off-regVector)/4), true
	case off < regPathEnd:
		return r.Paths[(off-regPath)/4].register(), true
	case off >= regMap && off < regMapEnd:
		return r.Map[(off-regMap)/4], true
	}
	return 0, false
}

// Steady implements sbi.SteadySpace.
func (a *Adaptor) Steady(off uint32) bool { return off < regVector || off >= regPath }

func (a *Adaptor) config() uint32 { return a.r.Config | configCode | uint32(a.tr-FirstTR) }

// Write implements sbi.Space.
func (a *Adaptor) Write(off uint32, size sbi.Size, v uint32) bool {
	r := &a.r
	switch {
	case size != sbi.Long || off%4 != 0:
		return false
	case off >= regMap && off < regMapEnd:
		r.Map[(off-regMap)/4] = v & mapWritable
		return true
	case off >= regPathEnd:
		return false
	case off >= regPath:
		a.writePath(&r.Paths[(off-regPath)/4], v)
		return true
	case off >= regVerify && off < regVector:
		r.Verify[(off-regVerify)/4] = v
	case off == regConfig:
		r.Config &^= v
	case off == regControl:
		a.writeControl(v)
	case off == regStatus:
		r.Status &^= v
	case off == regDiagnostic:
		r.Config &^= v
		r.Diagnostic = v & diagnosticWritable
	}
	a.updateAll()
	return true
}

// writeControl writes the control register. 32V sets its enables in the instruction after an
// initialisation, so that is done at once and only the ready bit is delayed.
func (a *Adaptor) writeControl(v uint32) {
	if v&controlInit != 0 {
		a.r = Registers{}
		a.powerDown()
		a.ready.After(initTime)
		return
	}
	changed := a.r.Control ^ v
	a.r.Control = v & controlWritable
	switch {
	case changed&controlPowerFail == 0:
	case v&controlPowerFail != 0:
		a.powerDown()
		a.ready.Cancel()
	default:
		a.ready.After(initTime)
	}
}

// fail records an error, and reports whether it is the first of its group. Only the first may set
// the register that holds the failed address.
func (a *Adaptor) fail(bit, group uint32) bool {
	first := a.r.Status&group == 0
	if first {
		a.r.Status |= bit
	} else {
		a.r.Status |= statusLost
	}
	a.update(ownLevel)
	return first
}

// State is an adaptor in a snapshot. Its devices have their own.
type State struct {
	Registers Registers
	Requests  []RequestState
}

// Snapshot returns the adaptor's state.
func (a *Adaptor) Snapshot() State {
	s := State{Registers: a.r}
	for _, r := range a.requests {
		s.Requests = append(s.Requests, r.s)
	}
	return s
}

// Restore takes the state of an adaptor that had the same devices, or some of them.
func (a *Adaptor) Restore(s State) error {
	left, states := slices.Clone(s.Requests), make([]RequestState, len(a.requests))
	for i, r := range a.requests {
		state := RequestState{r.s.FirstVector, false, r.level, r.s.FirstVector}
		if j := slices.IndexFunc(left, func(saved RequestState) bool {
			return saved.Level == 0 || saved.Level == state.Level && saved.FirstVector == state.FirstVector
		}); j >= 0 {
			state.Vector, state.Raised = left[j].Vector, left[j].Raised
			left = slices.Delete(left, j, j+1)
		}
		states[i] = state
	}
	if len(left) > 0 {
		return errors.New("the UNIBUS had other devices")
	}
	a.r = s.Registers
	for i, r := range a.requests {
		r.s = states[i]
	}
	return nil
}
