// Package devicetest has a pack and a reel in memory, for the tests of drives.
package devicetest

import (
	"bytes"
	"math/rand/v2"
	"reflect"
	"slices"

	"github.com/vax11/vax11/devices"
	"github.com/vax11/vax11/formats/disk"
)

// Noise returns n bytes that depend only on seed.
func Noise(seed byte, n int) []byte {
	p := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(p)
	return p
}

// Disk is a devices.Disk that can fail. The zero value is blank and writable.
type Disk struct {
	Locked bool
	Err    error // what every read and write fails with, if not nil
	Calls  int   // reads and writes so far

	memory disk.Memory
}

// ReadOnly implements devices.Disk.
func (d *Disk) ReadOnly() bool { return d.Locked }

// ReadAt implements devices.Disk.
func (d *Disk) ReadAt(p []byte, off int64) (int, error) {
	if d.Calls++; d.Err != nil {
		return 0, d.Err
	}
	return d.memory.ReadAt(p, off)
}

// WriteAt implements devices.Disk.
func (d *Disk) WriteAt(p []byte, off int64) (int, error) {
	if d.Locked {
		panic("write to a locked disk")
	}
	if d.Calls++; d.Err != nil {
		return 0, d.Err
	}
	return d.memory.WriteAt(p, off)
}

// Put stores p from the start of a block.
func (d *Disk) Put(block int64, p []byte) { _, _ = d.WriteAt(p, block*disk.SectorSize) }

// Get returns n bytes from the start of a block.
func (d *Disk) Get(block int64, n int) []byte {
	p := make([]byte, n)
	_, _ = d.ReadAt(p, block*disk.SectorSize)
	return p
}

// Clone returns a copy of the disk.
func (d *Disk) Clone() *Disk {
	c := *d
	copied, _ := d.memory.Scratch().Over(nil, d.memory.Size()) // these writes are sound
	c.memory = *copied
	return &c
}

// Equal reports whether the same has been written to both disks.
func (d *Disk) Equal(other *Disk) bool {
	return reflect.DeepEqual(d.memory.Scratch(), other.memory.Scratch())
}

// Tape is a devices.Tape whose position counts records.
type Tape struct {
	Records [][]byte // nil is a tape mark
	Length  int      // in feet, or 0 if it is endless
	Bad     map[int]bool
	Locked  bool
	Err     error // what every read and write fails with, if not nil

	at int
}

// Feet returns the length that devices.FeetOf asks for.
func (t *Tape) Feet() int { return t.Length }

// ReadOnly implements devices.Tape.
func (t *Tape) ReadOnly() bool { return t.Locked }

// Position implements devices.Tape.
func (t *Tape) Position() int64 { return int64(t.at) }

// SetPosition implements devices.Tape.
func (t *Tape) SetPosition(offset int64) error {
	if offset < 0 || offset > int64(len(t.Records)) {
		return devices.ErrBlankTape
	}
	t.at = int(offset)
	return nil
}

// Next implements devices.Tape.
func (t *Tape) Next() ([]byte, error) { return t.pass(t.at, t.at+1, devices.ErrBlankTape) }

// Previous implements devices.Tape.
func (t *Tape) Previous() ([]byte, error) { return t.pass(t.at-1, t.at-1, devices.ErrLoadPoint) }

func (t *Tape) pass(record, to int, end error) ([]byte, error) {
	switch {
	case t.Err != nil:
		return nil, t.Err
	case record < 0 || record >= len(t.Records):
		return nil, end
	}
	t.at = to
	switch {
	case t.Records[record] == nil:
		return nil, devices.ErrTapeMark
	case t.Bad[record]:
		return t.Records[record], devices.ErrBadRecord
	}
	return t.Records[record], nil
}

// WriteRecord implements devices.Tape.
func (t *Tape) WriteRecord(p []byte) error {
	if err := t.Erase(); err != nil {
		return err
	}
	t.Records = append(t.Records, bytes.Clone(p))
	t.at++
	return nil
}

// WriteMark implements devices.Tape.
func (t *Tape) WriteMark() error { return t.WriteRecord(nil) }

// Erase implements devices.Tape.
func (t *Tape) Erase() error {
	if t.Locked {
		panic("write to a locked tape")
	}
	if t.Err == nil {
		t.Records = t.Records[:t.at]
	}
	return t.Err
}

// Clone returns a copy of the tape.
func (t *Tape) Clone() *Tape {
	c := *t
	c.Records = slices.Clone(t.Records)
	return &c
}
