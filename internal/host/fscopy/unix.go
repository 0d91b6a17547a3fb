package fscopy

import (
	"cmp"
	"os"
	"time"

	"github.com/vax11/vax11/formats/unixfs"
)

// unixFile is a source on a UNIX's disk.
type unixFile struct {
	*unixfs.Info
	guest    Guest
	contents *unixfs.Extractor
}

func (from Guest) find(name string) ([]source[unixfs.FileID], error) {
	info, err := from.FS.Lookup(name, true)
	if err != nil {
		return nil, err
	}
	return []source[unixfs.FileID]{unixFile{info, from, new(unixfs.Extractor)}}, nil
}

func (f unixFile) linkID() (unixfs.FileID, bool) { return f.ID(), f.HasLinks() }
func (f unixFile) hostTime() time.Time           { return f.guest.Times.ToHost(f.ModTime()) }

func (f unixFile) extract(to *os.File) error {
	return cmp.Or(f.contents.Extract(to, f.Info), to.Truncate(f.Size()))
}

func (f unixFile) walk(visit func(string, source[unixfs.FileID]) error) error {
	return f.guest.FS.Walk(f.Info, func(name string, info *unixfs.Info) error {
		return visit(name, unixFile{info, f.guest, f.contents})
	})
}
