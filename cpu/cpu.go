// Package cpu is the KA780 processor: its registers, exceptions and interrupts,
// the routines of long or rare instructions, and the run loop. That loop hands
// decoded code to an engine, and does whatever the engine cannot.
package cpu

import (
	"unsafe"

	"github.com/vax11/vax11/cpu/codecache"
	"github.com/vax11/vax11/cpu/ipr"
	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/cpu/micro"
	"github.com/vax11/vax11/cpu/mmu"
	"github.com/vax11/vax11/cpu/native"
	"github.com/vax11/vax11/cpu/timing"
	"github.com/vax11/vax11/mem"
	"github.com/vax11/vax11/sbi"
)

// Engine is a way of running micro-operations.
type Engine uint8

// The engines.
const (
	Portable Engine = iota
	Native
)

func (e Engine) String() string { return [...]string{"portable", "native"}[e] }

// Config describes a processor.
type Config struct {
	// Engine is the one wanted. If Native cannot start, Portable runs and NativeError says why.
	Engine Engine
	// Accelerator fits the FP780.
	Accelerator bool
	// CodeLimit and NativeLimit, if not zero, are how many bytes of decoded and of generated code to keep.
	CodeLimit, NativeLimit int
	// Eager compiles code the first time that it runs, not once it is hot.
	Eager bool
	// Hot, if not zero, is how many runs make code hot.
	Hot uint32
	// Timing, unless it is zero, gives other sizes than the 780's to the model of time.
	Timing timing.Config
}

// CPU is a processor. One goroutine owns it.
type CPU struct {
	regs  Registers
	plain [ipr.Count]*uint32 // see plainIPR
	mmu   mmu.MMU
	bus   *sbi.Bus
	ram   *mem.RAM

	config       Config
	code         *codecache.Cache
	native       *native.Engine // nil on the portable engine
	nativeErr    error
	timer        *timing.Model // nil unless time is modelled
	meter        meter
	systemTable  systemTable
	idle         idleSearch
	debug        debugHooks
	interception interception
	recording    *Recording // nil unless the past is being kept
	intervening  bool       // an Interceptor's stores are being recorded
	control

	until     sbi.Cycle // when Run is to return
	counted   sbi.Cycle // the time up to which instructions have been counted
	counts    Counts
	routines  uint64 // how many have been called
	unissued  uint64 // faults and interceptions that the timing model has not counted
	switches  uint64
	haltCause HaltCause

	// s comes last, and ends with the TLB, so that the garbage collector need not scan those megabytes.
	s micro.State
}

// Counts is the work that a processor has done.
type Counts struct {
	Instructions uint64
	IdleCycles   sbi.Cycle
}

// New returns an initialised processor.
func New(config Config, bus *sbi.Bus, ram *mem.RAM) *CPU {
	c := &CPU{config: config, bus: bus, ram: ram, mmu: mmu.New(ram)}
	c.plain = c.plainIPRs()
	c.s.TLB.Init(&c.mmu)
	c.s.RAM, c.s.Frames = unsafe.SliceData(ram.Bytes()), make([]micro.Frame, ram.Size()>>mmu.PageShift)
	c.code = codecache.New(&c.s, &c.mmu, ram, config.CodeLimit, c.fillPageTable)
	if config.Engine == Native {
		c.openNative()
	}
	c.instrument()
	ram.Watch(c.overwritten)
	c.Initialize()
	return c
}

// ContextSwitches returns how many processes have been loaded by LDPCTX.
func (c *CPU) ContextSwitches() uint64 { return c.switches }

// Close frees the native engine's code.
func (c *CPU) Close() {
	if c.native != nil {
		c.native.Close()
		c.native = nil
		c.instrument()
	}
}

// Engine returns the engine that is in use. Tracing and the timing model need the portable one.
func (c *CPU) Engine() Engine {
	if c.native != nil && c.debug.tracer == nil && !c.timed() {
		return Native
	}
	return Portable
}

// instrument tells the decoder what to add to the code, and forgets what was
// decoded without it.
func (c *CPU) instrument() {
	instruments := micro.Instruments{Observe: c.debug.tracer != nil, Native: c.Engine() == Native}
	if c.timed() {
		instruments.Timing = c.timer
	}
	c.s.Timer = instruments.Timing
	c.code.Instrument(instruments, c.native)
}

// initialPSL is kernel mode at the highest level, on the interrupt stack.
const initialPSL = isa.PSLIS | isa.PSLIPL

// Initialize does what the console's INITIALIZE does. The general registers survive.
func (c *CPU) Initialize() {
	c.touch()
	c.idle.restart(c.bus.Clock.Now())
	c.SetPSL(initialPSL)
	c.regs.SISR, c.s.R[micro.ASTLVL], c.regs.PME = 0, noAST, false
	c.regs.AcceleratorOff = false
	c.mmu.Enabled, c.interception = false, interception{}
	c.flushAll()
}

// Reg returns a general register.
func (c *CPU) Reg(r isa.Reg) uint32 { return c.s.R[r&15] }

// SetReg changes a general register.
func (c *CPU) SetReg(r isa.Reg, v uint32) { c.s.R[r&15] = v }

// PSL returns the processor status longword.
func (c *CPU) PSL() isa.PSL { return c.s.PSL() | c.s.Flags.Get() }

// SetPSL changes the processor status longword, and no stack pointer.
func (c *CPU) SetPSL(psl isa.PSL) {
	c.s.R[micro.PSL] = uint32(psl &^ (isa.PSLCC | isa.PSLMBZ))
	c.s.Flags.Set(psl)
}

// Instructions returns how many instructions have been started.
func (c *CPU) Instructions() uint64 { return c.counts.Instructions }

// IdleCycles returns how much time has been skipped while the guest idled.
func (c *CPU) IdleCycles() sbi.Cycle { return c.counts.IdleCycles }

// Translate says where the kernel would find va, and changes nothing.
func (c *CPU) Translate(va uint32) (mmu.Translation, error) {
	t, fault := c.mmu.Walk(va, isa.Kernel, false)
	if fault != 0 {
		return t, fault
	}
	return t, nil
}
