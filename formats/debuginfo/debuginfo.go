// Package debuginfo describes a C program's lines, functions, variables and
// types. Packages stabs and dwarf read them from what a compiler writes.
package debuginfo

import (
	"cmp"
	"path"
	"slices"
	"sort"
	"strings"
)

// Info describes one program. A nil Info is empty.
type Info struct {
	Units     []*Unit
	Functions []*Function // by address
	Lines     []Line      // by address
	Records   []*Type     // every structure, union and enum, declared or defined

	files []*File
}

// A Unit is what one run of the compiler made.
type Unit struct {
	Types
	Variables []*Variable // those outside functions
}

// A File is a source file, as the compiler was told of it.
type File struct {
	Name string // such as "../sys/trap.c"
	Dir  string // where the compiler ran, if it says
}

// A Line says that the code from Address to the next Line's is for a line of source.
type Line struct {
	Address uint32
	File    *File // nil for code that has no source
	Number  int
}

// A Range is the addresses from Low up to, but not including, High.
type Range struct{ Low, High uint32 }

// Everywhere is all the addresses at which there can be code.
var Everywhere = Range{0, ^uint32(0)}

// Holds reports whether addr is in the range.
func (r Range) Holds(addr uint32) bool { return r.Low <= addr && addr < r.High }

// A Function is a procedure. Its range begins with its entry mask.
type Function struct {
	Range
	Types
	Name      string
	Unit      *Unit
	Result    *Type
	Body      uint32      // where its first statement begins
	Variables []*Variable // its parameters, in order, and its locals
	FrameBase Places
}

// A Variable is a named object.
type Variable struct {
	Name      string
	Type      *Type
	Parameter bool
	External  bool
	Scope     []Range // of its block; nil for the whole function or file
	Places    Places
}

// Storage says how a Place finds a variable.
type Storage uint8

// The kinds of storage.
const (
	Static        Storage = iota // in memory at Value
	InRegister                   // in Register, and those after it if it is large
	Relative                     // in memory, Value bytes from where Register points
	FrameRelative                // in memory, Value bytes from the function's FrameBase
	Constant                     // nowhere, since it is always Value
)

// A Place is where a variable is while the PC is in a range.
type Place struct {
	Range
	Storage  Storage
	Register uint8
	Value    uint32
}

// Places are all of a variable's. An optimised one has none at some addresses.
type Places []Place

// At returns the place to use at pc.
func (places Places) At(pc uint32) (Place, bool) {
	if i := slices.IndexFunc(places, func(p Place) bool { return p.Holds(pc) }); i >= 0 {
		return places[i], true
	}
	return Place{}, false
}

// Finish is called by a reader once it has added everything.
func (info *Info) Finish() {
	slices.SortStableFunc(info.Functions, func(a, b *Function) int { return cmp.Compare(a.Low, b.Low) })
	// Of the lines at one address the last counts, so the end of the code before them goes first.
	slices.SortStableFunc(info.Lines, func(a, b Line) int {
		return cmp.Or(cmp.Compare(a.Address, b.Address), min(a.Number, 1)-min(b.Number, 1))
	})
	for _, f := range info.Functions {
		// The prologue has the function's first line to itself.
		f.Body = f.Low + 2
		if i := info.linesAfter(f.Low); i < len(info.Lines) && f.Holds(info.Lines[i].Address) {
			f.Body = max(f.Body, info.Lines[i].Address)
		}
	}
	seen := map[*File]bool{nil: true}
	for _, l := range info.Lines {
		if !seen[l.File] {
			seen[l.File], info.files = true, append(info.files, l.File)
		}
	}
	info.completeTypes()
}

func (info *Info) linesAfter(addr uint32) int {
	return sort.Search(len(info.Lines), func(i int) bool { return info.Lines[i].Address > addr })
}

// LineAt returns the line that the code at pc belongs to.
func (info *Info) LineAt(pc uint32) (Line, bool) {
	if info == nil {
		return Line{}, false
	}
	if i := info.linesAfter(pc); i > 0 && info.Lines[i-1].File != nil {
		return info.Lines[i-1], true
	}
	return Line{}, false
}

// LinesIn returns the lines that begin in a range.
func (info *Info) LinesIn(r Range) []Line {
	first := sort.Search(len(info.Lines), func(i int) bool { return info.Lines[i].Address >= r.Low })
	return info.Lines[first:max(first, info.linesAfter(r.High-1))]
}

// FunctionAt returns the function that holds pc, or nil.
func (info *Info) FunctionAt(pc uint32) *Function {
	if info == nil {
		return nil
	}
	i := sort.Search(len(info.Functions), func(i int) bool { return info.Functions[i].Low > pc })
	if i > 0 && info.Functions[i-1].Holds(pc) {
		return info.Functions[i-1]
	}
	return nil
}

// Path returns the file's name, from the root if that is known.
func (f *File) Path() string {
	if path.IsAbs(f.Name) {
		return path.Clean(f.Name)
	}
	return path.Join(f.Dir, f.Name)
}

// FilesNamed returns the files whose paths end with a name, such as "trap.c" or
// "vax/trap.c". A header that several units have code from is there once for each.
func (info *Info) FilesNamed(name string) (found []*File) {
	if info == nil {
		return nil
	}
	for _, f := range info.files {
		if f.Name == name || strings.HasSuffix("/"+f.Path(), path.Clean("/"+name)) {
			found = append(found, f)
		}
	}
	return found
}

// FindLine returns the first code for a line of some files or, if that line has
// none, for the next line that does.
func (info *Info) FindLine(files []*File, number int) (best Line, ok bool) {
	wanted := map[*File]bool{}
	for _, f := range files {
		wanted[f] = true
	}
	for _, l := range info.Lines {
		if l.Number >= number && (!ok || l.Number < best.Number) && wanted[l.File] {
			best, ok = l, true
		}
	}
	return best, ok
}
