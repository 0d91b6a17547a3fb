package e2e

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os/exec"
	"reflect"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"
	"golang.org/x/term"

	"github.com/vax11/vax11/internal/testkit/devicetest"
	"github.com/vax11/vax11/internal/testkit/expect"
	"github.com/vax11/vax11/internal/testkit/guesttest"
)

// multiUser boots a 4.3BSD disk with its lines on any port, and logs in on the console.
func multiUser(h *guesttest.Home, disk string, flags ...string) *guesttest.Process {
	m := h.Start(append([]string{"boot", disk, "--dz", "127.0.0.1:0"}, flags...)...)
	m.Login()
	m.Shell(stopSyslog)
	return m
}

// stopSyslog keeps the notice of each login off the console.
const stopSyslog = "kill -9 `cat /etc/syslog.pid`"

// eventually repeats a command until its output matches.
func eventually(t *testing.T, c *guesttest.Terminal, line, pattern string) {
	t.Helper()
	re := regexp.MustCompile(`(?s)^(?:` + pattern + `)$`)
	for start := time.Now(); !re.MatchString(c.Shell(line)); time.Sleep(100 * time.Millisecond) {
		if time.Since(start) > guesttest.Limit {
			c.Check(line, pattern)
		}
	}
}

func TestEightUsersAtOnce(t *testing.T) {
	for _, client := range []string{"attach", "telnet"} {
		t.Run(client, func(t *testing.T) {
			if _, err := exec.LookPath("telnet"); client == "telnet" && err != nil {
				t.Skip("needs a telnet client")
			}
			t.Parallel()
			h := guesttest.NewHome(t)
			m := multiUser(h, guesttest.BSDDisk(t))
			call := func() *guesttest.Process {
				if client == "attach" {
					return h.Start("attach", m.Address())
				}
				return guesttest.StartCommand(t, exec.Command("telnet", strings.Split(m.Address(), ":")...))
			}
			var users []*guesttest.Process
			for range 8 {
				u := call()
				u.Login() // which types nothing until it sees the prompt
				users = append(users, u)
			}
			ninth := call()
			ninth.Expect("all lines are busy")
			if status := ninth.Wait(); client == "attach" && status == 0 {
				t.Error("attach was refused, and its status is 0")
			}
			users[7].Check("who", `root +console[^\n]*(\nroot +tty0[0-7][^\n]*){8}`)
			for i, u := range users {
				// One echo, one line end for Return, and an interrupt key that reaches the guest.
				u.Check(fmt.Sprintf("expr %d + 100", i), fmt.Sprint(i+100))
				u.Send("od /dev/rhp0c\r")
				u.Answer("0000020", "\x03")
				u.Expect(expect.Prompt)
			}
			users[0].Send("\x04")
			users[0].Expect(`(?i)login:|connection closed`)
		})
	}
}

func TestAttachRestoresTheTerminal(t *testing.T) {
	t.Parallel()
	h := guesttest.NewHome(t)
	m := h.Start("boot", "--halted", "--dz", "127.0.0.1:0,lines=16")
	m.Expect(">>>")
	for _, leave := range []func(*exec.Cmd, *guesttest.Terminal){
		func(_ *exec.Cmd, c *guesttest.Terminal) { c.Send("\x1d") },
		func(cmd *exec.Cmd, _ *guesttest.Terminal) { _ = cmd.Process.Signal(syscall.SIGTERM) },
		func(*exec.Cmd, *guesttest.Terminal) { m.Send("QUIT\r") },
	} {
		master, tty, err := pty.Open()
		if err != nil {
			t.Skip("needs a pseudo-terminal:", err)
		}
		t.Cleanup(func() { _, _ = master.Close(), tty.Close() })
		before, _ := term.GetState(int(tty.Fd()))
		cmd := h.Command("attach", m.Address())
		cmd.Stdin, cmd.Stdout, cmd.Stderr = tty, tty, tty
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		c := guesttest.NewTerminal(t, master, master)
		c.Expect("waiting for the system")
		during, _ := term.GetState(int(tty.Fd()))
		leave(cmd, c)
		c.Expect("Connection closed")
		err = cmd.Wait()
		if after, _ := term.GetState(int(tty.Fd())); err != nil || reflect.DeepEqual(during, before) || !reflect.DeepEqual(after, before) {
			t.Fatalf("attach ended with %v; the terminal was %v, then %v, then %v", err, before, during, after)
		}
	}
	for _, bad := range []string{"127.0.0.1:70000", "no-such.sock"} {
		if r := h.Try("attach", bad); r.Status == 0 || !strings.Contains(r.Stderr, bad) || strings.Count(r.Stderr, "\n") != 1 {
			t.Errorf("attach %s: status %d, %q", bad, r.Status, r.Stderr)
		}
	}
}

func TestHangingUpLogsOutOnceTheKernelHonoursCarrier(t *testing.T) {
	t.Parallel()
	m := multiUser(guesttest.NewHome(t), guesttest.BSDDisk(t))
	m.Shell("echo 'dzsoftCAR/W 0' | adb -w -k /vmunix /dev/mem")
	eventually(t, m.Terminal, "ps ax | grep -c '[0-9] 0[0-7] '", "0") // no getty has its line open
	var callers []*guesttest.Line
	for range 8 {
		callers = append(callers, m.Dial())
	}
	first := callers[0]
	first.Login()
	for _, c := range callers[1:] {
		c.Expect("login:")
	}
	first.Shell("PS1='secret# '; echo guest'# '")
	_ = first.Conn.Close()

	// The only line there is to give is the one just left.
	next := m.Dial()
	next.Answer("login:", "\r")
	next.Expect("login:")
	if strings.Contains(next.Transcript(), "secret") {
		t.Fatalf("the next caller saw:\n%s", next.Transcript())
	}
	m.Check("who", `root +console[^\n]*`)
}

func TestUnwelcomeClientsDisturbNobody(t *testing.T) {
	t.Parallel()
	m := multiUser(guesttest.NewHome(t), guesttest.BSDDisk(t))
	eventually(t, m.Terminal, "ps ax | grep -c '[0-9] 0[0-7] '", "8") // every getty has its line
	page := m.Dial()
	page.Send("POST / HTTP/1.1\r\nHost: localhost\r\nContent-Type: text/plain\r\n\r\n" + strings.Repeat("root\recho >/tmp/entered\r", 9))
	<-page.Session.Ended()

	deaf, err := net.Dial("tcp", m.Address())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = deaf.Close() })
	guesttest.NewTerminal(t, io.LimitReader(deaf, 10), deaf).Expect("l") // it has line 0, and reads no more
	flooder := m.Dial()
	flooder.Expect("login:")
	m.Shell("od -v /dev/rhp0c >/dev/tty00 &")
	go func() {
		for flood := strings.Repeat("x", 4096); flooder.Session.Send(flood) == nil; {
		}
	}()

	user := m.Dial()
	user.Login()
	eventually(t, user.Terminal, "ps ax | grep '[o]d -v'", `\d+ co [SI] .*`) // asleep, behind its line
	user.Check("ls /tmp/entered", "/tmp/entered not found")
}

// pasteText returns 64 KB of printable lines, without the keys that erase and kill in 32V.
func pasteText() string {
	random := rand.New(rand.NewPCG(1, 2))
	var text strings.Builder
	for text.Len() < 64<<10 {
		for range random.IntN(130) {
			if c := byte(' ' + random.IntN(95)); !strings.ContainsRune(`#@\`, rune(c)) {
				text.WriteByte(c)
			}
		}
		text.WriteByte('\n')
	}
	return text.String()
}

// paste types text into `cat >file` all at once, as a terminal's paste does.
func paste(c *guesttest.Terminal, text, file string) {
	c.Send("cat >" + file + "\r")
	c.Expect(file)
	c.Send(strings.ReplaceAll(text, "\n", "\r") + "\x04")
	c.Expect(expect.Prompt)
}

func TestPasteArrivesWholeInBSD(t *testing.T) {
	t.Parallel()
	h, disk, text := guesttest.NewHome(t), guesttest.BSDDisk(t), pasteText()
	h.Run("fs", "put", disk, h.Write("want", text), "/want")
	m := multiUser(h, disk)
	line := m.Dial()
	line.Login()
	for i, c := range []*guesttest.Terminal{m.Terminal, line.Terminal} {
		file := fmt.Sprint("/tmp/paste", i)
		paste(c, text, file)
		c.Check("cmp /want "+file, "")
	}
}

func TestPasteArrivesWholeIn32V(t *testing.T) {
	t.Parallel()
	m, text := boot32V(guesttest.NewHome(t), guesttest.Disk32V(t)), pasteText()
	line := m.Dial()
	line.Answer("login: ", "root\r")
	line.Expect(expect.Prompt)
	for i, c := range []*guesttest.Terminal{m.Terminal, line.Terminal} {
		file := fmt.Sprint("/tmp/paste", i)
		paste(c, text, file)
		c.Check("sum "+file, sum32V([]byte(text)))
	}
}

func TestMegabyteCrossesARawLine(t *testing.T) {
	t.Parallel()
	h, disk, data := guesttest.NewHome(t), guesttest.BSDDisk(t), devicetest.Noise(1, 1<<20)
	h.Run("fs", "put", disk, h.Write("want", string(data)), "/want")
	// The last line of a fourth board, where there is no getty.
	m := multiUser(h, disk, "--dz", "127.0.0.1:0,raw,line=31")
	if n := len(regexp.MustCompile(`dz[0-3] at uba0 csr 1601[0-3]0 vec 3[0-3]0, ipl 15`).FindAllString(m.Transcript(), -1)); n != 4 {
		t.Fatalf("the kernel found %d boards:\n%s", n, m.Transcript())
	}
	conn, err := net.Dial("tcp", regexp.MustCompile(`(\S+) \(line 31`).FindStringSubmatch(m.Transcript())[1])
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(guesttest.Limit))

	m.Check("mknod /dev/tty37 c 1 31; exec 3>/dev/tty37; stty raw -echo >&3", "")
	m.Send("echo ready'!'; cat </dev/tty37 | tee /tmp/got >&3 &\r")
	m.Expect("ready!")
	m.Expect(expect.Prompt)
	eventually(t, m.Terminal, "ls /tmp/got", "/tmp/got")
	go func() { _, _ = conn.Write(data) }()
	back := make([]byte, len(data))
	if n, err := io.ReadFull(conn, back); err != nil || string(back) != string(data) {
		t.Fatalf("%d bytes came back, and not unchanged: %v", n, err)
	}
	eventually(t, m.Terminal, "cmp /want /tmp/got", "")
}
