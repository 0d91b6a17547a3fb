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
	RK06 = &Disk{
		Type: disk.RK06, Controller: RK611, Removable: true,
		RPM: 2400, SeekMin: 8 * ms, SeekMean: 38 * ms, SeekLimit: 75 * ms,
	}
	RK07 = &Disk{
		Type: disk.RK07, Controller: RK611, Removable: true,
		RPM: 2400, SeekMin: 7 * ms, SeekMean: 37 * ms, SeekLimit: 71 * ms,
	}
	RL01 = &Disk{
		Type: disk.RL01, Controller: RL11, Removable: true,
		RPM: 2400, SeekMin: 15 * ms, SeekMean: 55 * ms, SeekLimit: 100 * ms,
	}
	RL02 = &Disk{
		Type: disk.RL02, Controller: RL11, Removable: true,
		RPM: 2400, SeekMin: 15 * ms, SeekMean: 55 * ms, SeekLimit: 100 * ms,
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
	RA70 = &Disk{
		Type: disk.RA70, Controller: UDA50, Code: 18, Media: 0x25641046,
		RPM: 4000, SeekMin: 6 * ms, SeekMean: 20 * ms, SeekLimit: 35 * ms,
	}
	RA71 = &Disk{
		Type: disk.RA71, Controller: UDA50, Code: 40, Media: 0x25641047,
		RPM: 3600, SeekMin: 4 * ms, SeekMean: 13 * ms, SeekLimit: 25 * ms,
	}
	RA72 = &Disk{
		Type: disk.RA72, Controller: UDA50, Code: 37, Media: 0x25641048,
		RPM: 3600, SeekMin: 4 * ms, SeekMean: 13 * ms, SeekLimit: 25 * ms,
	}
	RA73 = &Disk{
		Type: disk.RA73, Controller: UDA50, Code: 47, Media: 0x25641049,
		RPM: 3600, SeekMin: 4 * ms, SeekMean: 13 * ms, SeekLimit: 25 * ms,
	}
	RA82 = &Disk{
		Type: disk.RA82, Controller: UDA50, Code: 11, Media: 0x25641052,
		RPM: 3600, SeekMin: 6 * ms, SeekMean: 24 * ms, SeekLimit: 45 * ms,
	}
	RA90 = &Disk{
		Type: disk.RA90, Controller: UDA50, Code: 19, Media: 0x2564105A,
		RPM: 3600, SeekMin: 6 * ms, SeekMean: 19 * ms, SeekLimit: 32 * ms,
	}
	RA92 = &Disk{
		Type: disk.RA92, Controller: UDA50, Code: 29, Media: 0x2564105C,
		RPM: 3405, SeekMin: 3 * ms, SeekMean: 16 * ms, SeekLimit: 29 * ms,
	}
	RC25 = &Disk{
		Type: disk.RC25, Controller: UDA50, Code: 2, Media: 0x20643019, Removable: true,
		RPM: 2850, SeekMin: 10 * ms, SeekMean: 35 * ms, SeekLimit: 55 * ms,
	}
	RD31 = &Disk{
		Type: disk.RD31, Controller: UDA50, Code: 12, Media: 0x2564401F,
		RPM: 3600, SeekMin: 20 * ms, SeekMean: 65 * ms, SeekLimit: 150 * ms,
	}
	RD32 = &Disk{
		Type: disk.RD32, Controller: UDA50, Code: 15, Media: 0x25644020,
		RPM: 3600, SeekMin: 8 * ms, SeekMean: 40 * ms, SeekLimit: 95 * ms,
	}
	RD51 = &Disk{
		Type: disk.RD51, Controller: UDA50, Code: 6, Media: 0x25644033,
		RPM: 3600, SeekMin: 16 * ms, SeekMean: 85 * ms, SeekLimit: 205 * ms,
	}
	RD52 = &Disk{
		Type: disk.RD52, Controller: UDA50, Code: 8, Media: 0x25644034,
		RPM: 3529, SeekMin: 10 * ms, SeekMean: 49 * ms, SeekLimit: 80 * ms,
	}
	RD53 = &Disk{
		Type: disk.RD53, Controller: UDA50, Code: 9, Media: 0x25644035,
		RPM: 3600, SeekMin: 6 * ms, SeekMean: 30 * ms, SeekLimit: 62 * ms,
	}
	RD54 = &Disk{
		Type: disk.RD54, Controller: UDA50, Code: 13, Media: 0x25644036,
		RPM: 3600, SeekMin: 5 * ms, SeekMean: 30 * ms, SeekLimit: 52 * ms,
	}
	RRD40 = &Disk{
		Type: disk.RRD40, Controller: UDA50, Code: 26, Media: 0x25652228, Removable: true,
		RPM: 500, SeekMin: 2 * ms, SeekMean: 500 * ms, SeekLimit: 1000 * ms,
	}

	disks = []*Disk{
		RP05, RP06, RP07, RM03, RM05, RM80, RK06, RK07, RL01, RL02,
		RA60, RA70, RA71, RA72, RA73, RA80, RA81, RA82, RA90, RA92, RC25, RD31, RD32, RD51, RD52, RD53, RD54, RRD40,
	}
)

// Disks returns every type of disk.
func Disks() []*Disk { return slices.Clone(disks) }

// DiskNamed returns the type with that name, in either case, or nil.
func DiskNamed(name string) *Disk {
	t, err := disk.Named(name)
	if err != nil {
		return nil
	} else if !t.IsSized() {
		return named(disks, t.Name)
	}
	sized := *RA82
	sized.Type = t
	return &sized
}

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
	x := float64(max(from-to, to-from)-1) / float64(max(d.Cylinders-2, 1))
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
