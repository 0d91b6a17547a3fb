package disk

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
)

// Trailer is the sector that SIMH adds to the end of an image: "simh", the
// simulator's name, the drive type and more, and a big-endian CRC-32 of all that.
type Trailer []byte

// Valid reports whether a sector is a trailer.
func (t Trailer) Valid() bool {
	const sumAt = SectorSize - 4
	return len(t) == SectorSize && bytes.HasPrefix(t, []byte("simh")) && crc32.ChecksumIEEE(t[:sumAt]) == binary.BigEndian.Uint32(t[sumAt:])
}

// DriveType returns the name of the drive that the image was made for.
func (t Trailer) DriveType() string {
	const at, length = 68, 16
	name, _, _ := bytes.Cut(t[at:][:length], []byte{0})
	return string(name)
}
