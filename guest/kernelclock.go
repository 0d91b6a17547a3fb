package guest

import (
	"encoding/binary"
	"time"

	"github.com/vax11/vax11/mem"
	"github.com/vax11/vax11/sbi"
)

// kernelClock is the variable in which a UNIX kernel keeps the date: seconds
// since 1970 and, from 4.2BSD on, microseconds after them.
type kernelClock struct {
	ram  *mem.RAM
	at   sbi.Addr
	size int
	unit time.Duration
	// base, unless it is 0, is the date of the boot. Later kernels add a counter to it at each tick to get the variable.
	base sbi.Addr
}

// kernelClock finds it, if a kernel with symbols is running and has learnt the date.
func (s *System) kernelClock() (clock kernelClock, ok bool) {
	if !s.family.IsUNIX() {
		return clock, false
	}
	kernel, ok := s.machine.Console.Debugger().Symbols.Kernel()
	if !ok {
		return clock, false
	}
	find := func(names ...string) (sbi.Addr, bool) {
		for _, name := range names {
			if symbol, ok := kernel.Symbols.Lookup(name); ok {
				t, err := s.machine.CPU.Translate(symbol.Value)
				return t.PA, err == nil
			}
		}
		return 0, false
	}
	clock = kernelClock{ram: s.machine.RAM, size: 4, unit: time.Second}
	if clock.base, ok = find("timebasebin", "boottimebin"); ok { // NetBSD's name, and OpenBSD's
		clock.at, ok = find("time_second")
	} else if clock.at, ok = find("_time"); s.family.Microseconds {
		clock.size, clock.unit = 8, time.Microsecond
	}
	return clock, ok && clock.get().UTC().Year() > 1970
}

func (k kernelClock) get() time.Time {
	var b [8]byte
	k.ram.Read(k.at, b[:k.size])
	return time.Unix(int64(binary.LittleEndian.Uint32(b[:])), 1000*int64(binary.LittleEndian.Uint32(b[4:])))
}

func (k kernelClock) set(t time.Time) {
	if k.base != 0 {
		base := kernelClock{ram: k.ram, at: k.base, size: 4}
		base.set(base.get().Add(t.Truncate(time.Second).Sub(k.get())))
	}
	// A watchpoint stops at every write, so the seconds are left alone while they are right.
	seconds := kernelClock{ram: k.ram, at: k.at, size: 4}
	if seconds.get().Unix() != t.Unix() {
		k.ram.Write(k.at, binary.LittleEndian.AppendUint32(nil, uint32(t.Unix())))
	}
	if k.size > 4 {
		k.ram.Write(k.at+4, binary.LittleEndian.AppendUint32(nil, uint32(t.Nanosecond()/1000)))
	}
}
