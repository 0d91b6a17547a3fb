package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/vax11/vax11/formats/aout"
	"github.com/vax11/vax11/formats/disk"
	"github.com/vax11/vax11/formats/unixfs"
	"github.com/vax11/vax11/internal/host/fscopy"
	"github.com/vax11/vax11/internal/host/image"
)

// attrFlags adds --owner and --mode to a command.
func attrFlags(cmd *cobra.Command, opt *fscopy.Options) *cobra.Command {
	cmd.Flags().Func("owner", "the owner, as the numbers `UID[:GID]` (default 0:0)", func(s string) error {
		user, group, _ := strings.Cut(s, ":")
		uid, err := strconv.ParseUint(user, 10, 32)
		gid, groupErr := strconv.ParseUint(cmp.Or(group, "0"), 10, 32)
		if err != nil || groupErr != nil {
			return errors.New("want numbers, as in 100:10")
		}
		opt.Owner = &fscopy.Owner{UID: uint32(uid), GID: uint32(gid)}
		return nil
	})
	cmd.Flags().Func("mode", "the permissions, in `OCTAL`", func(s string) error {
		perm, err := strconv.ParseUint(s, 8, 12)
		if err != nil {
			return errors.New("want up to four octal digits, as in 755")
		}
		opt.Perm = new(uint16(perm))
		return nil
	})
	return cmd
}

func (c *fsCommands) put() *cobra.Command {
	var opt fscopy.Options
	return attrFlags(&cobra.Command{
		Use:   "put IMAGE FILE... DEST",
		Short: "Copy files and folders from the host",
		Long: `Copy files and whole folders from the host, as cp -R would. A new file has the
host's permissions; one that is replaced keeps its own, and its owner.`,
		Example: "  vax11 fs put bsd.dsk hello.c src /usr/tmp",
		Args:    between(3, -1),
		RunE: c.on(editDisk, refuseVMS, func(_ *cobra.Command, f *unixfs.FS, args []string) error {
			last := len(args) - 1
			return fscopy.Guest{FS: f, Times: c.times.FileTimes}.Put(args[:last], args[last], opt)
		}),
	}, &opt)
}

// each makes a command that does one thing to each of its paths.
func (c *fsCommands) each(do func(f *unixfs.FS, name string) error) func(*cobra.Command, []string) error {
	return c.on(editDisk, refuseVMS, func(_ *cobra.Command, f *unixfs.FS, names []string) error {
		for _, name := range names {
			if err := do(f, name); err != nil {
				return err
			}
		}
		return nil
	})
}

func (c *fsCommands) mkdir() *cobra.Command {
	var opt fscopy.Options
	return attrFlags(&cobra.Command{
		Use:   "mkdir IMAGE PATH...",
		Short: "Make directories, and any missing parents",
		Args:  between(2, -1),
		RunE: c.each(func(f *unixfs.FS, name string) error {
			return f.MkdirAll(name, opt.Apply(unixfs.Attr{Perm: 0o755, Time: c.times.Now()}))
		}),
	}, &opt)
}

func (c *fsCommands) rm() *cobra.Command {
	var recursive bool
	cmd := &cobra.Command{
		Use:   "rm IMAGE PATH...",
		Short: "Remove files and empty directories",
		Args:  between(2, -1),
		RunE: c.each(func(f *unixfs.FS, name string) error {
			if recursive {
				return f.RemoveAll(name)
			}
			return f.Remove(name)
		}),
	}
	cmd.Flags().BoolVarP(&recursive, "recursive", "r", false, "remove directories with all that they hold")
	return cmd
}

func (c *fsCommands) mknod() *cobra.Command {
	var opt fscopy.Options
	return attrFlags(&cobra.Command{
		Use:     "mknod IMAGE PATH b|c MAJOR MINOR",
		Short:   "Make a special file",
		Example: "  vax11 fs mknod 32v.dsk /dev/console c 0 0",
		Args:    between(5, 5),
		RunE: c.on(editDisk, refuseVMS, func(_ *cobra.Command, f *unixfs.FS, args []string) error {
			major, err := strconv.ParseUint(args[2], 10, 8)
			minor, minorErr := strconv.ParseUint(args[3], 10, 8)
			if err != nil || minorErr != nil || args[1] != "b" && args[1] != "c" {
				return fmt.Errorf("%q: want b or c, and two numbers below 256", strings.Join(args[1:], " "))
			}
			return f.Mknod(args[0], args[1] == "b", uint8(major), uint8(minor), opt.Apply(unixfs.Attr{Perm: 0o644, Time: c.times.Now()}))
		}),
	}, &opt)
}

func (c *fsCommands) mkfs() *cobra.Command {
	var m mkfs
	cmd := &cobra.Command{
		Use:   "mkfs IMAGE",
		Short: "Make an empty V7/32V or 4.1BSD file system",
		Long: `Make an empty file system in partition a, or the one that --partition names.
A missing IMAGE is made, as an RP06. For 4.2BSD and later, use the guest's newfs.`,
		Example: "  vax11 fs mkfs 32v.dsk --boot rpboot\n  vax11 fs mkfs 32v.dsk -p h",
		Args:    between(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			m.partition = cmp.Or(c.partition, "a")
			return m.run(cmd, args[0])
		},
	}
	cmd.Flags().StringVar(&m.format, "format", "32v", "`32v|4.1bsd`: blocks of 512 bytes or of 1024")
	cmd.Flags().Int64Var(&m.Sectors, "sectors", 0, "the size, as a number `N` of 512-byte sectors (default: the partition)")
	cmd.Flags().IntVar(&m.Inodes, "inodes", 0, "have room for `N` files (default: one for each 4 KB)")
	cmd.Flags().StringVar(&m.boot, "boot", "", "a `FILE` to be the first sector; an a.out header is left off")
	cmd.Flags().BoolVar(&m.force, "force", false, "write over what the partition holds")
	return cmd
}

type mkfs struct {
	unixfs.MkfsOptions
	partition, format, boot string
	force                   bool
}

func (m *mkfs) run(cmd *cobra.Command, name string) (err error) {
	switch strings.ToLower(m.format) {
	case "32v", "v7":
		m.Format = unixfs.V7
	case "4.1bsd":
		m.Format = unixfs.BSD41
	default:
		return fmt.Errorf("--format %s: want 32v or 4.1bsd; for 4.2BSD and later, use the guest's newfs", m.format)
	}
	if m.boot != "" {
		if m.Boot, err = readBootBlock(m.boot); err != nil {
			return err
		}
	}
	m.Time = time.Now()
	if _, err := os.Stat(name); !errors.Is(err, fs.ErrNotExist) {
		return m.write(cmd, name)
	}
	if err := image.CreateDiskAs(name, disk.RP06, image.FormatOf(name), false); err != nil {
		return err
	}
	if err := m.write(cmd, name); err != nil {
		return errors.Join(err, os.Remove(name))
	}
	return nil
}

func (m *mkfs) write(cmd *cobra.Command, name string) error {
	return editDisk(cmd, name, func(d *image.Disk) error {
		if err := d.Contents().Partitions().Mkfs(m.partition, m.MkfsOptions, m.force); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		return nil
	})
}

// readBootBlock returns a boot program, without the header that ld gave it.
func readBootBlock(name string) ([]byte, error) {
	r, err := image.OpenReader(name)
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(io.LimitReader(r, 1<<20))
	if program, notAOut := aout.Parse(data); notAOut == nil {
		data = program.Image()
	}
	return data, errors.Join(err, r.Close())
}
