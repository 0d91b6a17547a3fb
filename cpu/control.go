package cpu

import "github.com/vax11/vax11/cpu/micro"

// control is how work in the middle of an instruction steers the run loop.
//
// An engine runs until it meets an operation that it cannot do, and assist does
// that one. Code called from there never jumps, interrupts or returns to the
// caller of Run. It makes a request, and the loop acts on requests in this order:
//
//  1. When the routine returns, leave or event sends it to exit in place of the next operation.
//     A flow that touches a device is alone in its block, and goes there when it finds no budget left.
//  2. At the end of the instruction, exit takes the trap.
//  3. Before the next instruction, next holds an event point if event is set.
//  4. Then next returns from Run if stop is set.
//
// A fault takes the place of the first two steps: rollBack discards their requests.
// So between instructions only event, stop and passBreakpoint can be set.
type control struct {
	op    *micro.Op // the last one assisted, or nil between blocks
	leave bool
	trap  micro.Arithmetic
	event bool
	stop  Stop

	// passBreakpoint lets the instruction at PC run although it has a breakpoint.
	// Stopping there sets it, and starting any instruction or handler clears it.
	passBreakpoint bool
}

// requestLeave asks for execution to go on from PC, since the rest of the block may be stale.
func (c *control) requestLeave() { c.leave = c.op != nil }

// requestTrap asks for an arithmetic trap once the instruction is done.
func (c *control) requestTrap(code micro.Arithmetic) { c.trap, c.leave = code, true }

// requestEvent asks for an event point after the instruction, if wanted is set.
func (c *control) requestEvent(wanted bool) { c.event = c.event || wanted }

// requestStop asks Run to return. The weightier of two reasons is the one reported.
func (c *control) requestStop(why Stop) { c.stop = max(c.stop, why) }

// stopAtBreakpoint asks Run to return, and the next Run to go past the breakpoint.
func (c *control) stopAtBreakpoint() {
	c.passBreakpoint = true
	c.requestStop(Breakpoint)
}

// endBlock clears the requests that belong to one instruction, and returns its trap.
func (c *control) endBlock() (trap micro.Arithmetic) {
	trap, c.op, c.leave, c.trap = c.trap, nil, false, 0
	return trap
}
