//go:build unix

package e2e

import (
	"bytes"
	"compress/flate"
	"io"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/vax11/vax11/internal/testkit/guesttest"
	"github.com/vax11/vax11/internal/testkit/try"
)

func TestEveryNameThatIsPutPassesFsck(t *testing.T) {
	t.Parallel()
	h, disk := guesttest.NewHome(t), guesttest.BSDDisk(t)
	h.Write("src/a", "a")
	h.Write("src/café.txt", "b")
	deep := strings.Repeat("/"+strings.Repeat("d", 249), 4)
	h.Run("fs", "mkdir", disk, "/usr"+deep+"/"+strings.Repeat("d", 17))
	h.Run("fs", "put", disk, "src/a", "/usr"+deep+"/"+strings.Repeat("f", 20))
	h.Run("fs", "put", disk, "src/a", "/usr/\x01 \n*\x7F")
	h.Write("links/file", "followed")
	try.Do(os.Symlink(strings.Repeat("/", 1021-len("usr/links/file"))+"usr/links/file", h.Path("links/longest")))
	h.Run("fs", "put", disk, "links", "/usr")

	before := fileDigest(t, disk)
	wantRefusal(t, h, "must be ASCII", "fs", "put", disk, "src", "/usr")
	wantRefusal(t, h, "must be ASCII", "fs", "mkdir", disk, "/usr/new/café")
	wantRefusal(t, h, "must be ASCII", "fs", "mknod", disk, "/dev/café", "c", "3", "2")
	wantRefusal(t, h, "fsck can check only", "fs", "mkdir", disk, "/usr"+deep+"/"+strings.Repeat("d", 18))
	wantRefusal(t, h, "fsck can check only", "fs", "put", disk, "src/a", "/usr"+deep+"/"+strings.Repeat("f", 21))
	if fileDigest(t, disk) != before {
		t.Error("a command that failed changed the disk")
	}

	m := h.Start("boot", disk, "--single", "--dz", "off")
	m.TakeShell()
	m.Fsck("/dev/rhp0g")
	m.Check("/etc/mount /usr; cat /usr/links/longest", "followed")
	wantRefusal(t, h, "in use", "fs", "get", "--force", guesttest.BSDDisk(t), "/etc/passwd", disk)
}

func TestGetSparesTheImageThatItReads(t *testing.T) {
	t.Parallel()
	h := guesttest.NewHome(t)
	h.Run("fs", "mkfs", "v7.dsk", "--sectors", "200")
	h.Run("fs", "put", "v7.dsk", h.Write("src/v7.dsk", "text"), "/")
	wantRefusal(t, h, "the image that is being read", "fs", "get", "--force", "v7.dsk", "/", ".")
	if got := h.Run("fs", "cat", "v7.dsk", "/v7.dsk"); got != "text" {
		t.Errorf("read %q", got)
	}
}

func TestFilesGoInAndOutOfTahoe(t *testing.T) {
	t.Parallel()
	h := guesttest.NewHome(t)
	packed := try.Get(os.ReadFile(guesttest.Media(t, "quasijarus/miniroot.Z")))
	h.Write("mini.dsk", string(try.Get(io.ReadAll(flate.NewReader(bytes.NewReader(packed[2:]))))))
	// Its super-block has 170 blocks and 12 fragments free, and 3,589 of 3,840 inodes.
	if got := h.Run("disk", "info", "mini.dsk"); !regexp.MustCompile(`\na +0 +4.3BSD-Tahoe +3072 +686 +249 `).MatchString(got) {
		t.Errorf("disk info printed\n%s", got)
	}
	writeTree(h)
	h.Run("fs", "rm", "-r", "mini.dsk", "/sys", "/usr/mdec")
	h.Run("fs", "put", "mini.dsk", "tree/many", "/")
	h.Run("fs", "put", "mini.dsk", "tree/hello.c", "/")

	m := h.Start("boot", "mini.dsk", "--single", "--dz", "off")
	m.TakeShell()
	m.Fsck("/dev/rhp0a")
	// The kernel frees and allocates in our maps.
	m.Check("rm /many/file1??; cp /many/file99 /copy; sync", "")
	m.Fsck("/dev/rhp0a")
	m.Quit()
	if h.Run("fs", "cat", "mini.dsk", "/copy") != h.Read("tree/many/file99") {
		t.Error("the guest's copy differs")
	}
}
