// Package tm03 is the TM03 tape formatter and its TE16, TU45 and TU77 transports.
//
// Modelled: every command, in both directions; the time that records, gaps, tape
// marks and rewinding take at either density; the end of a reel; and up to eight
// transports, which can rewind while another works.
//
// Not modelled: parity and check characters, maintenance mode, and any data
// format but the PDP-11's. An image records no density, so it reads at whichever
// is selected.
package tm03

import (
	"fmt"
	"slices"

	"github.com/vax11/vax11/devices/drive"
	"github.com/vax11/vax11/mba"
	"github.com/vax11/vax11/sbi"
)

// Slaves is how many transports a formatter can have.
const Slaves = 8

// The registers beyond those of every MASSBUS drive.
const (
	regFrames  mba.Reg = 5
	regCheck   mba.Reg = 7
	regControl mba.Reg = 9
)

// The commands beyond those of every MASSBUS drive.
const (
	rewind       mba.Function = 0o06
	erase        mba.Function = 0o24
	writeMark    mba.Function = 0o26
	spaceForward mba.Function = 0o30
	spaceReverse mba.Function = 0o32
)

// Bits of the status, error, type and tape control registers.
const (
	endOfTape    = 1 << 10
	slaveChanged = 1 << 6
	phaseEncoded = 1 << 5
	tapeMark     = 1 << 2
	loadPoint    = 1 << 1
	slaveOnline  = 1 << 0 // it has just come on line

	notExecutable = 1 << 11
	frameError    = 1 << 9
	dataError     = 1 << 6
	formatError   = 1 << 4

	tapeType     = 3 << 14
	slavePresent = 1 << 10
	formatterID  = 0o50

	notMoving     = 1 << 15
	framesSet     = 1 << 14
	controlBits   = 1<<13 - 1
	selectPE      = 1 << 10
	formatBits    = 0o360
	formatPDP11   = 0o300
	presetControl = 0o1000 // slave 0, 800 bpi
)

// State is a formatter and its transports in a snapshot.
type State struct {
	Formatter  FormatterState
	Transports [Slaves]TransportState
}

// FormatterState is the formatter's own part of State.
type FormatterState struct {
	Function mba.Function
	Busy     bool
	// Waiting says that the command will start when its transport has rewound.
	Waiting bool

	Flags                                uint16 // the latched bits of the status register
	Errors, Frames, Control, Maintenance uint16

	// What is passing the head: a record or a tape mark, and in Outcome the error bits that it will
	// set.
	Record  []byte // at most mba.MaxTransfer bytes of it
	Length  int
	Mark    bool
	Outcome uint16
	Refused bool // the tape does not move at all
}

// Formatter is a TM03.
type Formatter struct {
	s          FormatterState
	port       mba.Port
	step       *sbi.Event
	transports [Slaves]*Transport
}

// New connects a formatter with no transports.
func New(a *mba.Adaptor, unit int) *Formatter {
	f := &Formatter{}
	f.port = a.Connect(unit, f)
	f.step = f.port.NewEvent("done", f.complete)
	return f
}

// Snapshot returns the state of the formatter and its transports.
func (f *Formatter) Snapshot() State {
	s := State{Formatter: f.s}
	s.Formatter.Record = slices.Clone(f.s.Record)
	for i, t := range f.transports {
		if t != nil {
			s.Transports[i] = t.snapshot()
		}
	}
	return s
}

// Restore takes the state of a formatter with the same transports, after their
// tapes have been mounted, and winds the tapes to where they were.
func (f *Formatter) Restore(s State) error {
	if len(s.Formatter.Record) > mba.MaxTransfer {
		return fmt.Errorf("TM03: impossible record of %d bytes", len(s.Formatter.Record))
	}
	for i, t := range f.transports {
		if t == nil {
			continue
		}
		if err := t.restore(s.Transports[i]); err != nil {
			return fmt.Errorf("%s %d: %w", t.kind, i, err)
		}
	}
	f.s = s.Formatter
	f.s.Record = slices.Clone(f.s.Record)
	return nil
}

// selected returns the transport that the tape control register names, or nil.
func (f *Formatter) selected() *Transport { return f.transports[f.s.Control%Slaves] }

func (f *Formatter) status() uint16 {
	ds := f.port.Status(f.s.Busy, f.s.Errors != 0) | f.s.Flags
	t := f.selected()
	if !t.online() {
		return ds
	}
	ds |= mba.Online
	if t.s.CameOnline {
		ds |= slaveOnline
	}
	if t.tape.ReadOnly() {
		ds |= mba.WriteLocked
	}
	if t.end() != drive.BeforeMarker {
		ds |= endOfTape
	}
	if f.s.Control&selectPE != 0 {
		ds |= phaseEncoded
	}
	switch {
	case t.rewinding.Pending() || f.s.Busy && !f.s.Function.Transfers():
		ds |= mba.Positioning
	case !f.s.Busy && t.atLoadPoint():
		ds |= loadPoint
	}
	return ds
}

// Register implements mba.Drive.
func (f *Formatter) Register(r mba.Reg) (uint16, bool) {
	switch r {
	case mba.DS:
		return f.status(), true
	case mba.CS1:
		return f.s.Function.Control(f.s.Busy), true
	case mba.ER1:
		return f.s.Errors, true
	case mba.MR:
		return f.s.Maintenance, true
	case regFrames:
		return f.s.Frames, true
	case mba.DT:
		if t := f.selected(); t != nil {
			return tapeType | slavePresent | t.kind.Code, true
		}
		return tapeType | formatterID, true
	case mba.SN:
		if f.selected() != nil {
			return f.s.Control%Slaves + 1, true
		}
		return 0, true
	case regControl:
		if f.s.Busy {
			return f.s.Control, true
		}
		return f.s.Control | notMoving, true
	}
	return 0, r == regCheck
}

// SetRegister implements mba.Drive.
func (f *Formatter) SetRegister(r mba.Reg, v uint16) {
	switch {
	case r == mba.MR:
		f.s.Maintenance = v
	case f.s.Busy:
		f.Fault(mba.ModifyRefused)
	case r == regFrames:
		f.s.Frames = v
		f.s.Control |= framesSet
	case r == regControl:
		f.s.Control = f.s.Control&framesSet | v&controlBits
	case r == mba.CS1:
		f.s.Function = mba.FunctionOf(v)
		if v&mba.Go != 0 {
			f.start()
		}
	}
}

// Fault implements mba.Drive.
func (f *Formatter) Fault(errors uint16) {
	f.s.Errors |= errors
	f.attentionIfIdle()
}

// attentionIfIdle raises attention unless a command is in progress, when 32V would take the
// interrupt for the command's end.
func (f *Formatter) attentionIfIdle() {
	if !f.s.Busy {
		f.port.RaiseAttention()
	}
}

// Stop implements mba.Drive. A rewind goes on, as the transport does it alone.
func (f *Formatter) Stop() {
	f.step.Cancel()
	f.s.Busy, f.s.Waiting = false, false
}

// Clear implements mba.Drive. The tape's position and tape-mark status stay.
func (f *Formatter) Clear() { f.clear(f.transports[:]...) }

// clear clears the formatter and some transports, of which any may be nil.
func (f *Formatter) clear(transports ...*Transport) {
	for _, t := range transports {
		if t != nil {
			t.s.CameOnline = false
		}
	}
	f.s.Errors, f.s.Maintenance = 0, 0
	f.s.Flags &= tapeMark
	f.s.Control &^= framesSet
	f.port.ClearAttention()
}
