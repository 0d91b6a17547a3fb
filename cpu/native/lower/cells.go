package lower

import (
	"slices"

	"github.com/vax11/vax11/cpu/micro"
	"github.com/vax11/vax11/cpu/native/backend"
	"github.com/vax11/vax11/cpu/native/region"
	"github.com/vax11/vax11/cpu/native/ssa"
)

// lowering is what is known so far along the path that is being compiled.
type lowering struct {
	f       ssa.Func
	pending []pending // by the function's own numbers
	customs []custom
	care    care
	origin  Exit // that the function starts from, if any

	block    *region.Block
	op       *micro.Op
	openCall *region.Call
	pages    []*micro.Page // that are known to be mapped

	// A cell that has no home is written to the state when its instruction ends.
	cells     [256]ssa.Value
	unwritten []micro.Reg
	temps     []micro.Reg         // that this instruction has set
	loaded    [micro.T0]ssa.Value // what each cell was on the way in, if that has been read
	nzv, c    codes

	// first starts this instruction. It is nil once that has done something that cannot be undone.
	first *micro.Op
	start point

	windows []window
	known   []contents
	stored  bool // to guest memory
	numbers []number
}

// point is as much of the guest's state as is not in memory between two instructions.
type point struct {
	homes  [len(homes)]ssa.Value
	nzv, c codes
}

// begin starts a function, with everything at home.
func (c *Compiler) begin(origin Exit) {
	c.f.Reset()
	c.pending, c.customs, c.pages, c.windows = c.pending[:0], c.customs[:0], c.pages[:0], c.windows[:0]
	c.known, c.numbers, c.unwritten, c.temps = c.known[:0], c.numbers[:0], c.unwritten[:0], c.temps[:0]
	c.origin, c.care, c.first, c.stored, c.nzv, c.c = origin, origin.care, nil, false, codes{}, codes{}
	clear(c.cells[:])
	clear(c.loaded[:])
	c.cells[micro.Zero] = ssa.Zero
	for _, cell := range c.homes {
		c.cells[cell] = c.f.Param(ssa.Place{At: ssa.Location(c.homeOf[cell])})
		c.loaded[cell] = c.cells[cell]
	}
}

func isTemp(cell micro.Reg) bool { return cell >= micro.T0 && cell < micro.Args }

func (c *Compiler) get(cell micro.Reg) ssa.Value {
	if c.cells[cell] == ssa.None {
		if c.cells[cell] = c.f.Load(ssa.None, cellOffset(cell), 4, false); cell < micro.T0 {
			c.loaded[cell] = c.cells[cell]
		}
	}
	return c.cells[cell]
}

func (c *Compiler) set(cell micro.Reg, v ssa.Value) {
	switch {
	case cell == micro.Sink:
		return
	case isTemp(cell):
		if !slices.Contains(c.temps, cell) {
			c.temps = append(c.temps, cell)
		}
	case c.homeOf[cell] == backend.NoReg && v != c.cells[cell] && !slices.Contains(c.unwritten, cell):
		c.unwritten = append(c.unwritten, cell)
	}
	c.cells[cell] = v
}

// merge sets the low bytes of a cell.
func (c *Compiler) merge(cell micro.Reg, size uint8, v ssa.Value) {
	if size < 4 && cell != micro.Sink && (c.cells[cell] != ssa.None || !isTemp(cell)) {
		v = c.f.Do(ssa.Insert8+ssa.Op(size-1), 4, c.get(cell), v)
	}
	c.set(cell, v)
}

func (c *Compiler) a() ssa.Value { return c.f.Plus(c.get(c.op.A), c.op.ImmA) }
func (c *Compiler) b() ssa.Value { return c.f.Plus(c.get(c.op.B), c.op.ImmB) }

// commit writes the cells that have no homes. The instruction can then no longer be started again.
func (c *Compiler) commit() {
	for _, cell := range c.unwritten {
		c.f.Store(ssa.None, cellOffset(cell), 4, c.cells[cell])
	}
	c.unwritten, c.first = c.unwritten[:0], nil
}

// endInstruction commits, and forgets the temporaries.
func (c *Compiler) endInstruction() {
	c.commit()
	for _, t := range c.temps {
		c.cells[t] = ssa.None
	}
	c.temps = c.temps[:0]
}

func (c *Compiler) point() point {
	p := point{nzv: c.nzv, c: c.c}
	for i, cell := range c.homes {
		p.homes[i] = c.cells[cell]
	}
	return p
}

// charge takes cycles from the budget.
func (c *Compiler) charge(cycles int32) { c.cells[budget] = c.f.Plus(c.cells[budget], uint32(-cycles)) }

// spent returns the test that the budget does not last beyond the operation's instruction.
func (c *Compiler) spent() ssa.Test {
	base, plus := c.f.Split(c.cells[budget])
	return ssa.Longs(micro.Leq, base, c.f.Long(uint32(c.op.Cost)-plus))
}

// masked returns the test of v & mask against zero.
func (c *Compiler) masked(cond micro.Cond, v ssa.Value, mask uint32) ssa.Test {
	if mask == ^uint32(0) {
		return ssa.Longs(cond, v, ssa.Zero)
	}
	if base, plus := c.f.Split(v); base != ssa.None && mask&(mask+1) == 0 && plus&mask == 0 {
		v = base // so that a stack pointer's alignment is tested only once
	}
	return ssa.Bits(cond, v, c.f.Long(mask))
}
