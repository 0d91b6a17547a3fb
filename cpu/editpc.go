package cpu

import (
	"github.com/vax11/vax11/cpu/decimal"
	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/cpu/micro"
	"github.com/vax11/vax11/cpu/mmu"
)

func init() { defineLong((*CPU).editpc, isa.EDITPC) }

// The pattern operators. Those from 40 to 47 take the next byte as an operand, and the last three
// hold a count in their low four bits.
const (
	eoEnd         = 0x00
	eoEndFloat    = 0x01
	eoClearSignif = 0x02
	eoSetSignif   = 0x03
	eoStoreSign   = 0x04
	eoLoadFill    = 0x40
	eoLoadSign    = 0x41
	eoLoadPlus    = 0x42
	eoLoadMinus   = 0x43
	eoInsert      = 0x44
	eoBlankZero   = 0x45
	eoReplaceSign = 0x46
	eoAdjustInput = 0x47
	eoFill        = 0x80
	eoMove        = 0x90
	eoFloat       = 0xA0
)

// What the condition codes mean during an edit. N and Z describe the source.
const (
	significant = isa.PSLC
	digitsLost  = isa.PSLV
)

// editStep is how many operators are done between chances of an interrupt.
const editStep = 32

// An editor is EDITPC's state. After each operator it goes back to the registers, in the layout that
// the architecture promises to a handler that implements further operators.
type editor struct {
	c          *CPU
	pages      *mmu.View
	zeros      uint16 // R0<31:16>, negated: zeros to supply before the source
	digits     uint16 // R0<15:0>: digits left in the source
	source     uint32 // R1
	fill, sign byte   // R2<7:0> and <15:8>
	pattern    uint32 // R3; R4 is the source's whole length
	to         uint32 // R5
	codes      isa.PSL
}

func (e *editor) load() {
	r := &e.c.s.R
	e.zeros, e.digits, e.source = -uint16(r[0]>>16), uint16(r[0]&decimal.MaxDigits), r[1]
	e.fill, e.sign, e.pattern, e.to, e.codes = byte(r[2]), byte(r[2]>>8), r[3], r[5], e.c.codes()
}

func (e *editor) save() {
	r := &e.c.s.R
	r[0], r[1] = uint32(-e.zeros)<<16|uint32(e.digits), e.source
	r[2], r[3], r[5] = uint32(e.sign)<<8|uint32(e.fill), e.pattern, e.to
	e.c.setCodes(e.codes)
}

func (c *CPU) editpc() {
	e := editor{c: c, pages: c.directView()}
	if c.firstPartDone() {
		e.load()
	} else {
		e.begin()
	}
	for done := 1; ; done++ {
		e.save()
		if done%editStep == 0 && c.pause() {
			return
		}
		op := e.next()
		if op == eoEnd {
			break
		}
		e.operate(op)
	}
	e.end()
}

func (e *editor) begin() {
	c := e.c
	source := c.decimalArg(0, 1)
	e.digits, e.source, e.pattern, e.to = uint16(source.digits), source.va, c.arg(2), c.arg(3)
	e.fill, e.sign, e.codes = ' ', ' ', isa.PSLZ
	if decimal.IsMinus(e.read(source.signAt())) {
		e.sign, e.codes = '-', isa.PSLN|isa.PSLZ
	}
	c.s.R[4] = uint32(source.digits)
	c.setFirstPartDone(true)
}

func (e *editor) end() {
	c, r := e.c, &e.c.s.R
	e.require(e.zeros == 0 && e.digits == 0)
	r[0], r[1], r[2], r[4] = r[4], r[1]-r[4]/2, 0, 0
	c.setFirstPartDone(false)
	if e.is(isa.PSLZ) {
		c.setCodes(e.codes &^ isa.PSLN)
	}
	if e.is(digitsLost) {
		c.decimalOverflow()
	}
}

func (e *editor) is(code isa.PSL) bool { return e.codes&code != 0 }

func (e *editor) require(ok bool) {
	if !ok {
		e.c.fail(micro.ReservedOperand)
	}
}

func (e *editor) read(va uint32) byte {
	if p, ok := e.pages.Read.Find(va, 1); ok {
		return *(*byte)(p)
	}
	return e.c.readByte(va)
}

// next takes a byte from the pattern.
func (e *editor) next() byte {
	e.pattern++
	return e.read(e.pattern - 1)
}

// digit takes a digit from the source.
func (e *editor) digit() byte {
	if e.zeros > 0 {
		e.zeros--
		return 0
	}
	if e.digits == 0 {
		e.c.s.R[0] = ^uint32(0)
		e.require(false)
	}
	pair := e.read(e.source)
	if e.digits--; e.digits%2 == 0 {
		return pair >> 4
	}
	e.source++
	return pair & 0xF
}

// store adds a character to the output. An operator that faults is done again from its start, and
// stores the same characters.
func (e *editor) store(b byte) {
	if p, ok := e.pages.Write.Find(e.to, 1); ok {
		*(*byte)(p) = b
	} else {
		e.c.write(e.to, 1, uint64(b))
	}
	e.to++
}

// storeOrFill stores b once there has been a significant digit, and before that the fill.
func (e *editor) storeOrFill(b byte) {
	if !e.is(significant) {
		b = e.fill
	}
	e.store(b)
}

func (e *editor) operate(op byte) {
	switch {
	case op >= eoLoadFill && op <= eoAdjustInput:
		e.withOperand(op, e.next())
	case op > eoFill && op <= eoFloat|0xF && op&0xF != 0:
		e.repeat(op&^0xF, op&0xF)
	case op == eoEndFloat:
		if !e.is(significant) {
			e.store(e.sign)
		}
		e.codes |= significant
	case op == eoClearSignif:
		e.codes &^= significant
	case op == eoSetSignif:
		e.codes |= significant
	default:
		e.require(op == eoStoreSign)
		e.store(e.sign)
	}
}

func (e *editor) repeat(op, count byte) {
	for range count {
		if op == eoFill {
			e.store(e.fill)
			continue
		}
		// The codes are looked at first, since the host cannot predict the digits.
		d := e.digit()
		if (!e.is(significant) || op == eoMove && e.is(isa.PSLZ)) && d != 0 {
			if op == eoFloat {
				e.store(e.sign)
			}
			e.codes = e.codes&^isa.PSLZ | significant
		}
		e.storeOrFill('0' | d)
	}
}

func (e *editor) withOperand(op, operand byte) {
	switch op {
	case eoLoadFill:
		e.fill = operand
	case eoLoadSign, eoLoadPlus, eoLoadMinus:
		if op == eoLoadSign || e.is(isa.PSLN) == (op == eoLoadMinus) {
			e.sign = operand
		}
	case eoInsert:
		e.storeOrFill(operand)
	case eoBlankZero, eoReplaceSign:
		e.require(operand > 0)
		for back := uint32(operand); back > 0 && e.is(isa.PSLZ); back-- {
			if e.c.write(e.to-back, 1, uint64(e.fill)); op == eoReplaceSign {
				break
			}
		}
	case eoAdjustInput:
		e.require(operand > 0 && operand <= decimal.MaxDigits)
		for e.zeros = 0; e.digits > uint16(operand); {
			if e.digit() != 0 {
				e.codes = e.codes&^isa.PSLZ | significant | digitsLost
			}
		}
		e.zeros = uint16(operand) - e.digits
	}
}
