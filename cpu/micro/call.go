package micro

import "github.com/vax11/vax11/cpu/isa"

// The flows of the procedure instructions. Each is specialised for its
// register mask, which at any one place is nearly always the same.
func init() {
	define(call, isa.CALLS, isa.CALLG)
	define(ret, isa.RET)
	define(pushr, isa.PUSHR)
	define(popr, isa.POPR)
}

// The fields of the longword in a call frame that saves the PSW and the entry mask.
const (
	savedPSWReserved = 0xFF00
	savedMaskShift   = 16
	savedByCALLS     = 1 << 29
	savedAlignShift  = 30
)

// peek guesses at the longword that will be at va; it need not be right.
func (d *Decoder) peek(va uint32) uint32 { return longword(d.Source.Code(va)) }

func registersIn(mask uint32) []Reg {
	regs := make([]Reg, 0, PC)
	for r := range PC {
		if mask>>r&1 != 0 {
			regs = append(regs, r)
		}
	}
	return regs
}

func call(d *Decoder) {
	target := d.effective(d.operands[1].addr)
	var guess uint32
	if target.isConstant() {
		guess = d.peek(target.imm)
	} else if target.reg >= AP && target.reg <= SP {
		target = d.copied(target)
	}
	entry := d.temp()
	d.reference(Op{Code: Load, D: entry, Size: 2, Attr: InCode}, at(target))
	mask := d.guardValue(cell(entry), 0xFFFF, guess)
	if mask&isa.MaskMBZ != 0 {
		d.fault(ReservedOperand)
		return
	}
	align := d.guardValue(cell(SP), 3, 0)
	saved := align<<savedAlignShift | mask&isa.MaskRegisters<<savedMaskShift | uint32(d.request.PSL&TrapEnables)

	d.chargeMask(mask & isa.MaskRegisters)

	var pushed uint32
	arguments := value{SP, ^uint32(3)}
	if d.in.Info.Opcode == isa.CALLS {
		saved |= savedByCALLS
		pushed = 4
	} else {
		arguments = d.effective(d.operands[0].addr)
	}
	frame := append(make([]value, 0, 18), constant(0), constant(saved), cell(AP), cell(FP), constant(d.next))
	for _, r := range registersIn(mask & isa.MaskRegisters) {
		frame = append(frame, cell(r))
	}
	bottom := value{SP, -(pushed + align + uint32(4*len(frame)))}
	if pushed != 0 && align == 0 {
		frame = append(frame, d.operands[0].value)
	} else if pushed != 0 {
		d.probe(at(bottom), -bottom.imm)
		d.store(at(arguments), 4, d.operands[0].value, Checked)
	}
	d.storeAll(at(bottom), frame)
	d.set(AP, arguments)
	d.set(FP, bottom)
	d.set(SP, bottom)

	psw := d.request.PSL & isa.PSLT
	if mask&isa.MaskIV != 0 {
		psw |= isa.PSLIV
	}
	if mask&isa.MaskDV != 0 {
		psw |= isa.PSLDV
	}
	d.jumpWith(target.plus(2), d.setPSW(psw), Event)
	d.dispatchAs(Calls)
}

// setPSW replaces the low byte of the PSL, and returns the result.
func (d *Decoder) setPSW(psw isa.PSL) isa.PSL {
	const controls = TrapEnables | isa.PSLT
	change := (d.request.PSL ^ psw) & controls
	if change != 0 {
		d.operate(Xor, 4, PSL, cell(PSL), constant(uint32(change)))
	}
	d.setCodes(constant(uint32(psw & isa.PSLCC)))
	return d.request.PSL ^ change
}

func ret(d *Decoder) {
	t := d.load(Load, at(value{FP, 4}), 4)
	saved := d.guardValue(t, ^uint32(0), d.peek(d.Source.Reg(isa.FP)+4))
	if saved&savedPSWReserved != 0 {
		d.fault(ReservedOperand)
		return
	}
	target := d.temp()
	cells := append([]Reg{AP, t.reg, target}, registersIn(saved>>savedMaskShift&isa.MaskRegisters)...)
	top := at(value{FP, 8 + uint32(4*len(cells)) + saved>>savedAlignShift})
	var counted uint32 // the argument count is a longword, though only its low byte matters
	if saved&savedByCALLS != 0 {
		counted = saved>>savedAlignShift + 4
		count := d.temp()
		d.reference(Op{Code: Load, D: count, Size: 1, Cond: Usually, ImmA: d.peek(d.Source.Reg(isa.FP)+top.base.imm) & 0xFF}, top)
		top = address{top.base.plus(4), count, 2}
	}
	d.loadAll(at(value{FP, 8}), cells, counted)
	d.emit(top.in(Op{Code: Lea, D: SP}))
	d.set(FP, t)
	d.jumpWith(cell(target), d.setPSW(isa.PSL(saved)), Event)
	d.dispatchAs(Returns)
}

func pushr(d *Decoder) {
	var values []value
	for _, r := range registersIn(d.guardValue(d.operands[0].value, 0x7FFF, 0)) {
		values = append(values, cell(r))
	}
	if len(values) > 0 {
		bottom := value{SP, uint32(-4 * len(values))}
		d.storeAll(at(bottom), values)
		d.set(SP, bottom)
	}
}

func popr(d *Decoder) {
	cells := registersIn(d.guardValue(d.operands[0].value, 0x7FFF, 0))
	if len(cells) == 0 {
		return
	}
	bottom := d.copied(cell(SP))
	d.loadAll(at(bottom), cells, 0)
	if cells[len(cells)-1] != SP {
		d.set(SP, bottom.plus(uint32(4*len(cells))))
	}
}
