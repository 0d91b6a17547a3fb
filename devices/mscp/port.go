package mscp

import (
	"encoding/binary"
	"slices"

	"github.com/vax11/vax11/sbi"
	"github.com/vax11/vax11/uba"
)

// The registers, by offset.
const (
	regIP = 0 // writing initialises; reading starts a poll of the command ring
	regSA = 2 // status, and the dialogue of initialisation
)

const (
	saError = 1 << 15
	saStep1 = 1 << 11 // steps 2 to 4 are the next bits up

	saDiagnostics = 1 << 8 // in step 1: the wrap and poll tests are there

	// What the host writes in each step.
	step1Valid     = 1 << 15
	step1Wrap      = 1 << 14
	step1Interrupt = 1 << 7
	step1Vector    = 0x7F
	step2Purge     = 1 << 0
	step3PollTest  = 1 << 15
	step4Go        = 1 << 0
)

// Fatal errors, as SA reports them.
const (
	fatalPacketRead  = 1
	fatalPacketWrite = 2
	fatalRingRead    = 6
	fatalRingWrite   = 7
	fatalConnection  = 14
	fatalProtocol    = 20
	fatalPollTest    = 21
)

const (
	// stepTime is long enough for a driver to note which step it has started.
	stepTime = 500 * sbi.Microsecond
	// packetTime is what the controller spends on each packet.
	packetTime = 200 * sbi.Microsecond
)

// Phase is how far initialisation has gone.
type Phase uint8

// The phases.
const (
	step1 Phase = iota
	step2
	step3
	step4
	running
	wrapping
	pollTestWrite // waiting for a write of zero to SA
	pollTestRead  // and then for a read of IP
	failed
)

// PortState is a controller's own part of State.
type PortState struct {
	Phase   Phase
	SA      uint16
	Written uint16 // to SA, and not yet acted on
	Setup   uint16 // what the host wrote in step 1
	Purges  bool   // the host has set aside words for purge requests

	Commands, Responses Ring
	Polling             bool
	Outbox              []Message
	Retries             uint8 // how often the response ring has been found full
	Credits             uint8 // permits to send a command, not yet granted to the host
	Flags               uint16
	LogSequence         uint16
}

// Reset implements uba.Device. Commands in progress are forgotten.
func (c *controller) Reset() {
	c.stop()
	c.s = PortState{SA: saStep1 | saDiagnostics}
	c.interrupt.Set(false)
}

func (c *controller) stop() {
	c.work.Cancel()
	for _, u := range c.units {
		u.reset()
	}
}

func (c *controller) fatal(code uint16) {
	c.stop()
	c.s = PortState{Phase: failed, SA: saError | code, Setup: c.s.Setup}
	c.raiseInterrupt()
}

func (c *controller) raiseInterrupt() {
	if c.s.Setup&step1Vector != 0 {
		c.interrupt.Set(true)
	}
}

func (c *controller) scheduleWork() {
	if t := c.adaptor.Now() + packetTime; t < c.work.Due() {
		c.work.At(t)
	}
}

// Peek implements uba.Device.
func (c *controller) Peek(off uba.Addr) uint16 {
	if off == regSA {
		return c.s.SA
	}
	return 0
}

// Steady implements uba.SteadyDevice.
func (c *controller) Steady(off uba.Addr) bool { return off == regSA }

// Read implements uba.Device.
func (c *controller) Read(off uba.Addr) uint16 {
	switch s := &c.s; {
	case off == regIP && s.Phase == pollTestRead:
		c.clearRings()
	case off == regIP && s.Phase == running:
		s.Polling, s.Retries = true, 0
		c.scheduleWork()
	case s.Retries > 0: // the host is awake, and may be about to empty the ring
		s.Retries = 0
		c.scheduleWork()
	}
	return c.Peek(off)
}

// Write implements uba.Device.
func (c *controller) Write(off uba.Addr, v uint16, _ uba.Lanes) {
	switch s := &c.s; {
	case off == regIP:
		c.Reset()
	case s.Phase <= step3:
		s.Written = v
		c.work.After(stepTime)
	case s.Phase == step4 && v&step4Go != 0:
		// Drivers start their first command in the next few instructions, so this step has no delay.
		s.Phase, s.SA, s.Credits = running, 0, creditsFor(s.Responses.Size)-1
	case s.Phase == wrapping:
		s.SA = v
	case s.Phase == pollTestWrite && v == 0:
		s.Phase = pollTestRead
	case s.Phase == pollTestWrite:
		c.fatal(fatalPollTest)
	}
}

func (c *controller) run() {
	switch s, v := &c.s, c.s.Written; {
	case s.Phase == running:
		c.exchange()
	case s.Phase == step1 && v&step1Valid == 0:
	case s.Phase == step1 && v&step1Wrap != 0:
		s.Phase, s.SA = wrapping, v
	case s.Phase == step1:
		s.Setup = v
		s.Commands.Size, s.Responses.Size = 1<<(v>>11&7), 1<<(v>>8&7)
		c.interrupt.SetVector(uba.Vector(v&step1Vector) * 4)
		c.enter(step2, v>>8)
	case s.Phase == step2:
		s.Responses.Base, s.Purges = uba.Addr(v&^step2Purge), v&step2Purge != 0
		c.enter(step3, s.Setup&0xFF)
	case s.Phase == step3:
		s.Responses.Base |= uba.Addr(v) << 16 & uba.AddrMask
		s.Commands.Base = s.Responses.slot(s.Responses.Size)
		if v&step3PollTest != 0 {
			s.Phase, s.SA = pollTestWrite, 0
		} else {
			c.clearRings()
		}
	}
}

func (c *controller) enter(step Phase, data uint16) {
	c.s.Phase, c.s.SA = step, saStep1<<step|data
	if c.s.Setup&step1Interrupt != 0 {
		c.raiseInterrupt()
	}
}

// clearRings ends step 3 by zeroing the rings and the words before them.
func (c *controller) clearRings() {
	s := &c.s
	header := commandFlag
	if s.Purges {
		header = purgeWords
	}
	area := make([]byte, int(header)+4*(int(s.Responses.Size)+int(s.Commands.Size)))
	if m := c.model; c.dma(c.adaptor.Store, s.Responses.Base-header, area, fatalRingWrite) {
		c.enter(step4, uint16(m.port)<<4|uint16(m.microcode))
	}
}

// dma moves a ring entry or a packet, by adaptor.Fetch or Store. If that fails,
// the controller stops with a fatal error code.
func (c *controller) dma(move func(uba.Addr, []byte) int, ua uba.Addr, p []byte, code uint16) bool {
	ok := move(ua, p) == len(p)
	if !ok {
		c.fatal(code)
	}
	return ok
}

var le = binary.LittleEndian

func (s *PortState) valid() bool {
	tooLong := func(m Message) bool { return m.Length > packetSize }
	return s.Phase <= failed && s.Retries <= maxRetries && len(s.Outbox) <= maxOutbox && !slices.ContainsFunc(s.Outbox, tooLong) &&
		(s.Phase == step1 || s.Phase == wrapping || s.Phase == failed || s.Commands.valid() && s.Responses.valid())
}
