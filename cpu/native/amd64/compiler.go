// Package amd64 compiles micro-operations to x86-64. It is all of the native
// engine that depends on the host.
//
// Generated code keeps the busiest cells of the register file in host
// registers, and reaches everything else in the machine's state through rbp.
// rax and rcx are scratch. It reaches guest memory only through the soft TLB,
// at an offset that it has checked to lie in the page, so no guest can make it
// touch anything else. It never calls Go: whatever is rare or hard is a site,
// at which it saves its registers and returns.
package amd64

import (
	"unsafe"

	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/cpu/micro"
	"github.com/vax11/vax11/cpu/native/backend"
)

// The code is in two parts, so that what seldom runs does not thin out what does.
const (
	hotSize  = 24 << 20
	coldSize = 24 << 20
	// headroom is more than any one block needs in either.
	headroom = 512 << 10
)

// Compiler owns generated code.
type Compiler struct {
	assembler
	other   uint32 // where the part that is not being written has got to
	linker  backend.Linker
	stubs   stubs
	memory  memoryStubs
	strings stringStubs
	floats  floatStubs
	start   [2]uint32 // of each part, after the stubs

	// The block being compiled.
	ops    []micro.Op
	op     *micro.Op
	mode   isa.AccessMode
	key    micro.Key
	self   backend.Offset
	looped bool
	progress
}

// progress is what is known at a point in a block.
type progress struct {
	flags   flags
	charged uint8 // cycles taken from the budget
	checked checkedRange
}

// Available returns nil if this host can run compiled code, or else the reason why not.
func Available() error {
	code, err := allocate(1)
	if err == nil {
		release(code)
	}
	return err
}

// New returns a compiler, or an error if the host cannot run what it would make.
func New(linker backend.Linker) (*Compiler, error) {
	code, err := allocate(hotSize + coldSize)
	if err != nil {
		return nil, err
	}
	PreferHugePages(code)
	c := &Compiler{assembler: assembler{code: code}, other: hotSize, linker: linker}
	c.emitStubs()
	c.emitMemoryStubs()
	c.emitStringStubs()
	c.emitFloatStubs()
	c.start = [2]uint32{c.at, c.other}
	return c, nil
}

// Close frees the code.
func (c *Compiler) Close() { release(c.code) }

// Reset forgets all blocks.
func (c *Compiler) Reset() { c.at, c.other = c.start[0], c.start[1] }

// Full reports whether there may be no room for another block.
func (c *Compiler) Full() bool {
	return c.at > hotSize-headroom || c.other > hotSize+coldSize-headroom
}

// Link aims a jump, which an Unlinked site or a Landing gave, at a block.
func (c *Compiler) Link(jump, block backend.Offset) { c.aim(jump, block+origin) }

// Run runs code until it comes to a site.
func (c *Compiler) Run(s *micro.State, code backend.Offset) {
	enter(&c.code[c.stubs.enter], unsafe.Add(unsafe.Pointer(s), bias), &c.code[code+origin])
}

// cold emits code in the other part, and returns where it starts.
func (c *Compiler) cold(emit func()) uint32 {
	if c.at >= hotSize {
		// It is wanted from cold code, so it goes in line with a jump around it.
		over := c.jump(always, 0)
		defer c.land(over)
	} else {
		c.at, c.other = c.other, c.at
		defer func() { c.at, c.other = c.other, c.at }()
	}
	at, before := c.at, c.progress
	emit()
	c.progress = before
	return at
}

// Compile compiles a block that runs with a mode and a key, and returns its code.
// If landing is set, the block goes right after the call stub that was just made.
func (c *Compiler) Compile(ops []micro.Op, mode isa.AccessMode, key micro.Key, landing bool) backend.Offset {
	if !landing {
		c.at = (c.at+origin+15)&^15 - origin
		c.prefix()
	}
	c.ops, c.mode, c.key, c.self, c.progress = ops, mode, key, c.at-origin, progress{}
	c.looped = false
	c.lowerAll(1, len(ops))
	return c.self
}

// lowerAll compiles operations of the block, until one that does not go on.
func (c *Compiler) lowerAll(from, to int) {
	for i := from; i < to; i++ {
		c.op = &c.ops[i]
		switch code := c.op.Code; {
		case code.Is(micro.Memory):
			i += c.reference(i)
		case code.Is(micro.Attempt):
			c.attempt(i)
		case code.Is(micro.Float):
			c.floating(i)
		case code.Is(micro.Conditional):
			c.branch(i)
		case code.Is(micro.Control):
			c.control()
		case code.Sets() != 0:
			c.arithmetic()
		default:
			c.plain()
		}
	}
}

// siteSize is the length of a site's code.
const siteSize = 10

// site emits a return to Go, at which the state is as it is now.
func (c *Compiler) site(reason backend.Reason, at uint32) {
	n := c.linker.AddSite(backend.Site{Op: c.op, Flags: c.flags.lazy, At: at, Charged: c.charged, Reason: reason})
	c.mov(4, r(rax), imm(n))
	c.jump(always, c.stubs.exit)
}

// giveUp hands the operation to the portable engine if a condition holds.
func (c *Compiler) giveUp(when condition) {
	c.jump(when, c.cold(func() { c.site(backend.Interpret, 0) }))
}

func (c *Compiler) a() backend.Value { return backend.Value{Reg: c.op.A, Imm: c.op.ImmA} }
func (c *Compiler) b() backend.Value { return backend.Value{Reg: c.op.B, Imm: c.op.ImmB} }

func cell(x micro.Reg) backend.Value  { return backend.Value{Reg: x} }
func constant(n uint32) backend.Value { return backend.Value{Reg: micro.Zero, Imm: n} }

// scratch returns rax or rcx, for the caller to overwrite.
func (c *Compiler) scratch(x reg) reg {
	if x == rcx {
		c.checked = checkedRange{}
	}
	return x
}

// load puts a value in a host register, and changes no flag.
func (c *Compiler) load(dst reg, v backend.Value) reg {
	switch src := cells[v.Reg]; {
	case src.kind == immediate:
		c.mov(4, r(c.scratch(dst)), imm(v.Imm))
	case src.kind == inRegister && v.Imm != 0:
		c.lea(4, c.scratch(dst), mem(src.base, int32(v.Imm)))
	default:
		c.mov(4, r(c.scratch(dst)), src)
		if v.Imm != 0 {
			c.lea(4, dst, mem(dst, int32(v.Imm)))
		}
	}
	return dst
}

// operand returns a value as an operand, by way of a spare register if it must.
func (c *Compiler) operand(v backend.Value, spare reg) operand {
	switch {
	case v.Reg == micro.Zero:
		return imm(v.Imm)
	case v.Imm == 0:
		return cells[v.Reg]
	}
	return r(c.load(spare, v))
}

// stowed is operand for where a constant will not do.
func (c *Compiler) stowed(v backend.Value, spare reg) operand {
	if v.Reg == micro.Zero {
		return r(c.load(spare, v))
	}
	return c.operand(v, spare)
}

// register is operand for where only a register will do.
func (c *Compiler) register(v backend.Value, spare reg) reg {
	if o := cells[v.Reg]; o.kind == inRegister && v.Imm == 0 {
		return o.base
	}
	return c.load(spare, v)
}

// copy moves the low bytes of a value to an operand, by way of rax if it must.
func (c *Compiler) copy(size uint8, dst operand, v backend.Value) {
	switch src := cells[v.Reg]; {
	case dst.kind == inRegister && size == 4:
		c.load(dst.base, v)
	case dst.kind == inMemory && src.kind == inMemory:
		c.mov(size, dst, r(c.load(rax, v)))
	default:
		c.mov(size, dst, c.operand(v, rax))
	}
}

// target returns the register in which to form a longword for a cell.
func target(cell micro.Reg) reg {
	if cells[cell].kind == inRegister {
		return cells[cell].base
	}
	return rax
}

// result writes the low bytes of a register to D.
func (c *Compiler) result(size uint8, from reg) {
	if c.op.D != micro.Sink {
		c.mov(size, cells[c.op.D], r(from))
	}
}

// overwriting comes before a cell is written. It may use rax and the host's flags.
func (c *Compiler) overwriting(cell micro.Reg) {
	if c.checked.base == cell || c.checked.index == cell {
		c.checked = checkedRange{}
	}
	c.saveFlagsFrom(cell)
}
