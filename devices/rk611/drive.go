package rk611

import (
	"fmt"
	"maps"
	"math/bits"

	"github.com/vax11/vax11/devices"
	"github.com/vax11/vax11/devices/cartridge"
	"github.com/vax11/vax11/devices/drive"
)

// The bits of the drive status register.
const (
	available    = 1 << 0
	offsetMode   = 1 << 2
	volumeValid  = 1 << 6
	driveReady   = 1 << 7
	typeRK07     = 1 << 8
	writeLocked  = 1 << 11
	positioning  = 1 << 13
	hasAttention = 1 << 14
	statusValid  = 1 << 15
)

// Header is what precedes a sector's data: the cylinder; the track, the sector
// and two flags that say that it is good; and the exclusive or of those words.
type Header [3]uint16

const (
	headerTrackShift = 5
	goodSector       = 3 << 14
)

// Electronics is what a drive remembers.
type Electronics struct {
	Attention, VolumeValid, Offset, Unloaded bool

	Headers map[int64]Header // those that are not standard, by block
}

func (e Electronics) clone() Electronics {
	e.Headers = maps.Clone(e.Headers)
	return e
}

// DriveState is a drive in a snapshot.
type DriveState struct {
	Mechanism   cartridge.State
	Electronics Electronics
}

// Drive is an RK06 or an RK07.
type Drive struct {
	cartridge.Drive
	controller *Controller
	unit       int
	e          Electronics
}

// AddDrive connects an empty drive.
func (c *Controller) AddDrive(unit int, kind *drive.Disk) *Drive {
	d := &Drive{controller: c, unit: unit}
	d.Kind, d.Motion = kind, c.adaptor.NewEvent(fmt.Sprintf("rk611 seek %d", unit), d.raiseAttention)
	c.drives[unit] = d
	return d
}

// Mount spins up a pack, in place of any other. The driver must acknowledge it.
func (d *Drive) Mount(pack devices.Disk) {
	d.Unmount()
	d.Pack = pack
	d.raiseAttention()
}

// Unmount takes the pack out. A transfer in progress fails.
func (d *Drive) Unmount() {
	if d.Pack == nil {
		return
	}
	d.Eject()
	d.e = Electronics{}
	if c := d.controller; c.r.Busy && c.selected() == d {
		c.finish(unsafe)
	}
	d.raiseAttention()
}

func (d *Drive) raiseAttention() {
	d.e.Attention = true
	d.controller.interrupt()
}

func (d *Drive) spinning() bool { return d.Pack != nil && !d.e.Unloaded }

// status is zero if there is no drive.
func (d *Drive) status() uint16 {
	if d == nil {
		return 0
	}
	moving := d.Motion.Pending()
	return statusValid | available | bit(d.Kind == drive.RK07, typeRK07) |
		bit(d.spinning() && !moving, driveReady) | bit(moving, positioning) | bit(d.WriteLocked(), writeLocked) |
		bit(d.e.VolumeValid, volumeValid) | bit(d.e.Offset, offsetMode) | bit(d.e.Attention, hasAttention)
}

// messages returns one of the four pairs of words in which a drive describes itself, each with odd
// parity. Drivers only log them.
func (d *Drive) messages(pair, diskAddress uint16) (a, b uint16) {
	const (
		shared                          = volumeValid | driveReady | typeRK07 | writeLocked | positioning | hasAttention
		isAvailable, isOffset, spindle  = 1 << 5, 1 << 10, 1 << 12
		servo, headsHome, brushesHome   = 1 << 4, 1 << 5, 1 << 6
		doorAndCartridge, upToSpeed     = 3 << 7, 1 << 9
		serialShift, fieldShift, headAt = 3, 4, 9
	)
	switch pair {
	case 0:
		a = d.status()&shared | isAvailable | bit(d.e.Offset, isOffset) | bit(d.spinning(), spindle)
	case 1:
		a = brushesHome | bit(d.Pack != nil, doorAndCartridge) | bit(d.spinning(), servo|upToSpeed) | bit(!d.spinning(), headsHome)
	case 2:
		b = uint16(d.Arm()) << fieldShift
	default:
		a, b = uint16(d.unit+1)<<serialShift, diskAddress&0xFF<<fieldShift|1<<(headAt+diskAddress>>8&3)
	}
	withParity := func(v uint16) uint16 { return v | bit(bits.OnesCount16(v)%2 == 0, 1<<15) }
	return withParity(a | uint16(d.unit)), withParity(b | pair)
}

// locate returns the values of the cylinder and disk address registers that name a block.
func (d *Drive) locate(block int64) (cylinder, track, sector uint16) {
	sectors := int64(d.Kind.Sectors)
	return uint16(d.Kind.Cylinder(block)), uint16(block / sectors % int64(d.Kind.Tracks)), uint16(block % sectors)
}

func (d *Drive) standardHeader(block int64) Header {
	cylinder, track, sector := d.locate(block)
	second := goodSector | track<<headerTrackShift | sector
	return Header{cylinder, second, cylinder ^ second}
}

func (d *Drive) header(block int64) Header {
	if h, ok := d.e.Headers[block]; ok {
		return h
	}
	return d.standardHeader(block)
}

func (d *Drive) setHeader(block int64, h Header) {
	if h == d.standardHeader(block) {
		delete(d.e.Headers, block)
		return
	}
	if d.e.Headers == nil {
		d.e.Headers = make(map[int64]Header)
	}
	d.e.Headers[block] = h
}

// headerError returns the error with which a block's header stops a transfer, if any.
func (d *Drive) headerError(block int64) uint16 {
	switch h, want := d.header(block), d.standardHeader(block); {
	case h[0] != want[0] || h[1]|goodSector != want[1]:
		return incomplete
	case h[2] != h[0]^h[1]:
		return headerCheck
	case h != want:
		return badSector
	}
	return 0
}
