package host

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

func parsed(t testing.TB, args ...string) *Config {
	t.Helper()
	c := NewConfig()
	if err := c.Flags().Parse(args); err != nil {
		t.Fatal(err)
	}
	return c
}

func write(t testing.TB, file, text string) string {
	t.Helper()
	if err := os.WriteFile(file, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	return file
}

func TestFileSaysWhatFlagsSay(t *testing.T) {
	dir := t.TempDir()
	in := func(name string) string { return filepath.Join(dir, name) }
	want := parsed(t, "--disk", in("a.dsk"), "--disk", in("b.dsk,ro,type=rm03,unit=3"), "--disk=-", "--tape", in("t.tap,rw"),
		"--mem", "512K", "--mode", "timed", "--date", "1986-06-01T12:00:00Z", "--accelerator=false", "--single",
		"--dz", "127.0.0.1:2400", "--escape", "^E", "--key-switch", "local-disable", "--log", in("log"))
	want.flags = nil
	const text = `# a machine
disk = ["a.dsk", "b.dsk,ro,type=RM03,unit=3", "-"]
tape = "t.tap,rw"
mem = "512 KB"
Mode = "Timed"
date = 1986-06-01T12:00:00Z
accelerator = false
single = true
dz = "127.0.0.1:2400"
escape = "ctrl-e"
key_switch = "local-disable"
log = "log"
`
	for name, text := range map[string]string{
		"plain": text, "windows": "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n"),
	} {
		got := NewConfig()
		if err := got.SetTarget(write(t, in(name+".toml"), text)); err != nil {
			t.Fatal(err)
		}
		if got.flags, got.file, got.target = nil, "", ""; !reflect.DeepEqual(got, want) {
			t.Errorf("%s file gives\n%+v, want\n%+v", name, got, want)
		}
	}
}

func TestFlagsOverrideTheFile(t *testing.T) {
	c := parsed(t, "--mem", "2M", "--single=false", "--disk", "extra.dsk")
	err := c.Underlay(Settings{"mem": "8M", "single": true, "scratch": true, "disk": "root.dsk"}, "")
	if err != nil || c.Memory != 2<<20 || c.Single || !c.Scratch || c.Disks[0].File != "root.dsk" || c.Disks[1].File != "extra.dsk" {
		t.Errorf("got %+v, %v", c, err)
	}
}

func TestBadFilesNameTheirFault(t *testing.T) {
	file := filepath.Join(t.TempDir(), "m.toml")
	for text, want := range map[string]string{
		"\n\nmem = 8M":                    "m.toml:3",
		`memory = "8M"`:                   "memory: no such setting",
		`mem = 8`:                         "such as 512K",
		`mem = "128M"`:                    "64",
		`mem = ["1M", "2M"]`:              "mem: write it as",
		`mode = "quick"`:                  "fast, timed or real",
		`date = 1986-06-01`:               "RFC 3339",
		`escape = "^M"`:                   "needed for typing",
		`disk = "a,rw"`:                   `"rw" is not an option`,
		`tape = "a,ro,rw"`:                "contradict",
		`disk = "a,unit=-1"`:              "not a unit number",
		"[[disk]]\nfile = 'a'":            "disk: write it as",
		strings.Repeat("#\n", 1<<19+1):    "limit of 1M",
		"x = " + strings.Repeat("[", 1e6): "m.toml",
	} {
		if err := NewConfig().SetTarget(write(t, file, text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: %v, want %q", text, err, want)
		}
	}
}

func TestFileNamesMayHoldCommas(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "a,b")
	if err := os.Mkdir(dir, 0o777); err != nil {
		t.Fatal(err)
	}
	existing, fresh := write(t, filepath.Join(dir, "root,v"), ""), filepath.Join(dir, "new.tap")
	c := parsed(t, "--disk", existing+",ro", "--tape", fresh+",rw")
	if c.Disks[0].File != existing || !c.Disks[0].ReadOnly || c.Tapes[0].File != fresh || !c.Tapes[0].Writable {
		t.Errorf("got %+v and %+v", c.Disks, c.Tapes)
	}
}

func FuzzMachineFile(f *testing.F) {
	f.Add("disk = ['a,ro,type=rp06,unit=1']\nmem = '8M'\nescape = '^E'\ndate = 1986-06-01T12:00:00Z\ndz = '2300,lines=16'\n")
	file := filepath.Join(f.TempDir(), "m.toml")
	f.Fuzz(func(t *testing.T, text string) {
		c := NewConfig()
		if c.load(write(t, file, text)) != nil {
			return
		}
		// What is accepted can be written down and read again.
		again := parsed(t, "--escape", c.Escape.String())
		if c.Memory != 0 {
			again = parsed(t, "--escape", c.Escape.String(), "--mem", c.Memory.String())
		}
		if again.Escape != c.Escape || again.Memory != c.Memory {
			t.Errorf("%v and %v came back as %v and %v", c.Escape, c.Memory, again.Escape, again.Memory)
		}
	})
}
