package machine

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/vax11/vax11/internal/image"
)

const floppyUnit = "FLOPPY"

// Attach implements console.Machine. A drive that the machine lacks is added.
func (m *machine) Attach(unitText, file string) error {
	if strings.EqualFold(unitText, floppyUnit) {
		return m.attachFloppy(file)
	}
	name, err := parseUnitName(unitText)
	if err != nil {
		return err
	}
	u := m.unit(name)
	v, err := m.openFor(name, u, file)
	if err != nil {
		if errors.Is(err, image.ErrLockLost) {
			m.unload(u)
		}
		return err
	}
	if u == nil {
		u = &unit{name: name, volume: v}
		m.units = append(m.units, u)
		m.takeBack(v.File, v.container())
		m.install(u)
		m.terminal.Notef("%v is a new drive, which a kernel that probes for drives finds when it next boots", name)
		return nil
	}
	m.unload(u)
	u.volume = v
	m.takeBack(v.File, v.container())
	u.mount()
	return nil
}

// asideImage is the scratch writes to an image that has been taken out of its
// drive. They last for the run, so it has them again if it is put back.
type asideImage struct {
	file  string
	state image.State
}

// putAway closes an image that is leaving its drive.
func (m *machine) putAway(file string, c container) {
	state, err := c.Aside()
	if state != nil && err == nil {
		m.aside = append(m.aside, asideImage{file, *state})
	}
	m.warn(errors.Join(err, c.Close()))
}

// takeBack gives an image that is entering a drive what putAway kept of it.
func (m *machine) takeBack(file string, c container) {
	i := slices.IndexFunc(m.aside, func(a asideImage) bool { return sameFile(a.file, file) })
	if i < 0 || c == nil {
		return
	}
	err := c.Restore(m.aside[i].state)
	if errors.Is(err, image.ErrChanged) {
		err = fmt.Errorf("%s has changed since it was detached, so the scratch writes to it no longer apply", file)
	}
	m.warn(err)
	m.aside = slices.Delete(m.aside, i, i+1)
}

// openOver runs open, which opens a file for the drive that holds old. If they
// are the same file, the old one's lock must not stand in the way.
func openOver(old container, oldFile, file string, open func() error) error {
	if old == nil || !sameFile(oldFile, file) {
		return open()
	}
	return old.Reopen(open)
}

// openFor opens a file for the named drive, which is u if it exists.
func (m *machine) openFor(name unitName, u *unit, file string) (v volume, err error) {
	options := diskOptions
	if name.Family.tapes() {
		options = tapeOptions
	}
	medium, err := parseMedium(file, options)
	switch {
	case err != nil:
		return volume{}, fmt.Errorf("%s: %w", file, err)
	case medium.Unit != anyUnit:
		return volume{}, fmt.Errorf("%s: the unit is %v, so leave out unit=", file, name)
	}
	var old volume
	if u != nil {
		old = u.volume
	}
	err = openOver(old.container(), old.File, medium.File, func() (err error) {
		v, err = m.openAs(name, old.Type, medium)
		return err
	})
	if errors.Is(err, image.ErrInUse) {
		for _, other := range m.units {
			if other != u && sameFile(other.File, medium.File) {
				return v, fmt.Errorf("%s: in use by this machine's %v; DETACH %[2]v first", medium.File, other.name)
			}
		}
	}
	return v, err
}

// openAs opens a medium that must suit the named drive, and its type if it has one.
func (m *machine) openAs(name unitName, driveType string, medium Medium) (volume, error) {
	v, err := m.openIn(name.Family, driveType, medium)
	switch {
	case err != nil:
		return v, err
	case driveType != "" && v.Type != driveType:
		err = fmt.Errorf("%s is of type %s, and %v is of type %s", v.File, v.Type, name, driveType)
	case v.family != name.Family:
		err = fmt.Errorf("%s is of type %s, which needs one of the %s units", v.File, v.Type, v.family)
	default:
		return v, nil
	}
	return volume{}, errors.Join(err, v.close())
}

// Detach implements console.Machine.
func (m *machine) Detach(unitText string) error {
	if strings.EqualFold(unitText, floppyUnit) {
		if m.floppy == nil {
			return errors.New("the floppy drive is empty")
		}
		m.console.SetFloppy(nil)
		m.ejectFloppy()
		return nil
	}
	u, err := m.findUnit(unitText)
	if err != nil {
		return err
	}
	if u.container() == nil {
		return fmt.Errorf("%v is empty", u.name)
	}
	m.unload(u)
	return nil
}

func (m *machine) unload(u *unit) {
	if u.container() == nil {
		return
	}
	u.mechanism.Unmount()
	m.putAway(u.File, u.container())
	u.volume = volume{Medium: Medium{File: noMedium, Type: u.Type}, family: u.family}
}

func (m *machine) attachFloppy(file string) error {
	medium, err := parseMedium(file, floppyOptions)
	if err != nil {
		return fmt.Errorf("%s: %w", file, err)
	}
	var old container
	if m.floppy != nil {
		old = m.floppy
	}
	if err := openOver(old, m.floppyMedium.File, medium.File, func() error { return m.loadFloppy(medium) }); err != nil {
		if errors.Is(err, image.ErrLockLost) {
			err = errors.Join(err, m.Detach(floppyUnit))
		}
		return err
	}
	m.takeBack(medium.File, m.floppy)
	m.console.SetFloppy(m.floppy)
	return nil
}

func (m *machine) loadFloppy(medium Medium) error {
	floppy, err := image.OpenFloppy(medium.File, m.imageOptions(medium))
	if err != nil {
		return err
	}
	m.ejectFloppy()
	m.floppy, m.floppyMedium = floppy, medium
	return nil
}

func (m *machine) ejectFloppy() {
	if m.floppy != nil {
		m.putAway(m.floppyMedium.File, m.floppy)
	}
	m.floppy, m.floppyMedium = nil, Medium{}
}

// DiskError implements console.Machine.
func (m *machine) DiskError(unitText string) error {
	u, err := m.findUnit(unitText)
	if err != nil {
		return err
	}
	if u.disk == nil {
		return fmt.Errorf("%v holds no disk", u.name)
	}
	const nextRead = -1
	return u.mechanism.(diskDrive).InjectError(nextRead)
}
