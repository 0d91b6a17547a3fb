package machine

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/vax11/vax11/cpu/timing"
	"github.com/vax11/vax11/devices/deuna"
	"github.com/vax11/vax11/devices/dz11"
	"github.com/vax11/vax11/devices/lp11"
	"github.com/vax11/vax11/formats/snapshot"
	"github.com/vax11/vax11/sbi"
)

// Save writes the machine's whole state. That does not include what is on its disks
// and tapes, nor the names of their files, which "vax11 boot" needs.
func (m *Machine) Save(w io.Writer) error {
	f, err := m.Snapshot()
	if err != nil {
		return err
	}
	return f.Write(w)
}

// Restore goes back to a state that Save wrote, and leaves the processor halted:
// Console.Resume runs it, with no breakpoints. The machine must have the same memory and
// drives, and keeps its own mode and engine. After an error nothing has changed.
//
// Restore cannot tell whether the disks are as they were, and a guest will corrupt
// one that is not. Put them back first, or use a Checkpoint, which does both.
func (m *Machine) Restore(r io.Reader) error {
	f, err := snapshot.Read(r)
	if err != nil {
		return err
	}
	return m.RestoreFrom(f)
}

// Snapshot is Save for a caller who has sections of its own to add.
func (m *Machine) Snapshot() (*snapshot.File, error) {
	f := new(snapshot.File)
	for _, s := range m.sections() {
		if err := f.Save(s.name, s.state); err != nil {
			return nil, err
		}
	}
	return f, nil
}

// RestoreFrom is Restore for a snapshot that has been read. A device that it
// does not have goes back to its state at power-up.
func (m *Machine) RestoreFrom(f *snapshot.File) error {
	undo := m.newUndo()
	for _, s := range m.sections() {
		undo.keep(s)
		err := f.Restore(s.name, s.state)
		if errors.Is(err, snapshot.ErrNoSection) && s.reset != nil {
			err = s.reset()
		}
		if err != nil {
			return errors.Join(err, undo.run())
		}
	}
	m.restored()
	return nil
}

// undo puts back the sections that it has kept copies of.
type undo struct {
	machine  *Machine
	running  bool
	sections []func() error
}

func (m *Machine) newUndo() *undo { return &undo{machine: m, running: m.Console.Running()} }

func (u *undo) keep(s section) { u.sections = append(u.sections, s.state.Keep()) }

func (u *undo) run() (err error) {
	for _, putBack := range u.sections {
		err = errors.Join(err, putBack())
	}
	u.machine.restored()
	if u.running && !u.machine.Console.Running() {
		u.machine.Console.Resume()
	}
	return err
}

func (m *Machine) restored() {
	m.shutDown, m.meter.seen = false, nil // the drives' restored counts are not new work
	m.meterDrives()
}

type section struct {
	name  string
	state snapshot.State
	reset func() error // nil if a snapshot must have it
}

// sections are in the order in which they are restored. The SBI puts back every
// event and interrupt, and the parts after it need its time.
func (m *Machine) sections() []section {
	m.Console.ToPresent() // the devices have no past
	sections := []section{
		{name: "machine", state: snapshot.Of(m.layout, m.adopt, layoutUpgrades...)},
		{name: "memory", state: snapshot.Of(m.saveMemory, m.restoreMemory)},
		{name: "memory controllers", state: snapshot.Of(m.memory.Snapshot, m.memory.Restore)},
		{name: "SBI", state: snapshot.Of(m.Bus.Snapshot, m.Bus.Restore)},
		{name: "clocks", state: snapshot.Of(m.Clocks.Snapshot, m.Clocks.Restore)},
		{name: "processor", state: snapshot.Of(m.CPU.Snapshot, m.CPU.Restore)},
		{name: "console", state: snapshot.Of(m.Console.Snapshot, m.Console.Restore)},
	}
	for _, d := range m.devices {
		if d.reset != nil {
			sections = append(sections, section{d.Name(), d.State(), d.reset})
		}
	}
	return sections
}

// layout is what a snapshot says of the machine that it was taken of.
type layout struct {
	Memory, Lines, Baud int
	Accelerator         bool
	Mode                Mode
	Clock               TimeBase
	Timing              timing.Config
	Drives              []savedDrive
	Meter               meter
	MAC                 deuna.MAC // zero without a DEUNA
	Printer             bool
}

type savedDrive struct {
	Unit Unit
	Type string
}

var layoutUpgrades = []snapshot.Upgrade{snapshot.By(func(old struct {
	Memory, Lines, Baud int
	Accelerator         bool
	Mode                Mode
	Clock               TimeBase
	Timing              timing.Config
	Cleared             uint64
	Drives              meter
	Units               []struct {
		Name Unit
		In   struct{ Medium struct{ Type string } }
	}
}) layout {
	l := layout{old.Memory, old.Lines, old.Baud, old.Accelerator, old.Mode, old.Clock, old.Timing, nil, meter{Cleared: old.Cleared, Counted: old.Drives.Counted}, deuna.MAC{}, false}
	for _, u := range old.Units {
		l.Drives = append(l.Drives, savedDrive{u.Name, u.In.Medium.Type})
	}
	return l
})}

func (m *Machine) layout() layout {
	m.meterDrives()
	c := &m.config
	l := layout{c.Memory, len(m.Lines) * dz11.NumLines, c.Baud, !c.NoAccelerator, c.Mode, c.Clock, c.Timing, nil, m.meter, m.MAC(), m.printer != nil}
	for _, u := range m.units {
		l.Drives = append(l.Drives, savedDrive{u.Unit, u.Type})
	}
	return l
}

// Fits returns an error unless a snapshot is of a machine with the same parts. It changes nothing.
func (m *Machine) Fits(f *snapshot.File) error {
	var l layout
	if err := f.Restore("machine", snapshot.Variable(&l, layoutUpgrades...)); err != nil {
		return err
	}
	if own := m.layout().Lines; l.Lines != own {
		return fmt.Errorf("it has %d terminal lines, where this one has %d", l.Lines, own)
	}
	return m.fits(l)
}

func (m *Machine) adopt(l layout) error {
	err := m.fits(l)
	if err == nil {
		m.meter = l.Meter
	}
	return err
}

func (m *Machine) fits(l layout) error {
	own := m.layout()
	switch {
	case l.Memory != own.Memory:
		return fmt.Errorf("it has %d bytes of memory, where this one has %d", l.Memory, own.Memory)
	case l.Accelerator != own.Accelerator:
		return errors.New("only one of the two has an accelerator")
	case l.MAC != deuna.MAC{} && own.MAC == deuna.MAC{}:
		return errors.New("it has a DEUNA, where this one has none")
	case l.Printer && !own.Printer:
		return errors.New("it has a printer, where this one has none")
	case !drivesFit(l.Drives, own.Drives):
		return fmt.Errorf("it has the drives %v, where this one has %v", l.Drives, own.Drives)
	}
	return nil
}

// drivesFit takes the drives in any order. It allows for some that have been added
// since, except to an MSCP controller that was there already, whose state has a part for each.
func drivesFit(saved, own []savedDrive) bool {
	added := slices.DeleteFunc(slices.Clone(own), func(d savedDrive) bool {
		return slices.ContainsFunc(saved, func(s savedDrive) bool { return s.Unit == d.Unit && strings.EqualFold(s.Type, d.Type) })
	})
	grew := func(f Family) bool {
		in := func(d savedDrive) bool { return d.Unit.Family == f }
		return slices.ContainsFunc(saved, in) && slices.ContainsFunc(added, in)
	}
	return len(saved)+len(added) == len(own) && !grew(UnibusDisks) && !grew(TMSCPTapes)
}

// ConfigOf returns the Config of the machine that a snapshot was taken of, with
// its drives empty and nothing plugged in to its lines.
func ConfigOf(f *snapshot.File) (Config, error) {
	var l layout
	if err := f.Restore("machine", snapshot.Variable(&l, layoutUpgrades...)); err != nil {
		return Config{}, err
	}
	if l.Lines < 0 || l.Lines > dz11.MaxUnits*dz11.NumLines {
		return Config{}, fmt.Errorf("it has %d terminal lines", l.Lines)
	}
	c := Config{
		Memory: l.Memory, NoAccelerator: !l.Accelerator, Lines: make([]dz11.Port, l.Lines),
		Baud: l.Baud, Mode: l.Mode, Clock: l.Clock, Timing: l.Timing, Ethernet: Ethernet{MAC: l.MAC},
	}
	if l.Printer {
		c.Printer = lp11.NoPaper{}
	}
	for _, d := range l.Drives {
		c.Drives = append(c.Drives, Drive{Unit: d.Unit, Type: d.Type})
	}
	_, err := Place(c.Drives)
	return c, cmp.Or(err, c.check())
}

// A piece of memory is saved only if it is not all zeros.
type piece struct {
	At   sbi.Addr
	Data []byte
}

const pieceSize = 4096

var zeros [pieceSize]byte

func (m *Machine) saveMemory() (pieces []piece) {
	var at sbi.Addr
	for data := range slices.Chunk(m.RAM.Bytes(), pieceSize) {
		if !bytes.Equal(data, zeros[:]) {
			pieces = append(pieces, piece{at, bytes.Clone(data)})
		}
		at += pieceSize
	}
	return pieces
}

// restoreMemory need not tell the processor, which forgets its decoded code as it is restored.
func (m *Machine) restoreMemory(pieces []piece) error {
	for data := range slices.Chunk(m.RAM.Bytes(), pieceSize) {
		if !bytes.Equal(data, zeros[:]) { // so that pages the host has never had to supply stay that way
			clear(data)
		}
	}
	for _, p := range pieces {
		if !m.RAM.Holds(p.At, len(p.Data)) {
			return fmt.Errorf("there is none at %08X", uint32(p.At))
		}
		copy(m.RAM.Bytes()[p.At:], p.Data)
	}
	return nil
}
