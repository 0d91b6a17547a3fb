package drive

import (
	"math"
	"slices"

	"github.com/vax11/vax11/sbi"
)

// SectorSize is the number of data bytes in a sector of any of these disks.
const SectorSize = 512

// Disk is a type of disk drive.
type Disk struct {
	Name       string
	Controller Controller
	// Code is the low nine bits of the MASSBUS type register, or the MSCP model.
	Code uint16
	// Media is the MSCP media type identifier.
	Media     uint32
	Removable bool

	Cylinders, Tracks, Sectors int // Sectors to a track
	// Blocks is the capacity in sectors. The RA80 ends within its last cylinder.
	Blocks int64

	RPM                          int
	SeekMin, SeekMean, SeekLimit sbi.Cycle // one cylinder, the average, and all of them

	// BSD is partitions a to h as the 4.3BSD driver has them. Unused ones are empty.
	BSD [8]Partition
}

// Partition is a range of sectors.
type Partition struct{ Start, Blocks int64 }

const ms = sbi.Millisecond

// The types of disk.
var (
	RP05 = &Disk{
		Name: "RP05", Controller: RP, Code: 0o21, Removable: true,
		Cylinders: 411, Tracks: 19, Sectors: 22, Blocks: 171798,
		RPM: 3600, SeekMin: 10 * ms, SeekMean: 30 * ms, SeekLimit: 55 * ms,
		BSD: onCylinders(19*22, [8]Partition{
			{0, 15884}, {38, 33440}, {0, 171798}, {118, 15884}, {156, 55936}, {290, 50512}, {118, 122408}}),
	}
	RP06 = &Disk{
		Name: "RP06", Controller: RP, Code: 0o22, Removable: true,
		Cylinders: 815, Tracks: 19, Sectors: 22, Blocks: 340670,
		RPM: 3600, SeekMin: 10 * ms, SeekMean: 30 * ms, SeekLimit: 55 * ms,
		BSD: onCylinders(19*22, [8]Partition{
			{0, 15884}, {38, 33440}, {0, 340670}, {118, 15884}, {156, 55936}, {290, 219384}, {118, 291280}}),
	}
	RP07 = &Disk{
		Name: "RP07", Controller: RM, Code: 0o42,
		Cylinders: 630, Tracks: 32, Sectors: 50, Blocks: 1008000,
		RPM: 3633, SeekMin: 5 * ms, SeekMean: 23 * ms, SeekLimit: 46 * ms,
		BSD: onCylinders(32*50, [8]Partition{
			{0, 15884}, {10, 66880}, {0, 1008000}, {235, 15884}, {245, 307200}, {437, 308650}, {235, 631850}, {52, 291346}}),
	}
	RM03 = &Disk{
		Name: "RM03", Controller: RM, Code: 0o24, Removable: true,
		Cylinders: 823, Tracks: 5, Sectors: 32, Blocks: 131680,
		RPM: 3600, SeekMin: 6 * ms, SeekMean: 30 * ms, SeekLimit: 55 * ms,
		BSD: onCylinders(5*32, [8]Partition{
			{0, 15884}, {100, 33440}, {0, 131680}, {309, 15884}, {409, 55936}, {759, 10144}, {309, 82144}}),
	}
	RM05 = &Disk{
		Name: "RM05", Controller: RM, Code: 0o27, Removable: true,
		Cylinders: 823, Tracks: 19, Sectors: 32, Blocks: 500384,
		RPM: 3600, SeekMin: 6 * ms, SeekMean: 30 * ms, SeekLimit: 55 * ms,
		BSD: onCylinders(19*32, [8]Partition{
			{0, 15884}, {27, 33440}, {0, 500384}, {562, 15884}, {589, 55936}, {681, 86240}, {562, 158592}, {82, 291346}}),
	}
	RM80 = &Disk{
		Name: "RM80", Controller: RM, Code: 0o26,
		Cylinders: 559, Tracks: 14, Sectors: 31, Blocks: 242606,
		RPM: 3600, SeekMin: 6 * ms, SeekMean: 25 * ms, SeekLimit: 50 * ms,
		BSD: onCylinders(14*31, [8]Partition{
			{0, 15884}, {37, 33440}, {0, 242606}, {115, 15884}, {152, 55936}, {281, 120559}, {115, 192603}}),
	}
	RA60 = &Disk{
		Name: "RA60", Controller: UDA50, Code: 4, Media: 0x22A4103C, Removable: true,
		Cylinders: 2382, Tracks: 4, Sectors: 42, Blocks: 400176,
		RPM: 3600, SeekMin: 7 * ms, SeekMean: 42 * ms, SeekLimit: 75 * ms,
		BSD: [8]Partition{
			{0, 15884}, {15884, 33440}, {0, 400176}, {49324, 82080}, {131404, 268772}, {49324, 350852}, {242606, 157570}, {49324, 193282}},
	}
	// RA80's partitions c, e, g and h run past its end: BSD takes it for an RM80.
	RA80 = &Disk{
		Name: "RA80", Controller: UDA50, Code: 1, Media: 0x25641050,
		Cylinders: 547, Tracks: 14, Sectors: 31, Blocks: 237212,
		RPM: 3600, SeekMin: 6 * ms, SeekMean: 25 * ms, SeekLimit: 50 * ms,
		BSD: [8]Partition{
			{0, 15884}, {15884, 33440}, {0, 242606}, {}, {49324, 193282}, {49324, 82080}, {49910, 192696}, {131404, 111202}},
	}
	RA81 = &Disk{
		Name: "RA81", Controller: UDA50, Code: 5, Media: 0x25641051,
		Cylinders: 1248, Tracks: 14, Sectors: 51, Blocks: 891072,
		RPM: 3600, SeekMin: 6 * ms, SeekMean: 28 * ms, SeekLimit: 50 * ms,
		BSD: [8]Partition{
			{0, 15884}, {16422, 66880}, {0, 891072}, {375564, 15884}, {391986, 307200}, {699720, 191352}, {375564, 515508}, {83538, 291346}},
	}

	disks = []*Disk{RP05, RP06, RP07, RM03, RM05, RM80, RA60, RA80, RA81}
)

// onCylinders converts partitions that start at a cylinder number.
func onCylinders(perCylinder int64, parts [8]Partition) [8]Partition {
	for i := range parts {
		parts[i].Start *= perCylinder
	}
	return parts
}

// Disks returns every type of disk.
func Disks() []*Disk { return slices.Clone(disks) }

// DiskNamed returns the type with that name, in either case, or nil.
func DiskNamed(name string) *Disk { return named(disks, name) }

func (d *Disk) String() string { return d.Name }

// Size returns the capacity in bytes.
func (d *Disk) Size() int64 { return d.Blocks * SectorSize }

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
