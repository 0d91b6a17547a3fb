package terminal

import (
	"context"
	"fmt"
	"net"
	"time"

	"github.com/vax11/vax11/internal/host/incoming"
)

func (s *Server) listen(endpoints []Endpoint) error {
	s.endpoints = make([]*Endpoint, len(endpoints))
	// Named ports come first, so that the search for a free one cannot take them.
	for _, named := range []bool{true, false} {
		for i, e := range endpoints {
			if (e.Addr != "") != named {
				continue
			}
			if err := s.open(&e); err != nil {
				return err
			}
			s.endpoints[i] = &e
		}
	}
	return nil
}

func (s *Server) open(e *Endpoint) error {
	if e.Dedicated {
		if s.lines[e.Line].dedicated {
			return fmt.Errorf("--dz or --dial names line %d twice", e.Line)
		}
		s.lines[e.Line].dedicated = true
	}
	if e.Off {
		return nil
	}
	if e.Dial {
		s.lines[e.Line].dialler = s.newDialler(e)
		return nil
	}
	listener, err := e.listen()
	if err != nil {
		return err
	}
	e.Addr = listener.Addr().String()
	s.running.Go(func() {
		<-s.closing.Done()
		_ = listener.Close()
	})
	s.running.Go(func() { s.accept(listener, e) })
	return nil
}

func (s *Server) accept(listener net.Listener, e *Endpoint) {
	for conn := range incoming.From(listener) {
		s.serve(conn, e, s.ring)
	}
}

// Serve answers a telnet call that has come by some other way than an endpoint, and
// returns when it is over. Any goroutine may call it.
func (s *Server) Serve(conn net.Conn) {
	s.joining.Lock()
	if s.closing.Err() != nil {
		s.joining.Unlock()
		return
	}
	s.running.Add(1)
	s.joining.Unlock()
	defer s.running.Done()
	<-s.serve(conn, &Endpoint{Off: true}, s.ring)
}

// serve starts the goroutines of a connection, when there is room for them. It returns
// a channel that is closed when they end.
func (s *Server) serve(conn net.Conn, e *Endpoint, ring func(*call)) <-chan struct{} {
	s.slots <- struct{}{}
	c, done := newCall(conn, e, s.wake), make(chan struct{})
	s.running.Go(func() {
		defer close(done)
		defer func() { <-s.slots }()
		defer context.AfterFunc(s.closing, func() {
			c.hangUp()
			time.AfterFunc(closeLimit, c.close)
		})()
		c.serve(ring)
	})
	return done
}

func (s *Server) ring(c *call) {
	select {
	case s.ringing <- c:
		s.wake()
	case <-c.over:
	}
}

// Close hangs up on everyone and stops listening.
func (s *Server) Close() {
	for _, l := range s.lines {
		l.release()
	}
	s.joining.Lock()
	s.close()
	s.joining.Unlock()
	s.running.Wait()
}

// Endpoints returns where the server is listening.
func (s *Server) Endpoints() []Endpoint {
	var list []Endpoint
	for _, e := range s.endpoints {
		if !e.Off && !e.Dial {
			list = append(list, *e)
		}
	}
	return list
}
