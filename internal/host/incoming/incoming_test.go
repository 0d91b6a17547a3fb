package incoming

import (
	"net"
	"syscall"
	"testing"

	"github.com/vax11/vax11/internal/testkit/try"
)

// shortOfFiles fails the first time that it is asked.
type shortOfFiles struct {
	net.Listener
	failed bool
}

func (l *shortOfFiles) Accept() (net.Conn, error) {
	if !l.failed {
		l.failed = true
		return nil, syscall.EMFILE
	}
	return l.Listener.Accept()
}

func TestCallsAreTakenAfterAFailureAndUntilClosing(t *testing.T) {
	listener := try.Get(net.Listen("tcp", "127.0.0.1:0"))
	caller := try.Get(net.Dial("tcp", listener.Addr().String()))
	calls := 0
	for conn := range From(&shortOfFiles{Listener: listener}) {
		calls++
		try.Do(conn.Close())
		try.Do(listener.Close())
	}
	if try.Do(caller.Close()); calls != 1 {
		t.Errorf("%d calls were taken, not 1", calls)
	}
}
