//go:build !amd64 && !arm64

package hostcode

import "unsafe"

// No code is generated for this processor, so these are never called.

func enter(*byte, unsafe.Pointer, *byte) {}
func flush(*byte, int)                   {}
