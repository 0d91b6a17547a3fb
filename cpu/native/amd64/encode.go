package amd64

import "encoding/binary"

// reg is a host register.
type reg uint8

const (
	rax reg = iota
	rcx
	rdx
	rbx
	rsp
	rbp
	rsi
	rdi
	r8
	r9
	r10
	r11
	r12
	r13
	r14
	r15
	none reg = 0x80
	rip  reg = 0x40
)

type operandKind uint8

const (
	inRegister operandKind = iota
	inMemory
	immediate
)

// operand is a register, base + index<<scale + n in memory, or the constant n.
// With the base rip, n is an offset in the code.
type operand struct {
	kind  operandKind
	base  reg
	index reg
	scale uint8
	n     int32
}

func r(x reg) operand               { return operand{kind: inRegister, base: x} }
func imm(n uint32) operand          { return operand{kind: immediate, n: int32(n)} }
func mem(base reg, n int32) operand { return operand{inMemory, base, none, 0, n} }

func indexed(base, index reg, scale uint8, n int32) operand {
	return operand{inMemory, base, index, scale, n}
}

func (o operand) plus(n int32) operand {
	o.n += n
	return o
}

func (o operand) by(index reg, scale uint8) operand { return indexed(o.base, index, scale, o.n) }

func (o operand) is(x reg) bool { return o.kind == inRegister && o.base == x }

// condition is the low four bits of Jcc and SETcc. Flipping the lowest negates it.
type condition uint8

const (
	overflow condition = iota
	noOverflow
	below
	aboveOrEqual
	equal
	notEqual
	belowOrEqual
	above
	sign
	noSign
	_
	_
	less
	greaterOrEqual
	lessOrEqual
	greater
	always
)

// aluOp is one of the eight operations that share their encodings.
type aluOp uint8

const (
	add aluOp = iota
	or
	adc
	sbb
	and
	sub
	xor
	cmp
)

// shiftOp is a shift or a rotation.
type shiftOp uint8

const (
	rol shiftOp = 0
	shl shiftOp = 4
	shr shiftOp = 5
	sar shiftOp = 7
)

// unaryOp is an operation with one explicit operand.
type unaryOp uint8

const (
	neg  unaryOp = 3
	mul  unaryOp = 4
	div  unaryOp = 6
	idiv unaryOp = 7
)

// assembler writes instructions at an offset in code. Sizes are in bytes.
type assembler struct {
	code []byte
	at   uint32
}

func (a *assembler) byte(b byte) {
	a.code[a.at] = b
	a.at++
}

func (a *assembler) long(v int32) {
	binary.LittleEndian.PutUint32(a.code[a.at:], uint32(v))
	a.at += 4
}

func (a *assembler) constant(size uint8, v int32) {
	for i := range min(size, 4) {
		a.byte(byte(v >> (8 * i)))
	}
}

func fitsByte(n int32) bool { return n == int32(int8(n)) }

// extension returns the R, X and B bits that reach registers 8 to 15.
func extension(field reg, rm operand) byte {
	bits := byte(field>>3&1)<<2 | byte(rm.base>>3&1)
	if rm.kind == inMemory {
		bits |= byte(rm.index>>3&1) << 1
	}
	return bits
}

// needsREX reports whether a register's low byte can be named only with a prefix.
func needsREX(x reg) bool { return x >= rsp && x <= rdi }

// encode writes an instruction whose opcode is one byte, or 0F and one byte.
func (a *assembler) encode(size uint8, opcode uint16, field reg, rm operand, byteRegister bool) {
	if size == 2 {
		a.byte(0x66)
	}
	rex := extension(field, rm)
	if size == 8 {
		rex |= 8
	}
	if rex != 0 || byteRegister {
		a.byte(0x40 | rex)
	}
	if opcode > 0xFF {
		a.byte(byte(opcode >> 8))
	}
	a.byte(byte(opcode))
	a.modRM(field, rm)
}

func (o operand) isHighByte() bool { return o.kind == inRegister && needsREX(o.base) }

// sized writes an instruction whose opcode is one less for bytes, and that has
// a register, or with digit set a part of its opcode, in the field.
func (a *assembler) sized(size uint8, opcode byte, field reg, digit bool, rm operand) {
	if size == 1 {
		opcode--
	}
	a.encode(size, uint16(opcode), field, rm, size == 1 && (rm.isHighByte() || !digit && needsREX(field)))
}

// modRM writes an operand. Nothing may follow one that is relative to rip.
func (a *assembler) modRM(field reg, rm operand) {
	bits := byte(field&7) << 3
	switch {
	case rm.kind == inRegister:
		a.byte(0xC0 | bits | byte(rm.base&7))
		return
	case rm.base == rip:
		a.byte(bits | 5)
		a.long(rm.n - int32(a.at+4))
		return
	case rm.base == none:
		a.byte(bits | 4)
		a.byte(rm.scale<<6 | byte(rm.index&7)<<3 | 5)
		a.long(rm.n)
		return
	}
	var displacement uint8
	if !fitsByte(rm.n) {
		bits, displacement = bits|0x80, 4
	} else if rm.n != 0 || rm.base&7 == rbp {
		bits, displacement = bits|0x40, 1
	}
	if index := rm.index; index != none || rm.base&7 == rsp {
		if index == none {
			index = rsp
		}
		a.byte(bits | 4)
		a.byte(rm.scale<<6 | byte(index&7)<<3 | byte(rm.base&7))
	} else {
		a.byte(bits | byte(rm.base&7))
	}
	a.constant(displacement, rm.n)
}

// mov changes no flag, and so never clears with XOR.
func (a *assembler) mov(size uint8, dst, src operand) {
	switch {
	case dst == src:
	case src.kind == immediate && dst.kind == inRegister && size == 4:
		a.short(0xB8, dst.base)
		a.long(src.n)
	case src.kind == immediate:
		a.sized(size, 0xC7, 0, true, dst)
		a.constant(size, src.n)
	case src.kind == inRegister:
		a.sized(size, 0x89, src.base, false, dst)
	default:
		a.sized(size, 0x8B, dst.base, false, src)
	}
}

func (a *assembler) alu(op aluOp, size uint8, dst, src operand) {
	switch {
	case src.kind == immediate && size > 1 && fitsByte(src.n):
		a.encode(size, 0x83, reg(op), dst, false)
		a.byte(byte(src.n))
	case src.kind == immediate:
		a.sized(size, 0x81, reg(op), true, dst)
		a.constant(size, src.n)
	case src.kind == inRegister:
		a.sized(size, byte(op)<<3|1, src.base, false, dst)
	default:
		a.sized(size, byte(op)<<3|3, dst.base, false, src)
	}
}

// test takes a register or a constant as its second operand.
func (a *assembler) test(size uint8, x, y operand) {
	if y.kind == immediate {
		a.sized(size, 0xF7, 0, true, x)
		a.constant(size, y.n)
		return
	}
	a.sized(size, 0x85, y.base, false, x)
}

func (a *assembler) lea(size uint8, dst reg, src operand) { a.encode(size, 0x8D, dst, src, false) }

// widen extends a byte, a word or a longword to a longword.
func (a *assembler) widen(signed bool, size uint8, dst reg, src operand) {
	opcode := 0x0FB5 + uint16(size)
	switch {
	case size == 4:
		a.mov(4, r(dst), src)
		return
	case signed:
		opcode += 8
	}
	a.encode(4, opcode, dst, src, size == 1 && src.isHighByte())
}

func (a *assembler) movsxd(dst reg, src operand) { a.encode(8, 0x63, dst, src, false) }

func (a *assembler) shift(op shiftOp, size uint8, dst operand, count uint8) {
	a.sized(size, 0xC1, reg(op), true, dst)
	a.byte(count)
}

func (a *assembler) unary(op unaryOp, size uint8, x operand) { a.sized(size, 0xF7, reg(op), true, x) }

func (a *assembler) imul(size uint8, dst reg, src operand) {
	if src.kind == immediate {
		a.encode(size, 0x69, dst, r(dst), false)
		a.long(src.n)
		return
	}
	a.encode(size, 0x0FAF, dst, src, false)
}

// signFill extends the sign of eax or rax into edx or rdx.
func (a *assembler) signFill(size uint8) {
	if size == 8 {
		a.byte(0x48)
	}
	a.byte(0x99)
}

func (a *assembler) set(c condition, dst operand) {
	a.encode(1, 0x0F90|uint16(c), 0, dst, dst.isHighByte())
}

func (a *assembler) cmov(c condition, size uint8, dst reg, src operand) {
	a.encode(size, 0x0F40|uint16(c), dst, src, false)
}

func (a *assembler) bt(x operand, bit reg) { a.encode(4, 0x0FA3, bit, x, false) }

func (a *assembler) rotateByCL(x operand) { a.encode(4, 0xD3, reg(rol), x, false) }

func (a *assembler) tzcnt(size uint8, dst reg, src operand) {
	a.byte(0xF3)
	a.encode(size, 0x0FBC, dst, src, false)
}

func (a *assembler) lzcnt(size uint8, dst reg, src operand) {
	a.byte(0xF3)
	a.encode(size, 0x0FBD, dst, src, false)
}

func (a *assembler) vex(size uint8, table, prefix, opcode byte, field, second reg, rm operand) {
	a.byte(0xC4)
	a.byte(^extension(field, rm)<<5 | table)
	a.byte(size/8<<7 | byte(^second&15)<<3 | prefix)
	a.byte(opcode)
	a.modRM(field, rm)
}

// shiftBy is SHLX, SHRX or SARX, which change no flag.
func (a *assembler) shiftBy(op shiftOp, size uint8, dst reg, src operand, count reg) {
	a.vex(size, 2, [...]byte{shl: 1, sar: 2, shr: 3}[op], 0xF7, dst, count, src)
}

func (a *assembler) rorx(size uint8, dst reg, src operand, count uint8) {
	a.vex(size, 3, 3, 0xF0, dst, 0, src)
	a.byte(count)
}

// vectorOp is an SSE2 instruction: its prefix, and its opcode after 0F.
type vectorOp uint16

const (
	loadVector   vectorOp = 0xF36F // MOVDQU
	storeVector  vectorOp = 0xF37F // MOVDQU
	toVector     vectorOp = 0x666E // MOVD
	shuffle      vectorOp = 0x6670 // PSHUFD, which a byte must follow
	compareBytes vectorOp = 0x6674 // PCMPEQB
	byteSigns    vectorOp = 0x66D7 // PMOVMSKB
)

func (a *assembler) vector(op vectorOp, x reg, rm operand) {
	a.byte(byte(op >> 8))
	a.encode(4, 0x0F00|uint16(op&0xFF), x, rm, false)
}

// short writes an instruction that has its register in its opcode.
func (a *assembler) short(opcode byte, x reg) {
	if x >= r8 {
		a.byte(0x41)
	}
	a.byte(opcode | byte(x&7))
}

func (a *assembler) push(x reg)          { a.short(0x50, x) }
func (a *assembler) pop(x reg)           { a.short(0x58, x) }
func (a *assembler) ret()                { a.byte(0xC3) }
func (a *assembler) jumpTo(x operand)    { a.encode(4, 0xFF, 4, x, false) }
func (a *assembler) callTo(x operand)    { a.encode(4, 0xFF, 2, x, false) }
func (a *assembler) setCarry()           { a.byte(0xF9) }
func (a *assembler) call(target uint32)  { a.byte(0xE8); a.long(int32(target - a.at - 4)) }
func (a *assembler) land(jump uint32)    { a.aim(jump, a.at) }
func (a *assembler) aim(jump, to uint32) { binary.LittleEndian.PutUint32(a.code[jump:], to-jump-4) }

// jump returns where its displacement lies, for aim or land to change.
func (a *assembler) jump(c condition, target uint32) uint32 {
	if c == always {
		a.byte(0xE9)
	} else {
		a.byte(0x0F)
		a.byte(0x80 | byte(c))
	}
	a.long(int32(target - a.at - 4))
	return a.at - 4
}
