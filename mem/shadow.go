package mem

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/vax11/vax11/sbi"
)

// Shadow is a copy of RAM as it was at some moment. Changes are found by comparing
// the two, so the processor's stores cost no more while there is one.
type Shadow struct {
	ram, copy []byte
	scratch   []byte
}

// Changes is the difference between two moments, as runs of words: the distance from
// the last run, the length, and the exclusive OR of the old bytes and the new.
type Changes []byte

const (
	// A chunk is what is compared at once. It is a page, so that putting one back disturbs no other's code.
	chunkSize = 512
	// A stretch is chunks that are passed over together if none differs.
	stretchSize = 8 * chunkSize
	wordSize    = 8
)

// NewShadow returns a copy of r.
func NewShadow(r *RAM) *Shadow {
	s := &Shadow{ram: r.bytes, copy: make([]byte, r.Size())}
	s.differing(func(at int, now, old []byte) { copy(old, now) }) // so that the host need not supply pages of zeros
	return s
}

// differing calls f with each chunk in which RAM and the copy differ.
func (s *Shadow) differing(f func(at int, ram, copy []byte)) {
	for start := 0; start < len(s.ram); start += stretchSize {
		end := min(start+stretchSize, len(s.ram))
		if bytes.Equal(s.ram[start:end], s.copy[start:end]) {
			continue
		}
		for at := start; at < end; at += chunkSize {
			if a, b := s.ram[at:][:chunkSize], s.copy[at:][:chunkSize]; !bytes.Equal(a, b) {
				f(at, a, b)
			}
		}
	}
}

// Update makes the copy the same as RAM, and returns what that changed.
func (s *Shadow) Update() Changes {
	out, last, order := s.scratch[:0], 0, binary.LittleEndian
	s.differing(func(at int, now, old []byte) {
		difference := func(i int) uint64 { return order.Uint64(now[i:]) ^ order.Uint64(old[i:]) }
		for i := 0; i < chunkSize; i += wordSize {
			start := i
			for i < chunkSize && difference(i) != 0 {
				i += wordSize
			}
			if i == start {
				continue
			}
			out = append(binary.AppendUvarint(out, uint64(at+start-last)/wordSize), byte((i-start)/wordSize))
			for last = at + i; start < i; start += wordSize {
				out = order.AppendUint64(out, difference(start))
			}
		}
		copy(old, now)
	})
	s.scratch = out
	return slices.Clone(out)
}

// Toggle takes the copy from either of the two moments of a Changes to the other.
func (s *Shadow) Toggle(c Changes) {
	order := binary.LittleEndian
	for rest := s.copy; len(c) > 0; {
		gap, n := binary.Uvarint(c)
		words := c[n]
		rest, c = rest[gap*wordSize:], c[n+1:]
		for range words {
			order.PutUint64(rest, order.Uint64(rest)^order.Uint64(c))
			rest, c = rest[wordSize:], c[wordSize:]
		}
	}
}

// PutBack makes RAM the same as the copy. It tells changed of each part that it writes, and no watcher.
func (s *Shadow) PutBack(changed func(pa sbi.Addr, n int)) {
	s.differing(func(at int, ram, old []byte) {
		copy(ram, old)
		changed(sbi.Addr(at), len(old))
	})
}
