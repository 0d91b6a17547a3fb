package machine

import (
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/vax11/vax11/console"
	"github.com/vax11/vax11/console/boot"
	"github.com/vax11/vax11/cpu"
	"github.com/vax11/vax11/devices/clock"
	"github.com/vax11/vax11/devices/drive"
	"github.com/vax11/vax11/devices/rp"
	"github.com/vax11/vax11/devices/tm03"
	"github.com/vax11/vax11/devices/ts11"
	"github.com/vax11/vax11/devices/uda50"
	"github.com/vax11/vax11/internal/image"
	"github.com/vax11/vax11/internal/operator"
	"github.com/vax11/vax11/internal/profile"
	"github.com/vax11/vax11/internal/terminal"
	"github.com/vax11/vax11/mba"
	"github.com/vax11/vax11/mem"
	"github.com/vax11/vax11/sbi"
	"github.com/vax11/vax11/uba"
)

// The MASSBUS adaptors' slots. The first two are those of 1978, which are
// always there; each later one comes with its first disk.
var diskSlots = [...]sbi.TR{8, 10, 11}

const tapeSlot sbi.TR = 9

// hardware is the parts that the guest can see.
type hardware struct {
	bus       *sbi.Bus
	ram       *mem.RAM
	memory    *mem.Controllers
	cpu       *cpu.CPU
	clocks    *clock.Clocks
	console   *console.Console
	unibus    *uba.Adaptor
	lines     *terminal.Server
	massbus   map[sbi.TR]*mba.Adaptor
	formatter *tm03.Formatter
	uda       *uda50.Controller // nil until a drive needs it
	ts        *ts11.Drive       // likewise

	units        []*unit
	floppy       *image.Floppy
	floppyMedium Medium
	aside        []asideImage

	// pulse paces typed input while the guest takes no clock interrupts.
	pulse *sbi.Event
}

// machine is the hardware, and one run of it.
type machine struct {
	hardware
	config  Config
	streams Streams

	terminal *operator.Terminal
	keys     keys
	pace     *pacer
	mode     Mode
	guest    boot.Guest
	startup  startup
	calendar calendar
	cleared  uint64 // the count of instructions when the statistics were last cleared
	drives   driveMeter
	profile  *profile.Recorder // nil unless one is wanted

	// keptHostTime says that the clocks have followed the host's time all along.
	keptHostTime bool
	finished     bool // the guest has shut down
	toldFinished bool
	// frozen stops the devices too while the processor is halted where a snapshot
	// has it, since a write in progress would change a disk and spoil the snapshot.
	frozen bool
	muted  bool // the operator has left
	exit   *console.Exit

	// These are how other goroutines reach the machine's.
	wakeup  chan struct{}
	calls   chan func()
	running atomic.Bool
}

// wire builds the machine round the media, which are open.
func (m *machine) wire() (err error) {
	m.bus = sbi.New()
	m.ram = mem.NewRAM(int(m.config.Memory))
	m.memory = mem.Attach(m.bus, m.ram)
	if err := m.wireProcessor(); err != nil {
		return err
	}

	m.clocks = clock.New(m.bus)
	m.clocks.OnTick = func(sbi.Cycle) { m.tick() }
	m.wireCalendar()
	m.pulse = m.bus.Clock.NewEvent("typing pulse", m.beat)

	m.unibus = uba.New(m.bus, m.ram, uba.FirstTR)
	if m.lines, err = terminal.NewServer(m.unibus, m.config.Lines, m.wake); err != nil {
		return err
	}
	m.wireKeys()
	m.massbus = map[sbi.TR]*mba.Adaptor{}
	m.massbusAt(diskSlots[0])
	m.formatter = tm03.New(m.massbusAt(tapeSlot), 0)
	for _, u := range m.units {
		m.install(u)
	}

	m.console = console.New(console.Config{
		CPU: m.cpu, Bus: m.bus, RAM: m.ram, Machine: m, Host: host{m}, Baud: m.config.Baud,
		Terminal: operator.WriterFunc(m.print), Messages: operator.WriterFunc(m.reply),
	})
	if m.floppy != nil {
		m.console.SetFloppy(m.floppy)
	}
	m.keptHostTime = m.config.Date.IsZero()
	m.enter(m.config.Mode)
	return nil
}

func (m *machine) wireProcessor() error {
	switch available := cpu.NativeAvailable(); {
	case m.config.Engine == Native && !available:
		return errors.New("--engine native: this host runs only the portable engine")
	case m.config.Engine == "" && available && m.config.Mode == Fast:
		m.config.Engine = Native
	case m.config.Engine == "":
		m.config.Engine = Portable
	}
	engine := cpu.Portable
	if m.config.Engine == Native {
		engine = cpu.Native
	}
	m.cpu = cpu.New(cpu.Config{Engine: engine, Accelerator: m.config.Accelerator, Timing: m.config.Timing}, m.bus, m.ram)
	return nil
}

func (m *machine) massbusAt(slot sbi.TR) *mba.Adaptor {
	if m.massbus[slot] == nil {
		m.massbus[slot] = mba.New(m.bus, m.ram, slot)
	}
	return m.massbus[slot]
}

// install makes a unit's drive, and its controller if it is the first to need one.
func (m *machine) install(u *unit) {
	failed := func(err error) { m.warn(fmt.Errorf("%v: %w", u.name, err)) }
	number := u.name.Number
	switch u.name.Family {
	case massbusDisks:
		u.adaptor = diskSlots[number/drivesPerMassbus]
		d := rp.New(m.massbusAt(u.adaptor), number%drivesPerMassbus, drive.DiskNamed(u.Type))
		d.OnError, u.mechanism = failed, d
	case massbusTapes:
		u.adaptor = tapeSlot
		t := m.formatter.AddTransport(number, drive.TapeNamed(u.Type))
		t.OnError, u.mechanism = failed, t
	case unibusDisks:
		if m.uda == nil {
			m.uda = uda50.New(m.unibus)
		}
		u.adaptor, u.csr = uba.FirstTR, uint32(uda50.Address)
		d := m.uda.AddDrive(number, drive.DiskNamed(u.Type))
		d.OnError, u.mechanism = failed, d
	case unibusTapes:
		u.adaptor, u.csr = uba.FirstTR, uint32(ts11.Address)
		m.ts = ts11.New(m.unibus)
		m.ts.OnError, u.mechanism = failed, m.ts
	}
	u.mount()
}

// enter changes the mode.
func (m *machine) enter(mode Mode) {
	m.meterDrives()
	m.mode = mode
	m.cpu.SetTimed(mode != Fast)
	m.lines.SetAuthenticSpeed(mode != Fast)
	m.pace.due = m.pace.now()
	if m.followsHost() {
		m.clocks.Follow(m.pace.elapsed)
	} else {
		m.clocks.Follow(nil)
		m.keptHostTime = m.keptHostTime && mode == Real
	}
}

func (m *machine) followsHost() bool { return m.config.timeBase(m.mode) == HostClock }

// SetMode implements console.Machine.
func (m *machine) SetMode(name string) error {
	var mode Mode
	if err := choice(&mode, modes...).Set(name); err != nil {
		return fmt.Errorf("mode %s: %w", name, err)
	}
	if mode != m.mode {
		m.enter(mode)
	}
	return nil
}

// MemoryError implements console.Machine.
func (m *machine) MemoryError(pa sbi.Addr) error { return m.memory.InjectError(pa) }

// Booted implements console.Machine.
func (m *machine) Booted(guest boot.Guest) {
	m.clocks.Reset()
	m.warn(m.prepareDate(guest))
	m.startup.begin()
}

// writable reports whether the guest can change any file.
func (m *machine) writable() bool { return slices.ContainsFunc(m.units, (*unit).writable) }

func (u *unit) writable() bool { return u.disk != nil && !u.disk.ReadOnly() }
