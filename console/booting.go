package console

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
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

// Boot starts a system, with no word to the operator unless a file has one.
func (c *Console) Boot(choice BootChoice) error {
	if err := c.boot(choice, false); err != nil {
		return err
	}
	for _, s := range c.sources {
		s.fatal = true
	}
	return nil
}

func (c *Console) bootCommand(r *request) error {
	choice := BootChoice{Options: BootOptions{Single: r.has("SINGLE"), Ask: r.has("ASK")}}
	if len(r.args) > 0 {
		if err := c.chooseBoot(&choice, strings.ToUpper(r.args[0].text)); err != nil {
			return err
		}
	}
	return c.confirm(r, func() error {
		r.source.started = true
		return c.boot(choice, true)
	})
}

// chooseBoot takes a name for a file on the floppy, a drive, or failing those
// what a standard floppy's file of that name would do.
func (c *Console) chooseBoot(choice *BootChoice, name string) error {
	file := name + "BOO.CMD"
	if _, err := c.readFloppy(file); err == nil || name == "DEF" {
		choice.File = file
		return nil
	}
	choice.Direct = true
	loaded := c.machine.LoadedDrives()
	if slices.Contains(loaded, name) {
		choice.Options.Unit = name
		return nil
	}
	if o, ok := c.guests.Standard(name); ok {
		choice.Options = BootOptions{o.Unit, o.Single || choice.Options.Single, o.Ask || choice.Options.Ask}
		return nil
	}
	if loaded == nil {
		return fmt.Errorf("%w: %s, and %w", errNotFound, file, ErrNoDrive)
	}
	return fmt.Errorf("%w: %s; the loaded drives are %s", errNotFound, file, strings.Join(loaded, ", "))
}

// boot changes nothing unless it finds something to start.
func (c *Console) boot(choice BootChoice, announce bool) error {
	if !choice.Direct {
		s, err := c.floppyCommands(cmp.Or(choice.File, "DEFBOO.CMD"))
		if err == nil {
			if err = c.call(s); err == nil {
				c.beginBoot(choice, choice.Options.Unit, s.name, announce)
				s.flags = c.guests.Booting(choice.Options)
			}
		}
		if !errors.Is(err, errNotFound) {
			return err
		}
	}
	plan, err := c.guests.Plan(choice.Options)
	if err != nil {
		return err
	}
	if !c.ram.Holds(0, len(plan.Program)) {
		return fmt.Errorf("%s needs %d KB of memory, and there are %d", plan.Source, len(plan.Program)>>10, c.ram.Size()>>10)
	}
	c.beginBoot(choice, plan.Unit, plan.Source+" FROM "+plan.Unit, announce)
	c.bus.Unjam()
	c.ram.Write(0, plan.Program)
	for r := isa.R0; r < isa.PC; r++ {
		c.cpu.SetReg(r, plan.Registers[r])
	}
	c.cpu.SetReg(isa.PC, plan.Start)
	c.dialogue.answers = plan.Answers
	plan.Started()
	c.resume()
	return nil
}

func (c *Console) beginBoot(choice BootChoice, unit, what string, announce bool) {
	c.disturb("after BOOT")
	c.initialize()
	c.restart.lastBoot, c.restart.Flags = choice, Flags{Warm: true, Cold: true}
	c.findSymbols(unit)
	if announce {
		c.sayf("\t(BOOTING %s)", what)
	}
}

// A dialogue answers a boot program's prompts. Keys typed meanwhile wait.
type dialogue struct {
	answers []Answer
	heard   []byte // the end of the output
	early   []byte // keys that wait
	ticks   int    // since the first of them
	typed   bool
}

// Typed reports whether the operator or a script has typed to the program since it was booted.
func (c *Console) Typed() bool { return c.dialogue.typed }

// Type types to the program, as SEND does.
func (c *Console) Type(keys string) { c.send([]byte(keys)) }

// Tail returns the end of what the program has printed, without padding.
func (c *Console) Tail() []byte { return c.expect.tail }

// send types to the program.
func (c *Console) send(keys []byte) {
	d := &c.dialogue
	d.typed = true
	if len(d.answers) == 0 {
		c.port.Type(keys)
		return
	}
	if len(d.early) == 0 {
		d.ticks = 0
	}
	d.early = append(d.early, keys...)
}

// converse takes a byte of the program's output.
func (c *Console) converse(b byte) {
	d := &c.dialogue
	if len(d.answers) == 0 {
		return
	}
	answer := d.answers[0]
	d.heard = append(d.heard[max(0, len(d.heard)-len(answer.Prompt)):], b)
	if bytes.HasSuffix(d.heard, []byte(answer.Prompt)) {
		c.port.Type([]byte(answer.Reply))
		if d.answers, d.heard = d.answers[1:], nil; len(d.answers) == 0 {
			c.endDialogue()
		}
	}
}

// giveUpDialogue lets the operator through to an idle program that has given
// some other prompt, or none for a second or so.
func (c *Console) giveUpDialogue() {
	const patience = 100
	d := &c.dialogue
	prompted := len(d.heard) > 0 && c.terminal.midLine
	if len(d.early) > 0 && (prompted || d.ticks > patience) {
		c.endDialogue()
	}
}

func (c *Console) endDialogue() {
	c.port.Type(c.dialogue.early)
	c.dialogue = dialogue{typed: c.dialogue.typed}
}

func (c *Console) load(r *request) error {
	name := r.args[0].text
	start, err := c.numberOr(r, "START", 0)
	if err != nil {
		return err
	}
	data, err := c.readFile(r, c.ram.Size()+MaxProgram)
	if errors.Is(err, errNotFound) {
		if data = c.guests.Standalone(name); data != nil {
			err = nil
		}
	}
	if err != nil {
		return err
	}
	program, err := aout.Image(data)
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	if !c.ram.Holds(sbi.Addr(start), len(program)) {
		return fmt.Errorf("%s is %X bytes long, and from %08X would pass the end of memory at %08X", name, len(program), start, c.ram.Size()-1)
	}
	return c.confirm(r, func() error {
		c.disturb("after LOAD")
		c.ram.Write(sbi.Addr(start), program)
		c.debug.Symbols.MemoryChanged()
		if file, err := aout.Parse(data); err == nil && len(file.Symbols.All()) > 0 && file.TextAddr&uint32(sbi.AddrMask) == start {
			c.debug.Symbols.Add(debug.Program{Name: name, Transient: true, File: file})
		}
		c.sayf("\tLOAD DONE, %08X BYTES LOADED", len(program))
		return nil
	})
}

func (c *Console) floppyFiles() ([]fs.DirEntry, error) {
	if c.floppy == nil {
		return nil, errors.New("there is no floppy; ATTACH FLOPPY loads one")
	}
	return fs.ReadDir(c.floppy, ".")
}

func (c *Console) directory(*request) error {
	entries, err := c.floppyFiles()
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			c.sayf("\t%-10s %4d", entry.Name(), (info.Size()+511)/512)
		}
	}
	return err
}
