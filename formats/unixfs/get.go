package unixfs

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// Get copies files and directories to the host, as cp -R would: into dest if
// that is a folder, and otherwise under that name. It replaces a file only if
// mayReplace, given its path, returns nil. Whatever the disk holds, nothing is
// written outside dest. Special files are left out, and counted. So that a
// damaged disk gives up all that it can, damage is reported only at the end.
func (f *FS) Get(sources []string, dest string, mayReplace func(path string) error) (skipped int, err error) {
	g := getter{fs: f, began: time.Now(), mayReplace: mayReplace, copied: map[*volume]int64{}, made: map[string]fs.FileInfo{}}
	var unread faults
	info, err := os.Stat(dest)
	into := err == nil && info.IsDir()
	if !into && len(sources) > 1 {
		return g.skipped, about(dest, errNotDir)
	}
	for _, source := range sources {
		top, err := f.Lookup(source, true)
		if errors.Is(err, ErrDamaged) {
			unread.add(err)
			continue
		} else if err != nil {
			return g.skipped, err
		}
		folder, name := dest, top.name
		if !into && !top.IsDir() && strings.HasSuffix(filepath.ToSlash(dest), "/") {
			return g.skipped, about(dest, errNotDir)
		} else if !into {
			folder, name = filepath.Split(filepath.Clean(dest))
		} else if name == "/" || name == ".." {
			name = "."
		}
		if err := g.get(top, filepath.Clean(folder), name); errors.Is(err, ErrDamaged) {
			unread.add(about(source, err))
		} else if err != nil {
			return g.skipped, about(source, err)
		}
	}
	return g.skipped, unread.err()
}

type getter struct {
	fs         *FS
	mayReplace func(path string) error
	began      time.Time
	skipped    int
	copied     map[*volume]int64
	// made holds the files copied so far, by their paths in lower case: some hosts
	// take Makefile and makefile for one name.
	made map[string]fs.FileInfo

	root    *os.Root
	names   map[place]string // of files that have more than one
	folders []madeFolder
	buf     [256 << 10]byte
}

type madeFolder struct {
	name string
	info *Info
}

// get copies top to name in folder. Every write goes through an os.Root for the
// copy itself, which no name or symbolic link can lead out of.
func (g *getter) get(top *Info, folder, name string) (err error) {
	if g.root, err = os.OpenRoot(folder); err != nil {
		return err
	}
	defer g.root.Close() //nolint:errcheck // nothing is written through it
	g.names, g.folders = map[place]string{}, nil
	clear(g.copied)
	if !top.IsDir() {
		return g.copy(name, top)
	}
	if err := g.copy(name, top); err != nil {
		return err
	}
	if g.root, err = g.root.OpenRoot(name); err != nil {
		return err
	}
	defer g.root.Close() //nolint:errcheck // nothing is written through it
	if len(g.folders) > 0 {
		g.folders[0].name = "."
	}
	failure := g.fs.Walk(top, g.copy)
	// A folder's time is set last, since filling it changes that.
	for _, made := range slices.Backward(g.folders) {
		if err := g.setTime(made.name, made.info); err != nil {
			return err
		}
	}
	return failure
}

func (g *getter) copy(name string, info *Info) error {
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
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	if err != nil {
		return fmt.Errorf("%q: %w", g.hostPath(name), err)
	}
	if info.is(typeRegular) || info.is(typeSymlink) {
		g.made[strings.ToLower(g.hostPath(name))], err = g.root.Lstat(name)
	}
	if _, again := g.names[info.place()]; info.is(typeRegular) && info.links > 1 && !again {
		g.names[info.place()] = name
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
func (g *getter) replace(name string, info *Info) error {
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
	if linkErr, ok := errors.AsType[*os.LinkError](err); ok {
		return linkErr.Err
	}
	return err
}

func (g *getter) create(name string, info *Info) error {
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
	case !info.is(typeRegular) && !info.is(typeSymlink):
		g.skipped++
		return nil
	}
	return g.createFile(name, info)
}

func (g *getter) createFile(name string, info *Info) error {
	if info.is(typeSymlink) {
		target, err := info.Target()
		if err != nil {
			return err
		}
		return g.root.Symlink(target, name)
	}
	first, again := g.names[info.place()]
	if again && g.root.Link(first, name) == nil {
		return nil
	}
	// The set-id bits stay behind: they would lend the user's rights to anyone.
	file, err := g.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
	if err != nil {
		return err
	}
	if err := errors.Join(g.fill(file, info, again), file.Close()); err != nil {
		_ = g.root.Remove(name) // part of a file would pass for the whole
		return err
	}
	return g.setTime(name, info)
}

func (g *getter) setTime(name string, info *Info) error {
	t := g.fs.toHost(info.ModTime())
	return g.root.Chtimes(name, t, t)
}

// fill copies a file's contents, and leaves its holes as holes.
func (g *getter) fill(file *os.File, info *Info, again bool) error {
	c, v := contents{node: info.node}, info.volume
	for off := int64(0); off < info.size; {
		at, n, err := c.extent(off, min(int64(len(g.buf)), info.size-off))
		if err != nil {
			return err
		}
		if off += n; at == 0 {
			if off == info.size {
				return file.Truncate(off)
			}
			continue
		}
		// Files that share blocks could make a small disk fill the host's.
		if !again {
			if g.copied[v] += n; g.copied[v] > v.offset(v.units) {
				return damaged("its files hold more than it has room for")
			}
		}
		if err := v.read(g.buf[:n], at); err != nil {
			return err
		}
		if _, err := file.WriteAt(g.buf[:n], off-n); err != nil {
			return err
		}
	}
	return nil
}
