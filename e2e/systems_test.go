package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/vax11/vax11/internal/testkit/guesttest"
)

// standInMedia returns a media folder with the first three files of 4.3BSD.
func standInMedia(t *testing.T, h *guesttest.Home) string {
	for _, name := range []string{"4.3bsd/stand.gz", "4.3bsd/miniroot.gz", "4.3bsd/rootdump.gz"} {
		data, err := os.ReadFile(guesttest.Media(t, name))
		if err != nil {
			t.Fatal(err)
		}
		h.Write(filepath.Join("media", name), string(data))
	}
	return h.Path("media")
}

// standInUsr adds a usr.tar.gz and a srcsys.tar.gz of our own. As in the real
// ones, the system's headers are links from the first into the second. The
// members of the first are named from the folder top, which is usr or its parent.
func standInUsr(t *testing.T, h *guesttest.Home, top string) {
	h.Write("root/usr/ucb/standin", "from the fourth file\n")
	h.Write("root/usr/include/stdio.h", "#define EOF (-1)\n")
	for link, target := range map[string]string{"sys": "/sys/h", "errno.h": "sys/errno.h", "signal.h": "sys/signal.h"} {
		if err := os.Symlink(target, h.Path("root/usr/include/"+link)); err != nil {
			t.Skip(err)
		}
	}
	h.Write("srcsys/h/types.h", "typedef long off_t;\n")
	h.Write("srcsys/h/errno.h", "#define ENOENT 2\n")
	h.Write("srcsys/h/signal.h", "#define SIGINT 2\n")
	h.Write("srcsys/sys/init_main.c", "from the fifth file\n")
	h.Write("media/4.3bsd/usr.tar.gz", h.Run("tape", "extract", top, "-"))
	h.Write("media/4.3bsd/srcsys.tar.gz", h.Run("tape", "extract", "srcsys", "-"))
}

func TestOneCommandFromTapeFilesToLogin(t *testing.T) {
	t.Parallel()
	h := guesttest.NewHome(t)
	media := standInMedia(t, h)

	// An install that is killed leaves nothing that passes for a system.
	m := h.Start("system", "install", "4.3bsd", "--media", media)
	m.Expect(`restoring the root`)
	m.Kill()
	if list := h.Run("system", "ls"); strings.Contains(list, "installed") {
		t.Errorf("after a kill:\n%s", list)
	}

	m = h.Start("boot", "--media", media, "--dz", "127.0.0.1:0")
	m.Expect(`going on without it; /usr will be nearly empty`)
	m.Expect(`(?s)log in as root.*vax11 attach.*QUIT`)
	for _, complaint := range []string{"SALVAGED", "not found", "No such file", "CHECK AND RESET"} {
		if strings.Contains(m.Transcript(), complaint) {
			t.Errorf("the first boot says %q:\n%s", complaint, m.Transcript())
		}
	}

	line := m.Dial()
	line.Answer(`login: `, "rooy\x7ft\r")
	line.Answer(`vax# `, "echo 1x\x7f2\r")
	line.Expect(`\n12\r`)
	line.Answer(`vax# `, "sh -c 'echo wai\"\"ting; cat'\r")
	line.Answer(`waiting`, "\x03")
	line.Expect(`vax# `)
	if err := line.Conn.Close(); err != nil {
		t.Fatal(err)
	}
	m.Send("root\r")
	m.TakeShell()
	eventually(t, m.Terminal, "who | grep -c tty0", "0")

	wantRefusal(t, h, "rp0.dsk: in use", "system", "reset", "4.3bsd", "--force")
	wantRefusal(t, h, "rp0.dsk: in use", "fs", "ls", "4.3bsd")
	m.Check("echo kept >/usr/tmp/work", "")
	m.Quit()
	h.Run("system", "install", "4.3bsd")
	wantRefusal(t, h, "add --force", "system", "reset", "4.3bsd")
	if got := h.Run("fs", "cat", "4.3BSD", "/usr/tmp/work"); got != "kept\n" {
		t.Errorf("the guest's file holds %q", got)
	}
}

func TestInstallReadsUsrFromTheTape(t *testing.T) {
	for _, top := range []string{"root/usr", "root"} {
		t.Run(top, func(t *testing.T) {
			t.Parallel()
			h := guesttest.NewHome(t)
			media := standInMedia(t, h)
			standInUsr(t, h, top)
			wantRefusal(t, h, "usr.tar.gz has the wrong SHA-256", "system", "install", "4.3bsd", "--media", media)
			result := h.Try("system", "install", "4.3bsd", "--media", media, "--no-verify")
			if result.Status != 0 || !strings.Contains(result.Stderr, "  checking the system's headers") {
				t.Fatalf("status %d: %s", result.Status, result.Stderr)
			}
			if got := h.Run("fs", "cat", "4.3bsd", "/usr/ucb/standin", "/sys/sys/init_main.c"); got != "from the fourth file\nfrom the fifth file\n" {
				t.Errorf("the files hold %q", got)
			}
		})
	}
}

func TestInstallFailsWithoutTheSystemHeaders(t *testing.T) {
	t.Parallel()
	h := guesttest.NewHome(t)
	media := standInMedia(t, h)
	standInUsr(t, h, "root/usr")
	h.Write("media/4.3bsd/srcsys.tar.gz", h.Run("tape", "extract", "srcsys/sys", "-"))
	wantRefusal(t, h, "find include file sys/types.h", "system", "install", "4.3bsd", "--media", media, "--no-verify")
}

func TestBareBootFallsBackToTheDemo(t *testing.T) {
	t.Parallel()
	h := guesttest.NewHome(t)
	h.Env = append(h.Env, "VAX11_MEDIA=")
	m := h.Start("boot", "--dz", "off")
	m.Expect(`stand.gz of 4.3bsd cannot be had: .* downloads are off`)
	m.Expect(`demo> `)
	m.Quit()
	wantRefusal(t, h, "cannot be had", "boot", "4.3bsd")
	wantRefusal(t, h, "nor a system in the catalog (32v, 4.3bsd, quasijarus, demo)", "boot", "4.4bsd")
}

func TestDownloadShowsProgress(t *testing.T) {
	t.Parallel()
	seen := make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		const parts, part = 10000, 1000
		w.Header().Set("Content-Length", strconv.Itoa(parts*part))
		for range parts {
			_, _ = w.Write(make([]byte, part))
			select {
			case <-seen:
			case <-r.Context().Done():
			case <-time.After(20 * time.Millisecond):
			}
		}
	}))
	t.Cleanup(server.Close)
	h := guesttest.NewHome(t)
	h.Write("data/vax11/catalog/mine.toml", fmt.Sprintf("source = %q\nmachine.disk = 'a.dsk'\n[[file]]\nname = 'tape'\n[[step]]\n", server.URL))
	h.Env = append(h.Env, "VAX11_OFFLINE=")
	m := h.Start("system", "fetch", "mine")
	m.Expect(`tape +\d+% `)
	close(seen)
	m.Expect(`cache.vax11.mine.tape`)
	if status := m.Wait(); status != 0 || len(h.Read("cache/vax11/mine/tape")) != 10_000_000 {
		t.Errorf("status %d", status)
	}
}

func TestInstall32VFromItsTape(t *testing.T) {
	t.Parallel()
	media := guesttest.Need(t, "VAX11_MEDIA")
	if _, err := os.Stat(filepath.Join(media, "32v", "file1.gz")); err != nil {
		t.Skip("VAX11_MEDIA has no 32v/file1.gz")
	}
	m := guesttest.NewHome(t).Start("boot", "32v", "--no-verify", "--dz", "127.0.0.1:0")
	m.Expect(`real mem  = 524288`)
	m.Expect(`log in as root`)
	line := m.Dial()
	line.Answer(`login: `, "root\r")
	line.Answer(`# `, "ls /usr/include/stdix\x7fo.h\r")
	line.Expect(`\n/usr/include/stdio.h\r`)
	line.Answer(`# `, "(echo wai''ting; cat)\r")
	line.Answer(`waiting`, "\x03")
	line.Expect(`# `)
	if err := line.Conn.Close(); err != nil {
		t.Fatal(err)
	}
	m.Dial().Expect(`login: `)
	m.Quit()
}
