package nat

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"sync"

	"github.com/vax11/vax11/internal/host/incoming"
	"github.com/vax11/vax11/internal/host/terminal"
)

// listen opens a forward, and fills in its port.
func (g *Gateway) listen(f *Forward) error {
	socket, serve, err := g.bind(f)
	if call, ok := errors.AsType[*os.SyscallError](err); ok {
		err = call.Err
	}
	if err != nil {
		return fmt.Errorf("the forward to the guest's port %d cannot listen on %v: %w", f.GuestPort, f.Listen, err)
	}
	context.AfterFunc(g.open, func() { _ = socket.Close() }) // nothing is lost if it fails
	g.running.Go(func() {
		for incoming.GoesOn(serve()) {
			continue
		}
	})
	return nil
}

// bind returns a forward's socket, and a function that takes one connection or datagram from it.
func (g *Gateway) bind(f *Forward) (io.Closer, func() error, error) {
	family := "6"
	if f.Listen.Addr().Is4() {
		family = "4" // or 0.0.0.0 would mean the IPv6 addresses too
	}
	if f.Kind == UDP {
		socket, err := net.ListenUDP("udp"+family, net.UDPAddrFromAddrPort(f.Listen))
		if err != nil {
			return nil, nil, err
		}
		f.Listen = netip.MustParseAddrPort(socket.LocalAddr().String())
		return socket, g.datagramsIn(socket, f.GuestPort), nil
	}
	listener, err := net.ListenTCP("tcp"+family, net.TCPAddrFromAddrPort(f.Listen))
	if err != nil {
		return nil, nil, err
	}
	f.Listen = tcpAddr(listener.Addr())
	return listener, func() error {
		conn, err := listener.AcceptTCP()
		if err == nil && !g.start(g.incoming, func(ctx context.Context) { g.serveIn(ctx, conn, *f) }) {
			reset(conn)
		}
		return err
	}, nil
}

// serveIn carries a caller's connection to the guest, where it comes from the gateway's address.
func (g *Gateway) serveIn(ctx context.Context, conn *net.TCPConn, f Forward) {
	defer reset(conn)
	defer context.AfterFunc(ctx, func() { reset(conn) })()
	terminal.Prepare(conn)
	var fromCaller io.Reader = conn
	if f.Kind != HTTP {
		if fromCaller = g.screen(conn); fromCaller == nil {
			return
		}
	}
	to := netip.AddrPortFrom(g.link.guestAddr(), f.GuestPort)
	guest, err := g.dialGuest(ctx, flow{to, g.freePort(to)})
	if err != nil {
		return
	}
	r := g.newRelay(guest, conn)
	r.fromHost = fromCaller
	if hasErrorStream(f.GuestPort) {
		r.carryRshIn(ctx)
	} else {
		r.carryFTPIn(ctx)
	}
	r.run(ctx)
}

// freePort returns a port of the gateway's that has no connection to a server in the guest.
func (g *Gateway) freePort(server netip.AddrPort) netip.AddrPort {
	for { // there are more ports than connections
		from := g.nextPort(needsReservedPort(server.Port()))
		if _, used := g.guestConns.get(flow{server, from}); !used {
			return from
		}
	}
}

var errBrowser = errors.New("the caller is a browser")

// screen returns what a caller sends, or nil if it is a browser. If the caller waits for the guest to
// speak first then that is not yet known, and reading from a browser fails.
func (g *Gateway) screen(conn *net.TCPConn) io.Reader {
	silent, screened := make(chan struct{}), make(chan io.Reader, 1)
	g.running.Go(func() {
		if first, ok := terminal.Screen(conn, func() { close(silent) }); ok {
			screened <- io.MultiReader(bytes.NewReader(first), conn)
		}
		close(screened)
	})
	select {
	case rest := <-screened:
		return rest
	case <-silent:
		return lateReader(sync.OnceValue(func() io.Reader { return <-screened }))
	}
}

// lateReader reads from what it returns, which is nil for a browser.
type lateReader func() io.Reader

func (late lateReader) Read(p []byte) (int, error) {
	if r := late(); r != nil {
		return r.Read(p)
	}
	return 0, errBrowser
}
