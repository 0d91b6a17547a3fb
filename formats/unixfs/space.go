package unixfs

import (
	"fmt"
	"slices"
)

// space records which blocks and inodes are in use.
//
// It is worked out from the inodes, as fsck does, and the disk's free lists are
// written afresh from it. They are never read: after a crash they may offer
// blocks that belong to files.
type space struct {
	used     []bool   // by unit
	kinds    []uint16 // by inode: a mode with its type, or 0 if it is free
	perBlock uint32

	nextBlock, nextInode uint32 // where the search for a free one begins
	// runs lists, by length, free fragments in blocks that are partly used.
	runs [][]uint32
}

// prepareToWrite makes the volume ready for changes.
func (v *volume) prepareToWrite() error {
	if v.space != nil {
		return nil
	}
	err := v.format.checkWritable()
	if err == nil {
		err = v.checkFree(v)
	}
	if err == nil {
		v.space, err = v.scanInodes()
	}
	if err != nil {
		return fmt.Errorf("cannot change it: %w", err)
	}
	return nil
}

func (v *volume) newSpace() (*space, error) {
	if v.offset(v.units) > v.room {
		return nil, damaged("it runs past the end of the drive")
	}
	s := &space{
		used: make([]bool, v.units), kinds: make([]uint16, v.inodes),
		perBlock: v.unitsPerBlock(), nextInode: rootInode, runs: make([][]uint32, v.unitsPerBlock()),
	}
	return s, v.reserve(s.used)
}

// scanInodes reads every inode to find what is in use.
func (v *volume) scanInodes() (*space, error) {
	s, err := v.newSpace()
	if err != nil {
		return nil, err
	}
	var in inode
	claim := func(addr, units uint32) error {
		if slices.Contains(s.used[addr:addr+units], true) {
			return damaged("inode %d has block %d, which is used twice; run the guest's fsck", in.number, addr)
		}
		mark(s.used, addr, units, true)
		return nil
	}
	block, blockAt := make([]byte, v.blockSize), int64(-1)
	for n := uint32(1); n < v.inodes; n++ {
		off := v.inodeOffset(n)
		if at := off - off%v.blockSize; at != blockAt {
			if err := v.read(block, at); err != nil {
				return nil, err
			}
			blockAt = at
		}
		if b := block[off-blockAt:]; le.Uint16(b) != 0 {
			in = inode{number: n}
			v.decodeInode(b, &in)
			s.kinds[n] = in.mode
			// Ultrix adds named pipes to a format that has none.
			if in.is(typeFIFO) && in.size != 0 && v.format != SystemIII && v.format.checkWritable() == nil {
				return nil, damaged("inode %d is a pipe that may hold blocks; run the guest's fsck", n)
			}
			if err := v.eachBlock(&in, claim); err != nil {
				return nil, err
			}
		}
	}
	for block := uint32(0); block < v.units && s.perBlock > 1; block += s.perBlock {
		s.eachRun(block, func(addr, n uint32) {
			if n < s.perBlock {
				s.runs[n] = append(s.runs[n], addr)
			}
		})
	}
	return s, nil
}

func mark(used []bool, addr, n uint32, value bool) {
	for i := range n {
		used[addr+i] = value
	}
}

// eachRun visits the runs of free units in the block that starts at block.
func (s *space) eachRun(block uint32, visit func(addr, n uint32)) {
	end := min(block+s.perBlock, uint32(len(s.used)))
	for addr := block; addr < end; addr++ {
		start := addr
		for addr < end && !s.used[addr] {
			addr++
		}
		if addr > start {
			visit(start, addr-start)
		}
	}
}

// allocate finds n units in one block: the best-fitting run of fragments, or
// else the first free block.
func (s *space) allocate(n uint32) (uint32, error) {
	addr, length := s.takeRun(n)
	for ; length == 0; s.nextBlock += s.perBlock {
		if s.nextBlock+s.perBlock > uint32(len(s.used)) {
			return 0, ErrNoSpace
		}
		if s.free(s.nextBlock, s.perBlock) {
			addr, length = s.nextBlock, s.perBlock
		}
	}
	mark(s.used, addr, n, true)
	if rest := length - n; rest > 0 {
		s.runs[rest] = append(s.runs[rest], addr+n)
	}
	return addr, nil
}

func (s *space) free(addr, n uint32) bool { return !slices.Contains(s.used[addr:addr+n], true) }

func (s *space) takeRun(n uint32) (addr, length uint32) {
	for length = n; length < s.perBlock; length++ {
		for len(s.runs[length]) > 0 {
			last := len(s.runs[length]) - 1
			addr, s.runs[length] = s.runs[length][last], s.runs[length][:last]
			// Its whole block may have been freed and given out since.
			if s.free(addr, length) {
				return addr, length
			}
		}
	}
	return 0, 0
}

func (s *space) release(addr, n uint32) error {
	mark(s.used, addr, n, false)
	s.nextBlock = min(s.nextBlock, addr-addr%s.perBlock)
	if n < s.perBlock {
		s.runs[n] = append(s.runs[n], addr)
	}
	return nil
}

func (s *space) allocateInode(kind uint16) (uint32, error) {
	for ; int(s.nextInode) < len(s.kinds); s.nextInode++ {
		if s.kinds[s.nextInode] == 0 {
			s.kinds[s.nextInode] = kind
			return s.nextInode, nil
		}
	}
	return 0, ErrNoInodes
}

// modeOf returns 0 for an inode that is free, or that a damaged directory has made up.
func (v *volume) modeOf(n uint32) uint16 {
	if n >= v.inodes {
		return 0
	}
	return v.space.kinds[n]
}

func (s *space) releaseInode(n uint32) {
	s.kinds[n] = 0
	s.nextInode = min(s.nextInode, n)
}

// Usage is how full a file system is.
type Usage struct {
	Size, Free        int64 // bytes; Size includes the inodes
	Files, FreeInodes int
}

// Usage counts what the root's file system holds, and fails if blocks are used twice.
func (f *FS) Usage() (Usage, error) {
	v := f.root
	s := v.space
	if s == nil {
		var err error
		if s, err = v.scanInodes(); err != nil {
			return Usage{}, err
		}
	}
	u := Usage{Size: v.offset(v.units)}
	for _, used := range s.used {
		if !used {
			u.Free += v.unitSize
		}
	}
	for _, kind := range s.kinds[rootInode:] {
		if kind == 0 {
			u.FreeInodes++
		} else {
			u.Files++
		}
	}
	return u, nil
}
