package unixfs

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/vax11/vax11/formats/disk"
)

// A disk of this age does not say where its partitions are: each kernel has a
// table for each drive. So a letter has a few places where it may start, and
// the one that holds a file system is right.

// partition is a range of sectors.
type partition struct{ start, sectors int64 }

// table is partitions a to h. Unused ones are empty.
type table [8]partition

// partitionLetters go past h only in the labels of NetBSD and OpenBSD.
const partitionLetters = "abcdefghijklmnop"

// tablesBSD are those of 4.3BSD's drivers.
var tablesBSD = map[*disk.Type]table{
	disk.RP05: onCylinders(disk.RP05, table{{0, 15884}, {38, 33440}, {0, 171798}, {118, 15884}, {156, 55936}, {290, 50512}, {118, 122408}}),
	disk.RP06: onCylinders(disk.RP06, table{{0, 15884}, {38, 33440}, {0, 340670}, {118, 15884}, {156, 55936}, {290, 219384}, {118, 291280}}),
	disk.RP07: onCylinders(disk.RP07, table{{0, 15884}, {10, 66880}, {0, 1008000}, {235, 15884}, {245, 307200}, {437, 308650}, {235, 631850}, {52, 291346}}),
	disk.RM03: onCylinders(disk.RM03, table{{0, 15884}, {100, 33440}, {0, 131680}, {309, 15884}, {409, 55936}, {759, 10144}, {309, 82144}}),
	disk.RM05: onCylinders(disk.RM05, table{{0, 15884}, {27, 33440}, {0, 500384}, {562, 15884}, {589, 55936}, {681, 86240}, {562, 158592}, {82, 291346}}),
	disk.RM80: onCylinders(disk.RM80, table{{0, 15884}, {37, 33440}, {0, 242606}, {115, 15884}, {152, 55936}, {281, 120559}, {115, 192603}}),
	disk.RA60: {{0, 15884}, {15884, 33440}, {0, 400176}, {49324, 82080}, {131404, 268772}, {49324, 350852}, {242606, 157570}, {49324, 193282}},
	// The RA80's partitions c, e, g and h run past its end, because BSD takes it for an RM80.
	disk.RA80: {{0, 15884}, {15884, 33440}, {0, 242606}, {}, {49324, 193282}, {49324, 82080}, {49910, 192696}, {131404, 111202}},
	disk.RA81: {{0, 15884}, {16422, 66880}, {0, 891072}, {375564, 15884}, {391986, 307200}, {699720, 191352}, {375564, 515508}, {83538, 291346}},
	// These stop short of the bad-sector table in the last track, as /etc/disktab has them do.
	disk.RK06: onCylinders(disk.RK06, table{{0, 15884}, {241, 11154}, {0, 26978}}),
	disk.RK07: onCylinders(disk.RK07, table{{0, 15884}, {241, 10032}, {0, 53636}, {393, 15884}, {}, {634, 11792}, {393, 27698}}),
	disk.RL02: onCylinders(disk.RL02, table{{0, 15884}, {398, 4520}, {0, 20440}, {398, 4520}, 6: {0, 20440}}),
	// BSD refuses an RL01. NetBSD takes it as one partition.
	disk.RL01: {{0, 10200}, 2: {0, 10200}},
	disk.RC25: {{0, 15884}, {15884, 10032}, {0, 50902}, 6: {25916, 24986}},
	disk.RD52: {{0, 15884}, {15884, 9766}, {0, 60480}, 6: {25650, 34830}},
	disk.RD53: {{0, 15884}, {15884, 33440}, {0, 138672}, {}, {0, 33440}, {33440, 105232}, {49324, 89348}, {15884, 122788}},
}

// onCylinders converts a table whose partitions start at cylinder numbers.
func onCylinders(t *disk.Type, partitions table) table {
	for i := range partitions {
		partitions[i].start *= int64(t.Tracks * t.Sectors)
	}
	return partitions
}

// tables32V are those of the only two drives that 32V knows.
var tables32V = map[*disk.Type]table{
	disk.RP06: {{0, 9614}, {23 * 418, 8778}, {44 * 418, 35948}, {130 * 418, 286330}, 6: {25 * 418, 330220}, {44 * 418, 322278}},
	disk.RM03: {{0, 9600}, {60 * 160, 8800}, 6: {60 * 160, 122080}, {115 * 160, 113280}},
}

// olderBSD are the partitions that lay elsewhere before 4.3BSD: in 4.0BSD for
// the RM03, and in 4.2BSD for the UDA50's drives.
var olderBSD = map[*disk.Type]table{
	disk.RM03: {6: {310 * 160, 82080}},
	disk.RA60: {6: {49324, 82080}, {131404, 268772}},
	disk.RA80: {6: {49324, 82080}},
	disk.RA81: {5: {412490, 478582}, {49324, 82080}, {131404, 759668}},
}

// tablesSystemIII and tableV8RA number their partitions from 0, which is our a.
// V8 has one table for all the UDA50's drives.
var (
	tablesSystemIII = map[*disk.Type]table{
		disk.RP06: {{0, 18392}, {44 * 418, 322278}, {201 * 418, 256652}, {358 * 418, 191026}, {515 * 418, 125400}, {672 * 418, 59774}},
	}
	tableV8RA = table{{0, 10240}, {10240, 20480}, {30720, 249848}, {280568, 249848}, {530416, 249848}, {780264, 110808}, {30720, 749544}}
)

// bellTable returns the partitions of a drive in the Bell Labs system that has
// that format, if it does not use Berkeley's.
func bellTable(format Format, t *disk.Type) (partitions table, ok bool) {
	switch format {
	case V7:
		partitions, ok = tables32V[t]
	case SystemIII, SystemV:
		partitions, ok = tablesSystemIII[t]
	case V8, V8BitMap:
		partitions, ok = tableV8RA, t.MSCP
	}
	return partitions, ok
}

// Disk is a whole pack, and the types of drive that it may be for.
type Disk struct {
	Device io.ReaderAt
	Types  disk.Types
}

// Mkfs makes a file system in a partition, which it fills unless opt gives a
// size. Without force, it refuses to write over anything but zeros.
func (d Disk) Mkfs(name string, opt MkfsOptions, force bool) error {
	locations, err := d.locations(name, opt.Format)
	if err != nil {
		return err
	}
	p := locations[0]
	if opt.Sectors > p.sectors {
		return fmt.Errorf("partition %s has %d sectors, not %d", name, p.sectors, opt.Sectors)
	}
	opt.Start, opt.Sectors = p.start, cmp.Or(opt.Sectors, p.sectors)
	if !force {
		if err := d.checkUnused(opt.Start, opt.Sectors); err != nil {
			return fmt.Errorf("partition %s %w (--force writes over it)", name, err)
		}
	}
	return Mkfs(d.Device, opt)
}

func (d Disk) checkUnused(start, sectors int64) error {
	from, to := start*sectorSize, (start+sectors)*sectorSize
	// A file system's free space may be all zeros, and partitions overlap.
	for _, letter := range strings.Split(strings.Replace(partitionLetters, "c", "", 1), "") {
		if f, err := d.Partition(letter); err == nil && f.root.overlaps(from, to) {
			return fmt.Errorf("would destroy the %v file system at sector %d", f.Format(), f.Start())
		}
	}
	whole := volume{dev: d.Device}
	chunk, zeros := make([]byte, 1<<16), make([]byte, 1<<16)
	for off := from; off < to; off += int64(len(chunk)) {
		n := min(int64(len(chunk)), to-off)
		if err := whole.read(chunk[:n], off); err != nil {
			return fmt.Errorf("cannot be read: %w", err)
		}
		if !bytes.Equal(chunk[:n], zeros[:n]) {
			return errors.New("holds data")
		}
	}
	return nil
}

// locations returns where a partition may be, according to the disk's label and
// to the kernels that use format.
func (d Disk) locations(name string, format Format) ([]partition, error) {
	if start, err := strconv.ParseInt(name, 10, 32); err == nil && start >= 0 && start < d.sectors() {
		return []partition{{start, d.sectors() - start}}, nil
	}
	letter := strings.Index(partitionLetters, strings.ToLower(name))
	label := d.label()
	if len(name) == 1 && letter >= len(table{}) && label[letter].sectors > 0 {
		return []partition{{label[letter].start, min(label[letter].sectors, d.sectors()-label[letter].start)}}, nil
	}
	if len(name) != 1 || letter < 0 || letter >= len(table{}) {
		return nil, fmt.Errorf("a partition is a letter from a to h, or the number of its first sector, not %q", name)
	}
	locations := []partition{label[letter], d.ultrixLabel()[letter]}
	for _, t := range d.Types {
		if bell, ok := bellTable(format, t); ok {
			locations = append(locations, bell[letter])
		} else if bsd, ok := tablesBSD[t]; ok {
			locations = append(locations, bsd[letter], olderBSD[t][letter])
		} else if letter == 0 { // of a drive that we do not have, only the root can be found
			locations = append(locations, partition{0, t.Blocks})
		}
	}
	locations = slices.DeleteFunc(locations, func(p partition) bool { return p.sectors == 0 })
	for i, p := range locations {
		locations[i].sectors = min(p.sectors, d.sectors()-p.start)
	}
	if len(locations) == 0 {
		return nil, fmt.Errorf("%w: the drive has no partition %s", ErrNoFileSystem, name)
	}
	return locations, nil
}

func (d Disk) sectors() (n int64) {
	for _, t := range d.Types {
		n = max(n, t.Blocks)
	}
	return n
}

// label returns the table that 4.3BSD-Tahoe and later keep in the first sector.
func (d Disk) label() (t [len(partitionLetters)]partition) {
	const at, magic, countAt, tableAt = 64, 0x82564557, 138, 148
	b := make([]byte, sectorSize-at)
	if _, err := d.Device.ReadAt(b, at); err != nil || le.Uint32(b) != magic {
		return t
	}
	for i := range min(len(t), int(le.Uint16(b[countAt:]))) {
		t[i] = labelRow(b[tableAt+16*i:])
	}
	return t
}

// ultrixLabel returns the table that Ultrix keeps at the end of the super-block.
func (d Disk) ultrixLabel() (t table) {
	const size, magic, valid = 72, 0x032957, 1
	b := make([]byte, size)
	if _, err := d.Device.ReadAt(b, 2*ffsSuperAt-size); err != nil || le.Uint32(b) != magic || le.Uint32(b[4:]) != valid {
		return t
	}
	for i := range t {
		t[i] = labelRow(b[8+8*i:])
	}
	return t
}

// labelRow reads a partition's size and start.
func labelRow(b []byte) partition { return partition{int64(le.Uint32(b[4:])), int64(le.Uint32(b))} }

// Partition opens the file system in one partition. The name is a letter from
// a to h, or the number of a sector, from which it runs to the drive's end.
func (d Disk) Partition(name string) (*FS, error) {
	// The root's format tells whose tables apply; a pack with no root may be anyone's.
	formats := []Format{FFS, V7}
	if root, err := Open(d.Device); err == nil {
		formats = []Format{root.Format()}
	}
	var failure error
	for _, format := range formats {
		locations, err := d.locations(name, format)
		for _, p := range locations {
			f, err := openAt(d.Device, p.start*sectorSize, (d.sectors()-p.start)*sectorSize)
			if !errors.Is(err, ErrNoFileSystem) {
				return f, err
			}
		}
		if failure = err; err == nil {
			failure = fmt.Errorf("%w in partition %s", ErrNoFileSystem, name)
		}
	}
	return nil, failure
}

// Start returns the sector at which the root's file system begins.
func (f *FS) Start() int64 { return f.root.start / sectorSize }

// Mount is a line of the guest's table of file systems.
type Mount struct {
	Driver, Unit, Partition string // as in hp, 0 and g
	Dir                     string
}

// A BSD lists its file systems in /etc/fstab. 32V mounts them from /etc/rc.
func mountPattern(device string) *regexp.Regexp {
	return regexp.MustCompile(`(?m)^[ \t]*(?:(?:/etc/)?mount[ \t]+)?/dev/([a-z]+)` + device + `(?::|[ \t]+)(/[^:;\s]*)(:xx)?`)
}

var (
	letteredMount = mountPattern(`([0-9]+)([a-p])`) // hp0g
	numberedMount = mountPattern(`([0-9]?)([0-7])`) // V8's ra02, or System III's rp1 on drive 0
	// OpenBSD names a disk by the sixteen digits that its label holds.
	identifiedMount = regexp.MustCompile(`(?m)^[ \t]*([0-9a-f]{16})()\.([a-p])[ \t]+(/\S*)()`)
)

// parseMounts returns the file systems that a table or a script mounts.
func (f Format) parseMounts(text string) (mounts []Mount) {
	lines := slices.Concat(letteredMount.FindAllStringSubmatch(text, 64), identifiedMount.FindAllStringSubmatch(text, 64))
	if f == SystemIII || f == SystemV || f == V8 || f == V8BitMap { // V8 also has Berkeley's names, on MASSBUS disks
		for _, m := range numberedMount.FindAllStringSubmatch(text, 64) {
			m[3] = string(rune('a' + m[3][0] - '0'))
			lines = append(lines, m)
		}
	}
	for _, m := range lines {
		if m[5] == "" {
			mounts = append(mounts, Mount{m[1], cmp.Or(m[2], "0"), m[3], m[4]})
		}
	}
	return mounts
}

// Mounts returns what the guest mounts from the disk that holds its root, the
// root included if it is listed.
func (f *FS) Mounts() []Mount {
	var mounts []Mount
	unit := "0"
	for _, name := range []string{"/etc/fstab", "/etc/rc"} {
		n, err := f.resolve(name, true)
		if err != nil || !n.is(typeRegular) {
			continue
		}
		text, _ := n.readAll(1 << 16) // one that cannot be read mounts nothing
		mounts = append(mounts, f.Format().parseMounts(string(text))...)
	}
	if len(mounts) == 0 {
		return nil
	}
	driver := mounts[0].Driver
	if i := slices.IndexFunc(mounts, func(m Mount) bool { return m.Dir == "/" }); i >= 0 {
		driver, unit = mounts[i].Driver, mounts[i].Unit
	}
	return slices.DeleteFunc(mounts, func(m Mount) bool { return m.Driver != driver || m.Unit != unit })
}

// Tree opens the disk as the guest sees it when it is up: the root, with the
// disk's other file systems mounted. One that has not been made is left out, and
// one that cannot be opened gives its error to whoever looks inside it.
func (d Disk) Tree() (*FS, error) {
	f, err := d.Partition("a")
	if err != nil {
		return nil, err
	}
	volumes := []*volume{f.root}
	for _, m := range f.Mounts() {
		other, unread := d.Partition(m.Partition)
		dir, err := f.resolve(m.Dir, true)
		if errors.Is(unread, ErrNoFileSystem) || err != nil || !dir.is(typeDir) || dir.number == rootInode {
			continue
		}
		if unread != nil {
			dir.volume.directories[dir.number] = &directory{damage: fmt.Errorf("partition %s: %w", m.Partition, unread)}
			continue
		}
		clashes := func(v *volume) bool { return v.overlaps(other.root.start, other.root.end()) }
		if !slices.ContainsFunc(volumes, clashes) {
			f.mounts[dir.ID()] = other.root
			volumes = append(volumes, other.root)
		}
	}
	return f, nil
}

func (v *volume) end() int64 { return v.start + v.offset(v.units) }

func (v *volume) overlaps(from, to int64) bool { return v.start < to && from < v.end() }
