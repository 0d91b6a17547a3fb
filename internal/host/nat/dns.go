package nat

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"net"
	"net/netip"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/dns/dnsmessage"
)

const (
	dnsPort        = 53
	maxDNSDatagram = 512
	lookupLimit    = 10 * time.Second
	// dnsTTL is short because the host's resolver does not say how long its answers hold.
	dnsTTL = 60
)

// resolver is what is used of a net.Resolver.
type resolver interface {
	LookupNetIP(ctx context.Context, network, host string) ([]netip.Addr, error)
	LookupAddr(ctx context.Context, addr string) ([]string, error)
	LookupCNAME(ctx context.Context, host string) (string, error)
	LookupMX(ctx context.Context, name string) ([]*net.MX, error)
	LookupNS(ctx context.Context, name string) ([]*net.NS, error)
	LookupTXT(ctx context.Context, name string) ([]string, error)
	LookupSRV(ctx context.Context, service, proto, name string) (string, []*net.SRV, error)
}

// ownNames are answered without asking the host. rshd and rlogind refuse a caller who has no name.
var ownNames = map[string]netip.Addr{"gateway": GatewayAddr, "nameserver": NameServerAddr, "vax": GuestAddr, "localhost": loopback}

// serveDNSStream answers queries over TCP, where each has its length in front.
func (g *Gateway) serveDNSStream(ctx context.Context, conn *guestConn) {
	defer context.AfterFunc(ctx, conn.abort)()
	for {
		var length uint16
		if err := binary.Read(conn, binary.BigEndian, &length); err != nil {
			_ = conn.CloseWrite() // the guest may have reset it
			conn.flush(ctx)
			return
		}
		query := make([]byte, length)
		if _, err := io.ReadFull(conn, query); err != nil {
			return
		}
		reply, _ := g.answerDNS(ctx, query, math.MaxUint16)
		if _, err := conn.Write(append(binary.BigEndian.AppendUint16(nil, uint16(len(reply))), reply...)); err != nil {
			return
		}
	}
}

// answerDNS returns the reply to a query, in no more than limit bytes, or nil if it is not one.
// It also reports whether the name was found.
func (g *Gateway) answerDNS(ctx context.Context, query []byte, limit int) (packed []byte, known bool) {
	var parser dnsmessage.Parser
	h, err := parser.Start(query)
	if err != nil || h.Response {
		return nil, false
	}
	reply := dnsmessage.Message{Header: dnsmessage.Header{
		ID: h.ID, OpCode: h.OpCode, Response: true, RecursionDesired: h.RecursionDesired, RecursionAvailable: true,
	}}
	switch q, err := parser.Question(); {
	case h.OpCode != 0:
		reply.RCode = dnsmessage.RCodeNotImplemented
	case err != nil:
		reply.RCode = dnsmessage.RCodeFormatError
	default:
		reply.Questions = []dnsmessage.Question{q}
		reply.Answers, reply.RCode = g.resolve(ctx, q)
	}
	// Each answer takes more than ten bytes.
	reply.Answers = reply.Answers[:min(len(reply.Answers), limit/10)]
	for {
		packed, err := reply.Pack()
		if err == nil && len(packed) <= limit || len(reply.Answers) == 0 {
			return packed, reply.RCode == dnsmessage.RCodeSuccess
		}
		// Some of a name's addresses are as good as all, and old resolvers are poor at trying again by TCP.
		reply.Answers = reply.Answers[:len(reply.Answers)-1]
		reply.Truncated = err == nil && reply.Questions[0].Type != dnsmessage.TypeA
	}
}

func (g *Gateway) resolve(ctx context.Context, q dnsmessage.Question) (answers []dnsmessage.Resource, code dnsmessage.RCode) {
	if q.Class != dnsmessage.ClassINET && q.Class != dnsmessage.ClassANY {
		return nil, dnsmessage.RCodeNotImplemented
	}
	ctx, cancel := context.WithTimeout(ctx, lookupLimit)
	defer cancel()
	// Without its last dot, a name is also looked for in the host's own table and domains.
	name := strings.ToLower(strings.TrimSuffix(q.Name.String(), "."))
	records, err := g.lookUp(ctx, q.Type, name)
	if isNotFound(err) && q.Type != dnsmessage.TypeA && q.Type != dnsmessage.TypePTR {
		// The resolver does not tell a name with no such record from no such name, but mail depends on that.
		_, err = g.addresses(ctx, name)
	}
	if isNotFound(err) {
		return nil, dnsmessage.RCodeNameError
	} else if err != nil && len(records) == 0 {
		return nil, dnsmessage.RCodeServerFailure
	}
	for _, record := range records {
		answers = append(answers, dnsmessage.Resource{
			Header: dnsmessage.ResourceHeader{Name: q.Name, Class: dnsmessage.ClassINET, TTL: dnsTTL}, Body: record,
		})
	}
	return answers, dnsmessage.RCodeSuccess
}

var errNotFound = &net.DNSError{Err: "no such name", IsNotFound: true}

func isNotFound(err error) bool {
	failure, ok := errors.AsType[*net.DNSError](err)
	_, wrongFamily := errors.AsType[*net.AddrError](err)
	return ok && failure.IsNotFound || wrongFamily
}

type record = dnsmessage.ResourceBody

func (g *Gateway) lookUp(ctx context.Context, kind dnsmessage.Type, name string) ([]record, error) {
	r := g.world.Resolver()
	switch _, own := ownNames[name]; {
	case kind == dnsmessage.TypeA, kind == dnsmessage.TypeALL:
		return g.addresses(ctx, name)
	case own:
	case kind == dnsmessage.TypePTR:
		names, err := g.names(ctx, name)
		return each(names, func(n string) record { return &dnsmessage.PTRResource{PTR: dnsName(n)} }), err
	case kind == dnsmessage.TypeCNAME:
		target, err := r.LookupCNAME(ctx, name)
		if err != nil || strings.EqualFold(strings.TrimSuffix(target, "."), name) {
			return nil, err
		}
		return []record{&dnsmessage.CNAMEResource{CNAME: dnsName(target)}}, nil
	case kind == dnsmessage.TypeMX:
		found, err := r.LookupMX(ctx, name)
		return each(found, func(mx *net.MX) record { return &dnsmessage.MXResource{Pref: mx.Pref, MX: dnsName(mx.Host)} }), err
	case kind == dnsmessage.TypeNS:
		found, err := r.LookupNS(ctx, name)
		return each(found, func(ns *net.NS) record { return &dnsmessage.NSResource{NS: dnsName(ns.Host)} }), err
	case kind == dnsmessage.TypeTXT:
		found, err := r.LookupTXT(ctx, name)
		return each(found, textRecord), err
	case kind == dnsmessage.TypeSRV:
		_, found, err := r.LookupSRV(ctx, "", "", name)
		return each(found, func(s *net.SRV) record {
			return &dnsmessage.SRVResource{Priority: s.Priority, Weight: s.Weight, Port: s.Port, Target: dnsName(s.Target)}
		}), err
	}
	return nil, errNotFound // IPv6 addresses too, which the guest could not reach
}

func (g *Gateway) addresses(ctx context.Context, name string) (_ []record, err error) {
	addrs := []netip.Addr{ownNames[name]}
	if strings.HasSuffix(name, ".invalid") { // RFC 6761
		return nil, errNotFound
	}
	if !addrs[0].IsValid() {
		addrs, err = g.world.Resolver().LookupNetIP(ctx, "ip4", name)
		for i, addr := range addrs {
			if addrs[i] = addr.Unmap(); addr.IsLoopback() {
				addrs[i] = GatewayAddr // the name means the host, and the guest would take it for itself
			}
		}
	}
	addrs = slices.Compact(slices.DeleteFunc(addrs, netip.Addr.Is6))
	return each(addrs, func(a netip.Addr) record { return &dnsmessage.AResource{A: a.As4()} }), err
}

// names returns the names of an address that is written as in 2.2.0.10.in-addr.arpa.
func (g *Gateway) names(ctx context.Context, name string) ([]string, error) {
	reversed, ok := strings.CutSuffix(name, ".in-addr.arpa")
	bytes := strings.Split(reversed, ".")
	slices.Reverse(bytes)
	addr, err := netip.ParseAddr(strings.Join(bytes, "."))
	for own, ownAddr := range ownNames {
		if ok && addr == ownAddr {
			return []string{own}, nil
		}
	}
	if !ok || err != nil || Subnet.Contains(addr) || !addr.IsGlobalUnicast() {
		return nil, errNotFound
	}
	return g.world.Resolver().LookupAddr(ctx, addr.String())
}

func each[T any](values []T, convert func(T) record) (records []record) {
	for _, v := range values {
		records = append(records, convert(v))
	}
	return records
}

func textRecord(text string) record {
	r := new(dnsmessage.TXTResource)
	for part := range slices.Chunk([]byte(text), math.MaxUint8) {
		r.TXT = append(r.TXT, string(part))
	}
	return r
}

// dnsName returns a name that cannot be packed, if the text is too long to be one.
func dnsName(text string) dnsmessage.Name {
	name, _ := dnsmessage.NewName(strings.TrimSuffix(text, ".") + ".")
	return name
}
