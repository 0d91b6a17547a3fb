// Package incoming accepts connections for every server in the program.
package incoming

import (
	"errors"
	"iter"
	"net"
	"time"
)

// pause follows a failure, such as running out of files, which may soon pass.
const pause = 50 * time.Millisecond

// From yields each connection that comes to a listener, until that is closed.
func From(listener net.Listener) iter.Seq[net.Conn] {
	return func(yield func(net.Conn) bool) {
		for {
			conn, err := listener.Accept()
			if !GoesOn(err) || err == nil && !yield(conn) {
				return
			}
		}
	}
}

// GoesOn reports whether a server should go on after trying to accept a call. If that failed, it first pauses.
func GoesOn(err error) bool {
	closed := errors.Is(err, net.ErrClosed)
	if err != nil && !closed {
		time.Sleep(pause)
	}
	return !closed
}
