package e2e

import (
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/vax11/vax11/internal/testkit/guesttest"
	"github.com/vax11/vax11/internal/testkit/try"
)

// The disk has / and /usr in partitions a and e of an RA81, and root has no password.
func TestNetBSD(t *testing.T) {
	t.Parallel()
	file := try.Get(os.Open(guesttest.Need(t, "VAX11_GUESTS", "netbsd.dsk")))
	disk := try.Get(guesttest.ReadSparse(file))
	try.Do(file.Close())
	guesttest.EachEngine(t, func(t *testing.T, engine string) {
		if engine == "portable" && !guesttest.Soaking() {
			t.Skip("needs VAX11_SOAK=1")
		}
		h := guesttest.NewHome(t)
		try.Do(disk.WriteFile(h.Path("netbsd.dsk")))
		h.Write("work/sub/café", strings.Repeat("0123456789", 20_000))
		try.Do(os.Symlink("sub/café", h.Path("work/link")))
		h.Run("fs", "put", "netbsd.dsk", "work", "/usr")
		h.Run("fs", "rm", "netbsd.dsk", "/usr/bin/awk")

		m := h.Start("boot", "netbsd.dsk", "--engine", engine, "--dz", "off")
		m.Answer(`login: `, "root\r")
		m.TakeShell()
		before := time.Now().Unix()
		if date := try.Get(strconv.ParseInt(m.Shell("date +%s"), 10, 64)); date < before-2 || date > time.Now().Unix()+2 {
			t.Errorf("the guest's time is %d, and the host's %d", date, before)
		}
		m.Check("/sbin/sysctl -n hw.physmem; wc -c </usr/work/link", `67108864\s+200000`)
		m.Check("sync; /sbin/fsck_ffs -nf /dev/rra0e | grep -v '^[*]'", `\d+ files[^\n]*`)
		m.Escape()
		if got := m.Console("SHOW SYMBOLS"); !strings.Contains(got, "SYMBOLS FROM RA0:/netbsd, TEXT AT 80000000") {
			t.Errorf("SHOW SYMBOLS says %s", got)
		}
		m.Send("CONTINUE\r")
		m.Expect(`CONTINUE[^\n]*\n`)
		m.Check("echo kept >/usr/work/new", "")
		m.Quit()
		if got := h.Run("fs", "cat", "netbsd.dsk", "/usr/work/new"); got != "kept\n" {
			t.Errorf("the guest's file holds %q", got)
		}
	})
}
