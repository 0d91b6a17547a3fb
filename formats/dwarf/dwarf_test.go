package dwarf

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strings"
	"testing"

	"github.com/vax11/vax11/formats/debuginfo"
)

func long(n uint32) string    { return string(binary.LittleEndian.AppendUint32(nil, n)) }
func counted(s string) []byte { return []byte(long(uint32(len(s))) + s) }

// sample is written by hand from the standard of DWARF 2, for this program at address 1000:
//
//	struct s { int pad:3, bits:5; } grid[2][3];   /* at 2000 */
//	int f(int n)                                  /* line 7; n is at 4(ap), and from 1008 in R6 */
//	{ int i; ... }                                /* line 9; i is 8 below the frame base, 16(fp) */
func sample() Sections {
	abbrev := "\x01\x11\x01\x03\x08\x1b\x08\x11\x01\x10\x06\x00\x00" + // a unit: name, folder, low PC, lines
		"\x02\x24\x00\x03\x08\x0b\x0b\x3e\x0b\x00\x00" + // a base type: name, size, encoding
		"\x03\x13\x01\x03\x08\x0b\x0b\x00\x00" + // a structure: name, size
		"\x04\x0d\x00\x03\x08\x49\x13\x0b\x0b\x0d\x0b\x0c\x0b\x38\x0a\x00\x00" + // a member: name, type, size, bits, bit offset, place
		"\x05\x01\x01\x49\x13\x00\x00" + // an array: type
		"\x06\x21\x00\x2f\x0b\x00\x00" + // a subrange: upper bound
		"\x07\x34\x00\x03\x08\x49\x13\x02\x0a\x00\x00" + // a variable: name, type, place
		"\x08\x2e\x01\x03\x08\x49\x13\x11\x01\x12\x01\x40\x0a\x00\x00" + // a function: name, type, range, frame base
		"\x09\x05\x00\x03\x08\x49\x13\x02\x06\x00\x00\x00" // a parameter: name, type, list of places
	info := "\x02\x00" + long(0) + "\x04" + "\x01t.c\x00/src\x00" + long(0x1000) + long(0)
	add := func(entry string) (reference string) {
		reference = long(uint32(4 + len(info)))
		info += entry
		return reference
	}
	integer := add("\x02int\x00\x04\x05")
	record := add("\x03s\x00\x04" + "\x04bits\x00" + integer + "\x04\x05\x18\x02\x23\x00" + "\x00")
	array := add("\x05" + record + "\x06\x01\x06\x02\x00")
	add("\x07grid\x00" + array + "\x05\x03" + long(0x2000))
	add("\x08f\x00" + integer + long(0x1000) + long(0x1020) + "\x02\x7d\x10" + "\x09n\x00" + integer + long(0) + "\x07i\x00" + integer + "\x02\x91\x78" + "\x00\x00")
	header := counted("\x01\x01\xfb\x0e\x0a\x00\x01\x01\x01\x01\x00\x00\x00\x01" + "\x00" + "t.c\x00\x00\x00\x00\x00")
	program := "\x00\x05\x02" + long(0x1000) + "\x03\x06\x01" + "\x02\x05\x03\x02\x01" + "\x02\x1b\x00\x01\x01"
	return Sections{
		Abbrev: []byte(abbrev), Info: counted(info), Line: counted("\x02\x00" + string(header) + program),
		Loc: []byte(long(0) + long(8) + "\x02\x00\x7c\x04" + long(8) + long(0x20) + "\x01\x00\x56" + long(0) + long(0)),
	}
}

func TestRead(t *testing.T) {
	info, err := Read(sample())
	if err != nil {
		t.Fatal(err)
	}
	scope := info.ScopeAt(0x1008)
	if line, _ := info.LineAt(0x1008); line.Number != 9 || line.File.Name != "t.c" || line.File.Path() != "/src/t.c" || scope.Function.Body != 0x1005 {
		t.Errorf("1008 is in %+v of %+v", line, scope.Function)
	}
	if _, ok := info.LineAt(0x1020); ok {
		t.Error("there is a line after the end")
	}
	if grid := scope.Variable("grid").Type; grid.String() != "struct s [2][3]" || grid.Bytes() != 24 {
		t.Errorf("grid is %s", grid)
	}
	if m := scope.Type("struct s").Members[0]; m.Offset != 3 || m.Bits != 5 {
		t.Errorf("bits is %+v", m)
	}
	for _, c := range []struct {
		name string
		pc   uint32
		want debuginfo.Place
	}{
		{"grid", 0x1008, debuginfo.Place{Storage: debuginfo.Static, Value: 0x2000}},
		{"n", 0x1007, debuginfo.Place{Storage: debuginfo.Relative, Register: 12, Value: 4}},
		{"n", 0x1008, debuginfo.Place{Storage: debuginfo.InRegister, Register: 6}},
		{"i", 0x1008, debuginfo.Place{Storage: debuginfo.FrameRelative, Value: 0xFFFFFFF8}},
	} {
		got, ok := scope.Variable(c.name).Places.At(c.pc)
		if got.Range = (debuginfo.Range{}); !ok || got != c.want {
			t.Errorf("at %X, %s is in %+v", c.pc, c.name, got)
		}
	}
}

func TestDamageIsRefused(t *testing.T) {
	for want, damage := range map[string]func(*Sections){
		"it is cut short":   func(s *Sections) { s.Info = s.Info[:len(s.Info)-9] },
		"version 5":         func(s *Sections) { s.Info[4] = 5 },
		"list of addresses": func(s *Sections) { s.Loc = s.Loc[:15] },
		"table of lines":    func(s *Sections) { s.Line = nil },
		"longer than":       func(s *Sections) { s.Str = bytes.Repeat([]byte{'a'}, 5000) },
		"tables over and over": func(s *Sections) {
			s.Info = slices.Repeat(s.Info, 1000)
			s.Line = counted(string(s.Line[4:]) + strings.Repeat("\x01", 10000))
		},
	} {
		s := sample()
		damage(&s)
		if _, err := Read(s); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	s := sample()
	f.Add(s.Abbrev, s.Info, s.Line, s.Loc)
	f.Fuzz(func(t *testing.T, abbrev, entries, line, loc []byte) {
		info, err := Read(Sections{Abbrev: abbrev, Info: entries, Line: line, Loc: loc, Ranges: loc, Str: loc})
		if err != nil {
			return
		}
		for _, f := range info.Functions {
			for _, v := range info.ScopeAt(f.Low).Locals() {
				_, _ = v.Type.String(), v.Type.Bytes()
			}
		}
		_ = info.ScopeAt(0x1008).Variable("grid")
	})
}
