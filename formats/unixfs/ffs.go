package unixfs

import (
	"errors"
	"math/bits"
)

// ffs is the layout of 4.2BSD's fast file system: cylinder groups, each with a
// copy of the super-block, its maps, its inodes and its data.
type ffs struct {
	*shape
	superAt, groupAt, inodesAt, dataAt uint32 // in a group, from its staggered start
	stagger, staggerMask               uint32
	groups, unitsPerGroup              uint32
	inodesPerGroup                     uint32
	summaryAt, summarySize, groupSize  uint32
	tracks, sectors, cylinderSize      uint32
	rotation
	additions
	// modeOf returns an inode's mode while the volume is being changed.
	modeOf func(inode uint32) uint16
}

const (
	ffsSuperAt   = 8192
	ffsSuperSize = 1536
	ffsMagic     = 0x011954
	ffsInodeSize = 128
	ffsDirect    = 12
	ffsChunk     = 512 // no directory entry crosses a multiple of this

	// Offsets in the super-block, of the fields that are not read in openFFS.
	fsTime        = 32
	fsTotals      = 192
	fsInodeFormat = 1324 // 2 from 4.4BSD on
	fsGroupFormat = 1356 // 1 from 4.3BSD-Tahoe on
	fsMagic       = 1372

	// A group's header, whose tables had fixed sizes until 4.3BSD-Tahoe.
	cgTahoeMagic   = 4
	cgTahoeOffsets = 84
	cgTahoeHeader  = 168
	cgMagicValue   = 0x090255
	cgCylinders    = 32
	cgPositions    = 8
	cgMaxInodes    = 2048
	cgTotals       = 24
	cgRunCounts    = 52
	cgByCylinder   = 84
	cgByPosition   = cgByCylinder + 4*cgCylinders
	cgInodeMap     = cgByPosition + 2*cgCylinders*cgPositions
	cgMagic        = cgInodeMap + cgMaxInodes/8
	cgFreeMap      = cgMagic + 4
)

func openFFS(v *volume, super []byte) error {
	long := func(off int) uint32 { return le.Uint32(super[off:]) }
	l := &ffs{
		shape:   &v.shape,
		superAt: long(8), groupAt: long(12), inodesAt: long(16), dataAt: long(20),
		stagger: long(24), staggerMask: long(28), groups: long(44),
		summaryAt: long(152), summarySize: long(156), groupSize: long(160),
		tracks: long(164), sectors: long(168), cylinderSize: long(172),
		inodesPerGroup: long(184), unitsPerGroup: long(188),
		rotation: rotation{positions: cgPositions, interleave: 1, withSpares: long(168)},
		modeOf:   v.modeOf,
	}
	v.layout = l
	v.shape = shape{
		format: FFS, units: long(36), blockSize: int64(long(48)), unitSize: int64(long(52)),
		inodes: l.groups * l.inodesPerGroup, inodeSize: ffsInodeSize, direct: ffsDirect, maxName: ffsMaxName,
	}
	// In the older super-block these fields are part of a table, and mostly -1.
	if long(fsGroupFormat) == 1 {
		l.rotation = rotation{positions: long(1360), withSpares: max(long(132), l.sectors), interleave: max(long(136), 1), trackSkew: long(140)}
		l.additions = readAdditions(super)
		if v.format = Tahoe; long(fsInodeFormat) == 2 {
			v.format, v.shortLink = BSD44, int(min(long(fsShortLink), 4*(ffsDirect+indirectLevels)))
		}
	}
	if !l.consistent() {
		return damaged("the super-block's sizes do not agree")
	}
	return nil
}

func (l *ffs) consistent() bool {
	power := func(n int64) bool { return bits.OnesCount64(uint64(n)) == 1 }
	if !power(l.blockSize) || !power(l.unitSize) || l.blockSize < 4096 || l.blockSize > 65536 ||
		l.unitSize > l.blockSize || l.unitSize*8 < l.blockSize || int64(l.units)*l.unitSize > l.sizeLimit() {
		return false
	}
	return l.inodesPerGroup > rootInode && l.unitsPerGroup > 0 && int64(l.unitsPerGroup) <= l.sizeLimit()/sectorSize &&
		l.unitsPerGroup%l.unitsPerBlock() == 0 && l.groups > 0 && l.groups == (l.units+l.unitsPerGroup-1)/l.unitsPerGroup &&
		l.superAt < l.groupAt && l.groupAt < l.inodesAt && l.inodesAt < l.dataAt && l.dataAt <= min(l.unitsPerGroup, l.units) &&
		int64(l.inodesPerGroup)*ffsInodeSize <= int64(l.dataAt-l.inodesAt)*l.unitSize
}

// groupStart returns the unit from which a group's own blocks are placed. They
// are staggered so that no one platter holds every super-block.
func (l *ffs) groupStart(group uint32) int64 {
	return int64(group*l.unitsPerGroup) + int64(l.stagger*(group&^l.staggerMask))
}

func (l *ffs) inodeOffset(n uint32) int64 {
	first := l.groupStart(n/l.inodesPerGroup) + int64(l.inodesAt)
	return first*l.unitSize + int64(n%l.inodesPerGroup)*ffsInodeSize
}

func (l *ffs) decodeInode(b []byte, in *inode) {
	decodeInodeHead(b, in)
	in.size = int64(le.Uint64(b[8:]))
	in.accessed, in.modified, in.changed = le.Uint32(b[16:]), le.Uint32(b[24:]), le.Uint32(b[32:])
	for i := range in.addr {
		in.addr[i] = le.Uint32(b[40+4*i:])
	}
	in.sectors = le.Uint32(b[104:])
	if l.format == BSD44 {
		in.flags, in.uid, in.gid = le.Uint32(b[100:]), le.Uint32(b[112:]), le.Uint32(b[116:])
	}
	if in.is(typeSymlink) && in.size > 0 && in.size < int64(l.shortLink) {
		in.inline = string(b[40:][:in.size])
	}
}

func (l *ffs) encodeInode(b []byte, in *inode) {
	encodeInodeHead(b, in)
	le.PutUint64(b[8:], uint64(in.size))
	putLongs(b[16:], in.accessed, 0, in.modified, 0, in.changed)
	putLongs(b[40:], in.addr[:]...)
	copy(b[40:], in.inline)
	le.PutUint32(b[104:], in.sectors)
	if l.format == BSD44 {
		clear(b[4:8]) // where the owner and group used to be
		le.PutUint32(b[100:], in.flags)
		putLongs(b[112:], in.uid, in.gid)
	}
}

// A directory entry is an inode number, its own length, the name's length and
// the name, with at least one NUL. The last in a chunk takes the rest of it.
// 4.4BSD gives the first byte of the name's length to the file's type.
const ffsEntryHead = 8

// whiteout is the type of an entry that only hides a name in a union mount.
const whiteout = 14

func (l *ffs) decodeDirectory(b []byte) (entries []entry, err error) {
	// 4.2BSD's directories may end before their last entry does.
	for at := 0; at+ffsEntryHead <= len(b); {
		n, length, nameLength := le.Uint32(b[at:]), int(le.Uint16(b[at+4:])), int(le.Uint16(b[at+6:]))
		if l.format == BSD44 {
			if nameLength = int(b[at+7]); b[at+6] == whiteout && n != 0 {
				n = hiddenInode
			}
		}
		if length < ffsEntryHead || length%4 != 0 || at%ffsChunk+length > ffsChunk ||
			n != 0 && (nameLength > l.maxName || ffsEntryHead+nameLength > min(length, len(b)-at)) {
			// Go on with the next chunk, as the kernel does.
			n, length, err = 0, ffsChunk-at%ffsChunk, errors.New("a malformed entry")
		}
		if n != 0 {
			entries = append(entries, entry{string(b[at+ffsEntryHead:][:nameLength]), n})
		}
		at += length
	}
	return entries, err
}

func (l *ffs) encodeDirectory(entries []entry, size int64) []byte {
	var b []byte
	for len(entries) > 0 || int64(len(b)) < size {
		chunk := make([]byte, ffsChunk)
		last := 0
		for at := 0; len(entries) > 0; entries = entries[1:] {
			e := entries[0]
			length := ffsEntryHead + (len(e.name)+4)&^3
			if at+length > ffsChunk {
				break
			}
			putLongs(chunk[at:], e.inode, uint32(length|len(e.name)<<16))
			if l.format == BSD44 {
				l.putType(chunk[at:], e)
			}
			copy(chunk[at+ffsEntryHead:], e.name)
			last, at = at, at+length
		}
		le.PutUint16(chunk[last+4:], uint16(ffsChunk-last))
		b = append(b, chunk...)
	}
	return b
}

// putType turns the head of an entry into 4.4BSD's. Its type is the top four bits of the file's mode.
func (l *ffs) putType(head []byte, e entry) {
	const whiteoutInode = 1
	head[6], head[7] = byte(l.modeOf(e.inode)>>12), byte(len(e.name))
	if e.inode == hiddenInode {
		le.PutUint32(head, whiteoutInode)
		head[6] = whiteout
	}
}

func (l *ffs) reserve(used []bool) error {
	summary := l.unitsFor(int64(l.summarySize))
	if int64(l.summaryAt)+int64(summary) > int64(l.units) || l.summarySize/totalsSize < l.groups {
		return damaged("the summary of its cylinder groups is out of place")
	}
	mark(used, l.summaryAt, summary, true)
	for group := range l.groups {
		start := l.groupStart(group)
		if start+int64(l.dataAt) > int64(min(l.units, (group+1)*l.unitsPerGroup)) || (start+int64(l.inodesAt))%int64(l.unitsPerBlock()) != 0 {
			return damaged("cylinder group %d is out of place", group)
		}
		mark(used, uint32(start)+l.superAt, l.dataAt-l.superAt, true)
	}
	mark(used, 0, l.superAt, true) // the boot blocks and the first super-block
	return nil
}
