package formats

import "encoding/binary"

// ArchiveKind returns "tar archive" or "dump" if data begin as one of those does, and otherwise "".
func ArchiveKind(head []byte) string {
	switch {
	case isTar(head):
		return "tar archive"
	case isDump(head):
		return "dump"
	}
	return ""
}

// isDump looks for the magic number of <dumprestor.h>. On a VAX it is the seventh
// longword in every version, since a short inode number before it is padded.
func isDump(head []byte) bool {
	const (
		magicAt, pdp11MagicAt = 24, 18
		v7, v8Large, bsd42    = 60011, 60101, 60012 // V8 has its own for 4 KB blocks
	)
	if len(head) < magicAt+4 {
		return false
	}
	magic := binary.LittleEndian.Uint32(head[magicAt:])
	return magic == v7 || magic == v8Large || magic == bsd42 || binary.LittleEndian.Uint16(head[pdp11MagicAt:]) == v7
}
