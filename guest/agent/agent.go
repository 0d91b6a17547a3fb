// Package agent runs commands and reaches files in a running UNIX, with no
// device, account or program of its own in the guest.
//
// It works as a debugger does. A key is typed on a terminal, and the process that
// reads it is made to fork before it can see the key. The child belongs to the
// host. Its PC is kept at an address where no program can be, and each time that
// it returns there from the kernel it is given its next system call.
//
// The methods of a Process block, so they are for goroutines other than the one
// that runs the machine.
package agent

import (
	"context"
	"errors"
	"time"

	"github.com/vax11/vax11/cpu"
	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/devices"
	"github.com/vax11/vax11/formats/snapshot"
	"github.com/vax11/vax11/guest"
	"github.com/vax11/vax11/machine"
)

// Host is what an Agent needs of the computer that it runs on.
type Host struct {
	// After is time.After.
	After func(time.Duration) <-chan time.Time
	// Wake ends the machine's sleep. It is called from other goroutines, and may be nil.
	Wake func()
}

// Agent is the host's processes in one machine. It implements devices.Device.
type Agent struct {
	devices.Basic
	host    Host
	machine *machine.Machine
	system  *guest.System

	knocks chan *knock
	// The rest belongs to the machine's goroutine.
	knock     *knock              // in progress, or nil
	getty     *knock              // for BeforeLogin, or nil
	watchLeft int                 // instructions in which to look for getty
	processes map[uint32]*Process // by their addresses
	forks     map[uint32]*fork
	idled     bool // since the last tick
	closed    error
}

// maxKnocks is how many calls of Spawn wait their turn without blocking.
const maxKnocks = 64

// Attach adds an Agent to a machine. It costs nothing until it is used.
func Attach(m *machine.Machine, system *guest.System, host Host) *Agent {
	a := &Agent{host: host, machine: m, system: system, knocks: make(chan *knock, maxKnocks), processes: map[uint32]*Process{}, forks: map[uint32]*fork{}}
	a.Basic = devices.Basic{Called: "agent", Saved: snapshot.Of(func() bool { return true }, func(bool) error {
		a.Abandon(errors.New("the machine has gone back to a snapshot"))
		return nil
	})}
	m.Add(a)
	return a
}

// Abandon makes every call fail with err, since the system that would answer has gone.
// It is for the machine's goroutine.
func (a *Agent) Abandon(err error) {
	for _, p := range a.processes {
		p.job.end(err)
	}
	clear(a.processes)
	clear(a.forks)
	a.abandonGetty(err)
	a.endKnock(err)
}

// Close is Abandon for good: every later Spawn fails with err too.
func (a *Agent) Close(err error) {
	a.Abandon(err)
	a.closed = err
	for a.beginKnock() {
	}
}

// longestNap is how many ticks of an idle machine a napping process may stay away.
const longestNap = 300

// Input implements devices.Device.
func (a *Agent) Input(why devices.Occasion) bool {
	a.idled = a.idled || why == devices.Idle
	if why == devices.Tick && a.idled {
		a.idled = false
		for _, p := range a.processes {
			if p.away++; p.alive.Err() != nil {
				delete(a.processes, p.address)
			} else if p.napping() && p.away > longestNap {
				p.job.end(errKilled)
			}
		}
	}
	return a.serveKnock(why)
}

var errKilled = errors.New("the host's process in the guest has been killed")

// intercept is called when user mode reaches one of our addresses, and for every
// instruction during a knock or the watch for getty.
func (a *Agent) intercept(u cpu.User) bool {
	pc := u.Reg(isa.PC)
	if pc < cpu.ReservedBase {
		if a.knock == nil {
			return a.catchGetty(u)
		}
		return a.catchReader(u)
	}
	address := (pc + slotSize/2) &^ (slotSize - 1)
	if f := a.forks[address]; f != nil {
		a.leaveFork(f, address, u)
		return true
	}
	if p := a.processes[address]; p != nil && p.alive.Err() == nil {
		return a.serve(p, u, pc < address)
	}
	if u.Reg(isa.R11) != mark {
		return false // a wild jump, which takes its fault
	}
	u.SystemCall(uint16(sysExit)) // it has finished, or has been abandoned, or was in a snapshot
	return true
}

// A job is the processes that come of one Spawn. They fail together.
type job struct {
	context.Context
	end context.CancelCauseFunc
}

// grace is how long a job has to clear up once its context has ended.
const grace = 3 * time.Second

// Spawn calls f with a new process of root's, which has no open files and ends
// when f returns. A process of root's, such as getty, must be waiting to read from
// the terminal. It is not disturbed. A little after ctx ends, every call fails.
func (a *Agent) Spawn(ctx context.Context, terminal Terminal, f func(*Process) error) error {
	k := newKnock(terminal)
	defer k.job.end(errExited)
	defer context.AfterFunc(ctx, func() {
		select {
		case <-a.host.After(grace):
			k.job.end(context.Cause(ctx))
		case <-k.job.Done():
		}
	})()
	select {
	case a.knocks <- k:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if a.host.Wake != nil {
		a.host.Wake()
	}
	return k.await(f)
}

// await calls f with the process that the knock makes.
func (k *knock) await(f func(*Process) error) error {
	select {
	case p := <-k.spawned:
		if err := p.detach(); err != nil {
			return err
		}
		return f(p)
	case <-k.job.Done():
		return context.Cause(k.job)
	}
}
