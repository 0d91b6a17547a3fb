package serial

import (
	"strings"
	"testing"

	"github.com/vax11/vax11/sbi"
)

// guestQueue is how many unread characters a UNIX terminal holds.
const guestQueue = 255

func drain(in *Input) (taken []byte) {
	for c, ok := in.Next(); ok; c, ok = in.Next() {
		taken = append(taken, byte(c))
	}
	return taken
}

func pasted() *Input {
	in := new(Input)
	in.Type([]byte(strings.Repeat("the quick brown fox\r", 500)))
	return in
}

func TestKeyEntersAtOnce(t *testing.T) {
	var in Input
	in.Type([]byte("\x1b[A"))
	in.Add(Break)
	for _, want := range []Char{0x1B, '[', 'A', Break} {
		if c, ok := in.Next(); !ok || c != want {
			t.Fatalf("got %#x, %t; want %#x", c, ok, want)
		}
	}
}

// A reader may wait half a second for its turn, in ticks, or for its disk, in
// cycles. Either clock may be far ahead of the other.
func TestBusyGuestIsNotOverrun(t *testing.T) {
	for name, c := range map[string]struct {
		ticks    int
		interval sbi.Cycle
	}{
		"in step":      {50, 10 * sbi.Millisecond},
		"cycles ahead": {50, 5 * sbi.Second},
		"ticks ahead":  {5000, 100 * sbi.Microsecond},
	} {
		in := pasted()
		n := len(drain(in))
		for i := range c.ticks {
			in.Tick(sbi.Cycle(i+1)*c.interval, Typing)
			n += len(drain(in))
		}
		if n > guestQueue || n < 100 {
			t.Errorf("%s: %d characters entered in half a second", name, n)
		}
	}
}

func TestIdleGuestNeedsNoTicks(t *testing.T) {
	in := pasted()
	want, n := in.Len(), 0
	for in.Idle() {
		taken := len(drain(in))
		if n += taken; taken > guestQueue/4 {
			t.Fatalf("a burst of %d leaves little room for an unfinished line", taken)
		}
	}
	if n != want {
		t.Fatalf("%d of %d characters entered", n, want)
	}
}

func echoing() *Input {
	in := pasted()
	for _, b := range drain(in) {
		in.Printed(b | 0x80) // with parity
	}
	return in
}

func TestInputWaitsForEcho(t *testing.T) {
	in := echoing()
	var unechoed []byte
	for in.Idle() {
		unechoed = append(unechoed, drain(in)...)
	}
	if len(unechoed) > 100 {
		t.Fatalf("input ran %d characters ahead of its echo", len(unechoed))
	}
	var resumed Input
	if err := resumed.Restore(in.Snapshot()); err != nil || resumed.Idle() {
		t.Fatalf("a restored queue does not wait: %v", err)
	}
	for _, b := range append([]byte("ZZZ"), unechoed...) {
		resumed.Printed(b)
	}
	if !resumed.Idle() {
		t.Fatal("input has not resumed")
	}
}

func TestEchoTurnedOffCostsOnePause(t *testing.T) {
	in, ticks := echoing(), 0
	for in.Len() > 0 && ticks < 1000 {
		if drain(in); !in.Idle() {
			in.Tick(0, Typing)
			ticks++
		}
	}
	if ticks > 200 {
		t.Fatalf("the paste waited for %d ticks", ticks)
	}
}

func TestTypingNeverWaitsForEcho(t *testing.T) {
	var in Input
	for i := range 500 {
		in.Type([]byte("j"))
		if len(drain(&in)) != 1 {
			t.Fatalf("key %d had to wait", i)
		}
		if i < 20 { // and then an editor starts
			in.Printed('j')
		}
		in.Tick(sbi.Cycle(i)*sbi.Second, Typing)
	}
}

func TestAnswersAreNotTakenForEcho(t *testing.T) {
	in := pasted()
	for in.Idle() {
		drain(in)
		for _, b := range []byte("\x10ok, thanks") {
			in.Printed(b)
		}
	}
	if in.Len() != 0 {
		t.Fatalf("a file transfer stalled with %d characters to go", in.Len())
	}
}
