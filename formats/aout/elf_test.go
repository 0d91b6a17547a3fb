package aout

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/vax11/vax11/internal/testkit/elftest"
	"github.com/vax11/vax11/internal/testkit/try"
)

var elfFile = elftest.Program{
	Addr: 0x80000000, Entry: 0x80000002, Text: "..code..", Data: "data", BSS: 100,
	Symbols: map[string]uint32{"start": 0x80000002, "_start": 0x80000004, "add": 0x80000006, "hz": 0x80000008, "buf": 0x8000000C},
}.Bytes()

func shape(f *File) string {
	return fmt.Sprintf("%q at %X, %q at %X, %d more, from %X", f.Text[max(0, len(f.Text)-8):], f.TextAddr, f.Data, f.DataAddr, f.BSS, f.Entry)
}

func TestELF(t *testing.T) {
	f := try.Get(Parse(elfFile))
	if got, want := shape(f), `"..code.." at 80000000, "data" at 80000008, 100 more, from 80000002`; got != want || string(f.Image()) != "..code..data" {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	if entry, _ := Entry(elfFile[:HeaderSize]); entry != f.Entry {
		t.Errorf("the header gives the entry %X", entry)
	}
	for name, want := range map[string]Symbol{
		"start": {"start", 0x80000002, Text, true}, "_start": {"_start", 0x80000004, Text, true},
		"_add": {"add", 0x80000006, Text, true}, "hz": {"hz", 0x80000008, Data, true}, "buf": {"buf", 0x8000000C, BSS, true},
	} {
		if got, _ := f.Symbols.Lookup(name); got != want {
			t.Errorf("%s is %v", name, got)
		}
	}
	if got := f.Symbols.Procedures(); !slices.Equal(got, []uint32{0x80000002, 0x80000004, 0x80000006}) {
		t.Errorf("the procedures are %X", got)
	}
	if _, ok := f.Symbols.At(0x80000071); ok {
		t.Error("an address past the end has a name")
	}
}

func TestDamagedELF(t *testing.T) {
	with := func(at int, v uint32) []byte {
		return slices.Concat(elfFile[:at], binary.LittleEndian.AppendUint32(nil, v), elfFile[at+4:])
	}
	// The offsets are those of Elf32_Ehdr, and of the Elf32_Phdr that follows it.
	for want, data := range map[string][]byte{
		"not a VAX":             with(16, 3<<16|2), // an 80386's
		"short in its header":   elfFile[:40],
		"cut short or damaged":  elfFile[:len(elfFile)-1],
		"short in its code":     with(52+16, 1<<30),
		"is out of place":       with(52+20, 1<<31+1),
		"nothing to load":       with(52, 4),
		"limit of 256 sections": with(48, 5<<16|1000),
		"limit of 4096 bytes":   elftest.Program{Text: "..", Symbols: map[string]uint32{strings.Repeat("n", 5000): 0}}.Bytes(),
	} {
		_, err := Parse(data)
		try.Fails(t, err, want)
	}
}

// The first word is as NetBSD's N_SETMAGIC makes it.
func TestNetBSDsAOut(t *testing.T) {
	for _, c := range []struct {
		magic       string
		text, entry uint32
		want        string
	}{
		{"\x00\x96\x01\x07", 8, 0x80000000, `"..code.." at 80000000, "data" at 80000008, 9 more, from 80000000`},
		{"\x00\x8C\x01\x08", 8, 0x400, `"..code.." at 400, "data" at 800, 9 more, from 400`},
		{"\x80\x96\x01\x0B", 4096, 0x1020, `"..code.." at 1000, "data" at 2000, 9 more, from 1020`},
	} {
		file := slices.Concat([]byte(c.magic), longs(c.text, 4, 9, 0, c.entry, 0, 0), make([]byte, max(0, int(c.text)-HeaderSize-8)), []byte("..code..data"))
		if got := shape(try.Get(Parse(file))); got != c.want {
			t.Errorf("got  %s\nwant %s", got, c.want)
		}
	}
}
