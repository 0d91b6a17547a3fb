package randomtest

import (
	"slices"

	"github.com/vax11/vax11/cpu/isa"
)

// A trial of one instruction cannot show what an engine does across several: dropping condition codes,
// fusing operations, keeping values in host registers. A sequence is a short loop of everyday
// instructions with forward branches. Its registers have fixed roles, so that it seldom strays.
const (
	dataRegisters = 6 // from R0
	loopCounter   = 6
	indexRegister = 7
	firstPointer  = 8 // to SP
)

// The instructions that sequences are made of, by the kind of thing that they do.
var setsCodes, branches, anyEveryday = sortInstructions()

func sortInstructions() (common, branching, all []*isa.Info) {
	leaves := []isa.Opcode{isa.JMP, isa.JSB, isa.RSB, isa.BSBB, isa.BSBW, isa.BPT, isa.XFC, isa.POLYF, isa.POLYD, isa.POLYG}
	for _, info := range isa.All() {
		has := func(f func(o isa.Operand) bool) bool { return slices.ContainsFunc(info.Operands, f) }
		if info.Group > isa.GroupFloat || info.IsCase() || slices.Contains(leaves, info.Opcode) ||
			has(func(o isa.Operand) bool { return o.Type.Size() == 16 }) {
			continue
		}
		all = append(all, info)
		switch {
		case len(info.Operands) == 1 && info.Operands[0].Access == isa.Branch:
			branching = append(branching, info)
		case info.Group == isa.GroupSimple && !has(func(o isa.Operand) bool { return o.Type != isa.Long }):
			common = append(common, info)
		}
	}
	return common, branching, all
}

func (g *generator) sequence() {
	g.psl &^= isa.PSLT | pick(g, 0, isa.PSLIV, isa.PSLIV, isa.PSLIV)
	g.reg[loopCounter], g.reg[indexRegister] = 1+g.Uint32N(3), g.near(5)
	for r := firstPointer; r <= int(isa.SP); r++ {
		g.reg[r] = page*(1+g.Uint32N(7)) + g.near(40)&^pick[uint32](g, 0, 3, 3)
	}
	// Building from the end makes each branch's distance known.
	var starts []int // of the instructions so far, from the end
	var code []byte
	for n := 2 + g.IntN(12); n > 0 && len(code) < 90; n-- {
		starts = append(starts, len(code))
		skip := len(code) - starts[max(len(starts)-1-g.IntN(4), 0)]
		info := pick(g, pick(g, setsCodes, setsCodes, branches, anyEveryday, anyEveryday)...)
		code = append(g.everyday(info, skip), code...)
	}
	code = append(code, byte(isa.SOBGTR), isa.CodeRegister|loopCounter)
	g.info, g.code = nil, append(code, byte(-len(code)-1))
	g.isSequence = true
}

func (g *generator) everyday(info *isa.Info, skip int) []byte {
	g.info, g.code, g.values = info, info.Opcode.Append(nil), nil
	for i, o := range info.Operands {
		data := g.data(i)
		g.values = append(g.values, 0)
		placesField := info.Group == isa.GroupField && o.Access == isa.Read
		switch choice := g.IntN(10); {
		case o.Access == isa.Branch:
			g.code = append(g.code, appendLongs(nil, uint32(skip))[:o.Type.Size()]...)
		case o.Access == isa.Read && (choice < 2 || placesField && choice < 9 || g.is(isa.BISPSW, isa.BICPSW)):
			g.code = append(g.code, byte(g.IntN(pick(g, 4, 16, 32))))
		case o.Access == isa.Read && choice < 3:
			g.code = append(append(g.code, isa.CodeAutoincrement|byte(isa.PC)), data...)
		case o.Access != isa.Address && choice < 7:
			g.code = append(g.code, isa.CodeRegister|byte(g.IntN(pick(g, 2, dataRegisters-1))))
		default:
			g.pointerOperand()
		}
	}
	return g.code
}

func (g *generator) pointerOperand() {
	if g.oneIn(6) {
		g.code = append(g.code, isa.CodeIndex|indexRegister)
	}
	r := byte(firstPointer + g.IntN(pick(g, 2, int(isa.PC)-firstPointer)))
	mode := pick[byte](g, isa.CodeDeferred, isa.CodeAutoincrement, isa.CodeAutodecrement, isa.CodeByteDisplacement, isa.CodeByteDisplacement)
	if g.code = append(g.code, mode|r); mode == isa.CodeByteDisplacement {
		g.code = append(g.code, byte(4*g.near(3)))
	}
}

// at returns the part of a sequence that starts at pc, as if it were a trial by itself.
func (t trial) at(pc uint32) *trial {
	var in isa.Instruction
	if offset := pc - t.pc; offset < uint32(len(t.code)) && in.Decode(t.code[offset:], pc) == nil {
		t.pc, t.code, t.info = pc, t.code[offset:][:in.Len], in.Info
	}
	return &t
}
