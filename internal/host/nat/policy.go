package nat

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"
)

// world is all that the guest can make the gateway ask of the host. Tests put a mock in its place.
type world interface {
	// DialTCP connects from a port of the host's choosing, if from is zero.
	DialTCP(ctx context.Context, from, to netip.AddrPort) (*net.TCPConn, error)
	DialUDP(to netip.AddrPort) (*net.UDPConn, error)
	// Interfaces returns the host's addresses, each with the length of its network's prefix.
	Interfaces() ([]net.Addr, error)
	Resolver() resolver
}

type realWorld struct{}

func (realWorld) DialTCP(ctx context.Context, from, to netip.AddrPort) (*net.TCPConn, error) {
	return new(net.Dialer).DialTCP(ctx, "tcp", from, to)
}

func (realWorld) DialUDP(to netip.AddrPort) (*net.UDPConn, error) {
	return net.DialUDP("udp", nil, net.UDPAddrFromAddrPort(to))
}

func (realWorld) Interfaces() ([]net.Addr, error) { return net.InterfaceAddrs() }
func (realWorld) Resolver() resolver              { return net.DefaultResolver }

var errForbidden = errors.New("the guest may not reach that address")

// route returns where the guest's packets for an address really go, or an error if they go nowhere.
func (g *Gateway) route(to netip.AddrPort) (netip.AddrPort, error) {
	switch addr := to.Addr(); {
	case to.Port() == 0, isLinkLocal(addr):
		return to, errForbidden
	case addr == GatewayAddr && g.options.Host:
		return netip.AddrPortFrom(loopback, to.Port()), nil
	case Subnet.Contains(addr):
		return to, errForbidden
	case g.options.Host:
		return to, nil
	}
	// They are listed afresh each time, since a laptop moves and a VPN comes up.
	interfaces, err := g.world.Interfaces()
	if err == nil && isHost(to.Addr(), interfaces) {
		err = errForbidden
	}
	return to, err
}

// isLinkLocal reports whether an address is of the kind where clouds hand out a machine's credentials.
func isLinkLocal(addr netip.Addr) bool {
	return addr.IsLinkLocalUnicast() || addr.IsLinkLocalMulticast()
}

// isHost reports whether a packet for an IPv4 address could come to the host's own sockets.
func isHost(addr netip.Addr, interfaces []net.Addr) bool {
	if !addr.IsGlobalUnicast() || addr.As4()[0] == 0 {
		return true
	}
	return slices.ContainsFunc(interfaces, func(a net.Addr) bool {
		own, err := netip.ParsePrefix(a.String())
		if err != nil || !own.Contains(addr) {
			return false
		}
		// A network's first and last addresses are its broadcasts, unless it has no others.
		edge := !own.Contains(addr.Prev()) || !own.Contains(addr.Next())
		return addr == own.Addr() || edge && own.Bits() < 31
	})
}
