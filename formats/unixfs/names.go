package unixfs

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
)

// maxFsckPath is the longest path, from the root of its own file system, that
// 4.3BSD's fsck can hold. It gives up on a disk that has a longer one.
const maxFsckPath = 1021

func isASCII(s string) bool {
	return !strings.ContainsFunc(s, func(r rune) bool { return r > unicode.MaxASCII })
}

// checkName refuses to make a file of that kind if its name would break the
// guest. Removal is not checked, so that such a name can still be removed.
func (s slot) checkName(kind uint16) error {
	format := s.parent.volume.format
	if !format.IsFast() {
		return nil
	}
	// The kernel refuses a byte with its top bit set. To fsck it is a corrupt
	// entry, and the entries after it are lost too.
	if !isASCII(s.name) {
		return fmt.Errorf("a name in a %v file system must be ASCII", format)
	}
	most := maxFsckPath
	if kind == typeDir {
		most -= len("/..")
	}
	if s.pathLength > most {
		return fmt.Errorf("its path would have %d bytes, and the guest's fsck can check only %d", s.pathLength, most)
	}
	return nil
}

// checkTarget refuses a symbolic link that the guest could never follow.
func checkTarget(target string) error {
	switch {
	case target == "" || len(target) > maxTarget:
		return fmt.Errorf("a symbolic link holds from 1 to %d bytes", maxTarget)
	case !isASCII(target) || strings.Contains(target, "\x00"):
		return errors.New("a symbolic link must lead to an ASCII name")
	}
	return nil
}

// maxTarget is the longest symbolic link that 4.3BSD's kernel follows.
const maxTarget = maxPath - 3
