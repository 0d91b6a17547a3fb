package unixfs

import (
	"fmt"
	"io/fs"
	"math"
	"time"
)

// The type bits of an inode's mode.
const (
	typeMask    = 0o170000
	typeFIFO    = 0o010000
	typeChar    = 0o020000
	typeDir     = 0o040000
	typeBlock   = 0o060000
	typeRegular = 0o100000
	typeSymlink = 0o120000
	typeSocket  = 0o140000
)

const indirectLevels = 3

type inode struct {
	number                      uint32
	mode, links                 uint16
	uid, gid                    uint32
	size                        int64
	addr                        [ffsDirect + indirectLevels]uint32 // a device's number is the first
	accessed, modified, changed uint32
	sectors                     uint32 // held, indirect blocks included; only the FFS stores it
	flags                       uint32 // 4.4BSD's, as chflags sets them
	inline                      string // a symbolic link that is kept in place of addr
}

func (in *inode) is(kind uint16) bool { return in.mode&typeMask == kind }

// hasBlocks reports whether addr holds block addresses.
func (in *inode) hasBlocks() bool {
	return in.is(typeRegular) || in.is(typeDir) || in.is(typeSymlink) && in.inline == ""
}

func (v *volume) readInode(n uint32) (*inode, error) {
	if n < rootInode || n >= v.inodes {
		return nil, damaged("there is no inode %d", n)
	}
	b := make([]byte, v.inodeSize)
	if err := v.read(b, v.inodeOffset(n)); err != nil {
		return nil, err
	}
	in := &inode{number: n}
	v.decodeInode(b, in)
	switch {
	case in.mode == 0:
		return nil, damaged("inode %d has a name but is free", n)
	case in.size < 0 || in.size > v.sizeLimit():
		return nil, damaged("inode %d has the size %d", n, in.size)
	}
	return in, nil
}

func (v *volume) writeInode(in *inode) error {
	if max(in.uid, in.gid) > math.MaxUint16 && v.format != BSD44 {
		return fmt.Errorf("owners and groups in a %v file system go up to %d", v.format, math.MaxUint16)
	}
	// Fields that we do not know, such as Ultrix's generation number, are kept.
	b := make([]byte, v.inodeSize)
	if err := v.read(b, v.inodeOffset(in.number)); err != nil {
		return err
	}
	v.encodeInode(b, in)
	return v.write(b, v.inodeOffset(in.number))
}

// Every format's inode begins with the same four words.
func decodeInodeHead(b []byte, in *inode) {
	in.mode, in.links, in.uid, in.gid = le.Uint16(b), le.Uint16(b[2:]), uint32(le.Uint16(b[4:])), uint32(le.Uint16(b[6:]))
}

func encodeInodeHead(b []byte, in *inode) {
	for i, word := range []uint16{in.mode, in.links, uint16(in.uid), uint16(in.gid)} {
		le.PutUint16(b[2*i:], word)
	}
}

// Attr is what a new file is given.
type Attr struct {
	Perm     uint16 // as chmod has it, the set-id and sticky bits included
	UID, GID uint32 // below 65536, except in 4.4BSD
	Time     time.Time
}

func (in *inode) setAttr(kind uint16, a Attr) {
	in.mode, in.uid, in.gid = kind|a.Perm&^typeMask, a.UID, a.GID
	in.modified = guestTime(a.Time)
	in.accessed, in.changed = in.modified, in.modified
}

func guestTime(t time.Time) uint32 { return uint32(min(max(t.Unix(), 0), math.MaxInt32)) }

// Info describes a file. It implements fs.FileInfo.
type Info struct {
	name string
	node
}

func (i *Info) Name() string       { return i.name }
func (i *Info) Size() int64        { return i.size }
func (i *Info) ModTime() time.Time { return time.Unix(int64(int32(i.modified)), 0) }
func (i *Info) IsDir() bool        { return i.is(typeDir) }
func (i *Info) Sys() any           { return nil }

// HasLinks reports whether the file is a plain one with more than one name.
func (i *Info) HasLinks() bool { return i.is(typeRegular) && i.links > 1 }

// Attr returns the file's permissions, owner and time.
func (i *Info) Attr() Attr {
	return Attr{Perm: i.mode &^ typeMask, UID: i.uid, GID: i.gid, Time: i.ModTime()}
}

// Device returns the numbers of a special file.
func (i *Info) Device() (major, minor uint32) {
	n := i.addr[0]
	if i.volume.format != BSD44 {
		n &= 0xFFFF
	}
	// NetBSD has 12 bits of major number, and the rest of the minor above them.
	return n >> 8 & 0xFFF, n&0xFF | n>>20<<8
}

// Mode returns the type and permissions in Go's terms.
func (i *Info) Mode() fs.FileMode {
	mode := fs.FileMode(i.mode) & fs.ModePerm
	for bit, flag := range []fs.FileMode{fs.ModeSticky, fs.ModeSetgid, fs.ModeSetuid} {
		if i.mode&(0o1000<<bit) != 0 {
			mode |= flag
		}
	}
	switch i.mode & typeMask {
	case typeRegular:
		return mode
	case typeDir:
		return mode | fs.ModeDir
	case typeSymlink:
		return mode | fs.ModeSymlink
	case typeChar:
		return mode | fs.ModeDevice | fs.ModeCharDevice
	case typeBlock:
		return mode | fs.ModeDevice
	case typeFIFO:
		return mode | fs.ModeNamedPipe
	case typeSocket:
		return mode | fs.ModeSocket
	}
	return mode | fs.ModeIrregular // such as V7's multiplexed files
}
