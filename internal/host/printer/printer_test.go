package printer

import (
	"bytes"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/vax11/vax11/devices"
	"github.com/vax11/vax11/devices/lp11"
	"github.com/vax11/vax11/internal/host/spool"
	"github.com/vax11/vax11/internal/testkit/try"
)

type rig struct {
	*File
	woken chan struct{}
}

func newRig(name string) rig {
	woken := make(chan struct{}, 1)
	return rig{try.Get(Open(name, func() { spool.Notify(woken) })), woken}
}

func (r rig) print(text string) {
	for _, c := range []byte(text) {
		r.Print(c)
	}
	r.Input(devices.Poll)
}

// await sleeps as the machine does, so a lost wake-up fails the test.
func (r rig) await(t *testing.T, want lp11.Condition) {
	t.Helper()
	for r.Condition() != want {
		select {
		case <-r.woken:
		case <-time.After(time.Minute):
			t.Fatalf("the condition is %d, want %d", r.Condition(), want)
		}
	}
	r.Input(devices.Poll)
}

func TestOutputIsKeptWhileTheFileFails(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "folder")
	name := filepath.Join(dir, "listing")
	try.Do(os.Mkdir(dir, 0o700))
	r, reports := newRig(name), 0
	r.OnError = func(error) { reports++ }
	if os.RemoveAll(dir) != nil {
		t.Skip("this host cannot remove an open file")
	}
	r.print("one\n")
	r.await(t, lp11.Jammed)
	r.print("two\n")
	try.Do(os.Mkdir(dir, 0o700))
	r.await(t, lp11.Ready)
	try.Do(r.Close())
	if got := string(try.Get(os.ReadFile(name))); got != "one\ntwo\n" || reports != 1 {
		t.Errorf("the file holds %q, after %d reports", got, reports)
	}
}

func TestASlowReaderHoldsThePrinterUp(t *testing.T) {
	name := filepath.Join(t.TempDir(), "pipe")
	if exec.Command("mkfifo", name).Run() != nil {
		t.Skip("needs mkfifo")
	}
	pipe := try.Get(os.OpenFile(name, os.O_RDWR, 0))
	defer pipe.Close() //nolint:errcheck // only read
	const line = "a line of the listing\n"
	r, lines := newRig(name), 0
	for ; r.Condition() == lp11.Ready; lines++ {
		if r.print(line); lines*len(line) > 2*spool.Limit {
			t.Fatal("output piles up without limit")
		}
	}
	got := make([]byte, lines*len(line))
	try.Get(io.ReadFull(pipe, got))
	r.await(t, lp11.Ready)
	try.Do(r.Close())
	if !bytes.Equal(got, bytes.Repeat([]byte(line), lines)) {
		t.Error("the output was changed")
	}
}
