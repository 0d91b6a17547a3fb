package randomtest

import (
	"encoding/binary"
	"testing"

	"github.com/vax11/vax11/cpu"
	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/internal/testkit/guesttest"
	"github.com/vax11/vax11/mem"
	"github.com/vax11/vax11/sbi"
)

const batchSize = 5000

// batches returns how many batches a test runs: a few, or when soaking a million single
// instructions and a quarter of a million sequences.
func batches(few uint64) uint64 {
	if guesttest.Soaking() {
		return 1_250_000 / batchSize
	}
	return few
}

// An engine is a way to run our processor.
type engine string

const (
	portable engine = "portable"
	native   engine = "native"
	timed    engine = "timed" // the portable one, with time modelled
)

func engines() []engine {
	if cpu.NativeAvailable() {
		return []engine{portable, timed, native}
	}
	return []engine{portable, timed}
}

// A run is what came of a batch.
type run struct {
	outcomes []outcome
	// How often the driver supplied a page, and found an instruction interrupted part-way.
	pagesSupplied, partWay uint32
}

// runOurs runs a batch, with an interrupt every so many cycles unless that is zero.
func runOurs(t *testing.T, e engine, d driver, b *batch, period sbi.Cycle) run {
	ram, bus := mem.NewRAM(memorySize), sbi.New()
	ram.Write(0, d.image(b))
	if period > 0 {
		var tick *sbi.Event
		line := bus.NewLine(0x18, timer, func() { tick.After(period) })
		tick = bus.Clock.NewEvent("tick", func() { line.Set(true) })
		tick.After(period)
	}
	config := cpu.Config{Eager: true}
	if e == native {
		config.Engine = cpu.Native
	}
	c := cpu.New(config, bus, ram)
	defer c.Close()
	c.SetTimed(e == timed)
	c.SetReg(isa.PC, driverAt)
	stop := c.Run(5e8)
	counts := ram.Bytes()[d.counts:]
	r := run{parseLog(ram.Bytes()[logAt:]), binary.LittleEndian.Uint32(counts), binary.LittleEndian.Uint32(counts[4:])}
	if len(r.outcomes) < len(b.trials) {
		t.Fatalf("stopped (%v) at %x in\n%v", stop, c.Reg(isa.PC), b.trials[len(r.outcomes)])
	}
	if ran := guesttest.RanGeneratedCode(c); ran != (e == native) {
		t.Fatalf("on the %s engine, it is %v that generated code ran", e, ran)
	}
	return r
}

// untrace clears PSL<T> in most trials, so that they run as programs do. It must stay in those that
// would go on to run data, or themselves, and a run with every trial traced shows which they are.
func untrace(t *testing.T, d driver, b *batch) {
	for i, o := range runOurs(t, portable, d, b, 0).outcomes {
		trial := b.trials[i]
		runsAway := exists(o.pc) && (o.pc < seaStart || o.pc >= seaEnd) || o.pc-trial.pc < uint32(len(trial.code))
		goesOn := o.vector == tracePending || o.vector >= 0x80
		if i%8 != 0 && (!goesOn || !runsAway && o.psl&(isa.PSLCM|isa.PSLFPD) == 0 && int32(o.pc) >= 0) {
			trial.psl &^= isa.PSLT
		}
	}
}
