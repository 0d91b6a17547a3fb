package arm64

import (
	"encoding/binary"
	"math/bits"

	"github.com/vax11/vax11/cpu/native/backend"
)

type (
	reg     = backend.Reg
	operand = backend.Operand
)

// opcode is an instruction, or as much of one as is known.
type opcode uint32

// The instructions, with their operands zero. Those that come in two sizes are the 32-bit ones.
const (
	addRegister  opcode = 0x0B000000
	subRegister  opcode = 0x4B000000
	subsRegister opcode = 0x6B000000
	andRegister  opcode = 0x0A000000
	orrRegister  opcode = 0x2A000000
	eorRegister  opcode = 0x4A000000
	andsRegister opcode = 0x6A000000
	mul          opcode = 0x1B007C00
	umulh        opcode = 0x9BC07C00
	sdiv         opcode = 0x1AC00C00
	lslv         opcode = 0x1AC02000
	lsrv         opcode = 0x1AC02400
	asrv         opcode = 0x1AC02800
	rbit         opcode = 0x5AC00000
	clz          opcode = 0x5AC01000
	csel         opcode = 0x1A800000
	csinc        opcode = 0x1A800400

	addImmediate  opcode = 0x11000000
	addsImmediate opcode = 0x31000000
	subtracts     opcode = 0x40000000 // turns those two into SUB and SUBS
	andImmediate  opcode = 0x12000000
	orrImmediate  opcode = 0x32000000
	eorImmediate  opcode = 0x52000000
	andsImmediate opcode = 0x72000000
	movn          opcode = 0x12800000
	movz          opcode = 0x52800000
	movk          opcode = 0x72800000
	adr           opcode = 0x10000000

	sbfm opcode = 0x13000000
	bfm  opcode = 0x33000000
	ubfm opcode = 0x53000000
	extr opcode = 0x13800000

	b     opcode = 0x14000000
	bl    opcode = 0x94000000
	bCond opcode = 0x54000000
	br    opcode = 0xD61F0000
	blr   opcode = 0xD63F0000
	ret   opcode = 0xD65F0000

	// These have an unscaled offset, and no size.
	store        opcode = 0x38000000
	load         opcode = 0x38400000
	loadSigned64 opcode = 0x38800000
	loadSigned32 opcode = 0x38C00000
	storeVector  opcode = 0x3C800000
	loadVector   opcode = 0x3CC00000

	pushQuad opcode = 0xF81F8C00 // str x, [n, #-8]!
	popQuad  opcode = 0xF8408400 // ldr x, [n], #8
	dupBytes opcode = 0x4E010C00

	compareBytes opcode = 0x6E208C21 // cmeq v1.16b, v1.16b, v0.16b
	narrowBytes  opcode = 0x0F0C8421 // shrn v1.8b, v1.8h, #4
	fromVector   opcode = 0x9E660020 // fmov x, d1
)

// assembler writes instructions into a buffer. Sizes are in bytes.
type assembler struct{ *backend.Buffer }

func (a *assembler) word(op opcode) {
	binary.LittleEndian.PutUint32(a.Code[a.At:], uint32(op))
	a.At += 4
}

// three writes an instruction that has a size, and its registers in the usual places.
func (a *assembler) three(op opcode, size uint8, d, n, m reg) {
	a.word(op | opcode(size/8)<<31 | opcode(m)<<16 | opcode(n)<<5 | opcode(d))
}

func (a *assembler) bitField(op opcode, size uint8, d, n reg, rotation, top uint8) {
	a.three(op|opcode(size/8)<<22|opcode(rotation)<<16|opcode(top)<<10, size, d, n, 0)
}

// addImmediate adds k, if it or its negative fits in the instruction. Register 31 would be the stack pointer.
func (a *assembler) addImmediate(op opcode, size uint8, d, n reg, k int64) bool {
	if size == 4 {
		k = int64(int32(k))
	}
	if k <= 0 { // comparing with zero must subtract, to set the carry
		op, k = op|subtracts, -k
	}
	if k > 0xFFF && k&0xFFF == 0 {
		op, k = op|1<<22, k>>12
	}
	if uint64(k) > 0xFFF || n == zero {
		return false
	}
	a.three(op|opcode(k)<<10, size, d, n, 0)
	return true
}

// logicalImmediate takes a constant that is one run of ones, perhaps rotated.
func (a *assembler) logicalImmediate(op opcode, size uint8, d, n reg, k int64) bool {
	v := uint64(k)
	if size == 4 {
		v = uint64(uint32(k)) * (1<<32 + 1)
	}
	starts := v &^ bits.RotateLeft64(v, 1)
	if bits.OnesCount64(starts) != int(8/size) {
		return false
	}
	a.bitField(op, size, d, n, uint8(-bits.TrailingZeros64(starts))&(8*size-1), uint8(bits.OnesCount64(v))/(8/size)-1)
	return true
}

// constant sets a register sixteen bits at a time.
func (a *assembler) constant(d reg, v uint64) {
	size, op := uint8(8), movz
	switch {
	case v>>16 == 0xFFFF:
		size, op, v = 4, movn, ^v&0xFFFF
	case ^v>>16 == 0:
		op, v = movn, ^v
	}
	for part := range opcode(4) {
		if half := opcode(uint16(v >> (16 * part))); half != 0 || v == 0 && part == 0 {
			a.three(op|part<<21|half<<5, size, d, 0, 0)
			op = movk
		}
	}
}

// transfer loads or stores a register. It may use both spare registers to form the address.
func (a *assembler) transfer(op opcode, size uint8, t reg, at operand) {
	scale := uint8(bits.TrailingZeros8(size))
	op |= opcode(scale&3)<<30 | opcode(t)
	base, n := at.Base, at.N
	if high := n &^ 0xFFF; n > 0xFFF && (at.Index != backend.NoReg || n>>scale > 0xFFF) {
		a.Do(backend.Add, 8, first, backend.R(base), backend.Imm(high))
		base, n = first, n-high
	}
	if at.Index != backend.NoReg && n == 0 && (at.Scale == 0 || at.Scale == scale) {
		a.word(op | 0x206800 | opcode(min(at.Scale, 1))<<12 | opcode(at.Index)<<16 | opcode(base)<<5)
		return
	}
	if at.Index != backend.NoReg {
		a.three(addRegister|opcode(at.Scale)<<10, 8, first, base, at.Index)
		base = first
	}
	switch {
	case n >= 0 && n>>scale <= 0xFFF && n&int64(size-1) == 0:
		a.word(op | 1<<24 | opcode(n>>scale)<<10 | opcode(base)<<5)
	case n >= -256 && n < 256:
		a.word(op | opcode(n)&0x1FF<<12 | opcode(base)<<5)
	default:
		a.Do(backend.Add, 8, first, backend.R(base), backend.Imm(n))
		a.word(op | 1<<24 | opcode(first)<<5)
	}
}
