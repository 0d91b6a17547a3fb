package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/vax11/vax11/cpu/asm"
	"github.com/vax11/vax11/formats/aout"
	"github.com/vax11/vax11/internal/testkit/guesttest"
	"github.com/vax11/vax11/internal/testkit/try"
)

// ultrixKernel takes its argument as Ultrix's locore.s and swap.c do. It prints the size of memory,
// its flags, and from the restart parameter block the controller, the adaptor, and the type and unit.
func ultrixKernel(version string) string {
	source := fmt.Sprintf(`
	.word	0
	movl	4(ap),r6; movl 20(r6),r7
	movl	4(r6),r2; bsbb hex; movl r11,r2; bsbb hex
	movl	84(r7),r2; bsbb hex; movl 92(r7),r2; bsbb hex; movl 100(r7),r2; bsbb hex
	bitl	$0x3ff,r6; bneq 1f
	movl	12(r6),r8; addl2 (r8),r8; calls $0,(r8); movl r0,r2; bsbb hex	# a crash dump fails
1:	halt
%s	.asciz	"%s System #1: _vmbinfo"`, printRoutines, version)
	return string(aout.Marshal(try.Get(asm.Assemble("kernel", []byte(source), asm.Options{})).Image, nil, 100, 0x80000000, nil))
}

// An Ultrix's file system is 4.2BSD's, so 4.3BSD's disk stands in for one.
func TestHowAnUltrixDiskIsStarted(t *testing.T) {
	t.Parallel()
	h, disk := guesttest.NewHome(t), guesttest.BSDDisk(t)
	put := func(name, contents string) { h.Run("fs", "put", disk, h.Write("file", contents), name) }
	want := func(output, options string, flags ...string) {
		t.Helper()
		if r := h.Try(append([]string{"boot", disk + options, "--dz", "off", "--scratch", "--media="}, flags...)...); !strings.Contains(r.Stdout+r.Stderr, output) {
			t.Errorf("got %+v, want %s", r, output)
		}
	}
	put("/boot", "\x00\x00"+string(announcer("Berkeley's way")))
	put("/vmunix", strings.Replace(ultrixKernel("Ultrix-32 V1.2"), "_vmbinfo", "_nothing", 1))
	want("Berkeley's way", "")

	put("/vmunix", ultrixKernel("Ultrix V2.0-1"))
	want("00800000 00010008 00000000 20010000 00000003 00000000 ", ",unit=3")
	put("/vmunix", ultrixKernel("ULTRIX V4.5 (Rev. 47)"))
	want("02000000 0001000A 2013F468 20006000 00110001 00000000 ", ",type=ra81,unit=1", "--single")
	want("00110000 00010008 ", "", "--mem", "1088K")

	// VMB would start the boot block, so it is of no use until that is Ultrix's.
	put("/ultrixboot", "loader")
	h.Run("fs", "mkdir", disk, "/usr/mdec")
	put("/usr/mdec/vmb.exe", string(announcer("VMB from /usr")))
	want("02000000 ", "")
	f := try.Get(os.OpenFile(disk, os.O_WRONLY, 0))
	try.Get(f.WriteAt([]byte("\x11\x0d\xcf\x01"), 0))
	try.Get(f.WriteAt([]byte("\x18\x00\x54\x93"), 0x19e))
	try.Do(f.Close())
	want("VMB from /usr", "")
	put("/vmb.exe", string(announcer("VMB from the root")))
	want("VMB from the root", "")
	h.Run("fs", "rm", disk, "/vmb.exe", "/usr/mdec/vmb.exe")
	want("02000000 ", "")
	h.Run("fs", "rm", disk, "/vmunix", "/boot")
	want("it needs DEC's VMB.EXE", "")
}

func TestUltrix(t *testing.T) {
	guesttest.EachEngine(t, func(t *testing.T, engine string) {
		h := guesttest.NewHome(t)
		source := try.Get(os.Open(guesttest.Need(t, "VAX11_GUESTS", "ultrix.dsk")))
		defer source.Close() //nolint:errcheck // it is only read
		try.Do(try.Get(guesttest.ReadSparse(source)).WriteFile(h.Path("ultrix.dsk")))
		h.Write("tree/sub/big", strings.Repeat("0123456789abcdef", 20000))
		for _, dest := range []string{"/", "/usr"} {
			h.Run("fs", "put", "ultrix.dsk", "tree", dest)
		}
		if engine == "portable" { // so that both ways of starting it are tried
			h.Run("fs", "rm", "ultrix.dsk", "/usr/mdec/vmb.exe")
		}

		m := h.Start("boot", "ultrix.dsk", "--engine", engine, "--dz", "off")
		m.Expect(`real mem += 8388608`)
		m.Login()
		m.Check("date", fmt.Sprintf(`... %s .* %d`, time.Now().UTC().Format("Jan _2"), time.Now().UTC().Year()))
		m.Check("cmp /tree/sub/big /usr/tree/sub/big; sync", "")
		for _, device := range []string{"/dev/ra0a", "/dev/ra0g"} {
			m.Check("/etc/fsck -n "+device+" | grep -v '^[*][*]'", `\d+ files, \d+ used, \d+ free [^\n]*`)
		}
		m.Check("echo kept >/tree/work", "")
		m.Quit()
		if got := h.Run("run", "ultrix.dsk", "--engine", engine, "--", "cat", "/tree/work"); got != "kept\n" {
			t.Errorf("the guest's file holds %q", got)
		}
	})
}
