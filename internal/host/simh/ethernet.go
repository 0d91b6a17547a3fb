package simh

import (
	"errors"
	"fmt"
	"net"
	"strings"

	"github.com/vax11/vax11/internal/host/network"
)

func (r *reader) setEthernet(_ *device, _ *unit, o option) error {
	if o.name != "mac" {
		return errUnknownOption
	}
	// With /bits, SIMH makes up the rest of the address. So do we, when none is given.
	text, _, _ := strings.Cut(o.value, ">")
	if r.mac = ""; strings.Contains(text, "/") {
		return nil
	}
	mac, err := net.ParseMAC(strings.ReplaceAll(text, ".", ":"))
	if err != nil {
		return fmt.Errorf("%q is not an Ethernet address", text)
	}
	r.mac = ",mac=" + mac.String()
	return new(network.Options).Set("nat" + r.mac)
}

var (
	tapName = pattern(`^[\w.-]+$`)
	udpLink = pattern(`^(\d+):([\w.-]+:\d+)$`)
	// The guest's address is not needed, since our forwards lead to whichever it uses.
	natForward = pattern(`^(\d+):[\d.]*:(\d+)$`)
)

func (r *reader) attachEthernet(_ *device, _ *unit, _ switches, text string) error {
	r.networkAt = r.at
	return r.setFlag("net", func() (string, error) {
		value, err := link(wholeName(text))
		if err != nil {
			return "", err
		}
		return value, new(network.Options).Set(value)
	})
}

// link turns SIMH's name for a network into the value of --net.
func link(name string) (string, error) {
	kind, rest, _ := strings.Cut(name, ":")
	switch udp := udpLink().FindStringSubmatch(rest); {
	case among(kind, "nat"):
		return natLink(rest)
	case among(kind, "tap") && tapName().MatchString(rest):
		return "tap=" + rest, nil
	case among(kind, "tap"):
		return "", errors.New("write it as tap:NAME")
	case among(kind, "udp") && udp == nil:
		return "", errors.New("write it as udp:LOCALPORT:HOST:PORT")
	case among(kind, "udp"):
		if outside, _, _ := splitAddress(udp[2]); outside != "" {
			return "", fmt.Errorf("a SIMH file may send frames only to loopback; --net udp=0.0.0.0:%s reaches that host", rest)
		}
		return "udp=" + rest, nil
	}
	return "", errors.New("vax11 does not share one of the host's interfaces; --net nat gives the guest a network, and --net tap=NAME can join a bridge")
}

func natLink(options string) (string, error) {
	link, foreign := "nat", ""
	for _, option := range fields(strings.ToLower(options)) {
		name, value, _ := strings.Cut(option, "=")
		switch forward := natForward().FindStringSubmatch(value); {
		case among(name, "tcp udp") && forward == nil:
			return "", fmt.Errorf("write %q as %s=HOSTPORT:10.0.2.15:GUESTPORT", option, name)
		case among(name, "tcp udp"):
			link += fmt.Sprintf(",forward=%s:%s/%s", forward[1], forward[2], name)
		case among(name, "nameserver dns dnssearch dhcp nodhcp"):
		case among(option, "gateway=10.0.2.2 gateway=10.0.2.2/24 network=10.0.2.0 network=10.0.2.0/24"):
		case among(name, "gateway network"):
			foreign = option
		default:
			return "", fmt.Errorf("SIMH's NAT has no option %q", option)
		}
	}
	if foreign != "" {
		return "", fmt.Errorf("%s: the gateway is always 10.0.2.2, but it serves a guest on another network too; --net %s takes this line's place", foreign, link)
	}
	return link, nil
}

func (r *reader) finishEthernet() {
	if link := r.file.Flags["net"]; link != nil {
		link[0] += r.mac
	}
}
