package e2e

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/vax11/vax11/guest/demo"
	"github.com/vax11/vax11/internal/testkit/guesttest"
)

func startDemo(t *testing.T, flags ...string) *guesttest.Process {
	disk, err := demo.Disk()
	if err != nil {
		t.Fatal(err)
	}
	h := guesttest.NewHome(t)
	m := h.Start(append([]string{"boot", h.Write("demo.dsk", string(disk)), "--mem", "256K", "--dz", "127.0.0.1:0"}, flags...)...)
	m.Expect(`timesharing demonstration.*\s+demo> `)
	return m
}

// askDemo types a command, and expects its answer and the next prompt.
func askDemo(c *guesttest.Terminal, command, answer string) {
	c.Send(command + "\r")
	c.Expect(answer + `\s+demo> `)
}

func demoUsers(m *guesttest.Process) string {
	m.Send("who\r")
	return m.Expect(`up \d+ s[^>]*demo> `).Groups[0]
}

func TestDemoCommands(t *testing.T) {
	t.Parallel()
	guesttest.EachEngine(t, func(t *testing.T, engine string) {
		m := startDemo(t, "--engine", engine)
		for _, c := range [][2]string{
			{"help", `(?s)primes N.*from the console`},
			{"primes 10000", `1229 primes below 10000`},
			{"  prx\x7fimes   3 ", `1 primes below 3`},
			{"primes", `that needs a number`},
			{"primes 4294967296", `that needs a number`},
			{"primesx 5", `no such command; try help`},
			{"peek 200", `6B656570`}, // "peek", in the process's own page
			{"peek 0", `access violation at 0`},
			{"peek 80000400", `access violation at 80000400`},
			{"mandel", `(?s) #{57}\*--.*\.`},
			{"sleep 1", `sleep 1`},
			{"logout", `cannot hang up; try halt`},
			{"who", `up [1-9]\d* s\s+console +\d+ ms`},
			{strings.Repeat("x", 500), `no such command; try help`},
		} {
			askDemo(m.Terminal, c[0], c[1])
		}
		m.Send("halt\r")
		m.Expect(`HALTED AT 8`)
		m.Answer(">>>", "CONTINUE\r")
		m.Expect("demo> ")
		m.Quit()
	})
}

func TestDemoTimesharing(t *testing.T) {
	t.Parallel()
	m := startDemo(t)
	var lines []*guesttest.Line
	for range 8 {
		l := m.Dial()
		l.Expect("demo> ")
		lines = append(lines, l)
	}
	// Seven users and the console get their answers while the eighth computes.
	lines[0].Send("primes 4000000000\r")
	lines[0].Expect("4000000000")
	for i, l := range lines[1:] {
		l.Send(fmt.Sprintf("primes %d\r", 100+i%2*900))
	}
	for i, l := range lines[1:] {
		l.Expect([]string{"25 primes below 100", "168 primes below 1000"}[i%2])
	}
	askDemo(m.Terminal, "who", `(line \d +\d+ ms\s+){7}line 7 +\d+ ms`)
	lines[0].Send("\x03")
	lines[0].Expect(`\^C\s+demo> `)
	askDemo(lines[0].Terminal, "halt", "only the console may halt; try logout")

	// Each process has its own P0 space.
	lines[1].Send("peek 204")
	lines[1].Expect("peek 204")
	askDemo(lines[2].Terminal, "peek  204", "30322020")
	askDemo(lines[1].Terminal, "", "34303220")

	lines[3].Send("logout\r")
	select {
	case <-lines[3].Session.Ended():
	case <-time.After(time.Minute):
		t.Fatal("logout did not hang up")
	}
	m.Dial().Expect(`timesharing demonstration.*\s+demo> `)

	// A caller who hangs up in the middle of a command leaves a fresh shell to the next.
	lines[4].Send("primes 4000000000\r")
	lines[4].Expect("4000000000")
	if err := lines[4].Conn.Close(); err != nil {
		t.Fatal(err)
	}
	for deadline := time.Now().Add(time.Minute); strings.Count(demoUsers(m), "line") == len(lines); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the line is still in use")
		}
	}
	next := m.Dial()
	next.Expect(`timesharing demonstration.*\s+demo> `)
	askDemo(next.Terminal, "primes 10", "4 primes below 10")
	m.Quit()
}

// TestTutorial types what docs/tutorial.md types, and expects what it shows.
func TestTutorial(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile("../docs/tutorial.md")
	if err != nil {
		t.Fatal(err)
	}
	m, inSession := startDemo(t), false
	for line := range strings.Lines(string(page)) {
		line = strings.TrimSpace(line)
		if command, ok := strings.CutPrefix(line, ">>>"); ok {
			m.Answer(">>>", command+"\r")
			m.Expect(regexp.QuoteMeta(command) + `\S*\r*\n`)
		} else if command, ok := strings.CutPrefix(line, "demo> "); ok {
			m.Send(command + "\r")
		} else if answer, ok := strings.CutPrefix(line, "(Y/N) "); ok {
			m.Answer("Y/N", answer+"\r")
		} else if line == "^P" {
			m.Send("\x10")
		} else if line == "```" {
			inSession = !inSession
		} else if inSession {
			m.Expect(strings.NewReplacer(`\.\.\.`, `.*`, " ", ` +`).Replace(regexp.QuoteMeta(strings.Join(strings.Fields(line), " "))))
		}
	}
}
