// Package demo is the system that is built in: a small timesharing kernel and
// its shell, in VAX assembly. docs/tutorial.md teaches the console on it.
package demo

import (
	_ "embed"
	"slices"

	"github.com/vax11/vax11/cpu/asm"
	"github.com/vax11/vax11/cpu/asm/objects"
)

// Memory is the size of the machine that it is given, in bytes.
const Memory = 256 << 10

const (
	blockSize = 512
	blocks    = 32 // that boot.s reads
	origin    = 0x80000400
)

var (
	//go:embed source/boot.s
	bootSource []byte
	//go:embed source/kernel.s
	kernelSource []byte
	//go:embed source/shell.s
	shellSource []byte
)

// Program returns the kernel and the shell as an a.out file.
func Program() ([]byte, error) {
	p, err := asm.Assemble("kernel.s and shell.s", slices.Concat(kernelSource, shellSource), asm.Options{Origin: origin})
	if err != nil {
		return nil, err
	}
	return objects.Executable(p), nil
}

// Disk returns the start of an RP06 pack: a boot block, and then Program.
func Disk() ([]byte, error) {
	boot, err := asm.Assemble("boot.s", bootSource, asm.Options{})
	if err != nil {
		return nil, err
	}
	program, err := Program()
	if err != nil {
		return nil, err
	}
	disk := make([]byte, blockSize*(1+max(blocks, len(program)/blockSize+1)))
	copy(disk, boot.Image)
	copy(disk[blockSize:], program)
	return disk, nil
}
