// Package dz11 is the DZ11 multiplexer: eight serial lines with modem control.
//
// Modelled: the silo (the queue of input) and its alarm, the transmit scanner,
// DTR and carrier, BREAK in both directions, maintenance loop-back and,
// optionally, line speed. A terminal always agrees with its line's settings, so
// there is no parity error, and it waits for room in the silo, so only loop-back
// can overrun. The ring indicator is never set: a call raises carrier at once.
package dz11

import (
	"errors"
	"fmt"
	"slices"

	"github.com/vax11/vax11/devices/serial"
	"github.com/vax11/vax11/sbi"
	"github.com/vax11/vax11/uba"
)

const (
	// NumLines is the number of lines on a board.
	NumLines = 8
	// MaxUnits is the number of boards that a machine may have.
	MaxUnits = 4
)

// Port is the far end of one line. A guest drops text that comes faster than it
// reads, so queue input in a serial.Input, and call its Tick and Idle from the
// Input method of a devices.Device.
type Port interface {
	Carrier() bool
	// Receive takes the next character for the guest, if one is due.
	Receive() (serial.Char, bool)
	// Ready reports whether the far end is keeping up with output.
	Ready() bool
	// Transmit takes a character from the guest. getty puts parity in bit 7.
	Transmit(c serial.Char)
	// SetControl is told of each change in DTR or in the receiver's enable.
	SetControl(dtr, receiving bool)
}

// Address returns where the registers of a unit begin.
func Address(unit int) uba.Addr { return 0o760100 + uba.Addr(unit)*8 }

// Vector returns a unit's receive vector. Its transmit vector is the next.
func Vector(unit int) uba.Vector { return 0o300 + uba.Vector(unit)*8 }

// The registers, by offset.
const (
	regCSR  = 0
	regRBUF = 2 // LPR when written
	regTCR  = 4 // transmit enables, and DTR in the high byte
	regMSR  = 6 // ring and carrier; data and break when written
)

const (
	csrLoopback    = 1 << 3
	csrClear       = 1 << 4
	csrScan        = 1 << 5
	csrReceiveIE   = 1 << 6
	csrReceiveDone = 1 << 7
	csrAlarmEnable = 1 << 12
	csrAlarm       = 1 << 13
	csrTransmitIE  = 1 << 14
	csrReady       = 1 << 15 // TRDY
	csrWritable    = csrLoopback | csrScan | csrReceiveIE | csrAlarmEnable | csrTransmitIE

	lineShift = 8 // of the line number, in CSR and RBUF
)

// State is a board in a snapshot.
type State struct {
	CSR                 uint16 // its writable bits
	Enabled, DTR, Break uint8  // a bit for each line
	Lines               [NumLines]LineState

	Silo []uint16
	// Unnoticed counts the characters received since RBUF was read. The silo alarm goes off at
	// alarmLevel.
	Unnoticed int
	Overrun   bool
	NextInput uint8 // the line that the receiver looks at first

	// The scanner stops at a line that can take a character.
	Line  uint8
	Ready bool

	// The interrupt conditions when they were last checked. A request is raised when one becomes true.
	ReceiveCause, TransmitCause bool
}

// LineState is what each line has of its own.
type LineState struct {
	Parameters Parameters
	// With authentic speed, when the line is next free in each direction.
	ReceiveAt, TransmitAt sbi.Cycle
}

// Board is one DZ11.
type Board struct {
	adaptor           *uba.Adaptor
	ports             [NumLines]Port
	receive, transmit *uba.Request
	lineFree          *sbi.Event
	authentic         bool
	polling           polling
	s                 State
}

// New puts board number unit on a UNIBUS, with its lines wired to ports.
func New(a *uba.Adaptor, unit int, ports [NumLines]Port) *Board {
	b := &Board{adaptor: a, ports: ports}
	b.receive = a.NewRequest(uba.BR5, Vector(unit))
	b.transmit = a.NewRequest(uba.BR5, Vector(unit)+4)
	b.lineFree = a.NewEvent(fmt.Sprintf("dz%d", unit), b.Poll)
	a.Attach(Address(unit), 8, b)
	return b
}

// SetAuthenticSpeed chooses whether a character takes the time that its line's
// baud rate implies, or none.
func (b *Board) SetAuthenticSpeed(on bool) { b.authentic = on }

// Poll looks at the ports again. Call it when one may have input, or room for output.
func (b *Board) Poll() {
	b.fillSilo()
	b.scan()
	b.updateInterrupts()
}

// Reset implements uba.Device.
func (b *Board) Reset() {
	b.s.DTR = 0
	b.clear()
}

// clear is the master clear, which leaves DTR alone so that calls survive it.
func (b *Board) clear() {
	b.s = State{DTR: b.s.DTR}
	b.lineFree.Cancel()
	b.updateInterrupts()
	b.sendControls(0xFF)
}

// sendControls gives DTR and the receiver's enable to the port of each line in a mask.
func (b *Board) sendControls(lines uint8) {
	for i, p := range b.ports {
		if lines>>i&1 != 0 {
			p.SetControl(b.s.DTR>>i&1 != 0, b.s.Lines[i].Parameters.receiving())
		}
	}
}

// Read implements uba.Device.
func (b *Board) Read(off uba.Addr) uint16 {
	v := b.Peek(off)
	if off == regRBUF {
		b.advanceSilo()
	}
	if off == regMSR {
		b.polling.noteRead()
	}
	return v
}

// Steady implements uba.SteadyDevice. Poll counts as an event.
func (b *Board) Steady(off uba.Addr) bool { return off != regRBUF || len(b.s.Silo) == 0 }

// Peek implements uba.Device.
func (b *Board) Peek(off uba.Addr) uint16 {
	switch off {
	case regCSR:
		return b.csr()
	case regRBUF:
		if len(b.s.Silo) == 0 {
			return 0
		}
		return b.s.Silo[0]
	case regTCR:
		return uint16(b.s.DTR)<<8 | uint16(b.s.Enabled)
	}
	var carriers uint16
	for i, p := range b.ports {
		if p.Carrier() {
			carriers |= 0x100 << i
		}
	}
	return carriers
}

func (b *Board) csr() uint16 {
	v := b.s.CSR
	if len(b.s.Silo) > 0 {
		v |= csrReceiveDone
	}
	if b.alarm() {
		v |= csrAlarm
	}
	if b.s.Ready {
		v |= csrReady | uint16(b.s.Line)<<lineShift
	}
	return v
}

// Write implements uba.Device.
func (b *Board) Write(off uba.Addr, v uint16, lanes uba.Lanes) {
	switch off {
	case regCSR:
		if v&csrClear != 0 {
			b.clear()
			return
		}
		b.s.CSR = lanes.Merge(b.s.CSR, v) & csrWritable
		b.fillSilo()
	case regRBUF:
		line := v % NumLines
		b.s.Lines[line].Parameters = Parameters(v)
		b.sendControls(1 << line)
		b.fillSilo()
	case regTCR:
		v, dtr := lanes.Merge(b.Peek(regTCR), v), b.s.DTR
		b.s.Enabled, b.s.DTR = uint8(v), uint8(v>>8)
		b.polling.alone = b.polling.alone && lanes != uba.HighByte
		b.sendControls(dtr ^ b.s.DTR)
	case regMSR:
		if lanes&uba.HighByte != 0 {
			b.setBreak(uint8(v >> 8))
		}
		if lanes&uba.LowByte != 0 {
			b.send(byte(v))
		}
	}
	b.scan()
	b.updateInterrupts()
}

// updateInterrupts raises a request when its condition becomes true, and drops it when that is
// false.
func (b *Board) updateInterrupts() {
	s := &b.s
	input := len(s.Silo) > 0
	if s.CSR&csrAlarmEnable != 0 {
		input = b.alarm()
	}
	if cause := input && s.CSR&csrReceiveIE != 0; cause != s.ReceiveCause || !cause {
		s.ReceiveCause = cause
		b.receive.Set(cause)
	}
	if cause := s.Ready && s.CSR&csrTransmitIE != 0; cause != s.TransmitCause || !cause {
		s.TransmitCause = cause
		b.transmit.Set(cause)
	}
}

// lineIsFree reports whether a line that is busy until t is free now. If not, it schedules a poll
// for t.
func (b *Board) lineIsFree(t sbi.Cycle) bool {
	if !b.authentic || t <= b.adaptor.Now() {
		return true
	}
	if t < b.lineFree.Due() {
		b.lineFree.At(t)
	}
	return false
}

// Parameters returns the settings of a line.
func (b *Board) Parameters(line int) Parameters { return b.s.Lines[line].Parameters }

// Snapshot returns the board's state.
func (b *Board) Snapshot() State {
	s := b.s
	s.Silo = slices.Clone(s.Silo)
	return s
}

// Restore takes a state that Snapshot returned.
func (b *Board) Restore(s State) error {
	if len(s.Silo) > siloSize || s.Line >= NumLines || s.NextInput >= NumLines || s.CSR&^csrWritable != 0 {
		return errors.New("a DZ11 is in an impossible state")
	}
	b.s = s
	b.s.Silo = slices.Clone(s.Silo)
	b.sendControls(0xFF)
	return nil
}
