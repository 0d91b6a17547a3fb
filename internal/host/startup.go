package host

import (
	"errors"
	"strings"

	"github.com/vax11/vax11/console"
)

// noticeRest is called when only a tick or a person can wake the machine.
func (s *session) noticeRest() {
	s.endGrace()
	if s.guest.NoticePrompt() && s.job == nil {
		s.greet()
	}
	if s.job != nil { // it ends the run, and says why
		return
	}
	shutDown, told := s.vax.HasShutDown(), s.toldShutDown
	if s.toldShutDown = shutDown; shutDown && !told {
		s.terminal.Notef("the system has shut down%s", s.howToLeave())
	}
	if (shutDown && !s.gdb.Attached() || !s.vax.Console.Running() && !s.tended && s.gdb == nil) && !s.vax.Console.Busy() && s.terminal.Exhausted() {
		s.Quit(console.Exit{Err: s.bootFailure()})
	}
}

// bootFailure returns an error if the VAX has stopped by itself while booting.
func (s *session) bootFailure() error {
	if !s.guest.Booting() || s.scripted() || s.keys.commanded {
		return nil
	}
	return errors.New("the VAX stopped before its system had come up")
}

func (s *session) howToLeave() string {
	if !s.canEscape() {
		return ""
	}
	return ": type " + s.config.Escape.name() + ", then QUIT to leave or BOOT to start it again"
}

// introduce says where the machine can be reached and, unless a greeting will, how to leave it.
func (s *session) introduce() {
	for _, endpoint := range s.lines.Endpoints() {
		s.terminal.Notef("terminals connect to %v: %s", endpoint, endpoint.AttachCommand())
	}
	s.introduceForwards()
	s.introduceGDB()
	if s.config.Remote != "" {
		s.terminal.Notef("the console's remote port: vax11 attach %s", s.config.Remote)
	}
	if s.config.Greeting == "" && !s.config.Halted && s.canEscape() {
		s.terminal.Notef("%s", s.escapeHint())
	}
}

func (s *session) canEscape() bool { return s.terminal.Interactive() && !s.config.KeySwitch.disabled() }

func (s *session) escapeHint() string {
	return s.config.Escape.name() + " gives the console, where HELP teaches and QUIT leaves"
}

func (s *session) greet() {
	if s.config.Greeting == "" || s.greeted {
		return
	}
	s.greeted = true
	lines := strings.Split(strings.TrimSpace(s.config.Greeting), "\n")
	if endpoints := s.lines.Endpoints(); len(endpoints) > 0 {
		lines = append(lines, `"`+endpoints[0].AttachCommand()+`" in another window opens another terminal`)
	}
	if s.canEscape() {
		lines = append(lines, s.escapeHint())
	}
	s.terminal.Announce(lines)
}
