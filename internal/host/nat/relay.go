package nat

import (
	"context"
	"errors"
	"io"
	"net"
	"net/netip"

	"github.com/vax11/vax11/internal/host/terminal"
)

const copySize = 32 << 10

// relay carries one connection between the guest and a socket of the host's.
type relay struct {
	gateway *Gateway
	guest   *guestConn
	host    *net.TCPConn
	// fromHost is what the host's side sends: the socket, unless its first bytes have been read.
	fromHost        io.Reader
	toHost, toGuest filter
}

// A filter changes a stream on its way, and is given nil at the end. It may hold bytes back until then.
type filter func([]byte) []byte

func unchanged(p []byte) []byte { return p }

func (g *Gateway) newRelay(guest *guestConn, host *net.TCPConn) *relay {
	return &relay{gateway: g, guest: guest, host: host, fromHost: host, toHost: unchanged, toGuest: unchanged}
}

func (r *relay) peer() netip.AddrPort { return tcpAddr(r.host.RemoteAddr()) }

func tcpAddr(a net.Addr) netip.AddrPort {
	tcp, _ := a.(*net.TCPAddr)
	return netip.AddrPortFrom(tcp.AddrPort().Addr().Unmap(), tcp.AddrPort().Port())
}

// reset closes a socket in such a way that the other end cannot take what it has had for the whole.
func reset(conn *net.TCPConn) {
	_, _ = conn.SetLinger(0), conn.Close() // they fail only if it is closed
}

// run copies both ways until both have ended. An end or a reset on one side becomes the same on the other.
func (r *relay) run(ctx context.Context) {
	terminal.Prepare(r.host)
	ctx, abort := context.WithCancel(ctx)
	defer abort()
	aborted := make(chan struct{})
	keep := context.AfterFunc(ctx, func() {
		defer close(aborted)
		reset(r.host)
		r.guest.abort()
	})
	hostDone := make(chan struct{})
	go func() {
		defer close(hostDone)
		if err := r.copyToGuest(); err != nil {
			r.guest.flush(ctx)
			abort()
		}
	}()
	switch guestErr, hostErr := r.copyToHost(); {
	case hostErr != nil:
		<-hostDone
		r.guest.flush(ctx)
		abort()
	case guestErr != nil, !r.guest.awaitEnd(ctx):
		abort()
	}
	if <-hostDone; ctx.Err() == nil && keep() {
		_ = r.host.Close() // all has been written
		r.guest.abort()
		return
	}
	<-aborted
}

// copyToGuest returns an error if the host's side has failed. A failure of the guest's is left to copyToHost.
func (r *relay) copyToGuest() error {
	buffer := make([]byte, copySize)
	for {
		n, err := r.fromHost.Read(buffer)
		if n > 0 {
			if _, err := r.guest.Write(r.toGuest(buffer[:n])); err != nil {
				return nil
			}
		}
		if errors.Is(err, io.EOF) {
			_, _ = r.guest.Write(r.toGuest(nil))
			_ = r.guest.CloseWrite()
			return nil
		} else if err != nil {
			return err
		}
	}
}

func (r *relay) copyToHost() (guestErr, hostErr error) {
	write := func(p []byte) {
		if p = r.toHost(p); hostErr == nil && len(p) > 0 {
			_, hostErr = r.host.Write(p)
		}
	}
	buffer := make([]byte, copySize)
	for hostErr == nil {
		n, urgent, err := r.guest.readMarked(buffer)
		if errors.Is(err, io.EOF) {
			write(nil)
			return nil, errors.Join(hostErr, r.host.CloseWrite())
		} else if err != nil {
			return err, nil
		}
		// rlogin's commands are urgent bytes, and its client would print them as text.
		next := 0
		for _, at := range urgent {
			write(buffer[next:at])
			next, hostErr = at+1, errors.Join(hostErr, writeUrgent(r.host, buffer[at:at+1]))
		}
		write(buffer[next:n])
	}
	return nil, hostErr
}

func writeUrgent(conn *net.TCPConn, p []byte) error {
	raw, err := conn.SyscallConn()
	if err != nil {
		return err
	}
	var sendErr error
	err = raw.Write(func(fd uintptr) (done bool) {
		done, sendErr = sendUrgent(fd, p)
		return done
	})
	return errors.Join(err, sendErr)
}
