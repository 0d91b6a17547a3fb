package transfer

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/vax11/vax11/guest/agent"
	"github.com/vax11/vax11/internal/host/image"
)

// A digest stands for a file's contents, or for where a symbolic link leads.
type digest [sha256.Size]byte

func linkDigest(target string) digest { return sha256.Sum256([]byte("link to " + target)) }

// folder is a folder on the host. No name or symbolic link can lead out of it.
type folder struct{ *os.Root }

func openFolder(name string) (folder, error) {
	root, err := os.OpenRoot(name)
	return folder{root}, about(name, err)
}

func (f folder) close() { _ = f.Close() } // nothing is written through it

func (f folder) path(name string) string { return filepath.Join(f.Name(), name) }

func checkHostName(name string) error {
	// On Windows a backslash would make a path of a name.
	if !filepath.IsLocal(name) || filepath.Separator != '/' && strings.Contains(name, `\`) {
		return errors.New("this host cannot have a file of that name")
	}
	return nil
}

func (f folder) digest(name string, info fs.FileInfo) (digest, error) {
	if isLink(info.Mode()) {
		target, err := f.Readlink(name)
		return linkDigest(filepath.ToSlash(target)), err
	}
	if !info.Mode().IsRegular() {
		return digest{}, nil
	}
	file, err := f.Open(name)
	if err != nil {
		return digest{}, err
	}
	sum := sha256.New()
	_, err = io.Copy(sum, file)
	return digest(sum.Sum(nil)), cmp.Or(err, file.Close())
}

// checkNotInUse refuses a file that is in a drive. Trying its lock takes it for a
// moment, so another command in the same folder can look like a drive at first.
// Only what is plainly an image is refused without waiting to see.
func (f folder) checkNotInUse(name string) error {
	const tries, pause = 60, 3 * time.Millisecond
	err := image.CheckOutput(f.path(name))
	if err != nil && image.CheckNotImage(f.path(name)) == nil {
		for try := 0; err != nil && try < tries; try++ {
			time.Sleep(pause)
			err = image.CheckOutput(f.path(name))
		}
	}
	return err
}

// An arrival is a guest's file or symbolic link on the host. It has a temporary
// name until it is whole, so that a failure never leaves part of one.
type arrival struct {
	folder
	temporary string
	link      bool
	sum       digest
}

var temporaryName = regexp.MustCompile(`^\.vax11-[A-Z2-7]{26}$`)

// receive fetches the guest's file source, to be given a name. It must then be placed or discarded.
func (f folder) receive(g remote, source string, info agent.FileInfo, name string) (a arrival, err error) {
	a = arrival{folder: f, temporary: path.Join(path.Dir(name), ".vax11-"+rand.Text()), link: isLink(info.Mode)}
	if a.link {
		target, err := g.Readlink(source)
		if err != nil {
			return a, err
		}
		a.sum = linkDigest(target)
		return a, f.Symlink(target, a.temporary)
	}
	// The set-id bits stay behind: they would lend the user's rights to anyone.
	file, err := f.OpenFile(a.temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode.Perm()|0o400)
	if err != nil {
		return a, err
	}
	sum := sha256.New()
	err = cmp.Or(g.read(source, io.MultiWriter(file, sum)), file.Close())
	a.sum = digest(sum.Sum(nil))
	return a, err
}

// place gives the file its name and time, in place of any other but an image in use.
func (a arrival) place(name string, t time.Time) error {
	if old, err := a.Lstat(name); err == nil && old.Mode().IsRegular() {
		if err := a.checkNotInUse(name); err != nil {
			return errors.Unwrap(err) // the caller names the file
		}
	}
	if !a.link {
		if err := a.Chtimes(a.temporary, t, t); err != nil {
			return err
		}
	}
	return a.Rename(a.temporary, name)
}

func (a arrival) discard() { _ = a.Remove(a.temporary) } // it has gone if it was placed
