package asm

import (
	"fmt"
	"strings"

	"github.com/vax11/vax11/cpu/isa"
)

type instruction struct {
	info     *isa.Info
	operands []operand
}

func (p *parser) instruction(name token) {
	info, isJump := isa.LookupName(name.text), false
	if info == nil {
		info, isJump = jumpBranch(name.text), true
	}
	if info == nil {
		p.failf("unknown instruction %v", name)
		return
	}
	in := instruction{info, make([]operand, 0, len(info.Operands))}
	p.operands(name.text, len(info.Operands), func(i int) {
		in.operands = append(in.operands, p.operand(info.Operands[i]))
	})
	if isJump {
		p.emit(&jump{short: in})
	} else {
		p.emit(&in)
	}
}

// operands parses the n operands of an instruction.
func (p *parser) operands(name string, n int, operand func(i int)) {
	i := 0
	for ; i < n && p.peek(0).kind != endToken; i++ {
		if i > 0 {
			p.expect(",")
		}
		operand(i)
	}
	switch {
	case i == n && !p.is(0, ",") && (n > 0 || p.peek(0).kind == endToken):
	case n == 1:
		p.failf("%s takes 1 operand", name)
	default:
		p.failf("%s takes %d operands", name, n)
	}
}

func (in *instruction) opcodeLen() int {
	var buffer [2]byte
	return len(in.info.Opcode.Append(buffer[:0]))
}

func (in *instruction) len() int64 {
	n := in.opcodeLen()
	for i := range in.operands {
		n += in.operands[i].len()
	}
	return int64(n)
}

func (in *instruction) place(int64) (int64, error) { return in.len(), nil }

func (in *instruction) grow(addr int64, worst bool) (grew bool) {
	addr += int64(in.opcodeLen())
	for i := range in.operands {
		addr += int64(in.operands[i].len())
		grew = in.operands[i].grow(addr, worst) || grew
	}
	return grew
}

func (in *instruction) encode(out []byte, addr int64) error {
	at := len(in.info.Opcode.Append(out[:0]))
	for i := range in.operands {
		end := at + in.operands[i].len()
		if err := in.operands[i].encode(out[at:end], addr+int64(end)); err != nil {
			return in.blame(i, err)
		}
		at = end
	}
	// The decoder knows which modes each operand may have.
	var decoded isa.Instruction
	if err := decoded.Decode(out, uint32(addr)); err != nil {
		return in.blame(decoded.Count, err)
	}
	return nil
}

func (in *instruction) blame(operand int, err error) error {
	return fmt.Errorf("%s, operand %d: %w", strings.ToLower(in.info.Name), operand+1, err)
}
