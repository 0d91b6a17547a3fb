package terminal

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"

	"golang.org/x/term"
)

// leaveKey is control-].
const leaveKey = 0x1D

// Client is a terminal on a line, or on a console's socket.
type Client struct {
	// Addr is HOST:PORT, a port on loopback, the path of a Unix socket, or empty
	// for the default port.
	Addr string
	// Raw is for an endpoint that does not speak telnet. No Unix socket does.
	Raw bool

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

	done := make(chan error, 2)
	go func() { done <- c.show(conn) }()
	go func() {
		// What is piped to a raw line is a file, in which no byte is special.
		if c.sendKeys(conn, interactive || !c.Raw) {
			done <- nil
		}
	}()
	select {
	case err = <-done:
	case <-ctx.Done():
	}
	return err
}

func (c *Client) dial(ctx context.Context) (net.Conn, error) {
	network := "tcp"
	switch addr, err := parseAddr(c.Addr); {
	case c.Addr == "":
		c.Addr = portAddr(DefaultPort)
	case err == nil && !strings.ContainsAny(c.Addr, `/\`):
		c.Addr = addr
	default:
		if info, err := os.Stat(c.Addr); err != nil || info.Mode()&os.ModeSocket == 0 {
			return nil, fmt.Errorf("%q is not HOST:PORT, a port, or the path of a console's socket", c.Addr)
		}
		network, c.Raw = "unix", true
	}
	conn, err := new(net.Dialer).DialContext(ctx, network, c.Addr)
	if err != nil {
		return nil, fmt.Errorf("no machine answers at %s: %w", c.Addr, cause(err))
	}
	return conn, nil
}

// sendKeys reports whether the user asked to leave. At the end of input the
// connection stays open for the answer.
func (c *Client) sendKeys(conn net.Conn, mayLeave bool) bool {
	for {
		p, err := readSome(c.Keyboard)
		leave := false
		if mayLeave {
			p, _, leave = bytes.Cut(p, []byte{leaveKey})
		}
		if !c.Raw {
			p = escapeKeys(p)
		}
		if _, failed := conn.Write(p); leave || failed != nil {
			return leave
		}
		if err != nil {
			if half, ok := conn.(interface{ CloseWrite() error }); ok {
				_ = half.CloseWrite() // show meets any failure too
			}
			return false
		}
	}
}

// show copies the far end's output until it hangs up.
func (c *Client) show(conn net.Conn) error {
	t := newTelnetClient()
	var opening []byte // enough to recognise a refusal
	for {
		p, ended := readSome(conn)
		if !c.Raw {
			p = displayable(t, conn, p)
		}
		if _, err := c.Screen.Write(p); err != nil {
			return err
		}
		if len(opening) < readSize {
			opening = append(opening, p...)
		}
		switch {
		case ended == nil:
		case refusal(opening):
			return errors.New("no line was free")
		case errors.Is(ended, io.EOF):
			return nil
		default:
			return fmt.Errorf("lost the connection to %s: %w", c.Addr, cause(ended))
		}
	}
}

// displayable takes the data out of a piece of a telnet stream, and answers the rest.
func displayable(t *telnet, conn net.Conn, p []byte) []byte {
	chars, reply := t.decode(p)
	if len(reply) > 0 {
		_, _ = conn.Write(reply) // the next read meets any failure too
	}
	p = p[:0]
	for _, c := range chars {
		p = append(p, byte(c))
	}
	return p
}

func refusal(output []byte) bool {
	text := strings.TrimPrefix(string(output), messageLine(messageWait))
	return text == messageLine(messageBusy) || text == messageLine(messageHeld)
}
