// Package fscopy copies files between the host and a guest's file system, as cp -R
// would. It converts their times so that make works on both sides.
package fscopy

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/vax11/vax11/formats/ods2"
	"github.com/vax11/vax11/formats/unixfs"
	"github.com/vax11/vax11/internal/host/dates"
	"github.com/vax11/vax11/internal/printable"
)

// Guest is a guest's files, and how its times differ from the host's.
type Guest struct {
	FS    *unixfs.FS
	Times *dates.FileTimes
}

// Get copies files and directories to the host, as cp -R would: into dest if
// that is a folder, and otherwise under that name. It replaces a file only if
// mayReplace, given its path, returns nil. Whatever the disk holds, nothing is
// written outside dest. Special files are left out, and counted. So that a
// damaged disk gives up all that it can, damage is reported only at the end, as
// a missing source is.
func (from Guest) Get(sources []string, dest string, mayReplace func(path string) error) (skipped int, err error) {
	return get(sources, from.find, dest, mayReplace)
}

// A source is a file on a disk. Files with several names are told apart by an ID.
type source[ID comparable] interface {
	Name() string
	Mode() fs.FileMode
	// Target returns what a symbolic link names.
	Target() (string, error)
	// linkID returns the identity of a plain file that may have other names.
	linkID() (id ID, ok bool)
	hostTime() time.Time
	extract(to *os.File) error
	// walk visits all that is below a directory. It goes on past damage, and reports that at the end.
	walk(visit func(name string, file source[ID]) error) error
}

func isDamage(err error) bool {
	return errors.Is(err, unixfs.ErrDamaged) || errors.Is(err, ods2.ErrDamaged)
}

// get copies the files that find gives for each name.
func get[ID comparable](names []string, find func(name string) ([]source[ID], error), dest string, mayReplace func(string) error) (skipped int, err error) {
	g := getter[ID]{began: time.Now(), mayReplace: mayReplace, made: map[string]fs.FileInfo{}}
	var unread unixfs.Faults
	info, err := os.Stat(dest)
	into := err == nil && info.IsDir()
	for _, name := range names {
		tops, err := find(name)
		unread.Add(err)
		if !into && (len(names) > 1 || len(tops) > 1 || len(tops) == 1 && !tops[0].Mode().IsDir() && strings.HasSuffix(filepath.ToSlash(dest), "/")) {
			return g.skipped, printable.About(dest, unixfs.ErrNotDir)
		}
		for _, top := range tops {
			folder, as := dest, top.Name()
			if !into {
				folder, as = filepath.Split(filepath.Clean(dest))
			} else if as == "/" || as == ".." {
				as = "."
			}
			if err := g.get(top, filepath.Clean(folder), as); isDamage(err) {
				unread.Add(printable.About(name, err))
			} else if err != nil {
				return g.skipped, printable.About(name, err)
			}
		}
	}
	return g.skipped, unread.Err()
}

type getter[ID comparable] struct {
	mayReplace func(path string) error
	began      time.Time
	skipped    int
	// made holds the files copied so far, by their paths in lower case: some hosts
	// take Makefile and makefile for one name.
	made map[string]fs.FileInfo

	root    *os.Root
	names   map[ID]string // of files that have more than one
	folders []madeFolder
}

type madeFolder struct {
	name string
	time time.Time
}

// get copies top to name in folder. Every write goes through an os.Root for the
// copy itself, which no name or symbolic link can lead out of.
func (g *getter[ID]) get(top source[ID], folder, name string) (err error) {
	if g.root, err = os.OpenRoot(folder); err != nil {
		return err
	}
	defer g.root.Close() //nolint:errcheck // nothing is written through it
	g.names, g.folders = map[ID]string{}, nil
	if err := g.copy(name, top); err != nil || !top.Mode().IsDir() {
		return err
	}
	if g.root, err = g.root.OpenRoot(name); err != nil {
		return err
	}
	defer g.root.Close() //nolint:errcheck // nothing is written through it
	if len(g.folders) > 0 {
		g.folders[0].name = "."
	}
	failure := top.walk(g.copy)
	// A folder's time is set last, since filling it changes that.
	for _, made := range slices.Backward(g.folders) {
		if err := g.setTime(made.name, made.time); err != nil {
			return err
		}
	}
	return failure
}

func (g *getter[ID]) copy(name string, info source[ID]) error {
	err := errors.New("this host cannot have a file of that name")
	// On Windows a backslash would make a path of a name.
	if filepath.IsLocal(name) && (filepath.Separator == '/' || !strings.Contains(path.Base(name), `\`)) {
		if err = g.create(name, info); errors.Is(err, fs.ErrExist) {
			if err := g.checkReplace(name); err != nil {
				return err
			}
			err = g.replace(name, info)
		}
	}
	if err != nil {
		return printable.About(strconv.Quote(g.hostPath(name)), err)
	}
	if info.Mode().Type()&^fs.ModeSymlink == 0 {
		g.made[strings.ToLower(g.hostPath(name))], err = g.root.Lstat(name)
	}
	if id, ok := info.linkID(); ok && g.names[id] == "" {
		g.names[id] = name
	}
	return err
}

func (g *getter[ID]) hostPath(name string) string { return filepath.Join(g.root.Name(), name) }

func (g *getter[ID]) checkReplace(name string) error {
	host := g.hostPath(name)
	if old, err := g.root.Lstat(name); err == nil && os.SameFile(old, g.made[strings.ToLower(host)]) {
		return fmt.Errorf("%q: two of the files would have this name; copy them separately", host)
	}
	return g.mayReplace(host)
}

// replace keeps the old file until the whole of the new one is there.
func (g *getter[ID]) replace(name string, info source[ID]) error {
	if info.Mode().IsDir() {
		if err := g.root.Remove(name); err != nil {
			return err
		}
		return g.create(name, info)
	}
	temporary := path.Join(path.Dir(name), ".vax11-"+rand.Text())
	err := g.create(temporary, info)
	if err == nil {
		err = g.dateReplacement(temporary, name, info)
	}
	if err == nil {
		err = g.root.Rename(temporary, name)
	}
	if err != nil {
		_ = g.root.Remove(temporary) // it may never have been made
	}
	return err
}

func (g *getter[ID]) create(name string, info source[ID]) error {
	switch {
	case info.Mode().IsDir():
		if old, err := g.root.Lstat(name); err == nil && old.IsDir() {
			return nil
		}
		if err := g.root.Mkdir(name, info.Mode().Perm()|0o700); err != nil {
			return err
		}
		g.folders = append(g.folders, madeFolder{name, info.hostTime()})
		return nil
	case info.Mode().Type() == fs.ModeSymlink:
		target, err := info.Target()
		if err != nil {
			return err
		}
		return g.root.Symlink(target, name)
	case info.Mode().IsRegular():
		return g.createFile(name, info)
	}
	g.skipped++
	return nil
}

func (g *getter[ID]) createFile(name string, info source[ID]) error {
	if id, ok := info.linkID(); ok && g.names[id] != "" && g.root.Link(g.names[id], name) == nil {
		return nil
	}
	// The set-id bits stay behind: they would lend the user's rights to anyone.
	file, err := g.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
	if err != nil {
		return err
	}
	if err := cmp.Or(info.extract(file), file.Close()); err != nil {
		_ = g.root.Remove(name) // part of a file would pass for the whole
		return err
	}
	return g.setTime(name, info.hostTime())
}

func (g *getter[ID]) setTime(name string, t time.Time) error { return g.root.Chtimes(name, t, t) }

// dateReplacement dates a copy of info that is about to replace a host's file. If
// their contents differ it is an edit, made now, so that make sees the change.
func (g *getter[ID]) dateReplacement(copied, name string, info source[ID]) error {
	old, err := g.root.Lstat(name)
	if err != nil || !old.Mode().IsRegular() || !info.Mode().IsRegular() {
		return nil
	}
	t := g.began
	if fresh, err := g.root.Lstat(copied); err == nil && old.Size() == fresh.Size() && g.sameContents(name, copied) {
		if t = old.ModTime(); !t.After(info.hostTime()) {
			return nil
		}
	}
	return g.setTime(copied, t)
}

func (g *getter[ID]) sameContents(name, other string) bool {
	a, errA := g.root.ReadFile(name)
	b, errB := g.root.ReadFile(other)
	return errA == nil && errB == nil && bytes.Equal(a, b)
}
