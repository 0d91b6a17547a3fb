package hostcode

import (
	"unsafe"

	"golang.org/x/sys/windows"
)

var protections = [...]uint32{Write: windows.PAGE_READWRITE, Execute: windows.PAGE_EXECUTE_READ, Write | Execute: windows.PAGE_EXECUTE_READWRITE}

// PageSize implements System.
func (ThisHost) PageSize() int { return windows.Getpagesize() }

// Map implements System.
func (ThisHost) Map(size int, access Access) ([]byte, error) {
	at, err := windows.VirtualAlloc(0, uintptr(size), windows.MEM_COMMIT|windows.MEM_RESERVE, protections[access])
	if err != nil {
		return nil, err
	}
	return unsafe.Slice((*byte)(unsafe.Add(nil, at)), size), nil
}

// Unmap implements System.
func (ThisHost) Unmap(memory []byte) {
	_ = windows.VirtualFree(uintptr(unsafe.Pointer(&memory[0])), 0, windows.MEM_RELEASE)
}

// Protect implements System.
func (ThisHost) Protect(pages []byte, access Access) error {
	var old uint32
	return windows.VirtualProtect(uintptr(unsafe.Pointer(&pages[0])), uintptr(len(pages)), protections[access], &old)
}
