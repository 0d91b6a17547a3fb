package machine

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/vax11/vax11/console/boot"
	"github.com/vax11/vax11/cpu/timing"
	"github.com/vax11/vax11/internal/image"
	"github.com/vax11/vax11/internal/terminal"
	"github.com/vax11/vax11/mem"
)

// layout is what a snapshot says of the machine that it was taken of. It holds
// no address to listen on: those come from whoever resumes it.
type layout struct {
	Memory      Size
	Accelerator bool
	Mode        Mode
	Clock       TimeBase
	Scratch     bool
	Baud        int
	Keys        KeyMap
	Lines       int
	Guest       boot.Guest
	Timing      timing.Config
	Cleared     uint64
	Drives      driveMeter
	Units       []savedUnit
	Floppy      savedMedium
}

type savedUnit struct {
	Name unitName
	In   savedMedium
}

// savedMedium names its file twice, so that a snapshot can be moved either
// with its disks or without them.
type savedMedium struct {
	Medium   Medium // whose File is relative to the snapshot's folder, with slashes
	Absolute string
	Image    image.State
}

func (m *machine) layout(file string) (l *layout, err error) {
	m.meterDrives()
	l = &layout{
		Memory: m.config.Memory, Accelerator: m.config.Accelerator, Mode: m.mode, Clock: m.config.Clock,
		Scratch: m.config.Scratch, Baud: m.config.Baud, Keys: m.config.Keys, Lines: len(m.lines.Lines()), Guest: m.guest,
		Timing: m.config.Timing, Cleared: m.cleared, Drives: m.drives,
	}
	dir, err := filepath.Abs(filepath.Dir(file))
	if err != nil {
		return nil, err
	}
	for _, u := range m.units {
		saved := savedMedium{Medium: u.Medium}
		if c := u.container(); c != nil {
			if saved, err = saveMedium(u.Medium, c, dir); err != nil {
				return nil, err
			}
		}
		// A tape that was blank keeps its write ring now that it is not.
		saved.Medium.Writable = u.tape != nil && !u.tape.ReadOnly()
		l.Units = append(l.Units, savedUnit{u.name, saved})
	}
	if m.floppy != nil {
		l.Floppy, err = saveMedium(m.floppyMedium, m.floppy, dir)
	}
	return l, err
}

func saveMedium(medium Medium, c container, dir string) (s savedMedium, err error) {
	s.Medium = medium
	if s.Absolute, err = filepath.Abs(medium.File); err != nil {
		return s, err
	}
	s.Medium.File = s.Absolute
	if relative, err := filepath.Rel(dir, s.Absolute); err == nil {
		s.Medium.File = "./" + filepath.ToSlash(relative)
	}
	s.Image, err = c.Snapshot()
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

// adopt configures the machine as l says, and opens its media.
func (m *machine) adopt(l *layout) error {
	c := &m.config
	if c.Mode == "" {
		c.Clock = cmp.Or(c.Clock, l.Clock)
		if err := choice(&c.Mode, modes...).Set(string(l.Mode)); err != nil {
			return fmt.Errorf("mode: %w", err)
		}
		if c.Mode == Fast {
			c.Mode = c.defaultMode()
		}
	}
	c.Memory, c.Accelerator, c.Scratch = l.Memory, l.Accelerator, c.Scratch || l.Scratch
	c.Baud, c.Keys = cmp.Or(c.Baud, l.Baud), cmp.Or(c.Keys, l.Keys)
	c.Timing, m.guest, m.cleared, m.drives = c.timingOver(l.Timing), l.Guest, l.Cleared, l.Drives
	if err := cmp.Or(c.check(), mem.CheckSize(int(l.Memory))); err != nil {
		return err
	}
	if l.Lines > terminal.MaxLines {
		return fmt.Errorf("it has %d terminal lines", l.Lines)
	}
	if c.Lines = slices.Clone(c.Lines); len(c.Lines) == 0 {
		c.Lines = []terminal.Endpoint{{}}
	}
	c.Lines[0].Lines = max(c.Lines[0].Lines, l.Lines)
	dir := filepath.Dir(c.Snapshot)
	for _, saved := range l.Units {
		if err := m.adoptUnit(saved, dir); err != nil {
			return err
		}
	}
	if len(m.units) == 0 {
		return errors.New("it has no drives")
	}
	if l.Floppy.Medium.File == "" {
		return nil
	}
	medium, err := l.Floppy.find(dir)
	if err != nil {
		return err
	}
	if err := m.loadFloppy(medium); err != nil {
		return err
	}
	return m.floppy.Restore(l.Floppy.Image)
}

func (m *machine) adoptUnit(saved savedUnit, dir string) error {
	if !saved.Name.valid() || m.unit(saved.Name) != nil {
		return fmt.Errorf("it has the impossible unit %q", saved.Name)
	}
	medium, err := saved.In.find(dir)
	if err != nil {
		return err
	}
	v, err := m.openIn(saved.Name.Family, "", medium)
	if err != nil {
		return err
	}
	m.units = append(m.units, &unit{name: saved.Name, volume: v})
	switch c := v.container(); {
	case v.family != saved.Name.Family:
		return fmt.Errorf("%v cannot be of type %s", saved.Name, v.Type)
	case c != nil:
		return c.Restore(saved.In.Image)
	}
	return nil
}
