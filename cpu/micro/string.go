package micro

import "github.com/vax11/vax11/cpu/isa"

// Fast paths for the string instructions that the C library and the kernel use most, on short
// strings. Other cases go to the instruction's routine, as do all cases while time is modelled.
func init() {
	define(fastPath(movc3), isa.MOVC3)
	define(fastPath(movc5), isa.MOVC5)
	define(fastPath(locc), isa.LOCC, isa.SKPC)
	define(fastPath(cmpc3), isa.CMPC3)
	define(fastPath(probe), isa.PROBER, isa.PROBEW)
}

// fastPath makes a flow that calls the instruction's routine whenever try returns false.
func fastPath(try func(*Decoder) bool) flow {
	return func(d *Decoder) {
		if d.Instruments.Timing != nil || !try(d) {
			d.routine()
		}
	}
}

// attempt adds an Attempt and a guard that it succeeded. It returns false, and adds nothing, in the
// variant that runs after that guard has failed.
func (d *Decoder) attempt(op Op, a, b, n value) (value, bool) {
	// The variant must not try again. The second try might succeed, and then its guard would fail after
	// the work had been done.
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

// setResults puts values in the registers from R0. The values may depend on those registers.
func (d *Decoder) setResults(results ...value) {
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
	d.setResults(zero, d.sum(from, n), zero, d.sum(to, n), zero, zero)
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
	d.setResults(zero, from, zero, d.sum(to, n), zero, zero)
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
		d.setResults(d.calc(Minus, n, passed), d.sum(at, passed))
		d.operate(Compare, 4, Sink, cell(0), constant(0))
	}
	return easy
}

func cmpc3(d *Decoder) bool {
	n, a, b := d.unsigned(&d.operands[0]), d.effective(d.operands[1].addr), d.effective(d.operands[2].addr)
	passed, easy := d.attempt(Op{Code: Differ}, a, b, n)
	if easy {
		left, bytes := d.calc(Minus, n, passed), cell(passed.reg+1)
		d.setResults(left, d.sum(a, passed), left, d.sum(b, passed))
		d.operate(Compare, 1, Sink, bytes, d.calc(Right, bytes, constant(8)))
	}
	return easy
}

// probe handles a PROBE of user mode's access that succeeds.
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
