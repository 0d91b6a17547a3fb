// Package dwarf turns a C program's DWARF, versions 2 to 4, into a debuginfo.Info.
// The standard library decodes it. This package adds locations, and the limits
// that keep a damaged file from taking more than its size in time or memory.
package dwarf

import (
	"debug/dwarf"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/vax11/vax11/formats/debuginfo"
)

// Sections are the contents of .debug_abbrev, .debug_info and so on.
type Sections struct{ Abbrev, Info, Line, Loc, Ranges, Str []byte }

type reader struct {
	debuginfo.Info
	sections Sections
	data     *dwarf.Data
	budget   int // see spend
	types    map[dwarf.Offset]*debuginfo.Type
	origins  map[dwarf.Offset]*named
	copies   []*named

	unit      *debuginfo.Unit
	base      uint32 // of the unit's lists of locations
	dimension dimension
}

// named is a function or a variable. One that was inlined, or declared before it
// was defined, leaves its name and type to another entry, its origin.
type named struct {
	name   *string
	typ    **debuginfo.Type
	origin dwarf.Offset
}

// A parent is what encloses an entry.
type parent struct {
	function *debuginfo.Function
	scope    []debuginfo.Range
	typ      *debuginfo.Type
	isUnit   bool
	inlined  bool
}

// Read decodes the sections.
func Read(s Sections) (info *debuginfo.Info, err error) {
	// debug/dwarf says that it may panic on a damaged file.
	defer func() {
		if p := recover(); p != nil {
			info, err = nil, fmt.Errorf("it is damaged: %v", p)
		}
	}()
	r := &reader{sections: s, types: map[dwarf.Offset]*debuginfo.Type{}, origins: map[dwarf.Offset]*named{}}
	r.budget = workPerByte * (len(s.Abbrev) + len(s.Info) + len(s.Line) + len(s.Loc) + len(s.Ranges) + len(s.Str))
	if err := r.checkUnits(); err != nil {
		return nil, err
	}
	if r.data, err = dwarf.New(s.Abbrev, nil, nil, s.Info, s.Line, nil, s.Ranges, s.Str); err != nil {
		return nil, err
	}
	if err := r.entries(); err != nil {
		return nil, err
	}
	for _, n := range r.copies {
		for i, from := 0, r.origins[n.origin]; i < debuginfo.MaxDepth && from != nil && *n.name == ""; i, from = i+1, r.origins[from.origin] {
			if *n.name = *from.name; *n.typ == nil {
				*n.typ = *from.typ
			}
		}
	}
	r.Finish()
	return &r.Info, nil
}

func (r *reader) entries() error {
	var parents []parent
	for entries := r.data.Reader(); ; {
		e, err := entries.Next()
		if e == nil || err != nil {
			return err
		}
		var p parent
		if n := len(parents) - 1; n >= 0 {
			if p = parents[n]; e.Tag == 0 {
				parents = parents[:n]
			}
		}
		work := 1
		for _, f := range e.Field {
			text, _ := f.Val.(string)
			work += 1 + len(text)/8
		}
		if p, err = r.entry(e, p); err != nil {
			return err
		}
		if err := r.spend(work); err != nil {
			return err
		}
		if e.Children {
			parents = append(parents, p)
		}
	}
}

// entry takes one entry, and returns the parent of its children.
func (r *reader) entry(e *dwarf.Entry, p parent) (_ parent, err error) {
	if e.Tag == dwarf.TagCompileUnit {
		r.unit, r.base = &debuginfo.Unit{}, uint32(number(e, dwarf.AttrLowpc))
		r.Units = append(r.Units, r.unit)
		return parent{isUnit: true}, r.lines(e)
	}
	if r.unit == nil {
		return p, errors.New("it does not begin with a unit")
	}
	inner := parent{function: p.function, scope: p.scope, inlined: p.inlined}
	switch e.Tag {
	case dwarf.TagSubprogram:
		return r.function(e)
	case dwarf.TagLexDwarfBlock, dwarf.TagInlinedSubroutine:
		ranges, err := r.ranges(e)
		if len(ranges) > 0 {
			inner.scope = ranges
		}
		inner.inlined = p.inlined || e.Tag == dwarf.TagInlinedSubroutine
		return inner, err
	case dwarf.TagVariable, dwarf.TagFormalParameter:
		if p.typ == nil { // or it is part of a function's type
			err = r.variable(e, p)
		}
	case dwarf.TagMember, dwarf.TagEnumerator, dwarf.TagSubrangeType:
		if p.typ != nil {
			r.addPart(e, p.typ)
		}
	default:
		inner.typ = r.define(e, p.function)
	}
	return inner, err
}

func (r *reader) name(e *dwarf.Entry, name *string, typ **debuginfo.Type) {
	*name, *typ = text(e, dwarf.AttrName), r.typeOf(e)
	n := &named{name: name, typ: typ}
	for _, attr := range []dwarf.Attr{dwarf.AttrAbstractOrigin, dwarf.AttrSpecification} {
		if origin, ok := e.Val(attr).(dwarf.Offset); ok {
			n.origin, r.copies = origin, append(r.copies, n)
		}
	}
	r.origins[e.Offset] = n
}

func (r *reader) function(e *dwarf.Entry) (parent, error) {
	f := &debuginfo.Function{Unit: r.unit}
	r.name(e, &f.Name, &f.Result)
	ranges, err := r.ranges(e)
	if len(ranges) > 0 && err == nil {
		f.Range, r.Functions = ranges[0], append(r.Functions, f)
		f.FrameBase, err = r.places(e, dwarf.AttrFrameBase)
	}
	return parent{function: f}, err
}

func (r *reader) variable(e *dwarf.Entry, p parent) (err error) {
	v := &debuginfo.Variable{Parameter: e.Tag == dwarf.TagFormalParameter && !p.inlined, Scope: p.scope}
	r.name(e, &v.Name, &v.Type)
	v.External = e.Val(dwarf.AttrExternal) != nil || e.Val(dwarf.AttrSpecification) != nil
	v.Places, err = r.places(e, dwarf.AttrLocation)
	if n, ok := e.Val(dwarf.AttrConstValue).(int64); ok {
		v.Places = debuginfo.Places{{Range: debuginfo.Everywhere, Storage: debuginfo.Constant, Value: uint32(n)}}
	}
	switch {
	case e.Val(dwarf.AttrDeclaration) != nil:
	case p.isUnit:
		r.unit.Variables = append(r.unit.Variables, v)
	case p.function != nil:
		p.function.Variables = append(p.function.Variables, v)
	}
	return err
}

func (r *reader) ranges(e *dwarf.Entry) (ranges []debuginfo.Range, err error) {
	low, high := number(e, dwarf.AttrLowpc), e.AttrField(dwarf.AttrHighpc)
	if high != nil && high.Class == dwarf.ClassAddress {
		low, ranges = 0, []debuginfo.Range{{Low: uint32(low)}}
	} else if high != nil {
		ranges = []debuginfo.Range{{Low: uint32(low)}}
	}
	if high != nil {
		ranges[0].High = uint32(low + number(e, dwarf.AttrHighpc))
	} else if e.Val(dwarf.AttrRanges) != nil {
		err = r.list(r.sections.Ranges, number(e, dwarf.AttrRanges), false, func(in debuginfo.Range, _ []byte) { ranges = append(ranges, in) })
	}
	return ranges, err
}

func (r *reader) lines(unit *dwarf.Entry) error {
	if err := r.checkLines(unit); err != nil {
		return err
	}
	table, err := r.data.LineReader(unit)
	if table == nil || err != nil {
		return err
	}
	dir, files := text(unit, dwarf.AttrCompDir), map[*dwarf.LineFile]*debuginfo.File{}
	for row := (dwarf.LineEntry{}); ; {
		if err := table.Next(&row); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		line := debuginfo.Line{Address: uint32(row.Address)}
		if !row.EndSequence && row.File != nil && row.Line > 0 {
			if files[row.File] == nil {
				files[row.File] = &debuginfo.File{Name: row.File.Name, Dir: dir}
				if dir != "" {
					files[row.File].Name = strings.TrimPrefix(row.File.Name, dir+"/")
				}
			}
			line.File, line.Number = files[row.File], row.Line
		}
		r.Lines = append(r.Lines, line)
	}
}

func text(e *dwarf.Entry, attr dwarf.Attr) string {
	s, _ := e.Val(attr).(string)
	return s
}

// number returns a constant, an address or an offset, or 0 if there is none.
func number(e *dwarf.Entry, attr dwarf.Attr) int64 {
	if address, ok := e.Val(attr).(uint64); ok {
		return int64(address)
	}
	n, _ := e.Val(attr).(int64)
	return n
}
