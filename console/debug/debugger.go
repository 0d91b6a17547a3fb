// Package debug is the console's debugger: symbols, expressions, breakpoints
// and watchpoints, listings, backtraces, history and traces.
//
// It looks at the machine only in ways that change nothing, and gives the
// processor a hook only while that hook is in use.
package debug

import (
	"fmt"
	"slices"

	"github.com/vax11/vax11/cpu"
	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/mem"
)

// The limits on breakpoints and watchpoints.
const (
	MaxPoints  = 256
	MaxWatched = 1 << 16 // bytes, by one watchpoint
)

// Debugger watches one processor.
type Debugger struct {
	Symbols Symbols

	memory
	points  []Point
	told    moment   // of the last stop at a breakpoint, which NEXT and CONTINUE may both find
	history *history // nil unless it is being recorded
	trace   *tracing // nil unless one is being written
	exits   map[site]exit
}

// A moment is a point in the processor's run.
type moment struct {
	pc           uint32
	instructions uint64
}

// New returns a debugger that costs nothing yet.
func New(processor *cpu.CPU, ram *mem.RAM) *Debugger {
	d := &Debugger{memory: memory{processor, ram}}
	d.Symbols.memory = d.memory
	d.Symbols.SetKernels(noKernels{})
	processor.OnMapping(d.mappingBegan)
	return d
}

// mappingBegan notes that a kernel may have started.
func (d *Debugger) mappingBegan() {
	d.Symbols.starts++
	d.Symbols.MemoryChanged()
}

// Point is a breakpoint or a watchpoint, at a virtual address in any process.
type Point struct {
	Address   uint32
	Length    uint32 // of what is watched; 0 for a breakpoint
	Reads     bool   // reading it counts, as well as writing
	Condition *Expr  // nil for always
	Hits      int

	before []byte // what was watched, when last seen
}

// IsWatch reports whether p is a watchpoint.
func (p Point) IsWatch() bool { return p.Length > 0 }

func (p Point) watch() cpu.Watch {
	return cpu.Watch{Address: p.Address, Size: p.Length, Read: p.Reads, Write: true}
}

// Describe says what a point is.
func (d *Debugger) Describe(p Point) string {
	text := "BREAKPOINT AT " + d.Symbols.Place(p.Address)
	if p.IsWatch() {
		text = fmt.Sprintf("WATCHPOINT AT %s, %d BYTES", d.Symbols.Place(p.Address), p.Length)
	}
	if p.Reads {
		text += ", READ OR WRITTEN"
	}
	if p.Condition != nil {
		text += " IF " + p.Condition.Text
	}
	return text
}

// Points returns the points that are set.
func (d *Debugger) Points() []Point { return d.points }

// AddPoint sets a point, in place of any of its kind at its address.
func (d *Debugger) AddPoint(p Point) error {
	d.RemovePoints(func(old Point) bool { return old.Address == p.Address && old.IsWatch() == p.IsWatch() })
	if len(d.points) == MaxPoints {
		return fmt.Errorf("there may be %d breakpoints and watchpoints", MaxPoints)
	}
	d.points = append(d.points, p)
	d.arm()
	return nil
}

// RemovePoints removes the points that match, and returns their number.
func (d *Debugger) RemovePoints(matches func(Point) bool) int {
	n := len(d.points)
	if d.points = slices.DeleteFunc(d.points, matches); len(d.points) < n {
		d.arm()
	}
	return n - len(d.points)
}

// ClearPoints removes every point.
func (d *Debugger) ClearPoints() { d.RemovePoints(func(Point) bool { return true }) }

func (d *Debugger) arm() {
	var breakpoints []uint32
	var watches []cpu.Watch
	for _, p := range d.points {
		if p.IsWatch() {
			watches = append(watches, p.watch())
		} else {
			breakpoints = append(breakpoints, p.Address)
		}
	}
	d.cpu.SetBreakpoints(breakpoints)
	d.cpu.SetWatchpoints(watches)
	d.Refresh()
}

// Refresh notes what the watched locations hold, as the processor is about to run.
func (d *Debugger) Refresh() {
	for i := range d.points {
		d.points[i].before = d.Read(d.points[i].Address, make([]byte, d.points[i].Length))
	}
}

// Hit takes a stop for a breakpoint or a watchpoint. It returns a report, or
// false if the condition is not met and the processor is to go on.
func (d *Debugger) Hit(stop cpu.Stop) (report string, hit bool) {
	if len(d.points) == 0 {
		return "", false
	}
	now := moment{d.cpu.Reg(isa.PC), d.cpu.Instructions() + 1} // never the zero moment
	for i := range d.points {
		p := &d.points[i]
		var text string
		switch {
		case stop == cpu.Breakpoint && !p.IsWatch() && p.Address == now.pc && now != d.told:
			d.told = now
			text = "BREAKPOINT AT " + d.Symbols.Place(p.Address)
		case stop == cpu.Watchpoint && p.IsWatch():
			text = d.watchReport(p)
		}
		if text == "" {
			continue
		}
		if p.Condition != nil {
			met, err := p.Condition.Value()
			if err != nil {
				text += fmt.Sprintf("\n\t(IF %s: %v)", p.Condition.Text, err)
			} else if met == 0 {
				continue
			}
		}
		if p.Hits++; !hit {
			report, hit = text, true
		}
	}
	return report, hit
}

// watchReport returns "" if the reference was not to p.
func (d *Debugger) watchReport(p *Point) string {
	h := d.cpu.WatchHit()
	if h.Watch != p.watch() {
		return ""
	}
	before := p.before
	p.before = d.Read(p.Address, make([]byte, p.Length))
	// Of a long range, show the first longword that has changed.
	var offset uint32
	for i := range min(len(before), len(p.before)) {
		if before[i] != p.before[i] {
			offset = uint32(i) &^ 3
			break
		}
	}
	value := func(data []byte) string {
		if len(data) < int(min(offset+4, p.Length)) {
			return "(not in memory)"
		}
		bytes := slices.Clone(data[offset:min(offset+4, p.Length)])
		slices.Reverse(bytes)
		return fmt.Sprintf("%X", bytes)
	}
	change := value(before) + " -> " + value(p.before)
	if !h.Write {
		change = value(p.before) + " READ"
	}
	return fmt.Sprintf("WATCHPOINT AT %s: %s, BY %s", d.Symbols.Place(p.Address+offset), change, d.Symbols.Place(h.PC))
}
