package unixfs

import (
	"bytes"
	"fmt"
	"io"
	"time"
)

// v7 is the layout of V7, in the VAX's byte order and alignment: a boot block,
// the super-block, the inodes from number 1, and then data.
type v7 struct {
	*shape
	firstData uint32
	// super is nil unless the super-block is known to be laid out as we write it.
	super *superFields
}

const (
	v7InodeSize = 64
	v7Direct    = 10
	v7EntrySize = 16
	v7MaxBlocks = 1 << 24 // an inode's addresses are three bytes
	v7MaxInodes = 65500   // an entry's inode number is a word

	// The interleave that the guests' mkfs uses unless told otherwise.
	defaultGap, maxCylinder = 3, 500
)

func setV7(v *volume, format Format, size int64, firstData, blocks uint32) *v7 {
	v.shape = shape{
		format: format, unitSize: size, blockSize: size, units: blocks,
		inodes:    uint32(min((int64(firstData)-2)*(size/v7InodeSize)+1, 1<<16)),
		inodeSize: v7InodeSize, direct: v7Direct, maxName: v7MaxName,
	}
	l := &v7{shape: &v.shape, firstData: firstData}
	v.layout = l
	return l
}

func (l *v7) inodeOffset(n uint32) int64 { return 2*l.blockSize + int64(n-1)*v7InodeSize }

func (l *v7) decodeInode(b []byte, in *inode) {
	decodeInodeHead(b, in)
	in.size = int64(int32(le.Uint32(b[8:])))
	for i := range v7Direct + indirectLevels {
		in.addr[i] = le.Uint32(b[12+3*i:]) & (v7MaxBlocks - 1)
	}
	in.accessed, in.modified, in.changed = le.Uint32(b[52:]), le.Uint32(b[56:]), le.Uint32(b[60:])
}

func (l *v7) encodeInode(b []byte, in *inode) {
	encodeInodeHead(b, in)
	le.PutUint32(b[8:], uint32(in.size))
	for i := range v7Direct + indirectLevels {
		le.PutUint32(b[12+3*i:], in.addr[i]) // the next overwrites its top byte
	}
	putLongs(b[52:], in.accessed, in.modified, in.changed)
}

func putLongs(b []byte, values ...uint32) {
	for i, value := range values {
		le.PutUint32(b[4*i:], value)
	}
}

func (l *v7) decodeDirectory(b []byte) ([]entry, error) {
	var entries []entry
	for ; len(b) >= v7EntrySize; b = b[v7EntrySize:] {
		if n := le.Uint16(b); n != 0 {
			entries = append(entries, entry{cString(b[2:v7EntrySize]), uint32(n)})
		}
	}
	return entries, nil
}

func cString(b []byte) string {
	s, _, _ := bytes.Cut(b, []byte{0})
	return string(s)
}

func (l *v7) encodeDirectory(entries []entry, size int64) []byte {
	b := make([]byte, max(int64(len(entries)), size/v7EntrySize)*v7EntrySize)
	for i, e := range entries {
		slot := b[i*v7EntrySize:][:v7EntrySize]
		le.PutUint16(slot, uint16(e.inode))
		copy(slot[2:], e.name)
	}
	return b
}

func (l *v7) reserve(used []bool) error {
	mark(used, 0, l.firstData, true)
	return nil
}

func (l *v7) checkFree(*volume) error {
	if l.super == nil {
		return fmt.Errorf("its super-block is damaged, or is not that of %v; run the guest's fsck", l.format)
	}
	return nil
}

// interleave orders a cylinder's blocks gap apart, so that the kernel can ask
// for the next block of a file before it has passed the head.
func interleave(gap, cylinder uint32) []uint32 {
	if cylinder == 0 || cylinder > 2*maxCylinder || gap == 0 {
		gap, cylinder = defaultGap, maxCylinder
	}
	order, taken := make([]uint32, cylinder), make([]bool, cylinder)
	var block uint32
	for i := range order {
		for taken[block] {
			block = (block + 1) % cylinder
		}
		order[i], taken[block] = block, true
		block = (block + gap) % cylinder
	}
	return order
}

// MkfsOptions describes a new file system.
type MkfsOptions struct {
	Format  Format // one of V7's descendants
	Start   int64  // in sectors
	Sectors int64
	Inodes  int    // 0 gives one for each 4 KB, and at least 64
	Boot    []byte // the first sector
	Time    time.Time
}

// Mkfs makes an empty file system on dev, which must also be an io.WriterAt.
func Mkfs(dev io.ReaderAt, opt MkfsOptions) error {
	fields, ok := v7Supers[opt.Format]
	if !ok {
		return fmt.Errorf("a %v file system is made by the guest", opt.Format)
	}
	blockSize, size := v7BlockSizes[opt.Format], opt.Sectors*sectorSize
	inodes := int64(opt.Inodes)
	if inodes == 0 {
		inodes = min(max(size/4096, 64), v7MaxInodes)
	}
	firstData, blocks := 2+(inodes*v7InodeSize+blockSize-1)/blockSize, size/blockSize
	switch {
	case inodes < rootInode || inodes > v7MaxInodes:
		return fmt.Errorf("a file system has from %d to %d inodes, not %d", rootInode, v7MaxInodes, inodes)
	case opt.Sectors > maxSize/sectorSize:
		return fmt.Errorf("a file system has at most %d sectors", maxSize/sectorSize)
	case fields.listSize == 0 && blocks-firstData > 8*bitMapSize:
		return fmt.Errorf("a bit map has room for %d blocks", 8*bitMapSize)
	case opt.Sectors < 0 || blocks <= firstData:
		return fmt.Errorf("%d sectors are too few for %d inodes", opt.Sectors, inodes)
	case len(opt.Boot) > sectorSize:
		return fmt.Errorf("a boot block is at most %d bytes, not %d", sectorSize, len(opt.Boot))
	}

	v := &volume{dev: dev, start: opt.Start * sectorSize, room: size, directories: map[uint32]*directory{}}
	l := setV7(v, opt.Format, blockSize, uint32(firstData), uint32(blocks))
	l.super = &fields
	// Clear at least as far as an older fast file system's magic number.
	head := make([]byte, max(firstData*blockSize, min(size, ffsSuperAt+ffsSuperSize)))
	copy(head, opt.Boot)
	super := head[blockSize:]
	le.PutUint16(super[sFirstData:], uint16(firstData))
	le.PutUint32(super[sBlocks:], uint32(blocks))
	le.PutUint32(super[fields.time:], guestTime(opt.Time))
	le.PutUint16(super[fields.gap:], defaultGap)
	le.PutUint16(super[fields.gap+2:], maxCylinder)
	// Inode 1 is the file of bad blocks, which has no name.
	v.encodeInode(head[v.inodeOffset(1):], &inode{mode: typeRegular})
	if err := v.write(head, 0); err != nil {
		return err
	}
	if err := v.prepareToWrite(); err != nil {
		return err
	}
	if _, err := v.newDirectory(rootInode, Attr{Perm: 0o755, Time: opt.Time}); err != nil {
		return err
	}
	return v.flush()
}
