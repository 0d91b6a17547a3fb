package gdb

import (
	"io"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/vax11/vax11/internal/testkit/try"
	"github.com/vax11/vax11/sbi"
)

// The stub's tests have one goroutine, so this is the one that gives the race detector something to see.
func TestServerWithManyCallers(t *testing.T) {
	r, wakeup := newRig(t), make(chan struct{}, 1)
	wake := func() {
		select {
		case wakeup <- struct{}{}:
		default:
		}
	}
	s := try.Get(Listen("127.0.0.1:0", r.machine, wake))
	dial := func(text string) net.Conn {
		conn := try.Get(net.Dial("tcp", s.Address()))
		t.Cleanup(func() { _ = conn.Close() })
		_ = conn.SetDeadline(time.Now().Add(time.Minute))
		try.Get(io.WriteString(conn, text))
		return conn
	}
	serveUntil := func(what string, done func() bool) {
		for limit := time.After(time.Minute); ; {
			if s.Poll(); done() {
				return
			}
			r.machine.RunFor(sbi.Millisecond)
			select {
			case <-wakeup:
			case <-limit:
				t.Fatalf("timed out waiting for %s", what)
			}
		}
	}

	first := dial("+" + frame("s") + frame("bs"))
	serveUntil("the first debugger to go back", r.debug.InPast)
	var others sync.WaitGroup
	for range 2 * maxCallers {
		conn := dial("+" + frame("g"))
		others.Go(func() {
			if got, _ := io.ReadAll(conn); len(got) > 0 { // it may be reset
				t.Errorf("a second debugger got %q", got)
			}
		})
	}
	allRefused := make(chan struct{}, 1)
	go func() {
		others.Wait()
		allRefused <- struct{}{}
		wake()
	}()
	serveUntil("the others to be refused", func() bool { return len(allRefused) > 0 })

	_ = first.Close()
	serveUntil("the first to be missed", func() bool { return !s.Attached() })
	if r.debug.InPast() || !r.debug.Running() {
		t.Error("a lost connection has not left the machine running in the present")
	}

	last := dial("+" + frame("c"))
	serveUntil("the next debugger to continue", func() bool { return s.Attached() && r.debug.Running() })
	dial("") // one that says nothing does not hold up the end
	s.Close()
	if got, _ := io.ReadAll(last); !strings.HasSuffix(string(got), frame("W00")) {
		t.Errorf("at the end, a debugger that was waiting got %q", got)
	}
}
