package image

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/vax11/vax11/formats/disk"
	"github.com/vax11/vax11/internal/testkit/devicetest"
	"github.com/vax11/vax11/internal/testkit/try"
)

// qemu returns what runs qemu-img or qemu-io in a folder.
func qemu(t *testing.T, dir string) func(command string, more ...string) {
	if _, err := exec.LookPath("qemu-io"); err != nil {
		t.Skip("there is no qemu-img and qemu-io to compare with")
	}
	return func(command string, more ...string) {
		t.Helper()
		words := strings.Fields(command)
		cmd := exec.Command(words[0], append(words[1:], more...)...)
		cmd.Dir = dir
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v: %s", command, err, out)
		}
	}
}

func TestVHDsGoBothWaysWithQEMU(t *testing.T) {
	dir := t.TempDir()
	run, raw, path := qemu(t, dir), filepath.Join(dir, "d.raw"), filepath.Join(dir, "d.vhd")
	data := devicetest.Noise(1, 5000)
	for name, create := range map[string]func(){
		"our dynamic":    func() { try.Do(CreateDiskAs(path, disk.RD51, DynamicVHD, true)) },
		"our fixed":      func() { try.Do(CreateDiskAs(path, disk.RD51, FixedVHD, true)) },
		"QEMU's dynamic": func() { run("qemu-img convert -f raw -O vpc d.raw d.vhd") },
		"QEMU's fixed":   func() { run("qemu-img convert -f raw -O vpc -o subformat=fixed d.raw d.vhd") },
	} {
		try.Do(CreateDiskAs(raw, disk.RD51, Raw, true))
		create()
		for round, offsets := range [][]int64{{2<<20 - 512, disk.RD51.Size() - 5000}, {0, 20 << 20}} {
			run("qemu-io -f vpc d.vhd -c", "write -P 7 6M 1k")
			ours, want := load(t, path, Options{}), load(t, raw, Options{})
			if got := try.Get(ours.Type("")); got != disk.RD51 && round == 0 {
				t.Errorf("%s is taken for an %v", name, got)
			}
			try.Get(want.WriteAt(bytes.Repeat([]byte{7}, 1024), 6<<20))
			for _, off := range offsets { // the last makes it grow
				try.Get(ours.WriteAt(data, off))
				try.Get(want.WriteAt(data, off))
			}
			if try.Get(ours.Snapshot()).Digest != try.Get(want.Snapshot()).Digest {
				t.Errorf("%s reads wrongly", name)
			}
			try.Do(ours.Close())
			try.Do(want.Close())
			run("qemu-img compare -f vpc -F raw d.vhd d.raw")
		}
		run("qemu-io -f vpc d.vhd -c", "write -P 0 14M 1k") // a new block after ours
		run("qemu-img compare -f vpc -F raw d.vhd d.raw")
	}
}

func TestASmallVHDGrowsToItsDrive(t *testing.T) {
	for _, format := range []Format{DynamicVHD, FixedVHD} {
		path := filepath.Join(t.TempDir(), "d.vhd")
		try.Do(load(t, file(t, "short", madeFor(19, 22)), Options{}).Convert(path, nil, format, false))
		d := load(t, path, Options{})
		try.Get(d.Type(""))
		try.Get(d.WriteAt([]byte("far"), 100<<20))
		try.Do(d.Close())
		d = load(t, path, Options{})
		if guess := d.Contents().GuessType(); d.Size() != disk.RP06.Size() || !guess.Certain || string(read(d, 100<<20, 3)) != "far" {
			t.Errorf("a %s has %d bytes, and is %+v", format, d.Size(), guess)
		}
	}
}

func TestNewDisksKnowTheirTypes(t *testing.T) {
	path := filepath.Join(t.TempDir(), "d")
	for _, kind := range []*disk.Type{disk.RL02, disk.RA92, try.Get(disk.Named("ra:100M")), try.Get(disk.Named("ra:340670"))} {
		for _, format := range Formats() {
			try.Do(CreateDiskAs(path, kind, format, true))
			d := load(t, path, Options{Notify: func(s string) { t.Errorf("an %v as %s: %s", kind, format, s) }})
			if got := try.Get(d.Type("")); got.Name != kind.Name {
				t.Errorf("an %v as %s is taken for an %v", kind, format, got)
			}
			try.Do(d.Close())
		}
	}
}

func TestAGuestCannotMakeItsDiskAVHD(t *testing.T) {
	path, inner := filepath.Join(t.TempDir(), "d"), filepath.Join(t.TempDir(), "inner")
	try.Do(CreateDiskAs(inner, disk.RD51, DynamicVHD, false))
	data := try.Get(os.ReadFile(inner))
	for _, off := range []int64{0, disk.RD52.Size() - int64(len(data))} {
		try.Do(CreateDiskAs(path, disk.RD52, Raw, true))
		d := load(t, path, Options{})
		try.Get(d.WriteAt(data, off))
		try.Do(d.Close())
		if d = load(t, path, Options{}); d.Contents().VHD != nil || d.Close() != nil {
			t.Errorf("a VHD at offset %d of a disk has taken its place", off)
		}
	}
}

func TestACDIsOnlyRead(t *testing.T) {
	for name, data := range map[string][]byte{"VMS.ISO": make([]byte, 4096), "cd.img": append(make([]byte, 32768), "\x01CD001"...)} {
		path := file(t, name, data)
		// Two drives can have it, so neither has opened it for writing.
		if d := load(t, path, Options{}); !load(t, path, Options{}).ReadOnly() || try.Get(d.Type("")) != disk.RRD40 {
			t.Errorf("%s is not a CD", name)
		}
		_, err := EditDisk(path, Options{})
		try.Fails(t, err, "is a CD")
	}
}
