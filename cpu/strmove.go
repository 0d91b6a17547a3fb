package cpu

import (
	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/cpu/micro"
	"github.com/vax11/vax11/cpu/mmu"
)

// The character string instructions that move. Like those that search, they keep all their progress
// in the registers that they will leave their results in, and bring those up to date after each run.
// A length has a word to itself, and an operand of one byte is kept above it. The condition codes
// of a move are set at the start, and survive a fault in the saved PSL.
func init() {
	defineLong((*CPU).movc, isa.MOVC3, isa.MOVC5)
	defineLong((*CPU).movtc, isa.MOVTC)
	defineLong((*CPU).movtuc, isa.MOVTUC)
}

func lengthIn(r uint32) uint32 { return r & 0xFFFF }

func byteIn(r uint32) byte { return byte(r >> 16) }

func lengthAndByte(length, b uint32) uint32 { return length | b<<16 }

// beginLong reports whether a long instruction is starting, and marks its first part done. The caller
// must then load the registers before it can fault.
func (c *CPU) beginLong() bool {
	fresh := !c.firstPartDone()
	c.setFirstPartDone(true)
	return fresh
}

// endLong finishes a long instruction that has kept a byte in R0.
func (c *CPU) endLong() {
	c.s.R[0] = lengthIn(c.s.R[0])
	c.setFirstPartDone(false)
}

// setComparison sets the codes as comparing two bytes or two words does.
func (c *CPU) setComparison(a, b uint32, size uint8) {
	c.s.Flags = micro.Flags{Left: micro.Signed(a, size), Right: micro.Signed(b, size), C: micro.Bit(a < b)}
}

func (c *CPU) movc() {
	switch {
	case !c.beginLong():
	case c.opcode() == isa.MOVC3:
		c.beginMove(c.arg(0), c.arg(1), 0, c.arg(0), c.arg(2), 3)
	default:
		c.beginMove(c.arg(0), c.arg(1), c.arg(2), c.arg(3), c.arg(4), 3)
	}
	if c.move(3, false) {
		c.s.R[5] = 0
	}
}

func (c *CPU) movtc() {
	c.beginTranslation()
	c.move(5, true)
}

// beginTranslation loads the registers of MOVTC or MOVTUC, unless it is being resumed. R3 is the table.
func (c *CPU) beginTranslation() {
	if c.beginLong() {
		c.beginMove(c.arg(0), c.arg(1), c.arg(2), c.arg(4), c.arg(5), 5)
		c.s.R[3] = c.arg(3)
	}
}

// beginMove loads R0 and R1 with the source, and R4 and another register with the destination. R2
// counts the bytes that a move from the top down has done.
func (c *CPU) beginMove(sourceLength, source, fill, length, to uint32, toReg micro.Reg) {
	r := &c.s.R
	r[0], r[1], r[2], r[4], r[toReg] = lengthAndByte(sourceLength, fill), source, 0, length, to
	c.setComparison(sourceLength, length, 2)
}

// move goes on with MOVC or MOVTC, and reports whether it has finished.
func (c *CPU) move(toReg micro.Reg, translate bool) bool {
	r := &c.s.R
	for lengthIn(r[4]) > 0 {
		n, to := min(lengthIn(r[0]), lengthIn(r[4])), r[toReg]
		filling := n == 0
		switch downward := to-r[1]-1 < n-1; {
		case filling && c.faults(to, true):
			return false
		case filling:
			n = c.fillRun(to, lengthIn(r[4]), byteIn(r[0]))
		case downward || translate:
			n = c.moveBuffered(n, to, downward, translate)
		case c.faults(r[1], false):
			return false
		default:
			run := c.readRun(r[1], mmu.InPage(to, n))
			if c.faults(to, true) {
				return false
			}
			n = c.writeRun(to, run)
		}
		if !filling {
			r[0] -= n
			r[1] += n
		}
		r[4] -= n
		r[toReg] += n
		if lengthIn(r[4]) > 0 && c.pause() {
			return false
		}
	}
	r[2], r[4] = 0, 0
	c.endLong()
	return true
}

// moveBuffered moves one run of n bytes, and returns how far the strings advance. A source that
// overlaps the start of the destination is moved downward, and does not advance until it is all done.
func (c *CPU) moveBuffered(n, to uint32, downward, translate bool) uint32 {
	r := &c.s.R
	offset, size := uint32(0), mmu.InPage(to, mmu.InPage(r[1], n))
	if downward {
		left := n - min(r[2], n)
		size = beforeInPage(to+left, beforeInPage(r[1]+left, left))
		offset = left - size
	}
	var buffer [mmu.PageSize]byte
	run := c.readBytes(r[1]+offset, buffer[:size])
	if translate {
		c.translateUntil(r[3], run, run, noByte)
	}
	c.writeBytes(to+offset, run)
	if !downward {
		return size
	}
	if r[2] += size; offset > 0 {
		return 0
	}
	return n
}

func (c *CPU) movtuc() {
	r := &c.s.R
	c.beginTranslation()
	var buffer [64]byte // printf's strings are short, and this must be cleared each time
	left := func() uint32 { return min(lengthIn(r[0]), lengthIn(r[4])) }
	for left() > 0 {
		run := c.peekRun(r[1], mmu.InPage(r[5], min(left(), uint32(len(buffer)))))
		n := c.translateUntil(r[3], run, buffer[:], byteTest{mask: 0xFF, want: byteIn(r[0])})
		c.consume(r[1], run, n)
		c.writeBytes(r[5], buffer[:n])
		r[0], r[1], r[4], r[5] = r[0]-n, r[1]+n, r[4]-n, r[5]+n
		if int(n) < len(run) {
			c.s.Flags.V |= 1
			break
		}
		if left() > 0 && c.pause() {
			return
		}
	}
	c.endLong()
}
