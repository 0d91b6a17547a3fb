package aout

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
)

const (
	// A VAX program has a few dozen sections, and little space between its segments.
	maxSections = 256
	maxGaps     = 1 << 20
)

func isELF(header []byte) bool {
	const machineAt = 18
	return bytes.HasPrefix(header, []byte(elf.ELFMAG)) && elf.Class(header[elf.EI_CLASS]) == elf.ELFCLASS32 &&
		elf.Data(header[elf.EI_DATA]) == elf.ELFDATA2LSB && elf.Machine(binary.LittleEndian.Uint16(header[machineAt:])) == elf.EM_VAX
}

// parseELF gives an ELF program the shape of an a.out one. Its text runs to the
// end of its code, and its data are all that is loaded after that.
func parseELF(data []byte) (*File, error) {
	var h elf.Header32
	if _, err := binary.Decode(data, binary.LittleEndian, &h); err != nil {
		return nil, errors.New("it is cut short in its header")
	}
	// A count of zero with a table means that there are too many to count.
	if h.Shnum > maxSections || h.Shnum == 0 && h.Shoff != 0 || h.Phnum > maxSections {
		return nil, fmt.Errorf("it has more than the limit of %d sections", maxSections)
	}
	var names elf.Section32 // debug/elf copies each section's name from it
	at := min(uint64(h.Shoff)+uint64(h.Shstrndx)*uint64(h.Shentsize), uint64(len(data)))
	_, err := binary.Decode(data[at:], binary.LittleEndian, &names)
	if err == nil && h.Shnum > 0 && (names.Size > maxSections*maxSections || elf.SectionFlag(names.Flags)&elf.SHF_COMPRESSED != 0) {
		return nil, errors.New("its sections' names are too long, or compressed")
	}
	e, err := elf.NewFile(bytes.NewReader(data))
	if err != nil {
		return nil, fmt.Errorf("it is cut short or damaged: %w", err)
	}
	f := &File{Magic: ELF, Entry: h.Entry}
	if err := f.loadSegments(e, data); err != nil {
		return nil, err
	}
	all, err := elfSymbols(e, data)
	if err != nil {
		return nil, err
	}
	var symbols []Symbol
	var procedures []uint32
	for _, s := range all {
		if kind, ok := elfKind(e, s); ok && printable(s.Name) {
			symbols = append(symbols, Symbol{s.Name, uint32(s.Value), kind, elf.ST_BIND(s.Info) != elf.STB_LOCAL})
			if elf.ST_TYPE(s.Info) == elf.STT_FUNC {
				procedures = append(procedures, uint32(s.Value))
			}
		}
	}
	f.setSymbols(symbols)
	slices.Sort(procedures)
	f.Symbols.procedures = procedures
	f.setELFSource(e, data)
	return f, nil
}

func (f *File) loadSegments(e *elf.File, data []byte) error {
	segments := slices.DeleteFunc(slices.Clone(e.Progs), func(p *elf.Prog) bool { return p.Type != elf.PT_LOAD })
	if len(segments) == 0 {
		return errors.New("it has nothing to load, like an object file that has not been linked")
	}
	var image []byte
	start, end := segments[0].Vaddr, segments[0].Vaddr
	for _, p := range segments {
		switch {
		case p.Off+p.Filesz > uint64(len(data)):
			return errors.New("it is cut short in its code or data")
		case p.Vaddr < end || p.Memsz < p.Filesz || p.Vaddr+p.Memsz > 1<<32 || p.Vaddr+p.Filesz-start > uint64(len(data))+maxGaps:
			return fmt.Errorf("its segment at %08X is out of place", p.Vaddr)
		}
		image = append(image, make([]byte, int(p.Vaddr-start)-len(image))...)
		image, end = append(image, data[p.Off:][:p.Filesz]...), p.Vaddr+p.Memsz
	}
	// A kernel is one segment, and only the section says where its variables begin.
	size := segments[0].Filesz
	if text := e.Section(".text"); text != nil && text.Addr >= start {
		size = min(text.Addr+text.Size-start, size)
	}
	f.Text, f.Data, f.BSS = image[:size:size], image[size:], uint32(end-start)-uint32(len(image))
	f.TextAddr, f.DataAddr = uint32(start), uint32(start+size)
	return nil
}

func elfSymbols(e *elf.File, data []byte) ([]elf.Symbol, error) {
	table := e.SectionByType(elf.SHT_SYMTAB)
	if table == nil {
		return nil, nil
	}
	if int(table.Link) >= len(e.Sections) || !isPlain(table, data) || !isPlain(e.Sections[table.Link], data) {
		return nil, errors.New("its symbol table is cut short or compressed")
	}
	names := e.Sections[table.Link]
	// debug/elf copies each symbol's name, and they might all share one long one.
	text, budget := data[names.Offset:][:names.FileSize], 4*len(data)
	for entry := range slices.Chunk(data[table.Offset:][:table.FileSize-table.FileSize%elf.Sym32Size], elf.Sym32Size) {
		name, _, _ := bytes.Cut(text[min(uint64(binary.LittleEndian.Uint32(entry)), uint64(len(text))):], []byte{0})
		if budget -= len(name); len(name) > maxName {
			return nil, fmt.Errorf("a symbol's name is longer than the limit of %d bytes", maxName)
		} else if budget < 0 {
			return nil, errors.New("its symbols use the same long names over and over")
		}
	}
	symbols, err := e.Symbols()
	if errors.Is(err, elf.ErrNoSymbols) {
		return nil, nil
	}
	return symbols, err
}

// isPlain reports whether a section lies in the file as it is. A compressed one could be of any size.
func isPlain(s *elf.Section, data []byte) bool {
	return s.Flags&elf.SHF_COMPRESSED == 0 && !strings.HasPrefix(s.Name, ".zdebug") && s.Offset+s.FileSize <= uint64(len(data))
}

func elfKind(e *elf.File, s elf.Symbol) (kind Kind, ok bool) {
	switch t := elf.ST_TYPE(s.Info); {
	case t == elf.STT_FILE, t == elf.STT_SECTION, t == elf.STT_TLS:
		return 0, false
	case s.Section == elf.SHN_ABS:
		return Absolute, true
	case int(s.Section) >= len(e.Sections):
		return 0, false
	}
	switch section := e.Sections[s.Section]; {
	case section.Type == elf.SHT_NOBITS:
		return BSS, true
	case section.Flags&elf.SHF_EXECINSTR != 0:
		return Text, true
	default:
		return Data, section.Flags&elf.SHF_ALLOC != 0
	}
}
