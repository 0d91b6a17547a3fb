package mscp

import (
	"slices"

	"github.com/vax11/vax11/uba"
)

// The host keeps some words just before the rings, for the controller to say why it has
// interrupted. These are their distances back from the first ring.
const (
	responseFlag uba.Addr = 2
	commandFlag  uba.Addr = 4
	purgeWords   uba.Addr = 8
)

// An entry of a ring is the address of a packet, and these flags.
const (
	entryOwned = 1 << 31 // by the controller
	entryFlag  = 1 << 30 // from the host: interrupt if this ends its wait
)

// The envelope is the four bytes before a packet: length, credits and kind, connection.
const (
	envelopeSize = 4

	kindSequential = 0x00
	kindDatagram   = 0x10
	kindMask       = 0xF0

	connectionDisk       = 0
	connectionTape       = 1
	connectionDiagnostic = 2
)

const (
	// maxCommands is the most commands that the controller holds, even if the host ignores its credits.
	maxCommands = 32
	// maxOutbox has room for a reply to each command, and as many attention and log messages.
	maxOutbox = 2 * maxCommands
	// A full response ring is polled maxRetries times, at doubling intervals, which takes some seconds.
	// Polling starts again when the host next reads a register.
	maxRetries = 15
)

// creditsFor returns how many commands the host may have outstanding. With no
// more than its response ring holds, an answer never has to wait.
func creditsFor(responses uint8) uint8 { return min(max(responses, 4), 15) }

// Ring is a ring of entries in the host's memory.
type Ring struct {
	Base       uba.Addr
	Size, Next uint8
}

func (r *Ring) slot(i uint8) uba.Addr { return r.Base + 4*uba.Addr(i) }
func (r *Ring) valid() bool           { return r.Next < r.Size && r.Size <= 128 }

// Message is a packet on its way to the host.
type Message struct {
	Packet           Packet
	Length           uint8
	Kind, Connection uint8
}

// entry returns entry i of a ring if the controller owns it.
func (c *controller) entry(r *Ring, i uint8) (uint32, bool) {
	var p [4]byte
	ok := c.dma(c.adaptor.Fetch, r.slot(i), p[:], fatalRingRead)
	entry := le.Uint32(p[:])
	return entry, ok && entry&entryOwned != 0
}

// release gives a ring's next entry back to the host. If we also own the one before it, the command
// ring was full or the response ring empty, so the host may be waiting for an interrupt.
func (c *controller) release(r *Ring, entry uint32, flag uba.Addr) bool {
	_, awaited := c.entry(r, (r.Next+r.Size-1)%r.Size)
	var p [4]byte
	le.PutUint32(p[:], entry&^entryOwned|entryFlag)
	if c.s.Phase != running || !c.dma(c.adaptor.Store, r.slot(r.Next), p[:], fatalRingWrite) {
		return false
	}
	r.Next = (r.Next + 1) % r.Size
	if awaited && entry&entryFlag != 0 {
		if !c.dma(c.adaptor.Store, c.s.Responses.Base-flag, []byte{1, 0}, fatalRingWrite) {
			return false
		}
		c.raiseInterrupt()
	}
	return true
}

func envelopeOf(entry uint32) uba.Addr { return uba.Addr(entry)&^1 - envelopeSize }

// exchange takes one command, and delivers what messages it can.
func (c *controller) exchange() {
	if c.s.Polling && c.outstanding() < maxCommands {
		c.takeCommand()
	}
	c.deliver()
}

func (c *controller) outstanding() int {
	n := len(c.s.Outbox)
	for _, u := range c.units {
		n += len(*u.queue)
	}
	return n
}

func (c *controller) takeCommand() {
	ring := &c.s.Commands
	entry, owned := c.entry(ring, ring.Next)
	if !owned {
		c.s.Polling = false
		return
	}
	// Drivers often leave the length unset, so we read as much as the longest command.
	var p [envelopeSize + commandSize]byte
	if !c.dma(c.adaptor.Fetch, envelopeOf(entry), p[:], fatalPacketRead) || !c.release(ring, entry, commandFlag) {
		return
	}
	var command Packet
	copy(command[:], p[envelopeSize:])
	switch kind, connection := p[2]&kindMask, p[3]; {
	case kind != kindSequential:
		c.fatal(fatalProtocol)
	case connection == c.class.connection:
		c.command(&command)
	case connection == connectionDiagnostic:
		m := command.invalid(offOpcode)
		m.Connection = connection
		c.s.Outbox = append(c.s.Outbox, m)
	default:
		c.fatal(fatalConnection)
	}
}

// send queues a message. A reply is always queued, but other messages are dropped if too many wait.
func (c *controller) send(m Message) {
	if len(c.s.Outbox) < maxCommands || m.isEnd() {
		m.Connection = c.class.connection
		c.s.Outbox = append(c.s.Outbox, m)
	}
}

func (m *Message) isEnd() bool { return m.Kind == kindSequential && m.Packet[offOpcode]&opEnd != 0 }

// deliver moves messages from the outbox to the response ring, and schedules any work that remains.
func (c *controller) deliver() {
	s := &c.s
	for s.Phase == running && len(s.Outbox) > 0 && c.post(&s.Outbox[0]) {
		s.Outbox, s.Retries = slices.Delete(s.Outbox, 0, 1), 0
	}
	switch {
	case s.Polling && c.outstanding() < maxCommands:
		c.scheduleWork()
	case len(s.Outbox) > 0 && s.Retries < maxRetries:
		c.work.After(packetTime << s.Retries)
		s.Retries++
	}
}

func (c *controller) post(m *Message) bool {
	ring := &c.s.Responses
	entry, owned := c.entry(ring, ring.Next)
	if !owned {
		return false
	}
	p := [envelopeSize + packetSize]byte{m.Length, 0, m.Kind, m.Connection}
	if m.isEnd() {
		p[2] |= 1 + c.s.Credits&15
		c.s.Credits = 0
	}
	copy(p[envelopeSize:], m.Packet[:])
	return c.dma(c.adaptor.Store, envelopeOf(entry), p[:envelopeSize+m.Length], fatalPacketWrite) && c.release(ring, entry, responseFlag)
}
