package host

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/vax11/vax11/devices/drive"
	"github.com/vax11/vax11/formats/disk"
	"github.com/vax11/vax11/formats/snapshot"
	"github.com/vax11/vax11/internal/host/image"
	"github.com/vax11/vax11/machine"
)

// floppyUnit is the console's drive. It is not one of the machine's, but its file is kept like theirs.
var floppyUnit = machine.Unit{Family: "FLOPPY"}

// volume is a drive's open image, or the lack of one.
type volume struct {
	Medium
	unit  machine.Unit
	image container // nil if the drive is empty
}

// container is what every kind of image can do.
type container interface {
	ReadOnly() bool
	Store(*snapshot.Writer) (*image.Stored, error)
	Target() *image.Target
	Snapshot() (image.State, error)
	Restore(image.State) error
	Aside() (*image.State, error)
	Reopen(open func() error) error
	Close() error
}

func emptyDrive(unit machine.Unit, driveType string) volume {
	return volume{Medium: Medium{File: noMedium, Type: driveType}, unit: unit}
}

func (v volume) close() error {
	if v.image == nil {
		return nil
	}
	return v.image.Close()
}

// drive returns the volume as the machine is given it.
func (v volume) drive() machine.Drive {
	d := machine.Drive{Unit: v.unit, Type: v.Type}
	switch open := v.image.(type) {
	case *image.Disk:
		d.Disk, d.Label = open, v.File
	case *image.Tape:
		d.Tape, d.Label = open, v.File
	}
	return d
}

// open opens a medium for a unit, whose drive may have a type already.
func (s *session) open(unit machine.Unit, driveType string, medium Medium) (v volume, err error) {
	switch unit.Family {
	case machine.MassbusDisks:
		v, err = s.openDisk(medium, drive.DiskNamed(driveType), driveType != "")
	case machine.UnibusDisks:
		v, err = s.openDisk(medium, cmp.Or(drive.DiskNamed(driveType), drive.RA81), driveType != "")
	case machine.RK611Disks:
		v, err = s.openDisk(medium, cmp.Or(drive.DiskNamed(driveType), drive.RK07), driveType != "")
	case machine.RL11Disks:
		v, err = s.openDisk(medium, cmp.Or(drive.DiskNamed(driveType), drive.RL02), driveType != "")
	case machine.MassbusTapes:
		v, err = s.openTape(medium, cmp.Or(drive.TapeNamed(driveType), drive.TE16))
	case machine.UnibusTapes:
		v, err = s.openTape(medium, drive.TS04)
	case machine.TMSCPTapes:
		v, err = s.openTape(medium, cmp.Or(drive.TapeNamed(driveType), drive.TU81))
	default:
		floppy, err := image.OpenFloppy(medium.File, s.imageOptions(medium))
		return volume{medium, floppyUnit, floppy}, err
	}
	if v.unit = unit; err != nil {
		return v, err
	}
	if driveType != "" && v.Type != driveType {
		err = fmt.Errorf("%s is of type %s, and %v is of type %s", v.File, v.Type, unit, driveType)
	} else if _, err = machine.Place([]machine.Drive{v.drive()}); err == nil {
		return v, nil
	}
	return v, errors.Join(err, v.close())
}

func (s *session) imageOptions(medium Medium) image.Options {
	return image.Options{
		ReadOnly: medium.ReadOnly, Writable: medium.Writable, Scratch: s.config.Scratch, Notify: s.notify, Feet: medium.Feet,
		Guessed: s.noteGuess, Saved: s.inSnapshot[absolute(medium.File)],
	}
}

// noteGuess keeps a guess at a disk's type until the machine has started, so that a bad start gets only its error.
func (s *session) noteGuess(message string) {
	if s.started {
		s.notify(message)
	} else {
		s.guesses = append(s.guesses, message)
	}
}

// openDisk opens a pack and finds its type. If usual is not nil, that is the
// type unless the medium or the image says otherwise. It is no guess if that drive is fitted.
func (s *session) openDisk(medium Medium, usual *drive.Disk, fitted bool) (v volume, err error) {
	kind := cmp.Or(usual, drive.RP06).Type
	if medium.Type != "" && (medium.File == noMedium || !strings.EqualFold(medium.Type, disk.AnySize)) {
		if kind, err = disk.Named(medium.Type); err != nil {
			return v, fmt.Errorf("%s: %w", medium.File, err)
		}
	}
	if medium.File != noMedium {
		medium.ReadOnly = medium.ReadOnly || kind.CD
		disk, err := s.openDiskImage(&medium)
		if err != nil {
			return v, err
		}
		if medium.Type == "" && usual != nil && disk.Contents().Suits(usual.Type) {
			medium.Type = usual.Name
			if guess := disk.Contents().GuessType(); !guess.Certain && !fitted {
				disk.Guessed(usual.Type, guess.Evidence)
			}
		}
		kind, err = disk.Type(medium.Type)
		if err == nil && !disk.ReadOnly() && !s.config.Scratch && s.config.Snapshot == "" {
			err = CheckRescued(disk, s.notify)
		}
		if v.image = disk; err != nil {
			return v, errors.Join(err, disk.Close())
		}
	}
	v.Medium, v.Type = medium, kind.Name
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
		options.FolderRead = func() {
			times.awaitEdits()
			times = folderTimes{session: s}
		}
		defer options.FolderRead()
		v.image, err = image.OpenTape(medium.File, options)
	}
	v.Medium, v.Type = medium, kind.Name
	return v, err
}
