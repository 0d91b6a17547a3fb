package e2e

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/pprof/profile"

	"github.com/vax11/vax11/guest/demo"
	"github.com/vax11/vax11/internal/testkit/guesttest"
	"github.com/vax11/vax11/machine/stats"
)

// timedStats is the file that --stats writes.
type timedStats struct {
	Instructions  uint64
	Configuration struct{ Cache int }
	stats.Report
}

func readStats(t *testing.T, h *guesttest.Home) (s timedStats) {
	t.Helper()
	if err := json.Unmarshal([]byte(h.Read("stats.json")), &s); err != nil {
		t.Fatal(err)
	}
	return s
}

// demoHome has the demonstration's disk and program.
func demoHome(t *testing.T) *guesttest.Home {
	h := guesttest.NewHome(t)
	for name, content := range map[string]func() ([]byte, error){"demo.dsk": demo.Disk, "demo.out": demo.Program} {
		data, err := content()
		if err != nil {
			t.Fatal(err)
		}
		h.Write(name, string(data))
	}
	return h
}

func runScript(h *guesttest.Home, script string, args ...string) string {
	h.Write("run.cmd", script+"\nQUIT/NOW\n")
	return h.Run(append([]string{"boot", "--dz", "off", "--script", "run.cmd", "--stats", "stats.json"}, args...)...)
}

const (
	demoPrompt = "EXPECT \"demo> \"\n"
	demoPrimes = "SEND \"primes 20000\\r\"\nEXPECT \"2262 primes\"\n"
)

func sumOf(counts stats.Counts) (sum uint64) {
	for _, n := range counts {
		sum += n
	}
	return sum
}

func TestMeasuringOneProgramAfterAFastBoot(t *testing.T) {
	t.Parallel()
	h := demoHome(t)
	out := runScript(h, demoPrompt+demoPrimes+"SHOW STATS\nSET MODE TIMED\n"+demoPrimes+"CLEAR STATS\n"+demoPrimes+"SET MODE FAST\nSHOW STATS", "demo.dsk")
	if !regexp.MustCompile(`(?s)not modelled.*cycles an instruction +\d.*write stall.*translation buffer +\d+\.\d% hit.*PCB.*RP0`).MatchString(out) {
		t.Errorf("SHOW STATS:\n%s", out)
	}

	s := readStats(t, h)
	cycles, inProcesses := uint64(s.Cycles), s.Modes["interrupt_stack"]
	for _, p := range s.Processes {
		inProcesses += uint64(p.Cycles)
	}
	for what, pair := range map[string][2]uint64{
		"kinds of cycle": {sumOf(s.Breakdown), cycles}, "access modes": {sumOf(s.Modes), cycles}, "processes": {inProcesses, cycles},
		"opcodes": {sumOf(s.Opcodes), s.Instructions}, "groups": {sumOf(s.Groups), s.Instructions},
	} {
		if pair[0] != pair[1] || pair[0] == 0 {
			t.Errorf("the %s add up to %d, not %d", what, pair[0], pair[1])
		}
	}
	if s.Modes["user"] < cycles/2 || s.Drives[0].Reads != 0 {
		t.Errorf("more than the program was counted: %+v, %+v", s.Modes, s.Drives)
	}

	runScript(h, demoPrompt+demoPrimes+demoPrimes, "demo.dsk", "--mode", "timed")
	if whole := readStats(t, h); whole.Cycles < 19*s.Cycles/10 || whole.Drives[0].BytesRead == 0 || whole.SBI.Bytes == 0 {
		t.Errorf("%d cycles for one run, and %d for a boot and two: %+v", s.Cycles, whole.Cycles, whole.Drives)
	}
	wantPinned(t, fmt.Sprintf("a boot and two runs: %+v\n", endingIn(t, h, "stats.json")))
	if runScript(h, demoPrompt, "demo.dsk"); strings.Contains(h.Read("stats.json"), `"cycles":`) {
		t.Errorf("fast mode reports cycles:\n%s", h.Read("stats.json"))
	}
}

func TestWhatIf(t *testing.T) {
	t.Parallel()
	h := demoHome(t)
	const mandel = "CLEAR STATS\nSEND \"mandel\\r\"\n" + demoPrompt
	cycles := func(settings string) float64 {
		h.Write("m.toml", "disk = \"demo.dsk\"\nmode = \"timed\"\n"+settings)
		runScript(h, demoPrompt+mandel, "m.toml")
		return float64(readStats(t, h).Cycles)
	}
	standard := cycles("")
	figures := fmt.Sprintf("%.0f cycles\n", standard)
	for _, settings := range []string{"accelerator = false", "cache = 0", `cache = "256"`, "translation-buffer = 4", "instruction_buffer = 4"} {
		got := cycles(settings)
		if got < 1.005*standard {
			t.Errorf("%.0f cycles with %s, and %.0f without", got, settings, standard)
		}
		figures += fmt.Sprintf("%.0f with %s\n", got, settings)
	}
	wantPinned(t, figures)

	runScript(h, demoPrompt+"SAVE s.snap", "demo.dsk", "--mode", "timed", "--scratch", "--cache", "16K")
	runScript(h, mandel, "s.snap")
	kept := readStats(t, h)
	runScript(h, mandel, "s.snap", "--cache", "0")
	if none := readStats(t, h); kept.Configuration.Cache != 16<<10 || none.Cache.Data.HitRate > 0.01 || none.Cycles <= kept.Cycles {
		t.Errorf("resumed as saved: %+v\nand with no cache: %+v", kept.Cache, none.Cache)
	}

	for flags, want := range map[string]string{
		"--cache 3K": "a cache of 3072 bytes", "--cache big": "such as 2K", "--translation-buffer 100": "100 entries",
		"--symbols none.out": "none.out", "--symbols m.toml": "m.toml", "--profile demo.dsk": "demo.dsk",
	} {
		if r := h.Try(append([]string{"boot", "demo.dsk", "--dz", "off"}, strings.Fields(flags)...)...); r.Status == 0 || !strings.Contains(r.Stderr, want) {
			t.Errorf("%s: %+v", flags, r)
		}
	}
}

// stacksIn returns a profile's cycles by stack, each written from the outermost routine.
func stacksIn(t *testing.T, h *guesttest.Home, file string) map[string]int64 {
	t.Helper()
	p, err := profile.ParseData([]byte(h.Read(file)))
	if err != nil {
		t.Fatal(err)
	}
	stacks := map[string]int64{}
	for _, s := range p.Sample {
		var names []string
		for _, l := range slices.Backward(s.Location) {
			names = append(names, l.Line[0].Function.Name)
		}
		stacks[strings.Join(names, " ")] += s.Value[0]
	}
	return stacks
}

func cyclesUnder(stacks map[string]int64, pattern string) (cycles float64) {
	match := regexp.MustCompile(pattern)
	for stack, n := range stacks {
		if match.MatchString(stack) {
			cycles += float64(n)
		}
	}
	return cycles
}

func TestProfileAccountsForTheCyclesAndChangesNone(t *testing.T) {
	t.Parallel()
	h := demoHome(t)
	script := demoPrompt + demoPrimes + "CLEAR STATS\n" + demoPrimes
	runScript(h, script, "demo.dsk", "--mode", "timed")
	plain := readStats(t, h)
	runScript(h, script, "demo.dsk", "--profile", "p.prof", "--symbols", "demo.out")
	if profiled := readStats(t, h); profiled.Cycles != plain.Cycles {
		t.Errorf("%d cycles with a profile and %d without", profiled.Cycles, plain.Cycles)
	}
	stacks := stacksIn(t, h, "p.prof")
	if all, primes := cyclesUnder(stacks, ""), cyclesUnder(stacks, "primes"); math.Abs(all-float64(plain.Cycles)) > 6000 || primes < all/2 {
		t.Errorf("of %d cycles, the profile has %v", plain.Cycles, stacks)
	}
}

// withKernelOps returns a 4.3BSD disk with testdata/kernelops.c, and the start
// of a script that builds it in fast mode.
func withKernelOps(t *testing.T, h *guesttest.Home) (disk, script string) {
	source, err := os.ReadFile("testdata/kernelops.c")
	if err != nil {
		t.Fatal(err)
	}
	disk = guesttest.BSDDisk(t)
	h.Run("fs", "put", disk, h.Write("kernelops.c", string(source)), h.Write("nothing.c", "main() { exit(0); }\n"), "/tmp")
	return disk, "SET TIMEOUT 170\nEXPECT \"# \"\n" + typed("cd /tmp; cc -O -o kernelops kernelops.c; cc -O -o nothing nothing.c; sync")
}

func typed(command string) string {
	return fmt.Sprintf("SEND \"%s; echo fin'ished'\\r\"\nEXPECT \"finished\\s+# \"\n", command)
}

var repeatably = []string{"--single", "--clock", "cycles", "--date", "1986-06-01T12:00:00Z"}

// The times are Berkeley's for 4.3BSD on an 11/750, which they took to run at
// 0.6 of the 780's speed. docs/timing.md has the table that this test prints.
func TestKernelOperations(t *testing.T) {
	t.Parallel()
	operations := []struct {
		name        string
		count, size int
		published   float64 // seconds
		within      float64 // the docs say why some are further off than a quarter
	}{
		{"getpid", 100000, 0, 23, 0.25},
		{"signal", 10000, 0, 16, 0.28},
		{"switch", 10000, 0, 45, 0.25},
		{"self", 10000, 4, 26, 0.25},
		{"child", 10000, 4, 36, 0.25},
		{"back", 10000, 4, 66, 0.25},
		{"self", 10000, 511, 55, 0.25},
		{"child", 10000, 511, 69, 0.25},
		{"back", 10000, 511, 125, 0.25},
		{"self", 10000, 512, 55, 0.5},
		{"child", 10000, 512, 69, 0.3},
		{"back", 10000, 512, 125, 0.45},
		{"fork", 1000, 0, 22, 0.25},
		{"fork", 1000, 102400, 176, 0.25},
		{"vfork", 1000, 0, 22, 0.25},
		{"exec", 1000, 0, 66, 0.75},
	}
	// Short runs are less even, since priorities have no time to settle.
	fewer, slack := 10, 0.15
	if guesttest.Soaking() {
		fewer, slack = 1, 0
	}
	h := guesttest.NewHome(t)
	disk, script := withKernelOps(t, h)
	script += "SET MODE TIMED\n"
	for _, op := range operations {
		script += typed(fmt.Sprint("./kernelops ", op.name, " ", op.count/fewer, op.size))
	}
	out := runScript(h, script, append(repeatably, disk)...)
	results := regexp.MustCompile(`(?m)^(\d+)\s+finished`).FindAllStringSubmatch(out, -1)
	if len(results) != len(operations) {
		t.Fatal(out)
	}
	var figures strings.Builder
	for i, op := range operations {
		fmt.Fprintf(&figures, "%-6s %6d bytes %6s µs\n", op.name, op.size, results[i][1])
	}
	if !guesttest.Soaking() {
		wantPinned(t, fmt.Sprintf("%s%+v\n", &figures, endingIn(t, h, "stats.json")))
	}

	// That says only that the model has not changed. This says how near it is to the real machine.
	for i, op := range operations {
		got, _ := strconv.ParseFloat(results[i][1], 64)
		want := 0.6 * op.published * 1e6 / float64(op.count)
		ratio := got / want
		t.Logf("%-6s %6d %7.0f %7.0f %5.2f", op.name, op.size, want, got, ratio)
		if math.Abs(ratio-1) > op.within+slack {
			t.Errorf("%s %d takes %.0f µs, not %.0f", op.name, op.size, got, want)
		}
	}
}

func TestProfileOf43BSD(t *testing.T) {
	t.Parallel()
	h := guesttest.NewHome(t)
	disk, script := withKernelOps(t, h)
	runScript(h, script, append(repeatably, disk)...)
	h.Run("fs", "get", disk, "/tmp/kernelops", ".")
	script = "EXPECT \"# \"\nSET MODE TIMED\n" + typed("time /tmp/kernelops self 1000 4; ls -l /bin >/dev/null")
	out := runScript(h, script, append(repeatably, disk, "--mode", "fast", "--profile", "p.prof", "--symbols", "kernelops")...)

	stacks := stacksIn(t, h, "p.prof")
	program := cyclesUnder(stacks, `^start main toself relay`)
	if inKernel := cyclesUnder(stacks, `^start main toself relay write Xsyscall syscall write rwuio soo_rw sosend`); inKernel < program/5 {
		t.Errorf("%.0f of the program's %.0f cycles are in sosend", inKernel, program)
	}
	if other := cyclesUnder(stacks, `^\(user mode\) Xsyscall syscall .*namei`); other == 0 || cyclesUnder(stacks, `relay.*namei`) != 0 {
		t.Errorf("ls has %.0f cycles in namei, or has taken another program's names", other)
	}

	// The guest's own clock agrees, to the tenth of a second that it prints.
	times := regexp.MustCompile(`([\d.]+) user +([\d.]+) sys`).FindStringSubmatch(out)
	if times == nil {
		t.Fatal(out)
	}
	user, _ := strconv.ParseFloat(times[1], 64)
	system, _ := strconv.ParseFloat(times[2], 64)
	if seconds := program / 5e6; math.Abs(user+system-seconds) > 0.25 || seconds < 1 {
		t.Errorf("time says %s, and the profile %.2f s", times[0], seconds)
	}
}
