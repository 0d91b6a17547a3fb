package e2e

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/vax11/vax11/cpu/asm"
	"github.com/vax11/vax11/internal/testkit/guesttest"
	"github.com/vax11/vax11/internal/testkit/ods2test"
	"github.com/vax11/vax11/internal/testkit/try"
)

// printRoutines has say, which prints the text at R1 up to a zero, and hex, which prints R2 and a space.
const printRoutines = `
say:	movzbl	(r1)+,r0; beql 2f; bsbb put; brb say
hex:	movl	$28,r1
1:	extzv	r1,$4,r2,r0; movzbl digits[r0],r0; bsbb put; acbl $0,$-4,r1,1b
	movl	$32,r0
put:	mtpr	r0,$35
2:	rsb
digits:	.ascii	"0123456789ABCDEF"
`

// announcer returns a program that prints a text and halts, wherever it is loaded.
func announcer(text string) []byte {
	source := fmt.Sprintf("movzwl $0x8000,sp; movab text,r1; bsbb say; halt\n%stext: .asciz %q", printRoutines, text)
	return try.Get(asm.Assemble("announcer", []byte(source), asm.Options{})).Image
}

func vmsDisk(h *guesttest.Home, name string, files ...ods2test.File) {
	h.Write(name, string(ods2test.Make(ods2test.RP06, files...)))
}

func TestFilesOnAVMSDisk(t *testing.T) {
	t.Parallel()
	h := guesttest.NewHome(t)
	vmsDisk(h, "vms.dsk", ods2test.Text("SYS0/SYSMGR/LOGIN.COM", 1, "$ OLD"), ods2test.Text("SYS0/SYSMGR/LOGIN.COM", 3, "$ NEW", "$ EXIT"),
		ods2test.Text("SYS0/SYSMGR/MAKEFILE.", 1, "all:"), ods2test.Text("SYS0/SYSMGR.", 1, "twin"),
		ods2test.Program("VMS$COMMON/SYSEXE/A.EXE", []byte("\x02\x00\r\n")), ods2test.File{Path: "SYS0/SYSCOMMON", SameAs: "VMS$COMMON"})
	for command, want := range map[string]string{
		"ls /sys0":                               "SYSCOMMON.DIR;1\nSYSMGR.;1\nSYSMGR.DIR;1\n",
		"ls [sys0.sysmgr]login.com":              "[SYS0.SYSMGR]LOGIN.COM;3\n[SYS0.SYSMGR]LOGIN.COM;1\n",
		"ls [...]*.EXE":                          "[VMS$COMMON.SYSEXE]A.EXE;1\n",
		"ls -R /vms$common":                      "/VMS$COMMON/SYSEXE.DIR;1\n/VMS$COMMON/SYSEXE/A.EXE;1\n",
		"ls -l /sys0/sysmgr/makefile":            "(RWED,RWED,RE,)       [1,4]     var               6 1985-04-12 10:30 /SYS0/SYSMGR/MAKEFILE.;1\n",
		"cat DUA0:[SYS0.SYSMGR]LOGIN.COM":        "$ NEW\n$ EXIT\n",
		"cat --raw /sys0/sysmgr/login.com;1":     "\x05\x00$ OLD\x00",
		"cat [SYS0.SYSMGR]*.COM;-1 sys0/sysmgr.": "$ OLD\ntwin\n",
	} {
		words := strings.Fields(command)
		if got := h.Run(append([]string{"fs", words[0], "vms.dsk"}, words[1:]...)...); got != want {
			t.Errorf("%s printed %q, want %q", command, got, want)
		}
	}

	h.Run("fs", "get", "vms.dsk", "[000000]", "all")
	h.Run("fs", "get", "vms.dsk", "[...]*.COM", "/sys0/syscommon", ".")
	for name, want := range map[string]string{
		"LOGIN.COM": "$ NEW\n$ EXIT\n", "SYSCOMMON/SYSEXE/A.EXE": "\x02\x00\r\n" + strings.Repeat("\x00", 508),
		"all/SYS0/SYSMGR/LOGIN.COM": "$ NEW\n$ EXIT\n", "all/SYS0/SYSMGR/LOGIN.COM;1": "$ OLD\n", "all/SYS0/SYSMGR/MAKEFILE": "all:\n", "all/SYS0/SYSMGR.;1": "twin\n",
		"all/SYS0/SYSCOMMON/SYSEXE/A.EXE": "\x02\x00\r\n" + strings.Repeat("\x00", 508),
	} {
		if got := h.Read(name); got != want {
			t.Errorf("%s holds %q", name, got)
		}
	}
	if got := try.Get(os.Stat(h.Path("all/SYS0/SYSMGR/MAKEFILE"))).ModTime().Format(time.DateOnly); got != "1985-04-12" {
		t.Errorf("a copy is dated %s", got)
	}
	wantRefusal(t, h, "already exists", "fs", "get", "vms.dsk", "/sys0/sysmgr", "all/SYS0")
	wantRefusal(t, h, "not a directory", "fs", "get", "vms.dsk", "[SYS0.SYSMGR]*.*", "one")
	wantRefusal(t, h, "is a directory", "fs", "cat", "vms.dsk", "[SYS0]")
	wantRefusal(t, h, "[SYS0]X.Y: file does not exist", "fs", "cat", "vms.dsk", "[SYS0]X.Y")
	wantRefusal(t, h, "a VMS disk can only be read", "fs", "rm", "vms.dsk", "/sys0/sysmgr/makefile")
	if got := h.Run("disk", "info", "vms.dsk"); !regexp.MustCompile(`TESTVOL +VMS ODS-2 +170335 +1985-04-12`).MatchString(got) {
		t.Errorf("disk info printed:\n%s", got)
	}
}

func TestWhereVMBIsFound(t *testing.T) {
	t.Parallel()
	h := guesttest.NewHome(t)
	sysboot := ods2test.Program("SYS0/SYSEXE/SYSBOOT.EXE", announcer("SYSBOOT"))
	vmsDisk(h, "own.dsk", sysboot, ods2test.Program("SYS0/SYSEXE/VMB.EXE", announcer("from the disk")))
	vmsDisk(h, "bare.dsk", sysboot)
	h.Write("floppy/VMB.EXE", string(announcer("from the floppy")))
	h.Write("media/vms/vmb.exe", string(announcer("from the media")))
	h.Write("flat/VMB.EXE", string(announcer("from the top")))
	h.Write("wrong/vms/VMB.EXE", "<html>404 Not Found</html>")
	for flags, want := range map[string]string{
		"own.dsk --floppy floppy --media media":  "from the disk",
		"bare.dsk --floppy floppy --media media": "from the floppy",
		"bare.dsk --media media":                 "from the media",
		"bare.dsk --media flat":                  "from the top",
		"bare.dsk --media wrong":                 "vms/VMB.EXE is not DEC's bootstrap: it is text",
		"bare.dsk --media none":                  "Put a copy at none/vms/VMB.EXE, or give a --floppy",
		"bare.dsk --media=":                      "Put a copy at DIR/vms/VMB.EXE and give --media DIR",
	} {
		if r := h.Try(append([]string{"boot", "--dz", "off"}, strings.Fields(flags)...)...); !strings.Contains(r.Stdout+r.Stderr, want) {
			t.Errorf("with %s: %+v", flags, r)
		}
	}
}

// DEC's VMB finds the memory, drives each kind of disk, and reads our own volume as far as SYSBOOT.
func TestDECsVMBStartsEachKindOfDisk(t *testing.T) {
	t.Parallel()
	h := guesttest.NewHome(t)
	vmb := ods2test.Program("VMS$COMMON/SYSEXE/VMB.EXE", try.Get(os.ReadFile(guesttest.Need(t, "VAX11_DIAGS", "vmb.exe"))))
	// It prints the count of good pages from the restart parameter block.
	sysboot := try.Get(asm.Assemble("sysboot", []byte("movl 76(r11),r2; bsbb hex; halt"+printRoutines), asm.Options{})).Image
	vmsDisk(h, "vms.dsk", vmb, ods2test.Program("VMS$COMMON/SYSEXE/SYSBOOT.EXE", sysboot), ods2test.File{Path: "SYS3/SYSCOMMON", SameAs: "VMS$COMMON"})
	for kind, megabytes := range map[string]int{"rp06": 1, "rm05,unit=9": 2, "rp07": 1, "ra81,unit=2": 9, "rk07,unit=1": 1, "rl02": 1} {
		r := h.Try("boot", "vms.dsk,type="+kind, "--mem", fmt.Sprint(megabytes, "M"), "--dz", "off")
		if !strings.Contains(r.Stdout, fmt.Sprintf("%08X ", megabytes<<11)) {
			t.Errorf("on an %s: %+v", kind, r)
		}
	}
}

func TestTheDiagnosticsDiskByName(t *testing.T) {
	t.Parallel()
	h := guesttest.NewHome(t)
	disk := guesttest.Need(t, "VAX11_DIAGS", "VAX_MINIMUM_DIAGS.dsk")
	if got := h.Run("fs", "cat", disk, "[SYSMAINT]ESSAA.EXE"); len(got) != 283*512 || !strings.Contains(got, "ZZ-ESSAA") {
		t.Errorf("the supervisor has %d bytes", len(got))
	}
	m := h.Start("boot", disk, "--scratch", "--dz", "off", "--media", guesttest.Need(t, "VAX11_DIAGS"), "--date", "1986-03-04T05:06:00-08:00")
	m.Expect(`4-MAR-1986 05:06:\d\d\s+DS> `)
}

// Any system disk of VMS's will do: the banner is printed by the executive.
func TestVMS(t *testing.T) {
	guesttest.EachEngine(t, func(t *testing.T, engine string) {
		m := guesttest.NewHome(t).Start("boot", guesttest.Need(t, "VAX11_GUESTS", "vms.dsk"), "--scratch", "--engine", engine, "--dz", "off")
		m.Expect(`VMS .*Version`)
		// Before it prints the time or asks for it, it has paged in a program with its own disk driver.
		m.Expect(`\d-[A-Z]{3}-\d{4} \d\d:\d\d:\d\d|ENTER DATE`)
	})
}

// newfs leaves block 1 alone, so a pack that VMS once had may keep its home block.
func TestAUNIXDiskWithVMSsOldHomeBlock(t *testing.T) {
	t.Parallel()
	h, disk := guesttest.NewHome(t), guesttest.BSDDisk(t)
	f := try.Get(os.OpenFile(disk, os.O_WRONLY, 0))
	try.Get(f.WriteAt(ods2test.Make(ods2test.RP06)[512:16*512], 512))
	try.Do(f.Close())
	if got := h.Run("run", disk, "--", "ls", "/vmunix") + h.Run("fs", "ls", disk, "/vmunix"); got != "/vmunix\n/vmunix\n" {
		t.Errorf("got %q", got)
	}
}
