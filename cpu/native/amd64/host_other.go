//go:build !((linux || windows) && amd64)

package amd64

import (
	"errors"
	"unsafe"
)

func allocate(int) ([]byte, error) {
	return nil, errors.New("the native engine needs Linux or Windows on amd64")
}

func release([]byte) {}

func enter(*byte, unsafe.Pointer, *byte) {}

// PreferHugePages does nothing on this host.
func PreferHugePages([]byte) {}
