// Package console is the LSI-11 that stands in for the 11/780's front panel. It
// reads commands from a terminal and from files, boots, and serves the program's
// terminal and floppy drive. It runs and halts the processor through package debug.
//
// A Console belongs to the goroutine that runs the machine, and no method of it
// blocks. That goroutine's loop is, in outline:
//
//	for {
//		if c.Running() {
//			c.Stopped(processor.Run(until))
//		}
//		c.Poll()
//		// give c the kind of input that c.Input() asks for
//	}
//
// A command that takes time, such as EXPECT, leaves a condition for Poll to try.
// The language is the table in command.go, and refuse.go says how a command fails.
package console

import (
	"cmp"
	"io"
	"io/fs"
	"strings"

	"github.com/vax11/vax11/cpu"
	"github.com/vax11/vax11/debug"
	"github.com/vax11/vax11/devices"
	"github.com/vax11/vax11/devices/cty"
	"github.com/vax11/vax11/devices/rx01"
	"github.com/vax11/vax11/mem"
	"github.com/vax11/vax11/sbi"
)

// Config is what a Console is made from.
type Config struct {
	CPU     *cpu.CPU
	Bus     *sbi.Bus
	RAM     *mem.RAM
	Machine Machine
	Host    Host // may be nil
	// OnFloppyError, if not nil, is told when the host fails to read or write the floppy.
	OnFloppyError func(error)

	Terminal io.Writer // what the program prints, without its parity bit
	Messages io.Writer // what the console prints; lines end in "\n"
	Baud     int       // of the terminal; 0 for cty.DefaultBaud
}

// Floppy is a diskette: its sectors in physical order, and its RT-11 files.
type Floppy interface {
	devices.Disk
	fs.FS
}

// Console is the LSI-11.
type Console struct {
	cpu     *cpu.CPU
	bus     *sbi.Bus
	ram     *mem.RAM
	machine Machine
	host    Host
	guests  Guests
	debug   *debug.Debugger

	port        *cty.Port
	drive       *rx01.Drive
	floppy      Floppy // nil if the drive is empty
	floppyLabel string

	terminal terminal
	settings Settings
	restart  restartState
	dialogue dialogue
	expect   expectState
	last     reference // by EXAMINE or DEPOSIT

	deposits     int
	mappedByHand bool      // the operator has set MAPEN since the processor last ran
	programDone  bool      // the program has sent the console its "done" code
	transfersEnd sbi.Cycle // when the adaptors will have finished what they have begun

	sources     []*source         // command files in progress, the innermost last
	linked      []string          // what LINK recorded
	linkTrusted bool              // it came from the operator, and not from a floppy or a snapshot
	linking     bool              // LINK is recording
	question    *question         // nil unless one is being asked
	search      *debug.Search     // of the past; nil unless one is in progress
	stepping    bool              // the space bar steps
	listed      *uint32           // where DISASSEMBLE continues, or nil for PC
	shared      func([]debug.Hit) // see Share
	view        sourceView
	quit        bool
}

// New returns a console whose processor is halted.
func New(config Config) *Console {
	c := &Console{
		cpu: config.CPU, bus: config.Bus, ram: config.RAM, machine: config.Machine, host: cmp.Or[Host](config.Host, NoHost{}),
		debug:    debug.New(config.CPU, config.RAM),
		terminal: terminal{program: config.Terminal, messages: config.Messages},
		settings: defaultSettings,
	}
	c.port = cty.New(c.bus, programSide{c}, config.Baud)
	c.drive = rx01.New(&c.bus.Clock, c.port)
	c.drive.OnError = config.OnFloppyError
	c.expect.check = c.bus.Clock.NewEvent("console expect", c.checkExpected)
	c.expect.alarm = c.bus.Clock.NewEvent("console wait", c.cpu.Yield)
	c.restart.powerLow = c.bus.NewLine(powerFailLevel, powerFailVector, nil)
	c.restart.powerOff = c.bus.Clock.NewEvent("power off", func() { c.signal(&c.restart.powerGone) })
	c.bus.WatchDMA(func(d sbi.DMA) { c.transfersEnd = max(c.transfersEnd, d.Start+d.Duration) })
	c.debug.OnMove = c.reportMove
	c.SetGuests(noGuests{})
	return c
}

// Debugger returns the debugger through which the console controls the processor.
func (c *Console) Debugger() *debug.Debugger { return c.debug }

// SetFloppy puts a diskette in the drive, or empties it if f is nil. The label names it in messages.
func (c *Console) SetFloppy(f Floppy, label string) {
	c.floppy, c.floppyLabel = f, label
	c.drive.Mount(f)
}

// Floppy returns what SetFloppy was given.
func (c *Console) Floppy() (Floppy, string) { return c.floppy, c.floppyLabel }

// Input says what the console wants from the terminal.
func (c *Console) Input() Input {
	switch {
	case (c.Running() || c.shared != nil && !c.Busy()) && c.terminal.withProgram:
		return ProgramKeys
	case len(c.sources) > 0:
		return ConsoleKeys
	}
	return CommandLine
}

// Prompt returns the prompt for a CommandLine.
func (c *Console) Prompt() string {
	switch {
	case c.question != nil:
		return "(Y/N) "
	case c.linking:
		return "<<<"
	}
	return ">>>"
}

// Stepping reports whether the space bar steps, so that a space is to be passed to Line at once.
func (c *Console) Stepping() bool { return c.stepping }

// Line takes a line that was typed at the prompt.
func (c *Console) Line(line string) {
	c.terminal.midLine = false
	question, stepping := c.question, c.stepping
	c.question, c.stepping = nil, false
	switch {
	case question != nil:
		c.answer(question, strings.TrimSpace(line))
	case c.linking:
		c.record(line)
	default:
		c.sources = append(c.sources, &source{typed: true, lines: []string{pick(stepping && line == " ", "NEXT", line)}})
	}
	c.Poll()
}

// Interrupt takes a control-C that was typed to the console.
func (c *Console) Interrupt() {
	if c.linking {
		c.endLink()
	}
	c.question, c.stepping = nil, false
	c.abandon()
}

// Escape takes control-P. The processor goes on running.
func (c *Console) Escape() {
	c.abandon()
	c.terminal.withProgram = false
}

const (
	controlC = 0x03
	maxKeys  = 4096 // the most that may wait for the program
)

// Key takes a key that was typed when Input did not ask for a line.
func (c *Console) Key(key byte) {
	if c.Input() == ProgramKeys {
		c.send([]byte{key})
	} else if key == controlC {
		c.Interrupt()
	}
}

// Room returns how many more keys may wait for the program.
func (c *Console) Room() int { return max(0, maxKeys-c.port.Waiting()-len(c.dialogue.early)) }

// Waiting returns the number of keys that have not yet reached the program.
func (c *Console) Waiting() int { return c.port.Waiting() }

// Tick says that the program has taken a clock interrupt or, while its timer is
// stopped, that a hundredth of a second has passed.
func (c *Console) Tick() {
	c.tickDialogue()
	c.port.Tick()
}

// Idle says that only a tick or input can wake the program. It reports whether
// there is input for it.
func (c *Console) Idle() bool {
	c.giveUpDialogue()
	return c.port.Idle()
}

// Close prints what has been held back, and finishes a trace.
func (c *Console) Close() error {
	c.terminal.release()
	_, err := c.debug.StopTrace()
	return err
}
