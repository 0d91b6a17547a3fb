// Package rk611 is the RK611 UNIBUS controller, with up to eight RK06 or RK07 drives.
//
// Modelled: every command, with its seek, rotation and transfer time; seeks
// that overlap, and attention; sector headers, so that a pack can be formatted
// and have sectors marked bad; and correctable ECC errors, on demand.
//
// Not modelled: a second port, 18-bit format, diagnostic mode, and the few
// microseconds in which the controller passes a command to a drive. An image has
// no room for headers, so any but the standard ones are forgotten when the pack
// is taken out, and writing them leaves the data as it was.
package rk611

import (
	"github.com/vax11/vax11/sbi"
	"github.com/vax11/vax11/uba"
)

// Where the first controller is.
const (
	Address uba.Addr   = 0o777440
	Vector  uba.Vector = 0o210
)

// NumDrives is the most drives that a controller has.
const NumDrives = 8

// The registers, by offset.
const (
	regControl uba.Addr = 2 * iota
	regWordCount
	regBusAddress
	regDiskAddress // track and sector
	regControl2
	regDriveStatus
	regErrors
	regAttention // and, in the low byte, the offset
	regCylinder
	regSpare
	regSilo
	regMaintenance
	regPosition // where an ECC error is
	regPattern  // and which bits are wrong
	regMessageA
	regMessageB
	registersSize
)

// The bits of the first control register.
const (
	goBit           = 1 << 0
	functionBits    = 0o17 << 1
	interruptEnable = 1 << 6
	ready           = 1 << 7
	extensionShift  = 8 // bits 16 and 17 of the bus address
	extensionBits   = 3 << extensionShift
	expectRK07      = 1 << 10
	format18        = 1 << 12
	driveInterrupt  = 1 << 14
	anyError        = 1 << 15
	controllerClear = 1 << 15 // when it is written
	controlWritable = functionBits | interruptEnable | extensionBits | expectRK07 | format18
)

// The bits of the second control register.
const (
	holdAddress      = 1 << 4
	subsystemClear   = 1 << 5
	inputReady       = 1 << 6
	outputReady      = 1 << 7
	programmingError = 1 << 10
	noMemory         = 1 << 11
	noDrive          = 1 << 12
	writeCheckError  = 1 << 14
	control2Writable = 0o37
	control2Errors   = 0xFF00
)

// The bits of the error register.
const (
	illegalFunction = 1 << 0
	cannotExecute   = 1 << 2
	formatError     = 1 << 4
	wrongType       = 1 << 5
	hardECC         = 1 << 6
	badSector       = 1 << 7
	headerCheck     = 1 << 8
	overflow        = 1 << 9
	invalidAddress  = 1 << 10
	writeLockError  = 1 << 11
	incomplete      = 1 << 13
	unsafe          = 1 << 14
	dataCheck       = 1 << 15
)

const (
	diskAddressBits = 0x071F
	cylinderBits    = 0x3FF
	maintenanceBits = 0x3FF
)

// Registers is the controller's own state.
type Registers struct {
	Control, Control2, Errors     uint16
	WordCount, BusAddress         uint16
	DiskAddress, Cylinder, Offset uint16
	Spare, Maintenance            uint16
	ECCPosition, ECCPattern       uint16
	MessageA, MessageB            uint16
	Silo                          Header // what the data buffer gives next
	SiloWords                     uint8
	Busy                          bool
}

// State is a controller and its drives in a snapshot.
type State struct {
	Registers Registers
	Drives    [NumDrives]DriveState
}

// Controller is one RK611.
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
	c.done = a.NewEvent("rk611 done", c.complete)
	a.Attach(Address, registersSize, c)
	return c
}

// Snapshot returns the state of the controller and its drives.
func (c *Controller) Snapshot() State {
	s := State{Registers: c.r}
	for i, d := range c.drives {
		if d != nil {
			s.Drives[i] = DriveState{d.Snapshot(), d.e.clone()}
		}
	}
	return s
}

// Restore takes the state of a controller with the same drives, after their packs are mounted.
func (c *Controller) Restore(s State) error {
	for i, d := range c.drives {
		if d == nil {
			continue
		}
		if err := d.Restore(s.Drives[i].Mechanism); err != nil {
			return err
		}
		d.e = s.Drives[i].Electronics.clone()
	}
	c.r = s.Registers
	return nil
}

// Reset implements uba.Device. It clears the drives too.
func (c *Controller) Reset() {
	c.clear()
	for _, d := range c.drives {
		if d != nil {
			d.e.Attention = false
		}
	}
}

// clear abandons a transfer, but not a seek.
func (c *Controller) clear() {
	c.r = Registers{}
	c.done.Cancel()
	c.request.Set(false)
}

// selected returns the drive that the second control register names, or nil.
func (c *Controller) selected() *Drive { return c.drives[c.r.Control2%NumDrives] }

func (c *Controller) failed() bool { return c.r.Errors|c.r.Control2&control2Errors != 0 }

// attention returns a bit for each drive that wants it.
func (c *Controller) attention() (summary uint16) {
	for i, d := range c.drives {
		if d != nil {
			summary |= bit(d.e.Attention, 1<<i)
		}
	}
	return summary
}

// bit returns mask if set is true, and otherwise zero.
func bit(set bool, mask uint16) uint16 {
	if set {
		return mask
	}
	return 0
}

// interrupt makes a request if that is enabled. During a transfer, its end will do.
func (c *Controller) interrupt() {
	if !c.r.Busy && c.r.Control&interruptEnable != 0 {
		c.request.Set(true)
	}
}

// Peek implements uba.Device.
func (c *Controller) Peek(off uba.Addr) uint16 {
	r := &c.r
	switch off {
	case regControl:
		return r.Control | bit(r.Busy, goBit) | bit(!r.Busy, ready) | bit(c.attention() != 0, driveInterrupt) | bit(c.failed(), anyError)
	case regControl2:
		return r.Control2 | inputReady | bit(r.SiloWords > 0, outputReady)
	case regDriveStatus:
		return c.selected().status()
	case regErrors:
		return r.Errors
	case regAttention:
		return c.attention()<<8 | r.Offset
	case regSilo:
		return r.Silo[0]
	case regPosition:
		return r.ECCPosition
	case regPattern:
		return r.ECCPattern
	case regMessageA:
		return r.MessageA
	case regMessageB:
		return r.MessageB
	}
	register, _ := c.plain(off)
	return *register
}

// plain returns a register that only holds what is written to it, and the bits that it has.
func (c *Controller) plain(off uba.Addr) (*uint16, uint16) {
	switch r := &c.r; off {
	case regWordCount:
		return &r.WordCount, 0xFFFF
	case regBusAddress:
		return &r.BusAddress, 0xFFFE
	case regDiskAddress:
		return &r.DiskAddress, diskAddressBits
	case regAttention:
		return &r.Offset, 0xFF
	case regCylinder:
		return &r.Cylinder, cylinderBits
	case regSpare:
		return &r.Spare, 0xFFFF
	case regMaintenance:
		return &r.Maintenance, maintenanceBits
	}
	return nil, 0
}

// Read implements uba.Device.
func (c *Controller) Read(off uba.Addr) uint16 {
	v := c.Peek(off)
	if r := &c.r; off == regSilo && r.SiloWords > 0 {
		r.Silo, r.SiloWords = Header{r.Silo[1], r.Silo[2]}, r.SiloWords-1
	}
	return v
}

// Steady implements uba.SteadyDevice.
func (c *Controller) Steady(off uba.Addr) bool { return off != regSilo }

// Write implements uba.Device.
func (c *Controller) Write(off uba.Addr, v uint16, lanes uba.Lanes) {
	r := &c.r
	switch register, bits := c.plain(off); {
	case off == regControl && v&controllerClear != 0:
		c.clear()
	case off == regControl2 && v&subsystemClear != 0:
		c.Reset()
	case r.Busy:
		r.Control2 |= programmingError
	case off == regControl:
		c.writeControl(v, lanes)
	case off == regControl2:
		r.Control2 = (lanes & control2Writable).Merge(r.Control2, v)
	case off == regSilo && int(r.SiloWords) < len(r.Silo):
		r.Silo[r.SiloWords] = v
		r.SiloWords++
	case register != nil:
		*register = lanes.Merge(*register, v) & bits
	}
}

func (c *Controller) writeControl(v uint16, lanes uba.Lanes) {
	enabled := c.r.Control&interruptEnable != 0
	c.r.Control = lanes.Merge(c.r.Control, v) & controlWritable
	switch {
	case v&goBit != 0:
		c.request.Set(false)
		c.start()
	case c.r.Control&interruptEnable == 0:
		c.request.Set(false)
	// Writing the ready bit with the enable forces an interrupt, by which BSD finds the vector.
	case v&ready != 0, !enabled && c.attention() != 0:
		c.interrupt()
	}
}
