package formats

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"
)

// The codes of compress(1) grow from 9 bits to at most 16. The standard
// library's LZW stops at 12, and lays its codes out differently.
const (
	lzwMinWidth, lzwMaxWidth = 9, 16
	lzwLiterals              = 256
	lzwClear                 = 256 // empties the table, since version 3.0
)

// lzwReader unpacks what compress(1) writes.
type lzwReader struct {
	in       *bufio.Reader
	maxWidth int
	first    int // the first code that stands for a string

	// Codes come in groups of eight. When the width changes, what is left of a
	// group is padding.
	group       [lzwMaxWidth + 2]byte
	bit, bits   int // how much of the group has been used, and how much there is
	width, free int

	// A code's string is that of its prefix, and then its suffix.
	prefix [1 << lzwMaxWidth]uint16
	suffix [1 << lzwMaxWidth]byte

	previous int    // the last code, or -1
	text     []byte // its string
	unread   []byte // the end of text
}

func newLZWReader(in *bufio.Reader, _ *io.SectionReader) (io.Reader, error) {
	var header [3]byte
	if _, err := io.ReadFull(in, header[:]); err != nil {
		return nil, err
	}
	const widthMask, hasClear = 0x1F, 0x80
	z := &lzwReader{in: in, maxWidth: int(header[2] & widthMask), first: lzwLiterals}
	if z.maxWidth < lzwMinWidth || z.maxWidth > lzwMaxWidth {
		return nil, fmt.Errorf("it asks for codes of %d bits", z.maxWidth)
	}
	if header[2]&hasClear != 0 {
		z.first++
	}
	z.reset()
	return z, nil
}

func (z *lzwReader) reset() { z.width, z.free, z.previous, z.bit = lzwMinWidth, z.first, -1, z.bits }

func (z *lzwReader) Read(p []byte) (n int, err error) {
	for n < len(p) && err == nil {
		if len(z.unread) == 0 {
			err = z.decode()
		}
		copied := copy(p[n:], z.unread)
		n, z.unread = n+copied, z.unread[copied:]
	}
	return n, err
}

func (z *lzwReader) code() (int, error) {
	if z.free >= 1<<z.width && z.width < z.maxWidth {
		z.width, z.bit = z.width+1, z.bits
	}
	if z.bit+z.width > z.bits {
		// The format has no end mark, so only half a code shows that a file was cut.
		if z.bits-z.bit >= 8 && z.peek() != 0 {
			return 0, io.ErrUnexpectedEOF
		}
		clear(z.group[:])
		n, err := io.ReadFull(z.in, z.group[:z.width])
		if err != nil && !errors.Is(err, io.ErrUnexpectedEOF) { // the last group may be short
			return 0, err
		}
		z.bit, z.bits = 0, 8*n
		return z.code()
	}
	code := z.peek()
	z.bit += z.width
	return code, nil
}

func (z *lzwReader) peek() int {
	b := z.group[z.bit/8:]
	return (int(b[0]) | int(b[1])<<8 | int(b[2])<<16) >> (z.bit % 8) & (1<<z.width - 1)
}

// decode reads one code, and leaves its string in unread.
func (z *lzwReader) decode() error {
	code, err := z.code()
	switch {
	case err != nil:
		return err
	case code == lzwClear && z.first > lzwClear:
		z.reset()
		return nil
	case code > z.free || code == z.free && z.previous < 0:
		return errors.New("it uses a code that it has not defined")
	case code == z.free: // the code that is about to be defined
		z.text = append(z.text, z.text[0])
	default:
		z.text = z.text[:0]
		c := code
		for ; c >= lzwLiterals; c = int(z.prefix[c]) {
			z.text = append(z.text, z.suffix[c])
		}
		z.text = append(z.text, byte(c))
		slices.Reverse(z.text)
	}
	if z.previous >= 0 && z.free < 1<<z.maxWidth {
		z.prefix[z.free], z.suffix[z.free] = uint16(z.previous), z.text[0]
		z.free++
	}
	z.previous, z.unread = code, z.text
	return nil
}
