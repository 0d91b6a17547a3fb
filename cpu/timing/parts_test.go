package timing_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/vax11/vax11/cpu"
	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/cpu/timing"
	"github.com/vax11/vax11/sbi"
)

// sweep refers to count addresses that are a stride apart, twenty times over.
func sweep(instruction string, base uint32, count, stride int) string {
	return fmt.Sprintf(`
		movl	$20,r3
	1:	movl	$0x%x,r1
		movl	$%d,r2
	2:	%s
		addl2	$%d,r1
		sobgtr	r2,2b
		sobgtr	r3,1b`, base, count, instruction, stride)
}

func between[N ~uint64 | ~int64](t *testing.T, what string, got, low, high N) {
	t.Helper()
	if got < low || got > high {
		t.Errorf("%s: %d, want %d to %d", what, got, low, high)
	}
}

func TestCache(t *testing.T) {
	const k = 1 << 10
	direct := with(func(c *timing.Config) { c.CacheWays = 1 })
	for _, c := range []struct {
		name          string
		config        cpu.Config
		count, stride int
		low, high     uint64 // per cent of the references that miss
	}{
		{"4K fits", standard, 512, 8, 0, 1},
		{"7K fits", standard, 896, 8, 0, 6}, // once random replacement has settled
		{"64K does not", standard, 8 * k, 8, 98, 101},
		{"a block is two longwords", standard, 16 * k, 4, 49, 51},
		{"a set holds two", standard, 2, 4 * k, 0, 5},
		{"but not three", standard, 3, 4 * k, 33, 90},
		{"what if it held one", direct, 2, 8 * k, 100, 105},
		{"what if it were 128K", with(func(c *timing.Config) { c.Cache = 128 * k }), 8 * k, 8, 0, 1},
	} {
		s, _ := second(t, c.config, sweep("tstl (r1)", data+0x100, c.count, c.stride))
		between(t, c.name, 100*s.ReadMisses/uint64(20*c.count), c.low, c.high)
		between(t, c.name+", stall", uint64(s.Stalls[timing.ReadStall]+s.Stalls[timing.TranslationStall])-18*(s.DataTranslationMisses+s.FetchTranslationMisses+s.TableTranslationMisses),
			6*s.ReadMisses, 7*s.ReadMisses+100)
	}
	if s, _ := second(t, with(func(c *timing.Config) { c.Cache = 0 }), sweep("tstl (r1)", data, 1, 0)); s.ReadMisses != 20 {
		t.Errorf("with no cache, %d of 20 reads miss", s.ReadMisses)
	}
}

func TestAWriteAllocatesNothing(t *testing.T) {
	r := newRig(t, standard, "tstl data+16\nclrl data\nhalt\ntstl data\nhalt\nclrl data\ntstl data\nhalt")
	r.toHalt()
	first, _ := r.toHalt()
	again, _ := r.toHalt()
	if first.ReadMisses != 1 || again.ReadMisses != 0 {
		t.Errorf("%d misses after a write that missed, and %d after one that hit", first.ReadMisses, again.ReadMisses)
	}
}

func TestTranslationBuffer(t *testing.T) {
	const page, system = 512, 0x80000000
	read := func(base uint32, pages int) string { return sweep("tstl (r1)", base, pages, page) }
	for _, c := range []struct {
		name      string
		config    cpu.Config
		source    string
		low, high uint64
	}{
		{"48 pages fit", standard, read(data, 48), 0, 48},
		{"256 do not", standard, read(data, 256), 4800, 5200},
		{"each half holds its own", standard, read(data, 48) + read(system+data, 48), 0, 60},
		{"a half holds no more than 64", standard, read(system+data, 128), 1500, 2560},
		{"what if it had 1024", with(func(c *timing.Config) { c.TranslationBuffer = 1024 }), read(data, 256), 0, 2},
		{"TBIS drops one", standard, read(data, 16) + "\nmtpr $data,$58", 1, 3},
		{"TBIA drops all", standard, read(data, 16) + read(system+data, 16) + "\nmtpr $0,$57", 32, 34},
	} {
		s, _ := second(t, c.config, c.source)
		between(t, c.name, s.DataTranslationMisses, c.low, c.high)
	}
}

// switchContext loads a process that is just like the rig's own.
const switchContext = `
	mtpr	$data+0x8000,$16
	movl	sp,data+0x8000
	movl	$0x80000000+usertable,data+0x8050
	movl	$0x4000400,data+0x8054
	movl	$0x7f800000,data+0x8058
	movl	$0x200000,data+0x805c
	ldpctx
	addl2	$8,sp`

func TestAContextSwitchEmptiesOnlyTheProcessHalf(t *testing.T) {
	for base, want := range map[uint32]uint64{data: 16, 0x80000000 + data: 0} {
		s, _ := second(t, standard, sweep("tstl (r1)", base, 16, 512)+switchContext)
		between(t, fmt.Sprintf("misses at %X", base), s.DataTranslationMisses, want, want+4) // and the switch's own pages
		between(t, "context switches", s.ContextSwitches, 1, 1)
	}
}

func TestATranslationMissTakesAboutFourMicroseconds(t *testing.T) {
	s, _ := second(t, standard, sweep("tstl (r1)", data, 512, 520))
	between(t, "cycles a miss", uint64(s.Stalls[timing.TranslationStall])/s.DataTranslationMisses, 18, 24)
}

func TestWriteBuffer(t *testing.T) {
	near, _ := second(t, standard, sweep("clrl (r1)\nclrl 4(r1)", data, 1, 0))
	apart, _ := second(t, standard, sweep("clrl (r1)\nashl $1,r4,r4\nclrl 4(r1)", data, 1, 0))
	if near.Stalls[timing.WriteStall] < 20 || apart.Stalls[timing.WriteStall] != 0 {
		t.Errorf("stalls of %d cycles for writes close together, and %d apart", near.Stalls[timing.WriteStall], apart.Stalls[timing.WriteStall])
	}
}

func TestUnalignedReferences(t *testing.T) {
	for code, want := range map[string]uint64{
		"tstl (r1)": 0, "tstw 1(r1)": 0, "tstb 3(r1)": 0, "tstw 3(r1)": 1, "tstl 2(r1)": 1, "clrl 1(r1)": 1, "movq 4(r1),r4": 0, "movq 2(r1),r4": 2,
	} {
		s, _ := second(t, standard, sweep(code, data, 1, 0))
		if s.Unaligned != 20*want || (s.Stalls[timing.UnalignedStall] > 0) != (want > 0) {
			t.Errorf("20 of %q: %d unaligned references, for %d cycles", code, s.Unaligned, s.Stalls[timing.UnalignedStall])
		}
	}
}

func TestInstructionBuffer(t *testing.T) {
	straight := strings.Repeat("addl3 r1,r2,r3\n", 7000) // 28K, and six cycles to a block
	narrow := with(func(c *timing.Config) { c.InstructionBuffer = 4 })
	s, _ := second(t, standard, straight)
	between(t, "misses", s.FetchMisses, 3200, 3510)
	if stall := uint64(s.Stalls[timing.FetchStall]); stall > 2*s.FetchMisses {
		t.Errorf("prefetching leaves %d cycles of %d misses", stall, s.FetchMisses)
	}
	const long = "movl $100000,r2"
	if wide, slow := measure(t, standard, "", long), measure(t, narrow, "", long); slow <= wide {
		t.Errorf("%.1f cycles with 8 bytes and %.1f with 4", wide, slow)
	}
	if taken, not := measure(t, standard, "", "brb 1f\nnop\nnop\n1:"), measure(t, standard, "", "bvs 1f\n1:"); taken < not+2 {
		t.Errorf("a branch takes %.1f cycles when taken and %.1f when not", taken, not)
	}
}

func TestDMA(t *testing.T) {
	r := newRig(t, standard, "start:"+sweep("tstl (r1)\nclrq (r1)\nclrl (r1)", data+0x100, 64, 8)+"\nhalt\njbr start")
	r.toHalt()
	_, alone := r.toHalt()

	// Two MASSBUS adaptors at their peak rate.
	for tr := range sbi.TR(2) {
		r.bus.ReportDMA(sbi.DMA{TR: 8 + tr, Bytes: 20000, ToMemory: true, Start: r.bus.Clock.Now() + 10*sbi.Cycle(tr), Duration: 10 * sbi.Millisecond})
	}
	s, shared := r.toHalt()
	if shared <= alone || s.Contention == 0 {
		t.Errorf("%d cycles alone and %d beside DMA", alone, shared)
	}
	r.Skip(r.bus.Clock.Now() + 10*sbi.Millisecond)
	if _, after := r.toHalt(); after > alone+7 {
		t.Errorf("%d cycles before DMA and %d after", alone, after)
	}

	r.ram.Write(data+0x104, make([]byte, 80))
	if s, _ := r.toHalt(); s.ReadMisses != 11 {
		t.Errorf("%d misses once 11 blocks have been overwritten", s.ReadMisses)
	}
}

func TestDeviceRegistersAreSlowAndNotCached(t *testing.T) {
	s, _ := second(t, standard, "mtpr $0,$56"+sweep("tstl (r1)", 0x20002000, 1, 0))
	if s.RegisterReferences != 20 || s.Stalls[timing.RegisterStall] < 20*6 || s.Reads != 0 {
		t.Errorf("%d references, for %d cycles, and %d reads of memory", s.RegisterReferences, s.Stalls[timing.RegisterStall], s.Reads)
	}
}

func TestAccelerator(t *testing.T) {
	const code = "muld2 r2,r2"
	fitted, absent := measure(t, standard, "", code), measure(t, noAccelerator, "", code)
	disabled := measure(t, standard, "mtpr $0,$40", code)
	if absent < 3*fitted || disabled != absent {
		t.Errorf("%.0f cycles with it, %.0f without, and %.0f once a program has turned it off", fitted, absent, disabled)
	}
}

func TestCostsThatGrowWithOperands(t *testing.T) {
	for _, format := range []string{
		"movc3 $%d*16,(r6),(r7)", "cmpc3 $%d*16,(r6),(r7)", "locc $1,$%d*16,(r6)", "movtc $%[1]d*4,(r6),$0,(r6),$%[1]d*4,(r7)",
		"polyf r8,$%d,(r6)", "cvtlp $1,$%d,(r7)", "pushr $(1<<(%[1]d/3))-1\npopr $(1<<(%[1]d/3))-1",
	} {
		short, long := measure(t, standard, operands, fmt.Sprintf(format, 3)), measure(t, standard, operands, fmt.Sprintf(format, 30))
		if long < 2*short {
			t.Errorf("%q takes %.0f cycles for 3 and %.0f for 30", format, short, long)
		}
	}
}

func TestTheSeedDecidesReplacement(t *testing.T) {
	run := func(seed uint64) sbi.Cycle {
		_, cycles := second(t, with(func(c *timing.Config) { c.Seed = seed }), sweep("tstl (r1)", data, 1500, 8))
		return cycles
	}
	if a, b, other := run(1), run(1), run(2); a != b || a == other {
		t.Errorf("%d and %d cycles with one seed, and %d with another", a, b, other)
	}
}

func TestTheMixIsCounted(t *testing.T) {
	s, cycles := second(t, standard, "movl $10,r0\n1: extzv $1,$2,data[r0],(r6)+\nsobgtr r0,1b")
	want := [isa.NumModes]uint64{isa.Literal: 21, isa.Register: 11, isa.Relative: 10, isa.Autoincrement: 10, isa.BranchTarget: 11}
	if s.Specifiers != want || s.Indexed != 10 || s.Opcodes[isa.EXTZV.Index()] != 10 || s.Instructions != 23 || s.Jumps != 10 {
		t.Errorf("%d instructions and %d jumps in %d cycles: %v, %d indexed", s.Instructions, s.Jumps, cycles, s.Specifiers, s.Indexed)
	}
}

func TestSizesAreChecked(t *testing.T) {
	for want, change := range map[string]func(*timing.Config){
		"a cache of 3000 bytes":    func(c *timing.Config) { c.Cache = 3000 },
		"a cache of 0 ways":        func(c *timing.Config) { c.CacheWays = 0 },
		"buffer of -128 entries":   func(c *timing.Config) { c.TranslationBuffer = -128 },
		"buffer of 128 bytes":      func(c *timing.Config) { c.InstructionBuffer = 128 },
		"a cache of 2097152 bytes": func(c *timing.Config) { c.Cache = 2 << 20 },
	} {
		if err := with(change).Timing.Check(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
