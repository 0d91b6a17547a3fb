package formats

import (
	"archive/tar"
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/vax11/vax11/internal/printable"
)

const (
	tarBlock = 512
	// maxTarName leaves room for the NUL that the guests' tar needs. It knows
	// nothing of the later extensions for long names.
	maxTarName = 99
)

// isTar reports whether head begins with a tar header of any age.
func isTar(head []byte) bool {
	if len(head) < tarBlock || head[0] == 0 {
		return false
	}
	const sumAt, sumEnd = 148, 156
	want, err := strconv.ParseInt(string(bytes.Trim(head[sumAt:sumEnd], " \x00")), 8, 32)
	var unsigned, signed int64
	for i, c := range head[:tarBlock] {
		if i >= sumAt && i < sumEnd {
			c = ' '
		}
		unsigned += int64(c)
		signed += int64(int8(c))
	}
	return err == nil && (want == unsigned || want == signed)
}

// WriteTar archives a folder's contents for the tar of 32V and the BSDs, leaving
// out the files that skip chooses. If fileTime is not nil, it converts their times.
func WriteTar(w io.Writer, folder fs.FS, fileTime func(time.Time) time.Time, skip func(name string) bool) error {
	headers, err := tarHeaders(folder, skip)
	if err != nil {
		return err
	}
	tw := tar.NewWriter(w)
	for _, h := range headers {
		if fileTime != nil {
			h.ModTime = fileTime(h.ModTime)
		}
		h.ModTime = time.Unix(min(max(h.ModTime.Unix(), 0), math.MaxInt32), 0)
		if err = tw.WriteHeader(h); err == nil && h.Size > 0 {
			err = copyFile(tw, folder, h.Name)
		}
		if err != nil {
			return printable.About(h.Name, err)
		}
	}
	return tw.Close()
}

func copyFile(w io.Writer, folder fs.FS, name string) error {
	f, err := folder.Open(name)
	if err != nil {
		return err
	}
	defer f.Close() //nolint:errcheck // only read
	_, err = io.Copy(w, f)
	return err
}

// tarHeaders lists a folder, so that it can be refused before any is copied.
func tarHeaders(folder fs.FS, skip func(string) bool) ([]*tar.Header, error) {
	var headers []*tar.Header
	var total int64
	err := fs.WalkDir(folder, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "." || skip(name) {
			return printable.About(name, err)
		}
		h, err := tarHeader(folder, name, entry)
		if err != nil {
			return printable.About(name, err)
		}
		if total += tarBlock + h.Size; total > MaxUnpacked {
			return ErrTooLarge
		}
		// 32V's tar makes the folders that a name needs, and complains of an
		// entry for one. So only empty folders keep theirs.
		if n := len(headers) - 1; n >= 0 && headers[n].Typeflag == tar.TypeDir && strings.HasPrefix(name, headers[n].Name) {
			headers = headers[:n]
		}
		headers = append(headers, h)
		return nil
	})
	return headers, err
}

func tarHeader(folder fs.FS, name string, entry fs.DirEntry) (*tar.Header, error) {
	info, err := entry.Info()
	if err != nil {
		return nil, err
	}
	h := &tar.Header{
		Format:  tar.FormatUSTAR,
		Name:    name,
		Mode:    int64(info.Mode().Perm()),
		ModTime: info.ModTime(),
	}
	switch info.Mode().Type() {
	case 0:
		h.Typeflag, h.Size = tar.TypeReg, info.Size()
	case fs.ModeDir:
		h.Typeflag, h.Name = tar.TypeDir, name+"/"
	case fs.ModeSymlink:
		h.Typeflag = tar.TypeSymlink
		if h.Linkname, err = fs.ReadLink(folder, name); err != nil {
			return nil, err
		}
	default:
		return nil, fmt.Errorf("only files, folders and links can go on a tape")
	}
	for _, s := range []string{h.Name, h.Linkname} {
		if len(s) > maxTarName || strings.ContainsFunc(s, func(r rune) bool { return r > unicode.MaxASCII }) {
			return nil, fmt.Errorf("the guests' tar takes names of up to %d ASCII characters", maxTarName)
		}
	}
	return h, nil
}
