//go:build !(amd64 || arm64 || wasm)

package portable

import (
	"encoding/binary"
	"unsafe"
)

func get16(p unsafe.Pointer) uint16    { return binary.LittleEndian.Uint16((*[2]byte)(p)[:]) }
func get32(p unsafe.Pointer) uint32    { return binary.LittleEndian.Uint32((*[4]byte)(p)[:]) }
func put16(p unsafe.Pointer, v uint16) { binary.LittleEndian.PutUint16((*[2]byte)(p)[:], v) }
func put32(p unsafe.Pointer, v uint32) { binary.LittleEndian.PutUint32((*[4]byte)(p)[:], v) }
