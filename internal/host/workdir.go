package host

import (
	"context"
	"errors"
	"time"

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

// removeCopies runs the machine, which is about to be left, for as long as it takes
// to remove the copies of folders. Any that stay, as they do if the processor is
// halted, are removed by the next command that has a folder.
func (s *session) removeCopies() {
	const limit = 10 * time.Second
	exit := s.exit
	if !s.copies.Any() || s.config.Scratch || exit.Now || !s.vax.Console.Running() || s.vax.Console.Busy() {
		return
	}
	ctx, stop := context.WithTimeout(context.Background(), limit)
	defer stop()
	go func() {
		_ = Guest{s}.Spawn(ctx, s.copies.RemoveIdle)
		stop()
		s.wake()
	}()
	for s.exit = nil; ctx.Err() == nil && s.exit == nil; s.slice(s.pace.Slice()) {
		s.vax.Poll()
		s.answerCalls()
	}
	s.exit = exit
}
