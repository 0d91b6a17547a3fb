package unixfs

import (
	"bytes"
	"io/fs"
	"time"
)

// Times converts the times of the files that Put and Get copy.
type Times interface {
	ToGuest(host time.Time) time.Time
	ToHost(guest time.Time) time.Time
	// Edit returns the guest's time for a file that has just been edited.
	Edit() time.Time
}

// SetTimes has Put and Get convert times, and date a file as newly edited when
// it replaces one with other contents, so that make sees the change. Without it
// they copy times as they are.
func (f *FS) SetTimes(times Times) { f.times = times }

func (f *FS) toGuest(t time.Time) time.Time {
	if f.times == nil {
		return t
	}
	return f.times.ToGuest(t)
}

func (f *FS) toHost(t time.Time) time.Time {
	if f.times == nil {
		return t
	}
	return f.times.ToHost(t)
}

// timeForReplacing returns the time for data, dated t, that is to be written to name.
func (f *FS) timeForReplacing(name string, data []byte, t time.Time) time.Time {
	old, err := f.Lookup(name, true)
	switch {
	case f.times == nil || err != nil || !old.is(typeRegular):
	case !old.holds(data):
		return f.times.Edit()
	case old.ModTime().After(t): // it may be an edit that has not been built yet
		return old.ModTime()
	}
	return t
}

func (info *Info) holds(data []byte) bool {
	if info.size != int64(len(data)) {
		return false
	}
	own, err := info.readAll(info.size)
	return err == nil && bytes.Equal(own, data)
}

// dateReplacement does the same for a copy of info that is about to replace a host's file.
func (g *getter) dateReplacement(copied, name string, info *Info) error {
	old, err := g.root.Lstat(name)
	if g.fs.times == nil || err != nil || !old.Mode().IsRegular() || !info.is(typeRegular) {
		return nil
	}
	t := g.began
	if old.Size() == info.size {
		if data, err := fs.ReadFile(g.root.FS(), name); err == nil && info.holds(data) {
			if t = old.ModTime(); !t.After(g.fs.toHost(info.ModTime())) {
				return nil
			}
		}
	}
	return g.root.Chtimes(copied, t, t)
}
