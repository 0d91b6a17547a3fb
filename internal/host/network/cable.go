package network

import (
	"bufio"
	"context"
	"crypto/rand"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/vax11/vax11/devices/deuna"
	"github.com/vax11/vax11/internal/host/control"
	"github.com/vax11/vax11/internal/host/incoming"
	"github.com/vax11/vax11/internal/host/spool"
)

// A cable is a folder that only its owner can enter. Each machine on it listens on a socket there,
// and on joining connects to all the others, so none depends on any other staying alive. A frame
// goes down every connection, after two bytes that give its length.
type cable struct {
	socket   string
	listener net.Listener
	deliver  func([]byte)
	running  sync.WaitGroup
	record   []byte // Send's buffer

	mu    sync.Mutex
	peers map[net.Conn]*spool.Spool // nil once closed
}

const (
	socketSuffix = ".sock"

	joinLimit, retryPause = 10 * time.Second, 2 * time.Millisecond
)

func joinCable(name string, deliver func([]byte)) (link, error) {
	dir, err := control.PrivateFolder("cables", name)
	if err != nil {
		return nil, err
	}
	// Machines join one at a time, so that each pair has exactly one connection.
	ctx, cancel := context.WithTimeout(context.Background(), joinLimit)
	defer cancel()
	lock := flock.New(filepath.Join(dir, "lock"))
	if _, err := lock.TryLockContext(ctx, retryPause); err != nil {
		return nil, fmt.Errorf("waiting for another machine to finish joining: %w", err)
	}
	defer lock.Close() //nolint:errcheck // the file holds nothing
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	own := strings.ToLower(rand.Text()[:12]) + socketSuffix
	c := &cable{socket: filepath.Join(dir, own), deliver: deliver, peers: map[net.Conn]*spool.Spool{}}
	if c.listener, err = control.ListenIn(dir, own); err != nil {
		return nil, err
	}
	c.running.Go(c.accept)
	for _, entry := range entries {
		if !strings.HasSuffix(entry.Name(), socketSuffix) {
			continue
		}
		switch conn, err := control.DialIn(dir, entry.Name()); {
		case err == nil:
			c.add(conn)
		case control.Abandoned(err):
			_ = os.Remove(filepath.Join(dir, entry.Name())) // it does no harm if it stays
		} // any other failure is a machine that is just leaving, or has long been stopped
	}
	return c, nil
}

func (c *cable) accept() {
	for conn := range incoming.From(c.listener) {
		c.add(conn)
	}
}

func (c *cable) add(conn net.Conn) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.peers == nil {
		_ = conn.Close()
		return
	}
	out := spool.New(func() {}, 0) // if a write fails, the reader finds out too
	c.peers[conn] = out
	c.running.Go(func() {
		readFrames(conn, c.deliver)
		c.mu.Lock()
		delete(c.peers, conn)
		c.mu.Unlock()
		_ = conn.Close()
		out.Close(nil)
	})
}

// readFrames returns when the stream ends, or holds something that is not a frame.
func readFrames(stream io.Reader, deliver func([]byte)) {
	r := bufio.NewReaderSize(stream, 32<<10)
	const crcRoom = 4 // which saves the board a copy
	var length [2]byte
	for {
		if _, err := io.ReadFull(r, length[:]); err != nil {
			return
		}
		n := binary.BigEndian.Uint16(length[:])
		if n > deuna.MaxFrame {
			return
		}
		frame := make([]byte, n, n+crcRoom)
		if _, err := io.ReadFull(r, frame); err != nil {
			return
		}
		deliver(frame)
	}
}

// Send passes over a machine whose spool is full, which is slow or stopped.
func (c *cable) Send(frame []byte) {
	c.record = append(binary.BigEndian.AppendUint16(c.record[:0], uint16(len(frame))), frame...)
	c.mu.Lock()
	defer c.mu.Unlock()
	for conn, out := range c.peers {
		out.Offer(conn, c.record)
	}
}

// Close first lets the last frames out, which may end a connection of the guest's.
func (c *cable) Close() error {
	const lastFrames = 100 * time.Millisecond
	_ = os.Remove(c.socket) // or the next to join will
	err := c.listener.Close()
	c.mu.Lock()
	peers := c.peers
	c.peers = nil
	c.mu.Unlock()
	deadline := time.Now().Add(lastFrames)
	for conn, out := range peers {
		_ = conn.SetWriteDeadline(deadline) // it fails only if the peer has gone
		out.Close(nil)
		_ = conn.Close()
	}
	c.running.Wait()
	return err
}
