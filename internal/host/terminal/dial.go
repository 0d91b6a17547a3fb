package terminal

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync/atomic"
	"time"
)

const (
	// connectLimit is how long one try at connecting may take.
	connectLimit = 10 * time.Second
	// The pause between tries doubles from the first of these to the second. The first
	// also follows each call, so that a guest that flaps DTR cannot flood the far end.
	shortestPause = 100 * time.Millisecond
	longestPause  = 2 * time.Second
)

// ParseDial reads LINE=ADDR[,telnet], where ADDR is HOST:PORT or a port on loopback.
func ParseDial(text string) (Endpoint, error) {
	e := Endpoint{Dial: true, Dedicated: true, Raw: true, EightBit: true}
	fields := strings.Split(text, ",")
	line, addr, ok := strings.Cut(fields[0], "=")
	if !ok {
		return e, errors.New("write a line's number and an address, such as 7=localhost:2400")
	}
	var err error
	if e.Line, err = number("the line", strings.TrimSpace(line), 0, MaxLines-1); err != nil {
		return e, err
	}
	if e.Addr, err = ParseAddr(strings.TrimSpace(addr)); err != nil {
		return e, err
	}
	if _, port, _ := net.SplitHostPort(e.Addr); strings.Trim(port, "+-0") == "" {
		return e, errors.New("port 0 cannot be called")
	}
	for _, field := range fields[1:] {
		switch option := strings.ToLower(strings.TrimSpace(field)); option {
		case "telnet", "raw":
			e.Telnet = option == "telnet"
		default:
			return e, fmt.Errorf("unknown option %q: the options are telnet and raw", field)
		}
	}
	return e, nil
}

// DialFlag is the inverse of ParseDial.
func (e Endpoint) DialFlag() string {
	text := fmt.Sprintf("%d=%s", e.Line, e.Addr)
	if e.Telnet {
		text += ",telnet"
	}
	return text
}

// dialler makes the calls of a line that dials out, whenever the guest holds DTR up. A goroutine of its own
// runs one call at a time. The methods that the machine's goroutine calls for any line do nothing on a nil one.
type dialler struct {
	server   *Server
	endpoint *Endpoint
	orders   chan *attempt

	attempt  *attempt // nil unless a call is being made
	reported bool     // a failure has been, since the last call that went through
}

// attempt is the making of one call, however many tries that takes.
type attempt struct {
	context.Context
	abandon func()
	// forDTR says that the guest has just raised DTR. Otherwise the far end has hung up, and is being called back.
	forDTR   bool
	answered chan *call
	failure  atomic.Pointer[error] // of the last try
}

func (s *Server) newDialler(e *Endpoint) *dialler {
	d := &dialler{server: s, endpoint: e, orders: make(chan *attempt, 1)}
	s.running.Go(func() {
		for {
			select {
			case a := <-d.orders:
				d.run(a)
			case <-s.closing.Done():
				return
			}
		}
	})
	return d
}

// run tries until the far end answers, and returns when that call is over.
func (d *dialler) run(a *attempt) {
	defer a.abandon()
	s, network := d.server, net.Dialer{Timeout: connectLimit}
	for pause := shortestPause; a.Err() == nil; pause = min(2*pause, longestPause) {
		conn, err := network.DialContext(a, "tcp", d.endpoint.Addr)
		if err == nil {
			<-s.serve(conn, d.endpoint, func(c *call) {
				context.AfterFunc(a, c.hangUp)
				a.answered <- c
				s.wake()
			})
			sleep(s.closing, shortestPause)
			return
		}
		a.failure.Store(&err)
		s.wake()
		sleep(a, pause)
	}
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}

func (d *dialler) start(forDTR bool) {
	a := &attempt{forDTR: forDTR, answered: make(chan *call, 1)}
	a.Context, a.abandon = context.WithCancel(d.server.closing)
	select {
	case <-d.orders: // it was abandoned before it was begun
	default:
	}
	d.attempt = a
	d.orders <- a
}

// setDTR is told of each change in DTR.
func (d *dialler) setDTR(on bool) {
	if d == nil {
		return
	}
	if d.attempt != nil {
		d.attempt.abandon()
		d.attempt = nil
	}
	if on {
		d.start(true)
	}
}

// holdsOutput reports whether the guest must wait to send. One that ignores carrier sends as soon as
// it has opened the line, and none of that is lost if the first try goes through.
func (d *dialler) holdsOutput() bool {
	return d != nil && d.attempt != nil && d.attempt.forDTR && d.attempt.failure.Load() == nil
}

func (d *dialler) status() string {
	if d.attempt == nil {
		return "on hook; dials " + d.endpoint.Addr
	}
	if err := d.attempt.failure.Load(); err != nil {
		return fmt.Sprintf("calling %s: %v", d.endpoint.Addr, cause(*err))
	}
	return "calling " + d.endpoint.Addr
}

// dial tends a line that dials out and has no call. If the far end has hung up, it calls again once the
// guest has had the chance to see that.
func (l *line) dial() {
	d := l.dialler
	if d.attempt == nil {
		if l.dtr && !l.carrier && (l.carrierSeen || l.carrierAge == pollTicks) {
			d.start(false)
		}
		return
	}
	select {
	case c := <-d.attempt.answered:
		d.attempt, d.reported = nil, false
		l.answer(c)
	default:
		if err := d.attempt.failure.Load(); err != nil && !d.reported && l.server.OnError != nil {
			d.reported = true
			l.server.OnError(fmt.Errorf("line %d cannot call %s, and will keep trying: %w", d.endpoint.Line, d.endpoint.Addr, cause(*err)))
		}
	}
}
