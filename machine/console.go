package machine

import (
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/vax11/vax11/mem"
	"github.com/vax11/vax11/sbi"
	"github.com/vax11/vax11/uba"
)

// consoleView is the machine as the console sees it. It implements console.Machine.
type consoleView struct{ *Machine }

func (p consoleView) SetMode(name string)           { p.Machine.SetMode(Mode(name)) }
func (p consoleView) MemoryError(pa sbi.Addr) error { return p.memory.InjectError(pa) }

func (p consoleView) LoadedDrives() (names []string) {
	for _, u := range p.units {
		if u.Loaded() {
			names = append(names, u.Unit.String())
		}
	}
	return names
}

func (p consoleView) DiskError(text string) error {
	const nextRead = -1
	name, err := ParseUnit(text)
	switch u := p.unit(name); {
	case err != nil:
		return err
	case u == nil:
		return fmt.Errorf("this machine has no %v", name)
	case u.Disk == nil:
		return fmt.Errorf("%v holds no disk", name)
	default:
		return u.mechanism.(diskDrive).InjectError(nextRead)
	}
}

func (p consoleView) ShowDevices(w io.Writer) {
	accelerator := "FP780 accelerator"
	if p.config.NoAccelerator {
		accelerator = "no accelerator"
	}
	fmt.Fprintf(w, "CPU\tKA780\t%s, %s mode, %s engine\n", accelerator, p.Mode(), p.CPU.Engine())
	for _, c := range p.memory.All() {
		fmt.Fprintf(w, "TR%d\tMS780\t%s at %08X\n", c.TR, mem.FormatSize(c.Size), uint32(c.Start))
	}
	fmt.Fprintf(w, "TR%d\tDW780\tUNIBUS, with %d DZ11 lines\n", uba.FirstTR, p.layout().Lines)
	p.showUnits(w, uba.FirstTR)
	for _, d := range p.devices {
		if text := d.Describe(); text != "" {
			fmt.Fprintf(w, "  %s\t%s\n", d.Name(), text)
		}
	}
	for _, slot := range slices.Sorted(maps.Keys(p.controllers.massbus)) {
		fmt.Fprintf(w, "TR%d\tRH780\tMASSBUS\n", slot)
		p.showUnits(w, slot)
	}
	floppy, label := p.Console.Floppy()
	fmt.Fprintf(w, "FLOPPY\tRX01\t%s\n", contents(Drive{Disk: floppy, Label: label}))
}

func (p consoleView) showUnits(w io.Writer, adaptor sbi.TR) {
	for _, u := range p.units {
		if u.Unit.Adaptor() == adaptor {
			fmt.Fprintf(w, "  %v\t%s\t%s\n", u.Unit, u.Type, contents(u.Drive))
		}
	}
}

func contents(d Drive) string {
	switch {
	case !d.Loaded():
		return "empty"
	case d.Disk != nil && d.Disk.ReadOnly(), d.Tape != nil && d.Tape.ReadOnly():
		return fmt.Sprintf("%q, write-locked", d.Label)
	}
	return fmt.Sprintf("%q", d.Label)
}

func (p consoleView) ShowStats(w io.Writer) {
	s := p.Statistics()
	fmt.Fprintf(w, "instructions\t%d\n", s.Instructions)
	if s.Report == nil {
		fmt.Fprintln(w, "Timing is not modelled in fast mode: SET MODE TIMED counts cycles.")
		return
	}
	s.Table(w)
}
