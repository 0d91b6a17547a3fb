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
	// shortLink is the size below which 4.4BSD keeps a symbolic link in its inode.
	shortLink uint32
}

const (
	ffsSuperAt   = 8192
	ffsSuperSize = 1536
	ffsMagic     = 0x011954
	ffsInodeSize = 128
	ffsDirect    = 12
	ffsChunk     = 512 // no directory entry crosses a multiple of this

	// Offsets in the super-block, of the fields that are not read in openFFS.
	fsTotals      = 192
	fsShortLink   = 1320
	fsInodeFormat = 1324 // 2 from 4.4BSD on
	fsGroupFormat = 1356 // 1 from 4.3BSD-Tahoe on
	fsMagic       = 1372

	// A group's header, whose tables had fixed sizes until 4.3BSD-Tahoe.
	cgTahoeMagic = 4
	cgMagicValue = 0x090255
	cgCylinders  = 32
	cgPositions  = 8
	cgMaxInodes  = 2048
	cgTotals     = 24
	cgRunCounts  = 52
	cgByCylinder = 84
	cgByPosition = cgByCylinder + 4*cgCylinders
	cgInodeMap   = cgByPosition + 2*cgCylinders*cgPositions
	cgMagic      = cgInodeMap + cgMaxInodes/8
	cgFreeMap    = cgMagic + 4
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
	}
	v.layout = l
	v.shape = shape{
		format: FFS, units: long(36), blockSize: int64(long(48)), unitSize: int64(long(52)),
		inodes: l.groups * l.inodesPerGroup, inodeSize: ffsInodeSize, direct: ffsDirect, maxName: 255,
	}
	// In the older super-block these fields are part of a table, and mostly -1.
	if long(fsGroupFormat) == 1 {
		if v.format = Tahoe; long(fsInodeFormat) == 2 {
			v.format, l.shortLink = BSD44, min(long(fsShortLink), 4*(ffsDirect+indirectLevels))
		}
	}
	if !l.sane() {
		return damaged("the super-block's sizes do not agree")
	}
	return nil
}

func (l *ffs) sane() bool {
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
		in.uid, in.gid = le.Uint32(b[112:]), le.Uint32(b[116:])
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
	le.PutUint32(b[104:], in.sectors)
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
			if nameLength = int(b[at+7]); b[at+6] == whiteout {
				n = 0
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
			copy(chunk[at+ffsEntryHead:], e.name)
			last, at = at, at+length
		}
		le.PutUint16(chunk[last+4:], uint16(ffsChunk-last))
		b = append(b, chunk...)
	}
	return b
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

func (l *ffs) checkFree(v *volume) error {
	if l.sectors == 0 || l.cylinderSize == 0 || l.inodesPerGroup > cgMaxInodes ||
		v.offset(l.unitsPerGroup)/sectorSize > cgCylinders*int64(l.cylinderSize) {
		return damaged("its cylinder groups are not laid out as 4.2BSD and 4.3BSD do it")
	}
	for group := range l.groups {
		if _, _, err := l.readGroup(v, group); err != nil {
			return err
		}
	}
	return nil
}

// readGroup returns a group's header and maps, and their offset.
func (l *ffs) readGroup(v *volume, group uint32) (cg []byte, off int64, err error) {
	magicAt, least := cgMagic, cgFreeMap+(l.unitsPerGroup+7)/8
	if l.format != FFS {
		magicAt, least = cgTahoeMagic, cgByCylinder
	}
	if int64(l.groupSize) > l.blockSize || l.groupSize < least {
		return nil, 0, damaged("a cylinder group has the size %d", l.groupSize)
	}
	cg, off = make([]byte, l.groupSize), (l.groupStart(group)+int64(l.groupAt))*l.unitSize
	if err := v.read(cg, off); err != nil {
		return nil, 0, err
	}
	if le.Uint32(cg[magicAt:]) != cgMagicValue {
		return nil, 0, damaged("cylinder group %d has no magic number", group)
	}
	return cg, off, nil
}

// totals is what a group, or the whole file system, has.
type totals struct{ directories, freeBlocks, freeInodes, freeFragments uint32 }

const totalsSize = 16

func (t totals) put(b []byte) {
	putLongs(b, t.directories, t.freeBlocks, t.freeInodes, t.freeFragments)
}

func (l *ffs) writeFree(v *volume, s *space) error {
	var all totals
	summary := make([]byte, l.groups*totalsSize)
	for group := range l.groups {
		cg, off, err := l.readGroup(v, group)
		if err != nil {
			return err
		}
		clear(cg[cgRunCounts:cgMagic])
		clear(cg[cgFreeMap:][:(l.unitsPerGroup+7)/8])
		var t totals
		l.mapInodes(cg, group, s, &t)
		l.mapBlocks(cg, group, s, &t)
		t.put(cg[cgTotals:])
		t.put(summary[group*totalsSize:])
		all = totals{all.directories + t.directories, all.freeBlocks + t.freeBlocks, all.freeInodes + t.freeInodes, all.freeFragments + t.freeFragments}
		if err := v.write(cg, off); err != nil {
			return err
		}
	}
	if err := v.write(summary, v.offset(l.summaryAt)); err != nil {
		return err
	}
	all.put(summary)
	return v.write(summary[:totalsSize], ffsSuperAt+fsTotals)
}

func setBit(b []byte, n uint32) { b[n/8] |= 1 << (n % 8) }

func (l *ffs) mapInodes(cg []byte, group uint32, s *space, t *totals) {
	for i := range l.inodesPerGroup {
		n := group*l.inodesPerGroup + i
		if s.kinds[n] == 0 && n >= rootInode {
			t.freeInodes++
			continue
		}
		setBit(cg[cgInodeMap:], i)
		if s.kinds[n]&typeMask == typeDir {
			t.directories++
		}
	}
}

// mapBlocks also counts whole blocks by cylinder and by rotational position,
// and runs of fragments by length. The kernel panics if these are wrong.
func (l *ffs) mapBlocks(cg []byte, group uint32, s *space, t *totals) {
	count := func(off uint32) { le.PutUint16(cg[off:], le.Uint16(cg[off:])+1) }
	base := group * l.unitsPerGroup
	for block := base; block < min(base+l.unitsPerGroup, l.units); block += s.perBlock {
		s.eachRun(block, func(addr, n uint32) {
			for i := range n {
				setBit(cg[cgFreeMap:], addr-base+i)
			}
			if n < s.perBlock {
				t.freeFragments += n
				count(cgRunCounts + 4*n)
				return
			}
			t.freeBlocks++
			sector := (addr - base) * uint32(l.unitSize/sectorSize)
			cylinder := sector / l.cylinderSize
			position := sector % l.cylinderSize % l.sectors * cgPositions / l.sectors
			count(cgByCylinder + 4*cylinder)
			count(cgByPosition + 2*(cylinder*cgPositions+position))
		})
	}
}
