package guest

import (
	"errors"
	"fmt"
	"io"

	"github.com/vax11/vax11/console"
	"github.com/vax11/vax11/formats"
	"github.com/vax11/vax11/formats/ods2"
)

// VMS boots through VMB, which loads SYSBOOT.EXE from one of the disk's sixteen system roots, [SYS0] to
// [SYSF]. It keeps local time in the clock, and the year in its own system image.
var (
	// Before version 4, it does not know the largest memories.
	earlyVMS = Family{Name: "VMS", Memory: 8 << 20, TODRBias: 1 << 28, LocalTime: true, NotUNIX: true}
	// From version 5 on it needs more than 8 MB, and a disk that has been tuned to a large memory may not start in a smaller.
	laterVMS = Family{Name: "VMS", Memory: 64 << 20, TODRBias: 1 << 28, LocalTime: true, NotUNIX: true}
)

// VMB's flags, in R5.
const (
	vmbConverse    = 1 << 0 // stop at SYSBOOT's prompt
	vmbBootBlock   = 1 << 3 // start block 0
	vmbDiagnostics = 1 << 4 // start the diagnostic supervisor
	vmbRootShift   = 28
)

// vmsDisk is a Files-11 volume, as far as booting cares.
type vmsDisk struct{ *ods2.Volume }

func (b *bootDisk) openVMS() (vmsDisk, error) {
	volume, err := formats.Disk{Sectors: b.Disk, Size: fileSystems(b.Drive).Types[0].Size()}.Files11()
	return vmsDisk{volume}, err
}

// find returns a file of one of a root's directories, or nil. From version 4 on it may be
// shared between the roots, and before version 3 there are no roots.
func (v vmsDisk) find(root int, directory, name string) *ods2.File {
	places := []string{fmt.Sprintf("SYS%X.", root), fmt.Sprintf("SYS%X.SYSCOMMON.", root)}
	if root == 0 {
		places = append(places, "")
	}
	for _, place := range places {
		if files, err := v.Find("[" + place + directory + "]" + name); err == nil {
			return files[0]
		}
	}
	return nil
}

// system returns the first root that VMB could start, and the flags that ask for it.
func (v vmsDisk) system() (root int, flags uint32, ok bool) {
	for _, kind := range []struct {
		directory, name string
		flags           uint32
	}{{"SYSEXE", "SYSBOOT.EXE", 0}, {"SYSMAINT", "DIAGBOOT.EXE", vmbDiagnostics}} {
		for root := range 16 {
			if v.find(root, kind.directory, kind.name) != nil {
				return root, kind.flags | uint32(root)<<vmbRootShift, true
			}
		}
	}
	return 0, 0, false
}

// vmb returns the volume's own copy, or nil.
func (v vmsDisk) vmb(root int) (name string, program []byte) {
	file := v.find(root, "SYSEXE", vmbName)
	if file == nil || file.Size() > console.MaxProgram {
		return "", nil
	}
	data, err := file.Raw()
	if err == nil {
		program, err = io.ReadAll(data)
	}
	if err != nil || !isCode(program) {
		return "", nil
	}
	return file.Spec(), program
}

func identifyVMS(b *bootDisk) (Family, bool) {
	v, err := b.openVMS()
	if err != nil {
		return earlyVMS, !errors.Is(err, ods2.ErrNoVolume)
	}
	if root, _, _ := v.system(); v.find(root, "SYS$LDR", "SYS.EXE") != nil {
		return laterVMS, true
	}
	return earlyVMS, true
}

func planVMS(b *bootDisk, o Options) (*plan, error) {
	v, err := b.openVMS()
	if err != nil {
		return nil, err
	}
	root, flags, ok := v.system()
	if !ok {
		return nil, fmt.Errorf("it is the VMS volume %s, which has no [SYS0.SYSEXE]SYSBOOT.EXE and so is not a system disk", v.Label)
	}
	if o.Single || o.Ask {
		flags |= vmbConverse
	}
	name, vmb := v.vmb(root)
	return b.planVMB(name, vmb, flags), nil
}
