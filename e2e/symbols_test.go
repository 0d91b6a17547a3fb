package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/pprof/profile"

	"github.com/vax11/vax11/formats/aout"
	"github.com/vax11/vax11/internal/testkit/guesttest"
	"github.com/vax11/vax11/internal/testkit/try"
)

// twoKernels returns a disk whose real kernel is /vmunix.new. Its /vmunix is as
// if it had been linked with 256 more bytes before namei.
func twoKernels(t *testing.T, h *guesttest.Home) string {
	const gap = 0x100
	disk := guesttest.BSDDisk(t)
	real := h.Run("fs", "cat", disk, "/vmunix")
	k := try.Get(aout.Parse([]byte(real)))
	namei, _ := k.Symbols.Lookup("namei")
	symbols := slices.Clone(k.Symbols.All())
	for i, s := range symbols {
		if s.Value >= namei.Value && s.Kind != aout.Absolute {
			symbols[i].Value += gap
		}
	}
	text := slices.Insert(slices.Clone(k.Text), int(namei.Value-k.TextAddr), make([]byte, gap)...)
	h.Run("fs", "rm", disk, "/vmunix", "/genvmunix")
	h.Run("fs", "put", disk, h.Write("vmunix.new", real), h.Write("vmunix", string(aout.Marshal(text, k.Data, k.BSS, k.Entry, symbols))), "/", "--mode", "755")
	return disk
}

func bootNewKernel(m *guesttest.Process) {
	m.Send("BOOT/ASK/SINGLE\r")
	m.Answer(`Boot\s+: `, "hp(0,0)vmunix.new\r")
}

func reachShell(m *guesttest.Process) {
	m.Answer(`root device\? `, "hp0\r")
	m.TakeShell()
}

// The addresses are those that the guest's nm gives.
const (
	atNamei       = `BREAKPOINT AT 8001B8D6 _namei\+2`
	chdirToNamei  = `#0 +8001B8D6 _namei\+2 \(\w+\).*_chdir\+.*_syscall\+`
	noKernelMatch = `the kernel in memory matches no file`
)

func TestSymbolsAreThoseOfTheKernelInMemory(t *testing.T) {
	t.Parallel()
	h := guesttest.NewHome(t)
	m := h.Start("boot", twoKernels(t, h), "--halted", "--dz", "off", "--profile", "p.pprof", "--symbols", "vmunix")
	m.Expect(`>>>`)
	console(t, m, "EXAMINE time", `vmunix is not in memory`)
	// A breakpoint that is set before the boot moves to the kernel that comes.
	console(t, m, "BREAK namei", `BREAKPOINT AT 8001B9D6 _namei\+2`)
	bootNewKernel(m)
	m.Expect(`THE KERNEL IS RP0:/vmunix.new\)\s+` + atNamei)
	m.Answer(`root device\? `, "hp0\r")
	m.Expect(atNamei + `\s+HALTED AT 8001B8D6(.|\n)*>>>`)
	console(t, m, "CLEAR BREAK namei", "^$")
	console(t, m, "SYMBOLS", `SYMBOLS FROM RP0:/vmunix.new.*vmunix IS NOT IN MEMORY`)
	m.Send("CONTINUE\r")
	m.TakeShell()
	debugKernel(t, m, "cd /etc", chdirToNamei)

	m.Escape()
	console(t, m, "SAVE s.snap", "SAVED")
	console(t, m, "SAVE s.snap", `^\?s.snap already exists \(SAVE/FORCE replaces it\)$`)
	m.Send("QUIT/NOW\r")
	m.Wait()
	for _, f := range try.Get(profile.ParseData([]byte(h.Read("p.pprof")))).Function {
		if f.Filename != "" && f.Filename != "RP0:/vmunix.new" {
			t.Fatalf("the profile takes %s from %s", f.Name, f.Filename)
		}
	}

	m = h.Start("boot", "s.snap", "--dz", "off")
	m.Send("echo res''umed\r")
	m.Expect(`resumed`)
	debugKernel(t, m, "cd /", chdirToNamei)
}

func TestNoSymbolsRatherThanFalseOnes(t *testing.T) {
	t.Parallel()
	h := guesttest.NewHome(t)
	disk := twoKernels(t, h)
	h.Run("fs", "rm", disk, "/vmunix.new")
	h.Run("fs", "put", disk, "vmunix.new", "/etc")
	m := h.Start("boot", disk, "--halted", "--dz", "off")
	m.Expect(`>>>`)
	console(t, m, "BREAK chdir", `_chdir\+2`)
	m.Send("BOOT/ASK/SINGLE\r")
	m.Answer(`Boot\s+: `, "hp(0,0)etc/vmunix.new\r")
	m.Expect(noKernelMatch + `.*\s+BREAKPOINT AT _chdir, WAITING`)
	reachShell(m)
	m.Escape()
	console(t, m, "HALT", `HALTED AT 8\w+\s+8\w+: `)
	console(t, m, "BREAK namei", `^\?.*`+noKernelMatch)
	console(t, m, "BACKTRACE", `^[^_]*`+noKernelMatch)
	console(t, m, "SYMBOLS /vmunix", `RP0:/vmunix IS NOT IN MEMORY.*`+noKernelMatch)
	console(t, m, "SYMBOLS /etc/vmunix.new", `SYMBOLS FROM RP0:/etc/vmunix.new.*BREAKPOINT AT 8\w+ _chdir\+2`)
	console(t, m, "CLEAR BREAK chdir", "^$")
	m.Send("CONTINUE\r")
	debugKernel(t, m, "cd /etc", chdirToNamei)
}

func TestSymbolsFollowAReboot(t *testing.T) {
	t.Parallel()
	h := guesttest.NewHome(t)
	disk := guesttest.BSDDisk(t)
	// This kernel has another name for namei, and no dump routine for a drive that the machine lacks.
	data := []byte(h.Run("fs", "cat", disk, "/vmunix"))
	k := try.Get(aout.Parse(data))
	unused, _ := k.Symbols.Lookup("rkdump")
	clear(k.Text[unused.Value-k.TextAddr:][:200])
	h.Run("fs", "put", disk, h.Write("next", strings.Replace(string(data), "\x00_namei\x00", "\x00_named\x00", 1)), "/etc")

	m := h.Start("boot", disk, "--single", "--dz", "off")
	m.TakeShell()
	m.Check("mv /etc/next /vmunix; sync", "")
	debugKernel(t, m, "cd /etc", chdirToNamei)
	m.Send("/etc/reboot -q\r")
	m.Expect(`BOOTING`)
	m.TakeShell()
	m.Escape()
	console(t, m, "BREAK namei", `not a number .* known symbol`)
	console(t, m, "BREAK named", `8001B8D6 _named\+2`)
}

func TestSymbolsOfTheMiniroot(t *testing.T) {
	t.Parallel()
	h := guesttest.NewHome(t)
	h.Run("tape", "create", "t.tap", guesttest.Media(t, "4.3bsd/stand.gz")+",bs=512", guesttest.Media(t, "4.3bsd/miniroot.gz"))
	h.Run("disk", "create", "new.dsk", "--type", "rp06")
	h.Write("s.cmd", `LOAD COPY
		START 2
		EXPECT "From: "
		SEND "ht(8,1)\r"
		EXPECT "To: "
		SEND "hp(0,1)\r"
		EXPECT "Copy completed"
		BOOT TU0
		EXPECT ": $"
		SEND "hp(0,1)vmunix\r"
		EXPECT "root device"
		SYMBOLS
		QUIT/NOW`)
	if out := h.Run("boot", "--disk", "new.dsk,type=rp06", "--tape", "t.tap", "--halted", "--dz", "off", "--script", "s.cmd"); !strings.Contains(out, "SYMBOLS FROM RP0B:/vmunix") {
		t.Error(out)
	}
}

func TestAProgramsSymbolsReachOnlyItsOwnMemory(t *testing.T) {
	t.Parallel()
	m := guesttest.NewHome(t).Start("boot", guesttest.BSDDisk(t), "--single", "--dz", "off")
	m.TakeShell()
	// The two programs differ in one byte of code.
	m.Check(`echo 'int g = 0x1234; f() { g = N; } main() { chdir("/"); f(); }' >p.c; cc -DN=1 -o p p.c; cc -DN=2 -o q p.c; sync`, "")
	m.Escape()
	console(t, m, "HALT", "HALTED AT")
	console(t, m, "SYMBOLS /p", `SYMBOLS FROM RP0:/p`)
	const other = "the present process is not running RP0:/p"
	for _, command := range []string{"E g", "E/ASCII g+1", "D g 1", "DIS f", "D R0 [g]", "WATCH [g]", "SHOW TRANSLATION g"} {
		console(t, m, command, `^\s*\?.*`+other)
	}
	console(t, m, "BREAK chdirec", "BREAKPOINT")
	console(t, m, `SEND "./q; ./p\r"`, "^$")
	console(t, m, "CONTINUE", "HALTED AT")
	console(t, m, "E g", other)
	console(t, m, "BREAK f", `BREAKPOINT AT \w+ _f\+2`)
	console(t, m, "CONTINUE", `^\s*BREAKPOINT AT \w+ _chdirec`) // q has passed that address
	console(t, m, "CONTINUE", `BREAKPOINT AT \w+ _f\+2`)
	console(t, m, "WATCH g", "WATCHPOINT")
	console(t, m, "CONTINUE", `_g: 00001234 -> 00000001, BY \w+ _f\+\w+\s+HALTED`)
	console(t, m, "D _f 01010101", "^$")
	console(t, m, "E g", "00000001  _g")
}

func TestAProgramNamesOnlyItsOwnProcess(t *testing.T) {
	t.Parallel()
	m := guesttest.NewHome(t).Start("boot", guesttest.BSDDisk(t), "--single", "--dz", "off")
	m.TakeShell()
	m.Check(`mount /usr; cd /usr; echo 'int big[99999]; main() { chdir("/"); }' >p.c; cc -o p p.c; sync`, "")
	m.Escape()
	console(t, m, "SYMBOLS /usr/p", `SYMBOLS FROM RP0:/usr/p, TEXT AT 00000000`)
	console(t, m, "SYMBOLS RP0G:/p", `SYMBOLS FROM RP0G:/p,`)
	console(t, m, "SYMBOLS /bin/sh", `RP0:/bin/sh has been stripped`)
	console(t, m, "HALT", "HALTED AT")
	console(t, m, "BREAK chdirec", "BREAKPOINT")
	for _, run := range []struct{ command, user string }{{"./p", `.*_main\+`}, {"cd /", `[^_]*$`}} {
		console(t, m, `SEND "`+run.command+`\r"`, "^$")
		console(t, m, "CONTINUE", `HALTED AT`)
		console(t, m, "BACKTRACE", `from user mode`+run.user)
	}
}
