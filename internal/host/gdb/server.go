package gdb

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"sync"
	"time"

	"github.com/vax11/vax11/internal/host/incoming"
	"github.com/vax11/vax11/internal/host/terminal"
	"github.com/vax11/vax11/machine"
)

const (
	maxCallers = 16
	readSize   = 1024
	// firstPacketLimit is how long a caller may take to show that it is a debugger.
	firstPacketLimit = 10 * time.Second
	// closeLimit is how long the last replies have to reach one.
	closeLimit = time.Second
)

// ParseAddress reads HOST:PORT or PORT. The protocol has no password, so it refuses any host but this one.
func ParseAddress(text string) (string, error) {
	address, err := terminal.ParseAddr(text)
	if err != nil {
		return "", err
	}
	host, port, _ := net.SplitHostPort(address) // it has just been joined
	if host == "localhost" {
		return terminal.ParseAddr(port)
	}
	if ip, err := netip.ParseAddr(host); err != nil || !ip.IsLoopback() {
		return "", errors.New("it listens only on loopback, since whoever connects has the whole machine; from elsewhere, forward the port with ssh")
	}
	return address, nil
}

// Server listens for debuggers, and serves one at a time. Its methods belong to the machine's goroutine.
type Server struct {
	listener net.Listener
	machine  *machine.Machine
	wake     func()
	arrivals chan *caller
	callers  []*caller

	closing context.Context
	close   func()
	running sync.WaitGroup
}

// A caller is a connection. Nothing more is read from one until it has taken its replies.
type caller struct {
	*Stub
	in, out chan []byte
	silent  *time.Timer // hangs up unless a packet comes
}

// Listen opens a port. The server calls wake, from any goroutine, when it has something for Poll to do.
func Listen(address string, m *machine.Machine, wake func()) (*Server, error) {
	listener, err := net.Listen("tcp", address)
	if op, ok := errors.AsType[*net.OpError](err); ok {
		return nil, fmt.Errorf("cannot listen on %s: %w", address, op.Err)
	} else if err != nil {
		return nil, err
	}
	s := &Server{listener: listener, machine: m, wake: wake, arrivals: make(chan *caller, maxCallers)}
	s.closing, s.close = context.WithCancel(context.Background())
	s.running.Go(s.accept)
	return s, nil
}

// Address returns where it listens.
func (s *Server) Address() string { return s.listener.Addr().String() }

func (s *Server) accept() {
	slots := make(chan struct{}, maxCallers)
	for conn := range incoming.From(s.listener) {
		slots <- struct{}{}
		s.running.Go(func() {
			s.serve(conn)
			<-slots
		})
	}
}

func (s *Server) serve(conn net.Conn) {
	hangUp := func() { _ = conn.Close() } // it may have been closed already
	defer hangUp()
	c := &caller{in: make(chan []byte, 1), out: make(chan []byte, 1), silent: time.AfterFunc(firstPacketLimit, hangUp)}
	defer c.silent.Stop()
	stopWatching := context.AfterFunc(s.closing, hangUp)
	first, ok := terminal.Screen(conn, func() {})
	// A debugger begins with a packet, an acknowledgement or control-C.
	if !stopWatching() || !ok || len(first) == 0 || first[0] != '$' && first[0] != '+' && first[0] != '-' && first[0] != controlC {
		return
	}
	select {
	case s.arrivals <- c:
	case <-s.closing.Done():
		return
	}
	over, end := context.WithCancel(context.Background())
	defer end()
	s.running.Go(func() { s.read(over, conn, c, first) })
	defer context.AfterFunc(s.closing, func() { _ = conn.SetDeadline(time.Now().Add(closeLimit)) })()
	for {
		select {
		case data, more := <-c.out:
			if !more {
				return
			}
			_, _ = conn.Write(data) // if this fails so does the read, and Poll ends the call
			s.wake()
		case <-s.closing.Done():
			select {
			case data := <-c.out:
				_, _ = conn.Write(data)
			default:
			}
			return
		}
	}
}

func (s *Server) read(over context.Context, conn net.Conn, c *caller, data []byte) {
	defer s.wake()
	defer close(c.in)
	for {
		select {
		case c.in <- data:
			s.wake()
		case <-over.Done():
			return
		}
		data = make([]byte, readSize)
		n, err := conn.Read(data)
		if data = data[:n]; err != nil {
			return
		}
	}
}

// Attached reports whether a debugger has the machine. The server may be nil.
func (s *Server) Attached() bool {
	for i := 0; s != nil && i < len(s.callers); i++ {
		if s.callers[i].Attached() {
			return true
		}
	}
	return false
}

// Poll answers what has come, and says if the processor has stopped.
func (s *Server) Poll() {
	for len(s.arrivals) > 0 {
		c := <-s.arrivals
		c.Stub = NewStub(s.machine)
		s.callers = append(s.callers, c)
	}
	for i := 0; i < len(s.callers); i++ {
		if c := s.callers[i]; len(c.out) == 0 && !s.poll(c) {
			c.Detach()
			close(c.out)
			s.callers = append(s.callers[:i], s.callers[i+1:]...)
			s.wake()
			i--
		}
	}
}

// poll reports whether a caller is to stay.
func (s *Server) poll(c *caller) bool {
	if !c.Attached() && s.Attached() {
		return false
	}
	select {
	case data, more := <-c.in:
		if !more {
			return false
		}
		c.Receive(data)
		s.wake() // the reader may have more, or may have ended
	default:
	}
	if c.Attached() {
		c.silent.Stop()
	}
	if c.Poll() {
		s.wake()
	}
	if out := c.Output(); len(out) > 0 {
		c.out <- out
	}
	return !c.gone
}

// Close tells a debugger that waits for a stop that the machine has ended, and stops listening.
func (s *Server) Close() {
	for _, c := range s.callers {
		waiting := c.advance != nil
		c.resumes = c.resumes && s.machine.Console.Running()
		if c.Detach(); waiting && len(c.out) == 0 {
			c.send("W00")
			c.out <- c.Output()
		}
	}
	s.callers = nil
	s.close()
	_ = s.listener.Close() // it may have been closed already
	s.running.Wait()
}
