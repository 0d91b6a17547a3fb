// Package portable is the engine that runs micro-operations in plain Go.
//
// Choosing what to do next costs more than most operations do. So each operation is written once, in
// steps.go, the common runs of them are listed in sequences.go, and gen.go pastes the steps of each
// run together into one case of a switch (a superinstruction). After changing either file, run
// go generate, which writes fast.go and timed.go.
package portable

import (
	"github.com/vax11/vax11/cpu/micro"
	"github.com/vax11/vax11/cpu/mmu"
	"github.com/vax11/vax11/cpu/timing"
)

//go:generate go run gen.go .

// Run runs operations from op, through the current mode's view of memory, until one needs the
// processor, and returns that one undone. It may be a TLB miss, a floating exception, a guard or
// branch with no Link, or work that only the processor does.
func Run(s *micro.State, view *mmu.View, op *micro.Op) *micro.Op {
	if s.Timer != nil {
		return runTimed(s, view, s.Timer.(*timing.Model), op)
	}
	return runFast(s, view, nil, op)
}
