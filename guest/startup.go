package guest

import (
	"bytes"
	"time"

	"github.com/vax11/vax11/machine"
	"github.com/vax11/vax11/sbi"
)

// Much of a boot is spent asleep. Until the first prompt or the first key nobody
// can be watching the clock, so there is no need to wait.

const (
	// maxSkipped is how much idle time a boot may skip.
	maxSkipped = 10 * sbi.Second
	// maxCountdown is how much more it may skip before its kernel has the date, as in a loader's countdown.
	maxCountdown = 30 * sbi.Second
)

// startup follows a boot.
type startup struct {
	booting   bool
	skipped   sbi.Cycle     // idle time
	countdown sbi.Cycle     // idle time before the kernel had the date
	gained    time.Duration // by the kernel's clock from that, and not yet taken off
	switches  uint64        // the processor's count of switches of context, as it began
	resumed   bool          // there has been no boot, but a snapshot
}

// hasProcesses reports whether the kernel has got further than setting up its own context.
func (s *System) hasProcesses() bool {
	return s.resumed || s.machine.CPU.ContextSwitches() > s.switches+1
}

// Booting reports whether a system has been booted, and has neither prompted nor been typed to.
func (s *System) Booting() bool { return s.booting && !s.machine.Console.Typed() }

// SwitchesAtBoot returns the processor's count of context switches when the last boot began.
func (s *System) SwitchesAtBoot() uint64 { return s.switches }

// NoticePrompt is for when the machine is idle. It reports whether a boot has
// just reached its first prompt, which is output that ends with a space.
func (s *System) NoticePrompt() bool {
	prompted := s.booting && s.machine.Console.Running() && bytes.HasSuffix(s.machine.Console.Tail(), []byte(" "))
	s.booting = s.booting && !prompted
	return prompted
}

// Hurry is for when the machine is idle. If a system is asleep in its boot, it
// skips to the next tick and reports true.
func (s *System) Hurry() bool {
	m := s.machine
	account := &s.skipped
	switch {
	case !s.Booting() || m.Mode() == machine.Real || m.CPU.InPast():
		return false
	case s.countdown < maxCountdown && s.skipCountdown():
		account = &s.countdown
	case s.skipped >= maxSkipped || !m.Clocks.Scheduled() && !s.injectTick():
		return false
	}
	next := m.Bus.Clock.Next()
	*account += next - m.Now()
	m.SkipTo(next)
	return true
}

// skipCountdown schedules the next count of whichever clock the guest is waiting on,
// if that will not move its date.
func (s *System) skipCountdown() bool {
	clocks := s.machine.Clocks
	if s.hasProcesses() && !clocks.DateUnread() {
		return false
	}
	if clocks.SkipCount() {
		return true
	}
	if _, dated := s.kernelClock(); dated || !s.family.IsUNIX() || !clocks.DateUnread() {
		return false
	}
	_, ok := clocks.ExtraTick()
	return ok || clocks.Scheduled()
}

// injectTick schedules a tick without waiting for the host. If the kernel's time
// can be found the tick is taken off it again, so that the guest's date stays the host's.
func (s *System) injectTick() bool {
	clock, ok := s.kernelClock()
	if !ok { // the guest is left ahead of the host, which must not mount up from boot to boot
		return s.skipped+sbi.Cycles(s.Lead) < maxSkipped && s.machine.Clocks.Hurry()
	}
	interval, ok := s.machine.Clocks.ExtraTick()
	s.gained += interval.Duration()
	back := s.gained.Truncate(clock.unit)
	clock.set(clock.get().Add(-back))
	s.gained -= back
	return ok
}
