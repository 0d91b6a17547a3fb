package terminal

import (
	"bytes"
	"unicode"

	"github.com/vax11/vax11/devices/dz11"
	"github.com/vax11/vax11/devices/serial"
	"github.com/vax11/vax11/guest/typist"
	"github.com/vax11/vax11/sbi"
)

// A caller who has closed its sending half may still be waiting for the answer.
// Its call ends after this many ticks of silence.
const (
	lingerTicks     = 50
	busyLingerTicks = 1000 // on a raw line, if the guest is at work
)

// closedTicks is how long piped text waits for its line to open. It allows for a slow boot.
const closedTicks = 60_000

// maxPrompt bounds the unfinished line that is kept for the next caller.
const maxPrompt = 160

// LineState is what a snapshot keeps of a line.
type LineState struct {
	// Used is set from a caller's first key until its session is known to be
	// over. Until then there may be a shell on the line.
	Used bool
	// Modem is set once the guest has raised DTR. Without it a line is open
	// whenever its receiver is on.
	Modem  bool
	Prompt []byte
}

// line is the far end of one DZ11 line. It belongs to the machine's goroutine.
type line struct {
	LineState
	modem
	session

	server    *Server
	board     *dz11.Board
	number    int // on the board
	dedicated bool
	dialler   *dialler // nil unless the line calls out
	loans     int
	typing    bool // a loan's keys are going in
	awaited   bool // a caller is waiting for this line and no other

	input          serial.Input
	output         []byte
	in, out        throttle
	received, sent int64
}

// session is the state of a line's current call.
type session struct {
	call     *call
	ended    bool // the call's input has all been queued
	silence  int  // ticks since a character went either way
	wasIdle  bool // the guest has been idle since the last character
	printing bool // there has been output since the last tick
	traffic  bool // a character has gone either way
	afterCR  bool

	// A guest that honours carrier opens the line only after the call begins, and flushes its input as
	// it sets its modes. So holdInput keeps a raw call's input back until the guest has noticed the
	// call, and is then idle or has had settleTicks.
	holdInput bool
	settling  int

	text      []byte // piped, and not yet typed
	typist    typist.Typist
	closedFor int // ticks in which the guest was not listening
}

// Receive implements dz11.Port.
func (l *line) Receive() (serial.Char, bool) {
	if l.holdInput || !l.input.Ready() || !l.in.ready(l.server.wake) {
		return 0, false
	}
	if !l.typing {
		l.Used, l.dtrDropped = true, false
	}
	l.silence, l.wasIdle, l.traffic = 0, false, true
	l.received++
	l.countCharTime(&l.in)
	return l.input.Next()
}

func (l *line) countCharTime(t *throttle) {
	if l.server.byHostClock {
		t.add(l.board.Parameters(l.number).CharTime().Duration())
	}
}

// Ready implements dz11.Port.
func (l *line) Ready() bool { return l.hasRoom() && l.out.ready(l.server.wake) }

// hasRoom reports whether the line can take more output. With no caller the output is discarded, as
// it would be on a wire, unless a caller is waiting for this line or it is about to have a call.
func (l *line) hasRoom() bool {
	if l.call == nil {
		return !l.awaited && !l.dialler.holdsOutput()
	}
	return int64(len(l.output))+l.call.out.Backlog() < outputLimit
}

// Transmit implements dz11.Port.
func (l *line) Transmit(c serial.Char) {
	l.sent++
	l.printedSinceDTR = true
	l.countCharTime(&l.out)
	if c == serial.Break {
		if l.call != nil && l.call.endpoint.usesTelnet() {
			l.output = append(l.output, iac, cmdBreak)
		}
		return
	}
	b := byte(c)
	l.trackPrompt(b & 0x7F)
	if l.call == nil {
		return
	}
	l.input.Printed(b)
	l.typist.Printed(b)
	l.printing, l.wasIdle, l.traffic = true, false, true
	if !l.call.endpoint.EightBit {
		b &= 0x7F // getty computes parity even on an eight-bit line
	}
	if !l.call.endpoint.usesTelnet() {
		l.output = append(l.output, b)
	} else {
		l.output = appendData(l.output, b, l.afterCR && !l.call.binary.Load())
		l.afterCR = b == '\r'
	}
}

func (l *line) trackPrompt(b byte) {
	switch {
	case b == '\n' || b == '\r':
		l.Prompt = l.Prompt[:0]
	case b != 0 && len(l.Prompt) < maxPrompt:
		l.Prompt = append(l.Prompt, b)
	}
}

// hasActiveCaller reports whether the line has a caller who shows no sign of leaving.
func (l *line) hasActiveCaller() bool { return l.call != nil && !l.call.inputClosed.Load() }

func (l *line) answer(c *call) {
	l.session = session{call: c, holdInput: c.endpoint.Raw}
	l.setCarrier(true)
	// A guest that ignores carrier has already printed its prompt, so repeat it. The tail of an earlier
	// file transfer is not a prompt, and would corrupt the next file.
	if !c.endpoint.Raw || !l.Used && !c.endpoint.Dial && !bytes.ContainsFunc(l.Prompt, unicode.IsControl) {
		c.send(l.Prompt)
	}
	for _, b := range l.Prompt {
		l.typist.Printed(b)
	}
}

// release ends the call, if there is one.
func (l *line) release() {
	c := l.call
	if c == nil {
		return
	}
	l.flush()
	if err := l.typist.Err(); err != nil {
		c.send([]byte("\r\n"))
		c.tell(err.Error())
	} else if l.unsent() {
		c.inputLost.Store(true)
	} else if c.piped.Load() {
		c.send([]byte(typist.Receipt))
	}
	if c.endpoint.Raw && l.traffic {
		l.Prompt = nil
	}
	c.hangUp()
	l.session = session{}
	l.input.Clear()
	l.dropCarrier()
}

// unsent reports whether some of the caller's input has not reached the guest.
func (l *line) unsent() bool { return l.input.Len() > 0 || len(l.text) > 0 || len(l.call.input) > 0 }

func (l *line) flush() {
	l.call.send(l.output)
	l.output = l.output[:0]
}

// exchange passes data to and from the call's goroutines.
func (l *line) exchange() {
	if l.call == nil && l.dialler != nil {
		l.dial()
	}
	if l.call == nil {
		return
	}
	l.flush()
	for !l.ended && l.input.Len()+len(l.text) < readSize && l.collect() {
	}
	switch {
	case l.call.piped.Load():
		l.typeText(false)
	case !l.carrier: // see finish
		if l.carrierSeen || l.carrierAge == pollTicks || l.awaited {
			l.release()
		}
	case l.ended && l.input.Len() == 0 && l.lingerExpired():
		l.finish()
	}
}

// finish ends a call that has no more input or output. After a file transfer it only drops carrier,
// and keeps the line until the guest has seen that. Otherwise the hang-up would cut off the next
// transfer.
func (l *line) finish() {
	if l.call.endpoint.forFiles() && l.carrierSeen && !l.awaited {
		l.setCarrier(false)
	} else {
		l.release()
	}
}

// collect takes a piece of the call's input, and reports whether there was one.
func (l *line) collect() bool {
	select {
	case chars, ok := <-l.call.input:
		l.ended = !ok
		if l.call.piped.Load() {
			l.text = append(l.text, bytesOf(chars)...)
			return true
		}
		for _, c := range chars {
			if l.call.endpoint.EightBit || c == serial.Break {
				l.enter(c)
			} else if key, ok := typist.ASCII(byte(c)); ok {
				l.enter(serial.Char(key))
			}
		}
		return true
	default:
		return false
	}
}

func (l *line) enter(c serial.Char) {
	switch raw := l.call.endpoint.Raw; {
	case raw && (c == 0 || c > unicode.MaxASCII): // this is binary data, not typing
		l.input.SetBinary()
	case !raw && c != serial.Break && l.server.MapKey != nil:
		c = serial.Char(l.server.MapKey(byte(c)))
	}
	l.input.Add(c)
}

// lingerExpired reports whether a caller who has closed its input has had long enough to get the
// guest's reply.
func (l *line) lingerExpired() bool {
	switch {
	case l.awaited, !l.Used && !l.dedicated: // someone who leaves without a word has nothing to wait for
		return true
	case l.call.inputLost.Load(): // it has been hung up on already
		return true
	case !l.call.endpoint.Raw:
		return l.silence >= lingerTicks
	case !l.traffic: // a caller wants to receive a file, but one whom we called has hung up
		return l.dialler != nil
	}
	return l.silence >= lingerTicks && l.wasIdle || l.silence >= busyLingerTicks
}

// inputDelivered reports whether the guest's driver has taken all that was typed, and has room to
// print.
func (l *line) inputDelivered() bool {
	return l.input.Len() == 0 && !l.board.HasInput(l.number) && l.Ready()
}

// typeText types the next line of piped text if its time has come, and ends the call after the last.
func (l *line) typeText(idle bool) {
	guest := l.server.Guest()
	if guest.ShutDown {
		l.typist.Closed()
		l.release()
		return
	}
	if !l.inputDelivered() {
		return
	}
	guest.Idle = idle
	var keys []byte
	if l.open() { // a dedicated line is answered even during a boot
		keys = l.typist.Next(guest, l.text)
	}
	l.text = l.text[len(keys):]
	for _, key := range keys {
		l.enter(serial.Char(key))
	}
	finished := l.ended && !l.unsent() && l.typist.Finished(guest)
	if finished || l.typist.Err() != nil || l.call.writeFailed() || l.closedFor > closedTicks {
		l.release()
	}
}

// idle is called when the guest has nothing to do until the next tick.
func (l *line) idle() {
	l.wasIdle = true
	l.holdInput = l.holdInput && !l.callNoticed()
	if l.call != nil && l.call.piped.Load() {
		l.typeText(true)
	}
	if l.hasRoom() {
		l.input.Idle()
	}
}

// pace counts a tick, and lets more input in. If the guest is blocked on output that the caller is
// not reading, it would lose that input, so none enters.
func (l *line) pace(now sbi.Cycle) {
	if l.hasRoom() || l.printing {
		l.input.Tick(now, l.rate())
	}
	if l.call == nil {
		return
	}
	if l.holdInput && l.callNoticed() {
		l.settling++
		l.holdInput = l.settling < settleTicks
	}
	if !l.open() {
		l.closedFor++
	} else if l.inputDelivered() {
		l.typist.Tick()
	}
	l.silence = min(l.silence+1, busyLingerTicks)
	if !l.call.writeFailed() && (l.printing || !l.Ready()) {
		l.silence = 0
	}
	l.printing = false
}

func (l *line) rate() serial.Rate {
	switch {
	case l.call == nil || !l.call.endpoint.Raw:
		return serial.Typing
	case l.server.timed:
		return serial.Wire
	}
	return serial.Transfer
}
