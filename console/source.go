package console

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/vax11/vax11/internal/printable"
)

// The limits on command files.
const (
	MaxNesting     = 8
	MaxCommandFile = 1 << 20
)

// linesPerPoll keeps the keyboard responsive during a very long command file.
const linesPerPoll = 10000

// A source is a command file in progress, or a line that was typed.
type source struct {
	name     string
	lines    []string
	next     int        // the index of the line to do next
	wait     *wait      // what the last line is still waiting for
	failures []*failure // what FAIL has named

	typed bool
	fatal bool   // an error ends the run: no operator asked for this file
	echo  bool   // print each line
	flags uint32 // to add to R11 when it starts the processor
	// A confined source may not use the host's files, because the guest, or whoever
	// made the floppy, could have written it.
	confined bool
	started  bool // it has started the processor

	unnumbered bool   // its errors need no name or line
	atPoint    bool   // it is the commands of a breakpoint
	finish     func() // may be nil; called after its last line
}

// A wait is the unfinished part of a command.
type wait struct {
	done     func() bool // called by each Poll, and may refuse the command
	busy     bool        // done has work of its own to do
	deadline time.Time   // when to call done, at the latest
	forHalt  bool        // it waits for a halt, so a halt must not cause an automatic restart
	retry    bool        // the command itself has yet to be done
}

// Script runs a file of commands, once any boot in progress has started its
// program. An error in it ends the run.
func (c *Console) Script(name string, text []byte) {
	s, err := newSource(name, text)
	if err != nil {
		c.end(Exit{Err: err})
		return
	}
	s.fatal = true
	c.sources = slices.Insert(c.sources, 0, s)
}

// newSource splits a file into lines. RT-11 pads a file with NULs, and some of
// its editors end one with control-Z.
func newSource(name string, text []byte) (*source, error) {
	if len(text) > MaxCommandFile {
		return nil, fmt.Errorf("%s: a command file may hold %d bytes", name, MaxCommandFile)
	}
	text = bytes.TrimPrefix(text, []byte("\uFEFF"))
	text, _, _ = bytes.Cut(text, []byte{0x1A})
	if bytes.HasPrefix(text, []byte{0xFF, 0xFE}) || bytes.HasPrefix(text, []byte{0xFE, 0xFF}) {
		return nil, fmt.Errorf("%s is in UTF-16; save it as ASCII or UTF-8", name)
	}
	lines := strings.NewReplacer("\r\n", "\n", "\r", "\n", "\x00", "").Replace(string(text))
	return &source{name: name, lines: strings.Split(lines, "\n")}, nil
}

// call begins a command file.
func (c *Console) call(s *source) {
	depth := 0
	for _, outer := range c.sources {
		if !outer.typed {
			depth++
		}
		if outer.name == s.name {
			panic(refusef("%s calls itself", s.name))
		}
	}
	if depth >= MaxNesting {
		panic(refusef("%s: command files may be nested %d deep", s.name, MaxNesting))
	}
	c.sources = append(c.sources, s)
}

// indirect is @, which runs a command file from the floppy or the host.
func (c *Console) indirect(r *request) {
	name := r.args[0].text
	s := c.floppyCommands(name)
	if s == nil {
		s = must(newSource(name, must(c.readFile(r, MaxCommandFile))))
	}
	s.echo = r.source.typed || r.source.echo
	c.call(s)
}

// Poll does what the console has to do, and returns when it must wait.
func (c *Console) Poll() {
	c.report(c.debug.Poll())
	c.try(c.serveRequests)
	if c.debug.TraceDone() {
		c.endTrace()
	}
	for budget := linesPerPoll; budget > 0 && len(c.sources) > 0 && !c.quit; budget-- {
		waiting := false
		if c.try(func() { waiting = c.advance(c.sources[len(c.sources)-1]) }); waiting {
			return
		}
		c.try(c.serveRequests)
	}
}

// advance takes the next step in a source, or reports that it must still wait.
func (c *Console) advance(s *source) (waiting bool) {
	c.checkFailures(s.wait == nil || !c.Running())
	switch {
	case s.wait != nil && !s.wait.done():
		return true
	case s.wait != nil:
		if s.wait.retry {
			s.next--
		}
		s.wait = nil
	case s.next == len(s.lines):
		c.sources = c.sources[:len(c.sources)-1]
		if s.finish != nil {
			s.finish()
		}
	default:
		s.next++
		c.execute(s, s.lines[s.next-1])
	}
	return false
}

// try calls do, and reports its refusal if there is one.
func (c *Console) try(do func()) {
	if err := attempt(do); err != nil {
		c.fail(err)
	}
}

// Busy reports whether a command or a command file is in progress.
func (c *Console) Busy() bool { return len(c.sources) > 0 }

// Quitting reports whether QUIT, or a failed script, has ended the run.
func (c *Console) Quitting() bool { return c.quit }

// Ready reports whether Poll has work to do now.
func (c *Console) Ready() bool {
	w := c.waiting()
	return c.Busy() && !c.quit && (w.done == nil || w.busy)
}

// Deadline returns the time by which Poll must be called, if there is one.
func (c *Console) Deadline() (time.Time, bool) {
	deadline := c.waiting().deadline
	return deadline, !deadline.IsZero()
}

// waiting returns what the innermost command waits for, or the zero wait.
func (c *Console) waiting() wait {
	if n := len(c.sources); n > 0 && c.sources[n-1].wait != nil {
		return *c.sources[n-1].wait
	}
	return wait{}
}

// fail ends every command file, since each depended on what went wrong.
func (c *Console) fail(err error) {
	fatal := slices.ContainsFunc(c.sources, func(s *source) bool { return s.fatal })
	for _, s := range slices.Backward(c.sources) {
		if !s.typed && !s.unnumbered {
			err = fmt.Errorf("%s:%d: %w", s.name, s.next, err)
		}
	}
	c.dropSources()
	if fatal {
		c.end(Exit{Err: errors.New(printable.Text(err.Error()))})
		return
	}
	c.terminal.withProgram = false
	c.sayf("?%v", err)
}

// abandon ends every command file, because the operator has interrupted it.
func (c *Console) abandon() {
	if i := slices.IndexFunc(c.sources, func(s *source) bool { return !s.typed }); i >= 0 {
		c.sayf("\t%s ABANDONED AT LINE %d", c.sources[i].name, c.sources[i].next)
	}
	c.dropSources()
}

func (c *Console) dropSources() {
	c.cancelSearch()
	c.sources = nil
	c.expect.pattern, c.expect.seen = nil, nil
}

func (c *Console) end(exit Exit) {
	c.quit = true
	c.dropSources()
	c.host.Quit(exit)
}
