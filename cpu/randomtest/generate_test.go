package randomtest

import (
	"encoding/binary"
	"math/rand/v2"
	"slices"

	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/cpu/mmu"
)

type extent struct{ start, end uint32 }

func (e extent) overlaps(f extent) bool { return e.start < f.end && f.start < e.end }

// A generator makes the trials of a batch.
type generator struct {
	*rand.Rand
	sequences bool
	space     [spaceSize]byte // as the trials so far have patched it
	dirty     []uint32        // offsets of the longwords to be patched
	sea       []uint32        // bytes of code to be made BPT again

	*trial
	reg [16]uint32
	// careful trials use each register for one purpose and have no stray addresses, so that the
	// operands are the ones intended.
	careful bool
	taken   uint16 // registers
	used    []extent
}

// generate makes a batch. One in every five is of sequences.
func generate(seed uint64) *batch {
	g := &generator{Rand: rand.New(rand.NewPCG(780, seed)), sequences: seed%5 == 4}
	for va := uint32(0); va < spaceSize; va += 4 {
		long := g.long()
		if va >= seaStart && va < seaEnd {
			long = 0x01010101 * uint32(isa.BPT)
		}
		binary.LittleEndian.PutUint32(g.space[offset(va):], long)
	}
	b := &batch{space: g.space}
	for range batchSize {
		b.trials = append(b.trials, g.next())
	}
	return b
}

func (g *generator) oneIn(n int) bool { return g.IntN(n) == 0 }

func pick[T any](g *generator, choices ...T) T { return choices[g.IntN(len(choices))] }

// near returns a number within n of zero.
func (g *generator) near(n int) uint32 { return uint32(g.IntN(2*n+1) - n) }

func (g *generator) put(va uint32, data []byte) {
	for i, b := range data {
		if at := va + uint32(i); exists(at) {
			g.space[offset(at)] = b
			g.dirty = append(g.dirty, offset(at)&^3)
		}
	}
}

func (g *generator) putLongs(va uint32, longs ...uint32) { g.put(va, appendLongs(nil, longs...)) }

func (g *generator) putCode(va uint32, code []byte) {
	g.put(va, code)
	for i := range code {
		g.sea = append(g.sea, va+uint32(i))
	}
}

// place finds room for size bytes of data, often across the end of a page.
func (g *generator) place(size uint32) (va uint32) {
	for range 100 {
		va = g.Uint32N(dataEnd + 2*page)
		if g.oneIn(3) {
			va = va | mmu.OffsetMask - g.Uint32N(min(size, 300)+1) + 1
		} else if g.oneIn(2) {
			va &^= 3
		}
		limit := uint32(dataEnd)
		if va >= dataEnd {
			va, limit = va-dataEnd+p1Start, mmu.SystemBase
		}
		if (va+size <= limit || g.oneIn(8)) && !slices.ContainsFunc(g.used, extent{va, va + size}.overlaps) {
			break
		}
	}
	g.used = append(g.used, extent{va, va + size})
	return va
}

func (g *generator) store(data []byte) uint32 {
	va := g.place(uint32(len(data)))
	g.put(va, data)
	return va
}

func (g *generator) next() *trial {
	for _, va := range g.sea {
		g.put(va, []byte{byte(isa.BPT)})
	}
	g.trial, g.sea, g.used, g.taken = &trial{astlvl: 4}, g.sea[:0], g.used[:0], 0
	opcode := isa.NOP
	if !g.sequences {
		opcode = g.opcode()
	}
	g.info, g.code = isa.Lookup(opcode), opcode.Append(nil)
	g.chooseMode(opcode)
	g.choosePages()
	g.pc = seaMiddle - g.Uint32N(pick[uint32](g, 12, 200, 200))
	for i := range g.reg {
		g.reg[i] = g.long()
	}
	for mode := range g.stacks {
		g.stacks[mode] = g.place(16) + 12
	}
	g.reg[isa.SP] = g.place(128) + 64
	if g.sequences {
		g.sequence()
	} else if g.info != nil {
		g.prepare()
		for i := range g.info.Operands {
			g.operand(i)
		}
		for i := 0; g.info.IsCase() && i < 4; i++ {
			g.displacement(2)
		}
	}
	g.putCode(g.pc, g.code)
	g.regs, g.stacks[g.psl.Current()] = [isa.SP]uint32(g.reg[:]), g.reg[isa.SP]
	slices.Sort(g.dirty)
	for _, at := range slices.Compact(g.dirty) {
		g.patches = append(g.patches, patch{at, binary.LittleEndian.Uint32(g.space[at:])})
	}
	g.dirty = g.dirty[:0]
	return g.trial
}

func (g *generator) opcode() isa.Opcode {
	if g.oneIn(200) {
		return pick[isa.Opcode](g, 0x57, 0x59, 0x5A, 0x5B, 0x77, 0xFE, 0xFF, 0xFD00|isa.Opcode(g.IntN(0x32)))
	}
	for {
		// Instructions with more operands have more to get wrong.
		if info := pick(g, isa.All()...); g.IntN(5) < 1+len(info.Operands) || info.Opcode == isa.REI || info.Opcode == isa.RET {
			return info.Opcode
		}
	}
}

// chooseMode keeps kernel mode, which could overwrite the driver, for what needs it.
func (g *generator) chooseMode(opcode isa.Opcode) {
	mode, level := isa.AccessMode(1+g.IntN(3)), 0
	g.careful = g.oneIn(2) || g.is(isa.MOVTC, isa.MOVTUC) || g.info != nil && g.info.Group == isa.GroupDecimal
	switch opcode {
	case isa.MTPR, isa.MFPR, isa.REI, isa.PROBER, isa.PROBEW, isa.CHMK, isa.CHME, isa.CHMS, isa.CHMU, isa.MOVPSL:
		if !g.oneIn(3) {
			mode, level, g.careful = isa.Kernel, g.IntN(32), true
		}
	}
	previous := max(mode, isa.AccessMode(g.IntN(4)))
	g.psl = (isa.PSL(g.IntN(256)) | isa.PSLT).WithModes(mode, previous).WithIPL(uint8(level))
}

func (g *generator) choosePages() {
	g.alias, g.paged, g.warm = usualAlias, g.oneIn(2), g.oneIn(2)
	for i := range g.ptes {
		g.ptes[i] = usualPTE(i)
	}
	for range pick(g, 0, 0, 0, 0, 0, 1, 3, 10) {
		pte := &g.ptes[pick(g, 0, 1, 2, 3, 4, 5, 6, 7, 14, 15)]
		switch {
		case g.oneIn(30):
			g.alias &^= mmu.Valid
		case g.oneIn(20):
			g.ptes[seaMiddle/page] &^= mmu.Valid
		case g.paged || g.oneIn(3):
			*pte &^= mmu.Valid
		default:
			*pte = *pte&^userRead | pick(g, userRead, noAccess, mmu.PTE(2+g.IntN(14))<<27)
		}
	}
}

// register picks n registers in a row, and says whether they are still free to be given values.
func (g *generator) register(n int) (r byte, free bool) {
	for try := 0; ; try++ {
		r = byte(g.IntN(16 - n))
		mask := uint16(1<<n-1) << r
		if free = g.taken&mask == 0; free || !g.careful || try == 100 {
			g.taken |= mask
			return r, free
		}
	}
}

// base picks a register and, if it is free, gives it a value.
func (g *generator) base(value uint32) byte {
	r, free := g.register(1)
	if free {
		g.reg[r] = value
	}
	return r
}

func (g *generator) displacement(size int) {
	d := pick(g, g.near(127), g.near(400), g.near(400), g.Uint32())
	g.code = append(g.code, appendLongs(nil, d)[:size]...)
}

func (g *generator) operand(i int) {
	o := g.info.Operands[i]
	size := o.Type.Size()
	if o.Access == isa.Branch {
		g.displacement(size)
		return
	}
	if o.Access == isa.Address {
		g.values = append(g.values, g.address(i))
		g.memoryOperand(g.values[i], size)
		return
	}
	data := g.data(i)
	g.values = append(g.values, binary.LittleEndian.Uint32(append(data[:size:size], 0, 0, 0)))
	literal, isLiteral := isa.ShortLiteral(o.Type, data)
	switch choice := g.IntN(10); {
	case o.Access == isa.Read && choice < 3 && isLiteral:
		g.code = append(g.code, byte(literal))
	case o.Access == isa.Read && choice == 0 && !g.careful:
		g.code = append(g.code, byte(g.IntN(64)))
	case o.Access == isa.Read && choice < 2:
		g.code = append(append(g.code, isa.CodeAutoincrement|byte(isa.PC)), data...)
	case choice < 5 && (!g.careful || size < 16 || g.taken == 0):
		g.registerOperand(data)
	default:
		g.memoryOperand(g.store(data), size)
	}
}

func (g *generator) registerOperand(data []byte) {
	r, free := g.register((len(data) + 3) / 4)
	g.code = append(g.code, isa.CodeRegister|r)
	for i := 0; free && i < len(data); i++ {
		reg, shift := &g.reg[int(r)+i/4], i%4*8
		*reg = *reg&^(0xFF<<shift) | uint32(data[i])<<shift
	}
}

// memoryOperand adds a specifier, in any mode, for the operand at va.
func (g *generator) memoryOperand(va uint32, size int) {
	if !g.careful && g.oneIn(50) {
		va = g.long()
	}
	if g.oneIn(5) {
		r := g.base(pick(g, g.near(4), g.near(4), g.long()))
		g.code = append(g.code, isa.CodeIndex|r)
		va -= g.reg[r] * uint32(size)
	}
	if !g.careful && g.oneIn(60) { // mostly reserved modes
		g.code = append(g.code, pick(g, byte(g.IntN(64)), isa.CodeIndex|byte(g.IntN(16)), isa.CodeRegister|byte(g.IntN(16)),
			byte(4+g.IntN(5))<<4|byte(isa.PC)))
		return
	}
	pointer := func() uint32 { return g.store(appendLongs(nil, va)) }
	switch g.IntN(12) {
	case 0, 1:
		g.code = append(g.code, isa.CodeDeferred|g.base(va))
	case 2, 3:
		g.code = append(g.code, isa.CodeAutodecrement|g.base(va+uint32(size)))
	case 4, 5:
		g.code = append(g.code, isa.CodeAutoincrement|g.base(va))
	case 6:
		g.code = append(g.code, isa.CodeAutoincrementDeferred|g.base(pointer()))
	case 7:
		g.code = appendLongs(append(g.code, isa.CodeAutoincrementDeferred|byte(isa.PC)), va)
	case 8:
		g.displaced(pointer(), isa.CodeIndirect)
	default:
		g.displaced(va, 0)
	}
}

func (g *generator) displaced(va uint32, indirect byte) {
	scale := g.IntN(3)
	size, mode := 1<<scale, byte(isa.CodeByteDisplacement+0x20*scale)|indirect
	d := va - (g.pc + uint32(len(g.code)+1+size))
	if g.oneIn(3) && isa.DisplacementSize(int32(d)) <= size {
		mode |= byte(isa.PC)
	} else {
		d = uint32(int32(g.Uint32()) >> (32 - 8*size))
		mode |= g.base(va - d)
	}
	g.code = append(append(g.code, mode), appendLongs(nil, d)[:size]...)
}
