package serial

const (
	// echoWindow is how far input may run ahead of its echo.
	echoWindow = 2 * burst
	// A line is known to echo once echoProof characters have come back in order.
	echoProof = 8
	// echoTimeout is how many ticks we wait for an echo before deciding that it has been turned off. A
	// driver's longest delay for a slow carriage is 133 ticks.
	echoTimeout = 150
	// echoRetry is the pause, in ticks, after which we look for echo afresh.
	echoRetry = 5
)

// Echo tracks how far a line's echo lags behind its input. A driver that pauses its output after a
// newline goes on queueing echo, in the same few buffers that hold its input, so they can overflow.
type Echo struct {
	// Awaited is the input that has not come back. It leaves out spaces and
	// control characters, which drivers echo in many ways.
	Awaited []byte
	Matched int // how many characters have come back in order, up to echoProof
	Silence int // ticks since anything happened
}

func graphic(b byte) (byte, bool) {
	b &= 0x7F
	return b, b > ' ' && b < 0x7F
}

func (e *Echo) on() bool      { return e.Matched >= echoProof }
func (e *Echo) lagging() bool { return e.on() && len(e.Awaited) >= echoWindow }

func (e *Echo) entered(b byte) {
	e.Silence = 0
	if b, ok := graphic(b); ok && len(e.Awaited) < echoWindow {
		e.Awaited = append(e.Awaited, b)
	}
}

func (e *Echo) printed(b byte) {
	b, ok := graphic(b)
	switch {
	case !ok || len(e.Awaited) == 0:
	case b == e.Awaited[0]:
		e.Awaited = e.Awaited[1:]
		e.Matched = min(e.Matched+1, echoProof)
		e.Silence = 0
	case !e.on():
		e.Matched = 0
	}
}

func (e *Echo) tick() {
	if len(e.Awaited) == 0 {
		return
	}
	e.Silence++
	switch {
	case !e.on() && e.Silence >= echoRetry, e.Silence >= echoTimeout:
		*e = Echo{}
	}
}
