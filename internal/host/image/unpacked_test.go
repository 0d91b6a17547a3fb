package image

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/vax11/vax11/internal/testkit/try"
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
	load(t, "a/d.gz", Options{ReadOnly: true})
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
		old := u.firstReleaseWork("O")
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
	try.Do(os.Remove(try.Get(unpackedCopy("d.gz", false, Options{}))))
	u.use("d.gz", "-", "B")
}

// look expects to find some work without doing any, and returns the messages.
func (u downloads) look(path, want string) (heard string) {
	u.t.Helper()
	d := try.Get(OpenDisk(path, Options{ReadOnly: true, Notify: func(s string) { heard += s }}))
	if got := read(d, 0, 1); string(got) != want {
		u.t.Errorf("%s holds %q, want %q", path, got, want)
	}
	try.Do(d.Close())
	return heard
}

// moveFar does what mv does between file systems: the file keeps only its time.
// The old inode is kept as "inodes/" + to, so that a test can bring it back.
func (u downloads) moveFar(from, to string) {
	when := try.Get(os.Stat(from)).ModTime()
	u.fetch(to)
	try.Do(os.Chtimes(to, when, when))
	try.Do(os.MkdirAll(filepath.Dir("inodes/"+to), 0o777))
	try.Do(os.Rename(from, "inodes/"+to))
}

func TestAStrongerClaimWinsOverAnEarlierHeir(t *testing.T) {
	for _, newcomer := range []string{"b/other.gz", "b/d.gz", "a/d.gz"} {
		for _, moved := range []string{"far/d.gz", "far/renamed.gz"} {
			u := newDownloads(t, "a/d.gz")
			u.use("a/d.gz", "-", "A")
			u.moveFar("a/d.gz", moved)
			u.fetch(newcomer)
			u.use(newcomer, "A", "N")
			u.use(moved, "A", "M")
			u.use(newcomer, "N", "N")
		}
	}
}

func TestReadingInheritsNothing(t *testing.T) {
	u := newDownloads(t, "a/d.gz")
	u.use("a/d.gz", "-", "A")
	u.fetch("far/e.gz") // this move keeps neither the time nor the name
	try.Do(os.Remove("a/d.gz"))
	u.fetch("b/d.gz")
	u.look("b/d.gz", "A")
	u.use("far/e.gz", "A", "M")
	u.use("far/e.gz", "M", "M")
}

func TestARenamedFileFindsTheFirstReleasesWork(t *testing.T) {
	for _, other := range []string{"old.gz", "new.gz", "new/d.dsk.gz"} {
		u := newDownloads(t, "renamed.gz", "old.gz")
		u.firstReleaseWork("O")
		u.fetch("new.gz")
		u.fetch("new/d.dsk.gz")
		u.look(other, "O")
		u.look("renamed.gz", "O")
		u.use(other, "O", "N")
		u.use("renamed.gz", "O", "R")
	}
}

func TestStartingAfreshNamesOrphanedWork(t *testing.T) {
	u := newDownloads(t, "a/d.gz", "b/d.gz", "c/d.gz")
	u.use("a/d.gz", "-", "A")
	work := try.Get(unpackedCopy("a/d.gz", false, Options{}))
	if heard := u.look("b/d.gz", "-"); strings.Contains(heard, work) {
		t.Errorf("while the owner is there, heard %q", heard)
	}
	try.Do(os.Remove("a/d.gz"))
	try.Do(os.Remove("b/d.gz")) // it did no work
	if heard := u.look("c/d.gz", "-"); !strings.Contains(heard, "moved or gone, is in "+work) {
		t.Errorf("heard %q", heard)
	}
}

func TestAFileThatComesBackKeepsItsLatestWork(t *testing.T) {
	for name, comeBack := range map[string]func(downloads){
		"with its old inode": func(downloads) {
			try.Do(os.Rename("inodes/far/d.gz", "a/d.gz"))
			try.Do(os.Remove("farther/d.gz"))
		},
		"with its time": func(u downloads) { u.moveFar("farther/d.gz", "a/d.gz") },
		"as a copy": func(u downloads) {
			u.fetch("a/d.gz")
			try.Do(os.Remove("farther/d.gz"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			u := newDownloads(t, "a/d.gz")
			u.use("a/d.gz", "-", "1")
			u.moveFar("a/d.gz", "far/d.gz")
			u.use("far/d.gz", "1", "2")
			u.moveFar("far/d.gz", "farther/d.gz")
			u.use("farther/d.gz", "2", "3")
			comeBack(u)
			u.look("a/d.gz", "3")
			u.use("a/d.gz", "3", "4")
			u.use("a/d.gz", "4", "5")
			u.moveFar("a/d.gz", "far/d.gz")
			u.use("far/d.gz", "5", "6")
		})
	}
}

// firstReleaseWork leaves an unpacked copy of d.dsk.gz under the name that the
// first release gave it, and returns its path.
func (downloads) firstReleaseWork(work string) string {
	old := filepath.Join(try.Get(DataDir()), "unpacked", "a8751873df4e-d.dsk")
	try.Do(os.MkdirAll(filepath.Dir(old), 0o777))
	try.Do(os.WriteFile(old, []byte(work), 0o666))
	time.Sleep(stampGrain)
	return old
}

func TestATouchedFileKeepsItsWork(t *testing.T) {
	u := newDownloads(t, "a/d.gz")
	u.use("a/d.gz", "-", "A")
	try.Do(os.Chtimes("a/d.gz", time.Now(), time.Now()))
	u.fetch("b/d.gz")
	u.use("b/d.gz", "-", "B")
	u.use("a/d.gz", "A", "C")
	u.use("a/d.gz", "C", "C")
}
