package debuginfo

import (
	"cmp"
	"fmt"
	"strings"
)

// Kind is the class of a C type.
type Kind uint8

// The kinds of type. A structure that was only declared is Incomplete.
const (
	Incomplete Kind = iota
	Void
	Signed
	Unsigned
	Float
	Enum
	Pointer
	Array
	Struct
	Union
	Func
	Alias // a typedef, or a type with const or volatile
)

// A Type is a C type. A damaged file may make one that contains itself, so
// whatever follows Elem or Members must stop at MaxDepth.
type Type struct {
	Kind    Kind
	Name    string // as C spells it, such as "struct proc"; empty if it has none
	Size    uint32 // in bytes; Bytes works it out for arrays and aliases
	Elem    *Type  // what it points to, holds, returns or stands for; nil is void
	Count   uint32 // of an array's elements; 0 if unknown
	Members []Member
	Values  []Enumerator
}

// MaxDepth is how deep types may be nested.
const MaxDepth = 64

// A Member is part of a structure or a union. Its place is counted in bits.
type Member struct {
	Name   string // empty for a structure or union whose members count as its parent's
	Type   *Type
	Offset uint32
	Bits   uint32 // 0, or as many as the type has, unless it is a bit field
}

// An Enumerator is one of an enum's names.
type Enumerator struct {
	Name  string
	Value int64
}

// Underlying looks through typedefs and qualifiers.
func (t *Type) Underlying() *Type {
	for range MaxDepth {
		if t == nil {
			return &Type{Kind: Void, Name: "void"}
		} else if t.Kind != Alias {
			return t
		}
		t = t.Elem
	}
	return &Type{}
}

// Bytes returns the size of a value, or 0 if it is unknown or more than a VAX can address.
func (t *Type) Bytes() uint32 {
	count := uint64(1)
	for range MaxDepth {
		if t = t.Underlying(); t.Kind != Array {
			if count *= uint64(t.Size); count < 1<<32 {
				return uint32(count)
			}
			break
		}
		count, t = min(count*uint64(t.Count), 1<<32), t.Elem
	}
	return 0
}

// IsRecord reports whether t is a structure or a union.
func (t *Type) IsRecord() bool { return t.Kind == Struct || t.Kind == Union }

// PointerTo returns the type of a pointer to t.
func PointerTo(t *Type) *Type { return &Type{Kind: Pointer, Size: 4, Elem: t} }

// String writes the type as it would be in a cast, such as "int (*)()".
func (t *Type) String() string {
	declarator := ""
	for range MaxDepth {
		if t == nil {
			t = t.Underlying()
		}
		if (t.Kind == Array || t.Kind == Func) && t.Name == "" && strings.HasPrefix(declarator, "*") {
			declarator = "(" + declarator + ")"
		}
		switch {
		case t.Name != "" || t.Kind < Pointer || t.IsRecord():
			unnamed := map[Kind]string{Void: "void", Signed: "int", Unsigned: "unsigned", Float: "double", Enum: "enum {...}", Union: "union {...}"}
			return strings.TrimSpace(cmp.Or(t.Name, unnamed[t.Kind], "struct {...}") + " " + declarator)
		case t.Kind == Pointer:
			declarator = "*" + declarator
		case t.Kind == Array:
			declarator += strings.Replace(fmt.Sprintf("[%d]", t.Count), "[0]", "[]", 1)
		case t.Kind == Func:
			declarator += "()"
		}
		t = t.Elem
	}
	return "?"
}

// Types are the names that a file or a function gives to types and enumerators.
type Types struct {
	named       map[string]*Type
	enumerators map[string]*Type
}

// Define gives a type a name, such as "struct proc" or "caddr_t".
func (s *Types) Define(name string, t *Type) {
	if s.named == nil {
		s.named = map[string]*Type{}
	}
	s.named[name] = t
}

// DefineValue makes one of an enum's enumerators known.
func (s *Types) DefineValue(name string, enum *Type) {
	if s.enumerators == nil {
		s.enumerators = map[string]*Type{}
	}
	s.enumerators[name] = enum
}

// lacking reports whether t is, or points to, a structure with unknown members.
func lacking(t *Type) bool {
	for range MaxDepth {
		if t = t.Underlying(); t.Kind != Pointer && t.Kind != Array {
			break
		}
		t = t.Elem
	}
	return t != nil && t.Kind == Incomplete
}

// completeTypes fills in what one file lacks from another. A file that includes
// user.h and not proc.h does not know what u_procp points to, and pcc does not
// even record that structure's name.
func (info *Info) completeTypes() {
	type place struct {
		record, member string
		size, offset   uint32
	}
	byName, byPlace := map[string]*Type{}, map[place]*Type{}
	eachMember := func(do func(place, *Member)) {
		for _, t := range info.Records {
			for i := range t.Members {
				if m := &t.Members[i]; t.Name != "" {
					do(place{t.Name, m.Name, t.Size, m.Offset}, m)
				}
			}
		}
	}
	for _, t := range info.Records {
		if t.Kind != Incomplete && byName[t.Name] == nil {
			byName[t.Name] = t
		}
	}
	for _, t := range info.Records {
		if full := byName[t.Name]; t.Kind == Incomplete && t.Name != "" && full != nil {
			t.Kind, t.Elem = Alias, full
		}
	}
	wanted := map[string]bool{}
	eachMember(func(p place, m *Member) {
		if lacking(m.Type) {
			wanted[m.Name] = true
		}
	})
	eachMember(func(p place, m *Member) {
		if wanted[m.Name] && byPlace[p] == nil && !lacking(m.Type) {
			byPlace[p] = m.Type
		}
	})
	eachMember(func(p place, m *Member) {
		if wanted[m.Name] && byPlace[p] != nil && lacking(m.Type) {
			if known, unknown := byPlace[p].Underlying(), m.Type.Underlying(); known.Kind == Pointer && unknown.Kind == Pointer {
				unknown.Elem = known.Elem // which also mends the file's other pointers of this type
			}
		}
	})
}
