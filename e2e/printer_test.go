package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/vax11/vax11/internal/testkit/guesttest"
	"github.com/vax11/vax11/internal/testkit/try"
)

// withPrinter boots 4.3BSD to a shell, with /dev/lp.
func withPrinter(h *guesttest.Home, disk, file string) *guesttest.Process {
	m := h.Start("boot", disk, "--single", "--dz", "off", "--printer", file)
	m.TakeShell()
	m.Check("mknod /dev/lp c 15 0", "")
	return m
}

// awaitPrinted waits until a file holds just what is wanted.
func awaitPrinted(t *testing.T, h *guesttest.Home, file, want string) {
	t.Helper()
	for start := time.Now(); ; time.Sleep(10 * time.Millisecond) {
		got, _ := os.ReadFile(h.Path(file)) // it may not be there yet
		if string(got) == want {
			return
		} else if !strings.HasPrefix(want, string(got)) || time.Since(start) > guesttest.Limit {
			t.Fatalf("%s holds %d bytes, %.200q, want %d, %.200q", file, len(got), got, len(want), want)
		}
	}
}

// printNumbers is a command that prints so many lines, and what it prints.
func printNumbers(n int) (command, printed string) {
	var text strings.Builder
	for i := range n {
		fmt.Fprintln(&text, "line", i)
	}
	return fmt.Sprintf(`echo | awk '{for (i = 0; i < %d; i++) print "line", i}' >/dev/lp`, n), text.String() + "\f"
}

func TestPrinterAddsToItsFile(t *testing.T) {
	t.Parallel()
	h := guesttest.NewHome(t)
	h.Write("listing", "earlier\n")
	m := withPrinter(h, guesttest.BSDDisk(t), "listing")
	checkFound(t, m, "lp0 at uba0 csr 177514 vec 200, ipl 14")
	m.Check("cat /etc/group >/dev/lp", "")
	awaitPrinted(t, h, "listing", "earlier\n"+m.Shell("cat /etc/group")+"\n\f")

	try.Do(os.Rename(h.Path("listing"), h.Path("torn off")))
	m.Check("echo next >/dev/lp", "")
	awaitPrinted(t, h, "listing", "next\n\f")

	// At the printer's own speed, the job is under way when it is saved.
	command, printed := printNumbers(300)
	operateAtShell(t, m, "SET MODE REAL")
	m.Send(command + "; echo done'!'\r")
	for len(h.Read("listing")) < 20 {
		time.Sleep(10 * time.Millisecond)
	}
	m.Escape()
	m.Console("SAVE busy.snap")
	m.Send("QUIT/NOW\r")
	m.Wait()
	if n := len(h.Read("listing")); n > len(printed)/2 {
		t.Fatalf("%d bytes were printed before the snapshot", n)
	}

	stranger := guesttest.NewHome(t).Start("boot", h.Path("busy.snap"), "--dz", "off", "--scratch", "--mode", "fast")
	stranger.Expect("its printer is off line")
	m = h.Start("boot", "busy.snap", "--dz", "off", "--mode", "fast")
	m.Expect("done!")
	m.Quit()
	awaitPrinted(t, h, "listing", "next\n\f"+printed)
}

func TestPrinterRefusesFilesThatAreNotText(t *testing.T) {
	t.Parallel()
	h := guesttest.NewHome(t)
	h.Run("disk", "create", "blank.dsk")
	for file, want := range map[string]string{"blank.dsk": "left as it is", "no/folder": "no/folder: ", ".": "--printer"} {
		if r := h.Try("boot", "--halted", "--dz", "off", "--printer", file); r.Status == 0 || !strings.Contains(r.Stderr, want) {
			t.Errorf("%s: %+v", file, r)
		}
	}
}

func TestPrinterReportsAFullFile(t *testing.T) {
	if _, err := os.Stat("/dev/full"); err != nil {
		t.Skip("needs /dev/full")
	}
	t.Parallel()
	m := withPrinter(guesttest.NewHome(t), guesttest.BSDDisk(t), "/dev/full")
	m.Send("echo lost >/dev/lp\r")
	m.Expect("the printer is off line .*/dev/full: no space left")
	m.Send("echo more >/dev/lp\r")
	m.Expect("cannot create")
	m.Escape()
	m.Send("QUIT\r")
	if m.Expect(`\d bytes of the printer's output were lost`); m.Wait() == 0 {
		t.Error("the status is 0")
	}
}

func TestPrintingForEverHangsNothing(t *testing.T) {
	if _, err := exec.LookPath("mkfifo"); err != nil {
		t.Skip("needs mkfifo")
	}
	t.Parallel()
	h := guesttest.NewHome(t)
	try.Do(exec.Command("mkfifo", h.Path("pipe")).Run())
	if r := h.Try("boot", "--halted", "--dz", "off", "--printer", "pipe"); !strings.Contains(r.Stderr, "no program is reading it") {
		t.Errorf("with no reader: %+v", r)
	}
	pipe := try.Get(os.OpenFile(h.Path("pipe"), os.O_RDWR, 0))
	defer pipe.Close() //nolint:errcheck // only read
	m := withPrinter(h, guesttest.BSDDisk(t), "pipe")
	m.Check("while :; do cat /etc/disktab; done >/dev/lp &", processIDs)
	guesttest.NewTerminal(t, pipe, pipe).Expect(`(?s)rk07\|.*rk07\|`)
	m.Check("echo still here", "still here")
	m.Quit()
}
