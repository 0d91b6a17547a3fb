package boot

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"

	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/internal/aout"
	"github.com/vax11/vax11/internal/unixfs"
	"github.com/vax11/vax11/sbi"
)

const (
	blockSize = 512
	// MaxProgram is the size of the largest file that is read to boot or for its symbols.
	MaxProgram = 16 << 20

	firstUnibus  sbi.TR   = 3
	firstMassbus sbi.TR   = 8
	unibusIOPage sbi.Addr = 0x20100000 // of the first adaptor; each has 256 KB

	romEntry = 0xC // where a ROM starts a boot block
)

// root is a disk's root file system, as far as booting cares.
type root struct {
	files      *unixfs.FS
	guest      Guest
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
		r.guest = unix32V
	case unixfs.BSD41, unixfs.V8, unixfs.V8BitMap:
		// 3BSD has the same file system. Only the later kernels check the
		// clock, and they have a message for when it is wrong.
		if r.guest = bsd3; bytes.Contains(r.kernel, []byte("todr")) {
			r.guest = bsd40
		}
	default:
		r.guest = bsd43
	}
	return r, nil
}

// readProgram returns a file's bytes, or nil if it could not be a program.
func readProgram(files fs.FS, name string) []byte {
	if files == nil {
		return nil
	}
	info, err := fs.Stat(files, name)
	if err != nil || !info.Mode().IsRegular() || info.Size() == 0 || info.Size() > MaxProgram {
		return nil
	}
	data, err := fs.ReadFile(files, name)
	if err != nil {
		return nil
	}
	return data
}

func planDisk(d Drive, o Options) (*Plan, error) {
	block := make([]byte, blockSize)
	if _, err := d.Disk.ReadAt(block, 0); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	flags := o.Flags()
	r, err := openRoot(d.Disk)
	if err != nil {
		if plan := planBlock(d, block, flags); plan != nil {
			return plan, nil
		}
		return nil, fmt.Errorf("it has no boot block and no UNIX file system: %s", describeDisk(d.Disk))
	}
	plan, err := r.plan(d, block, flags)
	if err != nil {
		return nil, err
	}
	plan.Guest = r.guest
	if o.Ask {
		plan.Answers = nil
		return plan, nil
	}
	// These two always come up with a single-user shell, whose end starts the rest.
	if (r.guest == unix32V || r.guest == bsd3) && r.kernel != nil && !o.Single {
		plan.Answers = append(plan.Answers, Answer{"# ", "\x04"})
	}
	return plan, nil
}

// plan prefers the system's own loader to loading its kernel directly.
func (r *root) plan(d Drive, block []byte, flags uint32) (*Plan, error) {
	if program := readProgram(r.files, "boot"); program != nil && r.guest != unix32V {
		return r.planBerkeley(d, program, flags)
	}
	first := planBlock(d, block, flags)
	switch {
	case first != nil && bytes.Contains(block, []byte("fboot\x00")):
		// 32V's block knows one drive, and loops in silence without /fboot.
		if readProgram(r.files, "fboot") != nil && d.Adaptor == firstMassbus && d.Unit == 0 {
			if r.kernel != nil {
				first.Answers = []Answer{{"file : ", r.kernelName + "\r"}}
			}
			return first, nil
		}
	case first != nil && r.kernel == nil && r.guest != bsd43: // whose block only leads to /boot
		return first, nil
	}
	if r.kernel == nil {
		return nil, fmt.Errorf("it holds a %s file system with no /boot, /vmunix or /unix", r.guest.Name)
	}
	return r.planKernel(d, flags)
}

func (r *root) planBerkeley(d Drive, program []byte, flags uint32) (*Plan, error) {
	program, err := Image(program)
	if err != nil {
		return nil, fmt.Errorf("/boot: %w", err)
	}
	plan := &Plan{Source: "/boot", Program: program, Start: afterMask, Registers: berkeleyRegisters(d, flags)}
	if r.kernel != nil && !bytes.Contains(program, []byte(r.kernelName)) { // 3BSD's has no default, and asks
		plan.Answers = []Answer{{": ", fmt.Sprintf("hp(%d,0)%s\r", d.Unit, r.kernelName)}}
	}
	return plan, nil
}

// planKernel does the work of a missing loader.
func (r *root) planKernel(d Drive, flags uint32) (*Plan, error) {
	file, err := aout.Parse(r.kernel)
	if err != nil {
		return nil, fmt.Errorf("/%s: %w", r.kernelName, err)
	}
	// The kernels count on the loaders to clear their bss, and more.
	const slop = 64 << 10
	if file.BSS > MaxProgram {
		return nil, fmt.Errorf("/%s has %d bytes of bss, which no kernel has", r.kernelName, file.BSS)
	}
	registers := berkeleyRegisters(d, flags)
	registers[isa.R10] |= deviceMagic
	return &Plan{
		Source:    "/" + r.kernelName,
		Program:   slices.Concat(file.Image(), make([]byte, file.BSS+slop)),
		Start:     file.Entry&uint32(sbi.AddrMask) + afterMask,
		Registers: registers,
	}, nil
}

// Image returns a stand-alone program as it lies in memory: an a.out file
// loses its header, and anything else is already so.
func Image(program []byte) ([]byte, error) {
	if !aout.Is(program) {
		return program, nil
	}
	file, err := aout.Parse(program)
	if err != nil {
		return nil, err
	}
	return file.Image(), nil
}

// The boot device in R10, as 4.3BSD's <sys/reboot.h> lays it out.
const (
	deviceMSCP   = 9 // a MASSBUS disk is 0
	unitShift    = 16
	adaptorShift = 24
	deviceMagic  = 0xA0000000 // says that there is more than the type, which is all that 4.0BSD takes
)

func berkeleyRegisters(d Drive, flags uint32) map[isa.Reg]uint32 {
	kind, adaptor := uint32(0), d.Adaptor-firstMassbus
	if d.onUnibus() {
		kind, adaptor = deviceMSCP, d.Adaptor-firstUnibus
	}
	place := uint32(d.Unit)<<unitShift | uint32(adaptor&0xF)<<adaptorShift
	if place != 0 {
		place |= deviceMagic
	}
	return map[isa.Reg]uint32{isa.R10: kind | place, isa.R11: flags}
}

// planBlock starts a first block as a boot ROM would, or returns nil if it is
// not a program. 32V's takes no registers, so the same ones do for it.
func planBlock(d Drive, block []byte, flags uint32) *Plan {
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
	registers := map[isa.Reg]uint32{isa.R1: uint32(d.Adaptor.Base()), isa.R3: uint32(d.Unit), isa.R5: flags, isa.SP: blockSize}
	if d.onUnibus() {
		page := uint32(unibusIOPage) + uint32(d.Adaptor-firstUnibus)<<18
		registers[isa.R2] = page + d.CSR
	}
	return &Plan{Guest: unknown, Source: "block 0", Program: block, Start: start, Registers: registers}
}
