package disk

import (
	"bytes"
	"encoding/binary"
)

// BadSectorTable returns the table that the factory wrote on the last track of a
// flawless pack, in the form of DEC Standard 144, and its offset. The table is nil
// for a type of disk whose drivers do not need one.
//
// Each copy is the pack's serial number, two words of zeros, and a list of bad
// sectors that all ones ends. A list of zeros would say that the first sector is bad.
func (t *Type) BadSectorTable() (table []byte, offset int64) {
	const serial, headSize = 780, 8
	size := SectorSize
	switch t {
	case RK06, RK07:
	case RL01, RL02:
		size = 2 * SectorSize // two sectors of 256 bytes, and two of padding
	default:
		return nil, 0
	}
	one := bytes.Repeat([]byte{0xFF}, size)
	binary.LittleEndian.PutUint64(one[:headSize], serial)
	track := t.Sectors * SectorSize
	return bytes.Repeat(one, track/size), t.Size() - int64(track)
}
