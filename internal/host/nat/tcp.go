package nat

import (
	"context"
	"net"
	"net/netip"

	"gvisor.dev/gvisor/pkg/tcpip/transport/tcp"
)

// connectOut takes a SYN from the guest. The stack calls it in a new goroutine.
func (g *Gateway) connectOut(request *tcp.ForwarderRequest) {
	if !g.start(g.outgoing, func(ctx context.Context) { g.serveOut(ctx, request) }) {
		request.Complete(true)
	}
}

func (g *Gateway) serveOut(ctx context.Context, request *tcp.ForwarderRequest) {
	to := flowOf(request.ID()).far
	serve := g.ownService(to)
	var host *net.TCPConn
	if serve == nil {
		// The guest's SYN is answered only once the real server has answered, so a refusal reaches it as one.
		var err error
		if host, err = g.dialOut(ctx, to); err != nil {
			request.Complete(true)
			return
		}
		defer reset(host)
	}
	handshake, cancel := context.WithTimeout(ctx, connectLimit)
	guest, err := g.acceptGuest(handshake, request)
	cancel()
	if request.Complete(false); err != nil {
		return
	}
	defer guest.abort()
	if serve != nil {
		serve(ctx, guest)
		return
	}
	r := g.newRelay(guest, host)
	if hasErrorStream(to.Port()) {
		r.carryRshOut(ctx)
	} else {
		r.carryFTPOut(ctx)
	}
	r.run(ctx)
}

// ownService returns what serves a connection to one of the gateway's own ports, or nil.
func (g *Gateway) ownService(to netip.AddrPort) func(context.Context, *guestConn) {
	if to.Addr() == NameServerAddr && to.Port() == dnsPort {
		return g.serveDNSStream
	}
	if to.Addr() != GatewayAddr {
		return nil
	}
	serve, _ := g.expected.take(to.Port())
	return serve
}

// dialOut connects to an address of the guest's choosing.
func (g *Gateway) dialOut(ctx context.Context, to netip.AddrPort) (*net.TCPConn, error) {
	to, err := g.route(to)
	if err != nil {
		return nil, err
	}
	return g.dial(ctx, netip.AddrPort{}, to)
}

func (g *Gateway) dial(ctx context.Context, from, to netip.AddrPort) (*net.TCPConn, error) {
	if isLinkLocal(to.Addr()) {
		return nil, errForbidden
	}
	ctx, cancel := context.WithTimeout(ctx, connectLimit)
	defer cancel()
	return g.world.DialTCP(ctx, from, to)
}
