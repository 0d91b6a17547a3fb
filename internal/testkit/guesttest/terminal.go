package guesttest

import (
	"io"
	"net"
	"regexp"
	"testing"

	"github.com/vax11/vax11/internal/testkit/expect"
)

// Terminal is a conversation with a guest, on the console or on a line.
type Terminal struct {
	// Session has the same calls, returning errors, for use in other goroutines.
	Session *expect.Session

	t testing.TB
}

// NewTerminal starts a conversation that reads out and types to in.
func NewTerminal(t testing.TB, out io.Reader, in io.Writer) *Terminal {
	return &Terminal{Session: expect.New(out, in, Limit), t: t}
}

// Expect waits for a regular expression to match after the last match.
func (c *Terminal) Expect(pattern string) expect.Match {
	c.t.Helper()
	m, err := c.Session.Expect(pattern)
	must(c.t, err)
	return m
}

// Send types text. The Return key is "\r".
func (c *Terminal) Send(text string) {
	c.t.Helper()
	must(c.t, c.Session.Send(text))
}

// Answer waits for a pattern, and then types text.
func (c *Terminal) Answer(pattern, text string) {
	c.t.Helper()
	must(c.t, c.Session.Answer(pattern, text))
}

// Transcript returns everything that has been printed.
func (c *Terminal) Transcript() string { return c.Session.Transcript() }

// Login waits for "login:", and logs root in to a Bourne shell with expect.Prompt.
func (c *Terminal) Login() {
	c.t.Helper()
	must(c.t, c.Session.Login())
}

// TakeShell is Login for a guest that is about to show its single-user prompt.
func (c *Terminal) TakeShell() {
	c.t.Helper()
	must(c.t, c.Session.TakeShell())
}

// Shell runs one line of under 256 characters, and returns its trimmed output.
func (c *Terminal) Shell(line string) string {
	c.t.Helper()
	out, err := c.Session.Shell(line)
	must(c.t, err)
	return out
}

// Check runs a line whose whole output must match a regular expression, in
// which a dot matches a newline too.
func (c *Terminal) Check(line, pattern string) {
	c.t.Helper()
	if out := c.Shell(line); !regexp.MustCompile(`(?s)^(?:` + pattern + `)$`).MatchString(out) {
		c.t.Fatalf("%s\nprinted:\n%s\nwant %#q", line, out, pattern)
	}
}

// Fsck checks a BSD file system that is unmounted or quiet, such as "/dev/rhp0a".
func (c *Terminal) Fsck(device string) {
	c.t.Helper()
	must(c.t, c.Session.Fsck(device))
}

// Line is a caller on a DZ11 line.
type Line struct {
	*Terminal
	Conn net.Conn
}

// Dial calls a telnet line of the test's own machine. It hangs up when the test ends.
func Dial(t testing.TB, address string) *Line {
	t.Helper()
	conn, err := net.DialTimeout("tcp", address, Limit)
	must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return &Line{NewTerminal(t, expect.Telnet(conn), conn), conn}
}
