package station

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/vax11/vax11/devices"
	"github.com/vax11/vax11/devices/dz11"
	"github.com/vax11/vax11/devices/serial"
	"github.com/vax11/vax11/guest"
	"github.com/vax11/vax11/guest/agent"
	"github.com/vax11/vax11/guest/typist"
	"github.com/vax11/vax11/machine"
)

const (
	// maxPast is how much of a terminal's output is kept for the next visit.
	maxPast = 16 << 10
	// maxWaiting is how many typed or pasted characters may wait for the guest.
	maxWaiting = 1 << 20
)

// screen is one terminal, as the page sees it.
type screen struct {
	pending, past []byte
	watch         guest.Screen
	muted         bool // the echo of the agent's keys is being hidden
	midLine       bool // part of a line has been typed
	traffic       uint64
}

// Write shows text as it is.
func (s *screen) Write(p []byte) (int, error) {
	s.pending = append(s.pending, p...)
	return len(p), nil
}

// heard takes a byte that the guest has printed, and reports whether it is to be shown.
func (s *screen) heard(b byte) bool {
	s.traffic++
	if s.muted = s.muted && agent.IsEcho(b); s.muted {
		return false
	}
	s.watch.Print(b)
	return b != 0 && b != 0x7F // padding
}

// take returns the output that the page has not been given.
func (s *screen) take() string {
	text := string(s.pending)
	s.past, s.pending = append(s.past, s.pending...), s.pending[:0]
	if len(s.past) > 2*maxPast {
		from := len(s.past) - maxPast
		s.past = slices.Delete(s.past, 0, from+bytes.IndexByte(s.past[from:], '\n')+1)
	}
	return text
}

func (s *screen) restore(past []byte) {
	s.past = past
	for _, b := range past {
		s.watch.Print(b)
	}
}

// free reports whether the terminal is at a prompt, with nothing typed after it.
func (s *screen) free() bool { return s.watch.AtPrompt() && !s.midLine }

func terminalName(n int) string {
	if n == 0 {
		return "Console"
	}
	return fmt.Sprintf("tty%02d", n-1)
}

func (s *Station) typeOn(terminal int, text string) error {
	screens := s.screens()
	if terminal < 0 || terminal >= len(screens) || text == "" {
		return nil
	}
	if waiting := s.waiting(); waiting+len(text) > maxWaiting {
		return fmt.Errorf("nothing was pasted, since at most %d characters can wait for the guest: drop a file to send more", maxWaiting)
	}
	var keys []byte
	for _, b := range []byte(text) {
		if key, ok := typist.ASCII(b); ok {
			keys = append(keys, key)
		}
	}
	screens[terminal].midLine = !strings.Contains(typist.LineEnders, text[len(text)-1:])
	screens[terminal].traffic += uint64(len(keys))
	s.keeper.commanded = s.keeper.commanded || strings.ContainsAny(text, typist.LineEnders)
	if s.changedByVisitor(); terminal == 0 {
		s.operator.take(keys)
	} else {
		s.lines.all[terminal-1].input.Type(keys)
	}
	return nil
}

// waiting returns how many keys have yet to reach the guest.
func (c *computer) waiting() int {
	n := len(c.operator.keys) + len(c.operator.held) + c.vax.Console.Waiting()
	for _, l := range c.lines.all {
		n += l.input.Len()
	}
	return n
}

// line is a terminal that is wired straight to the DZ11. It implements dz11.Port.
type line struct {
	screen
	input serial.Input
}

func (l *line) Carrier() bool                { return true }
func (l *line) Receive() (serial.Char, bool) { return l.input.Next() }
func (l *line) Ready() bool                  { return true }
func (l *line) SetControl(_, _ bool)         {}

func (l *line) Transmit(c serial.Char) {
	if b := byte(c) & 0x7F; c != serial.Break {
		if l.input.Printed(b); l.heard(b) {
			l.pending = append(l.pending, b)
		}
	}
}

// lines paces the input of one board's terminals. It implements devices.Device.
type lines struct {
	devices.Basic
	all []*line
	vax *machine.Machine
}

func newLines() *lines {
	ls := &lines{Basic: devices.Basic{Called: "terminals"}}
	for range dz11.NumLines {
		ls.all = append(ls.all, new(line))
	}
	return ls
}

func (ls *lines) ports() (ports []dz11.Port) {
	for _, l := range ls.all {
		ports = append(ports, l)
	}
	return ports
}

func (ls *lines) connect(vax *machine.Machine) {
	ls.vax = vax
	vax.Add(ls)
}

func (ls *lines) Input(why devices.Occasion) bool {
	for _, l := range ls.all {
		switch why {
		case devices.Tick, devices.Pulse:
			l.input.Tick(ls.vax.Now(), serial.Typing)
		case devices.Idle:
			l.input.Idle()
		}
	}
	return false // the board has its turn next, and says
}
