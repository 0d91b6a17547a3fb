package console

import (
	"errors"
	"io"
	"io/fs"
	"time"

	"github.com/vax11/vax11/sbi"
)

// Machine is what the console needs of the computer around the processor.
// An error from it or from a Host is shown to the operator, and means that nothing changed.
type Machine interface {
	// LoadedDrives names the drives that hold a pack or a reel, such as "RP0".
	LoadedDrives() []string
	// ShowDevices and ShowStats write tables, with tabs between the columns.
	ShowDevices(io.Writer)
	ShowStats(io.Writer)
	// SetMode changes to "fast", "timed" or "real".
	SetMode(mode string)
	// ClearStats starts the statistics afresh.
	ClearStats()
	// MemoryError has a memory controller report a corrected error at pa.
	MemoryError(pa sbi.Addr) error
	// DiskError gives the unit's next read a correctable error.
	DiskError(unit string) error
}

// Exit says how a run is to end.
type Exit struct {
	Now    bool  // give the guest no time to write out its buffers
	Status int   // for the program to exit with
	Err    error // why a script failed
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

	// Attach loads the unit ("RP0", "TU0", "FLOPPY") with a file, which is
	// written as for --disk, --tape and --floppy.
	Attach(unit, file string) error
	// Detach unloads a unit.
	Detach(unit string) error
	// ShowLines describes the terminal lines and their callers.
	ShowLines(io.Writer)
	// ClearLine frees a line that may still hold a shell.
	ClearLine(n int) error

	// Save writes a snapshot of the halted machine.
	Save(file string, replace bool) error
	// RestoreFile goes back to a snapshot, and leaves the processor halted. Only force lets it lose newer work.
	RestoreFile(file string, force bool) error
	// Quit ends the run once the present call into the console has returned.
	Quit(Exit)
}

// NoHost is a Host with no files, whose clock stands still, so that no command times out. Embed it to implement only some methods.
type NoHost struct{}

var errNoHost = errors.New("this machine cannot reach the host's files")

func (NoHost) Now() time.Time                              { return time.Unix(0, 0) }
func (NoHost) Open(string) (io.ReadCloser, error)          { return nil, fs.ErrNotExist }
func (NoHost) Create(string, bool) (io.WriteCloser, error) { return nil, errNoHost }
func (NoHost) ReadDir(string) ([]fs.DirEntry, error)       { return nil, errNoHost }
func (NoHost) Attach(_, _ string) error                    { return errNoHost }
func (NoHost) Detach(string) error                         { return errNoHost }
func (NoHost) ShowLines(io.Writer)                         {}
func (NoHost) ClearLine(int) error                         { return nil }
func (NoHost) Save(string, bool) error                     { return errNoHost }
func (NoHost) RestoreFile(string, bool) error              { return errNoHost }
func (NoHost) Quit(Exit)                                   {}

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
