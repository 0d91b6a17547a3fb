package e2e

import (
	"os"
	"strings"
	"testing"

	"github.com/vax11/vax11/internal/testkit/guesttest"
	"github.com/vax11/vax11/internal/testkit/try"
)

func TestQuasijarusFromTapeFilesToLogin(t *testing.T) {
	t.Parallel()
	h := guesttest.NewHome(t)
	for _, name := range []string{"quasijarus/stand.Z", "quasijarus/miniroot.Z", "quasijarus/rootdump.Z"} {
		h.Write("media/"+name, string(try.Get(os.ReadFile(guesttest.Media(t, name)))))
	}
	// The stand-in for /usr is checked only by its length, and has lost its ending, as when it is unpacked.
	h.Write("usr/include/stdio.h", "#define EOF (-1)\n")
	h.Write("usr/include/errno.h", "#define ENOENT 2\n")
	h.Write("usr/include/sys/types.h", "typedef long off_t;\n")
	usr := h.Run("tape", "extract", "usr", "-")
	h.Write("media/quasijarus/usr.tar", usr)
	wantRefusal(t, h, "bytes, not 22056960", "system", "install", "quasijarus", "--media", "media")
	if err := os.Truncate(h.Path("media/quasijarus/usr.tar"), 2154*10240); err != nil {
		t.Fatal(err)
	}

	m := h.Start("boot", "quasijarus", "--media", "media", "--dz", "127.0.0.1:0")
	m.Expect(`checking the system's headers`)
	m.Expect(`(?s)log in as root.*vax11 attach.*QUIT`)
	for _, complaint := range []string{"SALVAGED", "not found", "No such file", "CHECK AND RESET"} {
		if strings.Contains(m.Transcript(), complaint) {
			t.Errorf("the first boot says %q:\n%s", complaint, m.Transcript())
		}
	}
	line := m.Dial()
	line.Answer(`login: `, "root\r")
	line.Answer(`# `, "echo `hostname` 1x\x7f2\r")
	line.Expect(`\nvax 12\r`)
	if err := line.Conn.Close(); err != nil {
		t.Fatal(err)
	}
	m.Send("root\r")
	m.TakeShell()
	eventually(t, m.Terminal, "who | awk '/tty0/ { n++ } END { print n+0 }'", "0")
	m.Check("echo kept >/usr/tmp/work", "")
	m.Quit()
	if got := h.Run("fs", "cat", "quasijarus", "/usr/tmp/work"); got != "kept\n" {
		t.Errorf("the guest's file holds %q", got)
	}
}
