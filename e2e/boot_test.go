package e2e

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/vax11/vax11/internal/testkit/guesttest"
)

// cpuShare returns the part of a core that a process uses over the next second.
func cpuShare(t *testing.T, p *guesttest.Process) float64 {
	t.Helper()
	const period = time.Second
	before := cpuTime(t, p)
	time.Sleep(period)
	return float64(cpuTime(t, p)-before) / float64(period)
}

func cpuTime(t *testing.T, p *guesttest.Process) time.Duration {
	t.Helper()
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", p.Cmd.Process.Pid))
	if err != nil {
		t.Skip("this host has no /proc to give a process's CPU time")
	}
	fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
	return time.Duration(integer(t, fields[11])+integer(t, fields[12])) * 10 * time.Millisecond
}

func integer(t *testing.T, text string) int64 {
	t.Helper()
	n, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
	if err != nil {
		t.Fatal(err)
	}
	return n
}

// spinning is the least share of a core that a machine which never sleeps would get.
const spinning = 0.15

// compile makes a program on the guest from source that is typed in.
func compile(m *guesttest.Process, name, source string) {
	m.Shell("cat >" + name + ".c <<'END'\r" + strings.ReplaceAll(source, "\n", "\r") + "\rEND")
	m.Check("cc -o "+name+" "+name+".c", "")
}

func TestBootWorkRebootHalt(t *testing.T) {
	t.Parallel()
	h := guesttest.NewHome(t)
	m := h.Start("boot", guesttest.BSDDisk(t), "--tape", "new.tap,rw", "--log", "console.log")
	m.Login()
	compile(m, "hello", `main() { printf("%d %.3f %s\n", 6 * 7, 22 / 7.0, "hello"); }`)
	m.Check("./hello", "42 3.143 hello")
	m.Check("tar cf /dev/rmt8 hello && rm hello", "")

	m.Send("reboot\r")
	m.Expect(`4\.3 BSD UNIX #1`)
	m.Login()
	m.Check("tar xf /dev/rmt8 && ./hello", "42 3.143 hello")

	m.Send("halt\r")
	m.Expect(`the system has shut down`)
	if share := cpuShare(t, m); share > spinning {
		t.Errorf("the halted system uses %.0f%% of a core", 100*share)
	}
	m.Quit()
	if log := h.Read("console.log"); strings.Count(log, "42 3.143 hello") != 2 || !strings.Contains(log, ">>>QUIT\n") {
		t.Errorf("the log lacks the guest's output or the console's:\n%s", log)
	}
}

// guestSeconds reads the guest's clock, and says between what host times it was read.
func guestSeconds(t *testing.T, m *guesttest.Process) (seconds float64, from, to time.Time) {
	t.Helper()
	from = time.Now()
	seconds, err := strconv.ParseFloat(m.Shell("/now"), 64)
	if err != nil {
		t.Fatal(err)
	}
	return seconds, from, time.Now()
}

// nowSource prints the time, after sleeping for as many seconds as any argument says.
const nowSource = `main(n, v) char **v; { long t[2]; if (n > 1) sleep(atoi(v[1])); gettimeofday(t, 0); printf("%d.%06d\n", t[0], t[1]); }`

// gain returns how much more time the guest counts than the host while wait
// runs. A reading takes time, so the answer is a range, which a loaded host widens.
func gain(t *testing.T, m *guesttest.Process, wait func()) (least, most time.Duration) {
	t.Helper()
	start, early, late := guestSeconds(t, m)
	wait()
	end, from, to := guestSeconds(t, m)
	counted := time.Duration((end - start) * float64(time.Second))
	return counted - to.Sub(early), counted - from.Sub(late)
}

// catchUp lets a guest make up as much as backlog of missed ticks. It sleeps by
// the guest's own clock, so the wait is as long as a loaded host needs it to be.
func catchUp(m *guesttest.Process, backlog time.Duration) {
	m.Check(fmt.Sprint("/now ", int(1.06*backlog.Seconds())+1), `[\d.]+`)
}

// starvation returns how long a process has waited for a core, or 0 where the host does not tell.
func starvation(t *testing.T, p *guesttest.Process) (total time.Duration) {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", p.Cmd.Process.Pid))
	for _, file := range threads {
		if stat, err := os.ReadFile(file); err == nil {
			total += time.Duration(integer(t, strings.Fields(string(stat))[1]))
		}
	}
	return total
}

// checkPace fails unless the guest's clock keeps the host's pace while wait runs.
// wait returns how far it may have fallen behind through no fault of the program's.
func checkPace(t *testing.T, m *guesttest.Process, wait func() (excused time.Duration)) {
	t.Helper()
	var excused, waited time.Duration
	least, most := gain(t, m, func() {
		began := time.Now()
		excused = wait()
		waited = time.Since(began)
	})
	// A clock that is ahead after the boot runs 1% slow, and an idle guest's ticks come five at a time.
	mayLose := waited*15/1000 + 50*time.Millisecond + excused
	t.Logf("in %v the guest gained between %v and %v, with %v excused", waited, least, most, excused)
	if least > time.Second/2 || most < -mayLose {
		t.Error("it has not kept the host's pace")
	}
}

func TestIdleGuestSleepsAndKeepsTime(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"fast", "timed", "real"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			m := guesttest.NewHome(t).Start("boot", guesttest.BSDDisk(t), "--single", "--scratch", "--dz", "off")
			m.TakeShell()
			compile(m, "/now", nowSource)
			m.Escape()
			m.Console("SET MODE " + mode)
			m.Send("CONTINUE\r")
			m.Expect(`CONTINUE[^\n]*\n`)
			checkPace(t, m, func() time.Duration {
				before := starvation(t, m)
				time.Sleep(time.Second)
				if share := cpuShare(t, m); share > spinning {
					t.Errorf("the idle guest uses %.0f%% of a core", 100*share)
				}
				// A clock that counts cycles does not make up all the time for which the host kept it waiting.
				return starvation(t, m) - before
			})
		})
	}
}

func TestRealModeIsTimedModeHeldToTheWall(t *testing.T) {
	t.Parallel()
	h := guesttest.NewHome(t)
	// 1: incl r0; brb 1b
	h.Write("run.cmd", "D 200 FC1150D6\nSTART 200\nWAIT 1.5\nHALT\nEXAMINE R0\nQUIT\n")
	run := func(mode string) (string, time.Duration) {
		cmd := h.Command("boot", "--halted", "--dz", "off", "--mode", mode, "--script", "run.cmd")
		began := time.Now()
		out, err := cmd.Output()
		if err != nil {
			t.Fatal(err)
		}
		return string(out), time.Since(began)
	}
	timed, _ := run("timed")
	if paced, took := run("real"); paced != timed || took < 1450*time.Millisecond {
		t.Errorf("timed:\n%s\nreal, in %v:\n%s", timed, took, paced)
	}
}

func TestConsoleBaudRate(t *testing.T) {
	t.Parallel()
	h := guesttest.NewHome(t)
	// 1: mfpr $TXCS,r0; tstb r0; bgeq 1b; mtpr $42,$TXDB; brb 1b
	h.Write("run.cmd", "D 200 955022DB\nD + DAF91850\nD + F411232A\nSTART 200\nWAIT 0.99\nQUIT\n")
	out := h.Run("boot", "--halted", "--dz", "off", "--mode", "timed", "--console-baud", "300", "--script", "run.cmd")
	if n := strings.Count(out, "*"); n != 30 {
		t.Errorf("%d characters in a second at 300 baud:\n%s", n, out)
	}
}

func TestHaltingDuringBootIsAFailure(t *testing.T) {
	t.Parallel()
	h := guesttest.NewHome(t)
	// An entry mask, then incl r0; incl r1; halt.
	h.Write("halts.dsk", "\x00\x00\xD6\x50\xD6\x51"+strings.Repeat("\x00", 1<<12))
	wantRefusal(t, h, "stopped before its system had come up", "boot", "halts.dsk", "--dz", "off")
}

func TestBadStartsGetOneLine(t *testing.T) {
	t.Parallel()
	h := guesttest.NewHome(t)
	h.Write("zeros.dsk", strings.Repeat("\x00", 1<<16))
	h.Write("other.dsk", strings.Repeat("\x00", 1<<16))
	h.Write("bad.toml", "mem = 8M\n")
	h.Write("torn.snap", "vax11 snapshot\n\x01\x00\x00\x00 and no more")
	h.Write("notes.txt", "precious")
	if err := os.Symlink("loop.dsk", h.Path("loop.dsk")); err != nil {
		t.Skip(err)
	}
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = taken.Close() }()

	for args, want := range map[string]string{
		"./missing.dsk":                             "missing.dsk: no such file",
		"./loop.dsk":                                "loop.dsk: too many levels",
		"zeros.dsk":                                 "cannot boot zeros.dsk",
		"bad.toml":                                  "bad.toml:1",
		"torn.snap":                                 "checksum",
		"torn.snap --mem 1M":                        "--mem cannot be used with a snapshot",
		"--halted --dz " + taken.Addr().String():    taken.Addr().String() + ": bind: address already in use",
		"--halted --fast":                           "unknown flag: --fast",
		"--halted --mode warp":                      "fast, timed or real",
		"--halted --mem 65M":                        "64",
		"--halted --date yesterday":                 "RFC 3339",
		"--halted --mode real --engine native":      "portable",
		"--halted --script missing.cmd":             "missing.cmd",
		"--halted --log no/such/folder":             "no/such/folder",
		"--halted --stats notes.txt":                "notes.txt holds something else",
		"--halted --remote notes.txt":               "not a socket",
		"--halted --disk zeros.dsk --log zeros.dsk": "in one of this machine's drives",
		"--halted --disk zeros.dsk,type=rk05":       "RP06",
		"--halted --disk zeros.dsk,unit=24":         "the last is RP23",
		"--halted --disk zeros.dsk,unit=1 --disk other.dsk,unit=1": "both for RP1",
		"--halted --disk zeros.dsk --disk zeros.dsk":               "zeros.dsk: in use",
		"zeros.dsk other.dsk":                                      "at most 1 arg",
	} {
		r := h.Try(append([]string{"boot"}, strings.Fields(args)...)...)
		if r.Status == 0 || r.Stdout != "" || strings.Count(r.Stderr, "\n") != 1 || !strings.Contains(r.Stderr, want) {
			t.Errorf("boot %s: status %d, output %q, message %q; want one line with %q", args, r.Status, r.Stdout, r.Stderr, want)
		}
	}
	if h.Read("notes.txt") != "precious" {
		t.Error("a refused output file was changed")
	}
}
