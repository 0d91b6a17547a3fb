// Package asm assembles VAX programs written for the UNIX assembler, as.
// It takes the instructions from package isa, and does the linker's work too:
// the result is one program at a known address. docs/assembler.md describes
// the language.
package asm

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
)

// Limits on what is assembled.
const (
	MaxSource  = 4 << 20  // bytes of source
	MaxProgram = 64 << 20 // bytes of text, data and bss: the most memory that a 780 holds

	maxErrors  = 20
	maxNesting = 100  // of an expression
	maxChain   = 1000 // of symbols, each defined by the next
)

// Options are the settings of an assembly.
type Options struct {
	Origin  uint32            // the address of the first byte
	Symbols map[string]uint32 // defined as if by .set before the first line
}

// Segment is a part of a program.
type Segment uint8

// The segments, in the order in which they lie in memory.
const (
	Text Segment = iota
	Data
	BSS
	Absolute // for symbols defined by .set, which have no address
)

// A Symbol is a name that the source defines.
type Symbol struct {
	Name    string
	Value   uint32
	Segment Segment
	Global  bool
}

// A Span is the memory that a statement occupies.
type Span struct {
	Line       int
	Addr, Size uint32
}

// A Program is the result of an assembly.
type Program struct {
	Origin   uint32
	Image    []byte   // the text and then the data
	TextSize int      // how much of Image is text
	BSSSize  int      // bytes after Image that the program expects to be zero
	Symbols  []Symbol // by name
	Spans    []Span   // by address
}

// Lookup returns the value of a symbol.
func (p *Program) Lookup(name string) (uint32, bool) {
	i, ok := slices.BinarySearchFunc(p.Symbols, name, func(s Symbol, name string) int { return cmp.Compare(s.Name, name) })
	if !ok {
		return 0, false
	}
	return p.Symbols[i].Value, true
}

// An Error is a mistake in a source file.
type Error struct {
	File string
	Line int
	Err  error
}

func (e *Error) Error() string { return fmt.Sprintf("%s:%d: %v", e.File, e.Line, e.Err) }
func (e *Error) Unwrap() error { return e.Err }

// Assemble assembles source; file names it in messages. The error joins an
// *Error for each of the first mistakes.
func Assemble(file string, source []byte, options Options) (*Program, error) {
	if len(source) > MaxSource {
		return nil, fmt.Errorf("%s: source is larger than %d MB", file, MaxSource>>20)
	}
	a := &assembler{file: file, origin: int64(options.Origin), symbols: newSymbolTable()}
	for name, v := range options.Symbols {
		a.symbols.redefine(name).setConstant(int64(v))
	}
	var program *Program
	for _, phase := range []func(){
		func() { a.parse(string(source)) },
		a.checkReferences,
		a.relax,
		func() { program = a.encode() },
	} {
		if phase(); len(a.errors) > 0 {
			return nil, a.report()
		}
	}
	return program, nil
}

type assembler struct {
	file       string
	origin     int64
	symbols    *symbolTable
	statements []statement // in source order until laid out, then by address
	ends       [Absolute]int64
	errors     []*Error
}

// A statement is an item with its line and address.
type statement struct {
	item
	line       int
	section    section
	addr, size int64
}

// A section is a numbered part of a segment, as in ".data 1".
type section struct {
	segment Segment
	number  uint8
}

// An item is a label, an instruction or data.
type item interface {
	// place puts the item at an address, and returns its present size.
	place(addr int64) (size int64, err error)
	// encode fills out, which is zeroed and of that size.
	encode(out []byte, addr int64) error
}

// A grower is an item whose size depends on addresses. It starts at its
// smallest, and never shrinks.
type grower interface {
	// grow makes room for the present values of symbols, or for any values if
	// worst is set, and reports whether the item's size changed.
	grow(addr int64, worst bool) bool
}

// fail records an error, and reports whether there is room for more.
func (a *assembler) fail(line int, err error) bool {
	a.errors = append(a.errors, &Error{a.file, line, err})
	return len(a.errors) < maxErrors
}

func (a *assembler) report() error {
	slices.SortStableFunc(a.errors, func(x, y *Error) int { return x.Line - y.Line })
	var errs []error
	for _, e := range a.errors {
		errs = append(errs, e)
	}
	if len(errs) >= maxErrors {
		errs = append(errs, fmt.Errorf("%s: stopped after %d errors", a.file, maxErrors))
	}
	return errors.Join(errs...)
}
