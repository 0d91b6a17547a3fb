package nat

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"testing"

	"golang.org/x/net/dns/dnsmessage"
	"gvisor.dev/gvisor/pkg/tcpip"
	"gvisor.dev/gvisor/pkg/tcpip/adapters/gonet"
	"gvisor.dev/gvisor/pkg/tcpip/header"
	"gvisor.dev/gvisor/pkg/tcpip/network/ipv4"

	"github.com/vax11/vax11/internal/testkit/try"
)

// exchange sends a datagram each way. The long one goes in fragments.
func exchange(t *testing.T, client net.Conn, server net.PacketConn) {
	t.Helper()
	for _, text := range []string{"short", strings.Repeat("long", 2000)} {
		say(client, text)
		p := make([]byte, 9000)
		n, from, err := server.ReadFrom(p)
		if string(p[:n]) != text {
			t.Fatalf("%d bytes of %d arrived: %v", n, len(text), err)
		}
		try.Get(server.WriteTo(p[:n], from))
		hear(t, client, text)
	}
}

func TestUDP(t *testing.T) {
	g := newGuest(t, "forward=0:7/udp")
	server, conn := g.listenUDP("203.0.113.5:7"), g.dialUDP("203.0.113.5:7")
	exchange(t, conn, server)

	inside := try.Get(gonet.DialUDP(g.ip, &tcpip.FullAddress{Port: 7}, nil, ipv4.ProtocolNumber))
	caller := g.keep(net.Dial("udp", g.Forwards()[0].Listen.String()))
	say(caller, "\x00\x01\x00\x00\x21\x12\xA4\x42") // STUN, which must not arrive
	exchange(t, caller, inside)
}

// 4.3BSD's resolver gives up at once when it hears this, and otherwise after more than a minute.
func TestPortUnreachable(t *testing.T) {
	r := newRig(t)
	r.RefuseUnknownNames(true)
	r.listenUDP("203.0.113.5:7")
	// The socket keeps its port, and takes nothing from anyone else.
	deaf := r.keep(net.Dial("udp", r.world.servers[addrPort("203.0.113.5:7")].String()))
	r.world.add("203.0.113.5:8", deaf.LocalAddr())
	for _, to := range []string{"10.0.2.2:7", "203.0.113.5:8", "10.0.2.3:53"} {
		sent := udpFrame(addrPort("10.0.2.15:1025"), addrPort(to), "\x00\x01\x01\x00\x00\x01\x00\x00\x00\x00\x00\x00\x04none\x00\x00\x01\x00\x01")
		r.Send(sent)
		icmp := header.IPv4(r.next()[etherLength:]).Payload()
		if string(icmp[:2]) != "\x03\x03" || !bytes.HasPrefix(icmp[8:], sent[etherLength:][:28]) {
			t.Errorf("%s: got %x", to, icmp)
		}
	}
}

type mockResolver struct{}

func (mockResolver) LookupNetIP(_ context.Context, _, name string) (addrs []netip.Addr, err error) {
	switch name {
	case "ftp.example":
		return []netip.Addr{netip.MustParseAddr("::ffff:203.0.113.5")}, nil
	case "laptop":
		return []netip.Addr{netip.MustParseAddr("127.0.1.1")}, nil
	case "many.example":
		for i := range 100 {
			addrs = append(addrs, netip.AddrFrom4([4]byte{203, 0, 113, byte(i)}))
		}
		return addrs, nil
	case "broken.example":
		return nil, errors.New("no answer")
	}
	return nil, errNotFound
}

func (mockResolver) LookupAddr(_ context.Context, addr string) ([]string, error) {
	return []string{"at-" + strings.ReplaceAll(addr, ".", "-") + ".example"}, nil
}

func (mockResolver) LookupMX(_ context.Context, name string) ([]*net.MX, error) {
	if name != "example" {
		return nil, errNotFound
	}
	return []*net.MX{{Host: "mail.example.", Pref: 10}}, nil
}

func (mockResolver) LookupTXT(context.Context, string) ([]string, error) {
	return []string{strings.Repeat("t", 600)}, nil
}

func (mockResolver) LookupCNAME(context.Context, string) (string, error) { return "ftp.example.", nil }

func (mockResolver) LookupNS(context.Context, string) ([]*net.NS, error) {
	return []*net.NS{{Host: "ns.example."}}, nil
}

func (mockResolver) LookupSRV(context.Context, string, string, string) (string, []*net.SRV, error) {
	return "", []*net.SRV{{Target: "ftp.example.", Port: 21}}, nil
}

func TestNameServer(t *testing.T) {
	g := newGuest(t)
	conn := g.dialUDP("10.0.2.3:53")
	for _, c := range []struct {
		name string
		kind dnsmessage.Type
		want string
	}{
		{"FTP.example.", dnsmessage.TypeA, "Success 1 &{[203 0 113 5]}"},
		{"gateway.", dnsmessage.TypeA, "Success 1 &{[10 0 2 2]}"},
		{"laptop.", dnsmessage.TypeA, "Success 1 &{[10 0 2 2]}"},
		{"localhost.", dnsmessage.TypeA, "Success 1 &{[127 0 0 1]}"},
		{"many.example.", dnsmessage.TypeA, "Success 30 &{[203 0 113 0]}"},
		{"none.example.", dnsmessage.TypeA, "NameError 0"},
		{"broken.example.", dnsmessage.TypeA, "ServerFailure 0"},
		{"ftp.example.", dnsmessage.TypeAAAA, "Success 0"},
		{"example.", dnsmessage.TypeMX, "Success 1 &{10 mail.example.}"},
		{"ftp.example.", dnsmessage.TypeMX, "Success 0"},
		{"none.example.", dnsmessage.TypeMX, "NameError 0"},
		{"www.example.", dnsmessage.TypeCNAME, "Success 1 &{ftp.example.}"},
		{"example.", dnsmessage.TypeNS, "Success 1 &{ns.example.}"},
		{"_ftp._tcp.example.", dnsmessage.TypeSRV, "Success 1 &{0 0 21 ftp.example.}"},
		{"example.", dnsmessage.TypeTXT, "Success 0 truncated"},
		{"2.2.0.10.in-addr.arpa.", dnsmessage.TypePTR, "Success 1 &{gateway.}"},
		{"5.113.0.203.IN-ADDR.ARPA.", dnsmessage.TypePTR, "Success 1 &{at-203-0-113-5.example.}"},
		{"9.2.0.10.in-addr.arpa.", dnsmessage.TypePTR, "NameError 0"},
	} {
		m := dnsmessage.Message{Questions: []dnsmessage.Question{{Name: dnsmessage.MustNewName(c.name), Type: c.kind, Class: dnsmessage.ClassINET}}}
		try.Get(conn.Write(try.Get(m.Pack())))
		p := make([]byte, 512)
		try.Do(m.Unpack(p[:try.Get(conn.Read(p))]))
		got := fmt.Sprint(strings.TrimPrefix(m.RCode.String(), "RCode"), " ", len(m.Answers))
		if m.Truncated {
			got += " truncated"
		} else if len(m.Answers) > 0 {
			got += fmt.Sprint(" ", m.Answers[0].Body)
		}
		if got != c.want {
			t.Errorf("%s %v: got %s, want %s", c.name, c.kind, got, c.want)
		}
	}

	// Go's own client, which is given no way to reach any other server.
	byTCP := net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) { return g.dial("10.0.2.3:53") }}
	if texts, err := byTCP.LookupTXT(t.Context(), "long.example."); err != nil || len(texts[0]) != 600 {
		t.Errorf("by TCP: %q, %v", texts, err)
	}
}
