package e2e

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/vax11/vax11/internal/testkit/devicetest"
	"github.com/vax11/vax11/internal/testkit/expect"
	"github.com/vax11/vax11/internal/testkit/guesttest"
	"github.com/vax11/vax11/internal/testkit/try"
)

// 4.3BSD's MAKEDEV does not know TMSCP. Minor device 8 is the high density, and 4 more does not rewind.
const makeTMS = "mknod /dev/rtms0 c 38 8; mknod /dev/nrtms0 c 38 12; mknod /dev/rtms1 c 38 9"

// operate gives commands to the console, and goes back to the guest's shell.
func operate(t *testing.T, m *guesttest.Process, commands ...string) {
	t.Helper()
	m.Escape()
	for _, command := range commands {
		if reply := m.Console(command); strings.Contains(reply, "?") {
			t.Fatal(reply)
		}
	}
	m.Send("CONTINUE\r")
}

func TestSmallMSCPDisksAndTMSCPTapes(t *testing.T) {
	t.Parallel()
	h := guesttest.NewHome(t)
	disk := guesttest.BSDDisk(t)
	h.Run("fs", "put", disk, h.Write("big", string(devicetest.Noise(8, 1<<20))), "/big")
	args := []string{"boot", disk, "--single", "--dz", "off", "--tape", "tu81.tap,rw,type=tu81", "--tape", "tk50.tap,rw,type=tk50"}
	kinds := []struct{ kind, format string }{{"rd52", "raw"}, {"rd53", "vhd"}, {"rc25", "vhd-fixed"}}
	for _, d := range kinds {
		h.Run("disk", "create", d.kind, "--type", d.kind, "--format", d.format)
		args = append(args, "--disk", d.kind)
	}
	m := h.Start(append(args, "--disk", h.Write("cd.iso", "a disc"))...)
	m.TakeShell()
	checkFound(t, m, "tmscp0 at uba0 csr 174500 vec", "tms0 at tmscp0 slave 0", "tms1 at tmscp0 slave 1", "table for a DU RRD40")
	m.Check(makeTMS+"; cd /dev; sh MAKEDEV ra1 ra2; cd /", "")
	for i, d := range kinds {
		m.Check(fmt.Sprintf("newfs -n ra%dg %s >/dev/null; mkdir /%[2]s; mount /dev/ra%[1]dg /%[2]s; cp /big /%[2]s", i, d.kind), "")
	}
	m.Check("sync; (dump 0f /dev/rtms0 /dev/rra0g 2>/tmp/0 & dump 0f /dev/rtms1 /dev/rra1g 2>/tmp/1; wait); cat /tmp/[01] | grep -c 'IS DONE'", processIDs+"2")
	for i, d := range kinds[:2] {
		m.Check(fmt.Sprintf("(cd /%s; rm big; restore rf /dev/rtms%d)", d.kind, 1-i), `Warning: ./lost\+found: File exists`)
	}
	for i, d := range kinds {
		m.Check(fmt.Sprintf("cmp /big /%s/big; umount /dev/ra%dg", d.kind, i), "")
		m.Fsck(fmt.Sprintf("/dev/rra%dg", i))
	}

	// Several files, and mt's ways between them.
	m.Check("for f in one two three; do echo $f >/dev/nrtms0; done; t='mt -f /dev/nrtms0'; r='dd if=/dev/nrtms0'", "")
	m.Check("($t rew; $t fsf 2; $r; $t bsf 2; $t bsr; $r; $t rew; $r; $r) 2>/dev/null", "three\ntwo\none\ntwo")
	m.Check("$t offline", "")
	operate(t, m, "ATTACH TQ0 tu81.tap")
	m.Send("\r")
	m.Expect(expect.Prompt)
	m.Check("dd if=/dev/rtms0 2>/dev/null; echo x | dd of=/dev/rtms0", "one.*unit write protected.*")
	m.Quit()
	for _, d := range kinds {
		if h.Run("fs", "cat", "-p", "g", d.kind, "/big") != h.Read("big") {
			t.Errorf("the copy on the %s differs", d.kind)
		}
	}
}

func TestNetBSDUsesTheDrivesThat43BSDDoesNotKnow(t *testing.T) {
	system := guesttest.Need(t, "VAX11_GUESTS", "netbsd.dsk")
	if !guesttest.Soaking() {
		t.Skip("it is slow, and runs only with VAX11_SOAK")
	}
	t.Parallel()
	h := guesttest.NewHome(t)
	h.Run("disk", "create", "ra92.vhd", "--type", "ra92")
	h.Run("disk", "create", "large.dsk", "--type", "ra:5G")
	m := h.Start("boot", system, "--scratch", "--dz", "off", "--disk", "ra92.vhd", "--disk", "large.dsk",
		"--disk", h.Write("cd.iso", string(devicetest.Noise(9, 1<<20))), "--tape", "a.tap,rw,type=tk50")
	m.Answer("login: ", "root\r")
	checkFound(t, m, "drive 1: RA92", "drive 2: RA82", "drive 3: RRD40", "drive 0: TK50")
	for _, step := range [][2]string{
		{"mkdir /1 /2; for n in 1 2; do newfs -I -i 1000000 /dev/rra${n}c >/dev/null; mount /dev/ra${n}c /$n; done", "(?s)size 2940951 sectors.*size 10485760 sectors"},
		{"cd='dd if=/dev/rracd0c bs=32k count=32'; $cd of=/1/cd; umount /1", "size 2048 sectors"},
		{"dump 0f /dev/rmt0 /dev/rra1c; cd /2; restore rf /dev/rmt0; $cd | cmp - cd && echo the' same'", "the same"},
		{"cd /; umount /2; fsck_ffs -F -fn /dev/rra2c && echo it is' sound'", "it is sound"},
	} {
		m.Answer("# $", step[0]+"\r")
		m.Expect(step[1])
	}
}

func TestTMSCPAndAnRD53SurviveSnapshotsInMidTransfer(t *testing.T) {
	t.Parallel()
	copyThroughSnapshots(t, "rd53", "rra0c", "tu81", "rtms0")
}

func TestDumpGoesOnToASecondReel(t *testing.T) {
	t.Parallel()
	for kind, device := range map[string]string{"te16": "/dev/rmt8", "ts11": "/dev/rts0", "tu81": "/dev/ltms0"} {
		if kind == "ts11" && !guesttest.Soaking() {
			continue
		}
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			h, unit := guesttest.NewHome(t), map[string]string{"te16": "TU0", "ts11": "TS0", "tu81": "TQ0"}[kind]
			disk := guesttest.BSDDisk(t)
			h.Run("fs", "put", disk, h.Write("big", string(devicetest.Noise(8, 1<<20))), "/usr/big")
			m := h.Start("boot", disk, "--single", "--dz", "off", "--tape", "1.tap,rw,length=60,type="+kind)
			m.TakeShell()
			m.Check("mknod /dev/rts0 c 16 8; mknod /dev/ltms0 c 38 0; mknod /dev/tty c 2 0; mount /usr", "")

			m.Escape()
			m.Console("SAVE a.snap") // which keeps the reel's length
			m.Send("QUIT\r")
			m.Wait()
			m = h.Start("boot", "a.snap", "--dz", "off")
			m.Send("\r")
			m.Expect(expect.Prompt)

			// A record of 16 KB takes 10.84 inches at 1600 bpi, so the 67th passes the marker.
			m.Check("dd if=/dev/rhp0a of="+device+" bs=16k count=200", ".*write: .*")
			if got := h.Run("tape", "ls", h.Write("copy.tap", h.Read("1.tap"))); !regexp.MustCompile(`\n0 +67 +16384 `).MatchString(got) {
				t.Fatal(got)
			}
			m.Check("cd /usr; sync", "")

			m.Send("dump 0sf 55 " + device + " /dev/rhp0g\r")
			m.Expect(`new tape mounted and ready`)
			operate(t, m, "ATTACH "+unit+" 2.tap,rw,length=60")
			m.Send("yes\r")
			m.Expect("(?s)on 2 tape.*IS DONE.*" + expect.Prompt)
			operate(t, m, "ATTACH "+unit+" 1.tap")
			m.Send("rm big; restore rf " + device + "\r")
			m.Expect("Mount tape volume 2")
			operate(t, m, "ATTACH "+unit+" 2.tap")
			m.Send("\r")
			m.Expect(expect.Prompt)
			m.Quit()
			if h.Run("fs", "cat", disk, "/usr/big") != h.Read("big") {
				t.Errorf("the file did not come back:\n%s", m.Transcript())
			}
		})
	}
}

func TestATMSCPTapeBootsAndInstalls(t *testing.T) {
	t.Parallel()
	h := guesttest.NewHome(t)
	prepareInstallation(t, h)
	h.Run("disk", "create", "that.vhd", "--type", "ra81")
	m := h.Start("boot", "dist.tap,type=tk50", "--dz", "off", "--disk", "miniroot,type=ra81", "--disk", "that.vhd")
	m.Answer(`Boot\W*: `, "ra(0,0)vmunix\r")
	m.Answer(`root device\? `, "ra0\r")
	m.TakeShell()
	m.Shell("cd /dev; sh MAKEDEV ra1; mknod tms0 c 38 12; cd /")
	m.Check("disk=ra1 type=ra81 tape=tms xtr", ".*317 files.*Root filesystem extracted.*")
	m.Quit()
	m = h.Start("boot", "that.vhd", "--single", "--dz", "off")
	m.TakeShell()
	m.Fsck("/dev/rra0a")
}

func TestAVHDStaysOneThroughASnapshot(t *testing.T) {
	t.Parallel()
	h := guesttest.NewHome(t)
	h.Run("disk", "convert", guesttest.BSDDisk(t), "bsd.vhd")
	h.Run("fs", "put", "bsd.vhd", h.Write("note", "before\n"), "/note")
	m := h.Start("boot", "bsd.vhd", "--single", "--dz", "off")
	m.TakeShell()
	operate(t, m, "SAVE a.snap")
	m.Send("echo after >/note; sync\r")
	m.Expect(expect.Prompt)
	m.Quit()
	for _, spoil := range []func(){func() {}, func() { try.Do(os.Remove(h.Path("bsd.vhd"))) }} {
		spoil()
		m = h.Start("boot", "a.snap", "--force", "--dz", "off")
		m.Send("cat /note\r")
		m.Expect("before")
		m.Quit()
		if info := h.Run("disk", "info", "bsd.vhd"); !regexp.MustCompile(`(?s)RP06, by its VHD footer.*in a dynamic VHD`).MatchString(info) {
			t.Fatal(info)
		}
	}
	h.Run("disk", "convert", "bsd.vhd", "back.dsk")
	if got := h.Run("fs", "cat", "back.dsk", "/note"); got != "before\n" {
		t.Errorf("the bare copy has %q", got)
	}
	wantRefusal(t, h, "bsd.vhd: is a VHD disk", "tape", "create", "t.tap", "bsd.vhd")
}

func TestOnlyAGuessedTypeIsRemarkedOn(t *testing.T) {
	t.Parallel()
	h := guesttest.NewHome(t)
	h.Write("short.dsk", "\x00")
	h.Run("disk", "create", "whole.dsk")
	script := h.Write("quit.cmd", "QUIT\n")
	for disk, guessed := range map[string]bool{"short.dsk": true, "short.dsk,type=rp06": false, "whole.dsk": false} {
		m := h.Start("boot", "--halted", "--dz", "off", "--script", script, "--disk", disk)
		if m.Wait(); strings.Contains(m.Transcript(), "short.dsk is guessed to be an RP06") != guessed {
			t.Errorf("%s:\n%s", disk, m.Transcript())
		}
	}
}

func TestVHDsAndTMSCPTapesGoBothWaysWithOpenSIMH(t *testing.T) {
	guesttest.Need(t, "SIMH")
	t.Parallel()
	h := guesttest.NewHome(t)
	prepareInstallation(t, h)
	h.Run("fs", "get", guesttest.BSDDisk(t), "/bin/dd", "/bin/cmp", ".")
	h.Run("fs", "put", "miniroot", "dd", "cmp", "/bin")
	h.Run("disk", "create", "ours.vhd", "--type", "rd53")
	const (
		tape    = "set tq enable\nset tq tu81\nattach tq0 a.tap\nattach rq0 miniroot\nattach rq1 ours.vhd\nset rq2 rd52\nset rq3 rd52\n"
		prepare = "cd /dev; sh MAKEDEV ra1 ra2 ra3 2>/dev/null; mknod rtms0 c 38 8 2>/dev/null; cd /"
	)
	boot := func(m *guesttest.Terminal) {
		m.Answer(`Boot\W*: `, "ra(0,0)vmunix\r")
		m.Answer(`root device\? `, "ra0\r")
		m.TakeShell()
		m.Shell(prepare)
	}
	// Each copies the kernel to a partition of every disk and to the tape, and checks the other's copies.
	const targets = "for d in rra1%[1]s rra2%[1]s rra3%[1]s rtms0; do "
	put := func(m *guesttest.Terminal, partition string) {
		m.Check(fmt.Sprintf(targets, partition)+"dd if=vmunix of=/dev/$d bs=8k count=40 2>/dev/null; done", "")
	}
	check := func(m *guesttest.Terminal, partition string) {
		m.Check(fmt.Sprintf(targets, partition)+"dd if=/dev/$d bs=8k count=40 2>/dev/null | cmp - vmunix; done", `(cmp: EOF on -\s*){4}`)
	}
	peer := startPeer(t, h, tape+"attach -f rq2 vhd dynamic.vhd\nattach -fx rq3 vhd fixed.vhd", 3)
	boot(peer.Terminal)
	put(peer.Terminal, "a")
	stopPeer(peer)

	m := h.Start("boot", "dist.tap,type=te16", "--dz", "off", "--tape", "a.tap,rw,type=tu81",
		"--disk", "miniroot,type=ra81", "--disk", "ours.vhd", "--disk", "dynamic.vhd", "--disk", "fixed.vhd")
	boot(m.Terminal)
	check(m.Terminal, "a")
	put(m.Terminal, "g")
	m.Quit()

	peer = startPeer(t, h, tape+"attach rq2 dynamic.vhd\nattach rq3 fixed.vhd", 3)
	boot(peer.Terminal)
	check(peer.Terminal, "g")
}
