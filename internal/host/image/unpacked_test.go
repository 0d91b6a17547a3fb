package image

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/vax11/vax11/internal/try"
)

// downloads is a user with copies of one compressed disk, whose first byte is
// their work. It is "-" until they do some.
type downloads struct{ t *testing.T }

// packedDisk is "-" from gzip -n.
const packedDisk = "\x1f\x8b\x08\x00\x00\x00\x00\x00\x00\x03\xd3\x05\x00\xf8\xb3\xdd\x97\x01\x00\x00\x00"

func newDownloads(t *testing.T, paths ...string) downloads {
	t.Setenv("XDG_DATA_HOME", t.TempDir())
	t.Chdir(t.TempDir())
	d := downloads{t}
	for _, path := range paths {
		d.fetch(path)
	}
	return d
}

func (downloads) fetch(path string) {
	try.Do(os.MkdirAll(filepath.Dir(path), 0o777))
	try.Do(os.WriteFile(path+".new", []byte(packedDisk), 0o666))
	try.Do(os.Rename(path+".new", path))
	time.Sleep(stampGrain)
}

// use expects to find some work, and does more.
func (u downloads) use(path, want, work string) {
	u.t.Helper()
	d := try.Get(OpenDisk(path, Options{}))
	if got := read(d, 0, 1); string(got) != want {
		u.t.Errorf("%s holds %q, want %q", path, got, want)
	}
	try.Get(d.WriteAt([]byte(work), 0))
	try.Do(d.Close())
	time.Sleep(stampGrain)
}

func TestEachCompressedFileHasItsOwnWork(t *testing.T) {
	u := newDownloads(t, "a/d.gz", "b/d.gz", "c/d.gz")
	u.use("a/d.gz", "-", "A")
	u.use("b/d.gz", "-", "B")
	disk(t, "a/d.gz", Options{ReadOnly: true})
	try.Fails(t, CheckOutput("a/d.gz"), "in use")
	u.use("b/d.gz", "B", "B")
}

func TestWorkFollowsAMovedFile(t *testing.T) {
	u := newDownloads(t, "a/d.gz", "b/d.gz", "c/d.gz")
	u.use("a/d.gz", "-", "A")
	u.use("b/d.gz", "-", "B")

	// They change places, and then one goes away before a third is first used.
	for _, move := range [][2]string{{"a/d.gz", "x"}, {"b/d.gz", "a/d.gz"}, {"x", "b/d.gz"}} {
		try.Do(os.Rename(move[0], move[1]))
	}
	u.use("a/d.gz", "B", "B")
	u.use("b/d.gz", "A", "A")
	try.Do(os.Rename("b/d.gz", "renamed"))
	u.use("c/d.gz", "-", "C")
	u.use("renamed", "A", "A")

	// A new download under the old name of a renamed file is a new disk.
	try.Do(os.Rename("renamed", "old.gz"))
	u.fetch("renamed")
	u.use("renamed", "-", "N")
	u.use("old.gz", "A", "A")

	// A move to another file system is a copy, and then a deletion.
	u.fetch("far/d.gz")
	try.Do(os.Remove("c/d.gz"))
	u.use("far/d.gz", "C", "F")
	u.fetch("later/d.gz")
	u.use("later/d.gz", "-", "L")

	// A file that is downloaded again over itself keeps its work.
	u.fetch("far/d.gz")
	u.use("far/d.gz", "F", "F")
}

func TestAWrongGuessLosesNoWork(t *testing.T) {
	for _, newcomer := range []string{"a/d.gz", "b/d.gz"} {
		u := newDownloads(t, "a/d.gz")
		u.use("a/d.gz", "-", "A")
		try.Do(os.Rename("a/d.gz", "moved.gz"))
		u.fetch(newcomer)
		u.use(newcomer, "A", "N")
		u.use("moved.gz", "A", "M")
		u.use(newcomer, "N", "N")
	}
}

func TestWorkFromBeforeOwnersWereRecordedIsFound(t *testing.T) {
	for _, first := range []string{"a/d.dsk.gz", "renamed.gz"} {
		u := newDownloads(t, first, "b/d.dsk.gz")
		// This is the name that the first release gave it.
		old := filepath.Join(try.Get(DataDir()), "unpacked", "a8751873df4e-d.dsk")
		try.Do(os.MkdirAll(filepath.Dir(old), 0o777))
		try.Do(os.WriteFile(old, []byte("O"), 0o666))
		time.Sleep(stampGrain)

		u.use(first, "O", "A")
		u.use("b/d.dsk.gz", "O", "B") // it too had that work
		u.fetch("c/d.dsk.gz")
		u.use("c/d.dsk.gz", "-", "C")
		u.use(first, "A", "A")
		if !bytes.Equal(try.Get(os.ReadFile(old)), []byte("O")) {
			t.Error("the old copy changed")
		}
	}
}

func TestDeletingTheCopyStartsAfresh(t *testing.T) {
	u := newDownloads(t, "d.gz")
	u.use("d.gz", "-", "A")
	try.Do(os.Remove(try.Get(unpackedCopy("d.gz", Options{}))))
	u.use("d.gz", "-", "B")
}
