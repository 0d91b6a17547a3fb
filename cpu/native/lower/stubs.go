package lower

import (
	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/cpu/micro"
	"github.com/vax11/vax11/cpu/native/backend"
)

// stubs holds where the pieces of code are that all regions share. Those that are called take their
// arguments from the state, return a result in the host's Temp, and change no other register.
type stubs struct {
	enter, leave backend.Offset
	leaveHome    backend.Offset // is leave for when everything is at home
	dispatch     backend.Offset // goes to the address in c.pc, whose key and mode are in c.name
	unmatched    backend.Offset // is where a return goes that is not from the last call

	// find returns where as many bytes as Temp says lie in the host, or zero.
	find [4][accesses]backend.Offset
	// fetch puts a tag in the Fetch table, and returns zero if it cannot.
	fetch [4]backend.Offset
	flush backend.Offset

	// These do the operations that are attempted.
	copy, fill, differ [4]backend.Offset
	search, allowed    [4][2]backend.Offset
}

// missing is the code that gives up on a jump to c.pc. It is at offset zero, so a new page's table
// needs no filling.
const missing backend.Offset = 0

// writer writes stubs. It names their registers, and has short forms of the common instructions.
type writer struct {
	*Compiler
	backend.Assembler
	va, size, p, q, x, y, z, result backend.Reg

	// The routines that stubs call. They may change any of those registers.
	locate [4][accesses]backend.Offset
}

func (c *Compiler) emitStubs() {
	c.space.jump = func(to backend.Offset) { c.hot.Jump(backend.Always, to) }
	c.space.reserve(stubRoom-64, bytesPerEnd)
	r := c.host.Regs[len(c.host.Regs)-stubRegs:]
	w := &writer{Compiler: c, Assembler: c.hot, va: r[0], size: r[1], p: r[2], q: r[3], x: r[4], y: r[5], z: r[6], result: c.host.Temp}
	w.emitWaysOut()
	w.emitMemoryStubs()
	w.emitStringStubs()

	var byMode [4]backend.Offset
	for mode := range isa.User + 1 {
		byMode[mode] = w.here()
		w.Do(backend.And, 4, w.result, backend.R(c.name), backend.Imm(int64(^micro.Name(0, isa.User))))
		w.Store(4, c.scratch(arguments+1), backend.R(w.result))
		c.emitDispatch(mode, c.scratch(arguments+1), false)
	}
	c.stubs.unmatched = w.here()
	w.LoadStack(c.scratch(stackTop))
	c.stubs.dispatch = w.here()
	w.Do(backend.And, 4, w.result, backend.R(c.name), backend.Imm(int64(micro.Name(0, isa.User))))
	for mode := range isa.User {
		w.jumpIf(micro.Eql, w.result, backend.Imm(int64(micro.Name(0, mode))), byMode[mode])
	}
	w.Jump(backend.Always, byMode[isa.User])
}

func (w *writer) emitWaysOut() {
	w.Store(4, w.at(cellOffset(micro.PC)), backend.R(w.pc))
	w.Jump(backend.Always, w.space.cold.At)

	w.stubs.leave = w.here()
	for _, x := range w.host.Regs {
		w.Store(8, w.scratch(saved+int(x)), backend.R(x))
	}
	w.stubs.leaveHome = w.here()
	w.emitExit(&pending{Exit: Exit{Kind: Missing}})
	w.Store(4, w.at(offset(&layout.Exit)), backend.R(w.result))
	for _, cell := range w.homes {
		w.Store(4, w.at(cellOffset(cell)), backend.R(w.homeOf[cell]))
	}
	w.SaveStack(w.scratch(stackNow))
	w.Leave(w.scratch(goFrame))

	w.stubs.enter = w.here()
	w.Enter(w.scratch(goFrame))
	w.LoadStack(w.scratch(stackNow))
	for _, cell := range w.homes {
		w.Move(4, w.homeOf[cell], w.at(cellOffset(cell)))
	}
	w.JumpTo(w.result)
}

func (w *writer) here() backend.Offset { return w.space.hot.At }

// stub writes one that regions can call, round a routine that may use the writer's registers.
func (w *writer) stub(routine backend.Offset, setUp func()) backend.Offset {
	w.space.align()
	at, regs := w.here(), [stubRegs]backend.Reg{w.va, w.size, w.p, w.q, w.x, w.y, w.z}
	for i, x := range regs {
		w.Store(8, w.scratch(stubSaves+i), backend.R(x))
	}
	setUp()
	w.Call(routine)
	for i, x := range regs {
		w.Move(8, x, w.scratch(stubSaves+i))
	}
	w.Return()
	return at
}

// routine writes one, and returns where it is.
func (w *writer) routine(body func()) backend.Offset {
	w.space.align()
	at := w.here()
	body()
	return at
}

// give returns from a routine with a constant.
func (w *writer) give(n uint32) {
	w.Move(4, w.result, backend.Imm(int64(n)))
	w.Return()
}

func (w *writer) argument(d backend.Reg, i int) { w.Move(4, d, w.scratch(arguments+i)) }

// with sets d to a op n, in a longword.
func (w *writer) with(op backend.Op, d, a backend.Reg, n int64) {
	w.Do(op, 4, d, backend.R(a), backend.Imm(n))
}

// jumpIf compares two longwords, and jumps.
func (w *writer) jumpIf(cond micro.Cond, a backend.Reg, b backend.Operand, to backend.Offset) backend.Offset {
	w.Compare(4, backend.R(a), b)
	return w.Jump(cond, to)
}

// skipIf is jumpIf for a jump forward, to where arrive is called.
func (w *writer) skipIf(cond micro.Cond, a backend.Reg, b backend.Operand) backend.Offset {
	return w.jumpIf(cond, a, b, w.here())
}

func (w *writer) arrive(jumps ...backend.Offset) {
	for _, jump := range jumps {
		w.Aim(jump, w.here())
	}
}
