package machine

import (
	"errors"
	"fmt"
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
		return err
	}
	if u == nil {
		u = &unit{name: name, volume: v}
		m.units = append(m.units, u)
		m.install(u)
		m.terminal.Notef("%v is a new drive, which a kernel that probes for drives finds when it next boots", name)
		return nil
	}
	m.unload(u)
	u.volume = v
	u.mount()
	return nil
}

// openFor opens a file for the named drive, which is u if it exists.
func (m *machine) openFor(name unitName, u *unit, file string) (volume, error) {
	options, driveType := diskOptions, ""
	if name.Family.tapes() {
		options = tapeOptions
	}
	if u != nil {
		driveType = u.Type
	}
	medium, err := parseMedium(file, options)
	switch {
	case err != nil:
		return volume{}, fmt.Errorf("%s: %w", file, err)
	case medium.Unit != anyUnit:
		return volume{}, fmt.Errorf("%s: the unit is %v, so leave out unit=", file, name)
	}
	v, err := m.openIn(name.Family, driveType, medium)
	switch {
	case err != nil:
		return v, err
	case u != nil && v.Type != u.Type:
		err = fmt.Errorf("%s is of type %s, and %v is of type %s", v.File, v.Type, name, u.Type)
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
	m.warn(u.close())
	u.volume = volume{Medium: Medium{File: noMedium, Type: u.Type}, family: u.family}
}

func (m *machine) attachFloppy(file string) error {
	medium, err := parseMedium(file, floppyOptions)
	if err != nil {
		return fmt.Errorf("%s: %w", file, err)
	}
	if err := m.loadFloppy(medium); err != nil {
		return err
	}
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
		m.warn(m.floppy.Close())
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
