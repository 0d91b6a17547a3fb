package e2e

import (
	"encoding/binary"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/vax11/vax11/formats/aout"
	"github.com/vax11/vax11/internal/testkit/guesttest"
	"github.com/vax11/vax11/internal/testkit/try"
)

// talk gives commands, each followed by a pattern for its reply.
func talk(t *testing.T, m *guesttest.Process, dialogue ...string) {
	t.Helper()
	for pair := range slices.Chunk(dialogue, 2) {
		console(t, m, pair[0], pair[1])
	}
}

// printed checks what PRINT gives for expressions, each followed by its value.
func printed(t *testing.T, m *guesttest.Process, values ...string) {
	t.Helper()
	for pair := range slices.Chunk(values, 2) {
		console(t, m, "PRINT "+pair[0], `^\s*`+regexp.QuoteMeta(pair[1])+`\s*$`)
	}
}

// runTo starts a program from the shell, and waits for it to reach a breakpoint.
func runTo(t *testing.T, m *guesttest.Process, program, place string) {
	t.Helper()
	m.Escape()
	talk(t, m, "SYMBOLS "+program, `WITH SOURCE LINES`, "BREAK "+place, `BREAKPOINT AT`)
	m.Send("CONTINUE\r/" + filepath.Base(program) + "\r")
	m.Expect(`HALTED AT(.|\n)*>>>`)
}

// compileOnBSD boots 4.3BSD, and compiles one of testdata's programs there.
func compileOnBSD(t *testing.T, name string, flags ...string) *guesttest.Process {
	h, disk := guesttest.NewHome(t), guesttest.BSDDisk(t)
	h.Run("fs", "put", disk, try.Get(filepath.Abs("testdata/"+name+".c")), try.Get(filepath.Abs("testdata/zoo.h")), "/")
	m := h.Start(append([]string{"boot", disk, "--single", "--scratch", "--dz", "off"}, flags...)...)
	m.TakeShell()
	m.Check("cc -g -c "+name+".c && cc -o "+name+" "+name+".o && sync && sync; echo status $?", "status 0")
	return m
}

// visitZoo debugs zoo.c, whichever compiler made it. The values are those that C gives it.
func visitZoo(t *testing.T, m *guesttest.Process, program string) {
	runTo(t, m, program, "main")
	talk(t, m,
		"LIST", `60\tmain\(\).*=>\t64\t\tfirst.ready = 1;`,
		"OVER 4", `main \(\) at zoo.c:68\s+68\t\tanswer = total\(&first\);`,
		"PRINT first", `next = 0x\w+ <last>,\s+later = 0x0,\s+value = 1,\s+name = "first",\s+ready = 1,\s+count = 21,\s+delta = -3,\s+colour = GREEN,`,
		"PRINT greeting", `0x\w+ "hello\\n"`,
		"PRINT handler", `\(int \(\*\)\(\)\) 0x\w+ <total>`,
		"PRINT/X first.u", `\{whole = 0x1020304, bytes = \{0x4, 0x3, 0x2, 0x1\}\}`,
		"PRINT third", `0\.333333333333333`,
		"PRINT first.nothing", `struct node has no member nothing`,
		"PRINT sum", `sum is a variable of total, and is not in frame 0`,
		"PRINT *(link)0x3ffffff0", `there is no memory at virtual address 3FFFFFF0`,
	)
	printed(t, m,
		"*first.next->later", "{a = -3, b = 65535}", "grid", "{{1, 2, 3}, {4, 5, 6}}", "*grid[1]@2", "{4, 5}",
		"ratio * 3 / 2", "2.25", "origin", "{x = 3, y = -4}", "(enum colour)-2", "BLUE", "first.colour != GREEN", "0",
		"sizeof(struct node)", "32", "((link)&last)->name", `"last"`, "!first.later || first.later->a", "1", "(unsigned char)origin.y", "252",
	)
	talk(t, m,
		"STEP", `total \(list=0x\w+ <first>\) at zoo.c:`,
		"BREAK zoo.c:32", `BREAKPOINT AT`,
		"CONTINUE", `factorial \(n=1\) at zoo.c:32`,
		"bt", `#0 [^\n]*\(n=1\) at zoo.c:32\s+#1 [^\n]*\(n=2\) at zoo.c:33\s+#2 [^\n]*\(n=3\) at zoo.c:33\s+#3 [^\n]*total[^\n]* at zoo.c:55\s+#4 [^\n]*main[^\n]* at zoo.c:68`,
		"FRAME 3", `55\t\t\tsum \+= factorial`,
		"SHOW LOCALS", `p = \(\w+ ?\w* ?\*?\) 0x\w+ <first>\s+sum = 0\s.*sum2 = 1`,
		"PRINT calls", `^\s*1\s*$`,
		"FRAME 40", `frames are numbered from 0 to`,
		"CLEAR BREAK zoo.c:32", `^$`,
		"DOWN", `\(n=3\)`,
		"FINISH", `RETURNED 6\s.*at zoo.c:55`,
		"BREAK zoo.c:33 IF {n == 4}", `BREAKPOINT AT`,
		"CONTINUE", `factorial \(n=4\) at zoo.c:33`,
		"OVER", `factorial \(n=4\) at zoo.c:34`, // and not the calls within it, which get there first
		"PRINT below", `^\s*6\s*$`,
		"BREAK scale", `BREAKPOINT AT`,
		"CONTINUE", `scale \(x=2.5, c=97 'a', s=\{...\}\) at zoo.c:42`,
		"FINISH", `RETURNED 245.5\s`,
		"BREAK zoo.c:999", `zoo.c has no code at line 999`,
		"BREAK other.c:1", `comes from a file other.c`,
		"LIST zoo.c:2,3", `^\s*2\tenum colour[^\n]*\s+3\tstruct later;\s*$`,
		"LIST factorial", `int factorial\(n\)`,
	)
}

func TestSourceLevelWithStabs(t *testing.T) {
	t.Parallel()
	visitZoo(t, compileOnBSD(t, "zoo"), "/zoo")
}

func TestSourceLevelWithGCC(t *testing.T) {
	t.Parallel()
	gcc, original := guesttest.Need(t, "VAX11_NETBSD_GCC"), guesttest.Need(t, "VAX11_GUESTS", "netbsd.dsk")
	for _, format := range []string{"-gdwarf-2", "-gstabs+"} {
		h := guesttest.NewHome(t)
		for _, name := range []string{"zoo.c", "zoo.h"} {
			h.Write("src/"+name, string(try.Get(os.ReadFile("testdata/"+name))))
		}
		compile := exec.Command(gcc, "-static", format, "-o", "../zoo", "zoo.c")
		compile.Dir = h.Path("src")
		try.Do(compile.Run())
		try.Do(exec.Command("cp", original, h.Path("netbsd.dsk")).Run())
		h.Run("fs", "put", "netbsd.dsk", "zoo", "/", "--mode", "755")
		m := h.Start("boot", "netbsd.dsk", "--scratch", "--dz", "off")
		m.Answer(`login: `, "root\r")
		m.Expect(`# $`)
		visitZoo(t, m, h.Path("zoo"))
	}
}

func TestSteppingStaysInItsProgramAndAWildStoreIsFound(t *testing.T) {
	t.Parallel()
	m := compileOnBSD(t, "busy", "--clock", "cycles")
	runTo(t, m, "/busy", "busy.c:31")
	talk(t, m,
		"CLEAR BREAK", `^$`,
		"OVER", `at busy.c:32`, // the other process runs while this one sleeps
		"STEP", `count \(\) at busy.c:16`,
		// A turn of the loop is three lines. These take over a second, in which the clock ticks and the child has its share.
		"OVER %D3001", `at busy.c:17`,
	)
	printed(t, m, "i", "1000", "total", "999", "child != 0", "1")
	talk(t, m,
		"FINISH", `main \(\) at busy.c:3[23]`,
		"BREAK spin IF {n > 50}", `BREAKPOINT AT`,
		"CONTINUE", `spin \(n=3000000\) at busy.c:9`,
		"CLEAR BREAK", `^$`,
		"STEP", `at busy.c:10`, // a loop on one line, of millions of instructions
		"PRINT total - 99999", `^\s*2999999\s*$`,
		"RECORD ON", `^$`,
		"BREAK core", `BREAKPOINT AT`,
		"CONTINUE", `BREAKPOINT AT \w+ _core`,
		"bt", `from user mode[^\n]*\s+#\d+ [^\n]*_main[^\n]* at busy.c:36`,
		"PRINT where", `\(int \*\) 0x3ffffff0`,
		"WATCH where", `WATCHPOINT AT`,
		"REVERSE CONTINUE", `-> 3FFFFFF0.*fill \(n=4\) at busy.c:24\s+24\t\ttable\[n\] = 0x3ffffff0;`,
		"CLEAR WATCH", `^$`,
		"FINISH", `main \(\) at busy.c:3[56]`, // stepping works in the past too
		"PRINT where", `0x3ffffff0`,
	)
}

// This is the guide's story without the kernel's sources: sethostid is patched to spoil rootdir.
func TestAWildStoreInAPatchedKernelIsFound(t *testing.T) {
	t.Parallel()
	h, disk := guesttest.NewHome(t), guesttest.BSDDisk(t)
	file := []byte(h.Run("fs", "cat", disk, "/vmunix"))
	k := try.Get(aout.Parse(file)) // its Text is part of file
	routine, _ := k.Symbols.Lookup("sethostid")
	victim, _ := k.Symbols.Lookup("rootdir")
	const mcoml, absolute, ret = 0xD2, 0x9F, 0x04
	copy(k.Text[routine.Value+2-k.TextAddr:], append(binary.LittleEndian.AppendUint32([]byte{mcoml, 0, absolute}, victim.Value), ret))
	h.Run("fs", "rm", disk, "/vmunix")
	h.Run("fs", "put", disk, h.Write("vmunix", string(file)), "/", "--mode", "755")

	m := h.Start("boot", disk, "--single", "--record", "--dz", "off")
	m.TakeShell()
	m.Escape()
	console(t, m, "BREAK boot", `BREAKPOINT AT`)
	m.Send("CONTINUE\rhostid 1; cd /etc\r")
	m.Expect(`panic: (.|\n)*BREAKPOINT AT \w+ _boot(.|\n)*>>>`)
	talk(t, m,
		"bt", `_panic\+.*_trap\+.*from kernel mode.*_namei\+`,
		"PRINT/X rootdir", `0xffffffff`,
		"WATCH rootdir", `WATCHPOINT AT`,
		"REVERSE CONTINUE", `-> FFFFFFFF, BY \w+ _sethostid\+2.*mcoml +\$0,`,
		"OVER", `_sethostid\+9: +ret`,
		"STEP", `_syscall\+`,
		"LIST", `frame 0 has no source`,
	)
}

func TestSourceLevelOn32V(t *testing.T) {
	t.Parallel()
	h, disk := guesttest.NewHome(t), guesttest.Disk32V(t)
	h.Run("fs", "put", disk, h.Write("longername.c", `struct pair { int a; char *b; } pair = { 7, "seven" };
twice(p)
register struct pair *p;
{
	int sum;
	sum = p->a * 2;
	return sum;
}
main() { twice(&pair); }
`), "/")
	m := h.Start("boot", disk, "--single", "--scratch", "--dz", "off")
	m.Expect(`guest# `)
	for _, command := range []string{"cc -g -c longername.c", "cc longername.o", "sync", "sync"} {
		m.Check(command, "")
	}
	runTo(t, m, "/a.out", "longername.c:6")
	talk(t, m, "OVER", `twice \(p=0x\w+ <pair>\) at /?longername.c:7\s+7\t\treturn sum;`, "PRINT sum + pair.a", `21`, "PRINT p->b", `"seven"`)
}

func TestGuideToKernelDebugging(t *testing.T) {
	t.Parallel()
	sources, err := guesttest.KernelSources()
	if err != nil {
		t.Skip(err)
	}
	h := guesttest.NewHome(t)
	media := standInMedia(t, h)
	h.Write("media/4.3bsd/srcsys.tar.gz", string(try.Get(os.ReadFile(sources))))
	h.Env = append(h.Env, "VAX11_MEDIA="+media)
	followGuide(t, h, "kernel-debugging.md")
}
