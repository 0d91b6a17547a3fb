package image

import (
	"errors"
	"fmt"
	"os"

	"github.com/vax11/vax11/formats"
)

// CheckOutput refuses to let a file be overwritten while any vax11 has it in a
// drive. A file that does not exist passes. The error names the file.
func CheckOutput(path string) error {
	// Opening a pipe to try its lock could hang, and no drive can hold one.
	if checkFile(path) != nil {
		return nil
	}
	lock, err := Hold(path)
	if err == nil {
		return lock.Close()
	}
	if errors.Is(err, ErrInUse) {
		return err
	}
	return nil // writing it will say what is wrong
}

// CheckNotImage refuses to let output of another kind replace a disk or tape image.
func CheckNotImage(path string) error {
	info, err := os.Stat(path)
	if err != nil || info.Mode().IsRegular() && info.Size() == 0 {
		return nil
	}
	found, err := examine(path)
	switch {
	case err != nil && !errors.Is(err, formats.ErrContainer):
		return nil // writing it will say what is wrong
	case !found.Image && info.Mode().IsRegular():
		return nil
	case found.Kind != formats.KindTape:
		found.Kind = formats.KindDisk
	}
	return fmt.Errorf("%s is a %v, which is left as it is", path, found.Kind)
}

// SameFile reports whether two paths lead to one file that exists.
func SameFile(a, b string) bool {
	first, _ := os.Stat(a)
	second, _ := os.Stat(b)
	return os.SameFile(first, second)
}
