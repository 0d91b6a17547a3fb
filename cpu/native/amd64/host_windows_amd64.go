package amd64

import (
	"unsafe"

	"golang.org/x/sys/windows"
)

func executable(size int) ([]byte, error) {
	at, err := windows.VirtualAlloc(0, uintptr(size), windows.MEM_COMMIT|windows.MEM_RESERVE, windows.PAGE_EXECUTE_READWRITE)
	if err != nil {
		return nil, err
	}
	return unsafe.Slice((*byte)(unsafe.Add(nil, at)), size), nil
}

func release(code []byte) {
	_ = windows.VirtualFree(uintptr(unsafe.Pointer(&code[0])), 0, windows.MEM_RELEASE)
}

// PreferHugePages does nothing, since Windows gives them only to a privileged program.
func PreferHugePages([]byte) {}
