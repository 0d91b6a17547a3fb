package host

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/vax11/vax11/console"
	"github.com/vax11/vax11/internal/host/image"
	"github.com/vax11/vax11/machine"
)

// leavingLimit is how long the host is given to have the guest write out its buffers.
const leavingLimit = 30 * time.Second

// leave keeps all that the guest has written: on its disks or, failing that, in a snapshot.
func (s *session) leave() error {
	s.terminal.StopEditing()
	s.left, s.keptHostTime = true, false
	disturbance, shutDown := s.vax.Console.Disturbance(), s.vax.HasShutDown()
	switch {
	case !slices.ContainsFunc(s.vax.Drives(), machine.Drive.Writable), disturbance == console.NoSystem, shutDown && s.config.Scratch:
	case shutDown:
		return s.recordDate()
	case s.config.Scratch:
		s.terminal.Notef("with --scratch, nothing that the guest wrote to its disks is kept")
	case s.exit.Now:
		s.terminal.Notef("the guest was not left to write out its buffers after QUIT/NOW")
	case disturbance == console.AfterDeposit || disturbance == console.AfterErrorHalt:
		return s.rescue(fmt.Errorf("the guest was not left to write out its buffers %s", disturbance))
	case disturbance != console.Undisturbed:
		s.terminal.Notef("the guest was not left to write out its buffers %s", disturbance)
	default:
		ctx, cancel := context.WithTimeout(context.Background(), leavingLimit)
		defer cancel()
		if err := s.guest.Leave(ctx); err != nil {
			return s.rescue(err)
		}
		return s.recordDate()
	}
	return nil
}

// rescue saves a machine whose guest still has writes in memory. The name is the
// disk's own, since a snapshot is of no use once the disk has changed.
func (s *session) rescue(why error) error {
	drives := s.vax.Drives()
	disk, _ := filepath.Abs(drives[slices.IndexFunc(drives, machine.Drive.Writable)].Label) // only for a name
	dir, err := image.DataDir()
	sum := sha256.Sum256([]byte(disk))
	file := filepath.Join(dir, "rescued", fmt.Sprintf("%x.snap", sum[:4]))
	if err == nil {
		err = os.MkdirAll(filepath.Dir(file), 0o700)
	}
	if err == nil {
		err = s.Save(file, true)
	}
	if err != nil {
		return fmt.Errorf("%w, and the machine could not be saved: %w", why, err)
	}
	s.terminal.Notef("%v, so the machine has been saved. To carry on with nothing lost, before the disk is used again: vax11 boot '%s'", why, strings.ReplaceAll(file, "'", `'\''`))
	return nil
}
