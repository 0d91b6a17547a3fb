package e2e

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/vax11/vax11/internal/testkit/devicetest"
	"github.com/vax11/vax11/internal/testkit/expect"
	"github.com/vax11/vax11/internal/testkit/guesttest"
)

var lineEight = regexp.MustCompile(`(127\.0\.0\.1:\d+) \(line 8`)

// The stock kernel has no SLIP, so these carry every byte as it would.
func TestTwoVAXesAreJoinedByALine(t *testing.T) {
	for _, protocol := range []struct{ name, listen, dial string }{{"raw", "raw", ""}, {"telnet", "8bit", ",telnet"}} {
		t.Run(protocol.name, func(t *testing.T) {
			t.Parallel()
			h := guesttest.NewHome(t)
			data := h.Write("bytes", "\r\n\r\x00\xff\xff\xfb\x01\xc0\xdb"+string(devicetest.Noise(3, 4086)))
			start := func(flags ...string) *guesttest.Process {
				disk := guesttest.BSDDisk(t)
				h.Run("fs", "put", disk, data, "/data")
				m := h.Start(append([]string{"boot", disk, "--single", "--dz", "off"}, flags...)...)
				m.TakeShell()
				m.Check("mknod /dev/tty08 c 1 8", "")
				return m
			}
			called := start("--dz", "0,line=8,"+protocol.listen)
			caller := start("--dial", "8="+lineEight.FindStringSubmatch(called.Transcript())[1]+protocol.dial)

			// Each line stays open, and so keeps its modes, until its shell is told to let it go.
			const open, receive = "exec 3>/dev/tty08; stty raw -echo hup >&3", "dd if=/dev/tty08 of=/got bs=1 count=4096 2>/dev/null; cmp /data /got && echo same'!'\r"
			called.Check(open, "")
			send := func(from, to *guesttest.Process) {
				to.Send("rm -f /got; echo ready'!'; " + receive)
				to.Expect("ready!")
				from.Check("cat /data >&3", "")
				to.Expect(`same!\s+` + expect.Prompt)
			}
			caller.Check(open, "")
			send(caller, called)
			send(called, caller)

			// A resumed machine calls again by itself.
			caller.Escape()
			caller.Console("SAVE caller.snap")
			caller.Send("QUIT/NOW\r")
			caller.Wait()
			caller = h.Start("boot", "caller.snap", "--dz", "off")
			caller.Send("\r")
			caller.Expect(expect.Prompt)
			eventuallyConnected(t, caller)
			send(caller, called)
		})
	}
}

// eventuallyConnected waits until the console says that a line has a call.
func eventuallyConnected(t *testing.T, m *guesttest.Process) {
	t.Helper()
	for start, lines := time.Now(), ""; !strings.Contains(lines, "connected to"); time.Sleep(100 * time.Millisecond) {
		if time.Since(start) > guesttest.Limit {
			t.Fatal(lines)
		}
		m.Escape()
		lines = m.Console("SHOW LINES")
		m.Send("CONTINUE\r\r")
		m.Expect(expect.Prompt)
	}
}
