// Package simh reads the command files of SIMH's vax780, which are usually named *.ini.
//
//	set rq0 ra81
//	attach rq0 bsd.dsk
//	load -o boot 0
//	run 2
//
// SIMH does each line as it comes to it. Read instead follows the whole file first, through its
// DOs, IFs and GOTOs, and changes nothing. The result is a description of the machine, and the
// steps that a Player then carries out on it. So a file is either refused by line or accepted whole.
package simh

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/vax11/vax11/machine"
)

// File is what a command file asks for.
type File struct {
	Memory int
	// Drives are those that the machine has from the start.
	Drives []Drive
	// Blanks are the images that have to be made.
	Blanks []Drive
	// Flags are the rest of the machine, as flags of "vax11 boot" and their values.
	Flags map[string][]string
	// Notes tell the user what will differ from SIMH.
	Notes []string

	steps []step
}

// Drive is a drive and what is in it.
type Drive struct {
	At   Position
	Unit machine.Unit
	Type string // empty to judge by the image
	File string // empty if the drive is
	// ReadOnly is the write lock.
	ReadOnly bool
	// Replace, in a blank, says that it takes the place of an existing file.
	Replace bool
}

// Floppy is the console's drive.
var Floppy = machine.Unit{Family: "FLOPPY"}

// Position is a line of a file.
type Position struct {
	File string
	Line int
}

func (p Position) String() string { return fmt.Sprintf("%s:%d", p.File, p.Line) }

// Options are what Read needs from its caller.
type Options struct {
	// ReadText returns a text file in UTF-8, or refuses one that is too long.
	ReadText func(file string) ([]byte, error)
	// Given reports whether the user gave a flag, which then takes the place of what the file says.
	Given func(flag string) bool
	// Force says that the user trusts the file, so that it may replace an image or reach further than its own folder.
	Force bool
	// Scratch says that no image will be changed, so one that is protected need not be write-locked.
	Scratch bool
}

// The limits on a file.
const (
	maxNesting  = 20     // of DO and CALL, as in SIMH
	maxLine     = 4096   // characters, after variables have been put in
	maxCommands = 100000 // counting each time that one is repeated
	maxRead     = 256 << 20
	maxRefusals = 10
)

// reader follows a command file.
type reader struct {
	Options
	file File

	at        Position
	frame     *frame
	commands  int
	bytes     int // read from files, or deposited
	variables map[string]string
	refusals  []error
	ended     bool // by EXIT, or by a limit
	empty     bool // there have been only comments
	branches  branches
	hasRun    bool // this branch has run the processor

	places
	devices map[string]*device
	lines   lines
	mac     string // as an option of --net, or empty

	networkAt Position // of the ATTACH that gives the guest one
	private   string   // says where the guest is first given something of the user's own, or is empty

	// steps is where steps are added: the file's own list, or the actions of an EXPECT.
	steps *[]step
	// actionFrame is the frame of the EXPECT whose actions are being read, or nil.
	actionFrame *frame
	// running says that the processor may have run, so it is too late to change the machine.
	running bool
}

// Read follows a command file. Its error lists the lines that it refuses.
func Read(name string, options Options) (*File, error) {
	r := &reader{
		Options: options, empty: true, variables: map[string]string{}, devices: newDevices(),
		file:     File{Memory: defaultMemory, Flags: map[string][]string{}},
		branches: branches{byState: map[string]*branch{}, expected: map[string]bool{}},
		places:   places{home: filepath.Dir(name)},
	}
	r.steps = &r.file.steps
	if err := r.follow(name, nil); err != nil {
		return nil, err
	}
	if r.empty && r.refusals == nil {
		return nil, fmt.Errorf("%s holds no commands", name)
	}
	r.finishMachine()
	r.readBranches()
	r.checkLeak()
	if r.refusals != nil {
		return nil, errors.Join(r.refusals...)
	}
	return &r.file, nil
}

// Is reports whether a text that is not a machine's TOML file was meant for SIMH.
func Is(name string, text []byte) bool {
	if strings.EqualFold(filepath.Ext(name), ".toml") {
		return false
	}
	for _, line := range splitLines(text) {
		if line != "" && line[0] != '#' {
			verb, _ := cutWord(line)
			return !tomlSetting().MatchString(line) && (HasExtension(name) || isComment(line) || findCommand(verb) != nil)
		}
	}
	return HasExtension(name)
}

var tomlSetting = pattern(`^[\w"'-]+\s*=`)

// HasExtension reports whether a file is named as SIMH's usually are.
func HasExtension(name string) bool { return among(filepath.Ext(name), ".ini .init .conf .cfg") }

func (r *reader) refuse(line string, err error) {
	const shown = 60
	if text := []rune(line); len(text) > shown {
		line = string(text[:shown]) + "..."
	}
	r.refusals = append(r.refusals, fmt.Errorf("%v: %s: %w", r.at, line, err))
	r.ended = r.ended || len(r.refusals) == maxRefusals
}

func (r *reader) notef(format string, args ...any) {
	const most = 20
	note := fmt.Sprintf("%v: %s", r.at, fmt.Sprintf(format, args...))
	if len(r.file.Notes) < most && !slices.Contains(r.file.Notes, note) {
		r.file.Notes = append(r.file.Notes, note)
	}
}

func (r *reader) add(do func(*Player) error) { *r.steps = append(*r.steps, step{r.at, do}) }

// count keeps a short file from asking for unlimited work, which is reckoned as so many bytes copied.
func (r *reader) count(bytes int) error {
	if r.bytes += bytes; r.bytes > maxRead {
		r.ended = true
		return fmt.Errorf("the file asks for too much work, more than reading %d MB; does it loop?", maxRead>>20)
	}
	return nil
}

var errTooLate = errors.New("this can be changed only before the processor first runs")

// setFlag gives the machine a flag, unless the user has. It checks the value only if it is needed.
func (r *reader) setFlag(name string, value func() (string, error)) error {
	if r.Given(name) {
		return nil
	} else if r.running {
		return errTooLate
	}
	text, err := value()
	r.file.Flags[name] = []string{text}
	return err
}
