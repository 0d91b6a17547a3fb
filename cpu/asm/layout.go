package asm

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
)

// maxRounds bounds relaxation. Real programs settle in under ten rounds; one
// built so that each branch pushes the next out of range gets long forms.
const maxRounds = 30

// relax lays the program out again and again, until every operand fits.
func (a *assembler) relax() {
	slices.SortStableFunc(a.statements, func(x, y statement) int {
		return cmp.Or(cmp.Compare(x.section.segment, y.section.segment), cmp.Compare(x.section.number, y.section.number))
	})
	for round, grew := 1, true; grew && a.layout(); round++ {
		grew = false
		for i := range a.statements {
			s := &a.statements[i]
			if g, ok := s.item.(grower); ok && g.grow(s.addr, round >= maxRounds) {
				grew = true
			}
		}
	}
}

// layout gives each statement an address, and reports whether it could.
// A section starts on a longword.
func (a *assembler) layout() bool {
	a.symbols.forget()
	addr, current := a.origin, section{}
	for i := range a.statements {
		s := &a.statements[i]
		if s.section != current {
			addr = (addr + 3) &^ 3
			for ; current.segment < s.section.segment; current.segment++ {
				a.ends[current.segment] = addr
			}
			current = s.section
		}
		size, err := s.place(addr)
		s.addr, s.size = addr, size
		switch addr += size; {
		case err != nil:
		case addr-a.origin > MaxProgram:
			err = fmt.Errorf("program is larger than %d MB", MaxProgram>>20)
		case addr > 1<<32:
			err = errors.New("program runs past the end of the address space")
		}
		if err != nil {
			a.fail(s.line, err)
			return false
		}
	}
	for ; current.segment < Absolute; current.segment++ {
		a.ends[current.segment] = addr
	}
	return true
}

func (a *assembler) encode() *Program {
	p := &Program{
		Origin:   uint32(a.origin),
		Image:    make([]byte, a.ends[Data]-a.origin),
		TextSize: int(a.ends[Text] - a.origin),
		BSSSize:  int(a.ends[BSS] - a.ends[Data]),
	}
	for _, s := range a.statements {
		if s.size == 0 {
			continue
		}
		p.Spans = append(p.Spans, Span{s.line, uint32(s.addr), uint32(s.size)})
		if s.section.segment == BSS {
			continue
		}
		if err := s.encode(p.Image[s.addr-a.origin:][:s.size], s.addr); err != nil && !a.fail(s.line, err) {
			return nil
		}
	}
	p.Symbols = a.exportSymbols()
	return p
}
