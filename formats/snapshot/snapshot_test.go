package snapshot

import (
	"bytes"
	"errors"
	"hash/crc32"
	"os"
	"testing"

	"github.com/vax11/vax11/internal/testkit/try"
)

func TestOldSectionsAreUpgraded(t *testing.T) {
	type first struct{ Kilobytes int }
	type second struct{ Bytes int }
	type third struct{ Pages int }
	upgrades := []Upgrade{
		By(func(old first) second { return second{old.Kilobytes << 10} }),
		By(func(old second) third { return third{old.Bytes / 512} }),
	}
	var saved File
	var data bytes.Buffer
	if err := errors.Join(saved.Save("a", Variable(&first{3})), saved.Save("b", Variable(&second{1024}, upgrades[0])), saved.Write(&data)); err != nil {
		t.Fatal(err)
	}
	f := try.Get(Read(&data))
	var a, b third
	if err := errors.Join(f.Restore("a", Variable(&a, upgrades...)), f.Restore("b", Variable(&b, upgrades...))); err != nil || a.Pages != 6 || b.Pages != 2 {
		t.Errorf("got %v and %v: %v", a, b, err)
	}
	try.Fails(t, f.Restore("b", Variable(&first{})), "version 2, and this program reads up to version 1")
	if err := f.Restore("c", Variable(&a)); !errors.Is(err, ErrNoSection) {
		t.Errorf("a missing section: %v", err)
	}
}

func FuzzVersion1(f *testing.F) {
	stored := try.Get(os.ReadFile("../../testdata/snapshots/seek-version1.snap"))
	f.Add(stored[headerSize : len(stored)-crc32.Size])
	f.Fuzz(func(t *testing.T, stream []byte) {
		if sections, err := splitVersion1(stream); err == nil && sections[len(sections)-1].Name != "console" {
			t.Errorf("the last section is %q", sections[len(sections)-1].Name)
		}
	})
}
