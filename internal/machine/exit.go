package machine

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/vax11/vax11/console"
	"github.com/vax11/vax11/cpu"
	"github.com/vax11/vax11/internal/image"
	"github.com/vax11/vax11/sbi"
)

// Leaving does what halt(8) does: no program goes on, and the kernel writes out
// what it has. Each return to user mode is turned into the system call sync. The
// kernel passes over inodes that are locked, so the job is done only when sync
// has been called again and again and the drives have stayed quiet.

const (
	// syncCall has this number, and no arguments, in every UNIX for the VAX.
	syncCall = 36
	// quietTime outlasts any transfer, and the second for which kernels nap when short of something.
	quietTime = 1500 * sbi.Millisecond
	// wakeTime covers the 30 s for which the update daemon sleeps.
	wakeTime = 35 * sbi.Second
	// leavingStep is how often the drives are looked at.
	leavingStep = 20 * sbi.Millisecond
	// leavingLimit is how long the host is given.
	leavingLimit = 30 * time.Second
)

// wakeUps are typed on the console until a process has been woken to make the
// call. No program sees them, since none runs. The interrupt key is control-C or DEL.
var wakeUps = []struct {
	after sbi.Cycle
	keys  string
}{{5 * leavingStep, "\x11\r"}, {wakeTime, "\x03\x7f"}}

// Quit implements console.Machine.
func (m *machine) Quit(exit console.Exit) {
	if m.exit == nil {
		m.exit = &exit
	}
}

// leave keeps all that the guest has written: on its disks or, failing that, in a snapshot.
func (m *machine) leave() error {
	m.terminal.StopEditing()
	disturbance := m.console.Disturbance()
	switch {
	case !m.writable() || disturbance == console.NoSystem:
	case m.finished && m.config.Scratch:
	case m.finished:
		return m.recordDate()
	case m.config.Scratch:
		m.terminal.Notef("with --scratch, nothing that the guest wrote to its disks is kept")
	case m.exit.Now:
		m.terminal.Notef("the guest was not left to write out its buffers after QUIT/NOW")
	case disturbance == console.AfterDeposit || disturbance == console.AfterErrorHalt:
		return m.rescue(m.capture(), fmt.Sprint("the guest was not left to write out its buffers ", disturbance))
	case disturbance != console.Undisturbed:
		m.terminal.Notef("the guest was not left to write out its buffers %s", disturbance)
	default:
		return m.windDown()
	}
	return nil
}

func (m *machine) windDown() error {
	if mapping, _ := m.cpu.PeekIPR(sbi.MAPEN); mapping == 0 {
		return nil // a stand-alone program, which keeps nothing back
	}
	if !m.guest.IsUNIX() { // it may have been installed since the machine started
		m.guest = m.identify()
	}
	before, mode := m.capture(), m.mode
	m.muted, m.keptHostTime = true, false
	m.enter(Fast)
	m.clocks.Follow(nil)
	m.console.Resume()
	if !m.guest.IsUNIX() {
		m.runUntilQuiet(false)
		return nil
	}

	for _, u := range m.units {
		u.journal.recording = true
	}
	if clock, ok := m.kernelClock(); ok {
		date := clock.get()
		m.calendar.hold = func() { clock.set(date) }
	}
	m.cpu.DivertUserMode(syncCall)
	if m.runUntilQuiet(true) {
		m.calendar.hold()
		return m.recordDate()
	}
	var err error
	for _, u := range m.units {
		err = errors.Join(err, u.journal.undo())
	}
	m.mode = mode
	return errors.Join(err, m.rescue(before, "the guest could not be brought to write out its buffers"))
}

// runUntilQuiet runs the guest until its drives have fallen quiet, with sync
// being called all the while if that is wanted. It reports whether they did.
func (m *machine) runUntilQuiet(syncing bool) bool {
	clock := &m.bus.Clock
	began, limit, wakeUps := clock.Now(), m.pace.now()+leavingLimit, wakeUps
	transfers, calls, quietSince := m.transfers(), uint64(0), began
	for m.pace.now() < limit {
		end := clock.Now() + leavingStep
		for clock.Now() < end {
			switch m.cpu.Run(end) {
			case cpu.Halted: // it was already shutting down, and the console must not boot it again
				return m.cpu.HaltCause().Code == cpu.HaltInstruction
			case cpu.Finished:
				if !m.devicesAtWork() {
					return true
				}
				fallthrough
			case cpu.Idle:
				m.offerInput()
				m.cpu.Skip(min(end, clock.Next()))
			}
		}
		m.lines.Poll()

		now := clock.Now()
		if n := m.transfers(); n != transfers {
			transfers, calls, quietSince = n, m.cpu.Diversions(), now
		}
		// The first call may have begun before the last transfer ended.
		quiet, synced := now-quietSince, m.cpu.Diversions() > calls+2
		switch {
		case quiet >= quietTime && (synced || !syncing):
			return true
		case quiet > 2*wakeTime, !syncing && now-began > wakeTime:
			return false
		case syncing && m.cpu.Diversions() == calls && len(wakeUps) > 0 && quiet >= wakeUps[0].after:
			m.console.Type(wakeUps[0].keys)
			wakeUps = wakeUps[1:]
		}
	}
	return false
}

func (m *machine) transfers() (n int64) {
	for _, u := range m.units {
		usage := u.mechanism.Usage()
		n += usage.Reads + usage.Writes + usage.Seeks
	}
	return n
}

// rescue saves a machine whose guest still has writes in memory. The name is the
// disk's own, since a snapshot is of no use once the disk has changed.
func (m *machine) rescue(states captured, why string) error {
	var disk string
	for _, u := range m.units {
		if u.writable() && disk == "" {
			disk, _ = filepath.Abs(u.File) // only for a name
		}
	}
	dir, err := image.DataDir()
	sum := sha256.Sum256([]byte(disk))
	file := filepath.Join(dir, "rescued", fmt.Sprintf("%x.snap", sum[:4]))
	if err == nil {
		err = os.MkdirAll(filepath.Dir(file), 0o700)
	}
	if err == nil {
		err = m.save(file, true, states)
	}
	if err != nil {
		return fmt.Errorf("%s, and the machine could not be saved: %w", why, err)
	}
	m.terminal.Notef("%s, so the machine has been saved. To carry on with nothing lost, before the disk is used again: vax11 boot '%s'", why, strings.ReplaceAll(file, "'", `'\''`))
	return nil
}
