// Package lower turns regions of micro-operations into host code, for any host. It writes each
// operation in terms of package ssa, and the stubs that all regions share in terms of package backend.
//
// Between regions the busiest cells are in host registers, which are their homes. The other cells
// and the condition codes are in the state. Within a region they are wherever suits it, and each
// exit records where that is.
//
// Generated code reaches guest memory only through the soft TLB, at an offset that it has checked
// to lie in the page, so no guest can make it touch anything else. Whatever is rare or hard is
// an exit, from which Go takes over.
package lower

import (
	"unsafe"

	"github.com/vax11/vax11/cpu/micro"
	"github.com/vax11/vax11/cpu/native/backend"
	"github.com/vax11/vax11/cpu/native/hostcode"
	"github.com/vax11/vax11/cpu/native/region"
	"github.com/vax11/vax11/cpu/native/ssa"
)

// Engine deals with the exits that generated code takes.
type Engine interface {
	// Answer returns the code to go on with, or zero for none.
	Answer(*Exit) backend.Offset
}

// Compiler owns generated code, and runs it.
type Compiler struct {
	host  *backend.Host
	s     *micro.State
	code  region.Code
	space space
	// What seldom runs is written apart, so that it does not thin out the host's instruction cache.
	hot, cold backend.Assembler
	stubs     stubs

	homes    []micro.Reg
	homeOf   [256]backend.Reg
	pc, name backend.Reg // these hold the target of a jump that is found at run time

	// calls holds the return addresses of the guest's calls, so that the host can predict its returns.
	calls []uint64

	engine Engine
	held   []held
	places []ssa.Place // working space

	generator ssa.Generator
	lowering
}

// callDepth is the room in calls for one budget's worth, and for the stubs that the last may call.
const callDepth = micro.MaxBudget/micro.InstructionCycles + 64

// New returns a compiler for one processor's code, which has size bytes of room.
func New(host *backend.Host, system hostcode.System, size int, s *micro.State, code region.Code, engine Engine) (*Compiler, error) {
	memory, err := hostcode.New(system, size+headroom)
	if err != nil {
		return nil, err
	}
	c := &Compiler{host: host, s: s, code: code, engine: engine, held: make([]held, 1), homes: homes[:host.Homes], calls: make([]uint64, callDepth+keptCalls)}
	c.space.init(memory)
	c.hot, c.cold = host.NewAssembler(&c.space.hot), host.NewAssembler(&c.space.cold)
	c.pc, c.name = host.Regs[host.Homes], host.Regs[host.Homes+1]
	for i := range c.homeOf {
		c.homeOf[i] = backend.NoReg
	}
	for i, cell := range c.homes {
		c.homeOf[cell] = host.Regs[i]
	}
	c.generator = ssa.Generator{Host: host, Asm: c.hot, Client: (*client)(c), Slots: c.scratch(firstSlot)}
	c.emitStubs()

	top := &c.calls[len(c.calls)-1]
	*top = memory.Address(c.stubs.unmatched)
	s.Scratch[stackTop], s.Scratch[codeBase] = uint64(uintptr(unsafe.Pointer(top))), memory.Address(0)
	s.Scratch[stackNow] = s.Scratch[stackTop]
	memory.Connect(c.stubs.enter, unsafe.Pointer(s), (*client)(c))
	return c, nil
}

// Close frees the code.
func (c *Compiler) Close() { c.space.memory.Close() }

// keptCalls is how many return addresses may be left from earlier runs.
const keptCalls = 1024

// Run runs code, and whatever the answers to its exits lead to.
func (c *Compiler) Run(code backend.Offset) { c.space.memory.Run(code) }

// Left is told that code has taken an exit. It makes the state what it would be had the portable
// engine got there.
func (cl *client) Left() backend.Offset {
	c := (*Compiler)(cl)
	if scratch := &c.s.Scratch; scratch[stackTop]-scratch[stackNow] > 8*keptCalls {
		scratch[stackNow] = scratch[stackTop]
	}
	e := c.exitAt(backend.Offset(c.s.Exit))
	if e.kept != 0 || e.nzv.code != written || e.c.code != written {
		c.restore(e)
	}
	return c.engine.Answer(e)
}

// Compile compiles a path that starts with everything at home, and returns its code. Open is the
// calls that earlier regions followed, and that have not returned.
func (c *Compiler) Compile(path []region.Leg, open *region.Call, head *region.Block) backend.Offset {
	c.space.align()
	code := c.space.hot.At
	if head != nil {
		head.SetCode(code)
	}
	c.begin(Exit{})
	if head == nil {
		c.takeOverTemps(path[0].From)
	}
	c.follow(path, open, false)
	return code
}

// takeOverTemps is for a path that starts in mid-instruction, with that instruction's temporaries in
// the state. Otherwise they would be taken to be unset, and writing a byte of one would lose the rest.
func (c *Compiler) takeOverTemps(from *micro.Op) {
	for op := range from.Earlier() {
		if isTemp(op.D) {
			c.set(op.D, c.get(op.D))
		}
	}
}

// Extend compiles a path that starts at an exit, with things where that leaves them.
func (c *Compiler) Extend(path []region.Leg, from *Exit) backend.Offset {
	code := c.space.hot.At
	c.begin(*from)
	c.inherit(from)
	c.follow(path, c.held[from.held].open, from.Kind == Taken)
	return code
}

// flush writes the function that has been built, and leaves room for what may end it.
func (c *Compiler) flush() (loop backend.Offset) {
	c.space.reserve(len(c.f.Insts)*bytesPerInst+bytesPerEnd, c.f.Exits()*bytesPerExit+c.f.Kept()*2*packedSize+bytesPerEnd)
	return c.generator.Generate(&c.f, &c.space.hot.At)
}

// More than any host needs for an instruction with its spills, an exit, and the end of a function.
const (
	bytesPerInst = 96
	bytesPerExit = 192
	bytesPerEnd  = 2048
)
