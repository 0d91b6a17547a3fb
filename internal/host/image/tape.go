package image

import (
	"archive/tar"
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"

	"github.com/vax11/vax11/devices"
)

// Tape is a reel and its position. It implements devices.Tape.
type Tape struct {
	medium
	reel
	source string // what the image was made from, if it is not the user's file
	output bool   // it is a new file, written although other writes are scratch
	next   int    // the object in front of the head
	buf    []byte
}

// OpenTape mounts a tape image, a tar archive or a folder, at the load point.
// A tape that holds data is write-locked unless opt.Writable is set.
func OpenTape(path string, opt Options) (*Tape, error) {
	t, err := openTape(path, opt)
	return t, about(path, err)
}

func openTape(path string, opt Options) (*Tape, error) {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) && opt.Writable && !opt.ReadOnly {
		return blankTape(path, opt)
	} else if err != nil {
		return nil, err
	}
	source, convert, err := tapeSource(path, info, opt)
	if err != nil {
		return nil, err
	}
	if convert != nil && opt.Writable && opt.changesFile() {
		return nil, fmt.Errorf("a %s can only be read as a tape; rw needs a plain tape image", source)
	}
	if !opt.Writable && (convert != nil || info.Size() > 0) {
		opt.ReadOnly = true
	}

	var host *hostFile
	if convert != nil {
		host, err = writeTemporary(convert)
	} else {
		host, err = openHost(path, opt.changesFile())
	}
	if err != nil {
		return nil, err
	}
	t := &Tape{medium: newMedium(path, host, opt), source: source}
	t.unchecked = info.IsDir()
	if convert != nil && !info.IsDir() {
		host.holdSource(path)
	}
	if err = refuseContainer(host, host.size); err == nil {
		t.reel, err = detectFormat(host, host.size, namedAsTape(path))
	}
	if err != nil {
		return nil, errors.Join(err, host.Close())
	}
	if t.ending != sound {
		opt.notify("%s: %s", path, t.note)
	}
	t.opt.ReadOnly = t.opt.ReadOnly || t.ending == damage
	return t, nil
}

func blankTape(path string, opt Options) (*Tape, error) {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return nil, err
	}
	if err := f.Close(); err != nil {
		return nil, err
	}
	output := opt.Scratch
	opt.Scratch = false
	t, err := openTape(path, opt)
	if err == nil && output {
		t.output = true
		opt.notify("%s is a new tape, so it is kept although other writes are scratch", path)
	}
	return t, err
}

// Format says what kind of file the tape is.
func (t *Tape) Format() string { return cmp.Or(t.source, t.format.name+" tape image") }

// Next passes forward over one record or tape mark.
func (t *Tape) Next() ([]byte, error) {
	if t.next == len(t.objects) {
		return nil, devices.ErrBlankTape
	}
	t.next++
	return t.read(t.objects[t.next-1])
}

// Previous passes backward over one record or tape mark.
func (t *Tape) Previous() ([]byte, error) {
	if t.next == 0 {
		return nil, devices.ErrLoadPoint
	}
	t.next--
	return t.read(t.objects[t.next])
}

func (t *Tape) read(o object) ([]byte, error) {
	if o.isMark() {
		return nil, devices.ErrTapeMark
	}
	t.buf = slices.Grow(t.buf[:0], int(o.length()))[:o.length()]
	if _, err := t.readAt(t.buf, o.at+t.format.word); err != nil {
		return nil, err
	}
	if o.header&badRecord != 0 {
		return t.buf, devices.ErrBadRecord
	}
	return t.buf, nil
}

// WriteRecord writes a record, and discards whatever followed.
func (t *Tape) WriteRecord(p []byte) error {
	if len(p) == 0 || len(p) > t.format.maxRecord() {
		return fmt.Errorf("%s: a %s image cannot hold a record of %d bytes", t.name, t.format.name, len(p))
	}
	return t.write(p)
}

// WriteMark writes a tape mark, and discards whatever followed.
func (t *Tape) WriteMark() error { return t.write(nil) }

func (t *Tape) write(p []byte) error {
	o := object{t.Position(), uint32(len(p))}
	if t.next == MaxRecords || o.at+t.format.span(o) > maxTapeSize {
		return fmt.Errorf("%s: the tape is full", t.name)
	}
	if err := t.Erase(); err != nil {
		return err
	}
	// p may be the record last read, so the frame is built after it.
	t.buf = t.format.appendRecord(t.buf, p)
	frame := t.buf[len(t.buf)-int(t.format.span(o)):]
	t.buf = t.buf[:len(t.buf)-len(frame)]
	if _, err := t.writeAt(frame, o.at); err != nil {
		_ = t.store().Truncate(o.at) // half a record would spoil the image
		return err
	}
	t.objects = append(t.objects, o)
	t.next++
	return nil
}

// Erase discards everything in front of the head.
func (t *Tape) Erase() error {
	if t.ReadOnly() {
		return about(t.name, ErrWriteLocked)
	}
	if t.ending == cutRecord && t.next == len(t.objects) {
		if err := t.finishRecord(t.objects[t.next-1]); err != nil {
			return err
		}
	}
	t.ending = sound
	if at := t.Position(); at < t.Size() {
		if err := t.store().Truncate(at); err != nil {
			return about(t.name, err)
		}
	}
	t.objects = t.objects[:t.next]
	return nil
}

// finishRecord frames what there is of a cut record, so that more can follow it.
func (t *Tape) finishRecord(o object) error {
	data := make([]byte, o.length())
	if _, err := t.readAt(data, o.at+t.format.word); err != nil {
		return err
	}
	frame := t.format.appendRecord(nil, data)
	if t.format.trailed { // TPC cannot mark a record as bad
		binary.LittleEndian.PutUint32(frame, o.header)
		binary.LittleEndian.PutUint32(frame[len(frame)-4:], o.header)
	}
	_, err := t.writeAt(frame, o.at)
	return err
}

// Position returns the offset in the image of the end of the object behind the head.
func (t *Tape) Position() int64 {
	if t.next == 0 {
		return 0
	}
	return t.end(t.objects[t.next-1])
}

func (t *Tape) end(o object) int64 { return o.at + t.format.span(o) }

// SetPosition goes to 0, or to an offset that Position gave.
func (t *Tape) SetPosition(offset int64) error {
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

// Snapshot is as for a disk. A folder may change before a resume, unless the
// guest is part of the way through it.
func (t *Tape) Snapshot() (State, error) {
	s, err := t.medium.Snapshot()
	switch {
	case err != nil:
		return s, err
	case t.output:
		err = t.addOutput(&s)
	case t.unchecked && s.Scratch == nil && t.next > 0 && t.next < t.Files()[0].Records:
		s.Digest, err = t.folderDigest()
	}
	return s, about(t.name, err)
}

// folderDigest stands for the names and contents in a folder's archive, and not the times.
func (t *Tape) folderDigest() (Digest, error) {
	sum := sha256.New()
	for r := tar.NewReader(t.Reader(t.Files()[0])); ; {
		h, err := r.Next()
		if errors.Is(err, io.EOF) {
			return Digest(sum.Sum(nil)), nil
		} else if err != nil {
			return Digest{}, err
		}
		fmt.Fprintf(sum, "%q %q %d\n", h.Name, h.Linkname, h.Size)
		if _, err := io.Copy(sum, r); err != nil {
			return Digest{}, err
		}
	}
}

// Restore is as for a disk, and leaves the tape at the load point: its
// position is the drive's to restore.
func (t *Tape) Restore(s State) error {
	if t.unchecked && s.Digest != (Digest{}) {
		if digest, err := t.folderDigest(); err != nil || digest != s.Digest {
			return fmt.Errorf("%s %w, while the guest was reading it", t.name, ErrChanged)
		}
	}
	var err error
	if t.savedAsOutput(s) {
		err = about(t.name, t.restoreOutput(s))
	} else {
		err = t.medium.Restore(s)
	}
	if err != nil {
		return err
	}
	t.next = 0
	if s.Scratch == nil && t.scratch == nil {
		return nil
	}
	t.reel, _ = t.format.read(t.store(), t.Size()) // a fault was reported when it was opened
	return nil
}
