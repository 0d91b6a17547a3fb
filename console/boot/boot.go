// Package boot decides how to start a disk or a tape from what is on it.
//
// It only reads media. The result is a Plan, which the console carries out as
// an operator would: load a program, set some registers, start, answer a prompt.
package boot

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/devices"
	"github.com/vax11/vax11/devices/drive"
	"github.com/vax11/vax11/internal/unixfs"
	"github.com/vax11/vax11/sbi"
)

// Drive is a drive that holds a pack or a reel, and where the VAX finds it.
type Drive struct {
	Name    string       // as ATTACH knows it: "RP0", "RA0", "TU0", "TS0"
	File    string       // for messages
	Adaptor sbi.TR       // the MASSBUS or UNIBUS adaptor
	CSR     uint32       // a UNIBUS controller's 18-bit address; 0 on a MASSBUS
	Unit    int          // the drive's number; for a tape, the slave's
	Disk    devices.Disk // one of Disk and Tape is set
	Tape    devices.Tape
	Type    *drive.Disk // of a disk, for its partitions
}

// Guest is what a system expects of the machine.
type Guest struct {
	Name   string // "4.3BSD", "32V"; empty if not recognised
	Memory int    // bytes of memory that suit it
	// TODRBias is what the time-of-year clock holds at the start of 1 January, UTC.
	TODRBias uint32
}

// Options are the operator's choices.
type Options struct {
	Unit   string // the Name of the drive to boot; by default the first disk, else the first tape
	Single bool   // stop at the single-user shell
	Ask    bool   // have the loader ask which kernel to start
}

// Flags returns the choices as Berkeley's programs take them in R11, and boot
// blocks in R5.
func (o Options) Flags() (flags uint32) {
	if o.Ask {
		flags |= 1
	}
	if o.Single {
		flags |= 2
	}
	return flags
}

// Plan is how to start a system.
type Plan struct {
	Drive Drive
	Guest Guest
	// Source names the program: "/boot", "block 0".
	Source string
	// Program is loaded at 0.
	Program   []byte
	Start     uint32
	Registers map[isa.Reg]uint32
	// Answers are given in turn, so that the operator need not type them.
	Answers []Answer
}

// Answer is what to type when the console terminal's output ends with Prompt.
type Answer struct{ Prompt, Reply string }

// The systems that are told apart. Berkeley took VMS's bias of the clock in 1980.
var (
	unix32V = Guest{Name: "32V", Memory: 1 << 20}
	bsd3    = Guest{Name: "3BSD", Memory: 2 << 20}
	bsd40   = Guest{Name: "4.0BSD or 4.1BSD", Memory: 4 << 20, TODRBias: 1 << 28}
	bsd43   = Guest{Name: "4.2BSD or 4.3BSD", Memory: 8 << 20, TODRBias: 1 << 28}
	unknown = Guest{Memory: 8 << 20, TODRBias: 1 << 28}
)

// IsUNIX reports whether the system has been recognised as a UNIX.
func (g Guest) IsUNIX() bool { return g.Name != "" }

// CountsMicroseconds reports whether the kernel's time is a struct timeval, and not just seconds.
func (g Guest) CountsMicroseconds() bool { return g.Name == bsd43.Name }

// afterMask is where a program starts, since it begins with an entry mask.
const afterMask = 2

// ErrNoDrive means that there is nothing to boot from.
var ErrNoDrive = errors.New("there is no disk or tape to boot from")

// Choose plans a boot. It leaves a tape where the plan's program expects it.
func Choose(drives []Drive, o Options) (*Plan, error) {
	candidates, err := candidates(drives, o.Unit)
	if err != nil {
		return nil, err
	}
	var reasons []string
	for _, d := range candidates {
		plan, err := d.plan(o)
		if err == nil {
			plan.Drive = d
			return plan, nil
		}
		reasons = append(reasons, fmt.Sprintf("cannot boot %s: %v", d, err))
	}
	return nil, errors.New(strings.Join(reasons, "; "))
}

// Identify says what the system that Choose would start expects. It is called
// before there is a machine, and moves no tape.
func Identify(drives []Drive, o Options) Guest {
	for _, d := range drives {
		if d.Tape != nil {
			defer d.Tape.SetPosition(d.Tape.Position()) //nolint:errcheck // a position that the tape has just given
		}
	}
	if plan, err := Choose(drives, o); err == nil {
		return plan.Guest
	}
	return unknown
}

// Find returns a stand-alone program from the tp archive of a tape or the root
// of a disk, or nil. It stands in for the floppy that came with a distribution.
func Find(drives []Drive, name string) []byte {
	name = strings.ToLower(name)
	for _, d := range drives {
		var files fs.FS
		if d.Tape != nil {
			files = peekArchive(d.Tape)
		} else if root, err := unixfs.Open(d.Disk); err == nil {
			files = root
		}
		if program := readProgram(files, name); program != nil && !strings.Contains(name, "/") {
			return program
		}
	}
	return nil
}

// candidates returns the drives to try, in order.
func candidates(drives []Drive, unit string) ([]Drive, error) {
	var found []Drive
	first := func(is func(Drive) bool) {
		if i := slices.IndexFunc(drives, is); i >= 0 {
			found = append(found, drives[i])
		}
	}
	if unit != "" {
		if first(func(d Drive) bool { return strings.EqualFold(d.Name, unit) }); found == nil {
			return nil, fmt.Errorf("%s holds no disk or tape", unit)
		}
		return found, nil
	}
	first(func(d Drive) bool { return d.Disk != nil })
	if first(func(d Drive) bool { return d.Tape != nil }); found == nil {
		return nil, ErrNoDrive
	}
	return found, nil
}

func (d Drive) plan(o Options) (*Plan, error) {
	if d.Disk != nil {
		return planDisk(d, o)
	}
	return planTape(d)
}

func (d Drive) String() string {
	if d.File == "" {
		return d.Name
	}
	return fmt.Sprintf("%s (%s)", d.File, d.Name)
}

func (d Drive) onUnibus() bool { return d.CSR != 0 }
