package image

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"
)

// Reader is a file's contents, unpacked if they are compressed.
type Reader struct {
	name       string
	file       *os.File
	contents   io.Reader
	compressed *compression
	count      int64
}

// OpenReader opens a file that may be compressed with gzip, bzip2, xz or compress.
// Unpacking stops with ErrTooLarge after MaxUnpacked bytes.
func OpenReader(path string) (*Reader, error) {
	r, err := openReader(path)
	if err != nil {
		return nil, about(path, err)
	}
	r.name = path
	return r, nil
}

// openReader returns a Reader whose errors do not name the file.
func openReader(path string) (*Reader, error) {
	if err := checkFile(path); err != nil {
		return nil, err
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	r := &Reader{file: file}
	buffered := bufio.NewReaderSize(r.Raw(), headSize)
	r.contents = buffered
	head, _ := buffered.Peek(headSize) // Read meets any error again
	// A tar archive or a tape image may begin with any bytes at all.
	if c := compressionOf(head); c != nil && !isTar(head) && !beginsWithRecord(head) {
		r.compressed = c
		if r.contents, err = c.open(buffered, file); err != nil {
			return nil, errors.Join(r.damaged(err), file.Close())
		}
	}
	return r, nil
}

func (r *Reader) damaged(err error) error {
	if errors.Is(err, ErrTooLarge) {
		return err
	}
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
		return fmt.Errorf("its %s data is cut short; was the download complete?", r.compressed.name)
	}
	return fmt.Errorf("cannot unpack its %s data: %w", r.compressed.name, err)
}

func (r *Reader) Read(p []byte) (int, error) {
	n, err := r.contents.Read(p)
	r.count += int64(n)
	switch {
	case r.compressed != nil && r.count > MaxUnpacked:
		err = ErrTooLarge
	case err == nil || errors.Is(err, io.EOF):
		return n, err
	case r.compressed != nil:
		err = r.damaged(err)
	}
	if r.name != "" {
		err = about(r.name, err)
	}
	return n, err
}

// Raw returns the file's bytes as they are stored.
func (r *Reader) Raw() io.Reader { return io.NewSectionReader(r.file, 0, math.MaxInt64) }

// Close closes the file.
func (r *Reader) Close() error { return r.file.Close() }

// plainName returns a file's base name without the ending of a compressor.
func plainName(path string) string {
	name := filepath.Base(path)
	switch ext := filepath.Ext(name); strings.ToLower(ext) {
	case ".gz", ".bz2", ".xz", ".z":
		return strings.TrimSuffix(name, ext)
	}
	return name
}
