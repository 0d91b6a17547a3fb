package e2e

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/vax11/vax11/internal/testkit/guesttest"
)

// debugKernel breaks at namei on behalf of a command, and watches the clock.
func debugKernel(t *testing.T, m *guesttest.Process, command, backtrace string) {
	t.Helper()
	m.Escape()
	console(t, m, "HALT", "HALTED AT")
	console(t, m, "BREAK namei", `BREAKPOINT AT 8\w+ _namei\+2`)
	console(t, m, `SEND "`+command+`\r"`, "^$")
	console(t, m, "CONTINUE", `BREAKPOINT AT 8\w+ _namei\+2.*HALTED AT`)
	console(t, m, "BACKTRACE", backtrace)
	console(t, m, "CLEAR BREAK namei", "^$")

	console(t, m, "WATCH/B time", `_time, 1 BYTE\b`)
	console(t, m, "CLEAR WATCH", "^$")
	console(t, m, "WATCH time", `_time, 4 BYTES`)
	seconds := console(t, m, "CONTINUE", `WATCHPOINT AT \w+ _time: \w+ -> (\w+), BY \w+ _\w*clock\+`)[1]
	console(t, m, "EXAMINE time", seconds+"  _time")
	console(t, m, "BACKTRACE", `#0 +\w+ _\w*clock\+.*-- exception or interrupt`)
	console(t, m, "CLEAR WATCH", "^$")
	m.Send("CONTINUE\r")
}

func TestDebugging43BSD(t *testing.T) {
	for _, flags := range [][]string{{"--engine", "portable"}, {}, {"--mode", "timed"}} {
		t.Run(strings.Join(flags, " "), func(t *testing.T) {
			t.Parallel()
			h := guesttest.NewHome(t)
			m := h.Start(append([]string{"boot", guesttest.BSDDisk(t), "--single", "--dz", "off"}, flags...)...)
			m.TakeShell()
			debugKernel(t, m, "cd /etc",
				`#0 +\w+ _namei\+2 \(\w+\).*_chdir\+.*_syscall\+.*_Xsyscall\+.*from user mode.*#\d+ +0000\w+ \(\w+\).*#\d+ +0000`)
			m.Send("pwd\r")
			m.Expect(`\n(guest# )?/etc\r\nguest# `)

			m.Escape()
			console(t, m, "TRACE/IN:namei/N:20 t.jsonl", "^$")
			m.Send("CONTINUE\r")
			m.Send("cd /\r")
			m.Expect("TRACE DONE, 32 INSTRUCTIONS")
			for line := range strings.Lines(h.Read("t.jsonl")) {
				var record struct{ Symbol, Instruction string }
				if err := json.Unmarshal([]byte(line), &record); err != nil || !strings.HasPrefix(record.Symbol, "_namei+") {
					t.Errorf("%s: %v", line, err)
				}
			}
		})
	}
}

// With clocks that count cycles, a run that is debugged does the same
// instructions as one that is not.
func TestLookingChangesNoRun(t *testing.T) {
	t.Parallel()
	disk := guesttest.BSDDisk(t)
	end := func(looking string) string {
		h := guesttest.NewHome(t)
		h.Write("s.cmd", `EXPECT "# $" 170
			`+looking+`
			SEND "cat /etc/group; echo EN''D\r"
			EXPECT "END\r\n# " 170
			HALT
			EXAMINE/N:F R0
			EXAMINE time
			EXAMINE ICR
			EXAMINE/N:3 cp_time
			QUIT/NOW`)
		out := h.Run("boot", disk, "--scratch", "--single", "--dz", "off", "--mode", "timed", "--date", "1986-06-07T12:00:00Z", "--script", "s.cmd")
		return out[strings.LastIndex(out, "HALTED AT"):]
	}
	plain, debugged := end(""), end(`BREAK namei IF R0 == 12345
			WATCH/READ time IF 0
			HISTORY ON
			HALT
			EXAMINE/N:7 20010000
			EXAMINE/N:3 20006030
			EXAMINE RXDB
			DISASSEMBLE/MICRO
			BACKTRACE
			CONTINUE`)
	if plain != debugged {
		t.Errorf("left alone:\n%s\ndebugged:\n%s", plain, debugged)
	}
}

func TestDebugging32V(t *testing.T) {
	t.Parallel()
	guesttest.EachEngine(t, func(t *testing.T, engine string) {
		m := boot32V(guesttest.NewHome(t), guesttest.Disk32V(t), "--engine", engine)
		debugKernel(t, m, "sum /unix", `#0 +\w+ _namei\+2 \(_uchar, \w\).*_trap\+.*from user mode.*#\d+ +0000`)
		m.Send("echo still here\r")
		m.Expect(`\n(guest# )?still here`)
	})
}

func TestWatchpointSeesADevice(t *testing.T) {
	t.Parallel()
	h := guesttest.NewHome(t)
	m := h.Start("boot", guesttest.BSDDisk(t), "--single", "--dz", "off")
	m.TakeShell()
	m.Escape()
	console(t, m, `SEND "dd if=/dev/hp0a bs=2k skip=3000 count=1 of=/dev/null\r"`, "^$")
	// Wait for a read into the buffer cache: b_flags has B_READ, and b_addr is in system space.
	console(t, m, "BREAK hpstrategy IF [[AP+4]]&1 && [[AP+4]+20] > 80000000", "BREAKPOINT")
	console(t, m, "CONTINUE", "HALTED AT")
	address := console(t, m, "WATCH [[AP+4]+20]+10", `WATCHPOINT AT (\w+)`)[1]
	console(t, m, "CLEAR BREAK", "^$")
	value := console(t, m, "CONTINUE", address+`: (\w+) WRITTEN BY A DEVICE`)[1]
	console(t, m, "EXAMINE/V "+address, value)
}
