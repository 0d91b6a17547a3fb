package guest

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/formats/aout"
	"github.com/vax11/vax11/formats/unixfs"
	"github.com/vax11/vax11/machine"
)

// The BSDs boot through their own /boot, which is told the drive in R10 and the
// operator's choices in R11. They took VMS's bias of the clock in 1980, and from
// then on take the year from the root file system.
var (
	bsd3   = Family{Name: "3BSD", Memory: 2 << 20}
	bsd40  = Family{Name: "4.0BSD or 4.1BSD", Memory: 4 << 20, TODRBias: 1 << 28}
	bsd41c = Family{Name: "4.1cBSD", Memory: 8 << 20, TODRBias: 1 << 28, Microseconds: true}
	bsd43  = Family{Name: "4.2BSD or 4.3BSD", Memory: 8 << 20, TODRBias: 1 << 28, Microseconds: true}
)

// Is41c reports whether the system is 4.1cBSD, which has 4.2BSD's file system but only some of its calls.
func (f Family) Is41c() bool { return f.Name == bsd41c.Name }

// LoginDelay returns the clock ticks that must pass after "login: " before a key is safe.
// 4.1cBSD's getty sleeps for a second, and then drops what has been typed as noise on the line.
func (f Family) LoginDelay() int {
	if f.Is41c() {
		return 120
	}
	return 0
}

func identifyBSD(b *bootDisk) (Family, bool) {
	switch {
	case b.files == nil:
		return Family{}, false
	case b.hasFormat(unixfs.FFS) && b.kernelSays("4.1c BSD"):
		return bsd41c, true
	case b.files.Format().IsFast():
		return bsd43, true
	case b.kernelSays("todr"): // only the later kernels check the clock, and they have a message for when it is wrong
		return bsd40, true
	}
	return bsd3, true
}

func planBSD(b *bootDisk, o Options) (p *plan, err error) {
	if program := b.program("boot"); program != nil {
		p, err = b.planBerkeley(program, o)
	} else {
		p, err = b.planWithoutLoader(o)
	}
	if err == nil && b.family == bsd3 {
		b.leaveSingleUser(p, o)
	}
	return p, err
}

// bootFlags returns the operator's choices as Berkeley's programs take them in
// R11, and boot blocks in R5.
func bootFlags(o Options) (flags uint32) {
	if o.Ask {
		flags |= 1
	}
	if o.Single {
		flags |= 2
	}
	return flags
}

// standardBoot returns what a command file on Berkeley's console floppy would boot.
func standardBoot(drives []machine.Drive, name string) (Options, bool) {
	if name == "ANY" {
		return Options{Ask: true, Single: true}, true
	}
	// The name is a device's, and then M for multi-user or S for single-user.
	if len(name) != 3 || name[2] != 'M' && name[2] != 'S' {
		return Options{}, false
	}
	family := map[string]machine.Family{"HP": "RP", "RP": "RP", "RA": "RA", "HK": "HK", "RK": "HK", "RL": "RL"}[name[:2]]
	i := slices.IndexFunc(drives, func(d machine.Drive) bool { return d.Unit.Family == family && d.Loaded() })
	if i < 0 {
		return Options{}, false
	}
	return Options{Unit: drives[i].Unit.String(), Single: name[2] == 'S'}, true
}

// planLoader starts a /boot that is loaded at 0, with or without an a.out header.
func (b *bootDisk) planLoader(program []byte, registers map[isa.Reg]uint32) (*plan, error) {
	program, err := aout.Image(program)
	if err != nil {
		return nil, fmt.Errorf("/boot: %w", err)
	}
	return newPlan(b.family, "/boot", program, afterMask, registers), nil
}

func (b *bootDisk) planBerkeley(program []byte, o Options) (*plan, error) {
	p, err := b.planLoader(program, berkeleyRegisters(b.Drive, bootFlags(o)))
	if err != nil {
		return nil, err
	}
	if b.kernel != nil && !bytes.Contains(p.Program, []byte(b.kernelName)) { // 3BSD's has no default, and asks
		p.answer(": ", fmt.Sprintf("hp(%d,0)%s\r", b.Unit.Plug(), b.kernelName))
	}
	return p, nil
}

// The boot device in R10, as 4.3BSD's <sys/reboot.h> lays it out.
const (
	unitShift    = 16
	adaptorShift = 24
	deviceMagic  = 0xA0000000 // says that there is more than the type, which is all that 4.0BSD takes
)

func berkeleyRegisters(d machine.Drive, flags uint32) map[isa.Reg]uint32 {
	kind, adaptor := bootDevices[d.Unit.Family].berkeley, d.Unit.Adaptor()-firstMassbus
	if onUnibus(d) {
		adaptor = d.Unit.Adaptor() - firstUnibus
	}
	place := uint32(d.Unit.Plug())<<unitShift | uint32(adaptor&0xF)<<adaptorShift
	if place != 0 {
		place |= deviceMagic
	}
	return map[isa.Reg]uint32{isa.R10: kind | place, isa.R11: flags}
}
