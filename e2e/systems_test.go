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

	"github.com/vax11/vax11/internal/guesttest"
)

// standInMedia returns a media folder with the real 4.3BSD files, and a
// usr.tar.gz of our own.
func standInMedia(t *testing.T, h *guesttest.Home) string {
	for _, name := range []string{"4.3bsd/stand.gz", "4.3bsd/miniroot.gz", "4.3bsd/rootdump.gz"} {
		data, err := os.ReadFile(guesttest.Media(t, name))
		if err != nil {
			t.Fatal(err)
		}
		h.Write(filepath.Join("media", name), string(data))
	}
	h.Write("usr/ucb/standin", "from the fourth file\n")
	h.Write("media/4.3bsd/usr.tar.gz", h.Run("tape", "extract", "usr", "-"))
	return h.Path("media")
}

func TestOneCommandFromTapeFilesToLogin(t *testing.T) {
	t.Parallel()
	h := guesttest.NewHome(t)
	media := standInMedia(t, h)
	if err := os.Remove(h.Path("media/4.3bsd/usr.tar.gz")); err != nil {
		t.Fatal(err)
	}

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
	t.Parallel()
	h := guesttest.NewHome(t)
	media := standInMedia(t, h)
	wantRefusal(t, h, "usr.tar.gz has the wrong SHA-256", "system", "install", "4.3bsd", "--media", media)
	h.Run("system", "install", "4.3bsd", "--media", media, "--no-verify")
	if got := h.Run("fs", "cat", "4.3bsd", "-p", "g", "/ucb/standin"); got != "from the fourth file\n" {
		t.Errorf("/usr/ucb/standin holds %q", got)
	}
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
	wantRefusal(t, h, "nor a system in the catalog (32v, 4.3bsd, demo)", "boot", "4.4bsd")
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
