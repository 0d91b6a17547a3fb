package host

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/vax11/vax11/internal/host/terminal"
	"github.com/vax11/vax11/machine"
)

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
	o, err := readSnapshot(s.config.Snapshot)
	if err != nil {
		return err
	}
	s.source = o
	built, err := machine.ConfigOf(o.File)
	if err != nil {
		return err
	}
	if err := s.config.adopt(built, &o.media); err != nil {
		return err
	}
	if err := s.resumeNetwork(o, built.Ethernet); err != nil {
		return err
	}
	if err := s.resumeOutlets(o, built.Printer); err != nil {
		return err
	}
	if err := s.resumeRecording(o.File); err != nil {
		return err
	}
	way, err := s.planWayBack(o, s.config.Scratch, s.config.Force)
	defer way.release()
	if _, ok := errors.AsType[forceError](err); ok {
		return fmt.Errorf("%w; --force goes back all the same, and --scratch resumes it and changes no file", err)
	} else if err != nil {
		return err
	}
	if _, err := s.putBack(way); err != nil {
		return err
	}
	if err := s.openWayBack(way); err != nil {
		return err
	}
	if err := s.wire(); err != nil {
		return err
	}
	if err := s.vax.RestoreFrom(o.File); err != nil {
		return err
	}
	s.resumed(o)
	return nil
}

// resumed is called when the machine has taken a snapshot's state.
func (s *session) resumed(o *openSnapshot) {
	if s.source != o {
		s.source.close()
	}
	s.source, s.savePoints, s.up = o, nil, true
	s.keptHostTime = false // the guest's date carries on from when it was saved
	s.markSaved(o.file.Name())
	s.resumedOnNetwork(o.File)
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
