// Package spool queues output and writes it in the background, so that the
// machine neither waits for a slow reader nor makes a system call for each character.
package spool

import (
	"io"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// Limit is how many bytes Offer and Send let wait in the queue.
	Limit = 1 << 20
	// lastChance is how long a reader gets to take output that has been abandoned.
	lastChance = time.Second
)

// Spool is a queue of output, which is written in order by a goroutine of its own.
type Spool struct {
	work, room, done chan struct{}
	backlog          atomic.Int64

	mu     sync.Mutex
	queue  []chunk
	size   int // of queue, in bytes
	closed bool
	err    error
}

type chunk struct {
	w    io.Writer
	data []byte
}

// Notify signals on a channel with room for one signal, and never blocks.
func Notify(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// New starts a spool. It calls wake when a write fails, and after any write that
// was made with a backlog of wakeAt bytes or more, unless wakeAt is zero.
func New(wake func(), wakeAt int64) *Spool {
	s := &Spool{work: make(chan struct{}, 1), room: make(chan struct{}, 1), done: make(chan struct{})}
	go s.drain(wake, wakeAt)
	return s
}

func (s *Spool) drain(wake func(), wakeAt int64) {
	defer close(s.done)
	for closed := false; !closed; {
		<-s.work
		s.mu.Lock()
		queue := s.queue
		s.queue, s.size, closed = nil, 0, s.closed
		s.mu.Unlock()
		Notify(s.room)
		for _, c := range queue {
			_, err := c.w.Write(c.data)
			if err != nil {
				s.mu.Lock()
				s.err = err
				s.mu.Unlock()
			}
			n := int64(len(c.data))
			if before := s.backlog.Add(-n) + n; err != nil || wakeAt > 0 && before >= wakeAt {
				wake()
			}
			Notify(s.room)
		}
	}
}

// Offer queues p for w, or reports false if the queue has reached Limit.
func (s *Spool) Offer(w io.Writer, p []byte) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.size >= Limit {
		return false
	}
	if n := len(s.queue); n == 0 || s.queue[n-1].w != w {
		s.queue = append(s.queue, chunk{w: w})
	}
	last := &s.queue[len(s.queue)-1]
	last.data = append(last.data, p...)
	s.size += len(p)
	s.backlog.Add(int64(len(p)))
	Notify(s.work)
	return true
}

// Send queues p for w. It waits for room, and gives up if abandon is closed.
func (s *Spool) Send(w io.Writer, p []byte, abandon <-chan struct{}) {
	s.Wait(func() bool { return s.Offer(w, p) }, abandon)
}

// Wait tries ready each time the spool makes progress, until it returns true.
// It reports false if abandon is closed first.
func (s *Spool) Wait(ready func() bool, abandon <-chan struct{}) bool {
	for !ready() {
		select {
		case <-s.room:
		case <-abandon:
			return false
		}
	}
	Notify(s.room) // another goroutine may be waiting too
	return true
}

// Backlog returns how many bytes are queued or being written.
func (s *Spool) Backlog() int64 { return s.backlog.Load() }

// Err returns the error of the last write that failed.
func (s *Spool) Err() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.err
}

// Close waits for everything to be written, but only briefly once abandon is closed.
func (s *Spool) Close(abandon <-chan struct{}) {
	s.mu.Lock()
	s.closed = true
	s.mu.Unlock()
	Notify(s.work)
	select {
	case <-s.done:
		return
	case <-abandon:
	}
	select {
	case <-s.done:
	case <-time.After(lastChance):
	}
}
