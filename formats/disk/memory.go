// Package disk has the types of disk, a disk that is kept in memory, and the
// trailer that SIMH adds to an image.
package disk

import (
	"errors"
	"io"
	"maps"
	"slices"
)

// Device is a disk's bytes. Reading past what has been written gives zeros.
type Device interface {
	io.ReaderAt
	io.WriterAt
	ReadOnly() bool
}

// Errors of a Device.
var (
	ErrWriteLocked = errors.New("write-locked")
	ErrOffset      = errors.New("negative offset")
)

// PageSize is the unit in which a Memory keeps what is written to it.
const PageSize = 4096

// Memory is a Device that keeps its writes in memory. Only what has been written
// takes any room. The zero value is a blank disk.
type Memory struct {
	// Locked makes it read-only.
	Locked  bool
	base    io.ReaderAt
	visible int64 // how much of base shows through; a tape can be cut short
	size    int64
	pages   map[int64]*[PageSize]byte
}

// InMemory returns a disk that begins with a copy of image.
func InMemory(image []byte) *Memory {
	m := new(Memory)
	_, _ = m.WriteAt(image, 0) // it is not locked
	return m
}

// Over returns a disk that begins as the first size bytes of base, which it never changes.
func Over(base io.ReaderAt, size int64) *Memory {
	return &Memory{base: base, visible: size, size: size}
}

// ReadOnly reports whether the disk is locked.
func (m *Memory) ReadOnly() bool { return m.Locked }

// Size returns the length that a file with the same contents would have.
func (m *Memory) Size() int64 { return m.size }

// Pages returns the numbers of the pages that have been written, in order.
func (m *Memory) Pages() []int64 { return slices.Sorted(maps.Keys(m.pages)) }

func (m *Memory) readBase(p []byte, off int64) error {
	n := max(0, min(int64(len(p)), m.visible-off))
	clear(p[n:])
	if n == 0 {
		return nil
	}
	if read, err := m.base.ReadAt(p[:n], off); int64(read) < n {
		return err
	}
	return nil
}

// ReadAt implements io.ReaderAt.
func (m *Memory) ReadAt(p []byte, off int64) (int, error) {
	if off < 0 {
		return 0, ErrOffset
	}
	for rest, filled := p, false; len(rest) > 0; {
		n := min(len(rest), PageSize-int(off%PageSize))
		if page := m.pages[off/PageSize]; page != nil {
			copy(rest, page[off%PageSize:])
		} else if !filled {
			// One read serves this gap and every later one.
			if err := m.readBase(rest, off); err != nil {
				return 0, err
			}
			filled = true
		}
		rest, off = rest[n:], off+int64(n)
	}
	return len(p), nil
}

// WriteAt implements io.WriterAt.
func (m *Memory) WriteAt(p []byte, off int64) (int, error) {
	switch {
	case m.Locked:
		return 0, ErrWriteLocked
	case off < 0:
		return 0, ErrOffset
	case m.pages == nil:
		m.pages = map[int64]*[PageSize]byte{}
	}
	for rest := p; len(rest) > 0; {
		number, at := off/PageSize, off%PageSize
		page := m.pages[number]
		if page == nil {
			page = new([PageSize]byte)
			if at != 0 || len(rest) < PageSize {
				if err := m.readBase(page[:], number*PageSize); err != nil {
					return len(p) - len(rest), err
				}
			}
			m.pages[number] = page
		}
		n := copy(page[at:], rest)
		rest, off = rest[n:], off+int64(n)
		m.size = max(m.size, off)
	}
	return len(p), nil
}

// Truncate discards everything from size on.
func (m *Memory) Truncate(size int64) error {
	for number := (size + PageSize - 1) / PageSize; number*PageSize < m.size; number++ {
		delete(m.pages, number)
	}
	if page := m.pages[size/PageSize]; page != nil {
		clear(page[size%PageSize:])
	}
	m.size, m.visible = size, min(m.visible, size)
	return nil
}

// Scratch is what has been written to a Memory, in a form that a snapshot can hold.
type Scratch struct {
	Size, Visible int64
	Numbers       []int64 // of the pages, in order
	Pages         []byte
}

// Scratch returns a copy of the writes.
func (m *Memory) Scratch() *Scratch {
	s := &Scratch{Size: m.size, Visible: m.visible, Numbers: m.Pages()}
	s.Pages = make([]byte, 0, len(s.Numbers)*PageSize)
	for _, number := range s.Numbers {
		s.Pages = append(s.Pages, m.pages[number][:]...)
	}
	return s
}

// Over returns a disk that has these writes over base. It may hold up to limit bytes.
func (s *Scratch) Over(base io.ReaderAt, limit int64) (*Memory, error) {
	outside := func(number int64) bool { return number < 0 || number > s.Size/PageSize }
	if len(s.Pages) != len(s.Numbers)*PageSize || s.Visible < 0 || s.Visible > s.Size || s.Size > limit || slices.ContainsFunc(s.Numbers, outside) {
		return nil, errors.New("its scratch writes in the snapshot are damaged")
	}
	m := &Memory{base: base, visible: s.Visible, size: s.Size, pages: map[int64]*[PageSize]byte{}}
	pages := slices.Clone(s.Pages)
	for i, number := range s.Numbers {
		m.pages[number] = (*[PageSize]byte)(pages[i*PageSize:])
	}
	return m, nil
}
