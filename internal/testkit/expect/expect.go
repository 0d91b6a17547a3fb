// Package expect holds a conversation with a terminal, as a user would. The
// tests and the benchmark share it.
package expect

import (
	"fmt"
	"io"
	"regexp"
	"sync"
	"time"
)

// Session is one side of a conversation.
type Session struct {
	// Limit is how long Expect waits.
	Limit time.Duration

	in      io.Writer
	arrived chan struct{}
	ended   chan struct{}

	mu       sync.Mutex
	received []byte
	consumed int
}

// New starts a conversation that reads from out until it ends, and types to in.
func New(out io.Reader, in io.Writer, limit time.Duration) *Session {
	s := &Session{Limit: limit, in: in, arrived: make(chan struct{}, 1), ended: make(chan struct{})}
	go s.listen(out)
	return s
}

func (s *Session) listen(out io.Reader) {
	defer close(s.ended)
	buf := make([]byte, 32<<10)
	for {
		n, err := out.Read(buf)
		s.mu.Lock()
		s.received = append(s.received, buf[:n]...)
		s.mu.Unlock()
		if err != nil {
			return
		}
		select {
		case s.arrived <- struct{}{}:
		default:
		}
	}
}

// Ended is closed when the other side has finished, and all it said has been read.
func (s *Session) Ended() <-chan struct{} { return s.ended }

// Transcript returns everything that has been received.
func (s *Session) Transcript() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return string(s.received)
}

// Send types text.
func (s *Session) Send(text string) error {
	_, err := io.WriteString(s.in, text)
	return err
}

// Match is what Expect found.
type Match struct {
	Before string   // what came between the last match and this one
	Groups []string // the match, then each of its groups
}

// Expect waits for a regular expression to match after the last match.
func (s *Session) Expect(pattern string) (Match, error) {
	re, err := regexp.Compile(pattern)
	if err != nil {
		return Match{}, err
	}
	limit := time.After(s.Limit)
	for problem := ""; ; {
		if m, ok := s.match(re); ok {
			return m, nil
		}
		if problem != "" {
			all := s.Transcript()
			return Match{}, fmt.Errorf("%s without %#q, after:\n%s", problem, pattern, all[max(0, len(all)-2000):])
		}
		select {
		case <-s.arrived:
		case <-s.ended:
			problem = "the output ended"
		case <-limit:
			problem = s.Limit.String() + " passed"
		}
	}
}

func (s *Session) match(re *regexp.Regexp) (m Match, ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	text := s.received[s.consumed:]
	at := re.FindSubmatchIndex(text)
	if at == nil {
		return m, false
	}
	m.Before = string(text[:at[0]])
	for i := 0; i < len(at); i += 2 {
		m.Groups = append(m.Groups, string(text[max(at[i], 0):max(at[i+1], 0)]))
	}
	s.consumed += at[1]
	return m, true
}

// Answer waits for a pattern, and then types text.
func (s *Session) Answer(pattern, text string) error {
	if _, err := s.Expect(pattern); err != nil {
		return err
	}
	return s.Send(text)
}
