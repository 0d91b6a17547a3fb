package e2e

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/vax11/vax11/formats/unixfs"
	"github.com/vax11/vax11/internal/testkit/devicetest"
	"github.com/vax11/vax11/internal/testkit/expect"
	"github.com/vax11/vax11/internal/testkit/guesttest"
	"github.com/vax11/vax11/internal/testkit/try"
)

// otherUNIX is a real disk in VAX11_GUESTS, whose root has no password.
type otherUNIX struct {
	name     string
	root     string // its device
	fsck     string
	noLogin  bool // it stops at a shell
	longOnly bool // it is the same system on another drive
}

var otherUNIXes = []otherUNIX{
	{name: "v8", root: "/dev/ra00", fsck: "/etc/fsck"},
	{name: "v8-rp06", root: "/dev/rp0a", fsck: "/etc/fsck", longOnly: true},
	{name: "sys3", root: "/dev/rp0", fsck: "/etc/fsck", noLogin: true},
	{name: "4.1c", root: "/dev/rhp0a", fsck: "/etc/fsck"},
	{name: "4.1c-ra81", root: "/dev/rra0a", fsck: "/etc/fsck", longOnly: true},
	{name: "4.2bsd", root: "/dev/rra0a", fsck: "/etc/fsck", longOnly: true},
	{name: "4.2bsd-rp06", root: "/dev/rhp0a", fsck: "/etc/fsck"},
	{name: "reno", root: "/dev/rra0a", fsck: "/sbin/fsck"},
}

// cleanOtherFsck allows for the headings and the summary of every fsck from System III's on.
const cleanOtherFsck = `(\*\* [^\n]*\n|/dev/\w+[^\n]*\n|File System: [^\n]*\n|\s)*\d+ files,? \d+ (blocks|used)[^\n]*`

func TestOtherUNIXesBootByName(t *testing.T) {
	t.Parallel()
	for _, system := range otherUNIXes {
		t.Run(system.name, func(t *testing.T) {
			if system.longOnly && !guesttest.Soaking() {
				t.Skip("needs VAX11_SOAK")
			}
			t.Parallel()
			source := try.Get(os.Open(guesttest.Need(t, "VAX11_GUESTS", system.name+".dsk")))
			defer source.Close() //nolint:errcheck // only read
			content := try.Get(guesttest.ReadSparse(source))
			guesttest.EachEngine(t, func(t *testing.T, engine string) {
				if engine == "portable" && !guesttest.Soaking() {
					t.Skip("needs VAX11_SOAK")
				}
				h := guesttest.NewHome(t)
				try.Do(content.WriteFile(h.Path("that.dsk")))
				system.takesFiles(t, h, engine)
				system.keepsFiles(t, h, engine)
				system.runsCommands(t, h, engine)
			})
		})
	}
}

// rootPrompt is left as it is, since # is the erase key of the older systems and cannot be typed.
const rootPrompt = `\n[\r\x00\x7f]*# `

// checkAtRoot runs a line whose whole output must match a pattern.
func checkAtRoot(t *testing.T, m *guesttest.Process, line, pattern string) {
	t.Helper()
	m.Send(line + "\r")
	if out := expect.Reply(m.Expect(rootPrompt).Before); !regexp.MustCompile(`^(?:` + pattern + `)$`).MatchString(out) {
		t.Fatalf("%s\nprinted:\n%s", line, out)
	}
}

// takesFiles has the system's own fsck check the work of fs put.
func (u otherUNIX) takesFiles(t *testing.T, h *guesttest.Home, engine string) {
	h.Run("fs", "mkdir", "that.dsk", "/new/deep")
	h.Write("big", string(devicetest.Noise(1, 300<<10)))
	h.Run("fs", "put", "that.dsk", "big", "/new")
	h.Run("fs", "put", "that.dsk", "big", h.Write("small", "from the host\n"), "/new/deep")
	m := h.Start("boot", "that.dsk", "--engine", engine, "--single", "--scratch", "--dz", "off")
	m.Expect(rootPrompt)
	checkAtRoot(t, m, u.fsck+" -n "+u.root, cleanOtherFsck)
	checkAtRoot(t, m, "cmp /new/big /new/deep/big && cat /new/deep/small", "from the host")
	m.Quit()
}

// keepsFiles leaves with no sync, and then reads the guest's date from the file that it wrote.
func (u otherUNIX) keepsFiles(t *testing.T, h *guesttest.Home, engine string) {
	m := h.Start("boot", "that.dsk", "--engine", engine, "--dz", "off")
	if !u.noLogin {
		m.Expect("login: ")
		if strings.HasPrefix(u.name, "4.1c") { // its getty sleeps, and then drops what has been typed
			time.Sleep(2 * time.Second)
		}
		m.Send("root\r")
	}
	m.Expect(rootPrompt)
	checkAtRoot(t, m, "mkdir /made; echo from the guest >/made/kept", "")
	m.Quit()
	if strings.Contains(m.Transcript(), "RESET THE DATE") {
		t.Errorf("the kernel doubts its date:\n%s", m.Transcript())
	}
	disk := try.Get(os.Open(h.Path("that.dsk")))
	defer disk.Close() //nolint:errcheck // only read
	root := try.Get(unixfs.Open(disk))
	text, written := try.Get(fs.ReadFile(root, "made/kept")), try.Get(fs.Stat(root, "made/kept")).ModTime()
	if string(text) != "from the guest\n" || time.Since(written).Abs() > time.Minute {
		t.Errorf("the guest left %q, written at %v", text, written)
	}
}

func (u otherUNIX) runsCommands(t *testing.T, h *guesttest.Home, engine string) {
	h.Write(filepath.Join("work", "in"), "there and back\n")
	got := h.Run("run", "that.dsk", "--engine", engine, "--dir", "work", "--", "sh", "-c", "mkdir sub; cat in >sub/out; cat /made/kept")
	if back := h.Read(filepath.Join("work", "sub", "out")); got != "from the guest\n" || back != "there and back\n" {
		t.Errorf("it printed %q, and brought back %q", got, back)
	}
}
