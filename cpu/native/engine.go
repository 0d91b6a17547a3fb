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

// Processor is what the engine needs of the rest of the processor.
type Processor interface {
	// Assist does an operation that no engine can. It returns the next, or nil if the guest is to go on from PC.
	Assist(op *micro.Op) *micro.Op
	// Interpret runs the guest from op, or from PC if that is nil. It returns the Enter of the first
	// block that has counted down its runs, or nil if the processor is to stop.
	Interpret(op *micro.Op) *micro.Op
}

// Engine holds the code for one processor.
type Engine struct {
	s        *micro.State
	cpu      Processor
	planner  region.Planner
	compiler *lower.Compiler
	hot      uint32
	history
	counts exitCounts
}

// New returns an engine that compiles a block after some runs of it, and keeps so many bytes of
// code. Or it says why this host cannot have one.
func New(s *micro.State, code region.Code, cpu Processor, hot uint32, room int) (*Engine, error) {
	host, err := thisHost()
	if err != nil || !mayCompile {
		return nil, err
	}
	e := &Engine{s: s, cpu: cpu, hot: hot, history: history{patience: 1}, planner: region.Planner{Code: code}}
	if e.compiler, err = lower.New(host, System, room, s, code, e); err != nil {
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
	b.Wait(e.hot)
}

// fromPC is what the processor is asked to do when the guest is to go on from PC.
var fromPC = micro.Op{Code: micro.Leave, B: micro.PC}

// Run runs the guest from PC, until the processor is to stop.
func (e *Engine) Run() {
	if mayCompile {
		e.compiler.Run(e.codeFrom(nil))
	}
}

// codeFrom has the guest interpreted from op until it comes to compiled code. It returns that, or
// zero if the processor is to stop.
func (e *Engine) codeFrom(op *micro.Op) backend.Offset {
	for op = e.cpu.Interpret(op); op != nil; op = e.cpu.Interpret(op.Next()) {
		if region.CodeOf(op) != 0 || e.reached(region.Of(op)) {
			return region.CodeOf(op)
		}
	}
	return 0
}

// list puts a block's code, or its having none, in its page's table.
func (e *Engine) list(b *region.Block) {
	if b.Listed {
		b.Page.Native[b.Ops[0].PC&mmu.OffsetMask] = uint32(b.Code())
	}
}

// Answer deals with an exit, and returns the code to go on with.
func (e *Engine) Answer(exit *lower.Exit) backend.Offset {
	op := exit.Op
	switch exit.Kind {
	case lower.Missing:
		op = e.cpu.Assist(&fromPC)
	case lower.Hard:
	case lower.Routine:
		return e.routine(exit)
	case lower.Unlinked:
		e.join(exit, e.compiler.Block(exit).Code())
	case lower.Returned:
		e.s.R[micro.PC] = op.End()
		if next := e.compiler.Block(exit).Neighbour(op.End()); next != nil {
			e.join(exit, next.Code())
		}
		op = e.cpu.Assist(&fromPC)
	case lower.Taken:
		e.count(exit)
		op = e.cpu.Assist(op)
	case lower.Before, lower.Failed:
		e.count(exit)
	}
	return e.codeFrom(op)
}

func (e *Engine) join(exit *lower.Exit, code backend.Offset) {
	if code != 0 {
		e.changes = append(e.changes, change{patch: e.compiler.Join(exit, code)})
	}
}

// routine has the processor do an operation, and goes back to compiled code if the guest goes straight on.
func (e *Engine) routine(exit *lower.Exit) backend.Offset {
	op, cuts := exit.Op, e.cuts
	next := e.cpu.Assist(op)
	if next == op.Next() && e.cuts == cuts {
		if exit.Resume() != 0 {
			return exit.Resume()
		}
		e.count(exit)
	}
	return e.codeFrom(next)
}
