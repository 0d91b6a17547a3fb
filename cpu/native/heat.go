package native

import (
	"math"

	"github.com/vax11/vax11/cpu/micro"
	"github.com/vax11/vax11/cpu/native/lower"
	"github.com/vax11/vax11/cpu/native/region"
)

// This file compiles a region from a block or an exit, once that is hot.

// An exit waits this many times less than a block, since a return to Go costs more than interpreting a block does.
const exitShare = 4

// reached is told that a block has counted down its runs. It reports whether it now has code.
func (e *Engine) reached(b *region.Block) bool {
	if !b.WorthCompiling() {
		b.Wait(math.MaxUint32)
		return false
	}
	e.makeRoom()
	e.compiler.Compile(e.planner.Plan(region.Start{Block: b, Op: &b.Ops[0]}), nil, b)
	e.list(b)
	e.changes = append(e.changes, change{head: b})
	return true
}

// count is told that an exit has been taken.
func (e *Engine) count(id lower.ExitID) {
	exit := e.compiler.Exit(id)
	if exit.Count == lower.Never {
		return
	}
	if exit.Count++; uint32(exit.Count) <= min(e.patience()/exitShare, lower.Never-2) {
		return
	}
	if exit.Count = 0; !e.makeRoom() { // which may have thrown the exit away
		e.extend(id)
	}
}

func (e *Engine) extend(id lower.ExitID) {
	exit := e.compiler.Exit(id)
	switch from := exit.Start(); {
	case exit.Kind == lower.Routine:
		from.Op = from.Op.Next()
		code := e.compiler.Compile(e.planner.Plan(from), from.Open, nil)
		e.compiler.Exit(id).Resume, e.changes = code, append(e.changes, change{exit: id, resumes: true})
	case from.Failed != nil && region.Of(from.Failed.Link) == nil: // there is no variant yet
	case from.Taken && from.Block.Holds(from.Op.ImmB) && from.Block.Neighbour(from.Op.ImmB) == nil:
	case exit.Kind == lower.Before && from.Op.Attr&micro.First != 0 && aloneOf(from.Op) != nil:
		exit.Count = lower.Never
	default:
		e.join(id, e.compiler.Extend(e.planner.Plan(from), id))
	}
}
