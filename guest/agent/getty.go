package agent

import (
	"context"
	"encoding/binary"

	"github.com/vax11/vax11/cpu"
	"github.com/vax11/vax11/cpu/isa"
)

// Work that has to come before anyone logs in cannot wait for a prompt to type at. So the console's
// getty is borrowed as it opens its table instead.

const (
	chmkOpen   = "\xbc\x05"
	gettyTable = "/etc/gettytab\x00"
	// gettyWatch is how many instructions are watched for it, which is slow. It takes about 33,000.
	gettyWatch = 300_000
)

// BeforeLogin is for the machine's goroutine, as /etc/rc ends in 4.2BSD or a later BSD. It returns a function
// that is like Spawn, but that waits for the console's getty to start and keeps it from prompting
// until f has returned. Nothing is typed.
// It misses getty in a guest that is busy with something else, and then waits until ctx ends.
func (a *Agent) BeforeLogin(ctx context.Context) func(f func(*Process) error) error {
	done := make(chan struct{})
	k := newKnock(Console(a.machine))
	k.hold, a.getty, a.watchLeft = done, k, gettyWatch
	a.machine.CPU.Intercept(a.intercept, true)
	return func(f func(*Process) error) error {
		defer close(done)
		defer context.AfterFunc(ctx, func() { k.job.end(context.Cause(ctx)) })()
		defer k.job.end(errExited)
		return k.await(f)
	}
}

// catchGetty takes over the present process if it has just opened getty's table.
func (a *Agent) catchGetty(u cpu.User) bool {
	if a.watchLeft--; a.watchLeft <= 0 || a.getty == nil || a.getty.found.Load() || a.getty.job.Err() != nil {
		a.machine.CPU.Intercept(a.intercept, false)
		return false
	}
	if string(a.peek(u.Reg(isa.PC)-2, 2)) != chmkOpen || u.PSL()&(isa.PSLC|isa.PSLCM) != 0 {
		return false
	}
	name := a.peek(u.Reg(isa.AP)+4, 4)
	if len(name) < 4 || string(a.peek(binary.LittleEndian.Uint32(name), uint32(len(gettyTable)))) != gettyTable {
		return false
	}
	a.take(u, &reading{knock: a.getty})
	return true
}

func (a *Agent) abandonGetty(err error) {
	if a.getty != nil {
		a.getty.job.end(err)
	}
	a.getty = nil
}
