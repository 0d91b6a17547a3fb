package unixfs

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/vax11/vax11/formats/disk"
	"github.com/vax11/vax11/internal/testkit/try"
)

// memory is a sparse disk.
type memory map[int64]*[sectorSize]byte

func (m memory) ReadAt(p []byte, off int64) (int, error) {
	clear(p)
	for done := 0; done < len(p); done += sectorSize - int((off+int64(done))%sectorSize) {
		if at := off + int64(done); m[at/sectorSize] != nil {
			copy(p[done:], m[at/sectorSize][at%sectorSize:])
		}
	}
	return len(p), nil
}

func (m memory) WriteAt(p []byte, off int64) (int, error) {
	for done := 0; done < len(p); {
		at := off + int64(done)
		if m[at/sectorSize] == nil {
			m[at/sectorSize] = new([sectorSize]byte)
		}
		done += copy(m[at/sectorSize][at%sectorSize:], p[done:])
	}
	return len(p), nil
}

var (
	formats = []Format{V7, BSD41, FFS}
	plain   = Attr{Perm: 0o644, Time: time.Date(1979, 6, 1, 12, 0, 0, 0, time.UTC)}
	open    = Attr{Perm: 0o755, Time: plain.Time}
)

// blank returns an empty file system of about that many sectors.
func blank(format Format, sectors int64) (*FS, memory) {
	dev := memory{}
	if format == FFS {
		newfs(dev, uint32(sectors))
	} else {
		try.Do(Mkfs(dev, MkfsOptions{Format: format, Sectors: sectors}))
	}
	return try.Get(Open(dev)), dev
}

// newfs lays out a 4096/512 fast file system for an RP06, 4 cylinders to a group.
func newfs(dev memory, sectors uint32) {
	const perGroup = 4 * 418
	groups := sectors / perGroup
	super := make([]byte, ffsSuperSize)
	for off, value := range map[int]uint32{
		8: 32, 12: 48, 16: 56, 20: 88, 24: 0, 28: ^uint32(31), 36: groups * perGroup, 44: groups, 48: 4096, 52: 512,
		152: 88, 156: 1024, 160: 1536, 164: 19, 168: 22, 172: 418, 184: 128, 188: perGroup, fsMagic: ffsMagic,
	} {
		le.PutUint32(super[off:], value)
	}
	try.Get(dev.WriteAt(super, ffsSuperAt))
	for group := range int64(groups) {
		try.Get(dev.WriteAt(le.AppendUint32(nil, cgMagicValue), (group*perGroup+48)*sectorSize+cgMagic))
	}
	v := try.Get(Open(dev)).root
	try.Do(v.prepareToWrite())
	try.Get(v.newDirectory(rootInode, open))
	try.Do(v.flush())
}

func random(rng *rand.Rand, n int) []byte {
	b := make([]byte, n)
	var seed [32]byte
	le.PutUint64(seed[:], rng.Uint64())
	try.Get(rand.NewChaCha8(seed).Read(b))
	return b
}

// audit checks link counts against names and, for V7, follows the free list as
// the kernel's alloc does.
func audit(t *testing.T, dev memory) {
	t.Helper()
	f := try.Get(Open(dev))
	names := map[uint32]int{}
	try.Do(f.Walk(try.Get(f.Lookup("/", true)), func(_ string, info *Info) error {
		if info.IsDir() {
			for _, e := range try.Get(info.directory()).entries {
				names[e.inode]++
			}
		}
		return nil
	}))
	for n, count := range names {
		if in := try.Get(f.root.readInode(n)); int(in.links) != count {
			t.Errorf("inode %d has %d links and %d names", n, in.links, count)
		}
	}
	usage := try.Get(f.Usage())
	if usage.Files != len(names) {
		t.Errorf("%d inodes are in use and %d have names", usage.Files, len(names))
	}
	if f.Format() == FFS {
		return
	}
	used, free := try.Get(f.root.scanInodes()).used, int64(0)
	block := make([]byte, f.root.blockSize)
	try.Get(dev.ReadAt(block, f.root.blockSize))
	count, list := int(le.Uint16(block[8:])), block[12:]
	for {
		count--
		addr := le.Uint32(list[4*count:])
		if addr == 0 {
			break
		}
		if used[addr] {
			t.Fatalf("block %d is on the free list and in use", addr)
		}
		used[addr], free = true, free+f.root.blockSize
		if count == 0 {
			try.Get(dev.ReadAt(block, f.root.offset(addr)))
			count, list = int(le.Uint32(block)), block[4:]
		}
	}
	if free != usage.Free {
		t.Errorf("the free list holds %d bytes, want %d", free, usage.Free)
	}
}

func TestRandomChangesAgreeWithAMap(t *testing.T) {
	for _, format := range formats {
		t.Run(format.String(), func(t *testing.T) {
			rng := rand.New(rand.NewPCG(11, 780))
			f, dev := blank(format, 40000)
			empty := try.Get(f.Usage())
			want := map[string][]byte{}
			for step := range 600 {
				dir := fmt.Sprintf("top/d%d", rng.IntN(3))
				name := fmt.Sprintf("%s/fourteen-%05d", dir, rng.IntN(40))
				if _, exists := want[name]; exists && rng.IntN(3) == 0 {
					try.Do(f.Remove(name))
					delete(want, name)
				} else {
					want[name] = random(rng, rng.IntN(1<<rng.IntN(18)))
					try.Do(f.MkdirAll(dir, open))
					try.Do(f.WriteFile(name, want[name], plain))
				}
				if step%100 == 99 {
					try.Do(f.Flush())
					audit(t, dev)
					f = try.Get(Open(dev))
				}
			}
			for name, data := range want {
				if !bytes.Equal(try.Get(fs.ReadFile(f, name)), data) {
					t.Errorf("%s differs", name)
				}
			}
			try.Do(f.RemoveAll("top"))
			try.Do(f.Flush())
			audit(t, dev)
			if got := try.Get(try.Get(Open(dev)).Usage()); got != empty {
				t.Errorf("emptied, it has %+v, and new it had %+v", got, empty)
			}
		})
	}
}

func TestEveryDepthOfIndirection(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for format, sizes := range map[Format][]int{
		V7:    {10 * 512, 10*512 + 1, 138 * 512, 138*512 + 1, (138+128*128)*512 + 1},
		BSD41: {10*1024 + 1, 266*1024 + 1},
		FFS:   {0, 513, 12*4096 - 512, 12*4096 + 1, 1036*4096 + 1},
	} {
		f, dev := blank(format, 20000)
		for _, size := range sizes {
			data := random(rng, size)
			try.Do(f.WriteFile("f", data, plain))
			try.Do(f.Flush())
			if !bytes.Equal(try.Get(fs.ReadFile(try.Get(Open(dev)), "f")), data) {
				t.Errorf("%v: %d bytes came back changed", format, size)
			}
		}
		audit(t, dev)
	}
}

func TestIsAnFS(t *testing.T) {
	for _, format := range formats {
		f, _ := blank(format, 4000)
		try.Do(f.MkdirAll("/usr/bin", open))
		want := map[string][]byte{"unix": bytes.Repeat([]byte("vax"), 3000), "usr/bin/empty": nil}
		for name, data := range want {
			try.Do(f.WriteFile(name, data, plain))
		}
		if err := fstest.TestFS(f, slices.Collect(maps.Keys(want))...); err != nil {
			t.Errorf("%v: %v", format, err)
		}
	}
}

// The offsets are those of 32V's filsys.h and ino.h on a VAX.
func TestMkfsLaysOutWhat32VReads(t *testing.T) {
	dev := memory{}
	try.Do(Mkfs(dev, MkfsOptions{Sectors: 9614, Inodes: 800, Boot: []byte{0, 0, 0xD0}, Time: time.Unix(0x11223344, 0)}))
	super, root := dev[1][:], dev[2][64:]
	got := []uint32{uint32(dev[0][2]), uint32(le.Uint16(super)), le.Uint32(super[4:]), le.Uint32(super[420:]), le.Uint32(super[424:]),
		uint32(le.Uint16(super[428:])), uint32(le.Uint16(root)), le.Uint32(root[8:]), le.Uint32(root[12:])}
	want := []uint32{0xD0, 102, 9614, 0x11223344, 9614 - 103, 798, 0o40755, 32, 102}
	if !slices.Equal(got, want) {
		t.Errorf("got %d, want %d", got, want)
	}
	audit(t, dev)
}

func TestRefusedChanges(t *testing.T) {
	f, _ := blank(V7, 200)
	try.Do(f.MkdirAll("a/b", open))
	try.Do(f.Mknod("null", false, 3, 2, plain))
	try.Fails(t, f.WriteFile("fifteen-letters", nil, plain), "at most 14 bytes")
	try.Fails(t, f.WriteFile("a", nil, plain), "is a directory")
	try.Fails(t, f.WriteFile("null", nil, plain), "another kind of file")
	try.Fails(t, f.WriteFile("null/x", nil, plain), "not a directory")
	try.Fails(t, f.WriteFile("b/x", nil, plain), "does not exist")
	try.Fails(t, f.Symlink("a", "link", plain), "no symbolic links")
	try.Fails(t, f.Remove("a"), "not empty")
	try.Fails(t, f.Remove("a/.."), "not a name")
	try.Fails(t, f.WriteFile("big", make([]byte, 200*512), plain), "no space left")
	var err error
	for i := 0; err == nil; i++ {
		err = f.WriteFile(fmt.Sprint(i), nil, plain)
	}
	try.Fails(t, err, "no inodes left")
}

func TestSymbolicLinks(t *testing.T) {
	f, _ := blank(FFS, 4000)
	try.Do(f.MkdirAll("usr/src/sys", open))
	try.Do(f.WriteFile("usr/src/README", []byte("read me"), plain))
	for name, target := range map[string]string{"sys": "usr/src/sys", "usr/abs": "/sys/../README", "usr/up": "../../../usr/abs", "loop": "loop"} {
		try.Do(f.Symlink(target, name, open))
	}
	if got := try.Get(fs.ReadFile(f, "usr/up")); string(got) != "read me" {
		t.Errorf("read %q", got)
	}
	_, err := f.Open("loop")
	try.Fails(t, err, "too many levels")
}

// A guest that crashed leaves a free list that still offers blocks it had given out.
func TestStaleFreeListIsNotTrusted(t *testing.T) {
	f, dev := blank(V7, 400)
	stale := *dev[1]
	old := bytes.Repeat([]byte{'o'}, 5000)
	try.Do(f.WriteFile("old", old, plain))
	try.Do(f.Flush())
	*dev[1] = stale

	f = try.Get(Open(dev))
	try.Do(f.WriteFile("new", make([]byte, 100000), plain))
	try.Do(f.Flush())
	if !bytes.Equal(try.Get(fs.ReadFile(f, "old")), old) {
		t.Error("the old file was written over")
	}
	audit(t, dev)
}

func TestBlockUsedTwiceStopsChanges(t *testing.T) {
	f, dev := blank(V7, 400)
	try.Do(f.WriteFile("a", []byte("a"), plain))
	try.Do(f.WriteFile("b", []byte("b"), plain))
	try.Do(f.Flush())
	b := try.Get(f.Lookup("b", true))
	b.addr = try.Get(f.Lookup("a", true)).addr
	try.Do(f.root.writeInode(b.inode))
	try.Fails(t, try.Get(Open(dev)).WriteFile("c", nil, plain), "used twice")
}

func TestAbsurdGroupSize(t *testing.T) {
	for _, size := range []uint32{0, 1 << 31} {
		_, dev := blank(FFS, 4000)
		try.Get(dev.WriteAt(le.AppendUint32(nil, size), ffsSuperAt+160))
		if got := (Disk{dev, disk.Types{disk.RP06}}).Stamps(); len(got.groups) != 0 {
			t.Errorf("stamps were read from %d groups", len(got.groups))
		}
		try.Fails(t, try.Get(Open(dev)).Mkdir("d", open), "a cylinder group has the size")
	}
}

func TestPartitionsFollowTheGuestsTables(t *testing.T) {
	dev := memory{}
	pack := Disk{dev, disk.Types{disk.RP06}}
	try.Do(pack.Mkfs("a", MkfsOptions{}, false))
	try.Do(pack.Mkfs("h", MkfsOptions{Sectors: 2000}, false))
	try.Fails(t, pack.Mkfs("c", MkfsOptions{}, false), "would destroy the V7/32V file system at sector 18392")
	try.Fails(t, pack.Mkfs("e", MkfsOptions{}, false), "no partition e")
	try.Fails(t, pack.Mkfs("b", MkfsOptions{Sectors: 8779}, false), "has 8778 sectors")
	try.Get(dev.WriteAt([]byte{1}, 23*418*sectorSize))
	try.Fails(t, pack.Mkfs("b", MkfsOptions{}, false), "holds data")

	root := try.Get(pack.Partition("a"))
	try.Do(root.MkdirAll("etc", open))
	try.Do(root.MkdirAll("usr", open))
	try.Do(root.WriteFile("etc/rc", []byte(": /etc/mount /dev/rp0g /etc\n/etc/mount /dev/rp1h /etc\n/etc/mount /dev/rp0h /usr\n"), plain))
	try.Do(root.Flush())
	tree := try.Get(pack.Tree())
	try.Do(tree.WriteFile("/usr/../usr/mounted", []byte("x"), plain))
	try.Fails(t, tree.Remove("/usr"), "mounted on it")
	try.Do(tree.Flush())
	for _, name := range []string{"h", "H", "18392"} {
		if _, err := fs.Stat(try.Get(pack.Partition(name)), "mounted"); err != nil {
			t.Errorf("partition %s: %v", name, err)
		}
	}
	_, err := pack.Partition("z")
	try.Fails(t, err, "a letter from a to h")
}

func TestDiskLabelPlacesPartitions(t *testing.T) {
	dev := memory{}
	try.Do(Mkfs(dev, MkfsOptions{Start: 777, Sectors: 100}))
	label := make([]byte, 200)
	le.PutUint32(label, 0x82564557)
	le.PutUint16(label[138:], 2)
	putLongs(label[148+16:], 100, 777)
	try.Get(dev.WriteAt(label, 64))
	if f := try.Get(Disk{dev, disk.Types{disk.RA81}}.Partition("b")); f.Start() != 777 {
		t.Errorf("partition b starts at %d", f.Start())
	}
}

func TestLongListing(t *testing.T) {
	f, _ := blank(FFS, 4000)
	try.Do(f.WriteFile("su\x1b[2J", []byte("12345"), Attr{Perm: 0o6751, UID: 3, GID: 10, Time: plain.Time}))
	try.Do(f.Mknod("hp0g", true, 0, 6, plain))
	try.Do(f.Mkdir("tmp", Attr{Perm: 0o1776, Time: plain.Time}))
	var got []string
	for _, info := range try.Get(f.List(try.Get(f.Lookup("/", true)))) {
		got = append(got, info.Long(info.Name()))
	}
	want := []string{
		"brw-r--r--   1    0    0     0,  6 1979-06-01 12:00 hp0g",
		`-rwsr-s--x   1    3   10         5 1979-06-01 12:00 "su\x1b[2J"`,
		"drwxrwxrwT   2    0    0         0 1979-06-01 12:00 tmp",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got\n%s", strings.Join(got, "\n"))
	}
}

func tpArchive(name, data string) []byte {
	b := make([]byte, 4*sectorSize)
	e := b[sectorSize:][:tpEntrySize]
	copy(e, name)
	le.PutUint16(e[38:], uint16(len(data)))
	le.PutUint16(e[44:], 3)
	var sum uint16
	for i := 0; i < tpEntrySize; i += 2 {
		sum -= le.Uint16(e[i:])
	}
	le.PutUint16(e[62:], sum)
	copy(b[3*sectorSize:], data)
	return b
}

func TestTP(t *testing.T) {
	archive := tpArchive("./tdcopy", "program")
	behindBootBlocks := append(bytes.Repeat([]byte{0xD0}, 7*sectorSize), archive...)
	for _, data := range [][]byte{archive, behindBootBlocks} {
		if got := try.Get(fs.ReadFile(try.Get(OpenTP(data)), "tdcopy")); string(got) != "program" {
			t.Errorf("read %q", got)
		}
	}
	_, err := OpenTP(archive[:3*sectorSize])
	try.Fails(t, err, `ends inside "tdcopy"`)
	if _, err := OpenTP(make([]byte, 8192)); !errors.Is(err, ErrNoTP) {
		t.Errorf("zeros gave %v", err)
	}
}

func FuzzTP(f *testing.F) {
	f.Add(tpArchive("boot", "program"))
	f.Fuzz(func(t *testing.T, data []byte) {
		archive, err := OpenTP(data)
		if err != nil {
			return
		}
		_ = fs.WalkDir(archive, ".", func(name string, _ fs.DirEntry, _ error) error {
			if got, _ := fs.ReadFile(archive, name); len(got) > len(data) {
				t.Errorf("%q is longer than its archive", name)
			}
			return nil
		})
	})
}

// FuzzFileSystem damages a small file system, five bytes of input for each word
// changed, and then reads and changes it.
func FuzzFileSystem(f *testing.F) {
	var disks []memory
	for _, format := range formats {
		fsys, dev := blank(format, 3400)
		try.Do(fsys.MkdirAll("etc/sub", open))
		try.Do(fsys.WriteFile("etc/fstab", []byte("/dev/hp0a:/:rw:1:1\n/dev/hp0g:/etc/sub:rw:1:2\n"), plain))
		try.Do(fsys.WriteFile("big", make([]byte, 80000), plain))
		try.Do(fsys.Mknod("null", false, 3, 2, plain))
		_ = fsys.Symlink("etc/sub", "link", open) // where there are any
		try.Do(fsys.Flush())
		maps.DeleteFunc(dev, func(n int64, s *[sectorSize]byte) bool { return *s == [sectorSize]byte{} || n > 400 })
		try.Get(dev.WriteAt(le.AppendUint32(nil, cgMagicValue), (4*418+48)*sectorSize+cgMagic))
		disks = append(disks, dev)
		f.Add(uint8(format), []byte{1, 72, 0, 0xFF, 0x7F})
	}
	f.Fuzz(func(t *testing.T, format uint8, damage []byte) {
		dev := disks[int(format)%len(disks)].clone()
		sectors := slices.Sorted(maps.Keys(dev))
		for ; len(damage) >= 5; damage = damage[5:] {
			at := sectors[int(damage[0])%len(sectors)]*sectorSize + int64(le.Uint16(damage[1:])%sectorSize)
			try.Get(dev.WriteAt(damage[3:5], at))
		}
		exercise(t, dev)
	})
}

func exercise(t *testing.T, dev memory) {
	small := &disk.Type{Blocks: 8000}
	pack := Disk{dev, disk.Types{small}}
	pack.Stamps()
	f, err := pack.Tree()
	if err != nil {
		return
	}
	if top, err := f.Lookup("/", true); err == nil {
		_ = f.Walk(top, func(name string, info *Info) error {
			_ = info.Long(name)
			if r, err := info.Contents(); err == nil {
				_, _ = io.CopyN(io.Discard, r, 1<<17)
				_, _ = r.ReadAt(make([]byte, 1), max(0, info.size-1))
			}
			return nil
		})
	}
	data := bytes.Repeat([]byte("780"), 3000)
	if f.MkdirAll("new/dir", open) != nil || f.WriteFile("new/dir/file", data, plain) != nil || f.RemoveAll("etc") != nil || f.Flush() != nil {
		return
	}
	// Changes that were accepted must not have given any block out twice.
	if f, err := Open(dev); err == nil {
		if _, err := f.Usage(); err != nil {
			t.Errorf("after the changes: %v", err)
		}
	}
}

func TestBSDPartitionsLieOnTheirDrives(t *testing.T) {
	for drive, table := range tablesBSD {
		for i, p := range table {
			if p.start+p.sectors > drive.Blocks && drive != disk.RA80 || i == 0 && p.sectors == 0 {
				t.Errorf("%s: partition %c is %v", drive, 'a'+i, p)
			}
		}
	}
}
