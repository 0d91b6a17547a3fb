package transfer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/vax11/vax11/guest/agent"
)

// conflictSuffix ends the name of a guest's file that could not take the place of the host's.
const conflictSuffix = ".from-vax"

// A change is something that the command has made or altered.
type change struct {
	agent.FileInfo
	name string
}

// Fetch brings back what the command has made or changed. It deletes nothing, and
// overwrites nothing that has changed on the host meanwhile. A file that fails
// does not stop the others. If the process fails, Fetch can be called with another.
func (w *Workdir) Fetch(p *agent.Process) (err error) {
	defer func() { w.pending = err != nil && p.Err() != nil }()
	f := fetcher{Workdir: w, remote: newRemote(context.Background(), p), dirs: map[string]string{".": "."}, dirModes: map[string]fs.FileMode{}}
	if found, err := w.enter(f.remote); err != nil {
		return err
	} else if !found {
		return fmt.Errorf("the command has moved or removed %s, so nothing was brought back", w.copy.path)
	}
	changes, err := f.findChanges()
	if len(changes) > 0 {
		var timesErr error
		if f.times, timesErr = w.hostTimes(f.remote, changes); timesErr != nil {
			return timesErr
		}
	}
	f.failures = append(f.failures, err)
	for _, c := range changes {
		if err := f.fetch(c); p.Err() != nil {
			return p.Err()
		} else if err != nil {
			f.failures = append(f.failures, about(w.host.path(c.name), err))
		}
	}
	err = errors.Join(append(f.failures, p.Chdir("/"))...)
	if len(changes) > 0 { // so that the host will date the next edit after them
		time.Sleep(hostTick - time.Since(w.began))
	}
	return err
}

type fetcher struct {
	*Workdir
	remote remote
	times  map[int64]time.Time
	// dirs has the host's name for each of the guest's directories that has been needed.
	dirs     map[string]string
	dirModes map[string]fs.FileMode
	failures []error
}

func (f *fetcher) findChanges() (changes []change, err error) {
	sentDirs := map[string]bool{}
	for _, file := range f.files {
		sentDirs[file.name] = file.IsDir()
	}
	err = f.remote.walk(".", func(name string, info agent.FileInfo) error {
		if f.ignored.exclude(name) || isSpecial(info.Mode) {
			return fs.SkipDir
		}
		if info.Mode.IsDir() {
			f.dirModes[name] = info.Mode
		}
		if info.Mode.IsDir() && !sentDirs[name] || !info.Mode.IsDir() && f.copy.files[name].guest != info {
			changes = append(changes, change{info, name})
		}
		return nil
	})
	return changes, err
}

// hostDir returns the host's folder for a directory of the guest's, and makes it
// if need be. That is never a symbolic link, so nothing is written through one.
func (f *fetcher) hostDir(dir string) (string, error) {
	if name, ok := f.dirs[dir]; ok {
		return name, nil
	}
	name, err := f.hostName(dir)
	if err != nil {
		return "", err
	}
	perm := f.dirModes[dir].Perm() | 0o700
	if err = f.host.Mkdir(name, perm); errors.Is(err, fs.ErrExist) {
		var old fs.FileInfo
		if old, err = f.host.Lstat(name); err == nil && !old.IsDir() {
			name = f.beside(name, "is not a folder on the host")
			err = f.host.Mkdir(name, perm)
		}
	}
	if err == nil {
		f.dirs[dir] = name
	}
	return name, err
}

func (f *fetcher) hostName(name string) (string, error) {
	if err := checkHostName(name); err != nil {
		return "", err
	}
	dir, err := f.hostDir(path.Dir(name))
	return path.Join(dir, path.Base(name)), err
}

// beside reports a conflict, and returns a free name for the guest's version.
func (f *fetcher) beside(name, why string) string {
	const longest = 230 // which leaves room for the suffix on any host
	dir, base := path.Split(name)
	stem := dir + strings.ToValidUTF8(base[:min(len(base), longest)], "") + conflictSuffix
	free := stem
	for n := 2; ; n++ {
		if _, err := f.host.Lstat(free); err != nil {
			break
		}
		free = stem + strconv.Itoa(n)
	}
	f.failures = append(f.failures, fmt.Errorf("%q %s, so the guest's version is %q", f.host.path(name), why, path.Base(free)))
	return free
}

func (f *fetcher) fetch(c change) error {
	if c.Mode.IsDir() {
		_, err := f.hostDir(c.name)
		return err
	}
	name, err := f.hostName(c.name)
	if err != nil {
		return err
	}
	a, err := f.host.receive(f.remote, c.name, c.FileInfo, name)
	defer a.discard()
	if err != nil {
		return err
	}
	// The host's file is looked at last, so that an edit has the least time to slip in.
	var onHost digest // zero if there is none
	old, err := f.host.Lstat(name)
	exists := err == nil
	if exists {
		onHost, err = f.host.digest(name, old)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	sent, wasSent := f.copy.files[c.name]
	if name != c.name { // its directory has been put beside the host's
		sent, wasSent = record{}, false
	}
	t := f.times[c.Modified.Unix()]
	switch {
	case wasSent && a.sum == sent.sum && onHost != sent.sum: // only the host has changed it
		return nil
	case exists && (old.IsDir() || isSpecial(old.Mode())):
		return a.place(f.beside(name, "is not a plain file on the host"), t)
	case onHost != sent.sum && onHost != a.sum:
		return a.place(f.beside(name, "has changed on the host meanwhile"), t)
	case exists && old.Mode().IsRegular() && c.Mode.IsRegular():
		if onHost == a.sum && c.Modified.Equal(sent.guest.Modified) {
			t = old.ModTime()
		}
		// Only the permissions that the command has altered are altered on the host.
		altered := (c.Mode ^ cmp.Or(sent.guest.Mode, c.Mode)).Perm()
		if err := f.host.Chmod(a.temporary, old.Mode().Perm()&^altered|c.Mode&altered|0o400); err != nil {
			return err
		}
	}
	if err := a.place(name, t); err != nil {
		return err
	}
	placed, err := f.host.Lstat(name)
	if err == nil {
		f.copy.files[c.name] = record{f.host.stamp(name, placed), c.FileInfo, a.sum}
	}
	return err
}
