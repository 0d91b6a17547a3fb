package debug

import (
	"fmt"
	"slices"
	"strings"
)

// An Anchor is the kernel's symbol by which an address was given. When another
// kernel starts, what was set there moves to that kernel's symbol.
type Anchor struct {
	symbol  string // empty for an address that stays where it is
	value   uint32 // of the symbol
	offset  uint32
	Missing bool // the kernel in memory has no such symbol, or has no symbols
}

func (a Anchor) String() string {
	if a.offset == 0 {
		return a.symbol
	}
	return fmt.Sprintf("%s%+X", a.symbol, int32(a.offset))
}

// Waiting reports whether the symbol is missing, and text is how it was given.
func (a Anchor) Waiting(text string) bool {
	return a.Missing && strings.EqualFold(strings.TrimPrefix(text, "_"), strings.TrimPrefix(a.String(), "_"))
}

// follow looks the symbol up again, and reports whether anything has changed.
func (a *Anchor) follow(s *Symbols) bool {
	if a.symbol == "" {
		return false
	}
	old := *a
	symbol, _, ok := s.lookup(a.symbol)
	if a.Missing = !ok; ok {
		a.value = symbol.Value
	}
	return *a != old
}

func (d *Debugger) anchored() bool {
	return d.trace != nil && d.trace.Anchor.symbol != "" || slices.ContainsFunc(d.points, func(p Point) bool { return p.Anchor.symbol != "" })
}

// mappingBegan notes that a kernel may have started, and stops the processor so
// that FollowKernel is called before the kernel reaches any of its own addresses.
func (d *Debugger) mappingBegan() {
	if d.Symbols.starts++; d.tracingCalls() {
		d.trace.calls.returns = nil
	}
	if d.Symbols.MemoryChanged(); d.anchored() || d.tracingCalls() {
		d.cpu.Yield()
	}
}

// A Move lists what has moved to another kernel's symbols, or now waits for them.
type Move struct {
	Points []Point
	Trace  *Trace // nil if it has not moved
}

// FollowKernel moves the points and the trace to the kernel that is now in memory.
// It is called whenever the processor starts or stops.
func (d *Debugger) FollowKernel() {
	if d.followHandler(); !d.anchored() {
		return
	}
	if _, found := d.Symbols.Kernel(); !found && !d.mapped() {
		return // none has started yet
	}
	var move Move
	for i := range d.points {
		if p := &d.points[i]; p.Anchor.follow(&d.Symbols) {
			if p.Address = p.Anchor.value + p.Anchor.offset; !p.IsWatch() {
				p.Address = d.Symbols.Entry(p.Address)
			}
			move.Points = append(move.Points, *p)
		}
	}
	if move.Points != nil {
		d.arm()
	}
	if t := d.trace; t != nil && t.Anchor.follow(&d.Symbols) {
		routine, ok := d.Symbols.Routine(t.Anchor.value + t.Anchor.offset)
		if !ok || t.Anchor.Missing {
			routine = Nowhere
		}
		t.Within, move.Trace = routine, &t.Trace
	}
	if move.Points != nil || move.Trace != nil {
		d.OnMove(move)
	}
}
