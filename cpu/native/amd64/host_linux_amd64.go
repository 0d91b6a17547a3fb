package amd64

import (
	"errors"
	"fmt"
	"unsafe"

	"golang.org/x/sys/cpu"
	"golang.org/x/sys/unix"
)

// enter jumps to a stub, with the state and the code to run in registers.
//
//go:noescape
func enter(stub *byte, state unsafe.Pointer, code *byte)

func allocate(size int) ([]byte, error) {
	if !cpu.X86.HasBMI1 || !cpu.X86.HasBMI2 {
		return nil, errors.New("the host's processor lacks BMI2")
	}
	code, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE|unix.PROT_EXEC, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		return nil, fmt.Errorf("the host refuses executable memory: %w", err)
	}
	PreferHugePages(code)
	return code, nil
}

func release(code []byte) { _ = unix.Munmap(code) }

// PreferHugePages asks the host to map memory in a way that spares its own TLB.
// Whether it does so affects only speed.
func PreferHugePages(memory []byte) {
	page := uintptr(unix.Getpagesize())
	if skip := -uintptr(unsafe.Pointer(unsafe.SliceData(memory))) % page; skip < uintptr(len(memory)) {
		_ = unix.Madvise(memory[skip:], unix.MADV_HUGEPAGE)
	}
}
