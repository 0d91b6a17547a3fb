package rl11

import (
	"github.com/vax11/vax11/devices/cartridge"
	"github.com/vax11/vax11/sbi"
	"github.com/vax11/vax11/uba"
)

// function is a command, as it lies in the control register.
type function uint16

const (
	noOperation function = 2 * iota
	writeCheck
	getStatus
	seek
	readHeader
	writeData
	readData
	readUnchecked // whichever sector comes next, for when its header is spoilt
)

// For getStatus and seek, the disk address register holds a message to the drive.
const (
	messageBits   = 3
	seekMessage   = 1
	statusMessage = 3
	seekInward    = 1 << 2
	resetFaults   = 1 << 3
	seekHeadShift = 4
)

const (
	// timeout is how long the controller waits for a drive to be ready, or for a header.
	timeout = 200 * sbi.Millisecond
	// headerTime is how long a header takes to pass the head.
	headerTime = 30 * sbi.Microsecond
)

func (c *Controller) function() function { return function(c.r.Control & functionBits) }

// start carries out a command. Those that only talk to the drive take no time, because 4.3BSD's
// boot block writes the next register straight after them.
func (c *Controller) start() {
	c.r.Errors = 0
	c.request.Set(false)
	d, message := c.selected(), c.r.DiskAddress
	switch f := c.function(); {
	case f == noOperation:
		c.finish(0)
	case f == getStatus && d != nil && message&messageBits == statusMessage:
		if message&resetFaults != 0 {
			d.faults = 0
		}
		c.fillSilo(d.status())
		c.finish(0)
	case f == seek && d.loaded() && message&messageBits == seekMessage:
		d.seek(c.adaptor.Now(), message)
		c.finish(0)
	case f == getStatus || f == seek:
		c.finish(incomplete)
	case !d.loaded():
		c.refuse(incomplete, c.adaptor.Now()+timeout)
	default:
		c.startOnTrack(d)
	}
}

// seek moves the arm by a difference, as far as the guard band at either edge.
func (d *Drive) seek(now sbi.Cycle, message uint16) {
	distance, head := int(message>>cylinderShift), message>>seekHeadShift&1
	if message&seekInward == 0 {
		distance = -distance
	}
	if distance != 0 || head != d.head {
		// The servo follows the selected head, so a change of head takes as long as a short seek.
		d.Seek(now, min(max(d.Arm()+distance, 0), d.Kind.Cylinders-1), d.Kind.SeekMin)
		d.head = head
	}
}

// startOnTrack starts a command that reads or writes the track that the heads are on, or are going to.
func (c *Controller) startOnTrack(d *Drive) {
	f, settled := c.function(), d.Settled(c.adaptor.Now())
	sector := uint8(c.r.DiskAddress & sectorBits)
	if f == writeData && d.WriteLocked() {
		d.faults |= writeGateError
	}
	switch {
	case f != readHeader && d.faults != 0:
		c.refuse(driveError, settled)
		return
	case f == readHeader || f == readUnchecked:
		sector = d.nextSector(settled)
	case c.r.DiskAddress&^sectorBits != d.track() || sector >= sectorsPerTrack:
		c.refuse(headerNotFound, settled+timeout)
		return
	}
	c.r.Busy, c.r.Sector, c.r.Refusal = true, sector, 0
	start := d.arrival(settled, sector)
	end := start + headerTime
	if f != readHeader {
		n := c.length()
		end = c.adaptor.Reserve(n, f >= readData, start, start+sbi.Cycle(sectors(n))*d.sectorTime())
	}
	d.Occupy(end-settled, d.Arm())
	c.done.At(end)
}

func (c *Controller) refuse(errors uint16, at sbi.Cycle) {
	c.r.Busy, c.r.Refusal = true, errors
	c.done.At(at)
}

func sectors(n int) int { return (n + sectorSize - 1) / sectorSize }

// wanted returns the bytes that the word count asks for.
func (c *Controller) wanted() int { return 2 * (1<<16 - int(c.r.Silo[0])) }

// length returns the bytes that a transfer will move. It cannot go on to the next track.
func (c *Controller) length() int {
	return min(c.wanted(), (sectorsPerTrack-int(c.r.Sector))*sectorSize)
}

// complete ends the command in progress.
func (c *Controller) complete() {
	switch d := c.selected(); {
	case c.r.Refusal != 0:
		c.finish(c.r.Refusal)
	case !d.loaded() || c.function() == writeData && d.WriteLocked(): // a snapshot was resumed with another pack
		c.finish(incomplete)
	case c.function() == readHeader:
		address := d.track() | uint16(c.r.Sector)
		c.r.Silo = [3]uint16{address, 0, headerCRC(address)}
		c.finish(0)
	default:
		c.finish(c.transfer(d))
	}
}

// headerCRC returns the CRC-16 of a header's address and the zero word that follows it.
func headerCRC(address uint16) uint16 {
	const polynomial = 0o120001
	crc := address
	for range 32 {
		crc = crc>>1 ^ crc&1*polynomial
	}
	return crc
}

// transfer moves the data, and returns the errors.
func (c *Controller) transfer(d *Drive) uint16 {
	t := cartridge.Transfer{
		Offset: d.offset(c.r.Sector), Bytes: c.length(), SectorSize: sectorSize,
		Memory: c.adaptor, Address: uba.Addr(c.r.Control&extensionBits>>extensionShift)<<16 | uba.Addr(c.r.BusAddress),
	}
	if f := c.function(); f == writeData {
		t.Operation = cartridge.Write
	} else if f == writeCheck {
		t.Operation = cartridge.Compare
	}
	wanted := c.wanted()
	n, outcome := d.Move(t)
	next := t.Address + uba.Addr(n)
	c.r.BusAddress, c.r.Control = uint16(next), c.r.Control&^extensionBits|uint16(next>>16)<<extensionShift&extensionBits
	c.r.DiskAddress += uint16(sectors(n))
	c.fillSilo(c.r.Silo[0] + uint16(n/2))
	switch {
	case outcome == cartridge.NoMemory:
		return noMemory
	case outcome == cartridge.Failed && t.Operation == cartridge.Write:
		d.faults |= writeDataError
		return driveError
	case outcome != cartridge.Complete:
		return dataCRC
	case n < wanted:
		return headerNotFound
	}
	return 0
}

func (c *Controller) finish(errors uint16) {
	c.done.Cancel()
	c.r.Busy, c.r.Errors = false, errors
	c.request.Set(c.r.Control&interruptEnable != 0)
}
