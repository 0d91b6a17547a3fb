package nat

import (
	"context"
	"errors"
	"io"
	"net"
	"net/netip"
	"os"
	"slices"
	"sync"
	"time"

	"gvisor.dev/gvisor/pkg/buffer"
	"gvisor.dev/gvisor/pkg/tcpip"
	"gvisor.dev/gvisor/pkg/tcpip/checksum"
	"gvisor.dev/gvisor/pkg/tcpip/header"
	"gvisor.dev/gvisor/pkg/tcpip/network/ipv4"
	"gvisor.dev/gvisor/pkg/tcpip/stack"

	"github.com/vax11/vax11/internal/host/terminal"
)

const (
	maxDatagram = 1<<16 - 1 - header.IPv4MinimumSize - header.UDPMinimumSize
	// maxUDPFlows is how many are remembered. UDP has no end, so the least recently used makes way.
	maxUDPFlows = 128
	udpIdle     = 3 * time.Minute
)

// udpFlow is the datagrams between one port of the guest's and one other.
type udpFlow struct {
	flow
	// socket takes the guest's datagrams.
	socket io.WriteCloser
}

// udpFlows has the most recently used last.
type udpFlows struct {
	mu    sync.Mutex
	flows []*udpFlow
}

// use returns the flow that matches, or nil.
func (t *udpFlows) use(matches func(*udpFlow) bool) *udpFlow {
	t.mu.Lock()
	defer t.mu.Unlock()
	i := slices.IndexFunc(t.flows, matches)
	if i < 0 {
		return nil
	}
	f := t.flows[i]
	t.flows = append(slices.Delete(t.flows, i, i+1), f)
	return f
}

func (t *udpFlows) add(f *udpFlow) {
	t.mu.Lock()
	if t.flows = append(t.flows, f); len(t.flows) > maxUDPFlows {
		defer t.remove(t.flows[0])
	}
	t.mu.Unlock()
}

func (t *udpFlows) remove(f *udpFlow) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.flows = slices.DeleteFunc(t.flows, func(other *udpFlow) bool { return other == f })
	_ = f.socket.Close() // it fails only if it is closed
}

// sendOut takes a datagram from the guest, which the stack has put together from its fragments.
// If it reports false, the stack tells the guest that the port is unreachable.
func (g *Gateway) sendOut(id stack.TransportEndpointID, packet *stack.PacketBuffer) bool {
	f, udp, data := flowOf(id), header.UDP(packet.TransportHeader().Slice()), packet.Data().AsRange().ToSlice()
	length := int(udp.Length()) - header.UDPMinimumSize
	if length < 0 || length > len(data) {
		return true
	}
	// 4.2BSD sends no checksum.
	if data = data[:length]; udp.Checksum() != 0 && !udp.IsChecksumValid(id.RemoteAddress, id.LocalAddress, checksum.Checksum(data, 0)) {
		return true
	}
	headers := slices.Concat(packet.NetworkHeader().Slice(), udp)
	if f.far.Addr() == NameServerAddr && f.far.Port() == dnsPort {
		g.start(g.lookups, func(ctx context.Context) {
			if reply, known := g.answerDNS(ctx, data, maxDNSDatagram); !known && g.refuseUnknown.Load() {
				g.sendUnreachable(f, headers)
			} else if reply != nil {
				g.sendDatagram(f, reply)
			}
		})
		return true
	}
	known := g.udpFlows.use(func(u *udpFlow) bool { return u.flow == f })
	if known == nil {
		if known = g.openOut(f, headers); known == nil {
			return false
		}
	}
	_, _ = known.socket.Write(data) // a datagram may be lost
	return true
}

// openOut makes a socket for a new flow, or returns nil. The headers are of its first datagram.
func (g *Gateway) openOut(f flow, headers []byte) *udpFlow {
	to, err := g.route(f.far)
	if err != nil {
		return nil
	}
	socket, err := g.world.DialUDP(to)
	if err != nil {
		return nil
	}
	u := &udpFlow{f, socket}
	g.udpFlows.add(u)
	g.running.Go(func() {
		defer g.udpFlows.remove(u)
		defer context.AfterFunc(g.open, func() { g.udpFlows.remove(u) })()
		for p := make([]byte, maxDatagram); ; {
			_ = socket.SetReadDeadline(time.Now().Add(udpIdle)) // it fails only when closed, as the read then does
			n, err := socket.Read(p)
			if errors.Is(err, net.ErrClosed) || errors.Is(err, os.ErrDeadlineExceeded) {
				return
			} else if err != nil {
				g.sendUnreachable(f, headers)
				return
			}
			g.udpFlows.use(func(other *udpFlow) bool { return other == u })
			g.sendDatagram(f, p[:n])
		}
	})
	return u
}

// udpCaller is someone who has sent a datagram to a forward.
type udpCaller struct {
	forward *net.UDPConn
	addr    netip.AddrPort
}

func (c udpCaller) Write(p []byte) (int, error) { return c.forward.WriteToUDPAddrPort(p, c.addr) }
func (udpCaller) Close() error                  { return nil }

// datagramsIn returns a function that passes one datagram from a forward to the guest.
func (g *Gateway) datagramsIn(socket *net.UDPConn, guestPort uint16) func() error {
	p := make([]byte, maxDatagram)
	return func() error {
		n, from, err := socket.ReadFromUDPAddrPort(p)
		if err != nil || !terminal.ScreenDatagram(p[:n]) {
			return err
		}
		caller, to := udpCaller{socket, from}, netip.AddrPortFrom(g.link.guestAddr(), guestPort)
		known := g.udpFlows.use(func(u *udpFlow) bool { return u.socket == caller && u.guest == to })
		if known == nil {
			known = &udpFlow{flow{to, g.nextPort(false)}, caller}
			g.udpFlows.add(known)
		}
		g.sendDatagram(known.flow, p[:n])
		return nil
	}
}

// datagram returns a UDP header and its data.
func datagram(from, to netip.AddrPort, data []byte) []byte {
	udp := header.UDP(slices.Concat(make([]byte, header.UDPMinimumSize), data))
	udp.Encode(&header.UDPFields{SrcPort: from.Port(), DstPort: to.Port(), Length: uint16(len(udp))})
	pseudo := header.PseudoHeaderChecksum(header.UDPProtocolNumber, stackAddr(from.Addr()), stackAddr(to.Addr()), uint16(len(udp)))
	udp.SetChecksum(^checksum.Checksum(udp, pseudo))
	return udp
}

func (g *Gateway) sendDatagram(f flow, data []byte) {
	g.sendPacket(f, header.UDPProtocolNumber, datagram(f.far, f.guest, data))
}

// sendUnreachable tells the guest that nothing takes the datagram that had these headers.
func (g *Gateway) sendUnreachable(f flow, headers []byte) {
	icmp := header.ICMPv4(slices.Concat(make([]byte, header.ICMPv4MinimumSize), headers))
	icmp.SetType(header.ICMPv4DstUnreachable)
	icmp.SetCode(header.ICMPv4PortUnreachable)
	icmp.SetChecksum(^checksum.Checksum(icmp, 0))
	g.sendPacket(f, header.ICMPv4ProtocolNumber, icmp)
}

// sendPacket has the stack send the guest an IP packet, in fragments if need be. It may be lost.
func (g *Gateway) sendPacket(f flow, protocol tcpip.TransportProtocolNumber, payload []byte) {
	route, err := g.stack.FindRoute(nic, stackAddr(f.far.Addr()), stackAddr(f.guest.Addr()), ipv4.ProtocolNumber, false)
	if err != nil {
		return
	}
	defer route.Release()
	packet := stack.NewPacketBuffer(stack.PacketBufferOptions{ReserveHeaderBytes: int(route.MaxHeaderLength()), Payload: buffer.MakeWithData(payload)})
	defer packet.DecRef()
	_ = route.WritePacket(stack.NetworkHeaderParams{Protocol: protocol, TTL: route.DefaultTTL()}, packet)
}
