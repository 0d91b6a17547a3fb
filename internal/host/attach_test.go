package host

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/vax11/vax11/internal/host/pace"
	"github.com/vax11/vax11/internal/testkit/try"
)

func TestScratchWritesOutlastTheirDrive(t *testing.T) {
	disk := filepath.Join(t.TempDir(), "d.dsk")
	try.Do(os.WriteFile(disk, []byte("-"), 0o666))
	m := &session{config: *parsed(t, "--halted", "--scratch", "--dz", "off", "--disk", disk+",type=rp06"), pace: pace.New()}
	try.Do(m.build())
	defer func() { try.Do(m.close()) }()
	try.Get(m.drives()[0].Disk.WriteAt([]byte("W"), 0))
	for i, step := range []func() error{
		func() error { return m.Attach("RP0", disk+",ro") },
		func() error { try.Do(m.Detach("RP0")); return m.Attach("RP0", disk) },
	} {
		try.Do(step())
		got := []byte{0}
		if try.Get(m.drives()[0].Disk.ReadAt(got, 0)); got[0] != 'W' {
			t.Errorf("after step %d the disk holds %q", i, got)
		}
	}
}
