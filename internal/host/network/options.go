package network

import (
	"errors"
	"fmt"
	"net"
	"strings"

	"github.com/vax11/vax11/devices/deuna"
	"github.com/vax11/vax11/internal/host/control"
)

// Kind is what a DEUNA is plugged in to.
type Kind string

// The kinds. The zero Kind means that nothing has been said.
const (
	Off   Kind = "off"
	NAT   Kind = "nat"
	Cable Kind = "cable"
	UDP   Kind = "udp"
	TAP   Kind = "tap"
)

// Options are the value of --net. They implement pflag.Value.
type Options struct {
	Kind Kind
	// Capture is the file that frames are also written to, or "".
	Capture string
	// MAC is zero unless an address has been chosen.
	MAC deuna.MAC

	target  string   // what follows the kind and its equals sign
	gateway []string // NAT's own options
}

// Enabled reports whether a network has been asked for.
func (o Options) Enabled() bool { return o.Kind != "" && o.Kind != Off }

// String returns the link as it would be written, without the capture file and the address.
func (o Options) String() string {
	link := string(o.Kind)
	if o.target != "" {
		link += "=" + o.target
	}
	return strings.Join(append([]string{link}, o.gateway...), ",")
}

// Type implements pflag.Value.
func (*Options) Type() string { return "string" }

// Set reads a link and its options, such as "cable=lab,pcap=lab.pcap".
func (o *Options) Set(text string) error {
	if o.Kind != "" {
		return errors.New("a machine has one DEUNA, so it can be on only one network")
	}
	var parsed Options
	link, options, more := strings.Cut(text, ",")
	if err := parsed.setLink(strings.TrimSpace(link)); err != nil {
		return err
	}
	if more {
		for option := range strings.SplitSeq(options, ",") {
			if err := parsed.setOption(strings.TrimSpace(option)); err != nil {
				return err
			}
		}
	}
	if _, err := parsed.natOptions(); err != nil {
		return err
	}
	*o = parsed
	return nil
}

func (o *Options) setLink(link string) (err error) {
	kind, target, hasTarget := strings.Cut(link, "=")
	switch o.Kind, o.target = Kind(strings.ToLower(kind)), target; {
	case (o.Kind == NAT || o.Kind == Off) && !hasTarget:
	case o.Kind == Cable && hasTarget:
		if control.CheckName(target) != nil {
			err = fmt.Errorf("%q cannot be a cable's name, which is a letter or digit and then those or . _ - +, up to 64 bytes", target)
		}
	case o.Kind == UDP && hasTarget:
		_, _, err = parseUDP(target)
	case o.Kind == TAP && hasTarget:
		if target == "" || len(target) > maxInterfaceName || strings.ContainsAny(target, "/:% \t\x00") {
			err = fmt.Errorf("%q cannot be an interface's name, which is a word of up to %d bytes", target, maxInterfaceName)
		}
	default:
		err = errors.New("it must begin with nat, cable=NAME, udp=LOCALPORT:HOST:PORT or tap=NAME, or be off")
	}
	return err
}

const maxInterfaceName = 15

func (o *Options) setOption(option string) error {
	name, value, _ := strings.Cut(option, "=")
	switch name = strings.ToLower(name); {
	case o.Kind == Off:
		return errors.New("off takes no options")
	case name == "pcap" && o.Capture != "", name == "mac" && o.MAC != deuna.MAC{}:
		return fmt.Errorf("%s is given twice", name)
	case name == "pcap":
		if o.Capture = value; value == "" {
			return errors.New("write pcap=FILE")
		}
	case name == "mac":
		mac, err := net.ParseMAC(value)
		if err != nil || len(mac) != len(o.MAC) {
			return fmt.Errorf("%q is not an Ethernet address, such as 08:00:2b:01:02:03", value)
		}
		if o.MAC = deuna.MAC(mac); o.MAC.IsMulticast() || o.MAC == (deuna.MAC{}) {
			return fmt.Errorf("%s cannot be one station's address", value)
		}
	case o.Kind == NAT:
		o.gateway = append(o.gateway, option)
	default:
		return fmt.Errorf("%q is not an option of %s: use pcap=FILE or mac=ADDRESS", option, o.Kind)
	}
	return nil
}
