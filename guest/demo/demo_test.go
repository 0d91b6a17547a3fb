package demo

import (
	"testing"

	"github.com/vax11/vax11/formats/aout"
)

// The system itself is run by the tests in e2e.
func TestFits(t *testing.T) {
	disk, err := Disk()
	if err != nil {
		t.Fatal(err)
	}
	f, err := aout.Parse(disk[blockSize:])
	if err != nil {
		t.Fatal(err)
	}
	if size := aout.HeaderSize + len(f.Image()); size > blocks*blockSize {
		t.Errorf("the program has %d bytes, which the boot block does not all read", size)
	}
	pages, _ := f.Symbols.Lookup("PAGES")
	if end := (f.DataAddr + uint32(len(f.Data)) + f.BSS) &^ (1 << 31); end > pages.Value*512 || pages.Value*512 > Memory {
		t.Errorf("the system ends at %X, and maps %d pages", end, pages.Value)
	}
}
