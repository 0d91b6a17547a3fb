package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/vax11/vax11/internal/testkit/expect"
	"github.com/vax11/vax11/internal/testkit/guesttest"
)

// newfsRL02 is what newfs would run, if 4.3BSD's /etc/disktab had the drive.
const newfsRL02 = "mkfs /dev/r%s 15884 20 2 8192 1024 >/dev/null"

// operateAtShell is operate for a guest that is at its shell, and returns at a new prompt.
func operateAtShell(t *testing.T, m *guesttest.Process, commands ...string) {
	t.Helper()
	operate(t, m, commands...)
	m.Send("\r")
	m.Expect(expect.Prompt)
}

func TestCartridgeDrivesHoldFileSystems(t *testing.T) {
	t.Parallel()
	h := guesttest.NewHome(t)
	args := []string{"boot", guesttest.BSDDisk(t), "--single", "--dz", "off"}
	for _, kind := range []string{"rk07", "rk06", "rl02", "rl01"} {
		h.Run("disk", "create", kind+".dsk", "--type", kind)
		args = append(args, "--disk", kind+".dsk") // its size gives its type
	}
	m := h.Start(args...)
	m.TakeShell()
	checkFound(t, m, "hk0 at uba0 csr 177440 vec 210, ipl 15", "rk0 at hk0 slave 0", "rk1 at hk0 slave 1",
		"hl0 at uba0 csr 174400 vec 160, ipl 15", "rl0 at hl0 slave 0", "rl1: rl01's not supported")
	m.Check("cd /dev; sh MAKEDEV hk1; mknod tty c 2 0; cd /; mkdir /hk0g /hk1a /rl0a", "")
	m.Check("newfs -n hk0g rk07 >/dev/null; newfs -n hk1a rk06 >/dev/null; "+fmt.Sprintf(newfsRL02, "rl0a"), "(Warning.*)?")
	partitions := []string{"hk0g", "hk1a", "rl0a"}
	each := "for p in " + strings.Join(partitions, " ") + "; do "
	// With two drives at work, the RK611's driver overlaps their seeks.
	m.Check(each+"mount /dev/$p /$p; cp /vmunix /bin/csh /$p & done; wait", processIDs)
	m.Check("umount /dev/hk0g; dump 0f - /dev/rhk0g 2>/dev/null | (cd /rl0a; mkdir back; cd back; restore rf -)", "")
	m.Check("umount /dev/rl0a; dump 0f - /dev/rrl0a 2>/dev/null | (cd /hk1a; restore rf - 2>/dev/null); umount /dev/hk1a", "")
	for _, p := range partitions {
		m.Fsck("/dev/r" + p)
	}
	m.Check(each+"mount /dev/$p /$p; cmp /vmunix /$p/vmunix; done; cmp /bin/csh /hk1a/back/csh", "")
	m.Check("bad144 rk07 hk0; bad144 rk06 hk1", `(bad block information at sector (53768|27104) in /dev/rhk.c:\scartridge serial number: 780\(10\)\s?){2}`)
	m.Quit()
	for disk, partition := range map[string]string{"rk07.dsk": "g", "rk06.dsk": "a", "rl02.dsk": "a"} {
		if h.Run("fs", "cat", "--partition", partition, disk, "/csh") != h.Run("fs", "cat", args[1], "/bin/csh") {
			t.Errorf("fs reads another file from %s than the guest wrote", disk)
		}
	}
}

func TestCartridgesChangeWhileRunning(t *testing.T) {
	t.Parallel()
	h := guesttest.NewHome(t)
	m := h.Start("boot", guesttest.BSDDisk(t), "--single", "--dz", "off", "--disk", "-,type=rk07", "--disk", "-,type=rl02")
	m.TakeShell()
	for _, d := range []struct{ unit, device, empty, locked string }{
		{"HK0", "/dev/rhk0a", "rk0: not ready", "rk0: write locked"},
		{"RL0", "/dev/rrl0a", "hard error", "rl0: write protected"},
	} {
		// The flaw that is injected lies in the first sector's text.
		first, second := h.Write(d.unit+"a", "the first pack\n"), h.Write(d.unit+"b", "the second pack\n")
		read := "dd if=" + d.device + " bs=1k count=1 2>/dev/null | grep pack"
		operateAtShell(t, m, "ATTACH "+d.unit+" "+first)
		m.Check(read, "the first pack")
		operateAtShell(t, m, "INJECT DISK "+d.unit)
		m.Check(read, "(.*soft ecc.*\n)?the first pack")
		m.Check("dd if=/vmunix of="+d.device+" seek=5000 count=1", `1\+0 records in\s1\+0 records out`) // the arm is left far out
		operateAtShell(t, m, "DETACH "+d.unit)
		m.Check(read, ".*"+d.empty+".*")
		operateAtShell(t, m, "ATTACH "+d.unit+" "+second+",ro")
		m.Shell(read) // 4.3BSD takes any error of a locked RL02, the change of pack too, for a write
		m.Check(read, "the second pack")
		m.Check("dd if=/vmunix of="+d.device+" count=1", ".*"+d.locked+".*")
		if got := h.Read(d.unit + "b"); got != "the second pack\n" {
			t.Errorf("the locked pack now holds %.40q", got)
		}
	}
}

func TestCartridgeDrivesSurviveSnapshotsInMidTransfer(t *testing.T) {
	t.Parallel()
	h := guesttest.NewHome(t)
	h.Run("disk", "create", "rk.dsk", "--type", "rk07")
	h.Run("disk", "create", "rl.dsk", "--type", "rl02")
	m := h.Start("boot", guesttest.BSDDisk(t), "--single", "--dz", "off", "--disk", "rk.dsk", "--disk", "rl.dsk")
	m.TakeShell()
	// Each loop spends nearly all of its guest time waiting for its drive.
	m.Check(`dd if=/vmunix of=/data bs=32k count=8 2>/dev/null; copy='dd if=/data of=/dev/$n bs=32k && dd if=/dev/$n of=/$n bs=32k count=8'`, "")
	m.Check(`for n in rhk0a rrl0a; do (until [ -f /stop ]; do eval $copy && cmp /data /$n || echo $n >>/failed; done 2>/dev/null) & done`, processIDs)
	for range 2 {
		m.Shell("od /bin/sh >/dev/null")
		m.Escape()
		m.Console("SAVE/FORCE busy.snap")
		m.Send("QUIT\r")
		m.Wait()
		m = h.Start("boot", "busy.snap", "--dz", "off")
		m.Send("\r")
		m.Expect(expect.Prompt)
	}
	m.Check(">/stop; wait; cat /failed; cmp /data /rhk0a; cmp /data /rrl0a", "/failed: No such file or directory")
}

func TestASystemBootsFromACartridge(t *testing.T) {
	t.Parallel()
	h := guesttest.NewHome(t)
	h.Run("disk", "create", "rk07.dsk", "--type", "rk07")
	h.Run("disk", "create", "rl02.dsk", "--type", "rl02")
	m := h.Start("boot", guesttest.BSDDisk(t), "--single", "--dz", "off", "--disk", "rk07.dsk", "--disk", "rl02.dsk")
	m.TakeShell()
	m.Shell("newfs -n hk0a rk07; " + fmt.Sprintf(newfsRL02, "rl0a"))
	m.Check(`for p in hk0a rl0a; do mount /dev/$p /mnt; tar cf - boot vmunix bin/sh bin/cp etc/init | (cd /mnt; tar xpf -; mkdir dev; `+
		`mknod dev/console c 0 0); umount /dev/$p; done`, "")
	m.Quit()
	for disk, root := range map[string]string{"rk07.dsk": "rk0a", "rl02.dsk": "rl0a"} {
		m = h.Start("boot", disk, "--single", "--dz", "off")
		m.Expect("root device to " + root)
		m.Answer("# ", "cp /boot /file\r")
		m.Expect("# ")
		m.Quit()
		if h.Run("fs", "cat", disk, "/file") != h.Run("fs", "cat", disk, "/boot") {
			t.Errorf("%s has not kept the copy", disk)
		}
	}
}
