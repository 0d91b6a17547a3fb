// Package sbi is the Synchronous Backplane Interconnect: the nexus slots and
// I/O space, the interrupt lines, and the event clock that all parts share.
package sbi

// Addr is a physical address: 30 bits, of which the upper half is I/O space.
type Addr uint32

// The physical address space.
const (
	AddrMask Addr = 1<<30 - 1
	IOBase   Addr = 1 << 29

	// NexusSize is the register space of one slot.
	NexusSize = 0x2000
)

// Size is the width of a reference in bytes: 1, 2 or 4.
type Size uint8

// The widths of a reference.
const (
	Byte Size = 1
	Word Size = 2
	Long Size = 4
)

// TR is a nexus's transfer request level, which is also its slot number.
type TR uint8

// Base returns where the slot's registers begin.
func (tr TR) Base() Addr { return IOBase + Addr(tr)*NexusSize }

// Vector returns the slot's interrupt vector for a level from 14 to 17.
func (tr TR) Vector(level IPL) Vector { return 0x100 + Vector(level-0x14)*0x40 + Vector(tr)*4 }

// Space is a range of I/O space. Offsets count from its base and values are
// right-justified. A false result means that the reference was refused.
type Space interface {
	Read(off uint32, size Size) (uint32, bool)
	Write(off uint32, size Size, v uint32) bool
	// Peek is Read with no side effect, for the console.
	Peek(off uint32, size Size) (uint32, bool)
}

type window struct {
	base  Addr
	size  uint32
	space Space
}

// Bus is the SBI.
type Bus struct {
	Clock Clock

	windows  []window
	iprs     [NumIPRs]Registers
	lines    [32][]*Line
	requests uint32
}

// New returns an SBI with nothing on it.
func New() *Bus { return &Bus{} }

// Attach makes space answer to size bytes of I/O space from base.
func (b *Bus) Attach(base Addr, size uint32, space Space) {
	b.windows = append(b.windows, window{base, size, space})
}

func (b *Bus) find(pa Addr) (Space, uint32) {
	for _, w := range b.windows {
		if off := uint32(pa - w.base); off < w.size {
			return w.space, off
		}
	}
	return nil, 0
}

// Read is a processor read of anything but RAM. When it fails the processor
// takes a machine check.
func (b *Bus) Read(pa Addr, size Size) (uint32, bool) {
	if space, off := b.find(pa); space != nil {
		return space.Read(off, size)
	}
	return 0, false
}

// Write is a processor write to anything but RAM. Writes are buffered, so a
// failure is reported later, by an interrupt.
func (b *Bus) Write(pa Addr, size Size, v uint32) {
	if space, off := b.find(pa); space != nil {
		space.Write(off, size, v)
	}
}

// Peek is Read with no side effect.
func (b *Bus) Peek(pa Addr, size Size) (uint32, bool) {
	if space, off := b.find(pa); space != nil {
		return space.Peek(off, size)
	}
	return 0, false
}
