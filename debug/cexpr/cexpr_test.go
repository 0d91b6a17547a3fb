package cexpr

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/vax11/vax11/formats/debuginfo"
)

// toy is a program with 16 bytes of memory at 100, and types that a damaged file might have.
type toy struct{}

// It holds 1.5 in F_floating, a reserved operand, and a string.
const toyMemory = "\xC0\x40\x00\x00" + "\x00\x80\x00\x00" + "a\"\x1b\x00\xFF\xFF\xFF\xFF"

func (toy) Lookup(name string) (Value, error) {
	loop, nest := &debuginfo.Type{Kind: debuginfo.Alias}, &debuginfo.Type{Kind: debuginfo.Struct, Size: 4}
	loop.Elem = loop
	nest.Members = []debuginfo.Member{{Name: "a", Type: nest}, {Type: nest}, {Type: nest}, {Name: "b", Type: Int, Offset: 7, Bits: 64}}
	if t := map[string]*debuginfo.Type{"loop": loop, "nest": nest, "f": builtIn("float")}[name]; t != nil {
		return At(t, 0x100), nil
	}
	return Value{}, fmt.Errorf("no %s", name)
}

func (toy) Read(addr uint32, p []byte) []byte {
	return p[:copy(p, toyMemory[min(addr-0x100, uint32(len(toyMemory))):])]
}

func (toy) Type(string) *debuginfo.Type       { return nil }
func (toy) RecordWith(string) *debuginfo.Type { return nil }
func (toy) Label(uint32) string               { return "" }

func show(text string) string {
	v, err := Eval(text, toy{})
	if err == nil {
		text, err = Format(v, toy{}, Style{})
	}
	if err != nil {
		return "error: " + err.Error()
	}
	return text
}

// The values are C's, with 32-bit ints.
var examples = map[string]string{
	"1 + 2 * 3 - 010 + 0x10":      "15",
	"1 | 2 ^ 3 & 4 == 4":          "3",
	"-7 / 2 * 10 + -7 % 2":        "-31",
	"-1 < 1u":                     "0",
	"-1 >> 28":                    "-1",
	"(unsigned)-1 >> 28":          "15",
	"0x7fffffff + 1":              "-2147483648",
	"1ll << 40":                   "1099511627776",
	"(char)0x141":                 "65 'A'",
	`'\n' + '\0' + '\101'`:        "75",
	"0 && *0 || 1 ? 5 : 1 / 0":    "5",
	"sizeof(short[3][2])":         "12",
	"sizeof *(double *)0":         "8",
	"(short *)0x100 + 3":          "(short *) 0x106",
	"(int *)0x110 - (int *)0x100": "4",
	"(char *)0x108":               `0x108 "a\"\033"`,
	"((short *)&f)[7]":            "-1",
	"*(short (*)[2])0x10c":        "{-1, -1}",
	"-f * 2 + .25":                "-2.75",
	"(int)f + (f > 1)":            "2",
	"f@2":                         "{1.5, <reserved operand 0x8000>}",
	"1 / 0":                       "error: division by zero",
	"f = 1":                       "error: an expression may not change anything; DEPOSIT does that",
	"*(int *)0x10e":               "error: there is no memory at virtual address 0000010E",
	"1F":                          "error: 1F is not a number; in C, a hexadecimal one begins with 0x",
	"(1":                          "error: ) is missing",
	"nest.c":                      "error: struct {...} has no member c",
	"loop":                        "error: the members of ? are not known",
	strings.Repeat("(", 4000):     "error: it is nested more than 64 deep",
}

func TestExpressions(t *testing.T) {
	for text, want := range examples {
		if got := show(text); got != want {
			t.Errorf("%.40s is %s, want %s", text, got, want)
		}
	}
}

func TestOutputIsBounded(t *testing.T) {
	for _, text := range []string{"nest", "nest@4000000000", "*(int (*)[100000][100000])0x100"} {
		if got := show(text); len(got) > 100*MaxValues || !strings.Contains(got, "...") {
			t.Errorf("%s gave %d bytes: %.80s", text, len(got), got)
		}
	}
}

func TestHugeNamesDoNotMultiply(t *testing.T) {
	huge := strings.Repeat("x", 1<<20)
	for what, member := range map[string]debuginfo.Member{
		"a member":      {Name: huge, Type: Int},
		"an enumerator": {Name: "e", Type: &debuginfo.Type{Kind: debuginfo.Enum, Size: 4, Values: []debuginfo.Enumerator{{Name: huge, Value: 0x40C0}}}},
		"a type":        {Name: "t", Type: &debuginfo.Type{Name: huge}},
	} {
		record := &debuginfo.Type{Kind: debuginfo.Struct, Size: 4, Members: slices.Repeat([]debuginfo.Member{member}, 20)}
		if text, err := Format(At(record, 0x100), toy{}, Style{}); err != nil || len(text) < len(huge) || len(text) > 8*len(huge) {
			t.Errorf("%s with a huge name gives %d bytes, and %v", what, len(text), err)
		}
	}
}

func FuzzEval(f *testing.F) {
	for text := range examples {
		f.Add(text)
	}
	f.Fuzz(func(_ *testing.T, text string) { show(text) })
}
