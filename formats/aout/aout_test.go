package aout

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/vax11/vax11/formats/stabs"
)

func longs(values ...uint32) []byte {
	b, _ := binary.Append(nil, binary.LittleEndian, values)
	return b
}

func oldEntry(name string, kind, value uint32) []byte {
	return slices.Concat([]byte(name + "\x00\x00\x00\x00\x00\x00\x00\x00")[:8], longs(kind, value))
}

var (
	textAndData = []byte("TEXTtextDATA")

	// As 32V's ld -n writes: a module, a function, a static variable, a debugger's entry, an undefined name.
	oldFile = slices.Concat(longs(0o410, 8, 4, 16, 80, 0, 0, 0), textAndData,
		oldEntry("crt0.o", 4, 0), oldEntry("_longname", 5, 4), oldEntry("_x", 6, 0x200), oldEntry("line", 0o104, 6), oldEntry("_u", 1, 0))

	// A kernel, with a string table.
	newFile = slices.Concat(longs(0o413, 8, 4, 16, 36, 0x80000004, 0, 0), make([]byte, 1024-32), textAndData,
		longs(4, 5, 0x80000004, 15, 9, 0x80000404, 20, 3, 0x80000006), longs(25), []byte("_longname1\x00_buf\x00SIZE\x00"))
)

func TestParse(t *testing.T) {
	for _, c := range []struct {
		data []byte
		want string
	}{
		{oldFile, "0 200 [{_longnam 4 4 true} {_x 200 6 false}]"},
		{append(slices.Clone(oldFile), make([]byte, 100)...), "0 200 [{_longnam 4 4 true} {_x 200 6 false}]"},
		{newFile, "80000000 80000400 [{_longname1 80000004 4 true} {SIZE 80000006 2 true} {_buf 80000404 8 true}]"},
		{slices.Concat(longs(0o407, 8, 4, 0, 0, 0, 0, 0), textAndData), "0 8 []"},
		{Marshal(textAndData[:8], textAndData[8:], 0, 4, []Symbol{{"a.o", 2, Module, false}, {"a", 4, Text, true}}), "2 a [{a 4 4 true}]"},
	} {
		f, err := Parse(c.data)
		if err != nil {
			t.Fatal(err)
		}
		var symbols []string
		for _, s := range f.Symbols.All() {
			symbols = append(symbols, fmt.Sprintf("{%s %x %d %v}", s.Name, s.Value, s.Kind, s.External))
		}
		if got := fmt.Sprintf("%x %x %v", f.TextAddr, f.DataAddr, symbols); got != c.want {
			t.Errorf("got %s, want %s", got, c.want)
		}
		if image := f.Image(); !bytes.HasPrefix(image, textAndData[:8]) || string(image[f.DataAddr-f.TextAddr:]) != "DATA" {
			t.Errorf("%s: the image is %q", c.want, image)
		}
	}
}

func TestLookup(t *testing.T) {
	old, _ := Parse(oldFile)
	bsd, _ := Parse(newFile)
	if s, _ := old.Symbols.Lookup("longname2"); s.Name != "_longnam" {
		t.Errorf("a long name in the old format finds %q", s.Name)
	}
	if s, ok := bsd.Symbols.Lookup("longname2"); ok {
		t.Errorf("a wrong name finds %q", s.Name)
	}
	for addr, want := range map[uint32]string{0x80000003: "", 0x80000007: "_longname1", 0x80000410: "_buf", 0x80000415: ""} {
		if s, _ := bsd.Symbols.At(addr); s.Name != want {
			t.Errorf("%x is in %q, want %q", addr, s.Name, want)
		}
	}
}

func TestDamage(t *testing.T) {
	for want, data := range map[string][]byte{
		"not a VAX a.out":     []byte(strings.Repeat("text", 20)),
		"it has 40":           oldFile[:40],
		"in its string table": newFile[:len(newFile)-1],
		"at offset 99":        bytes.Replace(newFile, longs(15, 9), longs(99, 9), 1),
	} {
		if _, err := Parse(data); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// withStab returns a file whose only entry names a source file, by an offset into its strings.
func withStab(offset uint32) []byte {
	file := Marshal(make([]byte, 4), nil, 0, 0, []Symbol{{Name: "a.c", Kind: Kind(stabs.SO)}})
	binary.LittleEndian.PutUint32(file[HeaderSize+4:], offset)
	return file
}

func TestDamagedStabsSpoilOnlyTheSource(t *testing.T) {
	for offset, damaged := range map[uint32]bool{4: false, 400: true} {
		file, err := Parse(withStab(offset))
		if err != nil {
			t.Fatal(err)
		}
		if info, err := file.Source(); (err != nil) != damaged || (info == nil) != damaged {
			t.Errorf("with its text at %d: %v, %v", offset, info, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(oldFile)
	f.Add(newFile)
	f.Add(elfFile)
	f.Add(withStab(4))
	f.Fuzz(func(t *testing.T, data []byte) {
		file, err := Parse(data)
		if err != nil {
			return
		}
		_, _ = file.Source() // which may fail, but must return
		if n := len(file.Image()); n > len(data)+maxGaps {
			t.Fatalf("an image of %d bytes", n)
		}
		for _, s := range file.Symbols.All() {
			if _, ok := file.Symbols.Lookup(s.Name); !ok {
				t.Fatalf("%q is listed and not found", s.Name)
			}
			if at, ok := file.Symbols.At(s.Value); ok && at.Value > s.Value {
				t.Fatalf("%x is in %v", s.Value, at)
			}
		}
	})
}
