package operator

import (
	"io"
	"sync"
	"time"
)

const (
	// backlogLimit is how much output may wait for a slow reader.
	backlogLimit = 1 << 20
	// lastChance is how long a reader gets to take output that has been abandoned.
	lastChance = time.Second
)

// outlet writes on a goroutine of its own, in order, so that the machine makes
// no system call for each character that it prints.
type outlet struct {
	work, room chan struct{}
	done       chan struct{}

	mu     sync.Mutex
	queue  []chunk
	size   int
	closed bool
	err    error
}

type chunk struct {
	w    io.Writer
	data []byte
}

// nudge signals on a channel with room for one signal.
func nudge(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// newOutlet starts an outlet, which calls failed if a write fails.
func newOutlet(failed func()) *outlet {
	o := &outlet{work: make(chan struct{}, 1), room: make(chan struct{}, 1), done: make(chan struct{})}
	go o.drain(failed)
	return o
}

func (o *outlet) drain(failed func()) {
	defer close(o.done)
	for range o.work {
		o.mu.Lock()
		queue, closed := o.queue, o.closed
		o.queue, o.size = nil, 0
		o.mu.Unlock()
		nudge(o.room)
		for _, c := range queue {
			if _, err := c.w.Write(c.data); err != nil {
				o.mu.Lock()
				o.err = err
				o.mu.Unlock()
				failed()
			}
		}
		if closed {
			return
		}
	}
}

// offer queues p for w, unless too much is waiting already.
func (o *outlet) offer(w io.Writer, p []byte) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.size >= backlogLimit {
		return false
	}
	if n := len(o.queue); n == 0 || o.queue[n-1].w != w {
		o.queue = append(o.queue, chunk{w: w})
	}
	last := &o.queue[len(o.queue)-1]
	last.data = append(last.data, p...)
	o.size += len(p)
	nudge(o.work)
	return true
}

// send queues p for w, waiting for room until abandon is closed.
func (o *outlet) send(w io.Writer, p []byte, abandon <-chan struct{}) {
	for !o.offer(w, p) {
		select {
		case <-o.room:
		case <-abandon:
			return
		}
	}
	nudge(o.room) // another sender may be waiting too
}

func (o *outlet) failure() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.err
}

// close waits for everything to be written, or briefly if abandon is closed.
func (o *outlet) close(abandon <-chan struct{}) {
	o.mu.Lock()
	o.closed = true
	o.mu.Unlock()
	nudge(o.work)
	select {
	case <-o.done:
		return
	case <-abandon:
	}
	select {
	case <-o.done:
	case <-time.After(lastChance):
	}
}
