// Package nat is a router on the guest's Ethernet that needs no privileges. It ends the guest's
// TCP and UDP in gVisor's netstack, and makes ordinary sockets of the host's in their place.
//
//	g, err := nat.Open(options, func(frame []byte) { ... })
//	g.Send(frame)
//	err = g.Close()
//
// It is also the guest's name server and DHCP server. Frames have no CRC.
package nat

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"gvisor.dev/gvisor/pkg/tcpip"
	"gvisor.dev/gvisor/pkg/tcpip/header"
	"gvisor.dev/gvisor/pkg/tcpip/network/ipv4"
	"gvisor.dev/gvisor/pkg/tcpip/stack"
	"gvisor.dev/gvisor/pkg/tcpip/transport/tcp"
	"gvisor.dev/gvisor/pkg/tcpip/transport/udp"
)

// The addresses are QEMU's.
var (
	Subnet         = netip.PrefixFrom(netip.AddrFrom4([4]byte{10, 0, 2, 0}), 24)
	GatewayAddr    = netip.AddrFrom4([4]byte{10, 0, 2, 2})
	NameServerAddr = netip.AddrFrom4([4]byte{10, 0, 2, 3})
	GuestAddr      = netip.AddrFrom4([4]byte{10, 0, 2, 15})

	loopback = netip.AddrFrom4([4]byte{127, 0, 0, 1})
)

func isOurs(a netip.Addr) bool { return a == GatewayAddr || a == NameServerAddr }

// These limits bound the memory and the sockets that a guest or a caller can cost.
const (
	maxConnections = 256 // in each direction
	maxLookups     = 32
	queueLength    = 512 // frames, in each direction
	tcpBuffer      = 64 << 10
)

const nic tcpip.NICID = 1

// Gateway is the router.
type Gateway struct {
	options Options
	world   world
	link    *link
	stack   *stack.Stack

	// Separate limits keep a guest that connects without end from shutting out its forwards.
	outgoing, incoming, lookups slots
	udpFlows                    udpFlows
	guestConns                  table[flow, *guestConn]
	expected                    table[uint16, func(context.Context, *guestConn)]
	lastPort                    atomic.Uint32
	refuseUnknown               atomic.Bool

	open    context.Context
	close   context.CancelFunc
	running sync.WaitGroup

	mu     sync.Mutex
	boot   context.Context // ends when the guest has lost its connections
	reboot context.CancelFunc
}

// Open starts a gateway, and listens on its forwards. It calls deliver with each frame for the guest,
// from a goroutine of its own. That may block, but must return once the machine has stopped.
func Open(o Options, deliver func(frame []byte)) (*Gateway, error) {
	return open(o, deliver, realWorld{})
}

func open(o Options, deliver func([]byte), w world) (*Gateway, error) {
	o.Forwards = slices.Clone(o.Forwards)
	g := &Gateway{
		options: o, world: w, link: newLink(),
		outgoing: make(slots, maxConnections), incoming: make(slots, maxConnections), lookups: make(slots, maxLookups),
	}
	g.open, g.close = context.WithCancel(context.Background())
	g.boot, g.reboot = context.WithCancel(g.open)
	g.lastPort.Store(uint32(time.Now().UnixMilli())) // a resumed guest may remember the last run's ports
	err := g.makeStack()
	for i := 0; err == nil && i < len(o.Forwards); i++ {
		err = g.listen(&g.options.Forwards[i])
	}
	if err != nil {
		_ = g.Close() // it cannot fail
		return nil, err
	}
	g.running.Go(func() { drain(g.open, g.link.fromGuest, g.receive) })
	go drain(g.open, g.link.toGuest, deliver) // Close does not wait for this, which may be waiting for Close's caller
	return g, nil
}

func drain(ctx context.Context, queue <-chan []byte, take func([]byte)) {
	for {
		select {
		case frame := <-queue:
			take(frame)
		case <-ctx.Done():
			return
		}
	}
}

func (g *Gateway) makeStack() error {
	g.stack = stack.New(stack.Options{
		NetworkProtocols:   []stack.NetworkProtocolFactory{ipv4.NewProtocol},
		TransportProtocols: []stack.TransportProtocolFactory{tcp.NewProtocol, udp.NewProtocol},
	})
	g.stack.SetTransportProtocolHandler(tcp.ProtocolNumber, tcp.NewForwarder(g.stack, tcpBuffer, maxConnections, g.connectOut).HandlePacket)
	g.stack.SetTransportProtocolHandler(udp.ProtocolNumber, g.sendOut)
	setTCP := func(o tcpip.SettableTransportProtocolOption) tcpip.Error {
		return g.stack.SetTransportProtocolOption(tcp.ProtocolNumber, o)
	}
	for _, err := range []tcpip.Error{
		g.stack.CreateNIC(nic, g.link),
		// The stack answers for every address in the world.
		g.stack.SetPromiscuousMode(nic, true),
		g.stack.SetSpoofing(nic, true),
		setTCP(&tcpip.TCPSendBufferSizeRangeOption{Min: tcpBuffer, Default: tcpBuffer, Max: tcpBuffer}),
		setTCP(&tcpip.TCPReceiveBufferSizeRangeOption{Min: 2 * tcpBuffer, Default: 2 * tcpBuffer, Max: 2 * tcpBuffer}),
		// Nothing lingers on this wire, so a connection that has ended need not be remembered.
		setTCP(new(tcpip.TCPTimeWaitTimeoutOption(50 * time.Millisecond))),
		// A guest can be halted at the console for hours, and should be heard from soon after it goes on.
		setTCP(new(tcpip.TCPMaxRTOOption(3 * time.Second))),
		setTCP(new(tcpip.TCPMaxRetriesOption(24 * time.Hour / (3 * time.Second)))),
	} {
		if err != nil {
			return fmt.Errorf("nat: %v", err)
		}
	}
	g.stack.SetRouteTable([]tcpip.Route{{Destination: header.IPv4EmptySubnet, NIC: nic}})
	return nil
}

// Send takes a frame from the guest. It never blocks, and does not keep the slice.
func (g *Gateway) Send(frame []byte) {
	if len(frame) <= maxFrame {
		offer(g.link.fromGuest, slices.Clone(frame))
	}
}

// Forwards returns the forwards, with the ports that they have got.
func (g *Gateway) Forwards() []Forward { return slices.Clone(g.options.Forwards) }

// RefuseUnknownNames has the name server answer a datagram about an unknown name as if no server were there.
func (g *Gateway) RefuseUnknownNames(on bool) { g.refuseUnknown.Store(on) }

// Reset ends every connection. It is for when the guest has been booted again or has gone back to
// a snapshot, and so cannot go on with them. It does not block.
func (g *Gateway) Reset() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.link.forget()
	g.reboot()
	g.boot, g.reboot = context.WithCancel(g.open)
}

// Close ends every connection and stops listening.
func (g *Gateway) Close() error {
	g.mu.Lock()
	g.close()
	g.mu.Unlock()
	g.running.Wait()
	g.stack.Destroy()
	return nil
}

// slots limits how many there are of something.
type slots chan struct{}

// start runs f in a goroutine, or reports false if there is no free slot or the gateway is closed.
// The context ends with Reset or Close.
func (g *Gateway) start(limit slots, f func(context.Context)) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.open.Err() != nil || !offer(limit, struct{}{}) {
		return false
	}
	ctx, cancel := context.WithCancel(g.boot)
	g.running.Go(func() {
		defer func() { <-limit }()
		defer cancel()
		f(ctx)
	})
	return true
}

// offer adds to a queue unless it is full.
func offer[T any](queue chan<- T, v T) bool {
	select {
	case queue <- v:
		return true
	default:
		return false
	}
}

// table is a map that several goroutines use.
type table[K comparable, V any] struct{ m sync.Map }

func (t *table[K, V]) put(k K, v V) { t.m.Store(k, v) }

func (t *table[K, V]) get(k K) (V, bool) {
	stored, _ := t.m.Load(k)
	v, ok := stored.(V)
	return v, ok
}

func (t *table[K, V]) take(k K) (V, bool) {
	stored, _ := t.m.LoadAndDelete(k)
	v, ok := stored.(V)
	return v, ok
}

// flow is the two ends of a connection, as the guest sees them.
type flow struct{ guest, far netip.AddrPort }

func flowOf(id stack.TransportEndpointID) flow {
	return flow{netip.AddrPortFrom(addrOf(id.RemoteAddress), id.RemotePort), netip.AddrPortFrom(addrOf(id.LocalAddress), id.LocalPort)}
}

func addrOf(a tcpip.Address) netip.Addr { return netip.AddrFrom4(a.As4()) }

func stackAddr(a netip.Addr) tcpip.Address { return tcpip.AddrFrom4(a.As4()) }

func fullAddr(a netip.AddrPort) tcpip.FullAddress {
	return tcpip.FullAddress{NIC: nic, Addr: stackAddr(a.Addr()), Port: a.Port()}
}

// reservedPorts is the first port that is not only root's.
const reservedPorts = 1024

// nextPort returns a port of the gateway's, and avoids those used lately: an old TCP takes no new
// connection from the port of one that ended in the last minute.
func (g *Gateway) nextPort(reserved bool) netip.AddrPort {
	first, count := uint32(1<<15), uint32(1<<15)
	if reserved {
		first, count = 600, reservedPorts-600 // above the servers
	}
	return netip.AddrPortFrom(GatewayAddr, uint16(first+g.lastPort.Add(1)%count))
}
