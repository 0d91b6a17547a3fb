package main

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/vax11/vax11/formats/disk"
	"github.com/vax11/vax11/internal/host/image"
)

func newDiskCommand() *cobra.Command {
	return group("disk", "Make, convert and inspect disk images", newDiskCreateCommand(), newDiskConvertCommand(), &cobra.Command{
		Use:   "info IMAGE",
		Short: "Show a disk's drive type and file systems",
		Args:  between(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return readDisk(cmd, args[0], func(d *image.Disk) error { return d.Contents().Report(cmd.OutOrStdout()) })
		},
	})
}

// newDisk is the flags of a command that makes a disk.
type newDisk struct {
	typeName, format string
	force            bool
}

func (n *newDisk) addFlags(cmd *cobra.Command, usualType string) {
	names := strings.Fields(strings.ToLower(disk.All().Join(" ")))
	var formats []string
	for _, f := range image.Formats() {
		formats = append(formats, string(f))
	}
	cmd.Flags().StringVar(&n.typeName, "type", usualType, "the `DRIVE`: "+strings.Join(names, ", ")+",\nor an MSCP drive of any size, such as ra:500M")
	cmd.Flags().StringVar(&n.format, "format", "", "the file's `FORMAT`: "+strings.Join(formats, ", ")+" (default: vhd if its name ends in .vhd, else raw)")
	cmd.Flags().BoolVar(&n.force, "force", false, "replace an existing file")
	for flag, values := range map[string][]string{"type": names, "format": formats} {
		cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp)))
	}
}

func (n *newDisk) formatOf(path string) image.Format {
	return cmp.Or(image.Format(strings.ToLower(n.format)), image.FormatOf(path))
}

func newDiskCreateCommand() *cobra.Command {
	var n newDisk
	cmd := &cobra.Command{
		Use:   "create IMAGE",
		Short: "Make a blank disk",
		Args:  between(1, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			t, err := disk.Named(n.typeName)
			if err != nil {
				return err
			} else if t.CD {
				return fmt.Errorf("an %v only reads CDs, so a blank one is of no use", t)
			}
			return image.CreateDiskAs(args[0], t, n.formatOf(args[0]), n.force)
		},
	}
	n.addFlags(cmd, "rp06")
	return cmd
}

func newDiskConvertCommand() *cobra.Command {
	var n newDisk
	cmd := &cobra.Command{
		Use:   "convert IMAGE NEW",
		Short: "Copy a disk to a file of bare sectors or a VHD",
		Args:  between(2, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			if image.SameFile(args[0], args[1]) {
				return fmt.Errorf("%s is the disk itself: give the copy another name", args[1])
			}
			return readDisk(cmd, args[0], func(d *image.Disk) (err error) {
				var t *disk.Type // a guess is not recorded, since it would then pass for a fact
				if n.typeName != "" || d.Contents().GuessType().Certain {
					if t, err = d.Type(n.typeName); err != nil {
						return err
					}
				}
				return d.Convert(args[1], t, n.formatOf(args[1]), n.force)
			})
		},
	}
	n.addFlags(cmd, "")
	return cmd
}
