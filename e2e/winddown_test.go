//go:build unix

package e2e

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/vax11/vax11/internal/testkit/guesttest"
)

// napSource stands in for sleep, which is on the tape that the tests lack.
const napSource = `main(c, v) char **v; { write(1, "napping\n", 8); sleep(atoi(v[1])); }`

func TestLeavingASingleUserSystemKeepsItsWrites(t *testing.T) {
	t.Parallel()
	for name, way := range map[string]struct {
		then  string // keeps the shell from reading the console
		leave func(*guesttest.Process)
	}{
		"QUIT":    {leave: typing("QUIT")},
		"SIGTERM": {leave: signalling(syscall.SIGTERM)},
		"stopped output": {leave: func(m *guesttest.Process) {
			m.Send("\x13cat /etc/termcap /etc/rc\r")
			typing("QUIT")(m)
		}},
		"everything asleep": {then: "/nap 1000", leave: typing("QUIT")},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h, disk := guesttest.NewHome(t), guesttest.BSDDisk(t)
			m := h.Start("boot", disk, "--single", "--dz", "off")
			m.TakeShell()
			if way.then != "" {
				compile(m, "/nap", napSource)
			}
			m.Check(`(echo '$a'; echo guest::9:9::/:; echo .; echo w) | ed - /etc/passwd`, "")
			if way.then != "" {
				m.Send(way.then + "\r")
				m.Expect("napping")
			}
			way.leave(m)
			m.Wait()
			if got := h.Run("fs", "cat", disk, "/etc/passwd"); !strings.HasPrefix(got, "root:") || !strings.HasSuffix(got, "\nguest::9:9::/:\n") {
				t.Errorf("/etc/passwd is %q, after:\n%s", got, m.Transcript())
			}
		})
	}
}

func TestLeaving32VKeepsItsWrites(t *testing.T) {
	t.Parallel()
	h, disk := guesttest.NewHome(t), guesttest.Disk32V(t)
	m := h.Start("boot", disk, "--single", "--dz", "off")
	m.Expect("# ")
	m.Shell("echo last words >/will")
	m.Quit()
	if got := h.Run("fs", "cat", disk, "/will"); got != "last words\n" {
		t.Errorf("got %q, after:\n%s", got, m.Transcript())
	}
}

func TestLeavingStartsNothing(t *testing.T) {
	t.Parallel()
	h, disk := guesttest.NewHome(t), guesttest.BSDDisk(t)
	m := h.Start("boot", disk, "--dz", "off")
	m.Login()
	compile(m, "/nap", napSource)
	m.Check("echo precious >/note; sync", "")
	m.Shell("(/nap 20; echo new >/note) >/dev/null &")
	m.Send("/nap 33; echo new >/note\r")
	m.Answer("napping", "echo typed ahead >/note\r")
	m.Quit()
	if got := h.Run("fs", "cat", disk, "/note"); got != "precious\n" {
		t.Errorf("/note is %q", got)
	}
}

func TestLeavingABusyDiskNeedsNoOperator(t *testing.T) {
	t.Parallel()
	quits := 6
	if guesttest.Soaking() {
		quits = 200
	}
	h, disk := guesttest.NewHome(t), guesttest.BSDDisk(t)
	random := rand.New(rand.NewPCG(780, 2))
	for range quits + 1 {
		m := h.Start("boot", disk, "--dz", "off")
		m.Expect(`login: |RUN fsck MANUALLY`)
		// Two things can follow halt(8) too: a removed file that was still open, and a stale
		// total in the super-block, whose count of changes is a byte and can wrap to zero.
		if complaint := regexp.MustCompile(`MANUALLY|MISSING|ADJUSTED|INCORRECT|BAD`); complaint.MatchString(m.Transcript()) {
			t.Fatal(m.Transcript())
		}
		m.Send("root\r")
		m.TakeShell()
		for _, dir := range []string{"/d", "/usr/tmp/d", "/usr/tmp/e"} {
			m.Shell("while :; do rm -rf " + dir + "; mkdir " + dir + " " + dir + "/s; cp /bin/[a-d]* " + dir + "/s; mv " + dir + "/s " + dir + "/t; done &")
		}
		time.Sleep(time.Duration(random.IntN(100_000)) * time.Microsecond)
		m.Quit()
	}
}

func TestAGuestThatCannotSyncIsSaved(t *testing.T) {
	t.Parallel()
	// With the interrupt key ignored, nothing that is typed wakes this or its shell.
	const deafSource = `main() { write(1, "deaf\n", 5); sleep(100); }`
	for name, way := range map[string]func(*guesttest.Process){
		"nothing wakes": func(m *guesttest.Process) {
			m.Send("trap '' 2; /deaf\r")
			m.Expect("deaf\r\n.*deaf")
			typing("QUIT")(m)
		},
		"DEPOSIT": typing("HALT", "DEPOSIT/P 7FFFF0 0", "QUIT"),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h, disk := guesttest.NewHome(t), guesttest.BSDDisk(t)
			m := h.Start("boot", disk, "--single", "--dz", "off")
			m.TakeShell()
			compile(m, "/deaf", deafSource)
			m.Check("echo last words >/will", "")
			way(m)
			m.Wait()
			advice := regexp.MustCompile(`vax11 boot '(.*)'`).FindStringSubmatch(m.Transcript())
			if advice == nil {
				t.Fatal(m.Transcript())
			}
			if name != "DEPOSIT" {
				wantRefusal(t, h, advice[0], "boot", disk)
				wantRefusal(t, h, advice[0], "fs", "mkdir", disk, "/new")
			}
			h.Write("sync.cmd", "WAIT 101\nSEND \"sync; cat /will\\r\"\nEXPECT \"last words\"\nQUIT\n")
			h.Run("boot", advice[1], "--dz", "off", "--clock", "cycles", "--script", "sync.cmd")
			if got := h.Run("fs", "cat", disk, "/will"); got != "last words\n" {
				t.Errorf("/will is %q", got)
			}
			h.Run("fs", "mkdir", disk, "/new")
		})
	}
}

func TestLeavingASystemThatWasStartedByHand(t *testing.T) {
	t.Parallel()
	h, disk := guesttest.NewHome(t), guesttest.BSDDisk(t)
	session(h, []string{disk}, "mv /boot /loader; mv /vmunix /kernel", "")
	h.Write("start.cmd", "LOAD loader\nDEPOSIT R10 0\nDEPOSIT R11 3\nSTART 2\n")
	start := func() *guesttest.Process {
		m := h.Start("boot", "--halted", "--disk", disk, "--dz", "off", "--script", "start.cmd")
		m.Answer(`: $`, "hp(0,0)kernel\r")
		m.Expect(`root device\? `)
		return m
	}
	m := start()
	if m.Quit(); strings.Contains(m.Transcript(), "has been saved") {
		t.Error("a kernel that has mounted nothing was saved")
	}
	m = start()
	m.Send("hp0\r")
	m.TakeShell()
	m.Check("echo last words >/will", "")
	m.Quit()
	if got := h.Run("fs", "cat", disk, "/will"); got != "last words\n" {
		t.Errorf("/will is %q", got)
	}
}

func TestLeavingAGuestThatIsHalting(t *testing.T) {
	t.Parallel()
	h, disk := guesttest.NewHome(t), guesttest.BSDDisk(t)
	for _, said := range []string{"syncing", "done"} {
		h.Write("halt.cmd", `EXPECT "# $"`+"\n"+`SEND "echo `+said[:2]+` >/note; /etc/halt\r"`+"\n"+`EXPECT "`+said+`"`+"\nQUIT\n")
		r := h.Try("boot", disk, "--single", "--dz", "off", "--clock", "cycles", "--script", "halt.cmd")
		if got := h.Run("fs", "cat", disk, "/note"); r.Status != 0 || strings.Contains(r.Stderr, "saved") || got != said[:2]+"\n" {
			t.Errorf("after %q: status %d, %q, and /note is %q", said, r.Status, r.Stderr, got)
		}
	}
}
