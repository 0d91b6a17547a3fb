package simh

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/vax11/vax11/formats/disk"
	"github.com/vax11/vax11/internal/testkit/try"
	"github.com/vax11/vax11/machine"
)

// recorder is a Machine that lists what is done to it.
type recorder struct{ log []string }

func (m *recorder) did(format string, args ...any) error {
	m.log = append(m.log, fmt.Sprintf(format, args...))
	return nil
}

func (m *recorder) Reset()            { _ = m.did("reset") }
func (m *recorder) Halt()             {}
func (m *recorder) Print(text string) { _ = m.did("print %s", text) }
func (m *recorder) Quit(status int)   { _ = m.did("quit %d", status) }
func (m *recorder) Start() error      { return m.did("start") }
func (m *recorder) Continue() error   { return m.did("continue") }

func (m *recorder) Type(keys string, after time.Duration) {
	if after > 0 {
		_ = m.did("wait %v", after)
	}
	_ = m.did("type %q", keys)
}

func (m *recorder) Load(d Drive) error                { return m.did("load %s", describe(d)) }
func (m *recorder) ReadFloppy(string) ([]byte, error) { return []byte{7}, nil }
func (m *recorder) Store(at uint32, data []byte) error {
	return m.did("%X=%X", at, data[:min(len(data), 16)])
}
func (m *recorder) SetRegister(name string, v uint32) error { return m.did("%s=%X", name, v) }
func (m *recorder) Boot(u machine.Unit, flags uint32) error { return m.did("boot %v/%X", u, flags) }

func describe(d Drive) string {
	text := fmt.Sprintf("%v:%s:%s", d.Unit, strings.ToLower(d.Type), filepath.ToSlash(d.File))
	if d.ReadOnly {
		text += ":ro"
	}
	return text
}

// inFolder makes the current folder one with a few files, and returns what it holds.
func inFolder(t testing.TB) (list func() []string) {
	t.Chdir(t.TempDir())
	try.Do(os.Mkdir("sub", 0o777))
	for name, text := range map[string]string{
		"boot": "\x01\x02\x03", "notes.txt": "some text\n", "letter.doc": strings.Repeat("\x00\xff", 512), ".key": "secret", "old.tap": "\x02\x00\x00\x00ab\x02\x00\x00\x00",
		"args.sim": "echo %1+%2+%*\nshift\necho %1 %~nx0", "self.ini": "do self.ini", "sub/inner.ini": "echo in\nbad",
	} {
		try.Do(os.WriteFile(name, []byte(text), 0o666))
	}
	for name, size := range map[string]int64{
		"ra81.dsk": disk.RA81.Size(), "rm03.dsk": disk.RM03.Size(), "rl02.dsk": disk.RL02.Size(), "short.dsk": 1 << 20, "my disk.dsk": 1 << 20,
		"sub/deep.dsk": 1 << 20, "big.dsk": 3 << 30,
	} {
		try.Do(os.WriteFile(name, nil, 0o666))
		try.Do(os.Truncate(name, size))
	}
	return func() []string { return try.Get(filepath.Glob("*")) }
}

// read reads a file of that text. Its lines may be separated by " | ".
func read(text string, given ...string) (*File, error) {
	return Read("t.ini", Options{
		ReadText: func(name string) ([]byte, error) {
			if name == "t.ini" {
				return []byte(strings.ReplaceAll(text, " | ", "\n")), nil
			}
			return os.ReadFile(name)
		},
		Given: func(flag string) bool { return slices.Contains(given, flag) },
		Force: slices.Contains(given, "force"), Scratch: slices.Contains(given, "scratch"),
	})
}

// play carries out a file. Each time that the processor runs it prints the next of the outputs, or halts if there are none.
func play(f *File, outputs ...string) (string, error) {
	m := &recorder{}
	p := NewPlayer(f, m)
	err := p.Play()
	for runs := 0; err == nil && runs < 4 && (p.Unfinished() || len(outputs) > 0); runs++ {
		if len(outputs) > 0 {
			p.Printed([]byte(outputs[0]))
			if outputs = outputs[1:]; !p.Match() {
				continue
			}
		}
		err = p.Play()
	}
	return strings.Join(m.log, "; "), err
}

func TestDrives(t *testing.T) {
	inFolder(t)
	for text, want := range map[string]string{
		"set rq0 ra81 | attach rq0 short.dsk":               "RA0:ra81:short.dsk",
		"SET RQ RA81\r\nAT RQ short.dsk\r\n":                "RA0:ra81:short.dsk",
		"att rq0 ra81.dsk":                                  "RA0:ra81:ra81.dsk",
		"att rq0 short.dsk":                                 "RA0:rd54:short.dsk",
		"set rq0 rd54 | att rq0 ra81.dsk":                   "RA0:ra81:ra81.dsk",
		"att rq0 big.dsk":                                   "RA0:ra:6291456:big.dsk",
		"set rq0 rauser=100 | att rq0 short.dsk":            "RA0:ra:195312:short.dsk",
		"set -l rq0 rauser=300000 | att rq0 short.dsk":      "RA0:ra:300000:short.dsk",
		"set rq0 dis | set rq1 cdrom | att rq1 short.dsk":   "RA1:cdrom:short.dsk:ro",
		"att rp0 short.dsk ; the system":                    "RP0:rp06:short.dsk",
		"att rp0 rm03.dsk":                                  "RP0:rm03:rm03.dsk",
		"set rp0 rp04 | att rp0 my disk.dsk":                "RP0:rp05:my disk.dsk",
		`att -rq rp0 "my disk.dsk"`:                         "RP0:rp06:my disk.dsk:ro",
		`att rp0 -f simh .\sub\deep.dsk`:                    "RP0:rp06:sub/deep.dsk",
		"cd sub | att rp0 deep.dsk":                         "RP0:rp06:sub/deep.dsk",
		"att rp2 short.dsk | set rp1 dis":                   "RP2:rp06:short.dsk RP0:rp06:",
		"set rp1 rm05 | set rq1 ra81":                       "RP1:rm05:",
		"att rp0 short.dsk | set rp0 dis | set rp dis":      "RP0:rp06:short.dsk",
		"att rp0 short.dsk | set rp0 locked":                "RP0:rp06:short.dsk:ro",
		"att rp0 rm03.dsk | set rp0 writelock":              "RP0:rm03:rm03.dsk:ro",
		"att rp0 rm03.dsk | att rp0 short.dsk":              "RP0:rp06:short.dsk",
		"att rp0 short.dsk | detach all":                    "",
		"set rp dis | att rp0 short.dsk":                    "",
		"att rl0 rl02.dsk | att hk0 short.dsk":              "RL0:rl02:rl02.dsk HK0:rk06:short.dsk",
		"att ts old.tap | set tu0 tu77 | att -r tu old.tap": "TS0:ts11:old.tap TU0:tu77:old.tap:ro",
		"set tq tk70 | att tq0 old.tap":                     "TQ0:tk50:old.tap",
		"att -r rp0 letter.doc":                             "RP0:rp06:letter.doc:ro",
		"set rq0 ra90 | att rq0 new.dsk | att ts new.tap":   "RA0:ra90:new.dsk TS0:ts11:new.tap new RA0:ra90:new.dsk new TS0:ts11:new.tap",
		"att -n cs floppy":                                  "FLOPPY0::floppy new FLOPPY0::floppy",
		"go | att tu1 old.tap":                              "TU1:te16:",
	} {
		f, err := read(text)
		if err != nil {
			t.Errorf("%s: %v", text, err)
			continue
		}
		var got []string
		for _, d := range f.Drives {
			got = append(got, describe(d))
		}
		for _, d := range f.Blanks {
			got = append(got, "new "+describe(d))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

func TestFlags(t *testing.T) {
	inFolder(t)
	here := realPath(".") + string(filepath.Separator)
	for text, want := range map[string]string{
		"echo": "8M dz:[off,lines=32]",
		"set cpu 16M, idle=vms:30 | set dz li=16":                          "16M dz:[off,lines=16]",
		"set cpu 128m | set dz dis":                                        "64M dz:[off,lines=32]",
		"att dz -am 2323":                                                  "8M dz:[2323,lines=32]",
		"at -u dz0 0.0.0.0:2323 | set dz 8b":                               "8M dz:[2323,8bit,lines=32]",
		"att dz speed=*32,[::]:23;accept=a | att dz Line=7,24;notelnet":    "8M dz:[23,lines=32 24,line=7,raw]",
		"att dz line=1,connect=localhost:25,line=2,connect=26;notelnet":    "8M dial:[1=25,telnet 2=26,raw] dz:[off,lines=32]",
		"att dz 23 | det dz":                                               "8M dz:[off,lines=32]",
		"att -a lpt notes.txt | set con log=vax.log,telnet=buffered":       "8M dz:[off,lines=32] log:[" + here + "vax.log] printer:[" + here + "notes.txt]",
		"set xu ena | att xu nat:":                                         "8M dz:[off,lines=32] net:[nat]",
		"att xu nat:dhcp=10.0.2.20,tcp=5400:10.0.2.4:540":                  "8M dz:[off,lines=32] net:[nat,forward=5400:540/tcp]",
		"att xu nat:dhcp,tcp=2323:10.0.2.15:23,UDP=69::69":                 "8M dz:[off,lines=32] net:[nat,forward=2323:23/tcp,forward=69:69/udp]",
		"set xu mac=08-00-2B-00-00-05 | att xu tap:tap0":                   "8M dz:[off,lines=32] net:[tap=tap0,mac=08:00:2b:00:00:05]",
		"set xu mac=08:00:2b:00:00:00/24>x.mac | att xu udp:1:localhost:2": "8M dz:[off,lines=32] net:[udp=1:localhost:2]",
		"set xq dis | set nvr disable | set vh lines=16 | set tto 7b | d tu time 0 | attach todr t.dat | set remote telnet=1 | " +
			"set rq address=2013F468 | set rq0 debug=all | set quiet | on error ignore | show cpu | ex pc | set noasynch": "8M dz:[off,lines=32]",
	} {
		f, err := read(text, "force")
		if err != nil {
			t.Errorf("%s: %v", text, err)
		} else if got := fmt.Sprintf("%dM %s", f.Memory>>20, strings.TrimSuffix(fmt.Sprint(f.Flags)[len("map["):], "]")); got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

func TestAFlagTakesThePlaceOfALine(t *testing.T) {
	inFolder(t)
	_, err := read("att xu eth0 | att lpt .profile | att dz line=1,connect=far:23 | set cpu 512m | boot rq0", "net", "printer", "dial", "mem", "boot")
	if err != nil {
		t.Error(err)
	}
}

func TestSteps(t *testing.T) {
	inFolder(t)
	t.Setenv("VAX_DISK", "short")
	for _, c := range []struct{ text, outputs, want string }{
		{"load -o boot 1f | d r10 9 | DEP SP 0x200 | ru 2", "", "1F=010203; R10=9; SP=200; PC=2; reset; start"},
		{"lo boot | go | cont | run | bye", "", "0=010203; start; continue; reset; start; quit 0"},
		{"d 10 12345678 | d -b 10 ff | d -w -d 10 258 | d cpu -o 10 10 | d is,r1 5", "", "10=78563412; 10=FF; 10=0201; 10=08000000; ISP=5; R1=5"},
		{"d -b 10-12 1 | d -w 10/4 1", "", "10=010101; 10=01000100"},
		{"att cs short.dsk | fl vmb.exe 200", "", "200=07"},
		{"att rq1 %vax_disk%.dsk | b rq1/r5:10008 | boot -q RQ1 /1 | exit 3", "", "boot RA1/10008; boot RA1/1; quit 3"},
		{"att rq1 -i short.dsk | b rq1", "", "boot RA1/0"},
		{"att tu0 old.tap | go | det tu0 | att -r tu0 old.tap", "", "start; load TU0:te16:; load TU0:te16:old.tap:ro"},
		{"\uFEFF; a\n# b\n:: c\n\techo 100%% ; done\x1a\nbad", "", "print 100% ; done"},
		{`do args "a b" c`, "", "print a b+c+a b c; print c args.sim"},
		{`set env A=1 | if "%A%" == "1" echo one; goto x; echo no | echo no | :X | call s 5 | exit | :s | echof "\t%1\n" | return`, "", "print one; print \t5; quit 0"},
		{`if not exist boot echo no | else echo yes | if (SIM_MAJOR >= 10) echo no | if -i "A" equ "a" echo same`, "", "print yes; print same"},
		{`expect "in: " send "root\r"; go | expect "in: " send delay=10k,'\x41\101\''; go | run`, "login: ,x,in: ", `reset; start; continue; type "root\r"; continue; type "AA'"`},
		{`expect "b" echo b; go | expect "a\r\n" echo a; go | go`, "a\r\x00\n,b", "start; print a; continue; print b; continue"},
		{`expect -p "a" echo a; go | expect -c [2] "b" | go | echo next | go`, "a,ab,b,a", "start; print a; continue; print a; continue; print next; continue"},
		{`expect -ri "A\d;" exit 4 | expect "z" exit | noexpect "z" | send "k" | go`, "z,a1;", `start; type "k"; quit 4`},
		{`send after=20000000,delay=5,"a" | go | send -t AFTER=500K | send "after=9" | go | send after=0 "c" | go`, "", `start; wait 2s; type "a"; continue; wait 500ms; type "after=9"; continue; type "c"`},
		{`go 200 until "ok" | echo then`, "o,k", "PC=200; start; print then"},
		{`expect "panic" goto bad | call s | exit 0 | :bad | exit 1 | :s | go | echo no`, "panic", "start; quit 1"},
		{`expect "a" return | call s | exit 2 | :s | go | echo no`, "a", "start; quit 2"},
		{`:again | run | goto again`, "", "reset; start; reset; start; reset; start; reset; start; reset; start"},
	} {
		f, err := read(c.text)
		got := ""
		if err == nil {
			got, err = play(f, strings.FieldsFunc(c.outputs, func(c rune) bool { return c == ',' })...)
		}
		if got != c.want || err != nil {
			t.Errorf("%s:\n got %s, %v\nwant %s", c.text, got, err, c.want)
		}
	}
}

func TestRefusals(t *testing.T) {
	list := inFolder(t)
	try.Do(os.Symlink(".key", "key.txt"))
	before := list()
	for text, want := range map[string]string{
		"att rp0 new.dsk | go | ! touch x":              "t.ini:3: ! touch x: a SIMH file may not run the host's commands",
		`expect "a" send "b"; !rm x`:                    "t.ini:1: !rm x: a SIMH file may not run",
		"set env C=! | %C% ls":                          "t.ini:2: ! ls: a SIMH file may not run",
		"curl -O x | del boot":                          "t.ini:2: del boot: a SIMH file may not change",
		"do sub/inner.ini":                              "inner.ini:2: bad: SIMH has no such command",
		"do self.ini":                                   "self.ini:1: do self.ini: DO and CALL may be nested 20 deep",
		":a | goto a":                                   "does it loop?",
		"go | :a | echo | goto a":                       "does it loop?",
		`expect "a" goto b | go | exit | :b | ! ls`:     "t.ini:5: ! ls",
		`expect "a" goto nowhere`:                       `no label "nowhere"`,
		"set env A=ab | :a | set env A=%A%%A% | goto a": "a line may have 4096 characters",
		"if (PC != 0x200) exit 1":                       "cannot look at the machine",
		"load -o boot42 0":                              `needs only "vax11 boot DISK"`,
		"att -d rq0 new.vhd short.dsk":                  "--scratch leaves one unchanged",
		"load -r ka655x.bin":                            "another VAX",
		"attach nvr nvram.bin":                          `no device "nvr"`,
		"set cpu 11/70":                                 "another machine",
		"boot cpu":                                      "another VAX",
		"set rq0 ra810":                                 `"ra810" is not an option`,
		"set rq0 rx50 | att rq0 short.dsk":              "no RX50 drive",
		"att rq4 short.dsk":                             "the last unit is RQ3",
		"att vh 2323":                                   "terminals go on DZ",
		"set rq address=2013E000 | att rq0 short.dsk":   "t.ini:1 moves the device",
		"boot rq0":                                      "nothing is attached to RQ0",
		"att rq0 typo.dsk | boot rq0":                   "typo.dsk does not exist",
		"att -e rq0 typo.dsk":                           "typo.dsk: ",
		"att rq0 none/new.dsk":                          "no folder none",
		"att -n ts old.tap":                             "-n would erase old.tap",
		"att -c rq0 new.dsk short.dsk":                  "disk convert",
		"att -k rq0 short.dsk":                          "the switch -k is not supported",
		"att -f ts ansi-vms notes.txt":                  "formats",
		"att rp0 letter.doc":                            "does not seem to be an image",
		"att ts notes.txt":                              "does not seem to be an image",
		"att rp0 " + os.DevNull:                         "only with -r",
		"att -r rp0 key.txt":                            "hidden",
		"att -r ts sub":                                 "is a folder",
		"; only a comment":                              "t.ini holds no commands",
		"load .key":                                     "hidden",
		"att ts .profile":                               "made only if",
		"att ts ../profile":                             "made only if",
		"att lpt .profile":                              "may print only",
		"att lpt key.txt":                               "may print only",
		"set log Makefile":                              "may print only",
		"att dz line=1,connect=far:23":                  "--dial 1=far:23",
		"att dz line=1,connect=ser0":                    "not a TCP port",
		"att xu eth0":                                   "--net nat",
		"att xu udp:1:far:2":                            "only to loopback",
		"att xu tap:a,pcap=x":                           "tap:NAME",
		"att xu nat:gateway=192.168.1.1":                "the gateway is always 10.0.2.2",
		"att xu nat:gateway=192.168.1.1,tcp=23:192.168.1.2:23": "--net nat,forward=23:23/tcp takes",
		"att xu nat:tcp=23:vax:23":                             "HOSTPORT:10.0.2.15:GUESTPORT",
		"go | set cpu 4m":                                      "t.ini:2: set cpu 4m: this can be changed only before",
		"load -o boot 7ffffe":                                  "end of the 8M",
		"d -b 0 100":                                           "not a number of 8 bits",
		"d rq sa 1":                                            "device's registers",
		"d -m 200 halt":                                        "switch -m",
		`send "a\q"`:                                           `\q is not`,
		`expect dz:0 "a"`:                                      "only on the console",
		"restore vax.sav":                                      "saved states",
		strings.Repeat("d 0-7fffff 0\n", 100):                  "too much work",
		":a | att ts old.tap | goto a":                         "too much work",
		`:a | expect -r "a{999}" | goto a`:                     "too much work",
	} {
		if _, err := read(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
	if after := list(); !slices.Equal(before, after) {
		t.Errorf("reading has changed the folder from %v to %v", before, after)
	}
}

func TestAFileNeedsLeaveToReachWhatIsTheUsersOwn(t *testing.T) {
	inFolder(t)
	home := realPath(".")
	t.Setenv("HOME", home)
	t.Setenv("USERPROFILE", home)
	t.Setenv("TOKEN", "secret")
	try.Do(os.WriteFile("vax.log", []byte("an earlier run"), 0o666))
	if _, err := read("att rp0 short.dsk | att rp1 sub/deep.dsk"); err == nil || !strings.HasPrefix(err.Error(), "t.ini:2:") {
		t.Errorf("in the home folder, only the disk in a folder below should be refused: %v", err)
	}
	t.Chdir("sub")
	for _, c := range []struct{ text, want, flag string }{
		{"att rp0 ../short.dsk", "may not change it", "scratch"},
		{"att ts ~/old.tap", "may not change it", "force"},
		{"att lpt ../notes.txt", "may not change it", "printer"},
		{"att dz line=1,connect=2400", "only with --force", "force"},
		{"att xu nat: | load ../letter.doc", "t.ini:1: the guest would have a network, and t.ini:2 uses", "net"},
		{"att -r rp0 inner.ini | att xu nat:", "inner.ini, which may be private", "force"},
		{"att -r rp0 ../short.dsk | att xu tap:a", "may be private", "force"},
		{`att xu nat: | expect "a" goto b | go | exit | :b | send "%TOKEN%"`, "the variable TOKEN", "force"},
		{`att xu nat: | if TOKEN < "m" d 0 1`, "the variable TOKEN", "force"},
		{"att xu nat: | att rp0 deep.dsk | att rp1 ../new.dsk | load -o %HOME%/boot 0 | set log ../vax.log", "", ""},
		{`att -r rp0 ../short.dsk | load ../letter.doc | send "%TOKEN%"`, "", ""},
	} {
		if _, err := read(c.text); (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", c.text, err, c.want)
		}
		if _, err := read(c.text, c.flag); err != nil {
			t.Errorf("%s, with --%s: %v", c.text, c.flag, err)
		}
	}
}

func TestIs(t *testing.T) {
	for file, want := range map[[2]string]bool{
		{"VAX.INI", "sett cpu 8m"}: true, {"vax.conf", "# mine\nat rq0 a.dsk"}: true, {"boot", "; mine"}: true,
		{"vax.ini", "disk = a.dsk"}: false, {"vax.toml", "set cpu 8m"}: false, {"README", "Please read"}: false,
	} {
		if got := Is(file[0], []byte(file[1])); got != want {
			t.Errorf("%q: got %v", file, got)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, seed := range []string{
		"set rq0 ra81 | att rq0 short.dsk | load -o boot 0 | d -w 0-10 1 | run 2 | quit",
		`expect -p [2] "a" send "\101"; goto x | :x | go until "b" | if exist boot call x %1 | else do args a`,
		"att dz line=1,2;notelnet | att xu nat:tcp=1::2 | set -l rq1 rauser=9 | set env a=%~p0 | det all",
	} {
		f.Add(seed, "aab")
	}
	list := inFolder(f)
	before := list()
	// The names in a file are kept to the test's folder.
	outside := regexp.MustCompile(`(?i)[/~]|\\[^rn"0-7]|\.\.|%[^%\s]+%?`)
	f.Fuzz(func(t *testing.T, text, output string) {
		file, err := read(outside.ReplaceAllString(text, "%1"))
		if err == nil {
			_, _ = play(file, output, output) // a step may fail
		} else if !regexp.MustCompile(`^\S+:\d+: |holds no commands$`).MatchString(err.Error()) {
			t.Errorf("%q names no line", err)
		}
		if after := list(); !slices.Equal(before, after) {
			t.Errorf("reading has changed the folder from %v to %v", before, after)
		}
	})
}
