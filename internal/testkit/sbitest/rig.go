// Package sbitest is what the test rigs of the MASSBUS and the UNIBUS share.
package sbitest

import (
	"testing"

	"github.com/vax11/vax11/mem"
	"github.com/vax11/vax11/sbi"
)

// Machine is an SBI and 256 KB of memory, with no processor.
type Machine struct {
	Bus *sbi.Bus
	RAM *mem.RAM
	T   testing.TB
}

// New returns a machine with no adaptors.
func New(t testing.TB) Machine { return Machine{sbi.New(), mem.NewRAM(256 << 10), t} }

// ReadIO reads I/O space, and fails the test if a processor would take a machine check.
func (m Machine) ReadIO(pa uint32, size sbi.Size) uint32 {
	v, ok := m.Bus.Read(sbi.Addr(pa), size)
	if !ok {
		m.T.Fatalf("machine check on reading %X", pa)
	}
	return v
}

// Wait lets time pass.
func (m Machine) Wait(d sbi.Cycle) { m.Bus.Clock.AdvanceTo(m.Bus.Clock.Now() + d) }

// Step fires the next event, and reports whether there was one.
func (m Machine) Step() bool {
	next := m.Bus.Clock.Next()
	if next != sbi.Never {
		m.Bus.Clock.AdvanceTo(next)
	}
	return next != sbi.Never
}

// Settle fires events until none is left, and returns the time that passed.
func (m Machine) Settle() sbi.Cycle {
	start := m.Bus.Clock.Now()
	for n := 0; m.Step(); n++ {
		if n > 1_000_000 {
			m.T.Fatal("the devices never fall idle")
		}
	}
	return m.Bus.Clock.Now() - start
}
