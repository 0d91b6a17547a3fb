// Package sbi is the Synchronous Backplane Interconnect: the nexus slots and
// I/O space, the interrupt lines, and the event clock that all parts share.
package sbi

import "github.com/vax11/vax11/cpu/ipr"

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

// Part extracts from a register the bytes that a read of this size at offset off would see.
func (s Size) Part(longword, off uint32) uint32 { return longword >> (off % 4 * 8) & (1<<(8*s) - 1) }

// TR is a nexus's transfer request level, which is also its slot number.
type TR uint8

// Base returns where the slot's registers begin.
func (tr TR) Base() Addr { return IOBase + Addr(tr)*NexusSize }

// Vector returns the slot's interrupt vector for a level from 14 to 17.
func (tr TR) Vector(level IPL) Vector { return 0x100 + Vector(level-0x14)*0x40 + Vector(tr)*4 }

// Space is a range of I/O space. Offsets count from its base, and a byte or a word is in the low
// bits of its value. A false result means that the reference was refused.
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
	iprs     [ipr.Count]Registers
	lines    [32][]*Line
	requests uint32

	control  control
	resets   []func()
	watchers []func(DMA)
}

// New returns an SBI with nothing on it but its own registers.
func New() *Bus {
	b := &Bus{}
	b.control.attach(b)
	return b
}

// Attach makes space answer to size bytes of I/O space from base.
func (b *Bus) Attach(base Addr, size uint32, space Space) {
	b.windows = append(b.windows, window{base, size, space})
}

// Cover is Attach for addresses that something else answers to already. It takes their place.
func (b *Bus) Cover(base Addr, size uint32, space Space) {
	b.windows = append([]window{{base, size, space}}, b.windows...)
}

func (b *Bus) find(pa Addr) (Space, uint32) {
	for _, w := range b.windows {
		if off := uint32(pa - w.base); off < w.size {
			return w.space, off
		}
	}
	return nil, 0
}

// Read is ReadFor a physical reference.
func (b *Bus) Read(pa Addr, size Size) (uint32, bool) { return b.ReadFor(Physical, pa, size) }

// Write is WriteFor a physical reference.
func (b *Bus) Write(pa Addr, size Size, v uint32) { b.WriteFor(Physical, pa, size, v) }

// ReadFor is a processor read of anything but RAM. When it fails, SBIER and SBITA
// say why and where, and the processor takes a machine check.
func (b *Bus) ReadFor(origin Origin, pa Addr, size Size) (uint32, bool) {
	space, off := b.find(pa)
	if space != nil {
		if v, ok := space.Read(off, size); ok {
			return v, true
		}
	}
	b.control.fail(origin, pa, space != nil)
	return 0, false
}

// WriteFor is a processor write to anything but RAM. Writes are buffered, so a
// failure is reported later, by an interrupt.
func (b *Bus) WriteFor(origin Origin, pa Addr, size Size, v uint32) {
	space, off := b.find(pa)
	if space == nil || !space.Write(off, size, v) {
		b.control.fail(origin, pa, space != nil)
		b.control.writeTimeout.Set(true)
	}
}

// Peek is Read with no side effect.
func (b *Bus) Peek(pa Addr, size Size) (uint32, bool) {
	if space, off := b.find(pa); space != nil {
		return space.Peek(off, size)
	}
	return 0, false
}

// SteadySpace is a Space with registers that drivers poll in a loop. The processor can skip such a
// loop if it knows that nothing will change before the next event.
type SteadySpace interface {
	// Steady reports whether reading off again and again changes nothing, and
	// gives the same value until the next event or write.
	Steady(off uint32) bool
}

// Steady reports whether a loop that polls pa may be skipped to the next event.
func (b *Bus) Steady(pa Addr) bool {
	space, off := b.find(pa)
	s, ok := space.(SteadySpace)
	return ok && s.Steady(off)
}

// OnUnjam adds a nexus's reset to those that Unjam calls.
func (b *Bus) OnUnjam(reset func()) { b.resets = append(b.resets, reset) }

// Unjam is the console's UNJAM command. It resets every nexus (a controller or adaptor on the SBI)
// and the SBI's own registers.
func (b *Bus) Unjam() {
	b.control.reset()
	for _, reset := range b.resets {
		reset()
	}
}

// DMA describes a transfer, during which an adaptor moves data at an even rate.
type DMA struct {
	TR       TR
	Bytes    int
	ToMemory bool
	// Start may be in the future, after a seek, but is never in the past.
	Start, Duration Cycle
}

// WatchDMA arranges for f to be told of every transfer.
func (b *Bus) WatchDMA(f func(DMA)) { b.watchers = append(b.watchers, f) }

// ReportDMA tells the watchers of a transfer. An adaptor calls it as soon as the transfer is
// scheduled.
func (b *Bus) ReportDMA(d DMA) {
	for _, f := range b.watchers {
		f(d)
	}
}
