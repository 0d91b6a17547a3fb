package guest

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/vax11/vax11/cpu/isa"
)

// VMB is DEC's first bootstrap. It finds the good memory, describes the machine in a restart
// parameter block, and then loads the next bootstrap, from a Files-11 volume or from block 0.
// A real console loads it from the floppy, at 200, and tells it:
//
//	R0  the type of the device
//	R1  the SBI slot of its adaptor
//	R2  the UNIBUS address of its controller
//	R3  its unit
//	R5  flags
//	SP  200
//
// It is DEC's, so we have none of our own. VMS and Ultrix keep copies on their disks.

const (
	vmbName    = "VMB.EXE"
	vmbAddress = 0x200
	// vmsMedia is where VMB belongs in the media folder.
	vmsMedia = "vms"
)

// vmbRegisters returns the registers that DEC's command files would set for the disk.
func (b *bootDisk) vmbRegisters(flags uint32) map[isa.Reg]uint32 {
	return map[isa.Reg]uint32{
		isa.R0: bootDevices[b.Unit.Family].code, isa.R1: uint32(b.Unit.Adaptor()), isa.R2: uint32(b.Unit.CSR()),
		isa.R3: uint32(b.Unit.Plug()), isa.R5: flags, isa.SP: vmbAddress,
	}
}

// planVMB starts the disk's own VMB. If that is nil, the plan needs one from elsewhere.
func (b *bootDisk) planVMB(name string, vmb []byte, flags uint32) *plan {
	p := newPlan(b.family, "", nil, vmbAddress, b.vmbRegisters(flags))
	p.setVMB(name, vmb)
	return p
}

func (p *plan) setVMB(name string, vmb []byte) {
	p.Source, p.Program, p.lacksVMB = name, slices.Concat(make([]byte, vmbAddress), vmb), vmb == nil
}

// Media is the folder of files that the user has supplied.
type Media struct {
	Files fs.FS  // nil if there is no such folder
	Name  string // for messages
}

// supplyVMB completes a plan with the VMB on the console's floppy, or else the one in the media folder.
func (s *System) supplyVMB(p *plan) error {
	floppy, _ := s.machine.Console.Floppy()
	for _, place := range []struct {
		name, dir string
		files     fs.FS
	}{{"THE FLOPPY'S ", ".", floppy}, {"THE MEDIA FOLDER'S ", vmsMedia, s.Media.Files}, {"THE MEDIA FOLDER'S ", ".", s.Media.Files}} {
		name := findInAnyCase(place.files, place.dir, vmbName)
		if name == "" {
			continue
		}
		vmb := readProgram(place.files, name)
		if !isCode(vmb) {
			return fmt.Errorf("%s%s is not DEC's bootstrap: %s", strings.ToLower(place.name), name, describe(vmb[:min(len(vmb), headSize)]))
		}
		p.setVMB(place.name+vmbName, vmb)
		return nil
	}
	advice := fmt.Sprintf("it needs DEC's %s, and has none. Put a copy at %s", vmbName, path.Join(cmp.Or(s.Media.Name, "DIR"), vmsMedia, vmbName))
	if s.Media.Name == "" {
		advice += " and give --media DIR"
	}
	return errors.New(advice + ", or give a --floppy that holds it. Open SIMH's sources have one, as VAX/vmb.exe")
}

// findInAnyCase returns the path of a file, or "". Copies of DEC's files are named in either case.
func findInAnyCase(files fs.FS, dir, name string) string {
	if files == nil {
		return ""
	}
	entries, _ := fs.ReadDir(files, dir) // a folder that is missing has none
	if i := slices.IndexFunc(entries, func(e fs.DirEntry) bool { return strings.EqualFold(e.Name(), name) }); i >= 0 {
		return path.Join(dir, entries[i].Name())
	}
	return ""
}
