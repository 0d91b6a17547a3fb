package console

import (
	"bytes"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/vax11/vax11/sbi"
)

const (
	// Output is searched a little after it begins to appear, at a time that
	// depends only on the guest. So scripts are repeatable and searches few.
	expectDelay = 25 * sbi.Millisecond
	// MaxMatch is the length of the longest text that EXPECT is sure to find.
	MaxMatch = 4096
	// maxUnsearched is how much output is kept for an EXPECT that is yet to come.
	maxUnsearched = 1 << 20

	tailLength = 80

	// repeatInterval is about what the DECwriter took to print a line.
	repeatInterval = 200 * time.Millisecond
)

// A watch looks for a pattern in output as it arrives.
type watch struct {
	pattern  *regexp.Regexp // nil when nothing more is expected
	newlines int            // the most newlines that a match can hold
	seen     []byte         // output since the last match
}

func (w *watch) lookFor(text string) {
	tree, err := syntax.Parse(text, syntax.Perl)
	if err != nil {
		panic(incorrect(text, "%v", err))
	}
	w.newlines, w.pattern = newlines(tree), must(regexp.Compile("(?m)"+text))
}

type expectState struct {
	watch
	tail         []byte // the end of the program's output, for a message
	check, alarm *sbi.Event
}

// keepForExpect keeps what is printed while a command file runs, for EXPECT to search. It also keeps what the
// program prints while the operator is at the prompt, who has not seen that yet.
func (c *Console) keepForExpect(text ...byte) {
	e := &c.expect
	if len(c.sources) == 0 && (c.terminal.withProgram || !c.Running()) {
		e.seen = nil
		return
	}
	if e.seen = append(e.seen, text...); len(e.seen) > 2*maxUnsearched {
		e.seen = e.seen[maxUnsearched:]
	}
	watched := e.pattern != nil
	for f := range c.failures {
		f.seen, f.grown, watched = append(f.seen, text...), true, true
	}
	if watched && !e.check.Pending() {
		e.check.After(expectDelay)
	}
}

func (e *expectState) search() {
	if e.pattern == nil {
		return
	}
	if at := e.pattern.FindIndex(e.seen); at != nil {
		e.pattern, e.seen = nil, e.seen[at[1]:]
		return
	}
	e.trim()
}

// trim keeps only the lines in which a match could still begin.
func (w *watch) trim() {
	w.seen = w.seen[max(0, len(w.seen)-MaxMatch):]
	start := len(w.seen)
	for lines := 0; lines <= w.newlines && start >= 0; lines++ {
		start = bytes.LastIndexByte(w.seen[:start], '\n')
	}
	w.seen = w.seen[start+1:]
}

// newlines returns the most newlines that a match can hold, up to MaxMatch.
func newlines(re *syntax.Regexp) int {
	n := 0
	for _, sub := range re.Sub {
		n += newlines(sub)
	}
	switch re.Op {
	case syntax.OpLiteral:
		n = strings.Count(string(re.Rune), "\n")
	case syntax.OpAnyChar:
		n = 1
	case syntax.OpCharClass:
		for pair := range slices.Chunk(re.Rune, 2) {
			if pair[0] <= '\n' && '\n' <= pair[1] {
				n = 1
			}
		}
	case syntax.OpStar, syntax.OpPlus, syntax.OpRepeat:
		n *= MaxMatch
	}
	return min(n, MaxMatch)
}

func (c *Console) checkExpected() {
	c.watchFailures()
	if c.expect.pattern != nil {
		if c.expect.search(); c.expect.pattern == nil {
			c.cpu.Yield()
		}
	}
}

func (c *Console) expectCommand(r *request) {
	text, e, limit := r.args[0].text, &c.expect, r.secondsOr(1, c.settings.Timeout)
	e.lookFor(text)
	if e.search(); e.pattern == nil {
		return
	}
	if c.ToPresent(); !c.Running() && !c.debug.Ended() {
		c.resume()
	}
	r.source.wait = c.waitFor(`"`+text+`"`, limit, func() bool {
		if !c.programStopped() {
			return e.pattern == nil
		}
		if e.search(); e.pattern != nil {
			panic(refusef(`the processor has halted, and "%s" has not appeared%s`, text, e.lastOutput()))
		}
		return true
	})
}

// programStopped reports whether waiting for the program is of no more use.
func (c *Console) programStopped() bool { return !c.Running() || c.debug.Finished() }

func (e *expectState) lastOutput() string {
	if e.pattern == nil || len(e.tail) == 0 {
		return ""
	}
	return fmt.Sprintf("; the output ends %q", e.tail)
}

// waitFor makes a wait during which the program has the terminal.
func (c *Console) waitFor(what string, limit time.Duration, done func() bool) *wait {
	had, deadline := c.terminal.withProgram, c.host.Now().Add(limit)
	c.terminal.giveToProgram()
	return &wait{deadline: deadline, done: func() bool {
		if done() {
			c.terminal.withProgram = had
			return true
		}
		if !c.host.Now().Before(deadline) {
			panic(refusef("timed out after %v waiting for %s%s", limit, what, c.expect.lastOutput()))
		}
		return false
	}}
}

func (c *Console) sendCommand(r *request) {
	if c.port.Waiting()+len(c.dialogue.early) > maxUnsearched {
		panic(refusef("the program is not reading what is sent"))
	}
	c.Send(unescape(r.args[0].text), 0)
}

func (c *Console) waitCommand(r *request) {
	if len(r.args) == 1 && !abbreviates(r.args[0].text, "Done") {
		c.pause(r)
		return
	}
	choose(r.argOr(0, "DONE"), r.keywords)
	r.source.wait = c.waitFor("the program to finish", r.secondsOr(1, c.settings.Timeout), func() bool {
		return c.programDone || c.programStopped()
	})
	r.source.wait.forHalt = true
}

// pause lets the machine run for some seconds of its own time.
func (c *Console) pause(r *request) {
	var d time.Duration
	if attempt(func() { d = r.secondsOr(0, 0) }) != nil {
		panic(incorrect(r.args[0].text, "expected DONE or a number of seconds"))
	}
	cycles := sbi.Cycle(d.Microseconds()) * sbi.Microsecond
	if !c.Running() {
		c.cpu.Skip(c.bus.Clock.Now() + cycles)
		return
	}
	c.expect.alarm.After(cycles)
	r.source.wait = c.waitFor("the time to pass", 2*d+c.settings.Timeout, func() bool {
		return !c.expect.alarm.Pending() || c.programStopped()
	})
}

var firstWord = regexp.MustCompile(`^[[:alpha:]]*`)

// repeat does a command over and over, until control-C.
func (c *Console) repeat(r *request) {
	line := firstWord.ReplaceAllString(r.line, "")
	inner := must(parse(line))
	switch {
	case inner == nil:
		panic(incomplete(r.line, "see HELP REPEAT"))
	case !r.source.typed:
		panic(incorrect(r.line, "only control-C ends REPEAT, so it must be typed"))
	}
	choose(inner.name, []string{"Examine", "Deposit", "Show", "Disassemble", "Qclear"})
	w := &wait{}
	w.done = func() bool {
		if !c.host.Now().Before(w.deadline) {
			w.deadline = c.host.Now().Add(repeatInterval)
			c.execute(r.source, line)
		}
		return false
	}
	r.source.wait = w
}

func (c *Console) quitCommand(r *request) {
	status, err := strconv.ParseUint(r.argOr(0, "0"), 10, 8)
	if err != nil {
		panic(incorrect(r.args[0].text, "expected a status from 0 to 255, in decimal"))
	}
	c.end(Exit{Now: r.has(qNow), Status: int(status)})
}
