package deuna

import (
	"slices"

	"github.com/vax11/vax11/devices"
	"github.com/vax11/vax11/sbi"
)

// Incoming is a frame, with its CRC, that waits on the board for its turn on the wire.
type Incoming struct {
	Frame  []byte
	BadCRC bool
}

const (
	// maxIncoming is how many frames the board holds. The rest wait in the port.
	maxIncoming = 16
	// maxExamined bounds one call of Input, so that a flood for other stations cannot stop the machine.
	maxExamined = 512

	// Senders keep the host's time and not the guest's, so frames come in bursts that no real wire
	// would have. They wait this long for the driver to supply a buffer, and are then lost.
	retryInterval, maxRetries = sbi.Millisecond, 100
)

// Input implements devices.Device. It is the only place where frames enter the machine.
func (b *Board) Input(devices.Occasion) bool {
	before := len(b.s.Incoming)
	for range maxExamined {
		if len(b.s.Incoming) == maxIncoming {
			break
		}
		frame := b.port.Receive()
		if frame == nil {
			break
		}
		b.hear(frame)
	}
	return len(b.s.Incoming) > before
}

// hear pads a short frame, since a host's own interfaces leave that to hardware which is not there.
func (b *Board) hear(frame []byte) {
	if len(frame) < headerSize || len(frame) > MaxFrame || b.s.Mode&loopBack != 0 || !b.accepts(destination(frame)) {
		return
	}
	if frame = padded(frame); !b.maintain(frame) && b.s.Running {
		b.hold(Incoming{Frame: withCRC(frame)})
	}
}

func (b *Board) hold(in Incoming) {
	if len(b.s.Incoming) == maxIncoming {
		increase(&b.s.Counters.LostOnBoard, 1)
		return
	}
	b.s.Incoming = append(b.s.Incoming, in)
	b.beginReceive()
}

func (b *Board) beginReceive() {
	if len(b.s.Incoming) > 0 && !b.arrived.Pending() {
		b.arrived.At(b.occupy(len(b.s.Incoming[0].Frame), true))
	}
}

func (b *Board) finishReceive() {
	s := &b.s
	if len(s.Incoming) == 0 {
		return
	}
	switch first, ours := b.descriptor(&s.Receive, 0); {
	case ours:
		b.scatter(s.Incoming[0], first)
		s.Incoming, s.Retries = slices.Delete(s.Incoming, 0, 1), 0
		b.signal(received)
		b.beginReceive()
	case s.Retries < maxRetries:
		s.Retries++
		b.arrived.After(retryInterval)
	default: // Retries stays as it is, so no more frames wait until the driver has caught up
		increase(&s.Counters.LostNoBuffer, len(s.Incoming))
		b.signal(bitIf(!s.ToldNoBuffer, noBuffer))
		s.Incoming, s.ToldNoBuffer = nil, true
	}
}

// scatter writes a frame to a chain of buffers, and cuts it short if they run out.
func (b *Board) scatter(in Incoming, d descriptor) {
	ring, rest := &b.s.Receive, in.Frame
	var errors uint16
	for entries := 1; ; entries++ {
		n := min(d.size, len(rest))
		errors |= bitIf(b.bus.Store(d.buffer, rest[:n]) < n, busTimeOut)
		rest = rest[n:]
		flags := bitIf(entries == 1, frameStart)
		switch {
		case len(rest) == 0 || errors != 0:
		case b.s.Mode&noChaining != 0:
			errors |= notChained
		default:
			if next, ours := b.descriptor(ring, 1); ours && entries < maxChain {
				b.release(ring, d, flags, 0)
				d = next
				continue
			}
			errors |= lengthError
		}
		b.release(ring, d, flags|frameEnd|bitIf(in.BadCRC, crcError), errors|uint16(len(in.Frame)))
		b.s.Counters.receive(in, errors)
		return
	}
}
