package formats

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/ulikunitz/xz"
	"github.com/ulikunitz/xz/lzma"
)

// MaxUnpacked is the most that a compressed file, or a folder read as a tape,
// may hold. It is a little more than the largest of DEC's drives, the RA73.
const MaxUnpacked = 2000 << 20

// ErrTooLarge says that a file or folder holds more than MaxUnpacked.
var ErrTooLarge = fmt.Errorf("holds more than the limit of %d MB", MaxUnpacked>>20)

// Reader is a file's contents, unpacked if they are compressed.
type Reader struct {
	raw         *io.SectionReader
	contents    io.Reader
	compression *compression // nil if there is none
	count       int64
}

// Unpack reads a file that may be compressed with gzip, bzip2, xz, lzma or compress.
func Unpack(file io.ReaderAt, size int64) (_ *Reader, err error) {
	r := &Reader{raw: io.NewSectionReader(file, 0, size)}
	buffered := bufio.NewReaderSize(r.Raw(), headSize)
	head, _ := buffered.Peek(headSize) // Read meets any error again
	if r.contents, r.compression = buffered, compressionOf(head); r.Compressed() {
		if r.contents, err = r.compression.open(buffered, r.raw); err != nil {
			return nil, r.explain(err)
		}
	}
	return r, nil
}

// Compressed reports whether the file is compressed.
func (r *Reader) Compressed() bool { return r.compression != nil }

// Raw returns the file's bytes as they are stored.
func (r *Reader) Raw() io.Reader { return io.NewSectionReader(r.raw, 0, r.raw.Size()) }

func (r *Reader) Read(p []byte) (int, error) {
	n, err := r.contents.Read(p)
	if r.count += int64(n); r.Compressed() && r.count > MaxUnpacked {
		return n, ErrTooLarge
	} else if r.Compressed() && err != nil && !errors.Is(err, io.EOF) {
		return n, r.explain(err)
	}
	return n, err
}

func (r *Reader) explain(err error) error {
	switch {
	case errors.Is(err, ErrTooLarge):
		return err
	case errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, io.EOF):
		return fmt.Errorf("its %s data is cut short; was the download complete?", r.compression.name)
	}
	return fmt.Errorf("cannot unpack its %s data: %w", r.compression.name, err)
}

// PlainName returns a file's base name without the ending of a compressor.
func PlainName(path string) string {
	name := filepath.Base(path)
	switch ext := filepath.Ext(name); strings.ToLower(ext) {
	case ".gz", ".bz2", ".xz", ".lzma", ".z":
		return strings.TrimSuffix(name, ext)
	}
	return name
}

type compression struct {
	name, magic string
	// open unpacks in, which reads file from its start.
	open func(in *bufio.Reader, file *io.SectionReader) (io.Reader, error)
}

var compressions = []compression{
	{"gzip", "\x1f\x8b\x08", newGzipReader},
	{"bzip2", "BZh", func(in *bufio.Reader, _ *io.SectionReader) (io.Reader, error) { return bzip2.NewReader(in), nil }},
	{"xz", "\xfd7zXZ\x00", newXZReader},
	{"lzma", "\x5d\x00\x00", func(in *bufio.Reader, _ *io.SectionReader) (io.Reader, error) {
		return lzma.ReaderConfig{DictCap: maxDictionary}.NewReader(in)
	}},
	{"compress", "\x1f\x9d", newLZWReader},
	{"Quasijarus compress", "\x1f\xa1", newStrongReader},
}

// compressionOf returns the compression whose magic number a file begins with, or nil.
func compressionOf(head []byte) *compression {
	for _, c := range compressions {
		if bytes.HasPrefix(head, []byte(c.magic)) && !selfChecking(head) {
			return &c
		}
	}
	return nil
}

// newStrongReader reads what "compress -s" writes on 4.3BSD-Quasijarus. That is
// gzip's data and checksum, with two bytes in place of gzip's header.
func newStrongReader(in *bufio.Reader, file *io.SectionReader) (io.Reader, error) {
	if _, err := in.Discard(2); err != nil {
		return nil, err
	}
	header := strings.NewReader("\x1f\x8b\x08\x00\x00\x00\x00\x00\x00\x03")
	return newGzipReader(bufio.NewReader(io.MultiReader(header, in)), file)
}

// gzipReader skips zeros after a member, as gzip does. A file that has
// been on a tape is padded with them.
type gzipReader struct {
	*gzip.Reader
	in *bufio.Reader
}

func newGzipReader(in *bufio.Reader, _ *io.SectionReader) (io.Reader, error) {
	z, err := gzip.NewReader(in)
	return gzipReader{z, in}, err
}

func (g gzipReader) Read(p []byte) (int, error) {
	g.Multistream(false)
	n, err := g.Reader.Read(p)
	if !errors.Is(err, io.EOF) {
		return n, err
	}
	for b := byte(0); b == 0; {
		if b, err = g.in.ReadByte(); err != nil {
			return n, err
		}
	}
	return n, errors.Join(g.in.UnreadByte(), g.Reset(g.in))
}

// maxDictionary bounds the memory that an xz header may ask for; xz -9 uses this.
const maxDictionary = 64 << 20

// newXZReader reads the file's indexes first. The library is slow to find that
// a file is too large, and takes one that is cut between blocks for a whole one.
func newXZReader(in *bufio.Reader, file *io.SectionReader) (_ io.Reader, err error) {
	for end, room := file.Size(), uint64(MaxUnpacked); end > 0; {
		if end, room, err = skipXZStream(file, end, room); err != nil {
			return nil, err
		}
	}
	return xz.ReaderConfig{DictCap: maxDictionary}.NewReader(in)
}

// skipXZStream goes back over the stream that ends at end: a header, blocks, an
// index of their sizes, a footer and perhaps zeros. It subtracts those sizes from room.
func skipXZStream(file io.ReaderAt, end int64, room uint64) (start int64, left uint64, err error) {
	const frame = 12 // the size of the header, and of the footer
	tail := make([]byte, min(end, 4096))
	if _, err := file.ReadAt(tail, end-int64(len(tail))); err != nil {
		return 0, 0, err
	}
	trimmed := bytes.TrimRight(tail, "\x00")
	if len(trimmed) < len(tail) {
		return end - int64(len(tail)-len(trimmed)), room, nil
	}
	if len(tail) < frame || !bytes.HasSuffix(tail, []byte("YZ")) {
		return 0, 0, io.ErrUnexpectedEOF
	}
	indexSize := 4 * (int64(binary.LittleEndian.Uint32(tail[len(tail)-8:])) + 1)
	start = end - frame - indexSize
	index := bufio.NewReader(io.NewSectionReader(file, max(start, 0)+1, indexSize-1))
	number := func() (n uint64) {
		if err == nil {
			n, err = binary.ReadUvarint(index)
		}
		return n
	}
	for count := number(); count > 0 && err == nil && start >= frame; count-- {
		packed, size := number(), number()
		if size > room {
			return 0, 0, ErrTooLarge
		}
		start, room = start-(int64(min(packed, uint64(end)))+3)&^3, room-size
	}
	if err != nil || start < frame {
		return 0, 0, errors.New("its index is damaged")
	}
	return start - frame, room, nil
}
