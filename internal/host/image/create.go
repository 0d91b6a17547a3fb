package image

import (
	"cmp"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/vax11/vax11/internal/printable"
)

type existsError struct{}

func (existsError) Error() string        { return "already exists (--force replaces it)" }
func (existsError) Is(target error) bool { return target == fs.ErrExist }

// Create makes a file atomically: fill writes it under a temporary name.
// An existing file is replaced only with force, and never while it is in use.
func Create(path string, force bool, fill func(*os.File) error) error {
	info, err := os.Stat(path)
	switch {
	case err != nil:
	case !force:
		return printable.About(path, existsError{})
	case !info.Mode().IsRegular():
		return printable.About(path, errors.New("is not a plain file"))
	default:
		lock, err := Hold(path)
		if err != nil {
			return err
		}
		defer lock.Close() //nolint:errcheck // nothing was written through it
	}
	return writeWhole(path, force, fill)
}

// writeWhole is Create for a caller who has locked any file that it replaces.
func writeWhole(path string, force bool, fill func(*os.File) error) error {
	removeAbandoned(path)
	temp := path + partial + rand.Text()[:tagLength]
	f, err := os.OpenFile(temp, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return printable.About(path, err)
	}
	defer os.Remove(temp) //nolint:errcheck // gone already after a rename
	if err = fill(f); err == nil {
		err = f.Sync()
	}
	if closeErr := f.Close(); err == nil {
		err = closeErr
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok && pathErr.Path == temp {
		return printable.About(path, pathErr)
	} else if err != nil {
		return err
	}
	return printable.About(path, publish(temp, path, force))
}

// CreateFrom is Create for a file that is to hold what r gives.
func CreateFrom(path string, force bool, r io.Reader) error {
	return Create(path, force, func(f *os.File) error {
		_, err := io.Copy(f, r)
		return err
	})
}

// An unfinished file has its final name, then this and a random tag.
const partial, tagLength = ".partial-", 8

// unfinished returns the name that one of Create's files is to have.
func unfinished(name string) (final string, ok bool) {
	return strings.CutSuffix(name[:max(0, len(name)-tagLength)], partial)
}

// removeAbandoned removes what killed runs of Create left beside path. A file
// that was written lately may belong to one that is still going.
func removeAbandoned(path string) {
	dir, name := filepath.Split(path)
	files, _ := os.ReadDir(cmp.Or(dir, "."))
	for _, f := range files {
		if final, ok := unfinished(f.Name()); !ok || final != name {
			continue
		}
		if info, err := f.Info(); err == nil && time.Since(info.ModTime()) > time.Hour {
			_ = os.Remove(dir + f.Name())
		}
	}
}

// Hold locks an image against every drive and program, until the result is closed.
func Hold(path string) (io.Closer, error) {
	lock, err := lockFile(path, true)
	return lock, printable.About(path, err)
}

// publish gives a finished file its name.
func publish(temp, path string, force bool) error {
	defer SyncFolder(filepath.Dir(path))
	if !force {
		// A link, unlike a rename, fails if another program got there first.
		// Some file systems have no links, and for those a rename must do.
		if err := os.Link(temp, path); err == nil {
			return nil
		} else if errors.Is(err, fs.ErrExist) {
			return existsError{}
		}
	}
	return os.Rename(temp, path)
}

// SyncFolder puts a folder's names on stable storage, on hosts that can.
func SyncFolder(dir string) {
	if f, err := os.Open(dir); err == nil {
		_, _ = f.Sync(), f.Close()
	}
}
