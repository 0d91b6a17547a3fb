package agent

import (
	"encoding/binary"
	"io/fs"
	"time"
)

// FileInfo is what stat says of a file.
type FileInfo struct {
	Mode     fs.FileMode
	Size     int64
	Modified time.Time
	// Changed is when anything about it last changed, its mode and names included.
	Changed time.Time
	ID      FileID
	Owner   Owner
	Links   int
	SetID   fs.FileMode // fs.ModeSetuid and fs.ModeSetgid, which Mode leaves out
	device  uint16      // of a special file
}

// FileID tells a file from every other.
type FileID struct {
	device uint16
	inode  uint32
}

// Owner is a user and a group, by number.
type Owner struct{ UID, GID uint32 }

func (i FileInfo) isTerminal(device uint16) bool {
	return i.Mode&fs.ModeCharDevice != 0 && i.device == device
}

// Fstat describes an open file.
func (p *Process) Fstat(file File) (FileInfo, error) {
	r := &request{call: p.system.fstat, args: []uint32{uint32(file), p.buffer}, out: make([]byte, p.system.statSize)}
	if _, err := p.do(r); err != nil {
		return FileInfo{}, err
	}
	return p.system.decodeStat(r.out), nil
}

// Stat describes a file, following symbolic links.
func (p *Process) Stat(name string) (FileInfo, error) { return p.stat(name, p.system.stat) }

// Lstat describes a file or a symbolic link.
func (p *Process) Lstat(name string) (FileInfo, error) {
	if p.system.berkeley {
		return p.stat(name, bsdLstat)
	}
	return p.Stat(name)
}

func (p *Process) stat(name string, c call) (FileInfo, error) {
	// The kernel has finished with the name before it writes over it.
	r := &request{call: c, args: []uint32{p.buffer, p.buffer}, out: make([]byte, p.system.statSize)}
	if _, err := p.doOn("stat", r, name); err != nil {
		return FileInfo{}, err
	}
	return p.system.decodeStat(r.out), nil
}

// The kinds of file, in the top bits of a mode.
const kindMask, kindDirectory = 0o170000, 0o040000

var kinds = map[uint16]fs.FileMode{
	kindDirectory: fs.ModeDir, 0o100000: 0, 0o120000: fs.ModeSymlink, 0o140000: fs.ModeSocket,
	0o020000: fs.ModeDevice | fs.ModeCharDevice, 0o060000: fs.ModeDevice,
}

var setIDBits = map[uint16]fs.FileMode{0o4000: fs.ModeSetuid, 0o2000: fs.ModeSetgid}

// decodeStat reads a struct stat. 4.2BSD's has a longer inode number, which moves what follows.
func (d *dialect) decodeStat(b []byte) FileInfo {
	short := func(at int) uint16 { return binary.LittleEndian.Uint16(b[at:]) }
	long := func(at int) uint32 { return binary.LittleEndian.Uint32(b[at:]) }
	inode, mode, size, changed := uint32(short(2)), 4, 16, 28
	if d.berkeley {
		inode, mode, size, changed = long(4), 8, 20, 40
	}
	links, uid, gid, device := mode+2, mode+4, mode+6, mode+8
	kind, known := kinds[short(mode)&kindMask]
	if !known {
		kind = fs.ModeIrregular
	}
	var setID fs.FileMode
	for bit, flag := range setIDBits {
		if short(mode)&bit != 0 {
			setID |= flag
		}
	}
	return FileInfo{
		Mode: kind | fs.FileMode(short(mode)).Perm(), Size: int64(long(size)),
		Modified: time.Unix(int64(long(d.modified)), 0), Changed: time.Unix(int64(long(changed)), 0),
		ID: FileID{short(0), inode}, Owner: Owner{uint32(short(uid)), uint32(short(gid))},
		SetID: setID, Links: int(short(links)), device: short(device),
	}
}
