package terminal

import "regexp"

// Guests poll carrier from their clock interrupts, so these times are in ticks that the guest has
// taken.
const (
	// pollTicks is longer than any guest's poll: two seconds, at 100 Hz.
	pollTicks = 250
	// settleTicks is how long a busy guest is given to act on a line that it has just opened.
	settleTicks = 25
)

var loginPrompt = regexp.MustCompile(`(?i)(login|username): ?$`)

// modem is a line's control signals, and what they show of the last caller's session.
//
// A guest drops DTR when a user logs out, but also for `stty 0` and in a bus
// reset, and a shell survives those if the guest ignores carrier. So the
// session is known to be over only when DTR has dropped and come back, and then
// either a login prompt appears, or the guest has seen that there is no carrier
// and keeps silent, as it does while getty waits for a call.
type modem struct {
	dtr, receiving bool
	carrier        bool
	heldUp         bool // carrier was raised for a loan. It stays up, since a hang-up could signal what that began.
	carrierAge     int  // ticks since carrier changed, up to pollTicks
	dtrAge         int  // ticks since DTR changed
	pollAge        int  // ticks since the guest polled carrier

	carrierSeen     bool // the guest has polled carrier since it changed
	dtrDropped      bool // DTR has fallen since the last key was typed
	printedSinceDTR bool // the guest has printed since DTR changed
}

// Carrier implements dz11.Port.
func (m *modem) Carrier() bool { return m.carrier }

func (m *modem) setCarrier(on bool) {
	m.carrier, m.carrierAge, m.carrierSeen, m.heldUp = on, 0, false, false
}

// SetControl implements dz11.Port.
func (l *line) SetControl(dtr, receiving bool) {
	if l.dtr && !dtr {
		l.typist.Closed()
		l.release()
		if l.carrier {
			l.setCarrier(false)
		}
		l.dtrDropped = true
	}
	if l.dtr != dtr {
		l.dtrAge, l.printedSinceDTR, l.Prompt = 0, false, nil
		l.dialler.setDTR(dtr)
	}
	l.dtr, l.receiving = dtr, receiving
	l.Modem = dtr || l.Modem && receiving
}

// open reports whether the guest is listening.
func (l *line) open() bool { return l.dtr || l.receiving && !l.Modem }

// inUse reports whether a call is in progress, or ended too recently to tell whether the guest has
// logged it out.
func (l *line) inUse() bool {
	return l.carrier && !l.heldUp || l.lent() || l.call != nil || l.Used && (l.carrierAge < pollTicks || l.dtrDropped && l.dtrAge < pollTicks && !l.dedicated)
}

// mayHoldShell reports whether the line is kept from callers because it may still hold a shell.
func (l *line) mayHoldShell() bool { return l.Used && !l.dedicated && !l.inUse() }

// dropCarrier drops carrier after a call. A guest that never saw the call would never hang up, so
// after a short one it waits until the guest has polled.
func (l *line) dropCarrier() {
	if l.carrier && !l.heldUp && l.call == nil && (!l.Used || l.carrierSeen || l.carrierAge >= pollTicks) {
		l.setCarrier(false)
	}
}

// tick counts a clock tick. polled says whether the guest has polled carrier since the last one.
func (l *line) tick(polled bool) {
	l.carrierAge, l.dtrAge, l.pollAge = min(l.carrierAge+1, pollTicks), min(l.dtrAge+1, pollTicks), min(l.pollAge+1, pollTicks)
	if polled {
		// A poll in the tick in which carrier changed may have come before the change.
		l.pollAge, l.carrierSeen = 0, l.carrierAge > 1
	}
	if l.Used && l.dtrDropped && l.dtr && (loginPrompt.Match(l.Prompt) || l.carrierSeen && !l.printedSinceDTR && l.dtrAge >= settleTicks) {
		l.Used = false
	}
	l.dropCarrier()
}

// callNoticed reports whether the line is open, and the guest has either seen carrier or does not
// poll it.
func (l *line) callNoticed() bool { return l.open() && (l.carrierSeen || l.pollAge == pollTicks) }
