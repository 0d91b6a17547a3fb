//go:build unix

package e2e

import (
	"bytes"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/vax11/vax11/internal/testkit/guesttest"
	"github.com/vax11/vax11/internal/testkit/try"
)

// homeWithMachines returns a user whose machines in the background are stopped when the test ends.
func homeWithMachines(t *testing.T) *guesttest.Home {
	if os.Getenv("VAX11_BINARY") != "" {
		t.Skip("start runs the program again, which cannot be done under the QEMU that VAX11_BINARY is for")
	}
	h := guesttest.NewHome(t)
	binary := guesttest.Binary(t)
	t.Cleanup(func() {
		vax11 := func(args ...string) string {
			cmd := exec.Command(binary, args...) //nolint:noctx // the test's context has ended
			cmd.Env = h.Env
			out, _ := cmd.Output()
			return string(out)
		}
		vax11(append([]string{"stop"}, strings.Fields(vax11("ps", "-q"))...)...)
	})
	return h
}

// psRow returns a machine's columns in "vax11 ps".
func psRow(t *testing.T, h *guesttest.Home, name string) []string {
	t.Helper()
	for line := range strings.Lines(h.Run("ps")) {
		if row := regexp.MustCompile(`  +`).Split(strings.TrimSpace(line), -1); row[0] == name {
			return row
		}
	}
	t.Fatalf("ps does not list %s", name)
	return nil
}

func wantOutcome(t *testing.T, got guesttest.Result, status int, stdout, stderrPattern string) {
	t.Helper()
	if got.Status != status || got.Stdout != stdout || !regexp.MustCompile(stderrPattern).MatchString(got.Stderr) {
		t.Errorf("got %+v, want status %d, output %q and messages that match %q", got, status, stdout, stderrPattern)
	}
}

func waitUntil(t *testing.T, what string, happened func() bool) {
	t.Helper()
	for began := time.Now(); !happened(); time.Sleep(20 * time.Millisecond) {
		if time.Since(began) > guesttest.Limit {
			t.Fatalf("still waiting for %s", what)
		}
	}
}

func TestAMachineInTheBackground(t *testing.T) {
	t.Parallel()
	h, disk := homeWithMachines(t), guesttest.BSDDisk(t)
	wantOutcome(t, h.Try("start", disk, "--name", "m", "--dz", "off"), 0, "m\n", `^$`)
	shell := func(script string) guesttest.Result { return h.Try("exec", "m", "--", "sh", "-c", script) }
	running := func(command string) bool { return strings.Contains(h.Run("exec", "m", "--", "ps", "axww"), command) }

	row := psRow(t, h, "m")
	if log := string(try.Get(os.ReadFile(row[6]))); row[1] != "up" || !strings.Contains(log, "login:") {
		t.Errorf("ps shows %q, and the log is %q", row, log)
	}
	if pid := try.Get(strconv.Atoi(row[2])); try.Get(syscall.Getpgid(pid)) != pid {
		t.Error("the machine is in its caller's process group")
	}
	wantOutcome(t, h.Try("start", "demo", "--name", "m"), 1, "", "named m is running already")
	wantOutcome(t, h.Try("start", disk), 1, "", "in use")
	wantOutcome(t, shell("echo out; echo err >&2; exit 3"), 3, "out\n", "^err\n$")
	wantOutcome(t, h.Try("exec", "m", "--", "/bin/echo", "a  b", "$x;'\xe9"), 0, "a  b $x;'\xe9\n", "^$")
	wantOutcome(t, h.Try("exec", "m", "--timeout", "200ms", "--", "sh", "-c", "while :; do :; done"), 124, "", "timed out")
	wantOutcome(t, h.Try("exec", "other", "--", "true"), 125, "", "no machine is running")

	// Clients that stall or send rubbish stay connected through all that follows.
	socket := filepath.Join(filepath.Dir(row[6]), "m.sock")
	for _, file := range []string{socket, filepath.Dir(socket)} {
		if mode := try.Get(os.Stat(file)).Mode(); mode&0o077 != 0 {
			t.Errorf("%s has mode %v", file, mode)
		}
	}
	alias := filepath.Join(try.Get(os.MkdirTemp("/tmp", "vax11")), "s") //nolint:usetesting // a socket's address is short
	defer os.RemoveAll(filepath.Dir(alias))                             //nolint:errcheck // only a link
	try.Do(os.Symlink(socket, alias))
	for _, rubbish := range []string{"", "A\x00", "GET / HTTP/1.0\r\n\r\n", "A\xff\xff\xff\xff", "A\x00\x00\x00\x03abc"} {
		conn := try.Get(net.Dial("unix", alias))
		defer conn.Close() //nolint:errcheck // only written
		try.Get(conn.Write([]byte(rubbish)))
	}
	stalled := h.Command("exec", "m", "--", "sh", "-c", "while cat /vmunix; do :; done")
	try.Get(stalled.StdoutPipe())
	try.Do(stalled.Start())

	data := make([]byte, 4<<20)
	try.Get(rand.NewChaCha8([32]byte{}).Read(data))
	cat := h.Command("exec", "m", "--", "cat")
	cat.Stdin = bytes.NewReader(data)
	if got := try.Get(cat.Output()); !bytes.Equal(got, data) {
		t.Errorf("cat changed its %d bytes into %d others", len(data), len(got))
	}

	closing := h.Command("exec", "m", "--", "cat", "/vmunix", "/vmunix", "/vmunix", "/vmunix")
	out := try.Get(closing.StdoutPipe())
	try.Do(closing.Start())
	try.Get(io.ReadFull(out, make([]byte, 100)))
	try.Do(out.Close())
	if _ = closing.Wait(); closing.ProcessState.ExitCode() != 128+13 {
		t.Errorf("with its output closed: %v", closing.ProcessState)
	}

	// The signal must get past input that the command is not reading.
	for signal, status := range map[syscall.Signal]int{syscall.SIGINT: 130, syscall.SIGKILL: -1} {
		sleeper := h.Command("exec", "m", "--", "cat", "/dev/tty03", "4321")
		sleeper.Stdin = try.Get(os.Open("/dev/zero"))
		try.Do(sleeper.Start())
		waitUntil(t, "the command to start", func() bool { return running("4321") })
		try.Do(sleeper.Process.Signal(signal))
		if _ = sleeper.Wait(); sleeper.ProcessState.ExitCode() != status {
			t.Errorf("after %v: %v", signal, sleeper.ProcessState)
		}
		waitUntil(t, "the command to end", func() bool { return !running("4321") })
	}

	h.Write("src/a:b", "copied\n")
	h.Run("cp", "src", "./src/a:b", "m:/tmp")
	h.Run("cp", "m:/tmp/src/a:b", "m:/etc/group", ".")
	wantOutcome(t, shell("cat /tmp/a:b /etc/group"), 0, h.Read("a:b")+h.Read("group"), "^$")
	wantOutcome(t, h.Try("cp", "m:/missing", "."), 1, "", "missing")
	wantOutcome(t, h.Try("cp", "src", "elsewhere"), 1, "", "NAME:PATH")

	shell("echo unsynced >/kept")
	wantOutcome(t, h.Try("stop", "m"), 0, "", "^$")
	wantOutcome(t, h.Try("ps", "-q"), 0, "", "^$")
	h.Run("fs", "get", disk, "/kept", "kept")
	if got := h.Read("kept"); got != "unsynced\n" {
		t.Errorf("the disk has %q", got)
	}
	wantOutcome(t, h.Try("stop", "m"), 1, "", "no machine is running")
}

func TestAMachineInAnotherWindow(t *testing.T) {
	t.Parallel()
	h, disk := guesttest.NewHome(t), guesttest.BSDDisk(t)
	name := strings.TrimSuffix(filepath.Base(disk), ".dsk")
	m := h.Start("boot", disk, "--dz", "off")
	m.Login()
	m.Shell("echo in memory >/new")
	m.Answer("", "echo reading; cat >/typed\r")
	m.Expect(`reading\r*\n`)

	// The console is taken, so these need a line. They must leave it free, and its prompt as it was.
	var commands sync.WaitGroup
	for i := range 10 {
		commands.Go(func() {
			wantOutcome(t, h.Try("exec", name, "--", "/bin/echo", strconv.Itoa(i)), 0, strconv.Itoa(i)+"\n", "^$")
		})
	}
	commands.Wait()
	temporary := t.TempDir()
	h.Env = append(h.Env, "TMPDIR="+temporary)
	wantOutcome(t, h.Try("run", disk, "--", "sh", "-c", "cat /new; rm /new; sync"), 0, "in memory\n", "^$")
	if left := try.Get(os.ReadDir(temporary)); len(left) > 0 {
		t.Errorf("run has left %v", left)
	}
	m.Send("only this\r\x04")
	m.Expect(`only this[^$#]*[$#>%] `)
	wantOutcome(t, h.Try("exec", name, "--", "cat", "/new", "/typed"), 0, "in memory\nonly this\n", "^$")
	m.Escape()
	if lines := m.Console("SHOW LINES"); strings.Count(lines, "free") != 8 || strings.Contains(lines, "shell") {
		t.Errorf("the lines are\n%s", lines)
	}
	m.Send("CONTINUE\r")

	for range 8 { // the last has the line that was lent
		h.Start("attach", name).Expect("login: ")
	}
	wantOutcome(t, h.Try("stop", name), 0, "", "^$")
	if status := m.Wait(); status != 0 {
		t.Errorf("boot ended with status %d", status)
	}
}

func TestTheConsoleOfAMachineInTheBackground(t *testing.T) {
	t.Parallel()
	h := homeWithMachines(t)
	h.Run("start", guesttest.BSDDisk(t), "--name", "m", "--dz", "off")
	console := h.Start("attach", "m", "--console")
	console.Login()
	console.Escape()
	console.Console("HALT")
	console.Console("DEPOSIT R0 0")
	console.Send("\x1d")
	if status, state := console.Wait(), psRow(t, h, "m")[1]; status != 0 || state != "halted" {
		t.Errorf("attach ended with status %d, and left the machine %s", status, state)
	}
	wantOutcome(t, h.Try("exec", "m", "--", "true"), 125, "", "not running")
	wantOutcome(t, h.Try("stop", "m"), 0, "", "the machine has been saved.*vax11 boot")
}

func TestMachinesNames(t *testing.T) {
	t.Parallel()
	h := homeWithMachines(t)
	h.Env = append(h.Env, "XDG_DATA_HOME="+h.Path(strings.Repeat("longer than a socket's address/", 5)))
	var booted []*guesttest.Process
	for range 2 {
		m := h.Start("boot", "demo", "--dz", "off")
		m.Expect(`(?i)demo[^-]*\n.*\n`)
		booted = append(booted, m)
		waitUntil(t, "its socket", func() bool { return len(strings.Fields(h.Run("ps", "-q"))) == len(booted) })
	}
	wantOutcome(t, h.Try("ps", "-q"), 0, "demo\ndemo-2\n", "^$")
	wantOutcome(t, h.Try("__complete", "stop", "demo-"), 0, "demo-2\n:4\n", "")
	wantOutcome(t, h.Try("boot", "demo", "--name", "demo"), 1, "", "running already")
	for _, name := range []string{"../x", "a b", "-x", "a:b", strings.Repeat("x", 65)} {
		wantOutcome(t, h.Try("start", "demo", "--name="+name), 1, "", "cannot be a machine's name")
	}

	booted[0].Kill()
	wantOutcome(t, h.Try("ps", "-q"), 0, "demo-2\n", "^$")
	wantOutcome(t, h.Try("start", "demo", "--dz", "off"), 0, "demo\n", "^$")

	h.Run("disk", "create", "my $(disk).dsk", "--type", "rp06")
	wantOutcome(t, h.Try("start", "my $(disk).dsk", "--halted", "--dz", "off"), 0, "my---disk-\n", "^$")
}

func TestStartReportsAFailedBoot(t *testing.T) {
	t.Parallel()
	h := homeWithMachines(t)
	disk := guesttest.BSDDisk(t)
	wantOutcome(t, h.Try("start", disk, "--dz", "off", "--mem", "512K"), 1, "", `crashed|console ends`)
	h.Write("quit.cmd", "QUIT\n")
	wantOutcome(t, h.Try("start", "demo", "--halted", "--script", "quit.cmd", "--dz", "off"), 1, "", `stopped before|not running`)
	wantOutcome(t, h.Try("ps", "-q"), 0, "", "^$")
}

func TestGuideToRunningAService(t *testing.T) {
	t.Parallel()
	h := homeWithMachines(t)
	try.Do(os.Symlink(guesttest.BSDDisk(t), h.Path("class.dsk")))
	followGuide(t, h, "service.md")
	try.Get(os.Stat(h.Path("handed-in")))

	// systemd runs these with no terminal.
	commands := regexp.MustCompile(`(?m)^Exec\w+=-?\S+ (.*)`).FindAllStringSubmatch(h.Read("class.service"), -1)
	for i, running := range []string{"class\n", ""} {
		h.Run(strings.Fields(commands[i][1])...)
		wantOutcome(t, h.Try("ps", "-q"), 0, running, "^$")
	}
}

func TestExecRaisesCarrierForAKernelThatHonoursIt(t *testing.T) {
	t.Parallel()
	h := guesttest.NewHome(t)
	m := multiUser(h, guesttest.BSDDisk(t), "--name", "m")
	m.Shell("echo 'dzsoftCAR/W 0' | adb -w -k /vmunix /dev/mem")
	eventually(t, m.Terminal, "ps ax | grep -c '[0-9] 0[0-7] '", "0") // no getty has its line open
	m.Send("echo reading; cat\r")
	m.Expect(`reading\r*\n`)
	for range 2 {
		wantOutcome(t, h.Try("exec", "m", "--", "/bin/echo", "hello"), 0, "hello\n", "^$")
	}
	var callers []*guesttest.Line
	for range 8 {
		callers = append(callers, m.Dial())
	}
	for _, caller := range callers {
		caller.Expect("login: ")
	}
}

func TestAKilledClientsInputIsNotTakenForTheWhole(t *testing.T) {
	t.Parallel()
	m := startShared(t)
	client := m.StartPiped("exec", "vax", "--", "sh", "-c", "trap '' 2; echo $$ >/tmp/pid; cat; echo >/tmp/whole")
	client.Send("half\n")
	client.Expect("half")
	client.Kill()
	waitUntil(t, "the command to end", func() bool { return m.Try("exec", "vax", "--", "sh", "-c", "kill -0 `cat /tmp/pid`").Status != 0 })
	wantOutcome(t, m.Try("exec", "vax", "--", "ls", "/tmp"), 0, "pid\n", "^$")
}

func TestExecDoesNotEnterAHalfTypedCommand(t *testing.T) {
	t.Parallel()
	h := guesttest.NewHome(t)
	m := h.Start("boot", guesttest.BSDDisk(t), "--name", "m", "--dz", "off")
	m.Login()
	m.Send("echo >/half 100% ")
	m.Expect("100% ")
	h.Run("exec", "m", "--", "true")
	m.Answer("", "typed; echo do'ne'\r")
	m.Expect("done")
	wantOutcome(t, h.Try("exec", "m", "--", "cat", "/half"), 0, "100% typed\n", "^$")
}

func TestExecSaysWhatCutItShort(t *testing.T) {
	t.Parallel()
	h := homeWithMachines(t)
	h.Run("start", guesttest.BSDDisk(t), "--name", "m", "--dz", "off", "--scratch")
	script := func(text string, flags ...string) guesttest.Result {
		return h.Try(append(append([]string{"exec", "m"}, flags...), "--", "sh", "-c", text)...)
	}
	wantOutcome(t, script("cat /dev/tty07 & echo $! >/child; wait", "--timeout", "2s"), 124, "", "timed out")
	wantOutcome(t, script("kill -0 `cat /child` >&2"), 1, "", "No such process")

	h.Write("p/source", "")
	wantOutcome(t, script("echo >made; mv `pwd` /usr/tmp/moved", "--dir", "p"), 125, "", "moved or removed")

	// This comes so soon that the echo of the key which began the command is still being hidden.
	const panics = `echo "hardclock+2/W -1" | adb -w -k /vmunix /dev/mem >/dev/null; while :; do :; done`
	wantOutcome(t, script(panics), 125, "", "crashed: panic: Privileged instruction\n$")
}
