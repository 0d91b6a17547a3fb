package machine

import (
	"time"

	"github.com/vax11/vax11/console"
	"github.com/vax11/vax11/cpu"
	"github.com/vax11/vax11/sbi"
)

const (
	// syncTime covers the 30 s between UNIX's writes of its buffers, and the writes.
	syncTime = 35 * sbi.Second
	// syncLimit is how long the host is given to run that.
	syncLimit = 30 * time.Second
)

// Quit implements console.Machine.
func (m *machine) Quit(exit console.Exit) {
	if m.exit == nil {
		m.exit = &exit
	}
}

// letGuestSync runs the guest on until it must have written out its buffers,
// unless that would be needless or could do harm.
func (m *machine) letGuestSync() {
	m.terminal.StopEditing()
	if m.finished || !m.writable() {
		return
	}
	undisturbed, why := m.console.Undisturbed()
	switch {
	case !undisturbed && why == "":
		return
	case m.config.Scratch:
		m.terminal.Notef("with --scratch, nothing that the guest wrote is kept")
		return
	case m.exit.Now:
		why = "after QUIT/NOW"
	case undisturbed:
		writes := m.diskWrites()
		if m.runAhead(syncTime) {
			if m.config.Single && m.diskWrites() == writes {
				m.terminal.Notef("a single-user system writes out its buffers only when it is told to sync")
			}
			return
		}
		why = "in the time allowed"
	}
	m.terminal.Notef("the guest was not left to write out its buffers %s", why)
}

func (m *machine) diskWrites() (n int64) {
	for _, u := range m.units {
		if u.disk != nil {
			n += u.mechanism.Usage().Writes
		}
	}
	return n
}

// runAhead passes guest time as fast as it can, with ticks by cycle count, so
// that a busy guest gets there as surely as an idle one. It reports false if
// the host ran out of time.
func (m *machine) runAhead(d sbi.Cycle) bool {
	m.muted, m.keptHostTime = true, false
	m.clocks.Follow(nil)
	m.console.Resume()
	now := &m.bus.Clock
	end, limit := now.Now()+d, m.pace.now()+syncLimit
	for now.Now() < end && m.console.Running() {
		if m.pace.now() > limit {
			return false
		}
		stop := m.cpu.Run(min(end, now.Now()+maxSlice))
		if stop == cpu.Idle || stop == cpu.Finished {
			m.cpu.Skip(min(end, now.Next()))
		} else if stop == cpu.Halted {
			break // and the console must not reboot it
		}
		m.lines.Poll()
	}
	return true
}
