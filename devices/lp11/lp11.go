// Package lp11 is the LP11 UNIBUS controller and its line printer.
//
// Modelled: ready and off line, with their interrupt and, optionally, the time
// that a printer of 600 lines a minute takes. Characters have seven bits.
//
// Not modelled: the width of the paper, and a vertical format unit.
package lp11

import (
	"github.com/vax11/vax11/devices"
	"github.com/vax11/vax11/formats/snapshot"
	"github.com/vax11/vax11/sbi"
	"github.com/vax11/vax11/uba"
)

// Where the first controller is.
const (
	Address uba.Addr   = 0o777514
	Vector  uba.Vector = 0o200
)

// The registers, by offset, and the bits of the first.
const (
	regStatus uba.Addr = 0
	regData   uba.Addr = 2

	interruptEnable = 1 << 6
	ready           = 1 << 7
	offLine         = 1 << 15
)

// How long the printer takes over a line, and over a new page.
const (
	lineTime = 100 * sbi.Millisecond
	pageTime = 400 * sbi.Millisecond
)

// Paper is where the printer's output goes. No method may block.
type Paper interface {
	Print(c byte)
	// Condition is asked whenever the host may have news, and after each line.
	Condition() Condition
	// String names it for SHOW DEVICES.
	String() string
}

// Condition says whether the paper can take more.
type Condition uint8

// The conditions.
const (
	Ready  Condition = iota
	Behind           // the guest must wait
	Jammed           // the printer is off line
)

// NoPaper keeps a printer off line.
type NoPaper struct{}

func (NoPaper) Print(byte)           {}
func (NoPaper) Condition() Condition { return Jammed }
func (NoPaper) String() string       { return "no paper" }

// State is the controller in a snapshot. The SBI's section says whether a line is being printed.
type State struct {
	Enabled bool
	// Cause is whether the controller had a reason to interrupt when it was last checked.
	Cause bool
}

// Printer is one LP11. It implements devices.Device.
type Printer struct {
	s         State
	paper     Paper
	condition Condition
	request   *uba.Request
	moving    *sbi.Event
	authentic bool
}

// New puts a printer on a UNIBUS.
func New(a *uba.Adaptor, paper Paper) *Printer {
	p := &Printer{paper: paper, condition: paper.Condition(), request: a.NewRequest(uba.BR4, Vector)}
	p.moving = a.NewEvent("lp11", p.update)
	a.Attach(Address, regData+2, p)
	return p
}

// SetAuthenticSpeed chooses whether a line takes the time that it did, or none.
func (p *Printer) SetAuthenticSpeed(on bool) { p.authentic = on }

func (*Printer) Name() string            { return "LP0" }
func (p *Printer) Describe() string      { return "LP11\t" + p.paper.String() }
func (p *Printer) State() snapshot.State { return snapshot.Variable(&p.s) }

// Input looks at the paper again, and reports whether that has caused an interrupt.
func (p *Printer) Input(devices.Occasion) bool {
	before := p.s.Cause
	p.condition = p.paper.Condition()
	p.update()
	return p.s.Cause && !before
}

func (p *Printer) status() (v uint16) {
	switch {
	case p.condition == Jammed:
		v = offLine
	case p.condition == Ready && !p.moving.Pending():
		v = ready
	}
	if p.s.Enabled {
		v |= interruptEnable
	}
	return v
}

// update interrupts when the printer has just become ready or gone off line.
func (p *Printer) update() {
	if cause := p.s.Enabled && p.status()&(ready|offLine) != 0; cause != p.s.Cause {
		p.s.Cause = cause
		p.request.Set(cause)
	}
}

// Peek implements uba.Device.
func (p *Printer) Peek(off uba.Addr) uint16 {
	if off == regStatus {
		return p.status()
	}
	return 0
}

// Read implements uba.Device.
func (p *Printer) Read(off uba.Addr) uint16 { return p.Peek(off) }

// Steady implements uba.SteadyDevice.
func (*Printer) Steady(uba.Addr) bool { return true }

// Write implements uba.Device.
func (p *Printer) Write(off uba.Addr, v uint16, lanes uba.Lanes) {
	switch {
	case lanes&uba.LowByte == 0:
	case off == regStatus:
		p.s.Enabled = v&interruptEnable != 0
	default:
		p.print(byte(v) & 0x7F)
	}
	p.update()
}

// print takes a character even if the printer is not ready, since it may have ceased to be just after the driver looked.
func (p *Printer) print(c byte) {
	p.paper.Print(c)
	// Ready falls for a moment after any character, so each one earns an interrupt.
	p.s.Cause = false
	p.request.Set(false)
	if c != '\n' && c != '\r' && c != '\f' {
		return
	}
	p.condition = p.paper.Condition()
	if p.authentic && c == '\f' {
		p.moving.After(pageTime)
	} else if p.authentic {
		p.moving.After(lineTime)
	}
}

// Reset implements uba.Device.
func (p *Printer) Reset() {
	p.s.Enabled = false
	p.update()
}
