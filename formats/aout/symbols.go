package aout

import (
	"encoding/binary"
	"errors"
	"fmt"
	"strings"
)

// Kind is the segment that a symbol names a place in. Its values are the format's.
type Kind uint8

// The kinds of symbol. Undefined symbols and a debugger's entries are left out.
const (
	Absolute Kind = 0x02
	Text     Kind = 0x04
	Data     Kind = 0x06
	BSS      Kind = 0x08
	Module   Kind = 0x1E // the name of an object file, at the start of its text
)

// A Symbol is a name and its value.
type Symbol struct {
	Name     string // as the linker knows it: C's main is _main, except in ELF
	Value    uint32
	Kind     Kind
	External bool
}

const (
	externalBit = 1

	// An entry is a name, then a type byte, three more bytes and the value.
	// 32V and 3BSD hold the name in the entry; from 4BSD on it is an offset
	// into a table of strings, which starts with its own length.
	oldNameSize = 8
	newNameSize = 4
	entryTail   = 8

	maxName = 4096 // so that names that overlap cannot cost quadratic time
)

func parseSymbols(table []byte, nameSize int, names string) ([]Symbol, error) {
	var symbols []Symbol
	for ; len(table) > 0; table = table[nameSize+entryTail:] {
		tail := table[nameSize:]
		s := Symbol{Kind: Kind(tail[0] &^ externalBit), External: tail[0]&externalBit != 0, Value: binary.LittleEndian.Uint32(tail[4:])}
		switch s.Kind {
		case Absolute, Text, Data, BSS, Module:
		default:
			continue
		}
		if nameSize == oldNameSize {
			s.Name = string(table[:oldNameSize])
		} else if at := binary.LittleEndian.Uint32(table); uint64(at) >= uint64(len(names)) {
			return nil, fmt.Errorf("a.out symbol's name is at offset %d of a %d-byte string table", at, len(names))
		} else if at != 0 {
			s.Name = names[at:min(int(at)+maxName, len(names))]
		}
		s.Name, _, _ = strings.Cut(s.Name, "\x00")
		if s.Kind == Text && !s.External && strings.HasSuffix(s.Name, ".o") {
			s.Kind = Module
		}
		if printable(s.Name) {
			symbols = append(symbols, s)
		}
	}
	return symbols, nil
}

// findNames tells the two formats apart. A file that came off a tape may be
// padded with zeros.
func findNames(table, rest []byte) (nameSize int, names string, err error) {
	var size uint64
	if len(rest) >= 4 {
		size = uint64(binary.LittleEndian.Uint32(rest))
	}
	switch {
	case len(table) == 0 || size == 0 && len(table)%(oldNameSize+entryTail) == 0:
		return oldNameSize, "", nil
	case len(table)%(newNameSize+entryTail) != 0:
		return 0, "", fmt.Errorf("a.out symbol table of %d bytes does not hold whole entries", len(table))
	case size < 4 || size > uint64(len(rest)):
		return 0, "", errors.New("a.out file is cut short in its string table")
	}
	return newNameSize, string(rest[:size]), nil
}

// printable keeps out names that would not stay one word in a listing or a report.
func printable(name string) bool {
	return name != "" && !strings.ContainsFunc(name, func(r rune) bool { return r <= ' ' || r > '~' })
}

func marshalSymbols(symbols []Symbol) (table, names []byte) {
	if len(symbols) == 0 {
		return nil, nil
	}
	names = make([]byte, 4)
	for _, s := range symbols {
		kind := uint32(s.Kind)
		if s.External {
			kind |= externalBit
		}
		for _, field := range []uint32{uint32(len(names)), kind, s.Value} {
			table = binary.LittleEndian.AppendUint32(table, field)
		}
		names = append(append(names, s.Name...), 0)
	}
	binary.LittleEndian.PutUint32(names, uint32(len(names)))
	return table, names
}
