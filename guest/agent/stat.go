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
	device   uint16 // of a special file
}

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

// decodeStat reads a struct stat. 4.2BSD's has a longer inode number, which moves what follows.
func (d *dialect) decodeStat(b []byte) FileInfo {
	le, mode, device, size := binary.LittleEndian, 4, 12, 16
	if d.berkeley {
		mode, device, size = 8, 16, 20
	}
	kind := map[uint16]fs.FileMode{
		0o04: fs.ModeDir, 0o10: 0, 0o12: fs.ModeSymlink, 0o02: fs.ModeDevice | fs.ModeCharDevice, 0o06: fs.ModeDevice, 0o14: fs.ModeSocket,
	}[le.Uint16(b[mode:])>>12]
	return FileInfo{
		Mode: kind | fs.FileMode(le.Uint16(b[mode:])).Perm(), Size: int64(le.Uint32(b[size:])),
		Modified: time.Unix(int64(le.Uint32(b[d.modified:])), 0), device: le.Uint16(b[device:]),
	}
}
