package unixfs

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"
)

// Limits on following names.
const (
	// MaxDepth is how deep directories may nest.
	MaxDepth    = 256
	maxSymlinks = 8 // in one name, as in 4.3BSD
	maxPath     = 1024
)

// Errors in following a name.
var (
	ErrNotDir   = errors.New("not a directory")
	ErrIsDir    = errors.New("is a directory")
	errNotFile  = errors.New("not a plain file")
	errLinkLoop = errors.New("too many levels of symbolic links")
	ErrTooDeep  = fmt.Errorf("directories nest deeper than the limit of %d", MaxDepth)
)

// FS is a file system, and any others that are mounted in it. It implements
// fs.FS, whose names have no leading slash; its other methods take either form.
//
// It remembers directories, so open it again after a guest has run. It is not
// for use by two goroutines at once.
type FS struct {
	root   *volume
	mounts map[FileID]*volume
}

// node is an inode and the volume that holds it.
type node struct {
	volume *volume
	*inode
}

// FileID identifies a file. All of its names have the same one.
type FileID struct {
	volume *volume
	number uint32
}

// ID returns the file's identity.
func (n node) ID() FileID { return FileID{n.volume, n.number} }

// Open opens the file system at the start of dev, or the root where a label there
// says that it is. It can be changed if dev is also an io.WriterAt.
func Open(dev io.ReaderAt) (*FS, error) {
	if start := (Disk{Device: dev}).label()[0].start; start != 0 {
		if f, err := openAt(dev, start*sectorSize, maxSize44); !errors.Is(err, ErrNoFileSystem) {
			return f, err
		}
	}
	return openAt(dev, 0, maxSize44)
}

func openAt(dev io.ReaderAt, start, room int64) (*FS, error) {
	v, err := openVolume(dev, start, room)
	if err != nil {
		return nil, err
	}
	return &FS{root: v, mounts: map[FileID]*volume{}}, nil
}

// Format returns the kind of the root's file system.
func (f *FS) Format() Format { return f.root.format }

// Geometry returns the drive that a fast file system was made for. The older
// formats do not record it, and give zeros.
func (f *FS) Geometry() (tracks, sectors int) {
	if l, ok := f.root.layout.(*ffs); ok {
		return int(l.tracks), int(l.sectors)
	}
	return 0, 0
}

// node reads an inode, or the root of what is mounted on it.
func (f *FS) node(v *volume, number uint32) (node, error) {
	if mounted := f.mounts[FileID{v, number}]; mounted != nil {
		v, number = mounted, rootInode
	}
	in, err := v.readInode(number)
	return node{v, in}, err
}

func (f *FS) child(parent node, name string) (node, error) {
	d, err := parent.directory()
	if err != nil {
		return node{}, err
	}
	if number := d.find(name); number != 0 {
		return f.node(parent.volume, number)
	}
	return node{}, cmp.Or(d.damage, fs.ErrNotExist)
}

// resolve finds a file. Symbolic links lead where they would in the guest; the
// last component's is followed only with follow.
func (f *FS) resolve(name string, follow bool) (node, error) {
	found, err := f.walkPath(name, follow)
	return found.node, err
}

// step is a file that is reached while a path is being resolved.
type step struct {
	node
	pathLength int // from the root of its volume, with no symbolic links
}

func (f *FS) walkPath(name string, follow bool) (step, error) {
	root, err := f.node(f.root, rootInode)
	if err != nil {
		return step{}, err
	}
	trail, links := []step{{node: root}}, 0
	for name != "" {
		var component string
		component, name, _ = strings.Cut(name, "/")
		switch component {
		case "", ".":
			continue
		case "..":
			trail = trail[:max(1, len(trail)-1)]
			continue
		}
		parent := trail[len(trail)-1]
		n, err := f.child(parent.node, component)
		if err != nil {
			return step{}, err
		}
		if !n.is(typeSymlink) || name == "" && !follow {
			next := step{node: n}
			if n.volume == parent.volume {
				next.pathLength = parent.pathLength + 1 + len(component)
			}
			trail = append(trail, next)
			continue
		}
		target, err := n.readAll(maxPath)
		if err != nil {
			return step{}, err
		}
		if links++; links > maxSymlinks {
			return step{}, errLinkLoop
		}
		if name = string(target) + "/" + name; name[0] == '/' {
			trail = trail[:1]
		}
	}
	return trail[len(trail)-1], nil
}

// about names the file that an error concerns.
func about(name string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", name, err)
}

// Lookup describes a file. A symbolic link is followed only with follow.
func (f *FS) Lookup(name string, follow bool) (*Info, error) {
	n, err := f.resolve(name, follow)
	if err != nil {
		return nil, about(name, err)
	}
	return &Info{path.Base(name), n}, nil
}

// Faults remembers the first of several errors, and how many there were.
type Faults struct {
	first error
	count int
}

// Add records an error, unless it is nil.
func (f *Faults) Add(err error) {
	if err != nil {
		f.first, f.count = cmp.Or(f.first, err), f.count+1
	}
}

// Err returns the first error with a count of the others, or nil.
func (f *Faults) Err() error {
	if f.count > 1 {
		return fmt.Errorf("%w (and %d more)", f.first, f.count-1)
	}
	return f.first
}

// List describes what a directory holds, in order of name. If some of it cannot
// be read, the rest is returned with the error.
func (f *FS) List(dir *Info) ([]*Info, error) {
	d, err := dir.directory()
	if err != nil {
		return nil, err
	}
	var list []*Info
	var unread Faults
	unread.Add(d.damage)
	for _, e := range d.children() {
		if n, err := f.node(dir.volume, e.inode); err != nil {
			unread.Add(fmt.Errorf("%q: %w", e.name, err))
		} else {
			list = append(list, &Info{e.name, n})
		}
	}
	return list, unread.Err()
}

// Contents returns a reader of a plain file.
func (i *Info) Contents() (*io.SectionReader, error) {
	switch {
	case i.IsDir():
		return nil, ErrIsDir
	case !i.is(typeRegular):
		return nil, errNotFile
	}
	return io.NewSectionReader(&contents{node: i.node}, 0, i.size), nil
}

// Target returns what a symbolic link names.
func (i *Info) Target() (string, error) {
	if !i.is(typeSymlink) {
		return "", fs.ErrInvalid
	}
	target, err := i.readAll(maxPath)
	return string(target), err
}

// Walk visits top, as ".", and everything below it, a directory before what it
// holds. It goes on past what cannot be read, or what visit finds damaged, and
// reports that at the end. Unlike fs.WalkDir it ends when directories loop.
func (f *FS) Walk(top *Info, visit func(name string, info *Info) error) error {
	seen := map[FileID]bool{}
	var unread Faults
	var walk func(name string, info *Info, depth int) error
	walk = func(name string, info *Info, depth int) error {
		var list []*Info
		if info.IsDir() {
			if seen[info.ID()] {
				unread.Add(fmt.Errorf("%q: %w", name, damaged("a directory loops, or has two names")))
				return nil
			}
			if depth > MaxDepth {
				return ErrTooDeep
			}
			seen[info.ID()] = true
			var err error
			if list, err = f.List(info); err != nil {
				unread.Add(fmt.Errorf("%q: %w", name, err))
			}
		}
		err := visit(name, info)
		if errors.Is(err, ErrDamaged) {
			unread.Add(err)
			return nil
		}
		for i := 0; i < len(list) && err == nil; i++ {
			err = walk(path.Join(name, list[i].name), list[i], depth+1)
		}
		return err
	}
	return cmp.Or(walk(".", top, 0), unread.Err())
}

// Open implements fs.FS. A plain file is also an io.ReaderAt and an io.Seeker.
func (f *FS) Open(name string) (fs.File, error) {
	n, err := node{}, fs.ErrInvalid
	if fs.ValidPath(name) {
		n, err = f.resolve(name, true)
	}
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: name, Err: err}
	}
	opened := opened{&Info{path.Base(name), n}}
	if data, err := opened.info.Contents(); err == nil {
		return &openFile{opened, data}, nil
	}
	return &openOther{opened: opened, fs: f}, nil
}

type opened struct{ info *Info }

func (o opened) Stat() (fs.FileInfo, error) { return o.info, nil }
func (o opened) Close() error               { return nil }

type openFile struct {
	opened
	*io.SectionReader
}

// openOther is a directory or a special file.
type openOther struct {
	opened
	fs     *FS
	listed bool
	rest   []*Info
}

func (o *openOther) Read([]byte) (int, error) {
	_, err := o.info.Contents()
	return 0, &fs.PathError{Op: "read", Path: o.info.name, Err: err}
}

func (o *openOther) ReadDir(n int) (entries []fs.DirEntry, err error) {
	if !o.listed {
		if o.rest, err = o.fs.List(o.info); err != nil {
			return nil, &fs.PathError{Op: "readdir", Path: o.info.name, Err: err}
		}
		o.listed = true
	}
	if n > 0 && len(o.rest) == 0 {
		return nil, io.EOF
	}
	for ; len(o.rest) > 0 && (n <= 0 || len(entries) < n); o.rest = o.rest[1:] {
		entries = append(entries, fs.FileInfoToDirEntry(o.rest[0]))
	}
	return entries, nil
}
