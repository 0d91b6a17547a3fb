//go:build unix

package e2e

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/vax11/vax11/internal/testkit/devicetest"
	"github.com/vax11/vax11/internal/testkit/guesttest"
	"github.com/vax11/vax11/internal/testkit/try"
)

// sharedMachine is a running 4.3BSD named "vax".
type sharedMachine struct {
	*guesttest.Home
	t    *testing.T
	disk string
}

func startShared(t *testing.T) sharedMachine {
	disk := guesttest.BSDDisk(t)
	m := sharedMachine{homeWithMachines(t), t, disk}
	m.Run("start", disk, "--name", "vax", "--dz", "off")
	return m
}

func execIn(dir, script string, flags ...string) []string {
	return slices.Concat([]string{"exec", "vax", "--dir", dir}, flags, []string{"--", "sh", "-c", script})
}

// prints runs a script in a folder, which must succeed.
func (m sharedMachine) prints(dir, script, want string, flags ...string) {
	m.t.Helper()
	wantOutcome(m.t, m.Try(execIn(dir, script, flags...)...), 0, want, "^$")
}

// during runs a script in a folder, and calls meanwhile once it has started.
func (m sharedMachine) during(dir, script string, meanwhile func()) (status int, output string) {
	p := m.StartPiped(execIn(dir, "echo started; read line; "+script)...)
	p.Expect("started")
	meanwhile()
	p.Send("go\n")
	return p.Wait(), p.Transcript()
}

// wantTree checks all that is in a folder. A folder holds "/", and a symbolic link "-> " and its target.
func wantTree(t *testing.T, dir string, want map[string]string) {
	t.Helper()
	got := map[string]string{}
	try.Do(fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		switch path := filepath.Join(dir, name); {
		case err != nil || name == ".":
		case entry.IsDir():
			got[name] = "/"
		case entry.Type() == fs.ModeSymlink:
			got[name] = "-> " + try.Get(os.Readlink(path))
		case entry.Type().IsRegular():
			got[name] = string(try.Get(os.ReadFile(path)))
		}
		return err
	}))
	if !maps.Equal(got, want) {
		t.Errorf("%s holds\n%.60q, want\n%.60q", dir, got, want)
	}
}

func TestAFolderGoesInAndItsChangesComeBack(t *testing.T) {
	t.Parallel()
	m := startShared(t)
	noise, odd := string(devicetest.Noise(4, 300_000)), "p/-a b\n$(x)'"
	for name, text := range map[string]string{
		"p/noise": noise, odd: "odd\n", "p/kept": "k", "p/same": "aaa", "p/sub/gone": "g", "p/.git/HEAD": "ref", "p/\u00e9~": "backup",
		"p/.vax11ignore": "# a comment\r\n*.pdf\r\n/build/\r\n", "p/sub/\u00e9.pdf": "pdf", "p/build/x": "x",
	} {
		m.Write(name, text)
	}
	long := time.Date(1999, 1, 2, 3, 4, 5, 0, time.UTC)
	try.Do(os.Chtimes(m.Path("p/kept"), long, long))
	try.Do(os.Chmod(m.Path("p/same"), 0o664))
	try.Do(os.Symlink("noise", m.Path("p/link")))
	try.Do(syscall.Mkfifo(m.Path("p/fifo"), 0o644))
	m.prints("p", "cat ./-*; ls -A . sub | grep -v '^[-$]'; ls -l kept | grep -c 1999", "odd\n.:\nkept\nlink\nnoise\nsame\nsub\n\nsub:\ngone\n1\n")

	const script = "mkdir new new/empty .git; echo evil >.git/HEAD; cp link new/copy; echo -n bbb >same; chmod +x same; ln -s /etc/passwd abs; rm kept; exit 3"
	wantOutcome(t, m.Try(execIn("p", script)...), 3, "", "^$")
	wantTree(t, m.Path("p/new"), map[string]string{"empty": "/", "copy": noise})
	mode, target := try.Get(os.Stat(m.Path("p/same"))).Mode(), try.Get(os.Readlink(m.Path("p/abs")))
	if got := fmt.Sprint(m.Read("p/same"), m.Read("p/kept"), m.Read("p/.git/HEAD"), target, mode); got != "bbbkref/etc/passwd-rwxrwxr-x" {
		t.Errorf("got %s", got)
	}

	// Only what has changed moves, even if its size and time are as they were.
	inodes := m.Run(execIn("p", "ls -i noise new/copy")...)
	before := try.Get(os.Stat(m.Path("p/noise")))
	m.Write("p/kept", "K")
	try.Do(os.Chtimes(m.Path("p/kept"), long, long))
	try.Do(os.RemoveAll(m.Path("p/sub")))
	m.Run("exec", "vax", "--", "sh", "-c", "cd /usr/tmp/vax11.dir1; echo >stray; echo spoilt >same")
	m.prints("p", "cat kept same; test ! -d sub -a ! -f stray && ls -i noise new/copy", "Kbbb"+inodes)
	if !os.SameFile(before, try.Get(os.Stat(m.Path("p/noise")))) {
		t.Error("a file that had not changed came back")
	}

	m.Write("u/sub/f", "1\n")
	m.prints("u", "echo 2 >>sub/f; echo $USER >sub/who", "", "--user", "daemon")
	wantOutcome(t, m.Try(execIn("u", "echo so far >log; trap '' 2; while :; do :; done", "--timeout", "1s")...), 124, "", "timed out")
	p := m.StartPiped(execIn("u", "echo partly >half; echo started; exec cat")...)
	p.Expect("started")
	signalling(syscall.SIGINT)(p)
	p.Wait()
	wantTree(t, m.Path("u"), map[string]string{"sub": "/", "sub/f": "1\n2\n", "sub/who": "daemon\n", "log": "so far\n", "half": "partly\n"})

	for i := range 7 {
		m.prints(filepath.Dir(m.Write(fmt.Sprint(i, "/f"), "")), "true", "")
	}
	if copies := strings.Fields(m.Run("exec", "vax", "--", "ls", "/usr/tmp")); len(copies) > 4 {
		t.Errorf("copies pile up: %q", copies)
	}
	m.Run("stop", "vax")
	if left := m.Run("run", m.disk, "--", "ls", "/usr/tmp"); left != "" {
		t.Errorf("stop left %q", left)
	}
}

func TestAFolderLosesNothing(t *testing.T) {
	t.Parallel()
	m := startShared(t)
	for _, name := range []string{"both", "host", "removed", "file", "dir/f", "swapped/f"} {
		m.Write("p/"+name, "old\n")
	}
	outside := filepath.Dir(m.Write("outside/f", "outside\n"))
	try.Do(os.Symlink(outside, m.Path("p/out")))
	try.Do(os.Symlink(outside+"/f", m.Path("p/outfile")))
	const script = `rm -r out outfile file dir; mkdir out file; touch host
		for f in both removed new dir outfile out/f file/f swapped/f; do echo guest >$f; done`
	status, output := m.during("p", script, func() {
		for _, name := range []string{"both", "host", "new"} {
			m.Write("p/"+name, "new\n")
		}
		try.Do(os.Remove(m.Path("p/removed")))
		try.Do(os.RemoveAll(m.Path("p/swapped")))
		try.Do(os.Symlink("../outside", m.Path("p/swapped")))
	})
	if status != 125 || !strings.Contains(output, `both" has changed on the host meanwhile, so the guest's version is "both.from-vax"`) {
		t.Errorf("status %d:\n%s", status, output)
	}
	const guest = "guest\n"
	wantTree(t, outside, map[string]string{"f": "outside\n"})
	wantTree(t, m.Path("p"), map[string]string{
		"both": "new\n", "both.from-vax": guest, "host": "new\n", "new": "new\n", "new.from-vax": guest, "removed.from-vax": guest,
		"file": "old\n", "file.from-vax": "/", "file.from-vax/f": guest, "dir": "/", "dir/f": "old\n", "dir.from-vax": guest,
		"out": "-> " + outside, "out.from-vax": "/", "out.from-vax/f": guest, "outfile": guest,
		"swapped": "-> ../outside", "swapped.from-vax": "/", "swapped.from-vax/f": guest,
	})
	m.prints("p", "cat both host dir/f", "new\nnew\nold\n")

	m.Write("two/f", "")
	if status, output := m.during("two", "echo 1 >first; ls", func() { m.prints("two", "echo 2 >second", "") }); status != 0 || strings.Contains(output, "second") {
		t.Errorf("status %d:\n%s", status, output)
	}
	wantTree(t, m.Path("two"), map[string]string{"f": "", "first": "1\n", "second": "2\n"})

	m.Write("name/caf\u00e9.c", "")
	try.Do(os.Truncate(m.Write("large/file", ""), 200<<20))
	try.Do(os.Truncate(m.Write("huge/file", ""), 5<<30))
	for dir, why := range map[string]string{"name": "caf\u00e9.c.*ASCII", "large": "large/file.*no space", "huge": "huge/file.*2 GB", "none": "none.*no such file", "two/f": "not a directory"} {
		wantOutcome(t, m.Try(execIn(dir, "echo ran")...), 125, "", why)
	}
	m.prints("two", "cat first", "1\n")
}

func TestMakeSeesEveryEditInAFolder(t *testing.T) {
	t.Parallel()
	m := startShared(t)
	m.Write("p/Makefile", "last: middle\n\t@cp middle last; cat last\nmiddle: first\n\t@cp first middle\n")
	modified := func(name string) time.Time { return try.Get(os.Stat(m.Path("p/" + name))).ModTime() }
	for _, way := range [][]string{{"exec", "vax"}, {"run", guesttest.BSDDisk(t)}, {"run", guesttest.BSDDisk(t), "--date", "2001-02-03T00:00:00Z"}} {
		for i := range 3 {
			args, text := append(way, "--dir", "p", "--", "make"), fmt.Sprintln(i)
			if m.Write("p/first", text); i > 0 && !modified("first").After(modified("last")) {
				t.Errorf("%s: an edit is no newer than what came back", way)
			}
			wantOutcome(t, m.Try(args...), 0, text, "^$")
			if modified("first").After(modified("middle")) || modified("middle").After(modified("last")) {
				t.Errorf("%s: what came back is out of date on the host", way)
			}
			if i == 1 {
				wantOutcome(t, m.Try(args...), 0, "`last' is up to date.\n", "^$")
			}
		}
	}
	m.Write("p/first", "before\n")
	m.during("p", "make", func() {
		m.Write("p/first", "meanwhile\n")
		time.Sleep(1200 * time.Millisecond) // so that the build is in a later second than the edit
	})
	if got := m.Read("p/last"); got != "before\n" {
		t.Errorf("the build gave %q", got)
	}
	m.prints("p", "make", "meanwhile\n")
}

func TestAFolderWithTheSystemsDiskInIt(t *testing.T) {
	t.Parallel()
	disk := guesttest.BSDDisk(t)
	h := guesttest.NewHome(t)
	h.Write("p/f", "")
	try.Do(os.Rename(disk, h.Path("p/bsd.dsk")))
	wantOutcome(t, h.Try("run", "p/bsd.dsk", "--single", "--dir", "p", "--", "sh", "-c", "ls; pwd"), 0, "f\n/tmp/vax11.dir1\n", "^$")
}

func TestCopyingTrees(t *testing.T) {
	t.Parallel()
	m := startShared(t)
	noise := string(devicetest.Noise(5, 1<<20))
	m.Write("tree/sub/noise", noise)
	m.Write("tree/a b", "one\n")
	try.Do(os.Symlink("sub/noise", m.Path("tree/link")))
	tree := map[string]string{"sub": "/", "sub/noise": noise, "a b": "one\n", "link": "-> sub/noise"}
	m.Run("cp", "tree", "vax:/tmp")
	m.Run("cp", "tree", "vax:tmp/renamed")
	m.Run("cp", "vax:/tmp/renamed", "back")
	m.Run("cp", "vax:/tmp/tree", "back")
	wantTree(t, m.Path("back/tree"), tree)
	try.Do(os.RemoveAll(m.Path("back/tree")))
	wantTree(t, m.Path("back"), tree)

	// A replaced file keeps its owner and mode, and make sees that it is new.
	m.Run("exec", "vax", "--", "sh", "-c", `cd /tmp; echo 1 >src; chown daemon src; chmod 4711 src; echo 'obj: src; @cp src obj' >Makefile; make`)
	m.Run("cp", m.Write("src", "2\n"), "vax:/tmp")
	wantOutcome(t, m.Try("exec", "vax", "--", "sh", "-c", "cd /tmp; make; make; cat obj; ls -l src | grep -c '^-rws--x--x.*daemon'"), 0, "`obj' is up to date.\n2\n1\n", "^$")

	outside := filepath.Dir(m.Write("outside/noise", "safe"))
	try.Do(os.RemoveAll(m.Path("back/sub")))
	try.Do(os.Symlink(outside, m.Path("back/sub")))
	try.Do(os.Truncate(m.Write("large", ""), 20<<20))
	m.Write("bad/a", "")
	m.Write("bad/\u00e9", "")
	for why, args := range map[string][]string{
		"not a directory": {"vax:/tmp/tree/.", "back"}, "in use": {"vax:/tmp/src", m.disk}, "no such file": {"vax:/nonesuch", "."},
		"only files": {"vax:/dev/null", "."}, "no space": {"large", "vax:/tmp/src"}, "ASCII": {"bad", "vax:/tmp"},
	} {
		wantOutcome(t, m.Try(append([]string{"cp"}, args...)...), 1, "", why)
	}
	wantTree(t, outside, map[string]string{"noise": "safe"})
	wantOutcome(t, m.Try("exec", "vax", "--", "sh", "-c", "cd /tmp; cat src; ls -A"), 0, "2\nMakefile\nobj\nrenamed\nsrc\ntree\n", "^$")
}

func TestAFolderIn32V(t *testing.T) {
	t.Parallel()
	h, disk := homeWithMachines(t), guesttest.Disk32V(t)
	h.Run("start", disk, "--name", "old", "--dz", "off")
	h.Write("p/a/b/fourteen-bytes", "deep\n")
	h.Write("p/.fourteen-bytes.swp", "")
	h.Write("p/show.c", `main(c, v) char **v; { char b[99]; int n = read(open(v[1], 0), b, 99); write(creat("a/b/../seen", 0644), b, n); exit(n < 0); }`)
	h.Run("exec", "old", "--dir", "p", "--", "cc", "show.c")
	h.Run("exec", "old", "--dir", "p", "--", "./a.out", "a/b/fourteen-bytes")
	wantTree(t, h.Path("p/a"), map[string]string{"b": "/", "b/fourteen-bytes": "deep\n", "seen": "deep\n"})
	h.Run("cp", "p/a", "old:/src")
	h.Run("cp", h.Write("seen", "replaced\n"), "old:/src/a")
	h.Run("cp", "old:/src/a", "back")
	wantTree(t, h.Path("back"), map[string]string{"b": "/", "b/fourteen-bytes": "deep\n", "seen": "replaced\n"})
	try.Do(os.RemoveAll(h.Path("p/a")))
	wantOutcome(t, h.Try("exec", "old", "--dir", "p", "--", "./a.out", "a/seen"), 1, "", "^$")
	h.Write("p/fifteen-bytes.c", "")
	wantOutcome(t, h.Try("exec", "old", "--dir", "p", "--", "./a.out"), 125, "", "fifteen-bytes.c.*at most 14 bytes")
	h.Run("stop", "old")
	if left := h.Run("fs", "ls", disk, "/tmp"); strings.Contains(left, "vax11") {
		t.Errorf("stop left %q", left)
	}
}

func TestGuideToDeveloping(t *testing.T) {
	t.Parallel()
	guesttest.Media(t, "4.3bsd/stand.gz")
	followGuide(t, homeWithMachines(t), "developing.md")
}

func TestGuideToCI(t *testing.T) {
	t.Parallel()
	guesttest.Media(t, "4.3bsd/stand.gz")
	followGuide(t, homeWithMachines(t), "ci.md")
}

func TestChangesComeBackFromAFolderThatWasGivenAway(t *testing.T) {
	t.Parallel()
	h := guesttest.NewHome(t)
	h.Write("p/f", "")
	h.Run("run", guesttest.BSDDisk(t), "--dir", "p", "--", "sh", "-c", "echo made >new; chown daemon . new")
	wantTree(t, h.Path("p"), map[string]string{"f": "", "new": "made\n"})
}

// Each command tries the lock of a large file, to see whether it is in a drive.
func TestAFileThatIsLockedForAMomentIsNotLeftOut(t *testing.T) {
	t.Parallel()
	h := guesttest.NewHome(t)
	large := try.Get(os.Open(h.Write("p/large", strings.Repeat("text\n", 60_000))))
	defer large.Close() //nolint:errcheck // only locked
	disk, done := guesttest.BSDDisk(t), make(chan struct{})
	var locking sync.WaitGroup
	locking.Go(func() {
		for {
			for _, how := range []int{syscall.LOCK_EX, syscall.LOCK_UN} {
				try.Do(syscall.Flock(int(large.Fd()), how))
				select {
				case <-done:
					return
				case <-time.After(5 * time.Millisecond):
				}
			}
		}
	})
	defer locking.Wait()
	defer close(done)
	for range 8 {
		wantOutcome(t, h.Try("run", disk, "--dir", "p", "--", "ls"), 0, "large\n", "^$")
	}
}
