package unixfs

import (
	"bytes"
	"compress/gzip"
	"io"
	"io/fs"
	"os"
	"testing"

	"github.com/vax11/vax11/formats/disk"
	"github.com/vax11/vax11/internal/testkit/guesttest"
	"github.com/vax11/vax11/internal/testkit/try"
)

// readOnly fails the test at a write that would change anything.
type readOnly struct {
	io.ReaderAt
	t      *testing.T
	writes *int
}

func (r readOnly) WriteAt(p []byte, off int64) (int, error) {
	old := make([]byte, len(p))
	try.Get(r.ReadAt(old, off))
	if *r.writes++; !bytes.Equal(old, p) {
		r.t.Errorf("%d bytes at %d differ from what 4.3BSD wrote", len(p), off)
	}
	return len(p), nil
}

func TestRealDisk(t *testing.T) {
	file := try.Get(os.Open(guesttest.BSDDisk(t)))
	defer func() { try.Do(file.Close()) }()
	var writes int
	f := try.Get(Disk{readOnly{file, t, &writes}, disk.Types{disk.RP06}}.Tree())

	// The guest's fsck says "385 files, 4180 used, 3241 free".
	if u := try.Get(f.Usage()); u.Files != 385 || u.Free != 3241<<10 {
		t.Errorf("got %+v", u)
	}
	try.Get(fs.Stat(f, "usr/adm/wtmp"))

	// Our maps and totals, worked out from the inodes, are the kernel's.
	try.Do(f.root.prepareToWrite())
	for _, v := range f.mounts {
		try.Do(v.prepareToWrite())
	}
	try.Do(f.Flush())
	if writes < 40 {
		t.Errorf("only %d writes were compared", writes)
	}
}

func TestRealTP(t *testing.T) {
	packed := try.Get(os.ReadFile(guesttest.Media(t, "4.3bsd/stand.gz")))
	archive := try.Get(OpenTP(try.Get(io.ReadAll(try.Get(gzip.NewReader(bytes.NewReader(packed)))))))
	for _, name := range []string{"boot", "copy", "format"} {
		// Each begins with an entry mask and sets the IPL.
		if program := try.Get(fs.ReadFile(archive, name)); !bytes.HasPrefix(program, []byte{0, 0, 0xDA, 0x1F, 0x12}) {
			t.Errorf("%s begins % X", name, program[:8])
		}
	}
}
