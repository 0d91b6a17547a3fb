package guest

import (
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/vax11/vax11/cpu"
	"github.com/vax11/vax11/cpu/asm"
	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/internal/testkit/ods2test"
	"github.com/vax11/vax11/internal/testkit/try"
	"github.com/vax11/vax11/machine"
	"github.com/vax11/vax11/sbi"
)

// vmsDrive holds a volume on which each of the files is a program that loops.
func vmsDrive(kind string, unit int, names ...string) machine.Drive {
	var files []ods2test.File
	for _, name := range names {
		if name, target, ok := strings.Cut(name, "="); ok {
			files = append(files, ods2test.File{Path: name, SameAs: target})
		} else {
			files = append(files, ods2test.Program(name, []byte(loop)))
		}
	}
	return machine.Drive{Unit: machine.Unit{Family: machine.FamilyOf(kind), Number: unit}, Type: kind, Disk: rawDisk(string(ods2test.Make(ods2test.RP06, files...)))}
}

// The registers are those of the command files on DEC's console floppies.
func TestVMSDisks(t *testing.T) {
	version3 := []string{"SYS0/SYSEXE/SYSBOOT.EXE", "SYS0/SYSEXE/VMB.EXE"}
	version5 := []string{"VMS$COMMON/SYSEXE/SYSBOOT.EXE", "VMS$COMMON/SYSEXE/VMB.EXE", "VMS$COMMON/SYS$LDR/SYS.EXE"}
	for _, test := range []struct {
		drive     machine.Drive
		options   Options
		want      string
		megabytes int
	}{
		{vmsDrive("rp06", 0, version3...), Options{}, "VMS [SYS0.SYSEXE]VMB.EXE;1 at 200 R1=8 SP=200", 8},
		{vmsDrive("rm05", 11, version3...), Options{Single: true}, "VMS [SYS0.SYSEXE]VMB.EXE;1 at 200 R1=A R3=3 R5=1 SP=200", 8},
		{vmsDrive("rk07", 1, version3...), Options{Ask: true}, "VMS [SYS0.SYSEXE]VMB.EXE;1 at 200 R0=1 R1=3 R2=3FF20 R3=1 R5=1 SP=200", 8},
		{vmsDrive("rl02", 0, "SYSEXE/SYSBOOT.EXE", "SYSEXE/VMB.EXE"), Options{}, "VMS [SYSEXE]VMB.EXE;1 at 200 R0=2 R1=3 R2=3F900 SP=200", 8},
		{vmsDrive("ra81", 2, append(version5, "SYS0/SYSCOMMON=VMS$COMMON", "SYS1/SYSCOMMON=VMS$COMMON")...), Options{},
			"VMS [SYS0.SYSCOMMON.SYSEXE]VMB.EXE;1 at 200 R0=11 R1=3 R2=3F468 R3=2 SP=200", 64},
		{vmsDrive("rp06", 0, append(version5, "SYSE/SYSCOMMON=VMS$COMMON")...), Options{}, "VMS [SYSE.SYSCOMMON.SYSEXE]VMB.EXE;1 at 200 R1=8 R5=E0000000 SP=200", 64},
		{vmsDrive("rp06", 0, "SYSMAINT/DIAGBOOT.EXE"), Options{}, "VMS  at 200 R1=8 R5=10 SP=200", 8},
		{vmsDrive("rp06", 0, "USER/A.EXE"), Options{}, "it is the VMS volume TESTVOL, which has no [SYS0.SYSEXE]SYSBOOT.EXE", 8},
	} {
		drives := []machine.Drive{test.drive}
		if got := summary(choose(drives, test.options)); !strings.Contains(got, test.want) {
			t.Errorf("got  %s\nwant %s", got, test.want)
		}
		if f := Identify(drives, Options{}); f.Name != "VMS" || f.IsUNIX() || f.Memory != test.megabytes<<20 {
			t.Errorf("%s is taken for %+v", test.want, f)
		}
	}
}

// bootVMS boots a disk with no VMB of its own, and with this source as the one in the media folder.
func bootVMS(t *testing.T, date time.Time, source string) *machine.Machine {
	t.Helper()
	m := try.Get(machine.New(machine.Config{Memory: 1 << 20, Drives: []machine.Drive{vmsDrive("rp06", 0, "SYS0/SYSEXE/SYSBOOT.EXE")}}))
	t.Cleanup(m.CPU.Close)
	program := try.Get(asm.Assemble("vmb", []byte("brb 1f\n1:"+source), asm.Options{})).Image
	s := Attach(m)
	s.Media.Files = fstest.MapFS{"vms/vmb.exe": {Data: program}}
	s.SetDate(date)
	try.Do(s.Boot(Options{}))
	return m
}

// VMS's SYSSETIME counts 10 ms from the local New Year, and adds 1<<28.
func TestVMSIsGivenLocalTime(t *testing.T) {
	for date, since := range map[time.Time]time.Duration{
		time.Date(1985, time.February, 1, 10, 30, 0, 0, time.FixedZone("EST", -5*3600)): 31*day + 630*time.Minute,
		time.Date(1985, time.January, 1, 0, 30, 0, 0, time.FixedZone("JST", 9*3600)):    30 * time.Minute,
		time.Date(1984, time.December, 31, 23, 0, 0, 0, time.FixedZone("PST", -8*3600)): 365*day + 23*time.Hour,
	} {
		m := bootVMS(t, date, "mfpr $27,r6; halt")
		m.RunFor(sbi.Millisecond)
		if got, want := m.CPU.Reg(isa.R6), 1<<28+uint32(since/TODRUnit); got != want {
			t.Errorf("at %v TODR is %X, want %X", date, got, want)
		}
		if back := earlyVMS.FromTODR(m.CPU.Reg(isa.R6), date); !back.Equal(date) {
			t.Errorf("%v reads back as %v", date, back)
		}
	}
}

// As VMS starts, it reads the microcode's versions from the console, and halts if they are too low. It looks for
// memory on the UNIBUS with the map off. It reads each SBI slot, and retries once after a machine check.
func TestTheMachineAnswersAsVMSExpects(t *testing.T) {
	m := bootVMS(t, time.Now(), `
	movl	$0x8000,sp
	mtpr	$0x8000,$17
	movab	check+1,*$0x8004
	movzbl	$0x6a,r1		# the PCS, the WCS's two and the FPLA
	clrl	r6
2:	mfpr	$34,r0; bbc $7,r0,2b
	bisl3	$0x300,r1,r0; mtpr r0,$35
3:	mfpr	$32,r0; bbc $7,r0,3b
	mfpr	$33,r0; ashl $8,r6,r6; movb r0,r6
	aobleq	$0x6d,r1,2b

	movl	$0x7c000000,*$0x20006004
	tstw	*$0x20100000
	movl	*$0x20006008,r7
	movl	r7,*$0x20006008
	tstw	*$0x2013e040		# where SYSGEN looks for the first DZ11
	movl	*$0x20006008,r8

	clrl	r9
	movl	*$0x20008000,r0
	halt
	.align	2
check:	movzwl	4(sp),r10		# a time-out, with nothing else pending
	mtpr	$0x21c000,$51
	mfpr	$52,r0; bisw2 $0x70c0,r0; mtpr r0,$52
	addl2	(sp)+,sp
	aobleq	$1,r9,4f
	halt
4:	rei`)
	m.RunFor(100 * sbi.Millisecond)
	got := []uint32{m.CPU.Reg(isa.R6), m.CPU.Reg(isa.R7), m.CPU.Reg(isa.R8), m.CPU.Reg(isa.R9), m.CPU.Reg(isa.R10)}
	if want := []uint32{0x010C120C, 1, 0, 2, 0}; !slices.Equal(got, want) {
		t.Errorf("got %X, want %X", got, want)
	}
}

func TestTheIdleLoopsOfVMSAndUltrix(t *testing.T) {
	for name, source := range map[string]string{
		"VMS's null process": "mtpr $0,$18\n2: brb 2b",
		"VMS's scheduler":    "mtpr $8,$18; ffs $0,$32,*$0x4000,r2; bneq 2f; mtpr $3,$18; movb $32,*$0x4004; brb 1b\n2: halt",
		"VMS 5":              "mtpr $3,$18; movl $1,*$0x4000\n2: bbs $0,*$0x4000,2b; halt",
		"Ultrix 2":           "mtpr $1,$18; tstl *$0x4000; beql 1b; halt",
		"Ultrix 4":           "mtpr $1,$18; mtpr $0x18,$18; tstl *$0x4000; bneq 2f; bitl $1,*$0x4004; beql 1b\n2: halt",
	} {
		m := bootVMS(t, time.Now(), source)
		if got := m.CPU.Run(m.Now() + sbi.Second); got != cpu.Idle {
			t.Errorf("%s: the processor stops with %v", name, got)
		}
	}
}
