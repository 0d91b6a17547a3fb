package amd64

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

func executable(size int) ([]byte, error) {
	return unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE|unix.PROT_EXEC, unix.MAP_PRIVATE|unix.MAP_ANON)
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
