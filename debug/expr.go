package debug

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/vax11/vax11/cpu/isa"
)

// MaxNesting is how deep an expression's brackets may go.
const MaxNesting = 16

// Expr is an address, a value or a condition. Arithmetic is unsigned, on longwords.
type Expr struct {
	Text string
	// Virtual says that it holds a symbol, a register or a memory reference,
	// and so names no physical address.
	Virtual bool
	// Value evaluates it, with the registers and memory as they are now.
	Value func() (uint32, error)
	// Anchor is set if it is a symbol of the kernel, plus or minus a constant.
	Anchor Anchor
}

// Scope is the part of a client's state that an expression can refer to.
type Scope struct {
	Radix int
	Datum uint32 // @, the last value examined or deposited
	Here  uint32 // *, the last address
}

type value = func() (uint32, error)

func constant(n uint32) value { return func() (uint32, error) { return n, nil } }

type operator func(a, b uint32) uint32

// truth converts a condition to a value, as C does.
func truth(condition bool) uint32 {
	if condition {
		return 1
	}
	return 0
}

// operators are listed from the lowest precedence to the highest. Unlike C's, &
// binds more tightly than a comparison.
var operators = []map[string]operator{
	{"||": func(a, b uint32) uint32 { return truth(a != 0 || b != 0) }},
	{"&&": func(a, b uint32) uint32 { return truth(a != 0 && b != 0) }},
	{
		"==": func(a, b uint32) uint32 { return truth(a == b) },
		"=":  func(a, b uint32) uint32 { return truth(a == b) },
		"!=": func(a, b uint32) uint32 { return truth(a != b) },
		"<":  func(a, b uint32) uint32 { return truth(a < b) },
		"<=": func(a, b uint32) uint32 { return truth(a <= b) },
		">":  func(a, b uint32) uint32 { return truth(a > b) },
		">=": func(a, b uint32) uint32 { return truth(a >= b) },
	},
	{"&": func(a, b uint32) uint32 { return a & b }},
	{"+": func(a, b uint32) uint32 { return a + b }, "-": func(a, b uint32) uint32 { return a - b }},
}

var tokens = regexp.MustCompile(`[%\w.$~]+|[=!<>]=|&&|\|\||\S`)

type parser struct {
	*Debugger
	Scope
	rest      []string
	depth     int
	variables int // symbols, registers and memory references
	anchor    Anchor
}

// Parse reads an expression. A program's symbols are looked up now, and the
// kernel's, registers and memory whenever its value is asked for.
func (d *Debugger) Parse(text string, scope Scope) (Expr, error) {
	p := parser{Debugger: d, Scope: scope, rest: tokens.FindAllString(text, -1)}
	v, err := p.binary(0)
	if err == nil && len(p.rest) > 0 {
		err = fmt.Errorf("%s is out of place", p.rest[0])
	}
	e := Expr{Text: text, Virtual: p.variables > 0, Value: v}
	if err == nil && p.variables == 1 && p.anchor.symbol != "" {
		address, _ := v() // the symbol has just been found
		e.Anchor, e.Anchor.offset = p.anchor, address-p.anchor.value
	}
	return e, err
}

func (p *parser) next() string {
	if len(p.rest) == 0 {
		return ""
	}
	token := p.rest[0]
	p.rest = p.rest[1:]
	return token
}

func (p *parser) binary(level int) (value, error) {
	if level == len(operators) {
		return p.term()
	}
	left, err := p.binary(level + 1)
	for err == nil && len(p.rest) > 0 && operators[level][p.rest[0]] != nil {
		name := p.next()
		var right value
		right, err = p.binary(level + 1)
		left = combine(name, operators[level][name], left, right)
	}
	return left, err
}

func combine(name string, op operator, left, right value) value {
	return func() (uint32, error) {
		a, err := left()
		// The left side of && or || may guard a memory reference on the right.
		if err != nil || name == "&&" && a == 0 || name == "||" && a != 0 {
			return op(a, 0), err
		}
		b, err := right()
		return op(a, b), err
	}
}

func (p *parser) term() (value, error) {
	if p.depth++; p.depth > MaxNesting {
		return nil, fmt.Errorf("it is nested more than %d deep", MaxNesting)
	}
	defer func() { p.depth-- }()
	switch token := p.next(); token {
	case "":
		return nil, fmt.Errorf("a value is missing")
	case "@":
		return constant(p.Datum), nil
	case "*":
		return constant(p.Here), nil
	case "-":
		v, err := p.term()
		return combine("-", operators[len(operators)-1]["-"], constant(0), v), err
	case "(":
		return p.until(")")
	case "[":
		p.variables++
		address, err := p.until("]")
		return p.contents(address), err
	default:
		return p.atom(token)
	}
}

func (p *parser) until(closing string) (value, error) {
	v, err := p.binary(0)
	if err == nil && p.next() != closing {
		err = fmt.Errorf("%s is missing", closing)
	}
	return v, err
}

func (d *Debugger) contents(address value) value {
	return func() (uint32, error) {
		va, err := address()
		if err != nil {
			return 0, err
		}
		v, ok := d.Long(va)
		if !ok {
			return 0, fmt.Errorf("there is no memory at virtual address %08X", va)
		}
		return v, nil
	}
}

// atom reads a number, a register or a symbol, trying them in that order. So "add"
// is a hexadecimal number, and C's function of that name is "_add".
func (p *parser) atom(token string) (value, error) {
	if n, isNumber, err := Number(token, p.Radix, 32); isNumber {
		return constant(uint32(n)), err
	}
	p.variables++
	if r, ok := isa.ParseReg(token); ok {
		return func() (uint32, error) { return p.cpu.Reg(r), nil }, nil
	}
	if strings.EqualFold(token, "PSL") {
		return func() (uint32, error) { return uint32(p.cpu.PSL()), nil }, nil
	}
	symbol, program, ok := p.Symbols.find(token)
	if !ok {
		return nil, p.Symbols.unknown(fmt.Sprintf("%s is not a number in radix %d, a register or a known symbol", token, p.Radix))
	}
	if !p.Symbols.isTheKernel(program) {
		return constant(symbol.Value), nil
	}
	p.anchor = Anchor{symbol: symbol.Name, value: symbol.Value}
	return func() (uint32, error) {
		if v, ok := p.Symbols.Lookup(symbol.Name); ok {
			return v, nil
		}
		return 0, p.Symbols.unknown(token + " is not a known symbol")
	}, nil
}

var hexadecimalWord = regexp.MustCompile(`^[A-Fa-f][[:xdigit:]]*\b`)

// Disambiguate turns "add+4" into "_add+4" if there is such a symbol, since "add"
// would be read as a number.
func (s *Symbols) Disambiguate(text string) string {
	if word := hexadecimalWord.FindString(text); word != "" {
		if _, ok := s.Lookup("_" + word); ok {
			return "_" + text
		}
	}
	return text
}

// Number reads a number of at most the given width. %X, %O, %D or 0x before it
// overrides the radix. For a number that is too large, isNumber and err are both set.
func Number(text string, radix, bits int) (n uint64, isNumber bool, err error) {
	digits := text
	if len(text) > 2 {
		if r, ok := map[string]int{"%X": 16, "0X": 16, "%O": 8, "%D": 10}[strings.ToUpper(text[:2])]; ok {
			radix, digits = r, text[2:]
		}
	}
	if digits == "" || strings.Trim(strings.ToUpper(digits), "0123456789ABCDEF"[:radix]) != "" {
		return 0, false, fmt.Errorf("%s is not a number in radix %d", text, radix)
	}
	if n, err = strconv.ParseUint(digits, radix, bits); err != nil {
		return 0, true, fmt.Errorf("%s does not fit in %d bits", text, bits)
	}
	return n, true, nil
}
