package unixfs

import "math"

// rotation is how the kernel works out where on its track a block lies.
type rotation struct {
	positions, interleave, trackSkew uint32
	withSpares                       uint32 // sectors on a track
}

// groupTables is where a cylinder group keeps its counts and maps, which lie
// in this order.
type groupTables struct{ byCylinder, byPosition, inodeMap, freeMap uint32 }

func (l *ffs) tables(cg []byte) groupTables {
	if l.format == FFS {
		return groupTables{cgByCylinder, cgByPosition, cgInodeMap, cgFreeMap}
	}
	at := cg[cgTahoeOffsets:]
	return groupTables{le.Uint32(at), le.Uint32(at[4:]), le.Uint32(at[8:]), le.Uint32(at[12:])}
}

// fits reports whether a table that starts at one offset ends by the next.
func fits(at uint32, size int64, next uint32) bool { return int64(at)+size <= int64(next) }

// hasRoom reports whether each table is large enough for what the group holds.
func (l *ffs) hasRoom(t groupTables) bool {
	cylinders := (int64(l.unitsPerGroup)*l.unitSize/sectorSize + int64(l.cylinderSize) - 1) / int64(l.cylinderSize)
	return (l.format == FFS || t.byCylinder >= cgTahoeHeader) && fits(t.byCylinder, 4*cylinders, t.byPosition) &&
		fits(t.byPosition, 2*cylinders*int64(l.positions), t.inodeMap) && fits(t.inodeMap, int64(l.inodesPerGroup+7)/8, t.freeMap) &&
		fits(t.freeMap, int64(l.unitsPerGroup+7)/8, l.groupSize)
}

func (l *ffs) checkFree(v *volume) error {
	switch {
	case l.obstacle != nil:
		return l.obstacle
	case l.sectors == 0 || l.cylinderSize == 0 || l.positions == 0 || l.positions > math.MaxUint16 || l.format == FFS && l.inodesPerGroup > cgMaxInodes:
		return damaged("the super-block's geometry is impossible")
	}
	for group := range l.groups {
		cg, _, err := l.readGroup(v, group)
		if err != nil {
			return err
		}
		if !l.hasRoom(l.tables(cg)) || !l.hasRoomForClusters(cg) {
			return damaged("cylinder group %d has no room for its maps", group)
		}
	}
	return nil
}

// readGroup returns a group's header and maps, and their offset.
func (l *ffs) readGroup(v *volume, group uint32) (cg []byte, off int64, err error) {
	magicAt, least := cgMagic, uint32(cgFreeMap)
	if l.format != FFS {
		magicAt, least = cgTahoeMagic, cgTahoeHeader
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

// totals is the summary counts of a group, or of the whole file system.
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
		at := l.tables(cg)
		clear(cg[cgRunCounts:cgByCylinder])
		clear(cg[at.byCylinder : at.inodeMap+(l.inodesPerGroup+7)/8])
		clear(cg[at.freeMap:][:(l.unitsPerGroup+7)/8])
		var t totals
		l.mapInodes(cg[at.inodeMap:], group, s, &t)
		l.mapBlocks(cg, group, s, &t)
		l.mapClusters(cg, group, s)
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
	if err := l.writeWideTotals(v, all); err != nil {
		return err
	}
	all.put(summary)
	return v.write(summary[:totalsSize], ffsSuperAt+fsTotals)
}

func setBit(b []byte, n uint32) { b[n/8] |= 1 << (n % 8) }

func increment(long []byte) { le.PutUint32(long, le.Uint32(long)+1) }

func (l *ffs) mapInodes(inodeMap []byte, group uint32, s *space, t *totals) {
	for i := range l.inodesPerGroup {
		n := group*l.inodesPerGroup + i
		if s.kinds[n] == 0 && n >= rootInode {
			t.freeInodes++
			continue
		}
		setBit(inodeMap, i)
		if s.kinds[n]&typeMask == typeDir {
			t.directories++
		}
	}
}

// mapBlocks fills in a group's map of free blocks. It also counts whole blocks
// by cylinder and by rotational position, and runs of fragments by length.
// The kernel panics if these are wrong.
func (l *ffs) mapBlocks(cg []byte, group uint32, s *space, t *totals) {
	at, base := l.tables(cg), group*l.unitsPerGroup
	for block := base; block < min(base+l.unitsPerGroup, l.units); block += s.perBlock {
		s.eachRun(block, func(addr, n uint32) {
			for i := range n {
				setBit(cg[at.freeMap:], addr-base+i)
			}
			if n < s.perBlock {
				t.freeFragments += n
				increment(cg[cgRunCounts+4*n:])
				return
			}
			t.freeBlocks++
			sector := (addr - base) * uint32(l.unitSize/sectorSize)
			cylinder := sector / l.cylinderSize
			increment(cg[at.byCylinder+4*cylinder:])
			word := cg[at.byPosition+2*(cylinder*l.positions+l.position(sector%l.cylinderSize)):]
			le.PutUint16(word, le.Uint16(word)+1)
		})
	}
}

// position returns the part of a revolution in which a sector of a cylinder begins.
func (l *ffs) position(sector uint32) uint32 {
	slot := (sector/l.sectors*l.trackSkew + sector%l.sectors*l.interleave) % l.sectors
	return slot * l.positions / l.withSpares
}
