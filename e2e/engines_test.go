package e2e

import (
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/vax11/vax11/cpu"
	"github.com/vax11/vax11/internal/testkit/guesttest"
)

// Two megabytes are few enough for the compiles, which run at once, to page.
func TestEnginesEndABootAndCompileInTheSameState(t *testing.T) {
	t.Parallel()
	if !cpu.NativeAvailable() {
		t.Skip("this host has only the portable engine")
	}
	const script = `EXPECT "login:" 170
SEND "root\r"
EXPECT "# $" 170
SEND "cd /usr/tmp; tar xf /dev/rmt8; sh -c 'for p in libc matrix sum text; do cc -O -o $p $p.c & done; wait; for i in 1 2 3 4; do sh terminals.sh >$i & done; wait'; ./matrix; sync; echo fin'ished'\r"
EXPECT "finished" 170
HALT
SHOW REGISTERS
EXAMINE/P/N:7FFFF 0
QUIT/NOW
`
	workloads, err := filepath.Abs("../bench/workloads")
	if err != nil {
		t.Fatal(err)
	}
	type outcome struct {
		output, state, disk, instructions string
	}
	run := func(engine string) outcome {
		h, disk := guesttest.NewHome(t), guesttest.BSDDisk(t)
		h.Write("run.cmd", script)
		r := h.Try("boot", disk, "--engine", engine, "--mem", "2M", "--tape", workloads, "--dz", "off", "--clock", "cycles",
			"--date", "1986-06-01T12:00:00Z", "--script", "run.cmd", "--stats", "stats.json", "--cpuprofile", "host.prof")
		all := r.Stdout + r.Stderr
		halted := strings.Index(all, "HALTED AT")
		if r.Status != 0 || halted < 0 || !strings.Contains(all, "001FFFFC") || !strings.Contains(all, "matrix f17e467c") {
			t.Fatalf("on the %s engine, status %d:\n%.6000s", engine, r.Status, all)
		}
		// Go's profiler has one name for all the code that Go did not compile.
		generated := cyclesUnder(stacksIn(t, h, "host.prof"), `runtime\._ExternalCode`) / cyclesUnder(stacksIn(t, h, "host.prof"), "")
		t.Logf("the %s run spent %.0f%% of its time in generated code", engine, 100*generated)
		if !strings.Contains(h.Read("stats.json"), `"engine": "`+engine) || (generated > 0.1) != (engine == "native") {
			t.Errorf("that was not the %s engine", engine)
		}
		return outcome{r.Stdout[:min(halted, len(r.Stdout))], fmt.Sprintf("%x", sha256.Sum256([]byte(all[halted:]))),
			fileDigest(t, disk), regexp.MustCompile(`"instructions": \d+`).FindString(h.Read("stats.json"))}
	}
	if portable, native := run("portable"), run("native"); portable != native {
		t.Errorf("on the portable engine:\n%+v\non the native one:\n%+v", portable, native)
	}
}

// floodSource writes 3 MB of instructions that have never run before, and runs them often enough to be
// compiled. Two rounds make more pages than the cache of code may hold.
const floodSource = `#define PAGES 6144
#define EACH 16
long sum;
main(argc, argv) char **argv; {
	char *sbrk(), *first = sbrk(PAGES * 512), *page, *p;
	int i, j, n = atoi(argv[1]);
	for (i = 0, page = first; i < PAGES; i++, page += 512) {
		p = page + 2;
		for (j = 0; j < EACH; j++, p += 11) {
			p[0] = 0xc0; p[1] = 0x8f; *(long *)(p + 2) = n; /* addl2 $n, */
			p[6] = 0x9f; *(long **)(p + 7) = &sum;
		}
		*p = 4; /* ret */
		for (j = 0; j < 50; j++) (*(int (*)())page)();
	}
	printf("%d\n", sum / (PAGES * EACH * 50));
}`

// Every program is new, so that the cache of code fills again and again.
func TestMemoryIsBoundedThroughCompiles(t *testing.T) {
	t.Parallel()
	var duration time.Duration
	if guesttest.Soaking() {
		duration = time.Hour
	}
	m := &busyMachine{Process: guesttest.NewHome(t).Start("boot", guesttest.BSDDisk(t), "--mem", "8M", "--dz", "off")}
	if m.resident() == 0 {
		t.Skip("this host does not tell how much memory a program has")
	}
	m.Login()
	m.Shell(`accton; cd /usr/tmp; echo 'END { print "int v[64]; main() { int i, s = 0; for (i = 0; i < 64; i++) {"' >new.awk`)
	m.Shell(`echo 'for (j = 0; j < 300; j++) print "v[" (j * $1) % 64 "] += " $1 "; s += " j ";"' >>new.awk`)
	m.Shell(`echo 'print "} printf(\"%d\\n\", s + v[0] - v[0] + " $1 "); }" }' >>new.awk; sed 's/^END//' new.awk >gen.awk`)
	compile(m.Process, "flood", floodSource)
	before := m.resident()
	peak, rounds := 0, 0
	for start := time.Now(); rounds < 6 || time.Since(start) < duration; rounds++ {
		m.Check(fmt.Sprintf("echo %d | awk -f gen.awk >new.c; cc -O new.c; ./a.out", rounds), fmt.Sprint(64*299*300/2+rounds))
		m.Check(fmt.Sprint("./flood ", rounds%400+1), fmt.Sprint(rounds%400+1))
		peak = max(peak, m.resident())
	}
	t.Logf("%d rounds: %d KB resident before, and at most %d KB", rounds, before, peak)
	// A page of code takes over 6 KB, so a full cache takes over 18 MB, and one that kept every round over 200 MB.
	if peak < before+18_000 {
		t.Error("the cache of code never filled")
	}
	if peak > 200_000 {
		t.Error("that is over 200 MB")
	}
}
