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
	"github.com/vax11/vax11/guest/typist"
	"github.com/vax11/vax11/internal/host/spool"
)

const (
	readSize = 4 << 10
	// outputLimit is how much may wait for a caller before its line stops being ready.
	outputLimit = 32 << 10
	// socketBuffer keeps the host from queueing megabytes behind an interrupt key.
	socketBuffer = 64 << 10

	// answerDelay gives us time to recognise a browser, or a caller who hangs up at once, before giving
	// it a line.
	answerDelay = 30 * time.Millisecond
	// drainLimit is how long a caller has to read its last output.
	drainLimit = 30 * time.Second
	// closeDelay is how long we go on reading after that. To close with input
	// unread would reset the connection, and could lose the output.
	closeDelay = 100 * time.Millisecond
)

// call is one connection. It is read and written by goroutines of its own, so the machine, which
// uses only send, hangUp and input, never waits for the network.
type call struct {
	conn     net.Conn
	endpoint *Endpoint
	wake     func()

	input       chan []serial.Char // closed when the caller has no more to send
	out         *spool.Spool
	inputClosed atomic.Bool // input is closed, or is about to be
	binary      atomic.Bool // telnet's binary mode is on for output
	piped       atomic.Bool // input is piped text, which waits for prompts
	inputLost   atomic.Bool // the call ended before the guest had all of its input

	over       chan struct{}
	hangUp     func() // closes over, after which output drains and the connection ends
	toldToWait bool
}

func newCall(conn net.Conn, e *Endpoint, wake func()) *call {
	c := &call{
		conn: conn, endpoint: e, wake: wake,
		input: make(chan []serial.Char, 1), out: spool.New(wake, outputLimit/2), over: make(chan struct{}),
	}
	if tcp, ok := conn.(*net.TCPConn); ok {
		Prepare(tcp)
	}
	c.hangUp = sync.OnceFunc(func() {
		_ = conn.SetWriteDeadline(time.Now().Add(drainLimit)) // as in setReadLimit
		close(c.over)
	})
	return c
}

// send queues bytes that are already in the connection's protocol.
func (c *call) send(p []byte) {
	if len(p) > 0 {
		c.out.Offer(c.conn, p) // outputLimit keeps the spool from filling
	}
}

func (c *call) writeFailed() bool { return c.out.Err() != nil }

// tell sends a line of our own.
func (c *call) tell(message string) { c.send([]byte(messageLine(message))) }

func messageLine(message string) string { return "vax11: " + message + "\r\n" }

// serve runs the connection to its end. It calls ring when the caller should be given a line.
func (c *call) serve(ring func(*call)) {
	var reader sync.WaitGroup
	reader.Go(func() {
		c.read(ring)
		c.inputClosed.Store(true)
		close(c.input)
		c.wake()
	})
	<-c.over
	c.out.Close(nil)
	if tcp, ok := c.conn.(*net.TCPConn); ok && c.endpoint.Raw && c.inputLost.Load() {
		time.Sleep(closeDelay)
		_ = tcp.SetLinger(0) // a reset is the only way to tell the sender
	} else if half, ok := c.conn.(interface{ CloseWrite() error }); ok && half.CloseWrite() == nil {
		defer time.AfterFunc(closeDelay, c.close).Stop()
		reader.Wait()
		_, _ = io.Copy(io.Discard, c.conn)
	}
	c.close()
	reader.Wait()
}

func (c *call) close() { _ = c.conn.Close() }

func (c *call) read(ring func(*call)) {
	decode := c.decoder()
	if c.endpoint.Dial { // we made the call, so it is not a browser's
		ring(c)
		c.relay(decode, nil)
		return
	}
	// A dedicated line is answered at once, because the guest may be about to send a file.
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
		p, wanted = rejectBrowser(c.conn, p)
	}
	if !wanted {
		c.inputLost.Store(err == nil)
		c.hangUp()
		return
	}
	if !rung {
		ring(c)
	}
	if err == nil {
		c.relay(decode, p)
	}
}

// relay passes on p, and then the rest of the input.
func (c *call) relay(decode func([]byte) []serial.Char, p []byte) {
	for err := error(nil); err == nil && c.pass(decode(p)); {
		p, err = readSome(c.conn)
	}
}

// pass gives input to the machine, and reports whether the call is still on.
func (c *call) pass(chars []serial.Char) bool {
	if len(chars) > 0 {
		select {
		case c.input <- chars:
			c.wake()
		case <-c.over:
			return false
		}
	}
	// Each telnet request gets a reply, so a caller who reads no replies has to wait.
	return c.out.Wait(func() bool { return c.out.Backlog() <= 2*outputLimit }, c.over)
}

// decoder begins any telnet negotiation, and returns the function that decodes the caller's input.
func (c *call) decoder() func([]byte) []serial.Char {
	if !c.endpoint.usesTelnet() {
		return func(p []byte) []serial.Char {
			chars := make([]serial.Char, len(p))
			for i, b := range p {
				chars[i] = serial.Char(b)
			}
			return chars
		}
	}
	t, opening := newTelnetServer(c.endpoint.EightBit)
	if c.endpoint.Dial {
		t, opening = newTelnetCaller()
	}
	c.send(opening)
	c.binary.Store(c.endpoint.EightBit)
	return func(p []byte) []serial.Char {
		chars, reply := t.decode(p)
		c.binary.Store(t.ours.state[optBinary] != off)
		c.piped.Store(c.piped.Load() || t.theirs.state[typist.Option] == on)
		c.send(reply)
		return chars
	}
}
