package nat

import (
	"context"
	"net"
	"net/netip"
	"time"
)

// FTP and rsh each make a second connection, whose address they send over the first. It is allowed once,
// for a short time, and only between the two ends of the first.

// secondLimit is how long a second connection is waited for.
const secondLimit = 2 * time.Minute

// A hostEnd makes the host's side of a second connection.
type hostEnd func(context.Context) (*net.TCPConn, error)

// expectGuest joins the guest to the host's end, if it connects to a port of the gateway's before waiting ends.
func (r *relay) expectGuest(waiting context.Context, at netip.AddrPort, end hostEnd) {
	g := r.gateway
	g.expected.put(at.Port(), func(ctx context.Context, guest *guestConn) {
		if host, err := end(ctx); err == nil {
			g.newRelay(guest, host).run(ctx)
		}
	})
	context.AfterFunc(waiting, func() { g.expected.take(at.Port()) })
}

// callGuest joins the host's end, once that is made, to a port of the guest's.
func (r *relay) callGuest(end hostEnd, from netip.AddrPort, port uint16) bool {
	g := r.gateway
	return g.start(g.outgoing, func(ctx context.Context) {
		host, err := end(ctx)
		if err != nil {
			return
		}
		defer reset(host)
		if guest, err := g.dialGuest(ctx, flow{netip.AddrPortFrom(r.guest.flow.guest.Addr(), port), from}); err == nil {
			g.newRelay(guest, host).run(ctx)
		}
	})
}

// expectPeer listens until waiting ends for the computer at the other end of the relay, on the address
// by which that knows this one.
func (r *relay) expectPeer(waiting context.Context) (netip.AddrPort, hostEnd, error) {
	listener, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(netip.AddrPortFrom(tcpAddr(r.host.LocalAddr()).Addr(), 0)))
	if err != nil {
		return netip.AddrPort{}, nil, err
	}
	stop := func() { _ = listener.Close() } // it fails only if it is closed
	context.AfterFunc(waiting, stop)
	return tcpAddr(listener.Addr()), func(ctx context.Context) (*net.TCPConn, error) {
		defer stop()
		defer context.AfterFunc(ctx, stop)()
		for {
			conn, err := listener.AcceptTCP()
			if err != nil || tcpAddr(conn.RemoteAddr()).Addr() == r.peer().Addr() {
				return conn, err
			}
			reset(conn)
		}
	}, nil
}

// callBack connects to a port that the caller of a forward has named, on the caller's own computer.
func (r *relay) callBack(port uint16) hostEnd {
	return func(ctx context.Context) (*net.TCPConn, error) {
		return r.gateway.dial(ctx, netip.AddrPort{}, netip.AddrPortFrom(r.peer().Addr(), port))
	}
}

// patience returns a context that ends with ctx, or after secondLimit.
func patience(ctx context.Context) context.Context {
	ctx, cancel := context.WithTimeout(ctx, secondLimit)
	context.AfterFunc(ctx, cancel)
	return ctx
}
