package unixfs

// The descendants of V7's file system are all read alike. They differ in the order
// of the super-block, so to write one as another would wreck its free list.

// superFields is the offset of each field in a super-block, from the system's filsys.h on a VAX.
type superFields struct {
	freeCount  int // the list of free blocks follows, four bytes on
	listSize   int // the blocks in that list, and in each link of its chain; 0 if it is a bit map
	inodeCount int // the list of free inodes follows
	time       int
	totalFree  int // the total of free inodes follows
	gap        int // the interleave: this word, and the blocks in a cylinder
	lastInode  int // two words that guide the search for a free inode; 0 if there are none
}

// The fields that all of them begin with.
const (
	sFirstData = 0
	sBlocks    = 4
)

const (
	inodeListSize = 100
	// V8's bit map has a bit for each data block, which is set if it is free. It stands in
	// place of the list, and the count's first byte says whether it can be trusted.
	bitMapSize = 961 * 4
)

// v7Supers has the formats that can be written.
var v7Supers = map[Format]superFields{
	V7:        {freeCount: 8, listSize: 50, inodeCount: 212, time: 420, totalFree: 424, gap: 430},
	SystemIII: {freeCount: 8, listSize: 50, inodeCount: 212, time: 420, totalFree: 432, gap: 424},
	BSD41:     {freeCount: 8, listSize: 178, inodeCount: 724, time: 932, totalFree: 936, gap: 942, lastInode: 958},
	V8:        {freeCount: 248, listSize: 178, inodeCount: 8, time: 216, totalFree: 220, gap: 226, lastInode: 244},
	V8BitMap:  {freeCount: 248, inodeCount: 8, time: 216, totalFree: 220, gap: 226, lastInode: 244},
}

// v7BlockSizes is in bytes.
var v7BlockSizes = map[Format]int64{V7: 512, SystemIII: 512, BSD41: 1024, V8: 1024, V8BitMap: 4096}

// chooseVariant chooses among the formats that have the same size of block.
func (l *v7) chooseVariant(super []byte) {
	if l.format == V7 && l.isSystemIII(super) {
		l.format = SystemIII
	} else if l.format == BSD41 && !l.fits(super, v7Supers[BSD41]) && l.fits(super, v7Supers[V8]) {
		l.format = V8
	}
	if fields, ok := v7Supers[l.format]; ok && l.fits(super, fields) {
		l.super = &fields
	}
}

// fits reports whether the super-block makes sense with its fields at those
// offsets. 4.1BSD and V8 each keep the time where the other has its free list,
// and any time after July 1970 is too large to be a block number.
func (l *v7) fits(super []byte, at superFields) bool {
	if le.Uint16(super[at.inodeCount:]) > inodeListSize {
		return false
	}
	count := le.Uint32(super[at.freeCount:])
	if at.listSize == 0 {
		return count <= 1 && l.units-l.firstData <= 8*bitMapSize
	}
	if count > uint32(at.listSize) {
		return false
	}
	if le.Uint32(super[at.time:]) < v7MaxBlocks {
		if count == 0 {
			return false
		}
		count = uint32(at.listSize) // with no time to go by, the unused slots must fit too
	}
	for i := range int(count) {
		if block := le.Uint32(super[at.freeCount+4+4*i:]); block != 0 && !l.isData(block) {
			return false
		}
	}
	return true
}

// isSystemIII looks for the interleave and two unused words where V7 has its
// totals, and the total of free blocks after them.
func (l *v7) isSystemIII(super []byte) bool {
	at := v7Supers[SystemIII]
	gap, cylinder := le.Uint16(super[at.gap:]), le.Uint16(super[at.gap+2:])
	unused, free := le.Uint32(super[at.gap+4:]), le.Uint32(super[at.totalFree:])
	return unused == 0 && free < l.units && (gap > 0 && gap <= cylinder || gap == 0 && cylinder == 0 && free > 0)
}

func (l *v7) writeFree(v *volume, s *space) error {
	at, super := l.super, make([]byte, l.blockSize)
	if err := v.read(super, l.blockSize); err != nil {
		return err
	}
	if at.listSize == 0 {
		l.fillBitMap(super, s)
	} else if err := l.writeFreeList(v, super, s); err != nil {
		return err
	}
	// The list of free inodes is left empty. It is only a cache, which the kernel refills.
	clear(super[at.inodeCount:][:2+2*inodeListSize])
	le.PutUint32(super[at.totalFree:], uint32(countZeros(s.used)))
	le.PutUint16(super[at.totalFree+4:], uint16(countZeros(s.kinds[1:])))
	if at.lastInode != 0 {
		clear(super[at.lastInode:][:4])
	}
	return v.write(super, l.blockSize)
}

func countZeros[T comparable](values []T) (n int) {
	var zero T
	for _, value := range values {
		if value == zero {
			n++
		}
	}
	return n
}

func (l *v7) fillBitMap(super []byte, s *space) {
	const valid = 1
	super[l.super.freeCount] = valid
	bits := super[l.super.freeCount+4:][:bitMapSize]
	clear(bits)
	for i, used := range s.used[l.firstData:] {
		if !used {
			bits[i/8] |= 1 << (i % 8)
		}
	}
}

// writeFreeList writes a chain of blocks, whose head it leaves in super. Each link is a count and a
// list, whose first member is the next link; the kernel takes from the list's end.
func (l *v7) writeFreeList(v *volume, super []byte, s *space) error {
	at := l.super
	order := interleave(uint32(le.Uint16(super[at.gap:])), uint32(le.Uint16(super[at.gap+2:])))
	perCylinder := uint32(len(order))

	list, link := []uint32{0}, make([]byte, l.blockSize)
	for cylinder := l.units/perCylinder + 1; cylinder > 0; cylinder-- {
		for i := range order {
			block := (cylinder-1)*perCylinder + order[len(order)-1-i]
			if block >= l.units || s.used[block] {
				continue
			}
			if len(list) == at.listSize {
				putLongs(link, uint32(len(list)))
				putLongs(link[4:], list...)
				if err := v.write(link, v.offset(block)); err != nil {
					return err
				}
				list = list[:0]
			}
			list = append(list, block)
		}
	}
	head := super[at.freeCount:][:4+4*at.listSize]
	clear(head)
	putLongs(head, uint32(len(list)))
	putLongs(head[4:], list...)
	return nil
}
