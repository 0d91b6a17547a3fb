package rp

import (
	"github.com/vax11/vax11/devices/drive"
	"github.com/vax11/vax11/mba"
	"github.com/vax11/vax11/sbi"
)

// start carries out the command in s.Function. Commands that only set registers take no time,
// because 32V writes the next register straight after them.
func (d *Drive) start() {
	f := d.s.Function
	switch {
	case f == mba.DriveClear || f == release:
		d.Clear()
		return
	case f.Transfers():
		d.startTransfer()
		return
	case d.failed():
		d.port.RaiseAttention()
		return
	}
	d.port.ClearAttention()
	switch f {
	case mba.NoOperation:
	case mba.ReadInPreset:
		d.s.Address, d.s.Cylinder, d.s.Offset = 0, 0, 0
		d.s.Flags &^= offsetMode | lastSector
		fallthrough
	case packAcknowledge:
		if d.online() {
			d.s.Flags |= volumeValid
		}
	case mba.Unload:
		if d.kind.Controller == drive.RM {
			d.Fault(mba.IllegalFunction)
		} else {
			d.s.Unloaded, d.s.Flags = true, 0
		}
	case seek, search, recalibrate, offset, returnToCentre:
		d.startPositioning()
	default:
		d.Fault(mba.IllegalFunction)
	}
}

func (d *Drive) startPositioning() {
	f := d.s.Function
	block, valid := d.block()
	switch {
	case !d.online():
		d.Fault(mba.Unsafe)
		return
	case !valid && (f == seek || f == search):
		d.Fault(invalidAddress)
		return
	case f == offset && d.kind.Controller == drive.RM:
		// An RM only notes the mode, and VMS starts a transfer in its next few instructions.
		d.s.Flags |= offsetMode
		d.port.RaiseAttention()
		return
	}
	end := d.port.Now() + mba.CommandTime
	d.s.Flags &^= offsetMode
	switch f {
	case seek:
		end += d.moveArm(int(d.s.Cylinder))
	case search:
		end = d.kind.Arrival(end+d.moveArm(int(d.s.Cylinder)), int(block%int64(d.kind.Sectors)))
	case recalibrate:
		end += d.moveArm(0) + offsetTime
	case offset:
		d.s.Flags |= offsetMode
		end += offsetTime
	case returnToCentre:
		end += offsetTime
	}
	d.busyUntil(end)
}

// moveArm moves the arm to a cylinder, and returns how long that takes.
func (d *Drive) moveArm(cylinder int) sbi.Cycle {
	t := d.kind.SeekTime(d.s.Arm, cylinder)
	if cylinder != d.s.Arm {
		d.s.Usage.Seeks++
	}
	d.s.Arm = cylinder
	return t
}

func (d *Drive) busyUntil(end sbi.Cycle) {
	d.s.Busy = true
	d.s.Usage.Busy += end - d.port.Now()
	d.done.At(end)
}

// complete ends the command in progress.
func (d *Drive) complete() {
	transfer := d.s.Function.Transfers()
	switch {
	case !d.online():
		d.s.Errors |= mba.Unsafe
	case transfer && d.s.Refused:
		d.s.Errors |= d.s.Refusal
	case transfer:
		d.transfer()
	}
	d.Stop()
	if !transfer || d.failed() {
		d.port.RaiseAttention()
	}
	if transfer {
		d.port.Finish(d.failed())
	}
}

// block returns the block that the address registers name, if there is one.
func (d *Drive) block() (block int64, valid bool) {
	cylinder, track, sector := int(d.s.Cylinder), int(d.s.Address>>8), int(d.s.Address&0xFF)
	return int64((cylinder*d.kind.Tracks+track)*d.kind.Sectors + sector),
		cylinder < d.kind.Cylinders && track < d.kind.Tracks && sector < d.kind.Sectors
}

// locate returns the values of the address registers that name a block.
func (d *Drive) locate(block int64) (cylinder, address uint16) {
	track, sector := block/int64(d.kind.Sectors)%int64(d.kind.Tracks), block%int64(d.kind.Sectors)
	return uint16(d.kind.Cylinder(block)), uint16(track<<8 | sector)
}
