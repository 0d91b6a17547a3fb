package machine

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/vax11/vax11/internal/printable"
)

// UntilSignalled returns a context that ends when the program is asked to
// stop. Further signals are ignored until stop is called, since a terminal that
// closes sends more than one, and the guest's disks must still be written.
func UntilSignalled(parent context.Context) (ctx context.Context, stop func()) {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGQUIT}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	signal.Ignore(syscall.SIGPIPE) // so that the write fails instead
	return signal.NotifyContext(parent, signals...)
}

// wake ends the machine's sleep. Any goroutine may call it.
func (m *machine) wake() {
	select {
	case m.wakeup <- struct{}{}:
	default:
	}
}

// notify gives the user a message. Any goroutine may call it. A flood is cut short.
func (m *machine) notify(message string) {
	if !m.running.Load() {
		fmt.Fprintln(m.streams.Err, "vax11:", printable.Text(message))
		return
	}
	select {
	case m.calls <- func() { m.terminal.Notef("%s", message) }:
		m.wake()
	default:
	}
}

// warn reports an error, if there is one, that the machine can run on after.
func (m *machine) warn(err error) {
	if err != nil {
		m.notify(err.Error())
	}
}

// complete asks the console for completions, from the line editor's goroutine.
func (m *machine) complete(line string) []string {
	answer := make(chan []string, 1)
	select {
	case m.calls <- func() { answer <- m.console.Complete(line) }:
		m.wake()
	default:
		return nil
	}
	select {
	case words := <-answer:
		return words
	case <-time.After(time.Second): // the machine is waiting for the editor to stop
		return nil
	}
}

func (m *machine) answerCalls() {
	for len(m.calls) > 0 {
		(<-m.calls)()
	}
}

// host is the console's view of the host.
type host struct{ m *machine }

func (host) Now() time.Time                             { return time.Now() }
func (host) Open(name string) (io.ReadCloser, error)    { return os.Open(name) }
func (host) ReadDir(name string) ([]fs.DirEntry, error) { return os.ReadDir(name) }

// Create makes a file for text, such as a trace.
func (h host) Create(name string, replace bool) (io.WriteCloser, error) {
	flags := os.O_WRONLY | os.O_CREATE | os.O_EXCL
	if replace {
		flags = os.O_WRONLY | os.O_CREATE | os.O_TRUNC
	}
	if err := h.m.checkOutput(name, isText); err != nil {
		return nil, err
	}
	return os.OpenFile(name, flags, 0o666)
}
