package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/vax11/vax11/internal/testkit/guesttest"
)

// The stock kernel knows four MASSBUS disks and two transports, hence two machines.
func TestEveryMassbusDriveType(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ disks, tapes []string }{
		{[]string{"rp05", "rp07", "rm03"}, []string{"te16", "tu45"}},
		{[]string{"rp06", "rm05", "rm80"}, []string{"tu77"}},
	} {
		t.Run(strings.Join(append(c.disks, c.tapes...), "+"), func(t *testing.T) {
			t.Parallel()
			useMassbusDrives(t, c.disks, c.tapes)
		})
	}
}

func useMassbusDrives(t *testing.T, disks, tapes []string) {
	h := guesttest.NewHome(t)
	args := []string{"boot", withBigFile(t, h), "--single", "--dz", "off"}
	for _, kind := range disks {
		h.Run("disk", "create", kind+".dsk", "--type", kind)
		args = append(args, "--disk", kind+".dsk")
	}
	for _, kind := range tapes {
		args = append(args, "--tape", kind+".tap,rw,type="+kind)
	}
	m := h.Start(args...)
	m.TakeShell()
	m.Check("mount /usr; cd /dev; sh MAKEDEV hp2 hp3; mknod rmt9 c 5 9; cd /", "")

	// Partition f runs to the end of each disk, but is large.
	partition := "d"
	if guesttest.Soaking() {
		partition = "f"
	}
	device := func(i int) string { return fmt.Sprint("hp", i+1, partition) }
	for i, kind := range disks {
		checkFound(t, m, fmt.Sprintf("hp%d at mba0 drive %[1]d", i+1))
		m.Check(fmt.Sprintf("newfs -n -c 8 %s %s >/dev/null; mkdir /%[2]s; mount /dev/%[1]s /%[2]s", device(i), kind), "")
	}

	// All the disks and a tape work at once.
	for i := range tapes {
		checkFound(t, m, fmt.Sprintf("tu%d at ht0 slave %[1]d", i))
		m.Check(fmt.Sprintf("sync; (for d in /r[pm]??; do cp /usr/big $d & done; dump 0f /dev/rmt%d /dev/rhp0g 2>&1 | grep 'IS DONE'; wait)", 8+i),
			`[\d\s]*DUMP: DUMP IS DONE`)
		m.Check(fmt.Sprintf("(cd /%s; rm -f big; restore rf /dev/rmt%d; rm -rf [a-ac-km-z]* lib; cmp big /usr/big)", disks[i], 8+i),
			`Warning: ./lost\+found: File exists`)
	}
	for i := range disks {
		m.Check("umount /dev/"+device(i), "")
		m.Fsck("/dev/r" + device(i))
	}
	m.Quit()

	// The kernel and the image tools agree on where the partition is only if the
	// drive has the geometry that the kernel takes it to have.
	for _, kind := range disks {
		if h.Run("fs", "cat", "-p", partition, kind+".dsk", "/big") != h.Read("big") {
			t.Errorf("the copy on the %s differs", kind)
		}
	}
}

func TestMassbusDrivesSurviveSnapshotsInMidTransfer(t *testing.T) {
	t.Parallel()
	copyThroughSnapshots(t, "rm05", "rhp1c", "te16", "rmt8")
}

// An attention interrupt from one drive, taken for the end of the other's
// transfer, has destroyed file systems on other emulators. Whether that would
// happen depends on how the two overlap, so the processor's speed, the length of
// the seeks and the size of the transfers all vary.
func TestConcurrentCopiesBetweenTwoRP06s(t *testing.T) {
	t.Parallel()
	guesttest.EachEngine(t, func(t *testing.T, engine string) { copyBetweenRP06s(t, "--engine", engine) })
	t.Run("timed", func(t *testing.T) {
		t.Parallel()
		copyBetweenRP06s(t, "--mode", "timed")
	})
}

func copyBetweenRP06s(t *testing.T, flags ...string) {
	h := guesttest.NewHome(t)
	h.Run("disk", "create", "second.dsk")
	m := h.Start(append([]string{"boot", withBigFile(t, h), "--disk", "second.dsk", "--single", "--dz", "off"}, flags...)...)
	m.TakeShell()
	m.Check("mount /usr; dd if=/usr/big of=/usr/part bs=32k count=12 2>/dev/null; mkdir /d", "")
	m.Check("newfs -n hp1a rp06 >/dev/null; newfs -n -b 4096 hp1d rp06 >/dev/null", "")
	const mount, unmount = "mount /dev/hp1a /a; mount /dev/hp1d /d", "umount /dev/hp1a; umount /dev/hp1d"
	m.Check(mount+"; cp /usr/part /a/part; cp /usr/part /d/part", "")
	sizes := []int{1000, 8192, 20000}
	if guesttest.Soaking() {
		for size := 512; size < 63<<10; size += 1024 {
			sizes = append(sizes, size)
		}
	}
	for i, size := range sizes {
		// Remounting empties the buffer cache, so that the data comes from the disks.
		m.Check(fmt.Sprintf("%s; umount /dev/hp0g; mount /usr; %s; c='dd bs=%d'", unmount, mount, size), "")
		m.Check(fmt.Sprintf("($c </usr/part >/a/%d & $c </usr/part >/d/%[1]d & $c </a/part >/usr/a%[1]d & $c </d/part >/usr/d%[1]d &"+
			" dd if=/dev/rhp%dc of=/dev/null bs=%dk skip=%d count=40; wait) >/dev/null 2>&1", i%4, i%2, 1+i%60, 300*i%2000), "")
		m.Check(fmt.Sprintf("%s; umount /dev/hp0g; mount /usr; %s", unmount, mount), "")
		m.Check(fmt.Sprintf("for f in /a/%d /d/%[1]d /usr/a%[1]d /usr/d%[1]d; do cmp /usr/part $f; done", i%4), "")
	}
	m.Check(unmount+"; umount /dev/hp0g", "")
	for _, device := range []string{"hp0a", "hp0g", "hp1a", "hp1d"} {
		m.Fsck("/dev/r" + device)
	}
}
