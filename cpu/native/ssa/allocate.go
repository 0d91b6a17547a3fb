package ssa

import (
	"slices"

	"github.com/vax11/vax11/cpu/native/backend"
)

// Registers are given out in one pass from first to last. When none is free, the value that
// will not be read for longest goes to a slot. A value that only exits need is never read, so
// it goes first, and stays in its slot.

func (g *Generator) placeParams() {
	clear(g.regs[:])
	g.slots, g.lives[None].last = append(g.slots[:0], None), 0
	for i := range g.f.Insts {
		switch in := &g.f.Insts[i]; {
		case in.Op != Param:
		case Location(in.K) < FirstSlot:
			g.assign(Value(i), backend.Reg(in.K))
		default:
			slot := int(Location(in.K) - FirstSlot)
			for len(g.slots) <= slot {
				g.slots = append(g.slots, None)
			}
			g.slots[slot], g.lives[i].slot = Value(i), Location(in.K)
		}
	}
}

func (g *Generator) assign(v Value, x backend.Reg) backend.Reg {
	g.lives[g.regs[x]].reg = backend.NoReg
	g.regs[x], g.lives[v].reg = v, x
	return x
}

func (g *Generator) slot(at Location) backend.Operand { return g.Slots.Plus(8 * int64(at-FirstSlot)) }

// arguments brings an instruction's arguments into registers.
func (g *Generator) arguments(v Value, in *Inst) *[4]backend.Operand {
	args := in.Args[:in.arity()]
	for k, a := range args {
		switch l := &g.lives[a]; {
		case a == None || g.f.Insts[a].Op == Const:
			g.args[k] = backend.Imm(g.f.Insts[a].K)
		case l.reg == backend.NoReg: // the other arguments are read now, so none is evicted for it
			g.args[k] = backend.R(g.assign(a, g.take(g.now-1, l.wants)))
			g.Asm.Move(8, l.reg, g.slot(l.slot))
		default:
			g.args[k] = backend.R(l.reg)
		}
	}
	for k, a := range args {
		g.lives[a].next = g.lives[v].after[k]
	}
	return &g.args
}

// define finds a register for an instruction's result.
func (g *Generator) define(v Value, in *Inst) backend.Reg {
	wants, first := g.lives[v].wants, g.lives[in.Args[0]].reg
	if !g.free(wants, g.now) && (in.Op < Const || in.Op == Phi) {
		wants = first
	}
	return g.assign(v, g.take(g.now, wants))
}

// free reports whether a register holds nothing that is needed after a position.
func (g *Generator) free(x backend.Reg, after position) bool {
	return x != backend.NoReg && g.lives[g.regs[x]].last <= after
}

// take returns a register that holds nothing needed after a position: the one wanted, if it can.
func (g *Generator) take(after position, wants backend.Reg) backend.Reg {
	if g.free(wants, after) {
		return wants
	}
	for _, x := range slices.Backward(g.Host.Regs) { // homes last, since results will want them
		if g.free(x, after) {
			return x
		}
	}
	return g.evict(after)
}

// evict frees the register whose value can best wait in a slot, and returns it.
func (g *Generator) evict(after position) backend.Reg {
	best, furthest := backend.NoReg, position(-1)
	for _, x := range g.Host.Regs {
		l := &g.lives[g.regs[x]]
		distance := l.next
		if distance == never && l.slot != Nowhere {
			distance += 1 << 20 // it need not be stored again
		}
		if l.next == never && int(l.last) >= 2*len(g.f.Insts) {
			distance -= 1 << 19 // it would have to be loaded again at the end
		}
		if l.last > after && distance > furthest {
			best, furthest = x, distance
		}
	}
	v := g.regs[best]
	if l := &g.lives[v]; l.slot == Nowhere {
		slot := 1 + slices.IndexFunc(g.slots[1:], func(old Value) bool { return g.lives[old].last < g.now })
		if slot == 0 {
			slot, g.slots = len(g.slots), append(g.slots, None)
		}
		g.slots[slot], l.slot = v, FirstSlot+Location(slot)
		g.Asm.Store(8, g.slot(l.slot), backend.R(best))
	}
	g.lives[v].reg, g.regs[best] = backend.NoReg, None
	return best
}

// startLoop records where every value is, so that the end of the loop can put it back there.
func (g *Generator) startLoop() {
	for range g.excess() {
		g.evict(g.now)
	}
	g.atLoop = g.atLoop[:0]
	for v := range g.f.loop {
		l := &g.lives[v]
		if l.last <= g.now || l.implied || g.f.Insts[v].Op == Const {
			continue
		}
		if g.f.Insts[v].Op != Phi {
			g.atLoop = append(g.atLoop, move{to: g.place(v).At, value: v})
		} else if l.reg != backend.NoReg && l.slot != Nowhere {
			g.slots[l.slot-FirstSlot], l.slot = None, Nowhere // it would be stale the second time round
		}
	}
	for _, r := range g.f.Results {
		if phi := &g.lives[r.Phi]; phi.last > g.now {
			g.atLoop = append(g.atLoop, move{to: g.place(r.Phi).At, value: r.Value})
			for v := r.Value; v > g.f.loop; v = g.f.Insts[v].Args[0] {
				if g.lives[v].wants = phi.reg; g.f.Insts[v].Op >= Const {
					break
				}
			}
		}
	}
}

// excess returns how many values had better go to slots before the loop than within it.
func (g *Generator) excess() int {
	var ends []position // of the values in registers
	idle := 0
	for _, x := range g.Host.Regs {
		if l := &g.lives[g.regs[x]]; l.last > g.now {
			if ends = append(ends, l.last); l.next == never {
				idle++
			}
		}
	}
	most := 0
	for i := int(g.f.loop) + 1; i < len(g.f.Insts); i++ {
		if l := &g.lives[i]; l.last != 0 && !l.implied && g.f.Insts[i].Op != Const {
			ends = append(slices.DeleteFunc(ends, func(end position) bool { return end <= position(2*i) }), l.last)
			most = max(most, len(ends))
		}
	}
	return min(most-len(g.Host.Regs), idle)
}
