package image

import (
	"errors"
	"slices"
	"strings"

	"github.com/gofrs/flock"

	"github.com/vax11/vax11/internal/printable"
)

func lockFile(path string, exclusive bool) (*flock.Flock, error) {
	lock := newLock(path)
	return lock, take(lock, path, exclusive)
}

func take(lock *flock.Flock, path string, exclusive bool) error {
	try := lock.TryRLock
	if exclusive {
		try = lock.TryLock
	}
	ok, err := try()
	if err == nil && !ok {
		err = inUseError(holders(path))
	}
	return err
}

// inUseError is ErrInUse, with the names of the processes that hold the file.
type inUseError []string

func (inUseError) Is(target error) bool { return target == ErrInUse }

func (e inUseError) Error() string {
	if len(e) == 0 {
		return ErrInUse.Error()
	}
	return "in use by " + strings.Join(slices.Compact(slices.Sorted(slices.Values(e))), " and ")
}

// lockSource marks the user's file as being in a drive, when what the drive
// reads is a copy of it. The drive does not need that lock, so a failure is ignored.
func (h *hostFile) lockSource(path string) {
	if lock, err := lockFile(path, false); err == nil {
		h.source = lock
	}
}

// ErrLockLost says that another program took an image during Reopen.
var ErrLockLost = errors.New("was taken by another program")

// Reopen releases the image's lock while open opens the same file in another
// way. If that succeeds, the caller must close this medium. If it fails, the
// medium is as it was, unless the error is ErrLockLost.
func (m *medium) Reopen(open func() error) error {
	lock := m.host.lock
	if lock == nil {
		return open()
	}
	exclusive := lock.Locked()
	if err := errors.Join(m.Sync(), lock.Unlock()); err != nil {
		return errors.Join(err, take(lock, m.host.file.Name(), exclusive))
	}
	err := open()
	if err != nil && take(lock, m.host.file.Name(), exclusive) != nil {
		err = errors.Join(err, printable.About(m.name, ErrLockLost))
	}
	return err
}
