package dwarf

import (
	"bytes"
	"debug/dwarf"
	"encoding/binary"
	"errors"
	"fmt"
)

const (
	// Entries refer to tables, lists and strings, and in a damaged file they might
	// all refer to one huge one. A compiler's own need less than 1 of this for each byte.
	workPerByte = 8
	maxString   = 4096
	maxFields   = 64 // of one entry
)

// spend takes from the budget for the whole file, and fails when that runs out.
func (r *reader) spend(work int) error {
	if r.budget -= work; r.budget < 0 {
		return errors.New("it is damaged: its entries use the same tables over and over")
	}
	return nil
}

// checkUnits looks at what debug/dwarf reads before we see any entry.
func (r *reader) checkUnits() error {
	const headerSize, addressSize = 11, 4
	for s := range bytes.SplitSeq(r.sections.Str, []byte{0}) {
		if len(s) > maxString {
			return fmt.Errorf("a name is longer than the limit of %d bytes", maxString)
		}
	}
	seen := map[uint32]bool{}
	for rest := r.sections.Info; len(rest) > 0; {
		if len(rest) < headerSize || uint64(binary.LittleEndian.Uint32(rest))+4 > uint64(len(rest)) {
			return errors.New("it is cut short")
		}
		if version := binary.LittleEndian.Uint16(rest[4:]); version < 2 || version > 4 || rest[10] != addressSize {
			return fmt.Errorf("it is version %d with %d-byte addresses; compile with -gdwarf-4", version, rest[10])
		}
		if table := binary.LittleEndian.Uint32(rest[6:]); !seen[table] {
			seen[table] = true
			if err := r.checkAbbreviations(r.sections.Abbrev[min(uint64(table), uint64(len(r.sections.Abbrev))):]); err != nil {
				return err
			}
		}
		rest = rest[4+binary.LittleEndian.Uint32(rest):]
	}
	return nil
}

// checkAbbreviations spends the length of a table. Each row of it is a code, a tag,
// a flag, and pairs of numbers up to two zeros.
func (r *reader) checkAbbreviations(table []byte) error {
	const implicitConstant = 0x21 // a form of version 5's, with a third number
	size := len(table)
	next := func() uint64 {
		v, n := binary.Uvarint(table)
		if table = table[max(n, 0):]; n <= 0 {
			table = nil
		}
		return v
	}
	for next() != 0 {
		next()
		table = table[min(1, len(table)):]
		for fields := 0; ; fields++ {
			if attr, form := next(), next(); attr == 0 && form == 0 {
				break
			} else if fields == maxFields || form == implicitConstant {
				return errors.New("its table of abbreviations is damaged")
			}
		}
	}
	return r.spend(size - len(table))
}

// checkLines spends the length of a unit's table of lines. Each file's name in it
// is joined to a folder's, so none may be long.
func (r *reader) checkLines(unit *dwarf.Entry) error {
	at, ok := unit.Val(dwarf.AttrStmtList).(int64)
	if !ok {
		return nil
	}
	if at < 0 || at > int64(len(r.sections.Line))-4 {
		return errors.New("its table of lines is cut short")
	}
	table := r.sections.Line[at:]
	table = table[:min(uint64(binary.LittleEndian.Uint32(table))+4, uint64(len(table)))]
	if len(table) < 10 || binary.LittleEndian.Uint16(table[4:]) > 4 {
		return errors.New("its table of lines is damaged")
	}
	header := table[:min(uint64(binary.LittleEndian.Uint32(table[6:])), uint64(len(table)))]
	longest := len(text(unit, dwarf.AttrCompDir))
	for s := range bytes.SplitSeq(header, []byte{0}) {
		longest = max(longest, len(s))
	}
	if longest > maxString {
		return fmt.Errorf("a file's name is longer than the limit of %d bytes", maxString)
	}
	return r.spend(len(table) * (1 + longest/256))
}
