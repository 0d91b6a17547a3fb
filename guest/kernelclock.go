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
	symbol, ok := kernel.Symbols.Lookup("_time")
	t, err := s.machine.CPU.Translate(symbol.Value)
	clock = kernelClock{s.machine.RAM, t.PA, 4, time.Second}
	if s.family.Microseconds {
		clock.size, clock.unit = 8, time.Microsecond
	}
	return clock, ok && err == nil && clock.get().UTC().Year() > 1970
}

func (k kernelClock) get() time.Time {
	var b [8]byte
	k.ram.Read(k.at, b[:k.size])
	return time.Unix(int64(binary.LittleEndian.Uint32(b[:])), 1000*int64(binary.LittleEndian.Uint32(b[4:])))
}

func (k kernelClock) set(t time.Time) {
	b := binary.LittleEndian.AppendUint32(nil, uint32(t.Unix()))
	k.ram.Write(k.at, binary.LittleEndian.AppendUint32(b, uint32(t.Nanosecond()/1000))[:k.size])
}
