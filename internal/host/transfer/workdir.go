package transfer

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"
	"time"

	"github.com/vax11/vax11/guest/agent"
)

// Workdir is a host's folder that one command runs in a copy of. It is opened,
// sent, fetched after the command, and closed.
type Workdir struct {
	copies  *Copies
	host    folder
	ignored patterns
	files   []hostFile
	copy    *guestCopy   // nil until Send
	top     agent.FileID // of the copy, once it has been sent

	began time.Time // by the host's clock, before the scan
	// started is the guest's second in which the command may start. All that is sent is dated before it.
	started time.Time
	pending bool
}

// Open scans a folder.
func (c *Copies) Open(ctx context.Context, dir string) (w *Workdir, err error) {
	w = &Workdir{copies: c, began: time.Now()}
	if w.host, err = openFolder(dir); err != nil {
		return nil, err
	}
	if w.ignored, err = w.host.readPatterns(); err == nil {
		w.files, err = w.scan(ctx, ".")
	}
	if err != nil {
		w.Close()
		return nil, err
	}
	return w, nil
}

// Close leaves the guest's copy for the next command.
func (w *Workdir) Close() {
	if w.host.close(); w.copy != nil {
		w.copies.release(w.copy)
	}
}

// Send makes the guest's copy the same as the folder, and returns its path.
func (w *Workdir) Send(ctx context.Context, p *agent.Process, user agent.User) (string, error) {
	g, dir := newRemote(ctx, p), scratchDir(p)
	names, err := p.ReadDir(dir)
	if err != nil {
		return "", err
	}
	w.copy = w.copies.take(dir, names, w.host.Name(), agent.Owner{UID: user.UID, GID: user.GID})
	if err := w.checkNames(g); err != nil {
		return "", err
	}
	_ = w.copies.prune(p, dir, maxIdle) // one that cannot be removed is no reason to fail
	err = w.mirror(g)
	if errors.Is(err, agent.ErrNoSpace) && w.copies.prune(p, dir, 0) == nil {
		err = w.mirror(g)
	}
	if errors.Is(err, agent.ErrNoSpace) {
		_ = cmp.Or(p.Chdir("/"), p.RemoveAll(w.copy.path)) // so as not to leave the guest's disk full
	}
	w.pending = err == nil
	return w.copy.path, cmp.Or(err, p.Chdir("/"))
}

// Pending reports whether the folder has been sent, and its changes have yet to be fetched.
func (w *Workdir) Pending() bool { return w.pending }

func (w *Workdir) checkNames(g remote) error {
	var kept []hostFile
	leftOut := "" // the last directory that was, with a slash
	for _, f := range w.files {
		if leftOut != "" && strings.HasPrefix(f.name, leftOut) {
			continue
		}
		switch err := g.check(w.copy.path+"/"+f.name, f, f.target); {
		case err == nil:
			kept = append(kept, f)
		case byProduct.MatchString(path.Base(f.name)):
			leftOut = f.name + "/"
		default:
			return w.refuse(f.name, err)
		}
	}
	w.files = kept
	return nil
}

// enter makes the copy the process's directory, which shortens every path, or reports that it is not there.
// Any user can put another directory in its place, but the command may give this one a new owner.
func (w *Workdir) enter(g remote) (found bool, err error) {
	info, err := g.Lstat(w.copy.path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && (!info.Mode.IsDir() || info.Owner.UID != w.copy.owner.UID && info.ID != w.top) {
		return false, nil
	}
	return true, cmp.Or(err, g.Chdir(w.copy.path))
}

func (w *Workdir) mirror(g remote) error {
	found, err := w.enter(g)
	if !found {
		top, statErr := w.host.Stat(".")
		if statErr != nil {
			return statErr
		}
		if err = g.RemoveAll(w.copy.path); err == nil {
			err = cmp.Or(w.makeDir(g, w.copy.path, top.Mode()), g.Chdir(w.copy.path))
		}
	}
	if err != nil {
		return err
	}
	top, err := g.Lstat(".")
	if err != nil {
		return err
	}
	w.top = top.ID
	current, err := w.removeStale(g)
	if err != nil {
		return err
	}
	times, err := w.guestTimes(g)
	if err != nil {
		return err
	}
	for _, f := range w.files {
		switch err := w.update(g, f, current, times[f.name]); {
		case err != nil && (g.ctx.Err() != nil || g.Err() != nil):
			return err
		case errors.Is(err, agent.ErrNoSpace):
			return w.refuse(f.name, fmt.Errorf("%w in the guest's %s", agent.ErrNoSpace, path.Dir(w.copy.path)))
		case err != nil:
			return w.refuse(f.name, err)
		}
	}
	return nil
}

// update sends a file unless it is current, gives it its time, and notes how it stands.
func (w *Workdir) update(g remote, f hostFile, current map[string]record, t time.Time) (err error) {
	r, there := current[f.name]
	switch {
	case f.IsDir() && there:
		return nil
	case f.IsDir():
		return w.makeDir(g, f.name, f.Mode())
	case !there:
		r.host = f.stamp
		if r.sum, err = w.sendFile(g, f); errors.Is(err, fs.ErrNotExist) {
			return nil // it has just gone from the host
		}
	}
	redate := f.Mode().IsRegular() && (!there || !r.guest.Modified.Equal(t))
	if err == nil && redate {
		err = g.SetTime(f.name, t)
	}
	if err == nil && (redate || !there) {
		r.guest, err = g.Lstat(f.name)
	}
	if err == nil {
		w.copy.files[f.name] = r
	}
	return err
}

// removeStale removes from the copy all that is not as the folder has it, and returns what is left.
func (w *Workdir) removeStale(g remote) (map[string]record, error) {
	wanted, current := make(map[string]hostFile, len(w.files)), make(map[string]record, len(w.files))
	for _, f := range w.files {
		wanted[f.name] = f
	}
	err := g.walk(".", func(name string, info agent.FileInfo) error {
		f, ok := wanted[name]
		r, known := w.copy.files[name]
		if ok && (f.IsDir() && info.Mode.IsDir() && info.Mode&0o700 == 0o700 || known && r.guest == info && r.host == f.stamp) {
			current[name] = r
			return nil
		}
		return cmp.Or(g.RemoveAll(name), fs.SkipDir)
	})
	if _, refused := errors.AsType[*fs.PathError](err); refused {
		w.copy.source = "" // so that the next command has a new copy
	} else if err == nil {
		clear(w.copy.files)
	}
	return current, err
}

func (w *Workdir) makeDir(g remote, name string, mode fs.FileMode) error {
	if err := g.Mkdir(name, mode|0o700); err != nil {
		return err
	}
	return w.giveToUser(g, name)
}

func (w *Workdir) giveToUser(g remote, name string) error {
	if w.copy.owner.UID == 0 {
		return nil
	}
	return g.Chown(name, w.copy.owner)
}

func (w *Workdir) sendFile(g remote, f hostFile) (digest, error) {
	if isLink(f.Mode()) {
		return linkDigest(f.target), cmp.Or(g.Symlink(f.target, f.name), w.giveToUser(g, f.name))
	}
	file, err := w.host.Open(f.name)
	if err != nil {
		return digest{}, err
	}
	defer file.Close() //nolint:errcheck // it is only read
	sum := sha256.New()
	err = cmp.Or(g.write(f.name, f.Mode()|0o400, io.TeeReader(file, sum)), w.giveToUser(g, f.name))
	return digest(sum.Sum(nil)), err
}
