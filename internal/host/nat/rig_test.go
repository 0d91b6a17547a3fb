package nat

import (
	"context"
	"errors"
	"io"
	"net"
	"net/netip"
	"slices"
	"sync"
	"testing"
	"time"

	"gvisor.dev/gvisor/pkg/buffer"
	"gvisor.dev/gvisor/pkg/tcpip"
	"gvisor.dev/gvisor/pkg/tcpip/adapters/gonet"
	"gvisor.dev/gvisor/pkg/tcpip/header"
	"gvisor.dev/gvisor/pkg/tcpip/link/channel"
	"gvisor.dev/gvisor/pkg/tcpip/link/ethernet"
	"gvisor.dev/gvisor/pkg/tcpip/network/arp"
	"gvisor.dev/gvisor/pkg/tcpip/network/ipv4"
	"gvisor.dev/gvisor/pkg/tcpip/stack"
	"gvisor.dev/gvisor/pkg/tcpip/transport/tcp"
	"gvisor.dev/gvisor/pkg/tcpip/transport/udp"

	"github.com/vax11/vax11/internal/testkit/try"
)

const (
	guestMAC  tcpip.LinkAddress = "\x08\x00\x2b\x01\x02\x03"
	testLimit                   = 30 * time.Second
)

var addrPort = netip.MustParseAddrPort

// mockWorld notes what the gateway asks for. It connects only to the test's own servers on loopback.
type mockWorld struct {
	mockResolver
	mu      sync.Mutex
	servers map[netip.AddrPort]netip.AddrPort // by the address that each stands in for
	dialled []netip.AddrPort
	noList  error
}

func (w *mockWorld) standIn(to netip.AddrPort) (netip.AddrPort, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.dialled = append(w.dialled, to)
	if server, ok := w.servers[to]; ok {
		return server, nil
	}
	return to, errors.New("refused")
}

func (w *mockWorld) DialTCP(ctx context.Context, _, to netip.AddrPort) (*net.TCPConn, error) {
	to, err := w.standIn(to)
	if err != nil {
		return nil, err
	}
	return realWorld{}.DialTCP(ctx, netip.AddrPort{}, to)
}

func (w *mockWorld) DialUDP(to netip.AddrPort) (*net.UDPConn, error) {
	to, err := w.standIn(to)
	if err != nil {
		return nil, err
	}
	return realWorld{}.DialUDP(to)
}

func (w *mockWorld) Interfaces() (list []net.Addr, err error) {
	for _, text := range []string{"127.0.0.1/8", "192.0.2.10/24", "198.51.100.6/31", "2001:db8::1/64"} {
		ip, network, _ := net.ParseCIDR(text)
		list = append(list, &net.IPNet{IP: ip, Mask: network.Mask})
	}
	return list, w.noList
}

func (w *mockWorld) Resolver() resolver { return &w.mockResolver }

// add makes a socket of the test's stand in for an address, or for itself if that is "".
func (w *mockWorld) add(as string, socket net.Addr) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if as == "" {
		as = socket.String()
	}
	w.servers[addrPort(as)] = addrPort(socket.String())
}

func (w *mockWorld) takeDialled() []netip.AddrPort {
	w.mu.Lock()
	defer w.mu.Unlock()
	defer func() { w.dialled = nil }()
	return slices.Clone(w.dialled)
}

// rig is a gateway, and the frames that it sends.
type rig struct {
	*Gateway
	t      testing.TB
	world  *mockWorld
	frames chan []byte
}

func newRig(t testing.TB, options ...string) *rig {
	var o Options
	for _, option := range options {
		try.Do(o.Set(option))
	}
	r := &rig{t: t, world: &mockWorld{servers: map[netip.AddrPort]netip.AddrPort{}}, frames: make(chan []byte, 4*queueLength)}
	r.Gateway = try.Get(open(o, func(frame []byte) { offer(r.frames, frame) }, r.world))
	t.Cleanup(func() { try.Do(r.Close()) })
	return r
}

// listen starts a listener that stands in for an address.
func (r *rig) listen(as string) net.Listener {
	l := try.Get(net.Listen("tcp", "127.0.0.1:0"))
	r.t.Cleanup(func() { _ = l.Close() })
	r.world.add(as, l.Addr())
	return l
}

func (r *rig) listenUDP(as string) net.PacketConn {
	socket := try.Get(net.ListenPacket("udp", "127.0.0.1:0"))
	r.t.Cleanup(func() { _ = socket.Close() })
	try.Do(socket.SetDeadline(time.Now().Add(testLimit)))
	r.world.add(as, socket.LocalAddr())
	return socket
}

// keep closes a connection with the test, and limits how long it can block.
func (r *rig) keep(conn net.Conn, err error) net.Conn {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
	r.t.Cleanup(func() { _ = conn.Close() })
	try.Do(conn.SetDeadline(time.Now().Add(testLimit)))
	return conn
}

// call connects to one of the forwards.
func (r *rig) call(forward int) net.Conn {
	return r.keep(net.Dial("tcp", r.Forwards()[forward].Listen.String()))
}

// testGuest is a second stack, with Ethernet and ARP of gVisor's own, on the gateway's wire.
type testGuest struct {
	*rig
	ip *stack.Stack
}

func newGuest(t *testing.T, options ...string) testGuest {
	t.Parallel()
	r, wire := newRig(t, options...), channel.New(queueLength, mtu+header.EthernetMinimumSize, guestMAC)
	s := stack.New(stack.Options{
		NetworkProtocols:   []stack.NetworkProtocolFactory{ipv4.NewProtocol, arp.NewProtocol},
		TransportProtocols: []stack.TransportProtocolFactory{tcp.NewProtocol, udp.NewProtocol},
	})
	try.Do(stackError(s.CreateNIC(nic, ethernet.New(wire))))
	address := tcpip.ProtocolAddress{Protocol: ipv4.ProtocolNumber, AddressWithPrefix: stackAddr(GuestAddr).WithPrefix()}
	try.Do(stackError(s.AddProtocolAddress(nic, address, stack.AddressProperties{})))
	s.SetRouteTable([]tcpip.Route{{Destination: header.IPv4EmptySubnet, Gateway: stackAddr(GatewayAddr), NIC: nic}})
	ctx, cancel := context.WithCancel(context.Background())
	var wires sync.WaitGroup
	wires.Go(func() {
		for packet := wire.ReadContext(ctx); packet != nil; packet = wire.ReadContext(ctx) {
			r.Send(packet.ToView().AsSlice())
		}
	})
	wires.Go(func() {
		drain(ctx, r.frames, func(frame []byte) {
			wire.InjectInbound(0, stack.NewPacketBuffer(stack.PacketBufferOptions{Payload: buffer.MakeWithData(frame)}))
		})
	})
	t.Cleanup(func() {
		cancel()
		wires.Wait()
		s.Destroy()
	})
	return testGuest{r, s}
}

func (g testGuest) dial(to string) (net.Conn, error) {
	return gonet.DialTCP(g.ip, fullAddr(addrPort(to)), ipv4.ProtocolNumber)
}

func (g testGuest) dialUDP(to string) net.Conn {
	return g.keep(gonet.DialUDP(g.ip, nil, new(fullAddr(addrPort(to))), ipv4.ProtocolNumber))
}

// serve listens in the guest.
func (g testGuest) serve(port uint16) net.Listener {
	return try.Get(gonet.ListenTCP(g.ip, tcpip.FullAddress{Port: port}, ipv4.ProtocolNumber))
}

func say(conn io.Writer, text string) { try.Get(io.WriteString(conn, text)) }

// hear requires exactly this text next.
func hear(t testing.TB, conn io.Reader, want string) {
	t.Helper()
	got := make([]byte, len(want))
	if n, err := io.ReadFull(conn, got); string(got) != want {
		t.Fatalf("read %q (%v), want %q", got[:n], err, want)
	}
}

// converse checks that two connections are joined.
func converse(t testing.TB, a, b net.Conn) {
	t.Helper()
	say(a, "one way")
	hear(t, b, "one way")
	say(b, "and the other")
	hear(t, a, "and the other")
}

// wantReset requires that a connection fails, having sent nothing more.
func wantReset(t testing.TB, conn net.Conn) {
	t.Helper()
	got, err := io.ReadAll(conn)
	if failure, ok := errors.AsType[net.Error](err); err == nil || len(got) > 0 || ok && failure.Timeout() {
		t.Fatalf("read %q and then %v, want a reset", got, err)
	}
}

func closeWrite(conn net.Conn) { try.Do(conn.(interface{ CloseWrite() error }).CloseWrite()) }
