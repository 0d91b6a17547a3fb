package host

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/vax11/vax11/debug"
	"github.com/vax11/vax11/machine"
)

// leavingLimit is how long the host is given to have the guest write out its buffers.
const leavingLimit = 30 * time.Second

// leave keeps all that the guest has written: on its disks or, failing that, in a snapshot.
func (s *session) leave() error {
	s.terminal.StopEditing()
	s.left, s.keptHostTime = true, false
	disturbance, shutDown := s.vax.Console.Debugger().Disturbance(), s.vax.HasShutDown()
	for _, p := range s.standsAt() {
		defer func() { s.warn(s.recordLeaving(p)) }()
	}
	switch {
	case !slices.ContainsFunc(s.vax.Drives(), machine.Drive.Writable), disturbance == debug.NoSystem, s.config.Scratch && (shutDown || s.job != nil):
	case shutDown:
		return errors.Join(s.recordDate(), s.dropRescued())
	case disturbance == debug.AfterHalt && !s.guest.Family().IsUNIX(): // that is how other systems shut down
	case s.config.Scratch:
		s.terminal.Notef("with --scratch, nothing that the guest wrote to its disks is kept")
	case s.exit.Now:
		s.terminal.Notef("the guest was not left to write out its buffers after QUIT/NOW")
	case disturbance == debug.AfterDeposit, disturbance == debug.AfterErrorHalt, disturbance == debug.AfterHalt:
		return s.rescue(halted, fmt.Errorf("the guest was not left to write out its buffers %s", disturbance))
	case disturbance != debug.Undisturbed:
		s.terminal.Notef("the guest was not left to write out its buffers %s", disturbance)
	default:
		ctx, cancel := context.WithTimeout(context.Background(), leavingLimit)
		defer cancel()
		if err := s.guest.Leave(ctx); err != nil {
			return s.rescue(unsynced, err)
		}
		return errors.Join(s.recordDate(), s.dropRescued())
	}
	return nil
}
