package terminal

import (
	"bytes"
	"slices"

	"github.com/vax11/vax11/devices/serial"
)

// Commands and options, from RFC 854, 856, 857 and 858.
const (
	cmdEndSub    = 240
	cmdBreak     = 243
	cmdInterrupt = 244
	cmdSub       = 250
	cmdWill      = 251
	cmdWont      = 252
	cmdDo        = 253
	cmdDont      = 254
	iac          = 255

	optBinary    = 0
	optEcho      = 1
	optNoGoAhead = 3
)

type telnetState uint8

const (
	inData telnetState = iota
	inCommand
	inOption
	inSub
	inSubCommand
)

// telnet is one end of a telnet connection. It answers a request about an
// option only once, so negotiation can neither loop nor flood.
type telnet struct {
	ours, theirs []byte // the options that each end may use
	// keyboard is set when the peer's Return key has to be made a lone CR.
	keyboard bool

	state   telnetState
	verb    byte
	afterCR bool
	binary  bool // the peer sends its data as it is
	said    map[[2]byte]bool
}

// newTelnetServer returns the line's end, and the bytes with which it asks for
// a character at a time and no local echo.
func newTelnetServer(eightBit bool) (*telnet, []byte) {
	t := &telnet{ours: []byte{optEcho, optNoGoAhead}, theirs: []byte{optNoGoAhead}, keyboard: true}
	if eightBit {
		t.ours, t.theirs = append(t.ours, optBinary), append(t.theirs, optBinary)
	}
	var opening []byte
	for _, option := range t.ours {
		opening = t.say(opening, cmdWill, option)
	}
	for _, option := range t.theirs {
		opening = t.say(opening, cmdDo, option)
	}
	return t, opening
}

func newTelnetClient() *telnet {
	return &telnet{ours: []byte{optNoGoAhead}, theirs: []byte{optEcho, optNoGoAhead, optBinary}}
}

func (t *telnet) say(out []byte, verb, option byte) []byte {
	if t.said[[2]byte{verb, option}] {
		return out
	}
	if t.said == nil {
		t.said = map[[2]byte]bool{}
	}
	t.said[[2]byte{verb, option}] = true
	return append(out, iac, verb, option)
}

// decode separates a piece of the stream into data, and replies to be sent.
func (t *telnet) decode(p []byte) (data []serial.Char, reply []byte) {
	for _, b := range p {
		switch state := t.state; {
		case state == inData && b == iac:
			t.state = inCommand
		case state == inData, state == inCommand && b == iac:
			t.state = inData
			if !t.afterCR || b != 0 && b != '\n' {
				data = append(data, serial.Char(b))
			}
			t.afterCR = b == '\r' && t.keyboard && !t.binary
		case state == inCommand:
			if t.command(b) {
				data = append(data, serial.Break)
			}
		case state == inOption:
			t.state = inData
			reply = t.negotiate(reply, b)
		case state == inSub && b == iac:
			t.state = inSubCommand
		case state == inSubCommand && b == cmdEndSub:
			t.state = inData
		default:
			t.state = inSub
		}
	}
	return data, reply
}

// command reports whether b stands for a BREAK. So does "interrupt process":
// BREAK interrupts on every UNIX, whatever its interrupt key is.
func (t *telnet) command(b byte) bool {
	t.state = inData
	switch b {
	case cmdWill, cmdWont, cmdDo, cmdDont:
		t.state, t.verb = inOption, b
	case cmdSub:
		t.state = inSub
	}
	return b == cmdBreak || b == cmdInterrupt
}

func (t *telnet) negotiate(reply []byte, option byte) []byte {
	theirs := slices.Contains(t.theirs, option)
	if option == optBinary && (t.verb == cmdWill || t.verb == cmdWont) {
		t.binary = theirs && t.verb == cmdWill
	}
	switch {
	case t.verb == cmdDo && slices.Contains(t.ours, option):
		return t.say(reply, cmdWill, option)
	case t.verb == cmdDo:
		return t.say(reply, cmdWont, option)
	case t.verb == cmdWill && theirs:
		return t.say(reply, cmdDo, option)
	case t.verb == cmdWill:
		return t.say(reply, cmdDont, option)
	}
	return reply
}

// escapeData makes bytes safe to send as data.
func escapeData(p []byte) []byte { return bytes.ReplaceAll(p, []byte{iac}, []byte{iac, iac}) }

// escapeKeys is escapeData for a keyboard, whose Return is sent as CR NUL.
func escapeKeys(p []byte) []byte {
	return bytes.ReplaceAll(escapeData(p), []byte{'\r'}, []byte{'\r', 0})
}
