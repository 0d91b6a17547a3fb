// Package ubatest drives a UNIBUS as a driver does. Its numbers are those of the
// 4.3BSD drivers, and not taken from the adaptor's code.
package ubatest

import (
	"bytes"
	"encoding/gob"
	"testing"

	"github.com/vax11/vax11/internal/testkit/sbitest"
	"github.com/vax11/vax11/sbi"
	"github.com/vax11/vax11/uba"
)

// The adaptor's registers, as offsets from 20006000.
const (
	Config  = 0x00
	Control = 0x04
	Status  = 0x08
	BRRVR5  = 0x34
	Paths   = 0x40
	Map     = 0x800
)

// Valid is a map register's valid bit.
const Valid = 1 << 31

// Rig is an adaptor at TR3 and 256 KB of memory.
type Rig struct {
	sbitest.Machine
	Adaptor *uba.Adaptor
}

// New returns a rig with no devices, whose map is the identity and whose
// devices' interrupts are enabled.
func New(t testing.TB) *Rig {
	r := &Rig{Machine: sbitest.New(t)}
	r.Adaptor = uba.New(r.Bus, r.RAM, 3)
	r.SetReg(Control, 0x60)
	for page := range uint32(496) {
		r.SetReg(Map+4*page, Valid|page)
	}
	return r
}

// Reg reads one of the adaptor's registers.
func (r *Rig) Reg(off uint32) uint32 { return r.ReadIO(0x2000_6000+off, sbi.Long) }

// SetReg writes one of the adaptor's registers.
func (r *Rig) SetReg(off, v uint32) { r.Bus.Write(0x2000_6000+sbi.Addr(off), sbi.Long, v) }

// Word reads a word of UNIBUS space.
func (r *Rig) Word(ua uint32) uint16 { return uint16(r.ReadIO(0x2010_0000+ua, sbi.Word)) }

// Byte reads a byte of UNIBUS space.
func (r *Rig) Byte(ua uint32) byte { return byte(r.ReadIO(0x2010_0000+ua, sbi.Byte)) }

// SetWord writes a word of UNIBUS space.
func (r *Rig) SetWord(ua uint32, v uint16) {
	r.Bus.Write(0x2010_0000+sbi.Addr(ua), sbi.Word, uint32(v))
}

// SetByte writes a byte of UNIBUS space.
func (r *Rig) SetByte(ua uint32, v byte) { r.Bus.Write(0x2010_0000+sbi.Addr(ua), sbi.Byte, uint32(v)) }

// Memory returns n bytes of memory itself.
func (r *Rig) Memory(pa uint32, n int) []byte { return r.RAM.Bytes()[pa:][:n] }

// Interrupt takes a BR5 interrupt as a kernel does, and returns its UNIBUS
// vector, or 0 if none is requested.
func (r *Rig) Interrupt() uint32 {
	r.T.Helper()
	if r.Bus.Requests()&(1<<0x15) == 0 {
		return 0
	}
	if got := r.Bus.Acknowledge(0x15); got != 0x14C {
		r.T.Fatalf("SCB vector %X, want 14C", got)
	}
	v := r.Reg(BRRVR5)
	if v == 0 {
		r.T.Fatal("zero vector")
	}
	return v
}

// Resume makes r the machine that old is, apart from the devices' own state.
func (r *Rig) Resume(old *Rig) {
	copy(r.RAM.Bytes(), old.RAM.Bytes())
	Transfer(r.T, old.Adaptor.Snapshot(), r.Adaptor.Restore)
	Transfer(r.T, old.Bus.Snapshot(), r.Bus.Restore)
}

// Transfer restores a state by way of its encoding in a snapshot file.
func Transfer[S any](t testing.TB, state S, restore func(S) error) {
	t.Helper()
	var file bytes.Buffer
	var decoded S
	err := gob.NewEncoder(&file).Encode(state)
	if err == nil {
		err = gob.NewDecoder(&file).Decode(&decoded)
	}
	if err == nil {
		err = restore(decoded)
	}
	if err != nil {
		t.Fatal(err)
	}
}

// Want fails the test unless got is want.
func Want[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s is %#v, want %#v", what, got, want)
	}
}
