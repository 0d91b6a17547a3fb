package unixfs

import "time"

// LastAllocation returns the latest time at which a fast file system on the
// disk took or freed space, or the start of 1970 if there is none. 4.3BSD's fsck
// takes a cylinder group whose stamp is in the future to be damaged.
func (d Disk) LastAllocation() time.Time {
	const (
		cgTime    = 8
		maxGroups = 256 // more than any of these drives has room for
	)
	var latest uint32
	for _, letter := range "adefgh" {
		f, err := d.Partition(string(letter))
		if err != nil {
			continue
		}
		l, ok := f.root.layout.(*ffs)
		for group := uint32(0); ok && group < min(l.groups, maxGroups); group++ {
			if cg, _, err := l.readGroup(f.root, group); err == nil {
				latest = max(latest, le.Uint32(cg[cgTime:]))
			}
		}
	}
	return time.Unix(int64(latest), 0)
}
