package debug

import (
	"cmp"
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
	// Programs are those whose symbols it uses, apart from the kernel.
	Programs []Program
	// Size is that of the object whose address it is, if C's types say so.
	Size uint32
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

var tokens = regexp.MustCompile(`\{[^}]*\}|[\w./+-]*\.\w+:\w+|[%\w.$~]+|[=!<>]=|&&|\|\||\S`)

// A parser reads an expression by recursive descent, and compiles it to a function.
type parser struct {
	*Debugger
	Scope
	rest      []string // the tokens still to read
	depth     int
	variables int // symbols, registers and memory references
	anchor    Anchor
	programs  []Program
	size      uint32
	err       error
}

// Parse reads an expression. A program's symbols are looked up now, and the
// kernel's, registers and memory whenever its value is asked for.
func (d *Debugger) Parse(text string, scope Scope) (Expr, error) {
	p := parser{Debugger: d, Scope: scope, rest: tokens.FindAllString(text, -1)}
	v := p.binary(0)
	if len(p.rest) > 0 {
		p.fail(fmt.Errorf("%s is out of place", p.rest[0]))
	}
	e := Expr{Text: text, Virtual: p.variables > 0, Value: v, Programs: p.programs, Size: p.size}
	if p.err == nil && p.variables == 1 && p.anchor.symbol != "" {
		address, _ := v() // the symbol has just been found
		e.Anchor, e.Anchor.offset = p.anchor, address-p.anchor.value
	}
	return e, p.err
}

// fail keeps the first error, and ends the parse by dropping the tokens that are left.
func (p *parser) fail(err error) value {
	p.err, p.rest = cmp.Or(p.err, err), nil
	return nil
}

func (p *parser) next() (token string) {
	if len(p.rest) > 0 {
		token, p.rest = p.rest[0], p.rest[1:]
	}
	return token
}

func (p *parser) binary(level int) value {
	if level == len(operators) {
		return p.term()
	}
	left := p.binary(level + 1)
	for len(p.rest) > 0 && operators[level][p.rest[0]] != nil {
		name := p.next()
		left = combine(name, operators[level][name], left, p.binary(level+1))
	}
	return left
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

func (p *parser) term() value {
	if p.depth++; p.depth > MaxNesting {
		return p.fail(fmt.Errorf("it is nested more than %d deep", MaxNesting))
	}
	defer func() { p.depth-- }()
	switch token := p.next(); token {
	case "":
		return p.fail(fmt.Errorf("a value is missing"))
	case "@":
		return constant(p.Datum)
	case "*":
		return constant(p.Here)
	case "-":
		return combine("-", operators[len(operators)-1]["-"], constant(0), p.term())
	case "(":
		return p.until(")")
	case "[":
		p.variables++
		outside := len(p.programs)
		address := p.until("]")
		return p.contents(address, p.programs[outside:])
	default:
		return p.atom(token)
	}
}

func (p *parser) until(closing string) value {
	v := p.binary(0)
	if p.next() != closing {
		return p.fail(fmt.Errorf("%s is missing", closing))
	}
	return v
}

func (d *Debugger) contents(address value, programs []Program) value {
	return func() (uint32, error) {
		va, err := address()
		v, ok := d.Long(va)
		if err = cmp.Or(err, d.Symbols.CheckRunning(programs)); err == nil && !ok {
			err = fmt.Errorf("there is no memory at virtual address %08X", va)
		}
		return v, err
	}
}

// atom reads a number, a register or a symbol, trying them in that order. So "add"
// is a hexadecimal number, and C's function of that name is "_add".
func (p *parser) atom(token string) value {
	if n, isNumber, err := Number(token, p.Radix, 32); err != nil {
		return p.fail(err)
	} else if isNumber {
		return constant(uint32(n))
	}
	p.variables++
	if text, ok := strings.CutPrefix(token, "{"); ok {
		return p.inC(text)
	}
	if r, ok := isa.ParseReg(token); ok {
		return func() (uint32, error) { return p.cpu.Reg(r), nil }
	}
	if strings.EqualFold(token, "PSL") {
		return func() (uint32, error) { return uint32(p.cpu.PSL()), nil }
	}
	symbol, program, ok := p.Symbols.lookup(token)
	if !ok && strings.Contains(token, ":") {
		_, err := p.Symbols.FindLine(token)
		return p.fail(err)
	} else if !ok {
		return p.fail(p.Symbols.unknown(fmt.Sprintf("%s is not a number in radix %d, a register or a known symbol", token, p.Radix)))
	}
	if !p.Symbols.isTheKernel(program) {
		p.programs = append(p.programs, program)
		return constant(symbol.Value)
	}
	p.anchor = Anchor{symbol: symbol.Name, value: symbol.Value}
	return func() (uint32, error) {
		if now, _, ok := p.Symbols.lookup(symbol.Name); ok {
			return now.Value, nil
		}
		return 0, p.Symbols.unknown(token + " is not a known symbol")
	}
}

// inC reads what follows "{". It is evaluated afresh each time, since a
// condition's variables are those of the frame in which the processor then is.
func (p *parser) inC(text string) value {
	text, closed := strings.CutSuffix(text, "}")
	if !closed {
		return p.fail(fmt.Errorf("} is missing"))
	}
	d := p.Debugger
	_, size, used, _ := d.evaluate(text) // an error now says nothing of later
	p.size, p.programs = size, append(p.programs, used...)
	return func() (uint32, error) {
		n, _, _, err := d.evaluate(text)
		return n, err
	}
}

var hexadecimalWord = regexp.MustCompile(`^[A-Fa-f][[:xdigit:]]*\b`)

// Disambiguate turns "add+4" into "_add+4" if there is such a symbol, since "add"
// would be read as a number.
func (s *Symbols) Disambiguate(text string) string {
	if word := hexadecimalWord.FindString(text); word != "" && !strings.Contains(text, ":") {
		if _, _, ok := s.lookup("_" + word); ok {
			return "_" + text
		}
	}
	return text
}

// Number reads a number of at most the given width. %X, %O, %D or 0x before it
// overrides the radix. The only error is a number that is too large.
func Number(text string, radix, bits int) (n uint64, isNumber bool, err error) {
	digits := text
	if len(text) > 2 {
		if r, ok := map[string]int{"%X": 16, "0X": 16, "%O": 8, "%D": 10}[strings.ToUpper(text[:2])]; ok {
			radix, digits = r, text[2:]
		}
	}
	if digits == "" || strings.Trim(strings.ToUpper(digits), "0123456789ABCDEF"[:radix]) != "" {
		return 0, false, nil
	}
	if n, err = strconv.ParseUint(digits, radix, bits); err != nil {
		return 0, true, fmt.Errorf("%s does not fit in %d bits", text, bits)
	}
	return n, true, nil
}
