package cty

import (
	"slices"
	"testing"

	"github.com/vax11/vax11/cpu/ipr"
	"github.com/vax11/vax11/sbi"
)

type recorder struct {
	printed  []byte
	requests []Request
}

func (r *recorder) Print(b byte)             { r.printed = append(r.printed, b) }
func (r *recorder) Request(q Request)        { r.requests = append(r.requests, q) }
func (r *recorder) Memory(offset uint8) byte { return ^offset }

type rig struct {
	*Port
	*recorder
	bus *sbi.Bus
}

func newRig(baud int) rig {
	bus, r := sbi.New(), &recorder{}
	return rig{New(bus, r, baud), r, bus}
}

func (r rig) pass(d sbi.Cycle) { r.bus.Clock.AdvanceTo(r.bus.Clock.Now() + d) }

func (r rig) read(reg ipr.Number) uint32 {
	v, _ := r.ReadIPR(reg)
	return v
}

func (r rig) interrupt() sbi.Vector {
	if r.bus.Requests() == 0 {
		return 0
	}
	return r.bus.Acknowledge(0x14)
}

func TestACharacterTakesTenBitTimes(t *testing.T) {
	r := newRig(300)
	r.WriteIPR(ipr.TXCS, 0x40)
	r.WriteIPR(ipr.TXDB, 'a')
	if r.pass(33 * sbi.Millisecond); r.read(ipr.TXCS) != 0x40 || r.interrupt() != 0 {
		t.Error("ready too soon")
	}
	if r.pass(sbi.Millisecond); r.read(ipr.TXCS) != 0xC0 || r.interrupt() != 0xFC {
		t.Error("not ready after a thirtieth of a second")
	}
}

func TestACharacterWrittenTooSoonIsPrinted(t *testing.T) {
	r := newRig(0)
	r.WriteIPR(ipr.TXDB, 'a')
	r.WriteIPR(ipr.TXDB, 'b')
	if string(r.printed) != "ab" {
		t.Errorf("printed %q", r.printed)
	}
}

func TestEnablingWhileReadyInterruptsOnce(t *testing.T) {
	r := newRig(0)
	for _, step := range []struct {
		csr  uint32
		want sbi.Vector
	}{{0x40, 0xFC}, {0xC0, 0}, {0, 0}, {0xC0, 0xFC}} {
		r.WriteIPR(ipr.TXCS, step.csr)
		if got := r.interrupt(); got != step.want {
			t.Errorf("after TXCS = %X: vector %X, want %X", step.csr, got, step.want)
		}
	}
}

func TestOtherChannelsPrintNothingAndBecomeReady(t *testing.T) {
	r := newRig(0)
	for channel := uint32(1); channel <= 0xF; channel++ {
		r.WriteIPR(ipr.TXDB, channel<<8|2)
		if r.pass(sbi.Millisecond); r.read(ipr.TXCS) != 0x80 {
			t.Errorf("not ready after channel %X", channel)
		}
	}
	if len(r.printed) > 0 || !slices.Equal(r.requests, []Request{Reboot}) {
		t.Errorf("printed %q, requested %v", r.printed, r.requests)
	}
	if got := r.read(ipr.RXDB); got != 0x3FD {
		t.Errorf("console memory gave %X, want 3FD", got)
	}
}

func TestKeysWaitUntilTheLastIsRead(t *testing.T) {
	r := newRig(0)
	r.WriteIPR(ipr.RXCS, 0x40)
	r.Type([]byte("hi"))
	for _, want := range "hi" {
		r.pass(sbi.Second)
		if v, _ := r.PeekIPR(ipr.RXDB); v != uint32(want) || r.read(ipr.RXCS) != 0xC0 || r.interrupt() != 0xF8 {
			t.Fatalf("%q has not arrived, or looking took it", want)
		}
		if r.read(ipr.RXDB); r.read(ipr.RXCS) != 0x40 {
			t.Fatal("reading left done set")
		}
	}
	if r.pass(sbi.Second); r.bus.Clock.Next() != sbi.Never {
		t.Error("an idle port has an event pending")
	}
}

func TestAPasteIsPaced(t *testing.T) {
	r := newRig(0)
	r.Type(make([]byte, 1000))
	drain := func() (n int) {
		for r.pass(sbi.Second); r.read(ipr.RXCS) != 0; r.pass(sbi.Second) {
			r.read(ipr.RXDB)
			n++
		}
		return n
	}
	n := drain()
	if n == 0 || n >= 256 {
		t.Fatalf("a busy guest was sent %d keys, and holds 256", n)
	}
	for r.Idle() {
		n += drain()
	}
	if n != 1000 {
		t.Errorf("%d of 1000 keys arrived", n)
	}
}
