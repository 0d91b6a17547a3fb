package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/vax11/vax11/internal/host"
)

func newExecCommand() *cobra.Command {
	job := new(host.Job)
	cmd := &cobra.Command{
		Use:   "exec NAME [flags] -- COMMAND...",
		Short: "Run one command in a running machine",
		Long: `Run one command in a running machine, with this program's input, output and status.

NAME is one that "vax11 ps" lists. COMMAND's words reach the guest as they are, so a
pipeline needs sh -c.`,
		Example: `  vax11 exec 4.3bsd -- who
  vax11 exec 4.3bsd --dir . -- make test`,
		ValidArgsFunction: completeFirstName,
		RunE: jobRunner(job, 1, func(ctx context.Context, name []string, streams host.Streams) (int, error) {
			return host.Named(name[0]).Exec(ctx, *job, streams)
		}),
	}
	addJobFlags(cmd, job)
	return cmd
}
