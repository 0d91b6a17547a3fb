package unixfs

import (
	"errors"
	"maps"
	"slices"
	"time"
)

// A file system records when it was last written: in its super-block and, if it
// is a fast one, in each cylinder group. Guests depend on both. From 4.0BSD on
// a kernel takes the year from its root's super-block, and 4.3BSD's fsck takes a
// group with a time in the future to be damaged.

// stamp is one such timestamp.
type stamp struct {
	volume *volume
	offset int64
	time   time.Time
}

// set changes the timestamp, unless the format is one that we only read.
func (s stamp) set(t time.Time) error {
	if s.volume.format.checkWritable() != nil {
		return nil
	}
	return s.volume.write(le.AppendUint32(nil, guestTime(t)), s.offset)
}

// Stamps are the times that a disk's file systems record.
type Stamps struct {
	supers, groups []stamp
	rootStart      int64
}

// Stamps reads the times from every file system that can be opened.
func (d Disk) Stamps() Stamps {
	s := Stamps{rootStart: d.label()[0].start * sectorSize}
	for _, v := range d.volumes() {
		s.read(v)
	}
	return s
}

// volumes returns the file systems that the guest mounts, and then any others
// that overlap none of them. What is left of an old one may lie inside another.
func (d Disk) volumes() (volumes []*volume) {
	if tree, err := d.Tree(); err == nil {
		volumes = slices.AppendSeq([]*volume{tree.root}, maps.Values(tree.mounts))
	}
	for _, letter := range "aghdef" + partitionLetters[len(table{}):] {
		f, err := d.Partition(string(letter))
		if err == nil && !slices.ContainsFunc(volumes, func(v *volume) bool { return v.overlaps(f.root.start, f.root.end()) }) {
			volumes = append(volumes, f.root)
		}
	}
	return volumes
}

func (s *Stamps) read(v *volume) {
	const (
		cgTime    = 8
		maxGroups = 4096 // more than any of these drives has room for
	)
	add := func(list *[]stamp, offset int64) {
		if b := make([]byte, 4); v.read(b, offset) == nil {
			*list = append(*list, stamp{v, offset, time.Unix(int64(int32(le.Uint32(b))), 0)})
		}
	}
	switch l := v.layout.(type) {
	case *v7:
		if l.super != nil {
			add(&s.supers, l.blockSize+int64(l.super.time))
		}
	case *ffs:
		add(&s.supers, ffsSuperAt+fsTime)
		if l.wide {
			add(&s.supers, ffsSuperAt+fsWideTime)
		}
		for group := range min(l.groups, maxGroups) {
			if _, at, err := l.readGroup(v, group); err == nil {
				add(&s.groups, at+cgTime)
			}
		}
	}
}

// LastWrite returns the latest time, or the zero time if there is no file system.
func (s Stamps) LastWrite() (last time.Time) {
	for _, stamp := range slices.Concat(s.supers, s.groups) {
		if stamp.time.After(last) {
			last = stamp.time
		}
	}
	return last
}

// SetRoot gives a time to the root file system, unless it is
// within slack of that already.
func (s Stamps) SetRoot(t time.Time, slack time.Duration) error {
	for _, stamp := range s.supers {
		if stamp.volume.start == s.rootStart && stamp.time.Sub(t.Truncate(time.Second)).Abs() > slack {
			if err := stamp.set(t); err != nil {
				return err
			}
		}
	}
	return nil
}

// Lower sets any time that is later than a limit to that limit. There is one
// limit for the super-blocks and another for the cylinder groups.
func (s Stamps) Lower(supers, groups time.Time) error {
	return errors.Join(lower(s.supers, supers), lower(s.groups, groups))
}

func lower(stamps []stamp, limit time.Time) error {
	for _, stamp := range stamps {
		if stamp.time.After(limit) {
			if err := stamp.set(limit); err != nil {
				return err
			}
		}
	}
	return nil
}
