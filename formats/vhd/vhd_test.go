package vhd

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/vax11/vax11/formats/disk"
	"github.com/vax11/vax11/internal/testkit/try"
)

// memoryFile is a file on a host that can crash or fill.
type memoryFile struct {
	disk.Memory
	flushed *disk.Scratch
	pending []func(*disk.Memory) // the sectors written since
	changed func()               // is called after each write
	limit   int64                // of its length, if not 0
}

var errFull = errors.New("no space left on device")

func (f *memoryFile) WriteAt(p []byte, off int64) (int, error) {
	if f.limit > 0 && off+int64(len(p)) > f.limit {
		_, _ = f.Memory.WriteAt(p[:max(f.limit-off, 0)], off)
		return 0, errFull
	}
	for i := 0; i < len(p); i += sector {
		part := bytes.Clone(p[i:min(i+sector, len(p))])
		f.pending = append(f.pending, func(m *disk.Memory) { _, _ = m.WriteAt(part, off+int64(i)) })
	}
	n, err := f.Memory.WriteAt(p, off)
	if f.changed != nil {
		f.changed()
	}
	return n, err
}

func (f *memoryFile) Sync() error {
	f.flushed, f.pending = f.Scratch(), nil
	return nil
}

// afterCrash returns the file with a random choice of the writes that had not been flushed.
func (f *memoryFile) afterCrash(rng *rand.Rand) *memoryFile {
	m := try.Get(f.flushed.Over(nil, MaxSize))
	for _, write := range f.pending {
		if rng.IntN(2) == 0 {
			write(m)
		}
	}
	return &memoryFile{Memory: *m}
}

func blank(kind Kind, size int64) (*Disk, *memoryFile) {
	f := new(memoryFile)
	d := try.Get(Create(f, NewFooter(kind, disk.RA81, [16]byte{1}, time.Unix(1e9, 0)), size))
	try.Do(f.Sync())
	return d, f
}

func read(d io.ReaderAt, off int64, n int) []byte {
	p := bytes.Repeat([]byte{0xAA}, n)
	try.Get(d.ReadAt(p, off))
	return p
}

func TestACrashLosesNothingThatWasFlushed(t *testing.T) {
	for _, kind := range []Kind{Fixed, Dynamic} {
		rng := rand.New(rand.NewPCG(11, 780))
		d, f := blank(kind, 7<<20)
		kept := map[int64][]byte{}
		check := func(f *memoryFile) *Disk {
			d := try.Get(Open(f, f.Size()))
			for off, want := range kept {
				if !bytes.Equal(read(d, off, len(want)), want) {
					t.Fatalf("a %v has lost its write at %d", kind, off)
				}
			}
			return d
		}
		f.changed = func() {
			for range 4 {
				crashed := f.afterCrash(rng)
				try.Get(check(crashed).WriteAt([]byte("it can still be written"), 5<<20))
				check(crashed)
			}
		}
		// These cross blocks, and the last ones make the disk grow, and then its table.
		for i, off := range []int64{0, 2<<20 - 700, 1 << 20, 6<<20 - 1, 7<<20 - 100, 9 << 20, 600 << 20} {
			data := bytes.Repeat([]byte{byte(i + 1)}, 1500)
			try.Get(d.WriteAt(data, off))
			try.Do(f.Sync())
			kept[off] = data
		}
		if got := read(check(f), 7<<20+1400, 2048); !allZero(got) {
			t.Errorf("a %v has % X where nothing was written", kind, got)
		}
	}
}

func TestAFullHostLeavesTheDiskAsItWas(t *testing.T) {
	for _, kind := range []Kind{Fixed, Dynamic} {
		d, f := blank(kind, 4<<20)
		before := read(f, 0, int(f.Size()))
		f.limit = f.Size() + 100
		for _, off := range []int64{4 << 20, 600 << 20} {
			if _, err := d.WriteAt([]byte("x"), off); !errors.Is(err, errFull) || !bytes.Equal(read(f, 0, int(f.Size())), before) {
				t.Fatalf("a %v gave %v, or has changed", kind, err)
			}
		}
		f.limit = 0
		try.Get(d.WriteAt([]byte("x"), 4<<20))
		if got := read(try.Get(Open(f, f.Size())), 4<<20, 1); string(got) != "x" {
			t.Errorf("read %q", got)
		}
	}
}

func TestOnlyWhatIsWrittenTakesRoom(t *testing.T) {
	d, f := blank(Dynamic, 1<<30)
	empty := f.Size()
	try.Get(d.WriteAt(make([]byte, 1<<20), 1<<20))
	if f.Size() != empty || d.NextData(0) != 1<<30 {
		t.Error("zeros took a block")
	}
	try.Get(d.WriteAt([]byte("x"), 9<<20))
	if got := d.NextData(100); got != 8<<20 {
		t.Errorf("the first data is at %d", got)
	}
	// Windows sets only the bits of the sectors that it writes, and reads the rest as zeros.
	bitmap := d.blocks.start(4)
	try.Get(f.WriteAt(make([]byte, sector), bitmap))
	try.Get(try.Get(Open(f, f.Size())).WriteAt([]byte("y"), 8<<20+9*sector))
	if read(f, bitmap+1, 1)[0]&0x40 == 0 {
		t.Error("a written sector is not in the bitmap")
	}
}

// spoilt returns a dynamic disk of two blocks with a field changed, and with good checksums.
func spoilt(at int64, value []byte) *memoryFile {
	d, f := blank(Dynamic, 4<<20)
	try.Get(d.WriteAt([]byte("ab"), 2<<20-1))
	try.Get(f.WriteAt(value, at))
	footer, header := read(f, 0, sector), read(f, sector, headerSize)
	be.PutUint32(footer[footerSumAt:], checksum(footer, footerSumAt))
	be.PutUint32(header[headerSumAt:], checksum(header, headerSumAt))
	try.Get(f.WriteAt(append(footer, header...), 0))
	try.Get(f.WriteAt(footer, f.Size()-sector))
	return f
}

func TestWhatCannotBeUsedSafelyIsRefused(t *testing.T) {
	for want, c := range map[string]struct {
		at    int64
		value uint32
	}{
		"is a differencing VHD":    {60, 4},
		"unknown kind: type 7":     {60, 7},
		"claims to hold":           {48, 1 << 20},
		"its header is past":       {16, 1},
		"its header is missing":    {512, 0},
		"blocks of 3000 bytes":     {512 + 32, 3000},
		"its table is too short":   {512 + 28, 1},
		"its table is past":        {512 + 16, 1 << 31},
		"cut short, in block 1":    {1536 + 4, 1 << 20},
		"overlap at offset 1024":   {1536, 2},
		"overlap at offset 512000": {1536 + 4, 1000},
	} {
		f := spoilt(c.at, be.AppendUint32(nil, c.value))
		_, err := Open(f, f.Size())
		try.Fails(t, err, want)
	}
}

func TestAFooterOf511Bytes(t *testing.T) {
	d, f := blank(Fixed, 1<<20)
	try.Get(d.WriteAt([]byte("old"), 1<<20-3))
	if d = try.Get(Open(f, f.Size()-1)); d.Size() != 1<<20 || string(read(d, 1<<20-3, 4)) != "old\x00" {
		t.Error("it is read wrongly")
	}
}

// FuzzVHD changes the structure of a disk. One that still opens must give back what is written, and open again.
func FuzzVHD(f *testing.F) {
	f.Add(uint16(1536), []byte{0, 0, 0, 4}, uint32(0))
	f.Add(uint16(544), []byte{0, 0, 0x10, 0}, uint32(5<<20))
	f.Add(uint16(60), []byte{0, 0, 0, 2}, uint32(4<<20-1))
	f.Fuzz(func(t *testing.T, at uint16, value []byte, off uint32) {
		file := spoilt(int64(at%2048), value[:min(len(value), 64)])
		d, err := Open(file, file.Size())
		if err != nil {
			return
		}
		off %= 16 << 20
		read(d, d.NextData(int64(off)), 100)
		try.Get(d.WriteAt([]byte("written"), int64(off)))
		if got := read(try.Get(Open(file, file.Size())), int64(off), 7); string(got) != "written" {
			t.Errorf("read %q", got)
		}
	})
}
