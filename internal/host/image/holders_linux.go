package image

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// holders returns the processes that have a lock on a file.
func holders(path string) (found []process) {
	var st unix.Stat_t
	locks, err := os.ReadFile("/proc/locks")
	if err != nil || unix.Stat(path, &st) != nil {
		return nil
	}
	device := uint64(st.Dev) //nolint:unconvert // Dev's type varies by host
	inode := fmt.Sprintf(":%d", st.Ino)
	file := fmt.Sprintf("%02x:%02x%s", unix.Major(device), unix.Minor(device), inode)
	for line := range strings.Lines(string(locks)) {
		// 1: FLOCK ADVISORY WRITE 9566 fe:00:9977944 0 EOF
		f := strings.Fields(line)
		if len(f) < 6 || f[1] != "FLOCK" || !strings.HasSuffix(f[5], inode) {
			continue
		}
		// On btrfs and overlayfs the device is not the one that stat gives.
		if pid, _ := strconv.Atoi(f[4]); pid > 0 && (f[5] == file || hasOpen(f[4], &st)) {
			command, _ := os.ReadFile("/proc/" + f[4] + "/cmdline")
			found = append(found, process{pid, strings.TrimSpace(strings.ReplaceAll(string(command), "\x00", " "))})
		}
	}
	return found
}

func hasOpen(pid string, file *unix.Stat_t) bool {
	descriptors, _ := filepath.Glob("/proc/" + pid + "/fd/*")
	return slices.ContainsFunc(descriptors, func(name string) bool {
		var st unix.Stat_t
		return unix.Stat(name, &st) == nil && st.Dev == file.Dev && st.Ino == file.Ino
	})
}
