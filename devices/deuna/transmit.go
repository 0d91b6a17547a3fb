package deuna

import (
	"encoding/binary"
	"hash/crc32"
	"slices"
)

// Outgoing is the frame that is being transmitted.
type Outgoing struct {
	Frame   []byte
	Entries int    // how many descriptors it came from
	Errors  uint16 // for the last of them; with any, nothing is sent
}

func (o Outgoing) valid(ring Ring) bool {
	return o.Entries >= 0 && o.Entries <= ring.Length && len(o.Frame) <= MaxFrame+crcSize &&
		(o.Entries == 0 || o.Errors != 0 || len(o.Frame) >= headerSize+crcSize)
}

// maxChain bounds the work for one frame. A longer chain must have empty buffers in it.
const maxChain = MaxFrame + crcSize

// beginTransmit starts on the ring's next frame, if there is one and the transmitter is free.
func (b *Board) beginTransmit() {
	if !b.s.Running || b.sent.Pending() {
		return
	}
	out := &b.s.Outgoing
	if b.gather(out); out.Entries == 0 {
		return
	}
	if out.Errors == 0 {
		b.complete(out)
	}
	b.sent.At(b.occupy(max(len(out.Frame), out.Entries), false))
}

// gather reads a chain of buffers.
func (b *Board) gather(out *Outgoing) {
	*out = Outgoing{Frame: out.Frame[:0]}
	for {
		d, ours := b.descriptor(&b.s.Transmit, out.Entries)
		if !ours || out.Entries == maxChain || out.Entries > 0 && d.flags&frameStart != 0 { // the chain has no end
			out.Errors |= lengthError
			return
		}
		switch n := len(out.Frame); {
		case out.Entries == 0 && d.flags&frameStart == 0, n+d.size > MaxFrame+crcSize:
			out.Errors |= lengthError
		default:
			out.Frame = slices.Grow(out.Frame, d.size)[:n+d.size]
			out.Errors |= bitIf(b.bus.Fetch(d.buffer, out.Frame[n:]) < d.size, busTimeOut)
		}
		if out.Entries++; d.flags&frameEnd != 0 {
			return
		}
	}
}

// complete checks a frame's length, and adds its source, its padding and its CRC.
func (b *Board) complete(out *Outgoing) {
	mode, size, least := b.s.Mode, len(out.Frame), MinFrame
	if mode&driverCRC != 0 {
		size -= crcSize
	}
	pad := mode&padFrames != 0 && mode&driverCRC == 0
	if pad || mode&loopBack != 0 {
		least = headerSize
	}
	if size < least || size > MaxFrame {
		out.Errors = lengthError
		return
	}
	copy(source(out.Frame), b.s.Physical[:])
	if pad {
		out.Frame = padded(out.Frame)
	}
	if mode&driverCRC == 0 {
		out.Frame = withCRC(out.Frame)
	}
}

func (b *Board) finishTransmit() {
	out, ring := &b.s.Outgoing, &b.s.Transmit
	if out.Entries == 0 {
		return
	}
	var match uint16
	if out.Errors == 0 {
		match = bitIf(b.named(destination(out.Frame)), matched)
		b.send(out.Frame)
	} else {
		b.s.Counters.abort(out.Errors)
	}
	for ; out.Entries > 0; out.Entries-- {
		d, ours := b.descriptor(ring, 0)
		if !ours { // the driver has taken it back, or its map has gone
			out.Entries = 0
			break
		}
		last := out.Entries == 1
		b.release(ring, d, d.flags&(frameStart|frameEnd)|bitIf(last, match), bitIf(last, out.Errors))
	}
	b.signal(transmitted)
	b.beginTransmit()
}

// send puts a frame with its CRC on the wire, where the board itself may hear it.
func (b *Board) send(whole []byte) {
	frame := whole[:len(whole)-crcSize]
	bad := b.s.Mode&driverCRC != 0 && crc32.ChecksumIEEE(frame) != binary.LittleEndian.Uint32(whole[len(frame):])
	b.s.Counters.Sent.count(frame)
	if b.s.Mode&loopBack == 0 && !bad { // no other station would take a bad one
		b.port.Send(frame)
	}
	if b.s.Mode&halfDuplex == 0 && b.accepts(destination(frame)) {
		b.hold(Incoming{slices.Clone(whole), bad})
	}
}
