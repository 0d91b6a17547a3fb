// Package ods2 reads VMS's file system, Files-11 structure level 2.
//
//	volume, err := ods2.Open(image, size)
//	files, err := volume.Find("[SYS0.SYSMGR]SYSTARTUP.COM")
//	err = files[0].Copy(os.Stdout)
//
// The home block leads to the index file, which holds a header for every file. A header
// says where the file's blocks are, and how they are divided into records. A
// directory is a file that gives the header of each version of each name.
//
// It does not write, and does not follow a file on to another volume of a set. Whatever
// a volume holds, the work of reading it is bounded by its size.
package ods2

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"
)

const (
	blockSize = 512
	// homeSearch is how many blocks are searched for a copy of a bad home block.
	// The first copy is about a cylinder into the disk.
	homeSearch = 4096
	// largestDrive is the most blocks that an image may be short by. What it lacks reads as zeros.
	largestDrive = 1 << 23
)

var le = binary.LittleEndian

// Errors that callers act on.
var (
	ErrNoVolume = errors.New("no Files-11 volume")
	ErrDamaged  = errors.New("the volume is damaged")
)

func damaged(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrDamaged, fmt.Sprintf(format, args...))
}

// Volume is an open file system. It remembers what it has read, so open it again after
// a guest has run. It is not for use by two goroutines at once.
type Volume struct {
	Label   string
	Created time.Time // see File.Modified
	// Geometry is that of the drive that the volume was made on. It is zero if the record of it is damaged.
	Geometry Geometry

	device      io.ReaderAt
	imageBlocks int64
	number      uint8 // in a volume set, or 0
	firstHeader int64 // the block of the index file that holds the first file's header
	index       extents
	root        *File
	maps        map[ID]mapping
	directories map[ID]directory
	// Files never share blocks, so these cannot pass the sizes of the volume and of the image.
	mappedBlocks, storedBlocks, extensions int64
}

// Geometry describes a drive.
type Geometry struct {
	Blocks                     int64
	Sectors, Tracks, Cylinders int
}

// The files that every volume has.
var (
	indexFile  = ID{number: 1, sequence: 1}
	bitmapFile = ID{number: 2, sequence: 2}
	rootFile   = ID{number: 4, sequence: 4}
)

// homeBlock holds what we use of the start of a home block.
type homeBlock struct {
	Block, _, SpareIndexHeader uint32
	_, Level                   uint8
	_                          [4]uint16
	BitmapInIndex              uint16
	Bitmap, _                  uint32
	BitmapBlocks, _, _, Number uint16
	_                          [20]byte
	Created                    uint64
}

const (
	labelAt, formatAt, nameSize = 472, 496, 12
	formatName                  = "DECFILE11" // and then A or B, for the level
)

// Open opens the volume in an image of so many bytes.
func Open(device io.ReaderAt, size int64) (*Volume, error) {
	v := &Volume{device: device, imageBlocks: (size + blockSize - 1) / blockSize, maps: map[ID]mapping{}, directories: map[ID]directory{}}
	block, err := v.findHome()
	if err != nil {
		return nil, err
	}
	home := decode[homeBlock](block)
	if home.Level != 2 {
		return nil, fmt.Errorf("it is a Files-11 volume of structure level %d, and only level 2 can be read", home.Level)
	}
	v.Label = strings.Map(printable, strings.TrimRight(string(block[labelAt:][:nameSize]), " \x00"))
	v.Created, v.number = vmsTime(home.Created), uint8(home.Number)
	v.firstHeader = int64(home.BitmapInIndex) + int64(home.BitmapBlocks) - 1
	first, err := v.headerAt(int64(home.Bitmap)+int64(home.BitmapBlocks), indexFile)
	if err != nil {
		if first, _ = v.headerAt(int64(home.SpareIndexHeader), indexFile); first == nil {
			return nil, fmt.Errorf("INDEXF.SYS: %w", err)
		}
	}
	// Each part of the index file's map leads to the header that holds the next.
	unmapped := v.appendMap(&v.index, first)
	root, err := v.header(rootFile)
	if err != nil {
		return nil, fmt.Errorf("[000000]: %w", cmp.Or(unmapped, err))
	}
	v.root = &File{Name: "000000.DIR", Version: 1, newest: true, volume: v, header: root}
	v.Geometry = v.readGeometry()
	return v, nil
}

func printable(r rune) rune {
	if r < ' ' || r > '~' {
		return '?'
	}
	return r
}

// decode reads a structure from the start of a block.
func decode[T any](block []byte) (t T) {
	_, _ = binary.Decode(block, le, &t) // every one is shorter than a block
	return t
}

// vmsTime converts a count of 100 ns from 17 November 1858.
func vmsTime(t uint64) time.Time {
	const perSecond, before1970 = 10_000_000, 40587 * 24 * 60 * 60
	return time.Unix(int64(t/perSecond)-before1970, int64(t%perSecond)*100).UTC()
}

// sumsRight checks that the last word of a block is the sum of the others.
func sumsRight(block []byte) bool {
	var sum uint16
	for at := 0; at < blockSize-2; at += 2 {
		sum += le.Uint16(block[at:])
	}
	return sum == le.Uint16(block[blockSize-2:])
}

// HasHomeBlock reports whether block 1 of a disk is that of a Files-11 volume, of any level.
func HasHomeBlock(device io.ReaderAt) bool {
	format := make([]byte, len(formatName))
	_, _ = device.ReadAt(format, blockSize+formatAt) // what cannot be read is not one
	return string(format) == formatName
}

// findHome returns the home block, which is block 1, or else the first good copy.
func (v *Volume) findHome() ([]byte, error) {
	failure := ErrNoVolume
	blocks := bufio.NewReaderSize(io.NewSectionReader(v.device, blockSize, homeSearch*blockSize), 16*blockSize)
	block := make([]byte, blockSize)
	for n := int64(1); n < min(v.imageBlocks, homeSearch); n++ {
		if _, err := io.ReadFull(blocks, block); errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			break
		} else if err != nil {
			return nil, err
		}
		switch format := block[formatAt:]; {
		case n == 1 && bytes.HasPrefix(format, []byte(formatName+"A")):
			return nil, errors.New("it is a Files-11 volume of structure level 1, as RSX makes, and only level 2 can be read")
		case !bytes.HasPrefix(format, []byte(formatName+"B")):
		case sumsRight(block) && int64(le.Uint32(block)) == n:
			return block, nil
		case n == 1:
			failure = damaged("its home block has the wrong checksum, and there is no good copy")
		}
	}
	return nil, failure
}

func (v *Volume) readBlock(n int64) ([]byte, error) {
	block := make([]byte, blockSize)
	return block, v.read(block, n*blockSize)
}

// read gives zeros past the end of the image, as the drive would.
func (v *Volume) read(b []byte, offset int64) error {
	n, err := v.device.ReadAt(b, offset)
	if clear(b[n:]); errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// readGeometry reads the storage control block, which begins BITMAP.SYS.
func (v *Volume) readGeometry() Geometry {
	h, err := v.header(bitmapFile)
	if err != nil {
		return Geometry{}
	}
	blocks, err := v.mapOf(h)
	block := make([]byte, blockSize)
	if err != nil || v.readFile(blocks, block, 0) != nil {
		return Geometry{}
	}
	c := decode[struct{ _, Blocks, _, Sectors, Tracks, Cylinders uint32 }](block)
	return Geometry{int64(c.Blocks), int(c.Sectors), int(c.Tracks), int(c.Cylinders)}
}

// Root returns the master file directory, [000000].
func (v *Volume) Root() *File { return v.root }
