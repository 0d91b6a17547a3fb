// Package terminal puts the DZ11's lines on the network, by telnet or raw TCP,
// and holds the client that `vax11 attach` runs.
//
// A connection is a telephone call: it raises its line's carrier, its end drops
// carrier, and the guest ends it by dropping DTR. A line can also make the call.
package terminal

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/vax11/vax11/devices"
	"github.com/vax11/vax11/devices/dz11"
	"github.com/vax11/vax11/formats/snapshot"
	"github.com/vax11/vax11/guest/typist"
	"github.com/vax11/vax11/sbi"
)

const (
	// maxCalls bounds the connections in any state. More wait in the host's backlog.
	maxCalls = 256
	// maxWaiting bounds the callers who are waiting for a line.
	maxWaiting = MaxLines

	// closeLimit is how long Close lets callers read their last output.
	closeLimit = 500 * time.Millisecond
)

// Server connects callers to the DZ11's lines. It implements devices.Device. Only the machine's
// goroutine may call its methods, and none but Close blocks.
type Server struct {
	// MapKey, if set, translates each key that is typed on a line that is not raw.
	MapKey func(byte) byte
	// Guest says what the guest is doing, for the pacing of piped text.
	Guest func() typist.Guest
	// OnError, if set, is told when a line that dials out cannot connect.
	OnError func(error)

	boards      dz11.Boards
	clock       *sbi.Clock
	lines       []*line
	speed       Speed
	timed       bool // the lines keep to their baud rates in cycles, as in timed mode
	byHostClock bool // they keep to them by the host's clock, because the machine is in fast mode
	endpoints   []*Endpoint
	waiting     []*call

	wake    func()
	ringing chan *call
	slots   chan struct{}
	closing context.Context
	close   context.CancelFunc
	running sync.WaitGroup
	joining sync.Mutex // keeps Serve from adding to running once Close is waiting
}

// NewServer makes as many lines as the endpoints need, and listens. Call Connect next. If every
// endpoint is dedicated, the shared lines listen on the default port. Other goroutines call wake
// when Input has work to do; it must not block.
func NewServer(endpoints []Endpoint, wake func()) (*Server, error) {
	s := &Server{wake: wake, ringing: make(chan *call, maxCalls), slots: make(chan struct{}, maxCalls)}
	s.closing, s.close = context.WithCancel(context.Background())
	if !slices.ContainsFunc(endpoints, func(e Endpoint) bool { return !e.Dedicated }) {
		endpoints = append([]Endpoint{{}}, endpoints...)
	}
	lines := dz11.NumLines
	for _, e := range endpoints {
		lines = max(lines, e.Lines, e.Line+1)
		s.speed = max(s.speed, e.Speed)
	}
	for i := 0; i < lines || i%dz11.NumLines != 0; i++ {
		s.lines = append(s.lines, &line{server: s, number: i % dz11.NumLines, modem: modem{dtrAge: pollTicks, pollAge: pollTicks}})
	}
	if err := s.listen(endpoints); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// Ports returns the far ends of the lines, for a machine to be built with.
func (s *Server) Ports() (ports []dz11.Port) {
	for _, l := range s.lines {
		ports = append(ports, l)
	}
	return ports
}

// Connect gives the server the boards that have those ports, and their machine's time.
func (s *Server) Connect(boards dz11.Boards, clock *sbi.Clock) {
	s.boards, s.clock = boards, clock
	for i, l := range s.lines {
		l.board = boards[i/dz11.NumLines]
	}
}

func (*Server) Name() string     { return "terminal lines" }
func (*Server) Describe() string { return "" }

func (s *Server) State() snapshot.State { return snapshot.Of(s.Snapshot, s.Restore) }

// Input moves data between the callers and the boards, and answers new calls.
func (s *Server) Input(why devices.Occasion) bool {
	switch why {
	case devices.Tick:
		for i, b := range s.boards {
			polled := b.CarrierPolled()
			for _, l := range s.lines[i*dz11.NumLines:][:dz11.NumLines] {
				l.tick(polled)
			}
		}
		fallthrough
	case devices.Pulse: // with its timer stopped, the guest takes input but cannot notice a hang-up
		for _, l := range s.lines {
			l.pace(s.clock.Now())
		}
	case devices.Idle:
		for _, l := range s.lines {
			l.idle()
		}
		fallthrough
	case devices.Poll:
		for _, l := range s.lines {
			l.exchange()
		}
		s.dispatch()
	}
	return s.boards.Input(why)
}

// SetAuthenticSpeed says whether the machine's mode calls for real baud rates.
// An endpoint's own choice overrides it.
func (s *Server) SetAuthenticSpeed(on bool) {
	s.timed, s.byHostClock = on && s.speed != SpeedFull, !on && s.speed == SpeedAuthentic
	s.boards.SetAuthenticSpeed(s.speed == SpeedAuthentic || s.speed == SpeedByMode && on)
}

// Lines describes each line for SHOW LINES.
func (s *Server) Lines() (list []string) {
	for i, l := range s.lines {
		settings := "-"
		if p := l.board.Parameters(l.number); p != 0 {
			settings = p.String()
		}
		list = append(list, fmt.Sprintf("%2d  %-10s %9d in %9d out  %s", i, settings, l.received, l.sent, l.status()))
	}
	return list
}

func (l *line) status() string {
	switch {
	case l.call != nil && l.call.endpoint.Off:
		return "connected to vax11 attach"
	case l.call != nil:
		return "connected to " + l.call.conn.RemoteAddr().String()
	case l.dialler != nil:
		return l.dialler.status()
	case !l.open():
		return "not open"
	case l.inUse() && !l.lent():
		return "hanging up"
	case l.mayHoldShell():
		return "may hold the last caller's shell; CLEAR LINE frees it"
	case l.Used:
		return "free, but may hold the last caller's shell"
	}
	return "free"
}

// Clear frees a line that may still hold a shell, when the operator says that this is safe.
func (s *Server) Clear(number int) error {
	if number < 0 || number >= len(s.lines) {
		return fmt.Errorf("there is no line %d: the lines are 0 to %d", number, len(s.lines)-1)
	}
	l := s.lines[number]
	if l.hasActiveCaller() {
		return fmt.Errorf("line %d is %s, who must hang up first", number, l.status())
	}
	l.Used = false
	l.release()
	l.dropCarrier()
	return nil
}

// State is the lines in a snapshot. Calls are not part of it.
type State struct{ Lines []LineState }

// Snapshot returns the state of the lines.
func (s *Server) Snapshot() State {
	var state State
	for _, l := range s.lines {
		state.Lines = append(state.Lines, LineState{l.Used, l.Modem, slices.Clone(l.Prompt)})
	}
	return state
}

// Restore loads a state that Snapshot returned, after the boards have loaded theirs. To the guest,
// every caller has just hung up.
func (s *Server) Restore(state State) error {
	if len(state.Lines) != len(s.lines) {
		return fmt.Errorf("it has %d terminal lines, where this machine has %d", len(state.Lines), len(s.lines))
	}
	for i, l := range s.lines {
		l.release()
		l.setCarrier(false)
		l.Used, l.Modem, l.Prompt = state.Lines[i].Used, state.Lines[i].Modem, nil
		l.dtrDropped = !l.dtr
		for _, b := range state.Lines[i].Prompt {
			l.trackPrompt(b & 0x7F)
		}
	}
	return nil
}
