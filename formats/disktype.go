package formats

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/vax11/vax11/formats/disk"
	"github.com/vax11/vax11/formats/rt11"
	"github.com/vax11/vax11/formats/snapshot"
	"github.com/vax11/vax11/formats/tape"
	"github.com/vax11/vax11/formats/unixfs"
)

// Disk is an image of bare sectors.
type Disk struct {
	Sectors io.ReaderAt  // its file systems can be changed if this is also an io.WriterAt
	Size    int64        // in bytes, without any trailer
	Trailer disk.Trailer // nil if there is none
	Tar     bool         // it is really a tar archive, which a guest can read from the raw disk
}

// OpenDisk opens a disk image that is not compressed. It refuses a file that is
// known to be something other than bare sectors.
func OpenDisk(file io.ReaderAt, size int64) (Disk, error) {
	d, err := findSectors(file, size)
	if err != nil {
		return d, err
	}
	head, err := readHead(file, d.Size)
	switch {
	case bytes.HasPrefix(head, []byte(snapshot.Magic)):
		err = fmt.Errorf("is a %v, not a disk image", KindSnapshot)
	case tape.BeginsWithRecord(head) && !d.whole():
		err = fmt.Errorf("is a %v, not a disk image", KindTape)
	}
	d.Tar = isTar(head) && !d.whole()
	return d, err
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
	return disk.All().Where(func(t *disk.Type) bool { return t.Size() == d.Size })
}

// Guess is the drives that a disk may be for.
type Guess struct {
	Types    disk.Types
	Evidence string // what says so, for a message
	Default  bool   // nothing says so: the disk merely fits the usual drive
}

// Only returns the type if there is just one. Otherwise the error tells the user
// how to choose one for the image of that name.
func (g Guess) Only(name string) (*disk.Type, error) {
	switch len(g.Types) {
	case 0:
		return nil, fmt.Errorf("%s fits none of the drives (%s); type= chooses one", g.Evidence, disk.All().Join(", "))
	case 1:
		return g.Types[0], nil
	}
	return nil, fmt.Errorf("by %s it may be an %s; choose with %s,type=%s", g.Evidence, g.Types.Join(" or "), name, strings.ToLower(g.Types[0].Name))
}

// Suits reports whether the disk fits a type of drive, and nothing about it
// says that it is for another.
func (d Disk) Suits(t *disk.Type) bool {
	g := d.GuessType()
	return slices.Contains(g.Types, t) || g.Default && d.Size <= t.Size()
}

// maxExcess allows for what other programs add to an image, and for a copy that
// was rounded up to whole megabytes.
const maxExcess = 1 << 20

// GuessType returns the drives that the disk may be for. In order of trust, the
// evidence is SIMH's trailer, an exact size, the drive that its file systems
// were made for, and a size that is only a little too large.
func (d Disk) GuessType() Guess {
	if d.Trailer != nil {
		if t, err := disk.Named(d.Trailer.DriveType()); err == nil {
			return Guess{Types: disk.Types{t}, Evidence: "its SIMH trailer"}
		}
		return Guess{Evidence: fmt.Sprintf("the %q of its SIMH trailer", d.Trailer.DriveType())}
	}
	if exact := d.bySize(); len(exact) > 0 {
		return Guess{Types: exact, Evidence: "its size"}
	}
	possible := disk.All().Where(func(t *disk.Type) bool { return t.Size()+maxExcess > d.Size })
	larger := possible.Where(func(t *disk.Type) bool { return t.Size() > d.Size })
	// A short RP06 grows through the size of every smaller drive, so less excess is allowed for those.
	near := func(t *disk.Type) bool {
		return t.Size() < d.Size && (d.Size > disk.RP06.Size() || d.Size <= t.Size()+4096)
	}
	g := Guess{Types: d.byFileSystem(possible), Evidence: "its file systems"}
	bySize := fmt.Sprintf("its size of %d bytes", d.Size)
	switch {
	case slices.ContainsFunc(g.Types, near):
		g.Types = g.Types.Where(near)
	case slices.Contains(g.Types, disk.RP06):
		// The RP05 is half an RP06, with the same partitions, so nothing is lost by
		// taking a short image of one for the other.
		g.Types = disk.Types{disk.RP06}
	case len(g.Types) > 0:
	case slices.ContainsFunc(possible, near):
		return Guess{Types: possible.Where(near), Evidence: bySize}
	case slices.Contains(larger, disk.RP06):
		return Guess{Types: disk.Types{disk.RP06}, Evidence: "default", Default: true}
	default:
		// It may be far too long for the drive that it was made for.
		madeFor := d.byFileSystem(disk.All().Where(func(t *disk.Type) bool { return t != disk.RP05 }))
		return Guess{Types: append(madeFor, larger...), Evidence: bySize}
	}
	return g
}

// byFileSystem returns those of the types that the disk's file systems may have been made for.
func (d Disk) byFileSystem(types disk.Types) disk.Types {
	root, err := unixfs.Open(d.Sectors)
	if err != nil {
		return nil
	}
	mounts := root.Mounts()
	if !root.Format().IsFast() {
		// The older formats have no geometry, but each drive has /usr in its own place.
		return types.Where(func(t *disk.Type) bool {
			return slices.ContainsFunc(mounts, func(m unixfs.Mount) bool {
				_, err := unixfs.Disk{Device: d.Sectors, Types: disk.Types{t}}.Partition(m.Partition)
				return err == nil && m.Partition != "a"
			})
		})
	}
	tracks, sectors := root.Geometry()
	types = types.Where(func(t *disk.Type) bool { return t.Tracks == tracks && t.Sectors == sectors })
	// The RM80 and the RA80 are one mechanism, but the guest's drivers differ.
	if len(types) > 1 && len(mounts) > 0 {
		types = types.Where(func(t *disk.Type) bool { return t.MSCP == (mounts[0].Driver == "ra") })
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
