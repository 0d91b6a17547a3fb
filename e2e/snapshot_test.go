package e2e

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/vax11/vax11/internal/testkit/guesttest"
)

// savedSystem is a folder with ready.snap and bsd.dsk.
type savedSystem struct {
	snapshot string
	disk     *guesttest.Sparse
}

// loggedInSnapshot saves a multi-user system with root at the prompt. Its
// update daemon has just been started, so is 30 s from writing anything out.
func loggedInSnapshot(t *testing.T) savedSystem {
	t.Helper()
	h := guesttest.NewHome(t)
	if err := os.Rename(guesttest.BSDDisk(t), h.Path("bsd.dsk")); err != nil {
		t.Fatal(err)
	}
	m := h.Start("boot", "bsd.dsk", "--dz", "off")
	m.Login()
	m.Shell("word=remembered")
	m.Escape()
	m.Console("SAVE ready.snap")
	m.Send("QUIT\r")
	m.Wait()
	saved := savedSystem{h.Read("ready.snap"), sparseFile(t, h.Path("bsd.dsk"))}
	if err := os.RemoveAll(h.Dir); err != nil {
		t.Fatal(err)
	}
	return saved
}

func sparseFile(t *testing.T, file string) *guesttest.Sparse {
	t.Helper()
	f, err := os.Open(file)
	if err != nil {
		t.Fatal(err)
	}
	disk, err := guesttest.ReadSparse(f)
	if err := errors.Join(err, f.Close()); err != nil {
		t.Fatal(err)
	}
	return disk
}

// copy gives the folder to another user.
func (s savedSystem) copy(t *testing.T) *guesttest.Home {
	t.Helper()
	h := guesttest.NewHome(t)
	h.Write("ready.snap", s.snapshot)
	if err := s.disk.WriteFile(h.Path("bsd.dsk")); err != nil {
		t.Fatal(err)
	}
	return h
}

func resume(h *guesttest.Home, snapshot string, flags ...string) *guesttest.Process {
	m := h.Start(append([]string{"boot", snapshot}, flags...)...)
	m.Expect(`QUIT leaves\r\n`)
	return m
}

func fileDigest(t *testing.T, file string) string {
	t.Helper()
	f, err := os.Open(file)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = f.Close() }()
	sum := sha256.New()
	if _, err := io.Copy(sum, f); err != nil {
		t.Fatal(err)
	}
	return fmt.Sprintf("%x", sum.Sum(nil))
}

func wantRefusal(t *testing.T, h *guesttest.Home, want string, args ...string) {
	t.Helper()
	if r := h.Try(args...); r.Status == 0 || !strings.Contains(r.Stderr, want) {
		t.Errorf("%q: status %d and %q, want a refusal with %q", args, r.Status, r.Stderr, want)
	}
}

func TestSnapshotNeverMeetsAChangedDisk(t *testing.T) {
	t.Parallel()
	h := loggedInSnapshot(t).copy(t)

	// Scratch runs share the snapshot, and one saves another with its writes.
	first := resume(h, "ready.snap", "--scratch", "--engine", "portable")
	second := resume(h, h.Path("ready.snap"), "--scratch", "--mode", "timed")
	first.Check("echo $word; echo scratch | dd conv=sync of=/dev/rhp0b seek=33000", "remembered.*1.0 records out")
	const readBack = "dd if=/dev/rhp0b skip=33000 count=1 2>/dev/null | grep scratch"
	second.Check("echo $word; "+readBack, "remembered")
	second.Quit()
	first.Escape()
	if reply := first.Console("SAVE bsd.dsk"); !strings.Contains(reply, "one of this machine's drives") {
		t.Errorf("SAVE over the disk: %s", reply)
	}
	first.Console("SAVE scratch.snap")
	first.Send("QUIT\r")
	first.Wait()

	m := resume(h, "scratch.snap")
	m.Check(readBack, "scratch")
	m.Dial().Login()
	m.Quit()

	m = resume(h, "ready.snap")
	m.Check("echo $word >/later", "")
	m.Quit()
	wantRefusal(t, h, "bsd.dsk has changed", "boot", "ready.snap")
	m = resume(h, "scratch.snap")
	m.Check("cat /later; "+readBack, ".*No such file.*scratch")
	m.Quit()
	if got := h.Run("fs", "cat", "bsd.dsk", "/later"); got != "remembered\n" {
		t.Errorf("the later work reads %q", got)
	}

	damaged := []byte(h.Read("ready.snap"))
	damaged[len(damaged)/2] ^= 1
	h.Write("damaged.snap", string(damaged))
	wantRefusal(t, h, "checksum", "boot", "damaged.snap")
	if err := os.Remove(h.Path("bsd.dsk")); err != nil {
		t.Fatal(err)
	}
	m = resume(h, "ready.snap")
	m.Check("echo $word; cat /later", "remembered.*No such file.*")
	m.Quit()
}

// ending is where a timed run got to.
type ending struct {
	Instructions, Cycles int64
	IdleCycles           int64 `json:"idle_cycles"`
}

func endingIn(t *testing.T, h *guesttest.Home, file string) (e ending) {
	t.Helper()
	if err := json.Unmarshal([]byte(h.Read(file)), &e); err != nil || e.Cycles == 0 || e.Instructions == 0 {
		t.Fatalf("statistics %s: %v", h.Read(file), err)
	}
	return e
}

func TestTimedRunSavedInMidTransferEndsOnTheSameCycle(t *testing.T) {
	t.Parallel()
	h, disk := guesttest.NewHome(t), guesttest.BSDDisk(t)
	const finish = "EXPECT \"records out\"\nEXPECT \"# \"\nQUIT\n"
	run := func(target, script string) (string, ending) {
		h.Write("run.cmd", script)
		args := []string{"boot", target, "--script", "run.cmd", "--stats", "stats.json", "--dz", "off"}
		if target == disk {
			args = append(args, "--mode", "timed", "--date", "1986-06-01T12:00:00Z", "--single", "--scratch")
		}
		return h.Run(args...), endingIn(t, h, "stats.json")
	}

	// A raw copy keeps the adaptor busy nearly all of the time.
	for wait := 1.0; wait < 1.1; wait += 0.013 {
		begin := "EXPECT \"# \"\nSEND \"dd if=/dev/rhp0a of=/dev/rhp0d bs=62k count=30\\r\"\n" + fmt.Sprintf("WAIT %.3f\n", wait)
		out, saved := run(disk, begin+"SAVE/FORCE mid.snap\nEXAMINE/P 20010008\nCONTINUE\n"+finish)
		if !strings.Contains(out, "20010008 8") {
			continue // no data transfer was in progress
		}
		_, resumed := run("mid.snap", finish)
		_, straight := run(disk, begin+finish)
		if saved != straight || resumed != straight {
			t.Errorf("straight through: %+v\nsaved and continued: %+v\nresumed: %+v", straight, saved, resumed)
		}
		wantPinned(t, fmt.Sprintf("%+v\n", straight))
		return
	}
	t.Error("never stopped in the middle of a transfer")
}
