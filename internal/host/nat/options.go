package nat

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
)

// Options are what follows "nat" in --net.
type Options struct {
	Forwards []Forward
	// Host lets the guest reach this computer's own addresses.
	Host bool
}

// Forward is a port of the host's that leads to one of the guest's.
type Forward struct {
	Listen    netip.AddrPort // port 0 asks for a free one
	GuestPort uint16
	Kind      Kind
}

// Kind says what a forward carries.
type Kind string

const (
	TCP  Kind = "tcp"
	UDP  Kind = "udp"
	HTTP Kind = "http" // TCP that a browser may use
)

// maxForwards is far more than anyone types, and far less than a process may open.
const maxForwards = 64

// Set takes one option: "host", or "forward=[ADDRESS:]HOSTPORT:GUESTPORT[/KIND]".
func (o *Options) Set(option string) error {
	name, value, _ := strings.Cut(option, "=")
	switch {
	case strings.EqualFold(option, "host"):
		o.Host = true
		return nil
	case !strings.EqualFold(name, "forward"):
		return fmt.Errorf("nat has no option %q: it has forward=HOSTPORT:GUESTPORT and host", option)
	case len(o.Forwards) == maxForwards:
		return fmt.Errorf("more than the limit of %d forwards", maxForwards)
	}
	f, err := parseForward(value)
	if err != nil {
		return fmt.Errorf("%q: %w", option, err)
	}
	for _, other := range o.Forwards {
		if other.Listen == f.Listen && f.Listen.Port() != 0 && (other.Kind == UDP) == (f.Kind == UDP) {
			return fmt.Errorf("%v is forwarded twice", f.Listen)
		}
	}
	o.Forwards = append(o.Forwards, f)
	return nil
}

const forwardSyntax = `^(?:(.*):)?([^:/]+):([^:/]+)(?:/(.+))?$`

func parseForward(text string) (Forward, error) {
	m := regexp.MustCompile(forwardSyntax).FindStringSubmatch(text)
	if m == nil {
		return Forward{}, errors.New("write it as forward=HOSTPORT:GUESTPORT, such as forward=2323:23")
	}
	addr := loopback // no address means loopback, not every interface
	if m[1] != "" && m[1] != "localhost" {
		var err error
		if addr, err = netip.ParseAddr(strings.Trim(m[1], "[]")); err != nil {
			return Forward{}, fmt.Errorf("%q is not an IP address; write forward=[HOSTADDRESS:]HOSTPORT:GUESTPORT, with no address for the guest", m[1])
		}
	}
	hostPort, hostErr := strconv.ParseUint(m[2], 10, 16)
	guestPort, guestErr := strconv.ParseUint(m[3], 10, 16)
	if hostErr != nil || guestErr != nil || guestPort == 0 {
		return Forward{}, errors.New("a port is a number from 1 to 65535, or on the host 0 for any that is free")
	}
	kind := cmp.Or(Kind(strings.ToLower(m[4])), TCP)
	if kind != TCP && kind != UDP && kind != HTTP {
		return Forward{}, fmt.Errorf("a forward is for /tcp, /udp or /http, not %q", m[4])
	}
	return Forward{netip.AddrPortFrom(addr.Unmap(), uint16(hostPort)), uint16(guestPort), kind}, nil
}

// String returns the forward as Set takes it after "forward=".
func (f Forward) String() string {
	if f.Kind == TCP {
		return fmt.Sprintf("%v:%d", f.Listen, f.GuestPort)
	}
	return fmt.Sprintf("%v:%d/%s", f.Listen, f.GuestPort, f.Kind)
}

// Private reports whether only programs on this computer can use the forward, and no web page.
func (f Forward) Private() bool { return f.Listen.Addr().IsLoopback() && f.Kind != HTTP }
