// Package bytestring holds the inner loops of the character string instructions,
// which the portable engine and the processor's routines share.
package bytestring

import (
	"bytes"
	"encoding/binary"
	"math/bits"
)

// LengthUntil returns how many bytes of a run come before the first that is b.
func LengthUntil(run []byte, b byte) uint32 {
	return min(uint32(bytes.IndexByte(run, b)), uint32(len(run)))
}

// LengthWhile returns how many bytes at the start of a run are b.
func LengthWhile(run []byte, b byte) (n uint32) {
	for int(n) < len(run) && run[n] == b {
		n++
	}
	return n
}

// LengthAlike returns how many bytes are the same at the start of two runs.
func LengthAlike(a, b []byte) uint32 {
	n, size := 0, min(len(a), len(b))
	for ; n+8 <= size; n += 8 {
		if differ := binary.LittleEndian.Uint64(a[n:]) ^ binary.LittleEndian.Uint64(b[n:]); differ != 0 {
			return uint32(n + bits.TrailingZeros64(differ)/8)
		}
	}
	for n < size && a[n] == b[n] {
		n++
	}
	return uint32(n)
}

// Fill stores copies of a byte all through a run.
func Fill(run []byte, b byte) {
	if b == 0 || len(run) == 0 {
		clear(run)
		return
	}
	run[0] = b
	for done := 1; done < len(run); done *= 2 {
		copy(run[done:], run[:done])
	}
}
