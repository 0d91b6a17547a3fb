package guesttest

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"os"
	"path/filepath"
	"sync"
	"testing"
)

// Need returns the path that an environment variable names, joined to any
// further elements. It skips the test if the variable is not set, and fails it
// if the variable is set and there is no such file.
func Need(t testing.TB, variable string, elem ...string) string {
	t.Helper()
	root := os.Getenv(variable)
	if root == "" {
		t.Skipf("needs %s, which is not set", filepath.Join(append([]string{"$" + variable}, elem...)...))
	}
	path, err := filepath.Abs(filepath.Join(append([]string{root}, elem...)...))
	must(t, err)
	_, err = os.Stat(path)
	must(t, err)
	return path
}

// Media returns a file under VAX11_MEDIA, such as "4.3bsd/stand.gz".
func Media(t testing.TB, name string) string {
	t.Helper()
	return Need(t, "VAX11_MEDIA", name)
}

// BSDImage is the installed 4.3BSD disk among the media.
const BSDImage = "4.3bsd/installed-rp06.dsk.gz"

// BSDDisk returns a copy of the installed 4.3BSD RP06 that is the test's own.
func BSDDisk(t testing.TB) string {
	t.Helper()
	return Unpacked(t, BSDImage, "bsd.dsk")
}

// unpacked maps the path of a gzip file to a func() (*Sparse, error) that reads it once.
var unpacked sync.Map

// Unpacked returns a file called as, in a new folder, that holds what is in one
// of the media's gzip files.
func Unpacked(t testing.TB, name, as string) string {
	t.Helper()
	source := Media(t, name)
	once, _ := unpacked.LoadOrStore(source, sync.OnceValues(func() (*Sparse, error) { return Gunzip(source) }))
	content, err := once.(func() (*Sparse, error))()
	must(t, err)
	path := filepath.Join(t.TempDir(), as)
	must(t, content.WriteFile(path))
	return path
}

// Sparse is the content of a file that is mostly zeros, and so quick to copy.
type Sparse struct {
	size   int64
	pieces map[int64][]byte
}

// Gunzip reads a gzip file.
func Gunzip(path string) (*Sparse, error) {
	packed, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	r, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	return ReadSparse(r)
}

// ReadSparse reads r to its end.
func ReadSparse(r io.Reader) (s *Sparse, err error) {
	const pieceSize = 32 << 10
	s = &Sparse{pieces: make(map[int64][]byte)}
	var piece bytes.Buffer
	for zeros := make([]byte, pieceSize); err == nil; piece.Reset() {
		_, err = io.CopyN(&piece, r, pieceSize)
		if !bytes.HasPrefix(zeros, piece.Bytes()) {
			s.pieces[s.size] = bytes.Clone(piece.Bytes())
		}
		s.size += int64(piece.Len())
	}
	if !errors.Is(err, io.EOF) {
		return nil, err
	}
	return s, nil
}

// WriteFile makes a file with that content.
func (s *Sparse) WriteFile(path string) error {
	f, err := os.Create(path)
	if err != nil {
		return err
	}
	err = f.Truncate(s.size)
	for at, piece := range s.pieces {
		if err == nil {
			_, err = f.WriteAt(piece, at)
		}
	}
	return errors.Join(err, f.Close())
}
