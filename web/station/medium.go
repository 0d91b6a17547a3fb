package station

import (
	"bytes"
	"fmt"
	"maps"

	"github.com/vax11/vax11/formats"
	"github.com/vax11/vax11/formats/disk"
	"github.com/vax11/vax11/machine"
)

const (
	chunkSize = 64 << 10
	// maxCached is how many chunks of one medium stay in memory once they are in the store.
	maxCached = 1024
)

var zeros [chunkSize]byte

// record is what the store says of a medium.
type record struct {
	ID     int
	Name   string
	Type   string       // of its drive
	Unit   machine.Unit // zero if it is on the shelf
	System string       // "" unless it is the site's own
	Bytes  int64
	Locked bool
	// Chunks are those that are not all zeros.
	Chunks map[int64]bool
	// Unfinished says that it was still being unpacked.
	Unfinished bool
}

// medium is a disk or a tape, kept in the store in chunks that are read when they are wanted.
// It implements tape.Image and devices.Disk.
type medium struct {
	record
	store  Store
	cached map[int64][]byte
	dirty  map[int64]bool // not yet in the store
	remark string         // for the message that says where it has been put
}

func newMedium(store Store, r record) *medium {
	if r.Chunks == nil {
		r.Chunks = map[int64]bool{}
	}
	return &medium{record: r, store: store, cached: map[int64][]byte{}, dirty: map[int64]bool{}}
}

func (m *medium) isTape() bool   { return machine.FamilyOf(m.Type).Tapes() }
func (m *medium) shelved() bool  { return m.Unit == machine.Unit{} }
func (m *medium) prefix() string { return fmt.Sprintf("medium/%d/", m.ID) }

func (m *medium) key(chunk int64) string { return fmt.Sprint(m.prefix(), chunk) }

// drive returns the medium as it would be in a unit, which may be zero. A tape is rewound.
func (m *medium) drive(unit machine.Unit) (machine.Drive, error) {
	d := machine.Drive{Unit: unit, Type: m.Type, Label: m.Name}
	if !m.isTape() {
		d.Disk = m
		return d, nil
	}
	reel, err := formats.OpenTape(m.Name, m)
	if err == nil {
		d.Tape = reel
	}
	return d, err
}

func (m *medium) Size() int64    { return m.Bytes }
func (m *medium) ReadOnly() bool { return m.Locked }

// chunk returns a chunk to read, which may be zeros itself.
func (m *medium) chunk(n int64) ([]byte, error) {
	if !m.Chunks[n] {
		return zeros[:], nil
	}
	if data := m.cached[n]; data != nil {
		return data, nil
	}
	data, err := m.store.Get(m.key(n))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", m.Name, err)
	} else if len(data) != chunkSize {
		return nil, fmt.Errorf("%s: the browser has lost a part of it", m.Name)
	}
	m.trim()
	m.cached[n] = data
	return data, nil
}

// deleted reports whether all its chunks have gone. A full store is rid of them before it can take the save that says so.
func (m *medium) deleted() bool {
	for n := range m.Chunks {
		if m.cached[n] != nil {
			return false
		}
		if data, err := m.store.Get(m.key(n)); data != nil || err != nil {
			return false
		}
	}
	return len(m.Chunks) > 0
}

// trim forgets what can be read again, if that has grown large.
func (m *medium) trim() {
	if len(m.cached)-len(m.dirty) > maxCached {
		maps.DeleteFunc(m.cached, func(n int64, _ []byte) bool { return !m.dirty[n] })
	}
}

// ReadAt fills p, with zeros past the end of the image.
func (m *medium) ReadAt(p []byte, off int64) (done int, err error) {
	if off < 0 {
		return 0, disk.ErrOffset
	}
	for done < len(p) {
		at := off + int64(done)
		data, err := m.chunk(at / chunkSize)
		if err != nil {
			return done, err
		}
		done += copy(p[done:], data[at%chunkSize:])
	}
	return done, nil
}

func (m *medium) WriteAt(p []byte, off int64) (done int, err error) {
	switch {
	case m.Locked:
		return 0, disk.ErrWriteLocked
	case off < 0:
		return 0, disk.ErrOffset
	}
	for done < len(p) {
		n, at := (off+int64(done))/chunkSize, int((off+int64(done))%chunkSize)
		part := p[done:min(len(p), done+chunkSize-at)]
		data, err := m.chunk(n)
		if err != nil {
			return done, err
		}
		if m.Chunks[n] || string(part) != string(zeros[:len(part)]) {
			if !m.Chunks[n] {
				data = bytes.Clone(data)
			}
			copy(data[at:], part)
			m.Chunks[n], m.dirty[n], m.cached[n] = true, true, data
		}
		done += len(part)
	}
	m.Bytes = max(m.Bytes, off+int64(done))
	return done, nil
}

// Truncate is for a tape that is written, and the page's tapes are write-locked.
func (m *medium) Truncate(int64) error { return disk.ErrWriteLocked }
