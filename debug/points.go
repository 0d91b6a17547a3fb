package debug

import (
	"fmt"
	"slices"

	"github.com/vax11/vax11/cpu"
	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/cpu/mmu"
	"github.com/vax11/vax11/sbi"
)

// The limits on breakpoints and watchpoints.
const (
	MaxPoints  = 256
	MaxWatched = 1 << 16 // bytes, by one watchpoint
)

// Point is a breakpoint or a watchpoint, at a virtual address in any process.
type Point struct {
	Address   uint32
	Length    uint32 // of what is watched; 0 for a breakpoint
	Reads     bool   // reading it counts, as well as writing
	Condition *Expr  // nil for always
	Hits      int
	Anchor    Anchor    // the kernel's symbol that Address was given by, if any
	Programs  []Program // the others whose symbols it was given by

	pending *Hit // a use of the watched memory that has yet to be reported
}

// IsWatch reports whether p is a watchpoint.
func (p Point) IsWatch() bool { return p.Length > 0 }

func (p Point) watch() cpu.Watch {
	return cpu.Watch{Address: p.Address, Size: p.Length, Read: p.Reads, Write: true}
}

// Access is what was done at a point's address.
type Access uint8

// The kinds of access. Only a breakpoint has the first.
const (
	Executed Access = iota
	Read
	Written
	WrittenByDevice
	WrittenByOperator // found only by going back
)

// A Hit is a breakpoint or a watchpoint that has stopped the processor.
type Hit struct {
	Point  Point
	Access Access
	// Address is the breakpoint's. For a watchpoint it is that of the first
	// longword that changed or, if none did, of the first that was used.
	Address uint32
	// Before and After are the watched bytes of that longword, or nil if unknown.
	Before, After []byte
	PC            uint32 // of the instruction that read or wrote them
	Err           error  // why the point's condition could not be evaluated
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

// arm gives the processor the addresses at which to stop.
func (d *Debugger) arm() {
	var breakpoints []uint32
	var watches []cpu.Watch
	for _, p := range d.points {
		switch {
		case p.Anchor.Missing:
		case p.IsWatch():
			watches = append(watches, p.watch())
		default:
			breakpoints = append(breakpoints, p.Address)
		}
	}
	d.cpu.SetBreakpoints(breakpoints)
	d.cpu.SetWatchpoints(watches)
}

// A moment identifies one execution of an instruction. The zero moment is none.
type moment struct {
	pc           uint32
	instructions uint64
}

func (d *Debugger) now() moment { return moment{d.cpu.Reg(isa.PC), d.cpu.Instructions() + 1} }

// noteReference copies what a watchpoint covers, just before an instruction uses
// it. An earlier copy would not do, since each process has its own memory.
func (d *Debugger) noteReference(h cpu.WatchHit) {
	for i := range d.points {
		p := &d.points[i]
		if p.watch() != h.Watch || p.Anchor.Missing {
			continue
		}
		if p.pending == nil {
			p.pending = &Hit{Access: Read, Address: h.Address, PC: h.PC, Before: d.Read(p.Address, make([]byte, p.Length))}
		}
		if h.Write && p.pending.Access == Read {
			p.pending.Access, p.pending.Address, p.pending.PC = Written, h.Address, h.PC
		}
	}
}

// noteTransfer stops the processor after a device has written to the memory
// that a watchpoint covers in the present process.
func (d *Debugger) noteTransfer(pa sbi.Addr, n int) {
	for i := range d.points {
		p := &d.points[i]
		if p.Anchor.Missing || p.Address >= mmu.SystemBase && !d.mapped() {
			continue
		}
		for done, size := uint32(0), uint32(0); done < p.Length && p.pending == nil; done += size {
			va := p.Address + done
			size = min(p.Length-done, mmu.PageSize-va&mmu.OffsetMask)
			if t, err := d.cpu.Translate(va); err == nil && t.PA < pa+sbi.Addr(n) && pa < t.PA+sbi.Addr(size) {
				p.pending = &Hit{Access: WrittenByDevice, Address: va + uint32(max(pa, t.PA)-t.PA)}
				d.cpu.Yield()
			}
		}
	}
}

// hits returns the watchpoints that have been used and, if asked, the breakpoint
// at PC. It leaves out those whose conditions are false.
func (d *Debugger) hits(breakpoints bool) (hits []Hit) {
	now, reported := d.now(), d.reported
	for i := range d.points {
		p := &d.points[i]
		hit := Hit{Address: p.Address}
		switch {
		case p.Anchor.Missing:
			continue
		case breakpoints && !p.IsWatch() && p.Address == now.pc && now != reported:
			d.reported = now
		case p.pending != nil:
			hit, p.pending = d.narrow(p, *p.pending), nil
		default:
			continue
		}
		if p.Condition != nil {
			var met uint32
			if met, hit.Err = p.Condition.Value(); hit.Err == nil && met == 0 {
				continue
			}
		}
		p.Hits++
		hit.Point = *p
		hits = append(hits, hit)
	}
	return hits
}

// narrow reduces a hit on all that p watches to the one longword to report.
func (d *Debugger) narrow(p *Point, hit Hit) Hit {
	after := d.Read(p.Address, make([]byte, p.Length))
	offset := (hit.Address - p.Address) &^ 3
	for i := range min(len(hit.Before), len(after)) {
		if hit.Before[i] != after[i] {
			offset = uint32(i) &^ 3
			break
		}
	}
	longword := func(data []byte) []byte {
		if end := int(min(offset+4, p.Length)); end <= len(data) {
			return data[offset:end]
		}
		return nil
	}
	hit.Address, hit.Before, hit.After = p.Address+offset, longword(hit.Before), longword(after)
	return hit
}
