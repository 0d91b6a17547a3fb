package ssa

import "github.com/vax11/vax11/cpu/native/backend"

// Client writes the parts of a function that this package knows nothing of.
type Client interface {
	// Custom writes a Custom instruction, whose result goes in d.
	Custom(in *Inst, d backend.Reg, args *[4]backend.Operand)
	// Exit writes a jump that takes an exit on a condition. It can ask for the exit's Places.
	Exit(exit ExitID, when backend.Cond)
}

// Generator turns functions into host code.
type Generator struct {
	Host   *backend.Host
	Asm    backend.Assembler
	Client Client
	// Slots is the memory for values that have no register, 8 bytes each. The first is kept for
	// shuffling. There must be one more than a function has instructions.
	Slots backend.Operand

	f        *Func
	lives    []life
	now      position
	regs     [backend.MaxRegs]Value // what each holds, or last held
	slots    []Value
	args     [4]backend.Operand
	compared Inst // the comparison whose outcome the host still has
	moves    []move
	atLoop   []move
}

// A loop of fewer instructions than this is slowed by lying in more cache lines than it must.
const shortLoop = 40

// Generate writes a function's instructions, and leaves its results where they belong. If it loops,
// the caller is to add a jump to the offset that is returned.
func (g *Generator) Generate(f *Func, at *backend.Offset) (loop backend.Offset) {
	g.f, g.compared = f, Inst{}
	g.findLives()
	g.placeParams()
	for i := 1; i < len(f.Insts); i++ {
		in, l := &f.Insts[i], &g.lives[i]
		switch g.now = position(2 * i); {
		case in.Op == Loop && f.loops():
			if g.startLoop(); len(f.Insts)-i < shortLoop {
				g.Asm.Align()
			}
			loop, g.compared = *at, Inst{}
		case in.Op == Const || in.Op == Param || in.Op == Loop || l.implied:
		case l.last != 0 || in.hasEffect():
			g.instruction(Value(i), in)
		}
	}
	g.now = position(2 * len(f.Insts))
	g.placeResults()
	return loop
}

func (g *Generator) instruction(v Value, in *Inst) {
	args := g.arguments(v, in)
	d := backend.NoReg
	if !in.hasEffect() || in.Op == Custom && in.Size != 0 {
		d = g.define(v, in)
	}
	a, b, asm := args[0], args[1], g.Asm
	switch in.Op {
	case Phi:
		if !a.Is(d) {
			asm.Move(4, d, a)
		}
	case Index:
		asm.Address(4, d, backend.At(a.Base, 0).By(b.Base, in.Bytes))
	case Extract:
		asm.Extract(in.Size, d, a.Base, uint8(in.K), in.Bytes)
		g.compared = Inst{}
	case Truncate:
		asm.Move(in.Bytes, d, a)
	case Extend:
		asm.Extend(in.Size, d, a, in.Bytes)
	case Load:
		asm.Move(in.Bytes, d, g.memory(in, a))
	case LoadSigned:
		asm.Extend(in.Size, d, g.memory(in, a), in.Bytes)
	case Store:
		asm.Store(in.Bytes, g.memory(in, a), b)
	case Holds:
		g.compare(in, a, b)
		asm.Set(in.Cond, backend.R(d))
	case StoreHolds:
		g.compare(in, a, b)
		asm.Set(in.Cond, backend.At(g.Host.State, in.K))
	case Select:
		g.compare(in, a, b)
		asm.Select(in.Cond, in.Bytes, d, args[2], args[3])
	case Guard, GuardBits:
		if in.Cond != backend.Always {
			g.compare(in, a, b)
		}
		g.Client.Exit(in.Exit, in.Cond)
	case Custom:
		g.Client.Custom(in, d, args)
		g.compared = Inst{}
	default:
		asm.Do(backend.Op(in.Op), in.Size, d, a, b)
		g.compared = Inst{}
	}
}

// memory returns what a Load or a Store refers to.
func (g *Generator) memory(in *Inst, window backend.Operand) backend.Operand {
	switch from := &g.f.Insts[in.Args[0]]; {
	case in.Args[0] == None:
		return backend.At(g.Host.State, in.K)
	case from.Op == Custom:
		return backend.At(window.Base, int64(int32(in.K-from.K)))
	}
	return backend.At(window.Base, in.K)
}

func (g *Generator) compare(in *Inst, a, b backend.Operand) {
	made := Inst{Op: Guard, Size: in.Size, Args: [4]Value{in.Args[0], in.Args[1]}}
	switch {
	case in.Op == GuardBits:
		g.Asm.Test(in.Size, a.Base, b)
		made = Inst{}
	case made != g.compared:
		g.Asm.Compare(in.Size, a, b)
	}
	g.compared = made
}

// Places appends where the values that an exit keeps are now, unless they are in their usual registers.
func (g *Generator) Places(to []Place, exit ExitID) []Place {
	for _, b := range g.f.kept(exit) {
		if x := g.lives[b.Value].reg; x != b.Usual || x == backend.NoReg {
			p := g.place(b.Value)
			p.Name = b.Name
			to = append(to, p)
		}
	}
	return to
}

func (g *Generator) place(v Value) (p Place) {
	l := &g.lives[v]
	if l.implied || g.f.Insts[v].Op == Const {
		if v, p.Plus = g.f.Split(v); v == None {
			p.At = Nowhere
			return p
		}
		l = &g.lives[v]
	}
	if p.At = l.slot; l.reg != backend.NoReg {
		p.At = Location(l.reg)
	}
	return p
}
