package uba

import (
	"fmt"

	"github.com/vax11/vax11/sbi"
)

// Lanes says which bytes of a word a write changes.
type Lanes uint16

// The kinds of write.
const (
	LowByte   Lanes = 0x00FF
	HighByte  Lanes = 0xFF00
	WholeWord       = LowByte | HighByte
)

// Merge returns old with the written bytes of v.
func (l Lanes) Merge(old, v uint16) uint16 { return old&^uint16(l) | v&uint16(l) }

// Device is a board on the UNIBUS. Offsets are even and count from its first register.
type Device interface {
	Read(off Addr) uint16
	// Peek is Read with no side effect, for the console.
	Peek(off Addr) uint16
	// Write is given a whole word. In a write of one byte, the other byte is zero.
	Write(off Addr, v uint16, lanes Lanes)
	// Reset is the bus's INIT signal.
	Reset()
}

// SteadyDevice is a Device with registers that drivers poll in a loop: see sbi.SteadySpace.
type SteadyDevice interface{ Steady(off Addr) bool }

type slot struct {
	base   Addr
	device Device
}

// Attach makes d answer to size bytes of the I/O page from base.
func (a *Adaptor) Attach(base, size Addr, d Device) {
	a.devices = append(a.devices, d)
	s := &slot{base, d}
	for ua := base; ua < base+size; ua += 2 {
		if ua < IOPage || int(ua-IOPage)/2 >= len(a.slots) || a.slots[(ua-IOPage)/2] != nil {
			panic(fmt.Sprintf("uba: address %o is taken, or is not from 760000 to 777776", ua))
		}
		a.slots[(ua-IOPage)/2] = s
	}
}

// unibus is the UNIBUS as the processor sees it, which accepts bytes and aligned words. Where no
// device answers, the adaptor records a time-out and a read gives zero.
type unibus struct{ *Adaptor }

func validSize(off uint32, size sbi.Size) bool {
	return size == sbi.Byte || size == sbi.Word && off%2 == 0
}

func (u unibus) find(off uint32) (Device, Addr) {
	if ua := Addr(off); ua >= IOPage {
		if s := u.slots[(ua-IOPage)/2]; s != nil {
			return s.device, ua&^1 - s.base
		}
	}
	return nil, 0
}

func (u unibus) timeOut(off uint32) {
	if u.fail(statusNoSlave, statusToUnibus) {
		u.r.FailedAddr = off >> 2
	}
}

func (u unibus) Read(off uint32, size sbi.Size) (uint32, bool) {
	if !validSize(off, size) {
		return 0, false
	}
	d, reg := u.find(off)
	if d == nil {
		u.timeOut(off)
		return 0, true
	}
	return size.Part(uint32(d.Read(reg)), off%2), true
}

func (u unibus) Peek(off uint32, size sbi.Size) (uint32, bool) {
	if !validSize(off, size) {
		return 0, false
	}
	d, reg := u.find(off)
	if d == nil {
		return 0, true
	}
	return size.Part(uint32(d.Peek(reg)), off%2), true
}

func (u unibus) Steady(off uint32) bool {
	d, reg := u.find(off)
	s, ok := d.(SteadyDevice)
	return ok && s.Steady(reg)
}

func (u unibus) Write(off uint32, size sbi.Size, v uint32) bool {
	if !validSize(off, size) {
		return false
	}
	switch d, reg := u.find(off); {
	case d == nil:
		u.timeOut(off)
	case size == sbi.Word:
		d.Write(reg, uint16(v), WholeWord)
	case off%2 == 0:
		d.Write(reg, uint16(byte(v)), LowByte)
	default:
		d.Write(reg, uint16(v)<<8, HighByte)
	}
	return true
}
