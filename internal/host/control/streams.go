package control

import (
	"context"
	"io"
	"slices"
	"sync/atomic"
	"time"

	"github.com/vax11/vax11/internal/host/operator"
)

// A client sends only as much input as the machine has room for. So the machine can always
// read on, and sees an interrupt or a hang-up behind input that the command is not taking.
const (
	chunkSize = 64 << 10
	window    = 8 // chunks
)

// interruptLimit is how long a client waits for the answer after control-C. It is longer than
// a command is given to end, and matters when the machine or the output's reader is stuck.
const interruptLimit = 5 * time.Second

// Streams returns the files that the client has given to Relay, and a context that ends when
// the client is interrupted or has gone. Nothing else may read from the connection after it.
func (c *Conn) Streams(ctx context.Context) (context.Context, operator.Streams) {
	ctx, cancel := context.WithCancel(ctx)
	in := &inputStream{conn: c, chunks: make(chan []byte, window)}
	out, errOut := &outputStream{conn: c, kind: output}, &outputStream{conn: c, kind: errorOutput}
	go func() {
		defer close(in.chunks)
		defer cancel() // first, so that the command does not take half of its input for the whole
		for {
			switch k, data, err := c.read(nil); {
			case err != nil:
				return
			case k == input && len(in.chunks) < window:
				in.chunks <- data
			case k == interrupt:
				cancel()
			case k == closed && slices.Equal(data, []byte{byte(output)}):
				out.closed.Store(true)
			case k == closed:
				errOut.closed.Store(true)
			default:
				return
			}
		}
	}()
	return ctx, operator.Streams{In: in, Out: out, Err: errOut}
}

type inputStream struct {
	conn   *Conn
	chunks chan []byte
	rest   []byte
	ended  bool
}

func (s *inputStream) Read(p []byte) (int, error) {
	if len(s.rest) == 0 && !s.ended {
		s.rest = <-s.chunks
		s.ended = len(s.rest) == 0
		_ = s.conn.write(inputTaken, nil) // the reader of the connection meets any failure too
	}
	if s.ended {
		return 0, io.EOF
	}
	n := copy(p, s.rest)
	s.rest = s.rest[n:]
	return n, nil
}

type outputStream struct {
	conn   *Conn
	kind   kind
	closed atomic.Bool
}

func (s *outputStream) Write(p []byte) (int, error) {
	for chunk := range slices.Chunk(p, chunkSize) {
		if s.closed.Load() || s.conn.write(s.kind, chunk) != nil {
			return 0, io.ErrClosedPipe
		}
	}
	return len(p), nil
}

// Relay is the client's side of Streams. It copies until the machine sends a value, and returns that.
// The end of ctx is passed on as an interrupt. In may be nil, and may still be being read afterwards.
func Relay[Answer any](ctx context.Context, c *Conn, streams operator.Streams) (answer Answer, err error) {
	unread, done := make(chan struct{}, window), make(chan struct{})
	defer close(done)
	if streams.In != nil {
		go c.sendInput(streams.In, unread, done)
	}
	var received Answer
	result := make(chan error, 1)
	go func() { result <- c.receiveOutput(streams, unread, &received) }()
	select {
	case err = <-result:
		return received, err
	case <-ctx.Done():
	}
	go c.write(interrupt, nil) //nolint:errcheck // receiveOutput meets any failure too
	select {
	case err = <-result:
		return received, err
	case <-time.After(interruptLimit):
		return answer, ctx.Err()
	}
}

// sendInput puts a token in unread for each chunk that the machine has yet to take.
func (c *Conn) sendInput(in io.Reader, unread chan<- struct{}, done <-chan struct{}) {
	buffer := make([]byte, chunkSize)
	for {
		select {
		case unread <- struct{}{}:
		case <-done:
			return
		}
		n, _ := io.ReadAtLeast(in, buffer, 1) // any failure is the end of the input
		if c.write(input, buffer[:n]) != nil || n == 0 {
			return
		}
	}
}

func (c *Conn) receiveOutput(streams operator.Streams, unread <-chan struct{}, answer any) error {
	writers, buffer := map[kind]io.Writer{output: streams.Out, errorOutput: streams.Err}, make([]byte, chunkSize)
	for {
		switch k, data, err := c.read(buffer); {
		case err != nil:
			return err
		case k == inputTaken:
			select {
			case <-unread:
			default:
			}
		case writers[k] == nil:
			return decode(k, data, answer)
		default:
			if _, err := writers[k].Write(data); err != nil {
				writers[k] = io.Discard
				go c.write(closed, []byte{byte(k)}) //nolint:errcheck // the next read meets any failure too
			}
		}
	}
}
