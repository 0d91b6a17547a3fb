package operator

import (
	"bytes"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/vax11/vax11/internal/host/spool"
)

// desk is a Terminal and the machine's side of it.
type desk struct {
	*Terminal
	t    *testing.T
	wake chan struct{}
}

func open(t *testing.T, o Options) desk {
	t.Helper()
	d := desk{t: t, wake: make(chan struct{}, 1)}
	o.Wake, o.Escape, o.Err = func() { spool.Notify(d.wake) }, 0x10, io.Discard
	var err error
	if d.Terminal, err = Open(o); err != nil {
		t.Fatal(err)
	}
	return d
}

// await sleeps as the machine does, so it hangs if a wake-up is ever lost.
func (d desk) await(done func() bool) {
	d.t.Helper()
	for !done() {
		select {
		case <-d.wake:
		case <-time.After(time.Minute):
			d.t.Fatal("never woken")
		}
	}
}

func (d desk) line() (line Line) {
	d.t.Helper()
	d.Edit(">>>", false)
	d.await(func() (ok bool) { line, ok = d.Edited(); return ok })
	return line
}

func (d desk) key() byte {
	d.t.Helper()
	var text []byte
	d.await(func() bool { text, _ = d.Text(); return len(text) > 0 })
	d.TakeText(1)
	return text[0]
}

func TestTheEditorTakesNoMoreThanItsLine(t *testing.T) {
	var out bytes.Buffer
	d := open(t, Options{Streams: Streams{In: strings.NewReader("a\x00\x10b\r\nk\x03\x04last"), Out: &out}})
	if line, key := d.line(), d.key(); line.Text != "ab" || key != 'k' {
		t.Errorf("got %+v, then %q", line, key)
	}
	for _, want := range []Line{{Err: ErrInterrupt}, {Err: ErrEndOfFile}, {Text: "last"}} {
		if got := d.line(); got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
	d.Edit(">>>", false)
	d.await(d.Exhausted)
	if err := d.Close(); err != nil || out.String() != ">>>ab\n>>>\n>>>\n>>>last\n>>>\n" {
		t.Errorf("printed %q, %v", &out, err)
	}
}

func TestASpaceIsALineWhileStepping(t *testing.T) {
	d := open(t, Options{Streams: Streams{In: strings.NewReader(" E PC\n"), Out: io.Discard}})
	for _, want := range []string{" ", "E PC"} {
		var line Line
		d.Edit(">>>", true)
		if d.await(func() (ok bool) { line, ok = d.Edited(); return ok }); line.Text != want {
			t.Errorf("got %q, want %q", line.Text, want)
		}
	}
	_ = d.Close()
}

func TestAReaderWhoHasStoppedCannotHoldUpTheExit(t *testing.T) {
	abandon := make(chan struct{})
	r, w := io.Pipe()
	defer func() { _ = r.Close() }()
	d := open(t, Options{Streams: Streams{Out: w}, Abandon: abandon})
	time.AfterFunc(10*time.Millisecond, func() { close(abandon) })
	for range 8 {
		_, _ = d.Program().Write(make([]byte, spool.Limit))
		d.Flush()
	}
	if d.local.Backlog() > 2*spool.Limit {
		t.Errorf("%d bytes are waiting", d.local.Backlog())
	}
	_ = d.Close()
}

func TestACallerSeesRecentOutputAndOneWhoStallsIsCutOff(t *testing.T) {
	dir, err := os.MkdirTemp("", "vax") // short enough for a socket
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	socket := filepath.Join(dir, "s")
	d := open(t, Options{Streams: Streams{Out: io.Discard}, Remote: socket})
	defer func() { _ = d.Close() }()
	_, _ = io.WriteString(d.Console(), strings.Repeat("old\n", replaySize)+"new\n")
	d.Flush()

	conn, err := net.Dial("unix", socket)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = conn.Close() }()
	replay := make([]byte, replaySize)
	if _, err := io.ReadFull(conn, replay); err != nil || !bytes.HasSuffix(replay, []byte("old\r\nnew\r\n")) {
		t.Fatalf("the replay ends %q, %v", replay[replaySize-12:], err)
	}
	const flood = 16 * spool.Limit
	for range flood / 4096 {
		_, _ = d.Program().Write(make([]byte, 4096))
		d.Flush()
	}
	if n, _ := io.Copy(io.Discard, conn); n >= flood/2 {
		t.Errorf("%d bytes were kept for a caller who was not reading", n)
	}
}
