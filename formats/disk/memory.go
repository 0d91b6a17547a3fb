// Package disk holds the images of disks.
package disk

import "errors"

const sectorSize = 512

// Memory is a disk that is kept in memory. Only what has been written takes any
// room, and the rest reads as zeros. The zero value is a blank disk.
type Memory struct {
	// Locked makes it read-only.
	Locked  bool
	sectors map[int64]*[sectorSize]byte
}

// InMemory returns a disk that begins with a copy of image.
func InMemory(image []byte) *Memory {
	m := new(Memory)
	_, _ = m.WriteAt(image, 0) // it is not locked
	return m
}

// ReadOnly reports whether the disk is locked.
func (m *Memory) ReadOnly() bool { return m.Locked }

var errNegative = errors.New("a negative offset")

// ReadAt implements io.ReaderAt.
func (m *Memory) ReadAt(p []byte, off int64) (n int, err error) {
	if off < 0 {
		return 0, errNegative
	}
	for clear(p); n < len(p); {
		at := off + int64(n)
		if sector := m.sectors[at/sectorSize]; sector != nil {
			copy(p[n:], sector[at%sectorSize:])
		}
		n = min(len(p), n+int(sectorSize-at%sectorSize))
	}
	return n, nil
}

// WriteAt implements io.WriterAt.
func (m *Memory) WriteAt(p []byte, off int64) (n int, err error) {
	switch {
	case off < 0:
		return 0, errNegative
	case m.Locked:
		return 0, errors.New("the disk is write-locked")
	case m.sectors == nil:
		m.sectors = map[int64]*[sectorSize]byte{}
	}
	for n < len(p) {
		at := off + int64(n)
		if m.sectors[at/sectorSize] == nil {
			m.sectors[at/sectorSize] = new([sectorSize]byte)
		}
		n += copy(m.sectors[at/sectorSize][at%sectorSize:], p[n:])
	}
	return n, nil
}
