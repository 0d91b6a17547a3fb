package cpu

import (
	"encoding/binary"

	"github.com/vax11/vax11/cpu/bytestring"
	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/cpu/micro"
	"github.com/vax11/vax11/cpu/mmu"
)

// The character string instructions that only read.
func init() {
	defineLong((*CPU).locateCharacter, isa.LOCC, isa.SKPC)
	defineLong((*CPU).scan, isa.SCANC, isa.SPANC)
	defineLong((*CPU).compareStrings, isa.CMPC3, isa.CMPC5)
	defineLong((*CPU).matchc, isa.MATCHC)
	defineLong((*CPU).crc, isa.CRC)
}

// setZero sets Z if v is zero, and clears the other codes but for N if v is negative.
func (c *CPU) setZero(v uint32) { c.s.Flags = micro.Flags{Left: int32(v)} }

// search goes through the string in R0 and R1 for as long as pass takes the whole of each run. It
// reports whether the instruction has finished.
func (c *CPU) search(pass func(run []byte, operand byte) uint32) bool {
	r := &c.s.R
	for lengthIn(r[0]) > 0 {
		run := c.peekRun(r[1], lengthIn(r[0]))
		n := pass(run, byteIn(r[0]))
		c.consume(r[1], run, n)
		r[0], r[1] = r[0]-n, r[1]+n
		if int(n) < len(run) {
			break
		}
		if lengthIn(r[0]) > 0 && c.pause() {
			return false
		}
	}
	c.endLong()
	c.setZero(r[0])
	return true
}

func (c *CPU) locateCharacter() {
	if c.beginLong() {
		c.s.R[0], c.s.R[1] = lengthAndByte(c.arg(1), c.arg(0)), c.arg(2)
	}
	if c.opcode() == isa.LOCC {
		c.search(bytestring.LengthUntil)
	} else {
		c.search(bytestring.LengthWhile)
	}
}

func (c *CPU) scan() {
	r := &c.s.R
	if c.beginLong() {
		r[0], r[1], r[2], r[3] = lengthAndByte(c.arg(0), c.arg(3)), c.arg(1), 0, c.arg(2)
	}
	c.search(func(run []byte, mask byte) uint32 {
		return c.translateUntil(r[3], run, nil, byteTest{mask: mask, inverted: c.opcode() == isa.SCANC})
	})
}

// compareStrings has one string in R0 and R1, and the other in R2 and R3.
func (c *CPU) compareStrings() {
	r := &c.s.R
	switch {
	case !c.beginLong():
	case c.opcode() == isa.CMPC3:
		r[0], r[1], r[2], r[3] = c.arg(0), c.arg(1), c.arg(0), c.arg(2)
	default:
		r[0], r[1], r[2], r[3] = lengthAndByte(c.arg(0), c.arg(2)), c.arg(1), c.arg(3), c.arg(4)
	}
	c.s.Flags = micro.Flags{}
	for lengthIn(r[0]|r[2]) > 0 && c.compareRuns() {
		if lengthIn(r[0]|r[2]) > 0 && c.pause() {
			return
		}
	}
	c.endLong()
}

// compareRuns passes what is alike in a run of each string. If it then finds a difference, it sets
// the condition codes and returns false.
func (c *CPU) compareRuns() bool {
	r, fill := &c.s.R, byteIn(c.s.R[0])
	var runs [2][]byte
	for i := range runs {
		if n := lengthIn(r[2*i]); n > 0 {
			runs[i] = c.peekRun(r[2*i+1], n)
		}
	}
	n, size := bytestring.LengthAlike(runs[0], runs[1]), min(len(runs[0]), len(runs[1]))
	if size == 0 {
		rest := runs[micro.Bit(runs[0] == nil)]
		n, size = bytestring.LengthWhile(rest, fill), len(rest)
	}
	next := [2]byte{fill, fill}
	for i, run := range runs {
		if run != nil {
			c.consume(r[2*i+1], run[:size], n)
			r[2*i], r[2*i+1], next[i] = r[2*i]-n, r[2*i+1]+n, run[min(int(n), size-1)]
		}
	}
	c.setComparison(uint32(next[0]), uint32(next[1]), 1)
	return int(n) == size
}

// matchc has the object in R0 and R1, and in R2 and R3 the source from where it may yet match.
func (c *CPU) matchc() {
	r := &c.s.R
	if c.beginLong() {
		r[0], r[1], r[2], r[3] = c.arg(0), c.arg(1), c.arg(2), c.arg(3)
	}
	size := lengthIn(r[0])
	for lengthIn(r[2]) >= size && !c.alike(r[1], r[3], size) {
		// Go on to the next place that starts as the object does.
		n := uint32(1)
		if places := lengthIn(r[2]) - size; places > 0 {
			run := c.peekRun(r[3]+1, places)
			n += bytestring.LengthUntil(run, c.readByte(r[1]))
			c.consume(r[3]+1, run, n-1)
		}
		r[2], r[3] = r[2]-n, r[3]+n
		if c.pause() {
			return
		}
	}
	if lengthIn(r[2]) >= size {
		r[0], r[1], r[2], r[3] = 0, r[1]+size, r[2]-size, r[3]+size
	} else {
		r[2], r[3] = 0, r[3]+r[2]
	}
	c.endLong()
	c.setZero(r[0])
}

// alike reports whether two strings of the same size are equal.
func (c *CPU) alike(a, b, size uint32) bool {
	for size > 0 {
		runA, runB := c.peekRun(a, mmu.InPage(b, size)), c.peekRun(b, mmu.InPage(a, size))
		n := bytestring.LengthAlike(runA, runB)
		c.consume(a, runA, n)
		c.consume(b, runB, n)
		if int(n) < min(len(runA), len(runB)) {
			return false
		}
		a, b, size = a+n, b+n, size-n
	}
	return true
}

// crc has the remainder in R0, the table in R1 and the string in R2 and R3.
func (c *CPU) crc() {
	r := &c.s.R
	if c.beginLong() {
		r[0], r[1], r[2], r[3] = c.arg(1), c.arg(0), c.arg(2), c.arg(3)
	}
	table, direct := c.directView().Read.Find(r[1], 64)
	for lengthIn(r[2]) > 0 {
		run, sum := c.readRun(r[3], lengthIn(r[2])), r[0]
		for _, b := range run {
			sum ^= uint32(b)
			for range 2 {
				if entry := 4 * (sum & 15); direct {
					sum = sum>>4 ^ binary.LittleEndian.Uint32((*[64]byte)(table)[entry:])
				} else {
					sum = sum>>4 ^ c.readLong(r[1]+entry)
				}
			}
		}
		r[0], r[2], r[3] = sum, r[2]-uint32(len(run)), r[3]+uint32(len(run))
		if lengthIn(r[2]) > 0 && c.pause() {
			return
		}
	}
	r[1] = 0
	c.setFirstPartDone(false)
	c.setZero(r[0])
}
