package agent

import (
	"context"
	"encoding/binary"
	"errors"
	"math/rand/v2"

	"github.com/vax11/vax11/cpu"
	"github.com/vax11/vax11/cpu/isa"
)

const (
	// A process's address is a multiple of slotSize. The kernel may return a little
	// before it, to restart a call.
	slotSize = 64
	// mark is in R11 of all our processes.
	mark = 0x76617831

	smallBuffer = 128
	// stackGap is left between a borrowed process's stack and our buffer.
	stackGap = 256
	// argumentRoom is below the buffer, for a call's arguments.
	argumentRoom = 64
)

// Process is one of the host's in the guest. One goroutine at a time may use it.
type Process struct {
	agent    *Agent
	system   *dialect
	job      job
	address  uint32
	borrowed *reading // nil unless it is somebody else's

	// buffer is in its stack, and holds what calls read and write.
	buffer, size uint32

	requests chan *request
	alive    context.Context
	end      context.CancelCauseFunc

	// These belong to the machine's goroutine.
	current *request
	nap     []*request // the calls that are left of one
	napAt   uint32     // the buffer that its last call had
	away    int        // ticks since it was last seen
}

// A fork is the address to which both sides of one return.
type fork struct {
	parent, child *Process
	returned      int
}

// A request is a system call, and then its result.
type request struct {
	call call
	args []uint32
	in   []byte // is put at the start of the buffer first
	out  []byte // is taken from there afterwards
	// counted says that the call returns how many bytes of out it has filled.
	counted bool
	child   *Process // for fork
	buffer  uint32
	// rest is no call, but says that the next will be some time in coming.
	rest bool
	// giveBack is no call, but the end of a borrowing.
	giveBack, swallow bool

	stage  stage
	moved  int // bytes of in or out, before a fault
	r0, r1 uint32
	err    error
	done   chan struct{} // nil for a nap's
}

type stage uint8

const (
	sending stage = iota
	calling
	receiving
)

var errExited = errors.New("the process has exited")

func (a *Agent) newProcess(j job, system *dialect, buffer, size uint32) *Process {
	p := &Process{agent: a, system: system, job: j, address: newAddress(), buffer: buffer &^ 3, size: size, requests: make(chan *request)}
	p.alive, p.end = context.WithCancelCause(j)
	p.napAt = p.buffer
	return p
}

func (p *Process) newChild(j job) *Process { return p.agent.newProcess(j, p.system, p.buffer, p.size) }

// do has the process make a call, and waits for the result.
func (p *Process) do(r *request) (uint32, error) {
	r.buffer, r.done = p.buffer, make(chan struct{})
	select {
	case p.requests <- r:
	case <-p.alive.Done():
		return 0, context.Cause(p.alive)
	}
	select {
	case <-r.done:
		return r.r0, r.err
	case <-p.alive.Done():
		return 0, context.Cause(p.alive)
	}
}

// fork calls f, in a goroutine, with a child that exits when f returns.
func (p *Process) fork(j job, f func(child *Process)) (pid uint32, err error) {
	child := p.newChild(j)
	go func() { // at once, so that the child finds its first call waiting
		defer child.end(errExited)
		f(child)
	}()
	if pid, err = p.do(&request{call: sysFork, child: child}); err != nil {
		child.end(err)
	}
	return pid, err
}

// Rest says that the process's next call will be some time in coming, so that the machine need not wait for it.
func (p *Process) Rest() { _, _ = p.do(&request{rest: true}) } // the next call will report an error

func newAddress() uint32 {
	return cpu.ReservedBase + slotSize + rand.Uint32N(1<<30/slotSize-2)*slotSize
}

func (p *Process) napping() bool { return p.current == nil || p.current.done == nil }

// leaveFork sends each side of a fork to its own address.
func (a *Agent) leaveFork(f *fork, address uint32, u cpu.User) {
	p, failed := f.parent, u.PSL()&isa.PSLC != 0
	if !failed && u.Reg(isa.R1) != 0 {
		p, a.processes[f.child.address] = f.child, f.child
	}
	if f.returned++; f.returned == 2 || failed {
		delete(a.forks, address)
	}
	u.SetReg(isa.PC, p.address)
}

// serve is called when a process has come to its address, or to just before it
// if its call is to be made again. It reports false if the process is to go on by itself.
func (a *Agent) serve(p *Process, u cpu.User, again bool) bool {
	p.away = 0
	for wait := p.current == nil; ; {
		if p.current == nil {
			p.current = p.next(wait)
		}
		r := p.current
		switch {
		case r == nil: // it has ended, and is asked again
			return true
		case r.giveBack:
			close(r.done)
			a.giveBack(p, u, r.swallow)
			return false
		case r.rest:
		case r.stage == sending, r.stage == calling && again:
			a.send(p, u, r)
			return true
		case r.stage == calling:
			r.stage, r.moved, r.r0, r.r1 = receiving, 0, u.Reg(isa.R0), u.Reg(isa.R1)
			if u.PSL()&isa.PSLC != 0 {
				r.err, r.out = Errno(r.r0), nil
			} else if r.counted {
				r.out = r.out[:min(int(r.r0), len(r.out))]
			}
		}
		for r.moved < len(r.out) {
			r.moved += copy(r.out[r.moved:], u.Bytes(r.buffer+uint32(r.moved), uint32(len(r.out)-r.moved), false))
		}
		if p.current, wait = nil, r.done != nil && !r.rest; r.done != nil {
			close(r.done)
		}
	}
}

// next chooses a process's next call, and can wait a little for one. Without
// one the process takes a nap, and is asked again.
func (p *Process) next(wait bool) *request {
	if len(p.nap) == 0 {
		select {
		case r := <-p.requests:
			return r
		default:
		}
		if wait {
			select {
			case r := <-p.requests:
				return r
			case <-p.alive.Done():
				return nil
			case <-p.agent.host.After(p.system.patience):
			}
		}
		p.nap = p.system.nap(p.napAt)
	}
	r := p.nap[0]
	r.buffer, p.nap = p.napAt, p.nap[1:]
	return r
}

// send puts a call's arguments in the process's stack, and makes the call.
func (a *Agent) send(p *Process, u cpu.User, r *request) {
	list := binary.LittleEndian.AppendUint32(nil, uint32(len(r.args)))
	for _, arg := range r.args {
		list = binary.LittleEndian.AppendUint32(list, arg)
	}
	// The list is lowest, so a fault there grows the stack over the whole buffer.
	ap := r.buffer - argumentRoom
	u.SetReg(isa.SP, ap)
	u.SetReg(isa.AP, ap)
	u.SetReg(isa.R11, mark)
	u.SetReg(isa.PC, p.address)
	r.stage, p.napAt = sending, r.buffer
	for n := 0; n < len(list); {
		n += copy(u.Bytes(ap+uint32(n), uint32(len(list)-n), true), list[n:])
	}
	for r.moved < len(r.in) {
		r.moved += copy(u.Bytes(r.buffer+uint32(r.moved), uint32(len(r.in)-r.moved), true), r.in[r.moved:])
	}
	r.stage = calling
	if r.child != nil {
		address := newAddress()
		a.forks[address] = &fork{parent: p, child: r.child}
		u.SetReg(isa.PC, address)
	}
	u.SetPSL(u.PSL() &^ isa.PSLCC) // with all four set, BSD's wait is wait3
	u.SystemCall(uint16(r.call))
}
