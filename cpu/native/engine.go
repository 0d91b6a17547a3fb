// Package native is the engine that runs hot blocks as host code. It decides
// what to compile, joins the blocks up, and answers them when they return; a
// package for each host does the compiling.
package native

import (
	"math"
	"unsafe"

	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/cpu/micro"
	"github.com/vax11/vax11/cpu/mmu"
	"github.com/vax11/vax11/cpu/native/amd64"
	"github.com/vax11/vax11/cpu/native/backend"
)

// Hot is how many times a block is interpreted before it is compiled, which
// costs about as much as those runs did.
const Hot = 40

// A Helper does an operation that generated code cannot. It returns the next to
// run, wherever that is, or nil if the processor is to stop.
type Helper func(op *micro.Op) *micro.Op

// Block is decoded code that the engine may compile. It starts with Enter.
type Block struct {
	Ops  []micro.Op
	Page *micro.Page
	Mode isa.AccessMode
	Key  micro.Key
	// Listed says that it is the block in its page's table, and not a variant.
	Listed bool

	runs int
	code backend.Offset
}

// returnPoint is where a call returns to.
type returnPoint struct {
	page   *micro.Page
	offset uint32
}

// callStub is the host call shared by the guest calls that return to one place.
type callStub struct {
	code    backend.Offset
	landing backend.Offset
	jump    backend.Offset // the landing's, if it is not followed by its block
}

// Engine holds the code for one processor.
type Engine struct {
	s        *micro.State
	help     Helper
	compiler *amd64.Compiler
	hot      int

	blocks    []Block
	sites     []backend.Site
	callStubs map[returnPoint]callStub

	compiling *Block
	newStub   *uint32 // the return address of a callStub that it has just made
}

// Available returns nil if this host can run the engine, or else the reason why not.
func Available() error { return amd64.Available() }

// New returns an engine that compiles a block after some runs of it, or says
// why this host cannot have one.
func New(s *micro.State, help Helper, hot int) (*Engine, error) {
	e := &Engine{s: s, help: help, hot: hot, callStubs: map[returnPoint]callStub{}}
	var err error
	if e.compiler, err = amd64.New((*linker)(e)); err != nil {
		return nil, err
	}
	amd64.PreferHugePages(unsafe.Slice(s.RAM, len(s.Frames)*mmu.PageSize))
	e.sites = []backend.Site{
		backend.MissSite:  {Op: &micro.Op{Code: micro.Leave, B: micro.PC}, Reason: backend.Retry},
		backend.EventSite: {Op: &micro.Op{Code: micro.Leave, B: micro.PC, Attr: micro.Event}, Reason: backend.Retry},
	}
	return e, nil
}

// Close frees the code.
func (e *Engine) Close() { e.compiler.Close() }

// Reset forgets every block. Their pages must be forgotten too.
func (e *Engine) Reset() {
	e.compiler.Reset()
	clear(e.blocks)
	clear(e.sites[backend.SharedSites:])
	clear(e.callStubs)
	e.blocks, e.sites = e.blocks[:0], e.sites[:backend.SharedSites]
}

// Full reports whether nothing more can be compiled until a Reset.
func (e *Engine) Full() bool { return e.compiler.Full() }

// Add makes a block known.
func (e *Engine) Add(b Block) {
	b.Ops[0].ImmB = uint32(len(e.blocks))
	e.blocks = append(e.blocks, b)
}

// worthCompiling reports whether a block does enough between its routines to
// pay for returning to Go at each.
func (b *Block) worthCompiling() bool {
	var instructions, routines int
	for _, op := range b.Ops {
		instructions += int(op.Attr & micro.First)
		routines += int(micro.Bit(op.Code == micro.Routine))
	}
	return routines < 3 || instructions > 2*routines
}

// Run runs the block that starts with op, if it is hot, and whatever compiled
// code follows. It returns the operation at which the portable engine is to go
// on, or nil if the processor is to stop.
func (e *Engine) Run(op *micro.Op) *micro.Op {
	for op != nil && op.Code == micro.Enter {
		b := &e.blocks[op.ImmB]
		if b.code == 0 {
			if b.runs++; b.runs <= e.hot || e.Full() {
				return op.Next()
			}
			if !b.worthCompiling() {
				b.runs = math.MinInt
				return op.Next()
			}
			e.compile(b)
		}
		for code := b.code; code != 0; {
			e.compiler.Run(e.s, code)
			op, code = e.answer(&e.sites[e.s.Exit])
		}
	}
	return op
}

// answer deals with a return from generated code. It gives the code to go back
// to, or else the next operation.
func (e *Engine) answer(at *backend.Site) (*micro.Op, backend.Offset) {
	at.Flags.Materialize(e.s)
	e.s.Budget += int32(at.Charged)
	op, code, charged := at.Op, at.At, int32(at.Charged) // helping may reset the sites
	wanted := op
	switch at.Reason {
	case backend.Unlinked:
		if target := (*linker)(e).Compiled(op.Link); target != 0 {
			e.compiler.Link(code, target)
		}
		fallthrough
	case backend.Interpret:
		return op, 0
	case backend.Resume:
		wanted = op.Next()
	}
	if next := e.help(op); next != wanted {
		return next, 0
	}
	e.s.Budget -= charged
	return nil, code
}

// compile compiles a block and, if it ends with a call, the block returned to.
func (e *Engine) compile(b *Block) {
	for landing := false; b != nil; landing = true {
		e.compiling, e.newStub = b, nil
		b.code = e.compiler.Compile(b.Ops, b.Mode, b.Key, landing)
		if offset := b.Ops[0].PC & mmu.OffsetMask; b.Listed && !landing {
			if g, ok := e.callStubs[returnPoint{b.Page, offset}]; !ok {
				b.Page.Native[offset] = b.code
			} else if g.jump != 0 {
				e.compiler.Link(g.jump, b.code)
			}
		}
		b = e.followStub(b)
	}
}

// followStub returns the block to put after a new call stub, or puts a jump there.
func (e *Engine) followStub(b *Block) *Block {
	if e.newStub == nil {
		return nil
	}
	pc := *e.newStub
	if (pc^b.Ops[0].PC)&^mmu.OffsetMask != 0 {
		return nil // the return is to another page, so it will not come here
	}
	at := returnPoint{b.Page, pc & mmu.OffsetMask}
	g, op := e.callStubs[at], b.Page.Blocks[at.offset]
	b.Page.Native[at.offset] = g.landing
	if op != nil && e.blocks[op.ImmB].code == 0 && !e.Full() && e.blocks[op.ImmB].worthCompiling() {
		return &e.blocks[op.ImmB]
	}
	g.jump = e.compiler.Landing(pc)
	e.callStubs[at] = g
	if code := (*linker)(e).Compiled(op); code != 0 {
		e.compiler.Link(g.jump, code)
	}
	return nil
}

// linker is the engine as its compiler sees it.
type linker Engine

func (l *linker) AddSite(s backend.Site) uint32 {
	l.sites = append(l.sites, s)
	return uint32(len(l.sites) - 1)
}

func (l *linker) Compiled(op *micro.Op) backend.Offset {
	if op == nil || op.Code != micro.Enter {
		return 0
	}
	return l.blocks[op.ImmB].code
}

// A return address past the end of the page is kept apart from those within it.
func (l *linker) returnPoint(pc uint32) returnPoint {
	return returnPoint{l.compiling.Page, pc - l.compiling.Ops[0].PC&^mmu.OffsetMask}
}

func (l *linker) CallStub(pc uint32) backend.Offset { return l.callStubs[l.returnPoint(pc)].code }

func (l *linker) SetCallStub(pc uint32, code, landing backend.Offset) {
	l.callStubs[l.returnPoint(pc)], l.newStub = callStub{code: code, landing: landing}, &pc
}
