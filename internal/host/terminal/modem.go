package terminal

import "regexp"

// Guests poll carrier from their clocks, so these times are in delivered ticks.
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
	age            int // ticks since carrier changed, up to pollTicks
	dtrAge         int // and since DTR did
	pollAge        int // and since the guest polled carrier

	seen    bool // the guest has polled carrier since it changed
	dropped bool // DTR has fallen since the last key was typed
	spoke   bool // the guest has printed since DTR changed
}

// Carrier implements dz11.Port.
func (m *modem) Carrier() bool { return m.carrier }

func (m *modem) setCarrier(on bool) { m.carrier, m.age, m.seen = on, 0, false }

// SetControl implements dz11.Port.
func (l *line) SetControl(dtr, receiving bool) {
	if l.dtr && !dtr {
		l.release()
		if l.carrier {
			l.setCarrier(false)
		}
		l.dropped = true
	}
	if l.dtr != dtr {
		l.dtrAge, l.spoke, l.Prompt = 0, false, nil
	}
	l.dtr, l.receiving = dtr, receiving
	l.Modem = dtr || l.Modem && receiving
}

// open reports whether the guest is listening.
func (l *line) open() bool { return l.dtr || l.receiving && !l.Modem }

// resting reports whether it is too soon to tell what the guest has made of the last caller's going.
func (l *line) resting() bool {
	return l.carrier || l.call != nil || l.Used && (l.age < pollTicks || l.dropped && l.dtrAge < pollTicks && !l.dedicated)
}

// held reports whether the line is kept from callers because it may still hold a shell.
func (l *line) held() bool { return l.Used && !l.dedicated && !l.resting() }

// dropCarrier keeps carrier up after a short call until the guest has polled
// it. A guest that never saw the call would never hang up.
func (l *line) dropCarrier() {
	if l.carrier && l.call == nil && (!l.Used || l.seen || l.age >= pollTicks) {
		l.setCarrier(false)
	}
}

// tick is told whether the guest has polled carrier since the last one.
func (l *line) tick(polled bool) {
	l.age, l.dtrAge, l.pollAge = min(l.age+1, pollTicks), min(l.dtrAge+1, pollTicks), min(l.pollAge+1, pollTicks)
	if polled {
		// A poll in the tick in which carrier changed may have come before the change.
		l.pollAge, l.seen = 0, l.age > 1
	}
	if l.Used && l.dropped && l.dtr && (loginPrompt.Match(l.Prompt) || l.seen && !l.spoke && l.dtrAge >= settleTicks) {
		l.Used = false
	}
	l.dropCarrier()
}

// noticed reports whether the guest is listening and knows of the call, or does not care.
func (l *line) noticed() bool { return l.open() && (l.seen || l.pollAge == pollTicks) }
