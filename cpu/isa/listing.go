package isa

import (
	"encoding/binary"
	"fmt"
	"iter"
	"strings"
)

// A Line is an instruction, or a datum among instructions.
type Line struct {
	Addr    uint32
	Bytes   []byte
	Label   string // the symbol at exactly Addr, if any
	Text    string
	Comment string
}

// The bits of an entry mask.
const (
	MaskRegisters = 0x0FFF
	MaskMBZ       = 0x3000
	MaskIV        = 0x4000
	MaskDV        = 0x8000
)

// Lines disassembles code, whose address is pc. It shows CASE tables and entry
// masks as data, and starts afresh at each symbol.
//
// A word is taken for an entry mask if it is listed in Procedures, if code
// calls it, or if it has a C name and looks like the mask of a C function.
func (d Disassembler) Lines(code []byte, pc uint32) iter.Seq[Line] {
	if d.Compat {
		return d.compatLines(code, pc)
	}
	return func(yield func(Line) bool) {
		// The first pass only finds the targets of calls.
		l := lister{Disassembler: d, procedures: make(map[uint32]bool)}
		for _, addr := range d.Procedures {
			l.procedures[addr] = true
		}
		l.walk(code, pc, func(kind lineKind, _ Line) bool {
			if kind == instructionLine {
				l.noteCall()
			}
			return true
		})
		l.walk(code, pc, func(kind lineKind, line Line) bool {
			line.Text, line.Comment = l.describe(kind, line.Bytes)
			return yield(line)
		})
	}
}

func (d Disassembler) compatLines(code []byte, pc uint32) iter.Seq[Line] {
	return func(yield func(Line) bool) {
		for rest, addr := code, pc; len(rest) > 0; {
			text, n := d.Instruction(rest, addr)
			if !yield(Line{Addr: addr, Bytes: rest[:n], Label: d.label(addr), Text: text}) {
				return
			}
			rest, addr = rest[n:], addr+uint32(n)
		}
	}
}

type lineKind uint8

const (
	byteLine lineKind = iota
	instructionLine
	maskLine
	caseLine
)

type lister struct {
	Disassembler
	procedures map[uint32]bool
	in         Instruction // the last one decoded
	table      caseTable
}

// A caseTable is the state of the table that follows a CASE instruction.
type caseTable struct {
	addr       uint32
	next, size uint64 // in entries
	base       uint32 // the selector of entry 0
	baseKnown  bool
}

func (l *lister) walk(code []byte, pc uint32, visit func(lineKind, Line) bool) {
	l.table = caseTable{}
	for len(code) > 0 {
		label := l.label(pc)
		kind, n := l.classify(code, pc, label)
		for i := 1; i < n; i++ {
			if at := pc + uint32(i); l.label(at) != "" || kind == instructionLine && l.isCalled(code[i:], at) {
				kind, n, l.table = byteLine, 1, caseTable{}
			}
		}
		if !visit(kind, Line{Addr: pc, Bytes: code[:n], Label: label}) {
			return
		}
		code, pc = code[n:], pc+uint32(n)
	}
}

func (d Disassembler) label(addr uint32) string {
	if d.Name != nil {
		if name, offset := d.Name(addr); offset == 0 {
			return name
		}
	}
	return ""
}

func (l *lister) isCalled(code []byte, addr uint32) bool {
	return len(code) >= 2 && l.procedures[addr] && binary.LittleEndian.Uint16(code)&MaskMBZ == 0
}

func (l *lister) classify(code []byte, pc uint32, label string) (lineKind, int) {
	if len(code) >= 2 {
		// C saves only R6 to R11, and enables no traps.
		looksLikeC := strings.HasPrefix(label, "_") && binary.LittleEndian.Uint16(code)&^0x0FC0 == 0
		if looksLikeC || l.isCalled(code, pc) {
			l.table = caseTable{}
			return maskLine, 2
		}
		if l.table.next < l.table.size {
			l.table.next++
			return caseLine, 2
		}
	}
	if l.in.Decode(code, pc) != nil {
		return byteLine, 1
	}
	if l.in.Info.IsCase() {
		l.startTable(pc + uint32(l.in.Len))
	}
	return instructionLine, l.in.Len
}

// maxCases bounds a table: word displacements could not reach past a longer one.
const maxCases = 0x4000

func (l *lister) startTable(addr uint32) {
	base, limit := &l.in.Specs[1], &l.in.Specs[2]
	if limit.isConstant() && limit.Value < maxCases {
		l.table = caseTable{addr: addr, size: uint64(limit.Value) + 1, base: base.Value, baseKnown: base.isConstant()}
	}
}

func (s *Specifier) isConstant() bool {
	return s.Mode == Literal || s.Mode == Immediate && !s.Indexed
}

func (l *lister) noteCall() {
	if op := l.in.Info.Opcode; op != CALLS && op != CALLG {
		return
	}
	if s := &l.in.Specs[1]; (s.Mode == Relative || s.Mode == Absolute) && !s.Indexed {
		l.procedures[s.Value] = true
	}
}

func (l *lister) describe(kind lineKind, code []byte) (text, comment string) {
	switch kind {
	case byteLine:
		return byteDirective(code[0]), ""
	case instructionLine:
		return l.Text(&l.in, code), ""
	}
	word := binary.LittleEndian.Uint16(code)
	if kind == maskLine {
		return statement(".word", number(int64(word))), maskText(word)
	}
	offset := int64(int16(word))
	comment = l.address(l.table.addr + uint32(offset))
	if l.table.baseKnown {
		comment = fmt.Sprintf("case %s: %s", number(int64(int32(l.table.base+uint32(l.table.next-1)))), comment)
	}
	return statement(".word", number(offset)), comment
}

func maskText(mask uint16) string {
	words := []string{"entry mask"}
	for r := R0; r <= R11; r++ {
		if mask&(1<<r) != 0 {
			words = append(words, r.lower())
		}
	}
	if mask&MaskIV != 0 {
		words = append(words, "iv")
	}
	if mask&MaskDV != 0 {
		words = append(words, "dv")
	}
	return strings.Join(words, " ")
}
