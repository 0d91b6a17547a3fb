//go:build amd64 || arm64 || wasm

package portable

import "unsafe"

// These hosts have the VAX's order of bytes, and need no alignment.

//go:nocheckptr
func get16(p unsafe.Pointer) uint16 { return *(*uint16)(p) }

//go:nocheckptr
func get32(p unsafe.Pointer) uint32 { return *(*uint32)(p) }

//go:nocheckptr
func put16(p unsafe.Pointer, v uint16) { *(*uint16)(p) = v }

//go:nocheckptr
func put32(p unsafe.Pointer, v uint32) { *(*uint32)(p) = v }
