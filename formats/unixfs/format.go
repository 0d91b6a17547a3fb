package unixfs

import (
	"bytes"
	"errors"
	"fmt"
)

// Format is a kind of file system.
type Format uint8

// The kinds of file system.
const (
	V7        Format = iota // 512-byte blocks
	BSD41                   // V7's, with 1024-byte blocks
	FFS                     // cylinder groups and fragments
	Tahoe                   // the FFS, with cylinder groups of any size
	SystemIII               // V7's, with the super-block's totals moved
	SystemV                 // System III's, with a magic number and a choice of block size
	V8                      // 4.1BSD's, with symbolic links and the super-block in another order
	V8BitMap                // V8's, with 4096-byte blocks and a map in place of the free list
	BSD44                   // Tahoe's, with new inodes and directory entries
)

func (f Format) String() string {
	return [...]string{"V7/32V", "4.1BSD", "4.2/4.3BSD", "4.3BSD-Tahoe", "System III", "System V", "Research V8", "Research V8 (4 KB)", "4.4BSD"}[f]
}

// IsFast reports whether the format is a version of the fast file system.
func (f Format) IsFast() bool { return f == FFS || f == Tahoe || f == BSD44 }

// HasSymlinks reports whether the format has symbolic links.
func (f Format) HasSymlinks() bool { return f.IsFast() || f == V8 || f == V8BitMap }

func (f Format) checkWritable() error {
	if f == SystemV {
		return fmt.Errorf("a %v file system can only be read; give the guest its files on a tape", f)
	}
	return nil
}

// identify works out which file system the volume holds, and sets its layout.
func (v *volume) identify() error {
	head := make([]byte, ffsSuperAt+ffsSuperSize)
	if err := v.read(head, 0); err != nil {
		return err
	}
	if super := head[ffsSuperAt:]; le.Uint32(super[fsMagic:]) == ffsMagic {
		return openFFS(v, super)
	}
	for _, c := range v7Candidates(head) {
		if ok, err := c.open(v, head); ok || err != nil {
			return err
		}
	}
	return v.explainUnsupported()
}

// explainUnsupported returns the error for a volume that holds no format that we read.
func (v *volume) explainUnsupported() error {
	const ufs2Magic, ufs2SuperAt, swappedMagic = 0x19540119, 65536, 0x54190100
	magic := make([]byte, 4)
	for _, at := range []int64{ffsSuperAt, ufs2SuperAt} {
		if err := v.read(magic, at+fsMagic); err != nil {
			return err
		}
		if n := le.Uint32(magic); n == ufs2Magic {
			return errors.New("a UFS2 file system, which is not supported")
		} else if n == swappedMagic && at == ffsSuperAt {
			return errors.New("the fast file system of a big-endian machine, which is not supported")
		}
	}
	return ErrNoFileSystem
}

// A v7Candidate is one way to read a disk as a descendant of V7's file system.
type v7Candidate struct {
	format             Format
	superAt, blockSize int64
}

// v7Candidates puts larger blocks first. Their mkfs leaves the first sectors
// alone, so the start of an earlier file system may still be there.
func v7Candidates(head []byte) []v7Candidate {
	const magicAt, magic, sizeAt = sectorSize + 504, 0xFD187E20, sectorSize + 508
	candidates := []v7Candidate{{V8BitMap, 4096, 4096}}
	if size := le.Uint32(head[sizeAt:]); le.Uint32(head[magicAt:]) == magic && size >= 1 && size <= 3 {
		candidates = append(candidates, v7Candidate{SystemV, sectorSize, sectorSize << (size - 1)})
	}
	return append(candidates, v7Candidate{BSD41, 1024, 1024}, v7Candidate{V7, sectorSize, sectorSize})
}

// open reports whether the candidate is right. Most of these formats have no
// magic number, so the test is for a root directory whose "." entry is correct.
func (c v7Candidate) open(v *volume, head []byte) (bool, error) {
	super := head[c.superAt:]
	firstData, blocks := uint32(le.Uint16(super[sFirstData:])), le.Uint32(super[sBlocks:])
	if firstData < 3 || blocks <= firstData || blocks > v7MaxBlocks {
		return false, nil
	}
	l := setV7(v, c.format, c.blockSize, firstData, blocks)
	var root inode
	l.decodeInode(head[l.inodeOffset(rootInode):], &root)
	if !root.is(typeDir) || !l.isData(root.addr[0]) {
		return false, nil
	}
	dots := make([]byte, 2*v7EntrySize)
	if err := v.read(dots, v.offset(root.addr[0])); err != nil {
		return false, err
	}
	// Some versions of mkfs put ".." first.
	if self := []byte{rootInode, 0, '.', 0}; !bytes.HasPrefix(dots, self) && !bytes.HasPrefix(dots[v7EntrySize:], self) {
		return false, nil
	}
	l.chooseVariant(super)
	return true, nil
}

func (l *v7) isData(block uint32) bool { return block >= l.firstData && block < l.units }
