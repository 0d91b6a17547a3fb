package main

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/vax11/vax11/internal/catalog"
	"github.com/vax11/vax11/internal/host"
)

// newCatalog returns a catalog that the flags it adds will configure.
func newCatalog(flags *pflag.FlagSet) *catalog.Catalog {
	c := &catalog.Catalog{Messages: os.Stderr}
	flags.StringVar(&c.Media, "media", "", "look for a system's files in `DIR`/SYSTEM before downloading (also VAX11_MEDIA)")
	flags.BoolVar(&c.Offline, "offline", false, "never download (also VAX11_OFFLINE=1)")
	flags.BoolVar(&c.NoVerify, "no-verify", false, "accept a system's files whatever their checksums")
	// Set after the flags are declared, so that help does not show them as defaults.
	c.Media = os.Getenv("VAX11_MEDIA")
	c.Offline = !slices.Contains([]string{"", "0", "false", "no"}, strings.ToLower(os.Getenv("VAX11_OFFLINE")))
	return c
}

func newSystemCommand() *cobra.Command {
	cmd := group("system", "List, download, install and clone the catalog's systems")
	c := newCatalog(cmd.PersistentFlags())
	cmd.AddCommand(
		&cobra.Command{
			Use:   "ls",
			Short: "List the systems, and what is installed",
			Args:  between(0, 0),
			RunE:  func(cmd *cobra.Command, _ []string) error { return listSystems(cmd, c) },
		},
		systemCommand("fetch", "Download a system's files, and print where they are", func(ctx context.Context, cmd *cobra.Command, s *catalog.System) error {
			paths, err := c.Fetch(ctx, s)
			for _, path := range slices.DeleteFunc(paths, func(path string) bool { return path == "" }) {
				fmt.Fprintln(cmd.OutOrStdout(), path)
			}
			return err
		}),
		installCommand(c, "install", "Install a system from its distribution tape", false),
		installCommand(c, "reset", "Discard an installed system's disks, and install it afresh", true),
		cloneCommand(c),
		removeCommand(c),
	)
	return cmd
}

func systemCommand(name, short string, run func(context.Context, *cobra.Command, *catalog.System) error) *cobra.Command {
	return &cobra.Command{
		Use:               name + " SYSTEM",
		Short:             short,
		Args:              between(1, 1),
		ValidArgsFunction: completeSystems,
		RunE: func(cmd *cobra.Command, args []string) error {
			s, err := catalog.Find(args[0])
			if err != nil {
				return err
			}
			if s.BuiltIn() {
				notifier(cmd)(s.Name + " is built in: there is nothing to " + strings.Replace(name, "rm", "remove", 1))
				return nil
			}
			ctx, stop := host.UntilSignalled(cmd.Context())
			defer stop()
			return run(ctx, cmd, s)
		},
	}
}

func installCommand(c *catalog.Catalog, name, short string, discards bool) *cobra.Command {
	var force bool
	cmd := systemCommand(name, short, func(ctx context.Context, cmd *cobra.Command, s *catalog.System) error {
		dir, err := s.Dir()
		if err != nil {
			return err
		}
		if discards && !force && s.Installed() {
			return fmt.Errorf("this discards all that is on the disks in %s; add --force to do it", dir)
		}
		done, err := c.Install(ctx, s, force)
		if err != nil {
			return err
		}
		if done {
			notifier(cmd)(fmt.Sprintf("%s is installed: vax11 boot %s", s.Name, s.Name))
		} else {
			notifier(cmd)(fmt.Sprintf("%s is already installed in %s (--force replaces it)", s.Name, dir))
		}
		return nil
	})
	cmd.Flags().BoolVar(&force, "force", false, "replace the installed disks")
	return cmd
}

func cloneCommand(c *catalog.Catalog) *cobra.Command {
	return &cobra.Command{
		Use:               "clone SYSTEM NAME",
		Short:             "Make a system of your own, with a copy of another's disks",
		Args:              between(2, 2),
		ValidArgsFunction: completeSystems,
		RunE: func(cmd *cobra.Command, args []string) error {
			from, err := catalog.Find(args[0])
			if err != nil {
				return err
			}
			ctx, stop := host.UntilSignalled(cmd.Context())
			defer stop()
			s, err := c.Clone(ctx, from, args[1])
			if err == nil {
				notifier(cmd)(fmt.Sprintf("%s is a clone of %s: vax11 boot %[1]s", s.Name, from.Name))
			}
			return err
		},
	}
}

func removeCommand(c *catalog.Catalog) *cobra.Command {
	var force bool
	cmd := systemCommand("rm", "Delete an installed system's folder, or a clone", func(ctx context.Context, _ *cobra.Command, s *catalog.System) error {
		if dir, _ := s.Dir(); !force && s.Installed() {
			return fmt.Errorf("this deletes all that is in %s; add --force to do it", dir)
		}
		return c.Remove(ctx, s)
	})
	cmd.Flags().BoolVar(&force, "force", false, "delete the disks")
	return cmd
}

func completeSystems(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	return catalog.Names(), cobra.ShellCompDirectiveNoFileComp
}

func listSystems(cmd *cobra.Command, c *catalog.Catalog) error {
	w := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "NAME\tSTATE\tSYSTEM")
	for _, name := range catalog.Names() {
		s, err := catalog.Find(name)
		if err != nil {
			fmt.Fprintf(w, "%s\tbroken\t%v\n", name, err)
			continue
		}
		fmt.Fprintf(w, "%s\t%s\t%s", name, c.State(s), s.Summary)
		if dir, _ := s.Dir(); s.Installed() && !s.BuiltIn() {
			fmt.Fprintf(w, " (%s)", dir)
		}
		fmt.Fprintln(w)
	}
	return w.Flush()
}
