// Package native is the engine that runs hot code as the host's own.
//
//	micro -> region -> lower -> ssa -+-> amd64
//	                                 +-> arm64
//
// This package decides when to compile, answers generated code when it returns, joins regions up,
// and throws them away when there are too many. Only the two back ends know a host.
package native

import (
	"unsafe"

	"github.com/vax11/vax11/cpu/micro"
	"github.com/vax11/vax11/cpu/mmu"
	"github.com/vax11/vax11/cpu/native/backend"
	"github.com/vax11/vax11/cpu/native/hostcode"
	"github.com/vax11/vax11/cpu/native/lower"
	"github.com/vax11/vax11/cpu/native/region"
)

// Hot is how many times a block is interpreted before it is compiled, which
// costs about as much as those runs did.
const Hot = 80

// Room is how many bytes of code are kept.
const Room = 56 << 20

// A Helper does an operation that generated code cannot. It returns the next to
// run, wherever that is, or nil if the processor is to stop.
type Helper func(op *micro.Op) *micro.Op

// Engine holds the code for one processor.
type Engine struct {
	s        *micro.State
	help     Helper
	planner  region.Planner
	compiler *lower.Compiler
	hot      uint32
	history
}

// New returns an engine that compiles a block after some runs of it, and keeps so many bytes of
// code. Or it says why this host cannot have one.
func New(s *micro.State, code region.Code, help Helper, hot uint32, room int) (*Engine, error) {
	host, err := thisHost()
	if err != nil || !mayCompile {
		return nil, err
	}
	e := &Engine{s: s, help: help, hot: hot, planner: region.Planner{Code: code}}
	if e.compiler, err = lower.New(host, System, room, s, code); err != nil {
		return nil, err
	}
	e.empty = e.compiler.Mark()
	hostcode.PreferHugePages(unsafe.Slice(s.RAM, len(s.Frames)*mmu.PageSize))
	return e, nil
}

// Close frees the code.
func (e *Engine) Close() { e.compiler.Close() }

// Add makes a block known.
func (e *Engine) Add(b *region.Block) {
	b.Attach()
	b.Wait(e.patience())
}

// fromPC is what the processor is asked to do when the guest is to go on from PC.
var fromPC = micro.Op{Code: micro.Leave, B: micro.PC}

// Run runs the block that starts with op, and whatever compiled code follows. It returns the
// operation at which the portable engine is to go on, or nil if the processor is to stop.
func (e *Engine) Run(op *micro.Op) *micro.Op {
	for mayCompile && op != nil && op.Code == micro.Enter && op.ImmA == 0 {
		b := region.Of(op)
		if b.Code == 0 && !e.reached(b) {
			return op.Next()
		}
		for code := b.Code; code != 0; {
			op, code = e.answer(e.compiler.Run(code))
		}
	}
	return op
}

// list puts a block's code, or its having none, in its page's table.
func (e *Engine) list(b *region.Block) {
	if b.Listed {
		b.Page.Native[b.Ops[0].PC&mmu.OffsetMask] = uint32(b.Code)
	}
}

// answer deals with a return from generated code. It gives the code to go back
// to, or else the next operation.
func (e *Engine) answer(id lower.ExitID) (*micro.Op, backend.Offset) {
	exit := e.compiler.Exit(id)
	op := exit.Op
	switch exit.Kind {
	case lower.Missing:
		return e.help(&fromPC), 0
	case lower.Hard:
	case lower.Routine:
		return e.routine(id)
	case lower.Unlinked:
		e.join(id, exit.Block.Code)
	case lower.Returned:
		e.s.R[micro.PC] = op.PC + uint32(op.Len)
		if next := exit.Block.Neighbour(e.s.R[micro.PC]); next != nil {
			e.join(id, next.Code)
		}
		return e.help(&fromPC), 0
	case lower.Taken:
		e.count(id)
		return e.help(op), 0
	case lower.Before:
		if exit.Count == lower.Never && op.Attr&micro.First != 0 {
			return e.alone(op), 0
		}
		e.count(id)
	case lower.Failed:
		e.count(id)
	}
	return op, 0
}

func (e *Engine) join(id lower.ExitID, code backend.Offset) {
	if code != 0 {
		e.changes = append(e.changes, change{exit: id, patch: e.compiler.Join(id, code)})
	}
}

// aloneOf returns the instruction that op starts, decoded by itself, if it has been seen to reach a
// device or the like. No region could do better with it.
func aloneOf(op *micro.Op) *micro.Op {
	for ; !op.Code.Is(micro.Control | micro.Conditional); op = op.Next() {
		if op.Code.Is(micro.Memory) && op.Link != nil {
			return op.Link
		}
		if op.Next().Attr&micro.First != 0 {
			break
		}
	}
	return nil
}

// alone returns where to start op's instruction. If that has needed a block of its own, it very likely does again.
func (e *Engine) alone(op *micro.Op) *micro.Op {
	if alone := aloneOf(op); alone != nil {
		e.s.Budget -= op.Spent()
		return alone
	}
	return op
}

// routine has the processor do one, and goes back to compiled code if the guest goes straight on.
func (e *Engine) routine(id lower.ExitID) (*micro.Op, backend.Offset) {
	op, cuts := e.compiler.Exit(id).Op, e.cuts
	next := e.help(op)
	if next != op.Next() || e.cuts != cuts {
		return next, 0
	}
	if e.compiler.Exit(id).Resume == 0 {
		e.count(id)
		return next, 0
	}
	return next, e.compiler.Exit(id).Resume
}
