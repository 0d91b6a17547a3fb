package amd64

import (
	"strings"
	"testing"

	"golang.org/x/arch/x86/x86asm"

	"github.com/vax11/vax11/cpu/micro"
	"github.com/vax11/vax11/cpu/native/backend"
)

// Every kind of instruction that the assembler writes is here, as x/arch reads it.
func TestEncodingAgainstDisassembler(t *testing.T) {
	a := &assembler{&backend.Buffer{Code: make([]byte, 64)}}
	imm, at := backend.Imm, backend.At
	do := func(op backend.Op, size uint8, y operand) func() { return func() { a.Do(op, size, rsi, r(r9), y) } }
	for _, c := range []struct {
		emit func()
		want string
	}{
		{do(backend.Add, 4, r(r12)), "lea esi, ptr [r9+r12]"},
		{do(backend.Add, 8, at(rbp, 4096).By(rax, 3)), "mov rsi, r9; add rsi, qword ptr [rbp+8*rax+0x1000]"},
		{do(backend.Sub, 4, r(rsi)), "mov eax, esi; mov esi, r9d; sub esi, eax"},
		{do(backend.And, 4, imm(0xFFFFFE00)), "mov esi, r9d; and esi, -0x200"},
		{do(backend.Or, 8, imm(-1<<63)), "mov rax, 0x8000000000000000; mov rsi, r9; or rsi, rax"},
		{do(backend.Xor, 8, imm(1<<40|1)), "mov rax, 0x10000000001; mov rsi, r9; xor rsi, rax"},
		{do(backend.Mul, 4, imm(1000)), "imul esi, r9d, 0x3e8"},
		{do(backend.Mul, 8, r(rsi)), "imul rsi, r9"},
		{do(backend.MulHigh, 8, r(rbx)), "mov rax, rdx; mov rdx, r9; mulx rsi, rsi, rbx; mov rdx, rax"},
		{do(backend.Div, 4, r(r8)), "push rdx; mov eax, r9d; cdq; idiv r8d; pop rdx; mov esi, eax"},
		{do(backend.Div, 4, r(rdx)), "push rdx; push rdx; mov eax, r9d; cdq; idiv dword ptr [rsp]; pop rdx; pop rdx; mov esi, eax"},
		{do(backend.Shl, 4, imm(3)), "mov esi, r9d; shl esi, 0x3"},
		{do(backend.Shr, 8, r(rcx)), "shrx rsi, r9, rcx"},
		{do(backend.Sar, 4, r(r15)), "sarx esi, r9d, r15d"},
		{do(backend.Rol, 4, imm(5)), "rorx esi, r9d, 0x1b"},
		{do(backend.Insert8, 4, r(rdi)), "mov esi, r9d; mov sil, dil"},
		{do(backend.Insert16, 4, imm(7)), "mov esi, r9d; mov si, 0x7"},
		{do(backend.LeadingZeros, 8, imm(0)), "lzcnt rsi, r9"},
		{do(backend.TrailingZeros, 4, imm(0)), "tzcnt esi, r9d"},
		{func() { a.Extract(4, rax, rdx, 9, 16) }, "rorx eax, edx, 0x9; movzx eax, ax"},
		{func() { a.Move(1, rbx, at(r13, 0)) }, "movzx ebx, byte ptr [r13]"},
		{func() { a.Extend(8, rbx, r(rsi), 1) }, "movsx rbx, sil"},
		{func() { a.Extend(8, rbx, at(r12, -4), 4) }, "movsxd rbx, dword ptr [r12-0x4]"},
		{func() { a.Store(2, at(rdx, 1), imm(7)) }, "mov word ptr [rdx+0x1], 0x7"},
		{func() { a.Address(4, rbx, at(none, 8).By(r14, 2)) }, "lea ebx, ptr [4*r14+0x8]"},
		{func() { a.Compare(4, r(rbx), imm(0)) }, "test ebx, ebx"},
		{func() { a.Compare(4, at(rbp, 8), imm(300)) }, "cmp dword ptr [rbp+0x8], 0x12c"},
		{func() { a.Test(4, rdi, imm(3)) }, "test dil, 0x3"},
		{func() { a.Set(micro.Lssu, r(rsi)) }, "setb sil; movzx esi, sil"},
		{func() { a.Select(micro.Gtr, 8, rbx, r(rbx), r(r8)) }, "cmovle rbx, r8"},
		{func() { a.Aim(a.Jump(micro.Overflow, 0), 70) }, "jo .+0x40"},
		{func() { a.Jump(backend.Always, 69) }, "jmp .+0x40"},
		{func() { a.Call(69) }, "call .+0x40"},
		{func() { a.CallTo(r11); a.JumpTo(rsi); a.Return() }, "call r11; jmp rsi; ret"},
		{func() { a.LoadVector(at(rsi, 0)); a.StoreVector(at(r8, 0)) }, "movdqu xmm0, xmmword ptr [rsi]; movdqu xmmword ptr [r8], xmm0"},
		{func() { a.Spread(rdi) }, "movzx eax, dil; imul eax, eax, 0x1010101; movd xmm0, eax; pshufd xmm0, xmm0, 0x0"},
		{func() { a.FirstByte(true, r9, at(rsi, 0)) }, "movdqu xmm1, xmmword ptr [rsi]; pcmpeqb xmm1, xmm0; pmovmskb r9d, xmm1; tzcnt r9d, r9d"},
	} {
		a.At = 0
		c.emit()
		var lines []string
		for code := a.Code[:a.At]; len(code) > 0; {
			in, err := x86asm.Decode(code, 64)
			if err != nil {
				t.Fatalf("for %q, % x: %v", c.want, code, err)
			}
			lines, code = append(lines, x86asm.IntelSyntax(in, 0, nil)), code[in.Len:]
		}
		if got := strings.Join(lines, "; "); got != c.want {
			t.Errorf("got  %s\nwant %s", got, c.want)
		}
	}
}
