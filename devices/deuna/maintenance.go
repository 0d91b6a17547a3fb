package deuna

import (
	"encoding/binary"
	"slices"

	"github.com/vax11/vax11/uba"
)

// This file is what the board answers by itself, even before a driver has started it.

const (
	loopProtocol    = 0x9000 // the loop test of the Ethernet specification
	consoleProtocol = 0x6002 // the remote console of DEC's Maintenance Operation Protocol

	loopForward         = 2
	requestID, systemID = 5, 7
)

// loadAssistants is the group that a board asks for a system to boot.
var loadAssistants = MAC{0xAB, 0, 0, 1, 0, 0}

// Identity is the part of the board's system ID that the driver supplies.
type Identity struct {
	Verification [8]byte // the password for a remote boot
	Parameters   []byte  // follow the board's own in the message
}

// The data block of readIdentity and writeIdentity, in bytes.
const (
	identityMessage    = 22 // where the message begins, from its protocol on
	identityParameters = 54
	maxIdentity        = 200
	maxParameters      = maxIdentity - identityParameters
)

// maintain reports whether a frame was for the board itself, and answers it if so.
func (b *Board) maintain(frame []byte) bool {
	if b.s.Mode&noMaintenance != 0 || destination(frame) != b.s.Physical {
		return false
	}
	switch data := frame[headerSize:]; protocol(frame) {
	case loopProtocol:
		const forwardSize = 8 // the function, and the address to forward to
		skip := int(word(data, 0))
		step := data[min(2+skip, len(data)):]
		if len(step) < forwardSize || word(step, 0) != loopForward || MAC(step[2:]).IsMulticast() {
			return false
		}
		binary.LittleEndian.PutUint16(data, uint16(skip+forwardSize))
		b.answer(frame, step[2:forwardSize], frame[12:])
		return true
	case consoleProtocol:
		if data[2] == requestID {
			b.answer(frame, source(frame), b.systemID(word(data, 2)))
			return true
		}
	}
	return false
}

// answer sends a message, which begins with its protocol.
func (b *Board) answer(request, to, message []byte) {
	frame := padded(slices.Concat(to, b.s.Physical[:], message))
	b.s.Counters.Received.count(request)
	b.s.Counters.Sent.count(frame)
	b.port.Send(frame)
}

func (b *Board) systemID(receipt uint16) []byte {
	const deviceCode, loopAndPrimaryLoader = 1, 5
	field := func(kind byte, value ...byte) []byte { return append([]byte{kind, 0, byte(len(value))}, value...) }
	body := slices.Concat(
		appendWords(nil, systemID, receipt),
		field(1, 3, 0, 0), // the protocol's version
		field(2, loopAndPrimaryLoader, 0),
		field(7, b.s.Default[:]...),
		field(100, deviceCode),
		b.s.Identity.Parameters,
	)
	return append(appendWords(binary.BigEndian.AppendUint16(nil, consoleProtocol), uint16(len(body))), body...)
}

func (b *Board) readIdentity(to uba.Addr, words int) error {
	if 2*words > maxIdentity {
		return errFunction
	}
	block := make([]byte, maxIdentity)
	copy(block, b.s.Identity.Verification[:])
	copy(block[identityMessage:], b.systemID(0))
	return b.store(to, block[:2*words])
}

func (b *Board) writeIdentity(from uba.Addr, words int) error {
	if 2*words > maxIdentity {
		return errFunction
	}
	block, err := b.fetch(from, 2*words)
	if err == nil {
		copy(b.s.Identity.Verification[:], block)
		b.s.Identity.Parameters = block[min(identityParameters, len(block)):]
	}
	return err
}
