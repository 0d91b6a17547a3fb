package console

import (
	"errors"
	"slices"

	"github.com/vax11/vax11/devices/cty"
	"github.com/vax11/vax11/devices/rx01"
)

// State is the console in a snapshot. The debugger and any command file in
// progress are not part of it.
type State struct {
	Settings Settings
	Flags    Flags
	LastBoot BootChoice
	Answers  []Answer
	Heard    []byte
	Early    []byte
	Linked   []string
	Port     cty.State
	Floppy   rx01.State
}

// Snapshot returns the console's state.
func (c *Console) Snapshot() State {
	d := c.dialogue
	return State{
		c.settings, c.restart.Flags, c.restart.lastBoot,
		slices.Clone(d.answers), slices.Clone(d.heard), slices.Clone(d.early), slices.Clone(c.linked),
		c.port.Snapshot(), c.drive.Snapshot(),
	}
}

// Restore takes a saved state, and leaves the processor halted. Call SetFloppy first.
func (c *Console) Restore(s State) error {
	settings := s.Settings
	if !slices.Contains(radixes, settings.Radix) || settings.Space > Internal ||
		!slices.Contains([]int{1, 2, 4, 8}, settings.Size) || settings.Timeout <= 0 {
		return errors.New("impossible settings of the console")
	}
	if err := errors.Join(c.port.Restore(s.Port), c.drive.Restore(s.Floppy)); err != nil {
		return err
	}
	c.settings, c.restart.Flags, c.restart.lastBoot, c.linked = settings, s.Flags, s.LastBoot, slices.Clone(s.Linked)
	c.dialogue = dialogue{answers: slices.Clone(s.Answers), heard: slices.Clone(s.Heard), early: slices.Clone(s.Early), typed: true}
	c.debug.Restored()
	c.mappedByHand, c.programDone, c.linkTrusted, c.quit, c.transfersEnd = false, false, false, false, 0
	c.restart.rebootWanted, c.restart.powerGone, c.restart.code = false, false, 0
	c.findSymbols(s.LastBoot.Options.Unit)
	return nil
}

func (c *Console) save(r *request) {
	name := r.args[0].text
	r.checkCreated(c.host.Save(name, r.has(qForce)))
	if c.Running() {
		c.halt("")
	}
	c.sayf("\tSAVED IN %s", name)
}

func (c *Console) restore(r *request) {
	name := r.args[0].text
	c.debug.Symbols.FilesChanged()
	check(c.host.RestoreFile(name, r.has(qForce)))
	c.terminal.release()
	c.terminal.withProgram, c.expect.seen, c.expect.tail, c.listed = false, nil, nil, nil
	c.sayf("\tRESTORED FROM %s", name)
}
