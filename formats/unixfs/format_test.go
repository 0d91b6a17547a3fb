package unixfs

import (
	"bytes"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/vax11/vax11/formats/disk"
	"github.com/vax11/vax11/internal/testkit/try"
)

// longs is the content of a disk, by offset.
type longs map[int64]uint32

func (m memory) poke(base int64, values longs) {
	for off, value := range values {
		try.Get(m.WriteAt(le.AppendUint32(nil, value), base+off))
	}
}

func (m memory) text(off int64, s string) { try.Get(m.WriteAt([]byte(s), off)) }

func (m memory) clone() memory {
	c := memory{}
	for n, sector := range m {
		c[n] = new(*sector)
	}
	return c
}

// wantUnwritable tries each kind of change, and checks that none touched the disk.
func wantUnwritable(t *testing.T, dev memory, message string) {
	t.Helper()
	before, f := dev.clone(), try.Get(Open(dev))
	for _, err := range []error{f.WriteFile("new", nil, plain), f.Mkdir("new", open), f.Mknod("new", true, 0, 0, plain), f.Remove("file")} {
		try.Fails(t, err, message)
	}
	try.Do(f.Flush())
	if !maps.EqualFunc(before, dev, func(a, b *[sectorSize]byte) bool { return *a == *b }) {
		t.Error("the disk changed")
	}
}

const in1985 = 0x1D000000

// relative lays out 300 blocks in V7's way, with /file holding text, and with
// these fields in the super-block.
func relative(dev memory, start, superAt, block int64, super longs, text string) {
	dev.poke(start+superAt, longs{0: 4, 4: 300})
	dev.poke(start+superAt, super)
	dev.poke(start+2*block, longs{64: 2<<16 | 0o40755, 72: 48, 76: 4, 128: 1<<16 | 0o100644, 136: uint32(len(text)), 140: 5})
	for i, e := range []string{"\x02\x00.", "\x02\x00..", "\x03\x00file"} {
		dev.text(start+4*block+16*int64(i), e)
	}
	dev.text(start+5*block, text)
}

// The offsets are those of each system's filsys.h on a VAX.
var (
	superV8       = longs{216: in1985, 220: 294, 224: 3<<16 | 29, 228: 500, 248: 2, 256: 6}
	superV8BitMap = longs{216: in1985, 220: 294, 224: 125, 248: 1, 252: 0xFFFFFFFC}
)

func TestRelativesOfV7AreToldApart(t *testing.T) {
	for name, c := range map[string]struct {
		format         Format
		superAt, block int64
		super          longs
		refusal        string
	}{
		"32V":               {V7, 512, 512, longs{8: 2, 16: 6, 420: in1985, 424: 294, 428: 3<<16 | 13, 432: 500}, ""},
		"32V, no totals":    {V7, 512, 512, longs{8: 2, 16: 6, 420: in1985}, ""},
		"4.1BSD":            {BSD41, 1024, 1024, longs{8: 2, 16: 6, 932: in1985, 936: 294}, ""},
		"4.1BSD, full":      {BSD41, 1024, 1024, longs{932: in1985}, ""},
		"System III":        {SystemIII, 512, 512, longs{8: 2, 16: 6, 420: in1985, 424: 418<<16 | 7, 432: 294}, ""},
		"System V":          {SystemV, 512, 512, longs{8: 2, 16: 6, 420: in1985, 504: 0xFD187E20, 508: 1}, "System V file"},
		"System V, 1 KB":    {SystemV, 512, 1024, longs{8: 2, 16: 6, 420: in1985, 504: 0xFD187E20, 508: 2}, "System V file"},
		"V8":                {V8, 1024, 1024, superV8, ""},
		"V8, cached inodes": {V8, 1024, 1024, longs{8: 4<<16 | 1, 216: in1985, 248: 1}, ""},
		"V8, no date":       {V8, 1024, 1024, longs{248: 2, 256: 6}, ""},
		"V8, bit map":       {V8BitMap, 4096, 4096, superV8BitMap, ""},
		"unknown":           {BSD41, 1024, 1024, longs{8: 2, 16: 6, 420: in1985}, "is not that of 4.1BSD"},
	} {
		t.Run(name, func(t *testing.T) {
			dev := memory{}
			relative(dev, 0, c.superAt, c.block, c.super, "text")
			f := try.Get(Open(dev))
			if got := try.Get(fs.ReadFile(f, "file")); f.Format() != c.format || string(got) != "text" {
				t.Errorf("read %q from %v", got, f.Format())
			}
			if u := try.Get(f.Usage()); u.Free != 294*c.block {
				t.Errorf("got %+v", u)
			}
			if c.refusal != "" {
				wantUnwritable(t, dev, c.refusal)
				return
			}
			try.Do(f.WriteFile("new", []byte("x"), plain))
			try.Do(f.Flush())
			if c.format == V7 || c.format == BSD41 {
				audit(t, dev)
			}
			if got := try.Get(Open(dev)).Format(); got != c.format {
				t.Errorf("once written, it is %v", got)
			}
		})
	}
}

func TestV8MountsItsOwnPartitions(t *testing.T) {
	for _, c := range []struct {
		drive *disk.Type
		fstab string
		usr   int64
	}{
		{disk.RA81, "/dev/ra00:/:rw:1:1\n/dev/ra02:/usr:rw:1:3\n/dev/ra13:/usr1:rw:1:4\n", 30720},
		{disk.RP06, "/dev/rp0a:/:rw:1:1\n/dev/rp0g:/usr:rw:1:2\n", 118 * 418},
	} {
		dev := memory{}
		relative(dev, 0, 1024, 1024, superV8, c.fstab)
		relative(dev, c.usr*sectorSize, 4096, 4096, superV8BitMap, "in usr")
		// The root serves as /etc too, and /file as /etc/fstab. Inode 4 is an empty /usr.
		dev.poke(2048, longs{72: 96, 192: 2<<16 | 0o40755})
		for i, e := range []string{"\x02\x00etc", "\x03\x00fstab", "\x04\x00usr"} {
			dev.text(4096+48+16*int64(i), e)
		}
		if got := try.Get(fs.ReadFile(try.Get(Disk{dev, disk.Types{c.drive}}.Tree()), "usr/file")); string(got) != "in usr" {
			t.Errorf("read %q from an %v", got, c.drive)
		}
	}
}

// The offsets are those of 4.4BSD's fs.h, dinode.h and dir.h.
func TestReads44BSD(t *testing.T) {
	dev := memory{}
	const inodes, root = 32 << 10, 544 << 10
	dev.poke(ffsSuperAt, longs{
		8: 16, 12: 24, 16: 32, 20: 536, 28: ^uint32(0), 36: 4096, 44: 1, 48: 8192, 52: 1024, 152: 536, 156: 1024, 160: 2048,
		184: 4032, 188: 4096, 1320: 60, 1324: 2, 1356: 1, 1372: 0x011954,
	})
	dev.poke(inodes+2*128, longs{0: 2<<16 | 0o40755, 8: 512, 40: 544})
	dev.poke(inodes+3*128, longs{0: 1<<16 | 0o100644, 8: 4, 12: 1, 40: 552, 112: 100000, 116: 70000})
	dev.poke(inodes+4*128, longs{0: 1<<16 | 0o120777, 8: 4})
	dev.text(inodes+4*128+40, "file")
	dev.poke(inodes+4000*128, longs{0: 1<<16 | 0o10600})
	dev.text(root, "\x02\x00\x00\x00\x0C\x00\x04\x01.\x00\x00\x00"+"\x03\x00\x00\x00\x10\x00\x08\x04file\x00\x00\x00\x00"+
		"\x01\x00\x00\x00\x0C\x00\x0E\x03out\x00"+"\x04\x00\x00\x00\x0C\x00\x0A\x02é\x00\x00"+"\xA0\x0F\x00\x00\xCC\x01\x01\x04pipe")
	dev.text(552<<10, "text")

	f := try.Get(Open(dev))
	var got []string
	for _, info := range try.Get(f.List(try.Get(f.Lookup("/", true)))) {
		got = append(got, info.Long(info.Name()))
	}
	want := `-rw-r--r--   1 100000 70000 4294967300 1970-01-01 00:00 file
prw-------   1    0    0         0 1970-01-01 00:00 pipe
lrwxrwxrwx   1    0    0         4 1970-01-01 00:00 é -> file`
	if got := strings.Join(got, "\n"); got != want {
		t.Errorf("got\n%s", got)
	}
	start := make([]byte, 4)
	try.Get(try.Get(try.Get(f.Lookup("é", true)).Contents()).ReadAt(start, 0))
	if u := try.Get(f.Usage()); string(start) != "text" || u.Files != 4 || u.Free != (4096-536-1-1-8)<<10 {
		t.Errorf("read %q, and it has %+v", start, u)
	}
}

func TestUnreadFormatsAreNamed(t *testing.T) {
	for want, content := range map[string]longs{"UFS2": {65536 + 1372: 0x19540119}, "big-endian": {8192 + 1372: 0x54190100}} {
		dev := memory{}
		dev.poke(0, content)
		_, err := Open(dev)
		try.Fails(t, err, want)
	}
}

func TestNamesThatTheGuestCannotHold(t *testing.T) {
	f, dev := blank(FFS, 4000)
	for _, name := range []string{"café.txt", "caf\xE9"} {
		for _, err := range []error{f.WriteFile(name, nil, plain), f.MkdirAll(name+"/d", open), f.Mknod(name, true, 0, 0, plain), f.Symlink("a", name, open), f.Symlink(name, "a", open)} {
			try.Fails(t, err, "ASCII")
		}
	}
	// A path is as long as fsck sees it, however it was reached.
	deep := strings.Repeat("/"+strings.Repeat("d", 249), 4)
	try.Do(f.MkdirAll(deep, open))
	try.Do(f.Symlink(deep, "short", open))
	try.Fails(t, f.WriteFile("short/"+strings.Repeat("f", 21), nil, plain), "1022 bytes")

	// One that is already there can be removed.
	try.Do(f.WriteFile("cafe", nil, plain))
	try.Do(f.Flush())
	for _, sector := range dev {
		copy(sector[:], bytes.ReplaceAll(sector[:], []byte("cafe"), []byte("caf\xE9")))
	}
	f = try.Get(Open(dev))
	try.Do(f.Remove("caf\xE9"))
	try.Do(f.Flush())
	audit(t, dev)
}

func TestDamageCostsOnlyWhatIsDamaged(t *testing.T) {
	f, dev := blank(FFS, 4000)
	try.Do(f.Mkdir("dir", open))
	long := "dir/" + strings.Repeat("n", 250)
	for _, name := range []string{"bad", "freed", "good", long + "1", long + "2"} {
		try.Do(f.WriteFile(name, []byte("new"), plain))
	}
	try.Do(f.Flush())
	at := func(name string) int64 { return f.root.inodeOffset(try.Get(f.Lookup(name, true)).number) }
	dev.poke(0, longs{at("bad") + 40: 1 << 30, at("freed"): 0, f.root.offset(try.Get(f.Lookup("dir", true)).addr[0]) + 4: 1})

	f, out := try.Get(Open(dev)), t.TempDir()
	try.Do(os.WriteFile(filepath.Join(out, "bad"), []byte("old"), 0o666))
	_, err := Get(f, []string{"/"}, out, force)
	try.Fails(t, err, "is free (and 2 more)")
	for name, want := range map[string]string{"bad": "old", "good": "new", long + "2": "new"} {
		if got, err := os.ReadFile(filepath.Join(out, name)); string(got) != want {
			t.Errorf("%.9s holds %q (%v)", name, got, err)
		}
	}
	if left := try.Get(os.ReadDir(out)); len(left) != 3 {
		t.Errorf("the folder holds %v", left)
	}
	dev.poke(0, longs{at("bad") + 40: 0})
	try.Fails(t, f.Remove(long+"2"), "a malformed entry")
	try.Fails(t, f.Remove("dir"), "a malformed entry")
}

func TestUnreadablePartitionLeavesTheRoot(t *testing.T) {
	f, dev := blank(FFS, 4000)
	try.Do(f.MkdirAll("etc", open))
	try.Do(f.MkdirAll("usr", open))
	try.Do(f.WriteFile("etc/fstab", []byte("/dev/hp0g:/usr:rw:1:2\n"), plain))
	try.Do(f.Flush())
	dev.poke(49324*sectorSize+ffsSuperAt, longs{fsMagic: ffsMagic})
	f = try.Get(Disk{dev, disk.Types{disk.RP06}}.Tree())
	try.Get(fs.ReadFile(f, "etc/fstab"))
	try.Fails(t, f.WriteFile("usr/hidden", nil, plain), "partition g: damaged")
}

func TestGetDoesNotReplaceItsOwnCopy(t *testing.T) {
	f, _ := blank(V7, 400)
	for _, dir := range []string{"a", "b"} {
		try.Do(f.Mkdir(dir, open))
		try.Do(f.WriteFile(dir+"/x", []byte(dir), plain))
	}
	_, err := Get(f, []string{"a/x", "b/x"}, t.TempDir(), force)
	try.Fails(t, err, "two of the files would have this name")
}

func TestUltrixPlacesItsOwnPartitions(t *testing.T) {
	dev := memory{}
	try.Do(Mkfs(dev, MkfsOptions{Start: 777, Sectors: 100}))
	dev.poke(16384-72, longs{0: 0x032957, 4: 1, 56: 100, 60: 777})
	if f := try.Get(Disk{dev, disk.Types{disk.RA81}}.Partition("g")); f.Start() != 777 {
		t.Errorf("partition g starts at %d", f.Start())
	}
}

// The copying of package fscopy is tested here, where a test can damage a file
// system. That package imports this one, so fscopy_test.go sets these.
var (
	Get func(f *FS, sources []string, dest string, mayReplace func(string) error) (int, error)
	Put func(f *FS, sources []string, dest string) error
)

func keep(string) error  { return errors.New("already exists") }
func force(string) error { return nil }
