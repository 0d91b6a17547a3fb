package console

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/debug"
	"github.com/vax11/vax11/formats/aout"
	"github.com/vax11/vax11/sbi"
)

// BootChoice is a boot that can be repeated.
type BootChoice struct {
	Options BootOptions
	// File is a command file to use if the floppy has it; "" means DEFBOO.CMD.
	File string
	// Direct says to use none.
	Direct bool
}

// Boot starts a system. It prints nothing, unless a command file does.
func (c *Console) Boot(choice BootChoice) error {
	return attempt(func() {
		c.boot(choice, false)
		for _, s := range c.sources {
			s.fatal = true
		}
	})
}

func (c *Console) bootCommand(r *request) {
	choice := BootChoice{Options: BootOptions{Single: r.has(qSingle), Ask: r.has(qAsk)}}
	if len(r.args) > 0 {
		choice = c.chooseBoot(choice.Options, upper(r.args[0].text))
	}
	c.confirm(r, func() {
		r.source.started = true
		c.boot(choice, true)
	})
}

// chooseBoot reads the NAME in BOOT NAME. It means the floppy's NAMEBOO.CMD, or
// else a drive, or else what a standard floppy's NAMEBOO.CMD would boot.
func (c *Console) chooseBoot(o BootOptions, name string) BootChoice {
	file := name + "BOO.CMD"
	if _, err := c.readFloppy(file); err == nil || name == "DEF" {
		return BootChoice{Options: o, File: file}
	}
	loaded := c.machine.LoadedDrives()
	if slices.Contains(loaded, name) {
		return BootChoice{Options: BootOptions{name, o.Single, o.Ask}, Direct: true}
	}
	if standard, ok := c.guests.Standard(name); ok {
		return BootChoice{Options: BootOptions{standard.Unit, standard.Single || o.Single, standard.Ask || o.Ask}, Direct: true}
	}
	if loaded == nil {
		panic(refusef("%w: %s, and %w", errNotFound, file, ErrNoDrive))
	}
	panic(refusef("%w: %s; the loaded drives are %s", errNotFound, file, strings.Join(loaded, ", ")))
}

// boot changes nothing unless it finds something to start.
func (c *Console) boot(choice BootChoice, announce bool) {
	if !choice.Direct {
		if s := c.floppyCommands(cmp.Or(choice.File, "DEFBOO.CMD")); s != nil {
			c.call(s)
			c.beginBoot(choice, choice.Options.Unit, s.name, announce)
			s.flags = c.guests.Booting(choice.Options)
			return
		}
	}
	plan := must(c.guests.Plan(choice.Options))
	if size := len(plan.Program) + len(plan.ROM); !c.ram.Holds(0, size) {
		panic(refusef("%s needs %d KB of memory, and there are %d", plan.Source, size>>10, c.ram.Size()>>10))
	}
	c.beginBoot(choice, plan.Unit, plan.Source+" FROM "+plan.Unit, announce)
	c.bus.Unjam()
	c.ram.Write(0, plan.Program)
	for r := isa.R0; r < isa.PC; r++ {
		c.cpu.SetReg(r, plan.Registers[r])
	}
	c.cpu.SetReg(isa.PC, plan.Start)
	if plan.ROM != nil {
		c.loadROM(plan)
	}
	c.dialogue.answers = plan.Answers
	plan.Started()
	c.resume()
}

// loadROM puts a plan's ROM in the last pages of memory, out of the way of whatever it reads.
func (c *Console) loadROM(plan *Plan) {
	const pageSize = 512
	at := uint32(c.ram.Size()-len(plan.ROM)) &^ (pageSize - 1)
	c.ram.Write(sbi.Addr(at), plan.ROM)
	c.cpu.SetReg(isa.R6, at)
	if plan.StartInROM {
		c.cpu.SetReg(isa.PC, at+plan.Start)
	}
}

func (c *Console) beginBoot(choice BootChoice, unit, what string, announce bool) {
	c.debug.Disturb(debug.AfterBoot)
	c.initialize()
	c.restart.lastBoot, c.restart.Flags = choice, Flags{Warm: true, Cold: true}
	c.findSymbols(unit)
	if announce {
		c.sayf("\t(BOOTING %s)", what)
	}
}

func (c *Console) load(r *request) {
	name, start := r.args[0].text, c.numberOr(r, qStart, 0)
	data, err := c.readFile(r, c.ram.Size()+MaxProgram)
	if errors.Is(err, errNotFound) {
		if data = c.guests.Standalone(name); data != nil {
			err = nil
		}
	}
	program, err := aout.Image(must(data, err))
	if err != nil {
		panic(refusef("%s: %w", name, err))
	}
	if !c.ram.Holds(sbi.Addr(start), len(program)) {
		panic(refusef("%s is %X bytes long, and from %08X would pass the end of memory at %08X", name, len(program), start, c.ram.Size()-1))
	}
	c.confirm(r, func() {
		c.debug.Disturb(debug.AfterLoad)
		c.ram.Write(sbi.Addr(start), program)
		c.debug.Symbols.MemoryChanged()
		if file, err := aout.Parse(data); err == nil && len(file.Symbols.All()) > 0 && file.TextAddr&uint32(sbi.AddrMask) == start {
			c.debug.Symbols.Add(debug.Program{Name: name, Transient: true, File: file})
		}
		c.sayf("\tLOAD DONE, %08X BYTES LOADED", len(program))
	})
}
