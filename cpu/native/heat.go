package native

import (
	"math"

	"github.com/vax11/vax11/cpu/native/lower"
	"github.com/vax11/vax11/cpu/native/region"
)

// This file compiles a region from a block or an exit, once that is hot.

// An exit waits this many times less than a block, since a return to Go costs more than interpreting a block does.
const exitShare = 4

// reached is told that a block has counted down its runs. It reports whether it now has code.
func (e *Engine) reached(b *region.Block) bool {
	if e.hot > 0 && !b.WorthCompiling() {
		b.Wait(math.MaxUint32)
		return false
	}
	if b.Waits++; e.hot > 0 && b.Waits < e.patience {
		b.Wait(e.hot)
		return false
	}
	e.makeRoom()
	e.compiler.Compile(e.planner.Plan(region.Start{Block: b, Op: &b.Ops[0]}), nil, b)
	e.list(b)
	e.changes = append(e.changes, change{head: b})
	return true
}

// exitCounts holds how often exits have been taken, by a hash of where they lie. Few are ever taken,
// and two that share a count are only compiled a little sooner.
type exitCounts [1 << 16]uint16

// count is told that an exit has been taken.
func (e *Engine) count(exit *lower.Exit) {
	if exit.Final() {
		return
	}
	n := &e.counts[e.s.Exit/32%uint32(len(e.counts))]
	if *n++; uint32(*n) <= min(e.hot*uint32(e.patience)/exitShare, math.MaxUint16-1) {
		return
	}
	if *n = 0; !e.makeRoom() { // which may have thrown the exit away
		e.extend(exit)
	}
}

func (e *Engine) extend(exit *lower.Exit) {
	switch from := e.compiler.Start(exit); {
	case exit.Kind == lower.Routine:
		from.Op = from.Op.Next()
		code := e.compiler.Compile(e.planner.Plan(from), from.Open, nil)
		e.changes = append(e.changes, change{patch: e.compiler.Resume(exit, code)})
	case from.Failed != nil && region.Of(from.Failed.Link) == nil: // there is no variant yet
	case from.Taken && from.Block.Holds(from.Op.ImmB) && from.Block.Neighbour(from.Op.ImmB) == nil:
	default:
		e.join(exit, e.compiler.Extend(e.planner.Plan(from), exit))
	}
}
