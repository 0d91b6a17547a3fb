package cpu

import (
	"github.com/vax11/vax11/cpu/decimal"
	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/cpu/micro"
	"github.com/vax11/vax11/cpu/mmu"
)

// The decimal string instructions, but for EDITPC. No string is longer than 32 bytes, so each reads
// all its operands and then writes its result whole. None needs PSL<FPD>.
func init() {
	define((*CPU).movp, isa.MOVP)
	define((*CPU).cmpp, isa.CMPP3, isa.CMPP4)
	define((*CPU).decimalArithmetic, isa.ADDP4, isa.ADDP6, isa.SUBP4, isa.SUBP6, isa.MULP, isa.DIVP)
	define((*CPU).ashp, isa.ASHP)
	define((*CPU).cvtlp, isa.CVTLP)
	define((*CPU).cvtpl, isa.CVTPL)
	define((*CPU).cvtps, isa.CVTPS)
	define((*CPU).cvtpt, isa.CVTPT)
	define((*CPU).cvtsp, isa.CVTSP)
	define((*CPU).cvttp, isa.CVTTP)
}

// A decimalString is a packed or numeric string in memory.
type decimalString struct {
	digits int
	va     uint32
}

// decimalArg returns the string that two operands describe.
func (c *CPU) decimalArg(length, address int) decimalString {
	if c.arg(length) > decimal.MaxDigits {
		c.fail(micro.ReservedOperand)
	}
	return decimalString{int(c.arg(length)), c.arg(address)}
}

// signAt returns the address of a packed string's last byte.
func (s decimalString) signAt() uint32 { return s.va + uint32(s.digits/2) }

// window returns the memory that ends with a packed string, if the TLB holds all of it.
func (s decimalString) window(pages *mmu.Table) (*decimal.Window, bool) {
	const size = uint32(len(decimal.Window{}))
	p, ok := pages.Find(s.signAt()+1-size, size)
	if !ok {
		return nil, false
	}
	return (*decimal.Window)(p), true
}

func (c *CPU) readPacked(s decimalString) decimal.Decimal {
	w, ok := s.window(&c.directView().Read)
	if !ok {
		w = new(decimal.Window)
		c.readBytes(s.va, w.Bytes(s.digits))
	}
	return w.Unpack(s.digits)
}

// writePacked stores a result and sets the condition codes.
func (c *CPU) writePacked(s decimalString, d decimal.Decimal) {
	d, overflow := d.Fit(s.digits)
	if w, ok := s.window(&c.directView().Write); ok {
		w.Pack(s.digits, d)
	} else {
		var w decimal.Window
		w.Pack(s.digits, d)
		c.writeBytes(s.va, w.Bytes(s.digits))
	}
	c.setDecimalCodes(d.Sign(), overflow)
}

func (c *CPU) setDecimalCodes(sign int, overflow bool) {
	c.setZero(uint32(sign))
	if overflow {
		c.decimalOverflow()
	}
}

func (c *CPU) decimalOverflow() {
	c.s.Flags.V |= 1
	if c.s.PSL()&isa.PSLDV != 0 {
		c.requestTrap(micro.DecimalOverflow)
	}
}

// setAddressResults puts a zero and an address in each pair of registers from R0.
func (c *CPU) setAddressResults(addresses ...uint32) {
	for i, va := range addresses {
		c.s.R[2*i], c.s.R[2*i+1] = 0, va
	}
}

func (c *CPU) movp() {
	from, to, carry := c.decimalArg(0, 1), c.decimalArg(0, 2), c.s.Flags.C
	c.writePacked(to, c.readPacked(from))
	c.s.Flags.C = carry
	c.setAddressResults(from.va, to.va)
}

func (c *CPU) cmpp() {
	a, b := c.decimalArg(0, 1), c.decimalArg(0, 2)
	if c.opcode() == isa.CMPP4 {
		b = c.decimalArg(2, 3)
	}
	c.setZero(uint32(c.readPacked(a).Compare(c.readPacked(b))))
	c.setAddressResults(a.va, b.va)
}

func (c *CPU) decimalArithmetic() {
	first, second := c.decimalArg(0, 1), c.decimalArg(2, 3)
	to, strings := second, 2
	if c.opcode() != isa.ADDP4 && c.opcode() != isa.SUBP4 {
		to, strings = c.decimalArg(4, 5), 3
	}
	a := c.readPacked(first)
	if c.opcode() == isa.DIVP && a.Sign() == 0 {
		c.requestTrap(micro.DecimalDivideByZero)
		return
	}
	switch b := c.readPacked(second); c.opcode() {
	case isa.ADDP4, isa.ADDP6:
		c.writePacked(to, b.Add(a))
	case isa.SUBP4, isa.SUBP6:
		c.writePacked(to, b.Add(a.Neg()))
	case isa.MULP:
		c.writePacked(to, b.Mul(a))
	default:
		c.writePacked(to, b.Div(a))
	}
	c.setAddressResults([]uint32{first.va, second.va, to.va}[:strings]...)
}

func (c *CPU) ashp() {
	from, to := c.decimalArg(1, 2), c.decimalArg(4, 5)
	c.writePacked(to, c.readPacked(from).Shift(int(int8(c.arg(0))), uint8(c.arg(3))))
	c.setAddressResults(from.va, to.va)
}

func (c *CPU) cvtlp() {
	to := c.decimalArg(1, 2)
	c.writePacked(to, decimal.FromInt(int32(c.arg(0))))
	c.setAddressResults(0, to.va)
}

// cvtpl stores its result last, so that it may go to one of R0 to R3.
func (c *CPU) cvtpl() {
	from, to := c.decimalArg(0, 1), c.destination(2)
	i, overflow := c.readPacked(from).ToInt()
	c.check(to, 4)
	c.setAddressResults(from.va, 0)
	c.put(to, 4, uint64(i))
	c.setZero(uint32(i))
	if overflow {
		c.overflow()
	}
}

// writeNumeric stores a numeric string, whose condition codes are those of the packed source.
func (c *CPU) writeNumeric(from, to decimalString, d decimal.Decimal, text []byte) {
	c.writeBytes(to.va, text)
	_, overflow := d.Fit(to.digits)
	c.setDecimalCodes(d.Sign(), overflow)
	c.setAddressResults(from.va, to.va)
}

func (c *CPU) cvtps() {
	from, to := c.decimalArg(0, 1), c.decimalArg(2, 3)
	d, text := c.readPacked(from), [1 + decimal.MaxDigits]byte{'+'}
	if d.Sign() < 0 {
		text[0] = '-'
	}
	d.PutDigits(text[1:][:to.digits])
	c.writeNumeric(from, to, d, text[:1+to.digits])
}

func (c *CPU) cvtpt() {
	from, table, to := c.decimalArg(0, 1), c.arg(2), c.decimalArg(3, 4)
	var buffer [decimal.MaxDigits]byte
	d, text := c.readPacked(from), buffer[:to.digits]
	if d.PutDigits(text); len(text) > 0 {
		text[len(text)-1] = c.readByte(table + uint32(c.readByte(from.signAt())))
	}
	c.writeNumeric(from, to, d, text)
}

// packNumeric stores the value of some digits. They, and the sign that the caller has found, must be valid.
func (c *CPU) packNumeric(from, to decimalString, digits []byte, validSign, negative bool) {
	d, valid := decimal.ParseDigits(digits)
	if !valid || !validSign {
		c.fail(micro.ReservedOperand)
	}
	if negative {
		d = d.Neg()
	}
	c.writePacked(to, d)
	c.setAddressResults(from.va, to.va)
}

func (c *CPU) cvtsp() {
	from, to := c.decimalArg(0, 1), c.decimalArg(2, 3)
	var buffer [1 + decimal.MaxDigits]byte
	text := c.readBytes(from.va, buffer[:1+from.digits])
	sign := text[0]
	c.packNumeric(from, to, text[1:], sign == '+' || sign == '-' || sign == ' ', sign == '-')
}

func (c *CPU) cvttp() {
	from, table, to := c.decimalArg(0, 1), c.arg(2), c.decimalArg(3, 4)
	var buffer [decimal.MaxDigits]byte
	text, last := c.readBytes(from.va, buffer[:from.digits]), byte(0x0C)
	if i := len(text) - 1; i >= 0 {
		last = c.readByte(table + uint32(text[i]))
		text[i] = '0' + last>>4
	}
	c.packNumeric(from, to, text, last&0xF > 9, decimal.IsMinus(last))
}
