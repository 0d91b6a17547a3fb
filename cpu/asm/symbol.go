package asm

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A symbol has one definition. A name that is set again, like a numeric label
// that is used again, gets a new symbol, so a reference means the same in
// every round.
type symbol struct {
	table   *symbolTable
	name    string
	line    int // of the definition, or else of the first reference
	kind    symbolKind
	segment Segment
	global  bool
	common  *padding // its space, if .comm made it

	expr  expr // of a computed symbol
	value int64
	err   error
	round int // in which value and err were found
}

type symbolKind uint8

const (
	undefined symbolKind = iota
	constant
	label
	computed
)

type symbolTable struct {
	current map[string]*symbol // "1b" and "1f" are names here too
	all     []*symbol
	round   int
	depth   int // of the evaluation in progress
}

func newSymbolTable() *symbolTable {
	return &symbolTable{current: make(map[string]*symbol), round: 1}
}

// forget drops the values that depend on the layout.
func (t *symbolTable) forget() { t.round++ }

// refer returns the symbol that a name now stands for.
func (t *symbolTable) refer(name string, line int) *symbol {
	s := t.current[name]
	if s == nil {
		s = &symbol{table: t, name: name, line: line, segment: Absolute}
		t.current[name] = s
		t.all = append(t.all, s)
	}
	return s
}

// redefine returns an undefined symbol for a name.
func (t *symbolTable) redefine(name string) *symbol {
	old := t.refer(name, 0)
	if old.kind == undefined {
		return old
	}
	delete(t.current, name)
	return t.refer(name, 0)
}

// nextLocal returns the symbol for a numeric label that is being defined.
func (t *symbolTable) nextLocal(digits string, line int) *symbol {
	s := t.refer(digits+"f", line)
	delete(t.current, digits+"f")
	t.current[digits+"b"] = s
	return s
}

func (s *symbol) setConstant(v int64) { s.kind, s.value = constant, v }

// A label is an item of no size.

func (s *symbol) place(addr int64) (int64, error) {
	s.value, s.round = addr, s.table.round
	return 0, nil
}

func (s *symbol) encode([]byte, int64) error { return nil }

var errLater = errors.New("a size or address here depends on a label that comes later")

func (s *symbol) eval() (int64, error) {
	t := s.table
	switch {
	case s.kind == constant || s.round == t.round:
		return s.value, s.err
	case s.kind != computed:
		return 0, errLater
	case t.depth == maxChain:
		return 0, fmt.Errorf("%s is at the end of a chain of more than %d definitions", s.name, maxChain)
	}
	s.round, s.err = t.round, fmt.Errorf("%s is defined in terms of itself", s.name)
	t.depth++
	s.value, s.err = s.expr.eval()
	t.depth--
	return s.value, s.err
}

func (a *assembler) checkReferences() {
	for _, s := range a.symbols.all {
		if s.kind != undefined {
			continue
		}
		err := fmt.Errorf("%s is not defined", s.name)
		if isDigit(s.name[0]) {
			err = fmt.Errorf("%s refers to no label", s.name)
		}
		if !a.fail(s.line, err) {
			return
		}
	}
}

func (a *assembler) exportSymbols() (list []Symbol) {
	for _, s := range a.symbols.all {
		v, err := s.eval()
		if err != nil && len(a.errors) == 0 {
			a.fail(s.line, err)
		}
		if a.symbols.current[s.name] == s && !isDigit(s.name[0]) {
			list = append(list, Symbol{s.name, uint32(v), s.segment, s.global})
		}
	}
	slices.SortFunc(list, func(x, y Symbol) int { return strings.Compare(x.Name, y.Name) })
	return list
}
