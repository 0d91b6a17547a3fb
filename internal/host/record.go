package host

import (
	"errors"

	"github.com/vax11/vax11/debug"
	"github.com/vax11/vax11/formats/snapshot"
)

// recordingSection says that a snapshot's machine was recording. The past itself is not saved.
const recordingSection = "recording"

func (s *session) saveRecording(f *snapshot.File) error {
	if on := s.vax.Console.Debugger().Recording(); on && s.job == nil {
		return f.Save(recordingSection, snapshot.Variable(&on))
	}
	return nil
}

// resumeRecording has a machine that was recording begin again, unless --record says otherwise.
func (s *session) resumeRecording(f *snapshot.File) error {
	if s.config.flags.Changed("record") {
		return nil
	}
	if err := f.Restore(recordingSection, snapshot.Variable(&s.config.Record)); !errors.Is(err, snapshot.ErrNoSection) {
		return err
	}
	return nil
}

func (s *session) startRecording() {
	if s.config.Record {
		s.vax.Console.Debugger().Record(debug.DefaultRecordLimit)
	}
}

// standsStill reports whether no time is to pass for the machine, not even for its devices.
func (s *session) standsStill() bool {
	c := s.vax.Console
	return !c.Running() && (s.frozen && !c.Busy() || s.vax.CPU.InPast() && !c.Ready())
}
