// Package transfer moves files between the host and a running guest, through a
// process of the host's there. Package fscopy does the same for a disk at rest.
//
// The machine waits a moment for each of the process's calls, so the host reads
// and writes in pieces no larger than a call's, and never syncs between them.
package transfer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path"
	"strings"

	"github.com/vax11/vax11/formats/unixfs"
	"github.com/vax11/vax11/guest/agent"
)

// remote is the guest's side of one transfer, which ends with its context.
type remote struct {
	*agent.Process
	ctx    context.Context
	buffer []byte
}

func newRemote(ctx context.Context, p *agent.Process) remote {
	return remote{p, ctx, make([]byte, 32<<10)}
}

// about names the file of an error, in place of the call and path that were reported.
func about(name string, err error) error {
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		err = e.Err
	} else if e, ok := errors.AsType[*os.LinkError](err); ok {
		err = e.Err
	} else if err == nil {
		return nil
	}
	return fmt.Errorf("%q: %w", name, err)
}

func isLink(mode fs.FileMode) bool { return mode.Type() == fs.ModeSymlink }

// isSpecial reports whether a file is of a kind that is not copied, such as a socket or a device.
func isSpecial(mode fs.FileMode) bool { return mode.Type()&^(fs.ModeDir|fs.ModeSymlink) != 0 }

// check refuses a host's file that the guest could not hold under a name. target is that of a symbolic link.
func (g remote) check(name string, info fs.FileInfo, target string) error {
	switch err := g.Format().CheckName(path.Base(name), len(name), info.IsDir()); {
	case err != nil:
		return err
	case strings.Count(name, "/") > unixfs.MaxDepth:
		return unixfs.ErrTooDeep
	case isLink(info.Mode()) && !g.Format().IsFast():
		return agent.ErrNoSymlinks
	case isLink(info.Mode()):
		return g.Format().CheckTarget(target)
	case info.Mode().IsRegular() && info.Size() > math.MaxInt32:
		return errors.New("the guest cannot hold a file of 2 GB or more")
	}
	return nil
}

// walk visits all that is below a directory, parents first, by its path from there.
// visit returns fs.SkipDir to leave out what is in a directory. What the guest
// cannot read is passed over, and the first such error is returned at the end.
func (g remote) walk(top string, visit func(name string, info agent.FileInfo) error) error {
	var unread error
	passOver := func(err error) error {
		if _, ok := errors.AsType[*fs.PathError](err); !ok {
			return cmp.Or(err, context.Cause(g.ctx))
		}
		if unread == nil && !errors.Is(err, fs.ErrNotExist) {
			unread = err
		}
		return fs.SkipDir
	}
	seen := map[agent.FileID]bool{} // root can link a directory into itself
	var walk func(dir string) error
	walk = func(dir string) error {
		entries, err := g.ReadDir(path.Join(top, dir))
		if err != nil {
			return passOver(err)
		}
		for _, entry := range entries {
			name := path.Join(dir, entry)
			info, err := g.Lstat(path.Join(top, name))
			if seen[info.ID] {
				continue
			}
			if err = passOver(err); err == nil {
				err = visit(name, info)
			}
			if err == nil && info.Mode.IsDir() {
				seen[info.ID] = true
				err = walk(name)
			}
			if err != nil && !errors.Is(err, fs.SkipDir) {
				return err
			}
		}
		return nil
	}
	if err := walk("."); !errors.Is(err, fs.SkipDir) {
		return cmp.Or(err, unread)
	}
	return unread
}

// copy is io.Copy, until the transfer's context ends.
func (g remote) copy(to io.Writer, from io.Reader) error {
	_, err := io.CopyBuffer(struct{ io.Writer }{to}, interruptible{g.ctx, from}, g.buffer)
	return err
}

type interruptible struct {
	ctx context.Context
	r   io.Reader
}

func (i interruptible) Read(b []byte) (int, error) {
	if err := context.Cause(i.ctx); err != nil {
		return 0, err
	}
	return i.r.Read(b)
}

// write makes or empties a file, and fills it.
func (g remote) write(name string, perm fs.FileMode, from io.Reader) error {
	file, err := g.Create(name, perm)
	if err != nil {
		return err
	}
	return cmp.Or(g.copy(g.Stream(file), from), g.Close(file))
}

func (g remote) read(name string, to io.Writer) error {
	file, err := g.Open(name)
	if err != nil {
		return err
	}
	return cmp.Or(g.copy(to, g.Stream(file)), g.Close(file))
}
