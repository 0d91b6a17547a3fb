package machine

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/vax11/vax11/devices"
	"github.com/vax11/vax11/devices/drive"
)

// Drive is a disk or tape drive, and what is in it.
type Drive struct {
	// Unit is its name. If that is zero, it is the first free one that suits Type.
	Unit Unit
	// Type is its model, such as "rp06", "ra81" or "te16".
	Type string
	// One of Disk and Tape is set, unless the drive is empty.
	Disk devices.Disk
	Tape devices.Tape
	// Label names the pack or the reel in messages.
	Label string
}

// Loaded reports whether the drive holds a pack or a reel.
func (d Drive) Loaded() bool { return d.Disk != nil || d.Tape != nil }

// Writable reports whether the drive holds a pack that the guest can change.
func (d Drive) Writable() bool { return d.Disk != nil && !d.Disk.ReadOnly() }

func (d Drive) String() string {
	if d.Label == "" {
		return d.Unit.String()
	}
	return fmt.Sprintf("%s (%v)", d.Label, d.Unit)
}

func (d Drive) check() error {
	family, what := FamilyOf(d.Type), cmp.Or(d.Label, "a drive")
	switch {
	case family == "":
		return fmt.Errorf("%s: there is no type of drive %q", what, d.Type)
	case family != d.Unit.Family:
		return fmt.Errorf("%s is of type %s, which needs one of the %s units", what, d.Type, family)
	case !d.Unit.valid():
		return fmt.Errorf("%s: there is no unit %v: the last is %v", what, d.Unit, Unit{family, family.kind().limit - 1})
	case family.Tapes() && d.Disk != nil, !family.Tapes() && d.Tape != nil:
		return fmt.Errorf("%s does not fit a drive of type %s", cmp.Or(d.Label, "the medium"), d.Type)
	}
	return nil
}

// Place returns the drives of a machine that is built with these: each with its
// unit, in the same order, and then the TE16 if they leave its place free.
func Place(drives []Drive) ([]Drive, error) {
	drives = slices.Clone(drives)
	find := func(u Unit) int { return slices.IndexFunc(drives, func(d Drive) bool { return d.Unit == u }) }
	for i := range drives {
		d := &drives[i]
		for free := (Unit{FamilyOf(d.Type), 0}); d.Unit == (Unit{}) && free.Family != ""; free.Number++ {
			if find(free) < 0 {
				d.Unit = free
			}
		}
		if err := d.check(); err != nil {
			return nil, err
		}
		if other := find(d.Unit); other != i {
			return nil, fmt.Errorf("%s and %s are both for %v", cmp.Or(drives[other].Label, "one drive"), cmp.Or(d.Label, "another"), d.Unit)
		}
	}
	if first := (Unit{MassbusTapes, 0}); find(first) < 0 {
		drives = append(drives, Drive{Unit: first, Type: drive.TE16.Name})
	}
	return drives, nil
}

// unit is a drive that has been installed.
type unit struct {
	Drive
	mechanism mechanism
	journal   journal // what a disk drive sees of its pack
}

// mechanism is what disk and tape drives have in common.
type mechanism interface {
	Unmount()
	Usage() drive.Usage
}

type diskDrive interface {
	Mount(devices.Disk)
	InjectError(block int64) error
}

type tapeDrive interface{ Mount(devices.Tape) }

// reporter returns what passes a drive's errors to OnError.
func (m *Machine) reporter(name string) func(error) {
	return func(err error) {
		if m.OnError != nil {
			m.OnError(fmt.Errorf("%s: %w", name, err))
		}
	}
}

func (m *Machine) install(d Drive) {
	u := &unit{mechanism: d.Unit.Family.kind().install(m, d, m.reporter(d.Unit.String()))}
	m.units = append(m.units, u)
	u.load(d)
}

func (u *unit) load(d Drive) {
	if u.Loaded() {
		u.mechanism.Unmount()
	}
	u.Drive, u.journal = d, journal{Disk: d.Disk}
	switch {
	case d.Disk != nil:
		u.mechanism.(diskDrive).Mount(&u.journal)
	case d.Tape != nil:
		u.mechanism.(tapeDrive).Mount(d.Tape)
	}
}

func (m *Machine) unit(name Unit) *unit {
	if i := slices.IndexFunc(m.units, func(u *unit) bool { return u.Unit == name }); i >= 0 {
		return m.units[i]
	}
	return nil
}

// Load changes what is in the drive d.Unit, which must be given, or empties it. A
// drive that the machine lacks is added, and needs a Type. What was in it is the caller's to close.
func (m *Machine) Load(d Drive) error {
	u := m.unit(d.Unit)
	if u != nil {
		d.Type = cmp.Or(d.Type, u.Type)
	}
	switch err := d.check(); {
	case u != nil && !strings.EqualFold(d.Type, u.Type):
		return fmt.Errorf("%s is of type %s, and %v is of type %s", cmp.Or(d.Label, "a drive"), d.Type, d.Unit, u.Type)
	case err != nil:
		return err
	case u == nil:
		m.install(d)
	default:
		u.load(d)
	}
	m.setCheckpoint(nil)
	return nil
}

// Drives lists the drives, the empty ones too.
func (m *Machine) Drives() (drives []Drive) {
	for _, u := range m.units {
		drives = append(drives, u.Drive)
	}
	return drives
}

// Usage returns what a drive has done.
func (m *Machine) Usage(name Unit) (usage drive.Usage) {
	if u := m.unit(name); u != nil {
		usage = u.mechanism.Usage()
	}
	return usage
}
