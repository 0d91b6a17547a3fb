package host

import (
	"bytes"
	"errors"
	"slices"

	"github.com/vax11/vax11/console"
	"github.com/vax11/vax11/devices"
	"github.com/vax11/vax11/guest/typist"
)

// watchGuest is what the typists of piped text can see of the guest.
func (s *session) watchGuest() typist.Guest {
	return typist.Guest{
		Ticking: s.vax.Clocks.Ticking(), Switches: s.vax.CPU.ContextSwitches(),
		Boot: s.guest.SwitchesAtBoot(), ShutDown: s.vax.HasShutDown(), LoginDelay: s.guest.Family().LoginDelay(),
	}
}

// wireKeys connects the terminals to the rest of the machine.
func (s *session) wireKeys() {
	s.lines.MapKey, s.lines.Guest = s.config.Keys.translate, s.watchGuest
	s.vax.Add(keyboard{devices.Basic{Called: "keyboard"}, s})
	if !s.config.KeySwitch.disabled() {
		s.keys.typist.Escape = byte(s.config.Escape)
	}
	if s.config.Snapshot != "" {
		s.keys.typist.AssumePrompt()
	}
}

// keyboard is the console terminal's keyboard, as a source of the machine's input.
type keyboard struct {
	devices.Basic
	*session
}

func (k keyboard) Input(why devices.Occasion) bool {
	switch {
	case k.left:
	case why == devices.Idle:
		k.feedGuest()
	case why != devices.Poll && k.vax.Console.Waiting() == 0:
		k.keys.typist.Tick()
	}
	return false // the console says whether it has keys
}

// typeText gives the guest the next line of piped text, if its time has come.
func (s *session) typeText(idle bool) {
	text, end := s.terminal.Text()
	if s.vax.Console.Input() != console.ProgramKeys {
		s.interruptCommand(text)
		return
	}
	if s.vax.HasShutDown() {
		s.dropText(text)
		return
	}
	if s.vax.Console.Waiting() > 0 {
		return
	}
	t, seen := &s.keys.typist, s.watchGuest()
	seen.Idle, seen.Booting = idle, s.guest.Booting()
	t.Lines, _ = s.terminal.TextSource()
	keys := t.Next(seen, text)
	for _, key := range keys {
		if s.isEscape(key) {
			s.vax.Console.Escape()
			s.wake()
		} else {
			s.vax.Console.Key(s.config.Keys.translate(key))
		}
	}
	s.terminal.TakeText(len(keys))
	if end && len(text) == 0 && t.Finished(seen) {
		s.terminal.EndText(true)
	}
	if t.Err() != nil {
		s.textLost(t.Err())
	}
}

func (s *session) isEscape(key byte) bool {
	return key == byte(s.config.Escape) && !s.config.KeySwitch.disabled()
}

// textLost ends a run whose own input was lost, since the rest of the text
// would mean something else. A remote caller's loss ends only the call.
func (s *session) textLost(err error) {
	s.keys.typist.Reset()
	if _, remote := s.terminal.TextSource(); remote {
		s.terminal.Notef("%v", err)
		s.terminal.EndText(false)
		return
	}
	s.Quit(console.Exit{Err: err})
}

// interruptCommand takes from piped text only a key that stops the console's
// command. The rest waits for the next prompt.
func (s *session) interruptCommand(text []byte) {
	const controlC = 0x03
	switch {
	case len(text) == 0:
		return
	case s.isEscape(text[0]):
		s.vax.Console.Escape()
	case text[0] == controlC:
		s.vax.Console.Key(controlC)
	default:
		return
	}
	s.terminal.TakeText(1)
}

// dropText passes over text for a system that has shut down, as far as the escape key.
func (s *session) dropText(text []byte) {
	n := slices.IndexFunc(text, s.isEscape)
	if n < 0 {
		n = len(text)
	}
	s.terminal.TakeText(n)
	if s.keys.typist.Closed(); s.keys.typist.Err() != nil || len(bytes.TrimSpace(text[:n])) > 0 {
		s.textLost(errors.New("the system shut down before it had read all of the piped text"))
		return
	}
	if text, end := s.terminal.Text(); len(text) > 0 {
		s.interruptCommand(text)
		s.wake()
	} else if end {
		s.terminal.EndText(true)
	}
}

// strandedText ends the run, and reports true, if piped text is waiting for a
// system that has failed to boot. The console must not take it for commands.
func (s *session) strandedText() bool {
	text, _ := s.terminal.Text()
	if len(text) == 0 || s.isEscape(text[0]) || s.vax.Console.Running() || s.config.Remote != "" || s.tended {
		return false
	}
	err := s.bootFailure()
	if err != nil {
		s.Quit(console.Exit{Err: err})
	}
	return err != nil
}
