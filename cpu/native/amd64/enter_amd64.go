//go:build linux || windows

package amd64

import (
	"errors"
	"fmt"
	"unsafe"

	"golang.org/x/sys/cpu"
)

// enter jumps to a stub, with the state and the code to run in registers.
//
//go:noescape
func enter(stub *byte, state unsafe.Pointer, code *byte)

func allocate(size int) ([]byte, error) {
	if !cpu.X86.HasBMI1 || !cpu.X86.HasBMI2 {
		return nil, errors.New("the host's processor lacks BMI2")
	}
	code, err := executable(size)
	if err != nil {
		return nil, fmt.Errorf("the host refuses executable memory: %w", err)
	}
	return code, nil
}
