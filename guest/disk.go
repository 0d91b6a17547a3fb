package guest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"

	"github.com/vax11/vax11/console"
	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/formats/aout"
	"github.com/vax11/vax11/formats/unixfs"
	"github.com/vax11/vax11/machine"
	"github.com/vax11/vax11/sbi"
)

const (
	blockSize = 512

	firstUnibus  sbi.TR   = 3
	firstMassbus sbi.TR   = 8
	unibusIOPage sbi.Addr = 0x20100000 // of the first adaptor; each has 256 KB

	romEntry = 0xC // where a ROM starts a boot block
)

// root is a disk's root file system, as far as booting cares.
type root struct {
	files      *unixfs.FS
	family     Family
	kernelName string
	kernel     []byte // nil if there is none
}

func openRoot(disk io.ReaderAt) (*root, error) {
	files, err := unixfs.Open(disk)
	if err != nil {
		return nil, err
	}
	r := &root{files: files}
	for _, name := range []string{"vmunix", "unix"} {
		if data := readProgram(files, name); aout.Is(data) {
			r.kernelName, r.kernel = name, data
			break
		}
	}
	switch files.Format() {
	case unixfs.V7, unixfs.SystemIII, unixfs.SystemV:
		r.family = unix32V
	case unixfs.BSD41, unixfs.V8, unixfs.V8BitMap:
		r.family = earlyBSD(r.kernel)
	default:
		r.family = bsd43
	}
	return r, nil
}

// readProgram returns a file's bytes, or nil if it could not be a program.
func readProgram(files fs.FS, name string) []byte {
	if files == nil {
		return nil
	}
	info, err := fs.Stat(files, name)
	if err != nil || !info.Mode().IsRegular() || info.Size() == 0 || info.Size() > console.MaxProgram {
		return nil
	}
	data, err := fs.ReadFile(files, name)
	if err != nil {
		return nil
	}
	return data
}

func planDisk(d machine.Drive, o Options) (*plan, error) {
	block := make([]byte, blockSize)
	if _, err := d.Disk.ReadAt(block, 0); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	flags := bootFlags(o)
	r, err := openRoot(d.Disk)
	if err != nil {
		if p := planBlock(d, block, flags); p != nil {
			return p, nil
		}
		return nil, fmt.Errorf("it has no boot block and no UNIX file system: %s", describeDisk(d.Disk))
	}
	p, err := r.plan(d, block, flags)
	if err != nil {
		return nil, err
	}
	p.family = r.family
	if o.Ask {
		p.Answers = nil
		return p, nil
	}
	// These two always come up with a single-user shell, whose end starts the rest.
	if (r.family == unix32V || r.family == bsd3) && r.kernel != nil && !o.Single {
		p.answer("# ", "\x04")
	}
	return p, nil
}

// plan prefers the system's own loader to loading its kernel directly.
func (r *root) plan(d machine.Drive, block []byte, flags uint32) (*plan, error) {
	if program := readProgram(r.files, "boot"); program != nil && r.family != unix32V {
		return r.planBerkeley(d, program, flags)
	}
	first := planBlock(d, block, flags)
	switch {
	case first != nil && is32VBlock(block):
		if p := r.plan32V(d, first); p != nil {
			return p, nil
		}
	case first != nil && r.kernel == nil && r.family != bsd43: // whose block only leads to /boot
		return first, nil
	}
	if r.kernel == nil {
		return nil, fmt.Errorf("it holds a %s file system with no /boot, /vmunix or /unix", r.family.Name)
	}
	return r.planKernel(d, flags)
}

// planKernel does the work of a missing loader.
func (r *root) planKernel(d machine.Drive, flags uint32) (*plan, error) {
	file, err := aout.Parse(r.kernel)
	if err != nil {
		return nil, fmt.Errorf("/%s: %w", r.kernelName, err)
	}
	// The kernels count on the loaders to clear their bss, and more.
	const slop = 64 << 10
	if file.BSS > console.MaxProgram {
		return nil, fmt.Errorf("/%s has %d bytes of bss, which no kernel has", r.kernelName, file.BSS)
	}
	registers := berkeleyRegisters(d, flags)
	registers[isa.R10] |= deviceMagic
	return &plan{Plan: console.Plan{
		Source:    "/" + r.kernelName,
		Program:   slices.Concat(file.Image(), make([]byte, file.BSS+slop)),
		Start:     file.Entry&uint32(sbi.AddrMask) + afterMask,
		Registers: registers,
	}}, nil
}

// planBlock starts a first block as a boot ROM would, or returns nil if it is
// not a program. 32V's takes no registers, so the same ones do for it.
func planBlock(d machine.Drive, block []byte, flags uint32) *plan {
	var start uint32
	mask := string(block[:afterMask])
	filler := len(bytes.Trim(block[:romEntry], "\x00\x01")) == 0 // HALTs and NOPs
	switch {
	case filler && isCode(block[romEntry:]):
		start = romEntry
	case (mask == "\x00\x00" || mask == "\x01\x01") && isCode(block[afterMask:]):
		start = afterMask
	case drivesHardware(block[romEntry:]):
		start = romEntry
	default:
		return nil
	}
	registers := map[isa.Reg]uint32{isa.R1: uint32(d.Unit.Adaptor().Base()), isa.R3: uint32(d.Unit.Plug()), isa.R5: flags, isa.SP: blockSize}
	if onUnibus(d) {
		page := uint32(unibusIOPage) + uint32(d.Unit.Adaptor()-firstUnibus)<<18
		registers[isa.R2] = page + uint32(d.Unit.CSR())
	}
	return newPlan(unknown, "block 0", block, start, registers)
}
