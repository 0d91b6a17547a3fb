package catalog

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/vax11/vax11/internal/host/image"
)

// The files in an installed system's folder, beside its disks.
const (
	machineFile = "machine.toml"
	distFile    = "machine.toml.dist" // as it was installed, to tell whether it has been edited
	entryFile   = "system.toml"       // only in a clone
	logFile     = "install.log"
	tapeFile    = "distribution.tap" // only while installing
)

// systemsFolder is in the data folder.
const systemsFolder = "systems"

// Dir returns the folder that the system is installed in, or would be.
func (s *System) Dir() (string, error) {
	data, err := image.DataDir()
	return filepath.Join(data, systemsFolder, s.Name), err
}

// Installed reports whether the system's folder exists. It is renamed into place only when
// complete.
func (s *System) Installed() bool {
	dir, err := s.Dir()
	return err == nil && exists(dir)
}

// Install installs a system unless it is installed already, and reports whether
// it did. With replace it does so in any case, and the old disks go once the
// new ones are ready.
func (c *Catalog) Install(ctx context.Context, s *System, replace bool) (bool, error) {
	if s.BuiltIn() || s.Installed() && !replace {
		return false, nil
	}
	dir, err := s.Dir()
	if err != nil {
		return false, err
	}
	unlock, err := c.lock(ctx, dir)
	if err != nil {
		return false, err
	}
	defer unlock()
	if s.Installed() && !replace {
		return false, nil // another process installed it while we waited for the lock
	}
	release, err := lockDisks(s, dir)
	if err != nil {
		return false, err
	}
	defer release()
	paths, err := c.Fetch(ctx, s)
	if err != nil {
		return false, err
	}

	work, err := startWork(dir)
	if err != nil {
		return false, err
	}
	defer os.RemoveAll(work) //nolint:errcheck // the next attempt clears it
	c.notef("installing %s in %s", s.Name, dir)
	if err := c.build(ctx, s, paths, work); err != nil {
		if ctx.Err() != nil {
			err = errInterrupted
		} else if log := beside(dir, "log"); os.Rename(filepath.Join(work, logFile), log) == nil {
			err = fmt.Errorf("%w; the console's output is in %s", err, log)
		}
		return false, fmt.Errorf("%s was not installed: %w", s.Name, err)
	}
	release()                         // Windows cannot rename a folder that has a file open
	_ = os.Remove(beside(dir, "log")) // of an earlier failure, if there was one
	if edited(dir, work) {
		if err := os.Remove(filepath.Join(work, machineFile)); err != nil {
			return false, err
		}
		c.notef("keeping your %s; the catalog's is %s", filepath.Join(dir, machineFile), distFile)
	}
	return true, publish(work, dir)
}

// startWork makes an empty folder that will become dir. A killed run may have left one.
func startWork(dir string) (string, error) {
	work := beside(dir, "partial")
	return work, errors.Join(os.RemoveAll(work), os.Mkdir(work, 0o700))
}

// edited reports whether the user has edited the machine file in dir: it is neither the one that
// was installed there nor the new one in work.
func edited(dir, work string) bool {
	present, err := os.ReadFile(filepath.Join(dir, machineFile))
	if errors.Is(err, os.ErrNotExist) {
		return false
	}
	return !slices.ContainsFunc([]string{dir, work}, func(folder string) bool {
		original, err := os.ReadFile(filepath.Join(folder, distFile))
		return err == nil && bytes.Equal(original, present)
	})
}

// beside names a hidden file next to a system's folder.
func beside(dir, ending string) string {
	return filepath.Join(filepath.Dir(dir), "."+filepath.Base(dir)+"."+ending)
}

// lock waits until no other program is installing in dir.
func (c *Catalog) lock(ctx context.Context, dir string) (unlock func(), err error) {
	if err := os.MkdirAll(filepath.Dir(dir), 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(beside(dir, "lock"))
	locked, err := lock.TryLock()
	if err == nil && !locked {
		c.notef("waiting for another vax11 to finish installing %s", filepath.Base(dir))
		if _, err = lock.TryLockContext(ctx, 100*time.Millisecond); ctx.Err() != nil {
			err = errInterrupted
		}
	}
	return func() { _ = lock.Close() }, err
}

// lockDisks keeps any machine from using the disks that are about to be replaced.
func lockDisks(s *System, dir string) (release func(), err error) {
	disks, err := s.disks()
	var held []io.Closer
	release = sync.OnceFunc(func() {
		for _, lock := range held {
			_ = lock.Close() // nothing was written through it
		}
	})
	for _, d := range disks {
		if path := filepath.Join(dir, d.File); exists(path) {
			lock, err := image.Hold(path)
			if err != nil {
				release()
				return nil, err
			}
			held = append(held, lock)
		}
	}
	return release, err
}

// publish puts work in the place of dir. Files that the user added to dir stay.
func publish(work, dir string) error {
	defer image.SyncFolder(filepath.Dir(dir))
	if !exists(dir) {
		image.SyncFolder(work)
		return os.Rename(work, dir)
	}
	files, err := os.ReadDir(work)
	for _, f := range files {
		err = cmp.Or(err, os.Rename(filepath.Join(work, f.Name()), filepath.Join(dir, f.Name())))
	}
	image.SyncFolder(dir)
	return err
}
