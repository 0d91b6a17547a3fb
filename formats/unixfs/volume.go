// Package unixfs reads and writes the file systems of VAX UNIX: that of V7 as
// 32V has it, its 1 KB form in 3BSD to 4.1BSD, and the fast file system of
// 4.2BSD to 4.4BSD and NetBSD. It reads their relatives, and tp archives.
//
// They all share their inodes, block trees and directories, which are written
// once here. A layout supplies what differs: where things are and how they are
// encoded. Everything on a disk is untrusted.
package unixfs

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

// Errors that callers may want to tell apart.
var (
	ErrNoFileSystem = errors.New("no UNIX file system")
	ErrDamaged      = errors.New("damaged file system")
	ErrNoSpace      = errors.New("no space left in the file system")
	ErrNoInodes     = errors.New("no inodes left in the file system")
)

var errReadOnly = errors.New("the disk is open only for reading")

func damaged(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrDamaged, fmt.Sprintf(format, args...))
}

const (
	sectorSize = 512
	rootInode  = 2
	// maxSize bounds a file and a file system. The guests' offsets are signed longwords.
	maxSize = 1<<31 - 1
	// maxSize44 takes its place in 4.4BSD, whose offsets have 64 bits.
	maxSize44 = 1 << 38
)

var le = binary.LittleEndian

// shape is a file system's sizes and limits. A unit is what a disk address counts.
type shape struct {
	format    Format
	unitSize  int64  // bytes in a fragment, or in V7's block
	blockSize int64  // bytes
	units     uint32 // in the whole file system
	inodes    uint32 // the highest inode number, plus one
	inodeSize int64
	direct    int // block addresses in an inode, before the three indirect ones
	maxName   int
	shortLink int // a symbolic link of fewer bytes than this is kept in its inode
}

func (s *shape) sizeLimit() int64 {
	if s.format == BSD44 {
		return maxSize44
	}
	return maxSize
}

func (s *shape) unitsPerBlock() uint32 { return uint32(s.blockSize / s.unitSize) }
func (s *shape) unitsFor(n int64) uint32 {
	return uint32((n + s.unitSize - 1) / s.unitSize)
}

// layout is what differs between the formats.
type layout interface {
	inodeOffset(n uint32) int64
	decodeInode(b []byte, in *inode)
	encodeInode(b []byte, in *inode)
	// decodeDirectory returns the entries that can be read, even with an error.
	decodeDirectory(b []byte) ([]entry, error)
	// encodeDirectory fills at least size bytes, with empty slots if need be.
	encodeDirectory(entries []entry, size int64) []byte
	// reserve marks the units that hold no file's data.
	reserve(used []bool) error
	// checkFree refuses a record of free space that writeFree does not understand.
	checkFree(v *volume) error
	// writeFree makes the disk's own record of free space agree with s.
	writeFree(v *volume, s *space) error
}

// volume is one file system.
type volume struct {
	shape
	layout
	dev   io.ReaderAt
	start int64 // its offset in dev
	room  int64 // bytes from there to the end of the drive

	directories map[uint32]*directory
	space       *space // nil until the first change
}

func openVolume(dev io.ReaderAt, start, room int64) (*volume, error) {
	v := &volume{dev: dev, start: start, room: room, directories: map[uint32]*directory{}}
	if err := v.identify(); err != nil {
		return nil, err
	}
	return v, nil
}

// read gives zeros past the end of a short image.
func (v *volume) read(p []byte, off int64) error {
	n, err := v.dev.ReadAt(p, v.start+off)
	if err == io.EOF {
		clear(p[n:])
		return nil
	}
	return err
}

func (v *volume) write(p []byte, off int64) error {
	w, ok := v.dev.(io.WriterAt)
	if !ok {
		return errReadOnly
	}
	_, err := w.WriteAt(p, v.start+off)
	return err
}

func (v *volume) offset(addr uint32) int64 { return int64(addr) * v.unitSize }

// checkRange refuses n units at addr unless they lie in one block of the volume.
func (v *volume) checkRange(in *inode, addr, n uint32) error {
	if addr >= v.units || n > v.units-addr || addr%v.unitsPerBlock()+n > v.unitsPerBlock() {
		return damaged("inode %d has the bad block %d", in.number, addr)
	}
	return nil
}
