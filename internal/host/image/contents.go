package image

import (
	"cmp"
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/vax11/vax11/formats/disk"
	"github.com/vax11/vax11/formats/snapshot"
	"github.com/vax11/vax11/formats/vhd"
	"github.com/vax11/vax11/internal/printable"
)

// Stored is a medium whose bytes are in a snapshot.
type Stored struct {
	Contents snapshot.Contents
	Digest   Digest
	Trailer  disk.Trailer
	VHD      *vhd.Footer // nil unless the file was one
	ReadOnly bool
	Folder   bool // it is what a folder held, with no writes over it
}

// Version identifies what a medium holds. Size matters only for a tape, where
// zeros at the end are marks.
type Version struct {
	Digest Digest
	Size   int64
}

// Version returns that of the stored bytes.
func (s *Stored) Version() Version { return Version{s.Digest, s.Contents.Size} }

// Store puts what the guest sees of the medium, scratch writes included, in a snapshot.
func (m *medium) Store(w *snapshot.Writer) (s *Stored, err error) {
	s = &Stored{Contents: snapshot.Contents{Size: m.Size()}, Trailer: m.host.trailer, VHD: m.host.footer(), ReadOnly: m.ReadOnly(), Folder: m.folder && !m.hasScratch()}
	var written []int64
	if m.scratch != nil {
		written = m.scratch.Pages()
	}
	nextData := func(off int64) int64 {
		for len(written) > 0 && written[0]*disk.PageSize < off {
			written = written[1:]
		}
		next := m.host.nextData(off)
		if next >= m.host.size {
			next = m.Size()
		}
		if len(written) > 0 {
			next = min(next, written[0]*disk.PageSize)
		}
		return next
	}
	s.Digest, err = scan(m, m.Size(), nextData, func(off int64, chunk []byte) error { return w.Add(&s.Contents, off, chunk) })
	return s, err
}

// Store returns nil for an output, since its State holds the whole of it.
func (t *Tape) Store(w *snapshot.Writer) (*Stored, error) {
	if t.output {
		return nil, nil
	}
	return t.medium.Store(w)
}

// Store notes that a floppy is a folder's, so that the folder can be read again.
func (f *Floppy) Store(w *snapshot.Writer) (*Stored, error) {
	s, err := f.medium.Store(w)
	s.Folder = isFolder(f.name) && !f.hasScratch()
	return s, err
}

// Saved is a Stored medium in an open snapshot.
type Saved struct {
	Stored
	bytes *snapshot.Medium
}

// In finds the medium's bytes in the snapshot that it came from.
func (s *Stored) In(f *snapshot.File) (*Saved, error) {
	bytes, err := f.Medium(s.Contents)
	return &Saved{*s, bytes}, err
}

// open returns a medium that reads from the snapshot, and keeps its writes in memory.
func (s *Saved) open(name string, opt Options) medium {
	opt.Scratch, opt.ReadOnly = true, opt.ReadOnly || s.ReadOnly
	m := newMedium(name, &hostFile{saved: s.bytes, size: s.Contents.Size, trailer: s.Trailer, savedVHD: s.VHD, digest: s.Digest}, opt)
	m.folder = s.Folder
	return m
}

// Create makes the image again, where there is no file.
func (s *Saved) Create(path string) error { return Create(path, false, s.writeTo) }

func (s *Saved) writeTo(f *os.File) error {
	return layout{s.Contents.Size, s.Trailer, s.VHD}.copy(f, s.bytes, s.bytes.NextData)
}

// Copy makes a sparse copy of a file that no machine is writing.
func Copy(to, from string) error {
	h, err := openHost(from, false)
	if err != nil {
		return printable.About(from, err)
	}
	defer h.Close() //nolint:errcheck // only read
	return Create(to, false, func(f *os.File) error { return layout{size: h.size}.copy(f, h, h.nextData) })
}

// Target is a locked image that a snapshot's contents may be put back in.
type Target struct {
	name     string
	host     *hostFile
	borrowed bool // from a drive, which will close it
}

// OpenTarget opens a disk's or a tape's file, whatever it has come to hold.
func OpenTarget(name string, isTape bool) (t *Target, err error) {
	path := name
	if !isTape {
		if path, err = unpackedCopy(name, true, Options{}); err != nil {
			return nil, printable.About(name, err)
		}
	}
	host, err := openHost(path, true)
	if err != nil {
		return nil, printable.About(name, err)
	}
	if !isTape {
		_, _ = host.findSectors() // a file that is no longer a disk is compared as it is
	}
	return &Target{name: name, host: host}, nil
}

// Target returns the file that the medium has open, or nil if it reads something else.
func (m *medium) Target() *Target {
	if m.host.temporary() {
		return nil
	}
	return &Target{m.name, m.host, true}
}

// Version reads the file.
func (t *Target) Version() (Version, error) {
	digest, err := t.host.readDigest()
	return Version{digest, t.host.size}, printable.About(t.name, err)
}

// PutBack replaces the file by a new one, so that a crash leaves either all of
// the old contents or all of the new. A drive must then open it again.
func (t *Target) PutBack(s *Saved) error {
	path, err := filepath.EvalSymlinks(t.host.file.Name())
	info, statErr := t.host.file.Stat()
	if err = cmp.Or(err, statErr); err == nil {
		err = take(t.host.lock, path, true)
	}
	if err != nil {
		return printable.About(t.name, err)
	}
	if !info.Mode().IsRegular() { // a device cannot be replaced
		_, err := io.Copy(io.NewOffsetWriter(t.host, 0), io.NewSectionReader(s.bytes, 0, s.Contents.Size))
		return printable.About(t.name, errors.Join(err, t.host.Sync()))
	}
	return writeWhole(path, true, func(f *os.File) error {
		if err := f.Chmod(info.Mode().Perm()); err != nil {
			return err
		}
		return s.writeTo(f)
	})
}

// Close gives up the lock, unless that is a drive's.
func (t *Target) Close() error {
	if t.borrowed {
		return nil
	}
	return printable.About(t.name, t.host.Close())
}
