package randomtest

import (
	"encoding/binary"
	"slices"

	"github.com/vax11/vax11/cpu/ipr"
	"github.com/vax11/vax11/cpu/isa"
)

// This file chooses operands that reach deep into each instruction.

// long favours the values at which arithmetic changes its behaviour.
func (g *generator) long() uint32 {
	switch g.IntN(8) {
	case 0:
		return g.near(2)
	case 1:
		return g.near(70)
	case 2, 3:
		return pick[uint32](g, 0x80, 0x100, 0x8000, 0x10000, 0x80000000, 1<<g.IntN(32))*pick(g, 1, ^uint32(0)) + g.near(1)
	case 4:
		return g.Uint32N(dataEnd)
	case 5:
		return uint32(int32(g.Uint32()) >> g.IntN(32))
	}
	return g.Uint32()
}

func (g *generator) floating(t isa.DataType) []byte {
	expBits := map[isa.DataType]int{isa.F: 8, isa.D: 8, isa.G: 11, isa.H: 15}[t]
	bias := uint32(1) << (expBits - 1)
	exp := bias + pick(g, g.near(1), g.near(1), g.near(8), g.near(8), g.near(34), g.near(34), g.near(130), g.near(130),
		pick[uint32](g, 8, 16, 32)+g.near(1), bias+g.near(2), bias/2+g.near(1), -bias/2+g.near(1), g.Uint32())
	data := make([]byte, t.Size())
	style, cut := g.IntN(4), g.IntN(len(data))
	for i := range data {
		if data[i^1] = byte(g.Uint32()); i > cut && style < 2 {
			data[i^1] = -byte(style)
		}
	}
	first := binary.LittleEndian.Uint16(data)&^(1<<15-1<<(15-expBits)) | uint16(exp%(2*bias)<<(15-expBits))
	binary.LittleEndian.PutUint16(data, first)
	return data
}

// data returns the value of an operand that is not an address.
func (g *generator) data(i int) []byte {
	t := g.info.Operands[i].Type
	if t.IsFloat() {
		data := g.floating(t)
		if i > 0 && g.info.Operands[i-1].Type == t && g.oneIn(5) { // close to the last
			binary.LittleEndian.PutUint32(data, g.values[i-1]^pick[uint32](g, 0, 0x8000))
		}
		return data
	}
	return appendLongs(nil, g.integer(i), g.long(), g.long(), g.long())[:t.Size()]
}

func (g *generator) integer(i int) uint32 {
	o, rest := g.info.Operands[i], g.info.Operands[i+1:]
	switch {
	case g.is(isa.MTPR) && i == 1, g.is(isa.MFPR) && i == 0:
		// The others would disturb the driver, or tell of the host or of time.
		return uint32(pick(g, ipr.KSP, ipr.ESP, ipr.SSP, ipr.USP, ipr.IPL, ipr.ASTLVL, ipr.SIRR, ipr.SISR, ipr.TBIA, ipr.TBIS,
			pick[ipr.Number](g, 5, 6, 7, 14, 15, 22, 23, 64, 0x80000000)))
	case g.info.Group == isa.GroupDecimal && o.Type == isa.Word:
		if g.oneIn(100) {
			return pick[uint32](g, 32, 0x100, 0xFFFF)
		}
		return g.Uint32N(pick[uint32](g, 4, 12, 32, 32))
	case g.is(isa.PROBER, isa.PROBEW) && i == 0 && g.oneIn(2):
		return uint32(isa.User)
	case g.is(isa.MOVC5) && i == 0 && g.oneIn(3):
		return 0
	case g.is(isa.ASHP) && i == 3:
		return g.Uint32N(10)
	case g.info.Group == isa.GroupCharacter && o.Type == isa.Word:
		if g.oneIn(200) {
			return pick[uint32](g, 0x7FFF, 0x8000, 0xFFFF)
		}
		return g.Uint32N(pick[uint32](g, 2, 5, 5, 20, 20, 20, 60, 60, 60, 700))
	case g.info.Group == isa.GroupCharacter && o.Type == isa.Byte:
		return uint32(g.character())
	case g.oneIn(8):
	case g.is(isa.ASHP, isa.ASHL, isa.ASHQ, isa.ROTL) && i == 0:
		return g.near(pick(g, 4, 34, 70))
	case g.info.Group == isa.GroupField && len(rest) > 0 && o.Access == isa.Read && (i > 0 || !g.is(isa.INSV)):
		return pick(g, g.Uint32N(33), g.Uint32N(33), g.Uint32N(33), 32-g.Uint32N(2), g.near(100))
	case g.is(isa.POLYF, isa.POLYD, isa.POLYG, isa.POLYH):
		return g.Uint32N(pick[uint32](g, 2, 3, 4, 33))
	case g.is(isa.BISPSW, isa.BICPSW, isa.CALLS):
		return g.Uint32N(256)
	case g.info.IsCase() && i > 0:
		return pick(g, g.Uint32N(4), g.values[0]-g.Uint32N(4))
	case i > 0 && g.oneIn(6):
		return g.values[g.IntN(i)] + g.near(1)
	}
	return g.long()
}

// character has few values, so that strings often match.
func (g *generator) character() byte { return pick[byte](g, 0, 0, 0, 0, 0, 'a', 'a', 0x80, 0xFF) }

// address makes what an address operand points at.
func (g *generator) address(i int) uint32 {
	t := g.info.Operands[i].Type
	switch {
	case g.info.Group == isa.GroupDecimal:
		return g.store(g.decimalOperand(i))
	case g.info.Group == isa.GroupCharacter:
		return g.characterOperand(i)
	case g.is(isa.POLYF, isa.POLYD, isa.POLYG, isa.POLYH):
		var table []byte
		for range min(g.values[1], 5) + 1 {
			table = append(table, g.floating(g.info.Operands[0].Type)...)
		}
		return g.store(table)
	case g.is(isa.CALLS, isa.CALLG) && i == 1:
		entry := g.target()
		g.putCode(entry, appendLongs(nil, g.Uint32()&^pick[uint32](g, 0, isa.MaskMBZ, isa.MaskMBZ, 0x303F, 0xFFFF))[:2])
		return entry
	case g.is(isa.JMP, isa.JSB):
		return g.target()
	case g.is(isa.INSQUE, isa.REMQUE):
		return g.absoluteQueue()
	case g.is(isa.INSQHI, isa.INSQTI, isa.REMQHI, isa.REMQTI):
		return g.relativeQueue()
	case g.is(isa.PROBER, isa.PROBEW) && g.oneIn(4):
		return g.long()
	}
	return g.place(uint32(t.Size()))
}

// target is somewhere to go, away from the instruction.
func (g *generator) target() uint32 { return seaEnd - page + g.near(40) }

// length returns the length operand that goes with address operand i.
func (g *generator) length(i int) uint32 {
	for j := i - 1; j >= 0; j-- {
		if g.info.Operands[j].Type == isa.Word {
			return g.values[j]
		}
	}
	return 0
}

func (g *generator) characterOperand(i int) uint32 {
	switch {
	case g.is(isa.MOVTC, isa.MOVTUC) && i == 3, g.is(isa.SCANC, isa.SPANC) && i == 2, g.is(isa.CRC) && i == 0:
		table := g.place(256)
		g.put(table, []byte{g.character()})
		g.put(table+'a', []byte{g.character()})
		return table
	case g.is(isa.MOVC3, isa.MOVC5, isa.MOVTC) && i == len(g.info.Operands)-1 && g.oneIn(3):
		return g.values[1] + g.near(10)
	}
	length := min(g.length(i), 700)
	va := g.place(length)
	for j, common := uint32(0), pick(g, 1, 4, 40); j < min(length, 40); j++ {
		g.put(va+j, []byte{0})
		if g.oneIn(common) {
			g.put(va+j, []byte{g.character()})
		}
	}
	return va
}

func (g *generator) digits(n uint32) []byte {
	digits := make([]byte, n)
	alphabet, zeros := pick(g, "0123456789", "0123456789", "09", "9", "0001"), g.Uint32N(n+1)*g.Uint32N(2)
	for i := range digits {
		if digits[i] = '0'; uint32(i) >= zeros {
			digits[i] = alphabet[g.IntN(len(alphabet))]
		}
	}
	return digits
}

func (g *generator) decimalOperand(i int) []byte {
	n := min(g.length(i), 32)
	switch {
	case g.is(isa.EDITPC) && i == 2:
		return g.pattern(n)
	case g.is(isa.EDITPC) && i == 3:
		return make([]byte, 80)
	case g.is(isa.CVTTP, isa.CVTPT) && i == 2:
		table := make([]byte, 0xA0)
		for j := '0'; j <= '9'; j++ {
			table[j] = byte(g.IntN(11)<<4 | (9 + g.IntN(7)))
		}
		return table
	case g.is(isa.CVTSP) && i == 1, g.is(isa.CVTTP) && i == 1, g.is(isa.CVTPS, isa.CVTPT) && i > 1:
		text := g.digits(n)
		if !g.is(isa.CVTTP) {
			text = slices.Insert(text, 0, pick[byte](g, '+', '-', '-', ' '))
		}
		if len(text) > 0 && g.oneIn(20) {
			text[g.IntN(len(text))] = pick[byte](g, '/', ':', ' ', 0xB5)
		}
		return text
	}
	packed := make([]byte, n/2+1)
	for j, digit := range append(g.digits(n), byte(0xA+g.IntN(6))) {
		at := j + int(1-n%2)
		packed[at/2] |= digit & 0xF << (4 - at%2*4)
	}
	return packed
}

// pattern returns an EDITPC pattern that mostly uses up a source of n digits.
func (g *generator) pattern(n uint32) (p []byte) {
	if g.oneIn(3) {
		n = g.Uint32N(33)
		p = append(p, 0x47, byte(n))
	}
	if g.oneIn(20) {
		n += pick(g, 1, ^uint32(0))
	}
	for written := 0; int32(n) > 0 || g.oneIn(2); {
		switch count := 1 + g.Uint32N(15); {
		case written < 40 && g.oneIn(4):
			p = append(p, pick(g, []byte{1}, []byte{2}, []byte{3}, []byte{4}, []byte{0x81}, []byte{0x83},
				[]byte{0x40 + byte(g.IntN(5)), '!' + byte(g.IntN(15))})...)
			written += 3
		case g.oneIn(8) && len(p) > 0 && p[len(p)-1]&0xF0 == 0x90:
			p = append(p, pick[byte](g, 0x45, 0x46), byte(g.IntN(int(p[len(p)-1]&0xF)+1)))
		case g.oneIn(200):
			return append(p, pick[byte](g, 5, 0x3F, 0x48, 0x80, 0x90, 0xB1, 0xFF))
		case int32(n) > 0:
			count = min(count, n)
			p, n = append(p, pick[byte](g, 0x90, 0xA0)|byte(count)), n-count
		}
	}
	return append(p, 0)
}

// ring returns the addresses of a header and up to three entries.
func (g *generator) ring(alignment uint32) []uint32 {
	entries := make([]uint32, 1+g.IntN(4))
	for i := range entries {
		if entries[i] = (g.place(16) + alignment - 1) &^ (alignment - 1); g.oneIn(40) {
			entries[i] += 4
		}
	}
	return entries
}

func (g *generator) absoluteQueue() uint32 {
	q := g.ring(1)
	for i, entry := range q {
		g.putLongs(entry, q[(i+1)%len(q)], q[(i+len(q)-1)%len(q)])
	}
	return q[0]
}

func (g *generator) relativeQueue() uint32 {
	q := g.ring(8)
	for i, entry := range q {
		g.putLongs(entry, q[(i+1)%len(q)]-entry, q[(i+len(q)-1)%len(q)]-entry)
	}
	if g.oneIn(10) { // locked
		g.put(q[0], []byte{g.space[offset(q[0])] | 1})
	}
	return q[0]
}

// prepare sets up what an instruction uses apart from its operands.
func (g *generator) prepare() {
	sp := g.reg[isa.SP]
	switch g.info.Opcode {
	case isa.RSB:
		g.putLongs(sp, g.target())
	case isa.RET:
		g.reg[isa.FP] = g.place(80)
		g.putLongs(g.reg[isa.FP], 0, g.Uint32()&^pick[uint32](g, 0, 0xFF10, 0xFF10, 0xFF00, 0x0F0FFF10), g.long(), g.long(), g.target())
	case isa.REI:
		mode := max(g.psl.Current(), isa.AccessMode(g.IntN(4)))
		psl := isa.PSL(g.IntN(256)).WithModes(mode, max(mode, isa.AccessMode(g.IntN(4))))
		if mode == isa.Kernel {
			psl = psl.WithIPL(uint8(g.IntN(32)))
		}
		if g.oneIn(10) {
			psl = psl&isa.PSLCC | isa.PSLCM | isa.PSLCurrent | isa.PSLPrevious
		}
		if g.oneIn(3) {
			psl ^= 1 << g.IntN(32)
		}
		g.putLongs(sp, g.target(), uint32(psl))
		g.astlvl = g.Uint32N(5)
	}
	if g.careful {
		g.taken = 1 << isa.SP
	}
}
