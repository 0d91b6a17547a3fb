package unixfs

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"path"
	"strings"
)

// The methods here write to the device as they go, and the file system is
// sound again only after Flush. To make a set of changes all or nothing, give
// them a device that holds writes back, and drop those if any method fails.

// Flush finishes the changes made so far.
func (f *FS) Flush() error {
	err := f.root.flush()
	for _, v := range f.mounts {
		if err == nil {
			err = v.flush()
		}
	}
	return err
}

// slot is a name in a directory, which may or may not be taken.
type slot struct {
	parent     node
	dir        *directory
	name       string
	old        *inode // nil if the name is free
	pathLength int    // from the root of the volume
}

// change runs edit on the slot for a name.
func (f *FS) change(name string, edit func(s slot, v *volume) error) error {
	s, err := f.slot(name)
	if err == nil {
		err = edit(s, s.parent.volume)
	}
	return about(name, err)
}

func (f *FS) slot(name string) (s slot, err error) {
	var dir string
	if dir, s.name = path.Split(strings.TrimRight(name, "/")); s.name == "" || s.name == "." || s.name == ".." || strings.Contains(s.name, "\x00") {
		return s, errors.New("not a name that a file can have")
	}
	parent, err := f.walkPath(dir, true)
	if err != nil {
		return s, err
	}
	s.parent, s.pathLength = parent.node, parent.pathLength+1+len(s.name)
	if s.dir, err = s.parent.directory(); err != nil {
		return s, err
	}
	v := s.parent.volume
	if err := cmp.Or(v.prepareToWrite(), s.dir.damage); err != nil {
		return s, err
	}
	if err := v.format.checkLength(s.name); err != nil {
		return s, err
	}
	if number := s.dir.find(s.name); number != 0 {
		if s.old, err = v.readInode(number); err != nil {
			return s, err
		}
	}
	return s, nil
}

// checkNew refuses unless a file of that kind can be made in the slot.
func (s slot) checkNew(kind uint16) error {
	if s.old != nil {
		return fs.ErrExist
	}
	return s.checkName(kind)
}

// create puts a new inode in a free slot.
func (s slot) create(kind uint16, a Attr) (*inode, error) {
	if err := s.checkNew(kind); err != nil {
		return nil, err
	}
	in, err := s.parent.volume.newInode(kind, a)
	if err == nil {
		s.dir.set(s.name, in.number)
	}
	return in, err
}

// replace gives a file or a symbolic link new contents, or makes it.
func (f *FS) replace(name string, kind uint16, data []byte, a Attr) error {
	return f.change(name, func(s slot, v *volume) (err error) {
		in := s.old
		switch {
		case kind == typeSymlink && !v.format.HasSymlinks():
			return fmt.Errorf("a %v file system has no symbolic links", v.format)
		case in == nil:
			in, err = s.create(kind, a)
		case in.is(kind):
			err = s.checkName(kind)
			in.setAttr(kind, a) // so that its other names see the change too
		case in.is(typeDir):
			err = ErrIsDir
		default:
			err = errors.New("is another kind of file; remove it first")
		}
		if err != nil {
			return err
		}
		return v.setContents(in, data)
	})
}

// WriteFile makes or replaces a plain file.
func (f *FS) WriteFile(name string, data []byte, a Attr) error {
	return f.replace(name, typeRegular, data, a)
}

// CheckRoom refuses a file that cannot be made under that name, or that is larger
// than its file system.
func (f *FS) CheckRoom(name string, size int64) error {
	return f.change(name, func(_ slot, v *volume) error {
		if size > v.offset(v.units) {
			return ErrNoSpace
		}
		return nil
	})
}

// Symlink makes or replaces a symbolic link.
func (f *FS) Symlink(target, name string, a Attr) error {
	if err := f.change(name, func(_ slot, v *volume) error { return v.format.CheckTarget(target) }); err != nil {
		return err
	}
	return f.replace(name, typeSymlink, []byte(target), a)
}

// Mknod makes a character special file, or a block special one.
func (f *FS) Mknod(name string, block bool, major, minor uint8, a Attr) error {
	kind := uint16(typeChar)
	if block {
		kind = typeBlock
	}
	return f.change(name, func(s slot, v *volume) error {
		in, err := s.create(kind, a)
		if err != nil {
			return err
		}
		in.addr[0] = uint32(major)<<8 | uint32(minor)
		return v.writeInode(in)
	})
}

// Mkdir makes a directory.
func (f *FS) Mkdir(name string, a Attr) error {
	return f.change(name, func(s slot, v *volume) error {
		if err := s.checkNew(typeDir); err != nil {
			return err
		}
		if s.parent.links >= math.MaxInt16 {
			return errors.New("its parent has too many subdirectories")
		}
		in, err := v.newDirectory(s.parent.number, a)
		if err != nil {
			return err
		}
		s.dir.set(s.name, in.number)
		s.parent.links++
		return v.writeInode(s.parent.inode)
	})
}

// MkdirAll makes a directory and its parents, where they are missing.
func (f *FS) MkdirAll(name string, a Attr) error {
	switch n, err := f.resolve(name, true); {
	case err == nil && !n.is(typeDir):
		return about(name, ErrNotDir)
	case !errors.Is(err, fs.ErrNotExist):
		return about(name, err)
	}
	parent, _ := path.Split(strings.TrimRight(name, "/"))
	if err := f.MkdirAll(parent, a); err != nil {
		return err
	}
	return f.Mkdir(name, a)
}

// Remove removes a name of a file, or an empty directory.
func (f *FS) Remove(name string) error {
	return f.change(name, func(s slot, v *volume) error {
		in := s.old
		if in == nil {
			return fs.ErrNotExist
		}
		if in.is(typeDir) {
			if err := f.dropDirectory(s, v); err != nil {
				return err
			}
		}
		s.dir.set(s.name, 0)
		if in.links > 1 && !in.is(typeDir) {
			in.links--
			return v.writeInode(in)
		}
		if err := v.eachBlock(in, v.space.release); err != nil {
			return err
		}
		v.space.releaseInode(in.number)
		return v.writeInode(&inode{number: in.number})
	})
}

func (f *FS) dropDirectory(s slot, v *volume) error {
	d, err := node{v, s.old}.directory()
	switch {
	case err != nil:
		return err
	case d.damage != nil:
		return d.damage
	case f.mounts[FileID{v, s.old.number}] != nil:
		return errors.New("another file system is mounted on it")
	case len(d.children()) > 0:
		return errors.New("directory is not empty")
	}
	delete(v.directories, s.old.number)
	s.parent.links--
	return v.writeInode(s.parent.inode)
}

// RemoveAll removes a file, or a directory and all that it holds.
func (f *FS) RemoveAll(name string) error {
	top, err := f.Lookup(name, false)
	if err != nil {
		return err
	}
	var names []string
	if err := f.Walk(top, func(below string, _ *Info) error {
		names = append(names, strings.TrimSuffix(name+"/"+below, "/."))
		return nil
	}); err != nil {
		return about(name, err)
	}
	for i := len(names) - 1; i >= 0 && err == nil; i-- {
		err = f.Remove(names[i])
	}
	return err
}
