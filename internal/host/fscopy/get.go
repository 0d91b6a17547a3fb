// Package fscopy copies files between the host and a guest's file system, as cp -R
// would. It converts their times so that make works on both sides.
package fscopy

import (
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
	g := getter{Guest: from, began: time.Now(), mayReplace: mayReplace, made: map[string]fs.FileInfo{}}
	var unread unixfs.Faults
	info, err := os.Stat(dest)
	into := err == nil && info.IsDir()
	if !into && len(sources) > 1 {
		return g.skipped, printable.About(dest, unixfs.ErrNotDir)
	}
	for _, source := range sources {
		top, err := g.FS.Lookup(source, true)
		if err != nil {
			unread.Add(err)
			continue
		}
		folder, name := dest, top.Name()
		if !into && !top.IsDir() && strings.HasSuffix(filepath.ToSlash(dest), "/") {
			return g.skipped, printable.About(dest, unixfs.ErrNotDir)
		} else if !into {
			folder, name = filepath.Split(filepath.Clean(dest))
		} else if name == "/" || name == ".." {
			name = "."
		}
		if err := g.get(top, filepath.Clean(folder), name); errors.Is(err, unixfs.ErrDamaged) {
			unread.Add(printable.About(source, err))
		} else if err != nil {
			return g.skipped, printable.About(source, err)
		}
	}
	return g.skipped, unread.Err()
}

type getter struct {
	Guest
	mayReplace func(path string) error
	began      time.Time
	skipped    int
	// made holds the files copied so far, by their paths in lower case: some hosts
	// take Makefile and makefile for one name.
	made map[string]fs.FileInfo

	root     *os.Root
	names    map[unixfs.FileID]string // of files that have more than one
	folders  []madeFolder
	contents *unixfs.Extractor
}

type madeFolder struct {
	name string
	info *unixfs.Info
}

// get copies top to name in folder. Every write goes through an os.Root for the
// copy itself, which no name or symbolic link can lead out of.
func (g *getter) get(top *unixfs.Info, folder, name string) (err error) {
	if g.root, err = os.OpenRoot(folder); err != nil {
		return err
	}
	defer g.root.Close() //nolint:errcheck // nothing is written through it
	g.names, g.folders, g.contents = map[unixfs.FileID]string{}, nil, new(unixfs.Extractor)
	if err := g.copy(name, top); err != nil || !top.IsDir() {
		return err
	}
	if g.root, err = g.root.OpenRoot(name); err != nil {
		return err
	}
	defer g.root.Close() //nolint:errcheck // nothing is written through it
	if len(g.folders) > 0 {
		g.folders[0].name = "."
	}
	failure := g.FS.Walk(top, g.copy)
	// A folder's time is set last, since filling it changes that.
	for _, made := range slices.Backward(g.folders) {
		if err := g.setTime(made.name, made.info); err != nil {
			return err
		}
	}
	return failure
}

func (g *getter) copy(name string, info *unixfs.Info) error {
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
	if _, again := g.names[info.ID()]; info.HasLinks() && !again {
		g.names[info.ID()] = name
	}
	return err
}

func (g *getter) hostPath(name string) string { return filepath.Join(g.root.Name(), name) }

func (g *getter) checkReplace(name string) error {
	host := g.hostPath(name)
	if old, err := g.root.Lstat(name); err == nil && os.SameFile(old, g.made[strings.ToLower(host)]) {
		return fmt.Errorf("%q: two of the files would have this name; copy them separately", host)
	}
	return g.mayReplace(host)
}

// replace keeps the old file until the whole of the new one is there.
func (g *getter) replace(name string, info *unixfs.Info) error {
	if info.IsDir() {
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

func (g *getter) create(name string, info *unixfs.Info) error {
	switch {
	case info.IsDir():
		if old, err := g.root.Lstat(name); err == nil && old.IsDir() {
			return nil
		}
		if err := g.root.Mkdir(name, info.Mode().Perm()|0o700); err != nil {
			return err
		}
		g.folders = append(g.folders, madeFolder{name, info})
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

func (g *getter) createFile(name string, info *unixfs.Info) error {
	if first, again := g.names[info.ID()]; again && g.root.Link(first, name) == nil {
		return nil
	}
	// The set-id bits stay behind: they would lend the user's rights to anyone.
	file, err := g.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
	if err != nil {
		return err
	}
	if err := cmp.Or(g.contents.Extract(file, info), file.Truncate(info.Size()), file.Close()); err != nil {
		_ = g.root.Remove(name) // part of a file would pass for the whole
		return err
	}
	return g.setTime(name, info)
}

func (g *getter) setTime(name string, info *unixfs.Info) error {
	t := g.Times.ToHost(info.ModTime())
	return g.root.Chtimes(name, t, t)
}

// dateReplacement dates a copy of info that is about to replace a host's file. If
// their contents differ it is an edit, made now, so that make sees the change.
func (g *getter) dateReplacement(copied, name string, info *unixfs.Info) error {
	old, err := g.root.Lstat(name)
	if err != nil || !old.Mode().IsRegular() || !info.Mode().IsRegular() {
		return nil
	}
	t := g.began
	if old.Size() == info.Size() {
		if data, err := g.root.ReadFile(name); err == nil && info.Holds(data) {
			if t = old.ModTime(); !t.After(g.Times.ToHost(info.ModTime())) {
				return nil
			}
		}
	}
	return g.root.Chtimes(copied, t, t)
}
