package amd64

import (
	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/cpu/micro"
	"github.com/vax11/vax11/cpu/native/backend"
)

// Most condition codes are the outcome of comparing two values that are still
// in registers. The compiler remembers which, and emits nothing: a branch makes
// the comparison itself, and a site tells Go how to. Codes are written only when
// control leaves the block, or one of those registers is about to change.
type flags struct {
	nz, c backend.Comparison // what the codes follow from, if that is known
	lazy  backend.LazyFlags  // and what of it has not been written
	v     knowledge          // of the V field as written
}

type knowledge uint8

const (
	unknown knowledge = iota
	noAlsoN
	zero
)

func versusZero(v backend.Value, size uint8) backend.Comparison {
	return backend.Comparison{Left: v, Right: constant(0), Size: size}
}

var carryClear = versusZero(constant(0), 4)

// live reports whether anything will see a group of codes that the operation sets.
func (c *Compiler) live(group micro.Attr) bool { return c.op.Attr&group == 0 }

// forget drops codes that nothing can see any more.
func (c *Compiler) forget(groups micro.Attr) {
	f := &c.flags
	if groups&micro.DeadNZV != 0 {
		f.nz, f.lazy.NZ, f.lazy.ClearV = backend.Comparison{}, backend.Comparison{}, false
	}
	if groups&micro.DeadC != 0 {
		f.c, f.lazy.C = backend.Comparison{}, backend.Comparison{}
	}
}

// setNZ says what N and Z follow from, and clears V.
func (c *Compiler) setNZ(from backend.Comparison) {
	if c.live(micro.DeadNZV) {
		c.flags.nz, c.flags.lazy.NZ, c.flags.lazy.ClearV = from, from, c.flags.v != zero
	}
}

// setC says what C follows from.
func (c *Compiler) setC(from backend.Comparison) {
	if from.Right == constant(0) {
		from = carryClear
	}
	if c.live(micro.DeadC) {
		c.flags.c, c.flags.lazy.C = from, from
	}
}

// setResult takes V from a condition of the host's, and N and Z from the result,
// which is in D or, if there is no D, in rax.
func (c *Compiler) setResult(v condition, size uint8) {
	if !c.live(micro.DeadNZV) {
		return
	}
	c.set(v, vField)
	c.flags.v = noAlsoN
	if c.op.D != micro.Sink {
		c.flags.nz = versusZero(cell(c.op.D), size)
		c.flags.lazy.NZ = c.flags.nz
		return
	}
	c.widen(true, size, rax, r(rax))
	c.mov(8, leftField, r(rax))
}

// saveFlagsFrom writes the codes that depend on a cell, if they will be seen.
func (c *Compiler) saveFlagsFrom(cell micro.Reg) {
	f := &c.flags
	if !f.nz.Uses(cell) && !f.c.Uses(cell) {
		return
	}
	var groups micro.Attr
	if f.nz.Uses(cell) {
		groups |= micro.DeadNZV
	}
	if f.c.Uses(cell) {
		groups |= micro.DeadC
	}
	c.materialize(groups &^ micro.IgnoresFlags(c.op.Next()))
	c.forget(groups)
}

// materialize writes groups of codes that are still lazy. It may use rax, and reports
// whether it left the host's flags as C's comparison sets them.
func (c *Compiler) materialize(groups micro.Attr) (compared bool) {
	lazy := c.flags.lazy
	if groups&micro.DeadNZV == 0 {
		lazy.NZ, lazy.ClearV = backend.Comparison{}, false
	} else {
		c.flags.lazy.NZ, c.flags.lazy.ClearV = backend.Comparison{}, false
	}
	if groups&micro.DeadC == 0 {
		lazy.C = backend.Comparison{}
	} else {
		c.flags.lazy.C = backend.Comparison{}
	}
	if lazy.ClearV {
		c.flags.v = zero
	}
	// V and C follow Right in memory, so a wide store can clear them too.
	both := lazy.ClearV && lazy.C.Size != 0
	switch nz, right := lazy.NZ, micro.Signed(lazy.NZ.Right.Imm, lazy.NZ.Size); {
	case nz.Size == 0:
	case nz.Right.Reg == micro.Zero && right >= 0 && both:
		c.mov(4, leftField, c.extended(nz.Left, nz.Size))
		c.mov(8, rightField, imm(uint32(right)))
		lazy.ClearV = false
	case nz.Right == constant(0) && (nz.Left.Reg != micro.Zero || micro.Signed(nz.Left.Imm, nz.Size) >= 0):
		c.mov(8, leftField, c.extended(nz.Left, nz.Size))
	default:
		c.mov(4, leftField, c.extended(nz.Left, nz.Size))
		c.mov(4, rightField, c.extended(nz.Right, nz.Size))
	}
	if lazy.ClearV && both {
		c.mov(4, vField, imm(0))
	} else if lazy.ClearV {
		c.mov(1, vField, imm(0))
	}
	switch {
	case lazy.C == carryClear && !both:
		c.mov(1, cField, imm(0))
	case lazy.C != carryClear && lazy.C.Size != 0:
		c.compare(lazy.C)
		c.set(below, cField)
		return true
	}
	return false
}

// extended returns the low bytes of a value, sign-extended to a longword, as a
// constant or in a register whose high half is zero.
func (c *Compiler) extended(v backend.Value, size uint8) operand {
	switch {
	case v.Reg == micro.Zero:
		return imm(uint32(micro.Signed(v.Imm, size)))
	case size == 4:
		return r(c.register(v, rax))
	}
	c.widen(true, size, rax, c.operand(v, rax))
	return r(rax)
}

// compare sets the host's flags. It may use rax, and saves rcx if it needs that.
func (c *Compiler) compare(x backend.Comparison) {
	left := c.stowed(x.Left, rax)
	switch right := cells[x.Right.Reg]; {
	case x.Right == constant(0) && left.kind == inRegister:
		c.test(x.Size, left, left)
	case right.kind == immediate:
		c.alu(cmp, x.Size, left, imm(x.Right.Imm))
	case x.Right.Imm == 0 && (left.kind == inRegister || right.kind == inRegister):
		c.alu(cmp, x.Size, left, right)
	case !left.is(rax):
		c.alu(cmp, x.Size, left, r(c.load(rax, x.Right)))
	default:
		checked := c.checked
		c.push(rcx)
		c.alu(cmp, x.Size, left, r(c.load(rcx, x.Right)))
		c.pop(rcx)
		c.checked = checked
	}
}

// conditions holds the host's condition, after a comparison, for each of the VAX's.
var conditions = [...]condition{
	micro.Eql: equal, micro.Neq: notEqual, micro.Lss: less, micro.Geq: greaterOrEqual,
	micro.Leq: lessOrEqual, micro.Gtr: greater, micro.Lssu: below, micro.Gequ: aboveOrEqual,
	micro.Lequ: belowOrEqual, micro.Gtru: above,
}

// deciding returns the comparison that decides a condition, if one is known.
func (f *flags) deciding(cond micro.Cond) backend.Comparison {
	switch {
	case cond == micro.Lssu || cond == micro.Gequ:
		return f.c
	case cond == micro.Overflow || cond == micro.NoOverflow:
	case cond != micro.Lequ && cond != micro.Gtru, f.c == f.nz, f.c == carryClear && f.nz.Right == constant(0):
		return f.nz
	}
	return backend.Comparison{}
}

// testWritten tests a condition on codes that have all been written.
func (c *Compiler) testWritten(cond micro.Cond) condition {
	switch either := cond &^ 1; {
	case either == micro.Eql, either == micro.Leq, either == micro.Lss && c.flags.v != unknown:
		c.mov(4, r(rax), leftField)
		c.alu(cmp, 4, r(rax), rightField)
		return conditions[cond]
	case either == micro.Overflow:
		c.test(1, vField, imm(1))
		return notEqual ^ condition(cond&1)
	}
	var truth uint32
	for codes := range isa.PSL(16) {
		truth |= uint32(micro.Bit(cond.Holds(codes))) << codes
	}
	c.call(c.stubs.codes)
	c.bt(r(c.load(rcx, constant(truth))), rax)
	return below
}

func (c *Compiler) setCodes() {
	if c.op.A != micro.Zero {
		c.load(rax, c.a())
		c.scratch(rcx)
		c.call(c.stubs.setCodes)
		c.flags.v = unknown
		return
	}
	var f micro.Flags
	f.Set(isa.PSL(c.op.ImmA))
	c.setNZ(versusZero(constant(uint32(f.Left)), 4))
	c.setC(backend.Comparison{Left: constant(0), Right: constant(uint32(f.C)), Size: 4})
	if f.V != 0 {
		c.mov(1, vField, imm(uint32(f.V)))
		c.flags.lazy.ClearV, c.flags.v = false, unknown
		c.materialize(micro.DeadNZV)
		c.forget(micro.DeadNZV)
	}
}
