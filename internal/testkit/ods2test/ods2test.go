// Package ods2test makes small volumes of VMS's file system. It shares no code with the
// reader, and DEC's VMB can boot what it makes.
package ods2test

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
)

const (
	block = 512
	// FirstHeader is the block that holds the index file's header. Those of the next 15 files follow it.
	FirstHeader = 5
	// SpareHome holds the copy of the home block.
	SpareHome   = 2
	spareHeader = 3
	bitmap      = 4

	// Time is that of every file: 1985-04-12 10:30:00, in VMS's units.
	Time = (40587*86400 + 482149800) * 10_000_000
)

var le = binary.LittleEndian

// The record formats, and the organisation that is added to one.
const (
	Undefined, Fixed, Variable, Controlled, Stream, StreamLF, StreamCR = 0, 1, 2, 3, 4, 5, 6

	Indexed = 0x20
)

// The record attributes.
const Fortran, Implied, Print, NoSpan = 1, 2, 4, 8

// File is something to put on a volume.
type File struct {
	Path               string // such as "SYS0/SYSEXE/VMB.EXE"; its directories are made
	Version            int    // 1 by default
	Data               []byte // as it is stored
	Format, Attributes uint8
	RecordSize         uint16
	// Scattered gives each block its own retrieval pointer, of each format in turn and with few in a header.
	Scattered bool
	// SameAs makes this another name of the directory at that path, such as "VMS$COMMON".
	SameAs string
}

// Records returns the stored form of records of variable length.
func Records(records ...string) (data []byte) {
	for _, r := range records {
		data = append(le.AppendUint16(data, uint16(len(r))), r...)
		data = append(data, make([]byte, len(r)%2)...)
	}
	return data
}

// Text returns an ordinary text file.
func Text(path string, version int, lines ...string) File {
	return File{Path: path, Version: version, Data: Records(lines...), Format: Variable, Attributes: Implied}
}

// Program returns a file of whole blocks, as the linker makes.
func Program(path string, data []byte) File {
	return File{Path: path, Data: append(data, make([]byte, -len(data)&(block-1))...), Format: Fixed, RecordSize: block}
}

// Drive is what a volume is made for.
type Drive struct{ Blocks, Sectors, Tracks, Cylinders uint32 }

// Some of DEC's drives.
var (
	RP06 = Drive{340670, 22, 19, 815}
	RA81 = Drive{891072, 51, 14, 1248}
)

type entry struct{ version, number int }

type builder struct {
	image       []byte
	headers     [][]byte                   // by number, from 1
	directories map[string]int             // their numbers, by path
	entries     map[int]map[string][]entry // by directory and name
}

// The numbers of the reserved files.
const indexFile, bitmapFile, rootFile, reserved = 1, 2, 4, 16

// Make returns the start of a volume labelled TESTVOL. The rest of the drive is unused.
func Make(drive Drive, files ...File) []byte {
	b := builder{
		image: make([]byte, (FirstHeader+reserved)*block), headers: make([][]byte, reserved),
		directories: map[string]int{".": rootFile}, entries: map[int]map[string][]entry{rootFile: {}},
	}
	b.enter("INDEXF.SYS", 1, indexFile)
	b.enter("BITMAP.SYS", 1, bitmapFile)
	b.enter("000000.DIR", 1, rootFile)
	control := make([]byte, block)
	_, _ = binary.Encode(control, le, []uint32{0x00010201, drive.Blocks, 1, drive.Sectors, drive.Tracks, drive.Cylinders})
	b.store(bitmapFile, Program("BITMAP.SYS", Seal(control)))
	for _, f := range files {
		if f.SameAs != "" {
			b.enter(f.Path+".DIR", 1, b.directory(f.SameAs))
			continue
		}
		number := b.newHeader()
		b.enter(f.Path, cmp.Or(f.Version, 1), number)
		b.store(number, f)
	}
	for _, name := range slices.Sorted(maps.Keys(b.directories)) {
		number := b.directories[name]
		b.store(number, File{Path: name + ".DIR", Data: encodeDirectory(b.entries[number]), Format: Variable, Attributes: NoSpan})
		le.PutUint32(b.headers[number-1][52:], 1<<13|contiguous)
	}
	b.finishIndex()
	return b.image
}

const contiguous = 1 << 7

func (b *builder) newHeader() int {
	b.headers = append(b.headers, nil)
	return len(b.headers)
}

func (b *builder) directory(name string) int {
	if b.directories[name] == 0 {
		number := b.newHeader()
		b.directories[name], b.entries[number] = number, map[string][]entry{}
		b.enter(name+".DIR", 1, number)
	}
	return b.directories[name]
}

func (b *builder) enter(name string, version, number int) {
	in := b.entries[b.directory(path.Dir(name))]
	in[path.Base(name)] = append(in[path.Base(name)], entry{version, number})
}

// id returns a file's identifier. A reserved file's sequence number is its own number.
func id(number int) []byte {
	sequence := 1
	if number <= reserved {
		sequence = number
	}
	return []byte{byte(number), byte(number >> 8), byte(sequence), 0, 0, byte(number >> 16)}
}

func encodeDirectory(names map[string][]entry) (data []byte) {
	endBlock := func() {
		data = append(data, 0xFF, 0xFF)
		data = append(data, make([]byte, -len(data)&(block-1))...)
	}
	for _, name := range slices.Sorted(maps.Keys(names)) {
		slices.SortFunc(names[name], func(a, b entry) int { return b.version - a.version })
		for versions := range slices.Chunk(names[name], 50) {
			record := append([]byte{0xFF, 0x7F, 0, byte(len(name))}, name...)
			record = append(record, make([]byte, len(name)%2)...)
			for _, v := range versions {
				record = append(le.AppendUint16(record, uint16(v.version)), id(v.number)...)
			}
			if len(data)%block+len(record)+4 > block {
				endBlock()
			}
			data = append(data, Records(string(record))...)
		}
	}
	endBlock()
	return data
}

// allocate adds data to the image, and returns its first block.
func (b *builder) allocate(data []byte) int {
	start := len(b.image) / block
	b.image = slices.Concat(b.image, data, make([]byte, -len(data)&(block-1)))
	return start
}

// pointer encodes a retrieval pointer in one of the three formats.
func pointer(format, start, blocks int) []byte {
	n := blocks - 1
	switch format {
	case 1:
		return le.AppendUint16([]byte{byte(n), 0x40 | byte(start>>16)}, uint16(start))
	case 2:
		return le.AppendUint32(le.AppendUint16(nil, 0x8000|uint16(n)), uint32(start))
	}
	return le.AppendUint32(le.AppendUint16(le.AppendUint16(nil, 0xC000|uint16(n>>16)), uint16(n)), uint32(start))
}

func (b *builder) store(number int, f File) {
	var pointers [][]byte
	if f.Scattered {
		placement := []byte{1, 0}
		for i, data := range slices.Backward(slices.Collect(slices.Chunk(f.Data, block))) {
			pointers = slices.Insert(pointers, 0, slices.Concat(placement, pointer(1+i%3, b.allocate(data), 1)))
		}
	} else if len(f.Data) > 0 {
		pointers = [][]byte{pointer(2, b.allocate(f.Data), (len(f.Data)+block-1)/block)}
	}
	b.describe(number, f, len(f.Data), pointers, b.newHeader)
}

// describe makes a file's header, and an extension header for each four pointers after its first four.
func (b *builder) describe(number int, f File, size int, pointers [][]byte, extend func() int) {
	const identityAt, mapAt, perHeader = 80, 200, 4
	for segment := 0; ; segment++ {
		h := make([]byte, block)
		b.headers[number-1] = h
		copy(h, []byte{identityAt / 2, mapAt / 2, 0xFF, 0xFF, byte(segment), byte(segment >> 8), 1, 2})
		copy(h[8:], id(number))
		h[20], h[21], h[35] = f.Format, f.Attributes, 2
		allocated, end := (size+block-1)/block, size/block+1
		_, _ = binary.Encode(h[22:], le, []uint16{f.RecordSize, uint16(allocated >> 16), uint16(allocated), uint16(end >> 16), uint16(end), uint16(size % block)})
		le.PutUint16(h[36:], f.RecordSize)
		if !f.Scattered {
			h[52] = contiguous
		}
		_, _ = binary.Encode(h[60:], le, []uint16{4, 1, 0xFA00}) // [1,4] and (RWED,RWED,RE,)
		copy(h[66:], id(b.directories[path.Dir(f.Path)]))
		copy(h[identityAt:], fmt.Sprintf("%-20.20s", strings.Replace(path.Base(f.Path), "..DIR", "000000.DIR", 1)+";1"))
		_, _ = binary.Encode(h[identityAt+22:], le, []uint64{Time, Time})
		n := min(len(pointers), perHeader)
		h[58] = byte(copy(h[mapAt:], slices.Concat(pointers[:n]...)) / 2)
		if pointers = pointers[n:]; len(pointers) == 0 {
			return
		}
		number = extend()
		copy(h[14:], id(number))
	}
}

// finishIndex writes the index file and the home blocks. Headers after the reserved ones go at the end of
// the image, in enough pieces that a large volume's index file has an extension header.
func (b *builder) finishIndex() {
	const piece, spareNumber = 64, 10
	pointers := [][]byte{pointer(1, 0, FirstHeader+reserved)}
	for headers := range slices.Chunk(b.headers[reserved:], piece) {
		b.allocate([]byte{0})
		for _, h := range headers {
			Seal(h)
		}
		pointers = append(pointers, pointer(1, b.allocate(slices.Concat(headers...)), len(headers)))
	}
	next := spareNumber
	b.describe(indexFile, Program("INDEXF.SYS", nil), (FirstHeader+len(b.headers))*block, pointers, func() int { next++; return next })
	for i, h := range b.headers[:reserved] {
		if h != nil {
			copy(b.image[(FirstHeader+i)*block:], Seal(h))
		}
	}
	copy(b.image[spareHeader*block:], b.headers[0])
	for _, at := range []uint32{1, SpareHome} {
		home := b.image[at*block:][:block]
		_, _ = binary.Encode(home, le, []uint32{at, SpareHome, spareHeader})
		_, _ = binary.Encode(home[12:], le, []uint16{0x0201, 1, uint16(at) + 1, SpareHome + 1, spareHeader + 1, bitmap + 1, bitmap, 0, 4096, 0, 1, reserved})
		Seal(home[:60])
		le.PutUint64(home[60:], Time)
		copy(home[460:], fmt.Sprintf("%12s%-12s%12s%-12s", "", "TESTVOL", "", "DECFILE11B"))
		Seal(home)
	}
}

// Seal makes the last word of b the sum of the others, and returns b.
func Seal(b []byte) []byte {
	var sum uint16
	for word := range slices.Chunk(b[:len(b)-2], 2) {
		sum += le.Uint16(word)
	}
	le.PutUint16(b[len(b)-2:], sum)
	return b
}
