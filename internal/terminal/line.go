package terminal

import (
	"bytes"
	"unicode"

	"github.com/vax11/vax11/devices/serial"
	"github.com/vax11/vax11/sbi"
)

// Guests poll carrier from their clocks, so these times are in delivered ticks.
const (
	// pollTicks is longer than any guest's poll: two seconds, at 100 Hz.
	pollTicks = 250
	// lingerTicks of silence end a call whose caller has closed its sending
	// half, and may still be waiting for the answer.
	lingerTicks = 50
)

// maxPrompt bounds the unfinished line that is kept for the next caller.
const maxPrompt = 160

// LineState is what a snapshot keeps of a line.
type LineState struct {
	// Used is set from a caller's first key until the guest hangs up by dropping
	// DTR. Until then there may be a shell on the line.
	Used bool
	// Modem is set once the guest has raised DTR. Without it a line is open
	// whenever its receiver is on.
	Modem  bool
	Prompt []byte
}

// line is the modem on one DZ11 line. It belongs to the machine's goroutine.
type line struct {
	LineState
	dedicated bool
	awaited   bool // a caller is waiting for this line and no other

	dtr, receiving bool
	carrier        bool
	age            int // ticks since carrier changed, up to pollTicks
	dtrAge         int // and since DTR did

	call     *call
	ended    bool // the call's input has all been queued
	input    serial.Input
	output   []byte
	silence  int  // ticks since a character went either way
	printing bool // there has been output since the last tick

	received, sent int64
}

// Carrier implements dz11.Port.
func (l *line) Carrier() bool { return l.carrier }

// Receive implements dz11.Port.
func (l *line) Receive() (serial.Char, bool) {
	c, ok := l.input.Next()
	if ok {
		l.Used, l.silence = true, 0
		l.received++
	}
	return c, ok
}

// Ready implements dz11.Port. With no caller, output is lost as it would be on a
// wire, unless there is about to be one.
func (l *line) Ready() bool {
	if l.call == nil {
		return !l.awaited
	}
	return int64(len(l.output))+l.call.backlog.Load() < outputLimit
}

// Transmit implements dz11.Port.
func (l *line) Transmit(c serial.Char) {
	l.sent++
	if c == serial.Break {
		if l.call != nil && !l.call.endpoint.Raw {
			l.output = append(l.output, iac, cmdBreak)
		}
		return
	}
	b := byte(c)
	l.remember(b & 0x7F)
	if l.call == nil {
		return
	}
	l.input.Printed(b)
	l.printing = true
	switch e := l.call.endpoint; {
	case !e.EightBit:
		b &= 0x7F // getty computes parity even on an eight-bit line
	case b == iac && !e.Raw:
		l.output = append(l.output, iac)
	}
	l.output = append(l.output, b)
}

func (l *line) remember(b byte) {
	switch {
	case b == '\n' || b == '\r':
		l.Prompt = l.Prompt[:0]
	case b != 0 && len(l.Prompt) < maxPrompt:
		l.Prompt = append(l.Prompt, b)
	}
}

// SetControl implements dz11.Port.
func (l *line) SetControl(dtr, receiving bool) {
	if l.dtr && !dtr {
		l.release()
		l.setCarrier(false)
		l.Used, l.Prompt = false, nil
	}
	if l.dtr != dtr {
		l.dtrAge = 0
	}
	l.dtr, l.receiving = dtr, receiving
	l.Modem = dtr || l.Modem && receiving
}

func (l *line) setCarrier(on bool) { l.carrier, l.age = on, 0 }

// open reports whether the guest is listening.
func (l *line) open() bool { return l.dtr || l.receiving && !l.Modem }

// busy reports whether the line has a caller who shows no sign of leaving.
func (l *line) busy() bool { return l.call != nil && !l.call.silent.Load() }

// resting reports whether the guest may not yet know that the last caller has gone.
func (l *line) resting() bool { return l.carrier || l.Used && l.age < pollTicks }

func (l *line) answer(c *call) {
	l.call, l.ended, l.silence = c, false, 0
	l.setCarrier(true)
	// A guest that ignores carrier has prompted already. The end of somebody's
	// file transfer is no prompt, and would spoil the next.
	if !c.endpoint.Raw || !l.Used && !bytes.ContainsFunc(l.Prompt, unicode.IsControl) {
		c.send(l.Prompt)
	}
}

// release ends the call, if there is one.
func (l *line) release() {
	if l.call == nil {
		return
	}
	l.flush()
	l.call.hangUp()
	l.call = nil
	l.input.Clear()
	l.dropCarrier()
}

// dropCarrier keeps carrier up after a short call until the guest has polled
// it. A guest that never saw the call would never hang up.
func (l *line) dropCarrier() {
	if l.carrier && l.call == nil && (!l.Used || l.age >= pollTicks) {
		l.setCarrier(false)
	}
}

func (l *line) flush() {
	l.call.send(l.output)
	l.output = l.output[:0]
}

// exchange passes data to and from the call's goroutines.
func (l *line) exchange(mapKey func(byte) byte) {
	if l.call == nil {
		return
	}
	l.flush()
	for !l.ended && l.input.Len() < readSize {
		select {
		case chars, ok := <-l.call.input:
			if mapKey != nil && !l.call.endpoint.Raw {
				mapKeys(chars, mapKey)
			}
			l.input.Add(chars...)
			l.ended = !ok
		default:
			return
		}
	}
	// Someone who leaves without a word has nothing to wait for.
	if l.ended && l.input.Len() == 0 && (l.silence >= lingerTicks || l.awaited || !l.Used && !l.dedicated) {
		l.release()
	}
}

func mapKeys(chars []serial.Char, mapKey func(byte) byte) {
	for i, c := range chars {
		if c != serial.Break {
			chars[i] = serial.Char(mapKey(byte(c)))
		}
	}
}

// pace lets more input in, unless the guest is stuck behind output that the
// caller is not reading: it would then lose that input.
func (l *line) pace(now sbi.Cycle) {
	if l.Ready() || l.printing {
		l.input.Tick(now)
	}
	l.silence = min(l.silence+1, lingerTicks)
	if l.call != nil && !l.call.deaf.Load() && (l.printing || !l.Ready()) {
		l.silence = 0
	}
	l.printing = false
}

func (l *line) tick() {
	l.age, l.dtrAge = min(l.age+1, pollTicks), min(l.dtrAge+1, pollTicks)
	l.dropCarrier()
}
