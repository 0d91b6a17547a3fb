package machine

import (
	"errors"
	"time"

	"github.com/vax11/vax11/console"
	"github.com/vax11/vax11/internal/operator"
	"github.com/vax11/vax11/internal/typist"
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
	typist    typist.Typist
}

// serveKeys passes on what the operator has typed, in the form that the console wants.
func (m *machine) serveKeys() {
	for m.exit == nil && !m.console.Ready() {
		if line, ok := m.terminal.Edited(); ok {
			m.command(line)
			continue
		}
		if m.console.Input() == console.CommandLine {
			if !m.strandedText() {
				m.promptOperator()
			}
			return
		}
		m.terminal.StopEditing()
		if !m.passKeys() {
			return
		}
	}
}

func (m *machine) promptOperator() {
	prompt := m.console.Prompt()
	if m.terminal.Editing() && prompt == m.keys.prompt {
		return
	}
	m.terminal.StopEditing()
	m.keys.prompt = prompt
	m.terminal.Edit(prompt, m.console.Stepping())
}

func (m *machine) command(line operator.Line) {
	m.keys.notBefore, m.keys.commanded = m.pace.now()+grace, true
	switch {
	case m.console.Input() != console.CommandLine: // the console has moved on since it prompted
	case line.Err == nil:
		m.console.Line(line.Text)
	case errors.Is(line.Err, operator.ErrInterrupt):
		m.console.Interrupt()
	case errors.Is(line.Err, operator.ErrEndOfFile):
		m.terminal.Notef("QUIT leaves, and CONTINUE goes back to the program")
	default:
		m.terminal.Notef("%v: the limit is %d characters", line.Err, operator.MaxLine)
	}
}

// passKeys gives keys to the guest or to a command in progress. It reports
// whether the console now wants input of another kind.
func (m *machine) passKeys() bool {
	input := m.console.Input()
	for m.keys.notBefore == 0 || m.keys.notBefore < m.pace.now() {
		m.keys.notBefore = 0
		m.feedHeld()
		if len(m.keys.held) >= maxHeld {
			break
		}
		key, ok := m.terminal.Key()
		switch {
		case !ok:
			m.typeText(false)
			return m.console.Input() != input
		case m.isEscape(key):
			m.console.Escape()
		case input == console.ProgramKeys:
			m.keys.held = append(m.keys.held, m.config.Keys.translate(key))
		default:
			m.console.Key(key)
		}
		if m.console.Input() != input {
			return true
		}
	}
	return false
}

// feedGuest is called when the guest is idle.
func (m *machine) feedGuest() {
	m.feedHeld()
	if m.keys.notBefore == 0 && m.console.Input() == console.ProgramKeys {
		m.typeText(true)
	}
}

func (m *machine) feedHeld() {
	for len(m.keys.held) > 0 && m.console.Input() == console.ProgramKeys && m.console.Room() > 0 {
		m.console.Key(m.keys.held[0])
		m.keys.held = m.keys.held[1:]
	}
}

// endGrace lets waiting keys through, now that the last command has had its effect.
func (m *machine) endGrace() {
	if m.keys.notBefore != 0 {
		m.keys.notBefore = 0
		m.wake()
	}
}
