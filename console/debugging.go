package console

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/vax11/vax11/cpu"
	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/cpu/mmu"
	"github.com/vax11/vax11/debug"
)

const (
	defaultListing = 0x10     // instructions, for DISASSEMBLE and HISTORY
	defaultTrace   = 0x100000 // instructions: about 100 MB of JSON
)

func (c *Console) disassemble(r *request) error {
	address := c.cpu.Reg(isa.PC)
	if c.listed != nil {
		address = *c.listed
	}
	further, err := c.numberOr(r, "NEXT", defaultListing-1)
	count := further + 1
	if err == nil && len(r.args) > 0 {
		address, _, err = c.anchored(r.args[0].text)
	}
	if err == nil && len(r.args) > 1 {
		count, err = c.number(r.args[1].text)
	}
	if err != nil {
		return err
	}
	if count == 0 || count > debug.MaxListing {
		return incorrect(r.line, "the count must be from 1 to %X (hexadecimal)", debug.MaxListing)
	}
	if _, err := c.read(location{Virtual, address, 1}); err != nil {
		return err
	}
	end := c.debug.Disassemble(&c.terminal, address, int(count), r.has("MICRO"))
	c.listed = &end
	return nil
}

// anchored reads the address in one of the debugger's commands, which is to
// move if another kernel starts. BREAK add means a routine, if there is one.
func (c *Console) anchored(text string) (uint32, debug.Anchor, error) {
	e, err := c.expression(c.debug.Symbols.Disambiguate(text))
	if err != nil {
		return 0, e.Anchor, err
	}
	address, err := e.Value()
	return address, e.Anchor, err
}

// followKernel tells the operator of what has moved to another kernel's symbols.
func (c *Console) followKernel() {
	for _, change := range c.debug.Follow() {
		c.sayf("\t%s", change)
	}
}

// point reads "address [IF condition]".
func (c *Console) point(r *request) (p debug.Point, err error) {
	if p.Address, p.Anchor, err = c.anchored(r.args[0].text); err != nil || len(r.args) == 1 {
		return p, err
	}
	if _, err := r.keyword(1, "IF"); err != nil {
		return p, err
	}
	if err := r.takes(3, many); err != nil {
		return p, err
	}
	var words []string
	for _, w := range r.args[2:] {
		words = append(words, w.text)
	}
	condition, err := c.expression(strings.Join(words, " "))
	p.Condition = &condition
	return p, err
}

func (c *Console) breakCommand(r *request) error {
	defer c.debug.Symbols.Anticipate()()
	p, err := c.point(r)
	if err != nil {
		return err
	}
	p.Address = c.debug.Symbols.Entry(p.Address)
	return c.addPoint(p)
}

func (c *Console) watch(r *request) error {
	defer c.debug.Symbols.Anticipate()()
	p, err := c.point(r)
	if err != nil {
		return err
	}
	if _, isRegister := isa.ParseReg(r.args[0].text); isRegister {
		return incorrect(r.args[0].text, "only memory can be watched; %s+0 is the address that it holds", r.args[0].text)
	}
	size, err := r.size(4)
	if err != nil {
		return err
	}
	further, err := c.numberOr(r, "NEXT", 0)
	if err != nil {
		return err
	}
	length := (uint64(further) + 1) * uint64(size)
	if length > debug.MaxWatched || uint64(p.Address)+length > 1<<32 {
		return incorrect(r.line, "a watchpoint covers at most %X (hexadecimal) bytes, and none beyond FFFFFFFF", debug.MaxWatched)
	}
	p.Length, p.Reads = uint32(length), r.has("READ")
	return c.addPoint(p)
}

func (c *Console) addPoint(p debug.Point) error {
	err := c.debug.AddPoint(p)
	if err == nil {
		c.sayf("\t%s", c.debug.Describe(p))
	}
	return err
}

func (c *Console) showPoints() {
	defer c.debug.Symbols.Anticipate()()
	for _, p := range c.debug.Points() {
		c.sayf("\t%s  HITS: %d", c.debug.Describe(p), p.Hits)
	}
	if len(c.debug.Points()) == 0 {
		c.sayf("\tNO BREAKPOINTS OR WATCHPOINTS")
	}
}

func (c *Console) clearPoints(r *request, watch bool) error {
	defer c.debug.Symbols.Anticipate()()
	if len(r.args) == 1 || strings.EqualFold(r.args[1].text, "ALL") {
		c.debug.RemovePoints(func(p debug.Point) bool { return p.IsWatch() == watch })
		return nil
	}
	if c.debug.RemovePoints(func(p debug.Point) bool { return p.IsWatch() == watch && p.Anchor.Waiting(r.args[1].text) }) > 0 {
		return nil
	}
	address, _, err := c.anchored(r.args[1].text)
	if err != nil {
		return err
	}
	if !watch {
		address = c.debug.Symbols.Entry(address)
	}
	if c.debug.RemovePoints(func(p debug.Point) bool { return p.IsWatch() == watch && p.Address == address }) == 0 {
		return incorrect(r.args[1].text, "none is set there; SHOW BREAKPOINTS lists them")
	}
	return nil
}

func (c *Console) backtrace(*request) error {
	c.debug.Backtrace(&c.terminal)
	if why := c.debug.Symbols.WhyNoKernel(); why != "" && c.cpu.Reg(isa.PC) >= mmu.SystemBase && c.debug.Symbols.Label(c.cpu.Reg(isa.PC)) == "" {
		c.sayf("\t(NO KERNEL SYMBOLS: %s)", why)
	}
	return nil
}

// routine reads the qualifier /IN.
func (c *Console) routine(r *request) (debug.Range, debug.Anchor, error) {
	if !r.has("IN") {
		return debug.Everywhere, debug.Anchor{}, nil
	}
	address, anchor, err := c.anchored(r.qualifiers["IN"])
	if err != nil {
		return debug.Range{}, anchor, err
	}
	routine, ok := c.debug.Symbols.Routine(address)
	if !ok {
		err = incorrect(r.qualifiers["IN"], "no symbol covers it")
	}
	return routine, anchor, err
}

func (c *Console) history(r *request) error {
	within, _, err := c.routine(r)
	if err != nil {
		return err
	}
	count, argument := uint32(defaultListing), ""
	if len(r.args) > 0 {
		argument = strings.ToUpper(r.args[0].text)
	}
	if argument != "" && argument != "ON" && argument != "OFF" {
		if count, err = c.number(r.args[0].text); err != nil {
			return err
		}
	}
	switch {
	case argument == "OFF":
		c.debug.SetHistory(false)
	case argument == "ON" || !c.debug.HistoryOn():
		c.debug.SetHistory(true)
		c.sayf("\tRECORDING FROM NOW ON; HISTORY OFF RESTORES FULL SPEED")
	default:
		c.debug.History(&c.terminal, count, within)
	}
	return nil
}

func (c *Console) trace(r *request) error {
	defer c.debug.Symbols.Anticipate()()
	name := r.args[0].text
	is := func(keyword string) bool { return !r.args[0].quoted && strings.EqualFold(name, keyword) }
	within, anchor, err := c.routine(r)
	if err != nil {
		return err
	}
	count, err := c.numberOr(r, "NEXT", defaultTrace)
	if err != nil {
		return err
	}
	t := debug.Trace{To: &c.terminal, Count: uint64(count), Within: within, Anchor: anchor, JSON: r.has("JSON")}
	if !is("ON") && !is("OFF") {
		file, err := c.host.Create(name, r.has("FORCE"))
		if errors.Is(err, fs.ErrExist) {
			return fmt.Errorf("%s already exists (TRACE/FORCE replaces it)", name)
		} else if err != nil {
			return err
		}
		t.To, t.Closer = file, file
		t.JSON = t.JSON || slices.Contains([]string{".json", ".jsonl"}, strings.ToLower(filepath.Ext(name)))
	}
	c.endTrace()
	if !is("OFF") {
		c.debug.StartTrace(t)
	}
	return nil
}

// reportTransfer halts for a device's write to what is watched. That may come
// while the guest idles, when there is no run of the processor to stop.
func (c *Console) reportTransfer() {
	if !c.run.running {
		return
	}
	if report, hit := c.debug.Hit(cpu.Yielded); hit {
		c.stoppedAt(report)
	}
}

// reportTrace ends a trace that has reached its count, or has failed.
func (c *Console) reportTrace() {
	if c.debug.TraceSpent() {
		c.endTrace()
	}
}

func (c *Console) endTrace() {
	if !c.debug.Tracing() {
		return
	}
	if count, err := c.debug.StopTrace(); err != nil {
		c.fail(fmt.Errorf("trace: %w", err))
	} else {
		c.sayf("\tTRACE DONE, %d INSTRUCTIONS", count)
	}
}

// Debugger returns the debugger, through which a profile sees stacks and names.
func (c *Console) Debugger() *debug.Debugger { return c.debug }

func (c *Console) showTranslation(r *request) error {
	if err := r.takes(2, 2); err != nil {
		return err
	}
	va, _, err := c.anchored(r.args[1].text)
	if err == nil {
		c.debug.Translation(&c.terminal, va)
	}
	return err
}
