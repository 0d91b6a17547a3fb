package deuna

import (
	"errors"
	"slices"

	"github.com/vax11/vax11/uba"
)

// The functions of the port control block. It has four words: the function, and then either a
// value or the address and size of a data block.
const (
	noFunction      = 0o00
	readDefault     = 0o02
	alsoNoFunction  = 0o03
	readPhysical    = 0o04
	writePhysical   = 0o05
	readMulticast   = 0o06
	writeMulticast  = 0o07
	readRings       = 0o10
	writeRings      = 0o11
	readCounters    = 0o12
	clearCounters   = 0o13
	readMode        = 0o14
	writeMode       = 0o15
	readStatus      = 0o16
	clearStatus     = 0o17
	readIdentity    = 0o22
	writeIdentity   = 0o23
	readLoadServer  = 0o24
	writeLoadServer = 0o25
)

// Mode is the board's mode word.
type Mode uint16

const (
	halfDuplex    Mode = 1 << 0 // the board does not hear itself
	loopBack      Mode = 1 << 2 // it hears nothing else, and nothing else hears it
	driverCRC     Mode = 1 << 3
	noMaintenance Mode = 1 << 9
	padFrames     Mode = 1 << 12
	noChaining    Mode = 1 << 13
	allMulticast  Mode = 1 << 14
	promiscuous   Mode = 1 << 15
)

const maxMulticast = 10

var (
	errFunction = errors.New("the function or its arguments are wrong")
	errTimeOut  = errors.New("no memory answered")
)

// function carries out the port control block.
func (b *Board) function() error {
	s := &b.s
	block, err := b.fetch(s.Block, 8)
	if err != nil {
		return err
	}
	value, data := s.Block+2, address(word(block, 1), word(block, 2))
	switch code := word(block, 0); code {
	case noFunction, alsoNoFunction:
	case readDefault:
		return b.store(value, s.Default[:])
	case readPhysical:
		return b.store(value, s.Physical[:])
	case writePhysical:
		if MAC(block[2:]).IsMulticast() {
			return errFunction
		}
		s.Physical = MAC(block[2:])
	case readMulticast:
		return b.readMulticast(data, int(block[5]))
	case writeMulticast:
		return b.writeMulticast(data, int(block[5]))
	case readRings:
		return b.store(data, appendRing(appendRing(nil, s.Transmit), s.Receive))
	case writeRings:
		return b.writeRings(data)
	case readCounters, clearCounters:
		err = b.store(data, s.Counters.block(word(block, 3), b.bus.Now()-s.Zeroed))
		if err == nil && code == clearCounters {
			s.Counters, s.Zeroed = Counters{}, b.bus.Now()
		}
	case readMode:
		return b.store(value, appendWords(nil, uint16(s.Mode)))
	case writeMode:
		s.Mode = Mode(word(block, 1))
	case readStatus, clearStatus:
		err = b.store(value, appendWords(nil, s.Status, uint16(len(s.Multicast))<<8|maxMulticast, counterWords))
		if err == nil && code == clearStatus {
			s.Status = 0
		}
	case readIdentity:
		return b.readIdentity(data, int(word(block, 3)))
	case writeIdentity:
		return b.writeIdentity(data, int(word(block, 3)))
	case readLoadServer:
		return b.store(value, s.LoadServer[:])
	case writeLoadServer:
		s.LoadServer = MAC(block[2:])
	default:
		return errFunction
	}
	return err
}

func (b *Board) fetch(from uba.Addr, n int) ([]byte, error) {
	block := make([]byte, n)
	if b.bus.Fetch(from, block) < n {
		return nil, errTimeOut
	}
	return block, nil
}

func (b *Board) store(to uba.Addr, block []byte) error {
	if b.bus.Store(to, block) < len(block) {
		return errTimeOut
	}
	return nil
}

func (b *Board) readMulticast(to uba.Addr, room int) error {
	if room > maxMulticast {
		return errFunction
	}
	var block []byte
	for _, group := range b.s.Multicast[:min(room, len(b.s.Multicast))] {
		block = append(block, group[:]...)
	}
	return b.store(to, block)
}

func (b *Board) writeMulticast(from uba.Addr, count int) error {
	if count > maxMulticast {
		return errFunction
	}
	block, err := b.fetch(from, count*len(MAC{}))
	if err != nil {
		return err
	}
	b.s.Multicast = nil
	for group := range slices.Chunk(block, len(MAC{})) {
		b.s.Multicast = append(b.s.Multicast, MAC(group))
	}
	return nil
}

const ringFormatSize = 6

func appendRing(block []byte, r Ring) []byte {
	return appendWords(block, uint16(r.Base), uint16(r.EntrySize)<<8|uint16(r.Base>>16), uint16(r.Length))
}

func parseRing(block []byte) (r Ring, ok bool) {
	r = Ring{Base: address(word(block, 0), word(block, 1)), EntrySize: block[3], Length: int(word(block, 2))}
	return r, r.Base%2 == 0 && block[2]&^3 == 0
}

func (b *Board) writeRings(from uba.Addr) error {
	block, err := b.fetch(from, 2*ringFormatSize)
	if err != nil {
		return err
	}
	transmit, transmitOK := parseRing(block)
	receive, receiveOK := parseRing(block[ringFormatSize:])
	if b.s.Running || !transmitOK || !receiveOK || receive.Length < 2 {
		return errFunction
	}
	b.s.Transmit, b.s.Receive = transmit, receive
	return nil
}
