// Package tape reads and writes tape images in the formats of SIMH, E11 and TPC.
//
// An image is a series of objects. Each is a record, which is its data framed by
// its length, or a tape mark, which is a length of zero and ends a file.
package tape

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/vax11/vax11/formats/disk"
)

// What a tape can meet in place of a record.
var (
	ErrMark      = errors.New("tape mark")
	ErrLoadPoint = errors.New("beginning of tape")
	ErrBlank     = errors.New("end of recorded data")
	ErrBadRecord = errors.New("bad record") // returned with the record's data
)

// Image is the bytes of a tape image. disk.Over makes one from any io.ReaderAt.
type Image interface {
	disk.Device
	Size() int64
	Truncate(size int64) error
}

// Reel is a tape and its position, which begins at the load point.
type Reel struct {
	listing
	name  string // for messages
	image Image
	next  int // the object in front of the head
	buf   []byte
}

// Open finds the format of an image, and checks it from end to end. It asks for
// less proof if the file is named as a tape is.
func Open(name string, image Image, namedAsTape bool) (*Reel, error) {
	found, err := detectFormat(image, image.Size(), namedAsTape)
	return &Reel{listing: found, name: name, image: image}, err
}

// Reload rewinds the tape, and reads again an image that has been changed from outside.
func (t *Reel) Reload() {
	t.listing, _ = t.format.read(t.image, t.image.Size()) // Warning gives any fault
	t.next = 0
}

// Format returns the name of the image's format.
func (t *Reel) Format() string { return t.format.name + " tape image" }

// Warning says where an image that is not well formed ends, or returns "".
func (t *Reel) Warning() string { return t.note }

// ReadOnly reports whether the image is locked, or has damage that a write would destroy.
func (t *Reel) ReadOnly() bool { return t.image.ReadOnly() || t.ending == damage }

// Next passes forward over one record or tape mark.
func (t *Reel) Next() ([]byte, error) {
	if t.next == len(t.objects) {
		return nil, ErrBlank
	}
	t.next++
	return t.read(t.objects[t.next-1])
}

// Previous passes backward over one record or tape mark.
func (t *Reel) Previous() ([]byte, error) {
	if t.next == 0 {
		return nil, ErrLoadPoint
	}
	t.next--
	return t.read(t.objects[t.next])
}

func (t *Reel) read(o object) ([]byte, error) {
	if o.isMark() {
		return nil, ErrMark
	}
	t.buf = slices.Grow(t.buf[:0], int(o.length()))[:o.length()]
	if _, err := t.image.ReadAt(t.buf, o.at+t.format.word); err != nil {
		return nil, err
	}
	if o.header&badRecord != 0 {
		return t.buf, ErrBadRecord
	}
	return t.buf, nil
}

// WriteRecord writes a record, and discards whatever followed.
func (t *Reel) WriteRecord(p []byte) error {
	if len(p) == 0 || len(p) > t.format.maxRecord() {
		return fmt.Errorf("%s: a %s image cannot hold a record of %d bytes", t.name, t.format.name, len(p))
	}
	return t.write(p)
}

// WriteMark writes a tape mark, and discards whatever followed.
func (t *Reel) WriteMark() error { return t.write(nil) }

func (t *Reel) write(p []byte) error {
	o := object{t.Position(), uint32(len(p))}
	if t.next == MaxRecords || o.at+t.format.span(o) > MaxSize {
		return fmt.Errorf("%s: the tape is full", t.name)
	}
	if err := t.Erase(); err != nil {
		return err
	}
	// p may be the record last read, so the frame is built after it.
	t.buf = t.format.appendRecord(t.buf, p)
	frame := t.buf[len(t.buf)-int(t.format.span(o)):]
	t.buf = t.buf[:len(t.buf)-len(frame)]
	if _, err := t.image.WriteAt(frame, o.at); err != nil {
		_ = t.image.Truncate(o.at) // half a record would spoil the image
		return err
	}
	t.objects = append(t.objects, o)
	t.next++
	return nil
}

// Erase discards everything in front of the head.
func (t *Reel) Erase() error {
	if t.ReadOnly() {
		return fmt.Errorf("%s: %w", t.name, disk.ErrWriteLocked)
	}
	if t.ending == cutRecord && t.next == len(t.objects) {
		if err := t.finishRecord(t.objects[t.next-1]); err != nil {
			return err
		}
	}
	t.ending = clean
	if at := t.Position(); at < t.image.Size() {
		if err := t.image.Truncate(at); err != nil {
			return err
		}
	}
	t.objects = t.objects[:t.next]
	return nil
}

// finishRecord completes the last record of an image that was cut short, so that more can follow it.
func (t *Reel) finishRecord(o object) error {
	data := make([]byte, o.length())
	if _, err := t.image.ReadAt(data, o.at+t.format.word); err != nil {
		return err
	}
	frame := t.format.appendRecord(nil, data)
	if t.format.trailed { // TPC cannot mark a record as bad
		binary.LittleEndian.PutUint32(frame, o.header)
		binary.LittleEndian.PutUint32(frame[len(frame)-4:], o.header)
	}
	_, err := t.image.WriteAt(frame, o.at)
	return err
}

// Position returns the offset in the image of the end of the object behind the head.
func (t *Reel) Position() int64 {
	if t.next == 0 {
		return 0
	}
	return t.end(t.objects[t.next-1])
}

func (t *Reel) end(o object) int64 { return o.at + t.format.span(o) }

// SetPosition goes to 0, or to an offset that Position gave.
func (t *Reel) SetPosition(offset int64) error {
	i, found := slices.BinarySearchFunc(t.objects, offset, func(o object, offset int64) int {
		return cmp.Compare(t.end(o), offset)
	})
	switch {
	case offset == 0:
		t.next = 0
	case found:
		t.next = i + 1
	default:
		return fmt.Errorf("%s: no record ends at offset %d", t.name, offset)
	}
	return nil
}
