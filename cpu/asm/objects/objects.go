// Package objects joins the assembler and the disassembler to the a.out format.
package objects

import (
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/vax11/vax11/cpu/asm"
	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/formats/aout"
)

var kinds = [...]aout.Kind{asm.Text: aout.Text, asm.Data: aout.Data, asm.BSS: aout.BSS, asm.Absolute: aout.Absolute}

// Executable returns a program as an a.out file. Its entry point is the symbol
// start, or else its first byte.
func Executable(p *asm.Program) []byte {
	// The module's symbol is what tells a reader where the text belongs.
	symbols := []aout.Symbol{{Name: "a.o", Value: p.Origin, Kind: aout.Module}}
	for _, s := range p.Symbols {
		symbols = append(symbols, aout.Symbol{Name: s.Name, Value: s.Value, Kind: kinds[s.Segment], External: s.Global})
	}
	entry, ok := p.Lookup("start")
	if !ok {
		entry = p.Origin
	}
	return aout.Marshal(p.Image[:p.TextSize], p.Image[p.TextSize:], uint32(p.BSSSize), entry, symbols)
}

// ParseAddress parses a hexadecimal address, with or without 0x.
func ParseAddress(text string) (uint32, error) {
	v, err := strconv.ParseUint(strings.TrimPrefix(strings.ToLower(text), "0x"), 16, 32)
	if err != nil {
		return 0, errors.New("not a hexadecimal address")
	}
	return uint32(v), nil
}

// Code is a program to disassemble, and the part of it that is wanted.
type Code struct {
	Origin uint32

	image      []byte
	start, end int // in image
	symbols    *aout.Table
	procedures []uint32
}

// Load takes an a.out file or, if it is not one or raw is set, plain bytes.
// At first the text is selected.
func Load(data []byte, raw bool) (*Code, error) {
	if raw || !aout.Is(data) {
		return &Code{image: data, end: len(data)}, nil
	}
	f, err := aout.Parse(data)
	if err != nil {
		return nil, err
	}
	c := &Code{Origin: f.TextAddr, image: f.Image(), end: len(f.Text), symbols: f.Symbols}
	// UNIX starts a program after its entry mask, but a bare program need not have one.
	if at := f.Entry - f.TextAddr; uint64(at)+2 <= uint64(c.end) && (c.image[at] == 0 || len(f.Symbols.All()) == 0) {
		c.procedures = []uint32{f.Entry}
	}
	c.procedures = append(c.procedures, f.Symbols.Procedures()...)
	return c, nil
}

// offset finds a symbol or an address in the image.
func (c *Code) offset(place string) (int, error) {
	addr, err := ParseAddress(place)
	if s, ok := c.symbols.Lookup(place); ok {
		addr = s.Value
	} else if err != nil && len(c.symbols.All()) == 0 {
		return 0, fmt.Errorf("has no symbols, and %q is %w", place, err)
	} else if err != nil {
		return 0, fmt.Errorf("has no symbol %q", place)
	}
	if uint64(addr-c.Origin) > uint64(len(c.image)) {
		return 0, fmt.Errorf("runs from %X to %X, which leaves out %X", c.Origin, c.Origin+uint32(len(c.image)), addr)
	}
	return int(addr - c.Origin), nil
}

// SelectSymbol selects from a symbol to the next, or for a global one to the next global.
func (c *Code) SelectSymbol(name string) (err error) {
	if c.start, err = c.offset(name); err != nil {
		return err
	}
	if c.start >= c.end {
		c.end = len(c.image)
	}
	first, _ := c.symbols.At(c.Origin + uint32(c.start))
	for _, s := range c.symbols.All() {
		// C's static functions are not global, but they have its underscore.
		ends := s.Kind != aout.Absolute && (s.External || !first.External || strings.HasPrefix(s.Name, "_") || c.symbols.IsProcedure(s.Value))
		if at := int64(s.Value) - int64(c.Origin); ends && at > int64(c.start) {
			c.end = int(min(at, int64(c.end)))
		}
	}
	return nil
}

// Select moves the ends of the selection, each unless it is "".
func (c *Code) Select(from, to string) (err error) {
	if from != "" {
		if c.start, err = c.offset(from); err != nil {
			return err
		}
	}
	switch {
	case to != "":
		if c.end, err = c.offset(to); err == nil && c.end < c.start {
			err = fmt.Errorf("%s comes before the start", to)
		}
	case c.start >= c.end:
		c.end = len(c.image)
	}
	return err
}

// Style says how to list code.
type Style struct {
	Source bool // as input to the assembler
	Compat bool // as PDP-11 instructions
}

// List disassembles the selection.
func (c *Code) List(w io.Writer, style Style) {
	d := isa.Disassembler{Name: c.symbols.Name, Procedures: c.procedures, Exact: style.Source, Compat: style.Compat}
	pc := c.Origin + uint32(c.start)
	if style.Source {
		fmt.Fprintf(w, "# Assemble with --origin %X\n", pc)
		if style.Compat {
			fmt.Fprintln(w, "\t.pdp11")
		}
	}
	for line := range d.Lines(c.image[c.start:c.end], pc) {
		if style.Source {
			writeSource(w, line)
		} else {
			writeListing(w, line)
		}
	}
}

func writeListing(w io.Writer, line isa.Line) {
	if line.Label != "" {
		fmt.Fprintf(w, "%s:\n", line.Label)
	}
	if line.Comment != "" {
		line.Text = fmt.Sprintf("%-16s # %s", line.Text, line.Comment)
	}
	asm.ListBytes(w, line.Addr, line.Bytes, line.Text)
}

// writeSource leaves labels as comments: a program's local names need not be unique.
func writeSource(w io.Writer, line isa.Line) {
	if line.Label != "" {
		fmt.Fprintf(w, "# %s:\n", line.Label)
	}
	if line.Comment != "" {
		line.Text += "\t# " + line.Comment
	}
	fmt.Fprintf(w, "\t%s\n", line.Text)
}
