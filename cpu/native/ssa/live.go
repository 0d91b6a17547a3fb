package ssa

import (
	"slices"

	"github.com/vax11/vax11/cpu/native/backend"
)

// A position orders the uses of values. Instruction i reads its arguments at 2i, and what its exit
// keeps is needed until 2i+1, so its result cannot take the register of any of that.
type position int32

const never position = 1 << 30

// life is what the generator knows of a value.
type life struct {
	last position // when it is last needed, or 0 if it is not
	next position // when an instruction next reads it
	// after is what next becomes for each argument, once this instruction has read it.
	after [4]position
	// implied says that it is a base plus a constant, and that only exits and results need it. It is
	// then never worked out on the way: they keep the base.
	implied bool

	wants backend.Reg // where it will have to be in the end
	reg   backend.Reg
	slot  Location // or Nowhere
}

func (in *Inst) hasEffect() bool { return in.Op >= Store }

// arity returns how many arguments an instruction may have.
func (in *Inst) arity() int {
	if in.Op == Select || in.Op == Custom {
		return 4
	}
	return 2
}

// findLives works backward from the results and the effects.
func (g *Generator) findLives() {
	f := g.f
	g.lives = slices.Grow(g.lives[:0], len(f.Insts))[:len(f.Insts)]
	lives, end := g.lives, position(2*len(f.Insts))
	for i := range lives {
		l := &lives[i]
		l.last, l.next, l.implied, l.wants, l.reg, l.slot = 0, never, false, backend.NoReg, backend.NoReg, Nowhere
	}
	for _, r := range f.Results {
		if lives[r.Value].last = end; r.Phi == None {
			lives[r.Value].wants = r.Reg
		}
	}
	for i := len(f.Insts) - 1; i > 0; i-- {
		in, l, here := &f.Insts[i], &lives[i], position(2*i)
		switch {
		case in.Op == Const || in.Op == Param || l.last == 0 && !in.hasEffect():
			continue
		case in.Op == Add && in.Size == 4 && l.next == never && f.Insts[in.Args[1]].Op == Const:
			base := &lives[in.Args[0]]
			if l.implied, base.last = true, max(base.last, l.last); base.wants == backend.NoReg {
				base.wants = l.wants
			}
			continue
		case in.Exit != 0:
			for _, b := range f.kept(in.Exit) {
				lives[b.Value].last = max(lives[b.Value].last, here+1)
			}
		}
		args := in.Args[:in.arity()]
		for k, a := range args {
			l.after[k] = lives[a].next
		}
		for _, a := range args {
			lives[a].next, lives[a].last = here, max(lives[a].last, here)
		}
		if a := &lives[in.Args[0]]; a.last == here && in.Op < Const {
			a.wants = l.wants // so that the operation can be done in place
		}
	}
	if f.loops() { // what the loop does not change is needed each time round
		for i := range f.loop {
			if lives[i].last > position(2*f.loop) && f.Insts[i].Op != Phi {
				lives[i].last = end
			}
		}
	}
}
