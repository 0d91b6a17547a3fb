package nat

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// An FTP client either listens for its data (PORT or EPRT) or asks the server to (PASV or EPSV).
// Old clients and servers know only PORT, which no other computer could act on from behind NAT, and
// new ones prefer the rest. So the guest is always given PORT, and a server outside is asked for PASV.

const (
	ftpPort, ftpDataPort = 21, 20
	// maxFTPLine is the longest line that is held back to be looked at.
	maxFTPLine = 512
)

// ftp follows a connection that may be FTP's. A server that is not root's has another port, so FTP is
// also recognised by how it begins.
type ftp struct {
	*relay
	ctx context.Context

	mu    sync.Mutex
	state ftpState
	// amend, if not nil, changes the reply to a command that has been replaced.
	amend  func(code, line string) string
	giveUp context.CancelFunc // of the last data connection, if it has not been made
}

type ftpState int

const (
	ftpUnknown ftpState = iota
	ftpGreeted
	ftpYes
	ftpNo
)

// ftpOpenings are the commands that clients begin with, and that those of SMTP, which greets alike, do not.
var ftpOpenings = []string{"USER", "AUTH", "SYST", "FEAT", "OPTS", "HOST", "CLNT"}

// carryFTPIn is for a client that calls the guest.
func (r *relay) carryFTPIn(ctx context.Context) {
	f := newFTP(ctx, r, r.guest.flow.guest.Port())
	r.toGuest, r.toHost = f.commands(f.commandIn), f.replies()
}

// carryFTPOut is for a client in the guest.
func (r *relay) carryFTPOut(ctx context.Context) {
	f := newFTP(ctx, r, r.guest.flow.far.Port())
	r.toHost, r.toGuest = f.commands(f.commandOut), f.replies()
}

func newFTP(ctx context.Context, r *relay, port uint16) *ftp {
	f := &ftp{relay: r, ctx: ctx, giveUp: func() {}}
	if port == ftpPort {
		f.state = ftpYes
	}
	return f
}

// commands returns the filter for what the client sends. If change returns a command, it replaces the client's.
func (f *ftp) commands(change func(verb, argument string) string) filter {
	return f.lines(func(p []byte) {
		if f.state == ftpGreeted && slices.Contains(ftpOpenings, strings.ToUpper(string(p[:min(len(p), 4)]))) {
			f.state = ftpYes
		} else {
			f.state = ftpNo
		}
	}, func(line string) string {
		verb, argument, _ := strings.Cut(strings.TrimSpace(line), " ")
		if changed := change(strings.ToUpper(verb), argument); changed != "" {
			return changed + "\r\n"
		}
		return line
	})
}

// replies returns the filter for what the server sends.
func (f *ftp) replies() filter {
	return f.lines(func(p []byte) {
		if f.state == ftpGreeted || bytes.HasPrefix(p, []byte("220")) {
			f.state = ftpGreeted
		} else {
			f.state = ftpNo
		}
	}, func(line string) string {
		code, _, _ := strings.Cut(line, " ")
		if _, err := strconv.Atoi(code); err != nil || len(code) != 3 {
			return line // not the last line of a reply
		}
		if code == "234" { // the rest is TLS
			f.state = ftpNo
		}
		// A client may ask for the next file before it has read that the last has ended.
		if amend := f.amend; amend != nil && code[0] != '1' && code != "226" {
			f.amend = nil
			return amend(code, line)
		}
		return line
	})
}

// lines returns a filter that gives the start of a stream to recognise and, if it is FTP, each line to change.
func (f *ftp) lines(recognise func([]byte), change func(line string) string) filter {
	var held []byte
	return func(p []byte) (out []byte) {
		f.mu.Lock()
		defer f.mu.Unlock()
		if f.state < ftpYes && len(p) > 0 {
			recognise(p)
		}
		if f.state != ftpYes && len(held) == 0 {
			return p
		}
		held = append(held, p...)
		for end := bytes.IndexByte(held, '\n'); end >= 0 && f.state == ftpYes; end = bytes.IndexByte(held, '\n') {
			out, held = append(out, change(string(held[:end+1]))...), held[end+1:]
		}
		// Telnet's commands, which come before ABOR, end no line.
		if p == nil || len(held) > maxFTPLine || f.state != ftpYes || bytes.IndexByte(held, 0xFF) >= 0 {
			out, held = append(out, held...), nil
		}
		return out
	}
}

// nextData gives up the last data connection if it has not been made, and returns how long to wait for another.
func (f *ftp) nextData() (waiting context.Context) {
	f.giveUp()
	waiting, f.giveUp = context.WithTimeout(f.ctx, secondLimit)
	return waiting
}

// commandIn turns every way of asking for a data connection into a PORT that names the gateway.
func (f *ftp) commandIn(verb, argument string) string {
	var end hostEnd
	var waiting context.Context
	switch port, named := dataPort(verb, argument); {
	case named && port >= reservedPorts:
		end, waiting = f.callBack(port), f.nextData()
	case verb == "EPSV" && !strings.EqualFold(argument, "ALL"), verb == "PASV" && f.peer().Addr().Is4():
		waiting = f.nextData()
		at, accept, err := f.expectPeer(waiting)
		if err != nil {
			return ""
		}
		end, f.amend = accept, func(code, line string) string {
			switch {
			case code != "200":
				return line
			case verb == "EPSV":
				return fmt.Sprintf("229 Entering Extended Passive Mode (|||%d|)\r\n", at.Port())
			}
			return passiveReply(at)
		}
	case verb == "PORT", verb == "EPRT":
		return verb // the server says that it is wrong, and cannot be sent to a third computer
	default:
		return ""
	}
	at := f.gateway.nextPort(false)
	f.expectGuest(waiting, at, end)
	return "PORT " + ftpAddress(at)
}

// commandOut turns PORT into PASV, and corrects the address in the reply to the guest's own PASV.
func (f *ftp) commandOut(verb, argument string) string {
	guestPort, active := dataPort(verb, argument)
	if !active && verb != "PASV" {
		return ""
	}
	f.amend = func(code, line string) string {
		port, ok := lastPort(line)
		if code != "227" || !ok {
			return line
		}
		// The server's own idea of its address may be loopback, or be private to its network.
		server := f.guest.flow.far.Addr()
		data := netip.AddrPortFrom(server, port)
		if !active {
			return passiveReply(data)
		}
		dial := func(ctx context.Context) (*net.TCPConn, error) { return f.gateway.dialOut(ctx, data) }
		if !f.callGuest(dial, netip.AddrPortFrom(server, ftpDataPort), guestPort) {
			return "425 Too many connections.\r\n"
		}
		return "200 " + verb + " command successful.\r\n"
	}
	return "PASV"
}

// dataPort returns the port in a PORT or EPRT command. The address is not to be trusted.
func dataPort(verb, argument string) (uint16, bool) {
	if verb == "PORT" {
		return lastPort(argument)
	}
	if verb != "EPRT" || argument == "" {
		return 0, false
	}
	fields := strings.Split(argument, argument[:1]) // as in |1|10.0.2.15|1025|
	if len(fields) != 5 {
		return 0, false
	}
	port, err := strconv.ParseUint(fields[3], 10, 16)
	return uint16(port), err == nil && port != 0
}

// lastPort returns the port from text that has six numbers with commas between, as in "10,0,2,15,4,1".
func lastPort(text string) (uint16, bool) {
	fields := strings.Split(text, ",")
	if len(fields) != 6 {
		return 0, false
	}
	var high, low uint8
	_, err := fmt.Sscanf(strings.TrimSpace(fields[4])+" "+fields[5], "%d %d", &high, &low)
	port := uint16(high)<<8 | uint16(low)
	return port, err == nil && port != 0
}

func ftpAddress(a netip.AddrPort) string {
	return fmt.Sprintf("%s,%d,%d", strings.ReplaceAll(a.Addr().String(), ".", ","), a.Port()>>8, a.Port()&0xFF)
}

func passiveReply(a netip.AddrPort) string {
	return "227 Entering Passive Mode (" + ftpAddress(a) + ")\r\n"
}
