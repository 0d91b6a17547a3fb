package amd64

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"testing"

	"golang.org/x/arch/x86/x86asm"
)

// arg is what x/arch calls an operand of some size.
func arg(o operand, size uint8) x86asm.Arg {
	switch o.kind {
	case immediate:
		return x86asm.Imm(o.n)
	case inMemory:
		m := x86asm.Mem{Disp: int64(o.n)}
		if o.base != none {
			m.Base = x86asm.RAX + x86asm.Reg(o.base)
		}
		if o.index != none {
			m.Index, m.Scale = x86asm.RAX+x86asm.Reg(o.index), 1<<o.scale
		}
		return m
	}
	if size == 1 && o.base >= rsp {
		return x86asm.SPB + x86asm.Reg(o.base-rsp)
	}
	return map[uint8]x86asm.Reg{1: x86asm.AL, 2: x86asm.AX, 4: x86asm.EAX, 8: x86asm.RAX, 16: x86asm.X0}[size] + x86asm.Reg(o.base)
}

// same allows for the ways in which x/arch writes one operand.
func same(got, want x86asm.Arg, size uint8) bool {
	switch g := got.(type) {
	case x86asm.Mem:
		if g.Disp = int64(int32(g.Disp)); g.Index == 0 {
			g.Scale = 0
		}
		return g == want
	case x86asm.Imm:
		w, ok := want.(x86asm.Imm)
		return ok && (g^w)<<(64-8*min(size, 4)) == 0
	}
	return reflect.DeepEqual(got, want)
}

type encodingTest struct {
	*testing.T
	*rand.Rand
	assembler
}

// is checks that exactly one instruction has been written since it was last called.
func (e *encodingTest) is(name string, size uint8, want ...x86asm.Arg) {
	e.Helper()
	code := e.code[:e.at]
	e.at = 0
	in, err := x86asm.Decode(code, 64)
	ok := err == nil && in.Len == len(code) && in.Op.String() == name
	for i, a := range want {
		ok = ok && same(in.Args[i], a, size)
	}
	if !ok {
		e.Fatalf("% x is %v (%v), want %s %v", code, in, err, name, want)
	}
}

func (e *encodingTest) number() int32 {
	return int32(e.Uint32()) >> []int{0, 16, 23, 24, 31}[e.IntN(5)]
}

func (e *encodingTest) memory() operand {
	o := indexed(reg(e.IntN(16)), reg(e.IntN(16)), uint8(e.IntN(4)), e.number())
	if o.index == rsp || e.IntN(2) == 0 {
		return mem(o.base, o.n)
	}
	if e.IntN(8) == 0 {
		o.base = none
	}
	return o
}

func TestEncodingAgainstDisassembler(t *testing.T) {
	e := &encodingTest{T: t, Rand: rand.New(rand.NewPCG(86, 64)), assembler: assembler{code: make([]byte, 32)}}
	for range 5000 {
		x, y, m := r(reg(e.IntN(16))), r(reg(e.IntN(16))), e.memory()
		either, n := []operand{y, m}[e.IntN(2)], imm(uint32(e.number()))
		e.anySize(uint8(1)<<e.IntN(4), x, either, n)
		e.longOrQuad(uint8(4)<<e.IntN(2), x, y, either)
		e.fixedSize(x, m, either)
	}
}

func (e *encodingTest) anySize(size uint8, x, either, n operand) {
	for _, p := range [][2]operand{{x, either}, {either, x}, {either, n}} {
		dst, src := arg(p[0], size), arg(p[1], size)
		for op, name := range []string{"ADD", "OR", "ADC", "SBB", "AND", "SUB", "XOR", "CMP"} {
			e.alu(aluOp(op), size, p[0], p[1])
			e.is(name, size, dst, src)
		}
		if p[0] != p[1] {
			e.mov(size, p[0], p[1])
			e.is("MOV", size, dst, src)
		}
		if p[1].kind != inMemory {
			e.test(size, p[0], p[1])
			e.is("TEST", size, dst, src)
		}
	}
	for op, name := range map[shiftOp]string{rol: "ROL", shl: "SHL", shr: "SHR", sar: "SAR"} {
		e.shift(op, size, either, 9)
		e.is(name, size, arg(either, size), x86asm.Imm(9))
	}
	for op, name := range map[unaryOp]string{neg: "NEG", mul: "MUL", div: "DIV", idiv: "IDIV"} {
		e.unary(op, size, either)
		e.is(name, size, arg(either, size))
	}
	if size < 4 {
		e.widen(true, size, x.base, either)
		e.is("MOVSX", size, arg(x, 4), arg(either, size))
		e.widen(false, size, x.base, either)
		e.is("MOVZX", size, arg(x, 4), arg(either, size))
	}
}

var conditionNames = map[condition]string{
	overflow: "O", noOverflow: "NO", below: "B", aboveOrEqual: "AE", equal: "E", notEqual: "NE", belowOrEqual: "BE",
	above: "A", sign: "S", noSign: "NS", less: "L", greaterOrEqual: "GE", lessOrEqual: "LE", greater: "G",
}

func (e *encodingTest) longOrQuad(size uint8, x, y, either operand) {
	dst, src := arg(x, size), arg(either, size)
	e.imul(size, x.base, either)
	e.is("IMUL", size, dst, src)
	e.imul(size, x.base, imm(1000))
	e.is("IMUL", size, dst, dst, x86asm.Imm(1000))
	e.tzcnt(size, x.base, either)
	e.is("TZCNT", size, dst, src)
	e.lzcnt(size, x.base, either)
	e.is("LZCNT", size, dst, src)
	e.signFill(size)
	e.is(map[uint8]string{4: "CDQ", 8: "CQO"}[size], size)
	for c, name := range conditionNames {
		e.cmov(c, size, x.base, either)
		e.is("CMOV"+name, size, dst, src)
	}
	e.rorx(size, x.base, either, 9)
	e.is("RORX", size, dst, src, x86asm.Imm(9))
	for op, name := range map[shiftOp]string{shl: "SHLX", shr: "SHRX", sar: "SARX"} {
		e.shiftBy(op, size, x.base, either, y.base)
		e.is(name, size, dst, src, arg(y, size))
	}
}

func (e *encodingTest) fixedSize(x, m, either operand) {
	for _, row := range []struct {
		name string
		emit func()
		args []x86asm.Arg
	}{
		{"LEA", func() { e.lea(4, x.base, m) }, []x86asm.Arg{arg(x, 4), arg(m, 4)}},
		{"LEA", func() { e.lea(8, rax, mem(rip, 100)) }, []x86asm.Arg{x86asm.RAX, x86asm.Mem{Base: x86asm.RIP, Disp: 93}}},
		{"MOVSXD", func() { e.movsxd(x.base, either) }, []x86asm.Arg{arg(x, 8), arg(either, 4)}},
		{"BT", func() { e.bt(either, x.base) }, []x86asm.Arg{arg(either, 4), arg(x, 4)}},
		{"ROL", func() { e.rotateByCL(either) }, []x86asm.Arg{arg(either, 4), x86asm.CL}},
		{"PUSH", func() { e.push(x.base) }, []x86asm.Arg{arg(x, 8)}},
		{"POP", func() { e.pop(x.base) }, []x86asm.Arg{arg(x, 8)}},
		{"JMP", func() { e.jumpTo(either) }, []x86asm.Arg{arg(either, 8)}},
		{"CALL", func() { e.callTo(either) }, []x86asm.Arg{arg(either, 8)}},
		{"CALL", func() { e.call(1000) }, []x86asm.Arg{x86asm.Rel(995)}},
		{"JMP", func() { e.aim(e.jump(always, 9), 0) }, []x86asm.Arg{x86asm.Rel(-5)}},
		{"RET", e.ret, nil},
		{"STC", e.setCarry, nil},
		{"MOVDQU", func() { e.vector(loadVector, x.base, m) }, []x86asm.Arg{arg(x, 16), arg(m, 16)}},
		{"MOVDQU", func() { e.vector(storeVector, x.base, m) }, []x86asm.Arg{arg(m, 16), arg(x, 16)}},
		{"MOVD", func() { e.vector(toVector, x.base, either) }, []x86asm.Arg{arg(x, 16), arg(either, 4)}},
		{"PSHUFD", func() { e.vector(shuffle, 1, x); e.byte(0) }, []x86asm.Arg{x86asm.X1, arg(x, 16), x86asm.Imm(0)}},
		{"PCMPEQB", func() { e.vector(compareBytes, 1, x) }, []x86asm.Arg{x86asm.X1, arg(x, 16)}},
		{"PMOVMSKB", func() { e.vector(byteSigns, x.base, r(1)) }, []x86asm.Arg{arg(x, 4), x86asm.X1}},
	} {
		row.emit()
		e.is(row.name, 4, row.args...)
	}
	for c, name := range conditionNames {
		e.set(c, either)
		e.is("SET"+name, 1, arg(either, 1))
		e.jump(c, 70000)
		e.is(fmt.Sprint("J", name), 4, x86asm.Rel(70000-6))
	}
}
