package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strconv"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/vax11/vax11/internal/host"
	"github.com/vax11/vax11/internal/host/control"
	"github.com/vax11/vax11/internal/host/terminal"
)

func newAttachCommand() *cobra.Command {
	var client terminal.Client
	cmd := &cobra.Command{
		Use:   "attach [NAME|ADDR]",
		Short: "Be a terminal on a free DZ11 line; control-] leaves",
		Long: `Be a terminal on a free DZ11 line of a running machine. Control-] leaves.

NAME is one that "vax11 ps" lists, and with --console this is its console terminal.
ADDR is HOST:PORT, a port on this host, or the path of a console's socket.
The default is 127.0.0.1:2300.

Piped text is typed a line at a time, each at a prompt. The status is 1 if any
of it did not arrive.`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: completeFirstName,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 1 {
				client.Addr = args[0]
			}
			client.Keyboard, client.Screen, client.Messages = os.Stdin, cmd.OutOrStdout(), cmd.ErrOrStderr()
			signal.Ignore(syscall.SIGPIPE) // so that the write fails instead
			// Caught so that the terminal is restored.
			ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT)
			defer stop()
			if err := callByName(ctx, &client); err != nil {
				return err
			}
			return terminal.Attach(ctx, client)
		},
	}
	cmd.Flags().BoolVar(&client.Raw, "raw", false, "the line is raw TCP, not telnet; piped input is sent as it is")
	cmd.Flags().BoolVar(&client.Console, "console", false, "be the console terminal of the machine NAME")
	return cmd
}

// callByName connects the client, if its address is a machine's name.
func callByName(ctx context.Context, client *terminal.Client) (err error) {
	machine := host.Named(client.Addr)
	_, notPort := strconv.Atoi(client.Addr)
	switch {
	case client.Console && client.Addr == "":
		return errors.New("--console needs a machine's name")
	case terminal.IsSocket(client.Addr):
		return nil
	case !client.Console && (control.CheckName(client.Addr) != nil || notPort == nil && !machine.Running()):
		return nil
	case !client.Console && !machine.Running():
		return fmt.Errorf("%q is not HOST:PORT, a port, or the path of a console's socket, and no machine has that name", client.Addr)
	case client.Raw:
		return errors.New("--raw is for a line's address, and not a machine's name")
	}
	client.Conn, err = machine.Terminal(ctx, client.Console)
	return err
}
