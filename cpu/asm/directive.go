package asm

import (
	"fmt"

	"github.com/vax11/vax11/cpu/isa"
)

var dataDirectives = map[string]isa.DataType{
	".byte": isa.Byte, ".word": isa.Word, ".long": isa.Long, ".int": isa.Long, ".quad": isa.Quad, ".octa": isa.Octa,
	".float": isa.F, ".ffloat": isa.F, ".double": isa.D, ".dfloat": isa.D, ".gfloat": isa.G, ".hfloat": isa.H,
}

func (p *parser) directive(name string) {
	if t, ok := dataDirectives[name]; ok {
		p.data(t)
		return
	}
	switch name {
	case ".text":
		p.switchTo(Text)
	case ".data":
		p.switchTo(Data)
	case ".bss":
		p.switchTo(BSS)
	case ".pdp11", ".vax":
		p.compat = name == ".pdp11"
	case ".set":
		p.assign(",")
	case ".globl":
		p.list(func() { p.globals = append(p.globals, p.name()) })
	case ".comm", ".lcomm":
		p.common(name == ".comm")
	case ".ascii", ".asciz":
		// The UNIX assembler allows a comma after each string, and needs none.
		for p.peek(0).kind != endToken {
			p.text(name == ".asciz")
			p.accept(",")
		}
	case ".space":
		p.pad(ofSize)
	case ".align":
		p.pad(toBoundary)
	case ".org":
		p.pad(toAddress)
	case ".fill":
		p.fill()
	case ".file", ".line", ".lsym", ".stab", ".stabs", ".stabn", ".stabd":
		p.tokens = nil // a compiler's notes for the debugger
	default:
		p.failf("unknown directive %.40s", name)
	}
}

func (p *parser) switchTo(segment Segment) {
	p.section = section{segment: segment}
	if p.peek(0).kind != endToken {
		p.section.number = uint8(p.constant("a section's number", 255))
	}
}

// values is a run of data of one size.
type values struct {
	size   int
	list   []datum
	repeat int64
}

func (p *parser) data(t isa.DataType) {
	v := &values{size: t.Size(), repeat: 1}
	if p.peek(0).kind == endToken {
		return
	}
	width := int64(8 * v.size)
	used := width // bits of the last datum that fields have filled
	p.list(func() {
		d := p.datum(t)
		if t.IsFloat() || v.size > 4 || !p.accept(":") {
			v.list, used = append(v.list, d), width
			return
		}
		// WIDTH:VALUE is a bit field. Fields fill a datum from its low end.
		bits := p.valueOf(d.expr, "a field's width", width)
		if used+bits > width || len(v.list) == 0 {
			v.list, used = append(v.list, datum{expr: expr{{}}}), 0
		}
		last := &v.list[len(v.list)-1]
		last.expr = append(append(last.expr, p.expr()...), term{value: 1<<bits - 1}, term{op: '&'}, term{value: used}, term{op: '<'}, term{op: '|'})
		used += bits
	})
	p.emit(v)
}

func (p *parser) text(terminated bool) {
	t := p.next()
	if t.kind != stringToken {
		p.failf("expected a string, found %v", t)
	}
	if terminated {
		t.text += "\x00"
	}
	p.emit(&values{size: len(t.text), list: []datum{{bytes: []byte(t.text)}}, repeat: 1})
}

// fill parses ".fill count, size, value".
func (p *parser) fill() {
	v := &values{repeat: p.constant("the count", MaxProgram)}
	p.expect(",")
	v.size = int(p.constant("the size", 8))
	p.expect(",")
	v.list = []datum{{expr: p.expr()}}
	p.emit(v)
}

func (v *values) place(int64) (int64, error) {
	return int64(v.size) * int64(len(v.list)) * v.repeat, nil
}

func (v *values) encode(out []byte, _ int64) error {
	for i, d := range v.list {
		if err := d.encode(out[i*v.size:][:v.size]); err != nil {
			return err
		}
	}
	for n := v.size * len(v.list); n < len(out); n *= 2 {
		copy(out[n:], out[:n])
	}
	return nil
}

// padding is space whose size may depend on where it is.
type padding struct {
	kind   paddingKind
	amount expr
	fill   byte
}

type paddingKind uint8

const (
	ofSize     paddingKind = iota // .space
	toBoundary                    // .align, by a power of two
	toAddress                     // .org
)

const maxAlign = 16

func (p *parser) pad(kind paddingKind) {
	pad := &padding{kind: kind, amount: p.expr()}
	if p.accept(",") {
		pad.fill = byte(p.constant("the fill byte", 255))
		p.emit(pad)
		return
	}
	p.add(pad)
}

func (pad *padding) place(addr int64) (int64, error) {
	v, err := pad.amount.evalSized(4)
	switch {
	case err != nil:
		return 0, err
	case pad.kind == toAddress && v < addr:
		return 0, fmt.Errorf("cannot move back from address %#x to %#x", addr, v)
	case pad.kind == toAddress:
		return v - addr, nil
	case pad.kind == toBoundary && (v < 0 || v > maxAlign):
		return 0, fmt.Errorf(".align takes a power of two from 0 to %d, not %d", maxAlign, v)
	case pad.kind == toBoundary:
		return -addr & (1<<v - 1), nil
	case v < 0:
		return 0, fmt.Errorf("negative size %d", v)
	}
	return v, nil
}

func (pad *padding) encode(out []byte, _ int64) error {
	for i := range out {
		out[i] = pad.fill
	}
	return nil
}

// common parses ".comm name, size". The space is longword-aligned, at the end of the bss.
func (p *parser) common(global bool) {
	in := section{BSS, 255}
	s := p.symbols.refer(p.name(), p.line)
	p.expect(",")
	space := &padding{amount: p.expr()}
	if s.common != nil && global {
		// C may declare a variable more than once. The largest size stands.
		s.common.amount = append(append(s.common.amount, space.amount...), term{op: larger})
		return
	}
	if global {
		s.global, s.common = true, space
	}
	p.addTo(in, &padding{kind: toBoundary, amount: expr{{value: 2}}})
	p.defineLabel(s, in)
	p.addTo(in, space)
}
