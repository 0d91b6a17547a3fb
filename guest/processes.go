package guest

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/vax11/vax11/cpu/ipr"
	"github.com/vax11/vax11/cpu/mmu"
	"github.com/vax11/vax11/debug"
	"github.com/vax11/vax11/internal/printable"
	"github.com/vax11/vax11/machine"
	"github.com/vax11/vax11/sbi"
)

// maxProcesses bounds a walk through a table that has been damaged.
const maxProcesses = 1 << 14

var errUnknownTable = errors.New("this kernel's table of processes has a form that is not known")

// kernelView reads a running kernel's variables. What is not in memory reads as zero.
type kernelView struct {
	machine *machine.Machine
	kernel  debug.Program
}

// tables is a debug.Systems.
func (s *System) tables(kernel debug.Program) (debug.System, error) {
	k := kernelView{s.machine, kernel}
	switch {
	case k.has("alllwp"):
		return newLWPTable(k), nil
	case k.has("proc") && k.has("sysent"):
		return newProcTable(k, s.family), nil
	}
	return nil, fmt.Errorf("%s has no table of processes of a kind that is known", kernel.Name)
}

func (k kernelView) symbol(name string) uint32 {
	s, _ := k.kernel.Symbols.Lookup("_" + name)
	return s.Value
}

func (k kernelView) has(name string) bool { return k.symbol(name) != 0 }

// extent returns the distance from a variable to the next.
func (k kernelView) extent(name string) uint32 {
	start := k.symbol(name)
	for _, s := range k.kernel.Symbols.All() {
		if s.Value > start {
			return s.Value - start
		}
	}
	return 0
}

func (k kernelView) long(va uint32) uint32 {
	v, _ := k.machine.Console.Debugger().Long(va)
	return v
}

func (k kernelView) short(va uint32) uint32 { return k.long(va) & 0xFFFF }

func (k kernelView) text(va uint32, n int) string {
	text, _ := k.machine.Console.Debugger().CString(va, n)
	return plainName(text)
}

// plainName keeps a name that the guest has chosen from spoiling a line or a table.
func plainName(name string) string { return noSpacing.Replace(printable.Text(name)) }

var noSpacing = strings.NewReplacer("\n", "?", "\t", "?")

func (k kernelView) register(r ipr.Number) uint32 {
	v, _ := k.machine.CPU.PeekIPR(r)
	return v
}

// procLayout is the offsets in a struct proc.
type procLayout struct {
	size                   uint32 // 0 if the kernel sizes its table as it starts
	stat, flag, pid, wchan uint32 // p_ppid follows p_pid
	addr                   uint32
	// frames says that p_addr is an array of page numbers, and not a pointer to page table entries.
	frames bool
	// longNames says that u_comm comes soon after u_procp, and not after u_exdata.
	longNames   bool
	comm, wmesg uint32 // 0 before they moved here
}

var (
	proc32V  = procLayout{size: 48, flag: 1, pid: 12, addr: 16, wchan: 32, frames: true}
	procSys3 = procLayout{size: 52, flag: 1, pid: 16, addr: 20, wchan: 36, frames: true}
	proc3BSD = procLayout{size: 88, flag: 2, pid: 16, addr: 20, wchan: 56, frames: true}
	proc40   = procLayout{size: 108, addr: 8, stat: 15, flag: 32, pid: 40, wchan: 72}
	proc41   = procLayout{addr: 8, stat: 15, flag: 32, pid: 40, wchan: 76} // and V8
	proc41c  = procLayout{addr: 8, stat: 15, flag: 32, pid: 40, wchan: 84, longNames: true}
	proc42   = procLayout{addr: 8, stat: 15, flag: 36, pid: 44, wchan: 88, longNames: true}
	proc43   = procLayout{addr: 16, stat: 23, flag: 44, pid: 52, wchan: 96, longNames: true} // and Tahoe and Ultrix 2
	procReno = procLayout{addr: 16, stat: 23, flag: 44, pid: 58, wchan: 104, longNames: true, comm: 184, wmesg: 216}
)

// layout tells the kernels apart by what each added.
func (k kernelView) layout(f Family) procLayout {
	switch {
	case k.has("pgrphash"):
		return procReno
	case k.has("allproc"):
		return proc43
	case f.Is41c():
		return proc41c
	case k.has("getrusage"):
		return proc42
	case k.has("nproc"):
		return proc41
	case k.has("pidhash"):
		return proc40
	case k.has("vfork"):
		return proc3BSD
	case k.has("utsname"):
		return procSys3
	}
	return proc32V
}

// procTable is the array of processes of a kernel that descends from V7's.
type procTable struct {
	sysentTable
	procLayout
	proc, procEnd, nproc uint32 // the addresses of those variables
	length               uint32 // of a table whose size is fixed
	window               uint32 // where the user structure is, if in system space
	pushed               bool   // see debug.Process
	last                 uint32 // the entry that Current last found
	nameOffset           uint32 // of u_comm, once it is known
}

func newProcTable(k kernelView, f Family) *procTable {
	t := &procTable{
		sysentTable: newSysentTable(k), procLayout: k.layout(f), pushed: f.IsV8(),
		proc: k.symbol("proc"), procEnd: k.symbol("procNPROC"), nproc: k.symbol("nproc"), length: k.extent("proc"),
	}
	if u := k.symbol("u"); u >= mmu.SystemBase {
		t.window = u
	}
	return t
}

// bounds returns the first entry, the size of each and their number.
func (t *procTable) bounds() (first, size, count uint32) {
	if t.size != 0 {
		return t.proc, t.size, min(t.length/t.size, maxProcesses)
	}
	first, count = t.long(t.proc), t.long(t.nproc)
	if count == 0 || count > maxProcesses || first == 0 {
		return 0, 0, 0
	}
	return first, (t.long(t.procEnd) - first) / count, count
}

var procStates = map[byte]debug.State{1: debug.Asleep, 2: debug.Asleep, 3: debug.Runnable, 4: debug.Starting, 5: debug.Zombie, 6: debug.Stopped}

func (t *procTable) state(entry uint32) debug.State { return procStates[byte(t.long(entry+t.stat))] }

// page returns where a page of a process's user structure is, or 0 if that is not in memory.
func (t *procTable) page(entry, n uint32) sbi.Addr {
	const loaded = 1
	switch state := t.state(entry); {
	case state == "" || state == debug.Zombie || t.long(entry+t.flag)&loaded == 0:
		return 0
	case t.frames:
		return sbi.Addr(t.short(entry+t.addr+2*n)) << mmu.PageShift
	}
	return sbi.Addr(mmu.PTE(t.long(t.long(entry+t.addr)+4*n))&mmu.Frame) << mmu.PageShift
}

// userPages is as much of a user structure as every kernel has.
const userPages = 4

// user fills p from an offset in a process's user structure.
func (t *procTable) user(entry, offset uint32, p []byte) []byte {
	for done, n := uint32(0), uint32(0); done < uint32(len(p)); done += n {
		at := offset + done
		n = mmu.InPage(at, uint32(len(p))-done)
		t.machine.RAM.Read(t.page(entry, at>>mmu.PageShift)+sbi.Addr(at&mmu.OffsetMask), p[done:done+n])
	}
	return p
}

// findName returns the offset of u_comm, which depends on how the kernel was configured; or 0.
func (t *procTable) findName(entry uint32) uint32 {
	const afterPCB, headerSize = 108, 32
	u := t.user(entry, 0, make([]byte, (userPages-1)*mmu.PageSize))
	for at := uint32(afterPCB); int(at)+headerSize+4 < len(u); at += 4 {
		v := binary.LittleEndian.Uint32(u[at:])
		if t.longNames && v == entry {
			return at + 8 // past u_procp and u_ar0
		}
		// The header of the program's file comes just before its name.
		if first := u[at+headerSize]; !t.longNames && slices.Contains([]uint16{0o407, 0o410, 0o413}, uint16(v)) && first > ' ' && first <= '~' {
			return at + headerSize
		}
	}
	return 0
}

func (t *procTable) name(entry uint32, size int) string {
	if t.comm != 0 {
		return t.text(entry+t.comm, size)
	}
	if t.nameOffset == 0 { // init's structure is the best guide, since it never tries to run a script
		first, size, _ := t.bounds()
		t.nameOffset = t.findName(first + size)
	}
	offset := t.nameOffset
	if offset == 0 {
		offset = t.findName(entry)
	}
	if offset == 0 || t.page(entry, 0) == 0 {
		return ""
	}
	name, _, _ := strings.Cut(string(t.user(entry, offset, make([]byte, size))), "\x00")
	return plainName(name)
}

func (t *procTable) process(entry uint32) debug.Process {
	p := debug.Process{
		Entry: entry, PID: int(t.short(entry + t.pid)), Parent: int(t.short(entry + t.pid + 2)),
		State: t.state(entry), PCB: t.page(entry, 0), NameSize: 14, Pushed: t.pushed,
	}
	if t.longNames {
		p.NameSize = 16
	}
	const system = 2
	switch p.Name = t.name(entry, p.NameSize); {
	case p.PID == 0:
		p.Name = "swapper"
	case p.PID == 2 && p.Name == "" && t.long(entry+t.flag)&system != 0:
		p.Name = "pagedaemon"
	}
	if p.State == debug.Asleep {
		if p.Channel = t.long(entry + t.wchan); t.wmesg != 0 && t.long(entry+t.wmesg) != 0 {
			p.Reason = t.text(t.long(entry+t.wmesg), p.NameSize)
		}
	}
	return p
}

// mapWindow lists what 32V maps at u: the user structure, and then the page tables that it names.
func (t *procTable) mapWindow(entry uint32) (pages []debug.Page) {
	const pageTableSize, mostPages = 96, 128 // pcb_szpt, which u_ptable follows
	long := func(offset uint32) uint32 { return binary.LittleEndian.Uint32(t.user(entry, offset, make([]byte, 4))) }
	for n := range userPages + min(long(pageTableSize), mostPages) {
		at := t.page(entry, min(n, userPages-1))
		if n >= userPages {
			at = sbi.Addr(mmu.PTE(long(pageTableSize+4+4*(n-userPages)))&mmu.Frame) << mmu.PageShift
		}
		pages = append(pages, debug.Page{Virtual: t.window + n*mmu.PageSize, Physical: at})
	}
	return pages
}

// Processes implements debug.System.
func (t *procTable) Processes() (list []debug.Process, err error) {
	first, size, count := t.bounds()
	for i := range count {
		entry := first + i*size
		if t.state(entry) == "" {
			continue
		}
		p := t.process(entry)
		if i == 1 && p.PID != 1 {
			return nil, errUnknownTable
		}
		if t.window != 0 && p.PCB != 0 {
			p.Window = t.mapWindow(entry)
		}
		list = append(list, p)
	}
	return list, nil
}

// Current implements debug.System.
func (t *procTable) Current() (debug.Process, bool) {
	pcb := sbi.Addr(t.register(ipr.PCBB)) & sbi.AddrMask
	if pcb == 0 {
		return debug.Process{}, false
	}
	if t.last != 0 && t.page(t.last, 0) == pcb {
		return t.process(t.last), true
	}
	first, size, count := t.bounds()
	for i := range count {
		if entry := first + i*size; t.page(entry, 0) == pcb {
			t.last = entry
			return t.process(entry), true
		}
	}
	return debug.Process{}, false
}
