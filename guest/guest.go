// Package guest is all that vax11 knows of operating systems: how to recognise
// one and boot it, how it keeps the date, and how to have it write out its buffers.
//
//	system := guest.Attach(m)
//	err := system.Boot(guest.Options{})
//	m.RunFor(10 * sbi.Second)
//	err = system.Leave(ctx)
//
// Like package machine it needs no host. The hardware never tests for a guest.
package guest

import (
	"fmt"
	"slices"
	"time"

	"github.com/vax11/vax11/console"
	"github.com/vax11/vax11/debug"
	"github.com/vax11/vax11/devices"
	"github.com/vax11/vax11/formats/snapshot"
	"github.com/vax11/vax11/machine"
)

// Family is a kind of system, and what it expects of the machine. Each has a file in this package.
type Family struct {
	Name   string // such as "32V"; empty if the system has not been recognised
	Memory int    // the bytes of memory that suit it
	// TODRBias is what the time-of-year clock holds at the start of 1 January, UTC.
	TODRBias uint32
	// NoLeapYears says that the clock's year begins every 365 days from 1970, and so no longer on 1 January.
	NoLeapYears bool
	// LocalTime says that the clock's year begins in the zone of the date that is set, and not in UTC.
	LocalTime bool
	// Microseconds says that the kernel's time is a struct timeval, and not just seconds.
	Microseconds bool
	// NotUNIX is set for a system that has been recognised as something else.
	NotUNIX bool
	// NoCommands says that package agent does not know its system calls.
	NoCommands bool
}

var unknown = Family{Memory: 8 << 20, TODRBias: 1 << 28}

// IsUNIX reports whether the system has been recognised as a UNIX.
func (f Family) IsUNIX() bool { return f.Name != "" && !f.NotUNIX }

// System is whatever runs on one machine.
type System struct {
	// OnError, if not nil, is told of a failure that the machine can run on after.
	OnError func(error)
	// Media is where to look for DEC's VMB.EXE, if neither the disk nor the floppy has it.
	Media Media
	// OnBoot, if not nil, is told as a boot begins, which is the end of any system that was running.
	OnBoot func(Family)
	calendar

	machine  *machine.Machine
	family   Family
	bootUnit string
	startup
	syncs uint64 // the calls of sync that leaving has made
}

// Attach teaches a machine's console about guests, and returns its System. Call it once.
// The date is 1986 until SetDate gives another.
func Attach(m *machine.Machine) *System {
	s := &System{machine: m, family: unknown}
	s.attachCalendar()
	s.attachIDC()
	m.Console.SetGuests(consoleGuests{s})
	m.Console.Debugger().SetSystems(s.tables)
	m.Add(guestDevice{devices.Basic{Called: "guest", Saved: snapshot.Of(s.snapshot, s.restore, fromVersion1)}, s})
	return s
}

// Family returns the kind of system that was last booted or expected.
func (s *System) Family() Family { return s.family }

// Expect says what kind of system is likely to be started by hand, and from which drive.
func (s *System) Expect(f Family, unit string) { s.family, s.bootUnit = f, unit }

// Boot starts the system on a disk or a tape, by the floppy's DEFBOO.CMD if there is one.
func (s *System) Boot(o Options) error {
	isTape := func(d machine.Drive) bool { return d.Tape != nil && isUnit(d, o.Unit) }
	return s.machine.Console.Boot(console.BootChoice{Options: o, Direct: slices.ContainsFunc(s.machine.Drives(), isTape)})
}

func (s *System) booted(f Family, unit string) {
	s.bootUnit, s.frozenDate = unit, time.Time{}
	if s.OnBoot != nil {
		s.OnBoot(f)
	}
	s.machine.Clocks.Reset()
	s.warn(s.prepareDate(f))
	s.startup = startup{booting: true, switches: s.machine.CPU.ContextSwitches()}
}

func (s *System) warn(err error) {
	if err != nil && s.OnError != nil {
		s.OnError(err)
	}
}

// consoleGuests is a System as the console sees it. It implements console.Guests.
type consoleGuests struct{ *System }

func (l consoleGuests) Plan(o Options) (*console.Plan, error) {
	p, err := choose(l.machine.Drives(), o)
	if err != nil {
		return nil, err
	}
	if p.lacksVMB {
		if err := l.supplyVMB(p); err != nil {
			return nil, fmt.Errorf("cannot boot %s: %w", p.Unit, err)
		}
	}
	p.Started = func() { l.booted(p.family, p.Unit) }
	return &p.Plan, nil
}

func (l consoleGuests) Booting(o Options) uint32 {
	l.booted(Identify(l.machine.Drives(), o), o.Unit)
	return bootFlags(o)
}

func (l consoleGuests) Standard(name string) (Options, bool) {
	return standardBoot(l.machine.Drives(), name)
}
func (l consoleGuests) LoginDelay() int               { return l.Family().LoginDelay() }
func (l consoleGuests) Standalone(name string) []byte { return standalone(l.machine.Drives(), name) }
func (l consoleGuests) Kernels(bootUnit string) debug.Kernels {
	return kernelFiles{l.machine, bootUnit}.list
}

func (l consoleGuests) ReadFile(bootUnit, name string) (string, []byte) {
	return readFile(kernelFiles{l.machine, bootUnit}.drives(), name)
}

// guestDevice is a System as the machine sees it: a section of its snapshots, and something to tell of ticks.
type guestDevice struct {
	devices.Basic
	system *System
}

func (p guestDevice) Input(why devices.Occasion) bool {
	if why == devices.Tick {
		p.system.freezeDate()
	}
	return false
}

type state struct {
	Family   Family
	BootUnit string
	Epoch    time.Time
}

var fromVersion1 = snapshot.By(func(old struct{ Guest Family }) state {
	old.Guest.Microseconds = old.Guest.Name == bsd43.Name
	return state{Family: old.Guest}
})

func (s *System) snapshot() state { return state{s.family, s.bootUnit, s.epoch} }

func (s *System) restore(saved state) error {
	s.family, s.bootUnit, s.startup = saved.Family, saved.BootUnit, startup{resumed: true}
	s.epoch, s.frozenDate = saved.Epoch, time.Time{}
	return nil
}
