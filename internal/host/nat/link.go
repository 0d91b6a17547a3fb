package nat

import (
	"encoding/binary"
	"net/netip"
	"slices"
	"sync"

	"gvisor.dev/gvisor/pkg/buffer"
	"gvisor.dev/gvisor/pkg/tcpip"
	"gvisor.dev/gvisor/pkg/tcpip/header"
	"gvisor.dev/gvisor/pkg/tcpip/stack"
)

const (
	mtu      = 1500
	minFrame = 60
	maxFrame = header.EthernetMinimumSize + mtu + trailerHeader

	// gatewayMAC never changes, so the ARP table in a snapshot stays true.
	gatewayMAC tcpip.LinkAddress = "\x52\x55\x0a\x00\x02\x02"

	// maxHeld is how many packets wait for the guest to answer ARP.
	maxHeld = 64
	// maxNeighbours is how many of the guest's addresses are remembered.
	maxNeighbours = 256
)

// link is the gateway's Ethernet interface. The stack sees only IP packets: its own ARP would
// answer for every address, the guest's among them.
type link struct {
	fromGuest, toGuest chan []byte
	dispatcher         stack.NetworkDispatcher

	mu         sync.Mutex
	neighbours map[netip.Addr]tcpip.LinkAddress
	guest      netip.Addr
	held       []header.IPv4
}

func newLink() *link {
	return &link{
		fromGuest: make(chan []byte, queueLength), toGuest: make(chan []byte, queueLength),
		neighbours: map[netip.Addr]tcpip.LinkAddress{}, guest: GuestAddr,
	}
}

// receive takes a frame from the guest.
func (g *Gateway) receive(frame []byte) {
	if len(frame) < header.EthernetMinimumSize {
		return
	}
	ether, payload := header.Ethernet(frame), frame[header.EthernetMinimumSize:]
	to, from := ether.DestinationAddress(), ether.SourceAddress()
	if to != gatewayMAC && to != header.EthernetBroadcastAddress || !header.IsValidUnicastEthernetAddress(from) {
		return
	}
	switch kind, payload := undoTrailer(ether.Type(), payload); kind {
	case header.ARPProtocolNumber:
		g.link.receiveARP(payload)
	case header.IPv4ProtocolNumber:
		g.receiveIP(payload, from, to != gatewayMAC)
	}
}

// The BSDs can send a packet's data first and its headers after, so that the data lies on whole pages
// (RFC 893). The frame's type says how many pages there are.
const (
	trailerType, maxTrailerPages = 0x1000, 16
	trailerPage                  = 512
	trailerHeader                = 4 // the real type, and the length of the trailer
)

func undoTrailer(kind tcpip.NetworkProtocolNumber, p []byte) (tcpip.NetworkProtocolNumber, []byte) {
	pages := int(kind) - trailerType
	if pages < 1 || pages > maxTrailerPages || len(p) < pages*trailerPage+trailerHeader {
		return kind, p
	}
	data, trailer := p[:pages*trailerPage], p[pages*trailerPage:]
	length := int(binary.BigEndian.Uint16(trailer[2:]))
	if length < trailerHeader || length > len(trailer) {
		return kind, p
	}
	return tcpip.NetworkProtocolNumber(binary.BigEndian.Uint16(trailer)), slices.Concat(trailer[trailerHeader:length], data)
}

func (g *Gateway) receiveIP(ip header.IPv4, from tcpip.LinkAddress, broadcast bool) {
	if !ip.IsValid(len(ip)) || !ip.IsChecksumValid() {
		return
	}
	ip = ip[:ip.TotalLength()]
	source, destination := addrOf(ip.SourceAddress()), addrOf(ip.DestinationAddress())
	if g.answerDHCP(ip, from, broadcast) || !g.link.learn(source, from) {
		return
	}
	isICMP := ip.TransportProtocol() == header.ICMPv4ProtocolNumber
	switch {
	case broadcast && isICMP:
		ip.SetDestinationAddressWithChecksumUpdate(stackAddr(GatewayAddr))
	case broadcast: // whatever its IP address, which in 4.2BSD is all zeros. It is for this wire alone.
		return
	case isICMP && !isOurs(destination) && !isICMPError(ip):
		return // the stack would answer a ping in the name of a computer that may not exist
	case ip.TransportProtocol() == header.TCPProtocolNumber:
		g.inspect(ip)
	}
	packet := stack.NewPacketBuffer(stack.PacketBufferOptions{Payload: buffer.MakeWithData(ip)})
	defer packet.DecRef()
	g.link.dispatcher.DeliverNetworkPacket(header.IPv4ProtocolNumber, packet)
}

func isICMPError(ip header.IPv4) bool {
	icmp := header.ICMPv4(wholePayload(ip))
	return len(icmp) >= header.ICMPv4MinimumSize && icmp.Type() == header.ICMPv4DstUnreachable
}

// wholePayload returns what a packet carries, or nil if it is a fragment.
func wholePayload(ip header.IPv4) []byte {
	if ip.More() || ip.FragmentOffset() != 0 {
		return nil
	}
	return ip.Payload()
}

func (l *link) receiveARP(arp header.ARP) {
	// 4.3BSD also offers trailers by ARP. That is not valid here, so it gets no answer.
	if !arp.IsValid() {
		return
	}
	sender, target := netip.AddrFrom4([4]byte(arp.ProtocolAddressSender())), netip.AddrFrom4([4]byte(arp.ProtocolAddressTarget()))
	mac := tcpip.LinkAddress(arp.HardwareAddressSender())
	if !l.learn(sender, mac) || arp.Op() != header.ARPRequest {
		return
	}
	// The gateway also stands in for other networks. A guest that has no netmask takes all of network 10
	// to be on this wire, and one that was set up for another network looks for that one's router.
	if isOurs(target) || !Subnet.Contains(target) && target != sender {
		l.sendARP(header.ARPReply, target, sender, mac)
	}
}

func (l *link) sendARP(op header.ARPOp, sender, target netip.Addr, to tcpip.LinkAddress) {
	arp := make(header.ARP, header.ARPSize)
	arp.SetIPv4OverEthernet()
	arp.SetOp(op)
	copy(arp.HardwareAddressSender(), gatewayMAC)
	copy(arp.ProtocolAddressSender(), sender.AsSlice())
	copy(arp.ProtocolAddressTarget(), target.AsSlice())
	if op == header.ARPReply {
		copy(arp.HardwareAddressTarget(), to)
	}
	l.send(to, header.ARPProtocolNumber, arp)
}

// learn notes where an address is, or reports false if no guest may have it.
func (l *link) learn(addr netip.Addr, mac tcpip.LinkAddress) bool {
	if !addr.IsGlobalUnicast() || isOurs(addr) {
		return false
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if _, usual := l.neighbours[GuestAddr]; !usual || addr == GuestAddr {
		l.guest = addr
	}
	if len(l.neighbours) == maxNeighbours {
		clear(l.neighbours)
	}
	l.neighbours[addr] = mac
	l.held = slices.DeleteFunc(l.held, func(ip header.IPv4) bool {
		found := addrOf(ip.DestinationAddress()) == addr
		if found {
			l.send(mac, header.IPv4ProtocolNumber, ip)
		}
		return found
	})
	return true
}

func (l *link) forget() {
	l.mu.Lock()
	defer l.mu.Unlock()
	clear(l.neighbours)
}

// guestAddr returns where forwards lead: to GuestAddr, unless the guest has only ever used another.
func (l *link) guestAddr() netip.Addr {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.guest
}

// WritePackets implements stack.LinkEndpoint.
func (l *link) WritePackets(packets stack.PacketBufferList) (int, tcpip.Error) {
	for _, packet := range packets.AsSlice() {
		view := packet.ToView()
		l.sendIP(view.AsSlice())
		view.Release()
	}
	return packets.Len(), nil
}

func (l *link) sendIP(ip header.IPv4) {
	simplifySYN(ip)
	to := addrOf(ip.DestinationAddress())
	l.mu.Lock()
	defer l.mu.Unlock()
	if mac, ok := l.neighbours[to]; ok {
		l.send(mac, header.IPv4ProtocolNumber, ip)
		return
	}
	if len(l.held) == maxHeld {
		l.held = slices.Delete(l.held, 0, 1)
	}
	l.held = append(l.held, slices.Clone(ip))
	l.sendARP(header.ARPRequest, GatewayAddr, to, header.EthernetBroadcastAddress)
}

// send queues a frame for the guest, or loses it if the guest is that far behind.
func (l *link) send(to tcpip.LinkAddress, kind tcpip.NetworkProtocolNumber, payload []byte) {
	frame := make([]byte, max(minFrame, header.EthernetMinimumSize+len(payload)))
	header.Ethernet(frame).Encode(&header.EthernetFields{SrcAddr: gatewayMAC, DstAddr: to, Type: kind})
	copy(frame[header.EthernetMinimumSize:], payload)
	offer(l.toGuest, frame)
}

// The rest of stack.LinkEndpoint.

func (l *link) Attach(d stack.NetworkDispatcher)           { l.dispatcher = d }
func (l *link) IsAttached() bool                           { return l.dispatcher != nil }
func (*link) MTU() uint32                                  { return mtu }
func (*link) SetMTU(uint32)                                {}
func (*link) MaxHeaderLength() uint16                      { return 0 }
func (*link) LinkAddress() tcpip.LinkAddress               { return "" }
func (*link) SetLinkAddress(tcpip.LinkAddress)             {}
func (*link) Capabilities() stack.LinkEndpointCapabilities { return stack.CapabilityNone }
func (*link) ARPHardwareType() header.ARPHardwareType      { return header.ARPHardwareNone }
func (*link) AddHeader(*stack.PacketBuffer)                {}
func (*link) ParseHeader(*stack.PacketBuffer) bool         { return true }
func (*link) Wait()                                        {}
func (*link) Close()                                       {}
func (*link) SetOnCloseAction(func())                      {}
