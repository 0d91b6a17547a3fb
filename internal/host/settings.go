package host

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/pflag"

	"github.com/vax11/vax11/cpu"
	"github.com/vax11/vax11/cpu/timing"
	"github.com/vax11/vax11/internal/host/network"
	"github.com/vax11/vax11/internal/host/simh"
	"github.com/vax11/vax11/internal/host/terminal"
	"github.com/vax11/vax11/machine"
)

// Config describes a machine and one run of it. Each setting is a flag of
// "vax11 boot" and, under the same name, a key of a machine's file. A zero
// field leaves the choice to the machine.
type Config struct {
	Name   string // what other commands call the machine
	System string // the catalog's name for it, if it has one

	Snapshot string // a snapshot to resume, in place of booting
	Force    bool   // resume it although that loses newer work on its disks

	Disks  []Medium
	Tapes  []Medium
	Floppy Medium
	Boot   string // the unit to boot
	Memory Size

	Accelerator bool
	Lines       []terminal.Endpoint
	Dials       []terminal.Endpoint
	Printer     string
	Net         network.Options

	Mode   machine.Mode
	Clock  machine.TimeBase
	Date   time.Time
	Engine machine.Engine

	Single, Halted, Scratch, Record bool

	Script    string
	Baud      int
	Escape    Key
	Keys      KeyMap
	Remote    string
	GDB       string // where to listen for it, or ""
	KeySwitch KeySwitch

	Log, Stats, CPUProfile string

	Timing   timing.Config
	Profile  string
	Annotate string
	Symbols  []string

	// MediaFolder holds the files that the user has supplied, such as DEC's VMB.EXE.
	MediaFolder string

	// Commands is a script that is held in memory. It takes the place of Script.
	Commands []byte
	// Greeting is printed on standard error when the guest first prompts.
	Greeting string

	flags    *pflag.FlagSet
	cache    string     // where to save the machine at its first prompt, or ""
	cached   bool       // Snapshot is such a file
	file     string     // the machine's file, if there is one
	simh     *simh.File // what that file says, if it is one of SIMH's
	target   string     // the file that SetTarget was given
	copies   diskCopies // of the disks that other machines have
	bootTape bool       // the target is the first tape
}

// KeyMap is how the keys that people type are sent to the guest.
type KeyMap string

// The maps.
const (
	PlainKeys KeyMap = "plain"
	// V7Keys suits kernels whose interrupt character is DEL, which is what a
	// modern Backspace sends.
	V7Keys KeyMap = "v7"
)

func (k KeyMap) translate(key byte) byte {
	const controlC, del = 0x03, 0x7F
	switch {
	case k == V7Keys && key == del:
		return '\b'
	case k == V7Keys && key == controlC:
		return del
	}
	return key
}

// KeySwitch is the position of the key on the cabinet. The remote positions
// open the remote-access port, and the disabled ones pass the escape key to
// the program.
type KeySwitch string

// The positions of the key.
const (
	Local         KeySwitch = "local"
	LocalDisable  KeySwitch = "local-disable"
	Remote        KeySwitch = "remote"
	RemoteDisable KeySwitch = "remote-disable"
)

func (k KeySwitch) disabled() bool { return k == LocalDisable || k == RemoteDisable }
func (k KeySwitch) remote() bool   { return k == Remote || k == RemoteDisable }

// The range of the console terminal's rates.
const minBaud, maxBaud = 300, 115200

var modes = []machine.Mode{machine.Fast, machine.Timed, machine.Real}

// NewConfig returns the default machine, which has nothing to boot.
func NewConfig() *Config {
	c := &Config{flags: pflag.NewFlagSet("boot", pflag.ContinueOnError), Escape: controlP}
	f := c.flags
	f.SortFlags = false

	f.StringVar(&c.Name, "name", "", "the `NAME` that other commands call it by (default: its system's, or its first file's)")
	f.Var(&media{&c.Disks, diskOptions}, "disk", "a disk: `FILE`[,ro][,type=rp06][,unit=N]; repeatable")
	f.Var(&media{&c.Tapes, tapeOptions}, "tape", "a tape or a folder: `FILE`[,ro][,rw][,type=te16][,unit=N][,length=FEET]; repeatable\nOne that holds data is write-locked unless rw")
	f.Var(&floppy{&c.Floppy}, "floppy", "the console floppy or a folder: `FILE`[,ro]")
	f.StringVar(&c.Boot, "boot", "", "the `UNIT` to boot, such as RP1 or TU0 (default: TARGET, else the first disk)")
	f.Var(&c.Memory, "mem", "the `SIZE` of memory, such as 512K or 8M (default: what suits the guest)")
	f.BoolVar(&c.Accelerator, "accelerator", true, "fit the floating-point accelerator; --accelerator=false takes it out")
	f.Var((*endpoints)(&c.Lines), "dz", "where the DZ11's lines listen for telnet: `ADDR`[,lines=N][,line=N][,raw], or off; repeatable\n(default: 127.0.0.1:2300 or the next free port)")
	f.Var((*dials)(&c.Dials), "dial", "have a DZ11 line call a TCP address while the guest has it open: `LINE=ADDR`[,telnet]; repeatable")
	f.StringVar(&c.Printer, "printer", "", "fit an LP11, and append what it prints to a `FILE`")
	f.Var(&c.Net, "net", "fit a DEUNA, on a `NETWORK`: nat[,forward=HOSTPORT:GUESTPORT]...[,host], cable=NAME,\nudp=LOCALPORT:HOST:PORT or tap=NAME, each with [,pcap=FILE][,mac=ADDRESS]; or off")

	f.Var(choice(&c.Mode, modes...), "mode", "the `MODE`: fast (the default), timed (with the 780's timing) or real (at its speed)")
	f.Var(choice(&c.Clock, machine.HostClock, machine.CycleClock), "clock", "the `CLOCK` that the timer and TODR follow: host or cycles (default: host in fast mode)")
	f.Var((*date)(&c.Date), "date", "the `TIME`, in RFC 3339, that the guest starts from")
	f.Var(choice(&c.Engine, machine.Native, machine.Portable), "engine", "the `ENGINE`: native or portable (default: the fastest that the host and the mode allow)")

	f.BoolVar(&c.Single, "single", false, "stop at the single-user shell")
	f.BoolVar(&c.Halted, "halted", false, "do not boot: start at the >>> prompt")
	f.BoolVar(&c.Scratch, "scratch", false, "keep writes for this run only, and change no image")
	f.BoolVar(&c.Record, "record", false, "keep the past, so that REVERSE STEP and REVERSE CONTINUE can go back to it")
	f.BoolVar(&c.Force, "force", false, "go back to a snapshot although its disks hold newer work, which is lost; trust a SIMH file")
	f.StringVar(&c.Script, "script", "", "a `FILE` of console commands, run once the boot has begun")
	f.IntVar(&c.Baud, "console-baud", 0, "the console terminal's `RATE` in guest time; a DECwriter's was 300 (default 9600)")
	f.Var(&c.Escape, "escape", "the `KEY` that gives the >>> prompt")
	f.Var(choice(&c.Keys, PlainKeys, V7Keys), "keys", "the `MAP` of typed keys: plain, or v7 for 32V (Backspace is control-H, control-C is DEL)")
	f.StringVar(&c.Remote, "remote", "", "open the console's remote-access port on this Unix `SOCKET`")
	f.Var(choice(&c.KeySwitch, Local, LocalDisable, Remote, RemoteDisable), "key-switch",
		"the key's `POSITION`: local or remote, with -disable to pass the escape key to the guest")

	f.Var((*gdbAddress)(&c.GDB), "gdb", "serve GDB's remote protocol at an `ADDR` on loopback, such as 1234")
	f.StringVar(&c.Log, "log", "", "append the console's output to a `FILE`")
	f.StringVar(&c.Stats, "stats", "", "write statistics to a `FILE` at exit, as JSON")
	c.addTimingFlags(f)
	f.StringVar(&c.CPUProfile, "cpuprofile", "", "write a profile of the emulator itself to a `FILE`")
	f.Lookup("cpuprofile").Hidden = true
	return c
}

// pathSettings are those that a machine's file gives relative to its own folder.
var pathSettings = []string{"disk", "tape", "floppy", "printer", "script", "remote", "log", "stats", "profile", "annotate", "symbols", "cpuprofile"}

// Flags returns the settings as command-line flags.
func (c *Config) Flags() *pflag.FlagSet { return c.flags }

// Choices returns the values that a flag can take, if they are few.
func Choices(flag *pflag.Flag) []string {
	if c, ok := flag.Value.(interface{ choices() []string }); ok {
		return c.choices()
	}
	return nil
}

// check refuses settings that contradict each other.
func (c *Config) check() error {
	modelled := c.Mode == machine.Timed || c.Mode == machine.Real
	switch {
	case modelled && c.Engine == machine.Native:
		return fmt.Errorf("--mode %s runs only on the portable engine", c.Mode)
	case c.Engine == machine.Native && !cpu.NativeAvailable():
		return errors.New("--engine native: this host runs only the portable engine")
	case c.Baud != 0 && (c.Baud < minBaud || c.Baud > maxBaud):
		return fmt.Errorf("--console-baud %d: it must be from %d to %d", c.Baud, minBaud, maxBaud)
	case c.Single && c.Halted:
		return errors.New("--single has no effect with --halted, which does not boot")
	case c.KeySwitch.remote() && c.Remote == "":
		return fmt.Errorf("--key-switch %s needs --remote SOCKET", c.KeySwitch)
	case c.KeySwitch != "" && !c.KeySwitch.remote() && c.Remote != "":
		return fmt.Errorf("--key-switch %s shuts the port that --remote opens", c.KeySwitch)
	case c.KeySwitch.disabled() && c.Halted && c.Script == "":
		return fmt.Errorf("--key-switch %s allows no console commands, so --halted needs --script", c.KeySwitch)
	}
	return c.Timing.Check()
}

// Empty reports whether nothing has been said about what to start.
func (c *Config) Empty() bool {
	return c.Snapshot == "" && len(c.Disks)+len(c.Tapes) == 0 && c.Floppy.File == "" && !c.Halted
}

// defaultMode is the mode when none is given.
func (c *Config) defaultMode() machine.Mode {
	if c.Profile != "" || c.Annotate != "" {
		return machine.Timed
	}
	return machine.Fast
}
