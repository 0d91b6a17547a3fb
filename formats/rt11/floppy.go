// Package rt11 reads and writes the RT-11 volume on the console's RX01 floppy.
//
// A floppy is a disk.Device in physical order: 77 tracks of 26 sectors of 128
// bytes. RT-11 leaves track 0 alone, and spreads its 512-byte blocks over the
// rest so that a slow PDP-11 need not wait a turn between sectors.
package rt11

import (
	"errors"

	"github.com/vax11/vax11/formats/disk"
)

// The shape of an RX01 floppy.
const (
	Tracks     = 77
	Sectors    = 26
	SectorSize = 128
	Size       = Tracks * trackSize

	trackSize = Sectors * SectorSize
	blockSize = 512
	blocks    = (Tracks - 1) * trackSize / blockSize
)

// physical returns the offset on the floppy of a logical sector: every second
// sector in turn, with each track begun six sectors later than the last.
func physical(logical int64) int64 {
	track, n := logical/Sectors, logical%Sectors
	sector := (2*n + n/(Sectors/2) + 6*track) % Sectors
	return (track+1)*trackSize + sector*SectorSize
}

// logical is the inverse of physical, for offsets beyond track 0.
func logical(off int64) int64 {
	n := (off/trackSize - 1) * Sectors
	for physical(n) != off-off%SectorSize {
		n++
	}
	return n
}

// bySector splits a transfer at sector boundaries.
func bySector(p []byte, off int64, transfer func(p []byte, off int64) (int, error)) (done int, err error) {
	for done < len(p) && err == nil {
		n := min(len(p)-done, SectorSize-int(off%SectorSize))
		n, err = transfer(p[done:done+n], off)
		done, off = done+n, off+int64(n)
	}
	return done, err
}

// mapped is a view of a disk with its sectors in another order.
type mapped struct {
	disk.Device
	size  int64
	where func(sector int64) (off int64, ok bool) // not ok: the other disk leaves it out
}

var errNoSector = errors.New("the floppy's image has no such sector")

func (m mapped) ReadAt(p []byte, off int64) (int, error) {
	return bySector(p, off, func(p []byte, off int64) (int, error) {
		if at, ok := m.find(off); ok {
			return m.Device.ReadAt(p, at)
		}
		clear(p)
		return len(p), nil
	})
}

func (m mapped) WriteAt(p []byte, off int64) (int, error) {
	return bySector(p, off, func(p []byte, off int64) (int, error) {
		if at, ok := m.find(off); ok {
			return m.Device.WriteAt(p, at)
		}
		return 0, errNoSector
	})
}

func (m mapped) find(off int64) (int64, bool) {
	if off < 0 || off >= m.size {
		return 0, false
	}
	at, ok := m.where(off / SectorSize)
	return at + off%SectorSize, ok
}

// asBlocks shows a floppy in RT-11's order.
func asBlocks(floppy disk.Device) disk.Device {
	return mapped{floppy, blocks * blockSize, func(n int64) (int64, bool) { return physical(n), true }}
}

// Physical shows an image in physical order, whichever order it is kept in.
// The order is found from where its directory is. An image with none is used as it is.
func Physical(image disk.Device) disk.Device {
	// An image in logical order may begin with block 0, or with track 0.
	inLogicalOrder := func(start int64) disk.Device {
		return mapped{image, Size, func(n int64) (int64, bool) {
			if n < Sectors {
				return n * SectorSize, start > 0
			}
			return start + logical(n*SectorSize)*SectorSize, true
		}}
	}
	for _, floppy := range []disk.Device{image, inLogicalOrder(0), inLogicalOrder(trackSize)} {
		if _, err := Open(floppy).readDirectory(); err == nil {
			return floppy
		}
	}
	return image
}

// Blank returns a floppy in memory with an empty directory.
func Blank() disk.Device {
	floppy := disk.InMemory(make([]byte, Size))
	empty := directory{segments: 4, entries: []entry{{status: statusEmpty, start: firstSegment + 8, length: blocks - firstSegment - 8}}}
	_ = Open(floppy).writeDirectory(&empty) // memory cannot fail, and one entry fits
	return floppy
}
