package station

import (
	"bytes"
	"errors"
	"io"
	"strings"

	"golang.org/x/term"

	"github.com/vax11/vax11/console"
)

// Keys that the console's terminal treats specially.
const (
	controlC = 0x03
	controlD = 0x04
	controlP = 0x10
)

// operator is the console terminal. It gives keys to the guest, or edits the console's commands.
type operator struct {
	screen
	console *console.Console
	keys    []byte // not yet looked at
	held    []byte // for the guest, once it has room
	ragged  bool   // the last output did not end a line

	editor  *term.Terminal // nil unless a command is being typed
	prompt  string
	key     []byte // what the editor reads next
	begun   bool   // something has been typed at this prompt
	history term.History
	columns int
}

func (o *operator) connect(c *console.Console, columns int) {
	o.console, o.columns, o.history = c, columns, term.NewTerminal(nil, "").History
}

func (o *operator) setWidth(columns int) {
	if o.columns = max(columns, 1); o.editor != nil {
		_ = o.editor.SetSize(o.columns, 24) // a screen takes any write
	}
}

func (o *operator) take(keys []byte) { o.keys = append(o.keys, keys...) }

// wantsServing reports whether serve has anything to do.
func (o *operator) wantsServing() bool {
	commandLine := o.console.Input() == console.CommandLine
	return len(o.keys) > 0 || commandLine != (o.editor != nil) ||
		len(o.held) > 0 && o.console.Input() == console.ProgramKeys && o.console.Room() > 0
}

// serve passes on what has been typed, in the form that the console wants.
func (o *operator) serve() {
	for !o.console.Ready() {
		input := o.console.Input()
		o.showPrompt(input == console.CommandLine)
		for len(o.held) > 0 && input == console.ProgramKeys && o.console.Room() > 0 {
			o.console.Key(o.held[0])
			o.held = o.held[1:]
		}
		if len(o.keys) == 0 {
			return
		}
		key := o.keys[0]
		switch o.keys = o.keys[1:]; {
		case input == console.CommandLine:
			o.edit(key)
		case key == controlP:
			o.console.Escape()
		case input == console.ProgramKeys:
			o.held = append(o.held, key)
		default:
			o.console.Key(key)
		}
	}
}

// showPrompt starts the editing of a command, or ends it and takes the prompt away.
func (o *operator) showPrompt(wanted bool) {
	if o.editor != nil && (!wanted || o.prompt != o.console.Prompt()) {
		o.editor, o.pending = nil, append(o.pending, "\r\x1b[K"...)
	}
	if !wanted || o.editor != nil {
		return
	}
	if o.ragged {
		o.show([]byte("\r\n"))
	}
	o.prompt, o.begun = o.console.Prompt(), false
	o.editor = term.NewTerminal(o, o.prompt)
	o.editor.History, o.editor.AutoCompleteCallback = o.history, o.complete
	o.setWidth(o.columns)
	_, _ = o.editor.ReadLine() // with no key to read, it only prompts
}

var errNoKey = errors.New("no key has been typed")

// Read is for the editor. With errNoKey its ReadLine returns, and the next goes on with the same line.
func (o *operator) Read(p []byte) (int, error) {
	if len(o.key) == 0 {
		return 0, errNoKey
	}
	n := copy(p, o.key)
	o.key = o.key[n:]
	return n, nil
}

func (o *operator) edit(key byte) {
	switch {
	case key == controlC:
		o.editor = nil
		o.show([]byte("^C\r\n"))
		o.console.Interrupt()
	case key == controlP, key == controlD && !o.begun:
	case key == ' ' && !o.begun && o.console.Stepping():
		o.editor = nil
		o.show([]byte("\r\n"))
		o.console.Line(" ")
	default:
		o.key, o.begun = []byte{key}, true
		if line, err := o.editor.ReadLine(); err == nil {
			o.editor = nil
			o.console.Line(line)
		} else if errors.Is(err, io.EOF) { // control-D on a line that has been emptied
			o.showPrompt(false)
		}
	}
}

// complete is the editor's callback for each key. Tab extends the last word as far as its candidates agree.
func (o *operator) complete(line string, at int, key rune) (string, int, bool) {
	if key != '\t' {
		return "", 0, false
	}
	candidates := o.console.Complete(line[:at])
	if len(candidates) == 0 {
		return line, at, true
	}
	common := candidates[0]
	for _, c := range candidates {
		for !strings.HasPrefix(c, common) {
			common = common[:len(common)-1]
		}
	}
	typed := min(len(common), at)
	for !strings.EqualFold(line[at-typed:at], common[:typed]) {
		typed--
	}
	return line[:at] + common[typed:] + line[at:], at + len(common) - typed, true
}

// command carries out a command of the page's buttons, and shows it as if it had been typed.
func (o *operator) command(line string) {
	o.console.Escape()
	o.console.Poll()
	o.showPrompt(false)
	if o.ragged {
		o.show([]byte("\r\n"))
	}
	o.show([]byte(o.console.Prompt() + line + "\r\n"))
	o.console.Line(line)
	o.console.Poll()
}

// show prints above any command that is being typed.
func (o *operator) show(p []byte) {
	if len(p) == 0 {
		return
	}
	o.ragged = p[len(p)-1] != '\n'
	if o.editor != nil {
		_, _ = o.editor.Write(p) // a screen takes any write
	} else {
		o.pending = append(o.pending, p...)
	}
}

// programOutput takes what the guest prints on the console terminal.
type programOutput struct{ *operator }

func (o programOutput) Write(p []byte) (int, error) {
	for i, b := range p {
		if o.heard(b) {
			o.show(p[i : i+1])
		}
	}
	return len(p), nil
}

// consoleOutput takes what the console itself prints.
type consoleOutput struct{ *operator }

func (o consoleOutput) Write(p []byte) (int, error) {
	o.show(bytes.ReplaceAll(p, []byte("\n"), []byte("\r\n")))
	return len(p), nil
}
