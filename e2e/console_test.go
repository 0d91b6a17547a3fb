package e2e

import (
	"encoding/binary"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/vax11/vax11/cpu/asm"
	"github.com/vax11/vax11/internal/testkit/guesttest"
)

// console types a command, whose reply must hold a match for a regular
// expression, and returns the match's groups.
func console(t *testing.T, m *guesttest.Process, command, pattern string) []string {
	t.Helper()
	reply := m.Console(command)
	groups := regexp.MustCompile("(?s)" + pattern).FindStringSubmatch(reply)
	if groups == nil {
		t.Fatalf("%s gave\n%s\nwhich does not match %s", command, reply, pattern)
	}
	return groups
}

func TestConsoleInTheMiddleOfACompile(t *testing.T) {
	t.Parallel()
	m := guesttest.NewHome(t).Start("boot", guesttest.BSDDisk(t), "--single", "--dz", "off")
	m.TakeShell()
	m.Shell(`cd /tmp; echo 'main(){printf("%d\n",6*7);}' >a.c; cp a.c b.c; echo 'f(){}' >c.c; echo : >more`)
	// The compiles go on until they are told to stop, however fast the host.
	m.Send("(while sh more; do cc -O a.c c.c || echo FAI''LED; done; ./a.out) &\r")
	m.Expect(`c\.c:\r`)

	m.Escape()
	console(t, m, "SHOW", "CPU RUNNING")
	console(t, m, "EXAMINE PC", "NOT IN CONSOLE WAIT LOOP")
	pc := console(t, m, "HALT", `HALTED AT ([0-9A-F]{8})`)[1]
	console(t, m, "EXAMINE PC", "^G 0000000F "+pc)
	console(t, m, "E/I 38", "^I 00000038 00000001")
	console(t, m, "E/N:B R0", `^G 00000000 .*G 0000000B `)
	// The kernel lies at 0, and is mapped at 80000000.
	physical := console(t, m, "E/P 1000", `^P 00001000 (\w{8})`)[1]
	console(t, m, "E/V 80001000", "^V 80001000 "+physical)
	console(t, m, "E/ASCII version", `"4\.3 BSD UNIX`)
	console(t, m, "NEXT 1000", "HALTED AT")
	console(t, m, "NEXT", "HALTED AT")
	m.Send(" ")
	m.Expect(`HALTED AT(?s:.*)>>>`)

	for _, command := range []string{"BOOT", "INIT"} {
		m.Send(command + "\r")
		m.Answer(`Are you sure\?(?s:.*)\(Y/N\)`, "n\r")
		m.Expect(`NOTHING WAS CHANGED(?s:.*)>>>`)
	}
	console(t, m, "DEPOSIT/V 7F000000 1", `^\?.*7F000000`)

	m.Send("CONTINUE\r")
	m.Expect(`c\.c:\r`)
	m.Send("echo 'exit 1' >more\r")
	if before := m.Expect(`42\r`).Before; strings.Contains(m.Transcript(), "FAILED") {
		t.Errorf("a compile failed: %s", before)
	}
	m.Escape()
	m.Send("BOOT\r")
	m.Answer(`\(Y/N\)`, "y\r")
	m.Expect(`4\.3 BSD UNIX`)
}

func TestBerkeleysFloppy(t *testing.T) {
	t.Parallel()
	h := guesttest.NewHome(t)
	m := h.Start("boot", guesttest.BSDDisk(t), "--halted", "--dz", "off", "--floppy", guesttest.Media(t, "quasijarus/floppy.gz"))
	m.Expect(">>>")
	listed := regexp.MustCompile(`(?m)^\s*(\S+) +\d+$`).FindAllStringSubmatch(m.Console("DIR"), -1)
	m.Send("BOOT ANY\r")
	m.Expect("LOAD DONE")
	m.Answer(`Boot\r?\n\r?: `, "hp(0,0)vmunix\r")
	m.Answer(`root device\? `, "hp0\r")
	m.TakeShell()
	listing := m.Shell("/etc/arff t")
	for _, file := range listed {
		if !strings.Contains(listing, strings.ToLower(file[1])) {
			t.Errorf("arff does not list %s:\n%s", file[1], listing)
		}
	}
	if len(listed) < 10 {
		t.Errorf("the floppy has only %q", listed)
	}
	m.Check("cd /tmp; /etc/arff x anyboo.cmd; grep R11 anyboo.cmd", `.*D R11 3.*`)
}

// deposits returns the commands that key in a program at 30000.
func deposits(t *testing.T, source string) []string {
	p, err := asm.Assemble("starter", []byte(source), asm.Options{Origin: 0x30000})
	if err != nil {
		t.Fatal(err)
	}
	commands, address := []string{"HALT", "UNJAM", "INIT"}, "30000"
	for long := range slices.Chunk(append(p.Image, 0, 0, 0)[:(len(p.Image)+3)&^3], 4) {
		commands = append(commands, fmt.Sprintf("D %s %08X", address, binary.LittleEndian.Uint32(long)))
		address = "+"
	}
	return commands
}

// starter is a program of the kind that the 32V guide prints. It begins to read
// 512 bytes to address 0, and halts without waiting.
func starter(adaptor uint32, prepare string) string {
	return fmt.Sprintf(`
	moval	*$%#x,r1
	movl	$1,4(r1)
	%s
	clrl	12(r1)
	movl	$0x80000000,0x800(r1)
	cvtwl	$-512,16(r1)
	movl	$071,0x400(r1)
	halt
`, adaptor, prepare)
}

var (
	tapeStarter = starter(0x20012000, "cvtwl $011700,0x424(r1)")
	diskStarter = starter(0x20010000, "movl $023,0x400(r1); cvtwl $0x1000,0x424(r1); clrl 0x428(r1); clrl 0x414(r1)")
)

// linkDiskStarter records the guide's disk procedure for PERFORM.
func linkDiskStarter(t *testing.T, m *guesttest.Process) {
	m.Send("LINK\r")
	for _, line := range append(deposits(t, diskStarter), "START 30000", "START 2") {
		m.Answer("<<<", line+"\r")
		m.Expect(regexp.QuoteMeta(line) + `[^\n]*\n`)
	}
	m.Answer("<<<", "\x03")
	m.Expect(">>>")
}

func TestKeyedInBootstraps(t *testing.T) {
	t.Parallel()
	h := guesttest.NewHome(t)
	block := func(name, source string) {
		p, err := asm.Assemble(name, []byte(source), asm.Options{})
		if err != nil {
			t.Fatal(err)
		}
		h.Write(name, string(p.Image)+strings.Repeat("\x00", 512-len(p.Image)))
	}
	block("record", "mtpr $61,$35; movl $0x7a9e,r7; halt")
	block("pack.dsk", ".word 0; movl $0xd15c,r7; halt")
	h.Run("tape", "create", "reel.tap", "record,bs=512")
	m := h.Start("boot", "--halted", "--dz", "off", "--disk", "pack.dsk,type=rp06", "--tape", "reel.tap")
	m.Expect(">>>")

	for _, command := range deposits(t, tapeStarter) {
		console(t, m, strings.ToLower(command), `^[^?]*$`)
	}
	console(t, m, "START 30000", "HALTED AT 0003002A") // as the guide says
	console(t, m, "START 0", "^=.*HALT INST")
	console(t, m, "E R7", "00007A9E")

	linkDiskStarter(t, m)
	console(t, m, "PERFORM", `D 30000 .*START 30000.*HALTED AT 000300.*START 2.*HALTED AT 0000000A`)
	console(t, m, "E R7", "0000D15C")
}

func TestScriptsThatFail(t *testing.T) {
	t.Parallel()
	const spin = "D 200 115020DB\r\nD + FB\r\nstart 200\r\n" // 1: mfpr $RXCS,r0; brb 1b
	for script, want := range map[string]string{
		spin + `expect "never" 0.2`: `s.cmd:4: timed out after 200ms waiting for "never"`,
		spin + "Frobnicate 7":       `s.cmd:4: 'Frobnicate' IS INCORRECT`,
		"E 7FFFFFF":                 `s.cmd:1: there is no memory at 07FFFFFF`,
		`EXPECT "("`:                `s.cmd:1: '(' IS INCORRECT`,
		"@s.cmd":                    `s.cmd:1: s.cmd calls itself`,
	} {
		h := guesttest.NewHome(t)
		h.Write("s.cmd", script)
		r := h.Try("boot", "--halted", "--dz", "off", "--script", "s.cmd")
		if r.Status == 0 || !strings.Contains(r.Stderr, want) {
			t.Errorf("%q: status %d, and %q", script, r.Status, r.Stderr)
		}
	}
}

func TestBootFromTheDistributionTape(t *testing.T) {
	t.Parallel()
	h := guesttest.NewHome(t)
	h.Run("tape", "create", "dist.tap", guesttest.Unpacked(t, "4.3bsd/stand.gz", "stand")+",bs=512")
	m := h.Start("boot", "dist.tap", "--dz", "off", "--disk", guesttest.Unpacked(t, "4.3bsd/miniroot.gz", "mini.dsk")+",type=rp06")
	m.Answer(`Boot\r?\n\r?: `, "hp(0,0)vmunix\r")
	m.Expect(`4\.3 BSD UNIX`)
}

func TestFaultsThat43BSDReports(t *testing.T) {
	t.Parallel()
	m := guesttest.NewHome(t).Start("boot", guesttest.BSDDisk(t), "--single", "--dz", "off")
	m.TakeShell()
	m.Escape()
	console(t, m, "INJECT MEMORY 123450", "^$")
	m.Send("CONTINUE\r")
	m.Expect(`mcr0: soft ecc addr \w+ syn`)

	const read = "dd if=/dev/rhp0a bs=8k count=1"
	m.Shell(read + " of=/tmp/good")
	m.Escape()
	console(t, m, "INJECT DISK RP0", "^$")
	m.Send("CONTINUE\r")
	m.Check(read+" | cmp - /tmp/good; echo status $?", `.*hp0\w: soft ecc.*status 0`)

	m.Escape()
	console(t, m, "INJECT POWER", `SCB\+C \(power fail\) says to halt.*POWER FAILED.*AUTO RESTART IS OFF`)
}

func Test32VGuidesDiskProcedure(t *testing.T) {
	t.Parallel()
	m := guesttest.NewHome(t).Start("boot", guesttest.Disk32V(t), "--halted", "--dz", "off")
	m.Expect(">>>")
	linkDiskStarter(t, m)
	for range 2 { // the guide reboots the same way
		m.Send("PERFORM\r")
		m.Answer(`file : `, "unix\r")
		m.Expect(`avail mem = \d+(?s:.*)# `)
		m.Escape()
		console(t, m, "HALT", "HALTED AT 8")
	}
}
