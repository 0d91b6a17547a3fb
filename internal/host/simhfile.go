package host

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/vax11/vax11/formats/disk"
	"github.com/vax11/vax11/formats/rt11"
	"github.com/vax11/vax11/internal/host/image"
	"github.com/vax11/vax11/internal/host/simh"
)

// This file builds the machine that a SIMH command file describes.

// loadSIMH underlays a SIMH command file. It changes no file.
func (c *Config) loadSIMH(name string) error {
	file, err := simh.Read(name, simh.Options{ReadText: readText, Given: c.flags.Changed, Force: c.Force, Scratch: c.Scratch})
	if err != nil {
		return err
	}
	c.simh, c.Memory = file, cmp.Or(c.Memory, Size(file.Memory))
	settings := Settings{}
	for flag, values := range file.Flags {
		if settings[flag] = values[0]; len(values) > 1 {
			var list []any
			for _, value := range values {
				list = append(list, value)
			}
			settings[flag] = list
		}
	}
	if err := c.Underlay(settings, "."); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	// Disks and tapes from flags go in the drives that the file leaves empty.
	hasFlags := len(c.Disks)+len(c.Tapes) > 0
	var disks, tapes []Medium
	for _, d := range file.Drives {
		switch m := mediumOf(d); {
		case d.Unit == simh.Floppy:
			c.Floppy = cmp.Or(c.Floppy, Medium{File: d.File, ReadOnly: d.ReadOnly})
		case d.File == "" && hasFlags:
		case d.Unit.Family.Tapes():
			tapes = append(tapes, m)
		default:
			disks = append(disks, m)
		}
	}
	c.Disks, c.Tapes = append(disks, c.Disks...), append(tapes, c.Tapes...)
	return nil
}

func mediumOf(d simh.Drive) Medium {
	// As in SIMH, a tape can be written unless it is locked.
	writable := d.Unit.Family.Tapes() && !d.ReadOnly && d.File != ""
	return Medium{File: cmp.Or(d.File, noMedium), ReadOnly: d.ReadOnly, Writable: writable, Type: d.Type, Unit: d.Unit.Number}
}

// openSIMHMedia is openMedia, with the images that a SIMH file makes and its line in any error.
func (s *session) openSIMHMedia() error {
	file := s.config.simh
	if file == nil {
		return s.openMedia()
	}
	for _, note := range file.Notes {
		s.notify(note)
	}
	for _, d := range file.Blanks {
		if err := s.makeBlank(d); err != nil {
			return fmt.Errorf("%v: %w", d.At, err)
		}
	}
	err := s.openMedia()
	if media := slices.Concat(s.config.Disks, s.config.Tapes); err != nil && len(s.volumes) < len(media) {
		failed := media[len(s.volumes)]
		if i := slices.IndexFunc(file.Drives, func(d simh.Drive) bool { return mediumOf(d) == failed }); i >= 0 {
			return fmt.Errorf("%v: %w", file.Drives[i].At, err)
		}
	}
	return err
}

func (s *session) makeBlank(d simh.Drive) error {
	t, err := disk.Named(d.Type)
	switch isDisk := err == nil; {
	case isDisk && s.config.Scratch:
		return s.makeScratchDisk(d.File, t)
	case isDisk:
		err = image.CreateDiskAs(d.File, t, image.FormatOf(d.File), d.Replace)
	case d.Replace && s.config.Scratch:
		err = errors.New("-n would erase an image, and this run is to change none")
	case d.Unit == simh.Floppy:
		err = image.CreateFrom(d.File, d.Replace, bytes.NewReader(make([]byte, rt11.Size)))
	default:
		err = image.CreateFrom(d.File, d.Replace, bytes.NewReader(nil))
	}
	if err != nil {
		return err
	}
	if !d.Replace {
		s.blanks.files = append(s.blanks.files, d.File)
	}
	s.notify(fmt.Sprintf("%v: %s is a new, blank image", d.At, d.File))
	return nil
}

// blanks are the images that have been made for a SIMH file.
type blanks struct {
	files   []string
	scratch diskCopies
}

func (s *session) makeScratchDisk(name string, t *disk.Type) error {
	blank, err := image.NewReplica(t.Size())
	if err != nil {
		return err
	}
	if s.blanks.scratch == nil {
		s.blanks.scratch = diskCopies{}
	}
	s.blanks.scratch[name] = diskCopy{blank, t.Name}
	return nil
}

// dropBlanks lets go of the scratch disks, and removes the files too if the machine never started.
func (s *session) dropBlanks() (err error) {
	s.blanks.scratch.close()
	for _, file := range s.blanks.files {
		if !s.started {
			err = errors.Join(err, ignore(os.Remove(file), fs.ErrNotExist))
		}
	}
	return err
}

// standIn returns what takes the place of a disk's file, if anything does.
func (s *session) standIn(file string) (diskCopy, bool) {
	c := cmp.Or(s.config.copies[file], s.blanks.scratch[file])
	return c, c.Replica != nil
}
