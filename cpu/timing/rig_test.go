package timing_test

import (
	"encoding/binary"
	"fmt"
	"strings"
	"testing"

	"github.com/vax11/vax11/cpu"
	"github.com/vax11/vax11/cpu/asm"
	"github.com/vax11/vax11/cpu/ipr"
	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/cpu/mmu"
	"github.com/vax11/vax11/cpu/timing"
	"github.com/vax11/vax11/devices/clock"
	"github.com/vax11/vax11/mem"
	"github.com/vax11/vax11/sbi"
)

// The rig's memory, which is mapped at 0 and at the start of system space.
const (
	memorySize = 512 << 10
	pages      = memorySize / mmu.PageSize

	scb         = 0x200
	origin      = 0x1000
	stack       = 0x9000
	systemTable = 0xA000
	userTable   = 0xB000
	data        = 0x10000 // and all above it

	writable = mmu.Valid | mmu.Modified | 4<<27
)

// A rig is a processor that models time, with memory and a clock.
type rig struct {
	*cpu.CPU
	t       testing.TB
	config  cpu.Config
	bus     *sbi.Bus
	ram     *mem.RAM
	clocks  *clock.Clocks
	program *asm.Program
}

var standard = cpu.Config{Accelerator: true, Timing: timing.Standard()}

func emptyRig(t testing.TB, config cpu.Config) *rig {
	r := &rig{t: t, config: config, bus: sbi.New(), ram: mem.NewRAM(memorySize)}
	mem.Attach(r.bus, r.ram)
	r.clocks = clock.New(r.bus)
	r.CPU = cpu.New(config, r.bus, r.ram)
	r.SetTimed(true)
	return r
}

// newRig returns one that is ready to run a program, in kernel mode with mapping on.
func newRig(t testing.TB, config cpu.Config, source string) *rig {
	t.Helper()
	r := emptyRig(t, config)
	var err error
	symbols := map[string]uint32{"data": data, "scb": scb, "usertable": userTable}
	if r.program, err = asm.Assemble("test.s", []byte(source), asm.Options{Origin: origin, Symbols: symbols}); err != nil {
		t.Fatal(err)
	}
	r.ram.Write(origin, r.program.Image)
	for page := range uint32(pages) {
		r.setLong(systemTable+4*page, uint32(writable)|page)
		r.setLong(userTable+4*page, uint32(writable)|page)
	}
	for register, v := range map[ipr.Number]uint32{
		ipr.SCBB: scb, ipr.SBR: systemTable, ipr.SLR: pages, ipr.P0BR: mmu.SystemBase + userTable, ipr.P0LR: pages, ipr.MAPEN: 1,
	} {
		r.SetIPR(register, v)
	}
	r.SetPSL(0)
	r.SetReg(isa.SP, stack)
	r.SetReg(isa.PC, origin)
	return r
}

func (r *rig) setLong(pa, v uint32) {
	r.ram.Write(sbi.Addr(pa), binary.LittleEndian.AppendUint32(nil, v))
}

// toHalt runs to the next HALT, and returns what was counted on the way.
func (r *rig) toHalt() (stats timing.Stats, cycles sbi.Cycle) {
	r.t.Helper()
	r.ClearStatistics()
	start := r.bus.Clock.Now()
	if stop := r.Run(start + 100*sbi.Second); stop != cpu.Halted || r.HaltCause().Code != cpu.HaltInstruction {
		r.t.Fatalf("stopped at %X: %v, %v", r.Reg(isa.PC), stop, r.HaltCause())
	}
	stats, _ = r.Statistics()
	return stats, r.bus.Clock.Now() - start
}

// measure returns the cycles of some code as a benchmark would find them: many
// copies in a loop that has already run once, less the loop. The subroutines
// "null" and "quick" do nothing, and R10 is the loop's.
func measure(t testing.TB, config cpu.Config, setup, code string) float64 {
	t.Helper()
	const copies, turns = 40, 50
	run := func(body string) sbi.Cycle {
		r := newRig(t, config, fmt.Sprintf(`
			%s
		again:	movl	$%d,r10
		loop:	%s
			decl	r10
			jneq	loop
			halt
			jbr	again
			.align	2
		null:	.word	0
			ret
		quick:	rsb`, setup, turns, body))
		r.toHalt()
		_, cycles := r.toHalt()
		return cycles
	}
	return float64(run(strings.Repeat(code+"\n", copies))-run("")) / (copies * turns)
}

// second runs a program twice, and returns what was counted the second time.
func second(t testing.TB, config cpu.Config, source string) (timing.Stats, sbi.Cycle) {
	t.Helper()
	r := newRig(t, config, "start: "+source+"\nhalt\njbr start")
	r.toHalt()
	return r.toHalt()
}

func with(change func(*timing.Config)) cpu.Config {
	config := standard
	change(&config.Timing)
	return config
}
