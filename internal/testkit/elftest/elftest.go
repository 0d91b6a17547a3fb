// Package elftest makes ELF programs for the VAX, laid out as `ld -N` lays out NetBSD's kernel and /boot.
package elftest

import (
	"debug/elf"
	"encoding/binary"
	"maps"
	"slices"

	"github.com/vax11/vax11/internal/testkit/try"
)

// Program is one segment: code, then data, then zeros.
type Program struct {
	Addr, Entry uint32
	Text, Data  string
	BSS         uint32
	Symbols     map[string]uint32 // those in the code are procedures
}

// Bytes returns the program's file.
func (p Program) Bytes() []byte {
	const headerSize, segmentSize, sectionSize, at = 52, 32, 40, 52 + 32
	const sectionNames = "\x00.text\x00.data\x00.bss\x00"
	text, data := uint32(len(p.Text)), uint32(len(p.Data))
	names, symbols := []byte(sectionNames), []elf.Sym32{{}}
	for _, name := range slices.Sorted(maps.Keys(p.Symbols)) {
		s := elf.Sym32{Name: uint32(len(names)), Value: p.Symbols[name], Info: elf.ST_INFO(elf.STB_GLOBAL, elf.STT_FUNC), Shndx: 1}
		for _, start := range []uint32{p.Addr + text, p.Addr + text + data} {
			if s.Value >= start {
				s.Shndx, s.Info = s.Shndx+1, elf.ST_INFO(elf.STB_GLOBAL, elf.STT_OBJECT)
			}
		}
		names, symbols = append(names, name+"\x00"...), append(symbols, s)
	}
	const loaded = uint32(elf.SHF_ALLOC | elf.SHF_WRITE)
	tableAt, tableSize := at+text+data, uint32(len(symbols)*elf.Sym32Size)
	sections := []elf.Section32{
		{},
		{Name: 1, Type: uint32(elf.SHT_PROGBITS), Flags: loaded | uint32(elf.SHF_EXECINSTR), Addr: p.Addr, Off: at, Size: text},
		{Name: 7, Type: uint32(elf.SHT_PROGBITS), Flags: loaded, Addr: p.Addr + text, Off: at + text, Size: data},
		{Name: 13, Type: uint32(elf.SHT_NOBITS), Flags: loaded, Addr: p.Addr + text + data, Size: p.BSS},
		{Type: uint32(elf.SHT_SYMTAB), Off: tableAt, Size: tableSize, Link: 5},
		{Type: uint32(elf.SHT_STRTAB), Off: tableAt + tableSize, Size: uint32(len(names))},
	}
	header := elf.Header32{
		Ident: [16]byte{0x7F, 'E', 'L', 'F', 1, 1, 1}, Type: uint16(elf.ET_EXEC), Machine: uint16(elf.EM_VAX), Version: 1, Entry: p.Entry,
		Phoff: headerSize, Phentsize: segmentSize, Phnum: 1, Ehsize: headerSize,
		Shoff: tableAt + tableSize + uint32(len(names)), Shentsize: sectionSize, Shnum: uint16(len(sections)), Shstrndx: 5,
	}
	segment := elf.Prog32{Type: uint32(elf.PT_LOAD), Off: at, Vaddr: p.Addr, Paddr: p.Addr, Filesz: text + data, Memsz: text + data + p.BSS, Flags: 7}
	var file []byte
	for _, part := range []any{header, segment, []byte(p.Text + p.Data), symbols, names, sections} {
		file = try.Get(binary.Append(file, binary.LittleEndian, part))
	}
	return file
}
