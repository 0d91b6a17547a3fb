package transfer

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/vax11/vax11/formats/unixfs"
	"github.com/vax11/vax11/guest/agent"
	"github.com/vax11/vax11/internal/host/dates"
)

// Out copies files and directories to the host, as cp -R would: into dest if that
// is a folder, and otherwise under that name. Nothing is written outside dest,
// or over an image in use. Devices and sockets in a directory are left out.
func Out(ctx context.Context, p *agent.Process, sources []string, dest string) error {
	now, err := p.Date()
	if err != nil {
		return err
	}
	r := receiver{remote: newRemote(ctx, p), times: dates.NewFileTimes(now, time.Time{}, time.Time{}), began: time.Now(), made: map[string]fs.FileInfo{}}
	existing, err := os.Stat(dest)
	into := err == nil && existing.IsDir()
	if err == nil && isSpecial(existing.Mode()) {
		return about(dest, errNotPlain)
	}
	if resolved, err := filepath.EvalSymlinks(dest); err == nil && !into {
		dest = resolved // a link that the user names is followed, as by cp
	}
	for _, source := range sources {
		info, err := p.Stat(source)
		dir, name := dest, path.Base(source)
		switch {
		case err != nil:
			return about(source, err)
		case isSpecial(info.Mode):
			return about(source, errors.New("only files, directories and symbolic links can be copied"))
		case !into && (len(sources) > 1 || strings.HasSuffix(filepath.ToSlash(dest), "/") && !info.Mode.IsDir()):
			return about(dest, unixfs.ErrNotDir)
		case !into:
			dir, name = filepath.Split(filepath.Clean(dest))
		case name == "/" || name == "..":
			name = "."
		}
		if err := r.getTree(source, info, filepath.Clean(dir), name); err != nil {
			return err
		}
	}
	return nil
}

var errNotPlain = errors.New("is not a plain file")

type receiver struct {
	remote
	times *dates.FileTimes
	began time.Time
	// made holds the files copied so far, by their paths in lower case: some hosts
	// take Makefile and makefile for one name.
	made     map[string]fs.FileInfo
	madeDirs []madeDir
}

type madeDir struct {
	path string
	time time.Time
}

// getTree copies source to name in dir.
func (r *receiver) getTree(source string, info agent.FileInfo, dir, name string) error {
	parent, err := openFolder(dir)
	if err != nil {
		return err
	}
	defer parent.close()
	r.madeDirs = nil
	if err := r.get(source, info, parent, name); err != nil || !info.Mode.IsDir() {
		return about(parent.path(name), err)
	}
	root, err := parent.OpenRoot(name)
	if err != nil {
		return about(parent.path(name), err)
	}
	top := folder{root}
	defer top.close()
	err = r.walk(source, func(name string, info agent.FileInfo) error {
		return about(top.path(name), r.get(path.Join(source, name), info, top, name))
	})
	// A folder's time is set last, since filling it changes that.
	for _, made := range slices.Backward(r.madeDirs) {
		if err == nil {
			err = os.Chtimes(made.path, made.time, made.time)
		}
	}
	return err
}

func (r *receiver) get(source string, info agent.FileInfo, to folder, name string) error {
	if err := checkHostName(name); err != nil || isSpecial(info.Mode) {
		return err
	}
	t, key := r.times.ToHost(info.Modified), strings.ToLower(to.path(name))
	old, err := to.Lstat(name)
	exists := err == nil
	switch {
	case info.Mode.IsDir() && !exists:
		r.madeDirs = append(r.madeDirs, madeDir{to.path(name), t})
		return to.Mkdir(name, info.Mode.Perm()|0o700)
	case !exists:
	case info.Mode.IsDir() && old.IsDir():
		return nil
	case info.Mode.IsDir():
		return unixfs.ErrNotDir
	case old.IsDir():
		return unixfs.ErrIsDir
	case isSpecial(old.Mode()):
		return errNotPlain
	case os.SameFile(old, r.made[key]):
		return errors.New("two of the files would have this name; copy them separately")
	}
	a, err := to.receive(r.remote, source, info, name)
	defer a.discard()
	if err != nil {
		return err
	}
	if exists && old.Mode().IsRegular() && !a.link {
		// New contents are an edit, made now, so that make sees the change.
		if t = dates.Latest(t, old.ModTime()); old.Size() != info.Size {
			t = r.began
		} else if sum, err := to.digest(name, old); err != nil || sum != a.sum {
			t = r.began
		}
		if err := to.Chmod(a.temporary, old.Mode().Perm()); err != nil {
			return err
		}
	}
	if err := a.place(name, t); err != nil {
		return err
	}
	r.made[key], err = to.Lstat(name)
	return err
}
