package asm

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
	"testing"
)

func assemble(t *testing.T, source string) *Program {
	t.Helper()
	p, err := Assemble("test.s", []byte(source), Options{Origin: 0x200})
	if err != nil {
		t.Fatalf("%.200q: %v", source, err)
	}
	return p
}

// The bytes follow from the architecture's description of each mode and format.
var encodings = []struct{ source, bytes string }{
	{"movl r1,(r2)", "d0 51 62"},
	{"MOVL (R1)+,-(SP)", "d0 81 7e"},
	{"movl *(ap)+,*(r15)", "d0 9c bf 00"},
	{"movl *r1,0(r2)", "d0 61 62"},
	{"movl $63,127(r0); movl $64,128(r0)", "d0 3f a0 7f  d0 8f 40000000 c0 8000"},
	{"tstl -128(fp); tstl *-129(fp); tstl 0x8000(fp)", "d5 ad 80  d5 dd 7fff  d5 ed 00800000"},
	{"tstl b^0(r1); tstl *w^1(r1); tstl L`1(r1)", "d5 a1 00  d5 d1 0100  d5 e1 01000000"},
	{"tstb i^$1; tstw $-1; tstb s^$1", "95 8f 01  b5 8f ffff  95 01"},
	{"tstl *$0x80000000[r3]; tstl -(r1)[r2]", "d5 43 9f 00000080  d5 42 71"},
	{"tstl (1+2)*4(r1); tstl -(4)(r1); tstl 4(pc)", "d5 a1 0c  d5 a1 fc  d5 af 04"},
	{"a: tstl a; tstl *b; b:", "d5 af fd  d5 bf 00"},
	{"tstl 0x400; tstl 0x80000000", "d5 cf fc01  d5 ef f6fdff7f"},
	{"movq $-2,r0; movq $0xfedcba9876543210,r0", "7d 8f feffffffffffffff 50  7d 8f 1032547698badcfe 50"},
	{"clrh r0; clrf r0; bgequ .", "fd7c 50  d4 50  1e fe"},
	{"tstf $0f0.5; tstd $0d120; tstg $0g1; tsth $0f1.125", "53 00  73 3f  fd53 08  fd73 09"},
	{"tstf $0f0; tstf $0f-1; tstf $-0f1; tstf $0x4080", "53 8f 00000000  53 8f 80c00000  53 8f 80c00000  53 08"},
	{".float 0f0.1; .double 0d0.1", "cc3e cdcc  cc3e cccc cccc cdcc"},
	{".gfloat 0g1; .hfloat 0h-1e0", "1040 0000 0000 0000  01c0 0000 0000 0000 0000 0000 0000 0000"},
	{".byte 1,-1,255,'a,'b','\\n,'#,';", "01 ff ff 61 62 0a 23 3b"},
	{".word 010,0X10; .long -1; .quad 1; .octa -2", "0800 1000 ffffffff 0100000000000000 feffffffffffffffffffffffffffffff"},
	{`.ascii "a;#", "\t\101\x41\"\0"; .asciz ""`, "61 3b 23 09 41 41 22 00  00"},
	{".byte 1; .align 2,9; .space 2; .space 1,7; .org 0x209; .fill 2,2,0x102; .=.+1", "01 090909 0000 07 0000 0201 0201 00"},
	{".byte 1+2*3, 1+2|1, 1<<3, 1<3, 16>2, 7%4, 7/2, 6^3, 6&3, ~1, 0!1, - -1", "07 04 08 08 04 03 03 05 02 fe fe 01"},
	{"1: brb 1f; 1: brb 1b; 0: brb 0f; 0:", "11 00  11 fe  11 00"},
	{".set n,1; .byte n; n = n+1; .byte n,m; .set m,e-.; .byte 0; e:", "01 02 01 00"},
	{".data 1; .byte 3; .data; .byte 2; .text; .byte 1", "01000000 02000000 03"},
	{".byte 1; .comm a,1; .comm a,5; .lcomm b,1; .word a,b", "01 0802 1002 000000"},
	{".set ptr,r9; incl (ptr); .set ptr,r8; incl %ptr", "d6 69  d6 58"},
	{".set R6,0x40; .word R6; incl R7", "4000 d6 57"},
	{"\uFEFFnop # one\r\nnop /* two\r\n */ ; nop\rnop", "01 01 01 01"},
	{"bicw2 $0xffffff00,r1; bicb2 $~0x80,r1", "aa 8f 00ff 51  8a 8f 7f 51"},
	{`.byte 'a,'\,'b; .asciz "ab",`, "61 5c 62  61 62 00"},
	{`.stabs "x:1",32,0,0,0`, ""},

	{".pdp11; mov $0177406,r0; tstb (r0); bpl .-2; clr pc; .vax; nop", "c015 06ff c88b fe80 070a 01"},
	{".pdp11; 1: jsr pc,*$4; sob r1,1b; ash -(sp),r2; inc *1b; sys 4; rts r5", "df09 0400 437e a674 bf0a f4ff 0489 8500"},

	{"jbr .+129; jeql .-126; jbsb .", "11 7f  13 80  10 fe"},
	{"jbr .+130; jbsb .+0x1000", "31 7f00  30 fd0f"},
	{"jeql .+0x1000; jgequ .-127", "12 03 31 fb0f  1f 03 31 7cff"},
	{"jbr .+0x10000; jbsb .+0x10000", "17 ef faff0000  16 ef faff0000"},
	{"jlbs r0,.+0x10000", "e9 50 06  17 ef f7ff0000"},
	{"jbss $1,4(r2),.+0x100", "e3 01 a2 04 03  31 f800"},
}

func TestEncodings(t *testing.T) {
	for _, e := range encodings {
		want, err := hex.DecodeString(strings.ReplaceAll(e.bytes, " ", ""))
		if got := assemble(t, e.source).Image; err != nil || !bytes.Equal(got, want) {
			t.Errorf("%s:\n got % x\nwant % x (%v)", e.source, got, want, err)
		}
	}
}

var mistakes = []struct{ source, message string }{
	{"nop\nmovx r0,r1", `test.s:2: unknown instruction "movx"`},
	{"/*\n*/\r\nmovl r0", "test.s:3: movl takes 2 operands"},
	{"incl r0,r1", "incl takes 1 operand"},
	{"halt r0", "halt takes 0 operands"},
	{"movl r0 r1", `expected ",", found "r1"`},
	{"\n\njmp nowhere", "test.s:3: nowhere is not defined"},
	{"brb 1b; 1:", "1b refers to no label"},
	{"a:\na:", "test.s:2: a is already defined on line 1"},
	{"a: .set a,1", "a is already defined"},
	{"sp: nop", "sp is the name of a register"},
	{"incl R6; .set R6,1", "R6 is the name of a register"},
	{".long r1+1", "register r1 cannot be part of an expression"},
	{"movl r0,$5", "a constant can only be read"},
	{"movab r0,r1", "movab, operand 1: reserved addressing mode"},
	{"clrq sp", "reserved addressing mode"},
	{"tstl r0[r1]", "reserved addressing mode"},
	{"tstl *-(r0)", "no autodecrement deferred"},
	{"tstl w^r0", "w^ does not go with register mode"},
	{"tstl s^$64", "not a short literal"},
	{"tstl b^128(r0)", "128 does not fit in 8 bits"},
	{"beql .+130", "beql, operand 1: a displacement of 128 does not fit in 8 bits"},
	{"brb (r0)", "must be a plain address"},
	{"movb $256,r0", "256 (0x100) does not fit in 8 bits"},
	{".long 0x100000000", "does not fit in 32 bits"},
	{".quad 0x10000000000000000", "does not fit in 64 bits"},
	{".long 09", "a leading 0 means octal"},
	{"movf $1.5,r0", "a floating one is written 0f1.5"},
	{"movl $0f1.5,r0", "a floating number cannot be used here"},
	{".float 0f1e39", "outside the range of F floating"},
	{".float 0f1e999999999", "is not a floating number"},
	{".long 1/0", "division by zero"},
	{".set a,b; .set b,a", "defined in terms of itself"},
	{".space e-.; e:", "depends on a label that comes later"},
	{".org 0x100", "cannot move back from address 0x200 to 0x100"},
	{".align 512", "from 0 to 16"},
	{".pdp11; clr r8", "no register R8"},
	{".pdp11; rts (r1)", "expected a register"},
	{".pdp11; br .+258", "out of range"},
	{".pdp11; .byte 0; nop", "at an odd address"},
	{".bss; nop", "holds only space"},
	{`.ascii "open`, "quotation has no end"},
	{`.ascii "open\`, "quotation has no end"},
	{`.ascii "a",,"b"`, "expected a string"},
	{".byte 0xfffffe00", "does not fit in 8 bits"},
	{".byte 9:1", "a field's width must be from 0 to 8"},
	{"/* open", "comment has no end"},
	{"movl @r0,r1", "unexpected character '@'"},
	{".entry main", "unknown directive .entry"},
	{".space 0x7fffffff", "larger than 64 MB"},
	{".long " + strings.Repeat("(", 1000), "nested more than 100 deep"},
	{strings.Repeat("?\n", 1000), "stopped after 20 errors"},
	{strings.Repeat(" ", MaxSource+1), "larger than 4 MB"},
}

func TestMistakes(t *testing.T) {
	for _, m := range mistakes {
		if _, err := Assemble("test.s", []byte(m.source), Options{Origin: 0x200}); err == nil || !strings.Contains(err.Error(), m.message) {
			t.Errorf("%.60q: got %v, want %q", m.source, err, m.message)
		}
	}
}

func TestSegmentsAndSymbols(t *testing.T) {
	p := assemble(t, ".globl a, unused; a: nop; .data; b: .long 0; .bss; c: .space 6; .set d,7; 1:")
	got := fmt.Sprint(p.TextSize, len(p.Image), p.BSSSize, p.Symbols)
	if want := "4 8 6 [{a 512 0 true} {b 516 1 false} {c 520 2 false} {d 7 3 false}]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestListing(t *testing.T) {
	source := "# note\r\na:\tnop; nop\r\n\t.quad 1\r\n"
	var got strings.Builder
	assemble(t, source).List(&got, []byte(source))
	want := `                                # note
00000200  01 01                 a:	nop; nop
00000202  01 00 00 00 00 00 00  	.quad 1
00000209  00
`
	if got.String() != want {
		t.Errorf("got\n%swant\n%s", &got, want)
	}
}

func FuzzAssemble(f *testing.F) {
	for _, e := range encodings {
		f.Add(e.source)
	}
	for _, m := range mistakes {
		if len(m.source) < 100 {
			f.Add(m.source)
		}
	}
	f.Fuzz(func(t *testing.T, source string) {
		p, err := Assemble("fuzz.s", []byte(source), Options{Origin: 0xFFFC0000}) // which keeps programs small
		if err != nil {
			if e, ok := errors.AsType[*Error](err); !ok || e.Line < 1 || e.Line > len(source) {
				t.Fatalf("an error with no line: %v", err)
			}
			return
		}
		p.List(&strings.Builder{}, []byte(source))
		roundTrip(t, p.Image[:min(len(p.Image), 1000)], p.Origin)
	})
}
