package unixfs

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// maxDirectory is the largest directory that is read. Every inode of the
// largest drive would fit in it under a long name.
const maxDirectory = 16 << 20

type entry struct {
	name  string
	inode uint32 // 0 once it is removed
}

// hiddenInode marks a name that only hides another in a union mount. It is kept, but is no file.
const hiddenInode = 1<<32 - 1

// directory is held whole in memory, so that finding or adding a name does not
// take longer as it grows. A changed one is written afresh by flush.
type directory struct {
	entries []entry
	index   map[string]int
	changed bool
	// damage says why some entries are missing. Such a directory is never written.
	damage error
}

func (d *directory) find(name string) uint32 {
	if i, ok := d.index[name]; ok && d.entries[i].inode != hiddenInode {
		return d.entries[i].inode
	}
	return 0
}

// set adds or changes a name; the inode 0 removes it.
func (d *directory) set(name string, inode uint32) {
	d.changed = true
	if i, ok := d.index[name]; ok {
		d.entries[i].inode = inode
		return
	}
	d.index[name] = len(d.entries)
	d.entries = append(d.entries, entry{name, inode})
}

// children returns the entries other than "." and "..", in order of name.
func (d *directory) children() []entry {
	children := slices.DeleteFunc(slices.Clone(d.entries), func(e entry) bool {
		return e.inode == 0 || e.inode == hiddenInode || e.name == "." || e.name == ".."
	})
	slices.SortFunc(children, func(a, b entry) int { return strings.Compare(a.name, b.name) })
	return children
}

func (n node) directory() (*directory, error) {
	if !n.is(typeDir) {
		return nil, ErrNotDir
	}
	if d := n.volume.directories[n.number]; d != nil {
		return d, nil
	}
	data, err := n.readAll(maxDirectory)
	if err != nil {
		return nil, err
	}
	entries, err := n.volume.decodeDirectory(data)
	d := &directory{index: make(map[string]int, len(entries))}
	for _, e := range entries {
		if _, twice := d.index[e.name]; twice || e.name == "" || strings.ContainsAny(e.name, "/\x00") {
			err = fmt.Errorf("the bad or repeated name %q", e.name)
			continue
		}
		d.index[e.name] = len(d.entries)
		d.entries = append(d.entries, e)
	}
	if err != nil {
		d.damage = damaged("directory inode %d has %v", n.number, err)
	}
	n.volume.directories[n.number] = d
	return d, nil
}

// newDirectory makes a directory that has no name yet.
func (v *volume) newDirectory(parent uint32, a Attr) (*inode, error) {
	in, err := v.newInode(typeDir, a)
	if err != nil {
		return nil, err
	}
	in.links = 2
	d := &directory{index: map[string]int{}}
	d.set(".", in.number)
	d.set("..", parent)
	v.directories[in.number] = d
	return in, v.writeInode(in)
}

func (v *volume) newInode(kind uint16, a Attr) (*inode, error) {
	n, err := v.space.allocateInode(kind)
	in := &inode{number: n, links: 1}
	in.setAttr(kind, a)
	return in, err
}

// flush writes the changed directories and the record of free space.
func (v *volume) flush() error {
	if v.space == nil {
		return nil
	}
	for _, n := range slices.Sorted(maps.Keys(v.directories)) {
		d := v.directories[n]
		if !d.changed {
			continue
		}
		in, err := v.readInode(n)
		if err != nil {
			return err
		}
		live := slices.DeleteFunc(slices.Clone(d.entries), func(e entry) bool { return e.inode == 0 })
		// It never shrinks: fsck needs the empty slots of lost+found.
		data := v.encodeDirectory(live, in.size)
		if len(data) > maxDirectory {
			return ErrNoSpace
		}
		if err := v.setContents(in, data); err != nil {
			return err
		}
		d.changed = false
	}
	return v.writeFree(v, v.space)
}
