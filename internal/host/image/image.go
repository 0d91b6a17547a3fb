// Package image keeps disks, tapes and floppies in host files.
//
// A medium is a stack of layers. At the bottom is the host's file, locked
// against other writers and flushed soon after each write. Scratch writes, when
// asked for, lie over it in memory. Package formats says what those bytes mean.
package image

import (
	"errors"
	"fmt"
	"time"
)

// Options says how to open an image.
type Options struct {
	// ReadOnly sets the drive's write lock.
	ReadOnly bool
	// Writable fits a write ring to a tape that holds data, and makes a missing
	// tape a blank one. Disks are writable without it.
	Writable bool
	// Scratch keeps writes in memory, so that no file changes.
	Scratch bool
	// Feet is a reel's length. With 0 it is endless.
	Feet int
	// Notify takes messages for the user. It may be called on any goroutine.
	Notify func(string)
	// Guessed, if not nil, takes the message that a disk's type is a guess, in place of Notify.
	Guessed func(string)
	// FileTime gives the time that a file has on the tape, when a folder is read
	// as one. If it is nil, files keep the host's times.
	FileTime func(host time.Time) time.Time
	// FolderRead, if not nil, is called each time that a tape has read its folder again.
	FolderRead func()
	// Saved, if not nil, is read in place of the file, which need not exist. Writes are then scratch.
	Saved *Saved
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
	ErrInUse   = errors.New("in use by another drive or program")
	ErrChanged = errors.New("has changed since the snapshot was saved")
)
