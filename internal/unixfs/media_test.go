package unixfs

import (
	"bytes"
	"compress/gzip"
	"io"
	"io/fs"
	"os"
	"testing"

	"github.com/vax11/vax11/devices/drive"
	"github.com/vax11/vax11/internal/guesttest"
)

// readOnly fails the test at a write that would change anything.
type readOnly struct {
	io.ReaderAt
	t      *testing.T
	writes *int
}

func (r readOnly) WriteAt(p []byte, off int64) (int, error) {
	old := make([]byte, len(p))
	must(r.ReadAt(old, off))
	if *r.writes++; !bytes.Equal(old, p) {
		r.t.Errorf("%d bytes at %d differ from what 4.3BSD wrote", len(p), off)
	}
	return len(p), nil
}

func TestRealDisk(t *testing.T) {
	file := must(os.Open(guesttest.BSDDisk(t)))
	defer func() { check(file.Close()) }()
	var writes int
	f := must(Disk{readOnly{file, t, &writes}, []*drive.Disk{drive.RP06}}.Tree())

	// The guest's fsck says "385 files, 4180 used, 3241 free".
	if u := must(f.Usage()); u.Files != 385 || u.Free != 3241<<10 {
		t.Errorf("got %+v", u)
	}
	must(fs.Stat(f, "usr/adm/wtmp"))

	// Our maps and totals, worked out from the inodes, are the kernel's.
	check(f.root.prepare())
	for _, v := range f.mounts {
		check(v.prepare())
	}
	check(f.Flush())
	if writes < 40 {
		t.Errorf("only %d writes were compared", writes)
	}
}

func TestRealTP(t *testing.T) {
	packed := must(os.ReadFile(guesttest.Media(t, "4.3bsd/stand.gz")))
	archive := must(OpenTP(must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(packed)))))))
	for _, name := range []string{"boot", "copy", "format"} {
		// Each begins with an entry mask and sets the IPL.
		if program := must(fs.ReadFile(archive, name)); !bytes.HasPrefix(program, []byte{0, 0, 0xDA, 0x1F, 0x12}) {
			t.Errorf("%s begins % X", name, program[:8])
		}
	}
}
