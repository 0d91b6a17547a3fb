package arm64

import (
	"strings"
	"testing"

	"golang.org/x/arch/arm64/arm64asm"

	"github.com/vax11/vax11/cpu/micro"
	"github.com/vax11/vax11/cpu/native/backend"
)

// Every kind of instruction that the assembler writes is here, as x/arch reads it.
func TestEncodingAgainstDisassembler(t *testing.T) {
	a := &assembler{&backend.Buffer{Code: make([]byte, 64)}}
	r, imm, at := backend.R, backend.Imm, backend.At
	do := func(op backend.Op, size uint8, y operand) func() { return func() { a.Do(op, size, 1, r(2), y) } }
	for _, c := range []struct {
		emit func()
		want string
	}{
		{do(backend.Add, 4, r(3)), "add w1, w2, w3"},
		{do(backend.Add, 8, imm(4095)), "add x1, x2, #0xfff"},
		{do(backend.Add, 4, imm(0xFFFFFFFC)), "sub w1, w2, #0x4"},
		{do(backend.Sub, 8, imm(0x5000)), "sub x1, x2, #0x5, lsl #12"},
		{do(backend.Sub, 4, imm(0x12345)), "mov x17, #0x2345; movk x17, #0x1, lsl #16; sub w1, w2, w17"},
		{do(backend.Add, 8, at(27, 0x123000).By(0, 3)), "add x16, x27, #0x123, lsl #12; ldr x17, [x16,x0,lsl #3]; add x1, x2, x17"},
		{do(backend.Mul, 4, r(3)), "mul w1, w2, w3"},
		{do(backend.MulHigh, 8, r(3)), "umulh x1, x2, x3"},
		{do(backend.Div, 8, r(3)), "sdiv x1, x2, x3"},
		{do(backend.And, 4, r(3)), "and w1, w2, w3"},
		{do(backend.And, 4, imm(0xFFFFFE00)), "and w1, w2, #0xfffffe00"},
		{do(backend.Or, 8, imm(-1<<63)), "orr x1, x2, #0x8000000000000000"},
		{do(backend.Or, 4, imm(5)), "mov x17, #0x5; orr w1, w2, w17"},
		{do(backend.Xor, 4, imm(0x80000001)), "eor w1, w2, #0x80000001"},
		{do(backend.Xor, 8, imm(-1)), "mov x17, #0xffffffffffffffff; eor x1, x2, x17"},
		{do(backend.Shl, 4, imm(3)), "lsl w1, w2, #3"},
		{do(backend.Shl, 8, r(3)), "lsl x1, x2, x3"},
		{do(backend.Shr, 8, imm(32)), "lsr x1, x2, #32"},
		{do(backend.Shr, 4, r(3)), "lsr w1, w2, w3"},
		{do(backend.Sar, 4, imm(31)), "asr w1, w2, #31"},
		{do(backend.Sar, 8, r(3)), "asr x1, x2, x3"},
		{do(backend.Rol, 4, imm(5)), "ror w1, w2, #27"},
		{do(backend.Insert8, 4, r(1)), "mov w17, w1; mov w1, w2; bfxil w1, w17, #0, #8"},
		{do(backend.LeadingZeros, 8, imm(0)), "clz x1, x2"},
		{do(backend.TrailingZeros, 4, imm(0)), "rbit w1, w2; clz w1, w1"},
		{func() { a.Extract(4, 1, 2, 9, 16) }, "ubfx w1, w2, #9, #16"},
		{func() { a.Move(4, 1, imm(0xFFFFFFF0)) }, "mov w1, #0xfffffff0"},
		{func() { a.Move(1, 1, at(2, 4095)) }, "ldrb w1, [x2,#4095]"},
		{func() { a.Move(2, 1, at(2, 3)) }, "ldurh w1, [x2,#3]"},
		{func() { a.Move(4, 1, at(2, 301)) }, "add x16, x2, #0x12d; ldr w1, [x16]"},
		{func() { a.Move(8, 1, at(2, 8).By(3, 2)) }, "add x16, x2, x3, lsl #2; ldr x1, [x16,#8]"},
		{func() { a.Extend(4, 1, at(2, 0), 1) }, "ldrsb w1, [x2]"},
		{func() { a.Extend(8, 1, at(2, -4), 4) }, "ldursw x1, [x2,#-4]"},
		{func() { a.Extend(8, 1, r(2), 2) }, "sxth x1, w2"},
		{func() { a.Store(4, at(2, 4), imm(0)) }, "str wzr, [x2,#4]"},
		{func() { a.Store(2, at(2, 0).By(3, 0), imm(7)) }, "mov x30, #0x7; strh w30, [x2,x3]"},
		{func() { a.Address(4, 1, at(2, -8).By(3, 2)) }, "add w1, w2, w3, lsl #2; sub w1, w1, #0x8"},
		{func() { a.Compare(4, r(1), imm(0)) }, "cmp w1, #0x0"},
		{func() { a.Compare(4, r(1), imm(0xFFFFFFFF)) }, "cmn w1, #0x1"},
		{func() { a.Compare(8, r(1), r(2)) }, "cmp x1, x2"},
		{func() { a.Test(4, 1, imm(3)) }, "tst w1, #0x3"},
		{func() { a.Test(4, 1, r(2)) }, "tst w1, w2"},
		{func() { a.Set(micro.Lssu, r(1)) }, "cset w1, cc"},
		{func() { a.Select(micro.Gtr, 8, 1, r(2), imm(0)) }, "csel x1, x2, xzr, gt"},
		{func() { a.Jump(micro.Overflow, backend.Near) }, "b.vs .+0xffffc"},
		{func() { a.Jump(micro.Lequ, 8<<20) }, "b.hi .+0x8; b .+0x7ffffc"},
		{func() { a.Aim(a.Jump(backend.Always, 0), 64) }, "b .+0x40"},
		{func() { a.Call(72) }, "adr x30, .+0xc; str x30, [x26,#-8]!; bl .+0x40"},
		{func() { a.CallTo(1) }, "adr x30, .+0xc; str x30, [x26,#-8]!; blr x1"},
		{func() { a.JumpTo(1) }, "br x1"},
		{a.Return, "ldr x30, [x26],#8; ret"},
		{func() { a.LoadVector(at(1, 0).By(2, 0)) }, "ldr q0, [x1,x2]"},
		{func() { a.StoreVector(at(1, 16)) }, "str q0, [x1,#16]"},
		{func() { a.Spread(1) }, "dup v0.16b, w1"},
		{func() { a.FirstByte(true, 1, at(2, 0)) },
			"ldr q1, [x2]; cmeq v1.16b, v1.16b, v0.16b; shrn v1.8b, v1.8h, #4; fmov x1, d1; rbit x1, x1; clz x1, x1; lsr w1, w1, #2"},
	} {
		a.At = 0
		c.emit()
		var lines []string
		for i := backend.Offset(0); i < a.At; i += 4 {
			in, err := arm64asm.Decode(a.Code[i:])
			if err != nil {
				t.Fatalf("for %q, % x: %v", c.want, a.Code[i:i+4], err)
			}
			lines = append(lines, strings.TrimSpace(arm64asm.GNUSyntax(in)))
		}
		if got := strings.Join(lines, "; "); got != c.want {
			t.Errorf("got  %s\nwant %s", got, c.want)
		}
	}
}

func TestAConditionalJumpIsNotAimedPastItsReach(t *testing.T) {
	a := &assembler{&backend.Buffer{Code: make([]byte, 68)}}
	for _, to := range []backend.Offset{0, 64, backend.Near} {
		a.At = 64
		jump := a.Jump(micro.Eql, to)
		if before, goes := string(a.Code), a.Aim(jump, backend.Near+68); goes != to || string(a.Code) != before {
			t.Errorf("a jump to %X became % x, and is said to go to %X", to, a.Code[jump:], goes)
		}
	}
}
