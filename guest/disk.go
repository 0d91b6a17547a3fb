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

	firstUnibus  sbi.TR = 3
	firstMassbus sbi.TR = 8
)

// bootDisk is a disk, as far as booting cares.
type bootDisk struct {
	machine.Drive
	block      []byte     // the first
	files      *unixfs.FS // the root; nil if that is no UNIX file system
	kernelName string
	kernel     []byte // nil if there is none
	family     Family
	// planner is that of the disk's row in the table of families.
	planner func(*bootDisk, Options) (*plan, error)
}

// openBootDisk reads a disk, and recognises its system if it can.
func openBootDisk(d machine.Drive) (*bootDisk, error) {
	b := &bootDisk{Drive: d, block: make([]byte, blockSize), family: unknown, planner: planUnknown}
	if _, err := d.Disk.ReadAt(b.block, 0); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if files, err := unixfs.Open(d.Disk); err == nil {
		b.files = files
	}
	for _, name := range kernelNames {
		if data := unpack(b.program(name)); aout.Is(data) {
			b.kernelName, b.kernel = name, data
			break
		}
	}
	for _, row := range families {
		if family, ok := row.identify(b); ok {
			b.family, b.planner = family, row.plan
			break
		}
	}
	return b, nil
}

// hasFormat reports whether the root is a UNIX file system of one of these kinds.
func (b *bootDisk) hasFormat(formats ...unixfs.Format) bool {
	return b.files != nil && slices.Contains(formats, b.files.Format())
}

// program returns a file of the root, such as "boot", or nil if it could not be a program.
func (b *bootDisk) program(name string) []byte {
	if b.files == nil {
		return nil
	}
	return readProgram(b.files, name)
}

// kernelSays reports whether the kernel holds a text, such as a message or a symbol.
func (b *bootDisk) kernelSays(text string) bool { return bytes.Contains(b.kernel, []byte(text)) }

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
	b, err := openBootDisk(d)
	if err != nil {
		return nil, err
	}
	p, err := b.planner(b, o)
	if err != nil {
		return nil, err
	}
	p.family = b.family
	if o.Ask {
		p.Answers = nil
	}
	return p, nil
}

// planUnknown is for a disk that no family claims.
func planUnknown(b *bootDisk, o Options) (*plan, error) {
	p, err := b.planBlock(o)
	if errors.Is(err, errNoBootBlock) {
		return nil, fmt.Errorf("%w and no UNIX file system: %s", err, describeDisk(b.Disk))
	}
	return p, err
}

// planWithoutLoader is for a UNIX whose own loader is missing or would not work.
func (b *bootDisk) planWithoutLoader(o Options) (*plan, error) {
	if b.kernel != nil {
		return b.planKernel(o)
	}
	// The first block of 32V or of a fast file system only leads to the loader.
	if _, ok := blockStart(b.block); ok && !is32VBlock(b.block) && !b.files.Format().IsFast() {
		return b.planBlock(o)
	}
	return nil, fmt.Errorf("it holds a %s file system with no /boot, /vmunix or /unix", b.family.Name)
}

// leaveSingleUser is for a system that always comes up with a single-user shell, whose end starts the rest.
func (b *bootDisk) leaveSingleUser(p *plan, o Options) {
	if b.kernel != nil && !o.Single {
		p.answer("# ", "\x04")
	}
}

// planKernel does the work of a missing loader.
func (b *bootDisk) planKernel(o Options) (*plan, error) {
	file, err := aout.Parse(b.kernel)
	if err != nil {
		return nil, fmt.Errorf("/%s: %w", b.kernelName, err)
	}
	// The kernels count on the loaders to clear their bss, and more.
	const slop = 64 << 10
	if file.BSS > console.MaxProgram {
		return nil, fmt.Errorf("/%s has %d bytes of bss, which no kernel has", b.kernelName, file.BSS)
	}
	registers := berkeleyRegisters(b.Drive, bootFlags(o))
	registers[isa.R10] |= deviceMagic
	return &plan{Plan: console.Plan{
		Source:    "/" + b.kernelName,
		Program:   slices.Concat(file.Image(), make([]byte, file.BSS+slop)),
		Start:     file.Entry&uint32(sbi.AddrMask) + afterMask,
		Registers: registers,
	}}, nil
}
