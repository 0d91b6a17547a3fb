// Package debug controls and inspects a processor: it runs, halts and steps it,
// and has breakpoints, watchpoints, symbols, backtraces, history and traces.
// The console is one client. A client's loop is, in outline:
//
//	d.AddPoint(debug.Point{Address: 0x200})
//	for d.Continue(); d.Running(); {
//		if stop := d.Stopped(processor.Run(until)); stop != nil {
//			// tell the user about stop.Hits or stop.Halt
//		}
//	}
//
// Looking at the machine never changes it, and a feature that is not in use
// does not slow the processor.
package debug

import (
	"github.com/vax11/vax11/cpu"
	"github.com/vax11/vax11/mem"
)

// Debugger controls one processor.
type Debugger struct {
	Symbols Symbols
	// OnMove is called when points or the trace move to another kernel's symbols.
	OnMove func(Move)

	memory
	run      runState
	points   []Point
	reported moment   // of the last stop at a breakpoint, so that it is not reported twice
	present  *present // nil unless the processor is in the past
	search   *Search  // the last, until something else moves the processor
	history  *history // nil unless it is being recorded
	trace    *tracing // nil unless one is being written
	systems  systemCache
	motion   *motion // nil unless Move is in progress
	selected selection
	exits    map[site]exit
}

// New returns a debugger whose processor is halted.
func New(processor *cpu.CPU, ram *mem.RAM) *Debugger {
	d := &Debugger{memory: memory{processor, ram}, run: runState{ended: true}, OnMove: func(Move) {}, exits: map[site]exit{}}
	d.Symbols.memory, d.Symbols.deposited = d.memory, map[uint32]bool{}
	d.Symbols.SetKernels(NoKernels)
	processor.OnMapping(d.mappingBegan)
	processor.OnWatch(d.noteReference)
	ram.Watch(d.noteTransfer)
	return d
}
