package mba

import (
	"fmt"

	"github.com/vax11/vax11/sbi"
)

// Units is how many drives a MASSBUS holds.
const Units = 8

// Reg is the number of a drive's register.
type Reg uint8

// The registers that all drives have.
const (
	CS1 Reg = iota // control: a Function and Go
	DS             // drive status
	ER1            // errors
	MR             // maintenance
	AS             // attention summary: a bit for each drive, which we keep in the adaptor
	_
	DT // drive type
	_
	SN // serial number
)

// Function is a command: the function bits of CS1, without Go.
type Function uint16

// The commands that all drives have.
const (
	NoOperation       Function = 0o00
	Unload            Function = 0o02
	DriveClear        Function = 0o10
	ReadInPreset      Function = 0o20
	WriteCheck        Function = 0o50
	WriteCheckReverse Function = 0o56
	WriteData         Function = 0o60
	ReadData          Function = 0o70
	ReadReverse       Function = 0o76
)

// FunctionOf returns the command in a value of CS1.
func FunctionOf(cs1 uint16) Function { return Function(cs1 & 0o76) }

// Control returns CS1 of a drive whose last command was f.
func (f Function) Control(busy bool) uint16 {
	if busy {
		return Available | uint16(f) | Go
	}
	return Available | uint16(f)
}

// Transfers reports whether f moves data, and so occupies the adaptor.
func (f Function) Transfers() bool { return f >= WriteCheck }

// Writes reports whether f moves data from memory to the medium.
func (f Function) Writes() bool { return f&0o70 == WriteData }

// Reads reports whether f moves data from the medium to memory.
func (f Function) Reads() bool { return f&0o70 == ReadData }

// Reverse reports whether f goes through memory from high addresses to low.
func (f Function) Reverse() bool { return f == ReadReverse || f == WriteCheckReverse }

// Bits of CS1, DS and ER1 that mean the same in all drives.
const (
	Go        = 1 << 0
	Available = 1 << 11

	Attention   = 1 << 15
	Error       = 1 << 14
	Positioning = 1 << 13
	Online      = 1 << 12
	WriteLocked = 1 << 11
	Present     = 1 << 8
	Ready       = 1 << 7

	Unsafe          = 1 << 14
	Incomplete      = 1 << 13
	ModifyRefused   = 1 << 2
	IllegalRegister = 1 << 1
	IllegalFunction = 1 << 0
)

// CommandTime is the minimum duration of any command that does not finish at once. Some drivers
// would be re-entered by their own interrupt if one ended sooner.
const CommandTime = 100 * sbi.Microsecond

// Drive is a disk drive or a tape formatter, as the adaptor sees it.
type Drive interface {
	// Register returns a register, with no side effect, or false if there is none.
	Register(r Reg) (uint16, bool)
	// SetRegister writes a register that exists. If that starts a transfer, the
	// drive calls Port.Accept at once and Port.Finish later.
	SetRegister(r Reg, v uint16)
	// Fault sets bits of ER1.
	Fault(errors uint16)
	// Stop abandons the command in progress, without calling Port.Finish.
	Stop()
	// Clear is the MASSBUS's INIT signal, which follows Stop.
	Clear()
}

// Port is a drive's connection to its adaptor.
type Port struct {
	a    *Adaptor
	unit int
}

// Connect plugs d in as a unit from 0 to 7.
func (a *Adaptor) Connect(unit int, d Drive) Port {
	a.drives[unit] = d
	return Port{a, unit}
}

// Unit returns the drive's number.
func (p Port) Unit() int { return p.unit }

// Now returns the time.
func (p Port) Now() sbi.Cycle { return p.a.bus.Clock.Now() }

// NewEvent returns an event whose name need only be unique within the drive.
func (p Port) NewEvent(name string, fire func()) *sbi.Event {
	return p.a.bus.Clock.NewEvent(fmt.Sprintf("%s drive %d %s", p.a, p.unit, name), fire)
}

// Status returns the bits of DS that are computed in the same way for every drive.
func (p Port) Status(busy, failed bool) uint16 {
	ds := uint16(Present)
	if p.a.s.Attention>>p.unit&1 != 0 {
		ds |= Attention
	}
	if failed {
		ds |= Error
	}
	if !busy {
		ds |= Ready
	}
	return ds
}

// RaiseAttention sets the drive's attention bit, which interrupts the driver.
func (p Port) RaiseAttention() {
	p.a.s.Attention |= 1 << p.unit
	p.a.signal(0)
}

// ClearAttention clears the drive's attention bit.
func (p Port) ClearAttention() {
	p.a.s.Attention &^= 1 << p.unit
	p.a.updateInterrupt()
}
