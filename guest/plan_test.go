package guest

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/devices"
	"github.com/vax11/vax11/formats"
	"github.com/vax11/vax11/formats/aout"
	"github.com/vax11/vax11/formats/unixfs"
	"github.com/vax11/vax11/internal/testkit/devicetest"
	"github.com/vax11/vax11/machine"
)

const (
	resetAdaptor = "\xd0\x01\xa1\x04"             // movl $1,4(r1)
	useSecondMBA = "\xd0\x01\x9f\x04\x20\x01\x20" // movl $1,*$0x20012004
	loop         = "\x11\xfe"                     // brb .
	block32V     = "\x00\x00" + resetAdaptor + loop + "fboot\x00"
)

func kernel(text string) string {
	return string(aout.Marshal([]byte("\x00\x00\x00\x00"+text), nil, 100, 0x80000004, nil))
}

func rawDisk(block string) *devicetest.Disk {
	disk := &devicetest.Disk{}
	disk.Put(0, []byte(block))
	return disk
}

func unixDisk(t *testing.T, format unixfs.Format, block string, files map[string]string) *devicetest.Disk {
	t.Helper()
	disk := &devicetest.Disk{}
	if err := unixfs.Mkfs(disk, unixfs.MkfsOptions{Format: format, Sectors: 2000, Boot: []byte(block)}); err != nil {
		t.Fatal(err)
	}
	root, err := unixfs.Open(disk)
	for name, data := range files {
		if err == nil {
			err = root.WriteFile(name, []byte(data), unixfs.Attr{Perm: 0o755})
		}
	}
	if err != nil || root.Flush() != nil {
		t.Fatal(err)
	}
	return disk
}

func in(family machine.Family, number int, disk devices.Disk) machine.Drive {
	return machine.Drive{Unit: machine.Unit{Family: family, Number: number}, Type: map[machine.Family]string{"RP": "rp06", "RA": "ra81"}[family], Disk: disk}
}

func onTU0(tape devices.Tape) machine.Drive {
	return machine.Drive{Unit: machine.Unit{Family: machine.MassbusTapes}, Type: "te16", Tape: tape}
}

func summary(p *plan, err error) string {
	if err != nil {
		return err.Error()
	}
	text := fmt.Sprintf("%s %s at %X", p.family.Name, p.Source, p.Start)
	if p.StartInROM {
		text = fmt.Sprintf("%s %s by the ROM", p.family.Name, p.Source)
	}
	for r := isa.R0; r <= isa.SP; r++ {
		if v := p.Registers[r]; v != 0 {
			text += fmt.Sprintf(" %s=%X", r, v)
		}
	}
	for _, a := range p.Answers {
		text += fmt.Sprintf(" %q", a.Prompt+a.Reply)
	}
	return strings.TrimSpace(text)
}

func TestDisks(t *testing.T) {
	v7 := func(block string, files map[string]string) *devicetest.Disk {
		return unixDisk(t, unixfs.V7, block, files)
	}
	bsd := func(files map[string]string) *devicetest.Disk { return unixDisk(t, unixfs.BSD41, "", files) }
	whole32V := v7(block32V, map[string]string{"fboot": "x", "unix": kernel("")})
	bsd40 := bsd(map[string]string{"boot": "xx(0,0)vmunix", "vmunix": kernel("todr too small")})
	rp := func(unit int, disk *devicetest.Disk) machine.Drive {
		return in("RP", unit, disk)
	}
	for _, test := range []struct {
		drive   machine.Drive
		options Options
		want    string
	}{
		{rp(0, whole32V), Options{}, `32V block 0 at 2 R1=20010000 SP=200 "file : unix\r" "# \x04"`},
		{rp(0, whole32V), Options{Single: true}, `32V block 0 at 2 R1=20010000 R5=2 SP=200 "file : unix\r"`},
		{rp(0, whole32V), Options{Ask: true}, `32V block 0 at 2 R1=20010000 R5=1 SP=200`},
		{rp(0, v7(block32V, map[string]string{"unix": kernel("")})), Options{Single: true}, `32V /unix at 6 R10=A0000000 R11=2`},
		{rp(0, v7(block32V, nil)), Options{}, `cannot boot RP0: it holds a 32V file system with no /boot, /vmunix or /unix`},
		{rp(0, bsd(map[string]string{"boot": "Boot", "vmunix": kernel("")})), Options{}, `3BSD /boot at 2 ": hp(0,0)vmunix\r" "# \x04"`},
		{rp(0, bsd40), Options{Single: true}, `4.0BSD or 4.1BSD /boot at 2 R11=2`},
		{rp(11, bsd40), Options{}, `4.0BSD or 4.1BSD /boot at 2 R10=A2030000`},
		{in("RA", 0, bsd40), Options{}, `4.0BSD or 4.1BSD /boot at 2 R10=9`},
		{rp(1, rawDisk("\x00\x00"+strings.Repeat("\x01", 10)+loop)), Options{}, `block 0 by the ROM R1=20010000 R3=1 SP=200`},
		{rp(0, rawDisk("\x01\x02\x03\x04\xff\xff\xff\xff\x00\x00\x00\x00"+resetAdaptor)), Options{}, `block 0 by the ROM R1=20010000 SP=200`},
		{rp(0, rawDisk("")), Options{}, `it begins with zeros`},
		{rp(0, rawDisk(strings.Repeat("Dear reader,\n", 9))), Options{}, `it is text, beginning "Dear reader,\nDea"`},
		{rp(0, rawDisk(kernel(""))), Options{}, `it is an a.out program`},
		{rp(0, rawDisk(strings.Repeat("\xff", 1008)+"DECFILE11B")), Options{}, `its home block has the wrong checksum`},
	} {
		plan, err := choose([]machine.Drive{test.drive}, test.options)
		if got := summary(plan, err); got != test.want && (err == nil || !strings.Contains(got, test.want)) {
			t.Errorf("got  %s\nwant %s", got, test.want)
		}
	}
}

func TestNoiseIsNotABootBlock(t *testing.T) {
	for seed := range byte(255) {
		disk := rawDisk(string(devicetest.Noise(seed, 1024)))
		if plan, err := choose([]machine.Drive{in("RP", 0, disk)}, Options{}); err == nil {
			t.Errorf("seed %d: %s", seed, summary(plan, nil))
		}
	}
}

func TestTapes(t *testing.T) {
	record := func(text string) []byte { return append([]byte(text), make([]byte, 512-len(text))...) }
	var archive bytes.Buffer
	if err := formats.WriteTar(&archive, fstest.MapFS{"motd": {}}, nil, func(string) bool { return false }); err != nil {
		t.Fatal(err)
	}
	tar := archive.Bytes()[:512]
	for _, test := range []struct {
		records  [][]byte
		want     string
		position int64
	}{
		{[][]byte{record(useSecondMBA + loop), record("x")}, "the first record at 0 R10=20012000", 1},
		{nil, "it is blank", 0},
		{[][]byte{nil}, "it begins with a tape mark", 0},
		{[][]byte{bytes.Repeat(tar, 20)}, "of 10240 bytes, is not a boot program: it is a tar archive", 0},
		{[][]byte{tar}, "it is a tar archive", 0},
	} {
		tape := &devicetest.Tape{Records: test.records}
		drives := []machine.Drive{in("RP", 0, rawDisk("")), onTU0(tape)}
		if Identify(drives, Options{}); tape.Position() != 0 {
			t.Errorf("%s: Identify moved the tape", test.want)
		}
		if got := summary(choose(drives, Options{})); !strings.Contains(got, test.want) || tape.Position() != test.position {
			t.Errorf("got %s with the tape at %d\nwant %s", got, tape.Position(), test.want)
		}
	}
}

func FuzzChoose(f *testing.F) {
	f.Add([]byte(block32V))
	f.Add([]byte(kernel("x")))
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, d := range []machine.Drive{in("RP", 0, rawDisk(string(data))), onTU0(&devicetest.Tape{Records: [][]byte{data}})} {
			if plan, err := choose([]machine.Drive{d}, Options{}); err == nil && len(plan.Program) == 0 {
				t.Errorf("a plan with no program: %s", summary(plan, nil))
			}
		}
	})
}
