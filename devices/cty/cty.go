// Package cty is the four processor registers through which a VAX program
// talks to the console: RXCS, RXDB, TXCS and TXDB.
//
// Bits 11:8 of the data registers choose a channel: the terminal, the floppy
// drive, the console's memory, or a request of the console itself.
//
// The terminal has a baud rate in guest time. A character is printed when it is
// written, so one written too soon is not lost. Input waits in a queue and never
// overruns. Line errors and the BREAK key are not modelled.
package cty

import (
	"errors"
	"slices"

	"github.com/vax11/vax11/cpu/ipr"
	"github.com/vax11/vax11/devices/serial"
	"github.com/vax11/vax11/sbi"
)

// DefaultBaud is the terminal's speed unless another is chosen.
const DefaultBaud = 9600

const (
	csrEnable = 0x40
	csrReady  = 0x80 // in RXCS, "done"

	level          sbi.IPL    = 0x14
	receiveVector  sbi.Vector = 0xF8
	transmitVector sbi.Vector = 0xFC

	// serviceTime is how long the LSI-11 takes to handle a byte on any channel but the terminal's.
	serviceTime = 100 * sbi.Microsecond
	// maxReplies limits the queue of replies, in case a program never reads them.
	maxReplies = 256
)

// Channel is where a byte comes from or goes to.
type Channel uint8

// The channels.
const (
	Terminal      Channel = 0x0
	FloppyData    Channel = 0x1
	FloppyStatus  Channel = 0x2
	Memory        Channel = 0x3
	FloppyCommand Channel = 0x9
	Requests      Channel = 0xF
)

// Request is a byte on the channel Requests.
type Request uint8

// What a program can ask.
const (
	ProgramDone Request = 1 + iota
	Reboot
	ClearWarmStart
	ClearColdStart
)

// Console is the LSI-11's side of the registers.
type Console interface {
	Print(b byte)
	Request(r Request)
	// Memory returns a byte of the area that the console shares with programs.
	Memory(offset uint8) byte
}

// Floppy takes the bytes of the floppy's channels, and answers with Port.Reply.
type Floppy interface {
	Command(b byte)
	Data(b byte)
}

// Datum is the contents of a data register.
type Datum struct {
	Channel Channel
	Byte    byte
}

// State is the registers in a snapshot.
type State struct {
	RXCS, TXCS uint32
	RXDB       Datum
	Replies    []Datum // on their way to RXDB, ahead of any key
	Input      serial.State
}

// Port is the registers.
type Port struct {
	console  Console
	floppy   Floppy
	clock    *sbi.Clock
	charTime sbi.Cycle

	receiver, transmitter direction
	rxdb                  Datum
	replies               []Datum
	input                 serial.Input
}

// direction is the control register, interrupt and event of the receiver or the transmitter.
type direction struct {
	csr   uint32
	line  *sbi.Line
	event *sbi.Event
}

// set changes a bit of the register. An interrupt is requested whenever ready and enable become set
// together, which is how a kernel restarts its output.
func (h *direction) set(bit uint32, on bool) {
	const both = csrReady | csrEnable
	before := h.csr
	if h.csr &^= bit; on {
		h.csr |= bit
	}
	if h.csr != before {
		h.line.Set(h.csr == both)
	}
}

func (h *direction) ready() bool { return h.csr&csrReady != 0 }

// New attaches the registers to the processor. A baud of 0 means DefaultBaud.
func New(bus *sbi.Bus, console Console, baud int) *Port {
	if baud <= 0 {
		baud = DefaultBaud
	}
	const bitsPerChar = 10
	p := &Port{console: console, clock: &bus.Clock, charTime: bitsPerChar * sbi.Second / sbi.Cycle(baud)}
	p.receiver = direction{0, bus.NewLine(level, receiveVector, nil), bus.Clock.NewEvent("console receive", p.receive)}
	p.transmitter = direction{csrReady, bus.NewLine(level, transmitVector, nil), bus.Clock.NewEvent("console transmit", func() {
		p.transmitter.set(csrReady, true)
	})}
	bus.AttachIPRs(p, ipr.RXCS, ipr.RXDB, ipr.TXCS, ipr.TXDB)
	return p
}

// Connect gives the floppy's channels to a drive.
func (p *Port) Connect(f Floppy) { p.floppy = f }

// Reset initialises the registers along with the processor. Keys that are waiting are kept.
func (p *Port) Reset() {
	p.receiver.set(csrEnable, false)
	p.transmitter.set(csrEnable, false)
	p.transmitter.set(csrReady, true)
	p.transmitter.event.Cancel()
	p.Withdraw()
}

// Type queues keys for the program.
func (p *Port) Type(keys []byte) {
	p.input.Type(keys)
	p.schedule()
}

// Waiting returns the number of keys that have not yet reached RXDB.
func (p *Port) Waiting() int { return p.input.Len() }

// Tick paces the keys; see serial.Input.
func (p *Port) Tick() {
	p.input.Tick(p.clock.Now(), serial.Typing)
	p.schedule()
}

// Idle says that only a tick or input can wake the program, and reports whether
// input is now on its way.
func (p *Port) Idle() bool {
	p.input.Idle()
	p.schedule()
	return p.receiver.event.Pending()
}

// Reply queues bytes for the program on a channel other than the terminal's.
func (p *Port) Reply(channel Channel, data ...byte) {
	for _, b := range data[:min(len(data), maxReplies-len(p.replies))] {
		p.replies = append(p.replies, Datum{channel, b})
	}
	p.schedule()
}

// Withdraw takes back the replies that the program has not read.
func (p *Port) Withdraw() {
	p.replies = nil
	if p.rxdb.Channel != Terminal {
		p.receiver.set(csrReady, false)
	}
	p.schedule()
}

// schedule starts the next byte on its way, if RXDB has room for it.
func (p *Port) schedule() {
	switch {
	case p.receiver.ready() || p.receiver.event.Pending():
	case len(p.replies) > 0:
		p.receiver.event.After(serviceTime)
	case p.input.Ready():
		p.receiver.event.After(p.charTime)
	}
}

func (p *Port) receive() {
	if len(p.replies) > 0 {
		p.rxdb, p.replies = p.replies[0], p.replies[1:]
	} else if key, ok := p.input.Next(); ok {
		p.rxdb = Datum{Terminal, byte(key)}
	} else {
		return
	}
	p.receiver.set(csrReady, true)
}

func (p *Port) transmit(d Datum) {
	delay := serviceTime
	switch {
	case d.Channel == Terminal:
		delay = p.charTime
		p.console.Print(d.Byte)
		p.input.Printed(d.Byte)
		p.schedule()
	case d.Channel == FloppyCommand && p.floppy != nil:
		p.floppy.Command(d.Byte)
	case d.Channel == FloppyData && p.floppy != nil:
		p.floppy.Data(d.Byte)
	case d.Channel == Memory:
		p.Reply(Memory, p.console.Memory(d.Byte))
	case d.Channel == Requests:
		p.console.Request(Request(d.Byte))
	}
	p.transmitter.set(csrReady, false)
	p.transmitter.event.After(delay)
}

// PeekIPR implements sbi.Registers.
func (p *Port) PeekIPR(r ipr.Number) (uint32, bool) {
	switch r {
	case ipr.RXCS:
		return p.receiver.csr, true
	case ipr.RXDB:
		return uint32(p.rxdb.Channel)<<8 | uint32(p.rxdb.Byte), true
	case ipr.TXCS:
		return p.transmitter.csr, true
	}
	return 0, false
}

// ReadIPR implements sbi.Registers.
func (p *Port) ReadIPR(r ipr.Number) (uint32, bool) {
	if r == ipr.RXDB {
		p.receiver.set(csrReady, false)
		p.schedule()
	}
	return p.PeekIPR(r)
}

// WriteIPR implements sbi.Registers.
func (p *Port) WriteIPR(r ipr.Number, v uint32) bool {
	switch r {
	case ipr.RXCS:
		p.receiver.set(csrEnable, v&csrEnable != 0)
	case ipr.TXCS:
		p.transmitter.set(csrEnable, v&csrEnable != 0)
	case ipr.TXDB:
		p.transmit(Datum{Channel(v >> 8 & 0xF), byte(v)})
	default:
		return false
	}
	return true
}

// Snapshot returns the registers' state.
func (p *Port) Snapshot() State {
	return State{p.receiver.csr, p.transmitter.csr, p.rxdb, slices.Clone(p.replies), p.input.Snapshot()}
}

// Restore takes a saved state.
func (p *Port) Restore(s State) error {
	if (s.RXCS|s.TXCS)&^(csrReady|csrEnable) != 0 || len(s.Replies) > maxReplies {
		return errors.New("impossible state of the console's registers")
	}
	if err := p.input.Restore(s.Input); err != nil {
		return err
	}
	p.receiver.csr, p.transmitter.csr, p.rxdb, p.replies = s.RXCS, s.TXCS, s.RXDB, slices.Clone(s.Replies)
	return nil
}
