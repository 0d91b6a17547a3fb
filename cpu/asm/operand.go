package asm

import (
	"errors"
	"fmt"

	"github.com/vax11/vax11/cpu/isa"
)

// An operand is a specifier whose size may still be open.
type operand struct {
	isa.Operand
	mode    isa.Mode // Immediate stands for Literal too
	reg     isa.Reg
	indexed bool
	index   isa.Reg
	datum

	// size counts the bytes after the mode byte. Zero makes an immediate a
	// literal, and a displacement register deferred.
	size  int
	fixed bool // the source gave the size
}

// register returns the register that the token at i names, if it does.
func (p *parser) register(i int) (isa.Reg, bool) {
	t := p.peek(i)
	if t.kind != nameToken {
		return 0, false
	}
	r, ok := p.registers[t.text]
	if !ok && p.symbols.current[t.text] == nil {
		// The UNIX assembler leaves R6 and FP free, and programs use them for masks and offsets.
		if r, ok = isa.ParseReg(t.text); ok {
			p.registers[t.text] = r
		}
	}
	return r, ok
}

// bracketed takes "(r1)" or "[r1]".
func (p *parser) bracketed(open, shut string) (isa.Reg, bool) {
	r, ok := p.register(1)
	if !ok || !p.is(0, open) {
		return 0, false
	}
	p.tokens = p.tokens[2:]
	p.expect(shut)
	return r, true
}

// syntax is an operand as it is written: *-(r1), b^8(r1)[r2], i^$5.
type syntax struct {
	star bool
	mark string
	mode isa.Mode // without the star
	reg  isa.Reg
	datum
}

func (p *parser) syntax(t isa.DataType) (s syntax) {
	s.star = p.accept("*")
	if p.peek(0).kind == markToken {
		s.mark = p.next().text
		s.star = s.star || p.accept("*")
	}
	var ok bool
	if s.reg, ok = p.register(0); ok {
		p.next()
		s.mode = isa.Register
	} else if s.reg, ok = p.bracketed("(", ")"); ok {
		if s.mode = isa.Deferred; p.accept("+") {
			s.mode = isa.Autoincrement
		}
	} else if _, ok = p.register(2); ok && p.is(1, "(") && p.accept("-") {
		s.mode = isa.Autodecrement
		s.reg, _ = p.bracketed("(", ")")
	} else if p.accept("$") {
		if s.star {
			t = isa.Long
		}
		s.mode, s.reg, s.datum = isa.Immediate, isa.PC, p.datum(t)
	} else {
		s.mode, s.expr = isa.Displacement, p.expr()
		if s.reg, ok = p.bracketed("(", ")"); !ok {
			s.mode, s.reg = isa.Relative, isa.PC
		}
	}
	return s
}

// starred maps each mode to its deferred form, which is written with a star.
var starred = map[isa.Mode]isa.Mode{
	isa.Register:      isa.Deferred,
	isa.Deferred:      isa.DisplacementDeferred,
	isa.Autoincrement: isa.AutoincrementDeferred,
	isa.Displacement:  isa.DisplacementDeferred,
	isa.Immediate:     isa.Absolute,
	isa.Relative:      isa.RelativeDeferred,
}

var displacementMarks = map[string]int{"b": 1, "w": 2, "l": 4}

func (p *parser) operand(want isa.Operand) operand {
	s := p.syntax(want.Type)
	o := operand{Operand: want, mode: s.mode, reg: s.reg, datum: s.datum}
	o.index, o.indexed = p.bracketed("[", "]")
	if want.Access == isa.Branch {
		if s.star || s.mark != "" || o.indexed || s.mode != isa.Relative {
			p.failf("the target of a branch must be a plain address")
		}
		o.mode, o.size, o.fixed = isa.BranchTarget, want.Type.Size(), true
		return o
	}
	if s.mode == isa.Autoincrement && s.reg == isa.PC {
		p.failf("write (pc)+ as $value, and *(pc)+ as *$address")
	}
	if s.star {
		var ok bool
		if o.mode, ok = starred[s.mode]; !ok {
			p.failf("the VAX has no autodecrement deferred mode")
		}
		if s.mode == isa.Deferred {
			o.expr = expr{{}}
		}
	}
	if err := o.startSize(s.mark); err != nil {
		p.failf("%w", err)
	}
	return o
}

// startSize gives the operand the size that mark asks for, or its least.
func (o *operand) startSize(mark string) error {
	switch o.mode {
	case isa.Immediate:
		if o.Access != isa.Read && mark != "i" {
			return errors.New("a constant can only be read; a $ may be out of place")
		}
		if mark == "i" || o.indexed && mark == "" {
			o.size, o.fixed = o.Type.Size(), true
			return nil
		}
		if o.fixed = mark == "s"; o.fixed {
			return nil
		}
	case isa.Displacement, isa.DisplacementDeferred, isa.Relative, isa.RelativeDeferred:
		if o.size, o.fixed = displacementMarks[mark]; o.fixed {
			return nil
		}
		if o.mode != isa.Displacement || o.reg == isa.PC {
			o.size = 1
		}
	case isa.Absolute:
		o.size, o.fixed = 4, true
	default:
		o.fixed = true
	}
	if mark != "" {
		return fmt.Errorf("%s^ does not go with %v mode", mark, o.mode)
	}
	return nil
}

func (o *operand) len() int {
	switch {
	case o.mode == isa.BranchTarget:
		return o.size
	case o.indexed:
		return 2 + o.size
	}
	return 1 + o.size
}

// displacement evaluates the displacement of an operand that ends at address end.
func (o *operand) displacement(end int64) (int32, error) {
	v, err := o.expr.evalSized(4)
	if o.mode >= isa.Relative {
		v -= end
	}
	return int32(v), err
}

func (o *operand) literal() (lit uint32, ok bool, err error) {
	var buffer [16]byte
	data := buffer[:o.Type.Size()]
	if err := o.datum.encode(data); err != nil {
		return 0, false, err
	}
	lit, ok = isa.ShortLiteral(o.Type, data)
	if ok && !o.fixed && len(data) < 4 {
		// As in the UNIX assembler, a mask such as $~0xff stays an immediate.
		v, _ := o.expr.eval()
		ok = v == int64(lit)
	}
	return lit, ok, nil
}

// grow is as in grower, for an operand that ends at address end. It leaves errors for encode to report.
func (o *operand) grow(end int64, worst bool) bool {
	if o.fixed {
		return false
	}
	worst = worst && (o.mode >= isa.Relative || !o.expr.isConstant())
	need := 0
	if o.mode == isa.Immediate {
		if _, ok, _ := o.literal(); !ok || worst {
			need = o.Type.Size()
		}
	} else if v, _ := o.displacement(end); worst {
		need = 4
	} else if v != 0 {
		need = isa.DisplacementSize(v)
	}
	grew := need > o.size
	o.size = max(o.size, need)
	return grew
}

var modeCodes = [isa.NumModes]byte{
	isa.Register:              isa.CodeRegister,
	isa.Deferred:              isa.CodeDeferred,
	isa.Autodecrement:         isa.CodeAutodecrement,
	isa.Autoincrement:         isa.CodeAutoincrement,
	isa.AutoincrementDeferred: isa.CodeAutoincrementDeferred,
	isa.Displacement:          isa.CodeDeferred, // when it has no bytes
	isa.Immediate:             isa.CodeAutoincrement,
	isa.Absolute:              isa.CodeAutoincrementDeferred,
}

var displacementCodes = [...]byte{1: isa.CodeByteDisplacement, 2: isa.CodeWordDisplacement, 4: isa.CodeLongDisplacement}

// encode fills out, which is o.len() bytes that end at address end.
func (o *operand) encode(out []byte, end int64) error {
	if o.mode == isa.BranchTarget {
		return o.encodeDisplacement(out, end)
	}
	if o.indexed {
		out[0], out = isa.CodeIndex|byte(o.index), out[1:]
	}
	out[0] = modeCodes[o.mode] | byte(o.reg)
	switch {
	case o.mode == isa.Immediate && o.size == 0:
		lit, ok, err := o.literal()
		if out[0] = byte(lit); err == nil && !ok {
			err = errors.New("the value is not a short literal")
		}
		return err
	case o.mode == isa.Immediate || o.mode == isa.Absolute:
		return o.datum.encode(out[1:])
	case o.expr == nil:
		return nil
	case o.size > 0:
		out[0] = displacementCodes[o.size] | byte(o.reg)
		if o.mode == isa.DisplacementDeferred || o.mode == isa.RelativeDeferred {
			out[0] |= isa.CodeIndirect
		}
	}
	return o.encodeDisplacement(out[1:], end)
}

func (o *operand) encodeDisplacement(out []byte, end int64) error {
	v, err := o.displacement(end)
	if err == nil && v != 0 && isa.DisplacementSize(v) > len(out) {
		err = fmt.Errorf("a displacement of %d does not fit in %d bits", v, 8*len(out))
	}
	putInt(out, int64(v))
	return err
}
