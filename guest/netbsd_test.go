package guest

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/vax11/vax11/cpu/asm"
	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/formats/aout"
	"github.com/vax11/vax11/formats/unixfs"
	"github.com/vax11/vax11/internal/testkit/devicetest"
	"github.com/vax11/vax11/internal/testkit/elftest"
	"github.com/vax11/vax11/internal/testkit/try"
	"github.com/vax11/vax11/machine"
	"github.com/vax11/vax11/sbi"
)

func code(source string) string {
	return string(try.Get(asm.Assemble("test", []byte(source), asm.Options{})).Image)
}

// netBSDAOut has NetBSD's magic number for an impure program of the VAX.
func netBSDAOut(text string, entry uint32) string {
	return "\x00\x96\x01\x07" + string(aout.Marshal([]byte(text), nil, 0, entry, nil)[4:])
}

func gzipped(file string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	try.Get(w.Write([]byte(file)))
	try.Do(w.Close())
	return b.String()
}

func netBSDDisk(t *testing.T, files map[string]string) *devicetest.Disk {
	return unixDisk(t, unixfs.BSD41, "", files) // the format plays no part
}

// readParameters takes what NetBSD's and OpenBSD's /boot and kernel take from a restart parameter block, by <machine/rpb.h>.
const readParameters = `
	movzbl 102(r11),r0; movl 92(r11),r1; movl 84(r11),r2; movzwl 100(r11),r3; movl 76(r11),r4; movl 48(r11),r5; halt`

func TestNetBSDIsToldOfItsDrive(t *testing.T) {
	loader := code("nop; nop; movl $0x100000,sp; pushr $0x1fff; incl ap; beql 1f; halt\n1:" + readParameters)
	elfKernel := string(elftest.Program{Addr: 0x80000000, Entry: 0x80000004, BSS: 1000, Text: code(".long 0; .word 0; calls $0,1f\n1: .word 0; movl 8(fp),ap; movl 4(ap),r11;" + readParameters)}.Bytes())
	elfLoader := func(entry uint32) string {
		return string(elftest.Program{Addr: 0x3F0000, Entry: entry, Text: loader, Data: ">> NetBSD/vax boot", BSS: 1000}.Bytes())
	}
	for name, c := range map[string]struct {
		files  map[string]string
		family Family
	}{
		"a loader that moves itself": {map[string]string{"boot": elfLoader(0), "netbsd": elfKernel}, netBSD},
		"one that is loaded high":    {map[string]string{"boot.vax": elfLoader(0x3F0000), "boot": "another machine's"}, netBSD},
		"an a.out one":               {map[string]string{"boot": netBSDAOut(loader, 0), "bsd": gzipped(netBSDAOut("", 0x80000000))}, openBSD},
		"none, and a packed kernel":  {map[string]string{"netbsd.gz": gzipped(elfKernel)}, netBSD},
	} {
		for drive, want := range map[machine.Drive]string{
			in("RA", 1, netBSDDisk(t, c.files)):  "[11 20006000 2013F468 1 0 2]",
			in("RP", 11, netBSDDisk(t, c.files)): "[0 20014000 0 3 0 2]",
		} {
			m := try.Get(machine.New(machine.Config{Drives: []machine.Drive{drive}}))
			system := Attach(m)
			try.Do(system.Boot(Options{Single: true}))
			m.CPU.Run(sbi.Second)
			var got []uint32
			for r := isa.R0; r <= isa.R5; r++ {
				got = append(got, m.CPU.Reg(r))
			}
			if got := fmt.Sprintf("%X", got); got != want || system.Family() != c.family {
				t.Errorf("%s, on %s: %s is told %s, want %s", name, drive.Unit, system.Family().Name, got, want)
			}
			m.CPU.Close()
		}
	}
}

func TestNetBSDsOddDisks(t *testing.T) {
	kernel := netBSDAOut("", 0x80000000)
	for want, files := range map[string]map[string]string{
		"NetBSD /boot at 2 R10=A0010009 R11=2 AP=FFFFFFFF": {"netbsd": kernel, "boot": netBSDAOut(code("nop; nop; movl r8,*$0x100"), 0)},
		"/boot: it would not fit":                          {"netbsd": kernel, "boot": netBSDAOut("", 0x7FFFFFF0)},
		"/boot: ELF file: it is cut short":                 {"netbsd": kernel, "boot": string(elftest.Program{Text: "code"}.Bytes()[:90])},
	} {
		if got := summary(choose([]machine.Drive{in("RA", 1, netBSDDisk(t, files))}, Options{Single: true})); !strings.Contains(got, want) {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

// runByHost runs a machine as the host's loop does, until it halts or has slept for an hour. The clock moves only by sleeping.
func runByHost(t *testing.T, disk *devicetest.Disk, mayHurry bool) (s *System, slept *time.Duration) {
	slept = new(time.Duration)
	m := try.Get(machine.New(machine.Config{Drives: []machine.Drive{in("RA", 0, disk)}, Elapsed: func() time.Duration { return *slept }}))
	t.Cleanup(m.CPU.Close)
	s = Attach(m)
	s.SetDate(newYear(2020))
	try.Do(s.Boot(Options{}))
	for m.Now() < 60*sbi.Second && *slept < time.Hour {
		switch stop := m.Run(sbi.Millisecond); {
		case !m.Console.Running():
			return s, slept
		case !stop.Resting(), mayHurry && s.Hurry():
		case m.Clocks.Scheduled():
			m.SkipTo(stop.Next)
		default:
			*slept += min(stop.Sleep, time.Hour)
		}
	}
	t.Fatalf("it has not halted, and is at %X", m.CPU.Reg(isa.PC))
	return nil, nil
}

// Each loader starts the timer, and calls a procedure until five seconds have passed. Then it does as a kernel does.
func TestABootSkipsItsLoadersCountdown(t *testing.T) {
	const loader = `
	nop; nop; movl $0x100000,sp; pushr $0x1fff
	mtpr $0x2000,$17; movl $tick+1,*$0x20c0; mtpr $-10000,$25; mtpr $0x800000d1,$24; mtpr $20,$18
	calls $0,count; addl3 $500,r0,r6
1:	calls $0,count; cmpl r0,r6; blssu 1b
	mtpr $31,$18; mtpr $0x800000d1,$24; mfpr $27,r7; halt
	.align 2
tick:	incl *$0x3000; mtpr $0xc1,$24; rei
count:	.word 0xc0; movl $1,r6; %s; ret`
	for _, read := range []string{"mfpr $27,r0", "movl *$0x3000,r0"} {
		for _, mayHurry := range []bool{true, false} {
			disk := netBSDDisk(t, map[string]string{"netbsd": netBSDAOut("", 0x80000000), "boot": netBSDAOut(code(fmt.Sprintf(loader, read)), 0)})
			s, slept := runByHost(t, disk, mayHurry)
			want := 5 * time.Second
			if mayHurry {
				want = 0
			}
			date := netBSD.FromTODR(s.machine.CPU.Reg(isa.R7), newYear(2020))
			const slack = 200 * time.Millisecond // a calibration may take 100 ms
			if (*slept-want).Abs() > slack || date.Sub(newYear(2020).Add(*slept)).Abs() > slack {
				t.Errorf("%s, hurried %v: the host slept for %v, and the date is %v", read, mayHurry, *slept, date)
			}
			if n := s.machine.CPU.Instructions(); n > 300_000 {
				t.Errorf("%s, hurried %v: the wait took %d instructions", read, mayHurry, n)
			}
		}
	}
}

func TestAnELFKernelGivesItsProceduresAndItsClock(t *testing.T) {
	const text, seconds, booted = 0x1000, 1_600_000_000, 1_599_999_000
	program := elftest.Program{
		Addr: 0x80000000, Entry: 0x80000000, Text: "\x00\x00\x00\x00\xC0\x00" + string(devicetest.Noise(1, text-6)),
		Data:    string(binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(nil, seconds), booted)),
		Symbols: map[string]uint32{"sys_open": 0x80000004, "time_second": 0x80000000 + text, "timebasebin": 0x80000008 + text},
	}
	s, _ := runByHost(t, netBSDDisk(t, map[string]string{"netbsd": gzipped(string(program.Bytes()))}), false)
	if kernel, _ := s.machine.Console.Debugger().Symbols.Kernel(); kernel.Name != "RA0:/netbsd" {
		t.Fatalf("the kernel's symbols are from %q", kernel.Name)
	}
	// Nothing calls it by name, and its mask could be an instruction.
	if entry := s.machine.Console.Debugger().Symbols.Entry(0x80000004); entry != 0x80000006 {
		t.Errorf("a breakpoint at sys_open would be at %X", entry)
	}
	clock, ok := s.kernelClock()
	if !ok {
		t.Fatal("it has no clock")
	}
	clock.set(time.Unix(seconds-7, 0))
	variables := s.machine.RAM.Bytes()[text:]
	if now, base := binary.LittleEndian.Uint64(variables), binary.LittleEndian.Uint64(variables[8:]); now != seconds-7 || base != booted-7 {
		t.Errorf("its time is %d, from %d", now, base)
	}
}
