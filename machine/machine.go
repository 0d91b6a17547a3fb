package machine

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/vax11/vax11/console"
	"github.com/vax11/vax11/cpu"
	"github.com/vax11/vax11/cpu/timing"
	"github.com/vax11/vax11/devices"
	"github.com/vax11/vax11/devices/clock"
	"github.com/vax11/vax11/devices/dz11"
	"github.com/vax11/vax11/devices/lp11"
	"github.com/vax11/vax11/mba"
	"github.com/vax11/vax11/mem"
	"github.com/vax11/vax11/sbi"
	"github.com/vax11/vax11/uba"
)

// Machine is an 11/780. It starts halted.
type Machine struct {
	// The parts that every machine has.
	Bus     *sbi.Bus
	RAM     *mem.RAM
	CPU     *cpu.CPU
	Clocks  *clock.Clocks
	Console *console.Console
	Unibus  *uba.Adaptor
	Lines   dz11.Boards

	// OnError, if not nil, is told when a disk or a tape fails. The guest sees a drive's error.
	OnError func(error)
	// OnMode, if not nil, is told when the mode has changed.
	OnMode func(Mode)
	// OnClearStats, if not nil, is told when the statistics start afresh.
	OnClearStats func()

	config      Config
	memory      *mem.Controllers
	devices     []deviceEntry
	controllers controllers
	units       []*unit
	printer     *lp11.Printer // nil if there is none
	meter       meter
	pulse       *sbi.Event  // paces input while the guest takes no clock interrupts
	checkpoint  *Checkpoint // nil unless one is in progress
	shutDown    bool
	asleep      bool // the last Run ended with the guest idle
}

// deviceEntry is a device, and what returns it to its state at power-up.
type deviceEntry struct {
	devices.Device
	reset func() error
}

// New builds a machine. Close it when it is no longer needed.
func New(config Config) (*Machine, error) {
	config.Memory, config.Mode = cmp.Or(config.Memory, 8<<20), cmp.Or(config.Mode, Fast)
	config.Timing = cmp.Or(config.Timing, timing.Standard())
	drives, err := Place(config.Drives)
	if err := cmp.Or(err, config.check()); err != nil {
		return nil, err
	}
	m := &Machine{config: config, Bus: sbi.New(), RAM: mem.NewRAM(config.Memory)}
	m.memory = mem.Attach(m.Bus, m.RAM)
	m.CPU = cpu.New(cpu.Config{Engine: config.engine(), Accelerator: !config.NoAccelerator, Timing: config.Timing}, m.Bus, m.RAM)
	if err := m.CPU.NativeError(); err != nil && config.Engine == Native { // else the portable engine stands in
		return nil, fmt.Errorf("the native engine cannot start: %w", err)
	}
	m.Clocks = clock.New(m.Bus)
	m.Clocks.OnTick = func(sbi.Cycle) { m.tick(devices.Tick) }
	m.pulse = m.Bus.Clock.NewTimer("typing pulse", m.firePulse)
	m.Console = console.New(console.Config{
		OnFloppyError: m.reporter("FLOPPY"), CPU: m.CPU, Bus: m.Bus, RAM: m.RAM, Machine: consoleView{m}, Host: config.Host, Baud: config.Baud,
		Terminal: cmp.Or(config.Terminal, io.Discard), Messages: cmp.Or(config.Messages, io.Discard),
	})
	m.Unibus = uba.New(m.Bus, m.RAM, uba.FirstTR)
	m.controllers.massbus = map[sbi.TR]*mba.Adaptor{}
	addPart(m, "UNIBUS", m.Unibus)
	for _, k := range kinds {
		if k.installBase != nil {
			k.installBase(m)
		}
	}
	for _, d := range drives {
		m.install(d)
	}
	m.applyMode(config.Mode)
	return m, nil
}

func (c *Config) check() error {
	switch {
	case !slices.Contains([]Mode{Fast, Timed, Real}, c.Mode):
		return fmt.Errorf("there is no mode %q", c.Mode)
	case !slices.Contains([]Engine{"", Native, Portable}, c.Engine):
		return fmt.Errorf("there is no engine %q", c.Engine)
	case !slices.Contains([]TimeBase{"", HostClock, CycleClock}, c.Clock):
		return fmt.Errorf("there is no time base %q", c.Clock)
	case c.Baud < 0:
		return fmt.Errorf("a terminal cannot run at %d baud", c.Baud)
	case c.Engine == Native && !cpu.NativeAvailable():
		return errors.New("this host runs only the portable engine")
	case len(c.Lines) > dz11.MaxUnits*dz11.NumLines:
		return fmt.Errorf("a machine has at most %d terminal lines", dz11.MaxUnits*dz11.NumLines)
	}
	return cmp.Or(mem.CheckSize(c.Memory), c.Timing.Check(), c.Ethernet.check())
}

func (c *Config) engine() cpu.Engine {
	if c.Engine == Native || c.Engine == "" && c.Mode == Fast && cpu.NativeProven() && cpu.NativeAvailable() {
		return cpu.Native
	}
	return cpu.Portable
}

// Add makes a device part of the machine: of its snapshots, its input and SHOW
// DEVICES. Its present state is taken for its state at power-up. Add panics if the name is taken.
func (m *Machine) Add(d devices.Device) {
	if slices.ContainsFunc(m.devices, func(a deviceEntry) bool { return a.Name() == d.Name() }) {
		panic("machine: two devices are called " + d.Name())
	}
	a := deviceEntry{Device: d}
	if state := d.State(); state.Type != nil {
		a.reset = state.Keep()
	}
	m.devices = append(m.devices, a)
}

// Close finishes a trace, and frees the native engine's code. The media are the caller's to close.
func (m *Machine) Close() error {
	defer m.CPU.Close()
	return m.Console.Close()
}

// Mode returns the present mode.
func (m *Machine) Mode() Mode { return m.config.Mode }

// SetMode changes to Fast, Timed or Real.
func (m *Machine) SetMode(mode Mode) {
	if mode != m.Mode() {
		m.applyMode(mode)
	}
}

func (m *Machine) applyMode(mode Mode) {
	m.Console.ToPresent()
	m.meterDrives()
	m.config.Mode = mode
	m.CPU.SetTimed(mode != Fast)
	m.Lines.SetAuthenticSpeed(mode != Fast)
	if m.printer != nil {
		m.printer.SetAuthenticSpeed(mode != Fast)
	}
	if m.TimeBase() == HostClock {
		m.Clocks.Follow(m.config.Elapsed)
	} else {
		m.Clocks.Follow(nil)
	}
	if m.OnMode != nil {
		m.OnMode(mode)
	}
}

// TimeBase returns what the clocks follow now.
func (m *Machine) TimeBase() TimeBase {
	if c := &m.config; c.Elapsed != nil && (c.Clock == HostClock || c.Clock == "" && c.Mode == Fast) {
		return HostClock
	}
	return CycleClock
}
