// Package amd64 is the native engine's back end for x86-64 with BMI2.
package amd64

import (
	"encoding/binary"

	"github.com/vax11/vax11/cpu/micro"
	"github.com/vax11/vax11/cpu/native/backend"
)

// Host describes x86-64. The scratch register rax is also its Temp.
var Host = backend.Host{
	State: rbp, Temp: rax,
	Regs:         []reg{r15, r14, r13, r12, rbx, r8, r9, r10, r11, rcx, rsi, rdi, rdx},
	Homes:        9,
	NewAssembler: func(b *backend.Buffer) backend.Assembler { return &assembler{b} },
}

// direct returns a source that an instruction can take, by way of rax if it is a constant of
// more than 32 bits.
func (a *assembler) direct(size uint8, x operand) operand {
	if size == 8 && x.Kind == backend.Immediate && x.N != int64(int32(x.N)) {
		return a.inRAX(size, x)
	}
	return x
}

// stowed is direct for an instruction that takes no constant.
func (a *assembler) stowed(size uint8, x operand) operand {
	if x.Kind == backend.Immediate {
		return a.inRAX(size, x)
	}
	return x
}

func (a *assembler) inRAX(size uint8, x operand) operand {
	a.Move(size, rax, x)
	return r(rax)
}

// copy is Move for a source whose top half does not matter, or is already clear.
func (a *assembler) copy(size uint8, d reg, from operand) {
	if !from.Is(d) {
		a.Move(size, d, from)
	}
}

var (
	aluOps   = [backend.NumOps]aluOp{backend.Add: add, backend.Sub: sub, backend.And: and, backend.Or: or, backend.Xor: xor}
	shiftOps = [backend.NumOps]shiftOp{backend.Shl: shl, backend.Shr: shr, backend.Sar: sar}
)

func (a *assembler) Do(op backend.Op, size uint8, d reg, x, y operand) {
	if op.Commutes() && (y.Is(d) || x.Kind == backend.Immediate) {
		x, y = y, x
	}
	constant := y.Kind == backend.Immediate
	short := constant && (size == 4 || y.N == int64(int32(y.N)))
	switch {
	case op == backend.Div:
		a.divide(size, d, x, y)
	case op == backend.MulHigh:
		a.multiplyHigh(d, x, y)
	case op == backend.LeadingZeros:
		a.lzcnt(size, d, a.stowed(size, x))
	case op == backend.TrailingZeros:
		a.tzcnt(size, d, a.stowed(size, x))
	case op == backend.Rol:
		a.rorx(size, d, a.stowed(size, x), uint8(-y.N)&(8*size-1))
	case shiftOps[op] != 0 && constant:
		a.copy(size, d, x)
		a.shift(shiftOps[op], size, r(d), uint8(y.N)&(8*size-1))
	case shiftOps[op] != 0:
		a.shiftBy(shiftOps[op], size, d, a.stowed(size, x), y.Base)
	case op == backend.Mul && short:
		a.imulBy(size, d, a.stowed(size, x), int32(y.N))
	case op == backend.Add && x.Kind == backend.Register && !x.Is(d) && short:
		a.lea(size, d, backend.At(x.Base, y.N))
	case op == backend.Add && x.Kind == backend.Register && !x.Is(d) && y.Kind == backend.Register:
		a.lea(size, d, backend.At(x.Base, 0).By(y.Base, 0))
	default:
		a.inPlace(op, size, d, x, y)
	}
}

// inPlace does an operation whose instruction overwrites its first operand.
func (a *assembler) inPlace(op backend.Op, size uint8, d reg, x, y operand) {
	if y = a.direct(size, y); y.Is(d) && !x.Is(d) {
		y = a.inRAX(size, y)
	}
	a.copy(size, d, x)
	switch op {
	case backend.Mul:
		a.imul(size, d, y)
	case backend.Insert8:
		a.mov(1, r(d), y)
	case backend.Insert16:
		a.mov(2, r(d), y)
	default:
		a.alu(aluOps[op], size, r(d), y)
	}
}

// divide keeps rdx on the stack, and the divisor too unless that has another register.
func (a *assembler) divide(size uint8, d reg, x, y operand) {
	a.push(rdx)
	stacked := y.Kind == backend.Immediate || y.Is(rdx)
	if stacked {
		a.push(a.stowed(size, y).Base)
		y = backend.At(rsp, 0)
	}
	a.copy(size, rax, x)
	a.signFill(size)
	if a.idiv(size, y); stacked {
		a.pop(rdx)
	}
	a.pop(rdx)
	a.copy(size, d, r(rax))
}

// multiplyHigh keeps rdx, which has to hold one factor, in rax.
func (a *assembler) multiplyHigh(d reg, x, y operand) {
	if y.Is(rdx) {
		x, y = y, x
	}
	if x.Is(rdx) {
		a.mulx(d, a.stowed(8, y))
		return
	}
	a.mov(8, r(rax), r(rdx))
	if y.Kind == backend.Immediate {
		x, y = y, x
	}
	a.Move(8, rdx, x)
	if a.mulx(d, y); d != rdx {
		a.mov(8, r(rdx), r(rax))
	}
}

func (a *assembler) Extract(size uint8, d, x reg, shift, width uint8) {
	a.rorx(size, d, r(x), shift)
	if width == 8 || width == 16 {
		a.widen(false, width/8, 4, d, r(d))
	} else {
		a.alu(and, 4, r(d), backend.Imm(1<<width-1))
	}
}

func (a *assembler) Move(size uint8, d reg, from operand) {
	switch {
	case from.Kind != backend.Immediate && size < 4:
		a.widen(false, size, 4, d, from)
	case from.Kind != backend.Immediate:
		a.sized(size, 0x8B, d, false, from)
	case size < 8 || from.N>>32 == 0:
		a.mov(4, r(d), backend.Imm(from.N&(1<<(8*size)-1)))
	default:
		a.movabs(d, from.N)
	}
}

func (a *assembler) Extend(size uint8, d reg, from operand, bytes uint8) {
	if bytes == 4 {
		a.movsxd(d, from)
	} else {
		a.widen(true, bytes, size, d, from)
	}
}

func (a *assembler) Store(size uint8, to, from operand) { a.mov(size, to, a.direct(size, from)) }

func (a *assembler) Address(size uint8, d reg, of operand) {
	if of.Index == none && of.N == 0 {
		a.Move(size, d, r(of.Base))
	} else {
		a.lea(size, d, of)
	}
}

func (a *assembler) Compare(size uint8, x, y operand) {
	if x = a.stowed(size, x); x.Kind == backend.Register && y == backend.Imm(0) {
		a.test(size, x, x)
	} else {
		a.alu(cmp, size, x, a.direct(size, y))
	}
}

func (a *assembler) Test(size uint8, x reg, y operand) {
	if y.Kind == backend.Immediate && y.N>>8 == 0 {
		size = 1
	}
	a.test(size, r(x), a.direct(size, y))
}

var conditions = [...]condition{
	micro.Eql: equal, micro.Neq: notEqual, micro.Lss: less, micro.Geq: greaterOrEqual,
	micro.Leq: lessOrEqual, micro.Gtr: greater, micro.Lssu: below, micro.Gequ: aboveOrEqual,
	micro.Lequ: belowOrEqual, micro.Gtru: above, micro.Overflow: overflow, micro.NoOverflow: noOverflow,
}

func (a *assembler) Set(when backend.Cond, to operand) {
	if a.set(conditions[when], to); to.Kind == backend.Register {
		a.widen(false, 1, 4, to.Base, to)
	}
}

func (a *assembler) Select(when backend.Cond, size uint8, d reg, x, y operand) {
	if x.Is(d) || x.Kind == backend.Immediate && !y.Is(d) {
		when, x, y = when.Not(), y, x
	}
	x = a.stowed(size, x)
	a.copy(size, d, y)
	a.cmov(conditions[when], size, d, x)
}

func (a *assembler) Jump(when backend.Cond, to backend.Offset) backend.Offset {
	if when == backend.Always {
		return a.relative(to, 0xE9)
	}
	return a.relative(to, 0x0F, 0x80|byte(conditions[when]))
}

func (a *assembler) Call(to backend.Offset) backend.Offset { return a.relative(to, 0xE8) }

func (a *assembler) relative(to backend.Offset, opcode ...byte) backend.Offset {
	at := a.At
	for _, b := range opcode {
		a.byte(b)
	}
	a.long(int32(to - a.At - 4))
	return at
}

func (a *assembler) Aim(jump, to backend.Offset) backend.Offset {
	if a.Code[jump] == 0x0F {
		jump++
	}
	binary.LittleEndian.PutUint32(a.Code[jump+1:], uint32(to-jump-5))
	return to
}

func (a *assembler) JumpTo(address reg) { a.encode(4, 0xFF, 4, r(address), false) }
func (a *assembler) CallTo(address reg) { a.encode(4, 0xFF, 2, r(address), false) }
func (a *assembler) Return()            { a.byte(0xC3) }

func (a *assembler) Align() {
	for left := -a.At % 64; left > 0; left = -a.At % 64 {
		a.At += backend.Offset(copy(a.Code[a.At:], nops[min(left, 8)]))
	}
}

func (a *assembler) LoadVector(from operand) { a.vector(loadVector, 0, from) }
func (a *assembler) StoreVector(to operand)  { a.vector(storeVector, 0, to) }

func (a *assembler) Spread(from reg) {
	a.Move(1, rax, r(from))
	a.imulBy(4, rax, r(rax), 0x01010101)
	a.vector(toVector, 0, r(rax))
	a.vector(shuffle, 0, r(0))
	a.byte(0)
}

func (a *assembler) FirstByte(alike bool, d reg, in operand) {
	a.vector(loadVector, 1, in)
	a.vector(compareBytes, 1, r(0))
	if a.vector(byteSigns, d, r(1)); !alike {
		a.alu(xor, 4, r(d), backend.Imm(-1))
	}
	a.tzcnt(4, d, r(d))
}

func (a *assembler) LoadStack(from operand) { a.mov(8, r(rsp), from) }
func (a *assembler) SaveStack(to operand)   { a.mov(8, to, r(rsp)) }

// Enter is given the state in rcx, the code in rax and the way back in rbx.
func (a *assembler) Enter(saved operand) {
	a.push(rbp)
	a.mov(8, r(rbp), r(rcx))
	a.SaveStack(saved)
	a.Store(8, saved.Plus(8), r(rbx))
}

func (a *assembler) Leave(saved operand) {
	a.LoadStack(saved)
	a.Move(8, rax, saved.Plus(8))
	a.pop(rbp)
	a.JumpTo(rax)
}
