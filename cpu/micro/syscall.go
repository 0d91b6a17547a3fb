package micro

import (
	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/sbi"
)

// Fast paths for an ordinary system call: CHMK from user mode, and REI back to it. Every other CHMK
// and REI is left to its routine.
func init() {
	define(fastPath(chmk), isa.CHMK)
	define(fastPath(rei), isa.REI)
}

var (
	inUser    = isa.PSL(0).WithModes(isa.User, isa.User)
	fromUser  = isa.PSL(0).WithModes(isa.Kernel, isa.User)
	kernelTop = cell(Stacks + Reg(isa.Kernel))
	userTop   = cell(Stacks + Reg(isa.User))
)

const everything = ^uint32(0)

func chmk(d *Decoder) bool {
	if d.request.PSL.Current() != isa.User || d.guardTest(cell(PSL), everything, Neq, uint32(inUser)) {
		return false
	}
	handler := d.try(Op{Code: LoadPhysical}, constant(0), d.bits(value{SCBB, uint32(ChangeMode)}, uint32(sbi.AddrMask)), constant(0))
	if d.guardTest(handler, 3, Neq, 0) {
		return false
	}
	frame := d.temps(3)
	d.set(frame, d.signed(&d.operands[0]))
	d.set(frame+1, constant(d.next))
	d.set(frame+2, d.codes().plus(uint32(inUser)))
	top := kernelTop.plus(^uint32(11))
	if _, easy := d.attempt(Op{Code: StoreAs, aux: uint8(isa.Kernel)}, constant(uint32(frame)), top, constant(12)); !easy {
		return false
	}
	d.set(userTop.reg, cell(SP))
	d.switchTo(fromUser, constant(0), top)
	d.changeMode(handler, fromUser)
	return true
}

func rei(d *Decoder) bool {
	if d.request.PSL.Current() != isa.Kernel || d.guardTest(cell(PSL), uint32(isa.PSLIS|isa.PSLTP), Neq, 0) {
		return false
	}
	pc, psl := d.load(Load, at(cell(SP)), 4), d.load(Load, at(value{SP, 4}), 4)
	if d.guardTest(psl, ^uint32(isa.PSLCC), Neq, uint32(inUser)) || d.guardTest(cell(ASTLVL), everything, Lequ, uint32(isa.User)) {
		return false
	}
	d.set(kernelTop.reg, value{SP, 8})
	d.switchTo(inUser, psl, userTop)
	d.emit(Op{Code: Poll, B: pc.reg, Attr: Event})
	d.changeMode(pc, inUser)
	return true
}

func (d *Decoder) switchTo(psl isa.PSL, codes, sp value) {
	d.set(SP, sp)
	d.set(PSL, constant(uint32(psl)))
	d.setCodes(codes)
}

func (d *Decoder) changeMode(pc value, psl isa.PSL) {
	d.end(Op{Code: Leave, B: pc.reg, ImmA: uint32(KeyOf(psl)), aux: uint8(psl.Current()), Attr: Event})
}
