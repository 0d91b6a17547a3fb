package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/vax11/vax11/internal/testkit/guesttest"
	"github.com/vax11/vax11/internal/testkit/try"
)

func TestSaveThenQuitLeavesASyncedDiskAndASnapshot(t *testing.T) {
	t.Parallel()
	h := loggedInSnapshot(t).copy(t)
	m := resume(h, "ready.snap")
	m.Check("echo unsynced >/note", "")
	m.Escape()
	m.Console("SAVE one.snap")
	m.Console("SAVE two.snap")
	quitHalted(m)
	if got := h.Run("fs", "cat", "bsd.dsk", "/note"); got != "unsynced\n" {
		t.Errorf("the note reads %q", got)
	}

	// Looking at a snapshot and leaving again is no newer work either.
	h.Write("quit.cmd", "QUIT\n")
	other := savedSystem{h.Read("two.snap"), sparseFile(t, h.Path("bsd.dsk"))}.copy(t)
	h.Run("boot", "one.snap", "--halted", "--script", "quit.cmd", "--dz", "off")
	m = resume(h, "one.snap")
	m.Check("echo $word; cat /note", "remembered.*unsynced")
	m.Quit()
	resume(other, "ready.snap").Quit()

	runScript(other, `EXPECT "login: "`, "bsd.dsk")
	wantRefusal(t, other, "--force goes back all the same, and --scratch", "boot", "ready.snap")
}

func TestRestoreGoesBackInPlace(t *testing.T) {
	t.Parallel()
	h := loggedInSnapshot(t).copy(t)
	m := resume(h, "ready.snap")
	m.Escape()
	console(t, m, "SAVE here.snap", "SAVED")
	console(t, m, "RESTORE here.snap", "RESTORED FROM here.snap")
	for _, work := range []string{"echo new >/later", "echo new >/later; sync; sleep 1"} {
		m.Send("CONTINUE\r")
		m.Shell("word=forgotten; " + work)
		m.Escape()
		console(t, m, "RESTORE here.snap", "newer work.*RESTORE/FORCE")
		console(t, m, "RESTORE missing.snap /FORCE", "no such file")
		m.Send("CONTINUE\r")
		m.Check("cat /later", ".*new")
		m.Escape()
		console(t, m, "RESTORE here.snap /FORCE", "RESTORED")
		wantRefusal(t, h, "in use", "boot", "bsd.dsk")
	}
	console(t, m, "ATTACH RP1 -", "")
	console(t, m, "RESTORE here.snap", "RESTORED")
	m.Send("CONTINUE\r")
	m.Check("echo $word; cat /later; echo kept >/kept", ".*remembered.*No such file.*")
	m.Quit()
	if got := h.Run("fs", "cat", "bsd.dsk", "/kept"); got != "kept\n" {
		t.Errorf("what was written after RESTORE reads %q", got)
	}
}

// noise returns bytes that do not compress.
func noise(seed byte, size int) string {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data) // it never fails
	return string(data)
}

func TestEveryMediumIsPutBack(t *testing.T) {
	t.Parallel()
	h := guesttest.NewHome(t)
	const record = "\x02\x00\x00\x00hi\x02\x00\x00\x00"
	saved := map[string]string{"a.dsk": noise(1, 200<<10), "b.tap": record + "\x00\x00\x00\x00", "c.flp": noise(2, 256256)}
	later := map[string]string{"a.dsk": noise(3, 300<<10), "b.tap": record, "c.flp": noise(4, 256256)}
	for name, data := range saved {
		h.Write(name, data)
	}
	h.Write("ro.dsk", noise(5, 512))
	runScript(h, "SAVE s.snap", "--halted", "--disk", "a.dsk,type=ra81", "--disk", "ro.dsk,ro,type=rp06", "--tape", "b.tap,rw", "--floppy", "c.flp")
	h.Write("ro.dsk", "another")
	for name := range saved {
		want := func(data, when string) {
			t.Helper()
			if h.Read(name) != data {
				t.Errorf("%s is wrong %s", name, when)
			}
		}
		h.Write(name, later[name])
		wantRefusal(t, h, name+" has changed", "boot", "s.snap")
		runScript(h, "RESTORE s.snap", "s.snap", "--halted", "--scratch")
		want(later[name], "after a refusal and a scratch run")
		runScript(h, "", "s.snap", "--halted", "--force")
		want(saved[name], "after --force")
		try.Do(os.Remove(h.Path(name)))
		runScript(h, "", "s.snap", "--halted", "--scratch")
		if _, err := os.Stat(h.Path(name)); err == nil {
			t.Errorf("a scratch run made %s", name)
		}
		runScript(h, "", "s.snap", "--halted")
		want(saved[name], "after it was deleted")
	}
	if h.Read("ro.dsk") != "another" {
		t.Error("a write-locked disk's file was written")
	}
}

func TestAWriteByHandIsNewerWork(t *testing.T) {
	t.Parallel()
	h := guesttest.NewHome(t)
	h.Write("a.dsk", noise(1, 512))
	h.Write("run.cmd", `SAVE s.snap
		DEPOSIT 20010400 13        ! pack acknowledge
		DEPOSIT 20010800 80000000  ! map page 0
		DEPOSIT 20010010 FFFFFE00  ! one sector
		DEPOSIT 20010400 31        ! write
		WAIT 0.1
		RESTORE s.snap`)
	wantRefusal(t, h, "a.dsk has changed", "boot", "--halted", "--disk", "a.dsk,type=rp06", "--dz", "off", "--script", "run.cmd")
	wantRefusal(t, h, "a.dsk has changed", "boot", "s.snap")
}

func TestKillWhileADiskIsPutBack(t *testing.T) {
	t.Parallel()
	h, saved, later := guesttest.NewHome(t), noise(1, 48<<20), noise(2, 1<<20)
	h.Write("a.dsk", saved)
	runScript(h, "SAVE s.snap", "--halted", "--disk", "a.dsk,type=rp06")
	h.Write("a.dsk", later)
	m := h.Start("boot", "s.snap", "--force", "--halted", "--dz", "off")
	for end := time.Now().Add(guesttest.Limit); time.Now().Before(end); time.Sleep(time.Millisecond) {
		if len(try.Get(filepath.Glob(h.Path("a.dsk.*")))) > 0 || try.Get(os.Stat(h.Path("a.dsk"))).Size() != int64(len(later)) {
			break
		}
	}
	m.Kill()
	if got := h.Read("a.dsk"); got != saved && got != later {
		t.Error("the disk is neither the old one nor the new one")
	}
	if runScript(h, "", "s.snap", "--force", "--halted"); h.Read("a.dsk") != saved {
		t.Error("the second attempt did not put the disk back")
	}
}

func TestFolderTapeIsReadAgainAfterARewind(t *testing.T) {
	t.Parallel()
	h := guesttest.NewHome(t)
	h.Write("src/file", "first\n")
	m := h.Start("boot", guesttest.BSDDisk(t), "--scratch", "--tape", "src", "--dz", "off")
	m.Login()
	const extract = "cd /tmp; tar xf /dev/rmt0; cat file"
	m.Check(extract, "first")
	h.Write("src/file", "other\n")
	m.Check(extract, "other")
	try.Do(os.Rename(h.Path("src"), h.Path("away")))
	m.Check(extract, ".*read error.*")
	if !strings.Contains(m.Transcript(), "the folder cannot be read again") {
		t.Errorf("no message:\n%s", m.Transcript())
	}
	h.Write("src/file", "third\n")
	m.Check(extract, "third")
	m.Quit()
}

func TestScriptsGiveAStatusAndWatchForFailure(t *testing.T) {
	t.Parallel()
	h := guesttest.NewHome(t)
	for _, c := range []struct {
		script string
		status int
		said   string
	}{
		{"QUIT 42", 42, ""},
		{"QUIT/NOW 010", 10, ""},
		{"QUIT 256", 1, "from 0 to 255"},
		{`FAIL "never"` + "\n" + demoPrimes + "QUIT 0", 0, ""},
		{`FAIL "x*"`, 1, "nothing is printed"},
		{`FAIL "never"` + "\n" + `FAIL "2262"` + "\n" + demoPrimes + "QUIT", 1, "2262 primes"},
		{`FAIL "2262"` + "\n" + `SEND "primes 20000\r"` + "\n" + `EXPECT "never"`, 1, `the guest said "2262 primes`},
		{`FAIL "demo> "` + "\n" + `SEND "\r"` + "\nWAIT 1000\nQUIT", 1, `the guest said "demo>"`},
	} {
		h.Write("run.cmd", demoPrompt+c.script)
		if r := h.Try("boot", "demo", "--dz", "off", "--script", "run.cmd"); r.Status != c.status || !strings.Contains(r.Stderr, c.said) {
			t.Errorf("%q: status %d and %q", c.script, r.Status, r.Stderr)
		}
	}
}

func TestCloneIsASystemOfItsOwn(t *testing.T) {
	t.Parallel()
	h := guesttest.NewHome(t)
	media := standInMedia(t, h)
	note := func(system, command string) string {
		h.Write("run.cmd", fmt.Sprintf("EXPECT \"# \"\nSEND \"%s\\r\"\nEXPECT \"# \"\nQUIT\n", command))
		return h.Run("boot", system, "--single", "--dz", "off", "--script", "run.cmd")
	}
	h.Run("system", "clone", "4.3bsd", "Mine", "--media", media)
	note("mine", "echo own work >/note")
	h.Run("system", "clone", "mine", "second")
	if !strings.Contains(note("second", "cat /note"), "own work") || strings.Contains(note("4.3bsd", "cat /note"), "own work") {
		t.Error("the note is not in just the clones")
	}
	m := h.Start("boot", "mine", "--halted", "--dz", "off")
	m.Expect(">>>")
	wantRefusal(t, h, "in use", "system", "clone", "mine", "third")
	wantRefusal(t, h, "in use", "system", "rm", "mine", "--force")
	quitHalted(m)
	for name, want := range map[string]string{"SECOND": "already", "32v": "already", "demo": "already", "../x": "cannot be", "": "cannot be"} {
		wantRefusal(t, h, want, "system", "clone", "mine", name)
	}
	wantRefusal(t, h, "--force", "system", "rm", "mine")
	h.Run("system", "rm", "mine", "--force")
	if list := h.Run("system", "ls"); strings.Contains(list, "\nmine") || strings.Contains(list, "\nthird") || !strings.Contains(list, "\nsecond") {
		t.Errorf("the systems are\n%s", list)
	}
	h.Run("system", "reset", "second", "--force", "--media", media)
	if strings.Contains(note("second", "cat /note"), "own work") {
		t.Error("the note has outlived a reset")
	}

	h.Run("system", "clone", "demo", "toy")
	h.Run("system", "reset", "toy", "--force")
	runScript(h, demoPrompt+demoPrimes, "toy")
}

func TestASnapshotIsAsPrivateAsItsDisks(t *testing.T) {
	t.Parallel()
	h := guesttest.NewHome(t)
	disk := h.Write("a.dsk", noise(1, 512))
	try.Do(os.Chmod(disk, 0o600))
	runScript(h, "SAVE s.snap", "--halted", "--disk", "a.dsk,type=rp06")
	if got, want := try.Get(os.Stat(h.Path("s.snap"))).Mode(), try.Get(os.Stat(disk)).Mode(); got != want {
		t.Errorf("the snapshot has mode %v, and the disk %v", got, want)
	}
}
