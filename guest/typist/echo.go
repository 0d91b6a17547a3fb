package typist

const (
	// A terminal is known to echo once echoProof characters have come back in order, with nothing
	// between.
	echoProof = 8
	// echoTimeout is how many ticks we wait for an echo before deciding that it will never come. A
	// driver's longest delay for a slow carriage is 133 ticks.
	echoTimeout = 150
	// maxAwaited bounds what is kept of a line that is not echoed.
	maxAwaited = 4096
)

// echo follows the echo of one line. A driver does not echo what it has no
// room for, so a gap in the echo is the sign that text has been lost, apart
// from the bell that 4.3BSD rings.
type echo struct {
	awaited []byte // not yet echoed; spaces and control characters are left out, as their echo varies
	run     int    // how many characters were echoed before any other output
	broken  bool   // there has been other output
	queued  int    // how many unread characters the guest may have had to hold
	proven  bool   // the previous line was echoed in full, and may be unread
	rang    bool   // the guest rang its bell for a character that it had no room for
}

func graphic(b byte) bool { return b > ' ' && b < del }

// beginLine starts a new line. unread is how many characters may be waiting in the guest already.
func (e *echo) beginLine(unread int) {
	*e = echo{awaited: e.awaited[:0], queued: unread, proven: unread > 0 && len(e.awaited) == 0 && e.on()}
}

func (e *echo) typed(text []byte) {
	e.queued += len(text)
	for _, b := range text {
		if b &= 0x7F; graphic(b) && len(e.awaited) < maxAwaited {
			e.awaited = append(e.awaited, b)
		}
	}
}

func (e *echo) printed(b byte) {
	switch {
	case b == bell && e.queued > maxLine && !e.broken:
		e.rang = true
	case !graphic(b) || len(e.awaited) == 0:
	case b != e.awaited[0]:
		e.broken = true
	default:
		if e.awaited = e.awaited[1:]; !e.broken {
			e.run++
		}
	}
}

func (e *echo) on() bool      { return e.proven || e.run >= echoProof }
func (e *echo) lagging() bool { return e.on() && len(e.awaited) > 0 }

// overflowing reports whether echo is missing when the guest's input queue may be full.
func (e *echo) overflowing() bool { return e.lagging() && e.queued > capacity }
