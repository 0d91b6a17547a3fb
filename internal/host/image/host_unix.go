//go:build unix

package image

import (
	"errors"
	"io/fs"
	"os"
	"syscall"

	"github.com/gofrs/flock"
	"golang.org/x/sys/unix"
)

// newLock locks the image itself, so the lock holds under any of its names.
func newLock(path string) *flock.Flock { return flock.New(path, flock.SetFlag(os.O_RDONLY)) }

// stampOf returns the zero Stamp unless the host keeps fine change times.
func stampOf(f *os.File) Stamp {
	var st unix.Stat_t
	if unix.Fstat(int(f.Fd()), &st) != nil || st.Mode&unix.S_IFMT != unix.S_IFREG || st.Ctim.Nsec == 0 {
		return Stamp{}
	}
	return Stamp{Device: uint64(st.Dev), Inode: st.Ino, Size: st.Size, Changed: st.Ctim.Nano()} //nolint:unconvert // Dev's type varies by host
}

// skipHole returns the offset of the first data at or after off, or off if the host cannot tell.
func skipHole(f *os.File, off, size int64) int64 {
	next, err := f.Seek(off, unix.SEEK_DATA)
	switch {
	case errors.Is(err, unix.ENXIO):
		return size
	case err != nil:
		return off
	}
	return next
}

func inodeOf(info fs.FileInfo) uint64 { return info.Sys().(*syscall.Stat_t).Ino }

// ChangeTime returns when a file last changed in any way, or 0 if that is not known.
func ChangeTime(path string) int64 {
	var st unix.Stat_t
	if unix.Lstat(path, &st) != nil {
		return 0
	}
	return st.Ctim.Nano()
}
