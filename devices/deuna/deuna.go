// Package deuna is the DEUNA, DEC's Ethernet controller for the UNIBUS. It takes its commands from
// a block in memory, and moves frames through two rings of buffers there.
//
// Modelled: the port commands and their functions, chained buffers, the address filter with its
// multicast and promiscuous modes, the counters, internal loop-back, the board's own answers to loop
// tests and requests for its identity, and a half-duplex wire of 10 Mbit/s.
//
// Not modelled: collisions, booting over the network, the microcode and its memory, the identity
// that is broadcast every ten minutes, and the time that commands and the self-test take.
package deuna

import (
	"errors"
	"fmt"
	"slices"

	"github.com/vax11/vax11/formats/snapshot"
	"github.com/vax11/vax11/sbi"
	"github.com/vax11/vax11/uba"
)

// Where the first DEUNA is.
const (
	Address uba.Addr   = 0o774510
	Vector  uba.Vector = 0o120
)

// The registers, by offset.
const (
	regControl   = 0 // PCSR0
	regState     = 2 // PCSR1
	regBlockLow  = 4 // PCSR2 and PCSR3 take the address of the port control block
	regBlockHigh = 6
)

// The bits of PCSR0. Those of the high byte interrupt, and writing a one clears them.
const (
	statusError     = 1 << 15
	commandError    = 1 << 14
	received        = 1 << 13
	transmitted     = 1 << 12
	done            = 1 << 11
	noBuffer        = 1 << 10
	interruptCauses = 0xFF00
	summary         = 1 << 7
	interruptEnable = 1 << 6
	resetBoard      = 1 << 5
	commandMask     = 0xF
)

// The port commands. The other codes do nothing, and are done at once.
const (
	noCommand  = 0
	getBlock   = 1
	getCommand = 2
	selfTest   = 3
	start      = 4
	boot       = 5
	pollDemand = 8
	stop       = 15
)

// The bits of PCSR1.
const (
	stateReady      = 2
	stateRunning    = 3
	commandTimedOut = 1 << 7
)

// Port is the far end of the transceiver's cable. Its frames have no CRC. Neither method may block.
type Port interface {
	// Send must not keep the slice.
	Send(frame []byte)
	// Receive returns the next frame, which is then the board's, or nil if there is none.
	Receive() []byte
}

type unplugged struct{}

func (unplugged) Send([]byte)     {}
func (unplugged) Receive() []byte { return nil }

// State is a Board in a snapshot.
type State struct {
	// Default is the address in the board's ROM. It is saved because the guest remembers it.
	Default MAC

	Control           uint16 // PCSR0, without its summary bit
	Running, TimedOut bool
	Latch, Block      uba.Addr // PCSR2 and PCSR3, and what getBlock last took from them

	Mode       Mode
	Status     uint16
	Physical   MAC
	Multicast  []MAC
	LoadServer MAC
	Identity   Identity
	Counters   Counters
	Zeroed     sbi.Cycle // when the counters were

	Transmit, Receive Ring
	Outgoing          Outgoing
	Incoming          []Incoming
	Retries           int  // how often the first of them has found no buffer
	ToldNoBuffer      bool // since the last pollDemand
	WireFree          sbi.Cycle
}

// Board is a DEUNA. It implements devices.Device.
type Board struct {
	bus  *uba.Adaptor
	port Port
	s    State

	request       *uba.Request
	sent, arrived *sbi.Event
}

// New adds a DEUNA to a UNIBUS. With a nil port it is on an Ethernet of its own.
func New(bus *uba.Adaptor, address MAC, port Port) *Board {
	if port == nil {
		port = unplugged{}
	}
	b := &Board{bus: bus, port: port, s: State{Default: address}, request: bus.NewRequest(uba.BR5, Vector)}
	b.sent = bus.NewEvent("DEUNA transmit", b.finishTransmit)
	b.arrived = bus.NewEvent("DEUNA receive", b.finishReceive)
	bus.Attach(Address, 8, b)
	b.Reset()
	return b
}

// MAC returns the address in the board's ROM.
func (b *Board) MAC() MAC { return b.s.Default }

// Reset implements uba.Device.
func (b *Board) Reset() {
	b.halt()
	b.s = State{Default: b.s.Default, Physical: b.s.Default, LoadServer: loadAssistants, Zeroed: b.bus.Now()}
	b.signal(done)
}

// halt abandons the frames that are on their way in and out.
func (b *Board) halt() {
	b.sent.Cancel()
	b.arrived.Cancel()
	b.s.Running, b.s.Outgoing, b.s.Incoming, b.s.Retries = false, Outgoing{}, nil, 0
}

func (b *Board) signal(causes uint16) {
	b.s.Control |= causes
	b.request.Set(b.s.Control&interruptCauses != 0 && b.s.Control&interruptEnable != 0)
}

// Read implements uba.Device.
func (b *Board) Read(off uba.Addr) uint16 { return b.Peek(off) }

// Steady implements uba.SteadyDevice.
func (*Board) Steady(uba.Addr) bool { return true }

// Peek implements uba.Device.
func (b *Board) Peek(off uba.Addr) uint16 {
	switch s := &b.s; off {
	case regControl:
		return s.Control | bitIf(s.Control&interruptCauses != 0, summary)
	case regState:
		return stateReady | bitIf(s.Running, stateRunning) | bitIf(s.TimedOut, commandTimedOut)
	case regBlockLow:
		return uint16(s.Latch)
	default:
		return uint16(s.Latch >> 16)
	}
}

func bitIf(condition bool, bit uint16) uint16 {
	if condition {
		return bit
	}
	return 0
}

// Write implements uba.Device.
func (b *Board) Write(off uba.Addr, v uint16, lanes uba.Lanes) {
	switch low, high := b.Peek(regBlockLow), b.Peek(regBlockHigh); off {
	case regControl:
		b.s.Control &^= v & interruptCauses
		if lanes&uba.LowByte != 0 {
			b.writeCommand(v)
		}
		b.signal(0)
	case regBlockLow:
		b.s.Latch = address(lanes.Merge(low, v)&^1, high)
	case regBlockHigh:
		b.s.Latch = address(low, lanes.Merge(high, v))
	}
}

// address joins the two words in which the board is given every address.
func address(low, high uint16) uba.Addr { return uba.Addr(high&3)<<16 | uba.Addr(low) }

func (b *Board) writeCommand(v uint16) {
	switch s := &b.s; {
	case v&resetBoard != 0:
		b.Reset()
	case (v^s.Control)&interruptEnable != 0: // the interlock: such a write is not also a command
		s.Control = s.Control ^ interruptEnable | done
	default:
		s.Control = s.Control&^commandMask | v&commandMask
		b.signal(b.command(v & commandMask))
	}
}

// command carries out a port command, and returns the bit that reports it. It must be over at once:
// after "ifconfig down", 4.3BSD takes the reset's done bit for that of its next command.
func (b *Board) command(code uint16) uint16 {
	switch s := &b.s; code {
	case noCommand:
		return 0
	case getBlock:
		s.Block = s.Latch
	case getCommand:
		err := b.function()
		if s.TimedOut = errors.Is(err, errTimeOut); err != nil {
			return commandError
		}
	case selfTest:
		control := s.Control
		b.Reset()
		s.Control = control
	case start:
		if !s.Running {
			s.Running, s.Transmit.Next, s.Receive.Next = true, 0, 0
			b.beginTransmit()
		}
	case boot:
		s.TimedOut = false
		return commandError
	case pollDemand:
		s.ToldNoBuffer = false
		b.beginTransmit()
	case stop:
		b.halt()
	}
	return done
}

// Name implements devices.Device.
func (*Board) Name() string { return "XE0" }

// Describe implements devices.Device. A port that is a fmt.Stringer says where it leads.
func (b *Board) Describe() string {
	text := "DEUNA\t" + b.s.Default.String()
	if port, ok := b.port.(fmt.Stringer); ok {
		text += ", " + port.String()
	}
	return text
}

// State implements devices.Device.
func (b *Board) State() snapshot.State { return snapshot.Of(b.Snapshot, b.Restore) }

// Snapshot returns the board's state.
func (b *Board) Snapshot() State { return b.s.clone() }

// Restore takes a state that Snapshot returned.
func (b *Board) Restore(s State) error {
	badFrame := func(in Incoming) bool { return len(in.Frame) < headerSize+crcSize || len(in.Frame) > MaxFrame+crcSize }
	if !s.Transmit.valid() || !s.Receive.valid() || !s.Outgoing.valid(s.Transmit) ||
		len(s.Multicast) > maxMulticast || len(s.Identity.Parameters) > maxParameters ||
		len(s.Incoming) > maxIncoming || slices.ContainsFunc(s.Incoming, badFrame) ||
		s.WireFree < 0 || s.WireFree > b.bus.Now()+sbi.Second {
		return errors.New("the DEUNA is in an impossible state")
	}
	b.s = s.clone()
	return nil
}

// clone shares the bytes of incoming frames, which never change.
func (s State) clone() State {
	s.Multicast, s.Incoming, s.Outgoing.Frame = slices.Clone(s.Multicast), slices.Clone(s.Incoming), slices.Clone(s.Outgoing.Frame)
	s.Identity.Parameters = slices.Clone(s.Identity.Parameters)
	return s
}
