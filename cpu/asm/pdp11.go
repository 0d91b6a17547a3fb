package asm

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/cpu/isa/pdp11"
)

// A compatInstruction is a PDP-11 instruction, which follows .pdp11.
type compatInstruction struct {
	info     *pdp11.Info
	operands []compatOperand
}

type compatOperand struct {
	bits     uint16 // a mode and a register
	expr     expr   // the word that follows, or a number or a target
	relative bool
}

var compatModes = map[isa.Mode]pdp11.Mode{
	isa.Register: pdp11.Register, isa.Deferred: pdp11.RegisterDeferred,
	isa.Autoincrement: pdp11.Autoincrement, isa.Autodecrement: pdp11.Autodecrement,
	isa.Displacement: pdp11.Index, isa.Immediate: pdp11.Autoincrement, isa.Relative: pdp11.Index,
}

func (p *parser) compatInstruction(name token) {
	info := pdp11.LookupName(name.text)
	if info == nil {
		p.failf("unknown PDP-11 instruction %v", name)
		return
	}
	in := &compatInstruction{info: info}
	p.operands(name.text, len(info.Fields), func(i int) {
		in.operands = append(in.operands, p.compatOperand(info.Fields[i]))
	})
	p.emit(in)
}

func (p *parser) compatOperand(f pdp11.Field) compatOperand {
	if f.Kind != pdp11.General {
		return compatOperand{expr: p.expr()}
	}
	s := p.syntax(isa.Word)
	mode, reg := compatModes[s.mode], uint16(s.reg)
	if s.star && s.mode == isa.Deferred {
		mode, s.expr = pdp11.IndexDeferred, expr{{}}
	} else if s.star {
		mode++
	}
	if s.reg == isa.SP || s.reg == isa.PC {
		reg -= uint16(isa.SP) - pdp11.SP
	}
	o := compatOperand{uint16(mode)<<3 | reg, s.expr, s.mode == isa.Relative}
	switch {
	case reg > pdp11.PC:
		p.failf("the PDP-11 has no register %v", s.reg)
	case s.mark != "":
		p.failf("%s^ does not go with a PDP-11 instruction", s.mark)
	case o.bits >= 1<<f.Width:
		p.failf("expected a register")
	}
	return o
}

func (in *compatInstruction) place(addr int64) (int64, error) {
	size := int64(2)
	for i, o := range in.operands {
		if in.info.Fields[i].Kind == pdp11.General && o.expr != nil {
			size += 2
		}
	}
	if addr&1 != 0 {
		return 0, errors.New("a PDP-11 instruction is at an odd address; use .align 1")
	}
	return size, nil
}

func (in *compatInstruction) encode(out []byte, addr int64) error {
	word, at := in.info.Word, 2
	for i, o := range in.operands {
		f, bits := in.info.Fields[i], o.bits
		if o.expr == nil {
			word |= bits << f.Shift
			continue
		}
		v, err := o.expr.evalSized(2)
		if err == nil && f.Kind != pdp11.General {
			bits, err = compatField(f, v, addr)
		} else if at += 2; err == nil {
			if o.relative {
				v -= addr + int64(at)
			}
			putInt(out[at-2:at], v)
		}
		if err != nil {
			return fmt.Errorf("%s, operand %d: %w", in.info.Name, i+1, err)
		}
		word |= bits << f.Shift & f.Mask()
	}
	binary.LittleEndian.PutUint16(out, word)
	return nil
}

// compatField encodes a number, or the target of a branch at addr.
func compatField(f pdp11.Field, v, addr int64) (uint16, error) {
	least, distance := int64(0), int64(int16(v-addr-2))
	switch {
	case f.Kind == pdp11.Number:
	case distance&1 != 0:
		return 0, errors.New("the target is at an odd address")
	case f.Kind == pdp11.Backward:
		v = -distance / 2
	default:
		v, least = distance/2, -128
	}
	if v < least || v >= least+1<<f.Width {
		return 0, errors.New("out of range")
	}
	return uint16(v), nil
}
