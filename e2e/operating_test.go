//go:build unix

package e2e

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/vax11/vax11/internal/testkit/guesttest"
)

func TestScriptedRunsAreRepeatable(t *testing.T) {
	t.Parallel()
	const script = `EXPECT "# "
SEND "date; echo 'main(){printf(\"%d\\n\", getpid());}' >a.c; time cc a.c; ./a.out; ls -l a.out; echo fin'ished'\r"
EXPECT "finished" 170
QUIT
`
	type outcome struct {
		output, disk string
		ending
	}
	run := func(disturb bool) outcome {
		h, disk := guesttest.NewHome(t), guesttest.BSDDisk(t)
		h.Write("run.cmd", script)
		cmd := h.Command("boot", disk, "--single", "--mode", "timed", "--date", "1986-06-01T12:00:00Z", "--script", "run.cmd", "--stats", "stats.json")
		var out strings.Builder
		cmd.Stdout = &out
		if disturb {
			cmd.Env = append(cmd.Env, "GOMAXPROCS=1", "GOGC=5")
		}
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		go func() {
			for disturb && cmd.Process.Signal(syscall.SIGSTOP) == nil {
				time.Sleep(3 * time.Millisecond)
				_ = cmd.Process.Signal(syscall.SIGCONT)
				time.Sleep(7 * time.Millisecond)
			}
		}()
		if err := cmd.Wait(); err != nil {
			t.Fatalf("%v:\n%s", err, &out)
		}
		return outcome{out.String(), fileDigest(t, disk), endingIn(t, h, "stats.json")}
	}
	if calm, disturbed := run(false), run(true); calm != disturbed {
		t.Errorf("on a calm host:\n%+v\non a disturbed one:\n%+v", calm, disturbed)
	}
}

func TestCommandsFromAPipe(t *testing.T) {
	t.Parallel()
	h := guesttest.NewHome(t)
	cmd := h.Command("boot", "--halted", "--dz", "off")
	// The program is incl r0; halt. The last line has no end.
	cmd.Stdin = strings.NewReader("DEPOSIT 200 50D6\r\ndeposit\tr0 41\n\nSTART 200\n" + strings.Repeat("x", 5000) + "\nEXAMINE R0")
	out, err := cmd.CombinedOutput()
	if want := `(?s)HALTED AT 00000203\n.*too long.*>>>EXAMINE R0\n\s+G 00000000 00000042\n`; err != nil || !regexp.MustCompile(want).Match(out) {
		t.Errorf("%v:\n%s", err, out)
	}
}

func TestGuestRunsOnWhenInputEnds(t *testing.T) {
	t.Parallel()
	m := guesttest.NewHome(t).StartPiped("boot", guesttest.BSDDisk(t), "--scratch")
	m.Answer("login: ", "root\n")
	m.Answer("# ", "echo pi'ped'\n")
	m.Expect("piped")
	if err := m.Input.Close(); err != nil {
		t.Fatal(err)
	}
	line := m.Dial()
	line.Login()
	line.Check("echo still here", "still here")
	line.Send("halt -q\r")
	if status := m.Wait(); status != 0 || !strings.Contains(m.Transcript(), "shut down") {
		t.Errorf("status %d once nothing more could happen:\n%s", status, m.Transcript())
	}
}

func TestBackgroundJobIsNotStopped(t *testing.T) {
	t.Parallel()
	h := guesttest.NewHome(t)
	cmd := exec.Command("sh", "-c", `set -m; "$0" boot --halted --dz off & wait $!; echo status $?`, guesttest.Binary(t))
	cmd.Dir, cmd.Env = h.Dir, h.Env
	guesttest.StartCommand(t, cmd).Expect(`(?s)HALTED AT.*status 0`)
}

func TestReaderThatLeavesEndsTheRun(t *testing.T) {
	t.Parallel()
	h := guesttest.NewHome(t)
	cmd := exec.Command("sh", "-c", `yes EXAMINE 0 | { "$0" boot --halted --dz off; echo status $? >&2; } | sed 1q`, guesttest.Binary(t))
	cmd.Dir, cmd.Env = h.Dir, h.Env
	guesttest.StartCommand(t, cmd).Expect(`status 0`)
}

// socketPath returns a name that is short enough for a socket on any host.
func socketPath(t *testing.T) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "vax")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return filepath.Join(dir, "console")
}

func TestRemoteConsole(t *testing.T) {
	t.Parallel()
	h, socket := guesttest.NewHome(t), socketPath(t)
	killed := h.Start("boot", "--halted", "--remote", socket)
	killed.Expect(">>>")
	wantRefusal(t, h, "in use by another machine", "boot", "--halted", "--remote", socket)
	killed.Kill()

	m := h.StartPiped("boot", guesttest.BSDDisk(t), "--scratch", "--remote", socket)
	_ = m.Input.Close()
	m.Expect("login: ")
	if info, err := os.Stat(socket); err != nil || info.Mode().Perm() != 0o600 {
		t.Fatalf("the socket is %v, %v", info, err)
	}

	first := h.Start("attach", socket)
	first.Expect(`4\.3 BSD UNIX #1`) // printed before anyone called
	first.Login()
	first.Shell("word=remembered")
	first.Send("\x1d")
	first.Wait()

	second := h.Start("attach", socket)
	second.Expect(`remembered\r\nguest# `)
	second.Check("echo $word", "remembered")
	second.Escape()
	second.Send("exa\t")
	second.Expect("(?i)examine")
	second.Send("\x15")
	if reply := second.Console("HALT"); !strings.Contains(reply, "HALTED AT 8") {
		t.Errorf("HALT: %s", reply)
	}
	second.Answer("", "\x1b[A\r") // the line before
	second.Answer("CPU HALTED", "QUIT\r")
	if status := m.Wait(); status != 0 {
		t.Errorf("status %d:\n%s", status, m.Transcript())
	}
	if _, err := os.Stat(socket); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the socket was left behind: %v", err)
	}
}

func TestKeySwitchAndEscapeKey(t *testing.T) {
	t.Parallel()
	for _, flags := range [][]string{{"--key-switch", "local-disable"}, {"--escape", "^E"}} {
		m := guesttest.NewHome(t).Start(append([]string{"boot", guesttest.BSDDisk(t), "--single", "--scratch"}, flags...)...)
		m.TakeShell()
		m.Check("echo '\x10' | od -b", "0000000 +020 012.*")
		if flags[0] == "--escape" {
			m.Answer("", "\x05")
			m.Expect(">>>")
		}
	}
}

func TestV7KeysOn32V(t *testing.T) {
	t.Parallel()
	m := guesttest.NewHome(t).Start("boot", guesttest.Disk32V(t), "--keys", "v7")
	m.Expect("file : ")
	for _, user := range []*guesttest.Terminal{m.Terminal, m.Dial().Terminal} {
		user.Answer("login: ", "root\r")
		user.Answer("# ", "cat\r")
		user.Answer("cat\r", "a\x7fb\r")
		user.Expect("(?s)a\bb.*a\bb")
		user.Send("\x03") // which this shell does not catch
		user.Expect("login: ")
	}
}

func TestChangingPacksAndReelsWhileRunning(t *testing.T) {
	t.Parallel()
	h := guesttest.NewHome(t)
	h.Write("a.dsk", "first pack\n"+strings.Repeat("\x00", 501))
	h.Write("b.dsk", "second pack\n"+strings.Repeat("\x00", 500))
	h.Write("reel/note", "on tape\n")
	// Unit 16 is on the fourth MASSBUS adaptor.
	m := h.Start("boot", guesttest.BSDDisk(t), "--single", "--scratch", "--mem", "64M", "--disk", "-,unit=16")
	m.Expect(`real mem  = 67108864(?s:.*)mba2 at tr11\s+hp1 at mba2 drive 0`)
	m.TakeShell()
	console := func(command, want string) {
		t.Helper()
		m.Escape()
		if reply := m.Console(command); !regexp.MustCompile(want).MatchString(reply) {
			t.Errorf("%s: %q, want %q", command, reply, want)
		}
		m.Send("CONTINUE\r")
		m.Expect(`CONTINUE[^\n]*\n`)
	}
	const read = "dd if=/dev/rhp1a count=1 | sed 1q"
	console("ATTACH RP16 a.dsk", `^$`)
	m.Check(read, ".*first pack.*")
	console("ATTACH RP16 missing.dsk", `missing.dsk`)
	console("ATTACH RP16 b.dsk,type=rm03", `RP16 is of type RP06`)
	m.Check(read, ".*first pack.*")
	console("ATTACH rp16 b.dsk", `^$`)
	m.Check(read, ".*second pack.*")
	console("ATTACH TU0 reel", `^$`)
	m.Check("cd /tmp; tar xf /dev/rmt8; cat note reel/note", ".*on tape.*")
	console("SHOW DEVICES", `RP16 +RP06 +"b.dsk"`)
	console("DETACH RP16", `^$`)
	m.Check(read, `.*0\+0 records in.*`)
	console("DETACH RP16", `RP16 is empty`)
	console("ATTACH RA0 a.dsk", `new drive`)
	console("ATTACH RA0 b.dsk", `^$`)
	console("SHOW DEVICES", `RA0 +RA81 +"b.dsk"`)
	console("DETACH XY0", `no unit "XY0"`)
}
