package vhd

import (
	"bytes"
	"cmp"
	"errors"
	"slices"
)

// A dynamic disk has a header, and a table that gives the sector of the file at which each block
// begins. A block is a bitmap of the sectors that have been written, and then the sectors.
//
// Sectors that are not in the bitmap must be zeros in the file too, and Open SIMH writes them without
// setting their bits. So reads pass over the bitmap, and it is filled when its block is first written.

// The fields of the header.
const (
	headerCookie = "cxsparse"

	nextHeaderAt    = 8
	tableAt         = 16
	headerVersionAt = 24
	entriesAt       = 28
	blockSizeAt     = 32
	headerSumAt     = 36
	headerSize      = 1024
)

const (
	unused    = 1<<32 - 1 // an entry of the table for a block of zeros
	entrySize = 4

	usualBlock = 2 << 20
	// maxEntries is four times what the largest disk needs with the usual blocks.
	maxEntries = 1 << 22
	// hostBlock is what the sectors of a new block are aligned to.
	hostBlock = 4096
)

// blocks is the structure of a dynamic disk.
type blocks struct {
	header []byte
	size   int64 // of a block's sectors
	table  []uint32
	filled map[int64]bool // the blocks whose bitmaps are known to be full
}

func (b *blocks) start(block int64) int64 { return int64(b.table[block]) * sector }
func (b *blocks) bitmapSize() int64       { return roundUp(b.size/sector, 8*sector) / 8 }
func (b *blocks) entries(size int64) int  { return int(roundUp(size, b.size) / b.size) }

// describe sets the header to a table of so many entries at an offset, and returns that table's sectors.
func (b *blocks) describe(entries int, at int64) []byte {
	be.PutUint64(b.header[tableAt:], uint64(at))
	be.PutUint32(b.header[entriesAt:], uint32(entries))
	be.PutUint32(b.header[headerSumAt:], checksum(b.header, headerSumAt))
	table := bytes.Repeat([]byte{0xFF}, int(roundUp(int64(entries)*entrySize, sector)))
	for i, entry := range b.table {
		be.PutUint32(table[i*entrySize:], entry)
	}
	return table
}

// blankBlocks returns the header and the table that follow the first sector of a new disk.
func blankBlocks(size int64) []byte {
	b := blocks{header: make([]byte, headerSize), size: usualBlock}
	copy(b.header, headerCookie)
	be.PutUint64(b.header[nextHeaderAt:], noOffset)
	be.PutUint32(b.header[headerVersionAt:], version)
	be.PutUint32(b.header[blockSizeAt:], usualBlock)
	table := b.describe(b.entries(size), sector+headerSize)
	return append(b.header, table...)
}

// extent is a range of the file.
type extent struct{ at, length int64 }

// readBlocks reads the structure of a disk whose footer is at end. It refuses parts that
// overlap, since a write to one would spoil the other.
func readBlocks(d *Disk, end int64) (*blocks, error) {
	parts := []extent{{0, sector}}
	read := func(what string, at uint64, length int) ([]byte, error) {
		if at > uint64(end) || int64(length) > end-int64(at) {
			return nil, damaged("its %s is past the end of the file", what)
		}
		parts = append(parts, extent{int64(at), int64(length)})
		p := make([]byte, length)
		if n, err := d.file.ReadAt(p, int64(at)); n < length {
			return nil, err
		}
		return p, nil
	}
	header, err := read("header", be.Uint64(d.footer[headerAt:]), headerSize)
	if err != nil {
		return nil, err
	}
	b := &blocks{header: header, size: int64(be.Uint32(header[blockSizeAt:])), filled: map[int64]bool{}}
	switch {
	case !bytes.HasPrefix(header, []byte(headerCookie)) || be.Uint32(header[headerSumAt:]) != checksum(header, headerSumAt):
		return nil, damaged("its header is missing or has the wrong checksum")
	case b.size < sector || b.size&(b.size-1) != 0 || d.size/b.size >= maxEntries:
		return nil, damaged("it has blocks of %d bytes", b.size)
	case int64(be.Uint32(header[entriesAt:])) < int64(b.entries(d.size)):
		return nil, damaged("its table is too short for its size")
	}
	table, err := read("table", be.Uint64(header[tableAt:]), b.entries(d.size)*entrySize)
	if err != nil {
		return nil, err
	}
	for block := range int64(b.entries(d.size)) {
		if b.table = append(b.table, be.Uint32(table[block*entrySize:])); b.table[block] == unused {
			continue
		}
		part := extent{b.start(block), b.bitmapSize() + b.size}
		if parts = append(parts, part); part.at+part.length > end {
			return nil, damaged("it has been cut short, in block %d", block)
		}
	}
	slices.SortStableFunc(parts, func(x, y extent) int { return cmp.Compare(x.at, y.at) })
	for i, next := range parts[1:] {
		if parts[i].at+parts[i].length > next.at {
			return nil, damaged("two of its parts overlap at offset %d", next.at)
		}
	}
	return b, nil
}

// prepare gives a block room in the file if it has none, and fills its bitmap.
func (d *Disk) prepare(file File, block int64) error {
	b := d.blocks
	if b.filled[block] {
		return nil
	}
	full := bytes.Repeat([]byte{0xFF}, int(b.bitmapSize()))
	if b.table[block] != unused {
		if _, err := file.WriteAt(full, b.start(block)); err != nil {
			return err
		}
	} else {
		data := roundUp(d.length+b.bitmapSize(), hostBlock)
		at := data - b.bitmapSize()
		if at/sector >= unused {
			return errors.New("the VHD's file can grow no longer")
		}
		if err := d.extend(file, d.footer, data+b.size, full, at); err != nil {
			return err
		}
		if _, err := file.WriteAt(be.AppendUint32(nil, uint32(at/sector)), int64(be.Uint64(b.header[tableAt:]))+block*entrySize); err != nil {
			return err
		}
		b.table[block] = uint32(at / sector)
	}
	b.filled[block] = true
	return nil
}

// growBlocks adds a longer table to the file, points the header to it, and only then changes the size.
func (d *Disk) growBlocks(file File, size int64) error {
	b, at := *d.blocks, roundUp(d.length, sector)
	if size/b.size >= maxEntries {
		return errors.New("the VHD's blocks are too small for it to grow so large")
	}
	b.header = slices.Clone(b.header)
	table := b.describe(max(b.entries(size), len(b.table)), at)
	if err := d.extend(file, d.footer, at+int64(len(table)), table, at); err != nil {
		return err
	}
	// All that has changed is in the header's first sector, so this write is not torn.
	if _, err := file.WriteAt(b.header[:sector], int64(be.Uint64(d.footer[headerAt:]))); err != nil {
		return err
	}
	b.table = append(b.table, slices.Repeat([]uint32{unused}, max(b.entries(size)-len(b.table), 0))...)
	*d.blocks = b
	footer := d.footer.resized(size)
	if err := file.Sync(); err != nil {
		return err
	}
	for _, at := range []int64{0, d.length - sector} {
		if _, err := file.WriteAt(footer[:], at); err != nil {
			return err
		}
	}
	d.footer, d.size = footer, size
	return file.Sync()
}
