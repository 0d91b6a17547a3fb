package asm

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// An expr is an integer expression in postfix order, computed in 64 bits.
type expr []term

// A term is an operator, a symbol or a number.
type term struct {
	op    byte
	sym   *symbol
	value int64
}

// levels holds the binary operators as the UNIX assembler ranks them, weakest first.
var levels = [...]string{"+-", "|&^!", "*/%<>"}

// larger is an operator that only the assembler itself writes.
const larger = 'm'

func (e expr) eval() (int64, error) {
	stack := make([]int64, 0, 8)
	for _, t := range e {
		v, err := t.value, error(nil)
		if n := len(stack) - 2; t.op != 0 {
			v, err = apply(t.op, stack[n], stack[n+1])
			stack = stack[:n]
		} else if t.sym != nil {
			v, err = t.sym.eval()
		}
		if err != nil {
			return 0, err
		}
		stack = append(stack, v)
	}
	return stack[0], nil
}

func apply(op byte, x, y int64) (int64, error) {
	switch {
	case (op == '/' || op == '%') && y == 0:
		return 0, errors.New("division by zero")
	case (op == '<' || op == '>') && y < 0:
		return 0, errors.New("shift by a negative count")
	}
	switch op {
	case '+':
		return x + y, nil
	case '-':
		return x - y, nil
	case '|':
		return x | y, nil
	case '&':
		return x & y, nil
	case '^':
		return x ^ y, nil
	case '!':
		return x | ^y, nil
	case '*':
		return x * y, nil
	case '/':
		return x / y, nil
	case '%':
		return x % y, nil
	case '<':
		return x << y, nil
	case larger:
		return max(x, y), nil
	}
	return x >> y, nil
}

// isConstant reports whether the value is the same in every layout.
func (e expr) isConstant() bool {
	return !slices.ContainsFunc(e, func(t term) bool { return t.sym != nil && t.sym.kind != constant })
}

// evalSized evaluates a number for size bytes. The bits that are dropped must be
// all zeros or all ones, so ~0x80 is a byte and 256 is not. The UNIX assembler
// works in longwords, which makes 0xffffff00 such a number too.
func (e expr) evalSized(size int) (int64, error) {
	v, err := e.eval()
	if err != nil || size >= 8 {
		return v, err
	}
	bits, high := 8*size, v
	if size < 4 && v == int64(uint32(v)) {
		high = int64(int32(v))
	}
	if high >>= bits; high != 0 && high != -1 {
		err = fmt.Errorf("%d (%#x) does not fit in %d bits", v, v, bits)
	}
	return v, err
}

func (p *parser) expr() expr { return p.binary(nil, 0, 0) }

func (p *parser) binary(e expr, level, depth int) expr {
	if level == len(levels) {
		return p.unary(e, depth)
	}
	e = p.binary(e, level+1, depth)
	for t := p.peek(0); t.kind == punctToken && strings.Contains(levels[level], t.text); t = p.peek(0) {
		p.next()
		e = append(p.binary(e, level+1, depth), term{op: t.text[0]})
	}
	return e
}

func (p *parser) unary(e expr, depth int) expr {
	if depth > maxNesting {
		p.failf("expression is nested more than %d deep", maxNesting)
		return append(e, term{})
	}
	switch {
	case p.accept("-"):
		return append(p.unary(append(e, term{}), depth+1), term{op: '-'})
	case p.accept("~"):
		return append(p.unary(append(e, term{}), depth+1), term{op: '!'})
	case p.accept("+"):
		return p.unary(e, depth+1)
	case p.accept("("):
		e = p.binary(e, 0, depth+1)
		p.expect(")")
		return e
	}
	return append(e, p.primary())
}

func (p *parser) primary() term {
	_, isReg := p.register(0)
	switch t := p.next(); {
	case t.kind == charToken:
		return term{value: int64(t.text[0])}
	case t.kind == nameToken && t.text == ".":
		return term{sym: p.here()}
	case isReg:
		p.failf("register %s cannot be part of an expression", t.text)
	case t.kind == nameToken || t.kind == numberToken && isLocalReference(t.text):
		return term{sym: p.symbols.refer(t.text, p.line)}
	case t.kind == numberToken:
		v, err := strconv.ParseInt(t.text, 0, 64)
		if errors.Is(err, strconv.ErrRange) {
			p.failf("%v is too large for an expression", t)
		} else if err != nil {
			p.failf("%v is not a number (a floating one is written 0f1.5, and a leading 0 means octal)", t)
		}
		return term{value: v}
	case t.kind == floatToken:
		p.failf("a floating number cannot be used here")
	default:
		p.failf("expected a value, found %v", t)
	}
	return term{}
}

// isLocalReference reports whether a number token is like 1b or 1f.
func isLocalReference(text string) bool {
	suffix := strings.TrimLeft(text, digits)
	return suffix == "b" || suffix == "f"
}
