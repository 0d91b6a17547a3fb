package typist

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

// terminal is a guest with a UNIX terminal driver, which echoes, and drops what
// comes after 255 unread characters.
type terminal struct {
	Typist
	guest   Guest
	text    []byte
	queue   string
	read    string
	reading bool
}

func newTerminal(text string) *terminal {
	return &terminal{text: []byte(text), guest: Guest{Idle: true, Ticking: true, Switches: 1}, Typist: Typist{Escape: 0x10}}
}

func (m *terminal) print(text string) {
	for _, b := range []byte(text) {
		m.Printed(b)
	}
}

// run passes ticks, in which a daemon wakes every 30 seconds.
func (m *terminal) run(ticks int) {
	for tick := range ticks {
		for keys := m.Next(m.guest, m.text); len(keys) > 0; keys = m.Next(m.guest, m.text) {
			m.text = m.text[len(keys):]
			kept := string(keys[:min(len(keys), 255-len(m.queue))])
			m.queue += kept
			m.print(kept)
			m.drain()
		}
		if m.Tick(); tick%3000 == 2999 {
			m.guest.Switches++
		}
	}
}

func (m *terminal) drain() {
	if m.reading && strings.HasSuffix(m.queue, "\r") {
		m.read, m.queue = m.read+m.queue, ""
		m.guest.Switches++
	}
}

// command has a shell prompt and take a line, and then leaves nothing reading.
func (m *terminal) command() {
	m.print("# ")
	m.reading = true
	m.run(2 * second)
	m.reading = false
}

var lines = strings.Repeat("a line of some forty characters, or near\r", 50)

func TestTextWaitsThroughABoot(t *testing.T) {
	m := newTerminal("root\r")
	m.guest.Booting, m.guest.Idle = true, false
	m.print("checking quotas: ")
	m.run(5 * second)
	m.print("done.\r\nstarting local daemons:")
	m.guest.Idle = true
	if m.run(5 * second); m.queue != "" {
		t.Fatalf("%q was typed during the boot", m.queue)
	}
	m.print("\r\nlogin: ")
	if m.run(1); m.queue != "root\r" {
		t.Fatalf("%q was typed at the prompt", m.queue)
	}
}

func TestTextWaitsForAGettyThatFlushes(t *testing.T) {
	m := newTerminal("root\r")
	m.guest.LoginDelay = 120
	m.print("vax login: ")
	if m.run(119); m.queue != "" {
		t.Fatalf("%q was typed while getty slept", m.queue)
	}
	if m.run(2); m.queue != "root\r" {
		t.Fatalf("%q was typed at the prompt", m.queue)
	}
}

func TestSilentCommandIsNotOverrun(t *testing.T) {
	for _, idle := range []bool{true, false} {
		m := newTerminal("slow\r" + lines)
		m.guest.Idle = idle
		m.command()
		if m.run(55 * second); len(m.queue) >= 255 {
			t.Fatalf("idle %t: the guest's queue is full", idle)
		}
		m.reading, m.guest.Idle = true, true
		m.drain()
		m.print("# ")
		if m.run(20 * second); m.read != "slow\r"+lines || m.Err() != nil {
			t.Fatalf("idle %t: %d characters arrived, %v", idle, len(m.read), m.Err())
		}
	}
}

func TestReaderThatNeverPromptsGetsEverything(t *testing.T) {
	for idle, ticks := range map[bool]int{true: 10 * second, false: 90 * second} {
		m := newTerminal("cat\r" + lines)
		m.guest.Idle = idle
		m.command()
		m.reading = true
		if m.run(ticks); m.read != "cat\r"+lines {
			t.Fatalf("idle %t: %d characters arrived", idle, len(m.read))
		}
		if m.run(longSilence); !m.Finished(m.guest) {
			t.Fatalf("idle %t: never finished, %v", idle, m.Err())
		}
	}
}

func TestTextThatNothingReadsIsAnError(t *testing.T) {
	for _, text := range []string{lines, "one line\r"} {
		m := newTerminal("pause\r" + text)
		m.command()
		if m.run(maxWait); m.Finished(m.guest) || m.Err() == nil {
			t.Errorf("%d characters were not read, and the error is %v", len(text), m.Err())
		}
	}
}

func TestPromptThatAMessageHidesIsAnswered(t *testing.T) {
	m := newTerminal("")
	m.print("login: ")
	m.run(1)
	m.print("syslogd: a message\r\n")
	m.text = []byte("root\r")
	if m.run(1); m.queue != "root\r" {
		t.Fatalf("%q was typed", m.queue)
	}
}

func TestLoginPromptThatIsHiddenAtOnceIsAnswered(t *testing.T) {
	m := newTerminal("root\rwho\r")
	m.guest.Booting, m.reading = true, true
	m.print("\r\nlogin: syslogd: a message\r\n")
	m.run(1)
	m.guest.Booting = false
	if m.run(second); m.read != "root\r" {
		t.Fatalf("%q was typed before the shell prompted", m.read)
	}
}

func TestEscapeWaitsOnlyBehindText(t *testing.T) {
	m := newTerminal("slow\r\x10")
	if m.command(); len(m.text) != 1 {
		t.Fatal("the escape did not wait for the command")
	}
	m = newTerminal("slow\r")
	m.command()
	if got := m.Next(m.guest, []byte("\x10HALT\r")); string(got) != "\x10" {
		t.Fatalf("an escape by itself gave %q", got)
	}
}

func TestSleepsOfAHaltAreWaitedOut(t *testing.T) {
	m := newTerminal("halt\rlate\r")
	m.command()
	for _, seconds := range []int{4, 2, 5} {
		m.run(seconds * second)
		m.guest.Switches++
	}
	if m.queue != "" {
		t.Fatalf("%q was typed", m.queue)
	}
}

func TestUnreadLineIsLostInAReboot(t *testing.T) {
	for printed, lost := range map[string]bool{"": true, "\r\n# rebooted by root\r\n": false} {
		m := newTerminal("slow\rlate\r")
		m.command()
		m.run(promptTimeout)
		m.print(printed)
		m.guest.Boot++
		if m.run(1); (m.Err() != nil) != lost {
			t.Errorf("after %q the error is %v", printed, m.Err())
		}
	}
}

func TestEscapeDoesNotAbandonAnUnreadLine(t *testing.T) {
	m := newTerminal("pause\rlate\r\x10")
	m.command()
	if m.run(2 * longSilence); len(m.text) != 1 || m.Err() == nil {
		t.Fatalf("%q is left, and the error is %v", m.text, m.Err())
	}
}

func TestLongLineWithNoEchoOrBellIsAnError(t *testing.T) {
	m := newTerminal("")
	m.print("# ")
	m.Next(m.guest, []byte(strings.Repeat("x", 300)+"\r"))
	if m.run(1); m.Err() == nil {
		t.Fatal("there is no error")
	}
}

func TestKeys(t *testing.T) {
	got, err := io.ReadAll(Keys(iotest.OneByteReader(strings.NewReader("a\nb\r\n\nc\r"))))
	if string(got) != "a\rb\r\rc\r" || err != nil {
		t.Fatalf("got %q, %v", got, err)
	}
}
