package fscopy

import (
	"cmp"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/vax11/vax11/formats/ods2"
	"github.com/vax11/vax11/formats/unixfs"
)

// VMS is the files of a VMS volume.
type VMS struct {
	Volume *ods2.Volume
	// Raw says to copy text as it is stored, and not as lines.
	Raw bool
}

// Get is like Guest's. A source may have wildcards. The highest version of a file loses
// its number, and the others keep theirs. A directory's second name becomes a symbolic link.
func (from VMS) Get(sources []string, dest string, mayReplace func(path string) error) (skipped int, err error) {
	return get(sources, from.find, dest, mayReplace)
}

// Write writes a file's contents.
func (from VMS) Write(w io.Writer, f *ods2.File) error {
	if !from.Raw {
		return f.Copy(w)
	}
	data, err := f.Raw()
	if err == nil {
		_, err = io.Copy(w, data)
	}
	return err
}

func (from VMS) find(name string) (found []source[ods2.ID], err error) {
	files, err := from.Volume.Find(name)
	for _, f := range files {
		found = append(found, vmsFile{file: f, from: from})
	}
	return found, err
}

// vmsFile is a source on a VMS volume.
type vmsFile struct {
	file   *ods2.File
	from   VMS
	target string // for a directory's second name, the way to its first
}

func (f vmsFile) Name() string {
	file := f.file
	switch {
	case file.Parent() == nil:
		return "/"
	case file.IsDir():
		return file.DirName()
	case !file.Newest() || file.Name == ".":
		return file.String()
	}
	// MAKEFILE. loses its dot, unless a directory has that name.
	if name, ok := strings.CutSuffix(file.Name, "."); ok {
		if file.Parent().Holds(name + ".DIR") {
			return file.String()
		}
		return name
	}
	return file.Name
}

func (f vmsFile) Mode() fs.FileMode {
	switch {
	case f.target != "":
		return fs.ModeSymlink
	case f.file.IsDir():
		return fs.ModeDir | f.file.Perm()
	}
	return f.file.Perm()
}

func (f vmsFile) Target() (string, error)   { return f.target, nil }
func (f vmsFile) linkID() (ods2.ID, bool)   { return f.file.ID(), !f.file.IsDir() }
func (f vmsFile) extract(to *os.File) error { return f.from.Write(to, f.file) }

// hostTime takes VMS to have been in the host's time zone.
func (f vmsFile) hostTime() time.Time {
	t := f.file.Modified()
	if t.Before(time.Unix(0, 0)) || t.Year() > 2200 { // none was recorded, or not every host could hold it
		return time.Unix(0, 0)
	}
	return time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), t.Second(), t.Nanosecond(), time.Local)
}

func (f vmsFile) walk(visit func(string, source[ods2.ID]) error) error {
	folders := map[ods2.ID]string{f.file.ID(): "."}
	var unread unixfs.Faults
	err := f.file.Walk(func(file *ods2.File, err error) error {
		if err != nil {
			unread.Add(err)
			return nil
		}
		next, folder := vmsFile{file: file, from: f.from}, folders[file.Parent().ID()]
		name := path.Join(folder, next.Name())
		if first, again := folders[file.ID()]; again && file.IsDir() {
			if first == "." || strings.HasPrefix(name, first+"/") { // a link would make a loop
				return nil
			}
			next.target, _ = filepath.Rel(folder, first) // both are below the same folder
		} else if file.IsDir() {
			folders[file.ID()] = name
		}
		if err = visit(name, next); !isDamage(err) {
			return err
		}
		unread.Add(err)
		return nil
	})
	return cmp.Or(err, unread.Err())
}
