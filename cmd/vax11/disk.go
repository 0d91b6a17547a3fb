package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/vax11/vax11/formats/disk"
	"github.com/vax11/vax11/internal/host/image"
)

func newDiskCommand() *cobra.Command {
	return group("disk", "Make and inspect disk images", newDiskCreateCommand(), &cobra.Command{
		Use:   "info IMAGE",
		Short: "Show a disk's drive type and file systems",
		Args:  between(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return readDisk(cmd, args[0], func(d *image.Disk) error { return d.Contents().Report(cmd.OutOrStdout()) })
		},
	})
}

func newDiskCreateCommand() *cobra.Command {
	var typeName string
	var force bool
	cmd := &cobra.Command{
		Use:   "create IMAGE",
		Short: "Make a blank disk",
		Args:  between(1, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			t, err := disk.Named(typeName)
			if err != nil {
				return err
			}
			return image.CreateDisk(args[0], t.Size(), force)
		},
	}
	names := strings.Fields(strings.ToLower(disk.All().Join(" ")))
	cmd.Flags().StringVar(&typeName, "type", "rp06", "the `DRIVE`: "+strings.Join(names, ", "))
	cmd.Flags().BoolVar(&force, "force", false, "replace an existing file")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("type", cobra.FixedCompletions(names, cobra.ShellCompDirectiveNoFileComp)))
	return cmd
}
