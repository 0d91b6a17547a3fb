package main

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/vax11/vax11/internal/catalog"
	"github.com/vax11/vax11/internal/host"
	"github.com/vax11/vax11/internal/host/control"
	"github.com/vax11/vax11/internal/printable"
)

// "vax11 start" runs itself again, detached, with detachedVariable set. That process writes
// its messages on standard error, and then upMark. A byte on its standard input stops it.
const (
	detachedVariable = "VAX11_DETACHED"
	upMark           = "\x00"
)

func newStartCommand() *cobra.Command {
	config := host.NewConfig()
	var systems *catalog.Catalog
	cmd := &cobra.Command{
		Use:   "start TARGET",
		Short: "Run a machine in the background",
		Long: `Run a machine in the background, and print its name once it is up.

TARGET and the flags are those of "vax11 boot". The machine runs until "vax11 stop",
or until its system is shut down. Its console and its messages go to the log that
"vax11 ps" names.`,
		Example: `  vax11 start 4.3bsd
  vax11 start bsd.dsk --name class --dz :2323,lines=32`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: completeTarget,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 && config.Empty() {
				return fmt.Errorf("usage: %s", cmd.UseLine())
			}
			ctx, stop := host.UntilSignalled(cmd.Context())
			defer stop()
			if err := setTarget(ctx, config, systems, args); err != nil {
				return err
			}
			if os.Getenv(detachedVariable) != "" {
				return runDetached(ctx, config)
			}
			if err := detach(ctx); err != nil {
				return err
			}
			_, err := fmt.Println(config.MachineName())
			return err
		},
	}
	systems = addMachineFlags(cmd, config)
	return cmd
}

func runDetached(ctx context.Context, config *host.Config) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	go func() {
		if n, _ := os.Stdin.Read(make([]byte, 1)); n > 0 {
			stop()
		}
	}()
	return host.Background(ctx, config, os.Stderr, func() { fmt.Fprint(os.Stderr, upMark) })
}

// detach starts the machine's process, and passes on its messages until it is up or has failed.
func detach(ctx context.Context) error {
	program, err := os.Executable()
	if err != nil {
		return err
	}
	child := exec.Command(program, os.Args[1:]...) //nolint:noctx // it outlives us
	child.Env, child.SysProcAttr = append(os.Environ(), detachedVariable+"=1"), control.Detached()
	stopper, inErr := child.StdinPipe()
	messages, outErr := child.StderrPipe()
	if err := cmp.Or(inErr, outErr); err != nil {
		return err
	}
	if err := child.Start(); err != nil {
		return err
	}
	keep := context.AfterFunc(ctx, func() { _, _ = io.WriteString(stopper, "\n") }) // it may have ended
	for r := bufio.NewReader(messages); ; {
		b, err := r.ReadByte()
		if err != nil {
			break
		} else if string(b) != upMark {
			_, _ = os.Stderr.Write([]byte{b}) // there is nowhere to report a failure
		} else if keep() {
			return nil
		}
	}
	if err := child.Wait(); child.ProcessState.ExitCode() != 1 {
		return fmt.Errorf("the machine stopped as it was starting: %w", cmp.Or(err, context.Cause(ctx), io.EOF))
	}
	return exitError{status: 1} // it has said why
}

func newPSCommand() *cobra.Command {
	var quiet bool
	cmd := &cobra.Command{
		Use:               "ps",
		Short:             "List your running machines",
		Long:              `List your running machines: those that "vax11 start" began, and those in a terminal.`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			machines, err := host.Machines(cmd.Context())
			if err != nil {
				return err
			}
			w := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
			if !quiet {
				fmt.Fprintln(w, "NAME\tSTATE\tPID\tUPTIME\tTARGET\tLINES\tLOG")
			}
			for _, m := range machines {
				if quiet {
					fmt.Fprintln(w, m.Name)
					continue
				}
				pid, age := "-", "-"
				if m.PID != 0 {
					pid, age = strconv.Itoa(m.PID), time.Since(m.Started).Round(time.Second).String()
				}
				fmt.Fprintf(w, "%s\t%s\t%s\t%s\t%s\t%s\t%s\n", m.Name, m.State, pid, age, cell(m.Origin), cell(m.Lines), cell(m.Log))
			}
			return w.Flush()
		},
	}
	cmd.Flags().BoolVarP(&quiet, "quiet", "q", false, "print only the names")
	return cmd
}

func cell(text string) string { return cmp.Or(printable.Text(text), "-") }

func newStopCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "stop NAME...",
		Short: "Stop a machine, as QUIT does",
		Long: `Stop a machine as QUIT does: the guest writes out its buffers, and nothing is lost.
It returns once the disks are free.`,
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: completeName,
		RunE: func(cmd *cobra.Command, names []string) (failures error) {
			for _, name := range names {
				notes, err := host.Named(name).Stop(cmd.Context())
				if err != nil {
					notes, failures = append(notes, err.Error()), exitError{status: 1}
				}
				for _, note := range notes {
					fmt.Fprintln(cmd.ErrOrStderr(), "vax11:", printable.Text(note))
				}
			}
			return failures
		},
	}
}

// completeName offers the running machines that have not been named yet.
func completeName(_ *cobra.Command, named []string, begun string) ([]string, cobra.ShellCompDirective) {
	names, _ := control.Names() // with an error there is nothing to offer
	return slices.DeleteFunc(names, func(name string) bool {
		return !strings.HasPrefix(name, begun) || slices.Contains(named, name) || !host.Named(name).Running()
	}), cobra.ShellCompDirectiveNoFileComp
}

// completeFirstName is completeName for a command that takes one name.
func completeFirstName(cmd *cobra.Command, args []string, begun string) ([]string, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return completeName(cmd, args, begun)
}
