package image

import (
	"github.com/vax11/vax11/formats/disk"
	"github.com/vax11/vax11/formats/tape"
	"github.com/vax11/vax11/internal/printable"
)

// medium is the bytes of a disk or tape: a host file, and any scratch writes over it.
// Its errors name the file.
type medium struct {
	name    string
	opt     Options
	host    *hostFile
	scratch *disk.Memory // nil when writes go to the host
	// folder is set if the image was made from one. A snapshot keeps no digest of
	// such an image, because it holds file times that a copy of the folder may lack.
	folder bool
}

func newMedium(name string, host *hostFile, opt Options) medium {
	m := medium{name: name, opt: opt, host: host}
	if opt.Scratch {
		m.scratch = disk.Over(host, host.size)
	}
	host.onError = func(err error) { opt.notify("%v; recent writes may be lost", printable.About(name, err)) }
	return m
}

func (m *medium) store() tape.Image {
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
func (m *medium) Sync() error { return printable.About(m.name, m.host.Sync()) }

// Close flushes the file and gives up its lock.
func (m *medium) Close() error { return printable.About(m.name, m.host.Close()) }

// ReadAt fills p, with zeros past the end of the image.
func (m *medium) ReadAt(p []byte, off int64) (int, error) {
	if off < 0 {
		return 0, printable.About(m.name, disk.ErrOffset)
	}
	n, err := m.store().ReadAt(p, off)
	return n, printable.About(m.name, err)
}

// WriteAt writes p, and grows a short image to hold it.
func (m *medium) WriteAt(p []byte, off int64) (int, error) {
	switch {
	case m.opt.ReadOnly:
		return 0, printable.About(m.name, disk.ErrWriteLocked)
	case off < 0:
		return 0, printable.About(m.name, disk.ErrOffset)
	}
	n, err := m.store().WriteAt(p, off)
	return n, printable.About(m.name, err)
}

// Truncate discards everything from size on.
func (m *medium) Truncate(size int64) error { return printable.About(m.name, m.store().Truncate(size)) }

// hasScratch reports whether scratch writes make the medium differ from its file.
func (m *medium) hasScratch() bool {
	return m.scratch != nil && (len(m.scratch.Pages()) > 0 || m.scratch.Size() != m.host.size)
}
