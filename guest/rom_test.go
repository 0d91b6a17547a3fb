package guest

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/vax11/vax11/cpu/asm"
	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/devices/drive"
	"github.com/vax11/vax11/internal/testkit/devicetest"
	"github.com/vax11/vax11/internal/testkit/try"
	"github.com/vax11/vax11/machine"
	"github.com/vax11/vax11/sbi"
)

// romUser is laid out as NetBSD's first block is, and calls the ROM as that does. It reads
// a block past the end of the disk, and then the last one to an odd address beyond any map.
const romUser = `
	brb	1f
	.byte	0xcf,1
1:	.org	0xc
	movl	r0,r9
	movl	r5,r10
	movl	$0x50001,r5
	pushl	r5
	movl	$LAST+1,r8
	jsb	(r6)
	movl	r0,r11
	decl	r8
	jsb	(r6)
	halt
	.org	0x19e
	.byte	0x18,0,0,0xe7
`

func TestAFirstBlockReadsThroughTheROM(t *testing.T) {
	for _, kind := range drive.Disks() {
		t.Run(kind.Name, func(t *testing.T) {
			last, want := kind.Blocks-1, devicetest.Noise(1, blockSize)
			block := try.Get(asm.Assemble("block", []byte(romUser), asm.Options{Symbols: map[string]uint32{"LAST": uint32(last)}}))
			disk := rawDisk(string(block.Image))
			disk.Put(last, want)
			unit := machine.Unit{Family: machine.FamilyOf(kind.Name), Number: 1}
			m := try.Get(machine.New(machine.Config{Memory: 1 << 20, Drives: []machine.Drive{{Unit: unit, Type: kind.Name, Disk: disk}}}))
			defer m.CPU.Close()
			try.Do(Attach(m).Boot(Options{Single: true}))
			m.RunFor(5 * sbi.Second)

			got := fmt.Sprintf("%X", []uint32{m.CPU.Reg(isa.R9), m.CPU.Reg(isa.R1), m.CPU.Reg(isa.R2), m.CPU.Reg(isa.R3), m.CPU.Reg(isa.R10)})
			if want := romRegisters[unit.Family]; got != want {
				t.Errorf("the block was given %s in R0 to R3 and R5, want %s", got, want)
			}
			if m.CPU.Reg(isa.R11)&1 != 0 || m.CPU.Reg(isa.R0)&1 == 0 || m.CPU.Reg(isa.SP) != blockSize-4 {
				t.Errorf("the reads returned %X and %X, with SP %X", m.CPU.Reg(isa.R11), m.CPU.Reg(isa.R0), m.CPU.Reg(isa.SP))
			}
			if !bytes.Equal(m.RAM.Bytes()[0x50001:][:blockSize], want) {
				t.Error("the last block was not read")
			}
		})
	}
}

// romRegisters are from the comments in Ultrix's and NetBSD's first blocks.
var romRegisters = map[machine.Family]string{
	machine.MassbusDisks: "[0 20010000 0 1 2]",
	machine.UnibusDisks:  "[11 20006000 2013F468 1 2]",
	machine.RK611Disks:   "[1 20006000 2013FF20 1 2]",
	machine.RL11Disks:    "[2 20006000 2013F900 1 2]",
}
