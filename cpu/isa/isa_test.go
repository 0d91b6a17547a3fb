package isa

import (
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
)

func unhex(t testing.TB, text string) []byte {
	code, err := hex.DecodeString(strings.ReplaceAll(text, " ", ""))
	if err != nil {
		t.Fatal(err)
	}
	return code
}

func TestTable(t *testing.T) {
	constants, err := os.ReadFile("opcodes.go")
	if err != nil {
		t.Fatal(err)
	}
	generated := strings.Join(strings.Fields(string(constants)), " ")
	if n := len(All()); n != 304 || strings.Count(generated, "Opcode =") != n {
		t.Errorf("the table has %d instructions; the architecture has 304, and each needs a constant", n)
	}
	for _, info := range All() {
		if !strings.Contains(generated, fmt.Sprintf(" %s Opcode = 0x%02X ", info.Name, uint16(info.Opcode))) {
			t.Errorf("opcodes.go lacks %s: run go generate", info.Name)
		}
		if Lookup(info.Opcode) != info || LookupName(strings.ToLower(info.Name)) != info || info.Group >= NumGroups {
			t.Errorf("%s is not indexed", info.Name)
		}
	}
	for _, op := range []Opcode{0x57, 0xFD, 0xFF, 0xFD00, 0x0132, 0xFF32} {
		if info := Lookup(op); info != nil {
			t.Errorf("%X is %s", uint16(op), info.Name)
		}
	}
}

func TestDecode(t *testing.T) {
	for _, c := range []struct {
		code string
		want Specifier
	}{
		{"d5 3f", Specifier{Mode: Literal, Value: 63, Size: 1}},
		{"d5 5e", Specifier{Mode: Register, Reg: SP, Size: 1}},
		{"d5 42 71", Specifier{Mode: Autodecrement, Reg: R1, Indexed: true, Index: R2, Size: 2}},
		{"d5 bd 80", Specifier{Mode: DisplacementDeferred, Reg: FP, Value: 0xFFFFFF80, Size: 2}},
		{"d5 c1 ff7f", Specifier{Mode: Displacement, Reg: R1, Value: 0x7FFF, Size: 3}},
		{"b5 8f ffff", Specifier{Mode: Immediate, Reg: PC, Value: 0xFFFF, Size: 3}},
		{"73 8f 0102030405060708", Specifier{Mode: Immediate, Reg: PC, Value: 0x04030201, Size: 9}},
		{"94 41 8f 07", Specifier{Mode: Immediate, Reg: PC, Indexed: true, Index: R1, Value: 7, Size: 3}},
		{"95 9f 00000080", Specifier{Mode: Absolute, Reg: PC, Value: 0x80000000, Size: 5}},
		{"d5 af fd", Specifier{Mode: Relative, Reg: PC, Value: 0x1000, Size: 2}},
		{"d5 ff 00000100", Specifier{Mode: RelativeDeferred, Reg: PC, Value: 0x11006, Size: 5}},
		{"31 00f0", Specifier{Mode: BranchTarget, Reg: PC, Value: 3, Size: 2}},
	} {
		var in Instruction
		code := unhex(t, c.code)
		c.want.Offset = 1
		if err := in.Decode(code, 0x1000); err != nil || in.Specs[0] != c.want || in.Len != len(code) {
			t.Errorf("%s: got %+v, length %d, %v; want %+v", c.code, in.Specs[0], in.Len, err, c.want)
		}
	}
}

func TestDecodeErrors(t *testing.T) {
	for _, c := range []struct {
		code       string
		err        error
		count, len int
	}{
		{"", ErrShort, 0, 0}, {"fd", ErrShort, 0, 1}, {"d0 50 41", ErrShort, 1, 3}, {"d0 8f 00", ErrShort, 0, 3},
		{"57 00", ErrOpcode, 0, 1}, {"fd 00", ErrOpcode, 0, 2},
		{"d0 80 01 00", ErrMode, 1, 3}, {"d5 4f 60", ErrMode, 0, 2}, {"d5 41 41 60", ErrMode, 0, 3},
		{"7c 5e", ErrMode, 0, 2}, {"fd7c 5c", ErrMode, 0, 3}, {"7c 5d", nil, 1, 2}, {"fd7c 5b", nil, 1, 3},
	} {
		var in Instruction
		if err := in.Decode(unhex(t, c.code), 0); !errors.Is(err, c.err) || in.Count != c.count || in.Len != c.len {
			t.Errorf("%s: got %v, %d, %d; want %v, %d, %d", c.code, err, in.Count, in.Len, c.err, c.count, c.len)
		}
	}
}

func TestDecodeDoesNotAllocate(t *testing.T) {
	var in Instruction
	code := unhex(t, "c1 8f 00010000 41 a2 04 7e")
	if n := testing.AllocsPerRun(10, func() { _ = in.Decode(code, 0) }); n != 0 || in.Len != len(code) {
		t.Errorf("%v allocations, length %d", n, in.Len)
	}
}

func TestLines(t *testing.T) {
	symbols := []struct {
		name string
		addr uint32
	}{{"next", 0x21C}, {"_main", 0x200}}
	d := Disassembler{Name: func(addr uint32) (string, uint32) {
		for _, s := range symbols {
			if addr >= s.addr {
				return s.name, addr - s.addr
			}
		}
		return "", 0
	}}
	code := unhex(t, "000c  cf 50 01 01 0400 f6ff  fb 00 af 0b  50 8f c0400000 50  57  01 01 04 0340 d0  78 8f fe 50 50  dd 8f 00020000")
	var got strings.Builder
	for line := range d.Lines(code, 0x200) {
		fmt.Fprintf(&got, "%s|%s|%s\n", line.Label, line.Text, line.Comment)
	}
	want := `_main|.word   0xc00|entry mask r10 r11
|casel   r0,$1,$1|
|.word   4|case 1: _main+0xa
|.word   -0xa|case 2: 0x1fc
|calls   $0,_main+0x19|
|movf    $0f1.5,r0|
|.byte   0x57|
|nop|
|nop|
|ret|
|.word   0x4003|entry mask r0 r1 iv
|.byte   0xd0|
next|ashl    $-2,r0,r0|
|pushl   $_main|
`
	if got.String() != want {
		t.Errorf("got\n%swant\n%s", &got, want)
	}
}

func TestPSL(t *testing.T) {
	psl := (PSLIS | PSLZ).WithIPL(0x15).WithModes(Executive, User)
	if uint32(psl) != 0x05D50004 || psl.String() != "CUR=executive PRV=user IPL=15 IS Z" {
		t.Errorf("got %08X, %v", uint32(psl), psl)
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(unhex(f, "cf 50 01 01 0400 f6ff fb 00 af 0b"))
	f.Add(unhex(f, "fd61 41 8f 0102030405060708090a0b0c0d0e0f10 3f 42 ff 00000080"))
	f.Fuzz(func(t *testing.T, code []byte) {
		var in, part Instruction
		err := in.Decode(code, 0)
		if in.Len > min(len(code), MaxLen) {
			t.Fatalf("length %d", in.Len)
		}
		// An instruction at the end of a page must need the next page only if it reaches it.
		if !errors.Is(err, ErrShort) && (!errors.Is(part.Decode(code[:in.Len], 0), err) || !errors.Is(part.Decode(code[:in.Len-1], 0), ErrShort)) {
			t.Fatalf("length %d is not what decoding needs", in.Len)
		}
		n := 0
		for line := range (Disassembler{}).Lines(code, 0xFFFFFFF0) {
			n += len(line.Bytes)
		}
		if n != len(code) {
			t.Fatalf("listed %d bytes of %d", n, len(code))
		}
	})
}

func BenchmarkDecode(b *testing.B) {
	var in Instruction
	code := unhex(b, "c1 8f 00010000 a2 04 50")
	for b.Loop() {
		_ = in.Decode(code, 0)
	}
}
