package host

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/vax11/vax11/internal/host/image"
	"github.com/vax11/vax11/machine"
)

// Going back to a snapshot has three steps. The first changes nothing: it locks
// every file, and refuses if any holds newer work. The second replaces the files
// that differ, each all at once, so an interrupted attempt can be made again.
// The third opens them.

// A returning is one drive's part in that.
type returning struct {
	savedUnit
	medium Medium       // with its file as it is known on this host
	saved  *image.Saved // nil if the snapshot has only a digest
	// direct says that the drive will read the snapshot itself, and leave the file alone.
	direct  bool
	target  *image.Target // nil if the file is missing or will not be written
	differs bool
}

// forceError is a refusal that --force, or /FORCE, overrides.
type forceError struct{ error }

type wayBack []*returning

func (w wayBack) release() {
	for _, r := range w {
		if r.target != nil {
			_ = r.target.Close() // a write through it has been flushed already
			r.target = nil
		}
	}
}

// planWayBack is the first step. The caller must release what it returns, even with an error.
func (s *session) planWayBack(o *openSnapshot, scratch, force bool) (way wayBack, err error) {
	dir := filepath.Dir(o.file.Name())
	for _, u := range o.media.all() {
		r := &returning{savedUnit: u}
		if r.medium, err = u.In.find(dir); err != nil {
			return way, err
		}
		if !force {
			if err := s.checkFolderIsSafe(r.medium.File, o); err != nil {
				return way, err
			}
		}
		if way = append(way, r); u.In.Stored == nil || r.medium.File == noMedium {
			continue
		}
		if r.saved, err = u.In.Stored.In(o.File); err != nil {
			return way, fmt.Errorf("%s: %w", r.medium.File, err)
		}
		switch {
		case scratch || r.saved.ReadOnly:
			// A tape reads its folder again when it is rewound, and a floppy has only this chance.
			r.direct = u.Name != floppyUnit || !r.saved.Folder || !exists(r.medium.File)
		case exists(r.medium.File):
			err = s.compare(r, o, force)
		case force || mayCreate(r.medium.File, dir):
			r.differs = true
		default:
			err = forceError{fmt.Errorf("%s is missing, and would have to be made again", r.medium.File)}
		}
		if err != nil {
			return way, err
		}
	}
	if slices.ContainsFunc(way, func(r *returning) bool { return r.differs }) {
		err = rehearse(o)
	}
	return way, err
}

// compare locks a drive's file, and finds out whether it must be put back.
func (s *session) compare(r *returning, o *openSnapshot, force bool) (err error) {
	isTape, stoodStill := r.Name.Family.Tapes(), false
	for _, v := range s.volumes {
		if v.image != nil && image.SameFile(v.File, r.medium.File) {
			r.target = v.image.Target()
			// A transfer that was in progress may have ended, but it is in the snapshot too.
			stoodStill = slices.ContainsFunc(s.standsAt(), func(p savePoint) bool { return p.is(o) && p.has(v) })
		}
	}
	if r.target == nil {
		if r.target, err = image.OpenTarget(r.medium.File, isTape); err != nil {
			return err
		}
	}
	now, err := r.target.Version()
	isNow := func(v image.Version) bool { return v.Digest == now.Digest && (!isTape || v.Size == now.Size) }
	r.differs = !isNow(r.saved.Version())
	if err == nil && r.differs && !force && !stoodStill && !slices.ContainsFunc(r.In.Left, isNow) {
		return forceError{fmt.Errorf("%s %w, and going back would lose that newer work", r.medium.File, image.ErrChanged)}
	}
	return err
}

// mayCreate reports whether a missing image is made again without a question. A
// snapshot may be a stranger's, so it does not get to choose just any file.
func mayCreate(file, snapshotDir string) bool {
	data, _ := image.DataDir() // without one, there are two folders to try
	file, err := filepath.Abs(file)
	return err == nil && slices.ContainsFunc([]string{snapshotDir, ".", data}, func(dir string) bool {
		dir, absErr := filepath.Abs(dir)
		inside, err := filepath.Rel(dir, file)
		return cmp.Or(absErr, err) == nil && !strings.Contains("/"+filepath.ToSlash(inside), "/.")
	})
}

// rehearse restores a spare machine, so that no disk is replaced for a snapshot that cannot run.
func rehearse(o *openSnapshot) error {
	config, err := machine.ConfigOf(o.File)
	if err != nil {
		return err
	}
	spare, err := machine.New(config)
	if err != nil {
		return err
	}
	return errors.Join(spare.RestoreFrom(o.File), spare.Close())
}

// putBack is the second step. It reports whether it has replaced any file, even with an error.
func (s *session) putBack(way wayBack) (replaced bool, err error) {
	for _, r := range way {
		switch {
		case !r.differs:
		case r.target != nil:
			err = r.target.PutBack(r.saved)
			replaced = replaced || err == nil
		default:
			if err = r.saved.Create(r.medium.File); err == nil {
				s.notify(r.medium.File + " was missing, and has been made again from the snapshot")
			}
		}
		if err != nil {
			break
		}
	}
	return replaced, err
}

// openWayBack is the third step.
func (s *session) openWayBack(way wayBack) error {
	way.release()
	s.volumes, s.detached, s.inSnapshot = nil, nil, map[string]*image.Saved{}
	for _, r := range way {
		if r.direct {
			s.inSnapshot[absolute(r.medium.File)] = r.saved
		}
		v, err := s.open(r.Name, "", r.medium)
		if err != nil {
			return err
		}
		if !v.drive().Writable() { // only a scratch disk stays the snapshot's if it is attached again
			delete(s.inSnapshot, absolute(r.medium.File))
		}
		if s.volumes = append(s.volumes, v); v.image != nil && r.saved == nil {
			if err := v.image.Restore(r.In.Image); err != nil {
				return err
			}
		}
	}
	return nil
}

func absolute(file string) string {
	path, _ := filepath.Abs(file) // it fails only if the working folder has gone
	return cmp.Or(path, file)
}

// find returns the medium with its file as it is known on this host.
func (s savedMedium) find(dir string) (Medium, error) {
	medium := s.Medium
	if medium.File == noMedium {
		return medium, nil
	}
	medium.File = relativeTo(dir, filepath.FromSlash(medium.File))
	switch {
	case exists(medium.File):
	case filepath.IsAbs(s.Absolute) && exists(s.Absolute):
		medium.File = s.Absolute
	case s.Stored != nil, medium.Writable && s.Image.NeedsNoFile(): // it can be made again
		if !exists(filepath.Dir(medium.File)) {
			medium.File = filepath.Join(dir, filepath.Base(medium.File))
		}
	default:
		return medium, fmt.Errorf("it needs %s, which is missing", medium.File)
	}
	return medium, nil
}
