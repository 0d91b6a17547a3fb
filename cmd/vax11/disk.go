package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/vax11/vax11/internal/host/image"
)

func newDiskCommand() *cobra.Command {
	return group("disk", "Make and inspect disk images", newDiskCreateCommand(), &cobra.Command{
		Use:   "info IMAGE",
		Short: "Show a disk's drive type and file systems",
		Args:  between(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return readDisk(cmd, args[0], func(d *image.Disk) error { return d.Report(cmd.OutOrStdout()) })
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
			t, err := image.DiskType(typeName)
			if err != nil {
				return err
			}
			return image.CreateDisk(args[0], t.Size(), force)
		},
	}
	cmd.Flags().StringVar(&typeName, "type", "rp06", "the `DRIVE`: "+strings.Join(image.DiskTypeNames(), ", "))
	cmd.Flags().BoolVar(&force, "force", false, "replace an existing file")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("type", cobra.FixedCompletions(image.DiskTypeNames(), cobra.ShellCompDirectiveNoFileComp)))
	return cmd
}
