// Package arm64 is the native engine's back end for ARMv8-A.
package arm64

import (
	"encoding/binary"

	"github.com/vax11/vax11/cpu/micro"
	"github.com/vax11/vax11/cpu/native/backend"
)

// Host describes ARMv8-A. It leaves alone x18, which is the platform's, and x28, x29 and the
// stack pointer, which are Go's.
var Host = backend.Host{
	State: state, Temp: 0,
	Regs:         []reg{19, 20, 21, 22, 23, 24, 25, 7, 8, 9, 10, 11, 12, 13, 14, 15, 1, 2, 3, 4, 5, 6},
	Homes:        13,
	NewAssembler: func(b *backend.Buffer) backend.Assembler { return &assembler{b} },
}

// The registers that have one job. The assembler keeps first and second for itself.
const (
	first  reg = 16
	second reg = 17
	calls  reg = 26 // the stack of return addresses
	state  reg = 27
	link   reg = 30
	zero   reg = 31
)

// register returns a source in a register, which is spare if it was not in one.
func (a *assembler) register(size uint8, x operand, spare reg) reg {
	switch {
	case x.Kind == backend.Register:
		return x.Base
	case x == backend.Imm(0):
		return zero
	}
	a.Move(size, spare, x)
	return spare
}

// threeRegisters holds the instructions that do an operation with no constant in them.
var threeRegisters = [backend.NumOps]opcode{
	backend.Add: addRegister, backend.Sub: subRegister, backend.Mul: mul, backend.MulHigh: umulh, backend.Div: sdiv,
	backend.And: andRegister, backend.Or: orrRegister, backend.Xor: eorRegister,
	backend.Shl: lslv, backend.Shr: lsrv, backend.Sar: asrv,
}

func (a *assembler) Do(op backend.Op, size uint8, d reg, x, y operand) {
	if op.Commutes() && x.Kind == backend.Immediate {
		x, y = y, x
	}
	if y.Kind == backend.Memory { // first, since reaching it may take both spare registers
		y = backend.R(a.register(size, y, second))
	}
	n := a.register(size, x, first)
	switch {
	case op == backend.LeadingZeros:
		a.three(clz, size, d, n, 0)
	case op == backend.TrailingZeros:
		a.three(rbit, size, d, n, 0)
		a.three(clz, size, d, d, 0)
	case op == backend.Insert8, op == backend.Insert16:
		a.insert(d, n, a.register(4, y, second), 8<<(op-backend.Insert8))
	case y.Kind != backend.Immediate || !a.withConstant(op, size, d, n, y.N):
		a.three(threeRegisters[op], size, d, n, a.register(size, y, second))
	}
}

// withConstant does an operation in one instruction, if there is one that can hold its constant.
func (a *assembler) withConstant(op backend.Op, size uint8, d, n reg, k int64) bool {
	top := 8*size - 1
	count := uint8(k) & top
	switch op {
	case backend.Add:
		return a.addImmediate(addImmediate, size, d, n, k)
	case backend.Sub:
		return a.addImmediate(addImmediate, size, d, n, -k)
	case backend.And, backend.Or, backend.Xor:
		return a.logicalImmediate([...]opcode{andImmediate, orrImmediate, eorImmediate}[op-backend.And], size, d, n, k)
	case backend.Shl:
		a.bitField(ubfm, size, d, n, -count&top, top-count)
	case backend.Shr:
		a.bitField(ubfm, size, d, n, count, top)
	case backend.Sar:
		a.bitField(sbfm, size, d, n, count, top)
	case backend.Rol:
		a.bitField(extr, size, d, n, uint8(n), -count&top)
	default:
		return false
	}
	return true
}

func (a *assembler) insert(d, into, from reg, bits uint8) {
	if from == d && into != d {
		from = second
		a.Move(4, from, backend.R(d))
	}
	if into != d {
		a.Move(4, d, backend.R(into))
	}
	a.bitField(bfm, 4, d, from, 0, bits-1)
}

func (a *assembler) Extract(size uint8, d, x reg, shift, bits uint8) {
	a.bitField(ubfm, size, d, x, shift, shift+bits-1)
}

func (a *assembler) Move(size uint8, d reg, from operand) {
	switch {
	case from.Kind == backend.Memory:
		a.transfer(load, size, d, from)
	case from.Kind == backend.Immediate:
		a.constant(d, uint64(from.N)&(1<<(8*size)-1))
	case size < 4:
		a.Extract(4, d, from.Base, 0, 8*size)
	default:
		a.three(orrRegister, size, d, zero, from.Base)
	}
}

func (a *assembler) Extend(size uint8, d reg, from operand, bytes uint8) {
	switch {
	case from.Kind != backend.Memory:
		a.bitField(sbfm, size, d, from.Base, 0, 8*bytes-1)
	case size == 8:
		a.transfer(loadSigned64, bytes, d, from)
	default:
		a.transfer(loadSigned32, bytes, d, from)
	}
}

// Store forms a constant in the link register, since forming the address may take both spare ones.
func (a *assembler) Store(size uint8, to, from operand) {
	a.transfer(store, size, a.register(size, from, link), to)
}

func (a *assembler) Address(size uint8, d reg, of operand) {
	base := of.Base
	if base == backend.NoReg {
		base = zero
	}
	if of.Index != backend.NoReg {
		a.three(addRegister|opcode(of.Scale)<<10, size, d, base, of.Index)
		if base = d; of.N == 0 {
			return
		}
	}
	a.Do(backend.Add, size, d, backend.R(base), backend.Imm(of.N))
}

func (a *assembler) Compare(size uint8, x, y operand) {
	if y.Kind == backend.Memory {
		y = backend.R(a.register(size, y, second))
	}
	if n := a.register(size, x, first); y.Kind != backend.Immediate || !a.addImmediate(addsImmediate, size, zero, n, -y.N) {
		a.three(subsRegister, size, zero, n, a.register(size, y, second))
	}
}

func (a *assembler) Test(size uint8, x reg, y operand) {
	if y.Kind != backend.Immediate || !a.logicalImmediate(andsImmediate, size, zero, x, y.N) {
		a.three(andsRegister, size, zero, x, a.register(size, y, second))
	}
}

var conditions = [...]opcode{
	micro.Eql: 0, micro.Neq: 1, micro.Gequ: 2, micro.Lssu: 3, micro.Overflow: 6, micro.NoOverflow: 7,
	micro.Gtru: 8, micro.Lequ: 9, micro.Geq: 10, micro.Lss: 11, micro.Gtr: 12, micro.Leq: 13,
}

func (a *assembler) Set(when backend.Cond, to operand) {
	if to.Kind == backend.Memory {
		a.Set(when, backend.R(link))
		a.transfer(store, 1, link, to)
		return
	}
	a.three(csinc|conditions[when.Not()]<<12, 4, to.Base, zero, zero)
}

func (a *assembler) Select(when backend.Cond, size uint8, d reg, x, y operand) {
	a.three(csel|conditions[when]<<12, size, d, a.register(size, x, first), a.register(size, y, second))
}

func (a *assembler) Jump(when backend.Cond, to backend.Offset) backend.Offset {
	if when == backend.Always {
		return a.branch(b, to)
	}
	if at := a.branch(bCond|conditions[when], a.At); a.Aim(at, to) == to {
		return at
	}
	a.At -= 4
	a.branch(bCond|conditions[when.Not()], a.At+8)
	return a.branch(b, to)
}

func (a *assembler) branch(op opcode, to backend.Offset) backend.Offset {
	a.word(op)
	a.Aim(a.At-4, to)
	return a.At - 4
}

func (a *assembler) Aim(jump, to backend.Offset) backend.Offset {
	op, words := opcode(binary.LittleEndian.Uint32(a.Code[jump:])), int32(to-jump)/4
	switch {
	case op&0xFF000000 != bCond:
		op = op&0xFC000000 | opcode(words)&0x3FFFFFF
	case words != words<<13>>13:
		return jump + backend.Offset(int32(op)<<8>>13*4)
	default:
		op = op&0xFF00001F | opcode(words)&0x7FFFF<<5
	}
	binary.LittleEndian.PutUint32(a.Code[jump:], uint32(op))
	return to
}

// pushReturn pushes the address that follows the next instruction.
func (a *assembler) pushReturn() {
	a.word(adr | 12/4<<5 | opcode(link))
	a.word(pushQuad | opcode(calls)<<5 | opcode(link))
}

func (a *assembler) Call(to backend.Offset) backend.Offset {
	a.pushReturn()
	return a.branch(bl, to)
}

func (a *assembler) CallTo(address reg) {
	a.pushReturn()
	a.word(blr | opcode(address)<<5)
}

func (a *assembler) JumpTo(address reg) { a.word(br | opcode(address)<<5) }

func (a *assembler) Return() {
	a.word(popQuad | opcode(calls)<<5 | opcode(link))
	a.word(ret | opcode(link)<<5)
}

func (a *assembler) Align() {}

func (a *assembler) LoadVector(from operand) { a.transfer(loadVector, 16, 0, from) }
func (a *assembler) StoreVector(to operand)  { a.transfer(storeVector, 16, 0, to) }
func (a *assembler) Spread(from reg)         { a.word(dupBytes | opcode(from)<<5) }

func (a *assembler) FirstByte(alike bool, d reg, in operand) {
	a.transfer(loadVector, 16, 1, in)
	a.word(compareBytes)
	a.word(narrowBytes) // to four bits each
	if a.word(fromVector | opcode(d)); !alike {
		a.Do(backend.Xor, 8, d, backend.R(d), backend.Imm(-1))
	}
	a.Do(backend.TrailingZeros, 8, d, backend.R(d), backend.Imm(0))
	a.Do(backend.Shr, 4, d, backend.R(d), backend.Imm(2))
}

func (a *assembler) LoadStack(from operand) { a.Move(8, calls, from) }
func (a *assembler) SaveStack(to operand)   { a.Store(8, to, backend.R(calls)) }

// Enter is given the state in x1, the code in x0 and the way back in x2.
func (a *assembler) Enter(saved operand) {
	a.Move(8, state, backend.R(1))
	a.Store(8, saved, backend.R(link))
	a.Store(8, saved.Plus(8), backend.R(2))
}

func (a *assembler) Leave(saved operand) {
	a.Move(8, link, saved)
	a.Move(8, 0, saved.Plus(8))
	a.JumpTo(0)
}
