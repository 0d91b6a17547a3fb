package console

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/cpu/mmu"
	"github.com/vax11/vax11/debug"
)

const (
	defaultListing = 0x10     // instructions, for DISASSEMBLE and HISTORY
	defaultTrace   = 0x100000 // instructions: about 100 MB of JSON
)

func (c *Console) disassemble(r *request) {
	address, count := c.cpu.Reg(isa.PC), c.numberOr(r, qNext, defaultListing-1)+1
	if len(r.args) > 0 {
		address = c.present(r.args[0].text)
	} else if c.listed != nil {
		address = *c.listed
	}
	if len(r.args) > 1 {
		count = c.number(r.args[1].text)
	}
	if count == 0 || count > debug.MaxListing {
		panic(incorrect(r.line, "the count must be from 1 to %X (hexadecimal)", debug.MaxListing))
	}
	c.read(location{Virtual, address, 1}) // to refuse an address with no memory
	end := c.debug.Disassemble(&c.terminal, address, int(count), r.has(qMicro))
	c.listed = &end
}

func (c *Console) backtrace(*request) {
	c.debug.Backtrace(&c.terminal)
	pc := c.cpu.Reg(isa.PC)
	if why := c.debug.Symbols.WhyNoKernel(); why != "" && pc >= mmu.SystemBase && c.debug.Symbols.Label(pc) == "" {
		c.sayf("\t(NO KERNEL SYMBOLS: %s)", why)
	}
}

// routine reads the qualifier /IN.
func (c *Console) routine(r *request) (debug.Range, debug.Expr) {
	if !r.has(qIn) {
		return debug.Everywhere, debug.Expr{}
	}
	address, e := c.anchored(r.given[qIn])
	routine, ok := c.debug.Symbols.Routine(address)
	if !ok {
		panic(incorrect(r.given[qIn], "no symbol covers it"))
	}
	return routine, e
}

func (c *Console) history(r *request) {
	within, _ := c.routine(r)
	count, argument := uint32(defaultListing), r.argOr(0, "")
	on, off := strings.EqualFold(argument, "ON"), strings.EqualFold(argument, "OFF")
	if argument != "" && !on && !off {
		count = c.number(argument)
	}
	switch {
	case off:
		c.debug.SetHistory(false)
	case on || !c.debug.HistoryOn():
		c.debug.SetHistory(true)
		c.sayf("\tRECORDING FROM NOW ON; HISTORY OFF RESTORES FULL SPEED")
	default:
		c.debug.History(&c.terminal, count, within)
	}
}

func (c *Console) trace(r *request) {
	defer c.debug.Symbols.Anticipate()()
	name := r.args[0].text
	is := func(keyword string) bool { return !r.args[0].quoted && strings.EqualFold(name, keyword) }
	t := debug.Trace{To: &c.terminal, JSON: r.has(qJSON), Process: c.selector(r), Calls: r.has(qCalls)}
	within, e := c.routine(r)
	t.Within, t.Anchor, t.Programs = within, e.Anchor, e.Programs
	if r.oneOf([]qualifier{qCalls, qIn}); t.Calls {
		t.Only = c.callNames(r.given[qCalls])
	}
	t.Count = uint64(c.numberOr(r, qNext, defaultTrace))
	if !is("ON") && !is("OFF") {
		file, err := c.host.Create(name, r.has(qForce))
		r.checkCreated(err)
		t.To, t.Closer = file, file
		t.JSON = t.JSON || slices.Contains([]string{".json", ".jsonl"}, strings.ToLower(filepath.Ext(name)))
	}
	if c.endTrace(); !is("OFF") {
		c.debug.StartTrace(t)
	}
}

func (c *Console) endTrace() {
	t := c.debug.Tracing()
	if t == nil {
		return
	}
	if count, err := c.debug.StopTrace(); err != nil {
		c.fail(fmt.Errorf("trace: %w", err))
	} else {
		c.sayf("\tTRACE DONE, %d %s", count, pick(t.Calls, "CALLS", "INSTRUCTIONS"))
	}
}
