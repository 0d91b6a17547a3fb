// Package aout reads and writes the a.out executables of UNIX/32V and the BSDs.
// It also reads NetBSD's and OpenBSD's, and the ELF ones that took their place.
package aout

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/vax11/vax11/formats/debuginfo"
)

// Magic says how a file's text and data lie on disk and in memory.
type Magic uint32

// The magic numbers of the VAX.
const (
	Impure Magic = 0o407      // data follow the text directly
	Pure   Magic = 0o410      // data start on a page of their own
	Demand Magic = 0o413      // as Pure, and the text is page-aligned in the file
	ELF    Magic = 0x464C457F // not an a.out file, but read as if it were
)

// HeaderSize is the size of the header in bytes.
const HeaderSize = 32

const (
	page        = 512
	cluster     = 2 * page // the page of Berkeley's kernels
	systemSpace = 0x80000000
)

// NetBSD puts the machine beside the magic number, and both in network order.
// It has two numbers for the VAX, which differ in the size of a page.
var netBSDPages = map[uint32]uint32{140: cluster, 150: 4096}

// readMagic returns an a.out header's magic number, and its size of page if it is NetBSD's.
func readMagic(header []byte) (magic Magic, netBSDPage uint32) {
	word := binary.BigEndian.Uint32(header)
	if size, ok := netBSDPages[word>>16&0x3FF]; ok {
		return Magic(word & 0xFFFF), size
	}
	return Magic(binary.LittleEndian.Uint32(header)), 0
}

// ErrFormat means that a file is not a VAX's program at all.
var ErrFormat = errors.New("not a VAX a.out or ELF file")

type header struct {
	Magic                    Magic
	Text, Data, BSS, Symbols uint32
	Entry                    uint32
	TextReloc, DataReloc     uint32
}

// A File is a program or an object file. Relocation is not kept.
type File struct {
	Magic      Magic
	Text, Data []byte
	BSS        uint32 // bytes of zeros after the data
	Entry      uint32 // a procedure: execution starts after its two-byte mask

	// TextAddr and DataAddr are where the file was linked to run. The format
	// does not record them, so they are deduced from the symbols and Entry.
	TextAddr, DataAddr uint32

	Symbols *Table // empty if the file is stripped

	source func() (*debuginfo.Info, error)
}

// Is reports whether data start with the header of an a.out or ELF file for the VAX.
func Is(data []byte) bool {
	if len(data) < HeaderSize {
		return false
	}
	magic, _ := readMagic(data)
	return magic == Impure || magic == Pure || magic == Demand || isELF(data)
}

// Entry returns where a program starts, from its first HeaderSize bytes.
func Entry(header []byte) (addr uint32, ok bool) {
	const entryAt, elfEntryAt = 20, 24
	switch {
	case !Is(header):
		return 0, false
	case isELF(header):
		return binary.LittleEndian.Uint32(header[elfEntryAt:]), true
	}
	return binary.LittleEndian.Uint32(header[entryAt:]), true
}

// Parse reads a file. Text and Data may share memory with data.
func Parse(data []byte) (*File, error) {
	if !Is(data) {
		return nil, ErrFormat
	}
	if isELF(data) {
		f, err := parseELF(data)
		if err != nil {
			return nil, fmt.Errorf("ELF file: %w", err)
		}
		return f, nil
	}
	var h header
	if _, err := binary.Decode(data, binary.LittleEndian, &h); err != nil {
		return nil, err
	}
	magic, netBSDPage := readMagic(data)
	text := uint64(HeaderSize)
	if magic == Demand && netBSDPage != 0 {
		text = 0 // the header is part of it
	} else if magic == Demand {
		text = cluster
	}
	textEnd := text + uint64(h.Text)
	dataEnd := textEnd + uint64(h.Data)
	symbols := dataEnd + uint64(h.TextReloc) + uint64(h.DataReloc)
	symbolsEnd := symbols + uint64(h.Symbols)
	if h.Symbols == 0 {
		symbols, symbolsEnd = dataEnd, dataEnd
	}
	if symbolsEnd > uint64(len(data)) {
		return nil, fmt.Errorf("a.out file is cut short: its header describes %d bytes and it has %d", symbolsEnd, len(data))
	}

	f := &File{Magic: magic, Text: data[text:textEnd:textEnd], Data: data[textEnd:dataEnd:dataEnd], BSS: h.BSS, Entry: h.Entry}
	table := data[symbols:symbolsEnd]
	nameSize, names, err := findNames(table, data[symbolsEnd:])
	if err != nil {
		return nil, err
	}
	list, err := parseSymbols(table, nameSize, names)
	if err != nil {
		return nil, err
	}
	f.TextAddr = f.findText(list)
	f.DataAddr = f.findData(list)
	if netBSDPage != 0 && magic != Impure {
		f.TextAddr = f.Entry &^ (netBSDPage - 1)
		f.DataAddr = f.TextAddr + (h.Text+netBSDPage-1)&^(netBSDPage-1)
	}
	f.setSymbols(list)
	f.Symbols.short = nameSize == oldNameSize
	f.setStabs(table, nameSize, names)
	return f, nil
}

func (f *File) setSymbols(list []Symbol) {
	f.Symbols = NewTable(list)
	f.Symbols.end = uint64(f.DataAddr) + uint64(len(f.Data)) + uint64(f.BSS)
	f.Symbols.bare = f.Magic == ELF
}

// findText deduces the address that ld was given with -T.
func (f *File) findText(symbols []Symbol) uint32 {
	var modules, labels []uint32
	for _, s := range symbols {
		switch s.Kind {
		case Module:
			modules = append(modules, s.Value)
		case Text:
			labels = append(labels, s.Value)
		}
	}
	if len(labels) == 0 {
		labels = append(labels, f.Entry)
	}
	size, low, high := uint32(len(f.Text)), slices.Min(labels), slices.Max(labels)
	switch {
	case len(modules) > 0:
		return min(slices.Min(modules), low)
	case high <= size:
		return 0
	case high-systemSpace <= size:
		return systemSpace
	}
	return low
}

// findData deduces the data's address. After pure text, 32V's linker skips to
// a page boundary and Berkeley's to a cluster's.
func (f *File) findData(symbols []Symbol) uint32 {
	size := uint32(len(f.Text))
	if f.Magic == Impure {
		return f.TextAddr + size
	}
	addr := f.TextAddr + (size+cluster-1)&^(cluster-1)
	if slices.ContainsFunc(symbols, func(s Symbol) bool { return s.Kind == Data && s.Value < addr }) {
		return f.TextAddr + (size+page-1)&^(page-1)
	}
	return addr
}

// Image returns the text and data as they lie in memory from TextAddr.
func (f *File) Image() []byte {
	image := make([]byte, f.DataAddr-f.TextAddr, int(f.DataAddr-f.TextAddr)+len(f.Data))
	copy(image, f.Text)
	return append(image, f.Data...)
}

// Marshal encodes a program as an Impure file with Berkeley's symbol table.
func Marshal(text, data []byte, bss, entry uint32, symbols []Symbol) []byte {
	table, names := marshalSymbols(symbols)
	h := header{Magic: Impure, Text: uint32(len(text)), Data: uint32(len(data)), BSS: bss, Symbols: uint32(len(table)), Entry: entry}
	head, _ := binary.Append(nil, binary.LittleEndian, h) // cannot fail: the header has a fixed size
	return slices.Concat(head, text, data, table, names)
}

// Image returns a stand-alone program as it lies in memory: an a.out or ELF file
// loses its headers, and anything else is already so.
func Image(program []byte) ([]byte, error) {
	if !Is(program) {
		return program, nil
	}
	file, err := Parse(program)
	if err != nil {
		return nil, err
	}
	return file.Image(), nil
}
