package main

import (
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/vax11/vax11/internal/host/terminal"
)

func newAttachCommand() *cobra.Command {
	var client terminal.Client
	cmd := &cobra.Command{
		Use:   "attach [ADDR]",
		Short: "Be a terminal on a free DZ11 line; control-] leaves",
		Long: `Be a terminal on a free DZ11 line of a running machine. Control-] leaves.

ADDR is HOST:PORT, a port on this host, or the path of a console's socket.
The default is 127.0.0.1:2300.

Piped text is typed a line at a time, each at a prompt. The status is 1 if any
of it did not arrive.`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 1 {
				client.Addr = args[0]
			}
			client.Keyboard, client.Screen, client.Messages = os.Stdin, cmd.OutOrStdout(), cmd.ErrOrStderr()
			signal.Ignore(syscall.SIGPIPE) // so that the write fails instead
			// Caught so that the terminal is restored.
			ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT)
			defer stop()
			return terminal.Attach(ctx, client)
		},
	}
	cmd.Flags().BoolVar(&client.Raw, "raw", false, "the line is raw TCP, not telnet; piped input is sent as it is")
	return cmd
}
