package console

import (
	"io"
	"io/fs"
	"time"

	"github.com/vax11/vax11/console/boot"
	"github.com/vax11/vax11/sbi"
)

// Machine is what the console needs of the computer around the processor. An
// error is shown to the operator as it stands, and means that nothing changed.
type Machine interface {
	// Drives lists the disk and tape drives that hold a pack or a reel.
	Drives() []boot.Drive
	// Attach loads the unit ("RP0", "TU0", "FLOPPY") with a file, which is
	// written as for --disk, --tape and --floppy.
	Attach(unit, file string) error
	// Detach unloads a unit.
	Detach(unit string) error
	// Booted says that a bootstrap has just been started.
	Booted(boot.Guest)

	// Report writes the answer to a SHOW command.
	Report(w io.Writer, topic Topic) error
	// SetMode changes to "fast", "timed" or "real".
	SetMode(mode string) error
	// ClearStats starts the statistics afresh.
	ClearStats()
	// ClearLine frees a DZ11 line that may still hold a shell.
	ClearLine(n int) error

	// MemoryError has a memory controller report a corrected error at pa.
	MemoryError(pa sbi.Addr) error
	// DiskError gives the unit's next read a correctable error.
	DiskError(unit string) error

	// Save writes a snapshot of the halted machine.
	Save(file string, replace bool) error
	// Quit ends the run once the present call into the console has returned.
	Quit(Exit)
}

// Topic is a part of the machine that SHOW can describe.
type Topic uint8

// The topics of Machine.Report.
const (
	Devices Topic = iota
	Lines
	Stats
)

// Exit says how a run is to end.
type Exit struct {
	Now bool  // give the guest no time to write out its buffers
	Err error // why a script failed; the machine reports it
}

// Host is the computer that runs the emulator.
type Host interface {
	// Now is used only for a script's time limits.
	Now() time.Time
	// Open opens a file to read.
	Open(name string) (io.ReadCloser, error)
	// Create makes a file, and refuses one that exists unless replace is set.
	Create(name string, replace bool) (io.WriteCloser, error)
	// ReadDir lists a folder, for completion.
	ReadDir(name string) ([]fs.DirEntry, error)
}

// Input says what the console wants from its terminal.
type Input uint8

// The kinds of input.
const (
	// ProgramKeys: pass each key to Console.Key, which gives it to the VAX.
	ProgramKeys Input = iota
	// CommandLine: show Console.Prompt, and pass an edited line to Console.Line.
	CommandLine
	// ConsoleKeys: pass each key to Console.Key. A command is in progress.
	ConsoleKeys
)
