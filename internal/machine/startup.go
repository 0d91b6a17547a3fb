package machine

import (
	"errors"
	"strings"

	"github.com/vax11/vax11/console"
	"github.com/vax11/vax11/sbi"
)

// maxHurry is how much idle time a boot may skip.
const maxHurry = 10 * sbi.Second

// startup follows a boot as far as its first prompt. Much of a boot is spent
// asleep, and until someone can be watching the clock there is no need to wait.
type startup struct {
	booting bool
	lead    sbi.Cycle // idle time skipped
	greeted bool
}

func (s *startup) begin() { s.booting, s.lead = true, 0 }

// early reports whether ticks may come early.
func (m *machine) early() bool {
	return m.startup.booting && m.mode != Real && !m.console.Typed() && m.startup.lead < maxHurry
}

// hurry brings the next tick at once. If the kernel's time can be found, the tick
// is taken off it again, so that the guest's date stays the host's.
func (m *machine) hurry() bool {
	clock, ok := m.kernelClock()
	if !ok || !m.guest.CountsMicroseconds() {
		return m.clocks.Hurry()
	}
	interval, ok := m.clocks.ExtraTick()
	if ok {
		clock.set(clock.get().Add(-duration(interval)))
	}
	return ok
}

// print takes what the guest prints.
func (m *machine) print(p []byte) (int, error) {
	if m.muted {
		return len(p), nil
	}
	for _, b := range p {
		m.keys.typist.Printed(b)
	}
	return m.terminal.Program().Write(p)
}

// reply takes what the console prints.
func (m *machine) reply(p []byte) (int, error) { return m.terminal.Console().Write(p) }

// noticeRest is called when only a tick or a person can wake the machine.
func (m *machine) noticeRest() {
	m.endGrace()
	running := m.console.Running()
	if m.startup.booting && running && m.terminal.AtPrompt() {
		m.startup.booting = false
		m.greet()
	}
	if m.finished && !m.toldFinished {
		m.toldFinished = true
		m.terminal.Notef("the system has shut down%s", m.howToLeave())
	}
	if (m.finished || !running) && !m.console.Busy() && m.terminal.Exhausted() {
		m.Quit(console.Exit{Err: m.bootFailure()})
	}
}

// bootFailure returns an error if the VAX has stopped by itself while booting.
func (m *machine) bootFailure() error {
	if !m.startup.booting || m.console.Typed() || m.scripted() || m.keys.commanded {
		return nil
	}
	return errors.New("the VAX stopped before its system had come up")
}

func (m *machine) howToLeave() string {
	if !m.canEscape() {
		return ""
	}
	return ": type " + m.config.Escape.name() + ", then QUIT to leave or BOOT to start it again"
}

// introduce says where the machine can be reached and, unless a greeting will, how to leave it.
func (m *machine) introduce() {
	for _, endpoint := range m.lines.Endpoints() {
		m.terminal.Notef("terminals connect to %v: %s", endpoint, endpoint.AttachCommand())
	}
	if m.config.Remote != "" {
		m.terminal.Notef("the console's remote port: vax11 attach %s", m.config.Remote)
	}
	if m.config.Greeting == "" && !m.config.Halted && m.canEscape() {
		m.terminal.Notef("%s", m.escapeHint())
	}
}

func (m *machine) canEscape() bool { return m.terminal.Interactive() && !m.config.KeySwitch.disabled() }

func (m *machine) escapeHint() string {
	return m.config.Escape.name() + " gives the console, where HELP teaches and QUIT leaves"
}

func (m *machine) greet() {
	if m.config.Greeting == "" || m.startup.greeted {
		return
	}
	m.startup.greeted = true
	lines := strings.Split(strings.TrimSpace(m.config.Greeting), "\n")
	if endpoints := m.lines.Endpoints(); len(endpoints) > 0 {
		lines = append(lines, `"`+endpoints[0].AttachCommand()+`" in another window opens another terminal`)
	}
	if m.canEscape() {
		lines = append(lines, m.escapeHint())
	}
	m.terminal.Announce(lines)
}
