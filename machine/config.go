package machine

import (
	"io"
	"time"

	"github.com/vax11/vax11/console"
	"github.com/vax11/vax11/cpu/timing"
	"github.com/vax11/vax11/devices/dz11"
	"github.com/vax11/vax11/devices/lp11"
)

// Config describes a machine. The zero value is a usable one, with nothing to boot.
type Config struct {
	// Memory is in bytes. The default is 8 MB.
	Memory int
	// NoAccelerator leaves out the FP780.
	NoAccelerator bool
	// Drives are the disk and tape drives, and what is in them. Each brings the
	// controller that it needs. There is always a TE16, as there was in 1978.
	Drives []Drive
	// Lines are the far ends of the DZ11's lines, of which there are 8 to 32.
	Lines []dz11.Port
	// Ethernet, unless it is zero, fits a DEUNA.
	Ethernet Ethernet
	// Printer, unless it is nil, fits an LP11 that prints there.
	Printer lp11.Paper

	// Terminal is given what the guest prints on the console terminal, and
	// Messages what the console itself prints. Either may be nil.
	Terminal, Messages io.Writer
	// Baud is the console terminal's speed. The default is 9600.
	Baud int
	// Host serves the console's commands that reach outside the machine, such as
	// SAVE and ATTACH. Without one they fail.
	Host console.Host

	// Mode is Fast by default, and Engine the fastest that the host and the mode allow.
	Mode   Mode
	Engine Engine
	// Timing, unless it is zero, gives other sizes than the 780's to the model of time.
	Timing timing.Config

	// Elapsed returns the host's time since any fixed moment. Without it, the
	// interval timer and the time-of-year clock count cycles.
	Elapsed func() time.Duration
	// Clock says what they follow when there is a choice. The default is the host in Fast mode.
	Clock TimeBase
}

// Mode says what an instruction costs.
type Mode string

// The modes.
const (
	// Fast gives every instruction the same cost.
	Fast Mode = "fast"
	// Timed gives each what it cost on an 11/780.
	Timed Mode = "timed"
	// Real is Timed, and asks the caller of Run to hold the machine to the wall clock.
	Real Mode = "real"
)

// TimeBase is what the interval timer and the time-of-year clock follow.
type TimeBase string

// The time bases.
const (
	HostClock  TimeBase = "host"
	CycleClock TimeBase = "cycles"
)

// Engine is a way to run micro-operations.
type Engine string

// The engines.
const (
	Native   Engine = "native"
	Portable Engine = "portable"
)
