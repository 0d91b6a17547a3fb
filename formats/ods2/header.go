package ods2

import (
	"fmt"
	"math/bits"
	"sort"
)

// ID identifies a file. All of its names have the same one.
type ID struct {
	number   uint32 // of its header in the index file
	sequence uint16 // how many times that header has been used
	volume   uint8  // in a volume set; 0 is this one
}

// storedID is an ID as headers and directories hold it.
type storedID struct {
	Low, Sequence uint16
	Volume, High  uint8
}

const storedIDSize = 6

func (v *Volume) id(s storedID) ID {
	if s.Volume == v.number {
		s.Volume = 0
	}
	return ID{uint32(s.High)<<16 | uint32(s.Low), s.Sequence, s.Volume}
}

// headerFields holds what we use of the start of a header.
type headerFields struct {
	IdentityAt, MapAt, _, _ uint8 // in words
	Segment                 uint16
	_, Level                uint8
	ID, Extension           storedID
	Layout                  layout
	_                       [12]byte
	Characteristics         uint32
	_                       uint16
	MapWords, _             uint8
	Member, Group           uint16
	Protection              uint16
	Parent                  storedID
}

// layout says how a file is divided into records, and where it ends.
type layout struct {
	Type, Attributes uint8
	RecordSize       uint16
	// These two have their high word first, as on a PDP-11.
	Allocated, EndBlock uint32
	EndByte             uint16
	_, ControlSize      uint8
	MaxRecord, _        uint16
}

func swapWords(n uint32) int64 { return int64(bits.RotateLeft32(n, 16)) }

const directoryBit = 1 << 13 // of Characteristics

type header struct {
	headerFields
	id    ID
	block []byte
}

// header reads a file's header from the index file.
func (v *Volume) header(id ID) (*header, error) {
	if id.volume != 0 {
		return nil, damaged("the file is on volume %d of a set", id.volume)
	}
	block, _ := v.index.locate(v.firstHeader + int64(id.number) - 1)
	if id.number == 0 || block < 0 {
		return nil, damaged("the index file has no header %d", id.number)
	}
	return v.headerAt(block, id)
}

func (v *Volume) headerAt(n int64, id ID) (*header, error) {
	block, err := v.readBlock(n)
	if err != nil {
		return nil, err
	}
	h := &header{decode[headerFields](block), id, block}
	switch {
	case v.id(h.ID) != id:
		return nil, damaged("header %d is free, or belongs to another file", id.number)
	case !sumsRight(block):
		return nil, damaged("header %d has the wrong checksum", id.number)
	case h.Level != 2 || h.IdentityAt > h.MapAt || 2*(int(h.MapAt)+int(h.MapWords)) > blockSize-2:
		return nil, damaged("header %d is malformed", id.number)
	}
	return h, nil
}

// An extent is a run of a file's blocks that lie together on the disk.
type extent struct{ inFile, onDisk, blocks int64 }

type extents []extent

func (e extents) blocks() int64 {
	if len(e) == 0 {
		return 0
	}
	return e[len(e)-1].inFile + e[len(e)-1].blocks
}

// locate returns where a file's block is, and how many lie together from there; or -1.
// It counts a file's blocks from 0.
func (e extents) locate(block int64) (onDisk, run int64) {
	i := sort.Search(len(e), func(i int) bool { return e[i].inFile+e[i].blocks > block })
	if i == len(e) || block < 0 {
		return -1, 0
	}
	into := block - e[i].inFile
	return e[i].onDisk + into, e[i].blocks - into
}

// appendPointers decodes one header's retrieval pointers. The top two bits of each give
// its format, which is also the number of words after its first.
func (h *header) appendPointers(to *extents) error {
	for p := h.block[2*int(h.MapAt):][:2*int(h.MapWords)]; len(p) > 0; {
		format, low := int(p[1]>>6), int64(le.Uint16(p)&0x3FFF)
		if len(p) < 2+2*format {
			return damaged("header %d ends inside a retrieval pointer", h.id.number)
		}
		e := extent{inFile: to.blocks()}
		switch format { // 0 only says how the next was placed
		case 1:
			e.blocks, e.onDisk = low&0xFF+1, low>>8<<16|int64(le.Uint16(p[2:]))
		case 2:
			e.blocks, e.onDisk = low+1, int64(le.Uint32(p[2:]))
		case 3:
			e.blocks, e.onDisk = low<<16+int64(le.Uint16(p[2:]))+1, int64(le.Uint32(p[4:]))
		}
		if p = p[2+2*format:]; e.blocks > 0 {
			*to = append(*to, e)
		}
	}
	return nil
}

// appendMap decodes a header's retrieval pointers, and those of its extension headers.
func (v *Volume) appendMap(to *extents, h *header) error {
	for segment := 0; ; segment++ {
		if int(h.Segment) != segment { // which also ends a loop
			return damaged("header %d is out of order in its file", h.id.number)
		}
		err := h.appendPointers(to)
		next := v.id(h.Extension)
		if err != nil || next.number == 0 {
			return err
		}
		if v.extensions++; v.extensions > v.imageBlocks {
			return damaged("files share extension headers")
		}
		if h, err = v.header(next); err != nil {
			return err
		}
	}
}

// mapping is the result of reading a file's map.
type mapping struct {
	extents
	err error
}

// mapOf returns where a file's blocks are.
func (v *Volume) mapOf(h *header) (extents, error) {
	m, known := v.maps[h.id]
	if !known {
		if m.err = v.appendMap(&m.extents, h); m.err == nil {
			m.err = v.claim(m.extents)
		}
		v.maps[h.id] = m
	}
	return m.extents, m.err
}

// claim counts a file's blocks as used. That is what keeps a small image from yielding endless data.
func (v *Volume) claim(file extents) error {
	size := v.imageBlocks + largestDrive
	if v.Geometry.Blocks > 0 {
		size = max(v.imageBlocks, min(size, v.Geometry.Blocks+lastCluster))
	}
	var stored int64
	for _, e := range file {
		if e.onDisk+e.blocks > size {
			return damaged("block %d is past the end of the disk", e.onDisk+e.blocks-1)
		}
		stored += max(0, min(e.blocks, v.imageBlocks-e.onDisk))
	}
	if v.mappedBlocks+file.blocks() > size || v.storedBlocks+stored > v.imageBlocks {
		return damaged("its files have more blocks than the disk")
	}
	v.mappedBlocks, v.storedBlocks = v.mappedBlocks+file.blocks(), v.storedBlocks+stored
	return nil
}

// lastCluster allows for BADBLK.SYS, which owns the whole of a cluster that the end of the disk cuts short.
const lastCluster = 1 << 14

func (e extents) tooShort() error {
	return damaged("the file is longer than its %d blocks", e.blocks())
}

// readFile fills b from a place in a file.
func (v *Volume) readFile(file extents, b []byte, offset int64) error {
	for len(b) > 0 {
		block, run := file.locate(offset / blockSize)
		if block < 0 {
			return file.tooShort()
		}
		n := min(int64(len(b)), run*blockSize-offset%blockSize)
		if err := v.read(b[:n], block*blockSize+offset%blockSize); err != nil {
			return fmt.Errorf("block %d: %w", block, err)
		}
		b, offset = b[n:], offset+n
	}
	return nil
}
