package guest

import (
	"bytes"
	"regexp"
	"slices"

	"github.com/vax11/vax11/cpu/ipr"
)

// Screen follows what a system prints on its console terminal.
type Screen struct {
	tail    []byte // without padding or carriage returns
	changed bool   // since atPrompt was worked out
	prompt  bool
}

const screenTail = 1024

// A prompt may have been followed by messages from the system's logger.
var promptPattern = regexp.MustCompile(`(login:|[#$%]) (\w{3} [ \d]\d [\d:]{8} [^\n]*\n+)*$`)

// Print takes a byte of output.
func (s *Screen) Print(b byte) {
	if b == 0 || b == '\r' || b == 0x7F {
		return
	}
	if len(s.tail) == 2*screenTail {
		s.tail = slices.Delete(s.tail, 0, screenTail)
	}
	s.tail, s.changed = append(s.tail, b), true
}

// Blank reports whether nothing has been printed.
func (s *Screen) Blank() bool { return len(s.tail) == 0 }

// Tail returns the end of what has been printed.
func (s *Screen) Tail() string { return string(s.tail[max(0, len(s.tail)-screenTail):]) }

// AtPrompt reports whether getty or a shell has prompted, and nothing has been typed since.
func (s *Screen) AtPrompt() bool {
	if s.changed {
		s.prompt, s.changed = promptPattern.MatchString(s.Tail()), false
	}
	return s.prompt
}

// Panic is for when a line has just been printed. If that is the kernel's
// announcement that it has crashed, it returns its text.
func (s *System) Panic(screen *Screen) (text string, ok bool) {
	line := bytes.TrimSuffix(screen.tail, []byte("\n"))
	line = line[bytes.LastIndexByte(line, '\n')+1:]
	at := bytes.Index(line, []byte("panic: "))
	// A kernel prints for itself with the terminal's interrupt off, and for a program with it on.
	const interruptEnable = 1 << 6
	if status, _ := s.machine.CPU.PeekIPR(ipr.TXCS); at < 0 || status&interruptEnable != 0 {
		return "", false
	}
	return string(line[at:]), true
}
