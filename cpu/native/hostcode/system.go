package hostcode

import (
	"os"
	"runtime"
	"unsafe"
)

// ThisHost is the System that the program is running on.
type ThisHost struct{}

// PageSize implements System.
func (ThisHost) PageSize() int { return os.Getpagesize() }

// Strict implements System.
func (ThisHost) Strict() bool { return runtime.GOARCH == "arm64" }

// Flush implements System.
func (ThisHost) Flush(code []byte) { flush(unsafe.SliceData(code), len(code)) }
