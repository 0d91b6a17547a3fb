package agent

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/vax11/vax11/cpu"
	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/devices"
	"github.com/vax11/vax11/machine"
)

// Terminal is where a key can be typed. Its functions are called by the machine's goroutine.
type Terminal struct {
	// Device is the major and minor numbers of its special file.
	Device uint16
	// Type types one key.
	Type func(key byte)
	// Delivered reports whether the guest's driver has taken all that was typed.
	Delivered func() bool
	// Mute, if not nil, is told when to hide the output that IsEcho.
	Mute func(bool)
}

// Console returns a machine's console terminal.
func Console(m *machine.Machine) Terminal {
	return Terminal{
		Type:      func(key byte) { m.Console.Type(string(key)) },
		Delivered: func() bool { return m.Console.Waiting() == 0 },
	}
}

// Errors of Spawn.
var (
	ErrNoReader = errors.New("no program is reading the terminal")
	ErrNotRoot  = errors.New("the program that is reading the terminal is not root's")
)

const (
	// knockKey means nothing to any terminal driver. One that collects lines holds
	// it back until pushKey. At worst a program then sees an empty line.
	knockKey, pushKey = 0x1F, '\r'

	// In ticks: how long a busy guest has to read the key before it is pushed, and at all.
	pushAfter, knockLimit = 30, 500
	// maxReaders bounds the processes that have happened to read the same byte from elsewhere.
	maxReaders = 64
)

// IsEcho reports whether a byte of a terminal's output may be the echo of what Spawn types.
func IsEcho(b byte) bool { return strings.IndexByte("\x1f^_\r\n\x00\x7f", b&0x7F) >= 0 }

// A knock is the search for the process that reads a terminal.
type knock struct {
	terminal Terminal
	job      job
	spawned  chan *Process
	hold     <-chan struct{} // if not nil, the borrowed process is kept until it is closed
	found    atomic.Bool     // the borrowed process is the terminal's

	typed    bool
	answered bool
	ticks    int
	pushed   bool
	suspect  int // readers that have been caught, and not yet let go
}

func newKnock(terminal Terminal) *knock {
	k := &knock{terminal: terminal, spawned: make(chan *Process, 1)}
	k.job.Context, k.job.end = context.WithCancelCause(context.Background())
	return k
}

func (a *Agent) serveKnock(why devices.Occasion) (typed bool) {
	k := a.knock
	if k == nil {
		return a.beginKnock()
	}
	if why == devices.Tick || why == devices.Pulse {
		k.ticks++
	}
	quiet := why == devices.Idle && k.terminal.Delivered()
	switch {
	case !k.typed:
		return a.typeKnock()
	case k.suspect > 0:
	case k.answered:
		if quiet || k.ticks > pushAfter { // so that the echo has been hidden
			a.endKnock(nil)
		}
	case !k.pushed && (quiet || k.ticks > pushAfter):
		k.pushed, k.ticks = true, 0
		k.terminal.Type(pushKey)
		return true
	case k.ticks > knockLimit:
		a.endKnock(ErrNoReader)
	}
	return false
}

func (a *Agent) beginKnock() bool {
	select {
	case a.knock = <-a.knocks:
	default:
		return false
	}
	if a.closed != nil || a.knock.job.Err() != nil {
		a.knock.job.end(a.closed)
		a.knock = nil
		return true
	}
	return a.typeKnock()
}

func (a *Agent) typeKnock() bool {
	k := a.knock
	if k.ticks < a.system.Family().LoginDelay() {
		return false
	}
	if k.terminal.Mute != nil {
		k.terminal.Mute(true)
	}
	a.machine.CPU.Intercept(a.intercept, true)
	k.typed, k.ticks = true, 0
	k.terminal.Type(knockKey)
	return true
}

func (a *Agent) endKnock(err error) {
	if a.closed == nil {
		a.machine.CPU.Intercept(a.intercept, false)
	}
	if k := a.knock; k != nil {
		if k.terminal.Mute != nil {
			k.terminal.Mute(false)
		}
		if err != nil {
			k.job.end(err)
		}
	}
	a.knock = nil
}

// reading is a process that has just come back from read, and how to let it go on.
type reading struct {
	registers [isa.PC + 1]uint32
	psl       isa.PSL
	file      uint32
	ours      uint32 // how many of the bytes that it read
	knock     *knock
}

const chmkRead = "\xbc\x03"

// catchReader takes over the present process if it has just read the key.
func (a *Agent) catchReader(u cpu.User) bool {
	k, pc, count := a.knock, u.Reg(isa.PC), u.Reg(isa.R0)
	if k.answered || count == 0 || u.PSL()&(isa.PSLC|isa.PSLCM) != 0 || k.suspect == maxReaders {
		return false
	}
	if string(a.peek(pc-2, 2)) != chmkRead {
		return false
	}
	args := a.peek(u.Reg(isa.AP)+4, 8)
	if len(args) < 8 {
		return false
	}
	end := a.peek(binary.LittleEndian.Uint32(args[4:])+count-min(count, 2), min(count, 2))
	key := bytes.LastIndexByte(end, knockKey)
	if key < 0 || key < len(end)-1 && end[key+1] != '\n' {
		return false
	}
	a.take(u, &reading{file: binary.LittleEndian.Uint32(args), ours: uint32(len(end) - key), knock: k})
	return true
}

// peek reads memory that the kernel has just used, without causing a fault.
func (a *Agent) peek(va, n uint32) []byte {
	return a.machine.Console.Debugger().Read(va, make([]byte, n))
}

// take takes over the present process, which has just come back from a call.
func (a *Agent) take(u cpu.User, r *reading) {
	r.psl = u.PSL()
	for i := range r.registers {
		r.registers[i] = u.Reg(isa.Reg(i))
	}
	// It has a job of its own, since it must be given back whatever becomes of the knock's.
	var own job
	own.Context, own.end = context.WithCancelCause(context.Background())
	p := a.newProcess(own, dialectOf(a.system.Family()), u.Reg(isa.SP)-smallBuffer-stackGap, smallBuffer)
	p.borrowed = r
	u.SetReg(isa.R11, mark)
	a.processes[p.address] = p
	u.SetReg(isa.PC, p.address)
	r.knock.suspect++
	go r.knock.borrow(p)
}

// giveBack lets a borrowed process go on, with or without the key that it read.
func (a *Agent) giveBack(p *Process, u cpu.User, swallow bool) {
	r := p.borrowed
	if swallow {
		if r.registers[isa.R0] -= r.ours; r.registers[isa.R0] == 0 {
			r.registers[isa.PC] -= uint32(len(chmkRead))
		}
		r.knock.answered, r.knock.ticks = true, 0
		a.machine.CPU.Intercept(a.intercept, false)
	}
	for i, v := range r.registers {
		u.SetReg(isa.Reg(i), v)
	}
	u.SetPSL(r.psl)
	r.knock.suspect--
	p.job.end(errExited)
}

// borrow makes a process from a reader, if it is the terminal's. That is a
// grandchild, so that init will wait for it and the reader never knows.
func (k *knock) borrow(reader *Process) {
	info, err := reader.Fstat(File(reader.borrowed.file))
	ours := err == nil && info.isTerminal(k.terminal.Device)
	defer reader.do(&request{giveBack: true, swallow: ours}) //nolint:errcheck // only if the system has gone
	if !ours {
		return
	}
	k.found.Store(true)
	if uid, err := reader.call(sysGetuid); err != nil || uid != 0 {
		k.job.end(cmp.Or(err, ErrNotRoot))
		return
	}
	if reader.system.berkeley { // or csh's handler would wait for the child before we could
		if mask, err := reader.call(bsdSigblock, ^uint32(0)); err == nil {
			defer reader.call(bsdSigsetmask, mask) //nolint:errcheck // only if the system has gone
		}
	}
	pid, err := reader.fork(k.job, func(child *Process) {
		grandchild := child.newChild(k.job)
		k.spawned <- grandchild
		if _, err := child.do(&request{call: sysFork, child: grandchild}); err != nil {
			k.job.end(fmt.Errorf("fork: %w", err))
		}
	})
	if err == nil {
		_, err = reader.wait(pid)
	}
	if err != nil {
		k.job.end(fmt.Errorf("fork: %w", err))
	} else if k.hold != nil {
		reader.Rest()
		<-k.hold
	}
}

// detach cuts a new process off from the terminal, and from its parent's files and signals.
func (p *Process) detach() error {
	p.buffer, p.size = p.buffer-p.system.bufferSize, p.system.bufferSize
	if err := p.setSignals(sigIgnore); err != nil {
		return err
	}
	for file := range File(p.system.files) {
		_ = p.Close(file) // most are not open
	}
	if p.system.berkeley {
		if tty, err := p.Open("/dev/tty"); err == nil {
			const tiocnotty = 0x20007471
			_, _ = p.call(sysIoctl, uint32(tty), tiocnotty, 0) // it does no harm to keep the terminal
			_ = p.Close(tty)
		}
	}
	_, err := p.call(sysUmask, 0o22)
	return err
}
