package rt11

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"testing"
	"testing/fstest"

	"github.com/vax11/vax11/devices"
	"github.com/vax11/vax11/formats/disk"
	"github.com/vax11/vax11/internal/testkit/guesttest"
	"github.com/vax11/vax11/internal/testkit/try"
)

func contents(d devices.Disk, size int64) []byte {
	return try.Get(io.ReadAll(io.NewSectionReader(d, 0, size)))
}

func write(t testing.TB, v *Volume, name string, data []byte) {
	t.Helper()
	if err := v.WriteFile(name, data); err != nil {
		t.Fatal(err)
	}
}

// Tracks count from 0 and sectors from 1, as DEC numbers them.
func TestInterleave(t *testing.T) {
	for n, want := range map[int64][2]int64{0: {1, 1}, 1: {1, 3}, 12: {1, 25}, 13: {1, 2}, 25: {1, 26}, 26: {2, 7}, 52: {3, 13}} {
		if got := physical(n); got != want[0]*trackSize+(want[1]-1)*SectorSize || logical(got) != n {
			t.Errorf("logical sector %d is at %d, want track and sector %d", n, got, want)
		}
	}
}

func TestBerkeleysFloppy(t *testing.T) {
	packed := try.Get(os.ReadFile(guesttest.Media(t, "quasijarus/floppy.gz")))
	v := Open(Physical(disk.InMemory(try.Get(io.ReadAll(try.Get(gzip.NewReader(bytes.NewReader(packed))))))))
	write(t, v, "new.cmd", []byte("HALT\r\n"))
	if got := try.Get(fs.ReadDir(v, ".")); len(got) != 16 {
		t.Errorf("it lists %v", got)
	}
	if got := try.Get(fs.ReadFile(v, "AnyBoo.cmd")); !bytes.Contains(got, []byte("LOAD BOOT\r\nD R11 3")) {
		t.Errorf("ANYBOO.CMD is %q", got)
	}
}

func TestEitherOrder(t *testing.T) {
	floppy := Blank()
	write(t, Open(floppy), "BOOT", bytes.Repeat([]byte("0123456789abcde"), 5000))
	inBlocks := contents(asBlocks(floppy), blocks*blockSize)
	for name, image := range map[string][]byte{
		"physical":             contents(floppy, Size),
		"logical":              inBlocks,
		"logical with track 0": append(make([]byte, trackSize), inBlocks...),
	} {
		got := Physical(disk.InMemory(image))
		if !bytes.Equal(contents(got, Size), contents(floppy, Size)) {
			t.Errorf("%s: the sectors differ", name)
		}
		write(t, Open(got), "X", []byte("x"))
		try.Get(fs.Stat(Open(got), "x"))
	}
}

func TestFilesAcrossSegments(t *testing.T) {
	v := Open(Blank())
	for round := range 3 {
		for i := range 100 {
			write(t, v, fmt.Sprintf("f%d.$", i), bytes.Repeat([]byte{byte(i + round)}, i%3*blockSize))
		}
	}
	for i := range 100 {
		if got := try.Get(fs.ReadFile(v, fmt.Sprintf("F%d.$", i))); !bytes.Equal(got, bytes.Repeat([]byte{byte(i + 2)}, i%3*blockSize)) {
			t.Errorf("file %d is wrong", i)
		}
	}
	if err := v.WriteFile("F2.$", make([]byte, Size)); !errors.Is(err, ErrFull) || len(try.Get(fs.ReadFile(v, "F2.$"))) != 1024 {
		t.Errorf("a file too large gave %v", err)
	}
}

func TestNames(t *testing.T) {
	if got := try.Get(parseName("swap.sys")); got != (name{0o75131, 0o62000, 0o75273}) {
		t.Errorf("SWAP.SYS is %o", got)
	}
	v := Open(Blank())
	for _, bad := range []string{"", ".cmd", "toolong", "a.long", "a.b.c", "a-b", "a b", "é"} {
		if err := v.WriteFile(bad, nil); !errors.Is(err, ErrName) {
			t.Errorf("%q gave %v", bad, err)
		}
	}
	write(t, v, "defboo.cmd", []byte("x"))
	if err := fstest.TestFS(v, "DEFBOO.CMD"); err != nil {
		t.Error(err)
	}
	if _, err := Open(new(disk.Memory)).Open("BOOT"); !errors.Is(err, ErrNoVolume) {
		t.Errorf("an unformatted floppy gave %v", err)
	}
}

// FuzzDirectory checks that writing a file never spoils another.
func FuzzDirectory(f *testing.F) {
	floppy := Blank()
	write(f, Open(floppy), "A.CMD", []byte("a"))
	write(f, Open(floppy), "B", make([]byte, 2000))
	f.Add(contents(asBlocks(floppy), segmentOffset(1)+80)[segmentOffset(1):])
	f.Fuzz(func(t *testing.T, directory []byte) {
		floppy := new(disk.Memory)
		_, _ = asBlocks(floppy).WriteAt(directory, segmentOffset(1)) // as much as fits
		v := Open(Physical(floppy))
		before, err := v.files(".")
		if err != nil {
			return
		}
		data := bytes.Repeat([]byte{0xEE}, 2*blockSize)
		written := v.WriteFile("NEW", data) == nil
		if written {
			before["NEW"] = &fstest.MapFile{Data: data}
		}
		after := try.Get(v.files("."))
		for name, file := range before {
			if after[name] == nil || !bytes.Equal(after[name].Data, file.Data) {
				t.Errorf("%s changed", name)
			}
		}
	})
}
