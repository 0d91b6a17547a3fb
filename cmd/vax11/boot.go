package main

import (
	"errors"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/vax11/vax11/internal/machine"
)

func newBootCommand() *cobra.Command {
	config := machine.NewConfig()
	cmd := &cobra.Command{
		Use:   "boot [TARGET]",
		Short: "Run a machine, with this terminal as its console",
		Long: `Run a machine, with this terminal as its console.

TARGET is a system in the catalog, a disk image, a tape image, a snapshot or a
machine's TOML file. Control-P gives the console's >>> prompt, where HELP
teaches and QUIT leaves.`,
		Example: `  vax11 boot bsd.dsk
  vax11 boot bsd.dsk --tape backup.tap,rw --mode real
  vax11 boot bsd.dsk --scratch --script test.cmd
  vax11 boot --halted --disk 32v.dsk`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx, stop := machine.UntilSignalled(cmd.Context())
			defer stop()
			if len(args) > 0 {
				if err := config.SetTarget(args[0]); err != nil {
					return err
				}
			}
			if config.Empty() {
				return errors.New("name something to boot, or give --halted")
			}
			return machine.Run(ctx, config, machine.Streams{In: os.Stdin, Out: os.Stdout, Err: os.Stderr})
		},
	}
	cmd.Flags().SortFlags = false
	cmd.Flags().AddFlagSet(config.Flags())
	config.Flags().VisitAll(func(flag *pflag.Flag) {
		if choices := machine.Choices(flag); choices != nil {
			cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag.Name, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)))
		}
	})
	return cmd
}
