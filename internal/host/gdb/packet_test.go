package gdb

import (
	"slices"
	"testing"
)

// The framing needs no machine, so this runs far faster than FuzzPackets.
func FuzzFraming(f *testing.F) {
	f.Add([]byte("+$g#67\x03-$m0,4#fd$cut$#00"), uint(5), false)
	f.Add([]byte("$##23$g#zz$g#6"), uint(1), true)
	f.Fuzz(func(t *testing.T, data []byte, split uint, noAcks bool) {
		read := func(pieces ...[]byte) (got []string) {
			w := wire{noAcks: noAcks}
			for _, piece := range pieces {
				w.receive(piece, func(text string) { got = append(got, "$"+text) }, func() { got = append(got, "interrupt") })
			}
			return got
		}
		at := split % uint(len(data)+1)
		whole := read(data)
		if parts := read(data[:at], data[at:]); !slices.Equal(parts, whole) {
			t.Errorf("split at %d it gives %q, and whole %q", at, parts, whole)
		}
		if got := read(data, []byte("$g#67")); len(got) == 0 || got[len(got)-1] != "$g" {
			t.Errorf("a good packet after it is lost: %q", got)
		}
	})
}
