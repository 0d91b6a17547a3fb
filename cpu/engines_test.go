package cpu

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/vax11/vax11/cpu/asm"
	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/cpu/mmu"
	"github.com/vax11/vax11/mem"
	"github.com/vax11/vax11/sbi"
)

func assemble(t testing.TB, source []byte) []byte {
	t.Helper()
	p, err := asm.Assemble("program.s", source, asm.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return p.Image
}

// newCPU returns a processor, and fails the test in the end if it was to run native code and never did.
func newCPU(t testing.TB, config Config, bus *sbi.Bus, ram *mem.RAM) *CPU {
	const never = ^uint32(0) // only generated code writes Exit, as it returns
	c := New(config, bus, ram)
	c.s.Exit = never
	t.Cleanup(func() {
		if ran, want := c.s.Exit != never, config.Engine == Native && NativeAvailable(); ran != want {
			t.Errorf("with %+v, it is %v that generated code ran", config, ran)
		}
		c.Close()
	})
	return c
}

// testMachine is a processor with a device that interrupts now and then, and
// writes to the program's routines by DMA.
func testMachine(t testing.TB, config Config, ram *mem.RAM, image []byte) *CPU {
	bus := sbi.New()
	ram.Write(0, image)
	c := newCPU(t, config, bus, ram)
	line, r := bus.NewLine(0x18, tickVector, nil), rand.New(rand.NewPCG(11, 780))
	var tick *sbi.Event
	tick = bus.Clock.NewEvent("tick", func() {
		line.Set(true)
		ram.Write(sbi.Addr(routinePages+512*r.IntN(8)+16+4), []byte{byte(r.Uint32())})
		tick.After(sbi.Cycle(200 + r.IntN(3000)))
	})
	tick.After(20_000)
	bus.Attach(sbi.IOBase, mmu.PageSize, &alarm{dial{&bus.Clock}, line, bus.Clock.NewEvent("alarm", func() { line.Set(true) })})
	return c
}

// dial is a device whose registers tell the time.
type dial struct{ clock *sbi.Clock }

func (d dial) Peek(off uint32, size sbi.Size) (uint32, bool) {
	return (uint32(d.clock.Now())*0x9E3779B1 + off) >> size, true
}

func (d dial) Read(off uint32, size sbi.Size) (uint32, bool) { return d.Peek(off, size) }
func (dial) Write(uint32, sbi.Size, uint32) bool             { return true }

// alarm is a dial that can be asked for an interrupt, at once or soon.
type alarm struct {
	dial
	line *sbi.Line
	due  *sbi.Event
}

func (a *alarm) Write(_ uint32, _ sbi.Size, v uint32) bool {
	switch v % 16 {
	case 1:
		a.line.Set(true)
	case 2, 3:
		a.due.After(sbi.Cycle(v >> 4 % 32))
	}
	return true
}

// The loop uses the device a hundred times with nothing due, so that it is compiled. Then each kind of
// instruction asks for an interrupt, whose handler records the PC.
func TestAnInterruptComesStraightAfterTheInstructionThatAsksForIt(t *testing.T) {
	for _, asks := range []string{"movl r2,(r3)", "movq r1,(r3)", "addb3 r2,$0,(r3)", "movc3 $4,(r4),(r3)", "mtpr r2,$20"} {
		image := assemble(t, fmt.Appendf(nil, `
	movl	$0x4000,sp
	movab	handler,*$0x2000+%d
	movab	handler,*$0x2084
	mtpr	$0x2000,$17
	mtpr	$0,$18
	movl	$100,r6
1:	clrq	r1
	cmpl	r6,$1
	bneq	2f
	incl	r2
2:	pushl	r2
	movl	sp,r4
	movl	$0x20000000,r3
	%s
after:	incl	r7
	sobgtr	r6,1b
	halt
	.align	2
handler: subl3	$after,(sp),r8
	halt`, tickVector, asks))
		for _, config := range []Config{{}, {Engine: Native, Hot: 3}} {
			c := testMachine(t, config, mem.NewRAM(programMemory), image)
			c.SetReg(8, 1)
			if runUntil(c, 19_000, 19_000); c.Reg(7) != 99 || c.Reg(8) != 0 {
				t.Errorf("%s on %v: after %d laps, the interrupt came %d bytes late", asks, c.Engine(), c.Reg(7), int32(c.Reg(8)))
			}
		}
	}
}

type ending struct {
	State
	now    sbi.Cycle
	memory []byte
}

func endingOf(c *CPU) ending {
	e := ending{c.Snapshot(), c.bus.Clock.Now(), c.ram.Bytes()}
	e.Idle, e.AtEvent = IdleState{}, false
	return e
}

func (e ending) differs(o ending) string {
	for i := 0; !bytes.Equal(e.memory, o.memory); i += 4 {
		if a, b := binary.LittleEndian.Uint32(e.memory[i:]), binary.LittleEndian.Uint32(o.memory[i:]); a != b {
			return fmt.Sprintf("memory at %X is %X, not %X", i, a, b)
		}
	}
	if e.now != o.now || !reflect.DeepEqual(e.State, o.State) {
		return fmt.Sprintf("at cycle %d the state is\n%+v\nnot, at cycle %d,\n%+v", e.now, e.State, o.now, o.State)
	}
	return ""
}

func runUntil(c *CPU, end, slice sbi.Cycle) {
	for c.bus.Clock.Now() < end && c.Run(min(c.bus.Clock.Now()+slice, end)) != Halted {
		continue
	}
}

// The reference is a processor that is stepped, and so keeps no decoded code.
func TestEnginesAgreeOnProgramsThatChangeThemselves(t *testing.T) {
	const length = 300_000
	seeds := uint64(60)
	if os.Getenv("VAX11_SOAK") != "" {
		seeds = 5000
	}
	var faults, ticks uint32
	for seed := range seeds {
		image := assemble(t, randomProgram(seed))
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			first := testMachine(t, Config{}, mem.NewRAM(programMemory), image)
			runUntil(first, length, length)
			want := endingOf(first)
			faults += binary.LittleEndian.Uint32(want.memory[0x10C04:])
			ticks += binary.LittleEndian.Uint32(want.memory[0x10C08:])

			stepped := testMachine(t, Config{}, mem.NewRAM(programMemory), image)
			for stepped.bus.Clock.Now() < want.now && stepped.Step() != Halted {
				continue
			}
			if d := want.differs(endingOf(stepped)); d != "" {
				t.Errorf("run against stepped: %s", d)
			}
			for _, config := range []Config{{Engine: Native}, {Engine: Native, Eager: true}, {Engine: Native, Eager: true, CodeLimit: 150_000}, {Engine: Native, Eager: true, NativeLimit: 120_000}} {
				c := testMachine(t, config, mem.NewRAM(programMemory), image)
				runUntil(c, length, 7001)
				if d := endingOf(c).differs(want); d != "" {
					t.Errorf("%v, eager %v, limit %d: %s", c.Engine(), config.Eager, config.CodeLimit, d)
				}
				if c.native != nil && config.NativeLimit == 0 && c.native.Cuts() > 1 { // the first is when it starts
					t.Errorf("with a limit of %d on decoded code, generated code was thrown away", config.CodeLimit)
				}
			}
		})
	}
	if each := uint32(seeds); faults < 50*each || ticks < 100*each {
		t.Errorf("%d programs took only %d faults and %d interrupts", seeds, faults, ticks)
	}
}

// The program writes a page of instructions that it has never run before, runs
// it, and does so again, until it has made more code than may be kept.
func TestCodeCacheIsBounded(t *testing.T) {
	const pages, each, limit = 1000, 70, 4 << 20
	image := assemble(t, fmt.Appendf(nil, `
	movl	$0x1000,sp
	movl	$0x800,r8
	movl	$1,r6
1:	ashl	$9,r6,r7
	bicl2	$0xffff01ff,r7
	bisl2	$0x10000,r7
	movl	r7,r1
	movl	$%d,r2
2:	movw	$0x8fc0,(r1)+	# addl2 $n,(r8)
	movl	r6,(r1)+
	movb	$0x68,(r1)+
	sobgtr	r2,2b
	movb	$5,(r1)		# rsb
	jsb	(r7)
	aobleq	$%d,r6,1b
	movl	(r8),r0
	halt`, each, pages))
	for _, config := range []Config{{CodeLimit: limit}, {Engine: Native, Eager: true, CodeLimit: limit}} {
		ram := mem.NewRAM(programMemory)
		ram.Write(0, image)
		c := newCPU(t, config, sbi.New(), ram)
		most, fell := 0, 0
		for last := 0; c.Run(c.bus.Clock.Now()+1000) != Halted; last = c.code.Size() {
			most, fell = max(most, c.code.Size()), max(fell, last-c.code.Size())
		}
		const slack = 100_000 // a few pages
		if got, want := c.Reg(isa.R0), uint32(each*pages*(pages+1)/2); got != want || most < limit-slack || most > limit*3/2+slack || fell > slack {
			t.Errorf("%v: the sum is %d, want %d; the cache held %d bytes, and lost %d at once", c.Engine(), got, want, most, fell)
		}
	}
}

// The native engine has floating routines of its own for the easy cases. The
// portable engine's are checked against math/big.
func TestEnginesAgreeOnFloatingPoint(t *testing.T) {
	const pairs, table = 4000, 0x1000
	r := rand.New(rand.NewPCG(56, 24))
	for _, format := range "fdg" {
		var operands []byte
		for range pairs {
			// Exponents that are close or extreme, and fractions with long runs.
			exponent := []uint64{r.Uint64(), 0x4000 + r.Uint64N(0x1000), r.Uint64N(0x200), 0x7FFF - r.Uint64N(0x200)}[r.IntN(4)]
			for range 2 {
				fraction := []uint64{r.Uint64(), r.Uint64(), 0, ^uint64(0), 1 << r.IntN(64)}[r.IntN(5)]
				first := (exponent+r.Uint64N(1<<r.IntN(15)))&0x7FF0 | r.Uint64()&0x8000
				operands = binary.LittleEndian.AppendUint64(operands, fraction&^0xFFF0|first)
			}
		}
		for _, instruction := range []string{
			"add%c3 (r8),8(r8),(r8)", "sub%c3 (r8),8(r8),(r8)", "mul%c3 (r8),8(r8),(r8)", "div%c3 (r8),8(r8),(r8)",
			"cmp%c (r8),8(r8)", "mneg%c (r8),(r8)", "cvt%cl (r8),(r8)", "cvtr%cl (r8),(r8)", "cvtl%c 4(r8),(r8)",
			"cvtf%c (r8),(r8)", "cvt%cf (r8),(r8)",
		} {
			instruction = strings.Replace(fmt.Sprintf(instruction, format), "cvtff", "movf", 1)
			image := assemble(t, fmt.Appendf(nil, `
	mtpr	$0x800,$17
	movab	2f+1,*$0x818
	movab	2f+1,*$0x834
	movl	$%d,r8
1:	movl	$0x800,sp
	%s
	.align	2,1
2:	movpsl	12(r8)
	acbl	$%d,$16,r8,1b
	halt
	bpt	# ends the block: one that ran on through zeros would not be worth compiling`, table, instruction, table+16*(pairs-1)))
			var endings []ending
			for _, config := range []Config{{}, {Engine: Native, Eager: true}} {
				ram := mem.NewRAM(programMemory)
				ram.Write(0, image)
				ram.Write(table, operands)
				c := newCPU(t, config, sbi.New(), ram)
				if stop := c.Run(sbi.Second); stop != Halted || c.Reg(isa.R8) != table+16*pairs {
					t.Fatalf("%s: %v with R8 at %X", instruction, stop, c.Reg(isa.R8))
				}
				endings = append(endings, endingOf(c))
			}
			if d := endings[1].differs(endings[0]); d != "" {
				t.Errorf("%s: %s", instruction, d)
			}
		}
	}
}

// Any bytes at all run in user mode, and every exception goes on from the next.
func FuzzEnginesAgreeOnAnyCode(f *testing.F) {
	const start = 0x3F0 // near the end of a page
	harness := assemble(f, fmt.Appendf(nil, `
	mtpr	$0x10000,$17
1:	movab	2f+1,*$0x10000[r0]
	aoblss	$64,r0,1b
	movl	$%d,*$0x10200
	mtpr	$0x6004,$3
	.align	2,1
2:	movl	$0x12000,sp
	incl	*$0x10200
	bicl2	$0xfffff800,*$0x10200
	pushl	$0x03c00000
	pushl	*$0x10200
	rei`, start-1))
	for seed := range uint64(4) {
		f.Add(assemble(f, randomProgram(seed))[0x200:0x400])
	}
	f.Fuzz(func(t *testing.T, code []byte) {
		image := append(append(harness, make([]byte, start-len(harness))...), code[:min(len(code), 1024)]...)
		var endings []ending
		for _, config := range []Config{{}, {Engine: Native, Eager: true}} {
			c := testMachine(t, config, mem.NewRAM(programMemory), image)
			runUntil(c, 25_000, 25_000)
			endings = append(endings, endingOf(c))
		}
		if d := endings[1].differs(endings[0]); d != "" {
			t.Error(d)
		}
	})
}
