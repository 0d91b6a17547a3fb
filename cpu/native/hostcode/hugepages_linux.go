package hostcode

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// PreferHugePages asks the host to map memory in a way that spares its own TLB.
// Whether it does so affects only speed.
func PreferHugePages(memory []byte) {
	page := uintptr(unix.Getpagesize())
	if skip := -uintptr(unsafe.Pointer(unsafe.SliceData(memory))) % page; skip < uintptr(len(memory)) {
		_ = unix.Madvise(memory[skip:], unix.MADV_HUGEPAGE)
	}
}
