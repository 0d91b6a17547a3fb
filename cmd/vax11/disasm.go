package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/vax11/vax11/cpu/asm"
	"github.com/vax11/vax11/cpu/asm/objects"
)

func newDisasmCommand() *cobra.Command {
	var (
		origin   address
		from, to string
		raw      bool
		style    objects.Style
	)
	cmd := &cobra.Command{
		Use:   "disasm FILE [SYMBOL]",
		Short: "Disassemble an a.out or ELF file, or raw bytes",
		Long: `Disassemble FILE (- is standard input). Of an a.out file it lists the text, or just
the procedure SYMBOL. Any other file is taken as raw bytes.`,
		Example: `  vax11 fs cat bsd.dsk /vmunix | vax11 disasm - namei
  head -c 512 bsd.dsk | vax11 disasm -`,
		Args: between(1, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			data, err := readInput(cmd, args[0], asm.MaxProgram)
			if err != nil {
				return err
			}
			code, err := objects.Load(data, raw)
			if err != nil {
				return fmt.Errorf("%s: %w (--raw takes it as bytes)", args[0], err)
			}
			if cmd.Flags().Changed("origin") {
				code.Origin = uint32(origin)
			}
			if len(args) == 2 {
				err = code.SelectSymbol(args[1])
			}
			if err == nil {
				err = code.Select(from, to)
			}
			if err != nil {
				return fmt.Errorf("%s: %w", args[0], err)
			}
			return buffered(cmd, func(w io.Writer) { code.List(w, style) })
		},
	}
	flags := cmd.Flags()
	flags.Var(&origin, "origin", "the hexadecimal address of the first byte (default 0, or an a.out file's own)")
	flags.StringVar(&from, "from", "", "start at `PLACE`, a symbol or a hexadecimal address")
	flags.StringVar(&to, "to", "", "stop before `PLACE`")
	flags.BoolVar(&raw, "raw", false, "take even an a.out file as bytes")
	flags.BoolVarP(&style.Source, "source", "S", false, "write source that assembles to the same bytes")
	flags.BoolVar(&style.Compat, "pdp11", false, "take the code as PDP-11 instructions, for compatibility mode")
	return cmd
}
