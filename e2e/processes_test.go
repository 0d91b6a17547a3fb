package e2e

import (
	"regexp"
	"strings"
	"testing"

	"github.com/google/pprof/profile"

	"github.com/vax11/vax11/internal/testkit/expect"
	"github.com/vax11/vax11/internal/testkit/guesttest"
	"github.com/vax11/vax11/internal/testkit/try"
)

// The child sleeps in read until its parent, which has the same code, writes.
const familySource = `char word[8]; int n, fd[2];
f(i) { n = i; }
waiter() { read(fd[0], word, 5); f(2); exit(0); }
ready() {}
main() {
	int pid;
	pipe(fd);
	if ((pid = fork()) == 0) waiter();
	printf("child %d\n", pid);
	open("/nonesuch", 0);
	sleep(2); ready(); f(1);
	write(fd[1], "hello", 5);
	wait(0); f(3); sync();
	printf("all %s\n", "done");
}
`

func debugFamily(t *testing.T, m *guesttest.Process, program string) {
	m.Escape()
	console(t, m, "HALT", "HALTED AT")
	console(t, m, "RECORD ON", "^$")
	console(t, m, "SYMBOLS "+program, "SYMBOLS FROM")
	console(t, m, "BREAK ready", "BREAKPOINT")
	console(t, m, "TRACE/CALLS/PROCESS:family calls.txt", "^$")
	console(t, m, `SEND "`+program+`\r"`, "^$")
	child := console(t, m, "CONTINUE", `child (\d+).*_ready\+2`)[1]
	console(t, m, "SHOW PROCESSES", `\s1 +0 +init +ASLEEP.*\* +\d+ +\d+ +family +RUNNING.* `+child+` +\d+ +family +ASLEEP`)
	before := m.Console("SHOW REGISTERS")
	console(t, m, "BACKTRACE/PROCESS:"+child, `_sleep\+.*_read\+.*from user mode.*_waiter\+.*_main\+`)
	console(t, m, "BACKTRACE/PROCESS:family", `PROCESS \d+ family.*_ready.*PROCESS `+child+` family.*_waiter`)
	console(t, m, "BACKTRACE/PROCESS:29999", "there is no process 29999")
	if after := m.Console("SHOW REGISTERS"); after != before {
		t.Errorf("looking has changed\n%s\nto\n%s", before, after)
	}

	console(t, m, "CLEAR BREAK", "^$")
	console(t, m, "BREAK/PROCESS:"+child+" f", "IN PROCESS "+child)
	console(t, m, "CONTINUE", `IN PROCESS `+child+` family`)
	console(t, m, "BACKTRACE", `_f\+2[^\n]*\(2\)`)
	console(t, m, `SEARCH/V "hello" word word+7`, `_word\s+1 FOUND`)
	console(t, m, "CLEAR BREAK", "^$")
	console(t, m, "BREAK f IF [AP+4]==3", "BREAKPOINT")
	console(t, m, "CONTINUE", "HALTED AT")
	console(t, m, "TRACE OFF", `\d+ CALLS`)

	// The parent's store is the latest, and the filter passes over it.
	console(t, m, "CLEAR BREAK", "^$")
	console(t, m, "NEXT 4", "HALTED AT")
	console(t, m, "WATCH/PROCESS:"+child+" n", "WATCHPOINT")
	console(t, m, "REVERSE CONTINUE", `_n: 00000000 -> 00000002.*IN PROCESS `+child)
	console(t, m, "CLEAR WATCH", "^$")
	console(t, m, "BREAK/PROCESS:family f DO E/V AP+4", "DO E/V")
	console(t, m, "REVERSE CONTINUE", `V \w+ 00000002`)
	console(t, m, "REVERSE CONTINUE", `V \w+ 00000001`)
	console(t, m, "CLEAR BREAK", "^$")
	m.Send("CONTINUE\r")
	m.Expect(`(?s)all done.*` + expect.Prompt)
}

func checkFamilysCalls(t *testing.T, h *guesttest.Home) {
	const want = `family +pipe\(\) = \d, \d.*fork\(\) = \d+.*open\("/nonesuch", 0.*?\) = -1 ENOENT.*` +
		`write\(\d, "hello", 5\).*read\(\d, "hello", 5\) = 5.*exit\(0\) = \?`
	if calls := h.Read("calls.txt"); !regexp.MustCompile("(?s)"+want).MatchString(calls) || strings.Contains(calls, " sh ") {
		t.Errorf("the calls are\n%s", calls)
	}
}

func TestProcessesOf43BSD(t *testing.T) {
	t.Parallel()
	h, disk := guesttest.NewHome(t), guesttest.BSDDisk(t)
	h.Run("fs", "put", disk, h.Write("family.c", familySource), "/")
	m := h.Start("boot", disk, "--single", "--dz", "off")
	m.TakeShell()
	m.Check("cc -o family family.c; sync", "")
	debugFamily(t, m, "/family")
	checkFamilysCalls(t, h)

	// The process is asleep when the disk writes to its buffer.
	m.Check(`echo 'char b[1024]; main() { read(open("/dev/rhp0a", 0), b, 1024); }' >raw.c; cc -o raw raw.c; sync`, "")
	m.Escape()
	console(t, m, "HALT", "HALTED AT")
	console(t, m, "SYMBOLS /raw", "SYMBOLS FROM")
	console(t, m, "BREAK main DO WATCH/PROCESS:raw b; TRACE/PROCESS:raw/IN:physio/N:1 ON; CONTINUE", "BREAKPOINT")
	console(t, m, `SEND "dd if=/dev/rhp0a of=/dev/null count=1; /raw\r"`, "^$")
	m.Send("CONTINUE\r")
	m.Expect(`(?s)records out.*_main\+2.*K \w+ _physio\+2.*WRITTEN BY A DEVICE\s+\(IN PROCESS \d+ raw\)`)
}

func TestProcessesOf32V(t *testing.T) {
	t.Parallel()
	h, disk := guesttest.NewHome(t), guesttest.Disk32V(t)
	h.Run("fs", "put", disk, h.Write("family.c", familySource), "/")
	m := boot32V(h, disk)
	m.Check("cc -o /family /family.c", "")
	m.Shell("sync")
	debugFamily(t, m, "/family")
	checkFamilysCalls(t, h)
}

func TestProcessesManual(t *testing.T) {
	t.Parallel()
	followExamples(t, "processes.md", 1)
}

func TestProcessesOfOtherSystems(t *testing.T) {
	for _, name := range []string{"4.1c", "4.2bsd", "reno", "v8", "ultrix", "netbsd"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			out := runScript(guesttest.NewHome(t), `EXPECT "login: "
				HALT
				SHOW PROCESSES
				BACKTRACE/PROCESS:1
				TRACE/CALLS:execve ON
				CONTINUE
				WAIT 2
				SEND "root\r"
				EXPECT "# "`, guesttest.Need(t, "VAX11_GUESTS", name+".dsk"), "--scratch", "--clock", "cycles")
			if !regexp.MustCompile(`(?s)\s1 +0 +init +ASLEEP.*wait.*from user mode.*execve\("[\w/]+/login", \[.*\) = 0`).MatchString(out) {
				t.Error(out)
			}
		})
	}
}

func TestCommandsAtABreakpointLetAScriptGoOn(t *testing.T) {
	t.Parallel()
	out := runScript(demoHome(t), demoPrompt+`BREAK isprime IF [AP+4]>%D27 DO "E/V AP+4; CONTINUE"
		SEND "primes 30\r"
		EXPECT "10 primes"`, "demo.dsk")
	if !regexp.MustCompile(`(?s)0000001C.*0000001D.*10 primes`).MatchString(out) || strings.Contains(out, "HALTED") {
		t.Error(out)
	}
}

func TestProfileCountsEveryMiss(t *testing.T) {
	t.Parallel()
	h := demoHome(t)
	runScript(h, demoPrompt+"CLEAR STATS\nSEND \"primes 2000\\r\"\nEXPECT \"303 primes\"", "demo.dsk", "--profile", "p.prof", "--annotate", "p.txt", "--cache", "256", "--translation-buffer", "4")
	p, stats := try.Get(profile.ParseData([]byte(h.Read("p.prof")))), readStats(t, h)
	got := map[string]uint64{}
	for _, s := range p.Sample {
		for i, kind := range p.SampleType {
			got[kind.Type+strings.Join(s.Label["miss"], "")] += uint64(s.Value[i])
		}
	}
	for kind, want := range map[string]uint64{
		"cache_missesdata": stats.Cache.Data.Misses, "cache_missesinstruction": stats.Cache.Instruction.Misses,
		"translation_missesdata": stats.TranslationBuffer.DataMisses, "translation_missesinstruction": stats.TranslationBuffer.InstructionMisses,
	} {
		if got[kind] != want || want == 0 {
			t.Errorf("the profile has %d %s, and the statistics %d", got[kind], kind, want)
		}
	}
	// Dividing takes the time.
	if listing := h.Read("p.txt"); !regexp.MustCompile(`(?s)in all\n\n[ \d.]+isprime, in .*\n +\d{6,} +[\d.]+ +[\d.]+ +\w{8} +ediv`).MatchString(listing) {
		t.Error(listing)
	}
}
