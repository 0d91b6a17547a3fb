// Package rp is the MASSBUS disks: the RP05, RP06, RP07, RM03, RM05 and RM80.
//
// Modelled: every command, with its seek, rotation and transfer time; the
// look-ahead register; sector headers, so that a pack can be formatted and have
// sectors marked bad; and correctable ECC errors, on demand.
//
// Not modelled: a second port, 18-bit format, diagnostic mode, the RM80's skip
// sectors and the RP07's track descriptors. An image has no room for headers,
// so any but the standard ones are forgotten when the pack is taken out.
package rp

import (
	"fmt"
	"maps"

	"github.com/vax11/vax11/devices"
	"github.com/vax11/vax11/devices/drive"
	"github.com/vax11/vax11/mba"
	"github.com/vax11/vax11/sbi"
)

// The registers beyond those of every MASSBUS drive.
const (
	regAddress   mba.Reg = 5 // track and sector
	regLookAhead mba.Reg = 7
	regOffset    mba.Reg = 9
	regCylinder  mba.Reg = 10
	regCurrent   mba.Reg = 11 // the arm's cylinder, or an RM's holding register
	regError2    mba.Reg = 12 // an RM's second maintenance register
	regError3    mba.Reg = 13 // an RM's second error register
	regPosition  mba.Reg = 14 // where an ECC error is
	regPattern   mba.Reg = 15 // and which bits are wrong
)

// The commands beyond those of every MASSBUS drive.
const (
	seek            mba.Function = 0o04
	recalibrate     mba.Function = 0o06
	release         mba.Function = 0o12
	offset          mba.Function = 0o14
	returnToCentre  mba.Function = 0o16
	packAcknowledge mba.Function = 0o22
	search          mba.Function = 0o30
	checkHeaders    mba.Function = 0o52
	writeHeaders    mba.Function = 0o62
	readHeaders     mba.Function = 0o72
)

// Bits of the status, error, offset and type registers.
const (
	lastSector  = 1 << 10
	volumeValid = 1 << 6
	offsetMode  = 1 << 0

	dataCheck      = 1 << 15
	writeLockError = 1 << 11
	invalidAddress = 1 << 10
	overflow       = 1 << 9
	headerCompare  = 1 << 7
	hardECC        = 1 << 6
	formatError    = 1 << 4
	badSector      = 1 << 15 // in regError3

	format16      = 1 << 12
	inhibitECC    = 1 << 11
	inhibitHeader = 1 << 10
	offsetBits    = 0o17377

	movingHead = 1 << 13
)

const (
	addressBits  = 0x3F3F
	cylinderBits = 0x3FF

	// offsetTime is how long the heads take to move off the track's centre, or back.
	offsetTime = 10 * sbi.Millisecond
)

// State is a drive in a snapshot.
type State struct {
	Function mba.Function
	Busy     bool
	// Refused marks a transfer that could not start, and Refusal is the error bits that it will end
	// with.
	Refusal uint16
	Refused bool

	Flags                                  uint16 // the latched bits of the status register
	Errors, Errors3, Maintenance, Holding  uint16
	Address, Cylinder, Offset, ECCPosition uint16
	ECCPattern                             uint16
	Arm                                    int
	Unloaded                               bool

	Headers map[int64]Header // those that are not standard, by block
	Flaws   drive.Flaws
	Usage   drive.Usage
}

// Drive is one disk drive.
type Drive struct {
	devices.Reporter
	s    State
	kind *drive.Disk
	port mba.Port
	done *sbi.Event
	pack devices.Disk
}

// New connects an empty drive of an RP or RM type.
func New(a *mba.Adaptor, unit int, kind *drive.Disk) *Drive {
	d := &Drive{kind: kind}
	d.port = a.Connect(unit, d)
	d.done = d.port.NewEvent("done", d.complete)
	return d
}

// Usage returns what the drive has done.
func (d *Drive) Usage() drive.Usage { return d.s.Usage }

// Mount spins up a pack, in place of any other.
func (d *Drive) Mount(pack devices.Disk) {
	d.Unmount()
	d.pack = pack
	d.port.RaiseAttention()
}

// Unmount takes the pack out. A command in progress fails.
func (d *Drive) Unmount() {
	if d.pack == nil {
		return
	}
	d.pack = nil
	if d.s.Busy {
		d.complete()
	}
	d.s.Flags, d.s.Arm, d.s.Unloaded = 0, 0, false
	d.s.Headers, d.s.Flaws = nil, drive.Flaws{}
	d.port.RaiseAttention()
}

// Snapshot returns the drive's state.
func (d *Drive) Snapshot() State { return d.s.clone() }

// Restore takes the state of a drive of the same type, after Mount.
func (d *Drive) Restore(s State) error {
	if s.Arm < 0 || s.Arm >= d.kind.Cylinders {
		return fmt.Errorf("an %s has no cylinder %d", d.kind, s.Arm)
	}
	d.s = s.clone()
	return nil
}

func (s State) clone() State {
	s.Headers, s.Flaws = maps.Clone(s.Headers), s.Flaws.Clone()
	return s
}

func (d *Drive) online() bool { return d.pack != nil && !d.s.Unloaded }
func (d *Drive) failed() bool { return d.s.Errors|d.s.Errors3 != 0 }

func (d *Drive) status() uint16 {
	ds := d.port.Status(d.s.Busy, d.failed()) | d.s.Flags
	if d.online() {
		ds |= mba.Online
		if d.pack.ReadOnly() {
			ds |= mba.WriteLocked
		}
	}
	if d.s.Busy && !d.s.Function.Transfers() {
		ds |= mba.Positioning
	}
	return ds
}

// lookAhead returns the sector under the head and, in an RP, which quarter of it.
func (d *Drive) lookAhead() uint16 {
	quarters := uint16(d.port.Now() % d.kind.Turn() * 4 / d.kind.SectorTime())
	if d.kind.Controller == drive.RM {
		quarters &^= 3
	}
	return quarters << 4
}

// Register implements mba.Drive.
func (d *Drive) Register(r mba.Reg) (uint16, bool) {
	switch r {
	case mba.DS:
		return d.status(), true
	case mba.CS1:
		return d.s.Function.Control(d.s.Busy), true
	case mba.ER1:
		return d.s.Errors, true
	case mba.MR:
		return d.s.Maintenance, true
	case regAddress:
		return d.s.Address, true
	case mba.DT:
		return movingHead | d.kind.Code, true
	case regLookAhead:
		return d.lookAhead(), true
	case mba.SN:
		return uint16(d.port.Unit() + 1), true
	case regOffset:
		return d.s.Offset, true
	case regCylinder:
		return d.s.Cylinder, true
	case regCurrent:
		if d.kind.Controller == drive.RM {
			return ^d.s.Holding, true
		}
		return uint16(d.s.Arm), true
	case regError3:
		return d.s.Errors3, true
	case regPosition:
		return d.s.ECCPosition, true
	case regPattern:
		return d.s.ECCPattern, true
	}
	return 0, r == regError2
}

// SetRegister implements mba.Drive.
func (d *Drive) SetRegister(r mba.Reg, v uint16) {
	if r == mba.MR {
		d.s.Maintenance = v
		return
	}
	if d.s.Busy {
		d.Fault(mba.ModifyRefused)
		return
	}
	d.s.Holding = v
	switch r {
	case mba.CS1:
		d.s.Function = mba.FunctionOf(v)
		if v&mba.Go != 0 {
			d.start()
		}
	case mba.ER1:
		d.s.Errors = v
	case regAddress:
		d.s.Address = v & addressBits
		d.s.Flags &^= lastSector
	case regOffset:
		d.s.Offset = v & offsetBits
	case regCylinder:
		d.s.Cylinder = v & cylinderBits
	}
}

// Fault implements mba.Drive. A busy drive raises attention only when its command ends.
func (d *Drive) Fault(errors uint16) {
	d.s.Errors |= errors
	if !d.s.Busy {
		d.port.RaiseAttention()
	}
}

// Stop implements mba.Drive.
func (d *Drive) Stop() {
	d.done.Cancel()
	d.s.Busy = false
}

// Clear implements mba.Drive. The disk address and volume-valid stay.
func (d *Drive) Clear() {
	d.s.Errors, d.s.Errors3, d.s.Maintenance, d.s.ECCPosition, d.s.ECCPattern = 0, 0, 0, 0, 0
	d.port.ClearAttention()
}
