// Package vhd reads and writes Microsoft's Virtual Hard Disk files, fixed and dynamic, in place.
//
// A change to a file's structure only adds to its end, and is flushed before anything points to
// it. So a crash at any moment leaves a file that opens, and has every write that was flushed.
package vhd

import (
	"errors"
	"fmt"
	"io"

	"github.com/vax11/vax11/formats/disk"
)

// MaxSize is the most that a VHD can hold.
const MaxSize = 2040 << 30

// File is a file that can be written. An *os.File is one.
type File interface {
	io.ReaderAt
	io.WriterAt
	Truncate(size int64) error
	Sync() error
}

// Disk is the sectors in a VHD. It reads as zeros past its end.
type Disk struct {
	file   io.ReaderAt
	length int64 // of the file
	footer Footer
	size   int64
	blocks *blocks // nil if it is fixed
}

func damaged(format string, args ...any) error {
	return fmt.Errorf("is a damaged VHD: "+format, args...)
}

// Open checks a VHD's structure. The disk can be written if file is a File.
func Open(file io.ReaderAt, length int64) (d *Disk, err error) {
	footer, end, first := footers(file, length)
	if !footer.valid() {
		if !first.valid() || first.Kind() == Fixed {
			return nil, damaged("its footer is missing or has the wrong checksum")
		}
		footer, end = first, length // the copy is there for a crash while the file was growing
	}
	size := be.Uint64(footer[sizeAt:])
	d = &Disk{file: file, length: length, footer: *footer, size: int64(size)}
	switch kind := footer.Kind(); {
	case kind == differencing:
		return nil, errors.New("is a differencing VHD, which holds only the changes to another and is not read here: " +
			"Open SIMH's \"attach -m\" merges it into its parent, and \"attach -c\" copies both into a new disk")
	case kind != Fixed && kind != Dynamic, be.Uint16(footer[versionAt:]) != version>>16:
		return nil, fmt.Errorf("is a VHD of an unknown kind: type %d, version %d", uint32(kind), be.Uint16(footer[versionAt:]))
	case size > MaxSize || size%sector != 0:
		return nil, damaged("it claims to hold %d bytes", size)
	case kind == Fixed && d.size > end:
		return nil, damaged("it has only %d of its %d bytes", end, size)
	case kind == Dynamic:
		d.blocks, err = readBlocks(d, end)
	}
	return d, err
}

// Create makes an empty file into a blank disk, of the kind and with the identity that like has.
func Create(file File, like *Footer, size int64) (*Disk, error) {
	if size = roundUp(size, sector); size < 0 || size > MaxSize {
		return nil, fmt.Errorf("a VHD holds at most %d GB", MaxSize>>30)
	}
	footer, end := *like, size
	be.PutUint64(footer[originalSizeAt:], uint64(size))
	be.PutUint64(footer[headerAt:], noOffset)
	if like.Kind() != Fixed {
		be.PutUint64(footer[headerAt:], sector)
	}
	footer = footer.resized(size)
	if like.Kind() != Fixed {
		head := append(footer[:], blankBlocks(size)...)
		if _, err := file.WriteAt(head, 0); err != nil {
			return nil, err
		}
		end = int64(len(head))
	}
	if _, err := file.WriteAt(footer[:], end); err != nil {
		return nil, err
	}
	return Open(file, end+sector)
}

func roundUp(n, unit int64) int64 { return (n + unit - 1) / unit * unit }

// Footer returns a copy of the disk's footer.
func (d *Disk) Footer() *Footer {
	f := d.footer
	return &f
}

// Size returns how many bytes the disk holds.
func (d *Disk) Size() int64 { return d.size }

// NextData returns the first offset from off on that may not hold a zero, or Size.
func (d *Disk) NextData(off int64) int64 {
	for b := d.blocks; b != nil && off < d.size && b.table[off/b.size] == unused; {
		off += b.size - off%b.size
	}
	return min(off, d.size)
}

// locate returns where off is in the file, or -1 if it is a zero that is not stored. It also
// returns how many of the n bytes from there are together.
func (d *Disk) locate(off int64, n int) (at int64, together int) {
	if off >= d.size {
		return -1, n
	}
	run, b := min(int64(n), d.size-off), d.blocks
	if b == nil {
		return off, int(run)
	}
	if run = min(run, b.size-off%b.size); b.table[off/b.size] == unused {
		return -1, int(run)
	}
	return b.start(off/b.size) + b.bitmapSize() + off%b.size, int(run)
}

// ReadAt implements io.ReaderAt.
func (d *Disk) ReadAt(p []byte, off int64) (done int, err error) {
	if off < 0 {
		return 0, disk.ErrOffset
	}
	for done < len(p) {
		at, n := d.locate(off+int64(done), len(p)-done)
		if at < 0 {
			clear(p[done:][:n])
		} else if got, err := d.file.ReadAt(p[done:][:n], at); got < n {
			return done, err
		}
		done += n
	}
	return done, nil
}

// WriteAt implements io.WriterAt. The disk grows if it must.
func (d *Disk) WriteAt(p []byte, off int64) (done int, err error) {
	file, ok := d.file.(File)
	switch {
	case !ok:
		return 0, disk.ErrWriteLocked
	case off < 0:
		return 0, disk.ErrOffset
	}
	if err := d.Grow(off + int64(len(p))); err != nil {
		return 0, err
	}
	for done < len(p) {
		here := off + int64(done)
		at, n := d.locate(here, len(p)-done)
		if part := p[done:][:n]; at >= 0 || !allZero(part) {
			if d.blocks != nil {
				if err := d.prepare(file, here/d.blocks.size); err != nil {
					return done, err
				}
				at, _ = d.locate(here, n)
			}
			if _, err := file.WriteAt(part, at); err != nil {
				return done, err
			}
		}
		done += n
	}
	return done, nil
}

func allZero(p []byte) bool {
	for _, b := range p {
		if b != 0 {
			return false
		}
	}
	return true
}

// Grow makes the disk hold at least size bytes.
func (d *Disk) Grow(size int64) error {
	file, ok := d.file.(File)
	switch {
	case size <= d.size:
		return nil
	case !ok:
		return disk.ErrWriteLocked
	case size > MaxSize:
		return fmt.Errorf("a VHD holds at most %d GB", MaxSize>>30)
	}
	size = roundUp(size, sector)
	if d.blocks != nil {
		return d.growBlocks(file, size)
	}
	// The old footer, and any padding before it, are to be part of the disk.
	old, oldLength := d.size, d.length
	if err := d.extend(file, d.footer.resized(size), max(size, roundUp(d.length, sector)), nil, 0); err != nil {
		return err
	}
	zeros := make([]byte, min(oldLength-old, 1<<20))
	for ; old < oldLength; old += int64(len(zeros)) {
		if _, err := file.WriteAt(zeros[:min(int64(len(zeros)), oldLength-old)], old); err != nil {
			return err
		}
	}
	return file.Sync() // or a crash might leave the old footer among sectors that are flushed later
}

// extend lengthens the file by a footer at end, puts data at an offset in the new part, and flushes both.
// The old footer is left where it is, so the file is cut back to that if anything fails.
func (d *Disk) extend(file File, footer Footer, end int64, data []byte, at int64) error {
	_, err := file.WriteAt(footer[:], end)
	if err == nil {
		_, err = file.WriteAt(data, at)
	}
	if err == nil {
		err = file.Sync()
	}
	if err != nil {
		return errors.Join(err, file.Truncate(d.length))
	}
	d.footer, d.size, d.length = footer, int64(be.Uint64(footer[sizeAt:])), end+sector
	return nil
}
