package unixfs

import (
	"testing"
	"time"

	"github.com/vax11/vax11/formats/disk"
	"github.com/vax11/vax11/internal/testkit/try"
)

// The offsets are those of each system's filsys.h on a VAX. The file system has 300
// blocks, of which 0 to 5 are in use, and the new file takes block 6.
func TestBellSuperBlocksAreWrittenInTheirOwnOrder(t *testing.T) {
	const now = in1985 + 1000
	for name, c := range map[string]struct {
		block         int64
		before, after longs
	}{
		// 293 blocks and the zero that ends the chain fill 5 links of 50, or 1 of 178.
		"System III": {512, longs{8: 2, 16: 6, 212: 4<<16 | 1, 420: in1985, 424: 418<<16 | 7, 432: 294},
			longs{8: 44, 212: 0, 420: now, 424: 418<<16 | 7, 428: 0, 432: 293, 436: 13}},
		"V8": {1024, superV8, longs{8: 0, 216: now, 220: 293, 224: 3<<16 | 29, 228: 500, 248: 116}},
		// The map starts at block 4, and has been left as the kernel leaves it: not valid.
		"V8, bit map": {4096, longs{8: 4<<16 | 1, 216: in1985, 252: 0xFFFFFFFF, 300: 1},
			longs{8: 0, 216: now, 220: 293, 224: 125, 248: 1, 252: 0xFFFFFFF8, 284: 0xFFFFFFFF, 288: 0xFF, 300: 0}},
	} {
		dev := memory{}
		relative(dev, 0, c.block, c.block, c.before, "text")
		f := try.Get(Open(dev))
		try.Do(f.WriteFile("new", []byte("x"), plain))
		try.Do(f.Flush())
		try.Do(Disk{dev, disk.Types{disk.RP06}}.Stamps().SetRoot(time.Unix(now, 0), 0))
		super := make([]byte, c.block)
		try.Get(dev.ReadAt(super, c.block))
		for at, want := range c.after {
			if got := le.Uint32(super[at:]); got != want {
				t.Errorf("%s: offset %d holds %#x, want %#x", name, at, got, want)
			}
		}
	}
}

func TestSystemIIIKeepsAPipesBlocks(t *testing.T) {
	dev := memory{}
	relative(dev, 0, 512, 512, longs{8: 2, 16: 6, 420: in1985, 424: 418<<16 | 7, 432: 294}, "text")
	dev.poke(2*512, longs{192: 1<<16 | 0o10600, 200: 10, 204: 6})
	if u := try.Get(try.Get(Open(dev)).Usage()); u.Free != 293*512 {
		t.Errorf("got %+v", u)
	}
}
