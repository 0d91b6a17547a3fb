package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/vax11/vax11/formats"
	"github.com/vax11/vax11/formats/tape"
	"github.com/vax11/vax11/internal/host/image"
)

func newTapeCommand() *cobra.Command {
	return group("tape", "Make, list and unpack tape images", newTapeCreateCommand(), newTapeExtractCommand(), &cobra.Command{
		Use:   "ls TAPE",
		Short: "List the files on a tape",
		Args:  between(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return readTape(cmd, args[0], func(t *image.Tape) error { return formats.ReportTape(cmd.OutOrStdout(), t.Format(), t.Reel) })
		},
	})
}

func readTape(cmd *cobra.Command, name string, use func(*image.Tape) error) error {
	t, err := image.OpenTape(name, image.Options{ReadOnly: true, Notify: notifier(cmd)})
	if err != nil {
		return err
	}
	return errors.Join(use(t), t.Close())
}

func newTapeCreateCommand() *cobra.Command {
	var force bool
	cmd := &cobra.Command{
		Use:   "create OUT [FILE[,bs=N][,raw]]...",
		Short: "Make a tape from files",
		Long: `Make a SIMH tape image with one tape file for each FILE, in records of N bytes
(default 10240). A compressed FILE is unpacked unless it has raw, and a folder
becomes a tar archive.`,
		Example: "  vax11 tape create 43.tap stand.gz,bs=512 miniroot.gz rootdump.gz",
		Args:    between(1, -1),
		RunE: func(_ *cobra.Command, args []string) error {
			var files []image.TapeFile
			for _, arg := range args[1:] {
				file, err := parseTapeFile(arg)
				if err != nil {
					return err
				}
				files = append(files, file)
			}
			return image.CreateTape(args[0], files, force)
		},
	}
	cmd.Flags().BoolVar(&force, "force", false, "replace an existing file")
	return cmd
}

// parseTapeFile takes options from the right, so that a name can hold commas.
func parseTapeFile(arg string) (file image.TapeFile, err error) {
	file = image.TapeFile{Path: arg, RecordSize: tape.TarRecord}
	for i := strings.LastIndexByte(arg, ','); i >= 0; i = strings.LastIndexByte(file.Path, ',') {
		option := file.Path[i+1:]
		if size, ok := strings.CutPrefix(option, "bs="); ok {
			if file.RecordSize, err = strconv.Atoi(size); err != nil {
				return file, fmt.Errorf("%s: bs= takes a number of bytes", arg)
			}
		} else if option == "raw" {
			file.Raw = true
		} else {
			break
		}
		file.Path = file.Path[:i]
	}
	if file.Path == "" {
		return file, fmt.Errorf("%q names no file", arg)
	}
	// Any other fault is reported as the file is read.
	if _, err := image.Identify(file.Path); errors.Is(err, formats.ErrContainer) && !file.Raw {
		return file, fmt.Errorf("%w; %s,raw puts it on the tape as it is", err, arg)
	}
	return file, nil
}

func newTapeExtractCommand() *cobra.Command {
	var force bool
	var only int
	cmd := &cobra.Command{
		Use:   "extract TAPE [DIR]",
		Short: "Copy a tape's files to the host",
		Long: `Copy the files on a tape to file0, file1 and so on in DIR, which is made if need
be and is by default the current folder. With a DIR of - they go to standard output.`,
		Example: "  vax11 tape extract backup.tap --file 0 - | tar xf -",
		Args:    between(1, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			dir := append(args, ".")[1]
			return readTape(cmd, args[0], func(t *image.Tape) error {
				files, all := t.Files(), !cmd.Flags().Changed("file")
				if !all && (only < 0 || only >= len(files)) {
					return fmt.Errorf("%s has no file %d: it has %d, counted from 0", args[0], only, len(files))
				}
				for i, f := range files {
					if all && f.Records == 0 || !all && i != only {
						continue
					}
					if f.Bad > 0 {
						notifier(cmd)(fmt.Sprintf("file %d has %d records that are marked as bad", i, f.Bad))
					}
					if err := extract(t.Reader(f), cmd.OutOrStdout(), dir, fmt.Sprint("file", i), force); err != nil {
						return err
					}
				}
				return nil
			})
		},
	}
	cmd.Flags().IntVar(&only, "file", 0, "copy only file `N`, counted from 0")
	cmd.Flags().BoolVar(&force, "force", false, "replace existing files")
	return cmd
}

func extract(r io.Reader, stdout io.Writer, dir, name string, force bool) error {
	if dir == "-" {
		_, err := io.Copy(stdout, r)
		return err
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	name = filepath.Join(dir, name)
	if err := cmp.Or(image.CheckOutput(name), image.CheckNotImage(name)); err != nil {
		return err
	}
	return image.CreateFrom(name, force, r)
}
