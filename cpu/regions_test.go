package cpu

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/cpu/micro"
	"github.com/vax11/vax11/internal/testkit/try"
	"github.com/vax11/vax11/mem"
	"github.com/vax11/vax11/sbi"
)

// These programs are shaped as compiled ones are, with loops, branches and procedures that have
// frames, so that the optimiser has work to do. They run in the harness of randomProgram. To be quick,
// they are put together from statements that have been assembled already.

const (
	mainAt         = 0x200
	procedureCount = 4
)

// everyday writes a statement of the kind that compilers do.
func (w *programWriter) everyday() {
	size, format := w.one("b", "w", "l", "l"), w.one("f", "d", "d", "g")
	wide := func() string { return w.one(w.memory(), "r0", "r2", "r4") }
	switch w.IntN(17) {
	case 0:
		w.line("%s %s,%s,%s", w.one("ashl", "rotl", "divl3", "mull3"), w.one(w.source(), fmt.Sprint("$", w.IntN(80)-40)), w.source(), w.place())
	case 1:
		w.line("%s%s %s", w.one("inc", "dec", "clr", "tst"), size, w.place())
	case 2:
		w.line("%s %s,%s", w.one("cvtbl", "cvtwl", "cvtlb", "cvtlw", "movzbl", "movzwl", "mnegl", "mcomb", "adwc", "sbwc", "bitl"), w.source(), w.place())
	case 3:
		w.line("cvtl%s %s,%s", format, w.one(w.source(), "$0", "r7"), wide())
	case 4:
		w.line("cvtl%s r7,r2; cvtl%[1]s %s,r4; %s%[1]s3 r2,r4,%[4]s", format, w.source(), w.one("add", "sub", "mul", "div"), wide())
	case 5:
		w.line(w.one("cvt%sl r2,r1", "cmp%s r2,r4", "mneg%s r4,r2", "mul%s2 r2,r4", "sub%s2 r2,r4", "mov%s r2,r0"), format)
	case 6:
		w.line(w.one("emul %s,r1,r6,r2", "clrl r3; ediv %s,r2,r0,r1", "insv %s,$3,$9,r4", "ffs $0,$32,%s,r1"), w.place())
	case 7:
		w.line("pushl %s; movl (sp)+,%s", w.source(), w.place())
	case 8:
		w.line("pushr $%d; popr $%d", 0b1010101, 0b0010111)
	case 9:
		w.line("caseb r7,$1,$1; 1: .word 2f-1b,3f-1b; incl r6; 2: incl r11; 3:")
	case 10:
		w.line("movpsl r1; addl2 r1,r11")
	case 13:
		w.line("ashq $%d,%s,%s", w.IntN(140)-70, wide(), wide())
	case 11, 12:
		w.line("mov%s %s,%s", size, w.source(), w.place())
	default:
		w.line("%s%s2 %s,%s", w.one("add", "sub", "xor", "bis"), size, w.source(), w.place())
	}
}

// statements returns the harness with an empty program, and statements that can go anywhere in one.
func statements(t *testing.T) (image []byte, pool [][]byte) {
	w := &programWriter{Rand: rand.New(rand.NewPCG(17, 780)), framed: true}
	w.WriteString(harness + "e0:e1:e2:e3:e4:e5:e6:e7:\n")
	w.routinesAndData()
	w.line(".org %d", programMemory)
	for i := range 6000 {
		w.line(".byte s%[1]d-.-1", i)
		if i%8 == 0 {
			w.statement()
		} else {
			w.everyday()
		}
		w.line("s%d:", i)
	}
	all := assemble(t, []byte(w.String()))
	for rest := all[programMemory:]; len(rest) > 0; rest = rest[1+rest[0]:] {
		pool = append(pool, rest[1:1+rest[0]])
	}
	return all[:programMemory], pool
}

type composer struct {
	*rand.Rand
	pool    [][]byte
	entries [procedureCount]uint32
}

// body returns a few statements, which may call the procedures from first on.
func (c *composer) body(first, depth int) (code []byte) {
	for range 1 + c.IntN(4) {
		switch choice := c.IntN(12); {
		case choice < 3 && depth > 0: // an if
			inner := c.body(first, depth-1)
			branch := []isa.Opcode{isa.BEQL, isa.BNEQ, isa.BLSS, isa.BGTR, isa.BLEQU, isa.BCC, isa.BVC, isa.BGEQ}[c.IntN(8)]
			code = append(code, byte(branch), 3, byte(isa.BRW))
			code = append(binary.LittleEndian.AppendUint16(code, uint16(len(inner))), inner...)
		case choice < 5 && depth > 0: // a loop that counts R7 down
			inner := c.body(first, depth-1)
			code = append(append(code, byte(isa.MOVL), byte(1+c.IntN(20)), isa.CodeRegister|7), inner...)
			code = append(code, byte(isa.ACBB), 1, isa.CodeAutoincrement|15, 0xFF, isa.CodeRegister|7)
			code = binary.LittleEndian.AppendUint16(code, uint16(-len(inner)-7))
		case choice < 7 && first < procedureCount:
			code = append(code, byte(isa.PUSHL), isa.CodeRegister|byte(c.IntN(8)), byte(isa.PUSHL), 5, byte(isa.CALLS), 2, isa.CodeAutoincrementDeferred|15)
			code = binary.LittleEndian.AppendUint32(code, c.entries[first+c.IntN(procedureCount-first)])
		default:
			code = append(code, c.pool[c.IntN(len(c.pool))]...)
		}
	}
	return code
}

// compose writes a program into the harness.
func (c *composer) compose(image []byte) {
	const room = 0xC00
	for i := range c.entries {
		c.entries[i] = uint32(mainAt + room*(i+1) + []int{0, c.IntN(512), 500 + c.IntN(12)}[c.IntN(3)])
	}
	for i, at := range c.entries {
		code := binary.LittleEndian.AppendUint16(nil, uint16(c.IntN(64)<<6&^0x800|0x80))
		code = append(code, byte(isa.SUBL2), 40, isa.CodeRegister|14)
		copy(image[at:][:room-512], slices.Concat(code, c.body(i+1, c.IntN(3)), []byte{byte(isa.RET)}))
	}
	// The stack starts anywhere, so that frames lie across pages. Each time round, the pointers start again.
	var code []byte
	move := func(v uint32, r isa.Reg) {
		code = append(binary.LittleEndian.AppendUint32(append(code, byte(isa.MOVL), isa.CodeAutoincrement|15), v), isa.CodeRegister|byte(r))
	}
	move(0x7E00+4*c.Uint32N(40)+[]uint32{0, 0, 0, 1, 2}[c.IntN(5)], isa.SP)
	move(0x5600-c.Uint32N(24), 8)
	move(0x5A00+c.Uint32N(24), 9)
	move(0, 7)
	code = append(slices.Concat(code, c.body(0, 2), c.body(0, 2)), byte(isa.BRW))
	copy(image[mainAt:][:room], binary.LittleEndian.AppendUint16(code, uint16(-len(code)-2)))
}

// The two engines are stopped at the same times, and compared at each.
func TestEnginesAgreeOnProgramsWithStructure(t *testing.T) {
	const length, stops = 20_000, 8
	seeds, workers := uint64(1500), uint64(1)
	if os.Getenv("VAX11_SOAK") != "" {
		seeds, workers = 1_000_000, 8
	}
	harness, pool := statements(t)
	for worker := range workers {
		t.Run(fmt.Sprint(worker), func(t *testing.T) {
			t.Parallel()
			var both [2]*CPU
			for i, config := range []Config{{}, {Engine: Native, Hot: 3}} {
				both[i] = testMachine(t, config, mem.NewRAM(programMemory), harness)
				runUntil(both[i], 10_000, 10_000) // until mapping is on
			}
			start, image := both[0].Snapshot(), slices.Clone(both[0].ram.Bytes())
			start.R[isa.PC], start.PSL = binary.LittleEndian.Uint32(image[0x10014:])&^3, initialPSL // the handler that starts it again
			for seed := worker; seed < seeds; seed += workers {
				c := composer{Rand: rand.New(rand.NewPCG(seed, 17)), pool: pool}
				c.compose(image)
				for _, cpu := range both {
					cpu.ram.Write(0, image)
					try.Do(cpu.Restore(start))
				}
				for range stops {
					from := both[0].Snapshot()
					until := both[0].bus.Clock.Now() + sbi.Cycle(c.IntN(2*length/stops))
					runUntil(both[0], until, length)
					runUntil(both[1], until, length)
					if d := endingOf(both[1]).differs(endingOf(both[0])); d != "" {
						t.Fatalf("program %d, from PC %X: %s\n%X and\n%X", seed, from.R[isa.PC], d, both[1].s.R[:micro.T0], both[0].s.R[:micro.T0])
					}
				}
			}
		})
	}
}
