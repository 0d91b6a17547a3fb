package asm

import (
	"fmt"
	"strings"

	"github.com/vax11/vax11/cpu/isa"
)

// A parser turns statements into items. After a mistake it sees the end of the
// statement, so its methods need not pass errors up.
type parser struct {
	*assembler
	tokens  []token // what is left of the statement
	line    int
	err     error // the statement's first mistake
	section section
	compat  bool     // after .pdp11
	dot     *symbol  // the statement's address, if it was asked for
	globals []string // named by .globl

	// registers holds the aliases that .set has made, and the standard names used so far.
	registers map[string]isa.Reg
}

func (a *assembler) parse(source string) {
	p := &parser{assembler: a, registers: make(map[string]isa.Reg)}
	s := scanner{src: strings.TrimPrefix(source, "\uFEFF"), line: 1}
	var buffer []token
	for s.src != "" {
		buffer, p.line, p.err = s.statement(buffer[:0])
		p.tokens = p.dropPercents(buffer)
		p.statement()
		if p.err != nil && !a.fail(p.line, p.err) {
			return
		}
	}
	for _, name := range p.globals {
		if sym := a.symbols.current[name]; sym != nil {
			sym.global = true
		}
	}
}

// dropPercents turns %name into name, if that is the name of a register.
func (p *parser) dropPercents(tokens []token) []token {
	kept := tokens[:0]
	for _, t := range tokens {
		if n := len(kept) - 1; n >= 0 && kept[n] == (token{punctToken, "%"}) && t.kind == nameToken {
			if _, ok := p.registers[t.text]; ok {
				kept = kept[:n]
			}
		}
		kept = append(kept, t)
	}
	return kept
}

func (p *parser) failf(format string, args ...any) {
	if p.err == nil {
		p.err = fmt.Errorf(format, args...)
	}
	p.tokens = nil
}

func (p *parser) peek(i int) token {
	if i >= len(p.tokens) {
		return token{}
	}
	return p.tokens[i]
}

func (p *parser) next() token {
	t := p.peek(0)
	p.tokens = p.tokens[min(1, len(p.tokens)):]
	return t
}

func (p *parser) is(i int, punct string) bool { return p.peek(i) == token{punctToken, punct} }

func (p *parser) accept(punct string) bool {
	if !p.is(0, punct) {
		return false
	}
	p.next()
	return true
}

func (p *parser) expect(punct string) {
	if !p.accept(punct) {
		p.failf("expected %q, found %v", punct, p.peek(0))
	}
}

// list parses elements that are separated by commas.
func (p *parser) list(element func()) {
	for element(); p.accept(","); {
		element()
	}
}

func (p *parser) statement() {
	p.dot = nil
	for p.is(1, ":") {
		p.label()
	}
	switch t := p.peek(0); {
	case t.kind == endToken:
	case t.kind != nameToken:
		p.failf("expected an instruction, a directive or a label, found %v", t)
	case p.is(1, "="):
		p.assign("=")
	case t.text[0] == '.':
		p.directive(strings.ToLower(p.next().text))
	case p.compat:
		p.compatInstruction(p.next())
	default:
		p.instruction(p.next())
	}
	if t := p.peek(0); t.kind != endToken {
		p.failf("unexpected %v", t)
	}
}

// add appends an item to the current section.
func (p *parser) add(it item) { p.addTo(p.section, it) }

func (p *parser) addTo(s section, it item) {
	p.statements = append(p.statements, statement{item: it, line: p.line, section: s})
}

// emit adds an item that has contents.
func (p *parser) emit(it item) {
	if p.section.segment == BSS {
		p.failf("the bss segment holds only space")
	}
	p.add(it)
}

// here returns a label for the start of the statement.
func (p *parser) here() *symbol {
	if p.dot == nil {
		p.dot = &symbol{table: p.symbols, name: ".", kind: label}
		p.add(p.dot)
	}
	return p.dot
}

// name takes the name of a symbol that is to be defined.
func (p *parser) name() string {
	t := p.next()
	_, isReg := isa.ParseReg(t.text)
	switch _, used := p.registers[t.text]; {
	case t.kind != nameToken || t.text == ".":
		p.failf("%v cannot be the name of a symbol", t)
	case used || isReg && t.text == strings.ToLower(t.text):
		p.failf("%s is the name of a register", t.text)
	default:
		return t.text
	}
	return "?"
}

func (p *parser) label() {
	if t := p.peek(0); t.kind == numberToken && strings.Trim(t.text, digits) == "" {
		p.defineLabel(p.symbols.nextLocal(p.next().text, p.line), p.section)
	} else {
		p.defineLabel(p.symbols.refer(p.name(), p.line), p.section)
	}
	p.next()
}

func (p *parser) defineLabel(s *symbol, in section) {
	if s.kind != undefined {
		p.failDefined(s)
		return
	}
	s.kind, s.line, s.segment = label, p.line, in.segment
	p.addTo(in, s)
}

func (p *parser) failDefined(s *symbol) {
	if s.line == 0 {
		p.failf("%s is predefined", s.name)
	}
	p.failf("%s is already defined on line %d", s.name, s.line)
}

// assign parses "name, expr" or "name = expr".
func (p *parser) assign(separator string) {
	if p.peek(0) == (token{nameToken, "."}) {
		p.next()
		p.expect(separator)
		p.add(&padding{kind: toAddress, amount: p.expr()})
		return
	}
	if r, ok := p.register(2); ok && p.is(1, separator) && len(p.tokens) == 3 {
		p.nameRegister(r)
		return
	}
	name := p.name()
	p.expect(separator)
	e := p.expr()
	if old := p.symbols.refer(name, p.line); old.kind == label {
		p.failDefined(old)
		return
	}
	s := p.symbols.redefine(name)
	s.line = p.line
	if !e.isConstant() {
		s.kind, s.expr = computed, e
		return
	}
	v, err := e.eval()
	if s.setConstant(v); err != nil {
		p.failf("%w", err)
	}
}

// nameRegister parses "name, r1".
func (p *parser) nameRegister(r isa.Reg) {
	name := p.peek(0).text
	if _, own := isa.ParseReg(name); !own {
		delete(p.registers, name)
	}
	if name = p.name(); p.symbols.current[name] != nil {
		p.failf("%s is already a symbol, so it cannot name a register", name)
	}
	p.registers[name], p.tokens = r, nil
}

// constant parses an expression whose value must be known by now.
func (p *parser) constant(what string, most int64) int64 { return p.valueOf(p.expr(), what, most) }

func (p *parser) valueOf(e expr, what string, most int64) int64 {
	if !e.isConstant() {
		p.failf("%s must be a number, or a symbol already set to one", what)
		return 0
	}
	v, err := e.eval()
	if err != nil {
		p.failf("%w", err)
	} else if v < 0 || v > most {
		p.failf("%s must be from 0 to %d, not %d", what, most, v)
		return 0
	}
	return v
}
