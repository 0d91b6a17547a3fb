package agent

import (
	"bytes"
	"encoding/binary"

	"github.com/vax11/vax11/cpu"
	"github.com/vax11/vax11/cpu/isa"
)

// Work that has to come before anyone logs in cannot wait for a prompt to type at. So the console's
// getty is borrowed as it opens its table instead. It sleeps just before that, which makes it cheap
// to find: only the first instructions after the machine has been idle need be watched.

const (
	chmkOpen   = "\xbc\x05"
	gettyTable = "/etc/gettytab\x00"
	// gettyWatch is how many instructions are watched. Each getty takes about a thousand.
	gettyWatch = 30_000
)

// BeforeLogin is for the machine's goroutine, as 4.2BSD or a later BSD is booted. It returns a function
// that is like Spawn, but that waits for the console's getty to start and keeps it from prompting
// until f has returned. Nothing is typed.
func (a *Agent) BeforeLogin() func(f func(*Process) error) error {
	done := make(chan struct{})
	k := newKnock(Console(a.machine))
	k.hold, a.getty = done, k
	return func(f func(*Process) error) error {
		defer close(done)
		defer k.job.end(errExited)
		return k.await(f)
	}
}

func (a *Agent) awaitsGetty() bool { return a.getty != nil && a.getty.job.Err() == nil }

// watchForGetty is called when the machine is idle. At a prompt it is only waiting for a key.
func (a *Agent) watchForGetty() {
	if a.awaitsGetty() && a.getty.suspect == 0 && bytes.HasSuffix(bytes.TrimRight(a.machine.Console.Tail(), "\r"), []byte("\n")) {
		a.watchLeft = gettyWatch
		a.machine.CPU.Intercept(a.intercept, true)
	}
}

// catchGetty takes over the present process if it has just opened getty's table.
func (a *Agent) catchGetty(u cpu.User) bool {
	if a.watchLeft--; a.watchLeft <= 0 || !a.awaitsGetty() {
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
