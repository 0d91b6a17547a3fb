package asm

import (
	"slices"
	"strings"

	"github.com/vax11/vax11/cpu/isa"
)

// A jump is a branch that reaches any address: jbr, jeql, jbs and their like.
// For a distant target, jeql becomes a BNEQ over a BRW or a JMP.
type jump struct {
	short instruction
	reach reach
}

type reach uint8

const (
	byteReach reach = iota
	wordReach
	longReach
)

// jumpBranch returns the branch that a jump's name stands for, or nil.
func jumpBranch(name string) *isa.Info {
	rest, ok := strings.CutPrefix(strings.ToLower(name), "j")
	switch {
	case !ok:
		return nil
	case rest == "br":
		return isa.Lookup(isa.BRB)
	case rest == "bsb":
		return isa.Lookup(isa.BSBB)
	}
	info := isa.LookupName("b" + rest)
	if info == nil || !hasOpposite(info.Opcode) {
		return nil
	}
	return info
}

// hasOpposite reports whether the opcode's low bit inverts its condition.
func hasOpposite(op isa.Opcode) bool {
	return isa.BNEQ <= op && op <= isa.BLEQ || isa.BGEQ <= op && op <= isa.BCS ||
		isa.BBS <= op && op <= isa.BBCC || op == isa.BLBS || op == isa.BLBC
}

func (j *jump) target() *operand { return &j.short.operands[len(j.short.operands)-1] }

// skipLen is the length of the opposite branch, if there is one.
func (j *jump) skipLen() int64 {
	if hasOpposite(j.short.info.Opcode) {
		return j.short.len()
	}
	return 0
}

// The lengths of BRW and of JMP with a long displacement.
const wordJumpLen, longJumpLen = 3, 6

func (j *jump) place(int64) (int64, error) {
	switch j.reach {
	case wordReach:
		return j.skipLen() + wordJumpLen, nil
	case longReach:
		return j.skipLen() + longJumpLen, nil
	}
	return j.short.len(), nil
}

func (j *jump) grow(addr int64, worst bool) bool {
	size, _ := j.place(addr)
	v, _ := j.target().displacement(addr + size)
	need := reach(isa.DisplacementSize(v) / 2)
	if worst {
		need = longReach
	}
	grew := need > j.reach
	j.reach = max(j.reach, need)
	return j.short.grow(addr, worst) || grew
}

func (j *jump) encode(out []byte, addr int64) error {
	if j.reach == byteReach {
		return j.short.encode(out, addr)
	}
	n := j.skipLen()
	if n > 0 {
		skip := instruction{isa.Lookup(j.short.info.Opcode ^ 1), slices.Clone(j.short.operands)}
		skip.operands[len(skip.operands)-1].expr = expr{{value: (addr + int64(len(out))) & 0xFFFFFFFF}}
		if err := skip.encode(out[:n], addr); err != nil {
			return err
		}
	}
	word, long := isa.BRW, isa.JMP
	if j.short.info.Opcode == isa.BSBB {
		word, long = isa.BSBW, isa.JSB
	}
	op, target := word, *j.target()
	if target.size = 2; j.reach == longReach {
		op, target.mode, target.size = long, isa.Relative, 4
	}
	far := instruction{isa.Lookup(op), []operand{target}}
	return far.encode(out[n:], addr+n)
}
