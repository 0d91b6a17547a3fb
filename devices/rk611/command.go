package rk611

import (
	"github.com/vax11/vax11/devices/drive"
	"github.com/vax11/vax11/sbi"
)

// function is a command, as it lies in the first control register.
type function uint16

const (
	selectDrive function = 2 * iota
	packAcknowledge
	driveClear
	unload
	startSpindle
	recalibrate
	offset
	seek
	readData
	writeData
	readHeader
	writeHeaders
	writeCheck
)

const (
	// settleTime is the least that a positioning command takes: the heads come to rest, or move off the track's centre.
	settleTime = 100 * sbi.Microsecond
	offsetTime = 3 * sbi.Millisecond
)

func (c *Controller) function() function { return function(c.r.Control & functionBits) }

// start carries out a command, unless an error has yet to be cleared. Those that only talk to the
// drive take no time, because VMS waits just 20 microseconds for them.
func (c *Controller) start() {
	d, f := c.selected(), c.function()
	switch {
	case c.failed():
		c.finish(0)
		return
	case d == nil:
		c.r.Control2 |= noDrive
		c.finish(0)
		return
	case f == driveClear: // drivers clear a drive before they know its type
		d.e.Attention = false
	}
	errors := c.refusal(d)
	switch {
	case errors != 0:
	case f >= readData:
		c.startTransfer(d)
		return
	default:
		c.tell(d)
	}
	c.finish(errors)
}

// refusal returns the error that keeps a drive from carrying out the command, if any.
func (c *Controller) refusal(d *Drive) uint16 {
	f := c.function()
	switch {
	case f > writeCheck:
		return illegalFunction
	case c.r.Control&expectRK07 != 0 != (d.Kind == drive.RK07):
		return wrongType
	case c.r.Control&format18 != 0:
		return formatError
	case f <= unload:
		return 0
	case d.Pack == nil, f > startSpindle && !d.spinning():
		return cannotExecute
	// A pack that has not been acknowledged can be read, but no more.
	case !d.e.VolumeValid && (f == seek || f == writeData || f == writeHeaders):
		return cannotExecute
	case f >= seek && (int(c.r.Cylinder) >= d.Kind.Cylinders || c.track() >= d.Kind.Tracks):
		return invalidAddress
	case (f == writeData || f == writeHeaders) && d.WriteLocked():
		return writeLockError
	case (f == readData || f == writeData || f == writeCheck) && c.sector() >= d.Kind.Sectors:
		return incomplete // no header matches
	}
	return 0
}

// tell passes on a command that the drive carries out alone. One that moves the arm ends with attention.
func (c *Controller) tell(d *Drive) {
	now := c.adaptor.Now()
	switch c.function() {
	case packAcknowledge:
		d.e.VolumeValid = d.Pack != nil
	case unload:
		d.e.Unloaded = d.Pack != nil
		d.Seek(now, 0, settleTime)
	case startSpindle, recalibrate:
		d.e.Unloaded, d.e.Offset = false, false
		d.Seek(now, 0, d.Kind.SeekMin)
	case offset:
		d.e.Offset = c.r.Offset&0x7F != 0 // the top bit is the direction
		d.Seek(now, d.Arm(), offsetTime)
	case seek:
		d.e.Offset = false
		d.Seek(now, int(c.r.Cylinder), settleTime)
	default:
	}
}

func (c *Controller) finish(errors uint16) {
	c.done.Cancel()
	c.r.Busy = false
	c.r.Errors |= errors
	if d := c.selected(); d != nil {
		if c.function() != selectDrive {
			c.r.Maintenance &^= 3
		}
		c.r.MessageA, c.r.MessageB = d.messages(c.r.Maintenance&3, c.r.DiskAddress)
	}
	c.interrupt()
}
