package debug

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// An Anchor is the kernel's symbol by which an address was given. When another
// kernel starts, what was set there moves to that kernel's symbol.
type Anchor struct {
	symbol string // empty for an address that stays where it is
	value  uint32 // of the symbol
	offset uint32
	lost   bool // the kernel in memory has no such symbol, or has no symbols
}

func (a Anchor) String() string {
	if a.offset == 0 {
		return a.symbol
	}
	return fmt.Sprintf("%s%+X", a.symbol, int32(a.offset))
}

// Waiting reports whether the anchor is lost, and was given as this text.
func (a Anchor) Waiting(text string) bool {
	return a.lost && strings.EqualFold(strings.TrimPrefix(text, "_"), strings.TrimPrefix(a.String(), "_"))
}

// follow looks the symbol up again, and reports whether anything has changed.
func (a *Anchor) follow(s *Symbols) bool {
	if a.symbol == "" {
		return false
	}
	old := *a
	value, ok := s.Lookup(a.symbol)
	if a.lost = !ok; ok {
		a.value = value
	}
	return *a != old
}

func (d *Debugger) anchored() bool {
	return d.trace != nil && d.trace.Anchor.symbol != "" || slices.ContainsFunc(d.points, func(p Point) bool { return p.Anchor.symbol != "" })
}

// mappingBegan notes that a kernel may have started, and stops the processor so
// that Follow is called before the kernel reaches any of its own addresses.
func (d *Debugger) mappingBegan() {
	d.Symbols.starts++
	if d.Symbols.MemoryChanged(); d.anchored() {
		d.cpu.Yield()
	}
}

// Follow moves the points and the trace to the kernel that is now in memory, and
// returns a line for each change. It is called whenever the processor stops.
func (d *Debugger) Follow() (changes []string) {
	if !d.anchored() {
		return nil
	}
	if _, found := d.Symbols.Kernel(); !found && !d.mapped() {
		return nil // none has started yet
	}
	for i := range d.points {
		p := &d.points[i]
		if !p.Anchor.follow(&d.Symbols) {
			continue
		}
		if p.Address = p.Anchor.value + p.Anchor.offset; !p.IsWatch() {
			p.Address = d.Symbols.Entry(p.Address)
		}
		changes = append(changes, d.Describe(*p))
	}
	if changes != nil {
		d.arm()
	}
	if t := d.trace; t != nil && t.Anchor.follow(&d.Symbols) {
		routine, ok := d.Symbols.Routine(t.Anchor.value + t.Anchor.offset)
		change := "TRACE IN " + d.Symbols.Place(routine.First)
		if !ok || t.Anchor.lost {
			routine, change = nowhere, fmt.Sprintf("TRACE IN %s, %s", t.Anchor, waiting)
		}
		t.Within, changes = routine, append(changes, change)
	}
	if changes == nil {
		return nil
	}
	kernel, _ := d.Symbols.Kernel()
	return slices.Insert(changes, 0, "("+cmp.Or(d.Symbols.WhyNoKernel(), "THE KERNEL IS "+cmp.Or(kernel.Name, "NOT KNOWN"))+")")
}

const waiting = "WAITING FOR A KERNEL WITH THAT SYMBOL"

var nowhere = Range{First: 1}
