package image

import (
	"errors"
	"io"
)

// store is a host file, or the scratch writes over one.
type store interface {
	io.ReaderAt
	io.WriterAt
	Size() int64
	Truncate(size int64) error
}

// medium is what disks and tapes share.
type medium struct {
	name    string
	opt     Options
	host    *hostFile
	scratch *overlay // nil when writes go to the host
	// unchecked is set for a folder, whose archive holds times that a copy of
	// the folder need not keep.
	unchecked bool
}

func newMedium(name string, host *hostFile, opt Options) medium {
	m := medium{name: name, opt: opt, host: host}
	if opt.Scratch {
		m.scratch = newOverlay(host)
	}
	host.onError = func(err error) { opt.notify("%v; recent writes may be lost", about(name, err)) }
	return m
}

func (m *medium) store() store {
	if m.scratch != nil {
		return m.scratch
	}
	return m.host
}

// Name returns the path that the image was opened by.
func (m *medium) Name() string { return m.name }

// Size returns how many bytes the image holds, which may be less than its drive.
func (m *medium) Size() int64 { return m.store().Size() }

// ReadOnly reports whether the medium is write-locked.
func (m *medium) ReadOnly() bool { return m.opt.ReadOnly }

// Sync returns once every write so far is on stable storage.
func (m *medium) Sync() error { return about(m.name, m.host.Sync()) }

// Close flushes the file and gives up its lock.
func (m *medium) Close() error { return about(m.name, m.host.Close()) }

var errOffset = errors.New("negative offset")

func (m *medium) readAt(p []byte, off int64) (int, error) {
	if off < 0 {
		return 0, about(m.name, errOffset)
	}
	n, err := m.store().ReadAt(p, off)
	return n, about(m.name, err)
}

func (m *medium) writeAt(p []byte, off int64) (int, error) {
	switch {
	case m.opt.ReadOnly:
		return 0, about(m.name, ErrWriteLocked)
	case off < 0:
		return 0, about(m.name, errOffset)
	}
	n, err := m.store().WriteAt(p, off)
	return n, about(m.name, err)
}
