package cputest

import (
	"bytes"
	"encoding/binary"
	"math/big"
	"math/rand/v2"
	"slices"

	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/cpu/mmu"
	"github.com/vax11/vax11/sbi"
)

// A builder makes a machine that runs one instruction on sensible operands.
// The instruction, the stack and each operand, pointer and string lie across
// the boundary of pages that nothing else uses.
type builder struct {
	*State
	text        string
	leastFaults uint32

	r         *rand.Rand
	info      *isa.Info
	free      uint32 // the next page to use
	registers []int  // not yet used
	length    int    // of the string that the next address operand is
}

// landing is an address that holds a HALT.
const landing = 0x100

func build(r *rand.Rand, info *isa.Info) *builder {
	b := &builder{State: NewState(), r: r, info: info, free: mmu.PageSize, registers: r.Perm(int(isa.FP)), leastFaults: 1}
	b.PSL = isa.PSL(r.IntN(16)) | isa.PSL(r.IntN(2))*isa.PSLIV
	b.setUpStacks()

	code := info.Opcode.Append(nil)
	for i, o := range info.Operands {
		code = append(code, b.specifier(o, b.contents(i, o))...)
	}
	b.PC = b.place(code, 1)
	b.text, _ = isa.Disassembler{}.Instruction(code, b.PC)
	return b
}

func longs(values ...uint32) []byte {
	data, _ := binary.Append(nil, binary.LittleEndian, values)
	return data
}

func (b *builder) random(n int) []byte {
	data := make([]byte, n)
	for i := range data {
		data[i] = byte(b.r.Uint32())
	}
	return data
}

// place puts data in fresh pages, with a boundary inside it if its alignment allows.
func (b *builder) place(data []byte, align int) uint32 {
	before := min(1+b.r.IntN(max(len(data)-1, 1)), mmu.PageSize) &^ (align - 1)
	addr := b.free + mmu.PageSize - uint32(before)
	copy(b.Memory[addr:], data)
	b.free = (addr+uint32(len(data)))&^mmu.OffsetMask + mmu.PageSize
	return addr
}

// setUpStacks leaves room to push, something to pop, a frame and a process.
func (b *builder) setUpStacks() {
	above, below := slices.Concat(longs(landing, 0), b.random(4*b.r.IntN(13))), make([]byte, 4+b.r.IntN(60))
	switch b.info.Opcode {
	case isa.RSB, isa.REI, isa.POPR, isa.SVPCTX:
		below = nil
	default:
		above = nil
	}
	b.IPR[sbi.KSP] = b.place(slices.Concat(below, above), 1) + uint32(len(below))
	b.R[isa.FP] = b.place(slices.Concat(longs(0, b.r.Uint32()&0xEFFF00EF, 1, 2, landing), b.random(52)), 1)

	// LDPCTX may not fault, so the new kernel stack is in system space.
	b.IPR[sbi.PCBB] = b.place(slices.Concat(longs(mmu.SystemBase+MemorySize), b.random(76),
		longs(b.IPR[sbi.P0BR], 4<<24|scb/mmu.PageSize, b.IPR[sbi.P1BR], b.IPR[sbi.P1LR])), 4)
}

func (b *builder) register(value uint32) byte {
	r := b.registers[0]
	b.R[r], b.registers = value, b.registers[1:]
	return byte(r)
}

// specifier lays out an operand that holds data, in some mode.
func (b *builder) specifier(o isa.Operand, data []byte) (spec []byte) {
	size, align := uint32(o.Type.Size()), 1
	switch op := b.info.Opcode; {
	case o.Access == isa.Branch:
		return longs(b.r.Uint32N(8))[:size]
	case o.Access == isa.Read && b.r.IntN(8) == 0:
		return append([]byte{isa.CodeAutoincrement | byte(isa.PC)}, data...)
	case o.Access != isa.Address && size <= 4 && b.r.IntN(8) == 0:
		return []byte{isa.CodeRegister | b.register(binary.LittleEndian.Uint32(append(data, 0, 0, 0)))}
	case op == isa.ADAWI || isa.INSQHI <= op && op <= isa.REMQTI && o.Access == isa.Address:
		align = 8
	}
	addr := b.place(data, align)
	b.link(o, addr)
	if o.Access == isa.Read && align == 1 {
		b.leastFaults += min(size, 2)
	}
	if b.r.IntN(4) == 0 {
		index := b.r.Uint32N(5)
		spec, addr = []byte{isa.CodeIndex | b.register(index)}, addr-index*size
	}
	pointer := func() uint32 { b.leastFaults += 2; return b.place(longs(addr), 1) }
	switch b.r.IntN(8) {
	case 0:
		return append(spec, isa.CodeDeferred|b.register(addr))
	case 1, 2:
		return append(spec, isa.CodeAutoincrement|b.register(addr))
	case 3:
		return append(spec, isa.CodeAutodecrement|b.register(addr+size))
	case 4:
		return append(spec, isa.CodeAutoincrementDeferred|b.register(pointer()))
	case 5:
		return append(spec, isa.CodeWordDisplacement|b.register(addr-0x102), 2, 1)
	case 6:
		return append(spec, isa.CodeByteDisplacement|isa.CodeIndirect|b.register(pointer()+1), 0xFF)
	}
	return append(append(spec, isa.CodeAutoincrementDeferred|byte(isa.PC)), longs(addr)...)
}

// link makes an operand of a queue instruction one of a ring of three.
func (b *builder) link(o isa.Operand, addr uint32) {
	op := b.info.Opcode
	relative := isa.INSQHI <= op && op <= isa.REMQTI
	if o.Access != isa.Address || !relative && op != isa.INSQUE && op != isa.REMQUE {
		return
	}
	align := 1
	if relative {
		align = 8
	}
	ring := []uint32{addr, b.place(make([]byte, 8), align), b.place(make([]byte, 8), align)}
	for i, entry := range ring {
		next, previous := ring[(i+1)%3], ring[(i+2)%3]
		if relative {
			next, previous = next-entry, previous-entry
		}
		copy(b.Memory[entry:], longs(next, previous))
	}
}

// contents returns a value for operand i, or what its address leads to.
func (b *builder) contents(i int, o isa.Operand) []byte {
	op, group, size := b.info.Opcode, b.info.Group, o.Type.Size()
	isPoly := len(b.info.Operands) == 3 && group == isa.GroupFloat && b.info.Operands[2].Access == isa.Address
	number := func(n int) []byte { return append(longs(uint32(n)), make([]byte, 12)...)[:size] }
	switch {
	case o.Access == isa.Address && isPoly:
		var table []byte
		for range b.length + 1 {
			table = append(table, b.floating(b.info.Operands[0].Type)...)
		}
		return table
	case o.Access == isa.Address:
		return b.area(i)
	case o.Access == isa.Field:
		return b.random(5)
	case o.Type.IsFloat():
		return b.floating(o.Type)
	case o.Access != isa.Read:
	case o.Type == isa.Word && group == isa.GroupCharacter:
		b.length = b.r.IntN([]int{20, 1100}[b.r.IntN(2)])
		return number(b.length)
	case o.Type == isa.Word && (group == isa.GroupDecimal || isPoly):
		b.length = b.r.IntN(32)
		return number(b.length)
	case o.Type == isa.Byte && group == isa.GroupCharacter:
		return []byte{"ab"[b.r.IntN(2)]}
	case op == isa.MTPR || op == isa.MFPR:
		return number(int(sbi.ESP) + b.r.IntN(3))
	case op == isa.PUSHR || op == isa.POPR:
		return number(b.r.IntN(1 << isa.SP))
	case op == isa.BISPSW || op == isa.BICPSW:
		return number(b.r.IntN(256) &^ int(isa.PSLT))
	case op == isa.INDEX:
		return number([]int{5, 1, 9, 4, 3}[i])
	case b.info.IsCase() || op == isa.ASHP:
		return number(b.r.IntN(4))
	case group == isa.GroupField || b.r.IntN(2) == 0:
		return number(b.r.IntN(32))
	}
	return b.random(size)
}

func (b *builder) floating(t isa.DataType) []byte {
	d, _ := t.Format().FromRat(big.NewRat(b.r.Int64N(2000)-1000, 97+b.r.Int64N(900)))
	return binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(nil, d.Lo), d.Hi)[:t.Size()]
}

// area returns what address operand i points at.
func (b *builder) area(i int) []byte {
	digits := func(n int, high byte, step int) []byte {
		data := make([]byte, n)
		for j := range data {
			data[j] = high + byte(b.r.IntN(10)+step*b.r.IntN(10))
		}
		return data
	}
	switch op := b.info.Opcode; {
	case (op == isa.CALLS || op == isa.CALLG) && i == 1:
		return longs(b.r.Uint32() & 0xFFFF &^ isa.MaskMBZ)[:2]
	case op == isa.CVTSP && i == 1:
		return append([]byte("-"), digits(b.length, '0', 0)...)
	case op == isa.CVTTP && i == 1:
		return digits(b.length, '0', 0)
	case op == isa.CVTTP && i == 2:
		return bytes.Repeat([]byte{0x7D}, 256)
	case op == isa.EDITPC && i == 2:
		// Fill with stars, adjust the input to 12 digits, float 7, insert a point, move 5.
		return []byte{0x40, '*', 0x47, 12, 0xA7, 0x01, 0x44, '.', 0x95, 0x04, 0x00}
	case op == isa.EDITPC && i == 3:
		return b.random(15)
	case b.info.Group == isa.GroupDecimal:
		data := digits(b.length/2+1, 0, 16)
		if b.length%2 == 0 {
			data[0] &= 0xF
		}
		data[len(data)-1] = data[len(data)-1]&0xF0 | 0xC | byte(b.r.IntN(2))
		return data
	case b.info.Group == isa.GroupCharacter:
		// A string or a table. Searches and comparisons go far only if it is mostly alike.
		data := bytes.Repeat([]byte{"aaa\x00"[b.r.IntN(4)]}, max(b.length, 256))
		for range []int{0, 1, 2, len(data)}[b.r.IntN(4)] {
			data[b.r.IntN(len(data))] = byte(b.r.Uint32())
		}
		return data
	}
	return make([]byte, 8)
}
