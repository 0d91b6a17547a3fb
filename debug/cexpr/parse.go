package cexpr

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/vax11/vax11/formats/debuginfo"
)

// MaxNesting is how deep brackets and unary operators may go.
const MaxNesting = 64

var tokens = regexp.MustCompile(`0[xX]\w*|(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?\w*|[$\w]+|'(\\.|[^\\'])*'|->|<<|>>|[<>=!]=|&&|\|\||\+\+|--|\S`)

// precedence lists the binary operators from the lowest. As in gdb, x@n is n objects from x on.
var precedence = [][]string{
	{"||"}, {"&&"}, {"|"}, {"^"}, {"&"}, {"==", "!="}, {"<", "<=", ">", ">="}, {"<<", ">>"}, {"@"}, {"+", "-"}, {"*", "/", "%"},
}

// A parser evaluates an expression as it reads it, by recursive descent.
type parser struct {
	Program
	rest    []string
	depth   int
	skipped bool // C would not evaluate this part, so only its type matters
	err     error
}

// Eval evaluates an expression.
func Eval(text string, program Program) (Value, error) {
	p := parser{Program: program, rest: tokens.FindAllString(text, -1)}
	v := p.conditional()
	if next := p.peek(); next == "=" || next == "++" || next == "--" {
		p.fail(errors.New("an expression may not change anything; DEPOSIT does that"))
	} else if next != "" {
		p.failf("%s is out of place", next)
	}
	return v, p.err
}

// fail keeps the first error, and ends the parse by dropping the tokens that are left.
func (p *parser) fail(err error) Value {
	p.err, p.rest = cmp.Or(p.err, err), nil
	return Integer(Int, 0)
}

func (p *parser) failf(format string, args ...any) Value { return p.fail(fmt.Errorf(format, args...)) }

func (p *parser) peek() string {
	if len(p.rest) == 0 {
		return ""
	}
	return p.rest[0]
}

func (p *parser) next() (token string) {
	token, p.rest = p.peek(), p.rest[min(1, len(p.rest)):]
	return token
}

func (p *parser) accept(token string) bool { return p.peek() == token && p.next() != "" }

func (p *parser) expect(token string) {
	if !p.accept(token) {
		p.failf("%s is missing", token)
	}
}

// skipIf reads a part that C may not evaluate.
func (p *parser) skipIf(skip bool, read func() Value) Value {
	before := p.skipped
	defer func() { p.skipped = before }()
	p.skipped = before || skip
	return read()
}

// nest counts one level until done is called.
func (p *parser) nest() (done func()) {
	if p.depth++; p.depth > MaxNesting {
		p.failf("it is nested more than %d deep", MaxNesting)
	}
	return func() { p.depth-- }
}

func (p *parser) conditional() Value {
	defer p.nest()()
	v := p.binary(0)
	if !p.accept("?") {
		return v
	}
	condition := p.truth(v)
	yes := p.skipIf(!condition, p.conditional)
	p.expect(":")
	if no := p.skipIf(condition, p.conditional); !condition {
		return no
	}
	return yes
}

func (p *parser) binary(level int) Value {
	if level == len(precedence) {
		return p.unary()
	}
	operand := func() Value { return p.binary(level + 1) }
	left := operand()
	for slices.Contains(precedence[level], p.peek()) {
		if op := p.next(); op == "&&" || op == "||" {
			first := p.truth(left)
			if decided := first == (op == "||"); decided {
				p.skipIf(true, operand)
				left = boolean(first)
			} else {
				left = boolean(p.truth(operand()))
			}
		} else {
			left = p.operate(op, left, operand())
		}
	}
	return left
}

func (p *parser) unary() Value {
	defer p.nest()()
	if t := p.bracketedType(); t != nil {
		return p.cast(p.unary(), t)
	}
	switch {
	case p.accept("*"):
		return p.follow(p.unary())
	case p.accept("&"):
		v := p.unary()
		if !v.InMemory || v.bits > 0 {
			return p.failf("it has no address, since it is in a register, a bit field or a result")
		}
		return Integer(debuginfo.PointerTo(v.Type), int64(v.Address))
	case p.peek() == "-" || p.peek() == "+":
		return p.operate(p.next(), Integer(Int, 0), p.unary())
	case p.accept("~"):
		return p.operate("^", Integer(Int, -1), p.unary())
	case p.accept("!"):
		return boolean(!p.truth(p.unary()))
	case p.accept("sizeof"):
		t := p.bracketedType()
		if t == nil {
			t = p.skipIf(true, p.unary).Type
		}
		if t.Underlying().Kind == debuginfo.Incomplete {
			return p.failf("the size of %s is not known", t)
		}
		return Integer(unsigned, int64(t.Bytes()))
	}
	return p.postfix(p.primary())
}

func (p *parser) postfix(v Value) Value {
	for {
		switch {
		case p.accept("."), p.accept("->"): // either does for both, as in gdb
			v = p.selectMember(v, p.next())
		case p.accept("["):
			index := p.conditional()
			if p.expect("]"); v.kind() == debuginfo.Array && !v.InMemory {
				elem := v.Type.Underlying().Elem
				v = v.part(elem, uint32(p.integer(index))*elem.Bytes())
			} else {
				v = p.follow(p.operate("+", v, index))
			}
		case p.peek() == "(":
			return p.failf("the program's functions cannot be called")
		default:
			return v
		}
	}
}

func (p *parser) primary() Value {
	switch token := p.next(); {
	case token == "":
		return p.failf("a value is missing")
	case token == "(":
		v := p.conditional()
		p.expect(")")
		return v
	case token[0] == '\'' && len(token) > 2:
		return p.character(token)
	case '0' <= token[0] && token[0] <= '9' || token[0] == '.' && len(token) > 1:
		return p.number(token)
	case isName(token):
		v, err := p.Lookup(token)
		if err != nil {
			return p.fail(err)
		}
		return v
	default:
		return p.failf("%s is out of place", token)
	}
}

func isName(token string) bool {
	c := (token + " ")[0]
	return c == '_' || c == '$' || 'a' <= c|0x20 && c|0x20 <= 'z'
}

func (p *parser) character(token string) Value {
	text := token[1 : len(token)-1]
	if n, err := strconv.ParseUint(text[1:], 8, 8); text[0] == '\\' && err == nil {
		return Integer(char, int64(n))
	}
	c, _, rest, err := strconv.UnquoteChar(text, '\'')
	if err != nil || rest != "" || c > 0xFF {
		return p.failf("%s is not one character", token)
	}
	return Integer(char, int64(c))
}

func (p *parser) number(token string) Value {
	lower := strings.ToLower(token)
	if !strings.HasPrefix(lower, "0x") && strings.ContainsAny(lower, ".e") {
		f, err := strconv.ParseFloat(strings.TrimRight(lower, "fl"), 64)
		if err != nil {
			return p.failf("%s is not a number", token)
		}
		return Value{Type: double, real: big.NewFloat(f)}
	}
	digits := strings.TrimRight(lower, "ul")
	n, err := strconv.ParseUint(digits, 0, 64)
	switch {
	case err != nil:
		return p.failf("%s is not a number; in C, a hexadecimal one begins with 0x", token)
	case n > math.MaxUint32 || strings.Contains(lower, "ll"):
		return Integer(longLong, int64(n))
	case n > math.MaxInt32 || strings.Contains(lower, "u"):
		return Integer(unsigned, int64(n))
	}
	return Integer(Int, int64(n))
}

var typeWords = []string{"unsigned", "signed", "char", "short", "int", "long", "float", "double", "void"}

// bracketedType reads a type in brackets, such as (struct proc *), or returns nil if none comes next.
func (p *parser) bracketedType() *debuginfo.Type {
	before := p.rest
	if !p.accept("(") {
		return nil
	}
	t := p.baseType()
	if t == nil {
		if p.err == nil {
			p.rest = before
		}
		return nil
	}
	t = p.declarator(t)
	p.expect(")")
	return t
}

func (p *parser) skipQualifiers() {
	for p.accept("const") || p.accept("volatile") {
	}
}

func (p *parser) baseType() *debuginfo.Type {
	p.skipQualifiers()
	if word := p.peek(); word == "struct" || word == "union" || word == "enum" {
		name := p.next() + " " + p.next()
		if p.Type(name) == nil {
			p.failf("%s is not a known type", name)
		}
		return p.Type(name)
	}
	var words []string
	for slices.Contains(typeWords, p.peek()) {
		words = append(words, p.next())
	}
	if words != nil {
		return builtIn(strings.Join(words, " "))
	}
	return p.Type(p.next())
}

func builtIn(name string) *debuginfo.Type {
	t := &debuginfo.Type{Kind: debuginfo.Signed, Size: 4, Name: name}
	has := func(word string) bool { return strings.Contains(name, word) }
	if has("unsigned") {
		t.Kind = debuginfo.Unsigned
	}
	switch {
	case has("void"):
		t.Kind, t.Size = debuginfo.Void, 0
	case has("float"):
		t.Kind = debuginfo.Float
	case has("double"):
		t.Kind, t.Size = debuginfo.Float, 8
	case has("char"):
		t.Size = 1
	case has("short"):
		t.Size = 2
	case has("long long"):
		t.Size = 8
	}
	return t
}

// declarator reads the rest of a type: stars, then "(*)" for a pointer to a function or an array, then "()" or bounds.
func (p *parser) declarator(t *debuginfo.Type) *debuginfo.Type {
	for p.skipQualifiers(); p.accept("*"); p.skipQualifiers() {
		t = debuginfo.PointerTo(t)
	}
	pointers := 0
	if p.accept("(") {
		for p.accept("*") {
			pointers++
		}
		p.expect(")")
	}
	if p.accept("(") {
		p.expect(")")
		t = &debuginfo.Type{Kind: debuginfo.Func, Elem: t}
	}
	var bounds []uint32
	for p.accept("[") {
		bounds = append(bounds, uint32(p.integer(p.conditional())))
		p.expect("]")
	}
	for _, count := range slices.Backward(bounds) {
		t = &debuginfo.Type{Kind: debuginfo.Array, Count: count, Elem: t}
	}
	for range pointers {
		t = debuginfo.PointerTo(t)
	}
	return t
}
