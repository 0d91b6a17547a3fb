package host

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/vax11/vax11/internal/host/image"
	"github.com/vax11/vax11/machine"
)

// A machine whose guest still has writes in memory is saved in the data folder.
// The snapshot is named after the disk, and holds its contents like any other.

// A rescue says why a machine was saved, and ends the snapshot's name.
type rescue string

const (
	// unsynced may happen with nobody watching, so the disk is kept from other writers.
	unsynced rescue = "unsynced"
	// halted follows the operator's own DEPOSIT, or a halt that has been reported.
	halted rescue = "halted"
)

func (r rescue) file(disk string) (string, error) {
	if target, err := filepath.EvalSymlinks(disk); err == nil {
		disk = target
	}
	absolute, err := filepath.Abs(disk)
	dir, dirErr := image.DataDir()
	sum := sha256.Sum256([]byte(absolute))
	return filepath.Join(dir, "rescued", fmt.Sprintf("%x-%s.snap", sum[:4], r)), cmp.Or(err, dirErr)
}

func resumeCommand(file string) string {
	return "vax11 boot '" + strings.ReplaceAll(file, "'", `'\''`) + "'"
}

func (s *session) rescuedFile(r rescue) (string, error) {
	drives := s.vax.Drives()
	return r.file(drives[slices.IndexFunc(drives, machine.Drive.Writable)].Label)
}

func (s *session) rescue(r rescue, why error) error {
	file, err := s.rescuedFile(r)
	if err == nil {
		err = os.MkdirAll(filepath.Dir(file), 0o700)
	}
	if err == nil && s.save(file, true, withContents) != nil { // the host may be nearly full
		err = s.save(file, true, digestsOnly)
	}
	if err != nil {
		return fmt.Errorf("%w, and the machine could not be saved: %w", why, err)
	}
	s.terminal.Notef("%v, so the machine has been saved. To carry on with nothing lost: %s", why, resumeCommand(file))
	return nil
}

// dropRescued is called when the disks are up to date. If such a snapshot was resumed, it is spent.
func (s *session) dropRescued() error {
	for _, r := range []rescue{unsynced, halted} {
		if file, err := s.rescuedFile(r); err == nil && image.SameFile(file, s.config.Snapshot) {
			return os.Remove(file)
		}
	}
	return nil
}

// pending returns the snapshot that holds writes which a disk lacks, or "".
func (r rescue) pending(d *image.Disk) string {
	file, _ := r.file(d.Name()) // with no name there is no snapshot
	if info, err := os.Stat(file); err != nil || d.ModTime().After(info.ModTime()) {
		return ""
	}
	return file
}

// CheckRescued is for a disk that is about to be written. If a snapshot holds
// writes that it lacks, the user is told, or the disk is refused.
func CheckRescued(d *image.Disk, notify func(string)) error {
	if file := unsynced.pending(d); file != "" {
		return fmt.Errorf("%s lacks its guest's last writes, which are in a snapshot. Carry on with %s, or delete that file to do without them", d.Name(), resumeCommand(file))
	}
	if file := halted.pending(d); file != "" {
		notify(fmt.Sprintf("%s lacks any writes that were in memory when its guest was halted, and are in %s", d.Name(), file))
	}
	return nil
}
