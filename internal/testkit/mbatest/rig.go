// Package mbatest drives a MASSBUS through its registers, as a driver does. Its
// numbers are those of the 4.3BSD drivers, and not taken from the adaptor's code.
package mbatest

import (
	"testing"

	"github.com/vax11/vax11/internal/testkit/sbitest"
	"github.com/vax11/vax11/mba"
	"github.com/vax11/vax11/sbi"
)

// The adaptor's registers, as offsets from 20010000.
const (
	Control = 0x04
	Status  = 0x08
	Address = 0x0C
	Count   = 0x10
	Map     = 0x800
)

// Values of the status register.
const (
	Done      = 0x2000
	Exception = 0x1_3080 // attention, complete, aborted and exception
)

// Buffer is the memory that Transfer uses.
const Buffer = 0x1_0000

// Rig is an adaptor at TR8 and 256 KB of memory.
type Rig struct {
	sbitest.Machine
	Adaptor *mba.Adaptor
}

// New returns a rig with no drives.
func New(t testing.TB) *Rig {
	r := &Rig{Machine: sbitest.New(t)}
	r.Adaptor = mba.New(r.Bus, r.RAM, 8)
	return r
}

// Reg returns the offset of a drive's register.
func Reg(unit, n int) uint32 { return uint32(0x400 + unit*0x80 + n*4) }

// Get reads a register.
func (r *Rig) Get(off uint32) uint32 { return r.ReadIO(0x2001_0000+off, sbi.Long) }

// Set writes a register.
func (r *Rig) Set(off, v uint32) { r.Bus.Write(0x2001_0000+sbi.Addr(off), sbi.Long, v) }

// Want checks the bits of a register that are in mask.
func (r *Rig) Want(off, mask, want uint32) {
	r.T.Helper()
	if got := r.Get(off) & mask; got != want {
		r.T.Fatalf("register at %X, masked with %X, is %X (%#o); want %X (%#o)", off, mask, got, got, want, want)
	}
}

// WantStatus checks the whole of the adaptor's status.
func (r *Rig) WantStatus(want uint32) {
	r.T.Helper()
	r.Want(Status, ^uint32(0), want)
}

// Reset initialises the adaptor and enables its interrupt, as kernels do.
func (r *Rig) Reset() {
	r.Set(Control, 1)
	r.Set(Control, 4)
}

// Interrupted takes the adaptor's interrupt, if it is asking for one.
func (r *Rig) Interrupted() bool {
	return r.Bus.Requests() == 1<<0x15 && r.Bus.Acknowledge(0x15) == 0x160
}

// Prepare sets the adaptor up for n bytes at Buffer.
func (r *Rig) Prepare(n int) {
	for page := range uint32(129) {
		r.Set(Map+4*page, 1<<31|(Buffer/512+page))
	}
	r.Set(Status, ^uint32(0))
	r.Set(Address, 0)
	r.Set(Count, uint32(-n))
}

// Command gives a drive a command, with its Go bit, and returns how long it took.
func (r *Rig) Command(unit int, command uint32) sbi.Cycle {
	r.Set(Reg(unit, 0), command)
	return r.Settle()
}

// Transfer is Prepare and then Command.
func (r *Rig) Transfer(unit int, command uint32, n int) sbi.Cycle {
	r.Prepare(n)
	return r.Command(unit, command)
}

// Memory returns the first n bytes at Buffer.
func (r *Rig) Memory(n int) []byte { return r.RAM.Bytes()[Buffer:][:n] }

// WantMemory checks the start of Buffer.
func (r *Rig) WantMemory(want []byte) {
	r.T.Helper()
	for i, got := range r.Memory(len(want)) {
		if got != want[i] {
			r.T.Fatalf("byte %d of %d is %02X, want %02X", i, len(want), got, want[i])
		}
	}
}

// WantTime checks a duration to within 2%.
func (r *Rig) WantTime(what string, got sbi.Cycle, ms float64) {
	r.T.Helper()
	if g := float64(got) / float64(sbi.Millisecond); g < ms*0.98 || g > ms*1.02 {
		r.T.Errorf("%s took %.2f ms, want %.2f", what, g, ms)
	}
}
