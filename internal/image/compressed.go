package image

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strings"
)

// unknownPacking is the magic numbers of what is not read here. Taken for a
// disk, such a file would be written on.
var unknownPacking = map[string]string{
	"\x1f\x9d": "compress", "PK\x03\x04": "zip", "7z\xbc\xaf": "7-Zip", "\x28\xb5\x2f\xfd": "zstd",
}

// Reader is a file's contents, unpacked if they are compressed.
type Reader struct {
	name       string
	file       *os.File
	contents   io.Reader
	compressed *compression
	count      int64
}

// OpenReader opens a file that may be compressed with gzip, bzip2 or xz.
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
	buffered := bufio.NewReaderSize(file, chunkSize)
	r := &Reader{file: file, contents: buffered}
	head, _ := buffered.Peek(8) // Read meets any error again
	for _, c := range compressions {
		if bytes.HasPrefix(head, []byte(c.magic)) {
			r.compressed = &c
			if r.contents, err = c.open(buffered, file); err != nil {
				return nil, errors.Join(r.damaged(err), file.Close())
			}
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
	case ".gz", ".bz2", ".xz":
		return strings.TrimSuffix(name, ext)
	}
	return name
}

// unpackedCopy returns the file to use for a disk: path itself, unless that is
// compressed. The copy is found by name and contents, so the guest's work
// follows a compressed file that is moved, and a new download starts afresh.
func unpackedCopy(path string, opt Options) (string, error) {
	r, err := openReader(path)
	if err != nil {
		return "", err
	}
	defer r.Close() //nolint:errcheck // only read
	if r.compressed == nil {
		head := make([]byte, 4)
		_, _ = fill(r, head) // opening it meets any error again
		for magic, packer := range unknownPacking {
			if bytes.HasPrefix(head, []byte(magic)) {
				return "", fmt.Errorf("was packed by %s: unpack it first (gzip, bzip2 and xz are read as they are)", packer)
			}
		}
		return path, nil
	}
	info, err := r.file.Stat()
	if err != nil {
		return "", err
	}
	digest, err := (&hostFile{file: r.file, size: info.Size()}).readDigest()
	if err != nil {
		return "", err
	}
	data, err := DataDir()
	if err != nil {
		return "", err
	}
	unpacked := filepath.Join(data, "unpacked", fmt.Sprintf("%x-%s", digest[:6], plainName(path)))
	if _, err := os.Stat(unpacked); err != nil {
		if err := unpack(path, unpacked); err != nil {
			return "", err
		}
	}
	opt.notify("%s is compressed: using its unpacked copy, %s", path, unpacked)
	return unpacked, nil
}

func unpack(from, to string) error {
	if err := os.MkdirAll(filepath.Dir(to), 0o700); err != nil {
		return fmt.Errorf("unpacking it: %w", err)
	}
	r, err := openReader(from)
	if err != nil {
		return err
	}
	defer r.Close() //nolint:errcheck // only read
	err = Create(to, false, func(f *os.File) error { return copySparse(f, r) })
	if errors.Is(err, fs.ErrExist) {
		return nil // another run unpacked it meanwhile
	}
	return err
}
