package agent

import (
	"encoding/binary"
	"fmt"
	"io/fs"
	"time"

	"github.com/vax11/vax11/guest"
)

// A call is the number of a system call.
type call uint16

// Those that V7 and 4.2BSD number alike, or that only one of them has.
const (
	sysExit, sysFork, sysRead, sysWrite, sysOpen, sysClose call = 1, 2, 3, 4, 5, 6
	sysCreat, sysLink, sysUnlink, sysChdir, sysMknod       call = 8, 9, 10, 12, 14
	sysChmod, sysChown, sysGetpid, sysGetuid               call = 15, 16, 20, 24
	sysSync, sysKill, sysDup, sysPipe, sysIoctl            call = 36, 37, 41, 42, 54
	sysExecve, sysUmask                                    call = 59, 60

	v7Wait, v7Stat, v7Setuid, v7Stime, v7Alarm call = 7, 18, 23, 25, 27
	v7Fstat, v7Pause, v7Utime, v7Setgid        call = 28, 29, 30, 46
	v7Signal                                   call = 48

	bsdStat, bsdLstat, bsdSymlink, bsdReadlink, bsdFstat call = 38, 40, 57, 58, 62
	bsdSetgroups, bsdSetpgrp, bsdWait                    call = 80, 82, 84
	bsdSelect, bsdSigvec, bsdSigsetmask, bsdSettimeofday call = 93, 108, 110, 122
	bsdSetreuid, bsdSetregid, bsdRename, bsdMkdir        call = 126, 127, 128, 136
	bsdSigblock                                          call = 109
	bsdRmdir, bsdUtimes, bsdKillpg                       call = 137, 138, 146
)

// dialect is what differs between the systems that have V7's calls and those that have 4.2BSD's.
type dialect struct {
	berkeley           bool
	wait, stat, fstat  call
	files, signals     int
	bufferSize         uint32
	statSize, modified int // the size of a struct stat, and the offset of its st_mtime
	// patience is how long the machine waits for a process's next call, before a nap.
	patience time.Duration
}

var (
	v7    = dialect{false, v7Wait, v7Stat, v7Fstat, 20, 16, 8 << 10, 32, 24, 50 * time.Millisecond}
	bsd42 = dialect{true, bsdWait, bsdStat, bsdFstat, 64, 31, 32 << 10, 64, 32, time.Millisecond}
)

func dialectOf(f guest.Family) *dialect {
	if f.Microseconds { // which came with the new calls
		return &bsd42
	}
	return &v7
}

type signal uint32

const sigInterrupt, sigKill, sigAlarm signal = 2, 9, 14

// What is done with a signal.
const sigDefault, sigIgnore = 0, 1

// nap returns the calls for the shortest sleep: a tick, or under V7 up to a second.
func (d *dialect) nap(address, buffer uint32) []*request {
	if d.berkeley {
		return []*request{{call: bsdSelect, args: []uint32{0, 0, 0, 0, buffer}, in: longs(0, 1)}}
	}
	// The kernel enters a handler just after its address, which is as good as a return.
	return []*request{{call: v7Signal, args: []uint32{uint32(sigAlarm), address}}, {call: v7Alarm, args: []uint32{1}}, {call: v7Pause}}
}

func longs(values ...uint32) (b []byte) {
	for _, v := range values {
		b = binary.LittleEndian.AppendUint32(b, v)
	}
	return b
}

// Errno is an error number of the guest's.
type Errno uint32

// Those that are told apart.
const (
	errNoEntry, errNoProcess, errInterrupted, errTooBig, errNotProgram Errno = 2, 3, 4, 7, 8
	errAccess, errExists, errNotDirectory, errInvalid                  Errno = 13, 17, 20, 22
)

var errorTexts = map[Errno]string{
	1: "not owner", 2: "no such file or directory", 3: "no such process", 4: "interrupted system call", 5: "I/O error",
	6: "no such device or address", 7: "argument list too long", 8: "exec format error", 9: "bad file number",
	10: "no children", 11: "no more processes", 12: "not enough memory", 13: "permission denied", 14: "bad address",
	16: "device busy", 17: "file exists", 18: "cross-device link", 20: "not a directory", 21: "is a directory",
	22: "invalid argument", 23: "file table overflow", 24: "too many open files", 26: "text file busy", 27: "file too large",
	28: "no space left on device", 30: "read-only file system", 31: "too many links", 32: "broken pipe",
	62: "too many levels of symbolic links", 63: "file name too long", 66: "directory not empty", 69: "disk quota exceeded",
}

func (e Errno) Error() string {
	if text, ok := errorTexts[e]; ok {
		return text
	}
	return fmt.Sprintf("error %d in the guest", uint32(e))
}

// Is lets errors.Is compare an Errno with those of package fs.
func (e Errno) Is(target error) bool {
	return target == map[Errno]error{errNoEntry: fs.ErrNotExist, errExists: fs.ErrExist, errAccess: fs.ErrPermission}[e] && target != nil
}
