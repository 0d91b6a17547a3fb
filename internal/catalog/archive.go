package catalog

import (
	"archive/tar"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/vax11/vax11/internal/host/image"
)

// A source is one of a system's files, ready to go on the tape.
type source struct {
	path    string   // empty if the file could not be had
	members []string // of an archive, relative to its Folder
}

// holds reports whether the archive has a file, or anything in a folder.
func (s source) holds(name string) bool {
	return slices.ContainsFunc(s.members, func(member string) bool { return within(member, name) })
}

func within(name, folder string) bool { return name == folder || strings.HasPrefix(name, folder+"/") }

// cleanName returns "usr/bin" for "./usr/bin/" or "/usr/bin".
func cleanName(name string) string { return path.Clean("/" + name)[1:] }

// prepare returns a file as it should go on the tape. An archive of /usr may have been made there
// or in the root, and the guest's tar can only unpack names as they are. So if they begin with the
// Folder, prepare makes a copy in work without that prefix.
func (f File) prepare(file, work string) (source, error) {
	s := source{path: file}
	if file == "" || f.Folder == "" {
		return s, nil
	}
	inside := 0
	// If we cannot list the archive, the guest's tar may still be able to read it.
	_ = eachMember(file, func(h *tar.Header, _ io.Reader) error {
		if name := cleanName(h.Name); name != "" {
			if s.members = append(s.members, name); within(name, f.Folder) {
				inside++
			}
		}
		return nil
	})
	// If only a few names have the prefix, it is a subfolder: the kernel's sources have a sys/sys.
	if inside <= len(s.members)/2 {
		return s, nil
	}
	for i, name := range s.members {
		s.members[i] = f.relative(name)
	}
	s.path = filepath.Join(work, f.Name+".relative")
	return s, image.Create(s.path, false, func(out *os.File) error { return f.copyRelative(out, file) })
}

func (f File) relative(name string) string {
	if name = cleanName(name); within(name, f.Folder) {
		name = name[len(f.Folder):]
	}
	return cleanName(name)
}

func (f File) copyRelative(out io.Writer, file string) error {
	w := tar.NewWriter(out)
	err := eachMember(file, func(h *tar.Header, contents io.Reader) error {
		// Only the fields that the guests' tar knows, so that no extension is written.
		member := tar.Header{
			Format: tar.FormatUSTAR, Typeflag: h.Typeflag, Name: f.relative(h.Name), Linkname: h.Linkname,
			Size: h.Size, Mode: h.Mode, Uid: h.Uid, Gid: h.Gid, ModTime: h.ModTime.Truncate(time.Second),
		}
		switch {
		case member.Name == "" || h.Typeflag == tar.TypeXGlobalHeader:
			return nil
		case h.Typeflag == tar.TypeDir:
			member.Name += "/"
		case h.Typeflag == tar.TypeLink:
			member.Linkname = f.relative(h.Linkname)
		}
		if err := w.WriteHeader(&member); err != nil {
			return fmt.Errorf("%q: %w", h.Name, err)
		}
		_, err := io.Copy(w, contents)
		return err
	})
	return cmp.Or(err, w.Close())
}

func eachMember(file string, visit func(*tar.Header, io.Reader) error) error {
	r, err := image.OpenReader(file)
	if err != nil {
		return err
	}
	defer r.Close() //nolint:errcheck // only read
	for archive := tar.NewReader(r); ; {
		h, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = visit(h, archive)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", file, err)
		}
	}
}
