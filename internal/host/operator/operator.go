// Package operator is the console terminal as the host provides it: the
// program's own terminal or pipes, a log, and the remote-access port. What is
// printed goes to all of them, and what is typed on any joins one queue.
//
// A Terminal belongs to the machine's goroutine, and none of its methods waits
// for a person.
package operator

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"net"
	"os"

	"golang.org/x/term"

	"github.com/vax11/vax11/internal/host/spool"
	"github.com/vax11/vax11/internal/printable"
)

// Streams are the program's standard files. In may be nil.
type Streams struct {
	In       io.Reader
	Out, Err io.Writer
}

// Options describe a Terminal.
type Options struct {
	Streams
	Log    string // a file to append the output to
	Remote string // where to put the remote-access port's socket
	Escape byte   // the key that asks for the console, which an edited line ignores

	// Wake is called, from any goroutine, when there is something to collect.
	Wake func()
	// Complete lists what the last word of a line could be. It is called from
	// another goroutine.
	Complete func(line string) []string
	// OnNote, if not nil, is given a copy of what Notef prints.
	OnNote func(string)
	// Abandon is closed when we should stop waiting for output to be written.
	Abandon <-chan struct{}
}

// Terminal is the console terminal.
type Terminal struct {
	options Options
	keys    *keyboard
	editor  *editor
	local   *spool.Spool
	log     *spool.Spool // nil if there is none
	remote  *port
	logFile *os.File
	restore func() // nil unless the host's terminal is in raw mode

	program, console bytes.Buffer // not yet flushed; only one holds anything
	line             []byte       // what has been printed since the last line ended
}

// Open takes over the streams. If In is a terminal it is raw until Close.
func Open(o Options) (_ *Terminal, err error) {
	t := &Terminal{options: o, keys: newKeyboard(o.Wake), local: spool.New(o.Wake, 0)}
	t.remote = &port{keys: t.keys, callers: map[net.Conn]*spool.Spool{}}
	defer func() {
		if err != nil {
			_ = t.Close() // the first error is the one to report
		}
	}()
	if o.Log != "" {
		if t.logFile, err = os.OpenFile(o.Log, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o666); err != nil {
			return nil, fmt.Errorf("log: %w", err)
		}
		t.log = spool.New(o.Wake, 0)
	}
	if o.Remote != "" {
		if err := t.remote.listen(o.Remote); err != nil {
			return nil, fmt.Errorf("remote console: %w", err)
		}
	}
	if fd, ok := terminalOf(o.In); ok && inBackground(fd) {
		o.In = nil // touching the terminal would stop the process
	} else if ok {
		if t.restore, err = makeRaw(fd); err != nil {
			return nil, fmt.Errorf("terminal: %w", err)
		}
	}
	go t.keys.readLocal(o.In, t.Interactive())
	return t, nil
}

// terminalOf returns a stream's descriptor, if it is a terminal.
func terminalOf[Stream any](s Stream) (fd int, ok bool) {
	f, ok := any(s).(*os.File)
	if !ok {
		return 0, false
	}
	return int(f.Fd()), term.IsTerminal(int(f.Fd()))
}

// Interactive reports whether the program's own input is a terminal.
func (t *Terminal) Interactive() bool { return t.restore != nil }

// Key takes the next key that was typed. There is none while a line is being edited.
func (t *Terminal) Key() (byte, bool) {
	if t.Editing() {
		return 0, false
	}
	return t.keys.take()
}

// Interrupting reports whether control-C is among the keys that wait.
func (t *Terminal) Interrupting() bool { return t.keys.interrupts.Load() > 0 }

// Exhausted reports whether every key has been taken, and no more can come.
func (t *Terminal) Exhausted() bool {
	return !t.remote.attended() && t.keys.exhausted() && !t.editor.holdsText()
}

// Lost reports whether the terminal has been closed, or the reader of the
// output has gone.
func (t *Terminal) Lost() bool {
	return t.local.Err() != nil || t.Interactive() && t.keys.ended.Load()
}

// WriterFunc makes an io.Writer of a function.
type WriterFunc func(p []byte) (int, error)

func (f WriterFunc) Write(p []byte) (int, error) { return f(p) }

// Program returns the writer for what the VAX prints, which is passed on as it is.
func (t *Terminal) Program() io.Writer { return t.buffered(&t.program, &t.console) }

// Console returns the writer for the console's replies, whose lines end in "\n".
func (t *Terminal) Console() io.Writer { return t.buffered(&t.console, &t.program) }

func (t *Terminal) buffered(own, other *bytes.Buffer) io.Writer {
	return WriterFunc(func(p []byte) (int, error) {
		if other.Len() > 0 || own.Len() > spool.Limit {
			t.Flush()
		}
		return own.Write(p)
	})
}

// Flush sends on what has been written.
func (t *Terminal) Flush() {
	if p := t.program.Bytes(); len(p) > 0 {
		t.show(p, p)
	}
	if p := t.console.Bytes(); len(p) > 0 {
		t.show(crlf(p), p)
	}
	t.program.Reset()
	t.console.Reset()
}

// show prints something in its two forms: for a raw terminal and for a file.
func (t *Terminal) show(raw, plain []byte) {
	t.editor.printAbove(func() { t.toTerminals(raw) })
	t.toFiles(raw, plain)
	if end := bytes.LastIndexByte(plain, '\n'); end >= 0 {
		t.line, plain = t.line[:0], plain[end+1:]
	}
	if len(t.line) < MaxLine {
		t.line = append(t.line, bytes.Trim(plain, padding)...)
	}
}

// padding is what guests send to give a printing terminal time.
const padding = "\r\x00\x7f"

func (t *Terminal) midLine() bool { return len(t.line) > 0 }

// Announce prints notes, and then repeats the guest's prompt if they were printed over it.
func (t *Terminal) Announce(notes []string) {
	t.Flush()
	prompt := bytes.Clone(t.line)
	_, shared := terminalOf(t.options.Err)
	if shared = shared && t.Interactive() && !t.Editing(); shared {
		t.toTerminals([]byte("\r\x1b[K"))
		t.line = t.line[:0]
	}
	for _, note := range notes {
		t.Notef("%s", note)
	}
	if shared {
		t.toTerminals(prompt)
		t.line = prompt
	}
}

// toTerminals prints on the terminals, which show each key as a line is edited. Any goroutine may
// call it.
func (t *Terminal) toTerminals(p []byte) {
	if t.Interactive() {
		t.local.Send(t.options.Out, p, t.options.Abandon)
	}
	t.remote.send(p)
}

// toFiles prints on pipes, the log and the replay for remote callers, which get only finished
// command lines.
func (t *Terminal) toFiles(raw, plain []byte) {
	if !t.Interactive() {
		t.local.Send(t.options.Out, plain, t.options.Abandon)
	}
	if t.log != nil {
		t.log.Send(t.logFile, plain, t.options.Abandon)
	}
	t.remote.remember(raw)
}

// Notef prints a line of the program's own on standard error.
func (t *Terminal) Notef(format string, args ...any) {
	t.Flush()
	if t.options.OnNote != nil {
		t.options.OnNote(fmt.Sprintf(format, args...))
	}
	note := fmt.Appendln(nil, "vax11:", printable.Text(fmt.Sprintf(format, args...)))
	forRemote := crlf(note)
	if _, ok := terminalOf(t.options.Err); ok {
		if t.midLine() {
			note = append([]byte{'\n'}, note...)
		}
		note = crlf(note)
		if t.Interactive() {
			t.line = t.line[:0]
		}
	}
	t.editor.printAbove(func() {
		t.local.Send(t.options.Err, note, t.options.Abandon)
		t.remote.send(forRemote)
	})
	t.remote.remember(forRemote)
}

func crlf(p []byte) []byte { return bytes.ReplaceAll(p, []byte("\n"), []byte("\r\n")) }

// Close sends the last of the output and gives the host's terminal back.
func (t *Terminal) Close() error {
	t.StopEditing()
	t.Flush()
	if t.midLine() && t.Interactive() {
		t.toTerminals([]byte("\r\n"))
	}
	close(t.keys.done)
	t.editor.close()
	t.remote.close()
	t.local.Close(t.options.Abandon)
	if t.restore != nil {
		t.restore()
	}
	if t.log == nil {
		return nil
	}
	t.log.Close(t.options.Abandon)
	if err := cmp.Or(t.log.Err(), t.logFile.Close()); err != nil {
		return fmt.Errorf("log: %w", err)
	}
	return nil
}
