package rl11

import (
	"fmt"

	"github.com/vax11/vax11/devices"
	"github.com/vax11/vax11/devices/cartridge"
	"github.com/vax11/vax11/devices/drive"
	"github.com/vax11/vax11/sbi"
)

// A sector is half of a block of the image.
const (
	sectorSize      = 256
	sectorsPerTrack = 40
)

// The bits of a drive's status.
const (
	stateSeeking   = 4
	stateLockedOn  = 5
	brushesHome    = 1 << 3
	headsOut       = 1 << 4
	coverOpen      = 1 << 5
	headShift      = 6 // here, and in a disk address
	typeRL02       = 1 << 7
	volumeCheck    = 1 << 9
	writeGateError = 1 << 10
	writeLocked    = 1 << 13
	writeDataError = 1 << 15
)

// The fields of a disk address, and of a header.
const (
	sectorBits    = 1<<headShift - 1
	cylinderShift = 7
)

// DriveState is a drive in a snapshot.
type DriveState struct {
	Mechanism    cartridge.State
	Head, Faults uint16
}

// Drive is an RL01 or an RL02.
type Drive struct {
	cartridge.Drive
	controller *Controller
	head       uint16
	faults     uint16 // the bits of the status that stay until a reset
}

// AddDrive connects an empty drive.
func (c *Controller) AddDrive(unit int, kind *drive.Disk) *Drive {
	d := &Drive{controller: c}
	// A drive does not interrupt when its seek ends: the driver polls, or gives the next command.
	d.Kind, d.Motion = kind, c.adaptor.NewEvent(fmt.Sprintf("rl11 seek %d", unit), func() {})
	c.drives[unit] = d
	return d
}

// Mount spins up a pack, in place of any other. The drive has an error until it is reset, so
// that the driver learns of the change.
func (d *Drive) Mount(pack devices.Disk) {
	d.Unmount()
	d.Pack, d.faults = pack, volumeCheck
}

// Unmount takes the pack out. A command in progress fails.
func (d *Drive) Unmount() {
	d.Eject()
	d.head, d.faults = 0, 0
	if c := d.controller; c.r.Busy && c.selected() == d {
		c.finish(incomplete)
	}
}

// loaded reports whether there is a drive, with a pack in it.
func (d *Drive) loaded() bool { return d != nil && d.Pack != nil }

func (d *Drive) status() uint16 {
	v := brushesHome | d.head<<headShift | d.faults
	switch {
	case d.Pack == nil:
		v |= coverOpen
	case d.Motion.Pending():
		v |= headsOut | stateSeeking
	default:
		v |= headsOut | stateLockedOn
	}
	if d.Kind == drive.RL02 {
		v |= typeRL02
	}
	if d.WriteLocked() {
		v |= writeLocked
	}
	return v
}

// track returns the disk address of the first sector under the selected head.
func (d *Drive) track() uint16 { return uint16(d.Arm())<<cylinderShift | d.head<<headShift }

// offset returns where a sector of that track is in the image.
func (d *Drive) offset(sector uint8) int64 {
	return (int64(d.track()>>headShift)*sectorsPerTrack + int64(sector)) * sectorSize
}

func (d *Drive) sectorTime() sbi.Cycle { return d.Kind.Turn() / sectorsPerTrack }

// nextSector returns the first sector to reach the head from t on.
func (d *Drive) nextSector(t sbi.Cycle) uint8 {
	return uint8((t + d.sectorTime() - 1) / d.sectorTime() % sectorsPerTrack)
}

// arrival returns the first time from t on at which a sector reaches the head.
func (d *Drive) arrival(t sbi.Cycle, sector uint8) sbi.Cycle {
	after := sbi.Cycle(sector) * d.sectorTime()
	return d.Kind.Arrival(t-after, 0) + after
}
