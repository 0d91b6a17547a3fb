package deuna

import (
	"math"

	"github.com/vax11/vax11/sbi"
)

// Counters are what DECnet's network management asks for. Each sticks at its largest value.
type Counters struct {
	Received, Sent            Traffic
	BadCRC, Aborted           uint16
	TooLong                   bool // a frame was aborted for its length
	LostOnBoard, LostNoBuffer uint16
}

// Traffic counts frames, and the bytes between their headers and their CRCs.
type Traffic struct{ Frames, Bytes, MulticastFrames, MulticastBytes uint32 }

func increase[T uint16 | uint32](counter *T, by int) {
	*counter = T(min(uint64(*counter)+uint64(by), uint64(^T(0))))
}

func (t *Traffic) count(frame []byte) {
	increase(&t.Frames, 1)
	increase(&t.Bytes, len(frame)-headerSize)
	if destination(frame).IsMulticast() {
		increase(&t.MulticastFrames, 1)
		increase(&t.MulticastBytes, len(frame)-headerSize)
	}
}

func (c *Counters) receive(in Incoming, errors uint16) {
	switch {
	case in.BadCRC:
		increase(&c.BadCRC, 1)
	case errors&(lengthError|busTimeOut) != 0:
		increase(&c.LostNoBuffer, 1)
	default:
		c.Received.count(in.Frame[:len(in.Frame)-crcSize])
	}
}

func (c *Counters) abort(errors uint16) {
	increase(&c.Aborted, 1)
	c.TooLong = c.TooLong || errors&lengthError != 0
}

const counterWords = 32

// block returns as many words of the counters as the driver has room for.
func (c *Counters) block(room uint16, age sbi.Cycle) []byte {
	const blockCheck, frameTooLong = 1 << 0, 1 << 4 // the reasons for errors
	room = min(room, counterWords)
	block := appendWords(nil, room, uint16(min(age/sbi.Second, math.MaxUint16)))
	long := func(values ...uint32) {
		for _, v := range values {
			block = appendWords(block, uint16(v), uint16(v>>16))
		}
	}
	long(c.Received.Frames, c.Received.MulticastFrames)
	block = appendWords(block, bitIf(c.BadCRC > 0, blockCheck), c.BadCRC)
	long(c.Received.Bytes, c.Received.MulticastBytes)
	block = appendWords(block, c.LostOnBoard, c.LostNoBuffer)
	long(c.Sent.Frames, c.Sent.MulticastFrames)
	long(0, 0, 0) // frames that met several collisions, met one, or were deferred
	long(c.Sent.Bytes, c.Sent.MulticastBytes)
	block = appendWords(block, bitIf(c.TooLong, frameTooLong), c.Aborted, 0, 0)
	return block[:2*room]
}
