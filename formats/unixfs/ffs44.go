package unixfs

import "errors"

// additions is what 4.4BSD and its descendants keep in the parts of the super-block
// that 4.3BSD-Tahoe left as zeros. Any of them may come with Tahoe's inodes.
type additions struct {
	// longestCluster is the longest run of free blocks that a group counts separately, or 0 if it counts none.
	longestCluster uint32
	// wide says that the time and the totals have moved to 64-bit fields, as they did in NetBSD 2.
	wide bool
	// obstacle says why the file system cannot be changed, or is nil.
	obstacle error
}

const (
	fsClean, fsOldFlags = 209, 211
	fsWideTotals        = 1008
	fsWideTime          = 1072
	fsSnapshots         = 1116
	fsFlags             = 1312
	fsLongestCluster    = 1316
	fsShortLink         = 1320

	cgClusterOffsets = 104
)

// readAdditions reads the flag that says that the guest unmounted the file system, but nothing
// here ever changes it. Our changes are whole, and they do not mend what the guest left undone.
func readAdditions(super []byte) additions {
	const isClean, isWide, hasJournal, hasQuotas = 0x01, 0x80, 0x100, 0x200
	a := additions{longestCluster: le.Uint32(super[fsLongestCluster:]), wide: super[fsOldFlags]&isWide != 0}
	switch flags := le.Uint32(super[fsFlags:]); {
	case !a.wide:
	case flags&hasJournal != 0 && super[fsClean]&isClean == 0:
		a.obstacle = errors.New("its journal would be replayed over the change; boot the guest and run halt first")
	case flags&hasQuotas != 0:
		a.obstacle = errors.New("it keeps count of quotas, which only the guest can do; give the guest its files on a tape")
	case le.Uint32(super[fsSnapshots:]) != 0:
		a.obstacle = errors.New("it holds a snapshot, which only the guest can keep whole; give the guest its files on a tape")
	}
	return a
}

// clusterTables returns where a group counts its runs of free blocks by length, and where it
// has a bit for each free block. No run has the length 0, so that count overlaps the table before it.
func clusterTables(cg []byte) (counts, blockMap uint32) {
	return le.Uint32(cg[cgClusterOffsets:]), le.Uint32(cg[cgClusterOffsets+4:])
}

func (l *ffs) hasRoomForClusters(cg []byte) bool {
	counts, blockMap := clusterTables(cg)
	return l.longestCluster == 0 || fits(l.tables(cg).freeMap, int64(l.unitsPerGroup+7)/8, counts+4) &&
		fits(counts, 4*(int64(l.longestCluster)+1), blockMap) && fits(blockMap, int64(l.unitsPerGroup/l.unitsPerBlock()+7)/8, l.groupSize)
}

// mapClusters fills in the tables by which the kernel finds room for a run of blocks.
func (l *ffs) mapClusters(cg []byte, group uint32, s *space) {
	if l.longestCluster == 0 {
		return
	}
	counts, blockMap := clusterTables(cg)
	clear(cg[counts+4 : blockMap+(l.unitsPerGroup/s.perBlock+7)/8])
	base := group * l.unitsPerGroup
	blocks := min(l.unitsPerGroup, l.units-base) / s.perBlock
	var run uint32
	for block := range blocks + 1 {
		if block < blocks && s.free(base+block*s.perBlock, s.perBlock) {
			setBit(cg[blockMap:], block)
			run++
		} else if run > 0 {
			increment(cg[counts+4*min(run, l.longestCluster):])
			run = 0
		}
	}
}

// writeWideTotals writes the second copy of the totals, where there is one.
func (l *ffs) writeWideTotals(v *volume, t totals) error {
	if !l.wide {
		return nil
	}
	b := make([]byte, 2*totalsSize)
	putLongs(b, t.directories, 0, t.freeBlocks, 0, t.freeInodes, 0, t.freeFragments, 0)
	return v.write(b, ffsSuperAt+fsWideTotals)
}
