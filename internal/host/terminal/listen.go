package terminal

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"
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
			return fmt.Errorf("--dz names line %d twice", e.Line)
		}
		s.lines[e.Line].dedicated = true
	}
	if e.Off {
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
	for {
		conn, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			time.Sleep(acceptPause)
			continue
		}
		s.serve(conn, e)
	}
}

// serve starts the goroutines of a connection, when there is room for them.
func (s *Server) serve(conn net.Conn, e *Endpoint) {
	s.slots <- struct{}{}
	c := newCall(conn, e, s.wake)
	s.running.Go(func() {
		defer func() { <-s.slots }()
		defer context.AfterFunc(s.closing, func() {
			c.hangUp()
			time.AfterFunc(closeLimit, c.close)
		})()
		c.serve(s.ring)
	})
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
	s.close()
	s.running.Wait()
}

// Endpoints returns where the server is listening.
func (s *Server) Endpoints() []Endpoint {
	var list []Endpoint
	for _, e := range s.endpoints {
		if !e.Off {
			list = append(list, *e)
		}
	}
	return list
}
