package unixfs

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"
	"testing/fstest"
	"time"
)

// A tp archive is a boot block, a directory of 64-byte entries and then the
// files, each starting on a block.
const (
	tpEntrySize = 64
	tpEntries   = 496
	// maxTPStart is how far in the archive may begin. 4.3BSD's tape has seven
	// more boot blocks in front of it.
	maxTPStart = 16
)

// ErrNoTP says that a file is not a tp archive.
var ErrNoTP = errors.New("no tp archive")

// OpenTP reads the tp archive in the bytes of a tape file.
func OpenTP(data []byte) (fs.FS, error) {
	for start := 0; start <= maxTPStart*sectorSize && start+2*sectorSize <= len(data); start += sectorSize {
		if archive := data[start:]; isTPEntry(archive[sectorSize:][:tpEntrySize]) {
			return readTP(archive)
		}
	}
	return nil, ErrNoTP
}

// isTPEntry reports whether e has a name and a place, and its words sum to zero.
func isTPEntry(e []byte) bool {
	var sum uint16
	for i := 0; i < tpEntrySize; i += 2 {
		sum += le.Uint16(e[i:])
	}
	name := cString(e[:32])
	return sum == 0 && name != "" && le.Uint16(e[44:]) > 1 &&
		!strings.ContainsFunc(name, func(r rune) bool { return r < ' ' || r > '~' })
}

func readTP(archive []byte) (fs.FS, error) {
	files := fstest.MapFS{}
	// The directory ends where the first file begins.
	end := min(len(archive), sectorSize+tpEntries*tpEntrySize)
	for at := sectorSize; at+tpEntrySize <= end; at += tpEntrySize {
		e := archive[at:][:tpEntrySize]
		if e[0] == 0 {
			continue
		}
		if !isTPEntry(e) {
			return nil, fmt.Errorf("damaged tp archive: entry %d has a bad checksum or name", (at-sectorSize)/tpEntrySize+1)
		}
		name := path.Clean("/" + cString(e[:32]))[1:]
		start, size := int(le.Uint16(e[44:]))*sectorSize, int(e[37])<<16|int(le.Uint16(e[38:]))
		if start+size > len(archive) {
			return nil, fmt.Errorf("damaged tp archive: it ends inside %q", name)
		}
		end = min(end, start)
		if name != "" {
			files[name] = &fstest.MapFile{
				Data:    archive[start:][:size],
				Mode:    fs.FileMode(le.Uint16(e[32:])) & fs.ModePerm,
				ModTime: time.Unix(int64(le.Uint32(e[40:])), 0),
			}
		}
	}
	return files, nil
}
