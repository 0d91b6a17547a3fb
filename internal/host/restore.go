package host

import (
	"errors"
	"fmt"
	"slices"

	"github.com/vax11/vax11/guest"
	"github.com/vax11/vax11/internal/host/image"
	"github.com/vax11/vax11/machine"
)

// RestoreFile implements console.Host.
func (s *session) RestoreFile(file string, force bool) error {
	o, err := readSnapshot(file)
	if err == nil {
		err = s.restore(o, force)
	}
	if o != s.source {
		o.close()
	}
	if _, ok := errors.AsType[forceError](err); ok {
		err = fmt.Errorf("%w; RESTORE/FORCE goes back all the same, and a SAVE before that keeps the present", err)
	}
	if err != nil {
		return fmt.Errorf("cannot restore %s: %w", file, err)
	}
	return nil
}

func (s *session) restore(o *openSnapshot, force bool) error {
	if err := s.vax.Fits(o.File); err != nil {
		return fmt.Errorf("%w; %s builds that machine", err, resumeCommand(o.file.Name()))
	}
	scratch := s.config.Scratch || o.media.Scratch
	way, err := s.planWayBack(o, scratch, force)
	defer way.release()
	if err != nil {
		return err
	}
	if err := s.checkDigests(way); err != nil {
		return err
	}
	if !force && s.mayHoldWrites() {
		return forceError{errors.New("the system has run since it was saved, and may have newer work that it has yet to write to disk")}
	}
	replaced, err := s.putBack(way)
	if err != nil && !replaced {
		return err
	}

	way.release()
	s.emptyDrives()
	if err == nil {
		err = s.reload(o, way, scratch)
	}
	if err != nil { // the guest's memory and its disks no longer belong together
		s.emptyDrives()
		return fmt.Errorf("%w; the drives have been emptied, so that no disk comes to harm", err)
	}
	s.crash, s.screen = nil, guest.Screen{}
	s.pace.Restart()
	s.resumed(o)
	return nil
}

// mayHoldWrites reports whether the guest's memory may have work that is in no file.
func (s *session) mayHoldWrites() bool {
	return !s.config.Scratch && s.guest.Family().IsUNIX() && s.vax.Console.Debugger().Live() && !s.vax.HasShutDown() &&
		(len(s.savePoints) == 0 || s.hasRunSince(s.savePoints[0])) && slices.ContainsFunc(s.vax.Drives(), machine.Drive.Writable)
}

// checkDigests refuses a snapshot without contents whose disks have changed, while the drives are still loaded.
func (s *session) checkDigests(way wayBack) error {
	for _, r := range way {
		for _, v := range s.volumes {
			if r.saved != nil || v.drive().Disk == nil || v.image.Target() == nil || !image.SameFile(v.File, r.medium.File) {
				continue
			}
			if now, err := v.image.Target().Version(); err != nil {
				return err
			} else if now.Digest != r.In.Image.Digest {
				return fmt.Errorf("%s %w", v.File, image.ErrChanged)
			}
		}
	}
	return nil
}

func (s *session) emptyDrives() {
	s.warn(s.closeMedia())
	s.volumes = nil
	s.addEmptyDrives()
	for _, v := range s.volumes {
		s.warn(s.load(v))
	}
	s.vax.Console.SetFloppy(nil, "")
}

func (s *session) addEmptyDrives() {
	for _, d := range s.vax.Drives() {
		if s.volumeIn(d.Unit) == nil {
			s.volumes = append(s.volumes, emptyDrive(d.Unit, d.Type))
		}
	}
}

func (s *session) reload(o *openSnapshot, way wayBack, scratch bool) error {
	if scratch && !s.config.Scratch {
		s.notify(o.file.Name() + " was saved with --scratch, so this run's writes are scratch from now on")
	}
	s.config.Scratch, s.config.Snapshot = scratch, o.file.Name()
	if err := s.openWayBack(way); err != nil {
		return err
	}
	s.addEmptyDrives() // those that ATTACH has added since
	for _, v := range s.volumes {
		if err := s.load(v); err != nil {
			return err
		}
	}
	return s.vax.RestoreFrom(o.File)
}
