package main

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/vax11/vax11/internal/host"
	"github.com/vax11/vax11/internal/host/control"
)

func newCopyCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "cp SOURCE... DEST",
		Short: "Copy files and folders to or from a running machine",
		Long: `Copy files and folders to or from a running machine.

A path in the guest is NAME:PATH, where NAME is one that "vax11 ps" lists. Either DEST
or every SOURCE is in the guest. Write a host file whose name has a colon as ./a:b.`,
		Example: `  vax11 cp hello.c src 4.3bsd:/tmp
  vax11 cp 4.3bsd:/etc/passwd 4.3bsd:/usr/include .`,
		Args: cobra.MinimumNArgs(2),
		ValidArgsFunction: func(cmd *cobra.Command, _ []string, begun string) ([]string, cobra.ShellCompDirective) {
			names, _ := completeName(cmd, nil, begun)
			if len(names) == 0 || begun == "" { // shells offer files only when nothing else is offered
				return nil, cobra.ShellCompDirectiveDefault
			}
			for i := range names {
				names[i] += ":"
			}
			return names, cobra.ShellCompDirectiveNoSpace
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			if slices.Contains(args, "") {
				return errors.New("a file's name cannot be empty")
			}
			from, _ := splitPlace(args[0])
			to, dest := splitPlace(args[len(args)-1])
			var sources []string
			for _, arg := range args[:len(args)-1] {
				machine, path := splitPlace(arg)
				if sources = append(sources, path); machine != from {
					return fmt.Errorf("%s and %s are not in the same place: copy them separately", args[0], arg)
				}
			}
			ctx, stop := host.UntilSignalled(cmd.Context())
			defer stop()
			switch {
			case (from == "") == (to == ""):
				return errors.New("either the sources or the destination must be NAME:PATH, and not both")
			case from == "":
				return to.CopyIn(ctx, sources, dest)
			}
			return from.CopyOut(ctx, sources, dest)
		},
	}
}

// splitPlace divides NAME:PATH. For a path on the host, the machine is empty.
func splitPlace(arg string) (machine host.Named, path string) {
	name, path, found := strings.Cut(arg, ":")
	if !found || control.CheckName(name) != nil || filepath.VolumeName(arg) != "" {
		return "", arg
	}
	return host.Named(name), cmp.Or(path, ".")
}
