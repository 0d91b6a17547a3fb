package micro

import (
	"github.com/vax11/vax11/cpu/ipr"
	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/sbi"
)

// The flows of the instructions that change mode. Each is specialised for the PSL.
func init() {
	define(fastPath(changeMode), isa.CHMK, isa.CHME, isa.CHMS, isa.CHMU)
	define(rei, isa.REI)
}

const everything = ^uint32(0)

// StackOf returns where the stack pointer for a PSL is kept while not in use.
func StackOf(psl isa.PSL) Reg {
	if psl&isa.PSLIS != 0 {
		return Stacks + Reg(ipr.ISP)
	}
	return Stacks + Reg(psl.Current())
}

// psl returns the PSL without its condition codes, for which the rest of the flow is specialised.
func (d *Decoder) psl() isa.PSL {
	return isa.PSL(d.guardValue(cell(PSL), everything, uint32(d.request.PSL&^isa.PSLCC)))
}

// changeMode pushes the frame itself if the TLB allows. Otherwise the instruction is delivered
// as any other exception is.
func changeMode(d *Decoder) bool {
	wanted, old := isa.AccessMode(d.in.Info.Opcode-isa.CHMK), d.psl()
	if old&isa.PSLIS != 0 {
		return false
	}
	vector := d.bits(value{SCBB, uint32(ChangeMode) + 4*uint32(wanted)}, uint32(sbi.AddrMask))
	handler := d.try(Op{Code: LoadPhysical}, constant(0), vector, constant(0))
	if d.guardTest(handler, 3, Neq, 0) {
		return false
	}
	next, frame := old.ChangedTo(wanted), d.temps(3)
	d.set(frame, d.signed(&d.operands[0]))
	d.set(frame+1, constant(d.next))
	d.set(frame+2, d.codes().plus(uint32(old)))
	top := stackFor(old, next, cell(SP)).plus(^uint32(11))
	if _, easy := d.attempt(Op{Code: StoreAs, aux: uint8(next.Current())}, constant(uint32(frame)), top, constant(12)); !easy {
		return false
	}
	d.switchTo(old, next, cell(SP), top, constant(0))
	d.leaveFor(handler, next)
	return true
}

func rei(d *Decoder) {
	old := d.psl()
	pc, popped := d.load(Load, at(cell(SP)), 4), d.load(Load, at(value{SP, 4}), 4)
	psl := isa.PSL(d.guardValue(popped, ^uint32(isa.PSLCC), d.peek(d.Source.Reg(isa.SP)+4)))
	if !mayReturn(old, psl) {
		d.fault(ReservedOperand)
		return
	}
	ast := psl&isa.PSLIS == 0 && d.guardTest(cell(ASTLVL), everything, Lequ, uint32(psl.Current()))
	if ast || d.Instruments.Timing != nil {
		d.emit(Op{Code: Return, ImmB: uint32(Bit(ast))})
	}
	psl |= old & isa.PSLTP
	top := value{SP, 8}
	d.switchTo(old, psl, top, stackFor(old, psl, top), popped)
	if psl&isa.PSLCM != 0 {
		for r := range Reg(7) {
			d.operate(And, 4, r, cell(r), constant(0xFFFF))
		}
		pc = d.bits(pc, 0xFFFF)
	}
	d.emit(Op{Code: Poll, B: pc.reg, Attr: Event})
	d.leaveFor(pc, psl)
}

// mayReturn reports whether REI may go from one PSL to another: it must be
// consistent, and have no more privilege.
func mayReturn(old, psl isa.PSL) bool {
	const notCompatible = isa.PSLFPD | isa.PSLIS | TrapEnables
	switch {
	case psl&isa.PSLMBZ != 0, psl.Current() < old.Current(), psl.Previous() < psl.Current(), psl.IPL() > old.IPL():
		return false
	case psl&isa.PSLIS != 0 && (old&isa.PSLIS == 0 || psl.IPL() == 0):
		return false
	case psl&isa.PSLCM != 0 && (psl.Current() != isa.User || psl&notCompatible != 0):
		return false
	}
	return psl.IPL() == 0 || psl.Current() == isa.Kernel
}

// stackFor returns the stack pointer that goes with the next PSL.
func stackFor(old, next isa.PSL, present value) value {
	if StackOf(next) == StackOf(old) {
		return present
	}
	return cell(StackOf(next))
}

// switchTo changes the PSL, leaving the old stack at one place and starting the next at another.
func (d *Decoder) switchTo(old, next isa.PSL, left, sp, codes value) {
	d.set(StackOf(old), left)
	d.set(SP, sp)
	d.set(PSL, constant(uint32(next)))
	d.setCodes(codes)
}

// leaveFor goes to pc. Code that is traced, or part done, has to be started by the processor.
func (d *Decoder) leaveFor(pc value, psl isa.PSL) {
	op := Op{Code: Leave, B: pc.reg, aux: uint8(psl.Current()), Attr: Event}
	if psl&(isa.PSLT|isa.PSLTP|isa.PSLFPD) == 0 {
		op.ImmA = uint32(KeyOf(psl))
	}
	d.end(op)
}
