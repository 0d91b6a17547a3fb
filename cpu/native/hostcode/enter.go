//go:build amd64 || arm64

package hostcode

import "unsafe"

// enter jumps to an entrance, with the state and the code to run in registers.
//
//go:noescape
func enter(entrance, state, code unsafe.Pointer)

// flush makes the processor see code that has just been written.
//
//go:noescape
func flush(code *byte, size int)
