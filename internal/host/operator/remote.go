package operator

import (
	"bufio"
	"bytes"
	"fmt"
	"io/fs"
	"net"
	"os"
	"sync"
	"time"

	"github.com/vax11/vax11/guest/typist"
	"github.com/vax11/vax11/internal/host/incoming"
	"github.com/vax11/vax11/internal/host/spool"
)

const (
	// replaySize is how much recent output a caller is shown.
	replaySize = 16 << 10
	// maxCallers is how many may be on the remote-access port at once.
	maxCallers = 8
)

// port is the console's callers, by its remote-access port or by the machine's socket.
type port struct {
	listener net.Listener // nil unless the remote-access port is open
	keys     *keyboard
	serving  sync.WaitGroup

	mu      sync.Mutex
	callers map[net.Conn]*spool.Spool
	recent  []byte
}

// listen opens the port. The console can read and write the host's files, so
// only the socket's owner may call.
func (p *port) listen(path string) (err error) {
	if err := removeStale(path); err != nil {
		return err
	}
	if p.listener, err = ListenPrivately(path); err != nil {
		return err
	}
	p.serving.Go(p.accept)
	return nil
}

// Serve makes a connection one of the console's terminals until it ends. Any goroutine may call it.
func (t *Terminal) Serve(conn net.Conn) { t.remote.serve(conn) }

// attended reports whether there are callers, or a port that is waiting for them.
func (p *port) attended() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.listener != nil || len(p.callers) > 0
}

// removeStale clears away the socket of a machine that was killed.
func removeStale(path string) error {
	info, err := os.Lstat(path)
	if err != nil {
		return nil // listening will report anything worse than its absence
	}
	if info.Mode().Type() != fs.ModeSocket {
		return fmt.Errorf("%s exists and is not a socket", path)
	}
	if conn, err := net.Dial("unix", path); err == nil {
		_ = conn.Close()
		return fmt.Errorf("%s is in use by another machine", path)
	}
	return os.Remove(path)
}

func (p *port) accept() {
	for conn := range incoming.From(p.listener) {
		p.serving.Go(func() { p.serve(conn) })
	}
}

func (p *port) serve(conn net.Conn) {
	out := spool.New(func() {}, 0)
	if p.admit(conn, out) {
		p.readKeys(conn, out)
	} else {
		out.Offer(conn, []byte("vax11: the console has too many callers\r\n"))
	}
	p.mu.Lock()
	delete(p.callers, conn)
	p.mu.Unlock()
	p.keys.wake() // the machine may have been waiting only for this caller
	now := make(chan struct{})
	close(now)
	out.Close(now)
	_ = conn.Close() // nothing is left to lose
}

// readKeys queues a caller's keys. A caller who sends piped text gets a receipt when it has all
// been typed.
func (p *port) readKeys(conn net.Conn, out *spool.Spool) {
	r := bufio.NewReader(conn)
	start, _ := r.Peek(1)
	if bytes.HasPrefix([]byte(typist.Offer), start) { // to wait for more would delay an ordinary key
		start, _ = r.Peek(len(typist.Offer))
	}
	if string(start) != typist.Offer {
		p.keys.read(r)
		return
	}
	_, _ = r.Discard(len(start)) // it is in the buffer
	if p.keys.readText(r, true) {
		out.Offer(conn, []byte(typist.Receipt))
	}
}

func (p *port) admit(conn net.Conn, out *spool.Spool) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.callers == nil || len(p.callers) == maxCallers {
		return false
	}
	p.callers[conn] = out
	return out.Offer(conn, p.recent[max(0, len(p.recent)-replaySize):])
}

// send prints on every caller's terminal. One who has stopped reading is cut
// off, and can call again.
func (p *port) send(data []byte) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for conn, out := range p.callers {
		if !out.Offer(conn, data) {
			_ = conn.Close()
		}
	}
}

// remember keeps output for later callers.
func (p *port) remember(data []byte) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.recent = append(p.recent, data...)
	if extra := len(p.recent) - replaySize; extra > replaySize {
		p.recent = append(p.recent[:0], p.recent[extra:]...)
	}
}

func (p *port) close() {
	if p.listener != nil {
		_ = p.listener.Close() // which removes the socket
	}
	p.mu.Lock()
	for conn := range p.callers {
		_ = conn.SetReadDeadline(time.Now()) // each then hangs up, after its last output
	}
	p.callers = nil
	p.mu.Unlock()
	p.serving.Wait()
}
