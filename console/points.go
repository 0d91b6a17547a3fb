package console

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/debug"
)

// point reads "address [IF condition] [DO commands]". The size is that of what the address names.
func (c *Console) point(r *request) (p debug.Point, size int) {
	address, e := c.anchored(r.args[0].text)
	p.Process, p.Commands, p.Confined = c.selector(r), r.commands, r.source.confined
	if p.Address, p.Anchor, p.Programs = address, e.Anchor, e.Programs; len(r.args) > 1 {
		r.keyword(1, "IF", "DO") // that has been cut off
		r.takes(3, many)
		var words []string
		for _, w := range r.args[2:] {
			words = append(words, w.text)
		}
		condition := c.condition(strings.Join(words, " "))
		p.Condition = &condition
	}
	return p, int(cmp.Or(e.Size, 4))
}

// condition reads what follows IF. It is not tried as C, in which its names and numbers would mean something else.
func (c *Console) condition(text string) (e debug.Expr) {
	err := attempt(func() { e = c.expression(text) })
	if err != nil && !strings.Contains(text, "{") {
		panic(refusef("%w. A condition in C goes in braces, as in IF {n == 10}", err))
	}
	check(err)
	return e
}

func (c *Console) breakCommand(r *request) {
	defer c.debug.Symbols.Anticipate()()
	p, _ := c.point(r)
	p.Address = c.debug.Symbols.Entry(p.Address)
	check(c.debug.AddPoint(p))
	c.sayf("\t%s", c.describePoint(p))
}

func (c *Console) watch(r *request) {
	defer c.debug.Symbols.Anticipate()()
	p, size := c.point(r)
	if _, isRegister := isa.ParseReg(r.args[0].text); isRegister {
		panic(incorrect(r.args[0].text, "only memory can be watched; %s+0 is the address that it holds", r.args[0].text))
	}
	length := uint64(r.size(size)) * (uint64(c.numberOr(r, qNext, 0)) + 1)
	if length > debug.MaxWatched || uint64(p.Address)+length > 1<<32 {
		panic(incorrect(r.line, "a watchpoint covers at most %X (hexadecimal) bytes, and none beyond FFFFFFFF", debug.MaxWatched))
	}
	p.Length, p.Reads = uint32(length), r.has(qRead)
	check(c.debug.AddPoint(p))
	c.sayf("\t%s", c.describePoint(p))
}

func (c *Console) showPoints(*request) {
	defer c.debug.Symbols.Anticipate()()
	points := slices.DeleteFunc(slices.Clone(c.debug.Points()), func(p debug.Point) bool { return p.Owner != debug.Operator && p.Owner != debug.Remote })
	for _, p := range points {
		c.sayf("\t%s  HITS: %d", c.describePoint(p), p.Hits)
	}
	if len(points) == 0 {
		c.sayf("\tNO BREAKPOINTS OR WATCHPOINTS")
	}
}

// clearPoints removes one watchpoint or breakpoint, or all of that kind.
func (c *Console) clearPoints(r *request, watch bool) {
	defer c.debug.Symbols.Anticipate()()
	kind := func(p debug.Point) bool { return p.IsWatch() == watch && p.Owner == debug.Operator }
	text := r.argOr(1, "ALL")
	all := strings.EqualFold(text, "ALL")
	if c.debug.RemovePoints(func(p debug.Point) bool { return kind(p) && (all || p.Anchor.Waiting(text)) }) > 0 || all {
		return
	}
	address, e := c.anchored(text)
	if !watch {
		address = c.debug.Symbols.Entry(address)
	}
	if c.debug.RemovePoints(func(p debug.Point) bool {
		return kind(p) && p.Address == address && (p.Programs == nil || e.Programs == nil || p.IsFor(e.Programs))
	}) == 0 {
		panic(incorrect(text, "none is set there; SHOW BREAKPOINTS lists them"))
	}
}

const waitingForKernel = ", WAITING FOR A KERNEL WITH THAT SYMBOL"

func (c *Console) describePoint(p debug.Point) string {
	text := c.debug.Symbols.Place(p.Address)
	if p.Programs != nil && !p.Programs[0].Transient && c.debug.Live() {
		text += " OF " + p.Programs[0].Name
	}
	if p.Anchor.Missing {
		text = p.Anchor.String() + waitingForKernel
	} else if p.IsWatch() {
		text += fmt.Sprintf(", %d BYTE%s", p.Length, pick(p.Length == 1, "", "S"))
	}
	if p.Reads {
		text += ", READ OR WRITTEN"
	}
	if p.Process != "" {
		text += ", IN PROCESS " + string(p.Process)
	}
	if p.Owner != debug.Operator {
		text += ", SET BY GDB"
	} else if p.Condition != nil {
		text += " IF " + p.Condition.Text
	}
	if p.Commands != nil {
		text += " DO " + strings.Join(p.Commands, "; ")
	}
	return pick(p.IsWatch(), "WATCHPOINT AT ", "BREAKPOINT AT ") + text
}

// describeHits returns a line for each hit.
func (c *Console) describeHits(hits []debug.Hit) (text string) {
	place := c.debug.Symbols.Place
	value := func(data []byte) string {
		data = slices.Clone(data)
		slices.Reverse(data)
		return pick(data == nil, "(not in memory)", fmt.Sprintf("%X", data))
	}
	for _, h := range hits {
		switch h.Access {
		case debug.Executed:
			text += fmt.Sprintf("\tBREAKPOINT AT %s\n", place(h.Address))
		case debug.Read:
			text += fmt.Sprintf("\tWATCHPOINT AT %s: %s READ, BY %s\n", place(h.Address), value(h.After), place(h.PC))
		case debug.Written:
			text += fmt.Sprintf("\tWATCHPOINT AT %s: %s -> %s, BY %s\n", place(h.Address), value(h.Before), value(h.After), place(h.PC))
		case debug.WrittenByOperator:
			text += fmt.Sprintf("\tWATCHPOINT AT %s: %s WRITTEN FROM THE CONSOLE\n", place(h.Address), value(h.After))
		case debug.WrittenByDevice:
			text += fmt.Sprintf("\tWATCHPOINT AT %s: %s WRITTEN BY A DEVICE\n", place(h.Address), value(h.After))
		}
		if h.Process != nil {
			text += fmt.Sprintf("\t(IN %s)\n", describeProcess(*h.Process))
		}
		if h.Err != nil {
			text += fmt.Sprintf("\t(IF %s: %v)\n", h.Point.Condition.Text, h.Err)
		}
	}
	return text
}

// reportMove tells the operator what has moved to another kernel's symbols.
func (c *Console) reportMove(move debug.Move) {
	kernel, _ := c.debug.Symbols.Kernel()
	c.sayf("\t(%s)", cmp.Or(c.debug.Symbols.WhyNoKernel(), "THE KERNEL IS "+cmp.Or(kernel.Name, "NOT KNOWN")))
	for _, p := range move.Points {
		c.sayf("\t%s", c.describePoint(p))
	}
	if t := move.Trace; t != nil {
		c.sayf("\tTRACE IN %s", pick(t.Within == debug.Nowhere, t.Anchor.String()+waitingForKernel, c.debug.Symbols.Place(t.Within.First)))
	}
}
