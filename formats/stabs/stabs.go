// Package stabs reads the entries that "cc -g" and "gcc -gstabs" put in a symbol
// table. Each has a code, a number, a value and a string, such as
//
//	GSYM  0  0  "proc:G24=*15"
//
// which says that proc is a global of type 24, a pointer to type 15. Only C is read.
package stabs

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/vax11/vax11/formats/debuginfo"
)

// Code is the kind of an entry.
type Code uint8

// The codes that are read. Others are passed over.
const (
	GSYM  Code = 0x20 // a global variable
	FUN   Code = 0x24 // a function
	STSYM Code = 0x26 // a static variable in the data
	LCSYM Code = 0x28 // one in the bss
	ROSYM Code = 0x2C // one that is constant
	RSYM  Code = 0x40 // a register variable
	SLINE Code = 0x44 // a line
	SO    Code = 0x64 // the source file of a unit
	LSYM  Code = 0x80 // a local variable, or a type
	BINCL Code = 0x82 // a header whose types are numbered apart
	SOL   Code = 0x84 // the file that the next lines are in
	PSYM  Code = 0xA0 // a parameter
	LBRAC Code = 0xC0 // the start of a block
	EXCL  Code = 0xC2 // a BINCL whose contents the linker left out, as it had them already
	RBRAC Code = 0xE0 // the end of a block
)

// An Entry is one stab.
type Entry struct {
	Code  Code
	Desc  uint16
	Value uint32
	Text  string
	Short bool // Text comes from a field of eight characters
}

// Linker gives the addresses that only the ordinary symbols have.
type Linker interface {
	// Global returns the address of a variable, by its name in C.
	Global(name string) (uint32, bool)
	// NextRoutine returns where the first routine after addr begins, or the text ends.
	NextRoutine(addr uint32) uint32
}

const ap, fp = 12, 13 // the registers that locate parameters and locals

type reader struct {
	debuginfo.Info
	linker  Linker
	headers map[header]numbered

	// These describe the present unit.
	unit      *debuginfo.Unit
	start     uint32
	gcc       bool
	dir       string
	file      *debuginfo.File
	files     map[string]*debuginfo.File
	types     []numbered // those of its own file, and of each header
	lines     []debuginfo.Line
	functions []*debuginfo.Function

	// These describe the present function.
	function *debuginfo.Function
	declared map[string]*debuginfo.Variable // nil once its parameters are complete
	pending  []*debuginfo.Variable          // a block's variables come before it
	blocks   []block
}

type header struct {
	name string
	sum  uint32
}

type block struct {
	level uint16
	scope []debuginfo.Range
}

// Read returns what the entries describe, or nil if they describe nothing.
func Read(entries []Entry, linker Linker) (*debuginfo.Info, error) {
	r := &reader{linker: linker, headers: map[header]numbered{}}
	for i := 0; i < len(entries); i++ {
		e := entries[i]
		if continues(entries[i:]) {
			var whole strings.Builder
			for ; continues(entries[i:]); i++ {
				whole.WriteString(strings.TrimSuffix(entries[i].Text, `\`))
			}
			e.Text = whole.String() + entries[i].Text
		}
		if err := r.entry(e); err != nil {
			return nil, fmt.Errorf("stab %d, %.40q: %w", i, e.Text, err)
		}
	}
	if r.endUnit(); len(r.Units) == 0 {
		return nil, nil
	}
	r.Finish()
	return &r.Info, nil
}

// continues reports whether the first entry's text goes on in the second. 32V has
// room for eight characters in each, and spreads a file's name over several.
func continues(entries []Entry) bool {
	if len(entries) < 2 {
		return false
	}
	e, next := entries[0], entries[1]
	isPiece := (e.Code == SO || e.Code == SOL) && len(e.Text) == 8 && next.Code == e.Code && next.Value == e.Value && e.Short
	return isPiece || strings.HasSuffix(e.Text, `\`)
}

func (r *reader) entry(e Entry) error {
	if r.unit == nil && e.Code != SO {
		return nil
	}
	switch e.Code {
	case SO:
		r.beginUnit(e)
	case SOL:
		r.setFile(e.Text)
	case BINCL, EXCL:
		key := header{e.Text, e.Value}
		if e.Code == BINCL || r.headers[key] == nil {
			r.headers[key] = numbered{}
		}
		r.types = append(r.types, r.headers[key])
	case SLINE:
		if e.Desc > 0 {
			r.lines = append(r.lines, debuginfo.Line{Address: r.fromFunction(e.Value), File: r.file, Number: int(e.Desc)})
		}
	case LBRAC, RBRAC:
		r.bracket(e)
	case GSYM, FUN, STSYM, LCSYM, ROSYM, RSYM, LSYM, PSYM, SSYM:
		return r.symbol(e)
	}
	return nil
}

// beginUnit takes an SO. gcc writes one for the folder first, and an empty one at the end.
func (r *reader) beginUnit(e Entry) {
	if r.endUnit(); e.Text == "" || strings.HasSuffix(e.Text, "/") {
		r.dir = e.Text
		return
	}
	r.unit, r.start, r.gcc = &debuginfo.Unit{}, e.Value, false
	r.files, r.types = map[string]*debuginfo.File{}, []numbered{{}}
	r.Units = append(r.Units, r.unit)
	r.setFile(e.Text)
}

func (r *reader) setFile(name string) {
	if r.files[name] == nil {
		r.files[name] = &debuginfo.File{Name: name, Dir: r.dir}
	}
	r.file = r.files[name]
}

// endUnit finds where each function ends, which pcc does not say.
func (r *reader) endUnit() {
	if r.unit == nil {
		return
	}
	slices.SortStableFunc(r.lines, func(a, b debuginfo.Line) int { return cmp.Compare(a.Address, b.Address) })
	slices.SortStableFunc(r.functions, func(a, b *debuginfo.Function) int { return cmp.Compare(a.Low, b.Low) })
	rest := r.lines
	for i, f := range r.functions {
		limit, last := debuginfo.Everywhere.High, f.Low
		if i+1 < len(r.functions) {
			limit = r.functions[i+1].Low
		}
		for first := true; len(rest) > 0 && rest[0].Address < limit; rest, first = rest[1:], false {
			if last = max(last, rest[0].Address); first && last > f.Low { // pcc gives the prologue no line
				r.Lines = append(r.Lines, debuginfo.Line{Address: f.Low, File: rest[0].File, Number: rest[0].Number})
			}
		}
		f.High = min(limit, cmp.Or(f.High, r.linker.NextRoutine(last)))
		r.Lines = append(r.Lines, debuginfo.Line{Address: f.High})
	}
	if len(rest) > 0 { // assembly language has lines and no functions
		r.Lines = append(r.Lines, debuginfo.Line{Address: r.linker.NextRoutine(rest[len(rest)-1].Address)})
	}
	r.Lines, r.Functions = append(r.Lines, r.lines...), append(r.Functions, r.functions...)
	r.unit, r.dir, r.lines, r.functions = nil, "", nil, nil
	r.setFunction(nil)
}

func (r *reader) setFunction(f *debuginfo.Function) {
	r.function, r.pending, r.blocks, r.declared = f, nil, nil, map[string]*debuginfo.Variable{}
}

// fromFunction allows for the builds of gcc that count from the start of the function.
func (r *reader) fromFunction(value uint32) uint32 {
	if r.gcc && r.function != nil && value < r.start {
		return r.function.Low + value
	}
	return value
}

func (r *reader) bracket(e Entry) {
	const outermost = 2 // pcc numbers its blocks by depth
	address := r.start + e.Value
	if r.gcc {
		address = r.fromFunction(e.Value)
	}
	if e.Code == RBRAC {
		if n := len(r.blocks) - 1; n >= 0 && r.blocks[n].level >= e.Desc {
			r.blocks[n].scope[0].High, r.blocks = address, r.blocks[:n]
		}
		return
	}
	b := block{e.Desc, []debuginfo.Range{{Low: address, High: debuginfo.Everywhere.High}}}
	for _, v := range r.pending {
		// pcc begins a block after its initialisers, where a user would want to see them at work.
		if !v.Parameter && (r.gcc || e.Desc > outermost) {
			v.Scope = b.scope
		}
	}
	r.blocks, r.pending, r.declared = append(r.blocks, b), nil, nil
}

// symbol takes an entry of the form NAME:LETTER TYPE.
func (r *reader) symbol(e Entry) error {
	name, text, ok := strings.Cut(e.Text, ":")
	if e.Code == FUN && e.Text == "" && r.function != nil { // gcc ends a function with its length
		r.function.High = r.function.Low + e.Value
		r.setFunction(nil)
	}
	if !ok && name != "" && e.Code != ROSYM {
		r.sdbSymbol(e)
	}
	if text == "" {
		return nil
	}
	letter := text[0]
	if startsNumber(letter) {
		letter = 'l'
	} else if text = text[1:]; letter == 'T' {
		text = strings.TrimPrefix(text, "t")
	}
	if !strings.ContainsRune("lGSVFfprPRtT", rune(letter)) {
		return nil // another language's
	}
	p := parser{reader: r, rest: text}
	t := p.typ()
	if p.err != nil {
		return p.err
	}
	e.Text = name
	r.declare(e, letter, t)
	return nil
}

// declare adds what an entry names. The letter says what kind of thing that is.
func (r *reader) declare(e Entry, letter byte, t *debuginfo.Type) {
	name := e.Text
	v := &debuginfo.Variable{Name: name, Type: t, Parameter: strings.ContainsRune("pPR", rune(letter))}
	place := debuginfo.Place{Range: debuginfo.Everywhere, Value: e.Value}
	switch letter {
	case 't', 'T':
		r.nameType(name, t, letter == 'T')
		return
	case 'F', 'f':
		r.setFunction(&debuginfo.Function{Name: name, Unit: r.unit, Result: t, Range: debuginfo.Range{Low: e.Value}})
		r.functions = append(r.functions, r.function)
		return
	case 'G':
		if place.Value, v.External = r.linker.Global(name); !v.External {
			return // it was declared and never used
		}
	case 'l':
		place.Storage, place.Register = debuginfo.Relative, fp
	case 'p':
		place.Storage, place.Register = debuginfo.Relative, ap
	case 'r', 'P', 'R':
		place.Storage, place.Register = debuginfo.InRegister, uint8(min(e.Value, 0xFF))
	}
	if v.Places = (debuginfo.Places{place}); letter == 'G' || letter == 'S' {
		r.unit.Variables = append(r.unit.Variables, v)
	} else if r.function != nil {
		r.addLocal(v)
	}
}

// addLocal adds a variable to the function. A parameter that the prologue copies
// to a register, or to a narrower type, has an entry for each place.
func (r *reader) addLocal(v *debuginfo.Variable) {
	if old := r.declared[v.Name]; old != nil && old.Parameter != v.Parameter && (r.gcc || v.Parameter) {
		passed, copied := *old, *v
		if v.Parameter {
			passed, copied = copied, passed
		}
		// Straight after the entry mask, nothing has been copied yet.
		passed.Places[0].Range = debuginfo.Range{Low: r.function.Low, High: r.function.Low + 3}
		if old.Parameter, old.Type, old.Places = true, copied.Type, copied.Places; passed.Type == copied.Type {
			old.Places = append(passed.Places, copied.Places...)
		}
		delete(r.declared, v.Name)
		return
	}
	if r.function.Variables = append(r.function.Variables, v); !v.Parameter {
		r.pending = append(r.pending, v)
	}
	if r.declared != nil {
		r.declared[v.Name] = v
	}
}

// nameType takes a typedef, or the tag of a structure, union or enum.
func (r *reader) nameType(name string, t *debuginfo.Type, tag bool) {
	r.gcc = r.gcc || name == "long int" // pcc calls it "long"
	switch {
	case strings.TrimSpace(name) == "":
		return
	case tag:
		name = cmp.Or(map[debuginfo.Kind]string{debuginfo.Union: "union ", debuginfo.Enum: "enum "}[t.Kind], "struct ") + name
		t.Name = name
	case t.Name == "" && t.Kind != debuginfo.Pointer && t.Kind != debuginfo.Array && t.Kind != debuginfo.Func:
		t.Name = name
	default: // pcc uses one number for char * and caddr_t
		t = &debuginfo.Type{Kind: debuginfo.Alias, Name: name, Elem: t}
	}
	// pcc does not say where a function ends, so the name may be the file's as well.
	if r.unit.Define(name, t); r.function != nil {
		r.function.Define(name, t)
	}
}
