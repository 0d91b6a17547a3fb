//go:build unix

package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"
	"golang.org/x/term"

	"github.com/vax11/vax11/internal/testkit/guesttest"
)

func signalling(s syscall.Signal) func(*guesttest.Process) {
	return func(m *guesttest.Process) { _ = m.Cmd.Process.Signal(s) }
}

// closeTerminal hangs up. The test's own reader holds the terminal open until
// its read returns, so the guest is given something to echo.
func closeTerminal(m *guesttest.Process) {
	signalling(syscall.SIGSTOP)(m)
	m.Send("\r")
	_ = m.Input.Close()
	signalling(syscall.SIGCONT)(m)
}

// typing gives commands to the console, of which the last ends the run.
func typing(commands ...string) func(*guesttest.Process) {
	return func(m *guesttest.Process) {
		m.Escape()
		for _, command := range commands[:len(commands)-1] {
			m.Console(command)
		}
		m.Send(commands[len(commands)-1] + "\r")
	}
}

func TestLeavingKeepsWhatWasJustWritten(t *testing.T) {
	t.Parallel()
	saved := loggedInSnapshot(t)
	for name, way := range map[string]struct {
		leave func(*guesttest.Process)
		said  string // if the guest must not be run on
		flags []string
	}{
		"QUIT":            {leave: typing("QUIT")},
		"SIGTERM":         {leave: signalling(syscall.SIGTERM)},
		"SIGINT":          {leave: signalling(syscall.SIGINT)},
		"closed terminal": {leave: closeTerminal},
		"looking":         {leave: typing("HALT", "EXAMINE PC", "NEXT 3", "QUIT")},
		"busy": {leave: func(m *guesttest.Process) {
			m.Answer("", "echo go'ing'; while :; do :; done\r")
			m.Expect("going")
			typing("QUIT")(m)
		}},
		"real time": {leave: typing("SET MODE REAL", "QUIT")},
		"breakpoint": {leave: func(m *guesttest.Process) {
			typing("HALT", "BREAK hardclock", "CONTINUE")(m)
			m.Answer(`(?s)BREAKPOINT AT.*>>>`, "QUIT\r")
		}},
		"shutdown": {leave: func(m *guesttest.Process) {
			m.Send("shutdown now\r")
			m.Answer(`(?s)erase \^\?.*# `, "echo last words >/will; echo do'ne'\r")
			m.Expect("done")
			typing("QUIT")(m)
		}},

		"DEPOSIT":  {leave: typing("HALT", "DEPOSIT R0 0", "QUIT"), said: "after DEPOSIT"},
		"SAVE":     {leave: typing("SAVE later.snap", "QUIT")},
		"QUIT/NOW": {leave: typing("QUIT/NOW"), said: "after QUIT/NOW"},
		"scratch":  {leave: typing("QUIT"), said: "--scratch", flags: []string{"--scratch"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := saved.copy(t)
			m := resume(h, "ready.snap", way.flags...)
			m.Check("echo last words >/will", "")
			way.leave(m)
			if status := m.Wait(); status != 0 {
				t.Errorf("status %d:\n%s", status, m.Transcript())
			}
			kept := h.Try("fs", "cat", "bsd.dsk", "/will").Stdout == "last words\n"
			if kept != (way.said == "") || !strings.Contains(m.Transcript(), way.said) {
				t.Errorf("kept is %v, and the program should have said %q:\n%s", kept, way.said, m.Transcript())
			}
		})
	}
}

func terminalState(t *testing.T, master *os.File) (state term.State) {
	t.Helper()
	conn, err := master.SyscallConn()
	if err == nil {
		err = conn.Control(func(fd uintptr) {
			if s, err := term.GetState(int(fd)); err == nil {
				state = *s
			}
		})
	}
	if err != nil || state == (term.State{}) {
		t.Skip("this host does not show a terminal's modes from its master side")
	}
	return state
}

func TestTerminalIsRestoredOnEveryWayOut(t *testing.T) {
	t.Parallel()
	master, slave, err := pty.Open()
	if err != nil {
		t.Skip(err)
	}
	defer func() { _, _ = master.Close(), slave.Close() }()
	cooked := terminalState(t, master)

	h := guesttest.NewHome(t)
	h.Write("fails.cmd", "SET TIMEOUT 1\nEXPECT \"never\"\n")
	h.Write("zeros.dsk", strings.Repeat("\x00", 1<<16))
	check := func(way string, m *guesttest.Process, wantStatus int) {
		if status := m.Wait(); status != wantStatus || terminalState(t, m.Input) != cooked {
			t.Errorf("%s: status %d, or the terminal is still raw:\n%s", way, status, m.Transcript())
		}
	}
	for way, leave := range map[string]func(*guesttest.Process){
		"QUIT":    func(m *guesttest.Process) { m.Send("quit\r") },
		"SIGTERM": signalling(syscall.SIGTERM), "SIGINT": signalling(syscall.SIGINT),
		"SIGHUP": signalling(syscall.SIGHUP), "SIGQUIT": signalling(syscall.SIGQUIT),
	} {
		m := h.Start("boot", "--halted", "--dz", "off")
		m.Expect(">>>")
		if terminalState(t, m.Input) == cooked {
			t.Fatal("the terminal was never raw")
		}
		leave(m)
		check(way, m, 0)
	}
	check("a failed script", h.Start("boot", "--halted", "--script", "fails.cmd"), 1)
	check("a failed boot", h.Start("boot", "zeros.dsk"), 1)
}

// writerSource writes numbered files for ever, and says when each is safe. With
// one argument it checks the files up to that number, and with two makes empty ones.
const writerSource = `int want[8192], got[8193]; char name[40];
fill(n) { int i, words = 1 + n * 2654435 % 8192;
  for (i = 0; i < words; i++) want[i] = n * 69069 + i * 40503;
  sprintf(name, "/usr/w/%d", n); return 4 * words; }
main(argc, argv) char **argv; { int n, size, f;
  if (argc == 3) { for (n = 0; n <= 400; n++) fill(n), close(creat(name, 0644)); exit(0); }
  for (n = 0; argc == 1; n++) {
    size = fill(n < 400 ? n : 400); f = creat(name, 0644);
    if (write(f, want, size) != size || fsync(f)) exit(1);
    close(f); sprintf(name, "safe %d.\n", n < 400 ? n : 399); write(1, name, strlen(name)); }
  for (n = 0; n <= atoi(argv[1]); n++) {
    size = fill(n); f = open(name, 0);
    if (read(f, got, sizeof got) != size || bcmp(want, got, size)) printf("lost %d\n", n);
    close(f); }
  printf("checked\n"); }`

func TestKillLosesNothingThatWasSynced(t *testing.T) {
	t.Parallel()
	kills := 3
	if guesttest.Soaking() {
		kills = 200
	}
	h, disk := guesttest.NewHome(t), guesttest.BSDDisk(t)
	random := rand.New(rand.NewPCG(780, 1))
	lastSafe := regexp.MustCompile(`(?s).*safe (\d+)\.`)
	safe := ""
	for round := 0; ; round++ {
		m := h.Start("boot", disk, "--dz", "off")
		m.Login()
		if round == 0 {
			compile(m, "/writer", writerSource)
		} else {
			m.Check("/writer "+safe, "checked")
		}
		if round == kills {
			m.Kill()
			return
		}
		// 4.3BSD's fsync does not cover a directory's growth, so the names come first.
		m.Check("rm -rf /usr/w; mkdir /usr/w; /writer names x; sync", "")
		m.Send("/writer\r")
		m.Expect(fmt.Sprintf(`safe %d\.`, random.IntN(200)))
		time.Sleep(time.Duration(random.IntN(5000)) * time.Microsecond)
		m.Kill()
		m.Wait()
		safe = lastSafe.FindStringSubmatch(m.Transcript())[1]
	}
}

func TestLockedAndScratchImagesNeverChange(t *testing.T) {
	t.Parallel()
	h, disk := guesttest.NewHome(t), guesttest.BSDDisk(t)
	const pattern = "a locked pack\x00"
	h.Write("locked.dsk", strings.Repeat(pattern, 1000))
	before := fileDigest(t, disk)

	m := h.Start("boot", disk, "--single", "--scratch", "--disk", "locked.dsk,ro,type=rp06")
	m.TakeShell()
	m.Check("cp /vmunix /copy; sync; cmp /vmunix /copy", "")
	m.Check("dd if=/vmunix of=/dev/rhp1a count=1", `.*hp1: write locked.*`)
	m.Quit()
	if fileDigest(t, disk) != before || h.Read("locked.dsk") != strings.Repeat(pattern, 1000) {
		t.Error("an image has changed")
	}

	writer := h.Start("boot", "--halted", "--disk", disk)
	writer.Expect(">>>")
	if r := h.Try("boot", disk); r.Status == 0 || !strings.Contains(r.Stderr, filepath.Base(disk)+": in use") {
		t.Errorf("a second writer got status %d and %q", r.Status, r.Stderr)
	}
}

func TestFullHostDiskIsADriveErrorAndAMessage(t *testing.T) {
	t.Parallel()
	h := guesttest.NewHome(t)
	// The limit on a file's size lets the root partition through, and not /usr's.
	cmd := exec.Command("sh", "-c", `ulimit -f 20000; exec "$0" boot "$1" --single`, guesttest.Binary(t), guesttest.BSDDisk(t))
	cmd.Dir, cmd.Env = h.Dir, h.Env
	m := guesttest.StartCommand(t, cmd)
	m.TakeShell()
	m.Check("dd if=/vmunix of=/dev/rhp0g count=1", `.*hard error.*`)
	m.Check("echo still here", ".*still here")
	if !regexp.MustCompile(`vax11: RP0: .*bsd\.dsk: file too large`).MatchString(m.Transcript()) {
		t.Errorf("the user was not told:\n%s", m.Transcript())
	}
	m.Quit()
}

func TestGuestCarriesOnAfterTheProcessIsStopped(t *testing.T) {
	t.Parallel()
	pause := 2 * time.Second
	if guesttest.Soaking() {
		pause = 10 * time.Minute
	}
	m := guesttest.NewHome(t).Start("boot", guesttest.BSDDisk(t), "--dz", "off")
	m.Login()
	compile(m, "/now", nowSource)
	m.Shell("(while :; do cp /vmunix /usr/tmp/v; cmp /vmunix /usr/tmp/v; done) &")
	catchUp(m, 0)
	checkPace(t, m, func() time.Duration {
		signalling(syscall.SIGSTOP)(m)
		time.Sleep(pause)
		signalling(syscall.SIGCONT)(m)
		catchUp(m, pause)
		return time.Second / 4 // the longest that a loaded host is likely to stall a busy process
	})
}
