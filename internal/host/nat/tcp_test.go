package nat

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/vax11/vax11/internal/testkit/try"
)

func TestOptions(t *testing.T) {
	for option, want := range map[string]string{
		"forward=2323:23":              "127.0.0.1:2323:23",
		"forward=:2323:23":             "127.0.0.1:2323:23",
		"forward=localhost:0:23/tcp":   "127.0.0.1:0:23",
		"forward=0.0.0.0:8080:80/HTTP": "0.0.0.0:8080:80/http",
		"forward=[::1]:69:69/udp":      "[::1]:69:69/udp",
	} {
		var o, again Options
		try.Do(errors.Join(o.Set(option), again.Set("forward="+want)))
		if o.Forwards[0].String() != want || o.Forwards[0] != again.Forwards[0] || o.Host {
			t.Errorf("%s gave %+v", option, o)
		}
	}
	for option, want := range map[string]string{
		"": "no option", "host=no": "no option", "forward": "write it as", "forward=23": "write it as", "forward=1:2/": "write it as",
		"forward=1:0": "a port is", "forward=65536:23": "a port is", "forward=-1:23": "a port is", "forward=2323:telnet": "a port is",
		"forward=2323:10.0.2.15:23": "no address for the guest",
		"forward=example.org:1:2":   "not an IP address", "forward=1:2/sctp": "/tcp, /udp or /http", "forward=2323:24/http": "twice",
	} {
		var o Options
		try.Do(errors.Join(o.Set("forward=2323:23"), o.Set("forward=2323:23/udp")))
		try.Fails(t, o.Set(option), want)
	}
}

func TestPortInUse(t *testing.T) {
	taken := newRig(t, "forward=0:23").Forwards()[0]
	_, err := open(Options{Forwards: []Forward{taken}}, nil, &mockWorld{})
	try.Fails(t, err, fmt.Sprintf("port 23 cannot listen on %v", taken.Listen))
}

// TestPolicy sends frames of its own, since a real stack would keep some of these addresses to itself.
func TestPolicy(t *testing.T) {
	const never = ""
	for _, c := range []struct{ to, plain, withHost string }{
		{"203.0.113.5", "203.0.113.5", "203.0.113.5"},
		{"192.0.2.11", "192.0.2.11", "192.0.2.11"},       // on the host's network
		{"198.51.100.7", "198.51.100.7", "198.51.100.7"}, // the other end of a link that has no broadcast
		{"10.0.2.2", never, "127.0.0.1"},
		{"192.0.2.10", never, "192.0.2.10"},
		{"198.51.100.6", never, "198.51.100.6"},
		{"192.0.2.255", never, "192.0.2.255"},
		{"192.0.2.0", never, "192.0.2.0"},
		{"0.0.0.1", never, "0.0.0.1"},
		{"0.0.0.0", never, "0.0.0.0"},
		{"127.0.0.1", never, "127.0.0.1"},
		{"127.9.9.9", never, "127.9.9.9"},
		{"255.255.255.255", never, "255.255.255.255"},
		{"239.1.2.3", never, "239.1.2.3"},
		{"224.0.0.251", never, never},
		{"169.254.7.7", never, never},
		{"10.0.2.3", never, never},
		{"10.0.2.77", never, never},
	} {
		for i, want := range []string{c.plain, c.withHost} {
			r, to := newRig(t, []string{"host"}[:i]...), addrPort(c.to+":80")
			if got, err := r.route(to); (err == nil) != (want != never) || err == nil && got != addrPort(want+":80") {
				t.Errorf("%s, with host %v: goes to %v (%v), want %q", c.to, i == 1, got, err, want)
			}
			r.Send(udpFrame(addrPort("10.0.2.15:1025"), to, "x"))
			r.Send(segment{to: to, flags: syn}.frame())
			r.settle()
			try.Do(r.Close())
			dialled := r.world.takeDialled()
			if slices.ContainsFunc(dialled, func(a netip.AddrPort) bool { return a.Addr().String() != want }) || c.plain != never && len(dialled) == 0 {
				t.Errorf("%s, with host %v: dialled %v, want %q", c.to, i == 1, dialled, want)
			}
		}
	}
}

func TestPolicyWithoutInterfaces(t *testing.T) {
	r := newRig(t)
	r.world.noList = errors.New("no list")
	_, err := r.route(addrPort("203.0.113.5:80"))
	try.Fails(t, err, "no list")
}

func TestTransfer(t *testing.T) {
	g := newGuest(t, "host", "forward=0:7")
	data := make([]byte, 1<<20)
	try.Get(rand.NewChaCha8([32]byte{}).Read(data))
	data[0] = '\n'
	outside, inside := g.listen("127.0.0.1:7"), g.serve(7)
	for _, pair := range [][2]net.Conn{
		{g.keep(g.dial("10.0.2.2:7")), g.keep(outside.Accept())},
		{g.call(0), g.keep(inside.Accept())},
	} {
		// Each way ends by itself, and the second begins after the first has ended.
		for i, from := range pair {
			go func() {
				try.Get(from.Write(data))
				closeWrite(from)
			}()
			if got, err := io.ReadAll(pair[1-i]); err != nil || !bytes.Equal(got, data) {
				t.Fatalf("%d bytes of %d arrived: %v", len(got), len(data), err)
			}
		}
	}
}

func TestRefusalsAndResets(t *testing.T) {
	g := newGuest(t, "forward=0:23")
	_, err := g.dial("203.0.113.5:80")
	try.Fails(t, err, "refused")
	wantReset(t, g.call(0))

	server := g.listen("203.0.113.5:80")
	conn, far := g.keep(g.dial("203.0.113.5:80")), g.keep(server.Accept())
	converse(t, conn, far)
	reset(far.(*net.TCPConn))
	wantReset(t, conn)

	conn, far = g.keep(g.dial("203.0.113.5:80")), g.keep(server.Accept())
	converse(t, conn, far)
	g.Reset()
	wantReset(t, conn)
	wantReset(t, far)
	converse(t, g.keep(g.dial("203.0.113.5:80")), g.keep(server.Accept()))
}

func TestBrowsersAreTurnedAway(t *testing.T) {
	g := newGuest(t, "forward=0:23", "forward=0:80/http")
	const request = "POST / HTTP/1.1\r\n\r\nroot\n"
	telnet, web := g.serve(23), g.serve(80)
	for _, first := range []string{request, "\x16\x03\x01\x02\x00\x01\x00", "\x00\x01\x00\x00\x21\x12\xA4\x42"} {
		// A browser may connect well before it has anything to ask.
		caller, server := g.call(0), g.keep(telnet.Accept())
		say(caller, first)
		wantReset(t, server)
		wantReset(t, caller)
	}
	caller := g.call(0)
	say(caller, request)
	wantReset(t, caller)

	caller = g.call(1)
	say(caller, request)
	hear(t, g.keep(web.Accept()), request)
}

func TestConnectionsAreLimited(t *testing.T) {
	g := newGuest(t, "forward=0:23")
	server := g.listen("203.0.113.5:80")
	var last, lastFar net.Conn
	for range maxConnections {
		last, lastFar = g.keep(g.dial("203.0.113.5:80")), g.keep(server.Accept())
	}
	_, err := g.dial("203.0.113.5:80")
	try.Fails(t, err, "refused")
	telnet := g.serve(23)
	converse(t, g.call(0), g.keep(telnet.Accept()))

	try.Do(errors.Join(last.Close(), lastFar.Close()))
	for began := time.Now(); len(g.outgoing) == maxConnections; time.Sleep(time.Millisecond) {
		if time.Since(began) > testLimit {
			t.Fatal("a connection that has ended still counts")
		}
	}
	converse(t, g.keep(g.dial("203.0.113.5:80")), g.keep(server.Accept()))
}
