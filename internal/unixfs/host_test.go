//go:build unix

package unixfs

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestPutAndGetKeepATree(t *testing.T) {
	source := filepath.Join(t.TempDir(), "src")
	check(os.MkdirAll(filepath.Join(source, "sub", "empty"), 0o755))
	program := filepath.Join(source, "sub", "a.out")
	check(os.WriteFile(program, []byte("program"), 0o700))
	check(os.Chtimes(program, plain.Time, plain.Time))
	check(os.Symlink("sub/a.out", filepath.Join(source, "link")))
	for _, format := range formats {
		f, dev := blank(format, 4000)
		must(f.Put([]string{source}, "/", PutOptions{}))
		check(f.Flush())
		audit(t, dev)

		out := filepath.Join(t.TempDir(), "out")
		if got := must(f.Get([]string{"/src"}, out, false)); got != (Tally{Files: 2, Directories: 3, Bytes: got.Bytes}) {
			t.Errorf("%v: copied %+v", format, got)
		}
		info := must(os.Stat(filepath.Join(out, "link")))
		if info.Mode() != 0o700 || !info.ModTime().Equal(plain.Time) || string(must(os.ReadFile(filepath.Join(out, "link")))) != "program" {
			t.Errorf("%v: got %s", format, fs.FormatFileInfo(info))
		}
		if _, err := os.Readlink(filepath.Join(out, "link")); (err == nil) != (format == FFS) {
			t.Errorf("%v: as a link: %v", format, err)
		}
		_, err := f.Get([]string{"/src/."}, out, false)
		wantError(t, err, "already exists (--force")
		must(f.Get([]string{"/src/."}, out, true))
	}
}

func TestPutKeepsAReplacedFilesOwnerAndMode(t *testing.T) {
	f, _ := blank(V7, 400)
	old := Attr{Perm: 0o4755, UID: 3, GID: 4}
	check(f.WriteFile("su", nil, old))
	source := filepath.Join(t.TempDir(), "su")
	check(os.WriteFile(source, []byte("new"), 0o600))
	must(f.Put([]string{source}, "/", PutOptions{}))
	info := must(f.Lookup("su", true))
	if old.Time = info.ModTime(); info.Attr() != old || info.Size() != 3 {
		t.Errorf("got %s", info.Long("su"))
	}

	out := t.TempDir()
	must(f.Get([]string{"su"}, out, false))
	if mode := must(os.Stat(filepath.Join(out, "su"))).Mode(); mode&fs.ModeSetuid != 0 {
		t.Errorf("the host's copy is %v", mode)
	}
}

func TestGetStaysInsideItsTarget(t *testing.T) {
	for name, spoil := range map[string]func(f *FS, d *directory, outside string){
		"a name with a slash": func(_ *FS, d *directory, _ string) { d.entries[2].name = "../../../outside/file" },
		"a link and a directory of one name": func(f *FS, d *directory, outside string) {
			check(f.Symlink(outside, "top/z", open))
			d.entries[3].name = "a"
			d.entries[2], d.entries[3] = d.entries[3], d.entries[2]
		},
		"a link already in the target": func(_ *FS, _ *directory, outside string) {
			check(os.Mkdir(filepath.Join(outside, "../in/top"), 0o777))
			check(os.Symlink(outside, filepath.Join(outside, "../in/top/a")))
		},
	} {
		for _, force := range []bool{false, true} {
			home := t.TempDir()
			in, outside := filepath.Join(home, "in"), filepath.Join(home, "outside")
			check(os.Mkdir(in, 0o777))
			check(os.Mkdir(outside, 0o777))
			f, dev := blank(FFS, 4000)
			check(f.MkdirAll("top/a", open))
			check(f.WriteFile("top/a/file", []byte("x"), plain))
			spoil(f, must(must(f.Lookup("top", true)).directory()), outside)
			check(f.Flush())

			_, err := must(Open(dev)).Get([]string{"top"}, in, force)
			if err == nil && !force {
				t.Errorf("%s: no error", name)
			}
			if got := must(os.ReadDir(outside)); len(got) > 0 {
				t.Errorf("%s: wrote %v outside", name, got)
			}
		}
	}
}

func TestLoopsAndDepthAreRefused(t *testing.T) {
	f, _ := blank(V7, 4000)
	check(f.MkdirAll("a/b", open))
	must(must(f.Lookup("a/b", true)).directory()).set("again", must(f.Lookup("a", true)).number)
	_, err := f.Get([]string{"/a"}, t.TempDir(), false)
	wantError(t, err, "a directory loops")
	wantError(t, f.RemoveAll("a"), "a directory loops")

	check(f.MkdirAll(strings.Repeat("d/", MaxDepth+2), open))
	wantError(t, f.RemoveAll("d"), "deeper than the limit of 256")
}

func TestGetLeavesHoles(t *testing.T) {
	f, _ := blank(V7, 400)
	check(f.WriteFile("core", []byte("start"), plain))
	info := must(f.Lookup("core", true))
	info.size = 10 << 20 // more than the disk
	check(f.root.writeInode(info.inode))
	out := t.TempDir()
	must(f.Get([]string{"core"}, out, false))
	if got := must(os.ReadFile(filepath.Join(out, "core"))); len(got) != 10<<20 || string(bytes.TrimRight(got, "\x00")) != "start" {
		t.Errorf("got %d bytes", len(got))
	}
}
