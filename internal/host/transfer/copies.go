package transfer

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"sync"

	"github.com/vax11/vax11/guest/agent"
	"github.com/vax11/vax11/internal/host/dates"
)

// Copies is the copies of folders that one machine's guest holds. They are kept
// between commands, so that only what has changed need move. The zero value has none.
type Copies struct {
	mu   sync.Mutex
	list []*guestCopy // the most recently used is last
}

// maxIdle is how many copies are kept beside those that commands are using.
const maxIdle = 3

// A guestCopy is the guest's directory for one folder and one user. One command at a time has it.
type guestCopy struct {
	source string
	owner  agent.Owner
	path   string
	busy   bool
	files  map[string]record
	times  *dates.FileTimes
}

// A record is how a file stood on both sides when they last agreed. Both are
// looked at afresh for every command, so a record cannot be out of date unnoticed,
// even after a boot or a return to a snapshot.
type record struct {
	host  stamp
	guest agent.FileInfo
	sum   digest
}

var copyName = regexp.MustCompile(`^vax11\.dir\d+$`)

// scratchDir returns the guest's place for large temporary files. /tmp is on the
// small root file system, so it is only for when /usr is not mounted.
func scratchDir(p *agent.Process) string {
	if info, err := p.Stat("/usr/tmp"); err == nil && info.Mode.IsDir() {
		return "/usr/tmp"
	}
	return "/tmp"
}

// take returns a copy for one command. A new one is to be in dir, under none of the names that are there.
func (c *Copies) take(dir string, names []string, source string, owner agent.Owner) *guestCopy {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, g := range slices.Backward(c.list) {
		if !g.busy && g.source == source && g.owner == owner && path.Dir(g.path) == dir {
			g.busy = true
			return g
		}
	}
	g := &guestCopy{source: source, owner: owner, busy: true, files: map[string]record{}}
	for n := 1; g.path == "" || c.has(g.path) || slices.Contains(names, path.Base(g.path)); n++ {
		g.path = fmt.Sprintf("%s/vax11.dir%d", dir, n)
	}
	c.list = append(c.list, g)
	return g
}

func (c *Copies) has(path string) bool {
	return slices.ContainsFunc(c.list, func(g *guestCopy) bool { return g.path == path })
}

func (c *Copies) release(g *guestCopy) {
	c.mu.Lock()
	defer c.mu.Unlock()
	g.busy = false
	c.list = append(slices.DeleteFunc(c.list, func(other *guestCopy) bool { return other == g }), g)
}

// Any reports whether the guest may hold a copy.
func (c *Copies) Any() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.list) > 0
}

// RemoveIdle removes every copy that no command is using.
func (c *Copies) RemoveIdle(p *agent.Process) error { return c.prune(p, scratchDir(p), 0) }

// prune removes all but the latest keep of the idle copies, and any that an earlier machine left on the disk.
func (c *Copies) prune(p *agent.Process, dir string, keep int) error {
	names, err := p.ReadDir(dir)
	for _, g := range c.condemn(dir, names, keep) {
		err = cmp.Or(err, p.RemoveAll(g.path))
		c.mu.Lock()
		c.list = slices.DeleteFunc(c.list, func(other *guestCopy) bool { return other == g })
		c.mu.Unlock()
	}
	return err
}

// condemn chooses the copies to remove. They are marked as busy, so that no command takes their names meanwhile.
func (c *Copies) condemn(dir string, names []string, keep int) (condemned []*guestCopy) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, g := range slices.Backward(c.list) {
		if g.busy {
			continue
		}
		if keep--; keep < 0 {
			g.busy, condemned = true, append(condemned, g)
		}
	}
	for _, name := range names {
		if g := (&guestCopy{path: dir + "/" + name, busy: true}); copyName.MatchString(name) && !c.has(g.path) {
			c.list, condemned = append(c.list, g), append(condemned, g)
		}
	}
	return condemned
}
