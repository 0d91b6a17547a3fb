package aout

import (
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"sort"
	"strings"
	"sync"

	"github.com/vax11/vax11/formats/debuginfo"
	"github.com/vax11/vax11/formats/dwarf"
	"github.com/vax11/vax11/formats/stabs"
)

// Source returns the lines, variables and types that -g put in the file, or nil
// if there are none. They are read when they are first asked for.
func (f *File) Source() (*debuginfo.Info, error) {
	if f.source == nil {
		return nil, nil
	}
	return f.source()
}

func (f *File) setSource(format string, read func() (*debuginfo.Info, error)) {
	f.source = sync.OnceValues(func() (*debuginfo.Info, error) {
		info, err := read()
		if err != nil {
			return nil, fmt.Errorf("its %s cannot be read: %w", format, err)
		}
		return info, nil
	})
}

// setStabs takes a table in which stabs may lie among the symbols.
func (f *File) setStabs(table []byte, nameSize int, names string) {
	f.setSource("stabs", func() (*debuginfo.Info, error) {
		entries, err := readStabs(table, nameSize, names, f.Magic == ELF)
		if err != nil {
			return nil, err
		}
		return stabs.Read(entries, linker{f})
	})
}

// readStabs decodes a table. In ELF it may be several, each with a header that gives the size of its strings.
func readStabs(table []byte, nameSize int, names string, headed bool) (entries []stabs.Entry, err error) {
	const stabBits = 0xE0
	var base, next uint64
	budget := 64*len(table) + len(names) // entries may share a string, but not all one huge one
	for ; len(table) >= nameSize+entryTail; table = table[nameSize+entryTail:] {
		tail := table[nameSize:]
		e := stabs.Entry{Code: stabs.Code(tail[0]), Desc: binary.LittleEndian.Uint16(tail[2:]), Value: binary.LittleEndian.Uint32(tail[4:])}
		if headed && e.Code == 0 {
			base, next = next, next+uint64(e.Value)
		}
		if e.Code&stabBits == 0 {
			continue
		}
		if e.Short = nameSize == oldNameSize; e.Short {
			e.Text = string(table[:oldNameSize])
		} else if at := uint64(binary.LittleEndian.Uint32(table)); at != 0 && base+at >= uint64(len(names)) {
			return nil, fmt.Errorf("one has its text at offset %d of a %d-byte string table", base+at, len(names))
		} else if at != 0 {
			e.Text = names[base+at:]
		}
		e.Text, _, _ = strings.Cut(e.Text, "\x00")
		if budget -= len(e.Text); budget < 0 {
			return nil, errors.New("they use the same text over and over")
		}
		entries = append(entries, e)
	}
	return entries, nil
}

// setELFSource finds an ELF file's DWARF, or else its stabs.
func (f *File) setELFSource(e *elf.File, data []byte) {
	var err error
	section := func(name string) []byte {
		s := e.Section(name)
		if s == nil {
			return nil
		} else if !isPlain(s, data) {
			err = fmt.Errorf("%s is cut short or compressed", name)
			return nil
		}
		return data[s.Offset:][:s.FileSize]
	}
	sections := dwarf.Sections{
		Abbrev: section(".debug_abbrev"), Info: section(".debug_info"), Line: section(".debug_line"),
		Loc: section(".debug_loc"), Ranges: section(".debug_ranges"), Str: section(".debug_str"),
	}
	switch table, names := section(".stab"), section(".stabstr"); {
	case err != nil:
		f.setSource("debugging sections", func() (*debuginfo.Info, error) { return nil, err })
	case len(sections.Info) > 0:
		f.setSource("DWARF", func() (*debuginfo.Info, error) { return dwarf.Read(sections) })
	case len(table) > 0:
		f.setStabs(table, newNameSize, string(names))
	}
}

// linker is a stabs.Linker.
type linker struct{ *File }

func (l linker) Global(name string) (uint32, bool) {
	if !l.Symbols.bare {
		name = "_" + name
	}
	s, ok := l.Symbols.Lookup(name)
	return s.Value, ok
}

func (l linker) NextRoutine(addr uint32) uint32 {
	list, end := l.Symbols.addresses, l.TextAddr+uint32(len(l.Text))
	if i := sort.Search(len(list), func(i int) bool { return list[i].Value > addr }); i < len(list) {
		return min(list[i].Value, end)
	}
	return end
}
