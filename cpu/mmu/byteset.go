package mmu

// ByteSet is some of the bytes of a page, with a bit for each.
type ByteSet [PageSize / 64]uint64

// piece returns the bits of the n bytes at an offset that lie in one word, and how many they are.
func piece(offset, n uint32) (mask uint64, here uint32) {
	here = min(n, 64-offset%64)
	return ^uint64(0) >> (64 - here) << (offset % 64), here
}

// Add adds the n bytes at an offset, which must lie in the page.
func (s *ByteSet) Add(offset, n uint32) {
	for n > 0 {
		mask, here := piece(offset, n)
		s[offset/64] |= mask
		offset, n = offset+here, n-here
	}
}

// AddAll adds the bytes of another set.
func (s *ByteSet) AddAll(other *ByteSet) {
	for i, word := range other {
		s[i] |= word
	}
}

// HasAny reports whether any of the n bytes at an offset is in the set.
func (s *ByteSet) HasAny(offset, n uint32) bool {
	for n > 0 {
		mask, here := piece(offset, n)
		if s[offset/64]&mask != 0 {
			return true
		}
		offset, n = offset+here, n-here
	}
	return false
}

// RemoveAll removes the bytes of another set.
func (s *ByteSet) RemoveAll(other *ByteSet) {
	for i, word := range other {
		s[i] &^= word
	}
}

// Mask returns all ones in each byte of a quadword of the page that is in the set.
func (s *ByteSet) Mask(quadword int) uint64 {
	const ones = 0x0101010101010101
	spread := uint64(uint8(s[quadword/8]>>(quadword%8*8))) * ones & 0x8040201008040201
	return (spread + 0x7F*ones) >> 7 & ones * 0xFF
}
