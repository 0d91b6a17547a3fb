package aout

import (
	"debug/elf"
	"encoding/binary"
	"strings"
)

// ELF returns the program as an ELF file, for tools that no longer read a.out. It has
// the sections and the symbols, under their names in C, but is not one that a kernel could run.
func (f *File) ELF() []byte {
	const text, data, bss, table, stringTable = 1, 2, 3, 4, 5
	names := []byte{0}
	name := func(s string) uint32 {
		names = append(names, s+"\x00"...)
		return uint32(len(names) - len(s) - 1)
	}
	symbols := []elf.Sym32{{}}
	for _, s := range f.Symbols.All() {
		section, ok := map[Kind]uint16{Absolute: uint16(elf.SHN_ABS), Text: text, Data: data, BSS: bss}[s.Kind]
		if !ok {
			continue
		}
		kind := elf.STT_OBJECT
		if s.Kind == Text {
			kind = elf.STT_FUNC
		}
		if !f.Symbols.bare && len(s.Name) > 1 {
			s.Name = strings.TrimPrefix(s.Name, "_")
		}
		symbols = append(symbols, elf.Sym32{Name: name(s.Name), Value: s.Value, Info: elf.ST_INFO(elf.STB_GLOBAL, kind), Shndx: section})
	}

	header := elf.Header32{Type: uint16(elf.ET_EXEC), Machine: uint16(elf.EM_VAX), Version: uint32(elf.EV_CURRENT), Entry: f.Entry, Shstrndx: stringTable}
	copy(header.Ident[:], append([]byte(elf.ELFMAG), byte(elf.ELFCLASS32), byte(elf.ELFDATA2LSB), byte(elf.EV_CURRENT)))
	const writable = uint32(elf.SHF_ALLOC | elf.SHF_WRITE)
	sections := []elf.Section32{
		text:        {Name: name(".text"), Type: uint32(elf.SHT_PROGBITS), Flags: uint32(elf.SHF_ALLOC | elf.SHF_EXECINSTR), Addr: f.TextAddr},
		data:        {Name: name(".data"), Type: uint32(elf.SHT_PROGBITS), Flags: writable, Addr: f.DataAddr},
		bss:         {Name: name(".bss"), Type: uint32(elf.SHT_NOBITS), Flags: writable, Addr: f.DataAddr + uint32(len(f.Data)), Size: f.BSS},
		table:       {Name: name(".symtab"), Type: uint32(elf.SHT_SYMTAB), Link: stringTable, Info: 1, Entsize: elf.Sym32Size},
		stringTable: {Name: name(".strtab"), Type: uint32(elf.SHT_STRTAB)},
	}
	// These types have a fixed size, so encoding them cannot fail.
	encoded, _ := binary.Append(nil, binary.LittleEndian, symbols)
	file := make([]byte, binary.Size(header))
	header.Ehsize = uint16(len(file))
	for i, content := range [][]byte{text: f.Text, data: f.Data, table: encoded, stringTable: names} {
		if len(content) > 0 {
			sections[i].Off, sections[i].Size = uint32(len(file)), uint32(len(content))
			file = append(append(file, content...), make([]byte, -len(content)&3)...)
		}
	}
	header.Shoff, header.Shnum, header.Shentsize = uint32(len(file)), uint16(len(sections)), uint16(binary.Size(sections[0]))
	_, _ = binary.Encode(file, binary.LittleEndian, header)
	file, _ = binary.Append(file, binary.LittleEndian, sections)
	return file
}
