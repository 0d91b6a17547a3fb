package host

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/vax11/vax11/formats/snapshot"
	"github.com/vax11/vax11/internal/host/image"
	"github.com/vax11/vax11/internal/host/network"
	"github.com/vax11/vax11/machine"
)

// savedMedia is the host's section of a snapshot: the files that were in the
// drives. It holds no address to listen on. Those come from whoever resumes it.
type savedMedia struct {
	Scratch bool
	Keys    KeyMap
	Units   []savedUnit
	Floppy  savedMedium
}

const mediaSection = "media"

type savedUnit struct {
	Name machine.Unit
	In   savedMedium
}

// savedMedium names its file twice, so that a snapshot can be moved either
// with its disks or without them.
type savedMedium struct {
	Medium   Medium // whose File is relative to the snapshot's folder, with slashes
	Absolute string
	// Stored is the medium's contents. Without them, the file must still fit Image.
	Stored *image.Stored
	Image  image.State
	// Left is what the file came to hold when the saved machine did nothing more than
	// write out its buffers. All of that is in the snapshot, so it is not newer work.
	Left []image.Version
}

// all returns the drives, with the floppy's if it was loaded.
func (m *savedMedia) all() []savedUnit {
	if m.Floppy.Medium.File == "" {
		return m.Units
	}
	return append(slices.Clone(m.Units), savedUnit{floppyUnit, m.Floppy})
}

// in returns what was in a drive, or nil if there was no such drive.
func (m *savedMedia) in(unit machine.Unit) *savedMedium {
	if i := slices.IndexFunc(m.Units, func(u savedUnit) bool { return u.Name == unit }); i >= 0 {
		return &m.Units[i].In
	} else if unit == floppyUnit {
		return &m.Floppy
	}
	return nil
}

// A form is how much a snapshot holds of its media.
type form bool

const (
	withContents form = true
	digestsOnly  form = false // small and quick, but of no use once a disk has changed
)

// Save implements console.Host.
func (s *session) Save(file string, replace bool) error {
	err := s.save(file, replace, withContents)
	if err == nil {
		s.markSaved(file)
	}
	return err
}

func (s *session) save(file string, replace bool, form form) error {
	dir, err := filepath.Abs(filepath.Dir(file))
	if err := cmp.Or(err, s.checkOutput(file, isSnapshot)); err != nil {
		return err
	}
	saved, err := s.vax.Snapshot()
	if err != nil {
		return err
	}
	if err := cmp.Or(s.saveNetwork(saved), s.saveOutlets(saved), s.saveRecording(saved)); err != nil {
		return err
	}
	return image.Create(file, replace, func(f *os.File) error {
		s.keepAsPrivateAsMedia(f)
		w, media := snapshot.NewWriter(f, s.signingKey()), savedMedia{Scratch: s.config.Scratch, Keys: s.config.Keys}
		for _, v := range s.volumes {
			in, err := v.save(dir, w, form)
			if err != nil {
				return err
			}
			if v.unit != floppyUnit {
				media.Units = append(media.Units, savedUnit{v.unit, in})
			} else if v.image != nil {
				media.Floppy = in
			}
		}
		if err := saved.Save(mediaSection, snapshot.Variable(&media)); err != nil {
			return err
		}
		return w.Finish(saved)
	})
}

// signingKey returns nil unless the machine may have something that a stranger's snapshot must not choose:
// a file to add to, an address to call, or a network. Signing takes time.
func (s *session) signingKey() snapshot.Key {
	if c := &s.config; c.Printer == "" && len(c.Dials) == 0 && s.ethernet.port == nil {
		return nil
	}
	return ownKey()
}

func ownKey() snapshot.Key { return network.OwnIdentity().Sign("snapshots") }

// keepAsPrivateAsMedia shuts out of a snapshot those who cannot read a file that it holds.
func (s *session) keepAsPrivateAsMedia(f *os.File) {
	own, err := f.Stat()
	if err != nil {
		return // writing it will say what is wrong
	}
	perm := own.Mode().Perm()
	for _, v := range s.volumes {
		if info, err := os.Stat(v.File); err == nil && v.image != nil {
			perm &= info.Mode().Perm() | 0o700
		}
	}
	_ = f.Chmod(perm) // some file systems have no permissions
}

func (v volume) save(dir string, w *snapshot.Writer, form form) (s savedMedium, err error) {
	if s.Medium = v.Medium; v.image == nil {
		return s, nil
	}
	// A tape that was blank keeps its write ring now that it is not.
	s.Medium.Writable = v.unit.Family.Tapes() && !v.image.ReadOnly()
	if s.Absolute, err = filepath.Abs(v.File); err != nil {
		return s, err
	}
	s.Medium.File = s.Absolute
	if relative, err := filepath.Rel(dir, s.Absolute); err == nil {
		s.Medium.File = "./" + filepath.ToSlash(relative)
	}
	if form == withContents {
		s.Stored, err = v.image.Store(w)
	}
	if s.Stored == nil && err == nil {
		s.Image, err = v.image.Snapshot()
	}
	return s, err
}

// openSnapshot is a snapshot's file. Drives may read from it, so it stays open.
type openSnapshot struct {
	*snapshot.File
	file  *os.File
	info  fs.FileInfo
	media savedMedia
	// isOwn reports whether this user saved it, and nobody has changed it since.
	isOwn func() bool
}

func readSnapshot(name string) (*openSnapshot, error) {
	info, err := os.Stat(name)
	if err != nil {
		return nil, err
	} else if !info.Mode().IsRegular() { // opening a pipe would hang
		return nil, errors.New("it is not a plain file")
	}
	o := &openSnapshot{info: info}
	o.isOwn = sync.OnceValue(func() bool { return o.Signed() && o.SignedWith(ownKey()) })
	if o.file, err = os.Open(name); err != nil {
		return nil, err
	}
	if o.File, err = snapshot.Open(o.file, info.Size()); err == nil {
		err = o.Restore(mediaSection, snapshot.Variable(&o.media))
	}
	if err != nil {
		o.close()
		return nil, err
	}
	return o, nil
}

func (o *openSnapshot) close() {
	if o != nil {
		_ = o.file.Close() // it was only read
	}
}

// A savePoint is a snapshot that the machine was the same as at some moment.
type savePoint struct {
	file         string
	info         fs.FileInfo
	instructions uint64
	deposits     int
	volumes      []volume
}

func (p savePoint) is(o *openSnapshot) bool {
	return os.SameFile(p.info, o.info) && p.info.ModTime().Equal(o.info.ModTime())
}

// has reports whether an image was in the same drive then.
func (p savePoint) has(v volume) bool {
	return slices.ContainsFunc(p.volumes, func(then volume) bool { return then.unit == v.unit && then.image == v.image })
}

// markSaved is called when the machine is as a snapshot has it.
func (s *session) markSaved(file string) {
	s.frozen = true
	if info, err := os.Stat(file); err == nil {
		s.savePoints = append(s.standsAt(), savePoint{file, info, s.vax.CPU.Instructions(), s.vax.Console.Deposits(), slices.Clone(s.volumes)})
	}
}

// hasRunSince reports whether the processor has done anything.
func (s *session) hasRunSince(p savePoint) bool { return p.instructions != s.vax.CPU.Instructions() }

// standsAt returns the snapshots since which nothing can have started a transfer.
func (s *session) standsAt() []savePoint {
	return slices.DeleteFunc(slices.Clone(s.savePoints), func(p savePoint) bool {
		return s.hasRunSince(p) || p.deposits != s.vax.Console.Deposits()
	})
}

// recordLeaving writes in a snapshot what its disks hold now that the machine has
// left from there. It goes by contents, so it holds good for any copy of the files.
func (s *session) recordLeaving(p savePoint) error {
	if s.config.Scratch {
		return nil
	}
	o, err := readSnapshot(p.file)
	defer o.close()
	if err != nil || !p.is(o) || o.info.Mode().Perm()&0o200 == 0 {
		return nil //nolint:nilerr // it has been removed, replaced or protected, and is no longer ours
	}
	changed := false
	for _, v := range s.volumes {
		in := o.media.in(v.unit)
		if in == nil || in.Stored == nil || in.Stored.ReadOnly || !p.has(v) || v.image == nil || v.image.Target() == nil {
			continue
		}
		now, err := v.image.Target().Version()
		if err != nil {
			return err
		}
		if now != in.Stored.Version() && !slices.Contains(in.Left, now) {
			in.Left, changed = append(in.Left, now), true
		}
	}
	if !changed {
		return nil
	}
	var key snapshot.Key
	if o.isOwn() {
		key = ownKey()
	}
	path, err := filepath.EvalSymlinks(p.file)
	if err = cmp.Or(err, o.Save(mediaSection, snapshot.Variable(&o.media))); err == nil {
		err = image.Create(path, true, func(f *os.File) error { return cmp.Or(f.Chmod(o.info.Mode().Perm()), o.WriteSigned(f, key)) })
	}
	if err != nil {
		return fmt.Errorf("%s is whole, but will need --force, because it could not be told that its disks have been synced: %w", p.file, err)
	}
	return nil
}
