package cpu

import (
	"cmp"
	"maps"

	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/cpu/micro"
	"github.com/vax11/vax11/cpu/timing"
	"github.com/vax11/vax11/sbi"
)

// While time is modelled, every boundary between instructions is an event point,
// and the budget is exact at each. The processor stops at one only when the
// budget has run out, and a stop at which nothing is due changes nothing.

// Usage is where the cycles have gone while time was modelled.
type Usage struct {
	// Modes does not include InterruptStack, which belongs to no process.
	Modes          [4]sbi.Cycle
	InterruptStack sbi.Cycle
	Idle           sbi.Cycle
	// Processes is by the address of each one's control block.
	Processes map[sbi.Addr][4]sbi.Cycle
}

// Busy returns the cycles in which instructions ran.
func (u *Usage) Busy() sbi.Cycle {
	return u.Modes[0] + u.Modes[1] + u.Modes[2] + u.Modes[3] + u.InterruptStack
}

// maxProcesses bounds Usage.Processes. Any more are counted under OtherProcesses.
const (
	maxProcesses            = 1 << 14
	OtherProcesses sbi.Addr = 1<<32 - 1
)

// meter is the timing model and its statistics, which are kept while the machine is in fast mode.
type meter struct {
	model *timing.Model // nil until first wanted
	usage Usage

	accounted    sbi.Cycle // the time up to which usage is right
	instructions uint64    // how many of the model's are in the processor's count

	// process is the current one's cycles, not yet in usage.Processes.
	process [4]sbi.Cycle
	pcb     sbi.Addr

	sampler  Sampler
	interval sbi.Cycle
	sampled  sbi.Cycle // the count of busy cycles at the last sample
	due      sbi.Cycle // and at the next
}

// A Sampler is called between instructions with an address and the cycles to charge to it. It may
// look at the registers and memory.
type Sampler func(pc uint32, cycles sbi.Cycle)

func (c *CPU) timed() bool { return c.timer != nil }

// SetTimed starts or stops the modelling of time. It starts with empty buffers.
func (c *CPU) SetTimed(timed bool) {
	if timed == c.timed() {
		return
	}
	c.touch()
	c.idle.restart(c.bus.Clock.Now())
	c.timer = nil
	if timed {
		c.timer = c.model()
		c.timer.Empty()
	}
	c.instrument()
}

func (c *CPU) model() *timing.Model {
	if c.meter.model != nil {
		return c.meter.model
	}
	m := timing.New(cmp.Or(c.config.Timing, timing.Standard()), timing.Costs(c.accelerated()), &c.mmu, c.ram.Size())
	c.meter.model = m
	c.ram.Watch(func(pa sbi.Addr, n int) {
		if c.timed() {
			m.Invalidate(pa, n)
		}
	})
	c.bus.WatchDMA(func(d sbi.DMA) {
		if c.timed() {
			m.Transfer(d)
			c.recordTransfer(d)
		}
	})
	return m
}

// timedDeadline adjusts the end of a budget while time is modelled. It allows at
// least one instruction, unless an event or an interrupt must come first.
func (c *CPU) timedDeadline(now, deadline sbi.Cycle) sbi.Cycle {
	if costs := timing.Costs(c.accelerated()); costs != c.timer.Costs() || c.timer.Full() {
		c.timer.Reset(costs) // a program may have turned the accelerator on or off
		c.code.Forget()
	}
	if c.meter.sampler != nil {
		deadline = min(deadline, now+c.sample())
	}
	c.requestEvent(c.bus.Clock.Next() <= now || c.s.Interrupted())
	return max(deadline, now+1)
}

// pauseAt leaves a block at an Issue, because the budget has run out. A probe for idleness stops at
// every instruction, so if that is the only reason, the block goes on with a budget for one more.
func (c *CPU) pauseAt(issue *micro.Op) *micro.Op {
	now := c.s.Now()
	quiet := !c.event && c.stop == running && c.bus.Clock.Next() > now && !c.s.Interrupted()
	plain := issue.Attr&(micro.First|micro.Alone) == micro.First && c.recording == nil && c.meter.sampler == nil
	if quiet && plain && c.idle.passes(&c.s, issue.PC) {
		c.s.Deadline, c.s.Budget = now+1, 1
		return issue
	}
	return c.exit(issue, issue.PC)
}

// account charges the time since it was last called to the current mode and process.
func (c *CPU) account() {
	m, now := &c.meter, c.s.Now()
	cycles := now - m.accounted
	m.accounted = now
	if c.s.PSL()&isa.PSLIS != 0 {
		m.usage.InterruptStack += cycles
		return
	}
	if pcb := c.pcbAddress(0); pcb != m.pcb {
		m.flushProcess()
		m.pcb = pcb
	}
	m.usage.Modes[c.s.Mode()] += cycles
	m.process[c.s.Mode()] += cycles
}

// flushProcess adds the current process's cycles to usage.Processes.
func (m *meter) flushProcess() {
	if m.process == [4]sbi.Cycle{} {
		return
	}
	if m.usage.Processes == nil {
		m.usage.Processes = map[sbi.Addr][4]sbi.Cycle{}
	}
	pcb := m.pcb
	if _, known := m.usage.Processes[pcb]; !known && len(m.usage.Processes) >= maxProcesses {
		pcb = OtherProcesses
	}
	total := m.usage.Processes[pcb]
	for mode, cycles := range m.process {
		total[mode] += cycles
	}
	m.usage.Processes[pcb], m.process = total, [4]sbi.Cycle{}
}

// countTimed brings the accounts and the number of instructions up to date.
func (c *CPU) countTimed() {
	c.account()
	n := c.timer.Instructions()
	c.counts.Instructions += n - c.meter.instructions
	c.meter.instructions = n
}

// SetSampler has f, unless it is nil, called once in each interval of busy cycles while time is
// modelled. The guest cannot tell.
func (c *CPU) SetSampler(interval sbi.Cycle, f Sampler) {
	m := &c.meter
	m.sampler, m.interval, m.sampled = f, interval, m.usage.Busy()
	m.due = m.sampled + interval
}

// sample takes a sample if one is due, and returns how long it is to the next.
func (c *CPU) sample() sbi.Cycle {
	c.account()
	m, busy := &c.meter, c.meter.usage.Busy()
	if busy >= m.due {
		m.sampler(c.timer.Last(c.s.R[micro.PC]), busy-m.sampled)
		m.sampled, m.due = busy, busy+m.interval
	}
	return m.due - busy
}

// Statistics returns what has been counted while time was modelled.
func (c *CPU) Statistics() (timing.Stats, Usage) {
	if c.meter.model == nil {
		return timing.Stats{}, Usage{}
	}
	c.meter.flushProcess()
	usage := c.meter.usage
	usage.Processes = maps.Clone(usage.Processes)
	return c.meter.model.Stats(), usage
}

// ClearStatistics starts those counts afresh.
func (c *CPU) ClearStatistics() {
	m := &c.meter
	if m.model != nil {
		m.model.ClearStats()
	}
	m.usage, m.process, m.instructions = Usage{}, [4]sbi.Cycle{}, 0
	c.SetSampler(m.interval, m.sampler)
}

// observeReference times a routine's reference to an operand. (A flow has operations for that.)
func (c *CPU) observeReference(va, n uint32, write bool) {
	if c.timed() {
		c.s.SetNow(c.timer.Reference(c.s.Now(), va, n, write, 1))
	}
}

// observeRun times its reference to the part of a string that is in one page.
func (c *CPU) observeRun(va, n uint32, write bool) {
	if c.timed() && c.op != nil { // an Interceptor's references are no instruction's
		c.s.SetNow(c.timer.Run(c.s.Now(), c.opcode(), va, n, write))
	}
}

// observeContext times the moving of the first longwords of the process control block.
func (c *CPU) observeContext(longwords int, write bool) {
	if c.timed() {
		c.s.SetNow(c.timer.Physical(c.s.Now(), c.pcbAddress(0), longwords, write))
	}
}
