// Package snapshot reads and writes the file that holds a saved machine.
//
// A snapshot is a set of named sections, one for each part. Each has a version
// of its own, so adding a part or changing one spoils no old snapshot.
//
// The file is Magic, the format's version as a little-endian longword, a gob of
// the sections, and a CRC-32 of everything before it. A section's data is a gob too.
package snapshot

import (
	"bytes"
	"encoding/binary"
	"encoding/gob"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
)

const (
	// Magic is how every snapshot begins.
	Magic = "vax11 snapshot\n"
	// MaxSize allows for the most memory and a few disks full of scratch writes.
	MaxSize = 1 << 30

	formatVersion = 2
	headerSize    = len(Magic) + 4
)

// ErrNoSection means that a snapshot has no section of some name.
var ErrNoSection = errors.New("the snapshot does not have it")

var errTooLarge = fmt.Errorf("it is larger than a snapshot's limit of %dM", MaxSize>>20)

// File is a snapshot in memory. The zero value is an empty one.
type File struct{ sections []section }

type section struct {
	Name    string
	Version int
	Data    []byte
}

// Read reads a snapshot of any version that has been released.
func Read(r io.Reader) (*File, error) {
	data, err := io.ReadAll(io.LimitReader(r, MaxSize+1))
	switch {
	case err != nil:
		return nil, err
	case !bytes.HasPrefix(data, []byte(Magic)):
		return nil, errors.New("it is not a snapshot, or must be unpacked first")
	case len(data) > MaxSize:
		return nil, errTooLarge
	case len(data) < headerSize+crc32.Size:
		return nil, errors.New("it has been cut short")
	}
	f, end := new(File), len(data)-crc32.Size
	switch version := binary.LittleEndian.Uint32(data[len(Magic):]); {
	case version < 1 || version > formatVersion:
		return nil, fmt.Errorf("its format is version %d, and this program reads up to version %d", version, formatVersion)
	case crc32.ChecksumIEEE(data[:end]) != binary.LittleEndian.Uint32(data[end:]):
		return nil, errors.New("its checksum is wrong: it is damaged or has been cut short")
	case version == 1:
		f.sections, err = splitVersion1(data[headerSize:end])
	default:
		f.sections, err = decode[[]section](data[headerSize:end])
	}
	return f, err
}

// Write writes the snapshot.
func (f *File) Write(w io.Writer) error {
	data := bytes.NewBuffer(binary.LittleEndian.AppendUint32([]byte(Magic), formatVersion))
	if err := gob.NewEncoder(data).Encode(f.sections); err != nil {
		return err
	}
	if data.Len()+crc32.Size > MaxSize {
		return errTooLarge
	}
	_, err := w.Write(binary.LittleEndian.AppendUint32(data.Bytes(), crc32.ChecksumIEEE(data.Bytes())))
	return err
}

// Save adds a section that holds a part's present state.
func (f *File) Save(name string, s State) error {
	data, err := s.save()
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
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
