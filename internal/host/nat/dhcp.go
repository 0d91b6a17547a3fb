package nat

import (
	"net"
	"net/netip"
	"time"

	"github.com/insomniacslk/dhcp/dhcpv4"
	"gvisor.dev/gvisor/pkg/tcpip"
	"gvisor.dev/gvisor/pkg/tcpip/header"
	"gvisor.dev/gvisor/pkg/tcpip/network/ipv4"
)

// leaseTime is a year, since there is one guest and it always gets the same address.
const leaseTime = 365 * 24 * time.Hour

// answerDHCP reports whether a packet is for the DHCP server, and answers it if so. Its sender has no
// address yet, so the stack could do neither.
func (g *Gateway) answerDHCP(ip header.IPv4, mac tcpip.LinkAddress, broadcast bool) bool {
	udp := header.UDP(wholePayload(ip))
	if ip.TransportProtocol() != header.UDPProtocolNumber || len(udp) < header.UDPMinimumSize ||
		udp.DestinationPort() != dhcpv4.ServerPort || !broadcast && addrOf(ip.DestinationAddress()) != GatewayAddr {
		return false
	}
	request, err := dhcpv4.FromBytes(udp.Payload())
	if err != nil {
		return true
	}
	reply := dhcpReply(request)
	if reply == nil {
		return true
	}
	to := addrOf(ip.SourceAddress())
	if to != GuestAddr || request.IsBroadcast() || reply.MessageType() == dhcpv4.MessageTypeNak {
		to, mac = addrOf(header.IPv4Broadcast), header.EthernetBroadcastAddress
	}
	udp = datagram(netip.AddrPortFrom(GatewayAddr, dhcpv4.ServerPort), netip.AddrPortFrom(to, dhcpv4.ClientPort), reply.ToBytes())
	if ip = append(make([]byte, header.IPv4MinimumSize), udp...); len(ip) <= mtu {
		ip.Encode(&header.IPv4Fields{
			TotalLength: uint16(len(ip)), TTL: ipv4.DefaultTTL, Protocol: uint8(header.UDPProtocolNumber),
			SrcAddr: stackAddr(GatewayAddr), DstAddr: stackAddr(to),
		})
		ip.SetChecksum(^ip.CalculateChecksum())
		g.link.send(mac, header.IPv4ProtocolNumber, ip)
	}
	return true
}

// dhcpReply returns the answer to a message of DHCP or of BOOTP, or nil if it needs none.
func dhcpReply(request *dhcpv4.DHCPv4) *dhcpv4.DHCPv4 {
	server, guest := net.IP(GatewayAddr.AsSlice()), net.IP(GuestAddr.AsSlice())
	reply, err := dhcpv4.NewReplyFromRequest(request)
	if chosen := request.ServerIdentifier(); err != nil || request.OpCode != dhcpv4.OpcodeBootRequest || chosen != nil && !chosen.Equal(server) {
		return nil
	}
	answer := func(kind dhcpv4.MessageType) {
		reply.UpdateOption(dhcpv4.OptMessageType(kind))
		reply.UpdateOption(dhcpv4.OptServerIdentifier(server))
	}
	lease := func(kind dhcpv4.MessageType) {
		answer(kind)
		reply.YourIPAddr = guest
		reply.UpdateOption(dhcpv4.OptIPAddressLeaseTime(leaseTime))
	}
	switch request.MessageType() {
	case dhcpv4.MessageTypeNone:
		reply.YourIPAddr = guest
	case dhcpv4.MessageTypeDiscover:
		lease(dhcpv4.MessageTypeOffer)
	case dhcpv4.MessageTypeRequest:
		if !guest.Equal(request.RequestedIPAddress()) && !guest.Equal(request.ClientIPAddr) {
			answer(dhcpv4.MessageTypeNak) // it has a lease from another network
			return reply
		}
		lease(dhcpv4.MessageTypeAck)
	case dhcpv4.MessageTypeInform:
		answer(dhcpv4.MessageTypeAck)
	default:
		return nil
	}
	reply.ClientIPAddr, reply.ServerIPAddr = request.ClientIPAddr, server
	reply.UpdateOption(dhcpv4.OptSubnetMask(net.CIDRMask(Subnet.Bits(), 32)))
	reply.UpdateOption(dhcpv4.OptRouter(server))
	reply.UpdateOption(dhcpv4.OptDNS(NameServerAddr.AsSlice()))
	return reply
}
