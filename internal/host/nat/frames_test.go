package nat

import (
	"encoding/binary"
	"io"
	"math/rand/v2"
	"net"
	"net/netip"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/insomniacslk/dhcp/dhcpv4"
	"gvisor.dev/gvisor/pkg/tcpip"
	"gvisor.dev/gvisor/pkg/tcpip/checksum"
	"gvisor.dev/gvisor/pkg/tcpip/header"

	"github.com/vax11/vax11/internal/testkit/try"
)

// These tests make frames as the old systems do, which no stack of today would.

const (
	syn, ack, rst, urg = header.TCPFlagSyn, header.TCPFlagAck, header.TCPFlagRst, header.TCPFlagUrg
	etherLength        = header.EthernetMinimumSize
)

func etherFrame(to tcpip.LinkAddress, kind uint16, payload []byte) []byte {
	return append(binary.BigEndian.AppendUint16([]byte(to+guestMAC), kind), payload...)
}

func ipFrame(from, to netip.Addr, protocol tcpip.TransportProtocolNumber, payload []byte) []byte {
	ip := header.IPv4(append(make([]byte, header.IPv4MinimumSize), payload...))
	ip.Encode(&header.IPv4Fields{TotalLength: uint16(len(ip)), TTL: 15, Protocol: uint8(protocol), SrcAddr: stackAddr(from), DstAddr: stackAddr(to)})
	ip.SetChecksum(^ip.CalculateChecksum())
	return etherFrame(gatewayMAC, 0x800, ip)
}

func broadcast(frame []byte) []byte {
	copy(frame, header.EthernetBroadcastAddress)
	return frame
}

// udpFrame has no checksum, as in 4.2BSD.
func udpFrame(from, to netip.AddrPort, data string) []byte {
	udp := header.UDP(datagram(from, to, []byte(data)))
	udp.SetChecksum(0)
	return ipFrame(from.Addr(), to.Addr(), header.UDPProtocolNumber, udp)
}

func pingFrame(to string) []byte {
	return ipFrame(GuestAddr, netip.MustParseAddr(to), header.ICMPv4ProtocolNumber, []byte("\x08\x00\xf7\xfe\x00\x01\x00\x00"))
}

func arpFrame(op, protocol uint16, sender, target string) []byte {
	p := binary.BigEndian.AppendUint16([]byte{0, 1}, protocol)
	p = binary.BigEndian.AppendUint16(append(p, 6, 4), op)
	p = slices.Concat(p, []byte(guestMAC), netip.MustParseAddr(sender).AsSlice(), make([]byte, 6), netip.MustParseAddr(target).AsSlice())
	return etherFrame(header.EthernetBroadcastAddress, 0x806, p)
}

// segment is from the guest's port 1024, unless from is set. It has no options.
type segment struct {
	from           uint16
	to             netip.AddrPort
	flags          header.TCPFlags
	seq, ack       uint32
	window, urgent uint16
	data           string
}

func (s segment) frame() []byte {
	if s.from == 0 {
		s.from = 1024
	}
	tcp := header.TCP(append(make([]byte, header.TCPMinimumSize), s.data...))
	tcp.Encode(&header.TCPFields{
		SrcPort: s.from, DstPort: s.to.Port(), SeqNum: s.seq, AckNum: s.ack,
		DataOffset: header.TCPMinimumSize, Flags: s.flags, WindowSize: s.window, UrgentPointer: s.urgent,
	})
	pseudo := header.PseudoHeaderChecksum(header.TCPProtocolNumber, stackAddr(GuestAddr), stackAddr(s.to.Addr()), uint16(len(tcp)))
	tcp.SetChecksum(^checksum.Checksum(tcp, pseudo))
	return ipFrame(GuestAddr, s.to.Addr(), header.TCPProtocolNumber, tcp)
}

func (r *rig) next() []byte {
	r.t.Helper()
	select {
	case frame := <-r.frames:
		return frame
	case <-time.After(testLimit):
		r.t.Fatal("no frame came")
		return nil
	}
}

// nextSegment returns the next segment that has these flags.
func (r *rig) nextSegment(flags header.TCPFlags) header.TCP {
	r.t.Helper()
	for {
		if tcp := header.TCP(header.IPv4(r.next()[etherLength:]).Payload()); tcp.Flags().Contains(flags) {
			return tcp
		}
	}
}

// settle returns the frames that come before the answer to one more, by when the gateway has taken all that was sent.
func (r *rig) settle() (frames [][]byte) {
	r.link.fromGuest <- arpFrame(1, 0x800, "10.0.2.15", "10.9.9.9")
	for {
		frame := r.next()
		if arp := header.ARP(frame[etherLength:]); arp.IsValid() && net.IP(arp.ProtocolAddressSender()).String() == "10.9.9.9" {
			return frames
		}
		frames = append(frames, frame)
	}
}

// connect makes a connection by hand, and returns the guest's next segment and the server's end.
func (r *rig) connect(server net.Listener, seq uint32, window uint16) (segment, net.Conn) {
	s := segment{to: addrPort("203.0.113.5:80"), flags: syn, seq: seq, window: window}
	r.Send(s.frame())
	s.flags, s.seq, s.ack = ack, seq+1, r.nextSegment(syn|ack).SequenceNumber()+1
	r.Send(s.frame())
	return s, r.keep(server.Accept())
}

func TestWhatIsAnswered(t *testing.T) {
	r := newRig(t, "host")
	for _, c := range []struct {
		name   string
		frame  []byte
		answer bool
	}{
		{"ARP for the gateway", arpFrame(1, 0x800, "10.0.2.15", "10.0.2.2"), true},
		{"ARP for the name server", arpFrame(1, 0x800, "10.0.2.15", "10.0.2.3"), true},
		{"ARP with no netmask", arpFrame(1, 0x800, "10.0.2.15", "10.1.1.1"), true},
		{"ARP for itself", arpFrame(1, 0x800, "10.0.2.15", "10.0.2.15"), false},
		{"ARP to probe an address", arpFrame(1, 0x800, "0.0.0.0", "10.0.2.15"), false},
		{"ARP for itself on another network", arpFrame(1, 0x800, "192.0.2.7", "192.0.2.7"), false},
		{"ARP for that network's router", arpFrame(1, 0x800, "192.0.2.7", "192.0.2.1"), true},
		{"an offer of trailers", arpFrame(2, 0x1000, "10.0.2.15", "10.0.2.2"), false},
		{"ping of the gateway", pingFrame("10.0.2.2"), true},
		{"ping of all zeros", broadcast(pingFrame("10.0.2.0")), true},
		{"ping of another computer", pingFrame("203.0.113.5"), false},
		{"rwho to all zeros", broadcast(udpFrame(addrPort("10.0.2.15:513"), addrPort("10.0.0.0:513"), "x")), false},
		{"rwho to all ones", broadcast(udpFrame(addrPort("10.0.2.15:513"), addrPort("10.0.2.255:513"), "x")), false},
	} {
		if r.Send(c.frame); (len(r.settle()) == 1) != c.answer {
			t.Errorf("%s: want an answer %v", c.name, c.answer)
		}
	}
	if dialled := r.world.takeDialled(); dialled != nil {
		t.Errorf("dialled %v", dialled)
	}
}

func TestTrailers(t *testing.T) {
	r := newRig(t)
	s, far := r.connect(r.listen("203.0.113.5:80"), 1, 4096)
	for pages := 1; pages <= 2; pages++ {
		s.data = strings.Repeat("trailer!", 64*pages)
		headers := s.frame()[etherLength:][:40]
		r.Send(etherFrame(gatewayMAC, 0x1000+uint16(pages), slices.Concat([]byte(s.data), []byte{8, 0, 0, 44}, headers)))
		hear(t, far, s.data)
		s.seq += uint32(len(s.data))
	}
}

// The probe is a byte of rubbish before the window, and acknowledges one byte too few.
func TestKeepAlive(t *testing.T) {
	r := newRig(t)
	s, far := r.connect(r.listen("203.0.113.5:80"), 1, 4096)
	probe := s
	probe.seq, probe.ack, probe.data = s.seq-1, s.ack-1, "?"
	for range 3 {
		if r.Send(probe.frame()); r.nextSegment(ack).AckNumber() != s.seq {
			t.Fatal("the probe was taken for data")
		}
	}
	s.data = "data"
	r.Send(s.frame())
	hear(t, far, "data")
}

func TestTinyWindow(t *testing.T) {
	r := newRig(t)
	s, far := r.connect(r.listen("203.0.113.5:80"), 1, 3)
	const text = "a few bytes at a time"
	say(far, text)
	for got := ""; got != text; r.Send(s.frame()) {
		if tcp := r.nextSegment(ack); tcp.SequenceNumber() == s.ack {
			if got += string(tcp.Payload()); len(tcp.Payload()) > 3 || !strings.HasPrefix(text, got) {
				t.Fatalf("got %q, ending with %q", got, tcp.Payload())
			}
			s.ack += uint32(len(tcp.Payload()))
		}
	}
}

func TestUrgentData(t *testing.T) {
	r := newRig(t)
	s, far := r.connect(r.listen("203.0.113.5:80"), 1<<32-3, 4096)
	s.flags, s.data, s.urgent = ack|urg, "before\x80after", 7
	r.Send(s.frame())
	hear(t, far, "beforeafter") // the host keeps the urgent byte apart
}

// A guest that is booted again uses the same ports and sequence numbers.
func TestPortIsUsedAgain(t *testing.T) {
	r := newRig(t)
	server := r.listen("203.0.113.5:80")
	var old net.Conn
	for range 3 {
		s, far := r.connect(server, 1, 4096)
		s.data = "hello"
		r.Send(s.frame())
		if hear(t, far, s.data); old != nil {
			wantReset(t, old)
		}
		old = far
	}
}

// A guest that has been resumed sends nothing first, and may have connections that the gateway has never seen.
func TestResumedGuest(t *testing.T) {
	r := newRig(t, "forward=0:23")
	caller := r.call(0)
	if arp := header.ARP(r.next()[etherLength:]); arp.Op() != header.ARPRequest || net.IP(arp.ProtocolAddressTarget()).String() != "10.0.2.15" {
		t.Fatalf("got %x, want ARP for the guest", arp)
	}
	r.Send(arpFrame(2, 0x800, "10.0.2.15", "10.0.2.2"))
	first := r.nextSegment(syn)
	if string(first.Options()) != "\x02\x04\x05\xb4" {
		t.Errorf("the SYN has options %x, want only a segment size of 1460", first.Options())
	}
	s := segment{from: 23, to: netip.AddrPortFrom(GatewayAddr, first.SourcePort()), flags: syn | ack, seq: 7, ack: first.SequenceNumber() + 1, window: 4096}
	r.Send(s.frame())
	r.nextSegment(ack)
	s.flags, s.seq, s.data = ack, 8, "login: "
	r.Send(s.frame())
	hear(t, caller, s.data)

	r.Send(segment{to: addrPort("203.0.113.5:80"), flags: ack, seq: 5, ack: 99, data: "x"}.frame())
	if r.nextSegment(rst).SequenceNumber() != 99 {
		t.Error("the reset is not one that the guest would take")
	}
}

func dhcpFrame(m *dhcpv4.DHCPv4) []byte {
	return broadcast(udpFrame(addrPort("0.0.0.0:68"), addrPort("255.255.255.255:67"), string(m.ToBytes())))
}

func TestDHCP(t *testing.T) {
	r := newRig(t)
	ask := func(m *dhcpv4.DHCPv4, err error) *dhcpv4.DHCPv4 {
		try.Do(err)
		r.Send(dhcpFrame(m))
		return try.Get(dhcpv4.FromBytes(header.IPv4(r.next()[etherLength:]).Payload()[header.UDPMinimumSize:]))
	}
	offered := ask(dhcpv4.NewDiscovery(net.HardwareAddr(guestMAC)))
	lease := ask(dhcpv4.NewRequestFromOffer(offered))
	got := []string{
		lease.MessageType().String(), lease.YourIPAddr.String(), lease.SubnetMask().String(),
		lease.Router()[0].String(), lease.DNS()[0].String(), lease.ClientHWAddr.String(),
	}
	if want := []string{"ACK", "10.0.2.15", "ffffff00", "10.0.2.2", "10.0.2.3", "08:00:2b:01:02:03"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	offered.YourIPAddr = net.IP{192, 0, 2, 7}
	if kind := ask(dhcpv4.NewRequestFromOffer(offered)).MessageType(); kind != dhcpv4.MessageTypeNak {
		t.Errorf("a request for another network's address got %v", kind)
	}
	if bootp := ask(dhcpv4.New()); bootp.YourIPAddr.String() != "10.0.2.15" || bootp.MessageType() != dhcpv4.MessageTypeNone {
		t.Errorf("BOOTP got %v", bootp.Summary())
	}
}

func seedFrames() [][]byte {
	from, far := addrPort("10.0.2.15:1025"), addrPort("203.0.113.5:80")
	data := segment{to: far, flags: ack | urg, urgent: 1, data: strings.Repeat("x", 512)}.frame()[etherLength:]
	return [][]byte{
		arpFrame(1, 0x800, "10.0.2.15", "10.0.2.2"), pingFrame("10.0.2.2"), udpFrame(from, far, "x"),
		udpFrame(from, addrPort("10.0.2.3:53"), "\x00\x01\x01\x00\x00\x01\x00\x00\x00\x00\x00\x00\x03ftp\x07example\x00\x00\x01\x00\x01"),
		segment{to: far, flags: syn}.frame(), segment{to: addrPort("10.0.2.3:53"), flags: syn}.frame(),
		etherFrame(gatewayMAC, 0x1001, slices.Concat(data[40:], []byte{8, 0, 0, 44}, data[:40])),
		dhcpFrame(try.Get(dhcpv4.NewDiscovery(net.HardwareAddr(guestMAC)))),
	}
}

// mend corrects a frame's checksums, so that damage gets past them.
func mend(frame []byte) []byte {
	ip := header.IPv4(frame[min(len(frame), etherLength):])
	if !ip.IsValid(len(ip)) {
		return frame
	}
	ip.SetChecksum(0)
	ip.SetChecksum(^ip.CalculateChecksum())
	if tcp := header.TCP(ip.Payload()); ip.TransportProtocol() == header.TCPProtocolNumber && len(tcp) >= header.TCPMinimumSize {
		tcp.SetChecksum(0)
		tcp.SetChecksum(^checksum.Checksum(tcp, header.PseudoHeaderChecksum(header.TCPProtocolNumber, ip.SourceAddress(), ip.DestinationAddress(), uint16(len(tcp)))))
	}
	return frame
}

func FuzzFrames(f *testing.F) {
	for _, frame := range seedFrames() {
		f.Add(frame, frame)
	}
	f.Fuzz(func(t *testing.T, first, second []byte) {
		r := newRig(t, "host")
		r.Send(mend(first))
		r.Send(mend(second))
		for _, frame := range r.settle() {
			if len(frame) < minFrame || len(frame) > etherLength+mtu {
				t.Errorf("sent a frame of %d bytes", len(frame))
			}
		}
	})
}

func TestFlood(t *testing.T) {
	heap := func() int {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	r, random, seeds := newRig(t), rand.New(rand.NewPCG(1, 2)), seedFrames()
	r.listen("203.0.113.5:80")
	r.listenUDP("203.0.113.5:69")
	before, goroutines := heap(), runtime.NumGoroutine()
	for i := range 10000 {
		frame := slices.Clone(seeds[i%len(seeds)])
		switch port := uint16(1 + i); i % 10 {
		case 0:
			frame = segment{from: port, to: addrPort("203.0.113.5:80"), flags: syn}.frame()
		case 1:
			frame = udpFrame(netip.AddrPortFrom(GuestAddr, port), addrPort("203.0.113.5:69"), "x")
		default:
			for range 3 {
				frame[random.IntN(min(len(frame), 80))] = byte(random.Uint32())
			}
		}
		r.link.fromGuest <- mend(frame)
		for len(r.frames) > 0 {
			<-r.frames
		}
	}
	r.settle()
	if grown, more := heap()-before, runtime.NumGoroutine()-goroutines; grown > 32<<20 || more > 2*maxConnections+maxUDPFlows+maxLookups {
		t.Errorf("the flood has cost %d bytes and %d goroutines", grown, more)
	}
}

func TestSendNeverBlocks(t *testing.T) {
	stuck, release := io.Pipe()
	g := try.Get(open(Options{}, func([]byte) { _, _ = stuck.Read(make([]byte, 1)) }, &mockWorld{}))
	for range 4 * queueLength {
		g.Send(pingFrame("10.0.2.2"))
	}
	try.Do(g.Close())
	try.Do(release.Close())
}
