package drive

import (
	"math"
	"slices"

	"github.com/vax11/vax11/formats/disk"
	"github.com/vax11/vax11/sbi"
)

// SectorSize is the number of data bytes in a sector of any of these disks.
const SectorSize = disk.SectorSize

// Disk is a type of disk drive: the geometry of its pack, and its electronics and mechanics.
type Disk struct {
	*disk.Type
	Controller Controller
	// Code is the low nine bits of the MASSBUS type register, or the MSCP model.
	Code uint16
	// Media is the MSCP media type identifier.
	Media     uint32
	Removable bool

	RPM                          int
	SeekMin, SeekMean, SeekLimit sbi.Cycle // one cylinder, the average, and all of them
}

const ms = sbi.Millisecond

// The types of disk.
var (
	RP05 = &Disk{
		Type: disk.RP05, Controller: RP, Code: 0o21, Removable: true,
		RPM: 3600, SeekMin: 10 * ms, SeekMean: 30 * ms, SeekLimit: 55 * ms,
	}
	RP06 = &Disk{
		Type: disk.RP06, Controller: RP, Code: 0o22, Removable: true,
		RPM: 3600, SeekMin: 10 * ms, SeekMean: 30 * ms, SeekLimit: 55 * ms,
	}
	RP07 = &Disk{
		Type: disk.RP07, Controller: RM, Code: 0o42,
		RPM: 3633, SeekMin: 5 * ms, SeekMean: 23 * ms, SeekLimit: 46 * ms,
	}
	RM03 = &Disk{
		Type: disk.RM03, Controller: RM, Code: 0o24, Removable: true,
		RPM: 3600, SeekMin: 6 * ms, SeekMean: 30 * ms, SeekLimit: 55 * ms,
	}
	RM05 = &Disk{
		Type: disk.RM05, Controller: RM, Code: 0o27, Removable: true,
		RPM: 3600, SeekMin: 6 * ms, SeekMean: 30 * ms, SeekLimit: 55 * ms,
	}
	RM80 = &Disk{
		Type: disk.RM80, Controller: RM, Code: 0o26,
		RPM: 3600, SeekMin: 6 * ms, SeekMean: 25 * ms, SeekLimit: 50 * ms,
	}
	RA60 = &Disk{
		Type: disk.RA60, Controller: UDA50, Code: 4, Media: 0x22A4103C, Removable: true,
		RPM: 3600, SeekMin: 7 * ms, SeekMean: 42 * ms, SeekLimit: 75 * ms,
	}
	RA80 = &Disk{
		Type: disk.RA80, Controller: UDA50, Code: 1, Media: 0x25641050,
		RPM: 3600, SeekMin: 6 * ms, SeekMean: 25 * ms, SeekLimit: 50 * ms,
	}
	RA81 = &Disk{
		Type: disk.RA81, Controller: UDA50, Code: 5, Media: 0x25641051,
		RPM: 3600, SeekMin: 6 * ms, SeekMean: 28 * ms, SeekLimit: 50 * ms,
	}

	disks = []*Disk{RP05, RP06, RP07, RM03, RM05, RM80, RA60, RA80, RA81}
)

// Disks returns every type of disk.
func Disks() []*Disk { return slices.Clone(disks) }

// DiskNamed returns the type with that name, in either case, or nil.
func DiskNamed(name string) *Disk { return named(disks, name) }

// Cylinder returns the cylinder that holds a block.
func (d *Disk) Cylinder(block int64) int { return int(block / int64(d.Tracks*d.Sectors)) }

// SeekTime returns how long the arm takes between two cylinders.
//
// An arm accelerates and then coasts, so the curve is a square root plus a
// line. Between random cylinders the distance, as a fraction of the longest,
// averages 1/3 and its root 8/15; that and the two ends fix both terms.
func (d *Disk) SeekTime(from, to int) sbi.Cycle {
	if from == to {
		return 0
	}
	x := float64(max(from-to, to-from)-1) / float64(d.Cylinders-2)
	span := d.SeekLimit - d.SeekMin
	root := 5*(d.SeekMean-d.SeekMin) - 5*span/3
	return d.SeekMin + sbi.Cycle(float64(root)*math.Sqrt(x)) + sbi.Cycle(float64(span-root)*x)
}

// Turn returns the time of one revolution, rounded so that sectors are equal.
func (d *Disk) Turn() sbi.Cycle { return d.SectorTime() * sbi.Cycle(d.Sectors) }

// SectorTime returns how long a sector and its gap take to pass the head.
func (d *Disk) SectorTime() sbi.Cycle {
	perMinute := sbi.Cycle(d.RPM * d.Sectors)
	return (60*sbi.Second + perMinute/2) / perMinute
}

// Arrival returns the first time from t on at which a sector reaches the head.
// Every spindle is at sector 0 at time 0.
func (d *Disk) Arrival(t sbi.Cycle, sector int) sbi.Cycle {
	turn := d.Turn()
	return t + (sbi.Cycle(sector)*d.SectorTime()-t%turn+turn)%turn
}

// Access times a transfer of n sectors from block, asked for at t with the arm
// on a cylinder. It returns when data begins to flow and when it ends. Changing
// heads is free; each further cylinder costs a seek and the wait for sector 0.
func (d *Disk) Access(t sbi.Cycle, arm int, block, n int64) (start, end sbi.Cycle) {
	perCylinder := int64(d.Tracks * d.Sectors)
	start = d.Arrival(t+d.SeekTime(arm, d.Cylinder(block)), int(block%int64(d.Sectors)))
	steps := sbi.Cycle((block%perCylinder + max(n, 1) - 1) / perCylinder)
	return start, start + sbi.Cycle(n)*d.SectorTime() + steps*d.Arrival(d.SeekMin, 0)
}
