package main

import (
	"fmt"

	"github.com/muesli/mango"
	mcobra "github.com/muesli/mango-cobra"
	"github.com/muesli/roff"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

const manEnvironment = `VAX11_MEDIA names a folder of distribution files, which is searched before downloading.
VAX11_OFFLINE=1 forbids downloading.
XDG_DATA_HOME and XDG_CACHE_HOME move the data folder, which holds what guests write to, and the cache of downloads.`

func newManCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "man",
		Short:   "Print the manual page, in roff",
		Example: "  vax11 man | man -l -",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			page, err := mcobra.NewManPage(1, cmd.Root())
			if err != nil {
				return err
			}
			describeFlags(cmd.Root(), &page.Root)
			page.WithSection("Environment", manEnvironment).
				WithSection("Exit status", "0 after a normal end, and 1 after an error or a failed script.")
			_, err = fmt.Fprintln(cmd.OutOrStdout(), page.Build(roff.NewDocument()))
			return err
		},
	}
}

// describeFlags shows each flag as --help does: with its argument, or not at all.
func describeFlags(cmd *cobra.Command, entry *mango.Command) {
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		delete(entry.Flags, flag.Name)
		if argument, usage := pflag.UnquoteUsage(flag); !flag.Hidden {
			entry.Flags[flag.Name] = mango.Flag{Name: flag.Name + " " + argument, Short: flag.Shorthand, Usage: usage, PFlag: true}
		}
	})
	for _, sub := range cmd.Commands() {
		if subentry := entry.Commands[sub.Name()]; subentry != nil {
			describeFlags(sub, subentry)
		}
	}
}
