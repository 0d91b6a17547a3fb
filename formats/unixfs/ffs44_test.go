package unixfs

import (
	"bytes"
	"io/fs"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/vax11/vax11/formats/disk"
	"github.com/vax11/vax11/internal/testkit/guesttest"
	"github.com/vax11/vax11/internal/testkit/try"
)

// Where newNetBSD puts things, in bytes. The offsets within them are those of NetBSD's fs.h, dinode.h and dir.h.
const netBSDGroup, netBSDInodes = 24 << 10, 32 << 10

// newNetBSD lays out one group of 64 blocks of 8 KB, as NetBSD's newfs would. Its data start at block 5.
func newNetBSD(dev memory, start int64, changes longs) {
	dev.poke(start+ffsSuperAt, longs{
		8: 16, 12: 24, 16: 32, 20: 40, 28: ^uint32(0), 36: 512, 44: 1, 48: 8192, 52: 1024, 152: 40, 156: 1024, 160: 1024,
		168: 1024, 172: 1024, 184: 64, 188: 512, 208: 0x80000100, 1316: 4, 1320: 60, 1324: 2, 1356: 1, 1360: 1, 1372: 0x011954,
	})
	dev.poke(start+netBSDGroup, longs{4: 0x090255, 84: 168, 88: 172, 92: 174, 96: 182, 100: 272, 104: 244, 108: 264})
	v := try.Get(openAt(dev, start, maxSize)).root
	try.Do(v.prepareToWrite())
	try.Get(v.newDirectory(rootInode, open))
	try.Do(v.flush())
	dev.poke(start+ffsSuperAt, changes)
}

func (m memory) want(t *testing.T, what string, off int64, want string) {
	t.Helper()
	got := make([]byte, len(want))
	if try.Get(m.ReadAt(got, off)); string(got) != want {
		t.Errorf("%s:\ngot  %q\nwant %q", what, got, want)
	}
}

func asLongs(values ...uint32) string {
	b := make([]byte, 4*len(values))
	putLongs(b, values...)
	return string(b)
}

func TestWrites44BSD(t *testing.T) {
	dev := memory{}
	newNetBSD(dev, 0, nil)
	f := try.Get(Open(dev))
	short, long := strings.Repeat("é", 29)+"s", strings.Repeat("l", 60)
	try.Do(f.WriteFile("gap", make([]byte, 2*8192), plain)) // inode 3, in blocks 6 and 7
	try.Do(f.WriteFile("é", make([]byte, 8192), Attr{Perm: 0o644, UID: 100000, GID: 70000}))
	try.Do(f.Symlink(long, "short", open))
	try.Do(f.Symlink(short, "short", open))
	try.Do(f.Symlink(long, "long", open))
	try.Do(f.Mknod("tty", false, 1, 2, plain))
	dev.poke(netBSDInodes+3*128, longs{100: 2}) // chflags uchg
	try.Do(f.Remove("gap"))
	try.Do(f.Flush())

	dev.want(t, "the root's entries", f.root.offset(try.Get(f.Lookup("/", true)).addr[0]),
		"\x02\x00\x00\x00\x0C\x00\x04\x01.\x00\x00\x00"+"\x02\x00\x00\x00\x0C\x00\x04\x02..\x00\x00"+"\x04\x00\x00\x00\x0C\x00\x08\x02é\x00\x00"+
			"\x05\x00\x00\x00\x10\x00\x0A\x05short\x00\x00\x00"+"\x06\x00\x00\x00\x10\x00\x0A\x04long\x00\x00\x00\x00"+"\x07\x00\x00\x00\xBC\x01\x02\x03tty\x00")
	dev.want(t, "a freed inode", netBSDInodes+3*128, string(make([]byte, 128)))
	dev.want(t, "the old owner's place", netBSDInodes+4*128+4, asLongs(0))
	dev.want(t, "the owner", netBSDInodes+4*128+112, asLongs(100000, 70000))
	dev.want(t, "a short link, with no flags or blocks", netBSDInodes+5*128+40, short+"\x00"+asLongs(0, 0))
	dev.want(t, "a long link's sectors", netBSDInodes+6*128+104, asLongs(2))
	// Blocks 6 and 7 are one run, and 9 to 63 are another.
	dev.want(t, "the clusters", netBSDGroup+248, asLongs(0, 1, 0, 1)+"\xC0\xFE\xFF\xFF\xFF\xFF\xFF\xFF")
	dev.want(t, "the end of the map of fragments", netBSDGroup+244, "\xFF\xFF")
	dev.want(t, "the old totals", ffsSuperAt+192, asLongs(1, 57, 57, 5))
	dev.want(t, "the new totals", ffsSuperAt+1008, asLongs(1, 0, 57, 0, 57, 0, 5, 0))
	dev.want(t, "the clean flag", ffsSuperAt+209, "\x01")

	f = try.Get(Open(dev))
	for name, want := range map[string]string{"short": short, "long": long} {
		if got := try.Get(try.Get(f.Lookup(name, false)).Target()); got != want {
			t.Errorf("%s leads to %q", name, got)
		}
	}
	older, _ := blank(FFS, 4000)
	try.Fails(t, older.WriteFile("file", nil, Attr{UID: 65536}), "go up to 65535")
}

func TestAWhiteoutIsKept(t *testing.T) {
	dev := memory{}
	newNetBSD(dev, 0, nil)
	f := try.Get(Open(dev))
	const out = "\x01\x00\x00\x00\x0C\x00\x0E\x03out\x00"
	dev.text(f.root.offset(try.Get(f.Lookup("/", true)).addr[0])+16, "\x0C\x00\x04\x02..\x00\x00"+out+"\x00\x00\x00\x00\xDC\x01")
	try.Do(f.WriteFile("new", nil, plain))
	try.Do(f.Flush())
	dev.want(t, "the whiteout", f.root.offset(try.Get(f.Lookup("/", true)).addr[0])+24, out)
	if list := try.Get(fs.ReadDir(f, ".")); len(list) != 1 {
		t.Errorf("the root holds %v", list)
	}
}

func TestWhatOnlyNetBSDCanChange(t *testing.T) {
	for want, super := range map[string]longs{
		"its journal": {1312: 0x100, 208: 0x80000000}, "quotas": {1312: 0x200}, "a snapshot": {1116: 4}, "no room for its maps": {1316: 1 << 30},
	} {
		dev := memory{}
		newNetBSD(dev, 0, super)
		wantUnwritable(t, dev, want)
	}
	dev := memory{}
	newNetBSD(dev, 0, longs{1312: 0x100}) // its journal is empty, since it was unmounted
	try.Do(try.Get(Open(dev)).WriteFile("file", nil, plain))
}

func TestALabelPlacesTheRootAndSixteenPartitions(t *testing.T) {
	for _, fstab := range []string{"/dev/ra0a / ffs rw 1 1\n/dev/ra0p /usr ffs rw 1 2\n", "0123456789abcdef.a / ffs rw 1 1\n0123456789abcdef.p /usr ffs rw,nodev 1 2\n"} {
		dev := memory{}
		dev.poke(64, longs{0: 0x82564557, 136: 16 << 16, 148: 1024, 152: 16, 148 + 15*16: 1024, 152 + 15*16: 5000})
		newNetBSD(dev, 16*sectorSize, nil)
		newNetBSD(dev, 5000*sectorSize, nil)
		root, d := try.Get(Open(dev)), Disk{dev, disk.Types{disk.RA81}}
		try.Do(root.Mkdir("usr", open))
		try.Do(root.Mkdir("etc", open))
		try.Do(root.WriteFile("etc/fstab", []byte(fstab), plain))
		try.Do(root.Flush())
		tree := try.Get(d.Tree())
		try.Do(tree.WriteFile("usr/file", nil, plain))
		try.Do(tree.Flush())
		try.Get(try.Get(d.Partition("p")).Lookup("file", true))

		try.Do(d.Stamps().SetRoot(time.Unix(in1985, 0), 0))
		dev.want(t, "the old time", 16*sectorSize+ffsSuperAt+32, asLongs(in1985))
		dev.want(t, "the new time", 16*sectorSize+ffsSuperAt+1072, asLongs(in1985, 0))
	}
}

// Our maps and totals, worked out from the inodes, are those that NetBSD made.
func TestRealNetBSDDisk(t *testing.T) {
	file := try.Get(os.Open(guesttest.Need(t, "VAX11_GUESTS", "netbsd.dsk")))
	defer func() { try.Do(file.Close()) }()
	changes := memory{}
	f := try.Get(Disk{recorder{file, changes}, disk.Types{disk.RA81}}.Tree())
	try.Get(fs.Stat(f, "usr/bin/login"))
	try.Do(f.root.prepareToWrite())
	try.Do(f.Flush())
	l := f.root.layout.(*ffs)
	for group := range l.groups {
		want, off, err := l.readGroup(f.root, group)
		try.Do(err)
		got, at := make([]byte, len(want)), l.tables(want)
		try.Get(changes.ReadAt(got, f.root.start+off))
		// NetBSD no longer keeps the tables of rotational positions, which lie between.
		if !bytes.Equal(got[:at.byCylinder], want[:at.byCylinder]) || !bytes.Equal(got[at.inodeMap:], want[at.inodeMap:]) {
			t.Errorf("group %d differs", group)
		}
	}
}

// recorder keeps what is written to a file apart from it.
type recorder struct {
	*os.File
	changes memory
}

func (r recorder) WriteAt(p []byte, off int64) (int, error) { return r.changes.WriteAt(p, off) }
