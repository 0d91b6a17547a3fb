package network

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"strconv"

	"github.com/vax11/vax11/internal/host/terminal"
)

// udpTarget matches [ADDRESS:]LOCALPORT:HOST:PORT. An IPv6 address is in brackets.
var udpTarget = regexp.MustCompile(`^((?:(?:\[[^\]]+\]|[^:\[\]]+):)?([0-9]+)):((?:\[[^\]]+\]|[^:\[\]]+):([0-9]+))$`)

// parseUDP returns two addresses for package net. The local one may be only a colon and a port.
func parseUDP(target string) (local, peer string, err error) {
	parts := udpTarget.FindStringSubmatch(target)
	if parts == nil {
		return "", "", errors.New("write udp=LOCALPORT:HOST:PORT, such as udp=5001:localhost:5002")
	}
	for _, port := range []string{parts[2], parts[4]} {
		if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 {
			return "", "", fmt.Errorf("%s is not a port, which is from 1 to 65535", port)
		}
	}
	if local = parts[1]; local == parts[2] {
		local = ":" + local
	}
	return local, parts[3], nil
}

func openUDP(target string, deliver func([]byte), warn func(error)) (link, error) {
	localText, peerText, err := parseUDP(target)
	if err != nil {
		return nil, err
	}
	local, localErr := net.ResolveUDPAddr("udp", localText)
	peer, peerErr := net.ResolveUDPAddr("udp", peerText)
	switch err := errors.Join(localErr, peerErr); {
	case err != nil:
		return nil, err
	case peer.IP.IsUnspecified() || peer.IP.IsMulticast():
		return nil, fmt.Errorf("%v is not one host", peer.IP)
	case local.IP != nil:
	case !peer.IP.IsLoopback():
		return nil, fmt.Errorf("%v cannot reach a port on loopback, so give an address to listen on: udp=0.0.0.0:%s listens on them all", peer.IP, target)
	case peer.IP.To4() != nil:
		local.IP = net.IPv4(127, 0, 0, 1)
	default:
		local.IP = net.IPv6loopback
	}
	switch everywhere := local.IP.IsUnspecified(); {
	case local.Port == peer.Port && (local.IP.Equal(peer.IP) || everywhere && peer.IP.IsLoopback()):
		return nil, errors.New("the two ends are the same, so give them different ports")
	case !everywhere && (local.IP.To4() == nil) != (peer.IP.To4() == nil):
		return nil, fmt.Errorf("%v cannot reach %v, since only one of them is IPv6", local.IP, peer.IP)
	}
	conn, err := net.ListenUDP("udp", local)
	if err != nil {
		return nil, err
	}
	_ = conn.SetReadBuffer(queueLength << 12) // with a smaller one, more of a burst is lost
	return newDatagrams(udpSocket{conn, unmapped(peer.AddrPort())}, deliver, warn), nil
}

// udpSocket talks to one peer. It is not connected, since a connected socket fails a later read or
// write for each datagram that finds the peer not running.
type udpSocket struct {
	*net.UDPConn
	peer netip.AddrPort
}

func unmapped(a netip.AddrPort) netip.AddrPort { return netip.AddrPortFrom(a.Addr().Unmap(), a.Port()) }

func (s udpSocket) Read(p []byte) (int, error) {
	for {
		if n, from, err := s.ReadFromUDPAddrPort(p); err != nil || unmapped(from) == s.peer && terminal.ScreenDatagram(p[:n]) {
			return n, err
		}
	}
}

func (s udpSocket) Write(p []byte) (int, error) { return s.WriteToUDPAddrPort(p, s.peer) }
