package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/vax11/vax11/formats"
	"github.com/vax11/vax11/internal/catalog"
	"github.com/vax11/vax11/internal/host"
	"github.com/vax11/vax11/internal/host/image"
	"github.com/vax11/vax11/internal/printable"
)

// group returns a command that only holds others.
func group(use, short string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{
		Use:   use,
		Short: short,
		// Without these, cobra would answer a mistyped subcommand with help and status 0.
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(commands...)
	return cmd
}

// between accepts from least to most arguments. If most is negative there is no limit.
func between(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least || most >= 0 && len(args) > most {
			return fmt.Errorf("usage: %s", cmd.UseLine())
		}
		return nil
	}
}

// notifier prints the program's own messages.
func notifier(cmd *cobra.Command) func(string) {
	return func(message string) { fmt.Fprintln(cmd.ErrOrStderr(), "vax11:", printable.Text(message)) }
}

// readDisk runs use on a disk that no machine is writing.
func readDisk(cmd *cobra.Command, name string, use func(*image.Disk) error) error {
	disk, err := openDisk(name, image.OpenDisk, image.Options{ReadOnly: true, Notify: notifier(cmd)})
	if err != nil {
		return err
	}
	return errors.Join(use(disk), disk.Close())
}

// editDisk keeps what edit writes only if it succeeds.
func editDisk(cmd *cobra.Command, name string, edit func(*image.Disk) error) error {
	disk, err := openDisk(name, image.EditDisk, image.Options{Notify: notifier(cmd)})
	if err != nil {
		return err
	}
	if err = host.CheckRescued(disk, notifier(cmd)); err == nil {
		err = edit(disk)
	}
	if err == nil {
		// Signals are caught and ignored, because half of the changes would be a damaged disk.
		_, stop := host.UntilSignalled(cmd.Context())
		defer stop()
		err = disk.Commit()
	}
	return errors.Join(err, disk.Close())
}

// openDisk takes a file, or the name of an installed system for its first disk.
func openDisk(name string, open func(string, image.Options) (*image.Disk, error), opt image.Options) (*image.Disk, error) {
	if catalog.Has(name) {
		s, err := catalog.Find(name)
		if err != nil {
			return nil, err
		}
		if name, err = s.Disk(); err != nil {
			return nil, err
		}
	}
	kind, err := image.Identify(name)
	if err != nil {
		return nil, err
	}
	if kind != formats.KindDisk {
		return nil, fmt.Errorf("%s is a %v, not a disk image", name, kind)
	}
	return open(name, opt)
}
