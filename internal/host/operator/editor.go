package operator

import (
	"errors"
	"io"
	"strings"
	"sync"

	"github.com/chzyer/readline"
	"golang.org/x/term"

	"github.com/vax11/vax11/internal/host/spool"
)

// MaxLine is the most keys that one command line may take.
const MaxLine = 4096

// The reasons why a Line may have no text.
var (
	ErrInterrupt = errors.New("control-C")
	ErrEndOfFile = errors.New("control-D")
	ErrTooLong   = errors.New("the line is too long")
)

// Line is the result of editing one command line.
type Line struct {
	Text string
	Err  error
}

// editor runs readline, which takes keys from the keyboard's queue one at a
// time, so that those typed after the line are left for whoever comes next.
type editor struct {
	terminal *Terminal
	readline *readline.Instance
	result   chan Line
	editing  bool

	mu       sync.Mutex
	injected []byte // read before the keyboard
	typed    int    // keys of this line so far
	stepping bool
	begun    bool // a line has been begun and not yet collected
}

func newEditor(t *Terminal) *editor {
	e := &editor{terminal: t, result: make(chan Line, 1)}
	screen := WriterFunc(func(p []byte) (int, error) {
		t.toTerminals(crlf(p))
		return len(p), nil
	})
	nothing := func() error { return nil }
	// NewEx fails only on a Config that has been used before.
	e.readline, _ = readline.NewEx(&readline.Config{
		Stdin:              io.NopCloser(e),
		Stdout:             screen,
		Stderr:             screen,
		AutoComplete:       completer(t.options.Complete),
		HistorySearchFold:  true,
		FuncIsTerminal:     func() bool { return true }, // a terminal can call at any time, and pipes are not shown the editing
		FuncMakeRaw:        nothing,
		FuncExitRaw:        nothing,
		FuncGetWidth:       t.width,
		FuncOnWidthChanged: func(func()) {},
	})
	return e
}

func (t *Terminal) width() int {
	if fd, ok := terminalOf(t.options.Out); ok {
		if width, _, err := term.GetSize(fd); err == nil && width > 0 {
			return width
		}
	}
	return 80
}

// Editing reports whether a line has been asked for and not yet collected.
func (t *Terminal) Editing() bool { return t.editor != nil && t.editor.editing }

// Edit shows a prompt and starts to read a line, with history and completion.
// If stepping is set, a space with nothing before it is a whole line.
func (t *Terminal) Edit(prompt string, stepping bool) {
	t.Flush()
	if t.midLine() {
		t.show([]byte("\r\n"), []byte("\n"))
	}
	if t.editor == nil {
		t.editor = newEditor(t)
	}
	e := t.editor
	e.mu.Lock()
	e.editing, e.stepping = true, stepping
	e.mu.Unlock()
	t.toFiles([]byte(prompt), []byte(prompt))
	e.readline.SetPrompt(prompt)
	go func() {
		text, err := e.readline.Readline()
		switch {
		case errors.Is(err, readline.ErrInterrupt):
			text, err = "", ErrInterrupt
		case err != nil:
			text, err = "", ErrEndOfFile
		}
		e.result <- Line{text, err}
		t.options.Wake()
	}()
}

// Edited collects the line, if it is finished.
func (t *Terminal) Edited() (Line, bool) {
	if !t.Editing() || len(t.editor.result) == 0 {
		return Line{}, false
	}
	return t.collect(), true
}

// StopEditing throws away the line that is being edited, if there is one.
func (t *Terminal) StopEditing() {
	if !t.Editing() {
		return
	}
	// Control-G leaves a search or a list of completions.
	t.editor.inject(readline.CharBell, readline.CharBell, readline.CharLineEnd, readline.CharCtrlU, readline.CharEnter)
	t.collect()
}

func (t *Terminal) collect() Line {
	e := t.editor
	line := <-e.result
	e.mu.Lock()
	if e.typed > MaxLine {
		line = Line{Err: ErrTooLong}
	}
	e.editing, e.begun, e.typed, e.injected = false, false, 0, nil
	e.mu.Unlock()
	t.toFiles([]byte(line.Text+"\r\n"), []byte(line.Text+"\n"))
	t.line = t.line[:0]
	return line
}

func (e *editor) inject(keys ...byte) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.injected = append(e.injected, keys...)
	spool.Notify(e.terminal.keys.arrived)
}

func (e *editor) holdsText() bool {
	if e == nil {
		return false
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.begun
}

// Read gives readline its next key.
func (e *editor) Read(p []byte) (int, error) {
	keys := e.terminal.keys
	for {
		if key, ok := e.next(); ok {
			p[0] = key
			return 1, nil
		}
		select {
		case <-keys.arrived:
		case <-keys.done:
			return 0, io.EOF
		}
	}
}

// next takes a key. It holds the lock, so that Exhausted cannot miss a key that has left the queue
// but not yet reached the line.
func (e *editor) next() (byte, bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if len(e.injected) > 0 {
		key := e.injected[0]
		e.injected = e.injected[1:]
		return key, true
	}
	t := e.terminal
	fromFile := !t.Interactive() && !t.remote.attended()
	for {
		ended := t.keys.ended.Load()
		key, ok := t.keys.takeAny()
		switch {
		case !ok:
			t.options.Wake()
			return readline.CharEnter, ended && fromFile && e.begun // finish a last line that has no newline
		case key == 0 || key == readline.CharCtrlZ || key == t.options.Escape:
			continue // readline takes NUL for end of file and control-Z for suspend, and may bind the escape key
		case key == readline.CharTab && fromFile:
			key = ' '
		}
		if key == ' ' && e.stepping && !e.begun {
			e.injected = []byte{readline.CharEnter}
		}
		e.begun = true
		if e.typed++; e.typed <= MaxLine || key == readline.CharEnter || key == readline.CharInterrupt {
			return key, true
		}
	}
}

// printAbove clears the line that is being edited, calls print, and draws the line again.
func (e *editor) printAbove(print func()) {
	if e == nil || !e.editing {
		print()
		return
	}
	e.readline.Clean()
	print()
	e.readline.Refresh()
}

func (e *editor) close() {
	if e != nil {
		_ = e.readline.Close() // it has no file, so it cannot fail
	}
}

// completer adapts a list of whole words to readline, which wants their ends.
type completer func(line string) []string

func (c completer) Do(line []rune, pos int) (ends [][]rune, shared int) {
	before := string(line[:pos])
	word := before[strings.LastIndexAny(before, " \t@")+1:]
	for _, candidate := range c(before) {
		if len(candidate) >= len(word) && strings.EqualFold(candidate[:len(word)], word) {
			ends = append(ends, []rune(candidate[len(word):]))
		}
	}
	return ends, len([]rune(word))
}
