package terminal

import (
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/vax11/vax11/devices/serial"
)

const (
	readSize = 4 << 10
	// outputLimit is how much may wait for a caller before its line stops being ready.
	outputLimit = 32 << 10
	// socketBuffer keeps the host from queueing megabytes behind an interrupt key.
	socketBuffer = 64 << 10

	// answerDelay lets a browser, or a caller who is already leaving, show
	// itself before it has taken a line.
	answerDelay = 30 * time.Millisecond
	// drainLimit is how long a caller has to read its last output.
	drainLimit = 30 * time.Second
	// closeDelay is how long we go on reading after that. To close with input
	// unread would reset the connection, and could lose the output.
	closeDelay = 100 * time.Millisecond
)

// call is one connection. A goroutine reads it and another writes it, so the
// machine, which uses send, hangUp and the channel, never waits for either.
type call struct {
	conn     net.Conn
	endpoint *Endpoint
	local    bool // the caller is on this host
	wake     func()

	input   chan []serial.Char // closed when the caller has no more to say
	silent  atomic.Bool        // input is closed, or about to be
	deaf    atomic.Bool        // writing has failed
	backlog atomic.Int64       // bytes sent and not yet written

	mu     sync.Mutex
	output []byte
	queued chan struct{}
	over   chan struct{}
	hangUp func() // closes over, after which output drains and the connection ends

	toldToWait bool
}

func newCall(conn net.Conn, e *Endpoint, wake func()) *call {
	c := &call{
		conn: conn, endpoint: e, wake: wake,
		input: make(chan []serial.Char, 1), queued: make(chan struct{}, 1), over: make(chan struct{}),
	}
	if addr, ok := conn.RemoteAddr().(*net.TCPAddr); ok {
		c.local = addr.IP.IsLoopback()
	}
	if tcp, ok := conn.(*net.TCPConn); ok {
		// Only hints: a host may keep its own sizes.
		_, _ = tcp.SetReadBuffer(socketBuffer), tcp.SetWriteBuffer(socketBuffer)
	}
	c.hangUp = sync.OnceFunc(func() {
		_ = conn.SetWriteDeadline(time.Now().Add(drainLimit)) // as in setReadLimit
		close(c.over)
	})
	return c
}

// send queues bytes that are already in the connection's protocol.
func (c *call) send(p []byte) {
	if len(p) == 0 {
		return
	}
	c.backlog.Add(int64(len(p)))
	c.mu.Lock()
	c.output = append(c.output, p...)
	c.mu.Unlock()
	select {
	case c.queued <- struct{}{}:
	default:
	}
}

// tell sends a line of our own.
func (c *call) tell(message string) { c.send([]byte(messageLine(message))) }

func messageLine(message string) string { return "vax11: " + message + "\r\n" }

// serve runs the connection to its end. It calls ring when the caller deserves a line.
func (c *call) serve(ring func(*call)) {
	var reader sync.WaitGroup
	reader.Go(func() {
		c.read(ring)
		c.silent.Store(true)
		close(c.input)
		c.wake()
	})
	c.write()
	if half, ok := c.conn.(interface{ CloseWrite() error }); ok && half.CloseWrite() == nil {
		defer time.AfterFunc(closeDelay, c.close).Stop()
		reader.Wait()
		_, _ = io.Copy(io.Discard, c.conn)
	}
	c.close()
	reader.Wait()
}

func (c *call) close() { _ = c.conn.Close() }

func (c *call) write() {
	var p []byte
	for last := false; !last; {
		select {
		case <-c.queued:
		case <-c.over:
			last = true
		}
		c.mu.Lock()
		p, c.output = c.output, p[:0]
		c.mu.Unlock()
		if len(p) > 0 && !c.deaf.Load() {
			_, err := c.conn.Write(p)
			c.deaf.Store(err != nil)
		}
		if before := c.backlog.Add(-int64(len(p))) + int64(len(p)); before >= outputLimit/2 {
			c.wake()
		}
	}
}

func (c *call) read(ring func(*call)) {
	decode := c.decoder()
	// A line of its own is answered at once: the guest may be about to send a file.
	var p []byte
	err := os.ErrDeadlineExceeded
	if !c.endpoint.Dedicated {
		setReadLimit(c.conn, answerDelay)
		p, err = readSome(c.conn)
		setReadLimit(c.conn, 0)
	}
	rung := errors.Is(err, os.ErrDeadlineExceeded)
	if rung {
		ring(c)
		p, err = readSome(c.conn)
	}
	wanted := rung
	if err == nil {
		p, wanted = screen(c.conn, p)
	}
	if !wanted {
		c.hangUp()
		return
	}
	if !rung {
		ring(c)
	}
	for ; err == nil; p, err = readSome(c.conn) {
		select {
		case c.input <- decode(p):
			c.wake()
		case <-c.over:
			return
		}
	}
}

// decoder starts the endpoint's protocol, and returns what takes it off input.
func (c *call) decoder() func([]byte) []serial.Char {
	if c.endpoint.Raw {
		return func(p []byte) []serial.Char {
			chars := make([]serial.Char, len(p))
			for i, b := range p {
				chars[i] = serial.Char(b)
			}
			return chars
		}
	}
	t, opening := newTelnetServer(c.endpoint.EightBit)
	c.send(opening)
	return func(p []byte) []serial.Char {
		chars, reply := t.decode(p)
		c.send(reply)
		return chars
	}
}
