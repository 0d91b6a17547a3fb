package image

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/vax11/vax11/formats"
	"github.com/vax11/vax11/formats/snapshot"
	"github.com/vax11/vax11/internal/testkit/try"
)

func unpackAll(path string) ([]byte, error) { return readHead(path, formats.MaxUnpacked) }

func readHead(path string, n int64) ([]byte, error) {
	r, err := OpenReader(path)
	if err != nil {
		return nil, err
	}
	defer r.Close() //nolint:errcheck // only read
	return io.ReadAll(io.LimitReader(r, n))
}

// The files are from ncompress, with -b 10 and with its default. In the first
// the table fills and is cleared.
//
//	(seq 1 4000; yes vax | head -5000; seq 4000 -1 1) | compress
func TestCompressIsRead(t *testing.T) {
	var lines []string
	for i := range 4000 {
		lines = append(lines, fmt.Sprintln(i+1))
	}
	want := strings.Join(lines, "") + strings.Repeat("vax\n", 5000)
	slices.Reverse(lines)
	want += strings.Join(lines, "")
	for _, name := range []string{"testdata/numbers10.Z", "testdata/numbers16.Z"} {
		if got := try.Get(unpackAll(name)); string(got) != want {
			t.Errorf("%s gave %d bytes, which are not the %d wanted", name, len(got), len(want))
		}
	}
	for want, packed := range map[string]string{"codes of 17 bits": "\x1f\x9d\x91", "has not defined": "\x1f\x9d\x90\xff\xff", "cut short": "\x1f\x9d\x90a"} {
		_, err := unpackAll(file(t, "a.Z", []byte(packed)))
		try.Fails(t, err, want)
	}
}

func TestCompressAtEveryWidth(t *testing.T) {
	if _, err := exec.LookPath("compress"); err != nil {
		t.Skip("there is no compress to compare with")
	}
	rng := rand.New(rand.NewPCG(11, 780))
	data := make([]byte, 1<<20)
	for i := range data {
		data[i] = byte(rng.IntN(1 + i>>16%3*60))
	}
	for width := 10; width <= 16; width++ {
		cmd := exec.Command("compress", "-cf", fmt.Sprint("-b", width))
		cmd.Stdin = bytes.NewReader(data)
		if got := try.Get(unpackAll(file(t, "a.Z", try.Get(cmd.Output())))); !bytes.Equal(got, data) {
			t.Errorf("codes of %d bits are read wrongly", width)
		}
	}
}

func wantRefused(t *testing.T, data []byte, want string) {
	t.Helper()
	for _, data := range [][]byte{data, gzipped(data)} {
		path := file(t, "image", data)
		_, asDisk := OpenDisk(path, Options{})
		_, asEdit := EditDisk(path, Options{})
		_, asTape := OpenTape(path, Options{})
		_, asFloppy := OpenFloppy(path, Options{})
		for _, err := range []error{asDisk, asEdit, asTape, asFloppy} {
			try.Fails(t, err, want)
		}
	}
}

func TestContainersAreRefusedByName(t *testing.T) {
	t.Setenv("XDG_DATA_HOME", t.TempDir())
	sector := func(text string) []byte { return append([]byte(text), make([]byte, 512-len(text))...) }
	for want, data := range map[string][]byte{
		"VHD":            slices.Concat(sector("conectix"), sector("cxsparse"), sector("conectix")),
		" VHD":           slices.Concat(madeFor(19, 22), sector("conectix")),
		"a qcow2 disk":   sector("QFI\xfb\x00\x00\x00\x03"),
		"packed by zstd": sector("\x28\xb5\x2f\xfd"),
		"packed twice":   gzipped(gzipped(sector("x"))),
	} {
		wantRefused(t, data, want)
	}
}

func TestWhatQEMUMakesIsRefusedByName(t *testing.T) {
	if _, err := exec.LookPath("qemu-img"); err != nil {
		t.Skip("there is no qemu-img to make containers")
	}
	t.Setenv("XDG_DATA_HOME", t.TempDir())
	for format, want := range map[string]string{
		"vhdx": "a VHDX", "qcow": "a qcow disk", "qcow2": "a qcow2", "qed": "a QED",
		"vdi": "a VDI", "vmdk": "a VMDK", "vmdk -o subformat=monolithicFlat": "a VMDK descriptor", "parallels": "a Parallels",
	} {
		path := filepath.Join(t.TempDir(), "image")
		try.Do(exec.Command("qemu-img", append(strings.Fields("create -f "+format), path, "1M")...).Run())
		wantRefused(t, try.Get(os.ReadFile(path)), want)
	}
}

func TestMagicByChanceIsNoContainer(t *testing.T) {
	// These lengths and names begin as compress and ImageDisk do.
	for _, data := range [][]byte{frames(simhFormat, strings.Repeat("x", 0x9d1f), ""), tarOf(t, "IMD notes")} {
		if files := mount(t, file(t, "x", data), Options{}).Files(); len(files) != 1 {
			t.Errorf("the files are %v", files)
		}
	}
}

func TestOtherImagesAreNotWrittenAsDisks(t *testing.T) {
	for want, data := range map[string][]byte{"is a tape": frames(simhFormat, "data", ""), "is a snapshot": []byte(snapshot.Magic + "\x01")} {
		_, err := OpenDisk(file(t, "x", data), Options{})
		try.Fails(t, err, want)
	}
	archive := file(t, "x", tarOf(t, "bsd.dsk"))
	if d := load(t, archive, Options{}); !d.ReadOnly() || d.Close() != nil {
		t.Error("a tar archive can be written as a disk")
	}
	try.Do(os.Truncate(archive, 174423040))
	if load(t, archive, Options{}).ReadOnly() {
		t.Error("a whole disk is locked because tar has written on it")
	}
}

func FuzzLZW(f *testing.F) {
	f.Add(try.Get(os.ReadFile("testdata/numbers10.Z"))[2:900])
	f.Fuzz(func(t *testing.T, data []byte) {
		if head, _ := readHead(file(t, "a.Z", append([]byte("\x1f\x9d"), data...)), 1<<20); len(head) > len(data)*len(data)+2 {
			t.Errorf("%d bytes gave %d, more than its codes can stand for", len(data), len(head))
		}
	})
}

func TestLZMAIsRead(t *testing.T) {
	if _, err := exec.LookPath("xz"); err != nil {
		t.Skip("there is no xz to make the files")
	}
	t.Setenv("XDG_DATA_HOME", t.TempDir())
	data := madeFor(19, 22)
	pack := func(option string) []byte {
		return try.Get(exec.Command("xz", "-c", "--format=lzma", option, file(t, "d", data)).Output())
	}
	for _, level := range []string{"-0", "-3", "-6"} {
		packed := pack(level)
		if got := try.Get(unpackAll(file(t, "d", packed))); !bytes.Equal(got, data) {
			t.Errorf("xz %s is read wrongly", level)
		}
		_, err := unpackAll(file(t, "d", packed[:len(packed)-9]))
		try.Fails(t, err, "cut short")
	}
	wantRefused(t, pack("--lzma1=lc=0,dict=4096"), "packed by lzma")
	_, err := OpenDisk(file(t, "d.dsk.br", []byte("\x1b\x03")), Options{})
	try.Fails(t, err, "Brotli")
}

func TestOnlyAFloppyIsWrittenAsOne(t *testing.T) {
	part := append(madeFor(19, 22), make([]byte, 256256)...)
	for i, c := range []struct {
		data   []byte
		locked bool
	}{
		{[]byte("main() {}\n"), true}, {part[:20000], true}, {part[:256256], true},
		{nil, false}, {make([]byte, 256256), false}, {bytes.Repeat([]byte{0xE5}, 256<<10), false},
		{append(make([]byte, 2048), "! LINK\nHALT"...), false}, {bytes.Repeat([]byte{1, 2}, 256256/2), false},
	} {
		f := closing(t, try.Get(OpenFloppy(file(t, "f", c.data), Options{})))
		if _, err := f.WriteAt([]byte("x"), 2048); f.ReadOnly() != c.locked || (err != nil) != c.locked {
			t.Errorf("image %d: the lock is %v, and a write gave %v", i, f.ReadOnly(), err)
		}
	}
}
