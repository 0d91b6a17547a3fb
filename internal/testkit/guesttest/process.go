package guesttest

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"regexp"
	"testing"
	"time"

	"github.com/creack/pty"

	"github.com/vax11/vax11/internal/testkit/expect"
)

// Process is a running program and its terminal. It is killed when the test ends.
type Process struct {
	*Terminal
	Cmd *exec.Cmd
	// Input is the master side of the terminal, or the pipe to standard input.
	Input *os.File

	exited chan struct{}
}

// Start runs the program on a terminal.
func (h *Home) Start(args ...string) *Process {
	h.t.Helper()
	return StartCommand(h.t, h.Command(args...))
}

// StartCommand runs any command on a terminal.
func StartCommand(t testing.TB, cmd *exec.Cmd) *Process {
	t.Helper()
	master, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 50, Cols: 200})
	if errors.Is(err, pty.ErrUnsupported) {
		t.Skip("this system has no pseudo-terminals")
	}
	must(t, err)
	return watch(t, cmd, master, master)
}

// StartPiped runs the program with one pipe for its input, and another for both
// its output and its messages.
func (h *Home) StartPiped(args ...string) *Process {
	h.t.Helper()
	cmd := h.Command(args...)
	stdin, in, err := os.Pipe()
	must(h.t, err)
	out, stdout, err := os.Pipe()
	must(h.t, err)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = stdin, stdout, stdout
	must(h.t, errors.Join(cmd.Start(), stdin.Close(), stdout.Close()))
	return watch(h.t, cmd, out, in)
}

func watch(t testing.TB, cmd *exec.Cmd, out io.ReadCloser, in *os.File) *Process {
	p := &Process{Terminal: NewTerminal(t, out, in), Cmd: cmd, Input: in, exited: make(chan struct{})}
	go func() {
		_ = cmd.Wait()
		close(p.exited)
	}()
	t.Cleanup(func() {
		p.Kill()
		_, _ = in.Close(), out.Close()
	})
	return p
}

// Kill ends the program with no warning, and waits until it has gone.
func (p *Process) Kill() {
	_ = p.Cmd.Process.Kill()
	<-p.exited
}

// Wait returns the exit status, once Transcript is complete.
func (p *Process) Wait() int {
	p.t.Helper()
	limit := time.After(Limit)
	for _, done := range []<-chan struct{}{p.exited, p.Session.Ended()} {
		select {
		case <-done:
		case <-limit:
			p.t.Fatalf("still running after %v:\n%s", Limit, p.Transcript())
		}
	}
	return p.Cmd.ProcessState.ExitCode()
}

// Escape types control-P, and waits for the console's prompt.
func (p *Process) Escape() {
	p.t.Helper()
	p.Send("\x10")
	p.Expect(`>>>`)
}

// Console types a command at the console's prompt, and returns its reply once
// the prompt is back.
func (p *Process) Console(command string) string {
	p.t.Helper()
	p.Send(command + "\r")
	// The line editor redraws the prompt as it echoes.
	p.Expect(regexp.QuoteMeta(command) + `[^\n]*\n`)
	reply := p.Expect(`>>>`).Before
	return expect.Reply("\n" + editorControls.ReplaceAllString(reply, ""))
}

var editorControls = regexp.MustCompile(`\x1b\[[0-9;?]*[A-Za-z]| \x08`)

// Quit leaves a running guest by way of the console, which must go well.
func (p *Process) Quit() {
	p.t.Helper()
	p.Escape()
	p.Send("QUIT\r")
	if status := p.Wait(); status != 0 {
		p.t.Fatalf("status %d after QUIT:\n%s", status, p.Transcript())
	}
}

var loopback = regexp.MustCompile(`127\.0\.0\.1:\d+`)

// Address returns where the program has said that its lines listen. Call it
// after an Expect of anything that the guest prints.
func (p *Process) Address() string {
	p.t.Helper()
	address := loopback.FindString(p.Transcript())
	if address == "" {
		p.t.Fatalf("no address of the lines in:\n%s", p.Transcript())
	}
	return address
}

// Dial calls one of the machine's lines.
func (p *Process) Dial() *Line {
	p.t.Helper()
	return Dial(p.t, p.Address())
}
