package vhd

import (
	"bytes"
	"encoding/binary"
	"io"
	"time"

	"github.com/vax11/vax11/formats/disk"
)

const sector = disk.SectorSize

var be = binary.BigEndian

// Footer is the last sector of a VHD, which says what kind it is and how large.
type Footer [sector]byte

const cookie = "conectix"

// The fields of a footer.
const (
	featuresAt     = 8
	versionAt      = 12
	headerAt       = 16 // the offset of a dynamic disk's header
	timeAt         = 24
	creatorAt      = 28
	originalSizeAt = 40
	sizeAt         = 48
	geometryAt     = 56
	kindAt         = 60
	footerSumAt    = 64
	idAt           = 68

	// Open SIMH keeps these in the reserved part.
	driveAt, driveLength = 96, 16
	sectorSizeAt         = 112
	wordSizeAt           = 116
)

const (
	version  = 1 << 16
	noOffset = 1<<64 - 1
)

// Kind is how a VHD stores its sectors.
type Kind uint32

// The kinds.
const (
	Fixed        Kind = 2 // bare sectors, and then the footer
	Dynamic      Kind = 3 // only the blocks that have been written
	differencing Kind = 4
)

func (k Kind) String() string {
	if k == Fixed {
		return "fixed VHD"
	}
	return "dynamic VHD"
}

// NewFooter returns the footer of a new disk, for Create. The id should be random, and drive may be nil.
func NewFooter(kind Kind, drive *disk.Type, id [16]byte, created time.Time) *Footer {
	const alwaysSet, bytesInWord = 2, 2
	f := new(Footer)
	copy(f[:], cookie)
	be.PutUint32(f[featuresAt:], alwaysSet)
	be.PutUint32(f[versionAt:], version)
	be.PutUint32(f[timeAt:], uint32(created.Unix()-time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC).Unix()))
	copy(f[creatorAt:], "vax \x00\x01\x00\x00Wi2k") // the program, its version, and one of the two hosts that the format knows
	be.PutUint32(f[kindAt:], uint32(kind))
	copy(f[idAt:], id[:])
	if drive != nil {
		copy(f[driveAt:][:driveLength], drive.SIMHName())
		be.PutUint32(f[sectorSizeAt:], sector)
		be.PutUint32(f[wordSizeAt:], bytesInWord)
	}
	return f
}

// Kind returns how the disk is stored.
func (f *Footer) Kind() Kind { return Kind(be.Uint32(f[kindAt:])) }

// DriveType returns Open SIMH's name for the drive that the disk was made for, or "".
func (f *Footer) DriveType() string {
	name, _, _ := bytes.Cut(f[driveAt:][:driveLength], []byte{0})
	return string(name)
}

// resized returns a footer for another size. No cylinders, heads and sectors multiply to the size
// of most drives, so it has the largest geometry, which tells QEMU to go by the size alone.
func (f *Footer) resized(size int64) Footer {
	const largest = 65535<<16 | 16<<8 | 255
	g := *f
	be.PutUint64(g[sizeAt:], uint64(size))
	be.PutUint32(g[geometryAt:], largest)
	be.PutUint32(g[footerSumAt:], checksum(g[:], footerSumAt))
	return g
}

func (f *Footer) hasCookie() bool { return bytes.HasPrefix(f[:], []byte(cookie)) }

func (f *Footer) valid() bool {
	return f.hasCookie() && be.Uint32(f[footerSumAt:]) == checksum(f[:], footerSumAt)
}

// checksum is the complement of the sum of all bytes but its own four.
func checksum(p []byte, at int) (sum uint32) {
	for i, b := range p {
		if i < at || i >= at+4 {
			sum += uint32(b)
		}
	}
	return ^sum
}

// footers returns the last sector of a file and its offset, and the first, where a dynamic disk has a copy.
func footers(file io.ReaderAt, size int64) (last *Footer, at int64, first *Footer) {
	read := func(at int64) *Footer {
		f := new(Footer)
		_, _ = file.ReadAt(f[:min(size-at, sector)], at) // what cannot be read has no cookie
		return f
	}
	at = max(size-sector, 0)
	if last = read(at); !last.hasCookie() && at < size {
		at++ // before 2004 it was a byte shorter
		last = read(at)
	}
	return last, at, read(0)
}

// Marks reports whether a file begins as a dynamic VHD does, and whether it ends as any VHD does.
func Marks(file io.ReaderAt, size int64) (begins, ends bool) {
	last, _, first := footers(file, size)
	return first.hasCookie(), last.hasCookie()
}
