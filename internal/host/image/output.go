package image

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/vax11/vax11/devices/drive"
	"github.com/vax11/vax11/formats/rt11"
	"github.com/vax11/vax11/formats/unixfs"
)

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

// CheckNotImage refuses to have a disk or tape image written over by output of
// another kind. A disk has no header, so it is known by its size, its trailer
// or its file system.
func CheckNotImage(path string) error {
	info, err := os.Stat(path)
	if checkFile(path) != nil || err != nil || info.Mode().IsRegular() && info.Size() == 0 {
		return nil
	}
	head, _, err := readHead(path, headSize)
	if err != nil {
		return nil // writing it will say what is wrong
	}
	_, noRoot := unixfs.Open(bytes.NewReader(head))
	kind := KindDisk
	switch {
	case isTape(path, head):
		kind = KindTape
	case noRoot != nil && info.Mode().IsRegular() && !wholeDisk(path):
		return nil
	}
	return fmt.Errorf("%s is a %v, which is left as it is", path, kind)
}

func wholeDisk(path string) bool {
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close() //nolint:errcheck // only read
	info, err := f.Stat()
	if err != nil {
		return false
	}
	h := &hostFile{file: f, size: info.Size()}
	return h.findTrailer() == nil && h.wholeDisk()
}

// wholeDisk reports whether a file has a drive's exact size, or SIMH's trailer.
func (h *hostFile) wholeDisk() bool {
	return h.trailer != nil || h.size == rt11.Size || slices.ContainsFunc(drive.Disks(), func(t *drive.Disk) bool { return t.Size() == h.size })
}
