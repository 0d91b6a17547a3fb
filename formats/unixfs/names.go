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
	return s.parent.volume.format.CheckName(s.name, s.pathLength, kind == typeDir)
}

// The longest names, in bytes.
const v7MaxName, ffsMaxName = v7EntrySize - 2, 255

func (f Format) checkLength(name string) error {
	most := v7MaxName
	if f.IsFast() {
		most = ffsMaxName
	}
	if len(name) > most {
		return fmt.Errorf("a name in a %v file system has at most %d bytes", f, most)
	}
	return nil
}

// CheckName refuses a name that a file system cannot hold. pathLength is that of the file's whole path.
func (f Format) CheckName(name string, pathLength int, isDir bool) error {
	if err := f.checkLength(name); err != nil || !f.IsFast() || f == BSD44 {
		return err
	}
	// The kernel refuses a byte with its top bit set. To fsck it is a corrupt
	// entry, and the entries after it are lost too.
	if !isASCII(name) {
		return fmt.Errorf("a name in a %v file system must be ASCII", f)
	}
	most := maxFsckPath
	if isDir {
		most -= len("/..")
	}
	if pathLength > most {
		return fmt.Errorf("its path would have %d bytes, and the guest's fsck can check only %d", pathLength, most)
	}
	return nil
}

// CheckTarget refuses a symbolic link that the guest could never follow.
func (f Format) CheckTarget(target string) error {
	switch {
	case target == "" || len(target) > maxTarget:
		return fmt.Errorf("a symbolic link holds from 1 to %d bytes", maxTarget)
	case !isASCII(target) && f != BSD44 || strings.Contains(target, "\x00"):
		return errors.New("a symbolic link must lead to an ASCII name")
	}
	return nil
}

// maxTarget is the longest symbolic link that 4.3BSD's kernel follows.
const maxTarget = maxPath - 3
