package debug

import (
	"cmp"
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

// Owner says who has set a point.
type Owner uint8

// The owners: the console's operator, a debugger elsewhere, one of that debugger's steps, and a motion such as OVER.
const (
	Operator Owner = iota
	Remote
	RemoteStep
	Stepping
)

// Point is a breakpoint or a watchpoint, at a virtual address.
type Point struct {
	Address   uint32
	Length    uint32 // of what is watched; 0 for a breakpoint
	Reads     bool   // reading it counts, as well as writing
	Condition *Expr  // nil for always
	Hits      int
	Anchor    Anchor    // the kernel's symbol that Address was given by, if any
	Programs  []Program // the others whose symbols it was given by; it stops only a process that runs them
	Process   Selector
	Owner     Owner
	// Commands are for its owner to do when it is hit. Confined says that they are not trusted with the host's files.
	Commands []string
	Confined bool

	pending *Hit // a use of the watched memory that has yet to be reported
}

// IsWatch reports whether p is a watchpoint.
func (p Point) IsWatch() bool { return p.Length > 0 }

// IsFor reports whether p was given by the symbols of just these programs.
func (p Point) IsFor(programs []Program) bool {
	return slices.EqualFunc(p.Programs, programs, func(a, b Program) bool { return a.Name == b.Name })
}

// concerns reports whether p may stop the present process.
func (d *Debugger) concerns(p *Point) bool {
	return d.runs(p.Process) && d.Symbols.CheckRunning(p.Programs) == nil
}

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
	PC            uint32   // of the instruction that read or wrote them
	Err           error    // why the point's condition could not be evaluated
	Process       *Process // whose it is, if the point is for only some
}

// Points returns the points that are set.
func (d *Debugger) Points() []Point { return d.points }

// AddPoint sets a point, in place of any that the operator has set for the same thing.
func (d *Debugger) AddPoint(p Point) error {
	d.RemovePoints(func(old Point) bool {
		return old.Owner == Operator && p.Owner == Operator && old.Address == p.Address && old.IsWatch() == p.IsWatch() && old.Process == p.Process && old.IsFor(p.Programs)
	})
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
	breakpoints := d.callSites()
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
		if p.watch() != h.Watch || p.Anchor.Missing || p.pending == nil && !d.concerns(p) {
			continue
		}
		if p.pending == nil {
			p.pending = &Hit{Access: Read, Address: h.Address, PC: h.PC, Before: d.Read(p.Address, make([]byte, p.Length)), Process: d.processOf(p)}
		}
		if h.Write && p.pending.Access == Read {
			p.pending.Access, p.pending.Address, p.pending.PC = Written, h.Address, h.PC
		}
	}
}

// processOf returns the present process, if p is for only some.
func (d *Debugger) processOf(p *Point) *Process {
	if p.Process != "" {
		if process, ok := d.Current(); ok {
			return &process
		}
	}
	return nil
}

// noteTransfer stops the processor after a device has written to the memory that a watchpoint
// covers. A process is asleep while it waits for a device, so one that is named is sought out.
func (d *Debugger) noteTransfer(pa sbi.Addr, n int) {
	for i := range d.points {
		p := &d.points[i]
		if !p.IsWatch() || p.Anchor.Missing || p.Address >= mmu.SystemBase && !d.mapped() {
			continue
		}
		if d.checkTransfer(p, pa, n, nil); p.Address >= mmu.SystemBase || p.Process == "" && p.Programs == nil {
			continue
		}
		list, _ := d.Choose(p.Process) // there may be none
		for _, process := range list {
			d.within(process, func() { d.checkTransfer(p, pa, n, &process) })
		}
	}
	if slices.ContainsFunc(d.points, func(p Point) bool { return p.pending != nil && p.pending.Access == WrittenByDevice }) {
		d.cpu.Yield()
	}
}

// checkTransfer is noteTransfer for one point, in one process or else the present one.
func (d *Debugger) checkTransfer(p *Point, pa sbi.Addr, n int, in *Process) {
	for done, size := uint32(0), uint32(0); done < p.Length && p.pending == nil; done += size {
		va := p.Address + done
		size = min(p.Length-done, mmu.PageSize-va&mmu.OffsetMask)
		t, err := d.cpu.Translate(va)
		if err != nil || t.PA >= pa+sbi.Addr(n) || pa >= t.PA+sbi.Addr(size) {
			continue
		}
		if in == nil && d.concerns(p) || in != nil && d.Symbols.CheckRunning(p.Programs) == nil {
			p.pending = &Hit{Access: WrittenByDevice, Address: va + uint32(max(pa, t.PA)-t.PA), Process: cmp.Or(in, d.processOf(p))}
		}
	}
}

// hits returns the watchpoints that have been used and, if asked, the breakpoint
// at PC. It leaves out those whose conditions are false.
func (d *Debugger) hits(breakpoints bool) (hits []Hit) {
	if breakpoints {
		d.noteCall()
	}
	now, reported := d.now(), d.reported
	for i := range d.points {
		p := &d.points[i]
		hit := Hit{Address: p.Address}
		switch {
		case p.Anchor.Missing:
			continue
		case breakpoints && !p.IsWatch() && p.Address == now.pc && now != reported:
			if d.reported = now; !d.concerns(p) {
				continue
			}
			hit.Process = d.processOf(p)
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
	var after []byte
	read := func() { after = d.Read(p.Address, make([]byte, p.Length)) }
	if hit.Access == WrittenByDevice && hit.Process != nil {
		d.within(*hit.Process, read)
	} else {
		read()
	}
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
