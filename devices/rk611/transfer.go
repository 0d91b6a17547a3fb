package rk611

import (
	"encoding/binary"

	"github.com/vax11/vax11/devices/cartridge"
	"github.com/vax11/vax11/devices/drive"
	"github.com/vax11/vax11/sbi"
	"github.com/vax11/vax11/uba"
)

// headerTime is how long a header takes to pass the head.
const headerTime = 70 * sbi.Microsecond

func (c *Controller) track() int  { return int(c.r.DiskAddress >> 8) }
func (c *Controller) sector() int { return int(c.r.DiskAddress & 0xFF) }

// trackStart returns the first block of the track that the address registers name.
func (c *Controller) trackStart(d *Drive) int64 {
	return int64((int(c.r.Cylinder)*d.Kind.Tracks + c.track()) * d.Kind.Sectors)
}

func (c *Controller) busAddress() uba.Addr {
	return uba.Addr(c.r.Control&extensionBits>>extensionShift)<<16 | uba.Addr(c.r.BusAddress)
}

// wanted returns the bytes that the word count asks for.
func (c *Controller) wanted() int { return 2 * (1<<16 - int(c.r.WordCount)) }

func sectors(n int) int64 { return int64(n+drive.SectorSize-1) / drive.SectorSize }

// plan returns the first block of a transfer of data, its length, and the error that cuts it short, if any.
func (c *Controller) plan(d *Drive) (block int64, n int, errors uint16) {
	block, n = c.trackStart(d)+int64(c.sector()), c.wanted()
	if left := d.Kind.Blocks - block; sectors(n) > left {
		n, errors = int(left)*drive.SectorSize, overflow
	}
	for i := int64(0); i < sectors(n) && len(d.e.Headers) > 0; i++ {
		if e := d.headerError(block + i); e != 0 {
			return block, int(i) * drive.SectorSize, e
		}
	}
	return block, n, errors
}

// startTransfer seeks if need be, and schedules complete for when the last word will have moved.
func (c *Controller) startTransfer(d *Drive) {
	f, settled, cylinder := c.function(), d.Settled(c.adaptor.Now()), int(c.r.Cylinder)
	var end sbi.Cycle
	switch onCylinder := settled + d.Kind.SeekTime(d.Arm(), cylinder); f {
	case readHeader:
		each := d.Kind.SectorTime()
		end = (onCylinder+each-1)/each*each + headerTime
	case writeHeaders:
		end = d.Kind.Arrival(onCylinder, 0) + d.Kind.Turn()
	default:
		block, n, _ := c.plan(d)
		start, last := d.Kind.Access(settled, d.Arm(), block, sectors(n))
		end = c.adaptor.Reserve(n, f == readData, start, last)
		cylinder = d.Kind.Cylinder(block + max(sectors(n), 1) - 1)
	}
	if f == writeData || f == writeHeaders {
		d.e.Offset = false
	}
	d.Occupy(end-settled, cylinder)
	c.r.Busy = true
	c.done.At(end)
}

// complete ends the transfer in progress.
func (c *Controller) complete() {
	// It is checked again, since it may have come from a snapshot that was resumed with another pack.
	switch d := c.selected(); {
	case d == nil || c.function() < readData || c.refusal(d) != 0:
		c.finish(unsafe)
	case c.function() == readHeader:
		passing := int64(c.adaptor.Now() % d.Kind.Turn() / d.Kind.SectorTime())
		c.r.Silo, c.r.SiloWords = d.header(c.trackStart(d)+passing), uint8(len(c.r.Silo))
		c.finish(0)
	case c.function() == writeHeaders:
		c.format(d)
		c.finish(0)
	default:
		c.finish(c.transfer(d))
	}
}

// format writes the headers of one track.
func (c *Controller) format(d *Drive) {
	size := binary.Size(Header{})
	data := make([]byte, min(c.wanted(), size*d.Kind.Sectors))
	n := c.memory().Fetch(c.busAddress(), data) &^ 1
	c.r.Control2 |= bit(n < len(data), noMemory)
	c.advance(n)
	for i := range n / size {
		var h Header
		_, _ = binary.Decode(data[i*size:], binary.LittleEndian, &h) // there is room for one
		d.setHeader(c.trackStart(d)+int64(i), h)
	}
}

// transfer moves the data, and returns the errors. The address registers are left at the next sector.
func (c *Controller) transfer(d *Drive) uint16 {
	block, length, errors := c.plan(d)
	t := cartridge.Transfer{
		Offset: block * drive.SectorSize, Bytes: length, SectorSize: drive.SectorSize,
		Memory: c.memory(), Address: c.busAddress(),
	}
	if f := c.function(); f == writeData {
		t.Operation = cartridge.Write
	} else if f == writeCheck {
		t.Operation = cartridge.Compare
	}
	n, outcome := d.Move(t)
	c.advance(n)
	cylinder, track, sector := d.locate(block + sectors(n))
	c.r.Cylinder, c.r.DiskAddress = cylinder, track<<8|sector
	switch outcome {
	case cartridge.Complete:
		return errors
	case cartridge.NoMemory:
		c.r.Control2 |= noMemory
	case cartridge.Different:
		c.r.Control2 |= writeCheckError
	case cartridge.Flawed:
		c.r.ECCPosition, c.r.ECCPattern = cartridge.FlawBit+1, cartridge.FlawPattern
		return dataCheck
	case cartridge.Failed:
		if t.Operation == cartridge.Write {
			return unsafe
		}
		return dataCheck | hardECC
	}
	return 0
}

// advance counts n bytes as moved.
func (c *Controller) advance(n int) {
	c.r.WordCount += uint16(n / 2)
	if c.r.Control2&holdAddress == 0 {
		next := c.busAddress() + uba.Addr(n)
		c.r.BusAddress, c.r.Control = uint16(next), c.r.Control&^extensionBits|uint16(next>>16)<<extensionShift&extensionBits
	}
}

func (c *Controller) memory() cartridge.Memory {
	if c.r.Control2&holdAddress != 0 {
		return oneWord{c.adaptor}
	}
	return c.adaptor
}

// oneWord is memory as a transfer sees it when the bus address does not advance.
type oneWord struct{ memory cartridge.Memory }

func (w oneWord) Fetch(ua uba.Addr, p []byte) int { return eachWord(w.memory.Fetch, ua, p) }
func (w oneWord) Store(ua uba.Addr, p []byte) int { return eachWord(w.memory.Store, ua, p) }

func eachWord(move func(uba.Addr, []byte) int, ua uba.Addr, p []byte) (n int) {
	for n < len(p) && move(ua, p[n:n+2]) == 2 {
		n += 2
	}
	return n
}
