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

// holders names the processes that have a lock on a file.
func holders(path string) (found []string) {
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
			found = append(found, describeProcess(pid))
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

func describeProcess(pid int) string {
	if pid == os.Getpid() {
		return fmt.Sprintf("another drive of this process (%d)", pid)
	}
	command, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
	if words := strings.Fields(strings.ReplaceAll(string(command), "\x00", " ")); len(words) > 0 {
		return fmt.Sprintf("process %d (%.200s)", pid, strings.Join(words, " "))
	}
	return fmt.Sprintf("process %d", pid)
}
