package lower

import (
	"unsafe"

	"github.com/vax11/vax11/cpu/micro"
	"github.com/vax11/vax11/cpu/native/backend"
	"github.com/vax11/vax11/cpu/native/region"
	"github.com/vax11/vax11/cpu/native/ssa"
	"github.com/vax11/vax11/cpu/portable"
)

// This file records exits, and reads the records back. They are packed, because there is one for
// about every instruction and they would otherwise take most of the room for code.

// Exit is a place where generated code leaves for Go, until it is joined to more code.
//
// It lies in the code, straight after the jump that leaves, where the host has just fetched it. The
// places of the guest's values follow it. So it lasts only as long as that code does.
type Exit struct {
	Op *micro.Op
	// link is where the jump is that takes the exit. A Routine is never joined, and has instead the
	// code that goes on after it, or zero.
	link backend.Offset
	held uint32 // an index in the compiler's list

	Kind   ExitKind
	care   care
	guard  uint8 // how many operations after Op the one that fails is
	kept   uint8 // how many values it has places for
	nzv, c formula
}

// Final reports whether no code is to be compiled from the exit.
func (e *Exit) Final() bool { return e.care&final != 0 }

// Resume returns the code that goes on after a Routine, or zero.
func (e *Exit) Resume() backend.Offset { return e.link }

// held is where an exit is in the guest's code. It is kept apart, where the garbage collector sees it.
type held struct {
	block *region.Block
	open  *region.Call
}

func (c *Compiler) hold(block *region.Block, open *region.Call) uint32 {
	if h := (held{block, open}); h != c.held[len(c.held)-1] {
		c.held = append(c.held, h)
	}
	return uint32(len(c.held) - 1)
}

// Release forgets the exits that lie in pages that have been evicted, or in calls from such pages.
func (c *Compiler) Release() {
	for i, h := range c.held {
		gone := h.block != nil && h.block.Page.Evicted()
		for call := h.open; call != nil; call = call.Outer {
			gone = gone || call.Block.Page.Evicted()
		}
		if gone {
			c.held[i] = held{}
		}
	}
}

// Block returns the one that holds an exit's Op.
func (c *Compiler) Block(e *Exit) *region.Block { return c.held[e.held].block }

// Start returns where a path from an exit would start.
func (c *Compiler) Start(e *Exit) region.Start {
	s := region.Start{Block: c.Block(e), Op: e.Op, Open: c.held[e.held].open, Taken: e.Kind == Taken, Unsure: e.care&unsure != 0}
	if e.Kind == Failed {
		s.Failed = e.Op
		for range e.guard {
			s.Failed = s.Failed.Next()
		}
	}
	return s
}

// packed is an ssa.Place whose numbers are small. Any other takes two, of which the first is named
// topHalves and has the rest of the numbers.
type packed struct {
	name ssa.Name
	at   int8
	plus int16
}

const topHalves = nzvOperands - 1

const (
	exitSize   = int(unsafe.Sizeof(Exit{}))
	packedSize = int(unsafe.Sizeof(packed{}))
	// exitCode is the most room that any host needs to name an exit and jump.
	exitCode = 12
)

func (e *Exit) firstPlace() *packed { return (*packed)(unsafe.Add(unsafe.Pointer(e), exitSize)) }

func (p *packed) next() *packed { return (*packed)(unsafe.Add(unsafe.Pointer(p), packedSize)) }

// pack writes a place, and returns where the next goes.
func (p *packed) pack(place ssa.Place) *packed {
	low := packed{place.Name, int8(place.At), int16(place.Plus)}
	top := packed{topHalves, int8((place.At - ssa.Location(low.at)) >> 8), int16((place.Plus - uint32(low.plus)) >> 16)}
	if top.at != 0 || top.plus != 0 {
		*p, p = top, p.next()
	}
	*p = low
	return p.next()
}

// unpack reads a place, and returns it and the next.
func (p *packed) unpack() (place ssa.Place, next *packed) {
	if p.name == topHalves {
		place, p = ssa.Place{At: ssa.Location(p.at) << 8, Plus: uint32(p.plus) << 16}, p.next()
	}
	return ssa.Place{Name: p.name, At: place.At + ssa.Location(p.at), Plus: place.Plus + uint32(p.plus)}, p.next()
}

//go:nocheckptr
func (c *Compiler) exitAt(at backend.Offset) *Exit {
	return (*Exit)(unsafe.Pointer(&c.space.memory.Code[at]))
}

func (c *Compiler) offsetOf(p unsafe.Pointer) backend.Offset {
	return backend.Offset(uint64(uintptr(p)) - c.space.memory.Address(0))
}

// emitExit writes the code that leaves for Go. It records where things are, unless they are at home.
func (c *Compiler) emitExit(e *pending) {
	at, leave := c.space.cold.At+exitCode, c.stubs.leaveHome
	if c.places = c.places[:0]; e.id != 0 {
		leave, c.places = c.stubs.leave, c.generator.Places(c.places, e.id)
	}
	c.cold.Move(4, c.host.Temp, backend.Imm(int64(at)))
	c.cold.Jump(backend.Always, leave)
	// A region that has taken all the care it could, and fails where it starts, would only be made again.
	if e.Kind == Before && e.Op == c.origin.Op && e.care&^c.origin.care == 0 {
		e.care |= final
	}
	if e.kept = uint8(len(c.places)); e.Kind == Routine {
		e.link = 0
	}
	// This copies bytes, since storing a pointer would have the collector follow what was there before.
	*(*[exitSize]byte)(c.space.memory.Code[at:]) = *(*[exitSize]byte)(unsafe.Pointer(&e.Exit))
	p := c.exitAt(at).firstPlace()
	for _, place := range c.places {
		p = p.pack(place)
	}
	c.space.cold.At = c.offsetOf(unsafe.Pointer(p))
}

// restore finishes the state after an exit. The stub has stored the homes as if all was at home.
func (c *Compiler) restore(e *Exit) {
	s, next := c.s, e.firstPlace()
	var operands [4]uint32
	var p ssa.Place
	for range e.kept {
		p, next = next.unpack()
		v := p.Plus
		if p.At != ssa.Nowhere {
			v += uint32(s.Scratch[saved+p.At])
		}
		switch {
		case p.Name >= nzvOperands:
			operands[p.Name-nzvOperands] = v
		case p.Name == ssa.Name(budget):
			s.Budget = int32(v)
		default:
			s.R[p.Name] = v
		}
	}
	carry := s.Flags.C
	if e.c.code != written {
		carry = e.c.carry(operands[2], operands[3])
	}
	if e.nzv.code != written {
		portable.SetCodes(s, e.nzv.code, e.nzv.size, e.nzv.firstOperand(operands[0], operands[1]), operands[1])
	}
	s.Flags.C = carry
}

// inherit starts a function with things where an exit leaves them.
func (c *Compiler) inherit(e *Exit) {
	operands, next := [4]ssa.Value{ssa.Zero, ssa.Zero, ssa.Zero, ssa.Zero}, e.firstPlace()
	var p ssa.Place
	for range e.kept {
		p, next = next.unpack()
		if v := c.f.Param(p); p.Name >= nzvOperands {
			operands[p.Name-nzvOperands] = v
		} else {
			c.set(micro.Reg(p.Name), v)
		}
	}
	c.nzv, c.c = codes{e.nzv, operands[0], operands[1]}, codes{e.c, operands[2], operands[3]}
}
