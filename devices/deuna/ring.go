package deuna

import (
	"encoding/binary"

	"github.com/vax11/vax11/uba"
)

// Ring is a circle of descriptors in memory, each of which points to a buffer.
type Ring struct {
	Base      uba.Addr
	EntrySize uint8 // in words, of which the board uses the first four
	Length    int
	Next      int
}

func (r Ring) valid() bool { return r.Next >= 0 && r.Next < max(r.Length, 1) && r.Length < 1<<16 }

// entry returns the address of the descriptor that is n after the next.
func (r Ring) entry(n int) uba.Addr {
	return (r.Base + uba.Addr((r.Next+n)%r.Length*2*int(r.EntrySize))) & uba.AddrMask
}

func (r *Ring) advance() { r.Next = (r.Next + 1) % r.Length }

// The third word of a descriptor.
const (
	owned        = 1 << 15 // by the board
	errorSummary = 1 << 14
	matched      = 1 << 13 // a transmitted frame was addressed to this board
	crcError     = 1 << 11
	frameStart   = 1 << 9
	frameEnd     = 1 << 8
)

// The fourth word. That of a received frame's last descriptor also has the frame's length.
const (
	lengthError = 1 << 15
	busTimeOut  = 1 << 14
	notChained  = 1 << 13
)

type descriptor struct {
	at     uba.Addr
	size   int
	buffer uba.Addr
	flags  uint16
}

// The port's status word, whose high byte is errors.
const (
	statusSummary      = 1 << 15
	statusMultiple     = 1 << 14
	statusTimeOut      = 1 << 11
	statusReceiveRing  = 1 << 9
	statusTransmitRing = 1 << 8
)

// descriptor reads the one that is n after a ring's next, and reports whether the board owns it.
func (b *Board) descriptor(r *Ring, n int) (descriptor, bool) {
	if n >= r.Length {
		return descriptor{}, false
	}
	var raw [6]byte
	at := r.entry(n)
	if b.bus.Fetch(at, raw[:]) < len(raw) {
		b.ringFailed(r)
		return descriptor{}, false
	}
	flags := word(raw[:], 2)
	return descriptor{at, int(word(raw[:], 0)), address(word(raw[:], 1), flags), flags}, flags&owned != 0
}

// release gives a ring's next descriptor back to the driver.
func (b *Board) release(r *Ring, d descriptor, flags, errors uint16) {
	var raw [4]byte
	binary.LittleEndian.PutUint16(raw[:], d.flags&0xFF|flags|bitIf(errors&(lengthError|busTimeOut) != 0 || flags&crcError != 0, errorSummary))
	binary.LittleEndian.PutUint16(raw[2:], errors)
	if b.bus.Store(d.at+4, raw[:]) < len(raw) {
		b.ringFailed(r)
	}
	r.advance()
}

func (b *Board) ringFailed(r *Ring) {
	s := &b.s
	s.Status |= bitIf(s.Status&statusSummary != 0, statusMultiple) | statusSummary | statusTimeOut |
		bitIf(r == &s.Transmit, statusTransmitRing) | bitIf(r == &s.Receive, statusReceiveRing)
	b.signal(statusError)
}

// word returns the nth word of a block.
func word(block []byte, n int) uint16 { return binary.LittleEndian.Uint16(block[2*n:]) }

func appendWords(block []byte, words ...uint16) []byte {
	for _, w := range words {
		block = binary.LittleEndian.AppendUint16(block, w)
	}
	return block
}
