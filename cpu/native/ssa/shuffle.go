package ssa

import (
	"slices"

	"github.com/vax11/vax11/cpu/native/backend"
)

// move is one of the copies that put values in place at the end of a function.
type move struct {
	to    Location
	value Value
	from  Place
}

// placeResults moves every result to its place, as if all at once.
func (g *Generator) placeResults() {
	moves := g.moves[:0]
	if g.f.loops() {
		moves = append(moves, g.atLoop...)
	} else {
		for _, r := range g.f.Results {
			moves = append(moves, move{to: Location(r.Reg), value: r.Value})
		}
	}
	for i := range moves {
		moves[i].from = g.place(moves[i].value)
	}
	g.moves = moves
	moves = slices.DeleteFunc(moves, func(m move) bool {
		return m.from.Plus == 0 && (m.from.At == m.to || g.lives[m.value].slot == m.to)
	})
	for len(moves) > 0 {
		i := slices.IndexFunc(moves, func(m move) bool {
			return !slices.ContainsFunc(moves, func(other move) bool { return other.from.At == m.to && other.to != m.to })
		})
		if i >= 0 {
			g.copy(moves[i].to, moves[i].from)
			moves = slices.Delete(moves, i, i+1)
			continue
		}
		// Every destination is still to be read, so they form circles. Break one.
		saved := moves[0].to
		g.copy(FirstSlot, Place{At: saved})
		for i := range moves {
			if moves[i].from.At == saved {
				moves[i].from.At = FirstSlot
			}
		}
	}
}

func (g *Generator) copy(to Location, from Place) {
	d := backend.Reg(to)
	if to >= FirstSlot {
		d = g.Host.Temp
	}
	source := backend.R(backend.Reg(from.At))
	switch {
	case from.At == Nowhere:
		source, from.Plus = backend.Imm(int64(from.Plus)), 0
	case from.At >= FirstSlot:
		g.Asm.Move(8, d, g.slot(from.At))
		source = backend.R(d)
	}
	if from.Plus != 0 {
		g.Asm.Address(4, d, backend.At(source.Base, int64(int32(from.Plus))))
		source = backend.R(d)
	}
	if to >= FirstSlot {
		g.Asm.Store(8, g.slot(to), source)
	} else if !source.Is(d) {
		g.Asm.Move(8, d, source)
	}
}
