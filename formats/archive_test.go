package formats

import (
	"encoding/binary"
	"testing"
)

func TestDumpsAreRecognised(t *testing.T) {
	// These are the fields of struct spcl up to c_magic, as each system's compiler lays them out.
	type vax struct {
		Type, Date, Previous, Volume, Record int32
		Inode, _                             uint16
		Magic                                int32
	}
	type pdp11 struct {
		Type           int16
		Date, Previous int32
		Volume         int16
		Record         int32
		Inode, Magic   uint16
	}
	for name, c := range map[string]struct {
		header any
		want   string
	}{
		"32V, System III and 4.1BSD": {vax{Type: 1, Volume: 1, Magic: 60011}, "dump"},
		"V8, 4 KB":                   {vax{Type: 1, Volume: 1, Magic: 60101}, "dump"},
		"4.2BSD":                     {vax{Type: 1, Volume: 1, Magic: 60012}, "dump"},
		"V7":                         {pdp11{Type: 1, Volume: 1, Magic: 60011}, "dump"},
		"the inode's place":          {vax{Type: 1, Volume: 1, Inode: 60011}, ""},
	} {
		head := make([]byte, 1024)
		if _, err := binary.Encode(head, binary.LittleEndian, c.header); err != nil {
			t.Fatal(err)
		}
		if got := ArchiveKind(head); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
