package native

import (
	"slices"

	"github.com/vax11/vax11/cpu/native/lower"
	"github.com/vax11/vax11/cpu/native/region"
)

// When the code is full, the newer half of it is thrown away. Older code leads to newer only through
// changes that are recorded, so those are simply undone. A program that goes round more code than there
// is room for then keeps half of it, where dropping the oldest would keep none. Every other time all of it
// goes, or the code of programs that finished long ago would stay for ever.
const halvesPerWhole = 2

// Every block of a large program becomes hot in the end, but few are worth throwing others away for. So
// as the room runs out, the engine waits longer before it compiles: twice as long at each of these steps.
const (
	crowded     = 0.65
	crowdedStep = 0.07
)

// change is something that leads to newer code: a block's table, an exit's jump or a routine's resumption.
type change struct {
	head  *region.Block
	patch lower.Patch
}

// history is what the engine needs to go back to having less code.
type history struct {
	changes     []change
	empty, half lower.Mark
	halfChanges int // how many there were at half, or 0 if that has not been reached
	cuts        int
	patience    uint8 // multiplies the wait before compiling
}

// Reset throws away all code.
func (e *Engine) Reset() {
	e.cutBack(e.empty, 0)
	e.halfChanges = 0
}

// Release lets the garbage collector have the pages that have been evicted. The code that was made from
// them stays, but cannot be reached: each way into it checks that its page is mapped.
func (e *Engine) Release() {
	for i, c := range e.changes {
		if c.head != nil && c.head.Page.Evicted() {
			e.changes[i] = change{}
		}
	}
	e.compiler.Release()
}

// makeRoom makes sure that another region fits, and reports whether it threw any away.
func (e *Engine) makeRoom() bool {
	used := e.compiler.Used()
	if used >= 0.5 && e.halfChanges == 0 {
		e.half, e.halfChanges = e.compiler.Mark(), len(e.changes)
	}
	if e.patience = 1 << int(max(min(used, 1)-crowded+crowdedStep, 0)/crowdedStep); used < 1 {
		return false
	}
	if e.cuts%halvesPerWhole == halvesPerWhole-1 || e.halfChanges == len(e.changes) {
		e.Reset()
	} else {
		e.cutBack(e.half, e.halfChanges)
	}
	return true
}

func (e *Engine) cutBack(to lower.Mark, changes int) {
	e.patience = 1
	for _, c := range slices.Backward(e.changes[changes:]) {
		switch {
		case c.head != nil:
			c.head.SetCode(0)
			c.head.Waits = 0
			c.head.Wait(e.hot)
			e.list(c.head)
		case changes != 0 && c != change{}:
			e.compiler.Undo(c.patch)
		}
	}
	clear(e.changes[changes:])
	e.changes = e.changes[:changes]
	e.compiler.CutBack(to)
	e.planner.Forget()
	e.cuts++
}

// Cuts returns how many times code has been thrown away.
func (e *Engine) Cuts() int { return e.cuts }
