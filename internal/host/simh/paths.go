package simh

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/vax11/vax11/internal/host/image"
)

// A command file may be a stranger's, and its guest writes whatever it likes. So this file limits
// it to images and printouts, and keeps it from such things as a shell's start-up file.

// places are where relative names are looked for.
type places struct {
	home    string // the first file's folder
	changed string // by CD, or empty
}

var errNoFile = errors.New("it names no file")

// locate returns the path of a file. SIMH looks only in the current folder. We look beside the
// command file first, so that it can be booted from anywhere.
func (p places) locate(name string) string {
	name = filepath.FromSlash(strings.ReplaceAll(name, `\`, "/"))
	if rest, ok := strings.CutPrefix(name, "~"+string(filepath.Separator)); ok {
		home, _ := os.UserHomeDir() // without one, the name is not found
		name = filepath.Join(home, rest)
	}
	beside := filepath.Join(p.home, name)
	switch {
	case filepath.IsAbs(name):
		return name
	case p.changed != "":
		return filepath.Join(p.changed, name)
	case !exists(beside) && exists(name), !exists(filepath.Dir(beside)) && exists(filepath.Dir(name)):
		return filepath.Clean(name)
	}
	return beside
}

func (r *reader) changeFolder(text string) error {
	if text == "" {
		return nil
	}
	path := r.locate(wholeName(text))
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return fmt.Errorf("there is no folder %s", path)
	}
	r.changed = path
	return nil
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// checkRegular refuses a pipe or a device, which might never end.
func checkRegular(path string) error {
	info, err := os.Stat(path)
	if err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not an ordinary file", path)
	}
	return err
}

// realPath returns an absolute path with no links in it. The file itself need not exist.
func realPath(path string) string {
	for _, known := range [][2]string{{path, ""}, {filepath.Dir(path), filepath.Base(path)}} {
		if resolved, err := filepath.EvalSymlinks(known[0]); err == nil {
			path = filepath.Join(resolved, known[1])
			break
		}
	}
	full, _ := filepath.Abs(path) // without a current folder, no relative name is found
	return full
}

var hiddenPart = pattern(`(^|[/\\])\.[^./\\]`)

// where reports whether a file is in the command file's folder or the current one, at any depth,
// and whether the way to it from there is through a hidden name. Everything of the user's is under
// the home folder, so that and those above it count only for their own files.
func (p places) where(path string) (near, hidden bool) {
	path = realPath(path)
	usersHome, _ := os.UserHomeDir() // without one, it is taken to be the current folder
	for _, folder := range []string{realPath(p.home), realPath(".")} {
		_, tooWide := under(folder, realPath(usersHome))
		if rest, ok := under(folder, path); ok && (!tooWide || filepath.Dir(rest) == ".") {
			return true, hiddenPart().MatchString(rest)
		}
	}
	return false, hiddenPart().MatchString(path)
}

// under returns the rest of a path that is in a folder.
func under(folder, path string) (string, bool) {
	rest, err := filepath.Rel(folder, path)
	return rest, err == nil && filepath.IsLocal(rest)
}

// checkOwn refuses to change a file that holds anything and cannot have come with the command file.
func (r *reader) checkOwn(path, remedy string) error {
	near, hidden := r.where(path)
	if info, err := os.Stat(path); err == nil && info.Size() > 0 && (!near || hidden) && !r.Force {
		return fmt.Errorf("%s is hidden or in another folder, so the guest may not change it; %s", path, remedy)
	}
	return nil
}

func isImage(path string) bool { return checkRegular(path) == nil && image.CheckNotImage(path) != nil }

// checkRead keeps hidden files, such as keys, from the guest.
func (p places) checkRead(path string) error {
	if _, err := os.Stat(path); err != nil {
		return fmt.Errorf("%s: %w", path, errors.Unwrap(err))
	}
	if _, hidden := p.where(path); hidden && !isImage(path) {
		return fmt.Errorf("%s is hidden and is not an image, so a SIMH file may not use it", path)
	}
	return nil
}

// checkFolder refuses a new file that could not be made.
func checkFolder(path string) error {
	if info, err := os.Stat(filepath.Dir(path)); err != nil || !info.IsDir() {
		return fmt.Errorf("there is no folder %s", filepath.Dir(path))
	}
	return nil
}

// imageName fits names such as bsd.dsk, 43.tap, rq1, swap and RA81.001.
var imageName = pattern(`(?i)\.(dsk|disk|img|raw|vhd|tap|tape)$|(^|[^a-z])(r[adklmpqx]|hk|du[a-d])\d+(\.\d+)?$|^(swap|disk)\d*$`)

func namedAsImage(path string) bool { return imageName().MatchString(filepath.Base(realPath(path))) }

// checkBlank refuses to make an image where it might be taken for something else.
func (p places) checkBlank(path string) error {
	if near, hidden := p.where(path); (!near || hidden) && !namedAsImage(path) {
		return fmt.Errorf("%s is hidden or in another folder, so it is made only if its name ends in .dsk or .tap", path)
	}
	return checkFolder(path)
}

var printoutName = pattern(`(?i)^[^.].*\.(txt|log|out|lis|lst|lpt|prn|prt)$|^(lpt?\d*|printer|printout|console|[\w-]*log([_-]?file)?)$`)

// printout returns the path of a file that the guest's output may be added to.
func (r *reader) printout(name, flag string) (string, error) {
	path := r.locate(name)
	if path == os.DevNull {
		return path, nil
	}
	resolved := realPath(path)
	_, hidden := r.where(path)
	if hidden || !printoutName().MatchString(filepath.Base(resolved)) || exists(path) && checkRegular(path) != nil {
		return "", fmt.Errorf("a SIMH file may print only to an ordinary file that is not hidden, with a name such as *.txt or *.log; --%s takes any", flag)
	}
	err := cmp.Or(checkFolder(path), image.CheckNotImage(path))
	if err == nil && !strings.EqualFold(filepath.Ext(resolved), ".log") { // a log is there to be added to
		err = r.checkOwn(path, "--"+flag+" or --force allows it")
	}
	return resolved, err
}
