//go:build unix

package e2e

import (
	"fmt"
	"net"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/vax11/vax11/internal/testkit/devicetest"
	"github.com/vax11/vax11/internal/testkit/guesttest"
	"github.com/vax11/vax11/internal/testkit/try"
)

// runWith is Home.Try with something on standard input.
func runWith(h *guesttest.Home, input string, args ...string) guesttest.Result {
	var stdout, stderr strings.Builder
	cmd := h.Command(args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(input), &stdout, &stderr
	_ = cmd.Run() // the status says it all
	return guesttest.Result{Stdout: stdout.String(), Stderr: stderr.String(), Status: cmd.ProcessState.ExitCode()}
}

func TestRunGivesACommandsStreamsAndStatus(t *testing.T) {
	t.Parallel()
	h, disk := guesttest.NewHome(t), guesttest.BSDDisk(t)
	before, noise := fileDigest(t, disk), string(devicetest.Noise(3, 2<<20))
	const panics = `echo "hardclock+2/W -1" | adb -w -k /vmunix /dev/mem >/dev/null; while :; do :; done`
	for _, c := range []struct {
		input string
		args  []string
		want  guesttest.Result
	}{
		{"", []string{"--", "echo", "a  b", "", "--user", "$(x) `y` \\ '\"\n\xe9"}, guesttest.Result{Stdout: "a  b  --user $(x) `y` \\ '\"\n\xe9\n"}},
		{noise, []string{"--", "sh", "-c", "cat; echo oh >&2; echo >/changed; sync; exit 42"}, guesttest.Result{Stdout: noise, Stderr: "oh\n", Status: 42}},
		{"", []string{"--user", "daemon", "--env", "A=b c", "--", "sh", "-c", "echo $USER $A; test ! -w /etc/passwd"}, guesttest.Result{Stdout: "daemon b c\n"}},
		{"", []string{"--", "sh", "-c", "echo panic: only words >/dev/console"}, guesttest.Result{}},
		{"", []string{"--single", "--", "sh", "-c", "kill -9 $$"}, guesttest.Result{Status: 137}},
		{"", []string{"--timeout", "2s", "--", "sh", "-c", "while :; do :; done"}, guesttest.Result{Stderr: "vax11: sh: timed out after 2s\n", Status: 124}},
		{"", []string{"--", "sh", "-c", panics}, guesttest.Result{Stderr: "vax11: the guest's kernel has crashed: panic: Privileged instruction\n", Status: 125}},
		{"", []string{"--user", "nemo", "--", "true"}, guesttest.Result{Stderr: "vax11: the guest has no user \"nemo\"\n", Status: 125}},
		{"", []string{"--", "/etc/passwd"}, guesttest.Result{Stderr: "vax11: /etc/passwd: permission denied\n", Status: 126}},
		{"", []string{"--", "nonesuch"}, guesttest.Result{Stderr: "vax11: nonesuch: command not found\n", Status: 127}},
	} {
		if got := runWith(h, c.input, append([]string{"run", disk}, c.args...)...); got != c.want {
			t.Errorf("%q: status %d, %.200q and %q", c.args, got.Status, got.Stdout, got.Stderr)
		}
	}
	for want, args := range map[string][]string{
		"usage": {disk, "true"}, "unknown flag": {"--nonsense", "--", "true"}, "no such file": {"missing.dsk", "--", "true"},
		"recognised as a UNIX": {"demo", "--", "help"},
	} {
		if r := h.Try(append([]string{"run"}, args...)...); r.Status != 125 || !strings.Contains(r.Stderr, want) {
			t.Errorf("%q: status %d and %q", args, r.Status, r.Stderr)
		}
	}
	folder, err := os.Open(h.Dir)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = folder.Close() })
	unreadable := h.Command("run", disk, "--", "cat")
	unreadable.Stdin = folder
	if said, _ := unreadable.CombinedOutput(); unreadable.ProcessState.ExitCode() != 125 || !strings.Contains(string(said), "is a directory") {
		t.Errorf("input that cannot be read: %v and %q", unreadable.ProcessState, said)
	}
	if fileDigest(t, disk) != before {
		t.Error("the disk has changed")
	}
}

func TestRunNoticesAChangedDiskAndNeedsNoPassword(t *testing.T) {
	t.Parallel()
	h, disk := guesttest.NewHome(t), guesttest.BSDDisk(t)
	passwd := strings.Replace(h.Run("run", disk, "--", "cat", "/etc/passwd"), "root::", "root:Nologin123456:", 1)
	h.Run("fs", "put", disk, h.Write("passwd", passwd), "/etc")
	for range 2 {
		if got := h.Run("run", disk, "--", "cat", "/etc/passwd"); got != passwd || !strings.Contains(got, "Nologin") {
			t.Errorf("got %q", got)
		}
	}
}

func TestRunSaysWhyASystemDidNotComeUp(t *testing.T) {
	t.Parallel()
	h, disk := guesttest.NewHome(t), guesttest.BSDDisk(t)
	h.Run("fs", "put", disk, h.Write("rc", "echo giving up >/dev/console; /etc/halt -q\n"), "/etc")
	if r := h.Try("run", disk, "--", "true"); r.Status != 125 || !strings.Contains(r.Stderr, "halting") {
		t.Errorf("status %d and %q", r.Status, r.Stderr)
	}
}

func TestRunIsInterrupted(t *testing.T) {
	t.Parallel()
	h, disk := guesttest.NewHome(t), guesttest.BSDDisk(t)
	for script, want := range map[string]int{"exec cat": 130, "trap 'exit 9' 2; read a; echo $a; while :; do :; done": 9, "trap '' 2; exec cat": 137} {
		m := h.StartPiped("run", disk, "--", "sh", "-c", script)
		m.Send("one line\n")
		m.Expect("one line") // while its input is still open
		signalling(syscall.SIGINT)(m)
		if status := m.Wait(); status != want {
			t.Errorf("%q: status %d:\n%s", script, status, m.Transcript())
		}
	}
}

func TestRunsAtOnce(t *testing.T) {
	t.Parallel()
	h, disk := guesttest.NewHome(t), guesttest.BSDDisk(t)
	var runs sync.WaitGroup
	for i := range map[bool]int{false: 4, true: 20}[guesttest.Soaking()] {
		runs.Go(func() {
			if r := runWith(h, fmt.Sprintln(i), "run", disk, "--", "sh", "-c", "cat >/n; sync; expr `cat /n` + 100"); r.Stdout != fmt.Sprintln(i+100) {
				t.Errorf("run %d gave %+v", i, r)
			}
		})
	}
	runs.Wait()
}

func TestRunIn32V(t *testing.T) {
	t.Parallel()
	h, disk := guesttest.NewHome(t), guesttest.Disk32V(t)
	for range 2 { // the second is from the cache
		if r := h.Try("run", disk, "--", "cc", "missing.c"); r.Status == 0 || r.Status > 100 || !strings.Contains(r.Stdout+r.Stderr, "missing.c") {
			t.Errorf("%+v", r)
		}
	}
}

func TestRunFromASnapshotAtACshPrompt(t *testing.T) {
	t.Parallel()
	h := guesttest.NewHome(t)
	m := h.Start("boot", guesttest.BSDDisk(t), "--dz", "off")
	m.Answer("login: ", "root\r")
	m.Answer("# ", "echo unsynced >/note; echo do'ne'\r")
	m.Expect(`(?s)done.*# `)
	typing("SAVE s.snap", "QUIT")(m)
	m.Wait()
	if got := h.Run("run", "s.snap", "--", "cat", "/note"); got != "unsynced\n" {
		t.Errorf("got %q", got)
	}
}

func TestRunLeavesAMachineFilesPortsToTheMachine(t *testing.T) {
	t.Parallel()
	h := homeWithMachines(t)
	free := try.Get(net.Listen("tcp", "127.0.0.1:0"))
	try.Do(free.Close())
	h.Write("m.toml", fmt.Sprintf("disk = %q\ndz = %q\nremote = 'port'\nkey-switch = 'remote'\n", guesttest.BSDDisk(t), free.Addr()))
	h.Run("start", "m.toml")
	wantOutcome(t, h.Try("run", "m.toml", "--", "echo", "beside"), 0, "beside\n", "^$")
}
