package hostcode

import (
	"runtime"
	"unsafe"
)

// ThisHost is the System that the program is running on.
type ThisHost struct{}

// Strict implements System.
func (ThisHost) Strict() bool { return runtime.GOARCH == "arm64" }

// Flush implements System.
func (ThisHost) Flush(code []byte) { flush(unsafe.SliceData(code), len(code)) }
