package deuna

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"slices"

	"github.com/vax11/vax11/sbi"
)

// The sizes of a frame without its CRC.
const (
	MinFrame = 60
	MaxFrame = 1514

	headerSize, crcSize = 14, 4
)

// MAC is an Ethernet address.
type MAC [6]byte

var broadcast = MAC{0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF}

func (m MAC) String() string {
	return fmt.Sprintf("%02x:%02x:%02x:%02x:%02x:%02x", m[0], m[1], m[2], m[3], m[4], m[5])
}

// IsMulticast reports whether m names a group, as the broadcast address does.
func (m MAC) IsMulticast() bool { return m[0]&1 != 0 }

func destination(frame []byte) MAC { return MAC(frame) }
func source(frame []byte) []byte   { return frame[6:12] }
func protocol(frame []byte) uint16 { return binary.BigEndian.Uint16(frame[12:]) }

func padded(frame []byte) []byte { return append(frame, make([]byte, max(0, MinFrame-len(frame)))...) }

func withCRC(frame []byte) []byte {
	return binary.LittleEndian.AppendUint32(frame, crc32.ChecksumIEEE(frame))
}

// named reports whether an address is one that the board has been given.
func (b *Board) named(to MAC) bool {
	return to == b.s.Physical || to == broadcast || slices.Contains(b.s.Multicast, to)
}

// accepts is the address filter.
func (b *Board) accepts(to MAC) bool {
	return b.named(to) || b.s.Mode&promiscuous != 0 || b.s.Mode&allMulticast != 0 && to.IsMulticast()
}

// occupy books the wire and the UNIBUS for a frame of n bytes with its CRC, and returns when it has passed.
func (b *Board) occupy(n int, toMemory bool) sbi.Cycle {
	const (
		preamble, gap = 8, 12
		byteTime      = 8 * sbi.Second / 10_000_000
	)
	begin := max(b.bus.Now(), b.s.WireFree)
	b.s.WireFree = begin + sbi.Cycle(preamble+n+gap)*byteTime
	return b.bus.Reserve(n, toMemory, begin, b.s.WireFree)
}
