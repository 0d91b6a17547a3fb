package guest

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/vax11/vax11/console"
	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/formats/aout"
	"github.com/vax11/vax11/sbi"
)

// The first blocks of NetBSD and OpenBSD can read a disk only through a ROM, which the 11/780
// lacks, or through DEC's VMB. So we do their work: /boot is loaded, and told of the drive in
// a restart parameter block. It finds the kernel for itself.
var (
	netBSD  = Family{Name: "NetBSD", Memory: 64 << 20, TODRBias: 1 << 28, Microseconds: true, NoCommands: true}
	openBSD = Family{Name: "OpenBSD", Memory: netBSD.Memory, TODRBias: 1 << 28, Microseconds: true, NoCommands: true}
)

// netBSDKernels are in the order in which /boot tries them.
var netBSDKernels = []string{"netbsd.vax", "netbsd", "netbsd.gz", "netbsd.old", "gennetbsd", "bsd"}

// netBSDLoaders ends with the copy that /boot is installed from.
var netBSDLoaders = []string{"boot.vax", "boot", "usr/mdec/boot"}

func identifyNetBSD(b *bootDisk) (Family, bool) {
	_, loader := b.netBSDLoader()
	switch {
	case b.kernelName == "bsd" || b.kernel == nil && bytes.Contains(loader, []byte("OpenBSD/vax")):
		return openBSD, true
	case slices.Contains(netBSDKernels, b.kernelName) || b.kernel == nil && bytes.Contains(loader, []byte("NetBSD/vax")):
		return netBSD, true
	}
	return Family{}, false
}

func (b *bootDisk) netBSDLoader() (name string, program []byte) {
	for _, name := range netBSDLoaders {
		if program := b.program(name); aout.Is(program) {
			return name, program
		}
	}
	return "", nil
}

// unpack returns the program in a gzip file, as these loaders would find it. Anything else is returned as it is.
func unpack(file []byte) []byte {
	r, err := gzip.NewReader(bytes.NewReader(file))
	if err != nil {
		return file
	}
	r.Multistream(false) // it may be padded
	program, err := io.ReadAll(io.LimitReader(r, console.MaxProgram+1))
	if err != nil || len(program) > console.MaxProgram {
		return file
	}
	return program
}

func planNetBSD(b *bootDisk, o Options) (*plan, error) {
	name, program := b.netBSDLoader()
	start := b.startLoader
	if program == nil {
		name, program, start = b.kernelName, b.kernel, b.startKernel
	}
	file, err := aout.Parse(program)
	if err != nil {
		return nil, fmt.Errorf("/%s: %w", name, err)
	}
	p, err := start(file, o)
	if err != nil {
		return nil, fmt.Errorf("/%s: %w", name, err)
	}
	p.Source = "/" + name
	return p, nil
}

// place returns memory up to the end of a program that is loaded at an address.
func place(file *aout.File, addr uint32) ([]byte, error) {
	image := file.Image()
	if uint64(addr)+uint64(len(image))+uint64(file.BSS) > console.MaxProgram {
		return nil, errors.New("it would not fit in the first 16 MB of memory")
	}
	return slices.Concat(make([]byte, addr), image, make([]byte, file.BSS)), nil
}

// startLoader loads /boot at its entry point, as the first blocks do. That is 0 for those that move themselves.
func (b *bootDisk) startLoader(file *aout.File, o Options) (*plan, error) {
	memory, err := place(file, file.Entry)
	if err != nil {
		return nil, err
	}
	// With any other AP it takes itself to have come over the network.
	registers := berkeleyRegisters(b.Drive, bootFlags(o))
	registers[isa.R10], registers[isa.AP] = registers[isa.R10]|deviceMagic, ^uint32(0)
	// Up to NetBSD 1.4 and OpenBSD 2.7 it has only Berkeley's two registers to go by. Later ones begin by saving them all.
	const saveRegisters = "\xBB\x8F\xFF\x1F" // pushr $0x1FFF
	if file.Magic == aout.ELF || bytes.Contains(file.Text[:min(len(file.Text), 64)], []byte(saveRegisters)) {
		memory, registers[isa.R11] = b.addParameters(memory, o)
	}
	return newPlan(b.family, "", memory, file.Entry+afterMask, registers), nil
}

// startKernel does the work of a missing loader. A kernel is called with the address of the parameters, and its own end in R9.
func (b *bootDisk) startKernel(file *aout.File, o Options) (*plan, error) {
	memory, err := place(file, file.TextAddr&uint32(sbi.AddrMask))
	if err != nil {
		return nil, err
	}
	registers := berkeleyRegisters(b.Drive, bootFlags(o))
	registers[isa.R10], registers[isa.R9] = registers[isa.R10]|deviceMagic, uint32(len(memory))
	// Its first stack and its tables follow it, so the parameters keep well clear.
	const clearance = 1 << 20
	memory, parameters := b.addParameters(append(memory, make([]byte, clearance)...), o)
	registers[isa.SP], registers[isa.AP] = parameters, uint32(len(memory))
	memory = binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(memory, 1), parameters)
	return newPlan(b.family, "", memory, file.Entry&uint32(sbi.AddrMask)+afterMask, registers), nil
}

// addParameters puts a restart parameter block in the next page, and returns its address.
// It gives no size of memory, which the kernel then finds by probing.
func (b *bootDisk) addParameters(memory []byte, o Options) (with []byte, addr uint32) {
	const flagsAt, controllerAt, adaptorAt, unitAt, typeAt = 48, 84, 92, 100, 102
	addr = uint32(len(memory)+blockSize-1) &^ (blockSize - 1)
	with = append(memory, make([]byte, int(addr)-len(memory)+blockSize)...)
	block, le := with[addr:], binary.LittleEndian
	le.PutUint32(block, addr)
	le.PutUint32(block[flagsAt:], bootFlags(o))
	le.PutUint32(block[adaptorAt:], uint32(b.Unit.Adaptor().Base()))
	le.PutUint16(block[unitAt:], uint16(b.Unit.Plug()))
	block[typeAt] = byte(bootDevices[b.Unit.Family].code)
	if onUnibus(b.Drive) {
		le.PutUint32(block[controllerAt:], controllerAddress(b.Drive))
	}
	return with, addr
}
