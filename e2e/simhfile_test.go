package e2e

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/vax11/vax11/internal/testkit/guesttest"
	"github.com/vax11/vax11/internal/testkit/try"
)

func TestGuideForSIMHUsers(t *testing.T) {
	t.Parallel()
	h := guesttest.NewHome(t)
	try.Do(os.Rename(guesttest.BSDDisk(t), h.Path("bsd.dsk")))
	followGuide(t, h, "coming-from-simh.md")
}

// The usual guides load Berkeley's boot program without its header, and set its registers by hand.
func TestSIMHFileLoadsAndAnswers(t *testing.T) {
	t.Parallel()
	h := guesttest.NewHome(t)
	try.Do(os.Mkdir(h.Path("my vax"), 0o777))
	try.Do(os.Rename(guesttest.BSDDisk(t), h.Path("my vax/bsd.dsk")))
	const header = 32
	h.Write("my vax/boot", h.Run("fs", "cat", "my vax/bsd.dsk", "/boot")[header:])
	h.Write("my vax/machine", "at rp0 %1.dsk\natt dz 0.0.0.0:0\natt lpt printer.txt\n")
	text := strings.ReplaceAll(`do machine bsd
load -o boot 0
d r10 0
d r11 2
expect "panic" goto failed
expect "# "
run 2
attach tu0 out.tap
send "cd /; tar c .profile; /etc/mknod /dev/lp c 15 0; echo printed >/dev/lp; echo status $?\r"
expect "status 0" echo written; detach tu0; exit 7
continue
:failed
exit 1
`, "\n", "\r\n")
	h.Write("my vax/BOOT.INI", try.Get(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)))

	m := h.Start("boot", "my vax/BOOT.INI")
	m.Expect(`machine:2: the lines listen only on loopback`)
	m.Expect(`terminals connect to 127\.0\.0\.1:`)
	if status := m.Wait(); status != 7 || !strings.Contains(m.Transcript(), "written") {
		t.Fatalf("status %d:\n%s", status, m.Transcript())
	}
	if list := h.Run("tape", "ls", "my vax/out.tap"); !strings.Contains(list, "tar") {
		t.Errorf("the tape holds:\n%s", list)
	}
	if got := h.Read("my vax/printer.txt"); !strings.Contains(got, "printed") {
		t.Errorf("the printer printed %q", got)
	}
	h.Run("fs", "ls", "my vax/bsd.dsk", "/dev/lp") // EXIT has had the guest write it out
}

// The bootstrap that the installation guides have the operator type in halts before its record has been read.
func TestSIMHFileTogglesInABootstrap(t *testing.T) {
	t.Parallel()
	h := guesttest.NewHome(t)
	h.Write("hello.s", "mtpr $72,$35\nstop: brb stop\n") // prints H, and shuts down as UNIX does
	h.Run("asm", "hello.s", "-o", "hello")
	h.Run("tape", "create", "hello.tap", "hello,bs=512")
	h.Write("toggle.ini", `at tu0 hello.tap
d tu time 0
D 50000 20009FDE
D 50004 D0512001
D 50008 3204A101
D 5000C C113C08F
D 50010 A1D40424
D 50014 008FD00C
D 50018 C1800000
D 5001C 8F320800
D 50020 10A1FE00
D 50024 00C139D0
D 50028 00000004
go 50000
expect "H" goto printed
run 0
exit 1
:printed
continue
exit 5
`)
	if result := h.Try("boot", "toggle.ini"); result.Status != 5 {
		t.Errorf("%+v", result)
	}
}

func TestRefusedSIMHFileChangesNothing(t *testing.T) {
	t.Parallel()
	h := guesttest.NewHome(t)
	busy := try.Get(new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0"))
	defer busy.Close() //nolint:errcheck // nothing calls it
	h.Write("old.tap", "\x02\x00\x00\x00ab\x02\x00\x00\x00")
	for last, want := range map[string]string{
		"! touch made":                   "vax.conf:3: ! touch made: a SIMH file may not run",
		"att -n ts old.tap":              "vax.conf:3: att -n ts old.tap: -n would erase",
		"att rp0 made.dsk":               "vax.conf:3: ",
		"att dz " + busy.Addr().String(): "cannot listen",
	} {
		h.Write("vax.conf", "att rq0 made.dsk\natt tu0 made.tap\n"+last+"\nexit\n")
		wantRefusal(t, h, want, "boot", "vax.conf")
		if made := try.Get(filepath.Glob(h.Path("made*"))); made != nil || len(h.Read("old.tap")) == 0 {
			t.Errorf("%s: it made %v, and the tape holds %q", last, made, h.Read("old.tap"))
		}
	}
	h.Write("vax.conf", "att -n ts old.tap\nexit\n")
	if h.Run("boot", "vax.conf", "--force"); h.Read("old.tap") != "" {
		t.Error("--force has not let -n erase the tape")
	}
}

func TestFlagsChangeHowASIMHFileStarts(t *testing.T) {
	t.Parallel()
	h := guesttest.NewHome(t)
	disk := guesttest.BSDDisk(t)
	h.Write("bare.ini", "att rp0 "+disk+"\natt rp1 new.dsk\nd r3 1234\n")
	h.Write("vax.ini", "do bare.ini\nboot rp0\nexit 9\n")
	for _, args := range [][]string{{"boot", "vax.ini", "--halted", "--scratch"}, {"boot", "bare.ini", "--scratch"}} {
		m := h.Start(args...)
		m.Expect(`>>>`)
		if got := m.Console("EXAMINE R3"); !strings.Contains(got, "00001234") {
			t.Errorf("%v: %s", args, got)
		}
		m.Send("QUIT\r")
		if status := m.Wait(); status != 0 {
			t.Errorf("%v: status %d", args, status)
		}
	}
	// A run by name leaves a booted machine in the cache, which must not stand in for the file's.
	h.Write("other.ini", "do bare.ini\nexit 9\n")
	if got := h.Run("run", "bare.ini", "--single", "--", "dd", "if=/dev/rhp1a", "of=/dev/null", "count=1"); got != "" {
		t.Errorf("it printed %q", got)
	}
	if result := h.Try("run", "other.ini", "--single", "--", "date"); result.Status != 125 {
		t.Errorf("%+v", result)
	}
	if _, err := os.Stat(h.Path("new.dsk")); err == nil {
		t.Error("a scratch run has made a disk")
	}
}
