package guest

import (
	"regexp"

	"github.com/vax11/vax11/cpu/ipr"
	"github.com/vax11/vax11/debug"
)

// lwpTable is NetBSD's list of threads. Its structures change with every release, so
// the fields that move most are found from the values that process 0 is known to have.
type lwpTable struct {
	sysentTable
	all, lwp0, proc0, init uint32 // the addresses of alllwp, lwp0, proc0 and initproc
	proc, comm, parent     uint32 // the offsets of l_proc, p_comm and p_pptr; 0 until they are found
}

// The offsets in a struct lwp, some of them from l_proc; and of p_pid from p_pptr.
const (
	lwpAddr, lwpStat                    = 24, 36
	lwpChannel, lwpList, lwpName        = 88, 12, 32
	procPID, largestStruct, lwpNameSize = 12, 1024, 16
)

func newLWPTable(k kernelView) *lwpTable {
	return &lwpTable{sysentTable: newSysentTable(k), all: k.symbol("alllwp"), lwp0: k.symbol("lwp0"), proc0: k.symbol("proc0"), init: k.symbol("initproc")}
}

// measure reports whether the offsets are known. They can be found once init has been made.
func (t *lwpTable) measure() bool {
	if t.parent != 0 {
		return true
	}
	find := func(base, step uint32, is func(at uint32) bool) uint32 {
		for offset := uint32(8); offset < largestStruct; offset += step { // past the links of a list
			if is(base + offset) {
				return offset
			}
		}
		return 0
	}
	isProc0, init := func(at uint32) bool { return t.long(at) == t.proc0 }, t.long(t.init)
	t.proc = find(t.lwp0, 4, isProc0)
	t.comm = find(t.proc0, 1, func(at uint32) bool { return t.text(at, lwpNameSize) == "system" })
	if t.proc != 0 && t.comm != 0 && init != 0 {
		t.parent = find(init, 4, func(at uint32) bool { return isProc0(at) && t.long(at-procPID) == 1 })
	}
	return t.parent != 0
}

var lwpStates = map[uint32]debug.State{
	1: debug.Starting, 2: debug.Runnable, 3: debug.Asleep, 4: debug.Stopped, 5: debug.Zombie, 7: debug.Runnable, 8: debug.Stopped,
}

func (t *lwpTable) thread(lwp uint32) debug.Process {
	proc := t.long(lwp + t.proc)
	p := debug.Process{
		Entry: lwp, PID: int(t.long(proc + t.parent - procPID)), Parent: int(t.long(t.long(proc+t.parent) + t.parent - procPID)),
		Name: t.text(proc+t.comm, lwpNameSize), NameSize: lwpNameSize, State: lwpStates[t.long(lwp+lwpStat)],
	}
	if proc == t.proc0 { // the kernel's own threads have names
		p.Name, p.Parent = t.text(t.long(lwp+t.proc+lwpName), lwpNameSize), 0
	}
	if where, err := t.machine.CPU.Translate(t.long(lwp + lwpAddr)); err == nil && p.State != debug.Zombie {
		p.PCB = where.PA
	}
	if at := lwp + t.proc - lwpChannel; p.State == debug.Asleep {
		p.Channel, p.Reason = t.long(at), t.text(t.long(at+4), lwpNameSize)
	}
	return p
}

// Processes implements debug.System.
func (t *lwpTable) Processes() (list []debug.Process, err error) {
	if !t.measure() {
		return nil, errUnknownTable
	}
	for lwp := t.long(t.all); lwp != 0 && len(list) < maxProcesses; lwp = t.long(lwp + t.proc - lwpList) {
		list = append(list, t.thread(lwp))
	}
	return list, nil
}

// Current implements debug.System. NetBSD has no use for supervisor mode, and keeps curlwp in its stack pointer.
func (t *lwpTable) Current() (debug.Process, bool) {
	if lwp := t.register(ipr.SSP); lwp != 0 && t.measure() {
		return t.thread(lwp), true
	}
	return debug.Process{}, false
}

// versioned matches the name of a call that has replaced an older one, such as "__stat50".
var versioned = regexp.MustCompile(`^__(?:posix_)?(.+?)(?:_?[1-9]\d|_sigtramp)?$`)

// Call implements debug.System. NetBSD keeps the names of its calls.
func (t *lwpTable) Call(number uint32) (debug.Call, bool) {
	const entrySize, argumentBytes, longestName = 12, 2, 40
	if number >= t.length/entrySize {
		return debug.Call{}, false
	}
	name := t.text(t.long(t.names+4*number), longestName)
	if name == "" || name[0] == '#' {
		return debug.Call{}, false
	}
	call := describeCall(versioned.ReplaceAllString(name, "$1"), t.short(t.sysent+number*entrySize+argumentBytes)/4)
	call.Indirect = number == 0
	return call, true
}
