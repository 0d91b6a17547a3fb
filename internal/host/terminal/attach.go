package terminal

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"sync"

	"golang.org/x/term"

	"github.com/vax11/vax11/guest/typist"
)

// leaveKey is control-].
const leaveKey = 0x1D

var (
	errLeft   = errors.New("the user left")
	errUnsent = errors.New("the call ended before the guest had taken all of the input")
)

// Client is a terminal on a line, or on a console's socket.
type Client struct {
	// Addr is HOST:PORT, a port on loopback, the path of a Unix socket, or empty
	// for the default port.
	Addr string
	// Raw is for an endpoint that does not speak telnet. Piped input is sent as it is, and at once.
	Raw bool
	// Conn, if not nil, is a call that has been made already, and Addr is only its name.
	Conn net.Conn
	// Console says that the far end is a console, which understands no telnet except typist.Offer.
	Console bool

	Keyboard         *os.File
	Screen, Messages io.Writer
}

// Attach calls, and connects the keyboard and screen until the user leaves, the
// far end hangs up or ctx is done.
func Attach(ctx context.Context, c Client) error {
	conn, err := c.dial(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()

	fd := int(c.Keyboard.Fd())
	interactive := term.IsTerminal(fd)
	if interactive {
		fmt.Fprintf(c.Messages, "Connected to %s. Control-] leaves.\n", c.Addr)
		before, err := term.MakeRaw(fd)
		if err != nil {
			return fmt.Errorf("cannot set the terminal's mode: %w", err)
		}
		defer func() {
			_ = term.Restore(fd, before) // fails only if the terminal has gone
			fmt.Fprintln(c.Messages, "\nConnection closed.")
		}()
	}

	a := &attachment{Client: c, conn: conn, telnet: newTelnetClient(), interactive: interactive}
	return a.run(ctx)
}

// attachment is a Client's connection.
type attachment struct {
	Client
	conn        net.Conn
	telnet      *telnet
	interactive bool

	writing sync.Mutex // held while input is being written
	unsent  bool       // a write of input has failed
}

func (a *attachment) write(input []byte) bool {
	a.writing.Lock()
	defer a.writing.Unlock()
	_, err := a.conn.Write(input)
	a.unsent = err != nil
	return err == nil
}

// hangUp ends the call, and reports whether any input had been read but not written.
func (a *attachment) hangUp() (unsent bool) {
	_ = a.conn.Close() // which ends a write that is waiting
	a.writing.Lock()
	defer a.writing.Unlock()
	return a.unsent
}

// piped reports whether the input is piped text, which the machine types at the guest's prompts. On
// a raw line, piped input is instead a file to be sent unchanged.
func (a *attachment) piped() bool { return !a.interactive && !a.Raw }

func (a *attachment) run(ctx context.Context) error {
	if a.piped() {
		a.telnet.ours.allowed = append(a.telnet.ours.allowed, typist.Option)
		if _, err := a.conn.Write(a.telnet.ours.request([]byte{typist.Option})); err != nil {
			return a.lost(err)
		}
	}
	shown, sent := make(chan error, 1), make(chan error, 1)
	go func() { shown <- a.show() }()
	go func() { sent <- a.sendKeys() }()
	var inputErr error
	for {
		select {
		case inputErr = <-sent:
			if errors.Is(inputErr, errLeft) {
				return nil
			}
		case err := <-shown:
			if err == nil && !a.interactive && a.hangUp() {
				err = errUnsent
			}
			return cmp.Or(err, inputErr)
		case <-ctx.Done():
			if a.piped() || !a.interactive && a.hangUp() {
				return errors.New("stopped before the guest had done with the input")
			}
			return nil
		}
	}
}

func (c *Client) dial(ctx context.Context) (net.Conn, error) {
	network := "tcp"
	switch addr, err := ParseAddr(c.Addr); {
	case c.Conn != nil:
		return c.Conn, nil
	case c.Addr == "":
		c.Addr = portAddr(DefaultPort)
	case err == nil && !strings.ContainsAny(c.Addr, `/\`):
		c.Addr = addr
	default:
		if !IsSocket(c.Addr) {
			return nil, fmt.Errorf("%q is not HOST:PORT, a port, or the path of a console's socket", c.Addr)
		}
		network, c.Console = "unix", true
	}
	conn, err := new(net.Dialer).DialContext(ctx, network, c.Addr)
	if err != nil {
		return nil, fmt.Errorf("no machine answers at %s: %w", c.Addr, cause(err))
	}
	return conn, nil
}

// IsSocket reports whether an address is the path of a socket.
func IsSocket(addr string) bool {
	info, err := os.Stat(addr)
	return err == nil && info.Mode()&os.ModeSocket != 0
}

// sendKeys returns errLeft if the user asked to leave. At the end of input the
// connection stays open for the answer.
func (a *attachment) sendKeys() error {
	var keyboard io.Reader = a.Keyboard
	if a.piped() {
		keyboard = typist.Keys(keyboard)
	}
	for {
		p, ended := readSome(keyboard)
		if a.interactive || a.piped() && !a.Console {
			p, ended = a.untilLeaveKey(p, ended)
		}
		if !a.Raw && !a.Console {
			p = escapeKeys(p)
		}
		if len(p) > 0 && !a.write(p) {
			return nil // show will report the failure
		}
		switch {
		case ended == nil:
			continue
		case errors.Is(ended, errLeft):
			return ended
		case errors.Is(ended, io.EOF) || a.interactive:
			ended = nil
		}
		if half, ok := a.conn.(interface{ CloseWrite() error }); ok {
			_ = half.CloseWrite() // show will report any failure
		}
		return ended
	}
}

// untilLeaveKey cuts input at control-]. In piped text that is the end of the input.
func (a *attachment) untilLeaveKey(p []byte, ended error) ([]byte, error) {
	before, after, found := bytes.Cut(p, []byte{leaveKey})
	switch {
	case !found:
		return p, ended
	case a.interactive:
		return before, errLeft
	case len(bytes.TrimSpace(after)) > 0:
		return before, errors.New("control-] ended the input, and the text after it was not sent")
	}
	return before, io.EOF
}

// show copies the far end's output until it hangs up.
func (a *attachment) show() error {
	var opening []byte // enough to recognise a refusal
	for {
		p, ended := readSome(a.conn)
		if !a.Raw {
			p = a.decodeTelnet(p)
		}
		if _, err := a.Screen.Write(p); err != nil {
			return err
		}
		if len(opening) < readSize {
			opening = append(opening, p...)
		}
		switch {
		case ended == nil:
		case isBusyMessage(opening):
			return errors.New("no line was free")
		case !errors.Is(ended, io.EOF):
			return a.lost(ended)
		case a.telnet.ours.state[typist.Option] != off: // there has been no receipt
			return errUnsent
		default:
			return nil
		}
	}
}

func (a *attachment) lost(err error) error {
	return fmt.Errorf("lost the connection to %s: %w", a.Addr, cause(err))
}

// decodeTelnet returns the data in a piece of a telnet stream, and replies to any negotiation in
// it.
func (a *attachment) decodeTelnet(p []byte) []byte {
	chars, reply := a.telnet.decode(p)
	if len(reply) > 0 && !a.Console {
		// Piped text may have filled the connection, and the guest takes no more until we read its output.
		// So this write must not block the reader.
		go func() { _, _ = a.conn.Write(reply) }() // the next read meets any failure too
	}
	return bytesOf(chars)
}

func isBusyMessage(output []byte) bool {
	text := strings.TrimPrefix(string(output), messageLine(messageWait))
	return strings.HasPrefix(text, strings.TrimSpace(messageLine(messageBusy))) && strings.Count(text, "\n") == 1
}
