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

	v8Nap call = 105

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
	// v7Signals says that signal is a system call, and hasNap that nap is.
	v7Signals, hasNap bool
}

var (
	v7 = dialect{
		wait: v7Wait, stat: v7Stat, fstat: v7Fstat, files: 20, signals: 16, v7Signals: true,
		bufferSize: 8 << 10, statSize: 32, modified: 24, patience: 50 * time.Millisecond,
	}
	bsd42 = dialect{
		berkeley: true, wait: bsdWait, stat: bsdStat, fstat: bsdFstat, files: 64, signals: 31,
		bufferSize: 32 << 10, statSize: 64, modified: 32, patience: time.Millisecond,
	}
)

func dialectOf(f guest.Family) *dialect {
	d := v7
	if f.Microseconds { // which came with the new calls
		d = bsd42
	}
	switch {
	case f.IsV8():
		d.files, d.hasNap, d.patience = 128, true, bsd42.patience
	case f.Is41c(): // its sigvec does nothing
		d.v7Signals = true
	}
	return &d
}

type signal uint32

const sigInterrupt, sigKill, sigAlarm signal = 2, 9, 14

// What is done with a signal.
const sigDefault, sigIgnore = 0, 1

// nap returns the calls for the shortest sleep: a tick, or under V7 up to a second.
func (d *dialect) nap(buffer uint32) []*request {
	switch {
	case d.berkeley:
		return []*request{{call: bsdSelect, args: []uint32{0, 0, 0, 0, buffer}, in: longs(0, 1)}}
	case d.hasNap:
		return []*request{{call: v8Nap, args: []uint32{1}}}
	}
	const handler = "\x00\x00\x04" // an entry mask, and RET
	return []*request{
		{call: v7Signal, args: []uint32{uint32(sigAlarm), buffer}, in: []byte(handler)},
		{call: v7Alarm, args: []uint32{1}}, {call: v7Pause},
	}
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
