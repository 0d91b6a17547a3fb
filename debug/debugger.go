// Package debug is the console's debugger: symbols, expressions, breakpoints
// and watchpoints, listings, backtraces, history and traces.
//
// It looks at the machine only in ways that change nothing, and gives the
// processor a hook only while that hook is in use.
package debug

import (
	"fmt"
	"slices"
	"strings"

	"github.com/vax11/vax11/cpu"
	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/cpu/mmu"
	"github.com/vax11/vax11/mem"
	"github.com/vax11/vax11/sbi"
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
	d.Symbols.SetKernels(NoKernels{})
	processor.OnMapping(d.mappingBegan)
	processor.OnWatch(d.noteReference)
	ram.Watch(d.noteTransfer)
	return d
}

// Point is a breakpoint or a watchpoint, at a virtual address in any process.
type Point struct {
	Address   uint32
	Length    uint32 // of what is watched; 0 for a breakpoint
	Reads     bool   // reading it counts, as well as writing
	Condition *Expr  // nil for always
	Hits      int
	Anchor    Anchor // the kernel's symbol that Address was given by, if any

	used     *cpu.WatchHit // by the instruction in progress, if it has
	byDevice bool
	before   []byte // what was watched, before that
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
	if p.Anchor.lost {
		text = fmt.Sprintf("%s AT %s, %s", strings.Fields(text)[0], p.Anchor, waiting)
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
		switch {
		case p.Anchor.lost:
		case p.IsWatch():
			watches = append(watches, p.watch())
		default:
			breakpoints = append(breakpoints, p.Address)
		}
	}
	d.cpu.SetBreakpoints(breakpoints)
	d.cpu.SetWatchpoints(watches)
}

func (d *Debugger) now() moment {
	return moment{d.cpu.Reg(isa.PC), d.cpu.Instructions() + 1} // never the zero moment
}

// Refresh is called as the processor is about to run. It will pass over a
// breakpoint at PC only if that has just been reported.
func (d *Debugger) Refresh() {
	if d.now() != d.told {
		d.cpu.Rearm()
	}
	for i := range d.points {
		d.points[i].used = nil // by the console, while the processor was halted
	}
}

// Restarted says that the processor comes to PC afresh, even if it was there already.
func (d *Debugger) Restarted() { d.told = moment{} }

// noteReference keeps what a watchpoint covers, just before an instruction uses
// it. Another process or a device may have changed it since it was last seen.
func (d *Debugger) noteReference(h cpu.WatchHit) {
	for i := range d.points {
		p := &d.points[i]
		if p.watch() != h.Watch || p.Anchor.lost {
			continue
		}
		if p.used == nil {
			p.before, p.byDevice = d.Read(p.Address, make([]byte, p.Length)), false
		}
		if p.used == nil || h.Write && !p.used.Write {
			p.used = &h
		}
	}
}

// noteTransfer stops the processor after a device has written to the memory
// that a watchpoint covers in the present process.
func (d *Debugger) noteTransfer(pa sbi.Addr, n int) {
	for i := range d.points {
		p := &d.points[i]
		if p.used != nil || p.Anchor.lost || p.Address >= mmu.SystemBase && !d.mapped() {
			continue
		}
		for done, size := uint32(0), uint32(0); done < p.Length && p.used == nil; done += size {
			va := p.Address + done
			size = min(p.Length-done, mmu.PageSize-va&mmu.OffsetMask)
			if t, err := d.cpu.Translate(va); err == nil && t.PA < pa+sbi.Addr(n) && pa < t.PA+sbi.Addr(size) {
				p.used, p.byDevice, p.before = &cpu.WatchHit{Address: va + uint32(max(pa, t.PA)-t.PA), Write: true}, true, nil
				d.cpu.Yield()
			}
		}
	}
}

// Hit takes a stop for a breakpoint or a watchpoint. It returns a report of
// every point whose condition is met, or false if the processor is to go on.
func (d *Debugger) Hit(stop cpu.Stop) (report string, hit bool) {
	var lines []string
	now, told := d.now(), d.told
	for i := range d.points {
		p := &d.points[i]
		var text string
		switch {
		case p.Anchor.lost:
			continue
		case stop == cpu.Breakpoint && !p.IsWatch() && p.Address == now.pc && now != told:
			d.told = now
			text = "BREAKPOINT AT " + d.Symbols.Place(p.Address)
		case p.used != nil:
			text, p.used = d.watchReport(p), nil
		default:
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
		p.Hits++
		lines = append(lines, text)
	}
	return strings.Join(lines, "\n\t"), lines != nil
}

// watchReport describes the reference to p. Of a long range it shows the first
// longword that has changed or, if none has, the first that was used.
func (d *Debugger) watchReport(p *Point) string {
	after := d.Read(p.Address, make([]byte, p.Length))
	offset := (p.used.Address - p.Address) &^ 3
	for i := range min(len(p.before), len(after)) {
		if p.before[i] != after[i] {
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
	if p.byDevice {
		return fmt.Sprintf("WATCHPOINT AT %s: %s WRITTEN BY A DEVICE", d.Symbols.Place(p.Address+offset), value(after))
	}
	change := value(p.before) + " -> " + value(after)
	if !p.used.Write {
		change = value(after) + " READ"
	}
	return fmt.Sprintf("WATCHPOINT AT %s: %s, BY %s", d.Symbols.Place(p.Address+offset), change, d.Symbols.Place(p.used.PC))
}
