package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/vax11/vax11/internal/catalog"
	"github.com/vax11/vax11/internal/host"
)

func newBootCommand() *cobra.Command {
	config := host.NewConfig()
	var systems *catalog.Catalog
	cmd := &cobra.Command{
		Use:   "boot [TARGET]",
		Short: "Run a machine, with this terminal as its console",
		Long: `Run a machine, with this terminal as its console.

TARGET is a system in the catalog (see "vax11 system ls"), which is installed on
first use; a disk image, a tape image, a snapshot, a machine's TOML file or a
SIMH .ini file. With nothing to boot, it is 4.3bsd. Control-P gives the console's
>>> prompt, where HELP teaches and QUIT leaves.`,
		Example: `  vax11 boot 4.3bsd
  vax11 boot bsd.dsk
  vax11 boot bsd.dsk --tape backup.tap,rw --mode real
  vax11 boot bsd.dsk --scratch --script test.cmd
  vax11 boot --halted --disk 32v.dsk`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: completeTarget,
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx, stop := host.UntilSignalled(cmd.Context())
			defer stop()
			if err := setTarget(ctx, config, systems, args); err != nil {
				return err
			}
			return host.Boot(ctx, config, host.Streams{In: os.Stdin, Out: os.Stdout, Err: os.Stderr})
		},
	}
	systems = addMachineFlags(cmd, config)
	return cmd
}

func completeTarget(_ *cobra.Command, _ []string, begun string) ([]string, cobra.ShellCompDirective) {
	// Shells offer files only when nothing else is offered.
	return slices.DeleteFunc(catalog.Names(), func(name string) bool { return begun == "" || !strings.HasPrefix(name, begun) }), cobra.ShellCompDirectiveDefault
}

// addMachineFlags adds the flags that describe a machine, and returns the catalog that some of them set.
func addMachineFlags(cmd *cobra.Command, config *host.Config) *catalog.Catalog {
	cmd.Flags().SortFlags = false
	cmd.Flags().AddFlagSet(config.Flags())
	config.Flags().VisitAll(func(flag *pflag.Flag) {
		if choices := host.Choices(flag); choices != nil {
			cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag.Name, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)))
		}
	})
	return newCatalog(cmd.Flags())
}

func setTarget(ctx context.Context, config *host.Config, systems *catalog.Catalog, args []string) error {
	config.MediaFolder = systems.Media
	switch {
	case len(args) == 0 && config.Empty():
		return systems.ConfigureDefault(ctx, config)
	case len(args) == 0:
		return nil
	case catalog.Has(args[0]):
		return systems.Configure(ctx, config, args[0])
	}
	err := config.SetTarget(args[0])
	if _, missing := os.Stat(args[0]); errors.Is(err, fs.ErrNotExist) && missing != nil && !strings.ContainsAny(args[0], `/\,`) {
		err = fmt.Errorf("%w, nor a system in the catalog (%s)", err, strings.Join(catalog.Names(), ", "))
	}
	return err
}
