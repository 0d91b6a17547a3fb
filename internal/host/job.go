package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"syscall"
	"time"

	"github.com/vax11/vax11/guest/agent"
)

// Job is one command for a guest.
type Job struct {
	Args []string
	User string // root if empty
	Env  []string
	// Dir, unless it is empty, is a folder on the host that the command runs in a copy of.
	Dir string
	// Timeout, unless it is zero, is how long the command may take.
	Timeout time.Duration
}

// The statuses that are not the command's own. They are those of timeout(1) and the shell.
const (
	StatusTimedOut      = 124
	StatusFailed        = 125
	StatusCannotExecute = 126
	StatusNotFound      = 127
	statusInterrupted   = 130
)

// Run runs a job, and returns the status to exit with. An error is to be shown beside it.
// The end of ctx interrupts the command.
func (g Guest) Run(ctx context.Context, job Job, streams Streams) (status int, err error) {
	timedOut := fmt.Errorf("%s: timed out after %v", job.Args[0], job.Timeout)
	limited, cancel := ctx, context.CancelFunc(func() {})
	if job.Timeout > 0 {
		limited, cancel = context.WithTimeoutCause(ctx, job.Timeout, timedOut)
	}
	defer cancel()
	work, err := g.openWorkdir(ctx, job.Dir)
	if err != nil {
		return StatusFailed, err
	}
	defer func() {
		if failure := g.closeWorkdir(ctx, work); failure != nil {
			status, err = StatusFailed, errors.Join(err, failure)
		}
	}()
	cutShort := false
	err = g.Spawn(limited, func(p *agent.Process) error {
		if err := g.correctDate(limited, p); err != nil {
			return err
		}
		user, err := p.LookupUser(cmp.Or(job.User, "root"))
		if err != nil {
			return err
		}
		command := agent.Command{Args: job.Args, User: user, Env: job.Env, Stdin: streams.In, Stdout: streams.Out, Stderr: streams.Err}
		if command.Dir, err = work.send(limited, p, user); err != nil {
			return err
		}
		defer work.fetch(p)
		status, err = p.Run(limited, command)
		cutShort = limited.Err() != nil
		return err
	})
	_, notStarted := errors.AsType[*agent.ExecError](err)
	switch cutShort = cutShort || err != nil && limited.Err() != nil; {
	case cutShort && ctx.Err() == nil:
		return StatusTimedOut, timedOut
	case cutShort && err != nil:
		return statusInterrupted, nil
	case notStarted && errors.Is(err, fs.ErrNotExist):
		return StatusNotFound, err
	case notStarted:
		return StatusCannotExecute, err
	case err != nil && !isBrokenPipe(err):
		return StatusFailed, err
	}
	return status, nil
}

// isBrokenPipe reports whether the reader of a command's output has gone. The
// command has then had its own SIGPIPE.
func isBrokenPipe(err error) bool {
	return errors.Is(err, syscall.EPIPE) || errors.Is(err, io.ErrClosedPipe)
}

// correctDate brings up to date a guest that has been resumed from the cache.
func (g Guest) correctDate(ctx context.Context, p *agent.Process) error {
	if s := g.s; s.config.cached {
		var date time.Time
		err := g.onMachine(ctx, func() error {
			battery, last := s.battery()
			date = s.startingDate(s.guest.Family(), battery, last)
			return nil
		})
		return cmp.Or(err, p.SetDate(date))
	}
	return nil
}
