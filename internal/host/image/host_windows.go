package image

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/gofrs/flock"
)

// newLock locks a file named for the image. A lock on Windows keeps out every
// other handle, our own for the image included.
func newLock(path string) *flock.Flock {
	abs, _ := filepath.Abs(path)
	if real, err := filepath.EvalSymlinks(abs); err == nil {
		abs = real
	}
	name := fmt.Sprintf("vax11-%x.lock", sha256.Sum256([]byte(strings.ToLower(abs))))
	return flock.New(filepath.Join(os.TempDir(), name))
}

// stampOf returns no stamp, because a program can set any of a file's times on Windows.
func stampOf(*os.File) Stamp { return Stamp{} }

func skipHole(_ *os.File, off, _ int64) int64 { return off }

// inodeOf returns a file's creation time in place of an inode number. A rename
// keeps that time and a copy does not.
func inodeOf(info fs.FileInfo) uint64 {
	return uint64(info.Sys().(*syscall.Win32FileAttributeData).CreationTime.Nanoseconds())
}

// ChangeTime is always zero, since Windows has no ctime.
func ChangeTime(string) int64 { return 0 }
