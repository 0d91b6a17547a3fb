package debug

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/cpu/mmu"
	"github.com/vax11/vax11/sbi"
)

// System is what the debugger is told about the tables of one kernel. Package guest has them.
// Its methods only look at memory, which may hold anything.
type System interface {
	// Processes lists them, with a row for each thread.
	Processes() ([]Process, error)
	// Current returns the one whose context the processor holds. It must be quick.
	Current() (Process, bool)
	// Call describes the system call with a number.
	Call(number uint32) (Call, bool)
	// ErrorName returns a name such as "ENOENT", or "" if it knows none.
	ErrorName(number uint32) string
}

// Systems returns the System of the kernel that is in memory, or says why there is none.
type Systems func(kernel Program) (System, error)

// State is what a process is doing.
type State string

// The states.
const (
	Runnable State = "runnable"
	Asleep   State = "asleep"
	Starting State = "starting"
	Stopped  State = "stopped"
	Zombie   State = "zombie"
)

// Process is an entry of a kernel's table.
type Process struct {
	PID, Parent int
	Entry       uint32 // its address
	Name        string // of the program; empty if that is not in memory
	NameSize    int    // the most characters of a name that the kernel keeps
	State       State
	Channel     uint32 // what it sleeps on
	Reason      string // the kernel's word for that, if it has one

	// PCB is where its registers are saved, or 0 if they are not in memory.
	PCB sbi.Addr
	// Pushed says that the kernel pushes a longword before SVPCTX, which takes it for the PC.
	Pushed bool
	// Window is the pages of system space that the kernel maps afresh for each process, if any.
	Window []Page
}

// Page says that a virtual page is at a physical address.
type Page struct {
	Virtual  uint32
	Physical sbi.Addr
}

// A Selector chooses processes by a decimal pid, or by the name of their program.
// The empty one chooses all.
type Selector string

func (s Selector) chooses(p Process) bool {
	if pid, err := strconv.Atoi(string(s)); err == nil {
		return p.PID == pid
	}
	name := string(s[:min(len(s), p.NameSize)])
	return s == "" || p.Name != "" && (p.Name == name || p.Name == strings.ToLower(name))
}

// systemCache keeps the System of the last kernel that was asked about.
type systemCache struct {
	source Systems
	kernel Program
	system System
	err    error
}

// SetSystems tells the debugger about operating systems.
func (d *Debugger) SetSystems(source Systems) { d.systems = systemCache{source: source} }

// ErrNoSystem means that no kernel has started yet.
var ErrNoSystem = errors.New("no system is running")

// System returns what is known of the running kernel's tables.
func (d *Debugger) System() (System, error) {
	if !d.mapped() {
		return nil, ErrNoSystem
	}
	c := &d.systems
	kernel, found := d.Symbols.Kernel()
	if !found || c.source == nil {
		return nil, d.Symbols.unknown("processes are found by the symbols of a UNIX kernel")
	}
	if kernel.File != c.kernel.File {
		c.kernel = kernel
		c.system, c.err = c.source(kernel)
	}
	return c.system, c.err
}

// Processes lists the guest's processes, in order of pid.
func (d *Debugger) Processes() ([]Process, error) {
	system, err := d.System()
	if err != nil {
		return nil, err
	}
	list, err := system.Processes()
	slices.SortStableFunc(list, func(a, b Process) int { return cmp.Compare(a.PID, b.PID) })
	return list, err
}

// Current returns the process whose context the processor holds.
func (d *Debugger) Current() (Process, bool) {
	system, err := d.System()
	if err != nil {
		return Process{}, false
	}
	return system.Current()
}

// Choose returns the processes that s chooses, or an error if there are none.
func (d *Debugger) Choose(s Selector) ([]Process, error) {
	list, err := d.Processes()
	if list = slices.DeleteFunc(list, func(p Process) bool { return !s.chooses(p) }); err == nil && len(list) == 0 {
		err = fmt.Errorf("there is no process %s", s)
	}
	return list, err
}

// runs reports whether the processor is at work for a process that s chooses. A kernel
// idles, and takes interrupts, in the context of whichever process last went to sleep.
func (d *Debugger) runs(s Selector) bool {
	if s == "" {
		return true
	}
	p, ok := d.Current()
	return ok && s.chooses(p) && (p.State == Runnable || d.cpu.PSL()&isa.PSLIS == 0)
}

// traces is runs for a trace, which also leaves out interrupts and the idle loop.
func (d *Debugger) traces(s Selector) bool {
	if s == "" || d.cpu.PSL()&isa.PSLIS != 0 {
		return s == ""
	}
	p, ok := d.Current()
	return ok && s.chooses(p) && p.State == Runnable
}

// Visit makes the registers and memory appear as a process has them, until leave
// is called. Nothing may be run or changed in between.
func (d *Debugger) Visit(p Process) (leave func(), err error) {
	if now, ok := d.Current(); ok && now.Entry == p.Entry {
		return func() {}, nil
	}
	if p.State == Zombie {
		return nil, fmt.Errorf("process %d has exited", p.PID)
	}
	undo, ok := func() {}, false
	if p.PCB != 0 {
		undo, ok = d.cpu.Pretend(p.PCB)
	}
	if !ok {
		return nil, fmt.Errorf("process %d is not in memory: it is swapped out, or has yet to start", p.PID)
	}
	if p.Pushed {
		const savedPSL = 76
		sp := d.cpu.Reg(isa.SP)
		psl, _ := d.Long(sp)
		d.cpu.SetReg(isa.PC, binary.LittleEndian.Uint32(d.ram.Bytes()[p.PCB+savedPSL:]))
		d.cpu.SetReg(isa.SP, sp+4)
		d.cpu.SetPSL(isa.PSL(psl))
	}
	// The entries are written behind the memory's back, so that nothing records a change.
	memory, entries := d.ram.Bytes(), map[sbi.Addr]uint32{}
	for _, page := range p.Window {
		t, _ := d.cpu.Translate(page.Virtual) // the entry need not be valid
		if _, seen := entries[t.PTEAddr]; !seen && t.PTEAddr != 0 && d.ram.Holds(t.PTEAddr, 4) {
			const kernelWrites = 2 << 27
			entries[t.PTEAddr] = uint32(t.PTE)
			binary.LittleEndian.PutUint32(memory[t.PTEAddr:], uint32(mmu.Valid|kernelWrites|mmu.PTE(page.Physical>>mmu.PageShift)&mmu.Frame))
		}
	}
	return func() {
		for at, pte := range entries {
			binary.LittleEndian.PutUint32(memory[at:], pte)
		}
		undo()
	}, nil
}

// within calls f as Visit has it, if the process is in memory.
func (d *Debugger) within(p Process, f func()) {
	if leave, err := d.Visit(p); err == nil {
		defer leave()
		f()
	}
}

// CString returns the text at va up to a NUL, or its first n bytes, and whether all that is in memory.
func (m memory) CString(va uint32, n int) (string, bool) {
	data := m.Read(va, make([]byte, n))
	text, _, ended := strings.Cut(string(data), "\x00")
	return text, ended || len(data) == n
}
