package host

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/vax11/vax11/formats/snapshot"
	"github.com/vax11/vax11/internal/host/image"
	"github.com/vax11/vax11/internal/host/terminal"
	"github.com/vax11/vax11/machine"
)

// savedMedia is the host's section of a snapshot: the files that were in the
// drives. It holds no address to listen on. Those come from whoever resumes it.
type savedMedia struct {
	Scratch bool
	Keys    KeyMap
	Units   []savedUnit
	Floppy  savedMedium
}

const mediaSection = "media"

type savedUnit struct {
	Name machine.Unit
	In   savedMedium
}

// savedMedium names its file twice, so that a snapshot can be moved either
// with its disks or without them.
type savedMedium struct {
	Medium   Medium // whose File is relative to the snapshot's folder, with slashes
	Absolute string
	Image    image.State
}

// Save implements console.Host.
func (s *session) Save(file string, replace bool) error {
	if err := s.checkOutput(file, isSnapshot); err != nil {
		return err
	}
	media, err := s.saveMedia(file)
	if err != nil {
		return err
	}
	saved, err := s.vax.Snapshot()
	if err != nil {
		return err
	}
	if err := saved.Save(mediaSection, snapshot.Variable(media)); err != nil {
		return err
	}
	err = image.Create(file, replace, func(f *os.File) error { return saved.Write(f) })
	s.frozen = s.frozen || err == nil
	return err
}

func (s *session) saveMedia(file string) (l *savedMedia, err error) {
	l = &savedMedia{Scratch: s.config.Scratch, Keys: s.config.Keys}
	dir, err := filepath.Abs(filepath.Dir(file))
	if err != nil {
		return nil, err
	}
	for _, v := range s.volumes {
		saved, err := v.save(dir)
		if err != nil {
			return nil, err
		}
		if v.unit != floppyUnit {
			l.Units = append(l.Units, savedUnit{v.unit, saved})
		} else if v.image != nil {
			l.Floppy = saved
		}
	}
	return l, nil
}

func (v volume) save(dir string) (s savedMedium, err error) {
	if s.Medium = v.Medium; v.image == nil {
		return s, nil
	}
	// A tape that was blank keeps its write ring now that it is not.
	s.Medium.Writable = v.unit.Family.Tapes() && !v.image.ReadOnly()
	if s.Absolute, err = filepath.Abs(v.File); err != nil {
		return s, err
	}
	s.Medium.File = s.Absolute
	if relative, err := filepath.Rel(dir, s.Absolute); err == nil {
		s.Medium.File = "./" + filepath.ToSlash(relative)
	}
	s.Image, err = v.image.Snapshot()
	return s, err
}

// find returns the medium with its file as it is known on this host.
func (s savedMedium) find(dir string) (Medium, error) {
	medium := s.Medium
	if medium.File == noMedium {
		return medium, nil
	}
	medium.File = relativeTo(dir, filepath.FromSlash(medium.File))
	switch {
	case exists(medium.File):
	case filepath.IsAbs(s.Absolute) && exists(s.Absolute):
		medium.File = s.Absolute
	case medium.Writable && s.Image.NeedsNoFile(): // a new tape, which is made again
		if !exists(filepath.Dir(medium.File)) {
			medium.File = filepath.Join(dir, filepath.Base(medium.File))
		}
	default:
		return medium, fmt.Errorf("it needs %s, which is missing", medium.File)
	}
	return medium, nil
}

// checkForResuming refuses the settings that a snapshot has already settled.
func (c *Config) checkForResuming() error {
	for _, name := range []string{"disk", "tape", "floppy", "boot", "mem", "accelerator", "date", "single"} {
		if c.flags.Changed(name) {
			return fmt.Errorf("--%s cannot be used with a snapshot, which holds a whole machine", name)
		}
	}
	return nil
}

// resume builds the machine that a snapshot holds.
func (s *session) resume() error {
	f, err := os.Open(s.config.Snapshot)
	if err != nil {
		return err
	}
	defer f.Close() //nolint:errcheck // only read
	saved, err := snapshot.Read(f)
	if err != nil {
		return err
	}
	var media savedMedia
	built, err := machine.ConfigOf(saved)
	if err := cmp.Or(err, saved.Restore(mediaSection, snapshot.Variable(&media))); err != nil {
		return err
	}
	if err := s.config.adopt(built, &media); err != nil {
		return err
	}
	if err := s.openSavedMedia(&media); err != nil {
		return err
	}
	if err := s.wire(); err != nil {
		return err
	}
	s.frozen, s.up = true, true
	s.keptHostTime = false // the guest's date carries on from when it was saved
	return s.vax.RestoreFrom(saved)
}

// adopt takes a snapshot's settings, but for those that flags have given.
func (c *Config) adopt(built machine.Config, media *savedMedia) error {
	if c.Mode == "" {
		c.Clock = cmp.Or(c.Clock, built.Clock)
		if c.Mode = built.Mode; c.Mode == machine.Fast {
			c.Mode = c.defaultMode()
		}
	}
	c.Memory, c.Accelerator, c.Scratch = Size(built.Memory), !built.NoAccelerator, c.Scratch || media.Scratch
	c.Baud, c.Keys, c.Timing = cmp.Or(c.Baud, built.Baud), cmp.Or(c.Keys, media.Keys), c.timingOver(built.Timing)
	if c.Lines = slices.Clone(c.Lines); len(c.Lines) == 0 {
		c.Lines = []terminal.Endpoint{{}}
	}
	c.Lines[0].Lines = max(c.Lines[0].Lines, len(built.Lines))
	return c.check()
}

func (s *session) openSavedMedia(media *savedMedia) error {
	if media.Floppy.Medium.File != "" {
		media.Units = append(media.Units, savedUnit{floppyUnit, media.Floppy})
	}
	for _, saved := range media.Units {
		medium, err := saved.In.find(filepath.Dir(s.config.Snapshot))
		if err != nil {
			return err
		}
		v, err := s.open(saved.Name, "", medium)
		if err != nil {
			return err
		}
		if s.volumes = append(s.volumes, v); v.image != nil {
			if err := v.image.Restore(saved.In.Image); err != nil {
				return err
			}
		}
	}
	return nil
}
