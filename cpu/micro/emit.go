package micro

import (
	"math/bits"

	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/sbi"
)

// value is R[reg]+imm. It fits in an operation's fields, so making one emits nothing.
type value struct {
	reg Reg
	imm uint32
}

func constant(v uint32) value { return value{Zero, v} }
func cell(r Reg) value        { return value{reg: r} }

func (v value) isConstant() bool    { return v.reg == Zero }
func (v value) plus(n uint32) value { return value{v.reg, v.imm + n} }

// address is base + R[index]<<shift.
type address struct {
	base  value
	index Reg
	shift uint8
}

func at(v value) address         { return address{base: v, index: Zero} }
func absolute(va uint32) address { return at(constant(va)) }

func (a address) plus(n uint32) address { return address{a.base.plus(n), a.index, a.shift} }

// in returns op with a as its address.
func (a address) in(op Op) Op {
	op.B, op.ImmB, op.X, op.aux = a.base.reg, a.base.imm, a.index, a.shift
	if op.Code != Store {
		op.A = Zero
	}
	return op
}

// emit adds an operation to the current instruction.
func (d *Decoder) emit(op Op) {
	op.PC, op.Len = d.pc, uint8(d.next-d.pc)
	if d.Instruments.Timing == nil {
		op.Cost = uint8(d.count * InstructionCycles)
	}
	if len(d.ops) == d.start {
		op.Attr |= First
	}
	if d.request.Alone {
		op.Attr |= Alone
	}
	d.ops = append(d.ops, op)
}

// operate adds an operation on two values.
func (d *Decoder) operate(code Code, size uint8, dst Reg, a, b value) {
	d.emit(Op{Code: code, Size: size, D: dst, A: a.reg, ImmA: a.imm, B: b.reg, ImmB: b.imm, X: Zero})
}

// temp returns a cell that nothing else in this instruction uses.
func (d *Decoder) temp() Reg { return d.temps(1) }

// temps returns the first of n such cells in a row.
func (d *Decoder) temps(n uint8) Reg {
	d.unused += Reg(n)
	return d.unused - Reg(n)
}

// set copies a value to a cell.
func (d *Decoder) set(dst Reg, v value) {
	if v != cell(dst) {
		d.emit(at(v).in(Op{Code: Lea, D: dst}))
	}
}

// copied returns a new cell that holds v.
func (d *Decoder) copied(v value) value {
	t := d.temp()
	d.set(t, v)
	return cell(t)
}

// inCell returns a cell that holds v, which may be one that already does.
func (d *Decoder) inCell(v value) Reg {
	if v.imm != 0 {
		v = d.copied(v)
	}
	return v.reg
}

// effective returns an address as a value.
func (d *Decoder) effective(a address) value {
	if a.index == Zero {
		return a.base
	}
	t := d.temp()
	d.emit(a.in(Op{Code: Lea, D: t}))
	return cell(t)
}

// sum returns a + b.
func (d *Decoder) sum(a, b value) value {
	if a.isConstant() {
		return b.plus(a.imm)
	}
	return d.effective(address{a.plus(b.imm), b.reg, 0})
}

// Calculate returns the result of a longword operation that depends only on a and b.
func Calculate(code Code, a, b uint32) uint32 {
	switch code {
	case Minus:
		return a - b
	case Times:
		return a * b
	case TimesHi:
		return uint32(int64(int32(a)) * int64(int32(b)) >> 32)
	case And:
		return a & b
	case Or:
		return a | b
	case Xor:
		return a ^ b
	case Left:
		return a << (b & 31)
	case Right:
		return a >> (b & 31)
	case RightS:
		return uint32(int32(a) >> (b & 31))
	case Rotate:
		return bits.RotateLeft32(a, int(b))
	case Below:
		return uint32(Bit(a < b))
	}
	return uint32(bits.TrailingZeros32(a))
}

// calc returns the result of an operation that Calculate knows. It folds constants.
func (d *Decoder) calc(code Code, a, b value) value {
	if a.isConstant() && b.isConstant() {
		return constant(Calculate(code, a.imm, b.imm))
	}
	if a.isConstant() && code.Is(commutes) {
		a, b = b, a
	}
	switch {
	case code == Minus && b.isConstant():
		return a.plus(-b.imm)
	case code == And && b == constant(0):
		return b
	case code == And && b == constant(^uint32(0)), code.Is(zeroIsIdentity) && b == constant(0):
		return a
	}
	t := d.temp()
	d.operate(code, 4, t, a, b)
	return cell(t)
}

func (d *Decoder) not(v value) value { return d.calc(Xor, v, constant(^uint32(0))) }

func (d *Decoder) bits(v value, mask uint32) value { return d.calc(And, v, constant(mask)) }

// last returns the operation that has just put v in a temporary, or nil.
func (d *Decoder) last(v value) *Op {
	n := len(d.ops)
	for n > d.start && d.ops[n-1].Code == Step {
		n--
	}
	if n > d.start && v.reg >= T0 && v == cell(d.ops[n-1].D) {
		return &d.ops[n-1]
	}
	return nil
}

// extend sign-extends the low size bytes of v.
func (d *Decoder) extend(v value, size uint8) value {
	switch op := d.last(v); {
	case size == 4:
		return v
	case v.isConstant():
		return constant(uint32(Signed(v.imm, size)))
	case op != nil && op.Code == Load && op.Size == size && !op.Noted(InLongword):
		op.Code = LoadSigned
		return v
	}
	t := d.temp()
	d.operate(Extend, size, t, v, constant(0))
	return cell(t)
}

// reference adds a memory operation, after telling the timing model of it.
func (d *Decoder) reference(op Op, a address) {
	d.observe(a, uint32(op.Size), op.Code == Store, 1)
	d.emit(a.in(op))
}

// load reads up to eight bytes into new cells, with Load or LoadModify.
func (d *Decoder) load(code Code, a address, size uint8) value {
	var t Reg
	if size == 8 {
		t = d.temps(2)
	} else {
		t = d.temp()
	}
	d.reference(Op{Code: code, D: t, Size: size}, a)
	return cell(t)
}

// store writes up to eight bytes.
func (d *Decoder) store(a address, size uint8, v value, attr Attr) {
	d.reference(Op{Code: Store, Size: size, A: v.reg, ImmA: v.imm, Attr: attr}, a)
}

// probe checks that size bytes may be written.
func (d *Decoder) probe(a address, size uint32) { d.emit(a.in(Op{Code: ProbeWrite, ImmA: size})) }

// span adds a ProbeRead or a ProbeWrite of size bytes. The next operations, as many as moves, must
// load or store its longwords in order, so that an engine can do them all at once.
func (d *Decoder) span(code Code, a address, size uint32, moves int) {
	if d.Instruments.Timing != nil {
		d.observe(a, size, code == ProbeWrite, d.cost().Each)
	}
	d.emit(a.in(Op{Code: code, ImmA: size, D: Reg(moves)}))
}

// storeAll writes longwords upward from a: all of them, or none.
func (d *Decoder) storeAll(a address, values []value) {
	d.span(ProbeWrite, a, uint32(4*len(values)), len(values))
	for i, v := range values {
		d.emit(a.plus(uint32(4 * i)).in(Op{Code: Store, Size: 4, A: v.reg, ImmA: v.imm, Attr: Checked}))
	}
}

// loadAll reads longwords upward from a, which must not depend on any of the cells. It also checks
// that the given number of bytes after them can be read.
func (d *Decoder) loadAll(a address, cells []Reg, more uint32) {
	d.span(ProbeRead, a, uint32(4*len(cells)), len(cells))
	d.ops[len(d.ops)-1].ImmA += more
	for i, r := range cells {
		d.emit(a.plus(uint32(4 * i)).in(Op{Code: Load, D: r, Size: 4, Attr: Checked}))
	}
}

// guard goes to a variant unless v&mask compares with want as cond says.
func (d *Decoder) guard(v value, mask uint32, cond Cond, want uint32) {
	op := Op{Code: Guard, A: d.inCell(v), ImmA: mask, ImmB: want, Cond: cond}
	if d.count == 1 {
		op.aux = d.request.Depth
	}
	d.emit(op)
	d.guards++
}

// seen returns what the next guard saw when this instruction last ran.
func (d *Decoder) seen() (uint32, bool) {
	if d.count == 1 && d.guards < len(d.request.Seen) {
		return d.request.Seen[d.guards], true
	}
	return 0, false
}

// guardValue returns the value that v&mask had when the instruction last ran, or else a guess, and
// adds a guard for it. The rest of the flow may treat it as a constant.
func (d *Decoder) guardValue(v value, mask, guess uint32) uint32 {
	if v.isConstant() {
		return v.imm & mask
	}
	if seen, ok := d.seen(); ok {
		guess = seen
	}
	d.guard(v, mask, Eql, guess&mask)
	return guess & mask
}

// guardTest is guardValue for a comparison. It reports whether v&mask and limit satisfy cond, and
// its first guess is that they do not.
func (d *Decoder) guardTest(v value, mask uint32, cond Cond, limit uint32) bool {
	if v.isConstant() {
		return cond.Holds(Comparison(v.imm&mask, limit))
	}
	seen, ok := d.seen()
	holds := ok && cond.Holds(Comparison(seen&mask, limit))
	if !holds {
		cond = cond.Not()
	}
	d.guard(v, mask, cond, limit)
	return holds
}

// end adds the operation with which control leaves the block for good.
func (d *Decoder) end(op Op) {
	d.emit(op)
	d.ended = true
}

func (d *Decoder) fault(vector sbi.Vector) { d.end(Op{Code: Fault, A: Zero, ImmB: uint32(vector)}) }

func (d *Decoder) trap(code Arithmetic) { d.end(Op{Code: Trap, ImmB: uint32(code)}) }

// checkOverflow follows an instruction that traps on overflow when IV is set.
func (d *Decoder) checkOverflow() {
	if d.request.PSL&isa.PSLIV != 0 {
		d.emit(Op{Code: TrapOnV})
	}
}

// jump goes to target, with the PSW as it was.
func (d *Decoder) jump(target value, attr Attr) { d.jumpWith(target, d.request.PSL, attr) }

// jumpWith goes to target, where the PSW will be that of psl.
func (d *Decoder) jumpWith(target value, psl isa.PSL, attr Attr) {
	if target.isConstant() && !d.inPage(target.imm) {
		attr |= Event
	}
	op := Op{Code: Dispatch, B: target.reg, ImmB: target.imm, ImmA: uint32(KeyOf(psl)), Attr: attr}
	switch {
	case d.request.Alone || psl&isa.PSLT != 0:
		op.Code, op.ImmA = Leave, 0
	case target.isConstant() && d.inPage(target.imm) && KeyOf(psl) == KeyOf(d.request.PSL):
		op.Code = Jump
	}
	d.end(op)
}

// branch adds a conditional branch. A backward one is an event point, since every loop has one. So
// is one that leaves the page, or long straight code could hold off interrupts.
func (d *Decoder) branch(op Op, target uint32) {
	op.ImmB = target
	if target <= d.pc || !d.inPage(target) {
		op.Attr |= Event
	}
	d.emit(op)
}

// goTo is an unconditional branch. Decoding follows a forward one.
func (d *Decoder) goTo(target uint32) {
	if target <= d.pc {
		d.jump(constant(target), Event)
	}
	d.follow = target
}
