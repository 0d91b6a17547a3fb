package console

import (
	"errors"

	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/debug"
)

// MaxProgram is the size of the largest file that is read to boot, or for its symbols.
const MaxProgram = 16 << 20

// Guests is what the console is told about operating systems. Package guest has
// one. Without it, a system can be started only by hand or by a command file.
type Guests interface {
	// Plan says how to start what is in a drive.
	Plan(BootOptions) (*Plan, error)
	// Booting says that a command file is about to start it, and returns the flags for R11.
	Booting(BootOptions) (flags uint32)
	// Standard returns what a command file of a standard floppy would boot, such as "HPS".
	Standard(name string) (BootOptions, bool)

	// Standalone returns a program that came with a system to be loaded by hand, or nil.
	Standalone(name string) []byte
	// ReadFile returns a program among the guest's files, and its full name; or nil.
	ReadFile(bootUnit, name string) (fullName string, data []byte)
	// Kernels says where the kernel in memory may have come from.
	Kernels(bootUnit string) debug.Kernels
	// LoginDelay returns the clock ticks that must pass after "login: " before a key is safe.
	LoginDelay() int
}

// BootOptions are the operator's choices.
type BootOptions struct {
	Unit   string // the drive to boot; by default the first disk, else the first tape
	Single bool   // stop at the single-user shell
	Ask    bool   // have the loader ask which kernel to start
}

// Plan is how to start a system. The console carries it out as an operator
// would: it loads a program, sets some registers, starts, and answers prompts.
type Plan struct {
	Unit   string // the drive
	Source string // names the program, such as "/boot" or "block 0"
	// Program is loaded at 0.
	Program   []byte
	Start     uint32
	Registers map[isa.Reg]uint32
	// ROM, if not nil, is code that is loaded at the end of memory, and whose address is given in R6.
	ROM []byte
	// StartInROM says that Start is an offset in that code.
	StartInROM bool
	// Answers are given in turn, so that the operator need not type them.
	Answers []Answer
	// Started is called once the plan has been carried out.
	Started func()
}

// Answer is what to type when the console terminal's output ends with Prompt.
type Answer struct{ Prompt, Reply string }

// ErrNoDrive means that there is nothing to boot from.
var ErrNoDrive = errors.New("there is no disk or tape to boot from")

// SetGuests tells the console about operating systems.
func (c *Console) SetGuests(g Guests) {
	c.guests = g
	c.findSymbols("")
}

type noGuests struct{}

func (noGuests) Plan(BootOptions) (*Plan, error) {
	return nil, errors.New("this machine knows how to boot no system")
}
func (noGuests) Booting(BootOptions) uint32            { return 0 }
func (noGuests) Standard(string) (BootOptions, bool)   { return BootOptions{}, false }
func (noGuests) LoginDelay() int                       { return 0 }
func (noGuests) Standalone(string) []byte              { return nil }
func (noGuests) ReadFile(_, _ string) (string, []byte) { return "", nil }
func (noGuests) Kernels(string) debug.Kernels          { return debug.NoKernels }
