package cputest

import (
	"fmt"

	"github.com/vax11/vax11/cpu"
	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/devices/clock"
	"github.com/vax11/vax11/internal/testkit/guesttest"
	"github.com/vax11/vax11/mem"
	"github.com/vax11/vax11/sbi"
)

// An Engine is a way of running the processor.
type Engine struct {
	Name   string
	Config cpu.Config
	Step   bool // one instruction at a time, as the console's NEXT does
	Timed  bool
}

// Engines lists those that this host has.
func Engines() []Engine {
	portable := cpu.Config{Engine: cpu.Portable, Accelerator: true}
	engines := []Engine{{Name: "portable", Config: portable}, {Name: "step", Config: portable, Step: true}, {Name: "timed", Config: portable, Timed: true}}
	if cpu.NativeAvailable() {
		engines = append(engines, Engine{Name: "native", Config: cpu.Config{Engine: cpu.Native, Accelerator: true, Eager: true}})
	}
	return engines
}

// timeLimit ends a run that does not halt. It is two seconds of the VAX's time.
const timeLimit sbi.Cycle = 10e6

// Run runs a machine until it halts.
func (e Engine) Run(start *State) (*State, error) {
	bus, ram := sbi.New(), mem.NewRAM(MemorySize)
	mem.Attach(bus, ram)
	clock.New(bus)
	ram.Write(0, start.Memory)
	c := cpu.New(e.Config, bus, ram)
	defer c.Close()
	c.SetTimed(e.Timed)
	if err := load(c, start); err != nil {
		return nil, err
	}
	for stop := cpu.Elapsed; stop != cpu.Halted; {
		switch {
		case bus.Clock.Now() >= timeLimit:
			return nil, fmt.Errorf("still running, at %x", c.Reg(isa.PC))
		case stop == cpu.Idle || stop == cpu.Finished:
			c.Skip(min(bus.Clock.Next(), timeLimit))
		}
		if e.Step {
			stop = c.Step()
		} else {
			stop = c.Run(timeLimit)
		}
	}
	return save(c, ram), nil
}

func load(c *cpu.CPU, s *State) error {
	for r, v := range s.R {
		c.SetReg(isa.Reg(r), v)
	}
	c.SetReg(isa.PC, s.PC)
	c.SetPSL(s.PSL)
	for _, r := range iprs {
		if !c.SetIPR(r, s.IPR[r]) {
			return fmt.Errorf("%s cannot be %x", r.Name(), s.IPR[r])
		}
	}
	return nil
}

func save(c *cpu.CPU, ram *mem.RAM) *State {
	s := &State{PC: c.Reg(isa.PC), PSL: c.PSL(), Memory: ram.Bytes(), Compiled: guesttest.RanGeneratedCode(c)}
	for r := range s.R {
		s.R[r] = c.Reg(isa.Reg(r))
	}
	for _, r := range iprs {
		s.IPR[r], _ = c.PeekIPR(r)
	}
	if code := c.HaltCause().Code; code != cpu.HaltInstruction {
		s.Halt = uint32(code)
	}
	return s
}
