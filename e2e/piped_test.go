package e2e

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/vax11/vax11/internal/testkit/devicetest"
	"github.com/vax11/vax11/internal/testkit/guesttest"
)

// pipe runs the program with text as its input, and returns its output and status.
func pipe(t *testing.T, h *guesttest.Home, text string, args ...string) (string, int) {
	t.Helper()
	cmd := h.Command(args...)
	cmd.Stdin = strings.NewReader(text)
	ctx, cancel := context.WithTimeout(t.Context(), guesttest.Limit)
	defer cancel()
	var out strings.Builder
	cmd.Stdout, cmd.Stderr = &out, &out
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	defer context.AfterFunc(ctx, func() { _ = cmd.Process.Kill() })()
	_ = cmd.Wait()
	return out.String(), cmd.ProcessState.ExitCode()
}

func wantPiped(t *testing.T, h *guesttest.Home, text string, status int, pattern string, args ...string) {
	t.Helper()
	if out, got := pipe(t, h, text, args...); got != status || !regexp.MustCompile(`(?s)`+pattern).MatchString(out) {
		t.Fatalf("%q: status %d, want %d and %#q:\n%s", args, got, status, pattern, out)
	}
}

// makeSleep builds a command that the test disk, with its empty /usr, lacks.
const makeSleep = "cd /tmp; echo 'main(c, v) char **v; { sleep(atoi(v[1])); }' >sleep.c; cc -o /bin/sleep sleep.c"

// awkwardScript loses text if it is typed all at once: stty flushes, sleep reads
// nothing, and cat and ed never prompt. The long sleep outlasts the wait for a prompt.
func awkwardScript() (script, result string) {
	nap, reader, end := "1", "cat >>/tmp/n\n", "\x04"
	if guesttest.Soaking() {
		nap, reader, end = "20", "ed - /tmp/n\n$a\n", ".\nw\nq\n"
	}
	script = "stty -tabs\necho 0 >/tmp/n; /bin/sleep " + nap + "\n" +
		strings.Repeat("echo 'a line of the script, after the sleep' >>/tmp/n\n", 10) +
		reader + strings.Repeat("a line that ends as a prompt does: \n", 20) + end +
		"echo lines `grep -c . /tmp/n` `grep -c 'does: $' /tmp/n`\n"
	return script, `lines 31 20\r`
}

func TestPipedTextWaitsForTheBoot(t *testing.T) {
	t.Parallel()
	script, result := awkwardScript()
	for name, c := range map[string]struct {
		flag, text, want string
		status           int
	}{
		"single user":   {"--single", "echo only words rm /etc/motd\nls /etc/motd\n\x10QUIT\n", `\nonly words rm /etc/motd\r.*\n/etc/motd\r`, 0},
		"login":         {"--single=false", "root\r\n" + makeSleep + "\n" + script + "\x10QUIT\n", result, 0},
		"long line":     {"--single", "echo " + strings.Repeat("x", 300) + "\necho rest\n", `xxx[\a\s]*vax11: .*piped text was lost`, 1},
		"after the end": {"--single", "/etc/halt -q -n\necho late\n", `shut down before`, 1},
		"slow halt":     {"--single", "/etc/halt\necho late\n", `# /etc/halt\s+syncing.*shut down before`, 1},
		"no echo":       {"--single", "stty -echo\necho " + strings.Repeat("x", 300) + "\necho rest\n", `piped text was lost`, 1},
		"not ASCII":     {"--single", "\ufeffecho one\n\x10SET TERMINAL PROGRAM\necho “rm /etc/motd ” here\n", `\none\r[^“]*line 3 .*U\+201C`, 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			wantPiped(t, guesttest.NewHome(t), c.text, c.status, c.want, "boot", guesttest.BSDDisk(t), "--scratch", "--dz", "off", c.flag)
		})
	}
}

func TestPipedTextIsNotForTheConsoleWhenABootFails(t *testing.T) {
	t.Parallel()
	h, disk := guesttest.NewHome(t), guesttest.BSDDisk(t)
	h.Run("asm", "--aout", h.Write("halt.s", "start:\t.word 0\n\thalt\n"))
	h.Run("fs", "rm", disk, "/vmunix")
	h.Run("fs", "put", disk, "halt.out", "/vmunix")
	wantPiped(t, h, "show version\n", 1, `stopped before its system`, "boot", disk, "--dz", "off")
}

func TestPipedTextThroughAttach(t *testing.T) {
	t.Parallel()
	h := guesttest.NewHome(t)
	m := multiUser(h, guesttest.BSDDisk(t))
	m.Shell("echo 'ann::50:10::/tmp:/bin/sh' >>/etc/passwd; rm -f /etc/passwd.dir /etc/passwd.pag")
	m.Check(makeSleep, "")
	script, result := awkwardScript()
	for name, c := range map[string]struct {
		text, want string
		status     int
	}{
		"who":       {"root\nwho\n", `root +tty0`, 0},
		"password":  {"nobodyatall\nsecret\nann\necho I am $USER\n\x04", `Password:.*Login incorrect.*I am ann`, 0},
		"no prompt": {"root\n" + script, result, 0},
		"slow end":  {"root\nsleep 2 && echo at l''ast\n", `at last`, 0},
		"logout":    {"root\nlogout\necho late\n", `before the guest had taken all`, 1},
		"long line": {"root\necho " + strings.Repeat("x", 300) + "\n", `piped text was lost`, 1},
		"not ASCII": {"root\necho a – b\n", `# \s*vax11: line 2 .*U\+2013`, 1},
		"UTF-16":    {"\xff\xfe" + strings.Join(strings.Split("root\r\nwho\r\n", ""), "\x00") + "\x00", `root +tty0`, 0},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			wantPiped(t, h, c.text, c.status, c.want, "attach", m.Address())
		})
	}
}

func TestPipedTextThroughTheConsoleSocket(t *testing.T) {
	t.Parallel()
	dir, err := os.MkdirTemp("", "vax") // short enough for a socket
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	h, socket := guesttest.NewHome(t), filepath.Join(dir, "s")
	m := h.StartPiped("boot", guesttest.BSDDisk(t), "--scratch", "--dz", "off", "--remote", socket)
	m.Expect("remote port")
	wantPiped(t, h, "root\nwho\n", 0, `root +console`, "attach", socket)
	wantPiped(t, h, "echo caf\xe9\n", 1, `line 1 .*the byte 0xE9`, "attach", socket)
	wantPiped(t, h, makeSleep+"\n/bin/sleep 1 && echo o''ver\n\x10SHOW LINES\nQUIT\n", 0, `over.*0 in`, "attach", socket)
	if status := m.Wait(); status != 0 {
		t.Fatalf("status %d:\n%s", status, m.Transcript())
	}
}

func TestPipedTextWaitsThroughAReboot(t *testing.T) {
	t.Parallel()
	wantPiped(t, guesttest.NewHome(t), "root\n/etc/reboot\nroot\necho b''ack\n\x10QUIT\n", 0, `BOOTING.*\nback\r`,
		"boot", guesttest.BSDDisk(t), "--scratch", "--dz", "off")
}

func TestPipedTextOnALineEndsWithTheSystem(t *testing.T) {
	t.Parallel()
	h := guesttest.NewHome(t)
	m := multiUser(h, guesttest.BSDDisk(t))
	wantPiped(t, h, "root\n/etc/halt -q -n\necho late\n", 1, `before the guest had taken all`, "attach", m.Address())
}

func TestTypedUTF8IsNoControlKey(t *testing.T) {
	t.Parallel()
	m := multiUser(guesttest.NewHome(t), guesttest.BSDDisk(t))
	const typed, want = "echo “a ” – » z\r", `\n_a _ _ _ z\r`
	m.Send(typed)
	m.Expect(want)
	c := m.Dial()
	c.Login()
	c.Send(typed)
	c.Expect(want)
}

func TestPipedTextIn32V(t *testing.T) {
	t.Parallel()
	h := guesttest.NewHome(t)
	m := h.StartPiped("boot", guesttest.Disk32V(t), "--dz", "127.0.0.1:0")
	text := strings.Repeat("a line for cat\n", 40)
	script := "root\ncat >/tmp/%s\n" + text + "\x04sum /tmp/%[1]s\n"
	m.Send(fmt.Sprintf(script, "console"))
	m.Expect("login: ")
	wantPiped(t, h, fmt.Sprintf(script, "line"), 0, sum32V([]byte(text)), "attach", m.Address())
	m.Expect(sum32V([]byte(text)))

	// 32V honours carrier, so the line frees itself.
	m.Send("\x10")
	for status, start := "", time.Now(); status != "free"; time.Sleep(200 * time.Millisecond) {
		m.Send("SHOW LINES\n")
		if status = strings.TrimSpace(m.Expect(`\n 1 `).Before); time.Since(start) > guesttest.Limit {
			t.Fatal(status)
		}
		status = status[strings.LastIndex(status, "  ")+2:]
	}
}

func TestShellThatWasLeftGoesToNoOne(t *testing.T) {
	t.Parallel()
	h := guesttest.NewHome(t)
	m := multiUser(h, guesttest.BSDDisk(t))
	eventually(t, m.Terminal, "ps ax | grep -c '[0-9] 0[0-7] '", "8")
	var callers []*guesttest.Line
	for range 8 {
		c := m.Dial()
		c.Expect("login:")
		callers = append(callers, c)
	}
	m.Check(makeSleep, "")
	left, dropped, loggedOut := callers[0], callers[1], callers[2]
	for _, c := range callers[:3] {
		c.Send("\r")
		c.Login()
	}
	_ = left.Conn.Close()
	dropped.Send("stty 0; sleep 1; cat /dev/null >/dev/tty01\r") // which raises DTR again
	loggedOut.Send("\x04")
	<-dropped.Session.Ended()
	<-loggedOut.Session.Ended()

	m.Dial().Expect("login:")
	wantPiped(t, h, "who\n", 1, `may still hold a shell \(0, 1\).*CLEAR LINE`, "attach", m.Address())
	m.Escape()
	if reply := m.Console("CLEAR LINE 3"); !strings.Contains(reply, "must hang up first") {
		t.Errorf("clearing a line in use: %s", reply)
	}
	m.Console("CLEAR LINE 0")
	m.Dial().Expect("guest# ")
}

// rawLine boots a system with line 8 raw, and returns that line's address.
func rawLine(h *guesttest.Home, disk, options string) (*guesttest.Process, string) {
	m := multiUser(h, disk, "--dz", "127.0.0.1:0,raw,line=8"+options)
	m.Check(makeSleep, "")
	m.Shell("/etc/mknod /dev/tty08 c 1 8")
	return m, regexp.MustCompile(`(\S+) \(line 8`).FindStringSubmatch(m.Transcript())[1]
}

// TestMovingFiles runs the guest's commands from docs/terminals.md.
func TestMovingFiles(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile("../docs/terminals.md")
	if err != nil {
		t.Fatal(err)
	}
	recipe := func(verb string) string {
		return string(regexp.MustCompile(`(\(stty.*\S) +# to ` + verb).FindSubmatch(page)[1])
	}
	for name, setUp := range map[string]string{
		"carrier ignored":  "echo 'dzsoftCAR/W -1' | adb -w -k /vmunix /dev/mem",
		"carrier honoured": "echo 'dzsoftCAR/W 0' | adb -w -k /vmunix /dev/mem; sleep 2",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h, data := guesttest.NewHome(t), string(devicetest.Noise(1, 5000))
			m, address := rawLine(h, guesttest.BSDDisk(t), "")
			m.Shell(setUp)
			m.Shell("csh -fc '" + recipe("receive") + "' & sleep 2")
			wantPiped(t, h, data, 0, `^$`, "attach", "--raw", address)
			m.Shell("(sleep 1; csh -fc '" + recipe("send") + "') &")
			if got, status := pipe(t, h, "", "attach", "--raw", address); status != 0 || got != data {
				t.Fatalf("status %d, and %d bytes came back of %d:\n%s", status, len(got), len(data), m.Transcript())
			}
		})
	}
}

// timeEcho returns how long n bytes take to go through cat in the guest and come back.
func timeEcho(t *testing.T, m *guesttest.Process, address string, n int) time.Duration {
	conn, err := net.Dial("tcp", address)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(guesttest.Limit))
	m.Shell("exec 3>/dev/tty08; stty raw -echo 9600 >&3; cat </dev/tty08 >&3 & sleep 1")
	data, back, start := devicetest.Noise(1, n), make([]byte, n), time.Now()
	go func() { _, _ = conn.Write(data) }()
	if n, err := io.ReadFull(conn, back); err != nil || string(back) != string(data) {
		t.Fatalf("%d bytes came back, and not unchanged: %v", n, err)
	}
	return time.Since(start)
}

func TestRawLineKeepsItsSpeedInABusyGuest(t *testing.T) {
	t.Parallel()
	m, address := rawLine(guesttest.NewHome(t), guesttest.BSDDisk(t), "")
	m.Shell("while :; do :; done &")
	const n, charsPerSecond = 4800, 960 // at 9600 baud
	if took := timeEcho(t, m, address, n); took > n/charsPerSecond*time.Second {
		t.Errorf("%d bytes took %v", n, took)
	}
}

func TestBaudSlowsALineInFastMode(t *testing.T) {
	t.Parallel()
	m, address := rawLine(guesttest.NewHome(t), guesttest.BSDDisk(t), ",baud")
	if took := timeEcho(t, m, address, 1100); took < time.Second {
		t.Errorf("1100 bytes took %v at 9600 baud", took)
	}
}

func TestTelnetSynchLosesNoKey(t *testing.T) {
	if _, err := exec.LookPath("telnet"); err != nil {
		t.Skip("needs a telnet client")
	}
	t.Parallel()
	m := multiUser(guesttest.NewHome(t), guesttest.BSDDisk(t))
	c := guesttest.StartCommand(t, exec.Command("telnet", strings.Split(m.Address(), ":")...))
	c.Login()
	c.Send("\x1d")
	c.Answer("telnet> ", "send synch ayt\r")
	c.Answer("vax11: yes", "echo who''le\r")
	c.Expect(`\nwhole\r`)
}
