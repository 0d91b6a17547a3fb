package stabs

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/vax11/vax11/formats/debuginfo"
)

// numbered holds the types of one file. One may be used before it is defined.
type numbered map[int64]*debuginfo.Type

// A parser reads the description of a type.
type parser struct {
	*reader
	rest  string
	depth int
	err   error
}

// fail keeps the first error, and ends the parse by dropping what is left.
func (p *parser) fail(err error) { p.err, p.rest = cmp.Or(p.err, err), "" }

func (p *parser) accept(prefix string) (ok bool) {
	p.rest, ok = strings.CutPrefix(p.rest, prefix)
	return ok
}

// until returns the text before a delimiter, and passes over both.
func (p *parser) until(delimiter string) (text string) {
	var ok bool
	if text, p.rest, ok = strings.Cut(p.rest, delimiter); !ok {
		p.fail(fmt.Errorf("%q is missing", delimiter))
	}
	return text
}

// number reads a decimal number or, after a zero, an octal one of up to 64 bits.
func (p *parser) number(then string) int64 {
	rest := strings.TrimLeft(strings.TrimPrefix(p.rest, "-"), "0123456789")
	digits := p.rest[:len(p.rest)-len(rest)]
	p.rest = rest
	magnitude, negative := strings.CutPrefix(digits, "-")
	n, err := strconv.ParseUint(magnitude, 0, 64)
	if err != nil {
		p.fail(errors.New("a number is missing or too large"))
	} else if !p.accept(then) {
		p.fail(fmt.Errorf("%q is missing", then))
	}
	if negative {
		return -int64(n)
	}
	return int64(n)
}

// size reads a number of bits or bytes.
func (p *parser) size(then string) uint32 {
	n := p.number(then)
	if n < 0 || n > math.MaxUint32 {
		p.fail(fmt.Errorf("%d is not a size", n))
	}
	return uint32(n)
}

func startsNumber(c byte) bool { return c == '(' || c == '-' || '0' <= c && c <= '9' }

// typ reads a type's number, and its definition if one follows.
func (p *parser) typ() *debuginfo.Type {
	t := &debuginfo.Type{}
	if p.depth++; p.depth > debuginfo.MaxDepth {
		p.fail(fmt.Errorf("its type is nested more than %d deep", debuginfo.MaxDepth))
	}
	defer func() { p.depth-- }()
	if p.rest == "" {
		p.fail(errors.New("a type is missing"))
		return t
	}
	if startsNumber(p.rest[0]) {
		if t = p.numberedType(); !p.accept("=") {
			return t
		}
	}
	p.define(t)
	return t
}

func (p *parser) numberedType() *debuginfo.Type {
	const boolean = -16 // one of the numbers that need no definition
	var file, n int64
	if p.accept("(") {
		file, n = p.number(","), p.number(")")
	} else if n = p.number(""); n == boolean {
		return &debuginfo.Type{Kind: debuginfo.Unsigned, Size: 1}
	}
	if file < 0 || file >= int64(len(p.types)) {
		p.fail(fmt.Errorf("there is no header number %d", file))
		file = 0
	}
	if p.types[file][n] == nil {
		p.types[file][n] = &debuginfo.Type{}
	}
	return p.types[file][n]
}

// define reads what follows an equals sign.
func (p *parser) define(t *debuginfo.Type) {
	var bits uint32
	for p.accept("@") {
		if p.accept("s") {
			bits = p.size("")
		}
		p.until(";")
	}
	isNew := t.Kind == debuginfo.Incomplete
	switch letter := p.rest[:min(1, len(p.rest))]; {
	case letter == "" || startsNumber(letter[0]):
		if *t = (debuginfo.Type{Kind: debuginfo.Alias, Elem: p.typ()}); t.Elem == t {
			*t = debuginfo.Type{Kind: debuginfo.Void}
		}
	case p.accept("k"), p.accept("B"): // const and volatile
		*t = debuginfo.Type{Kind: debuginfo.Alias, Elem: p.typ()}
	case p.accept("*"):
		*t = *debuginfo.PointerTo(p.typ())
	case p.accept("f"):
		*t = debuginfo.Type{Kind: debuginfo.Func, Elem: p.typ()}
	case p.accept("r"):
		*t = scalar(p.bounds())
	case p.accept("R"): // a complex number, which is shown as its two parts
		_, size := p.number(";"), p.size(";")
		p.number(";")
		*t = debuginfo.Type{Kind: debuginfo.Array, Count: 2, Elem: &debuginfo.Type{Kind: debuginfo.Float, Size: size / 2}}
	case p.accept("ar"):
		low, high := p.bounds()
		*t = debuginfo.Type{Kind: debuginfo.Array, Count: uint32(max(high-low+1, 0)), Elem: p.typ()}
	case p.accept("s"), p.accept("u"), p.accept("e"), p.accept("x"):
		if *t = p.record(letter); isNew {
			p.Records = append(p.Records, t)
		}
		for _, e := range t.Values {
			p.unit.DefineValue(e.Name, t)
		}
	default:
		p.fail(fmt.Errorf("%q begins no type of C's", letter))
	}
	if bits > 0 {
		t.Size = bits / 8
	}
}

func (p *parser) bounds() (low, high int64) {
	if p.typ(); !p.accept(";") {
		p.fail(errors.New("a range's bounds are missing"))
	}
	return p.number(";"), p.number(";")
}

// scalar returns the type with some bounds. Those of a floating type are its size and 0.
func scalar(low, high int64) debuginfo.Type {
	t := debuginfo.Type{Kind: debuginfo.Signed, Size: 1}
	switch {
	case low > 0 && high == 0:
		return debuginfo.Type{Kind: debuginfo.Float, Size: uint32(low)}
	case low == 0 && high == -1:
		return debuginfo.Type{Kind: debuginfo.Unsigned, Size: 4}
	case low == 0 && high != math.MaxInt8:
		t.Kind = debuginfo.Unsigned
	}
	for t.Size < 8 && high>>(8*t.Size) != 0 {
		t.Size *= 2
	}
	return t
}

// record reads a structure, a union or an enum, or the name of one that is defined elsewhere.
func (p *parser) record(letter string) (t debuginfo.Type) {
	switch letter {
	case "x":
		if text := p.until(":"); text != "" {
			t.Name = map[byte]string{'s': "struct ", 'u': "union ", 'e': "enum "}[text[0]] + text[1:]
		}
		return t
	case "e":
		t.Kind, t.Size = debuginfo.Enum, 4
		for p.rest != "" && !p.accept(";") {
			t.Values = append(t.Values, debuginfo.Enumerator{Name: p.until(":"), Value: p.number(",")})
		}
		return t
	case "s":
		t.Kind = debuginfo.Struct
	default:
		t.Kind = debuginfo.Union
	}
	for t.Size = p.size(""); p.err == nil && !p.accept(";"); {
		m := debuginfo.Member{Name: p.until(":"), Type: p.typ()}
		if !p.accept(",") {
			p.fail(fmt.Errorf("the place of the member %.40q is missing", m.Name))
		}
		m.Offset, m.Bits = p.size(","), p.size(";")
		t.Members = append(t.Members, m)
	}
	return t
}
