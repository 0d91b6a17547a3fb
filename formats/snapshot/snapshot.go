// Package snapshot reads and writes the file that holds a saved machine.
//
// A snapshot is a set of named sections, one for each part. Each has a version
// of its own, so adding a part or changing one spoils no old snapshot.
//
// The file is Magic, the format's version as a little-endian longword, the
// contents of disks and tapes, a gob of the sections, that gob's length as a
// longword, and a CRC-32 of everything before it. A section's data is a gob too.
// Versions 1 and 2 have neither the contents nor the length.
package snapshot

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"hash"
	"hash/crc32"
	"io"
	"slices"
)

const (
	// Magic is how every snapshot begins.
	Magic = "vax11 snapshot\n"
	// MaxSize allows for every drive to be full of data that does not compress.
	MaxSize = 64 << 30
	// maxInMemory limits the sections, which are read whole. The contents never are.
	maxInMemory = 1 << 30

	formatVersion = 3
	headerSize    = len(Magic) + 4
	lengthSize    = 4
)

// ErrNoSection means that a snapshot has no section of some name.
var ErrNoSection = errors.New("the snapshot does not have it")

var (
	errTooLarge      = fmt.Errorf("it is larger than a snapshot's limit of %dG", MaxSize>>30)
	errStateTooLarge = fmt.Errorf("it needs more than a snapshot's limit of %dG of memory", maxInMemory>>30)
)

// File is a snapshot. The zero value is an empty one.
type File struct {
	sections []section
	contents *io.SectionReader // nil unless it was read from a file that can have some
}

type section struct {
	Name    string
	Version int
	Data    []byte
}

// Read reads a whole snapshot into memory.
func Read(r io.Reader) (*File, error) {
	data, err := io.ReadAll(io.LimitReader(r, maxInMemory+1))
	if err != nil {
		return nil, err
	} else if len(data) > maxInMemory {
		return nil, errStateTooLarge
	}
	return Open(bytes.NewReader(data), int64(len(data)))
}

// Open checks a snapshot of any version that has been released, and reads its
// sections. The contents are read from r when they are wanted.
func Open(r io.ReaderAt, size int64) (*File, error) {
	version, err := check(r, size)
	if err != nil {
		return nil, err
	}
	f, start, end := new(File), int64(headerSize), size-crc32.Size
	if version > 2 {
		end -= lengthSize
		length, err := longwordAt(r, end)
		if start = end - int64(length); err != nil || start < int64(headerSize) {
			return nil, cmp.Or(err, io.ErrUnexpectedEOF)
		}
		f.contents = io.NewSectionReader(r, int64(headerSize), start-int64(headerSize))
	}
	if end-start > maxInMemory {
		return nil, errStateTooLarge
	}
	data := make([]byte, end-start)
	if _, err := r.ReadAt(data, start); err != nil {
		return nil, err
	}
	if version == 1 {
		f.sections, err = splitVersion1(data)
	} else {
		f.sections, err = decode[[]section](data)
	}
	return f, err
}

// check returns the version of a snapshot that is whole.
func check(r io.ReaderAt, size int64) (version uint32, err error) {
	header := make([]byte, headerSize)
	_, err = r.ReadAt(header, 0)
	switch version = binary.LittleEndian.Uint32(header[len(Magic):]); {
	case err != nil && !errors.Is(err, io.EOF):
		return 0, err
	case !bytes.HasPrefix(header, []byte(Magic)):
		return 0, errors.New("it is not a snapshot, or must be unpacked first")
	case size > MaxSize:
		return 0, errTooLarge
	case size < int64(headerSize+crc32.Size):
		return 0, errors.New("it has been cut short")
	case version < 1 || version > formatVersion:
		return 0, fmt.Errorf("its format is version %d, and this program reads up to version %d", version, formatVersion)
	case version < 3 && size > maxInMemory:
		return 0, errStateTooLarge
	}
	sum := crc32.NewIEEE()
	_, copyErr := io.Copy(sum, io.NewSectionReader(r, 0, size-crc32.Size))
	want, err := longwordAt(r, size-crc32.Size)
	if err = cmp.Or(copyErr, err); err == nil && sum.Sum32() != want {
		err = errors.New("its checksum is wrong: it is damaged or has been cut short")
	}
	return version, err
}

func longwordAt(r io.ReaderAt, offset int64) (v uint32, err error) {
	err = binary.Read(io.NewSectionReader(r, offset, 4), binary.LittleEndian, &v)
	return v, err
}

// Writer writes a snapshot as a stream: first any contents, and then the sections.
type Writer struct {
	out    *bufio.Writer // keeps its first error for Finish
	size   int64
	crc    uint32
	mac    hash.Hash // nil unless it is to be signed
	packed []byte
}

// NewWriter begins a snapshot, which is signed unless the key is nil.
func NewWriter(out io.Writer, key Key) *Writer {
	w := &Writer{out: bufio.NewWriterSize(out, 4*ChunkSize)}
	_, _ = w.Write(binary.LittleEndian.AppendUint32([]byte(Magic), formatVersion))
	if key != nil {
		w.mac = key.newMAC()
	}
	return w
}

// Write adds bytes to the file as they are.
func (w *Writer) Write(p []byte) (int, error) {
	if w.size += int64(len(p)); w.size > MaxSize {
		return 0, errTooLarge
	}
	w.crc = crc32.Update(w.crc, crc32.IEEETable, p)
	if w.mac != nil {
		w.mac.Write(p)
	}
	return w.out.Write(p)
}

// Finish ends the snapshot with the sections of f.
func (w *Writer) Finish(f *File) error {
	sections := f.unsigned()
	if w.mac != nil {
		sections = append(sections, section{signatureSection, 1, sum(w.mac, sections)})
		w.mac = nil
	}
	data, err := encode(sections)
	if err != nil {
		return err
	} else if len(data) > maxInMemory {
		return errStateTooLarge
	}
	if _, err := w.Write(binary.LittleEndian.AppendUint32(data, uint32(len(data)))); err != nil {
		return err
	}
	_, err = w.Write(binary.LittleEndian.AppendUint32(nil, w.crc))
	return cmp.Or(err, w.out.Flush())
}

// Write writes the snapshot, with any contents that it was opened with.
func (f *File) Write(out io.Writer) error { return f.WriteSigned(out, nil) }

// WriteSigned is Write with a signature, unless the key is nil.
func (f *File) WriteSigned(out io.Writer, key Key) error {
	w := NewWriter(out, key)
	if f.contents != nil {
		if _, err := io.Copy(w, io.NewSectionReader(f.contents, 0, f.contents.Size())); err != nil {
			return err
		}
	}
	return w.Finish(f)
}

// Save adds or replaces a section that holds a part's present state.
func (f *File) Save(name string, s State) error {
	data, err := s.save()
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	f.sections = slices.DeleteFunc(f.sections, func(old section) bool { return old.Name == name })
	f.sections = append(f.sections, section{name, s.Version(), data})
	return nil
}

// Restore gives a part the state in a section, upgraded if it is old.
func (f *File) Restore(name string, s State) error {
	err := ErrNoSection
	if i := slices.IndexFunc(f.sections, func(s section) bool { return s.Name == name }); i >= 0 {
		err = s.restore(f.sections[i])
	}
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}
