package e2e

import (
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/vax11/vax11/internal/testkit/guesttest"
)

// tell gives the console a command, whose reply must hold a match for a pattern, and returns the pattern's groups.
func tell(t *testing.T, m *guesttest.Process, command, pattern string) []string {
	t.Helper()
	reply := m.Console(command)
	found := regexp.MustCompile(pattern).FindStringSubmatch(reply)
	if found == nil {
		t.Fatalf("%s: got\n%s\nwant %#q", command, reply, pattern)
	}
	return found
}

func TestGoingBackInEachModeSendsNothingTwice(t *testing.T) {
	t.Parallel()
	for _, flags := range [][]string{{}, {"--engine", "portable"}, {"--mode", "timed"}, {"--mode", "real"}} {
		t.Run(strings.Join(flags, " "), func(t *testing.T) {
			t.Parallel()
			m := startDemo(t, append(flags, "--record")...)
			line := m.Dial()
			line.Expect(`demo> `)
			askDemo(line.Terminal, "primes 1000", "168 primes below 1000")
			m.Escape()
			tell(t, m, "REVERSE STEP", `HALT it first`)
			m.Console("HALT")
			present := m.Console("SHOW REGISTERS")

			m.Console("BREAK dzint")
			tell(t, m, "REVERSE CONTINUE", `BREAKPOINT AT \w+ dzint\s+\(\d+ INSTRUCTIONS AGO`)
			m.Console("CLEAR BREAK")
			m.Console("REVERSE STEP 400")
			before := m.Console("SHOW REGISTERS")
			m.Console("NEXT 123")
			m.Console("REVERSE STEP 123")
			if after := m.Console("SHOW REGISTERS"); after != before {
				t.Errorf("steps forward and back led from\n%s\nto\n%s", before, after)
			}

			tell(t, m, "REVERSE CONTINUE", `NOTHING EARLIER IS RECORDED`)
			tell(t, m, "REPLAY", `THE PRESENT`)
			if now := m.Console("SHOW REGISTERS"); now != present {
				t.Errorf("the present was\n%s\nand is now\n%s", present, now)
			}
			m.Console("REVERSE STEP 1000")

			m.Send("CONTINUE\r")
			askDemo(line.Terminal, "primes 100", "25 primes below 100")
			if all := line.Transcript(); strings.Count(all, "168 primes") != 1 || strings.Count(m.Transcript(), "timesharing demonstration") != 1 {
				t.Errorf("something was printed twice:\n%s\n%s", all, m.Transcript())
			}
			m.Quit()
		})
	}
}

func TestTheManualOfGoingBack(t *testing.T) {
	t.Parallel()
	followExamples(t, "reverse.md", 1)
}

func TestGoingBackToATransferFromDisk(t *testing.T) {
	t.Parallel()
	m := startDemo(t, "--record")
	m.Escape()
	m.Console("HALT")
	word := tell(t, m, "EXAMINE/P 800", `P 00000800 (\w+)`)[1]
	m.Console("REVERSE STEP FFFFFFFF")
	m.Console("WATCH 800")
	tell(t, m, "REPLAY", `WRITTEN BY A DEVICE`)
	m.Console("NEXT 2")
	tell(t, m, "REVERSE CONTINUE", `WATCHPOINT AT 00000800.*: \w+ WRITTEN BY A DEVICE`)
	tell(t, m, "EXAMINE/P 800", ` 00000000`)
	m.Console("REPLAY/ALL")
	tell(t, m, "EXAMINE/P 800", word)
}

func TestOldHistoryIsDropped(t *testing.T) {
	t.Parallel()
	h := guesttest.NewHome(t)
	// 200: incl r0; movl r0,r1; bicl2 $FFF00003,r1; addl2 r0,10000(r1); brb 200
	out := h.Run("boot", "--halted", "--mem", "2M", "--dz", "off", "--script", h.Write("script", `
		DEPOSIT 200 50D050D6
		DEPOSIT + 038FCA51
		DEPOSIT + 51FFF000
		DEPOSIT + 00E150C0
		DEPOSIT + 11000100
		DEPOSIT + EB
		RECORD ON 10
		START 200
		WAIT 100
		HALT
		EXAMINE R0
		SHOW RECORDING
		REVERSE CONTINUE
		EXAMINE R0
		QUIT`))
	counts := regexp.MustCompile(`G 00000000 (\w+)`).FindAllStringSubmatch(out, -1)
	if !regexp.MustCompile(`IN (9|10)M OF 10M`).MatchString(out) || len(counts) != 2 || counts[1][1] == "00000000" || counts[1][1] >= counts[0][1] {
		t.Errorf("got\n%s", out)
	}
}

func TestLeavingFromThePastKeepsThePresent(t *testing.T) {
	t.Parallel()
	h, disk := guesttest.NewHome(t), guesttest.BSDDisk(t)
	var m *guesttest.Process
	ways := map[string]func(){
		"quit":   func() { m.Send("QUIT\r") },
		"signal": func() { _ = m.Cmd.Process.Signal(syscall.SIGTERM) },
		"save": func() {
			tell(t, m, "SAVE saved.vax", `BACK IN THE PRESENT`)
			m.Send("QUIT/NOW\r")
			m.Wait()
			m = h.Start("boot", "saved.vax", "--dz", "off")
			m.Check("cat /save", ".*kept")
			m.Escape()
			tell(t, m, "SHOW", `RECORDING ON`)
			m.Send("QUIT\r")
		},
	}
	for name, leave := range ways {
		m = h.Start("boot", disk, "--single", "--record", "--dz", "off")
		m.TakeShell()
		m.Check("echo kept >/"+name, "")
		m.Escape()
		m.Console("HALT")
		tell(t, m, "REVERSE CONTINUE", `NOTHING EARLIER`)
		if leave(); m.Wait() != 0 {
			t.Fatal(m.Transcript())
		}
	}
	m = h.Start("boot", disk, "--single", "--dz", "off")
	m.TakeShell()
	m.Check("cat /quit /signal /save", `(kept\s*){3}`)
	m.Fsck("/dev/rhp0a")
}
