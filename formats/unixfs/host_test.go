//go:build unix

package unixfs

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/vax11/vax11/internal/testkit/try"
)

func TestPutAndGetKeepATree(t *testing.T) {
	source := filepath.Join(t.TempDir(), "src")
	try.Do(os.MkdirAll(filepath.Join(source, "sub", "empty"), 0o755))
	program := filepath.Join(source, "sub", "a.out")
	try.Do(os.WriteFile(program, []byte("program"), 0o700))
	try.Do(os.Chtimes(program, plain.Time, plain.Time))
	try.Do(os.Symlink("sub/a.out", filepath.Join(source, "link")))
	for _, format := range formats {
		f, dev := blank(format, 4000)
		try.Do(Put(f, []string{source}, "/"))
		try.Do(f.Mknod("src/null", false, 3, 2, plain))
		try.Do(f.Flush())
		audit(t, dev)

		out := filepath.Join(t.TempDir(), "out")
		if got := try.Get(Get(f, []string{"/src"}, out, keep)); got != 1 {
			t.Errorf("%v: skipped %d files", format, got)
		}
		try.Get(os.ReadDir(filepath.Join(out, "sub", "empty")))
		info := try.Get(os.Stat(filepath.Join(out, "link")))
		if info.Mode() != 0o700 || !info.ModTime().Equal(plain.Time) || string(try.Get(os.ReadFile(filepath.Join(out, "link")))) != "program" {
			t.Errorf("%v: got %s", format, fs.FormatFileInfo(info))
		}
		if _, err := os.Readlink(filepath.Join(out, "link")); (err == nil) != (format == FFS) {
			t.Errorf("%v: as a link: %v", format, err)
		}
		_, err := Get(f, []string{"/src/."}, out, keep)
		try.Fails(t, err, "already exists")
		try.Get(Get(f, []string{"/src/."}, out, force))
	}
}

func TestPutKeepsAReplacedFilesOwnerAndMode(t *testing.T) {
	f, _ := blank(V7, 400)
	old := Attr{Perm: 0o4755, UID: 3, GID: 4}
	try.Do(f.WriteFile("su", nil, old))
	source := filepath.Join(t.TempDir(), "su")
	try.Do(os.WriteFile(source, []byte("new"), 0o600))
	try.Do(Put(f, []string{source}, "/"))
	info := try.Get(f.Lookup("su", true))
	if old.Time = info.ModTime(); info.Attr() != old || info.Size() != 3 {
		t.Errorf("got %s", info.Long("su"))
	}

	out := t.TempDir()
	try.Get(Get(f, []string{"su"}, out, keep))
	if mode := try.Get(os.Stat(filepath.Join(out, "su"))).Mode(); mode&fs.ModeSetuid != 0 {
		t.Errorf("the host's copy is %v", mode)
	}
}

func TestGetStaysInsideItsTarget(t *testing.T) {
	for name, spoil := range map[string]func(f *FS, d *directory, outside string){
		"a name with a slash": func(_ *FS, d *directory, _ string) { d.entries[2].name = "../../../outside/file" },
		"a link and a directory of one name": func(f *FS, d *directory, outside string) {
			try.Do(f.Symlink(outside, "top/z", open))
			d.entries[3].name = "a"
			d.entries[2], d.entries[3] = d.entries[3], d.entries[2]
		},
		"a link already in the target": func(_ *FS, _ *directory, outside string) {
			try.Do(os.Mkdir(filepath.Join(outside, "../in/top"), 0o777))
			try.Do(os.Symlink(outside, filepath.Join(outside, "../in/top/a")))
		},
	} {
		for forced, mayReplace := range map[bool]func(string) error{false: keep, true: force} {
			home := t.TempDir()
			in, outside := filepath.Join(home, "in"), filepath.Join(home, "outside")
			try.Do(os.Mkdir(in, 0o777))
			try.Do(os.Mkdir(outside, 0o777))
			f, dev := blank(FFS, 4000)
			try.Do(f.MkdirAll("top/a", open))
			try.Do(f.WriteFile("top/a/file", []byte("x"), plain))
			spoil(f, try.Get(try.Get(f.Lookup("top", true)).directory()), outside)
			try.Do(f.Flush())

			_, err := Get(try.Get(Open(dev)), []string{"top"}, in, mayReplace)
			if err == nil && !forced {
				t.Errorf("%s: no error", name)
			}
			if got := try.Get(os.ReadDir(outside)); len(got) > 0 {
				t.Errorf("%s: wrote %v outside", name, got)
			}
		}
	}
}

func TestLoopsAndDepthAreRefused(t *testing.T) {
	f, _ := blank(V7, 4000)
	try.Do(f.MkdirAll("a/b", open))
	try.Get(try.Get(f.Lookup("a/b", true)).directory()).set("again", try.Get(f.Lookup("a", true)).number)
	_, err := Get(f, []string{"/a"}, t.TempDir(), keep)
	try.Fails(t, err, "a directory loops")
	try.Fails(t, f.RemoveAll("a"), "a directory loops")

	try.Do(f.MkdirAll(strings.Repeat("d/", MaxDepth+2), open))
	try.Fails(t, f.RemoveAll("d"), "deeper than the limit of 256")
}

func TestGetLeavesHoles(t *testing.T) {
	f, _ := blank(V7, 400)
	try.Do(f.WriteFile("core", []byte("start"), plain))
	info := try.Get(f.Lookup("core", true))
	info.size = 10 << 20 // more than the disk
	try.Do(f.root.writeInode(info.inode))
	out := t.TempDir()
	try.Get(Get(f, []string{"core"}, out, keep))
	if got := try.Get(os.ReadFile(filepath.Join(out, "core"))); len(got) != 10<<20 || string(bytes.TrimRight(got, "\x00")) != "start" {
		t.Errorf("got %d bytes", len(got))
	}
}
