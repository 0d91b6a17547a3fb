package guest

import (
	_ "embed"
	"regexp"
	"sync"
)

//go:embed nat.sh
var natScript string

var endOfRC = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?s)daemons:.*:\d\d \S+ \d{4}\n$`) })

// AtEndOfRC reports whether a BSD has just started its daemons and printed the date, as /etc/rc does last.
func (s *Screen) AtEndOfRC() bool { return endOfRC().MatchString(s.Tail()) }

// NATCommand returns what root runs to put a system on NAT's network until its next boot, or nil if
// that is not known. With rootLogins, root may also log in over the network.
func (f Family) NATCommand(rootLogins bool) []string {
	if f.Name != bsd43.Name {
		return nil
	}
	terminals := "insecure"
	if rootLogins {
		terminals = "secure"
	}
	return []string{"sh", "-c", `echo "$1" >/etc/rc.nat && sh /etc/rc.nat start $2`, "sh", natScript, terminals}
}
