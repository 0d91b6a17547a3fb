package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/vax11/vax11/internal/testkit/devicetest"
	"github.com/vax11/vax11/internal/testkit/expect"
	"github.com/vax11/vax11/internal/testkit/guesttest"
)

// processIDs is what the shell prints as it starts jobs.
const processIDs = `[\d\n]*`

// checkFound fails unless the kernel announced each device as it booted.
func checkFound(t *testing.T, m *guesttest.Process, announcements ...string) {
	t.Helper()
	for _, line := range announcements {
		if !strings.Contains(m.Transcript(), line) {
			t.Fatalf("no %q in:\n%s", line, m.Transcript())
		}
	}
}

// withBigFile returns a 4.3BSD disk that has 3 MB of noise in /usr/big.
func withBigFile(t *testing.T, h *guesttest.Home) string {
	disk := guesttest.BSDDisk(t)
	h.Run("fs", "put", disk, h.Write("big", string(devicetest.Noise(8, 3<<20))), "/usr/big")
	return disk
}

func TestUnibusDrivesWorkBesideTheMassbus(t *testing.T) {
	t.Parallel()
	h := guesttest.NewHome(t)
	args := []string{"boot", withBigFile(t, h), "--single", "--dz", "off", "--tape", "ts11.tap,rw,type=ts11", "--tape", "te16.tap,rw"}
	// Partitions that begin well into each disk, and that it really has.
	drives := []struct{ kind, partition string }{{"ra60", "ra0d"}, {"ra80", "ra1f"}, {"ra81", "ra2f"}}
	for _, d := range drives {
		h.Run("disk", "create", d.kind+".dsk", "--type", d.kind)
		args = append(args, "--disk", d.kind+".dsk")
	}
	m := h.Start(args...)
	m.TakeShell()
	checkFound(t, m, "uda0 at uba0 csr 172150 vec 774, ipl 15", "ra0 at uda0 slave 0", "ra1 at uda0 slave 1", "ra2 at uda0 slave 2",
		"zs0 at uba0 csr 172520 vec 224, ipl 15", "ts0 at zs0 slave 0")
	m.Check("mount /usr; cd /dev; sh MAKEDEV ra1 ra2; mknod rts0 c 16 0; cd /", "")
	for _, d := range drives {
		m.Check(fmt.Sprintf("newfs -n %[2]s %[1]s >/dev/null; mkdir /%[1]s; mount /dev/%[2]s /%[1]s", d.kind, d.partition), "")
	}

	// Two adaptors, four controllers and six drives at once.
	m.Check("sync; (for d in /ra??; do cp /usr/big $d & done; tar cf /dev/rmt8 /usr/big & dump 0sf 9999 /dev/rts0 /dev/rhp0g 2>/tmp/log; wait)", processIDs)
	m.Check("grep 'IS DONE' /tmp/log", "DUMP: DUMP IS DONE")
	m.Check("mkdir /ra81/back; (cd /ra81/back; restore rf /dev/rts0 & mkdir /ra60/back; cd /ra60/back; tar xfb /dev/rmt8 20; wait)", processIDs)
	for _, d := range drives {
		m.Check("umount /dev/"+d.partition, "")
		m.Fsck("/dev/r" + d.partition)
		m.Check(fmt.Sprintf("mount /dev/%[2]s /%[1]s; cmp /usr/big /%[1]s/big", d.kind, d.partition), "")
	}
	m.Check("cmp /usr/big /ra81/back/big", "")
}

func TestUnibusMediaChangeWhileRunning(t *testing.T) {
	t.Parallel()
	h := guesttest.NewHome(t)
	h.Write("first.dsk", "first pack\n")
	h.Write("second.dsk", "second pack\n")
	h.Run("tape", "create", "reel.tap", h.Write("record", "a reel\n"))
	m := h.Start("boot", guesttest.BSDDisk(t), "--single", "--dz", "off", "--disk", "first.dsk,type=ra60", "--tape", "-,type=ts11")
	m.TakeShell()
	const readDisk = "dd if=/dev/rra0a count=1 2>/dev/null | grep pack"
	m.Check(readDisk, "first pack")
	m.Check("mknod /dev/rts0 c 16 0; cat /dev/rts0", ".*ts0: not online.*|.*I/O error")
	operateAtShell(t, m, "DETACH RA0", "ATTACH TS0 reel.tap")
	m.Check(readDisk, ".*OFFLINE")
	m.Check("dd if=/dev/rts0 2>/dev/null", "a reel")
	m.Check("echo >/dev/rts0", ".*no write ring.*")
	operateAtShell(t, m, "ATTACH RA0 second.dsk,ro,type=ra60", "INJECT DISK RA0")
	m.Check(readDisk, "(.*\n)?second pack")
	m.Check("dmesg | grep soft", "uda0: soft error, disk transfer error, unit 0.*")
	m.Check("dd if=/vmunix of=/dev/rra0a count=1", ".*ra0a: hard error.*")
}

func TestUnibusRawTransfersAtOddAddresses(t *testing.T) {
	t.Parallel()
	h, disk := guesttest.NewHome(t), guesttest.BSDDisk(t)
	// It writes from and reads to every alignment, and prints whatever differs.
	h.Run("fs", "put", disk, h.Write("odd.c", `
char out[4096], in[4096];
main(argc, argv) char **argv; {
	int n = atoi(argv[2]), at, i, fd;
	for (at = 0; at < 9; at++) {
		for (i = 0; i < 4096; i++) { out[i] = rand() >> 8; in[i] = 0; }
		fd = open(argv[1], 1); if (write(fd, out + 8 - at, n) != n) perror("write"); close(fd);
		fd = open(argv[1], 0); if (read(fd, in + at, n) != n) perror("read"); close(fd);
		for (i = 0; i < 4096; i++)
			if (in[i] != (i < at || i >= at + n ? 0 : out[i + 8 - 2*at])) { printf("%d: byte %d\n", at, i); break; }
	}
	printf("done\n");
}
`), "/odd.c")
	h.Run("disk", "create", "ra81.dsk", "--type", "ra81")
	m := h.Start("boot", disk, "--single", "--dz", "off", "--disk", "ra81.dsk", "--tape", "ts11.tap,rw,type=ts11", "--tape", "tu81.tap,rw,type=tu81")
	m.TakeShell()
	m.Check(makeTMS+"; mknod /dev/rts0 c 16 0; cc -o odd odd.c; odd /dev/rra0c 2048; odd /dev/rts0 1001; odd /dev/rtms0 1001", "done\ndone\ndone")
}

func TestUnibusDrivesSurviveSnapshotsInMidTransfer(t *testing.T) {
	t.Parallel()
	copyThroughSnapshots(t, "ra81", "rra0c", "ts11", "rts0")
}

// copyThroughSnapshots saves and resumes a guest that is busy with a raw disk and a raw tape.
func copyThroughSnapshots(t *testing.T, diskType, disk, tapeType, tape string) {
	h := guesttest.NewHome(t)
	h.Run("disk", "create", "raw.dsk", "--type", diskType)
	m := h.Start("boot", withBigFile(t, h), "--single", "--dz", "off", "--disk", "raw.dsk", "--tape", "raw.tap,rw,type="+tapeType)
	m.TakeShell()
	// Each loop spends nearly all of its guest time waiting for its drive.
	m.Check(makeTMS, "")
	m.Check(`mount /usr; mknod /dev/rts0 c 16 0; copy='dd if=/usr/big of=$d bs=32k && dd if=$d of=/usr/$n bs=32k count=96'`, "")
	m.Send(`for n in ` + disk + " " + tape + `; do (d=/dev/$n; until [ -f /stop ]; do eval $copy && cmp /usr/big /usr/$n || echo $n >>/failed; done 2>/dev/null) & done; echo go'!'` + "\r")
	m.Expect("go!")
	for range 3 {
		m.Expect(expect.Prompt)
		m.Send("od /vmunix >/dev/null; echo go'!'\r")
		m.Expect("go!")
		m.Escape()
		m.Console("SAVE/FORCE busy.snap")
		m.Send("QUIT\r")
		m.Wait()
		m = h.Start("boot", "busy.snap", "--dz", "off")
		m.Send("\r")
	}
	m.Answer(expect.Prompt, ">/stop; wait; cat /failed; cmp /usr/big /usr/"+tape+" && cmp /usr/big /usr/"+disk+" && echo all' same'\r")
	m.Expect(`/failed: No such file or directory\s+all same`)
}

func TestDiagnosticSupervisorBootsFromTheUDA50(t *testing.T) {
	t.Parallel()
	disk, h := guesttest.Need(t, "VAX11_DIAGS", "VAX_MINIMUM_DIAGS.dsk"), guesttest.NewHome(t)
	// VMB is told: a UDA50, behind TR3, at 772150, unit 0, and boot the supervisor.
	script := h.Write("boot.cmd", fmt.Sprintf("LOAD/START:200 %q\n", guesttest.Need(t, "VAX11_DIAGS", "vmb.exe"))+
		"D R0 11\nD R1 3\nD R2 3F468\nD R3 0\nD R4 0\nD R5 10\nD SP 200\nSTART 200\n")
	m := h.Start("boot", "--halted", "--script", script, "--dz", "off", "--scratch", "--disk", disk+",type=ra81")
	m.Expect("(?i)DIAGNOSTIC SUPERVISOR")
	// The supervisor's own driver then reads the disk.
	for _, line := range []string{"ATTACH DW780 SBI DW0 3 4", "ATTACH UDA50 DW0 DUA 772150 154 5 8", "ATTACH RA81 DUA DUA0", "DIR DUA0:[SYSMAINT]"} {
		m.Answer("DS> ", line+"\r")
	}
	if listing := m.Expect("DS> ").Before; !strings.Contains(listing, "EVKAB") {
		t.Fatal(m.Transcript())
	}
}

// startPeer runs Open SIMH with the machine of the usual guides, booting by
// Berkeley's /boot from its first RA81 with the given flags.
func startPeer(t *testing.T, h *guesttest.Home, drives string, flags int) *guesttest.Process {
	h.Write("peer.ini", "set noasync\nset tto 7b\nset rl disable\nset hk disable\nset ry disable\nset tq disable\n"+
		"set rq0 ra81\nset rq1 ra81\n"+drives+fmt.Sprintf("\nload -o boot 0\ndeposit r10 9\ndeposit r11 %x\nrun 2\n", flags))
	cmd := exec.Command(guesttest.Need(t, "SIMH"), "peer.ini")
	cmd.Dir = h.Dir
	return guesttest.StartCommand(t, cmd)
}

func stopPeer(p *guesttest.Process) {
	p.Shell("sync; sync; ls -l /dev") // the listing gives the writes time to end
	p.Send("\x05")
	p.Answer("sim> ", "quit\r")
	p.Wait()
}

// installOnRA81 is the installation guide's procedure, from the miniroot on ra0 to a disk on ra1.
func installOnRA81(m *guesttest.Terminal) {
	m.Answer(`Boot\W*: `, "ra(0,0)vmunix\r")
	m.Answer(`root device\? `, "ra0\r")
	m.TakeShell()
	m.Shell("cd /dev; sh MAKEDEV ra1; cd /")
	m.Check("disk=ra1 type=ra81 tape=ts xtr", ".*317 files.*Root filesystem extracted.*")
	m.Check("newfs ra1h ra81 >/dev/null; newfs ra1g ra81 >/dev/null; mount /dev/ra1a /a; cp /a/etc/fstab.ra81 /a/etc/fstab", "")
	m.Check("cd /a/dev; sh MAKEDEV dz0 ts0; cd /; umount /dev/ra1a", "")
}

// prepareInstallation makes the miniroot, the distribution tape and the boot program.
func prepareInstallation(t *testing.T, h *guesttest.Home) {
	if err := os.Rename(guesttest.Unpacked(t, "4.3bsd/miniroot.gz", "miniroot"), h.Path("miniroot")); err != nil {
		t.Fatal(err)
	}
	h.Run("tape", "create", "dist.tap", guesttest.Unpacked(t, "4.3bsd/stand.gz", "stand")+",bs=512",
		"miniroot,bs=10240", guesttest.Unpacked(t, "4.3bsd/rootdump.gz", "rootdump")+",bs=10240")
	const aoutHeader = 32
	h.Write("boot", h.Run("fs", "cat", "miniroot", "/boot")[aoutHeader:])
}

func TestInstallFromATS11OntoAnRA81(t *testing.T) {
	t.Parallel()
	h := guesttest.NewHome(t)
	prepareInstallation(t, h)
	h.Run("disk", "create", "that.dsk", "--type", "ra81")
	m := h.Start("boot", "--halted", "--script", h.Write("boot.cmd", "LOAD boot\nD R10 9\nD R11 3\nSTART 2\n"),
		"--dz", "off", "--disk", "miniroot,type=ra81", "--disk", "that.dsk", "--tape", "dist.tap")
	installOnRA81(m.Terminal)
	m.Quit()
	m = h.Start("boot", "that.dsk")
	m.Login()
	checkFound(t, m, "ra0 at uda0 slave 0")
	m.Check("df", `.*/dev/ra0a .*/dev/ra0h .*`)
}

func TestDiskAndTapesGoBothWaysWithOpenSIMH(t *testing.T) {
	guesttest.Need(t, "SIMH")
	t.Parallel()
	h := guesttest.NewHome(t)
	prepareInstallation(t, h)

	peer := startPeer(t, h, "attach rq0 miniroot\nattach rq1 that.dsk\nattach ts dist.tap", 3)
	installOnRA81(peer.Terminal)
	stopPeer(peer)
	peer = startPeer(t, h, "attach rq0 that.dsk\nattach ts there.tap", 2)
	peer.TakeShell()
	peer.Check("cd /; tar cf /dev/rmt8 bin", "")
	stopPeer(peer)

	m := h.Start("boot", "that.dsk")
	m.Login()
	checkFound(t, m, "ra0 at uda0 slave 0")
	m.Check("cp /vmunix /usr/kernel; cp /bin/csh /mnt/shell", "")
	m.Quit()
	m = multiUser(h, "that.dsk", "--tape", "there.tap")
	m.Check("cd /mnt; tar xf /dev/rmt8; diff -r bin /bin", "")
	m.Escape()
	m.Console("ATTACH TS0 here.tap,rw")
	m.Send("CONTINUE\r\r")
	m.Expect(expect.Prompt)
	m.Check("tar cf /dev/rmt8 bin shell", "")
	m.Quit()

	peer = startPeer(t, h, "attach rq0 that.dsk\nattach ts here.tap", 2)
	peer.TakeShell()
	for _, partition := range "agh" {
		peer.Fsck("/dev/rra0" + string(partition))
	}
	peer.Check("mount -a; cd /usr; tar xf /dev/rmt8; diff -r bin /bin; cmp shell /bin/csh; cmp kernel /vmunix", "")
}
