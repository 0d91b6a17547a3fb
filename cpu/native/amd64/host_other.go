//go:build !(linux && amd64)

package amd64

import (
	"errors"
	"unsafe"
)

func allocate(int) ([]byte, error) { return nil, errors.New("the native engine needs Linux on amd64") }

func release([]byte) {}

func enter(*byte, unsafe.Pointer, *byte) {}

// PreferHugePages does nothing on this host.
func PreferHugePages([]byte) {}
