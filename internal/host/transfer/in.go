package transfer

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/vax11/vax11/formats/unixfs"
	"github.com/vax11/vax11/guest/agent"
	"github.com/vax11/vax11/internal/host/dates"
)

// In copies files and folders to the guest, as cp -R would: into dest if that is
// a directory, and otherwise under that name. A file that is replaced keeps its
// owner and permissions. Nothing is copied if the guest cannot hold one of the names.
func In(ctx context.Context, p *agent.Process, sources []string, dest string) error {
	s := sender{remote: newRemote(ctx, p)}
	if err := s.plan(sources, dest); err != nil {
		return err
	}
	now, err := p.Date()
	if err != nil {
		return err
	}
	// The guest may be writing at this moment.
	s.times = dates.NewFileTimes(now, now, time.Now())
	for _, f := range s.files {
		if err := context.Cause(ctx); err != nil {
			return err
		}
		if err := s.send(f); err != nil {
			return about(f.name, err)
		}
	}
	// A directory's time is set last, since filling it changes that.
	for _, f := range slices.Backward(s.madeDirs) {
		if err := p.SetTime(f.name, s.date(f)); err != nil {
			return err
		}
	}
	if err := p.Sync(); err != nil {
		return err
	}
	p.Rest()
	s.times.AwaitEdits()
	return nil
}

type sender struct {
	remote
	times           *dates.FileTimes
	files, madeDirs []outgoing
}

// outgoing is a host's file, and the name that it is to have in the guest.
type outgoing struct {
	fs.FileInfo
	source, name string
	target       string // of a symbolic link
}

func (s *sender) plan(sources []string, dest string) error {
	existing, err := s.Stat(dest)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return about(dest, err)
	}
	into := existing.Mode.IsDir()
	for _, source := range sources {
		info, err := os.Stat(source)
		name := path.Clean(dest)
		switch base := filepath.Base(source); {
		case err != nil:
			return about(source, err)
		case isSpecial(info.Mode()):
			return about(source, errors.New("only files, folders and symbolic links can be copied"))
		case !into && (len(sources) > 1 || strings.HasSuffix(dest, "/") && !info.IsDir()):
			return about(dest, unixfs.ErrNotDir)
		case into && base != "..":
			name = path.Join(dest, filepath.ToSlash(base))
		}
		if err := s.add(outgoing{FileInfo: info, source: source, name: name}); err != nil {
			return err
		}
	}
	return nil
}

// add plans a file, or a folder and what is in it. Sockets and the like are left out.
func (s *sender) add(f outgoing) (err error) {
	if isLink(f.Mode()) {
		f.target, err = os.Readlink(f.source)
		f.target = filepath.ToSlash(f.target)
		// A guest that has no symbolic links gets the file itself.
		if info, err := os.Stat(f.source); err == nil && info.Mode().IsRegular() && !s.Format().IsFast() {
			f.FileInfo = info
		}
	}
	if isSpecial(f.Mode()) {
		return nil
	}
	if err := cmp.Or(err, s.check(f.name, f, f.target), context.Cause(s.ctx)); err != nil {
		return about(f.source, err)
	}
	if s.files = append(s.files, f); !f.IsDir() {
		return nil
	}
	entries, err := os.ReadDir(f.source)
	if err != nil {
		return about(f.source, err)
	}
	for _, entry := range entries {
		info, err := entry.Info()
		if err == nil {
			err = s.add(outgoing{FileInfo: info, source: filepath.Join(f.source, entry.Name()), name: path.Join(f.name, entry.Name())})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *sender) date(f outgoing) time.Time {
	return earliest(s.times.ToGuest(f.ModTime()), s.times.Now())
}

func (s *sender) send(f outgoing) error {
	old, err := s.Stat(f.name)
	exists := err == nil
	switch {
	case isLink(f.Mode()):
		return s.sendLink(f)
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return err
	case f.IsDir() && old.Mode.IsDir():
		return nil
	case f.IsDir() && exists:
		return unixfs.ErrNotDir
	case f.IsDir():
		s.madeDirs = append(s.madeDirs, f)
		return s.Mkdir(f.name, f.Mode())
	case old.Mode.IsDir():
		return unixfs.ErrIsDir
	}
	file, err := os.Open(f.source)
	if err != nil {
		return errors.New(err.Error()) // which keeps the host's name for it
	}
	defer file.Close() //nolint:errcheck // it is only read
	if exists {
		return s.replace(f, file, old)
	}
	if err := s.write(f.name, f.Mode(), file); err != nil {
		_ = s.Remove(f.name) // part of a file would pass for the whole
		return err
	}
	return s.SetTime(f.name, s.date(f))
}

func (s *sender) sendLink(f outgoing) error {
	if old, err := s.Lstat(f.name); err == nil && old.Mode.IsDir() {
		return unixfs.ErrIsDir
	} else if err == nil {
		if err := s.Remove(f.name); err != nil {
			return err
		}
	}
	return s.Symlink(f.target, f.name)
}

// replace keeps the old file until the whole of the new one is there, unless
// it is a device or has other names, which must lead to the new contents too.
func (s *sender) replace(f outgoing, file *os.File, old agent.FileInfo) error {
	if !old.Mode.IsRegular() {
		return s.write(f.name, 0, file)
	}
	t := s.dateReplacement(f, old)
	if link, err := s.Lstat(f.name); err != nil || isLink(link.Mode) || old.Links > 1 {
		if err := s.write(f.name, 0, file); err != nil {
			return err
		}
		return s.SetTime(f.name, t)
	}
	temporary := path.Join(path.Dir(f.name), ".vax11-"+rand.Text()[:7]) // 14 bytes, for 32V
	err := s.write(temporary, 0o600, file)
	if err == nil {
		err = cmp.Or(s.Chown(temporary, old.Owner), s.Chmod(temporary, old.Mode|old.SetID), s.SetTime(temporary, t))
	}
	if err == nil {
		return s.Rename(temporary, f.name)
	}
	_ = s.Remove(temporary) // it may never have been made
	return err
}

// dateReplacement dates a file with new contents as an edit, so that make sees the change.
func (s *sender) dateReplacement(f outgoing, old agent.FileInfo) time.Time {
	// An edit can mean waiting for the next second, which is not worth it for a file too large to be source.
	const largestSource = 1 << 20
	if f.Size() > largestSource {
		return s.times.Now()
	}
	if old.Size != f.Size() {
		return s.times.Edit()
	}
	theirs, guestErr := s.ReadFile(f.name, old.Size)
	ours, hostErr := os.ReadFile(f.source)
	if guestErr != nil || hostErr != nil || !bytes.Equal(theirs, ours) {
		return s.times.Edit()
	}
	return dates.Latest(old.Modified, s.date(f)) // it may be an edit that has not been built yet
}
