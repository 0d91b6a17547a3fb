package guest

import (
	"bytes"
	"embed"
	"errors"
	"fmt"
	"slices"

	"github.com/vax11/vax11/cpu/asm"
	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/devices/drive"
	"github.com/vax11/vax11/machine"
	"github.com/vax11/vax11/uba"
)

// The 11/780 has no boot ROM, but most first blocks were written for the 11/750's.
// They are entered at C, and are told:
//
//	R0  the type of the device
//	R1  the address of its adaptor, which is what NetBSD wants on a 780; a 750 gives a UNIBUS's I/O page
//	R2  the address of its UNIBUS controller
//	R3  its unit
//	R5  the operator's flags
//	R6  a routine that reads block R8 to the address in R5, and returns success in R0's low bit
//	SP  200
//
// Our ROM is the VAX code in the folder rom, which the console puts at the end of memory.

// bootDevice is how programs that boot know a family of disks.
type bootDevice struct {
	code     uint32 // DEC's, which a first block and VMB take in R0
	berkeley uint32 // the major number, which /boot takes in R10
	driver   string // its file in the folder rom; start.s says what that must do
}

// bootDevices has a row for each family of disks.
var bootDevices = map[machine.Family]bootDevice{
	machine.MassbusDisks: {code: 0, berkeley: 0, driver: "massbus.s"},
	machine.UnibusDisks:  {code: 17, berkeley: 9, driver: "mscp.s"},
	machine.RK611Disks:   {code: 1, berkeley: 3, driver: "rk611.s"},
	machine.RL11Disks:    {code: 2, berkeley: 14, driver: "rl11.s"},
}

//go:embed rom/*.s
var romSources embed.FS

const (
	blockEntry = 0xC // where a ROM starts a first block
	romStart   = 4   // where start.s begins a boot

	massbusMaps, unibusMaps = 256, 496
)

var errNoBootBlock = errors.New("it has no boot block")

// blockStart returns where a first block is entered, if it is a program.
func blockStart(block []byte) (start uint32, ok bool) {
	mask := string(block[:afterMask])
	filler := len(bytes.Trim(block[:blockEntry], "\x00\x01")) == 0 // HALTs and NOPs
	switch {
	case (filler || hasDescriptor(block)) && isCode(block[blockEntry:]):
		return blockEntry, true
	case (mask == "\x00\x00" || mask == "\x01\x01") && isCode(block[afterMask:]):
		return afterMask, true
	}
	return blockEntry, drivesHardware(block[blockEntry:])
}

// hasDescriptor looks for what DEC's later ROMs ask of a block, as NetBSD's and Ultrix's
// have it. Byte 2 counts the words before an 18, for the VAX, and a check byte.
func hasDescriptor(block []byte) bool {
	d := block[2*int(block[2]):]
	return block[3] == 1 && len(d) >= 4 && d[0] == 0x18 && d[0]+d[1]+d[2]+d[3] == 0xFF
}

// planBlock starts a disk's first block as a boot ROM would. 32V's takes no registers, so the same ones do for it.
func (b *bootDisk) planBlock(o Options) (*plan, error) {
	start, ok := blockStart(b.block)
	if !ok {
		return nil, errNoBootBlock
	}
	registers := map[isa.Reg]uint32{
		isa.R0: bootDevices[b.Unit.Family].code, isa.R1: uint32(b.Unit.Adaptor().Base()),
		isa.R3: uint32(b.Unit.Plug()), isa.R5: bootFlags(o), isa.SP: blockSize,
	}
	if onUnibus(b.Drive) {
		registers[isa.R2] = controllerAddress(b.Drive)
	}
	p := newPlan(unknown, "block 0", b.block, start, registers)
	if start == blockEntry {
		p.Start, p.StartInROM = romStart, true
	}
	var err error
	p.ROM, err = assembleROM(b.Drive)
	return p, err
}

// controllerAddress returns the physical address of a UNIBUS drive's registers.
func controllerAddress(d machine.Drive) uint32 {
	return uint32(uba.Space(d.Unit.Adaptor())) + uint32(d.Unit.CSR())
}

// assembleROM returns the boot ROM for one drive.
func assembleROM(d machine.Drive) ([]byte, error) {
	name := bootDevices[d.Unit.Family].driver
	start, _ := romSources.ReadFile("rom/start.s") // it is embedded
	driver, err := romSources.ReadFile("rom/" + name)
	if err != nil {
		return nil, fmt.Errorf("there is no boot ROM for %s disks", d.Unit.Family)
	}
	kind := drive.DiskNamed(d.Type)
	symbols := map[string]uint32{
		"ADAPTOR": uint32(d.Unit.Adaptor().Base()), "UNIT": uint32(d.Unit.Plug()), "MAPS": massbusMaps,
		"BLOCKS": uint32(kind.Blocks), "TRACKS": uint32(kind.Tracks), "SECTORS": uint32(kind.Sectors),
	}
	if onUnibus(d) {
		symbols["CSR"], symbols["MAPS"] = controllerAddress(d), unibusMaps
	}
	rom, err := asm.Assemble("start.s and "+name, slices.Concat(start, driver), asm.Options{Symbols: symbols})
	if err != nil {
		return nil, err
	}
	return rom.Image, nil
}
