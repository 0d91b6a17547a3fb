package image

import "errors"

// CheckOutput refuses to have a file written over while any vax11 has it in a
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
