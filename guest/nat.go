package guest

import (
	_ "embed"
	"regexp"
	"strings"
	"sync"
)

//go:embed nat.sh
var natScript string

var endOfRC = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?s)daemons:.*:\d\d \S+ \d{4}\n$`) })

// AtEndOfRC reports whether a BSD has just started its daemons and printed the date, as /etc/rc does last.
func (s *Screen) AtEndOfRC() bool { return endOfRC().MatchString(s.Tail()) }

// A NATAction is a change to a system's set-up for NAT. None lasts beyond the next boot.
type NATAction string

const (
	NATStart     NATAction = "start" // give it an address, a route and a name server
	NATStartRoot NATAction = "root"  // and let root log in over the network
	NATLock      NATAction = "lock"  // take back root's logins alone
	NATUndo      NATAction = "undo"  // put every file back
)

// KnowsNAT reports whether a system can run a NATAction's command.
func (f Family) KnowsNAT() bool { return f.Name == bsd43.Name }

// NeedsNamesRefused reports whether a system looks in /etc/hosts only if its name server seems not to be running.
func (f Family) NeedsNamesRefused() bool { return f.Name == bsd43.Name }

// Command returns what root runs.
func (a NATAction) Command() []string {
	return []string{"sh", "-c", natScript, "sh", string(a), strings.TrimSpace(natScript)}
}
