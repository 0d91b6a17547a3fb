package nat

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"time"

	"gvisor.dev/gvisor/pkg/tcpip"
	"gvisor.dev/gvisor/pkg/tcpip/adapters/gonet"
	"gvisor.dev/gvisor/pkg/tcpip/checksum"
	"gvisor.dev/gvisor/pkg/tcpip/header"
	"gvisor.dev/gvisor/pkg/tcpip/network/ipv4"
	"gvisor.dev/gvisor/pkg/tcpip/stack"
	"gvisor.dev/gvisor/pkg/tcpip/transport/tcp"
	"gvisor.dev/gvisor/pkg/waiter"
)

const (
	// connectLimit allows for a guest that is still booting, and is less than its own limit of 45 s.
	connectLimit = 40 * time.Second
	// probeAfter is how soon a quiet connection finds that the guest has forgotten it.
	probeAfter = 30 * time.Second
	// flushLimit is how long the guest has to take the last words of a connection that has been reset.
	flushLimit, flushPause = 5 * time.Second, 10 * time.Millisecond
	// maxUrgent is how many urgent bytes can wait to be read. Any more become ordinary ones.
	maxUrgent = 64
)

// guestConn is a TCP connection between the gateway and the guest.
type guestConn struct {
	*gonet.TCPConn
	flow     flow
	gateway  *Gateway
	endpoint tcpip.Endpoint
	events   waiter.Queue

	// The stack keeps its sequence numbers to itself and ignores urgent data, so we follow the segments.
	mu                sync.Mutex
	begun             bool
	nextRead, written uint32 // the sequence numbers after what has passed through Read and Write
	acknowledged      uint32
	urgent            []uint32 // the sequence numbers of urgent bytes that have not been read
}

// newGuestConn completes a connection by calling handshake, which makes its endpoint.
func (g *Gateway) newGuestConn(f flow, handshake func(*guestConn) error) (*guestConn, error) {
	c := &guestConn{flow: f, gateway: g}
	g.guestConns.put(f, c)
	if err := handshake(c); err != nil {
		c.abort()
		return nil, err
	}
	// The probes never give up, since a guest that is halted cannot answer them and 4.2BSD does not.
	c.endpoint.SocketOptions().SetKeepAlive(true)
	_ = c.endpoint.SetSockOpt(new(tcpip.KeepaliveIdleOption(probeAfter))) // none of these can fail
	_ = c.endpoint.SetSockOpt(new(tcpip.KeepaliveIntervalOption(probeAfter)))
	_ = c.endpoint.SetSockOptInt(tcpip.KeepaliveCountOption, math.MaxInt32)
	c.TCPConn = gonet.NewTCPConn(&c.events, c.endpoint)
	return c, nil
}

// acceptGuest answers the guest's SYN.
func (g *Gateway) acceptGuest(ctx context.Context, request *tcp.ForwarderRequest) (*guestConn, error) {
	id := request.ID()
	return g.newGuestConn(flowOf(id), func(c *guestConn) error {
		done := make(chan struct{})
		defer close(done)
		// The stack's handshake takes no context, and would wait two minutes for a guest that has gone.
		defer context.AfterFunc(ctx, func() {
			for g.abortEndpoint(id); !closedWithin(done, flushPause); {
				g.abortEndpoint(id)
			}
		})()
		var err tcpip.Error
		c.endpoint, err = request.CreateEndpoint(&c.events)
		return stackError(err)
	})
}

func closedWithin(done <-chan struct{}, d time.Duration) bool {
	select {
	case <-done:
		return true
	case <-time.After(d):
		return false
	}
}

func (g *Gateway) findEndpoint(id stack.TransportEndpointID) *tcp.Endpoint {
	endpoint, _ := g.stack.FindTransportEndpoint(ipv4.ProtocolNumber, tcp.ProtocolNumber, id, nic).(*tcp.Endpoint)
	return endpoint
}

func (g *Gateway) abortEndpoint(id stack.TransportEndpointID) {
	if endpoint := g.findEndpoint(id); endpoint != nil {
		endpoint.Abort()
	}
}

// dialGuest connects to a server in the guest.
func (g *Gateway) dialGuest(ctx context.Context, f flow) (*guestConn, error) {
	ctx, cancel := context.WithTimeout(ctx, connectLimit)
	defer cancel()
	if _, used := g.guestConns.get(f); used {
		return nil, errors.New("the port is in use")
	}
	return g.newGuestConn(f, func(c *guestConn) error {
		var err tcpip.Error
		if c.endpoint, err = g.stack.NewEndpoint(tcp.ProtocolNumber, ipv4.ProtocolNumber, &c.events); err != nil {
			return stackError(err)
		}
		c.endpoint.SocketOptions().SetReuseAddress(true)
		if err := c.endpoint.Bind(fullAddr(f.far)); err != nil {
			return stackError(err)
		}
		err = c.endpoint.Connect(fullAddr(f.guest))
		if _, started := err.(*tcpip.ErrConnectStarted); !started {
			return stackError(err)
		}
		c.await(ctx, func(s tcp.EndpointState) bool { return s != tcp.StateSynSent && s != tcp.StateSynRecv })
		return errors.Join(ctx.Err(), stackError(c.endpoint.LastError()))
	})
}

func stackError(err tcpip.Error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%v", err)
}

// await waits until the connection reaches a state or ctx ends, and returns the state.
func (c *guestConn) await(ctx context.Context, reached func(tcp.EndpointState) bool) tcp.EndpointState {
	entry, changed := waiter.NewChannelEntry(waiter.WritableEvents | waiter.EventHUp | waiter.EventErr)
	c.events.EventRegister(&entry)
	defer c.events.EventUnregister(&entry)
	for {
		if state := tcp.EndpointState(c.endpoint.State()); reached(state) || ctx.Err() != nil {
			return state
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}

// awaitEnd waits for the connection to end, and reports whether it has closed in the proper way.
func (c *guestConn) awaitEnd(ctx context.Context) bool {
	return c.await(ctx, func(s tcp.EndpointState) bool { return s == tcp.StateClose || s == tcp.StateError }) == tcp.StateClose
}

// abort frees the connection, and resets it if it has not ended.
func (c *guestConn) abort() {
	c.gateway.guestConns.m.CompareAndDelete(c.flow, c)
	if c.endpoint != nil {
		c.endpoint.Abort()
		c.endpoint.Close()
	}
}

// readMarked is Read, which also returns the indexes of urgent bytes, in order.
func (c *guestConn) readMarked(p []byte) (n int, urgent []int, err error) {
	n, err = c.Read(p)
	c.mu.Lock()
	defer c.mu.Unlock()
	for len(c.urgent) > 0 && c.urgent[0]-c.nextRead < uint32(n) {
		urgent, c.urgent = append(urgent, int(c.urgent[0]-c.nextRead)), c.urgent[1:]
	}
	c.nextRead += uint32(n)
	return n, urgent, err
}

func (c *guestConn) Write(p []byte) (int, error) {
	n, err := c.TCPConn.Write(p)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.written += uint32(n)
	return n, err
}

// flush waits a little for the guest to acknowledge all that has been written.
func (c *guestConn) flush(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, flushLimit)
	defer cancel()
	for !closedWithin(ctx.Done(), flushPause) {
		c.mu.Lock()
		flushed := int32(c.acknowledged-c.written) >= 0
		c.mu.Unlock()
		if flushed {
			return
		}
	}
}

// inspect looks at a segment from the guest before the stack does.
func (g *Gateway) inspect(ip header.IPv4) {
	segment := header.TCP(wholePayload(ip))
	if len(segment) < header.TCPMinimumSize {
		return
	}
	id := stack.TransportEndpointID{
		RemoteAddress: ip.SourceAddress(), RemotePort: segment.SourcePort(),
		LocalAddress: ip.DestinationAddress(), LocalPort: segment.DestinationPort(),
	}
	switch {
	case segment.Flags() == header.TCPFlagSyn:
		// The guest is using the port again, so it has done with the old connection or has been booted.
		if old := g.findEndpoint(id); old != nil && old.EndpointState() != tcp.StateSynRecv && old.EndpointState() != tcp.StateSynSent {
			old.Abort()
		}
	case segment.Flags().Contains(header.TCPFlagAck):
		if c, ok := g.guestConns.get(flowOf(id)); ok {
			c.follow(segment)
		}
	}
}

func (c *guestConn) follow(segment header.TCP) {
	c.mu.Lock()
	defer c.mu.Unlock()
	flags, first := segment.Flags(), segment.SequenceNumber()
	if flags.Contains(header.TCPFlagSyn) {
		first++
	}
	c.acknowledged = segment.AckNumber()
	if !c.begun {
		c.begun, c.nextRead, c.written = true, first, c.acknowledged
	}
	// In the BSDs, and so everywhere, the pointer is to the byte after the urgent one.
	at, earliest := first+uint32(segment.UrgentPointer())-1, c.nextRead
	if len(c.urgent) > 0 {
		earliest = c.urgent[len(c.urgent)-1] + 1
	}
	if flags.Contains(header.TCPFlagUrg) && segment.UrgentPointer() != 0 && int32(at-earliest) >= 0 && len(c.urgent) < maxUrgent {
		c.urgent = append(c.urgent, at)
	}
}

// simplifySYN takes every option but the first, the segment size, out of a SYN for the guest.
// The others are newer than most guests, which have never been tried with them.
func simplifySYN(ip header.IPv4) {
	segment := header.TCP(wholePayload(ip))
	if ip.TransportProtocol() != header.TCPProtocolNumber || len(segment) < header.TCPMinimumSize || segment.Flags() != header.TCPFlagSyn {
		return
	}
	const length = header.TCPMinimumSize + header.TCPOptionMSSLength
	clear(segment[length:]) // which is then the frame's padding
	ip.SetTotalLength(uint16(ip.HeaderLength()) + length)
	ip.SetChecksum(0)
	ip.SetChecksum(^ip.CalculateChecksum())
	segment.SetDataOffset(length)
	segment.SetChecksum(0)
	pseudo := header.PseudoHeaderChecksum(header.TCPProtocolNumber, ip.SourceAddress(), ip.DestinationAddress(), length)
	segment.SetChecksum(^checksum.Checksum(segment[:length], pseudo))
}
