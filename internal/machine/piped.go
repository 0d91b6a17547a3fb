package machine

import (
	"bytes"
	"errors"
	"slices"

	"github.com/vax11/vax11/console"
	"github.com/vax11/vax11/internal/typist"
)

// watchGuest is what the typists of piped text can see of the guest.
func (m *machine) watchGuest() typist.Guest {
	return typist.Guest{Ticking: m.clocks.Ticking(), Switches: m.cpu.ContextSwitches()}
}

// wireKeys connects the terminals to the rest of the machine.
func (m *machine) wireKeys() {
	m.lines.MapKey, m.lines.Guest = m.config.Keys.translate, m.watchGuest
	if !m.config.KeySwitch.disabled() {
		m.keys.typist.Escape = byte(m.config.Escape)
	}
	if m.config.Snapshot != "" {
		m.keys.typist.AssumePrompt()
	}
}

// tickKeys passes a clock tick to the console's queues.
func (m *machine) tickKeys() {
	m.console.Tick()
	if m.console.Waiting() == 0 {
		m.keys.typist.Tick()
	}
}

// typeText gives the guest the next line of piped text, if its time has come.
func (m *machine) typeText(idle bool) {
	text, end := m.terminal.Text()
	if m.console.Input() != console.ProgramKeys {
		m.interruptCommand(text)
		return
	}
	if m.finished {
		m.dropText(text)
		return
	}
	if m.console.Waiting() > 0 {
		return
	}
	t, guest := &m.keys.typist, m.watchGuest()
	guest.Idle, guest.Booting = idle, m.startup.booting && !m.console.Typed()
	keys := t.Next(guest, text)
	for _, key := range keys {
		if m.isEscape(key) {
			m.console.Escape()
			m.wake()
		} else {
			m.console.Key(m.config.Keys.translate(key))
		}
	}
	m.terminal.TakeText(len(keys))
	if end && len(text) == 0 && t.Finished(guest) {
		m.terminal.EndText(true)
	}
	if t.Err() != nil {
		m.textLost(t.Err())
	}
}

func (m *machine) isEscape(key byte) bool {
	return key == byte(m.config.Escape) && !m.config.KeySwitch.disabled()
}

// textLost ends a run whose own input was lost, since the rest of the text
// would mean something else. A remote caller's loss ends only the call.
func (m *machine) textLost(err error) {
	m.keys.typist = typist.Typist{Escape: m.keys.typist.Escape}
	if m.terminal.EndText(false) {
		m.terminal.Notef("%v", err)
		return
	}
	m.Quit(console.Exit{Err: err})
}

// strandedText ends the run, and reports true, if piped text is waiting for a
// system that has failed to boot. The console must not take it for commands.
func (m *machine) strandedText() bool {
	text, _ := m.terminal.Text()
	if len(text) == 0 || m.isEscape(text[0]) || m.console.Running() || m.config.Remote != "" {
		return false
	}
	err := m.bootFailure()
	if err != nil {
		m.Quit(console.Exit{Err: err})
	}
	return err != nil
}

// interruptCommand takes from piped text only a key that stops the console's
// command. The rest waits for the next prompt.
func (m *machine) interruptCommand(text []byte) {
	const controlC = 0x03
	switch {
	case len(text) == 0:
		return
	case m.isEscape(text[0]):
		m.console.Escape()
	case text[0] == controlC:
		m.console.Key(controlC)
	default:
		return
	}
	m.terminal.TakeText(1)
}

// dropText passes over text for a system that has shut down, as far as the escape key.
func (m *machine) dropText(text []byte) {
	n := slices.IndexFunc(text, m.isEscape)
	if n < 0 {
		n = len(text)
	}
	m.terminal.TakeText(n)
	if len(bytes.TrimSpace(text[:n])) > 0 {
		m.textLost(errors.New("the system shut down before it had read all of the piped text"))
		return
	}
	if text, end := m.terminal.Text(); len(text) > 0 {
		m.interruptCommand(text)
		m.wake()
	} else if end {
		m.terminal.EndText(true)
	}
}

// ClearLine implements console.Machine.
func (m *machine) ClearLine(n int) error { return m.lines.Clear(n) }
