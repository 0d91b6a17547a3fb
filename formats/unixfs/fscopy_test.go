package unixfs_test

import (
	"time"

	"github.com/vax11/vax11/formats/unixfs"
	"github.com/vax11/vax11/internal/host/dates"
	"github.com/vax11/vax11/internal/host/fscopy"
)

func init() {
	guest := func(f *unixfs.FS) fscopy.Guest {
		return fscopy.Guest{FS: f, Times: dates.NewFileTimes(time.Now(), time.Time{}, time.Time{})}
	}
	unixfs.Get = func(f *unixfs.FS, sources []string, dest string, mayReplace func(string) error) (int, error) {
		return guest(f).Get(sources, dest, mayReplace)
	}
	unixfs.Put = func(f *unixfs.FS, sources []string, dest string) error {
		return guest(f).Put(sources, dest, fscopy.Options{})
	}
}
