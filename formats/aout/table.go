package aout

import (
	"cmp"
	"slices"
	"sort"
	"strings"
)

// A Table finds symbols by name and by address. A nil Table is empty.
type Table struct {
	symbols   []Symbol // by value
	addresses []Symbol // the best name of each address, by value
	byName    map[string]int
	end       uint64 // of the bss
	short     bool   // names were cut to eight characters
	bare      bool   // the names are as in C, as ELF has them

	procedures []uint32 // in order
}

// NewTable indexes symbols.
func NewTable(symbols []Symbol) *Table {
	t := &Table{byName: make(map[string]int, len(symbols)), end: 1 << 32}
	t.symbols = slices.DeleteFunc(slices.Clone(symbols), func(s Symbol) bool { return s.Kind == Module })
	slices.SortStableFunc(t.symbols, func(a, b Symbol) int {
		return cmp.Or(cmp.Compare(a.Value, b.Value), a.rank()-b.rank())
	})
	for i, s := range t.symbols {
		if old, ok := t.byName[s.Name]; !ok || s.External && !t.symbols[old].External {
			t.byName[s.Name] = i
		}
		if n := len(t.addresses); s.Kind != Absolute && (n == 0 || t.addresses[n-1].Value != s.Value) {
			t.addresses = append(t.addresses, s)
		}
	}
	return t
}

// rank orders the names of one address, best first.
func (s Symbol) rank() int {
	switch {
	case s.Name == "_etext" || s.Name == "_edata": // they share an address with what follows
		return 2
	case s.External:
		return 0
	}
	return 1
}

// All returns the symbols in order of value. Callers must not change them.
func (t *Table) All() []Symbol {
	if t == nil {
		return nil
	}
	return t.symbols
}

// Procedures returns the addresses that the file says hold an entry mask, in order. Only ELF says.
func (t *Table) Procedures() []uint32 {
	if t == nil {
		return nil
	}
	return t.procedures
}

// IsProcedure reports whether an address is one of Procedures.
func (t *Table) IsProcedure(addr uint32) bool {
	_, found := slices.BinarySearch(t.Procedures(), addr)
	return found
}

// Lookup finds a symbol by its own name or by its name in C, which lacks the
// leading underscore. In the old format only eight characters count.
// ELF adds no underscore, so there one may be given that the name does not have.
func (t *Table) Lookup(name string) (Symbol, bool) {
	if t == nil {
		return Symbol{}, false
	}
	names := []string{name, "_" + name}
	if t.short {
		names = []string{name[:min(len(name), oldNameSize)], "_" + name[:min(len(name), oldNameSize-1)]}
	}
	if t.bare {
		names = []string{name, strings.TrimPrefix(name, "_"), "_" + name}
	}
	for _, n := range names {
		if i, ok := t.byName[n]; ok {
			return t.symbols[i], true
		}
	}
	return Symbol{}, false
}

// At returns the last text, data or bss symbol at or before addr. It finds
// nothing outside the program.
func (t *Table) At(addr uint32) (Symbol, bool) {
	if t == nil || uint64(addr) > t.end {
		return Symbol{}, false
	}
	i := sort.Search(len(t.addresses), func(i int) bool { return t.addresses[i].Value > addr })
	if i == 0 {
		return Symbol{}, false
	}
	return t.addresses[i-1], true
}

// Name is At in the form that the disassembler wants, an isa.Namer.
func (t *Table) Name(addr uint32) (name string, offset uint32) {
	s, _ := t.At(addr)
	return s.Name, addr - s.Value
}
