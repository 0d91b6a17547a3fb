package native

import (
	"math"

	"github.com/vax11/vax11/cpu/micro"
	"github.com/vax11/vax11/cpu/native/lower"
	"github.com/vax11/vax11/cpu/native/region"
)

// Code is compiled in batches, since much of the cost of compiling one region is getting the compiler into
// the host's caches. A block or an exit is warm once it has run most of the times that make it hot.
// When any gets hot, those that are warm are compiled with it.

// An exit waits this many times less than a block, since a return to Go costs more than interpreting a block does.
const exitShare = 4

// maxWarm bounds a batch, and so the time for which the machine does not answer.
const maxWarm = 48

// start is a block, or else an exit, from which a region may start.
type start struct {
	block *region.Block
	exit  lower.ExitID
}

// warmAt returns how many of the runs that make something hot make it warm.
func warmAt(hot uint32) uint32 { return hot - hot/4 }

// cool has a block counted from the start.
func (e *Engine) cool(b *region.Block) {
	b.Warm = e.hot < exitShare
	b.Wait(warmAt(e.patience()))
}

// reached is told that a block has counted down its runs. It reports whether it now has code.
func (e *Engine) reached(b *region.Block) bool {
	switch {
	case !b.WorthCompiling():
		b.Wait(math.MaxUint32)
	case !b.Warm:
		b.Warm = true
		b.Wait(e.patience() - warmAt(e.patience()))
		e.noteWarm(start{block: b})
	default:
		e.compileBatch(start{block: b})
	}
	return b.Code != 0
}

// count is told that an exit has been taken.
func (e *Engine) count(id lower.ExitID) {
	exit, hot := e.compiler.Exit(id), min(e.patience()/exitShare, lower.Never-2)
	if exit.Count == lower.Never {
		return
	}
	switch exit.Count++; {
	case uint32(exit.Count) > hot:
		exit.Count = 0
		e.compileBatch(start{exit: id})
	case uint32(exit.Count) == warmAt(hot):
		e.noteWarm(start{exit: id})
	}
}

func (e *Engine) noteWarm(s start) {
	if len(e.warm) < maxWarm {
		e.warm = append(e.warm, s)
	}
}

// compileBatch compiles from a start that is hot, and from those that are warm.
func (e *Engine) compileBatch(hot start) {
	if e.makeRoom() && hot.block == nil {
		return // the exit may have been thrown away
	}
	e.compile(hot)
	for i := 0; i < len(e.warm) && e.compiler.Used() < 1; i++ {
		s, b := e.warm[i], e.warm[i].block
		if b == nil {
			b = e.compiler.Exit(s.exit).Block
		}
		// Another program may be running by now. A block that a region has taken in may never run by itself again.
		if s != hot && e.code.Mapped(b) && (s.block == nil || b.Code == 0 && !e.planner.Covers(b)) {
			e.compile(s)
		}
	}
	clear(e.warm)
	e.warm = e.warm[:0]
}

func (e *Engine) compile(s start) {
	if b := s.block; b != nil {
		e.compiler.Compile(e.planner.Plan(region.Start{Block: b, Op: &b.Ops[0]}), nil, b)
		b.Wait(0)
		e.list(b)
		e.changes = append(e.changes, change{head: b})
		return
	}
	exit := e.compiler.Exit(s.exit)
	switch from := exit.Start(); {
	case exit.Kind == lower.Routine:
		from.Op = from.Op.Next()
		code := e.compiler.Compile(e.planner.Plan(from), from.Open, nil)
		e.compiler.Exit(s.exit).Resume, e.changes = code, append(e.changes, change{exit: s.exit, resumes: true})
	case from.Failed != nil && region.Of(from.Failed.Link) == nil: // there is no variant yet
	case from.Taken && from.Block.Holds(from.Op.ImmB) && from.Block.Neighbour(from.Op.ImmB) == nil:
	case exit.Kind == lower.Before && from.Op.Attr&micro.First != 0 && aloneOf(from.Op) != nil:
		exit.Count = lower.Never
	default:
		e.join(s.exit, e.compiler.Extend(e.planner.Plan(from), s.exit))
	}
}
