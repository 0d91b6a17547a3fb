package guest

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/formats/aout"
	"github.com/vax11/vax11/machine"
)

// The BSDs boot through their own /boot, which is told the drive in R10 and the
// operator's choices in R11. They took VMS's bias of the clock in 1980, and from
// then on take the year from the root file system.
var (
	bsd3  = Family{Name: "3BSD", Memory: 2 << 20}
	bsd40 = Family{Name: "4.0BSD or 4.1BSD", Memory: 4 << 20, TODRBias: 1 << 28}
	bsd43 = Family{Name: "4.2BSD or 4.3BSD", Memory: 8 << 20, TODRBias: 1 << 28, Microseconds: true}
)

// earlyBSD tells apart the two that share a file system. Only the later kernels
// check the clock, and they have a message for when it is wrong.
func earlyBSD(kernel []byte) Family {
	if bytes.Contains(kernel, []byte("todr")) {
		return bsd40
	}
	return bsd3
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
	family := map[string]machine.Family{"HPM": "RP", "HPS": "RP", "RPM": "RP", "RPS": "RP", "RAM": "RA", "RAS": "RA"}[name]
	i := slices.IndexFunc(drives, func(d machine.Drive) bool { return d.Unit.Family == family && d.Loaded() })
	if i < 0 {
		return Options{}, false
	}
	return Options{Unit: drives[i].Unit.String(), Single: name[2] == 'S'}, true
}

func (r *root) planBerkeley(d machine.Drive, program []byte, flags uint32) (*plan, error) {
	program, err := aout.Image(program)
	if err != nil {
		return nil, fmt.Errorf("/boot: %w", err)
	}
	p := newPlan(r.family, "/boot", program, afterMask, berkeleyRegisters(d, flags))
	if r.kernel != nil && !bytes.Contains(program, []byte(r.kernelName)) { // 3BSD's has no default, and asks
		p.answer(": ", fmt.Sprintf("hp(%d,0)%s\r", d.Unit.Plug(), r.kernelName))
	}
	return p, nil
}

// The boot device in R10, as 4.3BSD's <sys/reboot.h> lays it out.
const (
	deviceMSCP   = 9 // a MASSBUS disk is 0
	unitShift    = 16
	adaptorShift = 24
	deviceMagic  = 0xA0000000 // says that there is more than the type, which is all that 4.0BSD takes
)

func berkeleyRegisters(d machine.Drive, flags uint32) map[isa.Reg]uint32 {
	kind, adaptor := uint32(0), d.Unit.Adaptor()-firstMassbus
	if onUnibus(d) {
		kind, adaptor = deviceMSCP, d.Unit.Adaptor()-firstUnibus
	}
	place := uint32(d.Unit.Plug())<<unitShift | uint32(adaptor&0xF)<<adaptorShift
	if place != 0 {
		place |= deviceMagic
	}
	return map[isa.Reg]uint32{isa.R10: kind | place, isa.R11: flags}
}
