package image

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"strings"

	"github.com/ulikunitz/xz"
)

type compression struct {
	name, magic string
	// open unpacks in, which reads file from its start.
	open func(in *bufio.Reader, file *os.File) (io.Reader, error)
}

var compressions = []compression{
	{"gzip", "\x1f\x8b\x08", newGzipReader},
	{"bzip2", "BZh", func(in *bufio.Reader, _ *os.File) (io.Reader, error) { return bzip2.NewReader(in), nil }},
	{"xz", "\xfd7zXZ\x00", newXZReader},
	{"compress", "\x1f\x9d", newLZWReader},
	{"Quasijarus compress", "\x1f\xa1", newStrongReader},
}

// compressionOf returns the compression that a file begins as, or nil.
func compressionOf(head []byte) *compression {
	for _, c := range compressions {
		if bytes.HasPrefix(head, []byte(c.magic)) {
			return &c
		}
	}
	return nil
}

// newStrongReader reads what "compress -s" writes on 4.3BSD-Quasijarus. That is
// gzip's data and checksum, with two bytes in place of gzip's header.
func newStrongReader(in *bufio.Reader, file *os.File) (io.Reader, error) {
	if _, err := in.Discard(2); err != nil {
		return nil, err
	}
	header := strings.NewReader("\x1f\x8b\x08\x00\x00\x00\x00\x00\x00\x03")
	return newGzipReader(bufio.NewReader(io.MultiReader(header, in)), file)
}

// gzipReader passes over zeros after a member, as gzip does. A file that has
// been on a tape is filled out with them.
type gzipReader struct {
	*gzip.Reader
	in *bufio.Reader
}

func newGzipReader(in *bufio.Reader, _ *os.File) (io.Reader, error) {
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
func newXZReader(in *bufio.Reader, file *os.File) (io.Reader, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	for end, room := info.Size(), uint64(MaxUnpacked); end > 0; {
		if end, room, err = passXZStream(file, end, room); err != nil {
			return nil, err
		}
	}
	return xz.ReaderConfig{DictCap: maxDictionary}.NewReader(in)
}

// passXZStream goes back over the stream that ends at end: a header, blocks, an
// index of their sizes, a footer and perhaps zeros. It takes those sizes from room.
func passXZStream(file io.ReaderAt, end int64, room uint64) (start int64, left uint64, err error) {
	const frame = 12 // the size of the header, and of the footer
	tail := make([]byte, min(end, pageSize))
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
		start, room = start-roundUp(int64(min(packed, uint64(end))), 4), room-size
	}
	if err != nil || start < frame {
		return 0, 0, errors.New("its index is damaged")
	}
	return start - frame, room, nil
}
