package guest

import (
	_ "embed"
	"fmt"
	"regexp"

	"github.com/vax11/vax11/cpu/asm"
)

// Ultrix 1 is 4.2BSD, and boots as that does. From version 2 on, VMB starts the boot blocks, which load
// /ultrixboot, which gives the kernel a description of the machine that it cannot do without.
var (
	earlyUltrix = Family{Name: "Ultrix", Memory: 8 << 20, TODRBias: 1 << 28, Microseconds: true}
	// From version 3 on, 8 MB leaves little room beside the kernel and its buffers.
	laterUltrix = Family{Name: "Ultrix", Memory: 32 << 20, TODRBias: 1 << 28, Microseconds: true}
)

// ultrixVersion finds a kernel's first line, such as "ULTRIX V4.2 (Rev. 96) System #1" or "Ultrix-32 V3.0 (Rev 64) System #5".
var ultrixVersion = regexp.MustCompile(`(?:Ultrix|ULTRIX)[ -~]{0,20}? [VTXY](\d)\.\d[ -~]{0,40} #\d`)

// ultrixKeepsPages is a flag of VMB's that Ultrix always gives: a page with a corrected error is still used.
const ultrixKeepsPages = 1 << 16

func identifyUltrix(b *bootDisk) (Family, bool) {
	if b.files == nil || !b.files.Format().IsFast() {
		return unknown, false
	}
	var version [][]byte
	if b.kernelSays("Ultrix") || b.kernelSays("ULTRIX") { // the pattern alone would take longer than a boot
		version = ultrixVersion.FindSubmatch(b.kernel)
	}
	// The versions for workstations are numbered apart, so a large kernel is also a late one.
	if version != nil && (version[1][0] >= '3' || len(b.kernel) > 1<<20) {
		return laterUltrix, true
	}
	return earlyUltrix, version != nil || b.program("ultrixboot") != nil && b.program("boot") == nil
}

func planUltrix(b *bootDisk, o Options) (*plan, error) {
	loader := b.program("ultrixboot")
	if loader == nil && !b.kernelSays("vmbinfo") {
		return planBSD(b, o)
	}
	flags := ultrixKeepsPages | vmbBootBlock | bootFlags(o)
	// A disk that was restored from a dump may have no boot blocks, or Berkeley's.
	if loader != nil && hasDescriptor(b.block) {
		// Only the loader can ask for another kernel.
		if name, vmb := b.ultrixVMB(); vmb != nil || o.Ask || b.kernel == nil {
			return b.planVMB(name, vmb, flags), nil
		}
	}
	if b.kernel == nil {
		return nil, fmt.Errorf("it holds an Ultrix file system with no /vmunix, and %w", errNoBootBlock)
	}
	return b.planUltrixKernel(flags, o)
}

// ultrixVMB returns the disk's own copy, or nil. /usr is usually another partition.
func (b *bootDisk) ultrixVMB() (name string, program []byte) {
	files, err := fileSystems(b.Drive).Tree()
	if err != nil {
		return "", nil
	}
	for _, name := range []string{"vmb.exe", "usr/mdec/vmb.exe"} {
		if program := readProgram(files, name); isCode(program) {
			return "/" + name, program
		}
	}
	return "", nil
}

//go:embed rom/ultrix.s
var ultrixLoader []byte

// planUltrixKernel does the work of VMB and of /ultrixboot.
func (b *bootDisk) planUltrixKernel(flags uint32, o Options) (*plan, error) {
	p, err := b.planKernel(o)
	if err != nil {
		return nil, err
	}
	symbols := map[string]uint32{"KERNEL": p.Start - afterMask, "ADAPTOR": uint32(b.Unit.Adaptor().Base()), "CSR": 0}
	if onUnibus(b.Drive) {
		symbols["CSR"] = controllerAddress(b.Drive)
	}
	loader, err := asm.Assemble("ultrix.s", ultrixLoader, asm.Options{Symbols: symbols})
	if err != nil {
		return nil, err
	}
	p.ROM, p.StartInROM, p.Start, p.Registers = loader.Image, true, ultrixLoaderStart, b.vmbRegisters(flags)
	return p, nil
}

// ultrixLoaderStart is where ultrix.s is entered.
const ultrixLoaderStart = 0x600
