package console

import (
	"errors"
	"io"
	"slices"

	"github.com/vax11/vax11/debug"
)

// This file lets another debugger, such as GDB, control the processor beside the console.

// Share has f told of the points at which the processor stops, until it is called with nil.
// The console says nothing of those that are not its own, and leaves the terminal with the program.
func (c *Console) Share(f func([]debug.Hit)) {
	if c.shared = f; f == nil && !c.Running() {
		c.terminal.withProgram = false
	}
}

// RunOn lets the processor run, from the past if it is there.
func (c *Console) RunOn() { c.runOn() }

// Report tells the operator why the processor has stopped.
func (c *Console) Report(stop *debug.Stop) { c.report(stop) }

// share passes on some hits, and reports whether the operator need not hear of them.
func (c *Console) share(hits []debug.Hit) bool {
	if c.shared == nil {
		return false
	}
	c.shared(hits)
	return !slices.ContainsFunc(hits, func(h debug.Hit) bool { return h.Point.Owner == debug.Operator })
}

// An Errand is a command that another debugger has given.
type Errand struct {
	console     *Console
	source      *source
	messages    io.Writer // the console's own
	withProgram bool      // the terminal was, and an error is not to change that
}

// Ask begins a command, which may not use the host's files. What it prints goes to w until it is done.
func (c *Console) Ask(line string, w io.Writer) (*Errand, error) {
	if c.Busy() || c.question != nil || c.linking {
		return nil, errors.New("the console is busy with another command")
	}
	e := &Errand{c, &source{name: "monitor", lines: []string{line}, confined: true, unnumbered: true}, c.terminal.messages, c.terminal.withProgram}
	c.terminal.messages, c.terminal.midLine = w, false
	c.sources = append(c.sources, e.source)
	c.Poll()
	return e, nil
}

// Done reports whether the command has ended.
func (e *Errand) Done() bool {
	if slices.Contains(e.console.sources, e.source) {
		return false
	}
	t := &e.console.terminal
	t.messages, t.withProgram = e.messages, t.withProgram || e.withProgram
	return true
}

// Cancel ends the command.
func (e *Errand) Cancel() {
	if !e.Done() {
		e.console.dropSources()
		e.Done()
	}
}
