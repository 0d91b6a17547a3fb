package sbi

import (
	"reflect"
	"slices"
	"testing"

	"github.com/vax11/vax11/cpu/ipr"
)

func mfpr(b *Bus, r ipr.Number) uint32 {
	v, _ := b.IPROwner(r).ReadIPR(r)
	return v
}

func mtpr(b *Bus, r ipr.Number, v uint32) bool { return b.IPROwner(r).WriteIPR(r, v) }

func TestReadOfNothingLatchesATimeoutAndNoInterrupt(t *testing.T) {
	b := New()
	if _, ok := b.Peek(0x80000, Long); ok || mfpr(b, ipr.SBIER) != 2 {
		t.Error("Peek succeeded, or left a trace")
	}
	for _, pa := range []Addr{0x80000, TR(5).Base()} {
		if _, ok := b.Read(pa, Long); ok {
			t.Errorf("read of %X succeeded", pa)
		}
	}
	if e, a := mfpr(b, ipr.SBIER), mfpr(b, ipr.SBITA); e != 0x1006 || a != 0x80000>>2 || b.Requests() != 0 {
		t.Errorf("SBIER %X, ipr.SBITA %X, requests %X", e, a, b.Requests())
	}
	// This is how 4.3BSD clears up after a machine check.
	if !mtpr(b, ipr.SBIFS, mfpr(b, ipr.SBIFS)&^0x2000000) || !mtpr(b, ipr.SBIER, mfpr(b, ipr.SBIER)|0x70C0) || mfpr(b, ipr.SBIER) != 2 {
		t.Errorf("SBIER %X after clearing", mfpr(b, ipr.SBIER))
	}
}

func TestWriteToNothingInterrupts(t *testing.T) {
	b := New()
	b.Write(TR(5).Base(), Long, 0)
	if b.Requests() != 1<<0x1D || b.Acknowledge(0x1D) != 0x60 || b.Requests() != 0 || mfpr(b, ipr.SBIER)&0x1000 == 0 {
		t.Error("want one interrupt through vector 60, and a time-out")
	}
	b.Write(TR(5).Base(), Long, 0)
	if b.Unjam(); b.Requests() != 0 || mfpr(b, ipr.SBIER) != 2 {
		t.Error("UNJAM left the error")
	}
}

func TestCorrectedDataInterruptsOnlyWhenEnabled(t *testing.T) {
	b := New()
	if b.ReportCorrected(); b.Requests() != 0 {
		t.Error("interrupt while disabled")
	}
	if mtpr(b, ipr.SBIER, 3<<14); b.Requests() != 0 {
		t.Error("interrupt for an error that was cleared")
	}
	if b.ReportCorrected(); b.Requests() != 1<<0x1A || b.Acknowledge(0x1A) != 0x54 {
		t.Error("want an interrupt through vector 54")
	}
}

func TestSiloAndTimeoutAddressAreReadOnly(t *testing.T) {
	if b := New(); mtpr(b, ipr.SBIS, 0) || mtpr(b, ipr.SBITA, 0) || !mtpr(b, ipr.SBIMT, 0x200000) || mfpr(b, ipr.SBIMT) != 0x200000 {
		t.Error("want ipr.SBIMT alone to take a write")
	}
}

// wired is a bus with three events, which log their firing, and two lines.
type wired struct {
	*Bus
	events []*Event
	lines  []*Line
	log    []string
}

func newWired() *wired {
	w := &wired{Bus: New()}
	for _, name := range []string{"a", "b", "c"} {
		w.events = append(w.events, w.Clock.NewEvent(name, func() { w.log = append(w.log, name) }))
	}
	w.lines = []*Line{w.NewLine(0x15, 0x164, nil), w.NewLine(0x15, 0x160, nil)}
	return w
}

func TestSnapshotKeepsTheOrderOfEventsAndTheLines(t *testing.T) {
	w, other := newWired(), newWired()
	w.Clock.AdvanceTo(50)
	w.events[2].After(10)
	w.events[0].At(60)
	w.lines[0].Set(true)
	w.Read(0x1000, Long)
	other.events[1].At(55)
	other.lines[1].Set(true)
	if err := other.Restore(w.Snapshot()); err != nil {
		t.Fatal(err)
	}
	other.Clock.AdvanceTo(59)
	if len(other.log) != 0 || mfpr(other.Bus, ipr.SBITA) != 0x400 {
		t.Errorf("fired %v early, or lost ipr.SBITA", other.log)
	}
	other.Clock.AdvanceTo(60)
	if !slices.Equal(other.log, []string{"c", "a"}) || other.Acknowledge(0x15) != 0x164 || other.Requests() != 0 {
		t.Errorf("fired %v, requests %X", other.log, other.Requests())
	}
}

func TestBadSnapshotsChangeNothing(t *testing.T) {
	for _, s := range []State{
		{Now: -1}, {Now: Never}, {Pending: []PendingEvent{{"d", 1}}}, {Pending: []PendingEvent{{"a", Never}}},
		{Raised: []Request{{200, 0x160}}},
	} {
		w := newWired()
		w.events[1].At(5)
		if before := w.Snapshot(); w.Restore(s) == nil || !reflect.DeepEqual(w.Snapshot(), before) {
			t.Errorf("%+v was taken", s)
		}
	}
}
