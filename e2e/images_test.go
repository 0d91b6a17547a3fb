//go:build unix

package e2e

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/vax11/vax11/internal/testkit/guesttest"
	"github.com/vax11/vax11/internal/testkit/try"
)

func haltedWith(args ...string) []string {
	return append([]string{"boot", "--halted", "--dz", "off"}, args...)
}

func quitHalted(m *guesttest.Process) {
	m.Send("QUIT\r")
	m.Wait()
}

func TestQuasijarusFilesAreUnpacked(t *testing.T) {
	t.Parallel()
	h := guesttest.NewHome(t)
	stand, miniroot := guesttest.Media(t, "quasijarus/stand.Z"), guesttest.Media(t, "quasijarus/miniroot.Z")
	h.Run("tape", "create", "q.tap", stand+",bs=512", miniroot, guesttest.Media(t, "quasijarus/rootdump.Z"), stand+",raw,bs=1")
	// The lengths are those at the end of each file.
	want := "0 290 512 148480 tp archive 1 308 10240 3153920 4.3BSD-Tahoe file system 2 555 10240 5683200 dump 3 62652 1 62652"
	if got := strings.Join(strings.Fields(h.Run("tape", "ls", "q.tap")), " "); !strings.HasSuffix(got, want) {
		t.Errorf("the tape holds %s", got)
	}
	if got := h.Run("fs", "ls", miniroot); !strings.Contains(got, "vmunix") {
		t.Errorf("the miniroot holds %q", got)
	}
	packed := try.Get(os.ReadFile(stand))
	wantRefusal(t, h, "cut short", "tape", "create", "cut.tap", h.Write("cut.Z", string(packed[:len(packed)-2])))
}

func TestAContainerIsNamedByEveryCommand(t *testing.T) {
	t.Parallel()
	h := guesttest.NewHome(t)
	h.Write("a.dsk", "vhdxfile"+strings.Repeat("\x00", 1528))
	for _, command := range []string{
		"boot a.dsk", "boot --halted --disk a.dsk,type=rp06", "boot --halted --tape a.dsk,rw", "boot --halted --floppy a.dsk",
		"disk info a.dsk", "fs ls a.dsk", "fs mkfs a.dsk --force", "tape ls a.dsk", "tape create t.tap a.dsk",
	} {
		wantRefusal(t, h, "a.dsk: is a VHDX disk", strings.Fields(command)...)
	}
}

func TestNoOutputIsWrittenOverAnImage(t *testing.T) {
	t.Parallel()
	h := guesttest.NewHome(t)
	var packed bytes.Buffer
	z := gzip.NewWriter(&packed)
	try.Get(z.Write(make([]byte, 4096)))
	try.Do(z.Close())
	h.Write("disk.gz", packed.String())
	h.Write("short", strings.Repeat("\x00", 4096))
	h.Write("text", strings.Repeat("words ", 100))
	h.Run("tape", "create", "reel", "text,bs=123") // so it begins with a brace
	h.Write("held", "")
	holder := h.Start(haltedWith("--disk", "held")...)
	holder.Expect(">>>")

	for _, name := range []string{"disk.gz", "short", "reel", "held"} {
		before := h.Read(name)
		for _, flag := range []string{"--log", "--stats", "--profile"} {
			wantRefusal(t, h, flag+": "+name, haltedWith(flag, name)...)
		}
		for _, command := range []string{"SAVE/FORCE ", "TRACE/FORCE "} {
			wantRefusal(t, h, name, haltedWith("--script", h.Write("s.cmd", command+name+"\nQUIT\n"))...)
		}
		if h.Read(name) != before {
			t.Errorf("%s changed", name)
		}
	}
	wantRefusal(t, h, "reel is a tape", "asm", h.Write("a.s", "halt\n"), "-o", "reel", "--force")
	if runtime.GOOS == "linux" {
		wantRefusal(t, h, "vax11 boot --halted --dz off --disk held)", "disk", "info", "held")
	}
	quitHalted(holder)
}

func TestAFailedBootKeepsTheLastReports(t *testing.T) {
	t.Parallel()
	h := guesttest.NewHome(t)
	reports := []string{"--stats", "stats", "--profile", "profile", "--log", "log"}
	for range 2 { // the second replaces the first's
		h.Run(append(haltedWith("--script", h.Write("quit.cmd", "SHOW DEVICES\nQUIT\n")), reports...)...)
	}
	before := h.Read("stats") + h.Read("profile")
	h.Write("blank.dsk", "")
	wantRefusal(t, h, "cannot boot", append([]string{"boot", "blank.dsk"}, reports...)...)
	wantRefusal(t, h, "cannot boot", append(haltedWith("--disk", "blank.dsk", "--script", h.Write("boot.cmd", "BOOT\n")), reports...)...)
	wantRefusal(t, h, "cannot boot", "boot", "blank.dsk", "--stats", "new")
	if _, err := os.Stat(h.Path("new")); err == nil || h.Read("stats")+h.Read("profile") != before || !strings.Contains(before, "instructions") {
		t.Error("a failed boot wrote a report")
	}
}

func TestAttachingAnImageAgain(t *testing.T) {
	t.Parallel()
	h := guesttest.NewHome(t)
	for _, name := range []string{"d", "f", "t"} {
		h.Write(name, "")
	}
	m := h.Start(haltedWith("--disk", "d", "--tape", "t", "--floppy", "f")...)
	m.Expect(">>>")
	for _, c := range []struct{ command, reply, shows string }{
		{"ATTACH RP0 d,ro", "", `"d", write-locked`},
		{"ATTACH RP0 ./d", "", `"./d"` + "\n"},
		{"ATTACH RP0 d,ro,type=rm03", "RP0 is of type RP06", `"./d"` + "\n"},
		{"ATTACH RP1 d", "in use by this machine's RP0", `"./d"`},
		{"ATTACH TU0 t,ro", "", `"t", write-locked`},
		{"ATTACH TU0 t,rw", "", `"t"` + "\n"},
		{"ATTACH FLOPPY f,ro", "", `"f", write-locked`},
		{"ATTACH FLOPPY f", "", `"f"` + "\n"},
	} {
		reply := m.Console(c.command)
		if shown := m.Console("SHOW DEVICES"); strings.Contains(reply, "?") != (c.reply != "") || !strings.Contains(reply, c.reply) || !strings.Contains(shown+"\n", c.shows) {
			t.Errorf("%s: %q, and then %q", c.command, reply, shown)
		}
	}
	wantRefusal(t, h, "d: in use", "disk", "info", "d") // the failure left it locked

	m.Console("ATTACH RP0 d,ro")
	reader := h.Start(haltedWith("--disk", "d,ro")...)
	reader.Expect(">>>")
	if reply := m.Console("ATTACH RP0 d"); !strings.Contains(reply, "in use") {
		t.Errorf("a second writer was told %q", reply)
	}
	quitHalted(reader)
	wantRefusal(t, h, "d: in use", "disk", "create", "d", "--force")
	quitHalted(m)
}

func TestScratchKeepsANewTapeAndItsSnapshotResumes(t *testing.T) {
	t.Parallel()
	h := guesttest.NewHome(t)
	start := func(args ...string) *guesttest.Process {
		return h.Start(append([]string{"boot", "--dz", "off"}, args...)...)
	}
	write := func(m *guesttest.Process, words ...string) {
		for _, word := range words {
			m.Shell(fmt.Sprintf("echo %s | dd of=/dev/nrmt0 bs=512 conv=sync", word))
		}
	}
	wantOnTape := func(want string) {
		t.Helper()
		if got := strings.ReplaceAll(h.Run("tape", "extract", "new.tap", "-"), "\x00", ""); got != want {
			t.Errorf("the tape holds %q, want %q", got, want)
		}
	}
	m := start(guesttest.BSDDisk(t), "--scratch", "--tape", "new.tap,rw")
	m.Login()
	write(m, "lost")
	m.Escape()
	for _, command := range []string{"ATTACH TU0 new.tap,ro", "ATTACH TU0 new.tap,rw"} {
		m.Console(command)
	}
	m.Send("CONTINUE\r")
	write(m, "one")
	m.Escape()
	m.Console("SAVE s.snap")
	quitHalted(m)
	wantOnTape("one\n")

	for _, c := range []struct {
		remove      bool
		word, after string
	}{{false, "two", "one\ntwo\n"}, {false, "three", "one\ntwo\n"}, {true, "four", "one\nfour\n"}} {
		if c.remove {
			try.Do(os.Remove(h.Path("new.tap")))
		}
		m = start("s.snap")
		write(m, c.word)
		m.Quit()
		wantOnTape(c.after)
	}
}

func TestFileNamesDoNotActOnTheTerminal(t *testing.T) {
	t.Parallel()
	h := guesttest.NewHome(t)
	const name = "a\x1b]0;title\a\u009b2J\x9b"
	h.Write(name+".tap", "\x08\x00\x00\x00cut")
	for _, args := range [][]string{
		{"boot", name}, {"tape", "ls", name + ".tap"}, {"asm", name}, {name},
		haltedWith("--tape", name+".tap", "--script", h.Write("quit.cmd", "QUIT\n")),
	} {
		if r := h.Try(args...); !strings.Contains(r.Stderr, "title") || strings.ContainsAny(r.Stderr, "\x1b\a\u009b") || strings.Contains(r.Stderr, "\x9b") {
			t.Errorf("%q printed %q", args, r.Stderr)
		}
	}
}

func TestForceAndLogsSpareImagesAndInputs(t *testing.T) {
	t.Parallel()
	h := guesttest.NewHome(t)
	h.Run("disk", "create", "d", "--type", "rp06")
	h.Run("fs", "mkfs", "d", "-p", "a")
	h.Run("fs", "put", "d", h.Write("there", "words"), "/")
	h.Run("tape", "create", "file0", "there")
	h.Run("tape", "create", "t.tap", "there")
	h.Run("disk", "create", "idle", "--type", "rp06")
	wantRefusal(t, h, "is a disk image", "fs", "get", "--force", "d", "/there", "idle")
	wantRefusal(t, h, "is a tape", "fs", "get", "--force", "d", "/there", "file0")
	wantRefusal(t, h, "is a tape", "tape", "extract", "--force", "t.tap")
	h.Run("fs", "get", "--force", "d", "/there")

	for command, want := range map[string]string{"ls": "/there\n", "cat": "words"} {
		if r := h.Try("fs", command, "d", "/missing", "/there", "/gone"); r.Status == 0 || r.Stdout != want || !strings.Contains(r.Stderr, "/missing") || !strings.Contains(r.Stderr, "/gone") {
			t.Errorf("fs %s gave %+v", command, r)
		}
	}

	h.Write("s.cmd", "QUIT\n")
	h.Write("m.toml", "script = 's.cmd'\n")
	for _, log := range []string{"./s.cmd", "m.toml"} {
		wantRefusal(t, h, "script or machine file", haltedWith("m.toml", "--log", log)...)
	}
	wantRefusal(t, h, "expected true or false", "boot", h.Write("m.toml", "single = ''"))
	wantRefusal(t, h, "expected a whole number", "boot", h.Write("m.toml", "console-baud = ''"))
}
