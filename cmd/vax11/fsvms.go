package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/vax11/vax11/formats/ods2"
	"github.com/vax11/vax11/formats/unixfs"
	"github.com/vax11/vax11/internal/host/fscopy"
	"github.com/vax11/vax11/internal/printable"
)

// vmsCommand is what one of the fs commands does on a VMS disk.
type vmsCommand func(cmd *cobra.Command, volume *ods2.Volume, args []string) error

func refuseVMS(cmd *cobra.Command, _ *ods2.Volume, _ []string) error {
	return fmt.Errorf("%s: a VMS disk can only be read", cmd.Flags().Arg(0))
}

func (c *fsCommands) rawFlag(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().BoolVar(&c.raw, "raw", false, "on a VMS disk, copy text as it is stored, and not as lines")
	return cmd
}

func (c *fsCommands) getVMS(cmd *cobra.Command, volume *ods2.Volume, args []string) error {
	return c.runGet(cmd, args, fscopy.VMS{Volume: volume, Raw: c.raw}.Get)
}

func (c *fsCommands) catVMS(cmd *cobra.Command, volume *ods2.Volume, names []string) error {
	return eachPath(names, func(name string) error {
		files, err := volume.Find(name)
		var unread unixfs.Faults
		unread.Add(err)
		for _, f := range files {
			unread.Add(printable.About(f.Spec(), fscopy.VMS{Volume: volume, Raw: c.raw}.Write(cmd.OutOrStdout(), f)))
		}
		return unread.Err()
	})
}

func (l *lister) runVMS(cmd *cobra.Command, volume *ods2.Volume, names []string) error {
	return l.run(cmd, names, func(text string) error {
		name, err := ods2.ParseName(text)
		if err != nil {
			return err
		}
		name.Listing = true
		return l.listVMS(volume, name)
	})
}

func (l *lister) listVMS(volume *ods2.Volume, name ods2.Name) error {
	var unread unixfs.Faults
	show := func(inFull bool) ods2.Visitor {
		return func(f *ods2.File, err error) error {
			if unread.Add(err); f == nil {
				return nil
			}
			text := f.String()
			if inFull {
				text = name.Format(f)
			}
			if l.long {
				text = f.Long(text)
			}
			_, err = fmt.Fprintln(l.out, text)
			return err
		}
	}
	files, err := volume.Match(name)
	unread.Add(err)
	for _, f := range files {
		switch {
		case !f.IsDir() || name.Wild():
			err = show(true)(f, nil)
		case l.recursive:
			err = f.Walk(show(true))
		default:
			err = f.List(show(l.paths))
		}
		if err != nil {
			return errors.Join(err, unread.Err())
		}
	}
	return unread.Err()
}
