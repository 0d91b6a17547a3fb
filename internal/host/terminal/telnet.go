package terminal

import (
	"bytes"
	"slices"

	"github.com/vax11/vax11/devices/serial"
	"github.com/vax11/vax11/guest/typist"
)

// Commands and options, from RFC 854, 856, 857 and 858.
const (
	cmdBreak       = 243
	cmdInterrupt   = 244
	cmdAreYouThere = 246
	cmdSub         = 250
	cmdWill        = 251
	cmdWont        = 252
	cmdDo          = 253
	cmdDont        = 254
	iac            = 255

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

// optionState is the state of an option, as in RFC 1143. Neither end waits for a reply when it
// turns an option off, so the states for that are left out.
type optionState uint8

const (
	off optionState = iota
	requested
	on
)

// side is the options of one end of a connection.
type side struct {
	allowed []byte
	yes, no byte // the commands that we send about them: WILL and WONT, or DO and DONT
	state   [256]optionState
}

// request returns the bytes that ask for options.
func (s *side) request(options []byte) (out []byte) {
	for _, option := range options {
		s.state[option] = requested
		out = append(out, iac, s.yes, option)
	}
	return out
}

// receive handles the peer's message about an option, and returns the reply. Only a request for a
// change gets a reply, so negotiation cannot loop. TIMING-MARK is refused each time, which RFC 860
// counts as a mark.
func (s *side) receive(option byte, wanted bool) []byte {
	before := s.state[option]
	s.state[option] = off
	if wanted && slices.Contains(s.allowed, option) {
		s.state[option] = on
	}
	switch {
	case before == requested, wanted == (before == on):
		return nil
	case s.state[option] == on:
		return []byte{iac, s.yes, option}
	}
	return []byte{iac, s.no, option}
}

// telnet is one end of a telnet connection.
type telnet struct {
	ours, theirs side
	server       bool

	state   telnetState
	verb    byte
	afterCR bool
}

func newTelnet(ours, theirs []byte) *telnet {
	return &telnet{ours: side{allowed: ours, yes: cmdWill, no: cmdWont}, theirs: side{allowed: theirs, yes: cmdDo, no: cmdDont}}
}

// newTelnetServer returns the line's end, and the bytes with which it asks for
// a character at a time and no local echo.
func newTelnetServer(eightBit bool) (*telnet, []byte) {
	ours, theirs := []byte{optEcho, optNoGoAhead}, []byte{optNoGoAhead}
	if eightBit {
		ours, theirs = append(ours, optBinary), append(theirs, optBinary)
	}
	t := newTelnet(ours, append(theirs, typist.Option))
	t.server = true
	return t, append(t.ours.request(ours), t.theirs.request(theirs)...)
}

func newTelnetClient() *telnet {
	return newTelnet([]byte{optNoGoAhead}, []byte{optEcho, optNoGoAhead, optBinary})
}

// newTelnetCaller returns the end of a line that dials out, and the bytes with which it asks for binary mode.
func newTelnetCaller() (*telnet, []byte) {
	t, binary := newTelnetClient(), []byte{optBinary}
	t.ours.allowed = append(t.ours.allowed, optBinary)
	return t, append(t.ours.request(binary), t.theirs.request(binary)...)
}

// decode separates a piece of the stream into data, and replies to be sent.
func (t *telnet) decode(p []byte) (data []serial.Char, reply []byte) {
	for _, b := range p {
		switch state := t.state; {
		case state == inData && b == iac:
			t.state = inCommand
		case state == inData, state == inCommand && b == iac:
			t.state = inData
			// CR NUL is a lone CR. So is CR LF from a keyboard, where it is the Return key.
			if !t.afterCR || b != 0 && (b != '\n' || !t.server) {
				data = append(data, serial.Char(b))
			}
			t.afterCR = b == '\r' && t.theirs.state[optBinary] != on
		case state == inOption:
			t.state = inData
			reply = append(reply, t.negotiate(b)...)
		case state == inSub && b == iac:
			t.state = inSubCommand
		case state == inSub, state == inSubCommand && b == iac:
			t.state = inSub
		default: // any command ends a subnegotiation, so that a missing SE does not swallow the call
			data, reply = t.command(b, data, reply)
		}
	}
	return data, reply
}

func (t *telnet) command(b byte, data []serial.Char, reply []byte) ([]serial.Char, []byte) {
	t.state = inData
	switch b {
	case cmdWill, cmdWont, cmdDo, cmdDont:
		t.state, t.verb = inOption, b
	case cmdSub:
		t.state = inSub
	case cmdBreak, cmdInterrupt: // BREAK interrupts on every UNIX, whatever its interrupt key is
		data = append(data, serial.Break)
	case cmdAreYouThere:
		if t.server {
			reply = append(reply, "\r\n"+messageLine("yes")...)
		}
	}
	return data, reply
}

func (t *telnet) negotiate(option byte) []byte {
	if t.verb == cmdDo || t.verb == cmdDont {
		return t.ours.receive(option, t.verb == cmdDo)
	}
	return t.theirs.receive(option, t.verb == cmdWill)
}

// bytesOf leaves out the BREAKs.
func bytesOf(chars []serial.Char) []byte {
	p := make([]byte, 0, len(chars))
	for _, c := range chars {
		if c != serial.Break {
			p = append(p, byte(c))
		}
	}
	return p
}

// appendData adds a byte of data to a stream. Outside binary mode, only LF or NUL may follow CR.
func appendData(stream []byte, b byte, afterCR bool) []byte {
	if afterCR && b != '\n' {
		stream = append(stream, 0)
	}
	if b == iac {
		stream = append(stream, iac)
	}
	return append(stream, b)
}

// escapeKeys makes keys safe to send as data. Return is sent as CR NUL.
func escapeKeys(p []byte) []byte {
	return bytes.ReplaceAll(bytes.ReplaceAll(p, []byte{iac}, []byte{iac, iac}), []byte{'\r'}, []byte{'\r', 0})
}
