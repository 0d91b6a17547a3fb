package control

import (
	"context"
	"net"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/vax11/vax11/internal/host/incoming"
)

// closeLimit is how long Close lets clients read their last answers.
const closeLimit = time.Second

// Server is a machine's name and its socket.
type Server struct {
	Name string

	stem     string // the path of its files, without their suffixes
	lock     *flock.Flock
	listener net.Listener
}

// Serve calls handle for each client, in a goroutine of its own, and closes the
// connection after it. The function that it returns frees the name, ends the
// handlers' context and gives them a moment to answer.
func (s *Server) Serve(handle func(context.Context, *Conn)) (closeAll func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var serving sync.WaitGroup
	serving.Go(func() {
		for conn := range incoming.From(s.listener) {
			serving.Go(func() {
				defer conn.Close() //nolint:errcheck // the answer has been sent
				handle(ctx, newConn(conn))
			})
		}
	})
	return func() {
		_ = s.listener.Close() // it has nothing to lose
		s.dropLock()
		cancel()
		done := make(chan struct{})
		go func() {
			serving.Wait()
			close(done)
		}()
		select {
		case <-done:
		case <-time.After(closeLimit):
		}
	}
}
