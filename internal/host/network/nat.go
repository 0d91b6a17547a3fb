package network

import (
	"slices"

	"github.com/vax11/vax11/internal/host/nat"
)

func (o Options) natOptions() (parsed nat.Options, err error) {
	for _, option := range o.gateway {
		if err := parsed.Set(option); err != nil {
			return parsed, err
		}
	}
	return parsed, nil
}

func openNAT(o Options, deliver func([]byte)) (link, error) {
	parsed, err := o.natOptions()
	if err != nil {
		return nil, err
	}
	return nat.Open(parsed, deliver)
}

// without returns the options but for those of NAT's that match, each of which is given by itself.
func (o Options) without(matches func(nat.Options) bool) Options {
	o.gateway = slices.DeleteFunc(slices.Clone(o.gateway), func(option string) bool {
		var parsed nat.Options
		return parsed.Set(option) != nil || matches(parsed)
	})
	return o
}

// WithoutForwards returns the options with no port of the host's leading to the guest.
func (o Options) WithoutForwards() Options {
	return o.without(func(option nat.Options) bool { return option.Forwards != nil })
}

// Confined returns the part of the options that a stranger may choose: a cable, or NAT that
// neither listens beyond loopback nor reaches this host.
func (o Options) Confined() Options {
	if o.Kind != NAT && o.Kind != Cable {
		return Options{Kind: Off}
	}
	return o.without(func(option nat.Options) bool { return option.Host || !option.Forwards[0].Private() })
}

// logins returns the forwards by which a terminal can call the guest.
func (o Options) logins() []nat.Forward {
	const telnetPort, rloginPort = 23, 513
	parsed, _ := o.natOptions() // Set has checked them
	return slices.DeleteFunc(parsed.Forwards, func(f nat.Forward) bool {
		return f.Kind == nat.UDP || f.GuestPort != telnetPort && f.GuestPort != rloginPort
	})
}

// PublicLogins reports whether a terminal that is not on this computer may be able to call the guest.
func (o Options) PublicLogins() bool {
	return o.Kind == UDP || o.Kind == TAP || slices.ContainsFunc(o.logins(), func(f nat.Forward) bool { return !f.Private() })
}

// PrivateLogins reports whether a terminal can call the guest through NAT, and only one on this computer.
func (o Options) PrivateLogins() bool { return len(o.logins()) > 0 && !o.PublicLogins() }

func (p *Port) gateway() (*nat.Gateway, bool) {
	if p == nil {
		return nil, false
	}
	g, ok := p.link.(*nat.Gateway)
	return g, ok
}

// Forwards returns the host's ports that lead to the guest. A nil Port has none.
func (p *Port) Forwards() []nat.Forward {
	if g, ok := p.gateway(); ok {
		return g.Forwards()
	}
	return nil
}

// RefuseUnknownNames is for NAT's name server, if there is one.
func (p *Port) RefuseUnknownNames(on bool) {
	if g, ok := p.gateway(); ok {
		g.RefuseUnknownNames(on)
	}
}

// Reset ends NAT's connections, for a guest that has lost its ends of them. A nil Port has none.
func (p *Port) Reset() {
	if g, ok := p.gateway(); ok {
		g.Reset()
	}
}
