package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/vax11/vax11/console"
	"github.com/vax11/vax11/formats/aout"
)

func newELFCommand() *cobra.Command {
	var force bool
	cmd := &cobra.Command{
		Use:   "elf FILE OUTPUT",
		Short: "Copy an a.out file's code and symbols to an ELF file, for GDB",
		Long: `Write the code, data and symbols of the a.out file FILE (- is standard input) as
an ELF file, since GDB cannot read the a.out files of 32V and the BSDs.`,
		Example: "  vax11 fs cat bsd.dsk /vmunix | vax11 elf - vmunix.elf",
		Args:    between(2, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			data, err := readInput(cmd, args[0], console.MaxProgram)
			if err != nil {
				return err
			}
			file, err := aout.Parse(data)
			if err != nil {
				return fmt.Errorf("%s: %w", args[0], err)
			}
			return writeOutput(cmd, args[1], args[0], file.ELF(), force)
		},
	}
	cmd.Flags().BoolVar(&force, "force", false, "replace OUTPUT")
	return cmd
}
