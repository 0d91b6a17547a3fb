package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/vax11/vax11/cpu/asm"
	"github.com/vax11/vax11/cpu/asm/objects"
	"github.com/vax11/vax11/internal/host/image"
)

func newAsmCommand() *cobra.Command {
	var (
		origin            address
		output            string
		aOut, list, force bool
	)
	cmd := &cobra.Command{
		Use:   "asm FILE",
		Short: "Assemble a program written for the UNIX assembler",
		Long: `Assemble FILE (- is standard input) into bytes that the console can LOAD, or into
an a.out file. The result of prog.s is prog.bin, or prog.out, in the current folder.`,
		Example: "  vax11 asm --origin 200 --list hello.s",
		Args:    between(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			source, err := readInput(cmd, args[0], asm.MaxSource)
			if err != nil {
				return err
			}
			program, err := asm.Assemble(args[0], source, asm.Options{Origin: uint32(origin)})
			if err != nil {
				return err
			}
			code, suffix := program.Image, ".bin"
			if aOut {
				code, suffix = objects.Executable(program), ".out"
			}
			if output == "" {
				// As with a compiler, the name that follows from the source's is ours to replace.
				output, force = outputName(args[0], suffix), true
			}
			if output == "-" && list {
				return errors.New("--list and -o - would both write to standard output")
			}
			if err := writeOutput(cmd, output, args[0], code, force); err != nil || !list {
				return err
			}
			return buffered(cmd, func(w io.Writer) { program.List(w, source) })
		},
	}
	flags := cmd.Flags()
	flags.StringVarP(&output, "output", "o", "", "write to `FILE` (- is standard output)")
	flags.Var(&origin, "origin", "the hexadecimal address of the first byte")
	flags.BoolVar(&aOut, "aout", false, "write an a.out file, with symbols")
	flags.BoolVarP(&list, "list", "l", false, "print each line with its address and bytes")
	flags.BoolVar(&force, "force", false, "replace the file that -o names")
	return cmd
}

func outputName(source, suffix string) string {
	if source == "-" {
		return "a" + suffix
	}
	return strings.TrimSuffix(filepath.Base(source), filepath.Ext(source)) + suffix
}

// readInput reads a file, or standard input for "-", of at most limit bytes.
func readInput(cmd *cobra.Command, name string, limit int64) ([]byte, error) {
	r := cmd.InOrStdin()
	if name != "-" {
		f, err := os.Open(name)
		if err != nil {
			return nil, err
		}
		defer f.Close() //nolint:errcheck // only read
		r = f
	}
	data, err := io.ReadAll(io.LimitReader(r, limit+1))
	if int64(len(data)) > limit {
		return nil, fmt.Errorf("%s: larger than the limit of %d MB", name, limit>>20)
	}
	return data, err
}

func writeOutput(cmd *cobra.Command, name, source string, data []byte, force bool) error {
	if name == "-" {
		_, err := cmd.OutOrStdout().Write(data)
		return err
	}
	if image.SameFile(name, source) {
		return fmt.Errorf("%s: the output would replace the source", name)
	}
	if err := image.CheckNotImage(name); err != nil && force {
		return err
	}
	return image.CreateFrom(name, force, bytes.NewReader(data))
}

// buffered gives write the standard output, and returns the first error in writing to it.
func buffered(cmd *cobra.Command, write func(io.Writer)) error {
	w := bufio.NewWriter(cmd.OutOrStdout())
	write(w)
	return w.Flush()
}

// address is a flag's value. It is hexadecimal, as at the console.
type address uint32

func (a *address) Type() string   { return "ADDR" }
func (a *address) String() string { return strconv.FormatUint(uint64(*a), 16) }

func (a *address) Set(text string) error {
	v, err := objects.ParseAddress(text)
	*a = address(v)
	return err
}
