package nat

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"

	"github.com/vax11/vax11/internal/testkit/try"
)

// scan reads up to a byte, and requires what it has read to fit a format.
func scan(t *testing.T, conn io.Reader, end byte, format string, values ...*int) {
	t.Helper()
	text, _ := bufio.NewReader(conn).ReadString(end)
	var pointers []any
	for _, v := range values {
		pointers = append(pointers, v)
	}
	if _, err := fmt.Sscanf(text, format, pointers...); err != nil {
		t.Fatalf("read %q, want %q: %v", text, format, err)
	}
}

// pass checks that text goes through unchanged.
func pass(t *testing.T, from, to net.Conn, text string) {
	t.Helper()
	say(from, text)
	hear(t, to, text)
}

func portOf(l net.Listener) int { return l.Addr().(*net.TCPAddr).Port }

func TestFTPIn(t *testing.T) {
	g := newGuest(t, "forward=0:21")
	ftpd := g.serve(21)
	client, server := g.call(0), g.keep(ftpd.Accept())
	var high, low, port int
	// command has the server take a PORT, and returns the connection that it would make.
	command := func(parts ...string) func() net.Conn {
		for _, part := range parts {
			say(client, part)
		}
		scan(t, server, '\n', "PORT 10,0,2,2,%d,%d\r\n", &high, &low)
		say(server, "200 PORT command successful.\r\n")
		to := fmt.Sprint("10.0.2.2:", high<<8|low)
		return func() net.Conn {
			conn := g.keep(g.dial(to))
			_, err := g.dial(to)
			try.Fails(t, err, "refused") // it is open only once
			return conn
		}
	}
	data := command("pa", "sv\r\n")
	scan(t, client, '\n', "227 Entering Passive Mode (127,0,0,1,%d,%d)\r\n", &high, &low)
	converse(t, g.keep(net.Dial("tcp", fmt.Sprint("127.0.0.1:", high<<8|low))), data())

	data = command("EPSV\r\n")
	scan(t, client, '\n', "229 Entering Extended Passive Mode (|||%d|)\r\n", &port)
	converse(t, g.keep(net.Dial("tcp", fmt.Sprint("127.0.0.1:", port))), data())

	// Whatever address the client names, the connection goes to the client's own.
	l := g.listen("")
	for _, line := range []string{fmt.Sprintf("PORT 203,0,113,5,%d,%d\r\n", portOf(l)>>8, portOf(l)&0xFF), fmt.Sprintf("EPRT |1|127.0.0.1|%d|\r\n", portOf(l))} {
		data = command(line)
		hear(t, client, "200 PORT command successful.\r\n")
		converse(t, data(), g.keep(l.Accept()))
	}
	say(client, "PORT 127,0,0,1,0,25\r\n")
	hear(t, server, "PORT\r\n")
	pass(t, client, server, "\xff\xf4\xff\xf2")
}

func TestFTPOut(t *testing.T) {
	g := newGuest(t, "host")
	ftpd, passive, active := g.listen("127.0.0.1:2121"), g.listen("127.0.0.1:5000"), g.serve(1025)
	client, server := g.keep(g.dial("10.0.2.2:2121")), g.keep(ftpd.Accept())
	pass(t, server, client, "220 ready\r\n")
	pass(t, client, server, "USER anonymous\r\n")
	for _, c := range [][2]string{
		{"PORT 10,0,2,15,4,1\r\n", "200 PORT command successful.\r\n"},
		{"PASV\r\n", "227 Entering Passive Mode (10,0,2,2,19,136)\r\n"},
	} {
		say(client, c[0])
		hear(t, server, "PASV\r\n")
		say(server, "227 Entering Passive Mode (192,0,2,10,19,136).\r\n")
		hear(t, client, c[1])
	}
	converse(t, g.keep(active.Accept()), g.keep(passive.Accept()))
	pass(t, client, server, "AUTH TLS\r\n")
	pass(t, server, client, "234 go on\r\n")
	pass(t, client, server, "PORT 10,0,2,15,4,1\r\nno end")
}

func TestMailIsNotFTP(t *testing.T) {
	g := newGuest(t)
	smtpd := g.listen("203.0.113.5:25")
	client, server := g.keep(g.dial("203.0.113.5:25")), g.keep(smtpd.Accept())
	pass(t, server, client, "220 ready\r\n")
	pass(t, client, server, "HELO vax\r\n")
	pass(t, client, server, "USER x\r\nPORT 10,0,2,15,4,1\r\nno end")
}

func TestRsh(t *testing.T) {
	g := newGuest(t, "forward=0:514")
	var port int
	rshd, errorStream := g.serve(514), g.listen("")
	client := g.call(0)
	say(client, fmt.Sprint(portOf(errorStream), "\x00"))
	server := g.keep(rshd.Accept())
	scan(t, server, 0, "%d\x00", &port)
	if from := tcpAddr(server.RemoteAddr()).Port(); max(port, int(from)) >= 1024 {
		t.Errorf("rshd would refuse ports %d and %d", from, port)
	}
	converse(t, g.keep(g.dial(fmt.Sprint("10.0.2.2:", port))), g.keep(errorStream.Accept()))
	converse(t, client, server)

	rshd, errorStream = g.listen("203.0.113.5:514"), g.serve(1022)
	client, server = g.keep(g.dial("203.0.113.5:514")), g.keep(rshd.Accept())
	say(client, "1022\x00")
	scan(t, server, 0, "%d\x00", &port)
	converse(t, g.keep(net.Dial("tcp", fmt.Sprint("127.0.0.1:", port))), g.keep(errorStream.Accept()))
}

// FuzzFilters checks that text with no command of ours comes through whole, however it is divided.
func FuzzFilters(f *testing.F) {
	f.Add("USER x\r\nEPRT |1|a|70000|\r\n", 3)
	f.Add("1022\x00root\x00", 2)
	f.Add("227 (1,2,3,4,5,6)\n"+strings.Repeat("x", 600), 550)
	f.Fuzz(func(t *testing.T, text string, cut int) {
		lastPort(text)
		dataPort("EPRT", text)
		cut = min(max(cut, 0), len(text))
		commands := newFTP(context.Background(), nil, ftpPort).commands(func(string, string) string { return "" })
		replies := newFTP(context.Background(), nil, 0).replies()
		for _, through := range []filter{commands, replies, changeErrorPort(func(port uint16) uint16 { return port })} {
			got := string(through([]byte(text[:cut]))) + string(through([]byte(text[cut:]))) + string(through(nil))
			if strings.TrimLeft(got, "0") != strings.TrimLeft(text, "0") {
				t.Errorf("%q became %q", text, got)
			}
		}
	})
}
