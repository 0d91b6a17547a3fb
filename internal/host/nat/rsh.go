package nat

import (
	"bytes"
	"context"
	"errors"
	"net"
	"net/netip"
	"strconv"
	"syscall"
)

// A client of rsh or rexec begins with the number of a port, to which the server connects for the
// command's standard error. Both ends of rsh and rlogin must use ports that only root can.

const rexecPort, rloginPort, rshPort = 512, 513, 514

func hasErrorStream(port uint16) bool { return port == rexecPort || port == rshPort }

func needsReservedPort(port uint16) bool { return port == rloginPort || port == rshPort }

// carryRshIn is for a client that calls the guest.
func (r *relay) carryRshIn(ctx context.Context) {
	r.toGuest = changeErrorPort(func(port uint16) uint16 {
		end := r.callBack(port)
		if r.peer().Port() < reservedPorts {
			end = r.callBackAsRoot(port)
		}
		at := r.gateway.nextPort(needsReservedPort(r.guest.flow.guest.Port()))
		r.expectGuest(patience(ctx), at, end)
		return at.Port()
	})
}

// callBackAsRoot is callBack from a reserved port, where the host allows that. It is only for a caller
// who has shown the same right.
func (r *relay) callBackAsRoot(port uint16) hostEnd {
	return func(ctx context.Context) (*net.TCPConn, error) {
		own, to := tcpAddr(r.host.LocalAddr()).Addr(), netip.AddrPortFrom(r.peer().Addr(), port)
		for range reservedPorts / 2 {
			conn, err := r.gateway.dial(ctx, netip.AddrPortFrom(own, r.gateway.nextPort(true).Port()), to)
			if err == nil {
				return conn, nil
			} else if !errors.Is(err, syscall.EADDRINUSE) {
				break
			}
		}
		return r.callBack(port)(ctx)
	}
}

// carryRshOut is for a client in the guest.
func (r *relay) carryRshOut(ctx context.Context) {
	r.toHost = changeErrorPort(func(port uint16) uint16 {
		from := netip.AddrPortFrom(r.guest.flow.far.Addr(), r.gateway.nextPort(true).Port())
		at, end, err := r.expectPeer(patience(ctx))
		if err != nil || !r.callGuest(end, from, port) {
			return 0
		}
		return at.Port()
	})
}

// changeErrorPort returns a filter that changes the number at the start of a stream, unless it is 0.
func changeErrorPort(change func(uint16) uint16) filter {
	var held []byte
	done := false
	return func(p []byte) []byte {
		if done {
			return p
		}
		held = append(held, p...)
		number, rest, whole := bytes.Cut(held, []byte{0})
		if !whole && p != nil && len(held) <= len("65535") {
			return nil
		}
		done = true
		port, err := strconv.ParseUint(string(number), 10, 16)
		if err != nil || port == 0 || !whole {
			return held
		}
		return append(append(strconv.AppendUint(nil, uint64(change(uint16(port))), 10), 0), rest...)
	}
}
