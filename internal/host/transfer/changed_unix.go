//go:build unix

package transfer

import "golang.org/x/sys/unix"

// changeTime returns a file's ctime, which shows an edit even if its time has been put back.
func changeTime(path string) int64 {
	var stat unix.Stat_t
	_ = unix.Lstat(path, &stat) // zero differs from any earlier answer
	return stat.Ctim.Nano()
}
