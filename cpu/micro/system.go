package micro

import (
	"github.com/vax11/vax11/cpu/ipr"
	"github.com/vax11/vax11/cpu/isa"
)

// The flows of the instructions that deal with the PSL and the processor
// registers, as far as a kernel runs them at every system call.
func init() {
	define(func(*Decoder) {}, isa.NOP)
	define(func(d *Decoder) { d.fault(BreakpointFault) }, isa.BPT)
	define(func(d *Decoder) { d.fault(CustomerInstruction) }, isa.XFC)
	define(func(d *Decoder) { d.put(d.result(), d.calc(Or, cell(PSL), d.codes())) }, isa.MOVPSL)
	define(changePSW(true), isa.BISPSW)
	define(changePSW(false), isa.BICPSW)
	define(mtpr, isa.MTPR)
	define(mfpr, isa.MFPR)
}

const iplShift = 16

func changePSW(set bool) flow {
	return func(d *Decoder) {
		mask := d.unsigned(&d.operands[0])
		controls := isa.PSL(d.guardValue(mask, 0xFFF0, 0))
		if controls > 0xFF {
			d.fault(ReservedOperand)
			return
		}
		var psw isa.PSL
		var codes value
		if set {
			psw, codes = d.request.PSL|controls, d.calc(Or, d.codes(), mask)
		} else {
			psw, codes = d.request.PSL&^controls, d.calc(And, d.codes(), d.not(mask))
		}
		psl := d.setPSW(psw)
		d.setCodes(codes)
		if psl != d.request.PSL {
			d.jumpWith(constant(d.next), psl, 0)
		}
	}
}

// processorRegister returns the one that an operand names, or none at all for
// code that may not use them.
func (d *Decoder) processorRegister(o *operand) ipr.Number {
	if d.request.PSL.Current() != isa.Kernel {
		return ipr.Count
	}
	return ipr.Number(d.guardValue(o.value, ^uint32(0), uint32(ipr.IPL)))
}

// isOuterStack reports whether a register is the stack pointer of a mode other than the kernel's. A
// kernel that has no such mode may keep something there that it often needs.
func isOuterStack(r ipr.Number) bool { return r >= ipr.ESP && r <= ipr.USP }

func mtpr(d *Decoder) {
	v := d.operands[0].value
	switch r := d.processorRegister(&d.operands[1]); {
	case r == ipr.IPL:
		level := d.calc(Left, d.bits(v, 0x1F), constant(iplShift))
		d.operate(Or, 4, PSL, d.bits(cell(PSL), ^uint32(isa.PSLIPL)), level)
		d.operate(Move, 4, Sink, v, constant(0))
	case isOuterStack(r):
		d.operate(Move, 4, Stacks+Reg(r), v, constant(0))
	case r == ipr.TBIS && d.Instruments.Timing == nil:
		d.operate(FlushPage, 4, Sink, v, constant(0))
		d.operate(Move, 4, Sink, v, constant(0))
		d.jump(constant(d.next), Event)
		d.dispatchAs(Jumps) // the page may have been this one
		return
	default:
		d.routine()
		return
	}
	d.emit(Op{Code: Poll, B: Zero, ImmB: d.next, Attr: Event})
}

func mfpr(d *Decoder) {
	switch r := d.processorRegister(&d.operands[0]); {
	case r == ipr.IPL:
		d.move(Move, d.result(), d.bits(d.calc(Right, cell(PSL), constant(iplShift)), 0x1F))
	case isOuterStack(r):
		d.move(Move, d.result(), cell(Stacks+Reg(r)))
	default:
		d.routine()
	}
}
