package image

import (
	"fmt"
	"slices"
	"strings"

	"github.com/vax11/vax11/devices/drive"
	"github.com/vax11/vax11/formats/unixfs"
)

// Type returns the drive that the disk belongs in: the one named, or else the
// one that Candidates finds. If there is not just one, the error lists them.
func (d *Disk) Type(name string) (*drive.Disk, error) {
	t, err := d.chooseType(name)
	if err == nil && d.Size() > t.Size() {
		d.opt.notify("%s is larger than an %v, which sees only its first %d bytes", d.name, t, t.Size())
	}
	return t, err
}

func (d *Disk) chooseType(name string) (*drive.Disk, error) {
	if name != "" {
		t, err := DiskType(name)
		return t, about(d.name, err)
	}
	switch types, evidence := d.Candidates(); len(types) {
	case 0:
		return nil, fmt.Errorf("%s: %s fits none of the drives (%s); type= chooses one", d.name, evidence, typeNames(drive.Disks(), ", "))
	case 1:
		return types[0], nil
	default:
		return nil, fmt.Errorf("%s: by %s it may be an %s; choose with %s,type=%s",
			d.name, evidence, typeNames(types, " or "), d.name, strings.ToLower(types[0].Name))
	}
}

// DiskType returns the type of drive with that name, in either case.
func DiskType(name string) (*drive.Disk, error) {
	if t := drive.DiskNamed(name); t != nil {
		return t, nil
	}
	return nil, fmt.Errorf("no disk type %q; the types are %s", name, typeNames(drive.Disks(), ", "))
}

func typeNames(types []*drive.Disk, separator string) string {
	names := make([]string, len(types))
	for i, t := range types {
		names[i] = t.Name
	}
	return strings.Join(names, separator)
}

// maxExcess allows for what other programs add to an image, and for a copy that
// was rounded up to whole megabytes.
const maxExcess = 1 << 20

// Candidates returns the drives that the disk may be for, and what says so. In
// order of trust, that is SIMH's trailer, an exact size, the drive that its
// file systems were made for, and a size that is only a little too large.
func (d *Disk) Candidates() (types []*drive.Disk, evidence string) {
	if name, ok := d.Trailer(); ok {
		if t := drive.DiskNamed(name); t != nil {
			return []*drive.Disk{t}, "its SIMH trailer"
		}
		return nil, fmt.Sprintf("the %q of its SIMH trailer", name)
	}
	size := d.Size()
	if exact := only(drive.Disks(), func(t *drive.Disk) bool { return t.Size() == size }); len(exact) > 0 {
		return exact, "its size"
	}
	types = only(drive.Disks(), func(t *drive.Disk) bool { return t.Size()+maxExcess > size })
	larger := only(types, func(t *drive.Disk) bool { return t.Size() > size })
	// A short RP06 grows through every smaller drive's size, so those must be nearer.
	near := only(types, func(t *drive.Disk) bool {
		return t.Size() < size && (size > drive.RP06.Size() || size <= t.Size()+pageSize)
	})
	evidence = fmt.Sprintf("its size of %d bytes", size)
	if shaped := d.byFileSystem(types); len(shaped) > 0 {
		types, evidence = shaped, "its file systems"
		if both := only(near, func(t *drive.Disk) bool { return slices.Contains(shaped, t) }); len(both) > 0 {
			return both, evidence
		}
	} else if len(near) > 0 {
		return near, evidence
	} else if types = larger; slices.Contains(types, drive.RP06) {
		evidence = "default"
	} else {
		// It may be far too long for the drive that it was made for.
		shaped := d.byFileSystem(only(drive.Disks(), func(t *drive.Disk) bool { return t != drive.RP05 }))
		return append(shaped, larger...), evidence
	}
	// The RP05 is half an RP06, with the same partitions, so nothing is lost by
	// taking a short image of one for the other.
	if slices.Contains(types, drive.RP06) {
		types = []*drive.Disk{drive.RP06}
	}
	return types, evidence
}

func (d *Disk) byFileSystem(types []*drive.Disk) []*drive.Disk {
	root, err := unixfs.Open(d)
	if err != nil {
		return nil
	}
	mounts := root.Mounts()
	if !root.Format().IsFast() {
		// The older formats have no geometry, but each drive has /usr in its own place.
		return only(types, func(t *drive.Disk) bool {
			return slices.ContainsFunc(mounts, func(m unixfs.Mount) bool {
				_, err := unixfs.Disk{Device: d, Types: []*drive.Disk{t}}.Partition(m.Partition)
				return err == nil && m.Partition != "a"
			})
		})
	}
	tracks, sectors := root.Geometry()
	types = only(types, func(t *drive.Disk) bool { return t.Tracks == tracks && t.Sectors == sectors })
	// The RM80 and the RA80 are one mechanism, but the guest's drivers differ.
	if len(types) > 1 && len(mounts) > 0 {
		types = only(types, func(t *drive.Disk) bool { return t.Controller.Massbus() == (mounts[0].Driver != "ra") })
	}
	return types
}

func only(types []*drive.Disk, keep func(*drive.Disk) bool) []*drive.Disk {
	return slices.DeleteFunc(slices.Clone(types), func(t *drive.Disk) bool { return !keep(t) })
}

// Partitions returns the disk as a set of partitions, placed as they would be
// on any drive that it may be for.
func (d *Disk) Partitions() unixfs.Disk {
	types, _ := d.Candidates()
	if len(types) == 0 {
		// A drive that we do not have: only its root and its label can be found.
		size := drive.Partition{Blocks: d.Size() / drive.SectorSize}
		types = []*drive.Disk{{Blocks: size.Blocks, BSD: [8]drive.Partition{size}}}
	}
	return unixfs.Disk{Device: d, Types: types}
}
