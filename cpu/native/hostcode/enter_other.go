//go:build !amd64 && !arm64

package hostcode

import "unsafe"

// No code is generated for this processor, so these are never called.

func enter(_, _, _ unsafe.Pointer) {}
func flush(*byte, int)             {}
