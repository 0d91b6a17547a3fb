// Package typist decides when each line of piped text is typed to a guest.
//
// Text that is typed too soon is lost: a booting kernel drops it, getty and
// login flush it, and a terminal driver keeps only 255 unread characters. So a
// Typist does as a person would, and waits for a prompt before each line.
//
// Some programs, such as cat and ed, never prompt, and from outside they look
// like one that is asleep. After a silence the Typist tries one line. If that
// wakes a process, a program is reading, and the rest follows at its pace.
package typist

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
)

// How long a Typist waits, in the guest's clock ticks. 4.3BSD has 100 a second.
const (
	shortPause    = 10
	second        = 100
	longestSleep  = 7 * second      // longer than the sleeps of getty and tset
	longestLull   = 55 * shortPause // longer than each of the sleeps of halt and reboot
	longestHalt   = 20 * second     // longer than all of them together
	promptTimeout = 10 * second
	longSilence   = 60 * second
	maxWait       = 10 * longSilence
)

const (
	// capacity is how many unread characters a UNIX terminal is sure to keep.
	capacity = 250
	// maxLine is the most that it ever keeps.
	maxLine = 255
	// maxPrompt is how much of the end of an unfinished line is kept.
	maxPrompt = 80

	controlC, controlD, bell, del = 0x03, 0x04, 0x07, 0x7F
)

var errOverflow = errors.New("piped text was lost: the guest keeps only 255 characters of a line, or of text that no program is reading")

// Guest is what can be seen of the guest at one moment.
type Guest struct {
	// Idle is set when it has taken all that was typed, and has nothing to do.
	Idle bool
	// Ticking is set when it takes clock interrupts. Without them, only input
	// can wake an idle guest.
	Ticking bool
	// Booting is set from a boot until its first prompt.
	Booting bool
	// Boot changes when a system that had processes is booted again.
	Boot uint64
	// ShutDown is set when its system has halted.
	ShutDown bool
	// Switches counts its switches from one process to another.
	Switches uint64
	// LoginDelay is the ticks for which its getty drops what is typed after a prompt.
	LoginDelay int
}

// reader is what we know of the program that the last line was meant for.
type reader uint8

const (
	unknown   reader = iota
	prompting        // it prompted, and is expected to again
	silent           // it took the line at once, without having prompted
	absent           // nothing took the line, which waits in the guest
	assumed          // a busy guest has been quiet for so long that something must be reading
)

// Typist follows one terminal. The zero value is ready for use.
type Typist struct {
	// Escape, unless it is zero, is a key that takes the terminal from the guest.
	Escape byte
	// Lines is how many lines of the text have gone before, so that an error can name the next.
	Lines int

	line, answered []byte // the guest's unfinished line, and the last prompt that was answered

	// sawPrompt is set once the guest has waited at a prompt, even if a message has hidden it since.
	sawPrompt bool
	// sawLogin is set once getty has prompted, which a boot's last messages often hide at once.
	sawLogin bool

	// Ticks since there was any traffic, since text was typed, since the guest was idle, and
	// since a process ran.
	quiet, waited, busy, lull int

	last      Guest // as it was last observed
	rebooting bool  // it has been booted again, and nothing has been typed since

	started    bool // something has been typed
	midLine    bool // the last line typed is not finished
	more       bool // more text was already waiting when that line was typed
	classified bool // the guest has been idle since then, so reader is up to date
	reader     reader
	unread     int    // characters that may still be in the guest's queue
	pending    int    // lines that no program has been seen to read
	switches   uint64 // Guest.Switches when the line was typed or classified
	echo       echo
	err        error
}

// Printed takes a byte of the guest's output.
func (t *Typist) Printed(b byte) {
	b &= 0x7F
	t.quiet = 0
	t.echo.printed(b)
	switch {
	case b == '\n' || b == '\r':
		t.line = t.line[:0]
	case b >= ' ' && b != del:
		if len(t.line) == maxPrompt {
			t.line = append(t.line[:0], t.line[maxPrompt/2:]...)
		}
		if t.line = append(t.line, b); t.pending > 0 && bytes.Equal(t.line, t.answered) {
			t.pending-- // the shell is back, and reads a line
		}
		t.sawLogin = t.sawLogin || string(t.line) == "login: "
	}
}

// Reset starts afresh after an error, at the prompt that the guest is showing.
func (t *Typist) Reset() { *t = Typist{Escape: t.Escape, line: t.line, sawPrompt: t.sawPrompt} }

// AssumePrompt is for a guest that printed its prompt before anyone was watching.
func (t *Typist) AssumePrompt() { t.line = append(t.line[:0], ' ') }

// Tick says that a clock tick has passed with no input on its way to the guest.
func (t *Typist) Tick() {
	t.quiet, t.waited, t.busy, t.lull = t.quiet+1, t.waited+1, t.busy+1, t.lull+1
}

// Closed says that the guest will never read what it has not read by now.
func (t *Typist) Closed() {
	if t.pending > 0 {
		t.err = errors.New("piped text was lost: the guest hung up or shut down before it had read the last line")
	}
}

// Err returns an error once text is known to have been lost. No more is typed after that.
func (t *Typist) Err() error { return t.err }

// Next returns the start of text that is to be typed now, which is at most one
// line and is often nothing. The Escape key comes by itself.
func (t *Typist) Next(g Guest, text []byte) []byte {
	if !t.observe(&g) || len(text) == 0 {
		return nil
	}
	if t.isEscape(text[0]) {
		// An escape that was sent by itself comes from someone who is watching, so it need not wait.
		if !t.more || !t.awaitsReader(g) && (t.waited >= longSilence || t.settled(g, promptTimeout)) {
			t.more = false
			return text[:1]
		}
		return nil
	}
	line := t.firstLine(text)
	interrupt := line[0] == controlC && t.started && !t.more
	if !t.midLine && !interrupt && !t.due(g, len(line)) {
		return nil
	}
	if t.err = checkASCII(t.Lines+1, line); t.err != nil {
		return nil
	}
	t.typed(g, line)
	t.more = len(text) > len(line)
	return line
}

// Finished reports whether the guest has finished with all that was typed.
func (t *Typist) Finished(g Guest) bool {
	if !t.observe(&g) || t.awaitsReader(g) {
		return false
	}
	if g.Idle {
		return t.settled(g, promptTimeout)
	}
	return t.settled(g, longSilence)
}

// awaitsReader reports whether the last line is still unread. In the end that is an error.
func (t *Typist) awaitsReader(g Guest) bool {
	waiting := t.reader == absent && t.pending > 0 && !t.midLine && !t.prompted(g)
	if waiting && (t.quiet >= longSilence || t.waited >= maxWait) {
		t.err = fmt.Errorf("no program was seen to read the last %d characters of the piped text", t.unread)
	}
	return waiting
}

// slept reports whether the guest has been silent for too long to be in a sleep that will soon end.
// halt and reboot are silent for longer than the rest, but they wake every few seconds.
func (t *Typist) slept() bool {
	return t.quiet >= longestSleep && t.lull >= longestLull || t.quiet >= longestHalt
}

func (t *Typist) isEscape(key byte) bool { return key == t.Escape && key != 0 }

func endsLine(key byte) bool { return key == '\r' || key == controlC || key == controlD }

func (t *Typist) firstLine(text []byte) []byte {
	for i, key := range text {
		if t.isEscape(key) {
			return text[:i]
		} else if endsLine(key) {
			return text[:i+1]
		}
	}
	return text
}

// observe works out what became of the last line. It reports false if that may have been lost.
func (t *Typist) observe(g *Guest) bool {
	if g.Switches != t.last.Switches {
		t.lull = 0
	}
	if t.started && g.Boot != t.last.Boot {
		t.rebooting, t.sawLogin = true, false
	}
	t.last = *g
	if g.Booting = g.Booting || t.rebooting; g.Booting { // whatever was reading has gone
		t.Closed()
		t.reader, t.unread, t.sawPrompt, t.classified = unknown, 0, false, true
	}
	if g.Idle {
		t.busy = 0
		t.classifyReader(*g)
		t.sawPrompt = t.sawPrompt || t.sawLogin || t.awaitsAnswer(*g)
	}
	// Without echo, the signs are the bell, or that the Return woke no one because it was dropped too.
	if t.echo.rang || t.reader == absent && t.pending > 0 && t.unread > maxLine && !t.echo.on() {
		t.err = errOverflow
	}
	if g.Ticking && !t.midLine && t.echo.overflowing() {
		if t.quiet >= echoTimeout {
			t.err = errOverflow
		}
		return false
	}
	return t.err == nil
}

// classifyReader decides whether a program read the last line, by whether typing it woke a process.
func (t *Typist) classifyReader(g Guest) {
	if t.classified || t.midLine || !t.started {
		return
	}
	// A guest that has no processes reads its terminal itself.
	if woke := g.Switches != t.switches || g.Switches == 0; !woke {
		t.reader, t.pending = absent, max(t.pending, 1)
	} else if t.unread, t.pending = 0, 0; t.reader != prompting {
		t.reader = silent
	}
	if !g.Ticking { // a standalone program reads without a switch
		t.pending = 0
	}
	t.classified, t.switches = true, g.Switches
}

// prompted reports whether the output ends as a prompt does.
func (t *Typist) prompted(g Guest) bool {
	endings := " :>#$%?*"
	if g.Booting {
		endings = " " // /etc/rc prints headings that end in colons
	}
	return len(t.line) > 0 && strings.IndexByte(endings, t.line[len(t.line)-1]) >= 0
}

// awaitsAnswer reports whether the guest has stayed at what looks like a prompt for long enough to
// be sure.
func (t *Typist) awaitsAnswer(g Guest) bool {
	still := min(t.quiet, t.busy)
	switch {
	case t.sawPrompt && g.Idle:
		return true
	case !t.prompted(g):
		return false
	case t.reader == absent: // the prompt may have been for the line that was waiting
		return t.slept()
	case g.Idle:
		return true
	case g.Booting:
		return still >= promptTimeout
	case bytes.Equal(t.line, t.answered):
		return still >= shortPause
	}
	return still >= second
}

// due reports whether a line of n characters should be typed now.
func (t *Typist) due(g Guest, n int) bool {
	switch {
	case t.quiet < g.LoginDelay && bytes.HasSuffix(t.line, []byte("login: ")):
		return false
	case g.Idle && !g.Ticking, t.awaitsAnswer(g), t.waited >= maxWait:
		return true
	case !g.Idle && t.busy < shortPause: // it will be asked again when it is idle
		return false
	case t.reader == assumed, g.Idle && t.reader == silent:
		return !t.echo.lagging() || t.quiet >= echoTimeout
	case t.unread > 0 && t.unread+n > capacity, g.Booting && !g.Idle:
		return t.quiet >= longSilence
	case t.waited >= longSilence && !g.Booting: // something else keeps printing
		return true
	case g.Idle && t.reader == absent: // nothing has changed unless a process has run
		return g.Switches != t.switches && t.slept()
	case g.Idle && !g.Booting:
		return t.slept()
	case t.reader == unknown && t.unread > 0: // a busy guest has been waited for once already
		return t.quiet >= shortPause
	}
	return t.quiet >= promptTimeout && (g.Idle || t.busy >= second) // a short burst may be halt's sync
}

// settled reports whether the guest is ready for more, or has been quiet for limit.
func (t *Typist) settled(g Guest, limit int) bool {
	if g.Idle && t.reader == silent {
		limit = second / 2
	}
	return !t.started || g.Idle && !g.Ticking || t.awaitsAnswer(g) || t.quiet >= limit
}

func (t *Typist) typed(g Guest, line []byte) {
	if !t.midLine {
		switch {
		case t.prompted(g), t.sawPrompt:
			t.reader, t.unread, t.pending, t.answered = prompting, 0, 0, append(t.answered[:0], t.line...)
		case !g.Idle && (t.reader == assumed || t.unread+len(line) > capacity && t.quiet >= longSilence):
			t.reader, t.pending = assumed, 0
		default:
			if t.reader != silent {
				t.pending++
			}
			t.reader = unknown
		}
		t.echo.beginLine(t.unread)
		t.switches = g.Switches
	}
	t.echo.typed(line)
	t.unread += len(line)
	t.Lines, t.rebooting, t.sawLogin = t.Lines+bytes.Count(line, []byte{'\r'}), false, false
	t.started, t.classified, t.midLine = true, false, !endsLine(line[len(line)-1])
	t.line, t.sawPrompt, t.quiet, t.waited = t.line[:0], false, 0, 0
}
