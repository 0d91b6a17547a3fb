package host

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/vax11/vax11/internal/host/image"
	"github.com/vax11/vax11/machine"
)

const floppyUnit = "FLOPPY"

// Attach implements console.Host. A drive that the machine lacks is added.
func (s *session) Attach(unitText, file string) error {
	if strings.EqualFold(unitText, floppyUnit) {
		return s.attachFloppy(file)
	}
	name, err := machine.ParseUnit(unitText)
	if err != nil {
		return err
	}
	u := s.unit(name)
	v, err := s.openFor(name, u, file)
	if err != nil {
		if errors.Is(err, image.ErrLockLost) {
			s.unload(u)
		}
		return err
	}
	if u == nil {
		u = &unit{name: name}
		s.units = append(s.units, u)
		s.terminal.Notef("%v is a new drive, which a kernel that probes for drives finds when it next boots", name)
	}
	s.unload(u)
	u.volume = v
	s.takeBack(v.File, v.container())
	return s.vax.Load(v.in(name))
}

// asideImage is the scratch writes to an image that has been taken out of its
// drive. They last for the run, so it has them again if it is put back.
type asideImage struct {
	file  string
	state image.State
}

// putAway closes an image that is leaving its drive.
func (s *session) putAway(file string, c container) {
	state, err := c.Aside()
	if state != nil && err == nil {
		s.aside = append(s.aside, asideImage{file, *state})
	}
	s.warn(errors.Join(err, c.Close()))
}

// takeBack gives an image that is entering a drive what putAway kept of it.
func (s *session) takeBack(file string, c container) {
	i := slices.IndexFunc(s.aside, func(a asideImage) bool { return sameFile(a.file, file) })
	if i < 0 || c == nil {
		return
	}
	err := c.Restore(s.aside[i].state)
	if errors.Is(err, image.ErrChanged) {
		err = fmt.Errorf("%s has changed since it was detached, so the scratch writes to it no longer apply", file)
	}
	s.warn(err)
	s.aside = slices.Delete(s.aside, i, i+1)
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
func (s *session) openFor(name machine.Unit, u *unit, file string) (v volume, err error) {
	options := diskOptions
	if name.Family.Tapes() {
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
		v, err = s.openAs(name, old.Type, medium)
		return err
	})
	if errors.Is(err, image.ErrInUse) {
		for _, other := range s.units {
			if other != u && sameFile(other.File, medium.File) {
				return v, fmt.Errorf("%s: in use by this machine's %v; DETACH %[2]v first", medium.File, other.name)
			}
		}
	}
	return v, err
}

// openAs opens a medium that must suit the named drive, and its type if it has one.
func (s *session) openAs(name machine.Unit, driveType string, medium Medium) (volume, error) {
	v, err := s.openIn(name.Family, driveType, medium)
	switch {
	case err != nil:
		return v, err
	case driveType != "" && v.Type != driveType:
		err = fmt.Errorf("%s is of type %s, and %v is of type %s", v.File, v.Type, name, driveType)
	case machine.FamilyOf(v.Type) != name.Family:
		err = fmt.Errorf("%s is of type %s, which needs one of the %s units", v.File, v.Type, machine.FamilyOf(v.Type))
	default:
		return v, nil
	}
	return volume{}, errors.Join(err, v.close())
}

// Detach implements console.Host.
func (s *session) Detach(unitText string) error {
	if strings.EqualFold(unitText, floppyUnit) {
		if s.floppy == nil {
			return errors.New("the floppy drive is empty")
		}
		s.vax.Console.SetFloppy(nil, "")
		s.ejectFloppy()
		return nil
	}
	u, err := s.findUnit(unitText)
	if err != nil {
		return err
	}
	if u.container() == nil {
		return fmt.Errorf("%v is empty", u.name)
	}
	s.unload(u)
	return nil
}

func (s *session) unload(u *unit) {
	if u.container() == nil {
		return
	}
	s.warn(s.vax.Load(emptyDrive(u.Type).in(u.name)))
	s.putAway(u.File, u.container())
	u.volume = emptyDrive(u.Type)
}

func (s *session) attachFloppy(file string) error {
	medium, err := parseMedium(file, floppyOptions)
	if err != nil {
		return fmt.Errorf("%s: %w", file, err)
	}
	var old container
	if s.floppy != nil {
		old = s.floppy
	}
	if err := openOver(old, s.floppyMedium.File, medium.File, func() error { return s.loadFloppy(medium) }); err != nil {
		if errors.Is(err, image.ErrLockLost) {
			err = errors.Join(err, s.Detach(floppyUnit))
		}
		return err
	}
	s.takeBack(medium.File, s.floppy)
	s.vax.Console.SetFloppy(s.floppy, medium.File)
	return nil
}

func (s *session) loadFloppy(medium Medium) error {
	floppy, err := image.OpenFloppy(medium.File, s.imageOptions(medium))
	if err != nil {
		return err
	}
	s.ejectFloppy()
	s.floppy, s.floppyMedium = floppy, medium
	return nil
}

func (s *session) ejectFloppy() {
	if s.floppy != nil {
		s.putAway(s.floppyMedium.File, s.floppy)
	}
	s.floppy, s.floppyMedium = nil, Medium{}
}
