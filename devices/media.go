// Package devices holds what the drives and terminals below it need from the
// host. They open no file, socket or clock of their own: they are handed these.
package devices

import (
	"github.com/vax11/vax11/formats/disk"
	"github.com/vax11/vax11/formats/tape"
)

// Disk is a disk pack. A write has reached the host's file when WriteAt returns.
type Disk = disk.Device

// SizeOf returns the length of a disk's image, or 0 if the disk has no Size method to tell it.
func SizeOf(d Disk) int64 {
	if sized, ok := d.(interface{ Size() int64 }); ok {
		return sized.Size()
	}
	return 0
}

// What a tape can meet in place of a record.
var (
	ErrTapeMark  = tape.ErrMark
	ErrLoadPoint = tape.ErrLoadPoint
	ErrBlankTape = tape.ErrBlank
	ErrBadRecord = tape.ErrBadRecord // returned with the record's data
)

// Tape is a reel and its position. A record that is returned is in forward
// order, and is valid until the next call.
type Tape interface {
	// Next passes forward over one record or tape mark.
	Next() ([]byte, error)
	// Previous passes backward over one record or tape mark.
	Previous() ([]byte, error)
	// WriteRecord, WriteMark and Erase discard whatever followed.
	WriteRecord(p []byte) error
	WriteMark() error
	Erase() error
	// Position is the offset in the image, with 0 the load point.
	Position() int64
	// SetPosition goes to 0, or to an offset that Position gave.
	SetPosition(offset int64) error
	ReadOnly() bool
}

// FeetOf returns the length of a reel as far as its end-of-tape marker. It is 0 if the reel
// is endless, as one is that has no Feet method.
func FeetOf(t Tape) int {
	if reel, ok := t.(interface{ Feet() int }); ok {
		return reel.Feet()
	}
	return 0
}
