package image

import (
	"errors"
	"io"
	"os"

	"github.com/vax11/vax11/formats"
	"github.com/vax11/vax11/internal/printable"
)

// Reader is a host file's contents, unpacked if they are compressed.
type Reader struct {
	*formats.Reader
	file *os.File
}

// OpenReader opens a file that may be compressed. Its errors name the file.
func OpenReader(path string) (*Reader, error) {
	r, err := openReader(path)
	return r, printable.About(path, err)
}

func openReader(path string) (*Reader, error) {
	file, size, err := openFile(path, os.O_RDONLY)
	if err != nil {
		return nil, err
	}
	contents, err := formats.Unpack(file, size)
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return &Reader{contents, file}, nil
}

func (r *Reader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if errors.Is(err, io.EOF) {
		return n, err
	}
	return n, printable.About(r.file.Name(), err)
}

// Close closes the file.
func (r *Reader) Close() error { return r.file.Close() }

// Identify tells what kind of file path is. A folder counts as a tape.
func Identify(path string) (formats.Kind, error) {
	if isFolder(path) {
		return formats.KindTape, nil
	}
	found, err := examine(path)
	return found.Kind, printable.About(path, err)
}

func examine(path string) (formats.Contents, error) {
	r, err := openReader(path)
	if err != nil {
		return formats.Contents{}, err
	}
	defer r.Close() //nolint:errcheck // only read
	return r.Identify(path)
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
