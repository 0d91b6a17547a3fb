package agent

import (
	"testing"

	"github.com/vax11/vax11/guest"
)

// The mkdir of 4.1cBSD and 4.2BSD writes 24 bytes, whose second entry claims the rest of 512.
func TestADirectoryMayEndBeforeItsLastEntry(t *testing.T) {
	inode, name, length := dialectOf(guest.Family{Microseconds: true}).decodeEntry([]byte("\x02\x00\x00\x00\xF4\x01\x02\x00..\x00\x00"))
	if inode != 2 || name != ".." || length != 12 {
		t.Errorf("got inode %d, %q and %d bytes", inode, name, length)
	}
}
