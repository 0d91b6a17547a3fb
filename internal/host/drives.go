package host

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/vax11/vax11/devices/drive"
	"github.com/vax11/vax11/internal/host/image"
	"github.com/vax11/vax11/machine"
)

// drives is the images that a session has open.
type drives struct {
	units        []*unit
	floppy       *image.Floppy
	floppyMedium Medium
	aside        []asideImage
}

// volume is an open image, or the lack of one, and the type of drive that it needs.
type volume struct {
	Medium
	disk *image.Disk
	tape *image.Tape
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
	name machine.Unit
	volume
}

func (s *session) imageOptions(medium Medium) image.Options {
	return image.Options{ReadOnly: medium.ReadOnly, Writable: medium.Writable, Scratch: s.config.Scratch, Notify: s.notify}
}

// openDisk opens a pack and finds its type. If usual is not nil, that is the
// type unless the medium or the image says otherwise.
func (s *session) openDisk(medium Medium, usual *drive.Disk) (v volume, err error) {
	kind := cmp.Or(usual, drive.RP06)
	if medium.Type != "" {
		if kind, err = image.DiskType(medium.Type); err != nil {
			return v, fmt.Errorf("%s: %w", medium.File, err)
		}
	}
	if medium.File != noMedium {
		if v.disk, err = image.OpenDisk(medium.File, s.imageOptions(medium)); err != nil {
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
	v.Medium = medium
	return v, nil
}

// openTape opens a reel. Any transport can read it, so its type is usual unless
// the medium names another.
func (s *session) openTape(medium Medium, usual *drive.Tape) (v volume, err error) {
	kind := drive.TapeNamed(cmp.Or(medium.Type, usual.Name))
	if kind == nil {
		var names []string
		for _, kind := range drive.Tapes() {
			names = append(names, kind.Name)
		}
		return v, fmt.Errorf("%s: no tape type %q; use %s", medium.File, medium.Type, alternatives(names))
	}
	if medium.File != noMedium {
		options, times := s.imageOptions(medium), folderTimes{session: s}
		options.FileTime = times.toGuest
		defer times.awaitEdits()
		if v.tape, err = image.OpenTape(medium.File, options); err != nil {
			return volume{}, err
		}
	}
	medium.Type = kind.Name
	v.Medium = medium
	return v, nil
}

// openIn opens a medium for one of a family's drives, whose type may be given.
func (s *session) openIn(f machine.Family, driveType string, medium Medium) (volume, error) {
	switch f {
	case machine.MassbusDisks:
		return s.openDisk(medium, drive.DiskNamed(driveType))
	case machine.UnibusDisks:
		return s.openDisk(medium, cmp.Or(drive.DiskNamed(driveType), drive.RA81))
	case machine.MassbusTapes:
		return s.openTape(medium, cmp.Or(drive.TapeNamed(driveType), drive.TE16))
	}
	return s.openTape(medium, drive.TS04)
}

// openMedia opens the images that the configuration names, and gives each a drive.
func (s *session) openMedia() error {
	for i, medium := range slices.Concat(s.config.Disks, s.config.Tapes) {
		var v volume
		var err error
		if i < len(s.config.Disks) {
			v, err = s.openDisk(medium, nil)
		} else {
			v, err = s.openTape(medium, s.usualTape())
		}
		if err != nil {
			return err
		}
		u := &unit{volume: v}
		if v.Unit != anyUnit {
			u.name = machine.Unit{Family: machine.FamilyOf(v.Type), Number: v.Unit}
		}
		s.units = append(s.units, u)
		if v.disk != nil && !v.disk.ReadOnly() && !s.config.Scratch {
			if err := CheckRescued(v.disk); err != nil {
				return err
			}
		}
	}
	placed, err := machine.Place(s.forMachine())
	if err != nil {
		return err
	}
	for i, d := range placed {
		if i == len(s.units) {
			s.units = append(s.units, &unit{volume: emptyDrive(d.Type)})
		}
		s.units[i].name = d.Unit
	}
	if s.config.Floppy.File == "" {
		return nil
	}
	return s.loadFloppy(s.config.Floppy)
}

// usualTape returns the type for the next tape that names none. Systems on a
// UDA50 are nearly always installed from a TS11, and have their /dev/rmt* there.
func (s *session) usualTape() *drive.Tape {
	hasTS := slices.ContainsFunc(s.units, func(u *unit) bool { return machine.FamilyOf(u.Type) == machine.UnibusTapes })
	if len(s.units) > 0 && machine.FamilyOf(s.units[0].Type) == machine.UnibusDisks && !hasTS {
		return drive.TS04
	}
	return drive.TE16
}

func (s *session) unit(name machine.Unit) *unit {
	for _, u := range s.units {
		if u.name == name {
			return u
		}
	}
	return nil
}

func (s *session) findUnit(text string) (*unit, error) {
	name, err := machine.ParseUnit(text)
	if err != nil {
		return nil, err
	}
	if u := s.unit(name); u != nil {
		return u, nil
	}
	return nil, fmt.Errorf("this machine has no %v", name)
}

func emptyDrive(driveType string) volume {
	return volume{Medium: Medium{File: noMedium, Type: driveType}}
}

// in returns the volume as the machine is given it.
func (v volume) in(name machine.Unit) machine.Drive {
	d := machine.Drive{Unit: name, Type: v.Type}
	switch {
	case v.disk != nil:
		d.Disk, d.Label = v.disk, v.File
	case v.tape != nil:
		d.Tape, d.Label = v.tape, v.File
	}
	return d
}

func (d *drives) forMachine() (drives []machine.Drive) {
	for _, u := range d.units {
		drives = append(drives, u.in(u.name))
	}
	return drives
}

// closeMedia flushes every image to stable storage and lets go of it.
func (s *session) closeMedia() (err error) {
	for _, u := range s.units {
		err = errors.Join(err, u.close())
	}
	if s.floppy != nil {
		err = errors.Join(err, s.floppy.Close())
	}
	return err
}
