package guest

import (
	"context"
	"errors"

	"github.com/vax11/vax11/cpu"
	"github.com/vax11/vax11/cpu/ipr"
	"github.com/vax11/vax11/machine"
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
)

// wakeUps are typed on the console until a process has been woken to make the
// call. No program sees them, since none runs. The interrupt key is control-C or DEL.
var wakeUps = []struct {
	after sbi.Cycle
	keys  string
}{{5 * leavingStep, "\x11\r"}, {wakeTime, "\x03\x7f"}}

// ErrCannotSync means that a UNIX could not be brought to write out its buffers.
var ErrCannotSync = errors.New("the guest could not be brought to write out its buffers")

// Leave has a running or halted system write out all that it has, and ends it.
// One that is not known to be a UNIX is run on for as long as one would take to
// sync by itself, and until its drives are quiet.
//
// After ErrCannotSync, which for a UNIX includes ctx ending first, the machine and its
// disks are as they were. A snapshot will then keep everything.
func (s *System) Leave(ctx context.Context) error {
	m := s.machine
	m.Console.ToPresent()
	if mapping, _ := m.CPU.PeekIPR(ipr.MAPEN); mapping == 0 || m.HasShutDown() || !s.hasProcesses() {
		return nil // a stand-alone program keeps nothing back, nor does a kernel that has yet to mount its root
	}
	if !s.family.IsUNIX() { // it may have been installed since the machine started
		s.family = Identify(m.Drives(), Options{Unit: s.bootUnit})
	}
	checkpoint := m.Checkpoint()
	defer checkpoint.Release()
	m.SetMode(machine.Fast)
	m.Clocks.Follow(nil)
	m.Console.Resume()
	if !s.family.IsUNIX() {
		s.runUntilQuiet(ctx, false) // whatever it has written by then is better than nothing
		return nil
	}
	if clock, ok := s.kernelClock(); ok {
		s.frozenDate = clock.get()
	}
	m.CPU.Intercept(func(u cpu.User) bool {
		s.syncs++
		u.SystemCall(syncCall)
		return true
	}, true)
	if !s.runUntilQuiet(ctx, true) {
		return errors.Join(ErrCannotSync, checkpoint.RollBack())
	}
	s.freezeDate()
	return nil
}

// runUntilQuiet runs the guest until its drives have fallen quiet, with sync
// being called all the while if that is wanted. It reports whether they did.
func (s *System) runUntilQuiet(ctx context.Context, syncing bool) bool {
	m := s.machine
	clock := &m.Bus.Clock
	began, wakeUps := clock.Now(), wakeUps
	transfers, calls, quietSince := s.transfers(), s.syncs, began
	for ctx.Err() == nil {
		end := clock.Now() + leavingStep
		for clock.Now() < end {
			switch m.CPU.Run(end) {
			case cpu.Halted: // it was already shutting down, and the console must not boot it again
				return m.CPU.HaltCause().Code == cpu.HaltInstruction
			case cpu.Finished:
				if !clock.Busy() {
					return true
				}
				fallthrough
			case cpu.Idle:
				m.OfferInput()
				m.CPU.Skip(min(end, clock.Next()))
			}
		}

		now := clock.Now()
		if n := s.transfers(); n != transfers {
			transfers, calls, quietSince = n, s.syncs, now
		}
		// The first call may have begun before the last transfer ended.
		quiet, synced := now-quietSince, s.syncs > calls+2
		switch {
		case quiet >= quietTime && (synced || !syncing && now-began > wakeTime):
			return true
		case quiet > 2*wakeTime, !syncing && now-began > 2*wakeTime:
			return false
		case syncing && s.syncs == calls && len(wakeUps) > 0 && quiet >= wakeUps[0].after:
			m.Console.Type(wakeUps[0].keys)
			wakeUps = wakeUps[1:]
		}
	}
	return false
}

func (s *System) transfers() (n int64) {
	for _, d := range s.machine.Drives() {
		usage := s.machine.Usage(d.Unit)
		n += usage.Reads + usage.Writes + usage.Seeks
	}
	return n
}
