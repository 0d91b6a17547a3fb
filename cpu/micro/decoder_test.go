package micro

import (
	"encoding/binary"
	"math/rand/v2"
	"strings"
	"testing"
	"unsafe"

	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/cpu/isa/pdp11"
	"github.com/vax11/vax11/cpu/mmu"
)

// memory is a Source with some code at an address, and zeros everywhere else.
type memory struct {
	at   uint32
	code []byte
	page [mmu.PageSize]byte
}

func (m *memory) Code(va uint32) []byte {
	rest := m.page[va&mmu.OffsetMask:]
	if clear(rest); va-m.at < uint32(len(m.code)) {
		copy(rest, m.code[va-m.at:])
	}
	return rest
}

func (*memory) Reg(isa.Reg) uint32        { return 0 }
func (*memory) HasBreakpoint(uint32) bool { return false }

// Decoded ends a block soon after the code.
func (m *memory) Decoded(pc uint32) *Op {
	if pc-m.at > uint32(len(m.code)) {
		return &Op{}
	}
	return nil
}

// flatTimer asks for every timing operation that a flow can have.
type flatTimer struct{}

func (flatTimer) Describe(*Issued, uint32, *isa.Instruction)  {}
func (flatTimer) DescribeOther(*Issued, uint32, uint32, bool) {}
func (flatTimer) OperandCosts(op isa.Opcode) *OperandCosts {
	switch op {
	case isa.MULL3:
		return &OperandCosts{Factors: 3}
	case isa.POLYD:
		return &OperandCosts{Term: 3}
	case isa.MULP:
		return &OperandCosts{Pair: 3}
	}
	return &OperandCosts{Each: 2, Scan: 1}
}

// specifier returns a random one, usually in a mode that the operand allows. It
// favours a few registers, so that operands overlap.
func specifier(r *rand.Rand, o isa.Operand) []byte {
	random := func(n int) []byte {
		b := make([]byte, n)
		for i := range b {
			b[i] = []byte{0, 0, 0xFF, byte(r.Uint32())}[r.IntN(4)]
		}
		return b
	}
	if o.Access == isa.Branch {
		return random(o.Type.Size())
	}
	reg := []byte{0, 1, 2, 12, 13, 14, 15, byte(r.IntN(16))}[r.IntN(8)]
	mode := byte(5+r.IntN(11)) << 4
	switch {
	case r.IntN(4) == 0 && o.Access == isa.Read:
		return []byte{[]byte{0, 3, byte(r.IntN(64))}[r.IntN(3)]}
	case r.IntN(4) == 0 && o.Access != isa.Address:
		return []byte{isa.CodeRegister | reg%12}
	}
	code := []byte{mode | reg}
	switch {
	case mode >= isa.CodeByteDisplacement:
		code = append(code, random(1<<((mode-isa.CodeByteDisplacement)>>5))...)
	case mode|reg == 0x8F:
		code = append(code, random(o.Type.Size())...)
	case mode|reg == 0x9F:
		code = append(code, random(4)...)
	}
	if mode != isa.CodeRegister && r.IntN(5) == 0 {
		code = append([]byte{isa.CodeIndex | byte(r.IntN(3))}, code...)
	}
	return code
}

const tbis = 58 // the processor register, for which MTPR has a flow

// explorer verifies instructions, and counts the codes that it has seen.
type explorer struct {
	*testing.T
	r    *rand.Rand
	seen [NumCodes]int
}

var inUser = isa.PSL(0).WithModes(isa.User, isa.User)

// explore verifies an instruction's flow, and then variants for what its guards might see.
func (e *explorer) explore(code []byte, psl isa.PSL) {
	r := e.r
	source := &memory{at: []uint32{0x1000, 0x1000, 0x11FE}[r.IntN(3)], code: code}
	d := Decoder{Source: source, Instruments: []Instruments{{}, {Native: true}, {Timing: flatTimer{}}, {Observe: true}}[r.IntN(4)]}
	request := Request{PC: source.at, PSL: psl, Alone: r.IntN(4) == 0}
	if r.IntN(4) == 0 {
		request.Changing = &mmu.ByteSet{r.Uint64(), 7: r.Uint64()}
	}
	for range 4 {
		ops, _ := d.Decode(request)
		err := verify(ops)
		if err != nil {
			e.Fatalf("% X with %+v: %v\n%s", code, request, err, listing(ops))
		}
		var guards []Op
		for _, op := range ops {
			if e.seen[op.Code]++; op.Code == Guard && op.PC == request.PC {
				guards = append(guards, op)
			}
		}
		if guards == nil {
			return
		}
		// Keep the earlier guards as they were, and give a later one something new.
		request.Again, request.Seen = true, request.Seen[:min(len(request.Seen), r.IntN(len(guards)))]
		for _, guard := range guards[len(request.Seen):] {
			request.Seen = append(request.Seen, []uint32{guard.ImmB, guard.ImmB, 0, 1, 33, tbis, Declined, r.Uint32() &^ 0xF000, r.Uint32()}[r.IntN(9)])
		}
	}
}

func listing(ops []Op) string {
	var lines []string
	for _, op := range ops {
		lines = append(lines, strings.Join(strings.Fields(op.String()), " "))
	}
	return strings.Join(lines, "\n")
}

func TestEveryFlowVerifies(t *testing.T) {
	e := &explorer{T: t, r: rand.New(rand.NewPCG(11, 780))}
	for _, info := range isa.All() {
		for range 400 {
			code := info.Opcode.Append(nil)
			for _, o := range info.Operands {
				code = append(code, specifier(e.r, o)...)
			}
			e.explore(code, []isa.PSL{0, inUser, inUser | TrapEnables, isa.PSLT}[e.r.IntN(4)])
		}
	}
	for word := range 1 << 16 {
		code := binary.LittleEndian.AppendUint16(nil, uint16(word))
		e.explore(binary.LittleEndian.AppendUint32(code, e.r.Uint32())[:pdp11.MaxLen], inUser|isa.PSLCM)
	}
	for code, n := range e.seen {
		if (n == 0) != (Code(code) == Nop || Code(code) == Break) || Code(code).String() == "" {
			t.Errorf("code %d, %q, was made %d times", code, Code(code), n)
		}
	}
}

func TestVerifierRejects(t *testing.T) {
	exit := Op{Code: Jump, B: Zero}
	load := absolute(0).in(Op{Code: Load, D: T0, Size: 4})
	for want, ops := range map[string][]Op{
		"one final exit":            {load},
		"t0 has no value":           {{Code: Lea, B: T0, X: Zero}, exit},
		"may fault":                 {{Code: Lea, D: 1, X: Zero}, load, exit},
		"not followed by its moves": {absolute(0).in(Op{Code: ProbeRead, D: 1, ImmA: 4}), load, exit},
		"out of range":              {{Code: Add, Size: 4, aux: 1}, exit},
		"may not be written":        {{Code: Lea, D: Zero}, exit},
	} {
		if err := verify(ops); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\ngave %v, want %q", listing(ops), err, want)
		}
	}
}

func TestOperandsInRegistersCostNothing(t *testing.T) {
	d := Decoder{Source: &memory{code: []byte{byte(isa.ADDL2), 0xAC, 4, 0x50}}}
	ops, decoded := d.Decode(Request{Alone: true})
	if got, want := listing(ops), "load.4 t0, [ap+4]\nadd.4 r0, r0, t0\nleave $4"; got != want || *decoded != (mmu.ByteSet{0b1111}) {
		t.Errorf("from %v:\n%s\nwant\n%s", decoded, got, want)
	}
}

// The expected results are the branch instructions' in the architecture manual.
func TestConditions(t *testing.T) {
	for codes := range isa.PSLCC + 1 {
		n, z, v, c := codes&isa.PSLN != 0, codes&isa.PSLZ != 0, codes&isa.PSLV != 0, codes&isa.PSLC != 0
		for cond, want := range map[Cond]bool{Eql: z, Lss: n, Leq: n || z, Lssu: c, Lequ: c || z, Overflow: v} {
			if cond.Holds(codes) != want || cond.Not().Holds(codes) == want {
				t.Errorf("%v or %v is wrong for NZVC=%04b", cond, cond.Not(), uint32(codes))
			}
		}
		var f Flags
		if f.Set(codes); f.Get() != codes {
			t.Errorf("NZVC=%04b reads back as %04b", uint32(codes), uint32(f.Get()))
		}
	}
}

// Two operations fill a line of the host's cache, and the portable engine's speed depends on that.
func TestSizeOfOp(t *testing.T) {
	if size := unsafe.Sizeof(Op{}); size > 32 {
		t.Errorf("an Op has %d bytes", size)
	}
}
