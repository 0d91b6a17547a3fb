package snapshot

import (
	"cmp"
	"errors"
	"hash/crc32"
	"io"
	"slices"

	"github.com/minio/minlz"
)

// ChunkSize is the unit in which a medium's bytes are stored. Each chunk is
// compressed by itself, so that a drive can read from the snapshot directly.
const ChunkSize = 64 << 10

// maxMedium is more than any disk or tape holds.
const maxMedium = 1 << 41

var errContents = errors.New("its contents in the snapshot are damaged")

// Contents says where the bytes of a disk or a tape are. It belongs in a section.
type Contents struct {
	Size   int64
	Chunks []Chunk // in order; those that are left out are zeros
}

// Chunk is ChunkSize bytes of a medium.
type Chunk struct {
	Offset     int64 // in the medium
	At, Length int64 // among the snapshot's contents, compressed
	CRC        uint32
}

// Add stores the ChunkSize bytes that a medium has at an offset.
func (w *Writer) Add(c *Contents, offset int64, data []byte) (err error) {
	if w.packed, err = minlz.Encode(w.packed[:cap(w.packed)], data, minlz.LevelFastest); err != nil {
		return err
	}
	c.Chunks = append(c.Chunks, Chunk{offset, w.size - int64(headerSize), int64(len(w.packed)), crc32.ChecksumIEEE(w.packed)})
	_, err = w.Write(w.packed)
	return err
}

// Medium reads a medium's bytes from a snapshot, which must stay open.
type Medium struct {
	Contents
	from   io.ReaderAt
	packed []byte
	recent [16]struct {
		chunk *Chunk
		data  []byte
	}
}

// Medium returns the bytes that c describes.
func (f *File) Medium(c Contents) (*Medium, error) {
	next := int64(0)
	for _, chunk := range c.Chunks {
		if chunk.Offset < next || chunk.Offset >= c.Size || chunk.Offset%ChunkSize != 0 || f.contents == nil ||
			chunk.At < 0 || chunk.Length < 0 || chunk.Length > 2*ChunkSize || chunk.At > f.contents.Size()-chunk.Length {
			return nil, errContents
		}
		next = chunk.Offset + ChunkSize
	}
	if c.Size < 0 || c.Size > maxMedium {
		return nil, errContents
	}
	return &Medium{Contents: c, from: f.contents}, nil
}

func (m *Medium) find(offset int64) (int, bool) {
	return slices.BinarySearchFunc(m.Chunks, offset-offset%ChunkSize, func(c Chunk, at int64) int { return cmp.Compare(c.Offset, at) })
}

// NextData returns the first offset from this one on that may not hold a zero, or Size.
func (m *Medium) NextData(offset int64) int64 {
	if i, _ := m.find(offset); i < len(m.Chunks) {
		return max(offset, m.Chunks[i].Offset)
	}
	return m.Size
}

// ReadAt fills p, with zeros past the end.
func (m *Medium) ReadAt(p []byte, offset int64) (int, error) {
	for rest := p; len(rest) > 0; {
		n := min(len(rest), ChunkSize-int(offset%ChunkSize))
		if i, found := m.find(offset); !found {
			clear(rest[:n])
		} else if data, err := m.unpack(i); err != nil {
			return len(p) - len(rest), err
		} else {
			copy(rest, data[offset%ChunkSize:])
		}
		rest, offset = rest[n:], offset+int64(n)
	}
	return len(p), nil
}

func (m *Medium) unpack(i int) (data []byte, err error) {
	c, slot := &m.Chunks[i], &m.recent[i%len(m.recent)]
	if slot.chunk == c {
		return slot.data, nil
	}
	m.packed = slices.Grow(m.packed[:0], int(c.Length))[:c.Length]
	if _, err := m.from.ReadAt(m.packed, c.At); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	// The whole file was checked when it was opened, but may have been overwritten since.
	if n, _ := minlz.DecodedLen(m.packed); n != ChunkSize || crc32.ChecksumIEEE(m.packed) != c.CRC {
		return nil, errContents
	}
	slot.chunk = nil
	if slot.data, err = minlz.Decode(slot.data, m.packed); err != nil {
		return nil, errContents
	}
	slot.chunk = c
	return slot.data, nil
}
