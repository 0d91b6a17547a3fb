package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"path"

	"github.com/spf13/cobra"

	"github.com/vax11/vax11/formats/ods2"
	"github.com/vax11/vax11/formats/unixfs"
	"github.com/vax11/vax11/internal/host/dates"
	"github.com/vax11/vax11/internal/host/fscopy"
	"github.com/vax11/vax11/internal/host/image"
)

// fsCommands holds what the fs commands share.
type fsCommands struct {
	partition  string
	force, raw bool
	times      *dates.DiskTimes // of the disk that is open
}

func newFSCommand() *cobra.Command {
	c := new(fsCommands)
	cmd := group("fs", "Read and write the files inside a disk image",
		c.cat(), c.get(), c.ls(), c.mkdir(), c.mkfs(), c.mknod(), c.put(), c.rm())
	cmd.Long = `Read and write the files inside a disk image: V7/32V, 4.1BSD, 4.2/4.3BSD, Ultrix,
4.3BSD-Tahoe, 4.4BSD, System III or Research V8. System V and VMS can only be read.

Paths are as the guest sees them: /usr leads into the partition that the guest
mounts there. On a VMS disk, '[SYS0.SYSMGR]LOGIN.COM;3' is also /sys0/sysmgr/login.com,
and wildcards work. A command that fails changes nothing on the disk.`
	cmd.PersistentFlags().StringVarP(&c.partition, "partition", "p", "", "use only this `PARTITION`: a to h, or its first sector")
	return cmd
}

func (c *fsCommands) open(d *image.Disk) (f *unixfs.FS, err error) {
	if c.partition == "" {
		f, err = d.Contents().Partitions().Tree()
	} else {
		f, err = d.Contents().Partitions().Partition(c.partition)
	}
	if errors.Is(err, unixfs.ErrNoFileSystem) {
		return nil, fmt.Errorf(`%s: %w; "vax11 disk info" lists the partitions that have one, and -p chooses one`, d.Name(), err)
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", d.Name(), err)
	}
	return f, nil
}

// diskUse is readDisk or editDisk.
type diskUse func(cmd *cobra.Command, name string, use func(*image.Disk) error) error

// on makes the body of a command whose first argument is the image. run or, for a
// VMS disk, runVMS is given the others.
func (c *fsCommands) on(with diskUse, runVMS vmsCommand, run func(*cobra.Command, *unixfs.FS, []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		return with(cmd, args[0], func(d *image.Disk) error {
			if volume, err := d.Contents().Files11(); c.partition == "" && !errors.Is(err, ods2.ErrNoVolume) {
				if err != nil {
					return fmt.Errorf("%s: %w", d.Name(), err)
				}
				return runVMS(cmd, volume, args[1:])
			}
			f, err := c.open(d)
			if err != nil {
				return err
			}
			c.times = dates.ForDisk(d)
			if err = run(cmd, f, args[1:]); err == nil {
				err = f.Flush()
			}
			if err != nil {
				return err
			}
			return c.times.Finish()
		})
	}
}

func (c *fsCommands) ls() *cobra.Command {
	var l lister
	cmd := &cobra.Command{
		Use:   "ls IMAGE [PATH]...",
		Short: "List files",
		Args:  between(1, -1),
		RunE: c.on(readDisk, l.runVMS, func(cmd *cobra.Command, f *unixfs.FS, names []string) error {
			l.fs = f
			return l.run(cmd, names, l.list)
		}),
	}
	cmd.Flags().BoolVarP(&l.long, "long", "l", false, "show permissions, owner, size and time")
	cmd.Flags().BoolVarP(&l.recursive, "recursive", "R", false, "list everything below, as paths")
	return cmd
}

// eachPath goes on after a path that fails, as ls and cat do.
func eachPath(names []string, do func(name string) error) error {
	var failures []error
	for _, name := range names {
		failures = append(failures, do(name))
	}
	return errors.Join(failures...)
}

type lister struct {
	fs                     *unixfs.FS
	out                    *bufio.Writer
	long, recursive, paths bool
}

func (l *lister) run(cmd *cobra.Command, names []string, list func(name string) error) error {
	if len(names) == 0 {
		names = []string{"/"}
	}
	l.out, l.paths = bufio.NewWriter(cmd.OutOrStdout()), l.recursive || len(names) > 1
	return cmp.Or(eachPath(names, list), l.out.Flush())
}

func (l *lister) list(name string) error {
	top, err := l.fs.Lookup(name, true)
	if err != nil || !top.IsDir() {
		if top, err = l.fs.Lookup(name, false); err == nil {
			l.print(name, top)
		}
		return err
	}
	visit := func(below string, info *unixfs.Info) error {
		if l.paths {
			below = path.Join(name, below)
		}
		if info != top {
			l.print(below, info)
		}
		return nil
	}
	if l.recursive {
		return l.fs.Walk(top, visit)
	}
	list, err := l.fs.List(top)
	for _, info := range list {
		_ = visit(info.Name(), info)
	}
	return err
}

func (l *lister) print(name string, info *unixfs.Info) {
	if l.long {
		fmt.Fprintln(l.out, info.Long(name))
	} else {
		fmt.Fprintln(l.out, unixfs.Printable(name))
	}
}

func (c *fsCommands) cat() *cobra.Command {
	return c.rawFlag(&cobra.Command{
		Use:   "cat IMAGE PATH...",
		Short: "Copy files to standard output",
		Args:  between(2, -1),
		RunE: c.on(readDisk, c.catVMS, func(cmd *cobra.Command, f *unixfs.FS, names []string) error {
			return eachPath(names, func(name string) error {
				info, err := f.Lookup(name, true)
				if err != nil {
					return err
				}
				contents, err := info.Contents()
				if err == nil {
					_, err = io.Copy(cmd.OutOrStdout(), contents)
				}
				if err != nil {
					return fmt.Errorf("%s: %w", name, err)
				}
				return nil
			})
		}),
	})
}

func (c *fsCommands) get() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "get IMAGE PATH... [DEST]",
		Short:   "Copy files and directories to the host",
		Long:    "Copy files and whole directories to the host, as cp -R would.\nWith one PATH and no DEST, the copy goes in the current folder.",
		Example: "  vax11 fs get bsd.dsk /usr/include .",
		Args:    between(2, -1),
		RunE: c.on(readDisk, c.getVMS, func(cmd *cobra.Command, f *unixfs.FS, args []string) error {
			return c.runGet(cmd, args, fscopy.Guest{FS: f, Times: c.times.FileTimes}.Get)
		}),
	}
	cmd.Flags().BoolVar(&c.force, "force", false, "replace existing files")
	return c.rawFlag(cmd)
}

func (c *fsCommands) runGet(cmd *cobra.Command, args []string, get func(sources []string, dest string, mayReplace func(string) error) (int, error)) error {
	if len(args) == 1 {
		args = []string{args[0], "."}
	}
	last := len(args) - 1
	skipped, err := get(args[:last], args[last], func(name string) error { return checkReplace(name, cmd.Flags().Arg(0), c.force) })
	if skipped > 0 {
		notifier(cmd)(fmt.Sprintf("special files left out: %d", skipped))
	}
	return err
}

// checkReplace says whether get may replace a file while it reads disk.
func checkReplace(name, disk string, force bool) error {
	if image.SameFile(name, disk) {
		return fmt.Errorf("%q: is the image that is being read", name)
	}
	if !force {
		return fmt.Errorf("%q: already exists (--force replaces it)", name)
	}
	return cmp.Or(image.CheckOutput(name), image.CheckNotImage(name))
}
