package fscopy

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/vax11/vax11/formats/unixfs"
	"github.com/vax11/vax11/internal/printable"
)

// Owner is a user and a group, by number.
type Owner struct{ UID, GID uint32 }

// Options overrides what new files are given. Without them, a file that is
// replaced keeps its owner and permissions, and a new one is root's, with the
// host's permissions.
type Options struct {
	Owner *Owner
	Perm  *uint16 // for plain files
}

// Apply returns a with the overrides made.
func (o Options) Apply(a unixfs.Attr) unixfs.Attr {
	if o.Owner != nil {
		a.UID, a.GID = o.Owner.UID, o.Owner.GID
	}
	if o.Perm != nil {
		a.Perm = *o.Perm
	}
	return a
}

// Put copies files and folders from the host, as cp -R would: into dest if
// that is a directory, and otherwise under that name.
func (to Guest) Put(sources []string, dest string, opt Options) error {
	p := putter{to, opt}
	existing, err := p.FS.Lookup(dest, true)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	into := err == nil && existing.IsDir()
	if !into && (len(sources) > 1 || strings.HasSuffix(dest, "/")) {
		return printable.About(dest, unixfs.ErrNotDir)
	}
	for _, source := range sources {
		info, err := os.Stat(source)
		if err != nil {
			return err
		}
		name := dest
		if base := filepath.Base(source); into && base != ".." {
			name = path.Join(dest, filepath.ToSlash(base))
		}
		if err := p.put(source, info, name, 0); err != nil {
			return err
		}
	}
	return nil
}

type putter struct {
	Guest
	opt Options
}

func (p *putter) attr(info fs.FileInfo, name string) unixfs.Attr {
	a := unixfs.Attr{Perm: uint16(info.Mode().Perm())}
	if old, err := p.FS.Lookup(name, false); err == nil {
		a = old.Attr()
	}
	a.Time = p.Times.ToGuest(info.ModTime())
	opt := p.opt
	if !info.Mode().IsRegular() {
		opt.Perm = nil
	}
	return opt.Apply(a)
}

func (p *putter) put(source string, info fs.FileInfo, name string, depth int) error {
	switch info.Mode().Type() {
	case 0:
		return p.putFile(source, info, name)
	case fs.ModeDir:
		return p.putFolder(source, info, name, depth)
	case fs.ModeSymlink:
		if !p.FS.Format().HasSymlinks() {
			// These guests have no symbolic links, so they get the file itself.
			if target, err := os.Stat(source); err == nil && target.Mode().IsRegular() {
				return p.putFile(source, target, name)
			}
		}
		target, err := os.Readlink(source)
		if err != nil {
			return err
		}
		return p.FS.Symlink(filepath.ToSlash(target), name, p.attr(info, name))
	}
	return fmt.Errorf("%s: only files, folders and symbolic links can be copied", source)
}

func (p *putter) putFile(source string, info fs.FileInfo, name string) error {
	// A file that cannot fit is not read into memory to find that out.
	if err := p.FS.CheckRoom(name, info.Size()); err != nil {
		return err
	}
	data, err := os.ReadFile(source)
	if err != nil {
		return err
	}
	a := p.attr(info, name)
	switch old, err := p.FS.Lookup(name, true); {
	case err != nil || !old.Mode().IsRegular():
	case !old.Holds(data): // dated as an edit, so that make sees the change
		a.Time = p.Times.Edit()
	case old.ModTime().After(a.Time): // it may be an edit that has not been built yet
		a.Time = old.ModTime()
	}
	return p.FS.WriteFile(name, data, a)
}

func (p *putter) putFolder(source string, info fs.FileInfo, name string, depth int) error {
	if depth > unixfs.MaxDepth {
		return unixfs.ErrTooDeep
	}
	if n, err := p.FS.Lookup(name, true); err != nil || !n.IsDir() {
		if err := p.FS.Mkdir(name, p.attr(info, name)); err != nil {
			return err
		}
	}
	entries, err := os.ReadDir(source)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		info, err := entry.Info()
		if err == nil {
			err = p.put(filepath.Join(source, entry.Name()), info, path.Join(name, entry.Name()), depth+1)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
