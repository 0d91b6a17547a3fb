package image

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"

	"github.com/vax11/vax11/devices"
	"github.com/vax11/vax11/formats/unixfs"
)

// TapeEntry describes what lies between two tape marks.
type TapeEntry struct {
	Records, Bad      int
	Smallest, Largest int64 // of its records
	Bytes             int64
	first             int // its first object
}

// Files lists a tape's files. The empty ones that its final marks make are left
// out, but not those that have data after them.
func (t *Tape) Files() []TapeEntry {
	files := []TapeEntry{{}}
	for i, o := range t.objects {
		f := &files[len(files)-1]
		if o.isMark() {
			files = append(files, TapeEntry{first: i + 1})
			continue
		}
		if f.Records++; f.Records == 1 {
			f.Smallest = o.length()
		}
		f.Smallest, f.Largest = min(f.Smallest, o.length()), max(f.Largest, o.length())
		f.Bytes += o.length()
		if o.header&badRecord != 0 {
			f.Bad++
		}
	}
	for len(files) > 0 && files[len(files)-1].Records == 0 {
		files = files[:len(files)-1]
	}
	return files
}

// Reader returns the records of one of Files, end to end, bad ones included.
// It does not move the tape.
func (t *Tape) Reader(f TapeEntry) io.Reader {
	return &recordReader{tape: t, objects: t.objects[f.first:][:f.Records]}
}

type recordReader struct {
	tape    *Tape
	objects []object
	done    int64 // of the first object
}

func (r *recordReader) Read(p []byte) (int, error) {
	if len(r.objects) == 0 {
		return 0, io.EOF
	}
	o := r.objects[0]
	n, err := r.tape.readAt(p[:within(len(p), r.done, o.length())], o.at+r.tape.format.word+r.done)
	if r.done += int64(n); r.done == o.length() {
		r.objects, r.done = r.objects[1:], 0
	}
	return n, err
}

// Content guesses what one of Files holds, or returns "".
func (t *Tape) Content(f TapeEntry) string {
	head := make([]byte, min(f.Bytes, 1<<20))
	_, _ = fill(t.Reader(f), head) // what cannot be read is not recognised
	// dump's header has its magic number at 24 since 4.2BSD, and at 20 before.
	const oldDump, newDump = 60011, 60012
	if isTar(head) {
		return "tar archive"
	}
	if len(head) >= 28 && (binary.LittleEndian.Uint32(head[24:]) == newDump || binary.LittleEndian.Uint32(head[20:]) == oldDump) {
		return "dump"
	}
	if root, err := unixfs.Open(bytes.NewReader(head)); err == nil {
		return root.Format().String() + " file system"
	}
	if _, err := unixfs.OpenTP(head); !errors.Is(err, unixfs.ErrNoTP) {
		return "tp archive"
	}
	return ""
}

var (
	_ devices.Disk = (*Disk)(nil)
	_ devices.Disk = (*Floppy)(nil)
	_ devices.Tape = (*Tape)(nil)
)
