// Package image keeps disks, tapes and floppies in host files.
//
// A medium is a stack of layers. At the bottom is the host's file, locked
// against other writers and flushed soon after each write. Scratch writes, when
// asked for, lie over it in memory. Disk and Tape give those bytes the shape
// that a drive expects.
package image

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"
)

// MaxUnpacked is the most that a compressed file, or a folder read as a tape,
// may hold. It is a little more than the largest drive, the RP07.
const MaxUnpacked = 512 << 20

// Options says how to open an image.
type Options struct {
	// ReadOnly sets the drive's write lock.
	ReadOnly bool
	// Writable fits a write ring to a tape that holds data, and makes a missing
	// tape a blank one. Disks are writable without it.
	Writable bool
	// Scratch keeps writes in memory, so that no file changes.
	Scratch bool
	// Notify takes messages for the user. It may be called on any goroutine.
	Notify func(string)
	// FileTime gives the time that a file has on the tape, when a folder is read
	// as one. If it is nil, files keep the host's times.
	FileTime func(host time.Time) time.Time
}

func (o Options) notify(format string, args ...any) {
	if o.Notify != nil {
		o.Notify(fmt.Sprintf(format, args...))
	}
}

// changesFile reports whether writes will reach the host's file.
func (o Options) changesFile() bool { return !o.ReadOnly && !o.Scratch }

// Errors that callers may want to tell apart.
var (
	ErrInUse       = errors.New("in use by another drive or program")
	ErrWriteLocked = errors.New("write-locked")
	ErrChanged     = errors.New("has changed since the snapshot was saved")
	ErrContainer   = errors.New("which vax11 does not read")
	ErrTooLarge    = fmt.Errorf("holds more than the limit of %d MB", MaxUnpacked>>20)
)

// about puts the user's name for a file in front of an error, in place of the
// system call and path that the host reported.
func about(name string, err error) error {
	switch e := err.(type) { //nolint:errorlint // a wrapped one has been given its context already
	case nil:
		return nil
	case *fs.PathError:
		err = e.Err
	case *os.LinkError:
		err = e.Err
	}
	return fmt.Errorf("%s: %w", name, err)
}
