package image

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"hash/crc32"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ulikunitz/xz"

	"github.com/vax11/vax11/formats"
	"github.com/vax11/vax11/formats/disk"
	"github.com/vax11/vax11/formats/snapshot"
	"github.com/vax11/vax11/formats/unixfs"
	"github.com/vax11/vax11/internal/testkit/ods2test"
	"github.com/vax11/vax11/internal/testkit/try"
)

// helloBzip2 is "hello, disk" from bzip2 -9.
const helloBzip2 = "425a683931415926535992ce033d00000211804004066c880020002203269a10030aeb28b4e1f8bb9229c28484967019e8"

func file(t testing.TB, name string, data []byte) string {
	path := filepath.Join(t.TempDir(), name)
	try.Do(os.WriteFile(path, data, 0o666))
	return path
}

// closing closes c when the test ends, if the test has not.
func closing[C io.Closer](t testing.TB, c C) C {
	t.Cleanup(func() { _ = c.Close() })
	return c
}

func load(t testing.TB, path string, opt Options) *Disk {
	return closing(t, try.Get(OpenDisk(path, opt)))
}

func read(d io.ReaderAt, off int64, n int) []byte {
	p := bytes.Repeat([]byte{0xEE}, n)
	try.Get(d.ReadAt(p, off))
	return p
}

func gzipped(data []byte) []byte {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	try.Get(w.Write(data))
	try.Do(w.Close())
	return b.Bytes()
}

func xzed(data []byte) []byte {
	var b bytes.Buffer
	w := try.Get(xz.WriterConfig{DictCap: 4096}.NewWriter(&b))
	try.Get(w.Write(data))
	try.Do(w.Close())
	return b.Bytes()
}

func trailer(driveType string) []byte {
	t := make([]byte, 508)
	copy(t, "simhVAX 11/780")
	copy(t[68:], driveType)
	return binary.BigEndian.AppendUint32(t, crc32.ChecksumIEEE(t))
}

func TestShortImageReadsZerosAndGrows(t *testing.T) {
	path := file(t, "short.dsk", []byte("abc"))
	d := load(t, path, Options{})
	if got := read(d, 1, 5); string(got) != "bc\x00\x00\x00" {
		t.Errorf("read %q", got)
	}
	try.Get(d.WriteAt([]byte("z"), 5))
	if got := try.Get(os.ReadFile(path)); string(got) != "abc\x00\x00z" {
		t.Errorf("the file is %q as soon as the write returns", got)
	}
}

func TestTrailerIsHiddenAndStaysLast(t *testing.T) {
	data := bytes.Repeat([]byte{1}, 512)
	path := file(t, "simh.dsk", slices.Concat(data, trailer("RA81")))
	d := load(t, path, Options{})
	if !allZero(read(d, 512, 512)) || d.Size() != 512 || try.Get(d.Type("")) != disk.RA81 {
		t.Errorf("the trailer shows: size %d", d.Size())
	}
	try.Get(d.WriteAt(data, 1024))
	if want := slices.Concat(data, make([]byte, 512), data, trailer("RA81")); !bytes.Equal(try.Get(os.ReadFile(path)), want) {
		t.Error("the file is wrong after a write past the trailer")
	}

	notOne := trailer("RA81")
	notOne[100]++
	if d := load(t, file(t, "data.dsk", notOne), Options{}); d.Size() != 512 {
		t.Error("a sector with a bad CRC was taken for a trailer")
	}
}

func TestLocking(t *testing.T) {
	path := file(t, "held.dsk", []byte("x"))
	writer := load(t, path, Options{})
	for _, opt := range []Options{{}, {ReadOnly: true}, {Scratch: true}} {
		_, err := OpenDisk(path, opt)
		try.Fails(t, err, "held.dsk: in use")
	}
	try.Fails(t, CreateDiskAs(path, disk.RD51, Raw, true), "held.dsk: in use")
	try.Do(writer.Close())

	try.Do(errors.Join(CheckOutput(path), CheckOutput(path+".new")))
	load(t, path, Options{ReadOnly: true})
	load(t, path, Options{Scratch: true})
	try.Fails(t, CheckOutput(path), "held.dsk: in use")
	_, err := EditDisk(path, Options{})
	try.Fails(t, err, "held.dsk: in use")
}

func TestMissingFilesAndFolders(t *testing.T) {
	dir := t.TempDir()
	_, err := OpenDisk(filepath.Join(dir, "missing"), Options{})
	if !errors.Is(err, fs.ErrNotExist) || len(try.Get(os.ReadDir(dir))) > 0 {
		t.Errorf("a missing disk gave %v", err)
	}
	_, err = OpenDisk(dir, Options{})
	try.Fails(t, err, "is a folder")
}

func TestScratchAgreesWithASliceAndChangesNothing(t *testing.T) {
	rng := rand.New(rand.NewPCG(7, 80))
	original := bytes.Repeat([]byte("0123456"), 5000)
	path := file(t, "d.dsk", original)
	if _, err := load(t, path, Options{ReadOnly: true}).WriteAt([]byte{1}, 0); !errors.Is(err, disk.ErrWriteLocked) {
		t.Errorf("a write to a locked disk gave %v", err)
	}
	d := load(t, path, Options{Scratch: true})
	want := append(slices.Clone(original), make([]byte, 100000)...)
	for i := range 300 {
		off, n := rng.IntN(100000), rng.IntN(3*disk.PageSize)
		if !bytes.Equal(read(d, int64(off), n), want[off:][:n]) {
			t.Fatalf("step %d: %d bytes at %d differ", i, n, off)
		}
		if i%10 == 0 {
			p := bytes.Repeat([]byte{byte(i)}, n)
			try.Get(d.WriteAt(p, int64(off)))
			copy(want[off:], p)
		}
	}
	try.Do(d.Close())
	if !bytes.Equal(try.Get(os.ReadFile(path)), original) {
		t.Error("the file changed")
	}
}

func TestEditIsAllOrNothing(t *testing.T) {
	path := file(t, "d.dsk", []byte("before"))
	for _, want := range []string{"before", "after!!"} {
		d := try.Get(EditDisk(path, Options{}))
		try.Get(d.WriteAt([]byte("after!!"), 0))
		if want != "before" {
			try.Do(d.Commit())
		}
		try.Do(d.Close())
		if got := try.Get(os.ReadFile(path)); string(got) != want {
			t.Errorf("the file is %q, want %q", got, want)
		}
	}
}

func TestWritesAreFlushedWithinSeconds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var heard []string
		d := load(t, file(t, "d.dsk", nil), Options{Notify: func(s string) { heard = append(heard, s) }})
		try.Get(d.WriteAt([]byte("x"), 0))
		// A flush of a closed file fails, which shows that it was tried.
		try.Do(d.host.file.Close())
		time.Sleep(3 * time.Second)
		synctest.Wait()
		if len(heard) != 1 || !strings.Contains(heard[0], "d.dsk: file already closed; recent writes may be lost") {
			t.Errorf("heard %q", heard)
		}
		try.Fails(t, d.Sync(), "d.dsk")
		_, err := d.WriteAt([]byte("x"), 0)
		try.Fails(t, err, "d.dsk: file already closed")
	})
}

func TestCompressedDiskIsUnpackedOnce(t *testing.T) {
	data := t.TempDir()
	t.Setenv("XDG_DATA_HOME", data)
	hello := []byte("hello, disk")
	for name, packed := range map[string][]byte{"a.gz": gzipped(hello), "b.dsk": xzed(hello), "c.BZ2": try.Get(hex.DecodeString(helloBzip2))} {
		path := file(t, name, packed)
		for _, want := range []string{"hello, disk", "Hello, disk"} {
			var heard string
			d := load(t, path, Options{Notify: func(s string) { heard = s }})
			if got := read(d, 0, len(hello)); string(got) != want || !strings.Contains(heard, "unpacked copy, "+data) {
				t.Errorf("%s: read %q and heard %q", name, got, heard)
			}
			try.Get(d.WriteAt([]byte("H"), 0))
			try.Do(d.Close())
			if !bytes.Equal(try.Get(os.ReadFile(path)), packed) {
				t.Errorf("%s changed", name)
			}
		}
	}
}

func TestBadCompressedFilesLeaveNothing(t *testing.T) {
	data := t.TempDir()
	t.Setenv("XDG_DATA_HOME", data)
	whole := gzipped(bytes.Repeat([]byte("sector"), 1000))
	wrongSum := slices.Clone(whole)
	wrongSum[len(whole)-6]++
	hugeDictionary := xzed([]byte("x"))
	hugeDictionary[16] = 40 // 4 GB
	binary.LittleEndian.PutUint32(hugeDictionary[20:], crc32.ChecksumIEEE(hugeDictionary[12:20]))
	for want, packed := range map[string][]byte{
		"gzip data is cut short":           whole[:len(whole)-10],
		"d.gz: holds more than":            bytes.Repeat(append(xzed(make([]byte, 1<<20)), 0, 0, 0, 0), 2001),
		"is packed by zip":                 []byte("PK\x03\x04"),
		"invalid checksum":                 wrongSum,
		"cannot unpack its xz data":        hugeDictionary,
		"more than the limit of 2000 MB":   bytes.Repeat(gzipped(make([]byte, 1<<20)), 10000),
		"cannot unpack its bzip2 data: bz": []byte("BZh9 and no more"),
	} {
		_, err := OpenDisk(file(t, "d.gz", packed), Options{})
		try.Fails(t, err, want)
	}
	if left := try.Get(os.ReadDir(filepath.Join(data, "vax11", "unpacked"))); len(left) > 0 {
		t.Errorf("left %v", left)
	}
}

func TestNoShortDownloadPassesForWhole(t *testing.T) {
	hello := []byte("hello, disk")
	path := file(t, "d", nil)
	unpack := func(packed []byte) (string, error) {
		try.Do(os.WriteFile(path, packed, 0o666))
		head, err := readHead(path, 100)
		return string(head), err
	}
	for _, packed := range [][]byte{gzipped(hello), xzed(hello), try.Get(hex.DecodeString(helloBzip2))} {
		for n := 6; n < len(packed); n++ {
			if got, err := unpack(packed[:n]); err == nil {
				t.Errorf("%d of the %d bytes of %.3q gave %q", n, len(packed), packed, got)
			}
		}
	}
	if got, err := unpack(slices.Concat(gzipped(hello[:5]), gzipped(hello[5:]), make([]byte, 3))); got != string(hello) || err != nil {
		t.Errorf("two members and some zeros gave %q, %v", got, err)
	}
}

func TestSnapshotKnowsAChangedDisk(t *testing.T) {
	path := file(t, "a.dsk", nil)
	d := load(t, path, Options{})
	try.Get(d.WriteAt([]byte("data"), 1<<20))
	state := try.Get(d.Snapshot())
	try.Do(d.Restore(state))
	saved, when := try.Get(os.ReadFile(path)), try.Get(os.Stat(path)).ModTime()

	// A copy has another stamp and no holes, and SIMH may have lengthened it.
	padded := slices.Concat(saved, make([]byte, 1<<20-4), trailer("RP06"))
	for _, data := range [][]byte{saved, padded} {
		try.Do(load(t, file(t, "copy.dsk", data), Options{}).Restore(state))
	}

	try.Get(d.WriteAt([]byte("D"), 1<<20))
	try.Do(d.Close())
	try.Do(os.Chtimes(path, when, when))
	err := load(t, path, Options{}).Restore(state)
	try.Fails(t, err, "a.dsk has changed since")
}

func TestSnapshotHoldsScratchWrites(t *testing.T) {
	path := file(t, "a.dsk", []byte("base"))
	d := load(t, path, Options{Scratch: true})
	try.Get(d.WriteAt([]byte("B"), 0))
	state := try.Get(d.Snapshot())
	try.Do(d.Close())
	for _, opt := range []Options{{Scratch: true}, {}, {Scratch: true}} {
		d := load(t, path, opt)
		try.Do(d.Restore(state))
		if got := read(d, 0, 4); string(got) != "Base" {
			t.Errorf("%+v: read %q", opt, got)
		}
		try.Get(d.WriteAt([]byte("later"), 0))
		try.Do(d.Close())
	}
	state.Scratch.Numbers[0] = -1
	try.Fails(t, load(t, path, Options{}).Restore(state), "damaged")
}

func TestCreateIsWholeOrNothing(t *testing.T) {
	path := file(t, "a.dsk", []byte("old"))
	abandoned, longAgo := path+".partial-ABCDEFGH", time.Now().Add(-2*time.Hour)
	try.Do(errors.Join(os.WriteFile(abandoned, nil, 0o666), os.Chtimes(abandoned, longAgo, longAgo)))
	try.Fails(t, CreateDiskAs(path, disk.RD51, Raw, false), "a.dsk: already exists (--force")
	try.Fails(t, Create(path, true, func(*os.File) error { return errors.New("failed") }), "failed")
	if string(try.Get(os.ReadFile(path))) != "old" || len(try.Get(os.ReadDir(filepath.Dir(path)))) != 1 {
		t.Error("a failure changed the folder")
	}
	try.Do(CreateDiskAs(path, disk.RD51, Raw, true))
	if !bytes.Equal(try.Get(os.ReadFile(path)), make([]byte, disk.RD51.Size())) {
		t.Error("it was not replaced")
	}
}

// madeFor returns the start of a fast file system for a drive's geometry.
func madeFor(tracks, sectors uint32) []byte {
	b := make([]byte, 16384)
	for off, value := range map[int]uint32{8: 16, 12: 24, 16: 32, 20: 64, 36: 800, 44: 1, 48: 8192, 52: 1024,
		164: tracks, 168: sectors, 184: 64, 188: 800, 1372: 0x011954} {
		binary.LittleEndian.PutUint32(b[8192+off:], value)
	}
	return b
}

// labelled returns a sector with a BSD disk label.
func labelled(driveType uint16, blocks uint32) []byte {
	sector := make([]byte, 512)
	binary.LittleEndian.PutUint32(sector[64:], 0x82564557)
	binary.LittleEndian.PutUint16(sector[68:], driveType)
	binary.LittleEndian.PutUint32(sector[124:], blocks)
	return sector
}

func TestDiskType(t *testing.T) {
	for _, c := range []struct {
		data       []byte
		size       int64
		name, want string
	}{
		{size: 174423040, want: "RP06"},
		{size: 87960576, want: "RP05"},
		{size: 456228864, want: "RA81"},
		{size: 124214272, want: "RM80"},
		{size: 0, want: "RP06"},
		{size: 456228864, name: "rp07", want: "RP07"},
		{data: trailer("RM03"), want: "RM03"},
		{data: madeFor(14, 51), want: "RA81"},
		{data: madeFor(19, 22), want: "RP06"},
		{data: madeFor(19, 32), size: 200e6, want: "RM05"},
		{data: madeFor(14, 31), want: "may be an RM80 or RA80; choose with"},
		{size: 174423040 + 1024, want: "RP06"},
		{size: 167 << 20, want: "RP06"},
		{size: 456228864 + 512, want: "RA81"},
		{size: disk.RM03.Size() + 1024, want: "RM03"},
		{size: disk.RM03.Size() + 500e3, want: "RP06"},
		{data: madeFor(19, 22), size: 174423040 + 1024, want: "RP06"},
		{data: madeFor(19, 22), size: disk.RM03.Size() + 1024, want: "RP06"},
		{data: madeFor(5, 32), size: disk.RM03.Size() + 500e3, want: "RM03"},
		{data: madeFor(19, 22), size: 200e6, want: "may be an RP06 or"},
		{data: madeFor(19, 22), size: 600e6, want: "RP06"},
		{size: 300e6, want: "may be an RP07 or RA81; choose with"},
		{size: 600e6, want: "RA:1171875"},
		{size: 300e6, name: "RA", want: "RA:585938"},
		{name: "ra:2G", want: "RA:4194304"},
		{name: "ra:2T", want: `no disk size "2T"`},
		{name: "ra:1024G", want: "a drive holds from 1 to"},
		{name: "ra:0", want: "a drive holds from 1 to"},
		{size: 1505766912, want: "RA92"},
		{size: 71000064, want: "RD53"},
		{data: madeFor(13, 69), size: 200e6, want: "RA90"},
		{data: madeFor(20, 51), want: "RP06"},
		{data: madeFor(14, 51), size: 600e6, want: "RA81"},
		{data: ods2test.Make(ods2test.RA81), want: "RA81"},
		{data: ods2test.Make(ods2test.Drive{Blocks: 999999, Sectors: 57, Tracks: 15, Cylinders: 1170}), want: "RA:999999"},
		{data: labelled(2, 1367310), want: "RA71"},
		{data: labelled(2, 1000000), want: "RA:1000000"},
		{data: labelled(2, 4096), size: 20e6, want: "RP06"},
		{data: append(make([]byte, 32768), "\x01CD001"...), size: 700e6, want: "RRD40"},
		{data: append(make([]byte, 32768), "\x01CD001"...), size: 174423040, want: "RP06"},
		{data: trailer("RA92"), want: "RA92"},
		{data: append(make([]byte, 5120), trailer("RA8U")...), want: "RA:10"},
		{data: trailer("RZ23"), want: `"RZ23" of its SIMH trailer fits none`},
		{size: 5 << 20, want: "RP06"},
		{size: 10 << 20, want: "RP06"},
		{data: madeFor(2, 20), size: 10 << 20, want: "RL02"},
		{size: disk.RK07.Size(), want: "RK07"},
		{size: disk.RL02.Size() + 1024, want: "RP06"},
		{size: disk.RD53.Size() + 1024, want: "RP06"},
		{data: madeFor(19, 22), size: disk.RK07.Size(), want: "RP06"},
		{data: madeFor(5, 32), size: disk.RD52.Size(), want: "RM03"},
		{data: madeFor(14, 51), size: disk.RD54.Size(), want: "RD54"},
		{data: madeFor(19, 22), size: 10 << 20, want: "RP06"},
		{data: madeFor(3, 22), want: "RK07"},
		{data: madeFor(2, 20), want: "RL02"},
		{name: "rk05", want: `no disk type "rk05"; the types are RP05, RP06`},
	} {
		path := file(t, "d.dsk", c.data)
		try.Do(os.Truncate(path, max(c.size, int64(len(c.data)))))
		if got, err := load(t, path, Options{}).Type(c.name); err != nil {
			try.Fails(t, err, c.want)
		} else if got.Name != c.want {
			t.Errorf("size %d: got %v, want %s", c.size, got, c.want)
		}
	}
}

func TestDiskTypeFromWhereUsrIs(t *testing.T) {
	for _, want := range []*disk.Type{disk.RM03, disk.RP06} {
		d := load(t, file(t, "short.dsk", nil), Options{Scratch: true})
		pack := unixfs.Disk{Device: d, Types: disk.Types{want}}
		try.Do(pack.Mkfs("a", unixfs.MkfsOptions{Sectors: 100}, true))
		try.Do(pack.Mkfs("h", unixfs.MkfsOptions{Sectors: 100}, true))
		root := try.Get(pack.Partition("a"))
		try.Do(root.Mkdir("etc", unixfs.Attr{}))
		try.Do(root.WriteFile("etc/rc", []byte("/etc/mount /dev/rp0h /usr\n"), unixfs.Attr{}))
		try.Do(root.Flush())
		if got := try.Get(d.Type("")); got != want {
			t.Errorf("32V on an %v is taken for an %v", want, got)
		}
		// The file grows as the guest uses it, through the sizes of smaller drives.
		for _, small := range []*disk.Type{disk.RL02, disk.RD51, disk.RK06, disk.RK07, disk.RD52} {
			for _, size := range []int64{small.Size(), small.Size() + 512} {
				try.Get(d.WriteAt([]byte{0}, size-1))
				if got := try.Get(d.Type("")); got != want {
					t.Errorf("at %d bytes, 32V on an %v is taken for an %v", size, want, got)
				}
			}
		}
	}
}

func TestIdentify(t *testing.T) {
	tape := frames(simhFormat, "odd", "", "")
	for _, c := range []struct {
		name string
		data []byte
		want formats.Kind
	}{
		{"a", make([]byte, 2048), formats.KindDisk},
		{"a", nil, formats.KindDisk},
		{"a.gz", gzipped(madeFor(19, 22)), formats.KindDisk},
		{"a.dsk", tape, formats.KindTape},
		{"a", xzed(tape), formats.KindTape},
		{"a", frames(e11Format, "odd", ""), formats.KindTape},
		{"a.TPC.gz", gzipped(frames(tpcFormat, "odd", "")), formats.KindTape},
		{"a", tarOf(t, "file"), formats.KindTape},
		{"a", []byte(snapshot.Magic + "\x00\x01"), formats.KindSnapshot},
		{"a", []byte("mem = \"8M\"\r\n"), formats.KindMachine},
	} {
		if got := try.Get(Identify(file(t, c.name, c.data))); got != c.want {
			t.Errorf("%s, % .8X: got a %v, want a %v", c.name, c.data, got, c.want)
		}
	}
}

func TestFolderAsFloppy(t *testing.T) {
	dir := filepath.Dir(file(t, "defboo.cmd", []byte("HALT\n")))
	try.Do(os.WriteFile(filepath.Join(dir, "read-me.markdown"), nil, 0o666))
	var heard string
	f := closing(t, try.Get(OpenFloppy(dir, Options{Notify: func(s string) { heard = s }})))
	if got := try.Get(fs.ReadFile(f, "DEFBOO.CMD")); string(bytes.TrimRight(got, "\x00")) != "HALT\n" || !f.ReadOnly() {
		t.Errorf("read %q", got)
	}
	if !strings.Contains(heard, `left off the floppy: ["read-me.markdown"]`) {
		t.Errorf("heard %q", heard)
	}
	state := try.Get(f.Snapshot())

	// Its sectors make an image that can be written.
	path := file(t, "floppy", read(f, 0, 20000))
	image := closing(t, try.Get(OpenFloppy(path, Options{})))
	try.Do(image.WriteFile("new", []byte("x")))
	try.Do(image.Close())
	try.Get(fs.Stat(closing(t, try.Get(OpenFloppy(path, Options{}))), "NEW"))

	try.Do(closing(t, try.Get(OpenFloppy(dir, Options{}))).Restore(state))
	try.Do(os.WriteFile(filepath.Join(dir, "big"), make([]byte, 250000), 0o666))
	_, err := OpenFloppy(dir, Options{})
	try.Fails(t, err, "big: no room on the floppy")
	_, err = OpenFloppy(file(t, "disk", make([]byte, 1<<20)), Options{})
	try.Fails(t, err, "an RX01 floppy holds 256256 bytes")
}

// FuzzImage opens a file as everything that it might be.
func FuzzImage(f *testing.F) {
	for _, seed := range [][]byte{trailer("RP06"), gzipped(trailer("RA81")), xzed(frames(simhFormat, "x", "")), try.Get(hex.DecodeString(helloBzip2)), tarOf(f, "x")[:tarBlock]} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		path := file(t, "image", data)
		t.Setenv("XDG_DATA_HOME", filepath.Dir(path))
		if head, _ := readHead(path, 1<<18); len(head) == 1<<18 {
			t.Skip("large, and so only slow")
		}
		_, _ = Identify(path)
		opt := Options{Scratch: true}
		if d, err := OpenDisk(path, opt); err == nil {
			try.Do(errors.Join(d.Contents().Report(io.Discard), d.Close()))
		}
		if tape, err := OpenTape(path, opt); err == nil {
			try.Do(errors.Join(formats.ReportTape(io.Discard, "", tape.Reel), tape.Close()))
		}
		if !bytes.Equal(try.Get(os.ReadFile(path)), data) {
			t.Error("the file changed")
		}
	})
}

// BenchmarkDigest is the cost, at a resume, of a full RA81 that has been copied.
func BenchmarkDigest(b *testing.B) {
	d := load(b, file(b, "ra81.dsk", bytes.Repeat([]byte("sectors."), int(disk.RA81.Size()/8))), Options{ReadOnly: true})
	b.SetBytes(d.Size())
	for b.Loop() {
		try.Get(d.host.readDigest())
	}
}
