package transfer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/vax11/vax11/internal/host/dates"
	"github.com/vax11/vax11/internal/host/image"
)

// ignoreFile lists, at the top of a folder, the patterns of what is to be left out.
const ignoreFile = ".vax11ignore"

var (
	// private matches the names that never cross in either direction: those of
	// version control, and Emacs's locks.
	private = regexp.MustCompile(`(?i)^\.(git|hg|svn|bzr|jj|#.*|vax11ignore)$`)
	// byProduct matches the names that editors, desktops and our own conflicts
	// leave about. They are left out, rather than refused, if the guest cannot hold them.
	byProduct = regexp.MustCompile(`^(.*~|#.*#|\..*\.sw.|\._.*|\.git.*|.*` + regexp.QuoteMeta(conflictSuffix) + `\d*)$`)
)

// patterns are the lines of an ignoreFile.
type patterns []string

func (f folder) readPatterns() (list patterns, err error) {
	text, err := os.ReadFile(f.path(ignoreFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for line := range strings.Lines(strings.TrimPrefix(string(text), "\ufeff")) {
		if line = strings.TrimRight(strings.TrimSpace(line), "/"); line == "" || line[0] == '#' {
			continue
		}
		if _, err := path.Match(line, ""); err != nil {
			return nil, fmt.Errorf("%s: %q: %w", f.path(ignoreFile), line, err)
		}
		list = append(list, line)
	}
	return list, about(f.path(ignoreFile), err)
}

// exclude reports whether a file is left out. A pattern with a slash is for its whole path.
func (list patterns) exclude(name string) bool {
	base := path.Base(name)
	for _, pattern := range list {
		subject := base
		if strings.Contains(pattern, "/") {
			subject = name
		}
		if matched, _ := path.Match(strings.TrimPrefix(pattern, "/"), subject); matched { // it has been checked
			return true
		}
	}
	return private.MatchString(base) || temporaryName.MatchString(base)
}

// hostFile is a file in the folder, as it was when the folder was scanned.
type hostFile struct {
	fs.FileInfo
	name   string
	target string // of a symbolic link
	stamp  stamp
}

// A stamp changes whenever a host's file does.
type stamp struct {
	mode                    fs.FileMode
	size, modified, changed int64
}

func (f folder) stamp(name string, info fs.FileInfo) stamp {
	t := info.ModTime()
	s := stamp{info.Mode(), info.Size(), t.UnixNano(), image.ChangeTime(f.path(name))}
	// FAT and some others keep only seconds, so a file of theirs can change again unseen.
	if t.Nanosecond() == 0 && time.Since(t).Abs() < 3*time.Second {
		s.changed = time.Now().UnixNano()
	}
	return s
}

// scan lists what goes to the guest, parents first.
func (w *Workdir) scan(ctx context.Context, dir string) (files []hostFile, err error) {
	entries, err := os.ReadDir(w.host.path(dir))
	if errors.Is(err, fs.ErrNotExist) && dir != "." {
		return nil, nil
	} else if err = cmp.Or(err, context.Cause(ctx)); err != nil {
		return nil, w.refuse(dir, err)
	}
	for _, entry := range entries {
		f := hostFile{name: path.Join(dir, entry.Name())}
		if w.ignored.exclude(f.name) {
			w.host.removeAbandoned(f.name)
			continue
		}
		if f.FileInfo, err = entry.Info(); err == nil && isLink(f.Mode()) {
			f.target, err = os.Readlink(w.host.path(f.name))
			f.target = filepath.ToSlash(f.target)
		}
		switch {
		case errors.Is(err, fs.ErrNotExist): // it has just gone
		case err != nil:
			return nil, w.refuse(f.name, err)
		case f.IsDir():
			inside, err := w.scan(ctx, f.name)
			if err != nil {
				return nil, err
			}
			files = append(append(files, f), inside...)
		case !isSpecial(f.Mode()) && !w.host.isImageInUse(f):
			f.stamp = w.host.stamp(f.name, f)
			files = append(files, f)
		}
	}
	return files, nil
}

// refuse says why a file cannot go to the guest, and what to do about it.
func (w *Workdir) refuse(name string, err error) error {
	if err = about(w.host.path(name), err); name == "." {
		return err
	}
	return fmt.Errorf("%w; to leave it out, name it in %s", err, ignoreFile)
}

// isImageInUse reports whether a machine has a file in a drive, as when a
// system's disk is kept beside the sources.
func (f folder) isImageInUse(file hostFile) bool {
	const smallestDisk = 200 << 10
	return file.Size() > smallestDisk && f.checkNotInUse(file.name) != nil
}

// removeAbandoned removes a file if it is one of our temporaries that a killed run has left.
func (f folder) removeAbandoned(name string) {
	if !temporaryName.MatchString(path.Base(name)) {
		return
	}
	if info, err := f.Lstat(name); err == nil && time.Since(dates.Latest(info.ModTime(), time.Unix(0, image.ChangeTime(f.path(name))))) > time.Hour {
		_ = f.Remove(name) // it does no harm where it is
	}
}
