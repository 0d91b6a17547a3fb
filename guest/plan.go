package guest

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/vax11/vax11/console"
	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/formats/unixfs"
	"github.com/vax11/vax11/machine"
)

// Options are the operator's choices for a boot.
type Options = console.BootOptions

// plan is how to start a system. It is made from what is on a disk or a tape, which is only read.
type plan struct {
	console.Plan
	family   Family
	lacksVMB bool // its program must come from the floppy or the media folder
}

func newPlan(family Family, source string, program []byte, start uint32, registers map[isa.Reg]uint32) *plan {
	return &plan{Plan: console.Plan{Source: source, Program: program, Start: start, Registers: registers}, family: family}
}

func (p *plan) answer(prompt, reply string) {
	p.Answers = append(p.Answers, console.Answer{Prompt: prompt, Reply: reply})
}

// afterMask is where a program starts, since it begins with an entry mask.
const afterMask = 2

// choose plans a boot. It leaves a tape where the plan's program expects it.
func choose(drives []machine.Drive, o Options) (*plan, error) {
	candidates, err := candidates(drives, o.Unit)
	if err != nil {
		return nil, err
	}
	var reasons []string
	for _, d := range candidates {
		p, err := planDrive(d, o)
		if err == nil {
			p.Unit = d.Unit.String()
			return p, nil
		}
		reasons = append(reasons, fmt.Sprintf("cannot boot %s: %v", d, err))
	}
	return nil, errors.New(strings.Join(reasons, "; "))
}

// Identify says what the system that would be booted expects. It can be called
// before there is a machine, and moves no tape.
func Identify(drives []machine.Drive, o Options) Family {
	drives, _ = machine.Place(drives) // if they cannot be placed, there is nothing to identify
	for _, d := range drives {
		if d.Tape != nil {
			defer d.Tape.SetPosition(d.Tape.Position()) //nolint:errcheck // a position that the tape has just given
		}
	}
	if p, err := choose(drives, o); err == nil {
		return p.family
	}
	// A system that we cannot boot may still be started by hand.
	if d, ok := SystemDisk(drives, o.Unit); ok {
		if b, err := openBootDisk(d); err == nil {
			return b.family
		}
	}
	return unknown
}

// SystemDisk returns the disk that a system's root is on: the one that is booted
// or, when that is not a disk, the first.
func SystemDisk(drives []machine.Drive, bootUnit string) (first machine.Drive, ok bool) {
	for _, d := range drives {
		if d.Disk != nil && (!ok || isUnit(d, bootUnit)) {
			first, ok = d, true
		}
	}
	return first, ok
}

// standalone returns a stand-alone program from the tp archive of a tape or the root
// of a disk, or nil. It stands in for the floppy that came with a distribution.
func standalone(drives []machine.Drive, name string) []byte {
	name = strings.ToLower(name)
	for _, d := range drives {
		var files fs.FS
		if d.Tape != nil {
			files = peekArchive(d.Tape)
		} else if d.Disk == nil {
			continue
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
func candidates(drives []machine.Drive, unit string) ([]machine.Drive, error) {
	var found []machine.Drive
	first := func(is func(machine.Drive) bool) {
		if i := slices.IndexFunc(drives, is); i >= 0 {
			found = append(found, drives[i])
		}
	}
	if unit != "" {
		if first(func(d machine.Drive) bool { return isUnit(d, unit) && d.Loaded() }); found == nil {
			return nil, fmt.Errorf("%s holds no disk or tape", unit)
		}
		return found, nil
	}
	first(func(d machine.Drive) bool { return d.Disk != nil })
	if first(func(d machine.Drive) bool { return d.Tape != nil }); found == nil {
		return nil, console.ErrNoDrive
	}
	return found, nil
}

func planDrive(d machine.Drive, o Options) (*plan, error) {
	if d.Disk != nil {
		return planDisk(d, o)
	}
	return planTape(d)
}

func onUnibus(d machine.Drive) bool { return d.Unit.CSR() != 0 }

func isUnit(d machine.Drive, name string) bool { return strings.EqualFold(d.Unit.String(), name) }
