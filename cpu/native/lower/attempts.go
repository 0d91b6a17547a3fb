package lower

import (
	"github.com/vax11/vax11/cpu/micro"
	"github.com/vax11/vax11/cpu/mmu"
	"github.com/vax11/vax11/cpu/native/backend"
	"github.com/vax11/vax11/cpu/native/ssa"
)

// attempt lowers a FlushPage, or an operation that has the property Attempt.
func (c *Compiler) attempt() {
	op, f, stubs, mode := c.op, &c.f, &c.stubs, c.block.Mode
	var stub backend.Offset
	switch op.Code {
	case micro.LoadPhysical:
		c.giveUp(ssa.Longs(micro.Gequ, f.With(ssa.Shr, 4, c.b(), mmu.PageShift), f.Long(uint32(len(c.s.Frames)))))
		c.set(op.D, f.Load(f.Do(ssa.Add, 8, f.Load(ssa.None, offset(&layout.RAM), 8, false), c.b()), 0, 4, false))
		return
	case micro.StoreAs:
		c.storeAs()
		return
	case micro.FlushPage:
		stub = stubs.flush
	case micro.CheckAccess:
		stub = stubs.allowed[op.Mode()][micro.Bit(op.Attr&micro.Writes != 0)]
	case micro.Copy:
		stub, c.known, c.stored = stubs.copy[mode], c.known[:0], true
	case micro.Fill:
		stub, c.known, c.stored = stubs.fill[mode], c.known[:0], true
	case micro.Find:
		stub = stubs.search[mode][micro.Bit(op.Cond == micro.Neq)]
	default:
		stub = stubs.differ[mode]
	}
	both := c.custom(custom{stub: stub}, ssa.Inst{Size: 8, Args: [4]ssa.Value{c.a(), c.b(), c.get(op.X)}})
	if c.set(op.D, f.Truncate(both, 4)); op.Code == micro.Differ {
		c.set(op.D+1, f.High(both))
	}
}

func (c *Compiler) storeAs() {
	op, f := c.op, &c.f
	size, _ := f.Constant(c.get(op.X)) // flows give it a constant
	base, from := f.Split(c.b())
	s := span{anchor{base: base}, from, uint32(size)}
	host := c.newWindow(s, writing, op.Mode(), Hard).host
	for i := range s.size / 4 {
		f.Store(host, int64(from+4*i), 4, c.get(micro.Reg(op.ImmA+i)))
	}
	c.wrote(s)
	c.set(op.D, f.Long(s.size))
}

// emitCall calls a stub that takes three arguments.
func (c *Compiler) emitCall(stub backend.Offset, d backend.Reg, args *[4]backend.Operand) {
	for i, arg := range args[:3] {
		c.hot.Store(4, c.scratch(arguments+i), arg)
	}
	c.hot.Call(stub)
	c.hot.Move(8, d, backend.R(c.host.Temp))
}
