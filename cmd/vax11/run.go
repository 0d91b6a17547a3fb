package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/vax11/vax11/internal/catalog"
	"github.com/vax11/vax11/internal/host"
)

func newRunCommand() *cobra.Command {
	config, job := host.NewConfig(), new(host.Job)
	var systems *catalog.Catalog
	cmd := &cobra.Command{
		Use:   "run [TARGET] [flags] -- COMMAND...",
		Short: "Run one command, in a machine that is then thrown away",
		Long: `Run one command in a UNIX guest, with this program's input, output and status.

TARGET and the machine's flags are those of "vax11 boot". No disk is changed, and
any number can run at once. COMMAND's words reach the guest as they are, so a
pipeline needs sh -c.`,
		Example: `  vax11 run 4.3bsd -- date
  vax11 run 4.3bsd --dir . -- make test
  vax11 run bsd.dsk -- sh -c 'ls /etc | grep rc'`,
		RunE: jobRunner(job, 0, func(ctx context.Context, target []string, streams host.Streams) (int, error) {
			config.Scratch = true // a SIMH file is read with that in mind
			if err := setTarget(ctx, config, systems, target); err != nil {
				return host.StatusFailed, err
			}
			return host.RunOnce(ctx, config, *job, streams)
		}),
	}
	addJobFlags(cmd, job)
	systems = addMachineFlags(cmd, config)
	cmd.Flag("name").Hidden = true // nothing else can reach this machine
	return cmd
}

// jobInput is standard input. It keeps a failure to read, which a command would take for the end.
type jobInput struct{ failure atomic.Pointer[error] }

func (in *jobInput) Read(p []byte) (int, error) {
	n, err := os.Stdin.Read(p)
	if err != nil && err != io.EOF && !errors.Is(err, syscall.EBADF) { // nohup leaves it unreadable on purpose
		in.failure.Store(&err)
	}
	return n, err
}

// addJobFlags adds the flags that run and exec share.
func addJobFlags(cmd *cobra.Command, job *host.Job) {
	f := cmd.Flags()
	f.Func("dir", "run it in a copy of the folder `DIR`, and bring back the files that it makes or changes", func(dir string) (err error) {
		if dir == "" {
			return errors.New("name a folder")
		}
		job.Dir, err = filepath.Abs(dir) // a running machine has a current folder of its own
		return err
	})
	f.StringVar(&job.User, "user", "root", "the `NAME` of the guest's user that it runs as")
	f.Func("env", "set `NAME=VALUE` in its environment; repeatable", func(setting string) error {
		if strings.Index(setting, "=") < 1 {
			return errors.New("write it as NAME=VALUE")
		}
		job.Env = append(job.Env, setting)
		return nil
	})
	f.DurationVar(&job.Timeout, "timeout", 0, "end it after this `DURATION`, such as 90s, with status 124")
	cmd.SetFlagErrorFunc(func(_ *cobra.Command, err error) error { return exitError{host.StatusFailed, err} })
}

// jobRunner divides a command line at "--". Before it comes one word, which can be left out if least is 0.
func jobRunner(job *host.Job, least int, run func(context.Context, []string, host.Streams) (int, error)) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		dash := cmd.ArgsLenAtDash()
		if dash < least || dash > 1 || dash == len(args) {
			return exitError{host.StatusFailed, fmt.Errorf("usage: %s", cmd.UseLine())}
		}
		if job.Timeout < 0 {
			return exitError{host.StatusFailed, errors.New("--timeout cannot be negative")}
		}
		job.Args = args[dash:]
		ctx, stop := host.UntilSignalled(cmd.Context())
		defer stop()
		var input jobInput
		if status, err := run(ctx, args[:dash], host.Streams{In: &input, Out: os.Stdout, Err: os.Stderr}); status != 0 {
			return exitError{status, err}
		} else if err := input.failure.Load(); err != nil {
			return exitError{host.StatusFailed, *err}
		}
		return nil
	}
}
