// Package cexpr evaluates C expressions in a stopped program, and writes their
// values. It only reads: there are no assignments and no calls.
package cexpr

import (
	"encoding/binary"
	"fmt"
	"math/big"

	"github.com/vax11/vax11/cpu/float"
	"github.com/vax11/vax11/formats/debuginfo"
)

// Program is what an expression can see.
type Program interface {
	// Lookup returns a variable, a function, an enumerator or a register such as "$r0".
	Lookup(name string) (Value, error)
	// Type returns a type such as "struct proc" or "caddr_t", or nil if there is none or a variable hides it.
	Type(name string) *debuginfo.Type
	// RecordWith returns the only structure that has a member, or nil.
	RecordWith(member string) *debuginfo.Type
	// Read fills p from memory, and returns the part that it could.
	Read(addr uint32, p []byte) []byte
	// Label names an address, or returns "".
	Label(addr uint32) string
}

// The types of constants and results.
var (
	Int      = &debuginfo.Type{Kind: debuginfo.Signed, Size: 4, Name: "int"}
	unsigned = &debuginfo.Type{Kind: debuginfo.Unsigned, Size: 4, Name: "unsigned int"}
	char     = &debuginfo.Type{Kind: debuginfo.Signed, Size: 1, Name: "char"}
	longLong = &debuginfo.Type{Kind: debuginfo.Signed, Size: 8, Name: "long long"}
	double   = &debuginfo.Type{Kind: debuginfo.Float, Size: 8, Name: "double"}
)

// A Value is an object in memory, which is not read until it is needed, or else some bytes.
type Value struct {
	Type     *debuginfo.Type
	InMemory bool
	Address  uint32

	data        []byte
	real        *big.Float // in place of data, for the result of floating arithmetic
	shift, bits uint32     // of a bit field
}

// At returns the object at an address.
func At(t *debuginfo.Type, addr uint32) Value { return Value{Type: t, InMemory: true, Address: addr} }

// Of returns a value that is not in memory, such as a register's.
func Of(t *debuginfo.Type, data []byte) Value { return Value{Type: t, data: data} }

// Integer returns n as an integer, an enum or a pointer.
func Integer(t *debuginfo.Type, n int64) Value {
	return Of(t, binary.LittleEndian.AppendUint64(nil, uint64(n)))
}

func (v Value) kind() debuginfo.Kind { return v.Type.Underlying().Kind }

func (v Value) isInteger() bool {
	k := v.kind()
	return k == debuginfo.Signed || k == debuginfo.Unsigned || k == debuginfo.Enum
}

// part returns the value that lies some bytes into v.
func (v Value) part(t *debuginfo.Type, offset uint32) Value {
	if v.InMemory {
		return At(t, v.Address+offset)
	}
	return Of(t, v.data[min(uint64(offset), uint64(len(v.data))):])
}

func (v Value) member(m debuginfo.Member) Value {
	part := v.part(m.Type, m.Offset/8)
	if part.isInteger() && m.Bits > 0 && m.Bits <= 64 && (m.Bits != 8*m.Type.Bytes() || m.Offset%8 != 0) {
		part.shift, part.bits = m.Offset%8, m.Bits
	}
	return part
}

// load returns a scalar's bytes, padded with zeros.
func (v Value) load(p Program, size uint32) (b [16]byte, err error) {
	switch {
	case size == 0 || size > uint32(len(b)):
		err = fmt.Errorf("a value of type %s cannot be read", v.Type)
	case v.InMemory && len(p.Read(v.Address, b[:size])) < int(size):
		err = fmt.Errorf("there is no memory at virtual address %08X", v.Address)
	case !v.InMemory && copy(b[:size], v.data) < int(size):
		err = fmt.Errorf("a value of type %s does not fit where it is kept", v.Type)
	}
	return b, err
}

// Int returns an integer's, an enum's or a pointer's value. An array or a function gives its address.
func (v Value) Int(p Program) (int64, error) {
	t := v.Type.Underlying()
	if (t.Kind == debuginfo.Array || t.Kind == debuginfo.Func) && v.InMemory {
		return int64(v.Address), nil
	} else if !v.isInteger() && t.Kind != debuginfo.Pointer {
		return 0, fmt.Errorf("a value of type %s is not an integer or a pointer", v.Type)
	}
	bits, signed := 8*min(t.Size, 8), t.Kind == debuginfo.Signed
	if v.bits > 0 {
		bits = v.bits
	}
	for _, e := range t.Values {
		signed = signed || e.Value < 0
	}
	b, err := v.load(p, (v.shift+bits+7)/8)
	n := (binary.LittleEndian.Uint64(b[:])>>v.shift | uint64(b[8])<<(64-v.shift)) << (64 - bits)
	if signed {
		return int64(n) >> (64 - bits), err
	}
	return int64(n >> (64 - bits)), err
}

// float returns any number's value. The compilers use F_floating and D_floating.
func (v Value) float(p Program) (*big.Float, error) {
	t := v.Type.Underlying()
	if v.real != nil {
		return v.real, nil
	} else if t.Kind != debuginfo.Float {
		n, err := v.Int(p)
		return new(big.Float).SetInt64(n), err
	}
	format, ok := map[uint32]float.Format{4: float.F, 8: float.D, 16: float.H}[t.Size]
	b, err := v.load(p, t.Size)
	if err != nil || !ok {
		return nil, firstError(err, "there is no floating format of %d bytes", t.Size)
	}
	f, status := format.Float(float.Datum{Lo: binary.LittleEndian.Uint64(b[:]), Hi: binary.LittleEndian.Uint64(b[8:])})
	if status != float.OK {
		return nil, fmt.Errorf("reserved operand 0x%x", binary.LittleEndian.Uint32(b[:]))
	}
	return f, nil
}

func firstError(err error, format string, args ...any) error {
	if err != nil {
		return err
	}
	return fmt.Errorf(format, args...)
}
