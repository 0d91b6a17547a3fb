package debug

import (
	"encoding/binary"

	"github.com/vax11/vax11/cpu/ipr"
	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/cpu/micro"
	"github.com/vax11/vax11/sbi"
)

// This file is what a debugger elsewhere needs, and the console does not.

// Write changes virtual memory, or changes nothing if some of it is not there.
func (d *Debugger) Write(va uint32, data []byte) bool {
	if len(d.Read(va, make([]byte, len(data)))) < len(data) {
		return false
	}
	addresses := make([]sbi.Addr, len(data)) // found first, in case it changes a page table
	for i := range data {
		t, _ := d.cpu.Translate(va + uint32(i))
		addresses[i] = t.PA
	}
	d.Disturb(AfterDeposit)
	for i, pa := range addresses {
		d.ram.Write(pa, data[i:i+1])
	}
	d.Symbols.Deposited(va, len(data))
	return true
}

// Handler is a kind of routine that the system control block leads to.
type Handler uint8

// The handlers that return to where they were entered from.
const (
	NoHandler Handler = iota
	Interrupt
	PageFault
	SystemCall
)

// vector returns the address of a handler.
func (d *Debugger) vector(v sbi.Vector) uint32 {
	base, _ := d.cpu.PeekIPR(ipr.SCBB)
	var entry [4]byte
	d.ram.Read(sbi.Addr(base+uint32(v))&sbi.AddrMask, entry[:])
	return binary.LittleEndian.Uint32(entry[:]) &^ 3
}

// Entered says what handler the processor is about to begin.
func (d *Debugger) Entered() Handler {
	const violation, invalid, firstInterrupt, end = 0x20, 0x24, 0x50, 0x200
	pc, psl := d.cpu.Reg(isa.PC), d.cpu.PSL()
	switch {
	case psl.Current() != isa.Kernel || pc == 0:
		return NoHandler
	case pc == d.vector(violation), pc == d.vector(invalid):
		return PageFault
	case pc == d.vector(micro.ChangeMode):
		return SystemCall
	}
	// An interrupt raises the priority above that in the PSL which it pushes.
	saved, _ := d.Long(d.cpu.Reg(isa.SP) + 4)
	for v := sbi.Vector(firstInterrupt); v < end && psl.IPL() > isa.PSL(saved).IPL(); v += 4 {
		if pc == d.vector(v) {
			return Interrupt
		}
	}
	return NoHandler
}
