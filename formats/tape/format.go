package tape

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
)

// Limits on a tape image. A reel holds under 200 MB, and no drive here can
// write a record of more than 64 KB.
const (
	MaxRecord  = 1 << 20
	MaxRecords = 1 << 21 // tape marks included
	MaxSize    = 4 << 30
)

// Lengths with a meaning of their own. A length of zero is a tape mark.
const (
	endOfMedium = 0xFFFFFFFF
	eraseGap    = 0xFFFFFFFE
	halfGap     = 0xFFFEFFFF // the half of a gap that is left when a record overwrites the other half
	tpcEnd      = 0xFFFF     // ends a TPC image, unless a record of that length follows
	badRecord   = 1 << 31
)

// format is a way of framing records.
type format struct {
	name    string
	word    int64 // bytes in a length, which is little-endian
	padded  bool  // a record of odd length is followed by one more byte
	trailed bool  // the length stands after the data too
}

var (
	simhFormat = &format{name: "SIMH", word: 4, padded: true, trailed: true}
	e11Format  = &format{name: "E11", word: 4, trailed: true}
	tpcFormat  = &format{name: "TPC", word: 2, padded: true}
)

// object is a record or a tape mark.
type object struct {
	at     int64  // where its length is
	header uint32 // that length, with badRecord
}

func (o object) isMark() bool  { return o.header == 0 }
func (o object) length() int64 { return int64(o.header &^ badRecord) }

// span returns the bytes that o takes in the image.
func (f *format) span(o object) int64 {
	n := f.word + o.length()
	if f.padded {
		n += n & 1
	}
	if f.trailed && !o.isMark() {
		n += f.word
	}
	return n
}

// appendRecord frames a record, or a tape mark if p is empty.
func (f *format) appendRecord(b, p []byte) []byte {
	var length [4]byte
	binary.LittleEndian.PutUint32(length[:], uint32(len(p)))
	b = append(append(b, length[:f.word]...), p...)
	if f.padded && len(p)%2 == 1 {
		b = append(b, 0)
	}
	if f.trailed && len(p) > 0 {
		b = append(b, length[:f.word]...)
	}
	return b
}

func (f *format) maxRecord() int { return int(min(MaxRecord, int64(1)<<(8*f.word)-1)) }

// fault is an object that makes no sense, and why.
type fault struct {
	object
	err error
}

func (f *fault) Error() string { return fmt.Sprintf("at offset %d: %v", f.at, f.err) }
func (f *fault) Unwrap() error { return f.err }

var (
	errCut     = errors.New("the file ends inside a record")
	errLengths = errors.New("a record has the length")
	errTooMany = fmt.Errorf("more than the limit of %d records", MaxRecords)
)

// scan checks an image and lists what is on it, up to the first fault.
func (f *format) scan(image io.ReaderAt, size int64) ([]object, *fault) {
	var objects []object
	r := bufio.NewReaderSize(io.NewSectionReader(image, 0, size), 64<<10)
	for at := int64(0); at < size; {
		header, err := f.peekLength(r)
		step := f.word
		switch o := (object{at, header}); {
		case err != nil:
		case header == endOfMedium, f == tpcFormat && header == tpcEnd && at+f.span(o) > size:
			return objects, nil
		case header == eraseGap:
			_, err = r.Discard(int(step))
		case header == halfGap:
			step = 2
			_, err = r.Discard(int(step))
		case len(objects) == MaxRecords:
			err = errTooMany
		default:
			if step, err = f.span(o), f.pass(r, o); err == nil {
				objects = append(objects, o)
			}
		}
		if errors.Is(err, io.EOF) {
			err = errCut
		}
		if err != nil {
			return objects, &fault{object{at, header}, err}
		}
		at += step
	}
	return objects, nil
}

func (f *format) peekLength(r *bufio.Reader) (uint32, error) {
	var length [4]byte
	p, err := r.Peek(int(f.word))
	copy(length[:], p)
	return binary.LittleEndian.Uint32(length[:]), err
}

// pass reads over o, and checks that it ends as it began.
func (f *format) pass(r *bufio.Reader, o object) error {
	if o.length() > MaxRecord {
		return fmt.Errorf("a record of %d bytes, and the limit is %d", o.length(), MaxRecord)
	}
	rest := f.span(o)
	if f.trailed && !o.isMark() {
		if _, err := r.Discard(int(rest - f.word)); err != nil {
			return err
		}
		after, err := f.peekLength(r)
		if err != nil {
			return err
		}
		if after != o.header {
			return fmt.Errorf("%w %d before it and %d after it", errLengths, o.header, after)
		}
		rest = f.word
	}
	_, err := r.Discard(int(rest))
	return err
}

// BeginsWithRecord reports whether the start of a file is that of a SIMH or E11 image.
func BeginsWithRecord(head []byte) bool {
	return slices.ContainsFunc([]*format{simhFormat, e11Format}, func(f *format) bool {
		r, stop := f.read(bytes.NewReader(head), int64(len(head))) // head may end inside a record
		return len(r.objects) > 0 && !r.objects[0].isMark() && r.hasRecord(stop, 0)
	})
}
