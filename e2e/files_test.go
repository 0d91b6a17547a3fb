//go:build unix

package e2e

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/vax11/vax11/internal/testkit/devicetest"
	"github.com/vax11/vax11/internal/testkit/guesttest"
)

// writeTree makes files of every shape that a file system has: empty,
// fragments, whole blocks and indirect ones, in a directory of many blocks.
func writeTree(h *guesttest.Home) {
	for i := range 150 {
		h.Write(fmt.Sprintf("tree/many/file%d", i), string(devicetest.Noise(byte(i), i*i)))
	}
	h.Write("tree/a/b/large", string(devicetest.Noise(1, 1<<20)))
	h.Write("tree/hello.c", `main() { printf("hello\n"); }`+"\n")
}

func wantSameTree(t *testing.T, want, got string) {
	t.Helper()
	err := fs.WalkDir(os.DirFS(want), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && fileDigest(t, want+"/"+name) != fileDigest(t, got+"/"+name) {
			t.Errorf("%s differs", name)
		}
		return err
	})
	if err != nil {
		t.Error(err)
	}
}

func TestFilesGoInAndOutOf43BSD(t *testing.T) {
	t.Parallel()
	h, disk := guesttest.NewHome(t), guesttest.BSDDisk(t)
	writeTree(h)
	h.Run("fs", "put", disk, "tree", "/usr")
	h.Run("fs", "put", disk, "tree/many", "tree/hello.c", "/tmp")
	h.Run("fs", "put", disk, "tree/many/file9", "/tmp/many/file99")
	h.Run("fs", "rm", "-r", disk, "/tmp/many/file100", "/mnt")
	h.Run("fs", "mknod", disk, "/tmp/null", "c", "3", "2")
	before := fileDigest(t, disk)
	wantRefusal(t, h, "no space left", "fs", "put", disk, "tree", "tree/a", "tree/a/b", "/")
	if fileDigest(t, disk) != before {
		t.Error("a put that failed changed the disk")
	}

	m := h.Start("boot", disk, "--single", "--dz", "off", "--tape", "tree")
	m.TakeShell()
	m.Fsck("/dev/rhp0a")
	m.Fsck("/dev/rhp0g")
	wantRefusal(t, h, "in use", "fs", "put", disk, "tree/hello.c", "/")
	m.Check("/etc/mount /usr; cd /usr; cc /tmp/hello.c && ./a.out; cat /tmp/null", "hello")
	// The kernel allocates from our maps, and its tar reads the folder.
	m.Check("cp -r tree copy; rm -r tree/many; mkdir taped; (cd taped; tar xf /dev/rmt0)", "")
	m.Check("cd /; /etc/umount /usr; sync", "")
	m.Fsck("/dev/rhp0g")
	m.Quit()
	for _, name := range []string{"copy", "taped"} {
		h.Run("fs", "get", disk, "/usr/"+name)
		wantSameTree(t, h.Path("tree"), h.Path(name))
	}
}

func TestFilesGoInAndOutOf32V(t *testing.T) {
	t.Parallel()
	h, disk := guesttest.NewHome(t), guesttest.Disk32V(t)
	writeTree(h)
	h.Run("fs", "put", disk, "tree", "/")
	m := boot32V(h, disk)
	m.Check("sum /tree/a/b/large", sum32V([]byte(h.Read("tree/a/b/large"))))
	// The kernel allocates from our free list.
	m.Check("cp /tree/a/b/large /copy", "")
	m.Check("sync", "")
	m.Quit()
	h.Run("fs", "get", disk, "/", "out")
	wantSameTree(t, h.Path("tree"), h.Path("out/tree"))
	if h.Read("out/copy") != h.Read("tree/a/b/large") {
		t.Error("the guest's copy differs")
	}
}

func TestPutOnAFullHostDiskChangesNothing(t *testing.T) {
	t.Parallel()
	h := guesttest.NewHome(t)
	writeTree(h)
	h.Run("fs", "mkfs", "v7.dsk")
	if err := os.Truncate(h.Path("v7.dsk"), 100<<10); err != nil {
		t.Fatal(err)
	}
	before := fileDigest(t, h.Path("v7.dsk"))
	cmd := exec.Command("sh", "-c", `ulimit -f 1000; exec "$0" fs put v7.dsk tree /`, guesttest.Binary(t))
	cmd.Dir, cmd.Env = h.Dir, h.Env
	if out, err := cmd.CombinedOutput(); err == nil || !strings.Contains(string(out), "v7.dsk: file too large") {
		t.Errorf("%v: %s", err, out)
	}
	if fileDigest(t, h.Path("v7.dsk")) != before {
		t.Error("the disk changed")
	}
}

func TestDiskAndTapeCommands(t *testing.T) {
	t.Parallel()
	h := guesttest.NewHome(t)
	h.Write("src/a b.c", "text")
	h.Write("raw", "12345")
	for _, c := range []struct{ command, want string }{
		{"disk create a.dsk --type RA81", `^$`},
		{"disk info a.dsk", `(?s)RA81, by its size.*no UNIX file systems`},
		{"fs mkfs new.vhd --sectors 200", `^$`},
		{"disk info new.vhd", `(?s)VHD.*V7/32V`},
		{"fs mkfs a.dsk -p h --format 4.1bsd --sectors 2000", `^$`},
		{"fs put a.dsk -p h src / --owner 7:8 --mode 4755", `^$`},
		{"fs ls -lR a.dsk -p h", `\n-rwsr-xr-x +1 +7 +8 +4 .* /src/a b.c\n$`},
		{"disk info a.dsk", `\nh +83538 +4.1BSD +1000 +\d+ +3 `},
		{"tape create t.tap raw,bs=2 src", `^$`},
		{"tape ls t.tap", `\n0 +3 +2 +6 +\n1 +1 +10240 +10240 +tar archive\n$`},
		{"tape extract t.tap --file 0 -", `^12345\x00$`},
		{"tape extract t.tap out", `^$`},
		{"tape ls out/file1", `^tar archive\n`},
	} {
		if got := h.Run(strings.Fields(c.command)...); !regexp.MustCompile(c.want).MatchString(got) {
			t.Errorf("%s printed %q", c.command, got)
		}
	}
	for command, want := range map[string]string{
		"disk create a.dsk":             "a.dsk: already exists",
		"disk create b.dsk --type rk05": "no disk type",
		"disk info t.tap":               "t.tap is a tape, not a disk image",
		"disk bogus":                    "unknown command",
		"fs ls a.dsk":                   "no UNIX file system in partition a",
		"fs ls missing.dsk":             "missing.dsk: ",
		"fs cat a.dsk -p h /src":        "/src: is a directory",
		"fs cat a.dsk -p h /none":       "/none: file does not exist",
		"fs get a.dsk -p h /src/. raw":  "already exists",
		"fs mkfs a.dsk -p h":            "--force",
		"fs put a.dsk raw":              "usage: vax11 fs put IMAGE FILE... DEST",
		"fs ls 32v":                     "32v is not installed",
		"tape create t.tap":             "t.tap: already exists",
		"tape create u.tap missing":     "missing: ",
		"tape create u.tap raw,bs=big":  "bs= takes a number",
		"tape extract t.tap out":        "file0: already exists",
		"tape extract t.tap --file 2":   "has no file 2",
		"tape ls raw":                   "not a SIMH, E11 or TPC tape image",
	} {
		wantRefusal(t, h, want, strings.Fields(command)...)
	}
}

// The miniroot was made for the geometry that the RM80 and the RA80 share.
func TestFstabSettlesAnAmbiguousDrive(t *testing.T) {
	t.Parallel()
	h, miniroot := guesttest.NewHome(t), guesttest.Media(t, "4.3bsd/miniroot.gz")
	wantRefusal(t, h, "may be an RM80 or RA80", "boot", miniroot, "--dz", "off")
	for driver, want := range map[string]string{"hp": "RM80", "ra": "RA80"} {
		h.Run("fs", "put", miniroot, h.Write("fstab", "/dev/"+driver+"0a:/:rw:1:1\n"), "/etc")
		if r := h.Try("disk", "info", miniroot); !strings.Contains(r.Stdout, " "+want+", by") || !strings.Contains(r.Stderr, "using its unpacked copy") {
			t.Errorf("with %s0a: %+v", driver, r)
		}
	}
}
