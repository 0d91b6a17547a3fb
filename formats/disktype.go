package formats

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/vax11/vax11/formats/disk"
	"github.com/vax11/vax11/formats/rt11"
	"github.com/vax11/vax11/formats/snapshot"
	"github.com/vax11/vax11/formats/tape"
	"github.com/vax11/vax11/formats/unixfs"
	"github.com/vax11/vax11/formats/vhd"
)

// Disk is the sectors of a disk image.
type Disk struct {
	Sectors io.ReaderAt  // its file systems can be changed if this is also an io.WriterAt
	Size    int64        // in bytes, without any trailer
	Trailer disk.Trailer // nil if there is none
	VHD     *vhd.Footer  // nil unless it is one
	Tar     bool         // it is really a tar archive, which a guest can read from the raw disk
	CD      bool         // it is an image of a CD-ROM, as Identify can tell
}

// OpenDisk opens a disk image that is not compressed. It refuses a file that is
// known to be something other than bare sectors or a VHD.
func OpenDisk(file io.ReaderAt, size int64) (Disk, error) {
	d, err := findSectors(file, size)
	if err != nil {
		return d, err
	}
	head, err := readHead(file, d.Size)
	if d.isVHD(head) {
		v, err := vhd.Open(file, size)
		if err != nil {
			return d, err
		}
		return Disk{Sectors: v, Size: v.Size(), VHD: v.Footer()}, nil
	}
	switch {
	case bytes.HasPrefix(head, []byte(snapshot.Magic)):
		err = fmt.Errorf("is a %v, not a disk image", KindSnapshot)
	case tape.BeginsWithRecord(head) && !d.whole():
		err = fmt.Errorf("is a %v, not a disk image", KindTape)
	}
	d.Tar = isTar(head) && !d.whole()
	return d, err
}

// isVHD reports whether what seems to be bare sectors is a VHD. A guest can write
// anything on its disk, so more proof is wanted of a file that has a drive's size.
func (d Disk) isVHD(head []byte) bool {
	begins, ends := vhd.Marks(d.Sectors, d.Size)
	return d.Trailer == nil && (begins && ends || !d.whole() && (ends || begins && !selfChecking(head)))
}

// RoundedUp reports whether the disk is a VHD of a drive, which QEMU has rounded up to whole cylinders of its own.
func (d Disk) RoundedUp(t *disk.Type) bool {
	return d.VHD != nil && t.Size() < d.Size && d.Size < t.Size()+min(maxExcess, t.Size()/100)
}

// isISO9660 reports whether an image begins as a CD's file system does.
func isISO9660(head []byte) bool {
	const magicAt = 16*2048 + 1
	return len(head) > magicAt && bytes.HasPrefix(head[magicAt:], []byte("CD001"))
}

// findSectors separates a file from its trailer, if it has one.
func findSectors(file io.ReaderAt, size int64) (d Disk, err error) {
	last, err := io.ReadAll(io.NewSectionReader(file, max(0, size-disk.SectorSize), min(size, disk.SectorSize)))
	if disk.Trailer(last).Valid() {
		d.Trailer, size = last, size-disk.SectorSize
	}
	d.Sectors, d.Size = io.NewSectionReader(file, 0, size), size
	return d, err
}

// whole reports whether the image has a drive's exact size, or SIMH's trailer.
func (d Disk) whole() bool { return d.Trailer != nil || d.Size == rt11.Size || len(d.bySize()) > 0 }

func (d Disk) bySize() disk.Types {
	return disk.All().Where(func(t *disk.Type) bool { return t.Size() == d.Size && !t.CD })
}

// Guess is the drives that a disk may be for.
type Guess struct {
	Types    disk.Types
	Evidence string // what says so, for a message
	Certain  bool   // the image records the type, or has its exact size
	Default  bool   // nothing says so: the disk merely fits the usual drive
}

// Only returns the type if there is just one. Otherwise the error tells the user
// how to choose one for the image of that name.
func (g Guess) Only(name string) (*disk.Type, error) {
	switch len(g.Types) {
	case 0:
		return nil, fmt.Errorf("%s fits none of the drives (%s); type= chooses one, and type=ra makes one of its size", g.Evidence, disk.All().Join(", "))
	case 1:
		return g.Types[0], nil
	}
	return nil, fmt.Errorf("by %s it may be an %s; choose with %s,type=%s, or type=ra for an MSCP drive of its size", g.Evidence, g.Types.Join(" or "), name, strings.ToLower(g.Types[0].Name))
}

// Suits reports whether the disk fits a type of drive, and nothing about it
// says that it is for another.
func (d Disk) Suits(t *disk.Type) bool {
	g := d.GuessType()
	return slices.ContainsFunc(g.Types, func(u *disk.Type) bool { return u.Name == t.Name }) || t.CD || g.Default && d.Size <= t.Size()
}

// maxExcess allows for what other programs add to an image, and for a copy that
// was rounded up to whole megabytes.
const maxExcess = 1 << 20

// GuessType returns the drives that the disk may be for. In order of trust, the evidence is
// the type that SIMH recorded, that it is a CD, an exact size, a BSD disk label or a VMS volume,
// the drive that its file systems were made for, and a size that is only a little too large.
func (d Disk) GuessType() Guess {
	certain := func(evidence string, types ...*disk.Type) Guess {
		return Guess{Types: types, Evidence: evidence, Certain: true}
	}
	if d.Trailer != nil {
		if t, err := disk.FromSIMHName(d.Trailer.DriveType(), d.Size); err == nil {
			return certain("its SIMH trailer", t)
		}
		return Guess{Evidence: fmt.Sprintf("the %q of its SIMH trailer", d.Trailer.DriveType())}
	}
	if d.VHD != nil {
		if t, err := disk.FromSIMHName(d.VHD.DriveType(), d.Size); err == nil {
			return certain("its VHD footer", t)
		}
	}
	if d.CD {
		return certain("its being a CD", disk.RRD40)
	}
	exact := d.bySize()
	if len(exact) > 0 && d.isFullSize(exact[0]) {
		return certain("its size", exact...)
	}
	if t := d.byLabel(); t != nil {
		return certain("its disk label", t)
	}
	if v, err := d.Files11(); err == nil {
		if t := d.recorded(v.Geometry.Blocks, v.Geometry.Blocks > disk.RP06.Blocks || v.Geometry.Sectors == disk.RA82.Sectors); t != nil {
			return certain("its VMS volume", t)
		}
	}
	if len(d.byFileSystem(exact)) > 0 {
		return Guess{Types: exact, Evidence: "its size and its file systems"}
	}
	return d.estimate()
}

// common are the drives that most 11/780s had, and that every BSD kernel knows.
var common = disk.Types{disk.RP05, disk.RP06, disk.RP07, disk.RM03, disk.RM05, disk.RM80, disk.RA60, disk.RA80, disk.RA81}

// isFullSize reports whether a disk that has a drive's exact size is for that drive. A short image of
// a MASSBUS disk may have grown to that size, or been made so: an RL01 is 5 MiB, and an RL02 is 10.
func (d Disk) isFullSize(t *disk.Type) bool {
	if slices.Contains(common, t) || d.hasBadSectorTable(t) {
		return true
	}
	larger := common.Where(func(u *disk.Type) bool { return !u.MSCP && u.Size() > d.Size })
	return d.Size%(1<<20) != 0 && (len(d.byFileSystem(larger)) == 0 || len(d.byFileSystem(disk.Types{t})) > 0)
}

// hasBadSectorTable reports whether the last track begins with a serial number and then a list of no bad sectors.
func (d Disk) hasBadSectorTable(t *disk.Type) bool {
	const from, to = 4, 12
	table, at := t.BadSectorTable()
	found := make([]byte, to)
	_, err := d.Sectors.ReadAt(found, at)
	return table != nil && err == nil && bytes.Equal(found[from:], table[from:to])
}

// estimate is GuessType for a disk that does not say what it is.
func (d Disk) estimate() Guess {
	// A short RP06 grows through the size of every smaller drive, so less excess is allowed for those.
	near := func(t *disk.Type) bool {
		return t.Size() < d.Size && (d.Size > disk.RP06.Size() || d.RoundedUp(t) ||
			d.Size <= t.Size()+4096 && (slices.Contains(common, t) || d.hasBadSectorTable(t)))
	}
	// Each of these has a smaller twin with the same geometry and partitions, as the RP06 has the RP05, so
	// nothing is lost by taking a short image of either for the larger. V8 treats all MSCP drives alike.
	usual := func(t *disk.Type) bool {
		return slices.Contains(disk.Types{disk.RP06, disk.RK07, disk.RL02, disk.RA81}, t)
	}
	// The RA71 has the tracks of the far more common RA81, so only its size can speak for it.
	possible := disk.All().Where(func(t *disk.Type) bool {
		return t.Size()+maxExcess > d.Size && !t.CD && (t != disk.RA71 || near(t))
	})
	g := Guess{Types: d.byFileSystem(possible), Evidence: "its file systems"}
	bySize := fmt.Sprintf("its size of %d bytes", d.Size)
	switch {
	case slices.ContainsFunc(g.Types, near):
		g.Types = g.Types.Where(near)
	case slices.ContainsFunc(g.Types, usual):
		g.Types = g.Types.Where(usual)[:1]
	case len(g.Types) > 0:
	case slices.ContainsFunc(possible, near):
		return Guess{Types: possible.Where(near), Evidence: bySize}
	case d.Size < disk.RP06.Size():
		return Guess{Types: disk.Types{disk.RP06}, Evidence: "default", Default: true}
	default:
		// It may be far too long for the drive that it was made for, or short for one that the older
		// systems know. Failing those, it is as large as it looks.
		madeFor := d.byFileSystem(disk.All().Where(func(t *disk.Type) bool { return t != disk.RP05 && t != disk.RA71 && t != disk.RA82 }))
		larger := possible.Where(func(t *disk.Type) bool { return t.Size() > d.Size && t.Size() <= disk.RP07.Size() })
		g = Guess{Types: append(madeFor, larger...), Evidence: bySize}
		if t, err := disk.Sized(d.Size); err == nil && len(g.Types) == 0 {
			g.Types = disk.Types{t}
		}
	}
	return g
}

// byLabel returns the drive whose size is in the label that 4.3BSD-Tahoe and later keep in the first sector, or nil.
func (d Disk) byLabel() *disk.Type {
	const at, magic, typeAt, blocksAt, typeMSCP = 64, 0x82564557, 4, 60, 2
	label, le := make([]byte, blocksAt+4), binary.LittleEndian
	if _, err := d.Sectors.ReadAt(label, at); err != nil || le.Uint32(label) != magic {
		return nil
	}
	return d.recorded(int64(le.Uint32(label[blocksAt:])), le.Uint16(label[typeAt:]) == typeMSCP)
}

// recorded returns the drive that has the size which the guest recorded on the disk, or nil.
// Only an MSCP drive can have any size.
func (d Disk) recorded(blocks int64, mscp bool) *disk.Type {
	size := blocks * disk.SectorSize
	if size+maxExcess <= d.Size { // the record came with a smaller image that was copied onto this one
		return nil
	}
	if types := (Disk{Size: size}).bySize(); len(types) == 1 {
		return types[0]
	}
	if t, err := disk.Sized(size); err == nil && mscp {
		return t
	}
	return nil
}

// byFileSystem returns those of the types that the disk's file systems may have been made for.
func (d Disk) byFileSystem(types disk.Types) disk.Types {
	root, err := unixfs.Open(d.Sectors)
	if err != nil {
		return nil
	}
	mounts := root.Mounts()
	onMSCP := len(mounts) > 0 && mounts[0].Driver == "ra" || root.Format() == unixfs.V8BitMap
	if len(mounts) > 0 && (mounts[0].Driver == "hp" || mounts[0].Driver == "rp") { // it would not come up on a cartridge
		types = types.Where(func(t *disk.Type) bool { return t.MSCP || slices.Contains(common, t) })
	}
	if !root.Format().IsFast() {
		// The older formats have no geometry, but each drive has /usr in its own place.
		types = types.Where(func(t *disk.Type) bool { return t.MSCP == onMSCP })
		found := types.Where(func(t *disk.Type) bool {
			return slices.ContainsFunc(mounts, func(m unixfs.Mount) bool {
				f, err := unixfs.Disk{Device: d.Sectors, Types: disk.Types{t}}.Partition(m.Partition)
				return err == nil && f.Start() != 0
			})
		})
		if len(found) == 0 && onMSCP {
			return types
		}
		return found
	}
	tracks, sectors := root.Geometry()
	types = types.Where(func(t *disk.Type) bool { return t.Tracks == tracks && t.Sectors == sectors })
	// The RM80 and the RA80 are one mechanism, but the guest's drivers differ.
	if len(types) > 1 && len(mounts) > 0 {
		types = types.Where(func(t *disk.Type) bool { return t.MSCP == onMSCP })
	}
	// A miniroot has the geometry of whatever drive it was built on, and is best put on one that every kernel knows.
	if !onMSCP && d.Size < disk.RP06.Size() {
		types = types.Where(func(t *disk.Type) bool { return !t.MSCP || slices.Contains(common, t) || t.Size() == d.Size })
	}
	return types
}

// Partitions returns the disk as a set of partitions, placed as they would be
// on any drive that it may be for.
func (d Disk) Partitions() unixfs.Disk {
	types := d.GuessType().Types
	if len(types) == 0 {
		types = disk.Types{{Blocks: d.Size / disk.SectorSize}} // a drive that we do not have
	}
	return unixfs.Disk{Device: d.Sectors, Types: types}
}
