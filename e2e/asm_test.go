package e2e

import (
	"bytes"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/formats/aout"
	"github.com/vax11/vax11/internal/testkit/guesttest"
)

const helloSource = `	.set	TXCS,0x22
	.set	TXDB,0x23
start:	movab	text,r1
next:	mfpr	$TXCS,r0
	bbc	$7,r0,next
	movzbl	(r1)+,r0
	beql	done
	mtpr	r0,$TXDB
	brb	next
done:	halt
	.data
text:	.asciz	"hello, VAX\r\n"
`

func TestAssembleLoadAndRun(t *testing.T) {
	t.Parallel()
	h := guesttest.NewHome(t)
	h.Write("hello.s", strings.ReplaceAll(helloSource, "\n", "\r\n"))
	if list := h.Run("asm", "--origin", "200", "--list", "hello.s"); !strings.Contains(list, "00000204  DB 22 50              next:") {
		t.Errorf("the listing is\n%s", list)
	}
	h.Write("script", "LOAD hello.bin/START:200\nSTART 200\nEXPECT \"hello, VAX\"\nQUIT\n")
	h.Run("boot", "--halted", "--dz", "off", "--script", "script")

	h.Run("asm", "--origin", "0x200", "--aout", "hello.s")
	want := "done:\n00000215  00                    halt\n"
	if got := h.Run("disasm", "hello.out", "done"); !strings.HasPrefix(got, want) {
		t.Errorf("got\n%swant\n%s", got, want)
	}
	want = "00000207  E1 07 50 F9           bbc     $7,r0,0x204\n"
	if got := h.Run("disasm", "hello.bin", "--origin", "200", "--from", "207", "--to", "20b"); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestAssemblerRefuses(t *testing.T) {
	t.Parallel()
	h := guesttest.NewHome(t)
	h.Write("bad.s", "nop\nmovl r0\n")
	h.Write("good.s", "nop\n")
	h.Write("source.bin", "nop\n")
	h.Write("pack.dsk", "precious")
	h.Write("short.out", "\x07\x01\x00\x00\x40"+strings.Repeat("\x00", 30))
	for args, want := range map[string]string{
		"asm bad.s":                   "bad.s:2: movl takes 2 operands",
		"asm missing.s":               "missing.s",
		"asm good.s -o pack.dsk":      "already exists",
		"asm source.bin":              "would replace the source",
		"asm good.s --origin 1g":      "not a hexadecimal address",
		"disasm short.out":            "cut short",
		"disasm pack.dsk main":        "has no symbols",
		"disasm pack.dsk --from 1000": "runs from 0 to 8",
	} {
		if r := h.Try(strings.Fields(args)...); r.Status == 0 || !strings.Contains(r.Stderr, want) {
			t.Errorf("%s: got %+v, want %q", args, r, want)
		}
	}
	if _, err := os.Stat(h.Path("bad.bin")); err == nil || h.Read("pack.dsk") != "precious" || h.Read("source.bin") != "nop\n" {
		t.Error("a command that failed wrote a file")
	}
}

func textOf(t *testing.T, file string) []byte {
	f, err := aout.Parse([]byte(file))
	if err != nil {
		t.Fatal(err)
	}
	return f.Text
}

func TestDisassembleKernel(t *testing.T) {
	t.Parallel()
	h := guesttest.NewHome(t)
	h.Run("fs", "get", guesttest.BSDDisk(t), "/vmunix", "vmunix")

	// The compiler's code has no data in it but entry masks and CASE tables.
	listing := h.Run("disasm", "vmunix", "--from", "main")
	if n := strings.Count(listing, "\n"); n < 50000 || strings.Contains(listing, ".byte") {
		t.Errorf("%d lines, of which %d are not instructions", n, strings.Count(listing, ".byte"))
	}
	if sleep := h.Run("disasm", "vmunix", "sleep"); !regexp.MustCompile(`(?s)^_sleep:.*entry mask.*calls +\$1,_panic`).MatchString(sleep) {
		t.Errorf("sleep is\n%s", sleep)
	}

	h.Write("again.s", h.Run("disasm", "--source", "vmunix"))
	h.Run("asm", "--origin", "80000000", "again.s")
	if !bytes.Equal([]byte(h.Read("again.bin")), textOf(t, h.Read("vmunix"))) {
		t.Error("the kernel's disassembly assembles to other bytes")
	}
}

// everyInstruction uses each opcode with several modes, and each kind of jump and
// datum. BSD gives every relative operand a long displacement, so its target is far.
func everyInstruction() string {
	modes := []string{"(r1)", "-(sp)", "(r2)+", "*(r3)+[r4]", "8(ap)", "*-300(fp)", "100000(r5)[r6]", "*$0x1234", "far"}
	constants := map[isa.DataType][]string{
		isa.Byte: {"$63", "$-2", "r7"}, isa.Word: {"$64", "r8"}, isa.Long: {"$0", "$0x12345678"},
		isa.F: {"$0f1.5", "$0f-3.14159"}, isa.D: {"$0d120.0", "$0d0.1"}, isa.G: {"$0g2.75e100"}, isa.H: {"$0h1.0e1000"},
	}
	var source strings.Builder
	for n, info := range isa.All() {
		for round := range 4 {
			operands := make([]string, len(info.Operands))
			for i, o := range info.Operands {
				choices := modes
				if o.Access == isa.Branch {
					choices = []string{"1b"}
				} else if o.Access == isa.Read && round%2 == 0 && constants[o.Type] != nil {
					choices = constants[o.Type]
				}
				operands[i] = choices[(n+i+round/2)%len(choices)]
			}
			fmt.Fprintf(&source, "1: %s %s\n", strings.ToLower(info.Name), strings.Join(operands, ","))
		}
	}
	for _, jump := range []string{"jbr", "jneq", "jleq", "jgtru", "jvs", "jlbc r0,", "jbs $3,r0,", "jbcc r1,(r2),"} {
		fmt.Fprintf(&source, "%s 1f; 1: %[1]s 2f; .space 200; 2:\n", jump)
	}
	return source.String() + `.byte 'a,1+2|1,1<<2+1,7/2*2
		.word 010
		.double 0d1e-30
		.asciz "a\tb\101"
		.align 2
		.long -1
		.space 40000
	far:	.long 0
`
}

// TestAssemblerAgreesWithBSD compares our bytes with those of 4.3BSD's own as.
func TestAssemblerAgreesWithBSD(t *testing.T) {
	t.Parallel()
	h, disk := guesttest.NewHome(t), guesttest.BSDDisk(t)
	h.Write("all.s", everyInstruction())
	h.Run("fs", "put", disk, "all.s", "/all.s")
	m := h.Start("boot", disk, "--single", "--dz", "off")
	m.TakeShell()
	m.Check("as -o /all.o /all.s; echo status $?; sync", `(?s).*status 0`)
	m.Quit()

	h.Write("theirs.bin", string(textOf(t, h.Run("fs", "cat", disk, "/all.o"))))
	h.Run("asm", "all.s")
	if h.Read("all.bin") == h.Read("theirs.bin") {
		return
	}
	ours, theirs := strings.Split(h.Run("disasm", "all.bin"), "\n"), strings.Split(h.Run("disasm", "theirs.bin"), "\n")
	for i := range min(len(ours), len(theirs)) {
		if ours[i] != theirs[i] {
			t.Fatalf("ours   %s\ntheirs %s", ours[i], theirs[i])
		}
	}
}
