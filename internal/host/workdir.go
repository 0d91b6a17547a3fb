package host

import (
	"context"
	"errors"
	"fmt"

	"github.com/vax11/vax11/guest/agent"
	"github.com/vax11/vax11/internal/host/transfer"
)

// A workdir takes a job's folder to the guest and back. It does nothing for a job that has none.
type workdir struct {
	folder  *transfer.Workdir
	failure error // of the fetch
}

func (g Guest) openWorkdir(ctx context.Context, dir string) (w workdir, err error) {
	if dir != "" {
		w.folder, err = g.s.copies.Open(ctx, dir)
	}
	return w, err
}

// send returns the directory for the command to run in.
func (w *workdir) send(ctx context.Context, p *agent.Process, user agent.User) (string, error) {
	if w.folder == nil {
		return "", nil
	}
	return w.folder.Send(ctx, p, user)
}

func (w *workdir) fetch(p *agent.Process) {
	if w.folder != nil {
		w.failure = w.folder.Fetch(p)
	}
}

// closeWorkdir returns what kept any of the command's changes from the host.
func (g Guest) closeWorkdir(ctx context.Context, w workdir) error {
	if w.folder == nil {
		return nil
	}
	defer w.folder.Close()
	if !w.folder.Pending() {
		return w.failure
	}
	// The job's own process has been killed, or its time after an interrupt has run out.
	if err := g.Spawn(context.WithoutCancel(ctx), w.folder.Fetch); !w.folder.Pending() {
		return err
	}
	return errors.New("the command's changes could not be brought back")
}

// RemoveCopies removes from the guest the copies of folders that commands have run in.
func (g Guest) RemoveCopies(ctx context.Context) error {
	if !g.s.copies.Any() {
		return nil
	}
	if err := g.Spawn(ctx, g.s.copies.RemoveIdle); err != nil {
		return fmt.Errorf("removing the copies of folders: %w", err)
	}
	return nil
}
