package disk

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
)

// Trailer is the sector that SIMH adds to the end of an image: "simh", the
// simulator's name, the drive type and more, and a big-endian CRC-32 of all that.
type Trailer []byte

// Where a trailer's fields are.
const typeAt, typeLength, sumAt = 68, 16, SectorSize - 4

// NewTrailer returns the trailer of an image for a drive.
func NewTrailer(t *Type) Trailer {
	const bytesInWord = 2 // the unit in which a PDP-11's or VAX's controller moves data
	s := make(Trailer, typeAt+typeLength, SectorSize)
	copy(s, "simhvax11")
	copy(s[typeAt:], t.SIMHName())
	for _, field := range []uint32{SectorSize, uint32(t.Blocks), bytesInWord} {
		s = binary.BigEndian.AppendUint32(s, field)
	}
	return binary.BigEndian.AppendUint32(s[:sumAt], crc32.ChecksumIEEE(s[:sumAt]))
}

// Valid reports whether a sector is a trailer.
func (t Trailer) Valid() bool {
	return len(t) == SectorSize && bytes.HasPrefix(t, []byte("simh")) && crc32.ChecksumIEEE(t[:sumAt]) == binary.BigEndian.Uint32(t[sumAt:])
}

// DriveType returns the name of the drive that the image was made for.
func (t Trailer) DriveType() string {
	name, _, _ := bytes.Cut(t[typeAt:][:typeLength], []byte{0})
	return string(name)
}
