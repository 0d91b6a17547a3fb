package host

import (
	"errors"
	"strings"
	"time"

	"github.com/vax11/vax11/console"
	"github.com/vax11/vax11/guest/typist"
	"github.com/vax11/vax11/internal/host/operator"
)

const (
	// maxHeld is how many keys are read ahead of a guest that is not taking
	// them, so that the escape key is still seen behind a long paste.
	maxHeld = 1 << 20
	// grace is how long a command has to finish before the keys typed after it
	// go to the program that it started, instead of making the next command.
	grace = 250 * time.Millisecond
)

// keys is what has been typed on the console terminal and not yet used.
type keys struct {
	held      []byte // for the guest
	notBefore time.Duration
	commanded bool   // a command has been given
	prompt    string // of the line being edited
	midLine   bool   // the guest has been given part of a line
	typist    typist.Typist
}

// serveKeys passes on what the operator has typed, in the form that the console wants.
func (s *session) serveKeys() {
	for s.exit == nil && (!s.vax.Console.Ready() || s.vax.Console.Searching() && s.terminal.Interrupting()) {
		if line, ok := s.terminal.Edited(); ok {
			s.command(line)
			continue
		}
		if s.vax.Console.Input() == console.CommandLine {
			if !s.strandedText() {
				s.promptOperator()
			}
			return
		}
		s.terminal.StopEditing()
		if !s.passKeys() {
			return
		}
	}
}

func (s *session) promptOperator() {
	prompt := s.vax.Console.Prompt()
	if s.terminal.Editing() && prompt == s.keys.prompt {
		return
	}
	s.terminal.StopEditing()
	s.keys.prompt = prompt
	s.terminal.Edit(prompt, s.vax.Console.Stepping())
}

func (s *session) command(line operator.Line) {
	s.keys.notBefore, s.keys.commanded = s.pace.Now()+grace, true
	switch {
	case s.vax.Console.Input() != console.CommandLine: // the console has moved on since it prompted
	case line.Err == nil:
		s.vax.Console.Line(line.Text)
	case errors.Is(line.Err, operator.ErrInterrupt):
		s.vax.Console.Interrupt()
	case errors.Is(line.Err, operator.ErrEndOfFile):
		s.terminal.Notef("QUIT leaves, and CONTINUE goes back to the program")
	default:
		s.terminal.Notef("%v: the limit is %d characters", line.Err, operator.MaxLine)
	}
}

// passKeys gives keys to the guest or to a command in progress. It reports
// whether the console now wants input of another kind.
func (s *session) passKeys() bool {
	input := s.vax.Console.Input()
	for s.keys.notBefore == 0 || s.keys.notBefore < s.pace.Now() {
		s.keys.notBefore = 0
		s.feedHeld()
		if len(s.keys.held) >= maxHeld {
			break
		}
		key, ok := s.terminal.Key()
		switch {
		case !ok:
			s.typeText(false)
			return s.vax.Console.Input() != input
		case s.isEscape(key):
			s.vax.Console.Escape()
		case input == console.ProgramKeys:
			if key, ok := typist.ASCII(key); ok {
				s.keys.held = append(s.keys.held, s.config.Keys.translate(key))
			}
		default:
			s.vax.Console.Key(key)
		}
		if s.vax.Console.Input() != input {
			return true
		}
	}
	return false
}

// feedGuest is called when the guest is idle.
func (s *session) feedGuest() {
	s.feedHeld()
	if s.keys.notBefore == 0 && s.vax.Console.Input() == console.ProgramKeys {
		s.typeText(true)
	}
}

func (s *session) feedHeld() {
	for len(s.keys.held) > 0 && s.vax.Console.Input() == console.ProgramKeys && s.vax.Console.Room() > 0 {
		s.vax.Console.Key(s.keys.held[0])
		s.keys.midLine = strings.IndexByte(typist.LineEnders, s.keys.held[0]) < 0
		s.keys.held = s.keys.held[1:]
	}
}

// endGrace lets waiting keys through, now that the last command has had its effect.
func (s *session) endGrace() {
	if s.keys.notBefore != 0 {
		s.keys.notBefore = 0
		s.wake()
	}
}
