package host

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/vax11/vax11/console"
)

// consoleHost is the session as the console sees it. It implements console.Host.
type consoleHost struct{ *session }

func (consoleHost) Now() time.Time                             { return time.Now() }
func (consoleHost) Open(name string) (io.ReadCloser, error)    { return os.Open(name) }
func (consoleHost) ReadDir(name string) ([]fs.DirEntry, error) { return os.ReadDir(name) }

// Create makes a file for text, such as a trace.
func (h consoleHost) Create(name string, replace bool) (io.WriteCloser, error) {
	flags := os.O_WRONLY | os.O_CREATE | os.O_EXCL
	if replace {
		flags = os.O_WRONLY | os.O_CREATE | os.O_TRUNC
	}
	if err := h.checkOutput(name, isText); err != nil {
		return nil, err
	}
	return os.OpenFile(name, flags, 0o666)
}

func (h consoleHost) ClearLine(n int) error { return h.lines.Clear(n) }

func (h consoleHost) ShowLines(w io.Writer) {
	for _, line := range h.lines.Lines() {
		fmt.Fprintln(w, line)
	}
}

// Quit implements console.Host.
func (s *session) Quit(exit console.Exit) {
	if s.exit == nil {
		s.exit = &exit
	}
}

// print takes what the guest prints.
func (s *session) print(p []byte) (int, error) {
	if s.left {
		return len(p), nil
	}
	var shown []byte
	for _, b := range p {
		if s.watchConsole(b) {
			s.keys.typist.Printed(b)
			shown = append(shown, b)
		}
	}
	s.printedAt = s.pace.Now()
	s.showSIMH(shown)
	_, err := s.terminal.Program().Write(shown)
	return len(p), err
}

// reply takes what the console prints.
func (s *session) reply(p []byte) (int, error) { return s.terminal.Console().Write(p) }
