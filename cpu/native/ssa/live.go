package ssa

import "github.com/vax11/vax11/cpu/native/backend"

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

// findLives works backward from the results and the effects.
func (g *Generator) findLives() {
	f := g.f
	g.lives = g.lives[:0]
	for range f.Insts {
		g.lives = append(g.lives, life{next: never, wants: backend.NoReg, reg: backend.NoReg, slot: Nowhere})
	}
	lives, end := g.lives, position(2*len(f.Insts))
	for _, r := range f.Results {
		if lives[r.Value].last = end; r.Phi == None {
			lives[r.Value].wants = r.Reg
		}
	}
	for i := len(f.Insts) - 1; i > 0; i-- {
		in, l, here := &f.Insts[i], &lives[i], position(2*i)
		if l.last == 0 && !in.hasEffect() || in.Op == Const {
			continue
		}
		if base, plus := f.Split(Value(i)); plus != 0 && l.next == never {
			l.implied = true
			lives[base].need(l.last, l.wants)
			continue
		}
		if in.Exit != 0 {
			for _, b := range f.kept(in.Exit) {
				lives[b.Value].need(here+1, backend.NoReg)
			}
		}
		for k, a := range in.Args {
			l.after[k] = lives[a].next
		}
		for _, a := range in.Args {
			lives[a].next = here
			lives[a].need(here, backend.NoReg)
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

func (l *life) need(until position, wants backend.Reg) {
	if l.last = max(l.last, until); l.wants == backend.NoReg {
		l.wants = wants
	}
}
