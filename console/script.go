package console

import (
	"bytes"
	"errors"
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
	longestWait    = 1e6 // seconds
)

type expectState struct {
	pattern      *regexp.Regexp // nil when nothing more is expected
	newlines     int            // the most that a match can hold
	seen         []byte         // output since the last match
	tail         []byte         // the end of the program's output, for a message
	check, alarm *sbi.Event
}

// overhear keeps what is printed while a command file runs.
func (c *Console) overhear(text ...byte) {
	if len(c.sources) == 0 {
		return
	}
	e := &c.expect
	if e.seen = append(e.seen, text...); len(e.seen) > 2*maxUnsearched {
		e.seen = e.seen[maxUnsearched:]
	}
	if e.pattern != nil && !e.check.Pending() {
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
	// Keep only the lines in which a match could still begin.
	e.seen = e.seen[max(0, len(e.seen)-MaxMatch):]
	start := len(e.seen)
	for lines := 0; lines <= e.newlines && start >= 0; lines++ {
		start = bytes.LastIndexByte(e.seen[:start], '\n')
	}
	e.seen = e.seen[start+1:]
}

// newlines returns the most that a match can hold, up to MaxMatch.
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
	if c.expect.pattern != nil {
		if c.expect.search(); c.expect.pattern == nil {
			c.cpu.Yield()
		}
	}
}

func (c *Console) expectCommand(r *request) error {
	text := r.args[0].text
	tree, err := syntax.Parse(text, syntax.Perl)
	if err != nil {
		return incorrect(text, "%v", err)
	}
	limit, err := r.secondsOr(1, c.settings.Timeout)
	if err != nil {
		return err
	}
	e := &c.expect
	e.newlines = newlines(tree)
	if e.pattern, err = regexp.Compile("(?m)" + text); err != nil {
		return incorrect(text, "%v", err)
	}
	if e.search(); e.pattern == nil {
		return nil
	}
	if !c.run.running && !c.run.ended {
		c.resume()
	}
	r.source.wait = c.waitFor(`"`+text+`"`, limit, func() (bool, error) {
		if c.run.running && !c.run.finished {
			return e.pattern == nil, nil
		}
		if e.search(); e.pattern != nil {
			return false, fmt.Errorf(`the processor has halted, and "%s" has not appeared%s`, text, e.lastWords())
		}
		return true, nil
	})
	return nil
}

func (e *expectState) lastWords() string {
	if e.pattern == nil || len(e.tail) == 0 {
		return ""
	}
	return fmt.Sprintf("; the output ends %q", e.tail)
}

// waitFor makes a wait during which the program has the terminal.
func (c *Console) waitFor(what string, limit time.Duration, try func() (bool, error)) *wait {
	had := c.terminal.withProgram
	c.giveTerminal()
	w := &wait{deadline: c.host.Now().Add(limit)}
	w.try = func() (bool, error) {
		done, err := try()
		switch {
		case done:
			c.terminal.withProgram = had
		case err == nil && !c.host.Now().Before(w.deadline):
			err = fmt.Errorf("timed out after %v waiting for %s%s", limit, what, c.expect.lastWords())
		}
		return done, err
	}
	return w
}

// secondsOr reads the argument i, which is decimal whatever the radix.
func (r *request) secondsOr(i int, absent time.Duration) (time.Duration, error) {
	if i >= len(r.args) {
		return absent, nil
	}
	s, err := strconv.ParseFloat(r.args[i].text, 64)
	if err != nil || !(s >= 1e-6 && s <= longestWait) {
		return 0, incorrect(r.args[i].text, "expected a number of seconds, above 0 and at most %.0f", longestWait)
	}
	return time.Duration(s * float64(time.Second)), nil
}

func (c *Console) sendCommand(r *request) error {
	if c.port.Waiting()+len(c.dialogue.early) > maxUnsearched {
		return errors.New("the program is not reading what is sent")
	}
	c.send([]byte(unescape(r.args[0].text)))
	return nil
}

func (c *Console) waitCommand(r *request) error {
	if len(r.args) == 1 && !abbreviates(r.args[0].text, "Done") {
		return c.pause(r)
	}
	if len(r.args) > 0 {
		if _, err := r.keyword(0, "Done"); err != nil {
			return err
		}
	}
	limit, err := r.secondsOr(1, c.settings.Timeout)
	if err != nil {
		return err
	}
	r.source.wait = c.waitFor("the program to finish", limit, func() (bool, error) {
		return !c.run.running || c.run.done || c.run.finished, nil
	})
	r.source.wait.forHalt = true
	return nil
}

// pause lets the machine run for some seconds' worth of cycles.
func (c *Console) pause(r *request) error {
	d, err := r.secondsOr(0, 0)
	if err != nil {
		return incorrect(r.args[0].text, "expected DONE or a number of seconds")
	}
	cycles := sbi.Cycle(d.Microseconds()) * sbi.Microsecond
	if !c.run.running {
		c.cpu.Skip(c.bus.Clock.Now() + cycles)
		return nil
	}
	c.expect.alarm.After(cycles)
	r.source.wait = c.waitFor("the time to pass", 2*d+c.settings.Timeout, func() (bool, error) {
		return !c.expect.alarm.Pending() || !c.run.running || c.run.finished, nil
	})
	return nil
}

// repeat does a command over and over, until control-C.
func (c *Console) repeat(r *request) error {
	line := afterFirstWord(r.line)
	inner, err := parse(line)
	switch {
	case err != nil:
		return err
	case inner == nil:
		return r.takes(many, many)
	case !r.source.typed:
		return incorrect(r.line, "only control-C ends REPEAT, so it must be typed")
	}
	if _, err := choose(inner.name, "Examine", "Deposit", "Show", "Disassemble", "Qclear"); err != nil {
		return err
	}
	w := &wait{}
	w.try = func() (bool, error) {
		if c.host.Now().Before(w.deadline) {
			return false, nil
		}
		w.deadline = c.host.Now().Add(repeatInterval)
		return false, c.execute(r.source, line)
	}
	r.source.wait = w
	return nil
}

var firstWord = regexp.MustCompile(`^[[:alpha:]]*`)

func afterFirstWord(line string) string { return firstWord.ReplaceAllString(line, "") }

func (c *Console) quitCommand(r *request) error {
	c.end(Exit{Now: r.has("NOW")})
	return nil
}
