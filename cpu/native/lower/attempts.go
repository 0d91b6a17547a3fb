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
		c.set(op.D, f.LoadAt(f.Load(ssa.None, offset(&layout.RAM), 8, false), c.b(), 4, false))
		return
	case micro.StoreAs:
		c.storeAs()
		return
	case micro.Find, micro.Differ:
		if c.first != nil && c.care&(crossing|long) == 0 {
			c.scanShort()
			return
		}
		if stub = stubs.differ[mode]; op.Code == micro.Find {
			stub = stubs.search[mode][micro.Bit(op.Cond == micro.Neq)]
		}
	case micro.FlushPage:
		stub = stubs.flush
	case micro.CheckAccess:
		stub = stubs.allowed[op.Mode()][micro.Bit(op.Attr&micro.Writes != 0)]
	case micro.Copy:
		stub, c.known, c.stored = stubs.copy[mode], c.known[:0], true
	default:
		stub, c.known, c.stored = stubs.fill[mode], c.known[:0], true
	}
	both := c.custom(custom{stub: stub}, ssa.Inst{Size: 8, Args: [4]ssa.Value{c.a(), c.b(), c.get(op.X)}})
	if c.set(op.D, f.Truncate(both, 4)); op.Code == micro.Differ {
		c.set(op.D+1, f.High(both))
	}
}

// vectorSize is how many bytes the host compares at once.
const vectorSize = 16

// scanShort lowers a Find or a Differ that ends within one vector, as most do. Any other is left
// to a region that calls the stub.
func (c *Compiler) scanShort() {
	op, f, n := c.op, &c.f, c.get(c.op.X)
	a, b := c.a(), c.vectorAt(c.b())
	if op.Code == micro.Differ {
		a = c.vectorAt(a)
	}
	found := c.custom(custom{scan: op}, ssa.Inst{Size: 4, Args: [4]ssa.Value{a, b}})
	within := ssa.Longs(micro.Lssu, found, n)
	passed := f.Select(within, 4, found, n)
	c.rely(ssa.Longs(micro.Lssu, passed, f.Long(vectorSize)), long)
	if c.set(op.D, passed); op.Code == micro.Differ {
		c.set(op.D+1, f.Select(within, 4, f.Index(f.LoadAt(a, passed, 1, false), f.LoadAt(b, passed, 1, false), 8), ssa.Zero))
	}
}

// vectorAt returns where the host has a vector of guest memory.
func (c *Compiler) vectorAt(va ssa.Value) ssa.Value {
	base, from := c.f.Split(va)
	w := c.newWindow(span{anchor{base: base}, from, vectorSize}, reading, c.block.Mode, Before)
	w.closed = true
	return c.f.With(ssa.Add, 8, w.host, int64(from)-w.origin())
}

// emitScan finds the first byte of a vector that ends a Find or a Differ.
func (c *Compiler) emitScan(op *micro.Op, d backend.Reg, args *[4]backend.Operand) {
	if op.Code == micro.Differ {
		c.hot.LoadVector(backend.At(args[0].Base, 0))
	} else {
		c.hot.Move(4, c.host.Temp, args[0])
		c.hot.Spread(c.host.Temp)
	}
	c.hot.FirstByte(op.Code == micro.Find && op.Cond == micro.Eql, d, backend.At(args[1].Base, 0))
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
