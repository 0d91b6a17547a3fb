package amd64

import (
	"encoding/binary"

	"github.com/vax11/vax11/cpu/native/backend"
)

type (
	reg     = backend.Reg
	operand = backend.Operand
)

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
	none = backend.NoReg
)

func r(x reg) operand { return backend.R(x) }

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
	_
	_
	_
	_
	less
	greaterOrEqual
	lessOrEqual
	greater
)

// aluOp is one of the eight operations that share their encodings.
type aluOp uint8

const (
	add aluOp = iota
	or
	_
	_
	and
	sub
	xor
	cmp
)

// shiftOp is a shift.
type shiftOp uint8

const (
	shl shiftOp = 4
	shr shiftOp = 5
	sar shiftOp = 7
)

// assembler writes instructions into a buffer. Sizes are in bytes.
type assembler struct{ *backend.Buffer }

func (a *assembler) byte(b byte) {
	a.Code[a.At] = b
	a.At++
}

func (a *assembler) long(v int32) {
	binary.LittleEndian.PutUint32(a.Code[a.At:], uint32(v))
	a.At += 4
}

func (a *assembler) constant(size uint8, v int32) {
	for i := range min(size, 4) {
		a.byte(byte(v >> (8 * i)))
	}
}

func fitsByte(n int32) bool { return n == int32(int8(n)) }

// extension returns the R, X and B bits that reach registers 8 to 15.
func extension(field reg, rm operand) byte {
	bits := byte(field>>3&1)<<2 | byte(rm.Base>>3&1)
	if rm.Kind == backend.Memory {
		bits |= byte(rm.Index>>3&1) << 1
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

func isHighByte(o operand) bool { return o.Kind == backend.Register && needsREX(o.Base) }

// sized writes an instruction whose opcode is one less for bytes, and that has
// a register, or with digit set a part of its opcode, in the field.
func (a *assembler) sized(size uint8, opcode byte, field reg, digit bool, rm operand) {
	if size == 1 {
		opcode--
	}
	a.encode(size, uint16(opcode), field, rm, size == 1 && (isHighByte(rm) || !digit && needsREX(field)))
}

// modRM writes an operand.
func (a *assembler) modRM(field reg, rm operand) {
	bits := byte(field&7) << 3
	switch {
	case rm.Kind == backend.Register:
		a.byte(0xC0 | bits | byte(rm.Base&7))
		return
	case rm.Base == none:
		a.byte(bits | 4)
		a.byte(rm.Scale<<6 | byte(rm.Index&7)<<3 | 5)
		a.long(int32(rm.N))
		return
	}
	var displacement uint8
	if !fitsByte(int32(rm.N)) {
		bits, displacement = bits|0x80, 4
	} else if int32(rm.N) != 0 || rm.Base&7 == rbp {
		bits, displacement = bits|0x40, 1
	}
	if index := rm.Index; index != none || rm.Base&7 == rsp {
		if index == none {
			index = rsp
		}
		a.byte(bits | 4)
		a.byte(rm.Scale<<6 | byte(index&7)<<3 | byte(rm.Base&7))
	} else {
		a.byte(bits | byte(rm.Base&7))
	}
	a.constant(displacement, int32(rm.N))
}

// mov changes no flag, and so never clears with XOR.
func (a *assembler) mov(size uint8, dst, src operand) {
	switch {
	case dst == src:
	case src.Kind == backend.Immediate && dst.Kind == backend.Register && size == 4:
		a.short(0xB8, dst.Base)
		a.long(int32(src.N))
	case src.Kind == backend.Immediate:
		a.sized(size, 0xC7, 0, true, dst)
		a.constant(size, int32(src.N))
	case src.Kind == backend.Register:
		a.sized(size, 0x89, src.Base, false, dst)
	default:
		a.sized(size, 0x8B, dst.Base, false, src)
	}
}

func (a *assembler) alu(op aluOp, size uint8, dst, src operand) {
	switch {
	case src.Kind == backend.Immediate && size > 1 && fitsByte(int32(src.N)):
		a.encode(size, 0x83, reg(op), dst, false)
		a.byte(byte(int32(src.N)))
	case src.Kind == backend.Immediate:
		a.sized(size, 0x81, reg(op), true, dst)
		a.constant(size, int32(src.N))
	case src.Kind == backend.Register:
		a.sized(size, byte(op)<<3|1, src.Base, false, dst)
	default:
		a.sized(size, byte(op)<<3|3, dst.Base, false, src)
	}
}

// test takes a register or a constant as its second operand.
func (a *assembler) test(size uint8, x, y operand) {
	if y.Kind == backend.Immediate {
		a.sized(size, 0xF7, 0, true, x)
		a.constant(size, int32(y.N))
		return
	}
	a.sized(size, 0x85, y.Base, false, x)
}

func (a *assembler) lea(size uint8, dst reg, src operand) { a.encode(size, 0x8D, dst, src, false) }

// widen extends a byte or a word to a longword or a quadword.
func (a *assembler) widen(signed bool, from, size uint8, dst reg, src operand) {
	opcode := 0x0FB5 + uint16(from)
	if signed {
		opcode += 8
	}
	a.encode(size, opcode, dst, src, from == 1 && isHighByte(src))
}

func (a *assembler) movsxd(dst reg, src operand) { a.encode(8, 0x63, dst, src, false) }

func (a *assembler) shift(op shiftOp, size uint8, dst operand, count uint8) {
	a.sized(size, 0xC1, reg(op), true, dst)
	a.byte(count)
}

func (a *assembler) idiv(size uint8, x operand) { a.sized(size, 0xF7, 7, true, x) }

func (a *assembler) imul(size uint8, dst reg, src operand) { a.encode(size, 0x0FAF, dst, src, false) }

func (a *assembler) imulBy(size uint8, dst reg, src operand, n int32) {
	a.encode(size, 0x69, dst, src, false)
	a.long(n)
}

// mulx puts the high half of rdx times src in dst.
func (a *assembler) mulx(dst reg, src operand) { a.vex(8, 2, 3, 0xF6, dst, dst, src) }

func (a *assembler) movabs(dst reg, n int64) {
	a.byte(0x48 | byte(dst>>3))
	a.byte(0xB8 | byte(dst&7))
	a.long(int32(n))
	a.long(int32(n >> 32))
}

// signFill extends the sign of eax or rax into edx or rdx.
func (a *assembler) signFill(size uint8) {
	if size == 8 {
		a.byte(0x48)
	}
	a.byte(0x99)
}

func (a *assembler) set(c condition, dst operand) {
	a.encode(1, 0x0F90|uint16(c), 0, dst, isHighByte(dst))
}

func (a *assembler) cmov(c condition, size uint8, dst reg, src operand) {
	a.encode(size, 0x0F40|uint16(c), dst, src, false)
}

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

// nops holds an instruction of each length that does nothing.
var nops = [...]string{
	1: "\x90", "\x66\x90", "\x0F\x1F\x00", "\x0F\x1F\x40\x00", "\x0F\x1F\x44\x00\x00", "\x66\x0F\x1F\x44\x00\x00",
	"\x0F\x1F\x80\x00\x00\x00\x00", "\x0F\x1F\x84\x00\x00\x00\x00\x00",
}

// short writes an instruction that has its register in its opcode.
func (a *assembler) short(opcode byte, x reg) {
	if x >= r8 {
		a.byte(0x41)
	}
	a.byte(opcode | byte(x&7))
}

func (a *assembler) push(x reg) { a.short(0x50, x) }
func (a *assembler) pop(x reg)  { a.short(0x58, x) }
