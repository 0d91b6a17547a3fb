package machine

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/vax11/vax11/console/boot"
	"github.com/vax11/vax11/devices"
	"github.com/vax11/vax11/devices/drive"
	"github.com/vax11/vax11/internal/image"
	"github.com/vax11/vax11/sbi"
)

// family is the drives that share a kind of controller, and a name.
type family string

// The families.
const (
	massbusDisks family = "RP"
	unibusDisks  family = "RA"
	massbusTapes family = "TU"
	unibusTapes  family = "TS"
)

const drivesPerMassbus = 8

// limit returns how many drives a family can have.
func (f family) limit() int {
	switch f {
	case massbusDisks:
		return len(diskSlots) * drivesPerMassbus
	case unibusDisks:
		return 4
	case massbusTapes:
		return 8
	case unibusTapes:
		return 1
	}
	return 0
}

func (f family) tapes() bool { return f == massbusTapes || f == unibusTapes }

func familyOf(c drive.Controller) family {
	switch c {
	case drive.UDA50:
		return unibusDisks
	case drive.TM03:
		return massbusTapes
	case drive.TS11:
		return unibusTapes
	}
	return massbusDisks
}

// unitName is a drive as the operator knows it.
type unitName struct {
	Family family
	Number int
}

func (n unitName) String() string { return string(n.Family) + strconv.Itoa(n.Number) }

func (n unitName) valid() bool { return n.Number >= 0 && n.Number < n.Family.limit() }

func parseUnitName(text string) (unitName, error) {
	letters := strings.TrimRight(text, "0123456789")
	number, err := strconv.Atoi(text[len(letters):])
	name := unitName{family(strings.ToUpper(letters)), number}
	if err != nil || !name.valid() {
		return name, fmt.Errorf("there is no unit %q: the drives are RP0-RP23, RA0-RA3, TU0-TU7 and TS0", text)
	}
	return name, nil
}

// mechanism is what disk and tape drives have in common.
type mechanism interface {
	Unmount()
	Usage() drive.Usage
}

type diskDrive interface {
	mechanism
	Mount(devices.Disk)
	InjectError(block int64) error
}

type tapeDrive interface {
	mechanism
	Mount(devices.Tape)
}

// volume is an open image, or the lack of one, and the type of drive that it needs.
type volume struct {
	Medium
	family family
	disk   *image.Disk
	tape   *image.Tape
}

// container is what every kind of image can do.
type container interface {
	Snapshot() (image.State, error)
	Restore(image.State) error
	Aside() (*image.State, error)
	Reopen(open func() error) error
	Close() error
}

// container returns the image, or nil for an empty drive.
func (v volume) container() container {
	switch {
	case v.disk != nil:
		return v.disk
	case v.tape != nil:
		return v.tape
	}
	return nil
}

func (v volume) close() error {
	if c := v.container(); c != nil {
		return c.Close()
	}
	return nil
}

// unit is a drive and what is in it.
type unit struct {
	name unitName
	volume

	adaptor   sbi.TR
	csr       uint32
	mechanism mechanism
	journal   journal // what a disk drive sees of its pack
}

func (m *machine) imageOptions(medium Medium) image.Options {
	return image.Options{ReadOnly: medium.ReadOnly, Writable: medium.Writable, Scratch: m.config.Scratch, Notify: m.notify}
}

// openDisk opens a pack and finds its type. If usual is not nil, that is the
// type unless the medium or the image says otherwise.
func (m *machine) openDisk(medium Medium, usual *drive.Disk) (v volume, err error) {
	kind := cmp.Or(usual, drive.RP06)
	if medium.Type != "" {
		if kind, err = image.DiskType(medium.Type); err != nil {
			return v, fmt.Errorf("%s: %w", medium.File, err)
		}
	}
	if medium.File != noMedium {
		if v.disk, err = image.OpenDisk(medium.File, m.imageOptions(medium)); err != nil {
			return volume{}, err
		}
		if medium.Type == "" && usual != nil && v.disk.Suits(usual) {
			medium.Type = usual.Name
		}
		if kind, err = v.disk.Type(medium.Type); err != nil {
			return volume{}, errors.Join(err, v.close())
		}
	}
	medium.Type = kind.Name
	v.Medium, v.family = medium, familyOf(kind.Controller)
	return v, nil
}

// openTape opens a reel. Any transport can read it, so its type is usual unless
// the medium names another.
func (m *machine) openTape(medium Medium, usual *drive.Tape) (v volume, err error) {
	kind := drive.TapeNamed(cmp.Or(medium.Type, usual.Name))
	if kind == nil {
		var names []string
		for _, kind := range drive.Tapes() {
			names = append(names, kind.Name)
		}
		return v, fmt.Errorf("%s: no tape type %q; use %s", medium.File, medium.Type, alternatives(names))
	}
	if medium.File != noMedium {
		options, times := m.imageOptions(medium), folderTimes{m: m}
		options.FileTime = times.toGuest
		defer times.awaitEdits()
		if v.tape, err = image.OpenTape(medium.File, options); err != nil {
			return volume{}, err
		}
	}
	medium.Type = kind.Name
	v.Medium, v.family = medium, familyOf(kind.Controller)
	return v, nil
}

// openIn opens a medium for one of a family's drives, whose type may be given.
func (m *machine) openIn(f family, driveType string, medium Medium) (volume, error) {
	switch f {
	case massbusDisks:
		return m.openDisk(medium, drive.DiskNamed(driveType))
	case unibusDisks:
		return m.openDisk(medium, cmp.Or(drive.DiskNamed(driveType), drive.RA81))
	case massbusTapes:
		return m.openTape(medium, cmp.Or(drive.TapeNamed(driveType), drive.TE16))
	}
	return m.openTape(medium, drive.TS04)
}

// openMedia opens the images that the configuration names, and gives each a drive.
func (m *machine) openMedia() error {
	for i, medium := range slices.Concat(m.config.Disks, m.config.Tapes) {
		var v volume
		var err error
		if i < len(m.config.Disks) {
			v, err = m.openDisk(medium, nil)
		} else {
			v, err = m.openTape(medium, m.usualTape())
		}
		if err != nil {
			return err
		}
		m.units = append(m.units, &unit{name: unitName{v.family, v.Unit}, volume: v})
	}
	if err := m.numberUnits(); err != nil {
		return err
	}
	// The machine of 1978 always has its TE16.
	if first := (unitName{massbusTapes, 0}); m.unit(first) == nil {
		empty, _ := m.openTape(Medium{File: noMedium}, drive.TE16) // with nothing to open, it cannot fail
		m.units = append(m.units, &unit{name: first, volume: empty})
	}
	if m.config.Floppy.File == "" {
		return nil
	}
	return m.loadFloppy(m.config.Floppy)
}

// usualTape returns the type for the next tape that names none. Systems on a
// UDA50 are nearly always installed from a TS11, and have their /dev/rmt* there.
func (m *machine) usualTape() *drive.Tape {
	hasTS := slices.ContainsFunc(m.units, func(u *unit) bool { return u.family == unibusTapes })
	if len(m.units) > 0 && m.units[0].family == unibusDisks && !hasTS {
		return drive.TS04
	}
	return drive.TE16
}

// numberUnits gives the drives with no number the lowest that no other asked for.
func (m *machine) numberUnits() error {
	for _, u := range m.units {
		if u.name.Number == anyUnit {
			name := unitName{u.family, 0}
			for m.unit(name) != nil {
				name.Number++
			}
			u.name = name
		}
		if !u.name.valid() {
			return fmt.Errorf("%s: there is no unit %v: the last is %v", u.File, u.name, unitName{u.family, u.family.limit() - 1})
		}
		if other := m.unit(u.name); other != u {
			return fmt.Errorf("%s and %s are both for %v", other.File, u.File, u.name)
		}
	}
	return nil
}

func (m *machine) unit(name unitName) *unit {
	for _, u := range m.units {
		if u.name == name {
			return u
		}
	}
	return nil
}

func (m *machine) findUnit(text string) (*unit, error) {
	name, err := parseUnitName(text)
	if err != nil {
		return nil, err
	}
	if u := m.unit(name); u != nil {
		return u, nil
	}
	return nil, fmt.Errorf("this machine has no %v", name)
}

func (u *unit) mount() {
	switch {
	case u.disk != nil:
		u.journal = journal{Disk: u.disk}
		u.mechanism.(diskDrive).Mount(&u.journal)
	case u.tape != nil:
		u.mechanism.(tapeDrive).Mount(u.tape)
	}
}

// Drives implements console.Machine.
func (m *machine) Drives() (drives []boot.Drive) {
	for _, u := range m.units {
		d := boot.Drive{Name: u.name.String(), File: u.File, Adaptor: u.adaptor, CSR: u.csr, Unit: u.name.Number % drivesPerMassbus}
		switch {
		case u.disk != nil:
			d.Disk, d.Type = u.disk, drive.DiskNamed(u.Type)
		case u.tape != nil:
			d.Tape = u.tape
		default:
			continue
		}
		drives = append(drives, d)
	}
	return drives
}

// closeMedia flushes every image to stable storage and lets go of it.
func (m *machine) closeMedia() (err error) {
	for _, u := range m.units {
		err = errors.Join(err, u.close())
	}
	if m.floppy != nil {
		err = errors.Join(err, m.floppy.Close())
	}
	return err
}
