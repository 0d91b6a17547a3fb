package rt11

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"testing/fstest"
	"time"

	"github.com/vax11/vax11/formats/disk"
)

// The directory is a chain of two-block segments. Each has a header and then an
// entry for each run of blocks in turn, used or not: a file is contiguous.
const (
	firstSegment = 6 // its block
	segmentSize  = 2 * blockSize
	maxSegments  = 31
	headerSize   = 10
	entrySize    = 14

	statusTentative = 0o400
	statusEmpty     = 0o1000
	statusPermanent = 0o2000
	statusEnd       = 0o4000
)

// Errors that callers may want to tell apart.
var (
	ErrNoVolume = errors.New("the floppy has no RT-11 directory")
	ErrFull     = errors.New("no room on the floppy")
	ErrName     = errors.New("an RT-11 name is up to six letters, digits or $, a dot and up to three more")
)

var le = binary.LittleEndian

type entry struct {
	status        uint16
	name          name
	start, length int // in blocks
	date          uint16
	extra         []byte
}

type directory struct {
	segments, extra int // extra is the bytes added to each entry
	entries         []entry
}

// Volume is the files on a floppy. It implements fs.FS, with names in any case.
// A file is whole blocks, so text ends in NULs.
//
// Nothing is remembered between calls, since the guest may write the floppy too.
type Volume struct{ blocks disk.Device }

// Open returns the volume on a floppy that is in physical order.
func Open(floppy disk.Device) *Volume { return &Volume{asBlocks(floppy)} }

func (v *Volume) readDirectory() (*directory, error) {
	d := new(directory)
	segment := make([]byte, segmentSize)
	for next, count := 1, 0; next != 0; count++ {
		if _, err := v.blocks.ReadAt(segment, segmentOffset(next)); err != nil {
			return nil, err
		}
		word := func(n int) int { return int(le.Uint16(segment[2*n:])) }
		if count == 0 {
			d.segments, d.extra = word(0), word(3)
		}
		if next = word(1); d.segments > maxSegments || count >= d.segments || next > d.segments || d.extra%2 != 0 || d.extra > blockSize {
			return nil, ErrNoVolume
		}
		if err := d.readEntries(segment[headerSize:], word(4)); err != nil {
			return nil, err
		}
	}
	return d, nil
}

func segmentOffset(n int) int64 { return firstSegment*blockSize + int64(n-1)*segmentSize }

func (d *directory) readEntries(b []byte, start int) error {
	if start < firstSegment+2*d.segments {
		return ErrNoVolume
	}
	for ; len(b) >= 2; b = b[entrySize+d.extra:] {
		e := entry{status: le.Uint16(b), start: start}
		if e.status&statusEnd != 0 {
			return nil
		}
		if len(b) < entrySize+d.extra || e.status&(statusTentative|statusEmpty|statusPermanent) == 0 {
			break
		}
		e.name = name{le.Uint16(b[2:]), le.Uint16(b[4:]), le.Uint16(b[6:])}
		e.length, e.date = int(le.Uint16(b[8:])), le.Uint16(b[12:])
		e.extra = slices.Clone(b[entrySize:][:d.extra])
		if n := len(d.entries); n > 0 && start < d.entries[n-1].start+d.entries[n-1].length {
			break
		}
		if start += e.length; start > blocks && e.status&statusPermanent != 0 {
			break
		}
		d.entries = append(d.entries, e)
	}
	return ErrNoVolume
}

func (v *Volume) writeDirectory(d *directory) error {
	// Each segment keeps room for its end mark, which BSD's arff takes for a whole entry.
	perSegment := (segmentSize-headerSize)/(entrySize+d.extra) - 1
	var segments [][]entry
	for i, e := range d.entries {
		n := len(segments) - 1
		if i == 0 || len(segments[n]) >= perSegment || e.start != d.entries[i-1].start+d.entries[i-1].length {
			segments, n = append(segments, nil), n+1
		}
		segments[n] = append(segments[n], e)
	}
	if len(segments) > d.segments || perSegment < 1 {
		return ErrFull
	}
	var b []byte
	for i, entries := range segments {
		b = appendWords(b, d.segments, (i+2)%(len(segments)+1), len(segments), d.extra, entries[0].start)
		for _, e := range entries {
			b = appendWords(b, int(e.status), int(e.name[0]), int(e.name[1]), int(e.name[2]), e.length, 0, int(e.date))
			b = append(append(b, e.extra...), make([]byte, d.extra-len(e.extra))...)
		}
		b = appendWords(b, statusEnd)
		b = append(b, make([]byte, (i+1)*segmentSize-len(b))...)
	}
	_, err := v.blocks.WriteAt(b, segmentOffset(1))
	return err
}

func appendWords(b []byte, words ...int) []byte {
	for _, w := range words {
		b = le.AppendUint16(b, uint16(w))
	}
	return b
}

// Open implements fs.FS.
func (v *Volume) Open(fileName string) (fs.File, error) {
	files, err := v.files(fileName)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: fileName, Err: err}
	}
	if n, err := parseName(fileName); err == nil {
		fileName = n.String()
	}
	return files.Open(fileName)
}

// files reads the file of that name, or every file if the name is ".".
func (v *Volume) files(only string) (fstest.MapFS, error) {
	d, err := v.readDirectory()
	if err != nil {
		return nil, err
	}
	wanted, _ := parseName(only)
	files := fstest.MapFS{}
	for _, e := range d.entries {
		if e.status&statusPermanent == 0 || only != "." && e.name != wanted {
			continue
		}
		if _, err := parseName(e.name.String()); err != nil {
			continue // no command could name it
		}
		data := make([]byte, e.length*blockSize)
		if _, err := v.blocks.ReadAt(data, int64(e.start)*blockSize); err != nil {
			return nil, err
		}
		files[e.name.String()] = &fstest.MapFile{Data: data, Mode: 0o644, ModTime: decodeDate(e.date)}
	}
	return files, nil
}

// decodeDate reads a month, a day and a year from 1972; the top bits count 32 years.
func decodeDate(w uint16) time.Time {
	if w == 0 {
		return time.Time{}
	}
	return time.Date(1972+int(w&31+w>>14<<5), time.Month(w>>10&15), int(w>>5&31), 0, 0, 0, 0, time.UTC)
}

// WriteFile makes or replaces a file, with no date.
func (v *Volume) WriteFile(fileName string, data []byte) error {
	if err := v.writeFile(fileName, data); err != nil {
		return fmt.Errorf("%s: %w", fileName, err)
	}
	return nil
}

func (v *Volume) writeFile(fileName string, data []byte) error {
	n, err := parseName(fileName)
	if err != nil {
		return err
	}
	d, err := v.readDirectory()
	if err != nil {
		return err
	}
	length := (len(data) + blockSize - 1) / blockSize
	// The old file's blocks are not used again until the new one is in place.
	i := slices.IndexFunc(d.entries, func(e entry) bool {
		return e.status&statusEmpty != 0 && e.status&statusPermanent == 0 && e.length >= length && e.start+length <= blocks
	})
	if i < 0 {
		return ErrFull
	}
	file := entry{status: statusPermanent, name: n, start: d.entries[i].start, length: length}
	d.entries[i].start, d.entries[i].length = file.start+length, d.entries[i].length-length
	d.remove(n)
	i = slices.IndexFunc(d.entries, func(e entry) bool { return e.start >= file.start+length })
	d.entries = slices.Insert(d.entries, i, file)
	d.joinEmpty()

	padded := append(slices.Clone(data), make([]byte, length*blockSize-len(data))...)
	if _, err := v.blocks.WriteAt(padded, int64(file.start)*blockSize); err != nil {
		return err
	}
	return v.writeDirectory(d)
}

func (d *directory) remove(n name) {
	for i, e := range d.entries {
		if e.status&statusPermanent != 0 && e.name == n {
			d.entries[i].status = statusEmpty
		}
	}
}

func (d *directory) joinEmpty() {
	for i := len(d.entries) - 1; i > 0; i-- {
		a, b := &d.entries[i-1], d.entries[i]
		if a.status == statusEmpty && b.status == statusEmpty && a.start+a.length == b.start && b.start+b.length <= blocks {
			a.length += b.length
			d.entries = slices.Delete(d.entries, i, i+1)
		}
	}
}

// name is nine characters in Radix-50, three to a word.
type name [3]uint16

const radix50 = " ABCDEFGHIJKLMNOPQRSTUVWXYZ$.%0123456789"

func parseName(s string) (n name, err error) {
	base, ext, _ := strings.Cut(strings.ToUpper(s), ".")
	if base == "" || len(base) > 6 || len(ext) > 3 || strings.ContainsAny(base+ext, " .%") {
		return n, ErrName
	}
	for i, c := range fmt.Sprintf("%-6s%-3s", base, ext) {
		code := strings.IndexRune(radix50, c)
		if code < 0 {
			return name{}, ErrName
		}
		n[i/3] = n[i/3]*40 + uint16(code)
	}
	return n, nil
}

func (n name) String() string {
	var text []byte
	for _, w := range n {
		text = append(text, radix50[w/1600%40], radix50[w/40%40], radix50[w%40])
	}
	base, ext := strings.TrimRight(string(text[:6]), " "), strings.TrimRight(string(text[6:]), " ")
	return strings.TrimSuffix(base+"."+ext, ".")
}

// AddFolder copies the plain files at the top of a folder, but for hidden ones.
// It leaves off those whose names RT-11 cannot hold, and returns those names.
func (v *Volume) AddFolder(folder fs.FS) (leftOff []string, err error) {
	entries, err := fs.ReadDir(folder, ".")
	for _, entry := range entries {
		name := entry.Name()
		info, err := fs.Stat(folder, name)
		if err != nil || !info.Mode().IsRegular() || name[0] == '.' {
			continue
		}
		if _, err := parseName(name); err != nil {
			leftOff = append(leftOff, name)
			continue
		}
		if _, err := fs.Stat(v, name); err == nil {
			return nil, fmt.Errorf("two files would both be %s on the floppy", strings.ToUpper(name))
		}
		if info.Size() > Size {
			return nil, fmt.Errorf("%s: %w", name, ErrFull)
		}
		data, err := fs.ReadFile(folder, name)
		if err == nil {
			err = v.writeFile(name, data)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	return leftOff, err
}
