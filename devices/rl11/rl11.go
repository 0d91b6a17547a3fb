// Package rl11 is the RL11 UNIBUS controller, with up to four RL01 or RL02 drives.
//
// Modelled: every command, with its seek, rotation and transfer time; seeks
// that overlap; volume check after a change of pack; write protection; and CRC
// errors, on demand.
//
// Not modelled: the time that a pack takes to spin up, and the few microseconds
// in which the controller passes a command to a drive.
package rl11

import (
	"fmt"

	"github.com/vax11/vax11/sbi"
	"github.com/vax11/vax11/uba"
)

// Where the first controller is.
const (
	Address uba.Addr   = 0o774400
	Vector  uba.Vector = 0o160
)

// NumDrives is the most drives that a controller has.
const NumDrives = 4

// The registers, by offset.
const (
	regControl uba.Addr = 2 * iota
	regBusAddress
	regDiskAddress
	regMultipurpose
	registersSize
)

// The bits of the control register.
const (
	driveReady      = 1 << 0
	functionBits    = 7 << 1
	extensionShift  = 4 // bits 16 and 17 of the bus address
	extensionBits   = 3 << extensionShift
	interruptEnable = 1 << 6
	ready           = 1 << 7
	unitShift       = 8
	controlWritable = functionBits | extensionBits | interruptEnable | 3<<unitShift

	incomplete     = 1 << 10
	dataCRC        = 1 << 11 // or a write check that failed
	headerNotFound = 1<<12 | incomplete
	noMemory       = 1 << 13
	driveError     = 1 << 14
	anyError       = 1 << 15
)

// Registers is the controller's own state.
type Registers struct {
	Control, Errors         uint16
	BusAddress, DiskAddress uint16
	// Silo is what the multipurpose register gives next. A word count is kept in all of it.
	Silo [3]uint16
	Busy bool
	// Sector is where the command in progress begins. Refusal is the errors that it will end with instead.
	Sector  uint8
	Refusal uint16
}

// State is a controller and its drives in a snapshot.
type State struct {
	Registers Registers
	Drives    [NumDrives]DriveState
}

// Controller is one RL11.
type Controller struct {
	r       Registers
	adaptor *uba.Adaptor
	request *uba.Request
	done    *sbi.Event
	drives  [NumDrives]*Drive
}

// New puts a controller with no drives on a UNIBUS.
func New(a *uba.Adaptor) *Controller {
	c := &Controller{adaptor: a, request: a.NewRequest(uba.BR5, Vector)}
	c.done = a.NewEvent("rl11 done", c.complete)
	a.Attach(Address, registersSize, c)
	return c
}

// Snapshot returns the state of the controller and its drives.
func (c *Controller) Snapshot() State {
	s := State{Registers: c.r}
	for i, d := range c.drives {
		if d != nil {
			s.Drives[i] = DriveState{d.Snapshot(), d.head, d.faults}
		}
	}
	return s
}

// Restore takes the state of a controller with the same drives, after their packs are mounted.
func (c *Controller) Restore(s State) error {
	if s.Registers.Sector >= sectorsPerTrack {
		return fmt.Errorf("an RL11's drives have no sector %d", s.Registers.Sector)
	}
	for i, d := range c.drives {
		if d == nil {
			continue
		}
		if err := d.Restore(s.Drives[i].Mechanism); err != nil {
			return err
		}
		d.head, d.faults = s.Drives[i].Head&1, s.Drives[i].Faults
	}
	c.r = s.Registers
	return nil
}

// Reset implements uba.Device. The drives do not see it.
func (c *Controller) Reset() {
	c.r = Registers{}
	c.done.Cancel()
	c.request.Set(false)
}

// selected returns the drive that the control register names, or nil.
func (c *Controller) selected() *Drive { return c.drives[c.r.Control>>unitShift%NumDrives] }

func (c *Controller) control() uint16 {
	v := c.r.Control | c.r.Errors
	if !c.r.Busy {
		v |= ready
	}
	if d := c.selected(); d != nil && d.faults != 0 {
		v |= driveError
	}
	if c.selected().loaded() && !c.selected().Motion.Pending() {
		v |= driveReady
	}
	if v >= incomplete {
		v |= anyError
	}
	return v
}

// Peek implements uba.Device.
func (c *Controller) Peek(off uba.Addr) uint16 {
	switch off {
	case regControl:
		return c.control()
	case regBusAddress:
		return c.r.BusAddress
	case regDiskAddress:
		return c.r.DiskAddress
	}
	return c.r.Silo[0]
}

// Read implements uba.Device.
func (c *Controller) Read(off uba.Addr) uint16 {
	v := c.Peek(off)
	if off == regMultipurpose {
		copy(c.r.Silo[:], c.r.Silo[1:])
	}
	return v
}

// Steady implements uba.SteadyDevice.
func (c *Controller) Steady(off uba.Addr) bool { return off != regMultipurpose }

// Write implements uba.Device. A busy controller takes only the interrupt enable.
func (c *Controller) Write(off uba.Addr, v uint16, lanes uba.Lanes) {
	v = lanes.Merge(c.Peek(off), v)
	switch {
	case off == regControl:
		c.writeControl(v)
	case c.r.Busy:
	case off == regBusAddress:
		c.r.BusAddress = v &^ 1
	case off == regDiskAddress:
		c.r.DiskAddress = v
	default:
		c.fillSilo(v)
	}
}

func (c *Controller) fillSilo(v uint16) { c.r.Silo = [3]uint16{v, v, v} }

// writeControl starts a command if the ready bit is written as zero.
func (c *Controller) writeControl(v uint16) {
	if v&interruptEnable == 0 {
		c.request.Set(false)
	}
	if c.r.Busy {
		c.r.Control = c.r.Control&^interruptEnable | v&interruptEnable
		return
	}
	c.r.Control = v & controlWritable
	if v&ready == 0 {
		c.start()
	}
}
