package micro

import "github.com/vax11/vax11/cpu/isa"

// The easy cases of the instructions that the C library and the kernel run on
// short strings all day. Anything else is left to the instruction's routine,
// and so is everything while time is modelled.
func init() {
	define(shortcut(movc3), isa.MOVC3)
	define(shortcut(movc5), isa.MOVC5)
	define(shortcut(locc), isa.LOCC, isa.SKPC)
	define(shortcut(cmpc3), isa.CMPC3)
	define(shortcut(probe), isa.PROBER, isa.PROBEW)
}

// shortcut makes a flow of a function that may decline.
func shortcut(try func(*Decoder) bool) flow {
	return func(d *Decoder) {
		if d.Instruments.Timing != nil || !try(d) {
			d.routine()
		}
	}
}

// attempt is try, and reports whether the result is not Declined.
func (d *Decoder) attempt(op Op, a, b, n value) (value, bool) {
	// A variant must not try again: one engine may do what the other found hard,
	// and its guard would then fail after the work had been done.
	if seen, ok := d.seen(); ok && seen == Declined {
		return value{}, false
	}
	v := d.try(op, a, b, n)
	d.guard(v, Declined, Neq, Declined)
	return v, true
}

// try adds an operation on n bytes, and returns its result.
func (d *Decoder) try(op Op, a, b, n value) value {
	op.D, op.X = d.temps(2), d.inCell(n)
	op.A, op.ImmA, op.B, op.ImmB = a.reg, a.imm, b.reg, b.imm
	d.emit(op)
	return cell(op.D)
}

// leave puts results in the registers from R0, any of which they may be made from.
func (d *Decoder) leave(results ...value) {
	for i, v := range results {
		if v.reg < Reg(i) {
			results[i] = d.copied(v)
		}
	}
	for i, v := range results {
		d.set(Reg(i), v)
	}
}

func movc3(d *Decoder) bool {
	n, from, to := d.unsigned(&d.operands[0]), d.effective(d.operands[1].addr), d.effective(d.operands[2].addr)
	if _, easy := d.attempt(Op{Code: Copy}, from, to, n); !easy {
		return false
	}
	zero := constant(0)
	d.leave(zero, d.sum(from, n), zero, d.sum(to, n), zero, zero)
	d.setCodes(constant(uint32(isa.PSLZ)))
	return true
}

// movc5 deals with having no source, which is how memory is cleared.
func movc5(d *Decoder) bool {
	zero := constant(0)
	if d.operands[0].value != zero {
		return false
	}
	from, n, to := d.effective(d.operands[1].addr), d.unsigned(&d.operands[3]), d.effective(d.operands[4].addr)
	if _, easy := d.attempt(Op{Code: Fill}, d.operands[2].value, to, n); !easy {
		return false
	}
	d.operate(Compare, 2, Sink, zero, n)
	d.leave(zero, from, zero, d.sum(to, n), zero, zero)
	return true
}

func locc(d *Decoder) bool {
	n, at := d.unsigned(&d.operands[1]), d.effective(d.operands[2].addr)
	op := Op{Code: Find, Cond: Eql}
	if d.in.Info.Opcode == isa.SKPC {
		op.Cond = Neq
	}
	passed, easy := d.attempt(op, d.operands[0].value, at, n)
	if easy {
		d.leave(d.calc(Minus, n, passed), d.sum(at, passed))
		d.operate(Compare, 4, Sink, cell(0), constant(0))
	}
	return easy
}

func cmpc3(d *Decoder) bool {
	n, a, b := d.unsigned(&d.operands[0]), d.effective(d.operands[1].addr), d.effective(d.operands[2].addr)
	passed, easy := d.attempt(Op{Code: Differ}, a, b, n)
	if easy {
		left, bytes := d.calc(Minus, n, passed), cell(passed.reg+1)
		d.leave(left, d.sum(a, passed), left, d.sum(b, passed))
		d.operate(Compare, 1, Sink, bytes, d.calc(Right, bytes, constant(8)))
	}
	return easy
}

// probe deals with a kernel asking about the user's memory, and getting a yes.
func probe(d *Decoder) bool {
	if d.operands[0].value != constant(uint32(isa.User)) {
		return false
	}
	first := d.effective(d.operands[2].addr)
	last := d.sum(first, d.unsigned(&d.operands[1])).plus(^uint32(0))
	op := Op{Code: CheckAccess, aux: uint8(isa.User), Attr: writesIf(d.in.Info.Opcode == isa.PROBEW)}
	if _, easy := d.attempt(op, first, last, constant(0)); !easy {
		return false
	}
	d.operate(Move, 4, Sink, constant(1), constant(0))
	return true
}
