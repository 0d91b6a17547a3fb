package console

import (
	"fmt"
	"io"
	"strings"

	"github.com/vax11/vax11/devices/cty"
	"github.com/vax11/vax11/internal/printable"
)

// maxHeld is how much of the program's output waits while >>> is showing.
const maxHeld = 64 << 10

// terminal is the one terminal that the program and the console share.
type terminal struct {
	program, messages io.Writer
	withProgram       bool   // the program has the keyboard, if it is running
	held              []byte // not yet printed
	midLine           bool   // the program has printed part of a line
}

// release prints the output that has been held back.
func (t *terminal) release() {
	if len(t.held) > 0 {
		_, _ = t.program.Write(t.held) // the host notices for itself if the terminal has gone
		if text := strings.TrimRight(string(t.held), "\r\x00\x7f"); text != "" {
			t.midLine = !strings.HasSuffix(text, "\n")
		}
		t.held = t.held[:0]
	}
}

// Write prints for the console, from the start of a line.
func (t *terminal) Write(p []byte) (int, error) {
	text := printable.Text(string(p))
	if t.midLine {
		text, t.midLine = "\n"+text, false
	}
	_, err := io.WriteString(t.messages, text)
	return len(p), err
}

func (c *Console) sayf(format string, args ...any) {
	fmt.Fprintf(&c.terminal, format+"\n", args...)
}

// giveToProgram lets the program print and be typed to.
func (t *terminal) giveToProgram() {
	t.withProgram = true
	t.release()
}

// programSide is the console as the program sees it, through its registers.
type programSide struct{ *Console }

func (c programSide) Print(b byte) {
	b &= 0x7F
	t := &c.terminal
	t.held = append(t.held, b)
	if t.withProgram || !c.Running() || len(t.held) >= maxHeld {
		t.release()
	}
	if b != 0 && b != 0x7F { // NUL and DEL are only padding
		c.answerPrompt(b)
		c.keepForExpect(b)
		c.expect.tail = append(c.expect.tail[max(0, len(c.expect.tail)-tailLength):], b)
	}
}

func (c programSide) Request(r cty.Request) {
	switch r {
	case cty.ProgramDone:
		c.signal(&c.programDone)
	case cty.Reboot:
		c.signal(&c.restart.rebootWanted)
	case cty.ClearWarmStart:
		c.restart.Warm = false
	case cty.ClearColdStart:
		c.restart.Cold = false
	}
}

// signal sets a flag, and has the processor stop so that Poll sees it.
func (c *Console) signal(flag *bool) {
	*flag = true
	c.cpu.Yield()
}

// The versions of the microcode. VMB checks that they belong together.
const (
	versionPCS          = 0x01
	versionWCS          = 0x0C
	versionWCSSecondary = 0x12
	versionFPLA         = 0x0C
)

// Memory returns a byte of the console's own memory, which the program may read.
func (c programSide) Memory(offset uint8) byte {
	flag := map[bool]byte{true: 1}
	return map[uint8]byte{
		0o144: 1, // G and H floating are present
		0o145: flag[c.restart.Warm],
		0o146: flag[c.restart.Cold],
		0o151: flag[c.settings.AutoRestart],
		0o152: versionPCS,
		0o153: versionWCS,
		0o154: versionWCSSecondary,
		0o155: versionFPLA,
	}[offset&0o177]
}
