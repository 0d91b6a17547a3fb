package machine

import (
	"encoding/binary"
	"time"

	"github.com/vax11/vax11/internal/guestdate"
	"github.com/vax11/vax11/mem"
	"github.com/vax11/vax11/sbi"
)

// kernelClock is the variable in which a UNIX kernel keeps the date: seconds
// since 1970 and, from 4.2BSD on, microseconds after them.
type kernelClock struct {
	ram  *mem.RAM
	at   sbi.Addr
	size int
}

// kernelClock finds it, if a kernel with symbols is running and has learnt the date.
func (m *machine) kernelClock() (clock kernelClock, ok bool) {
	if !m.guest.IsUNIX() {
		return clock, false
	}
	va, ok := m.console.KernelSymbol("_time")
	if !ok {
		return clock, false
	}
	t, err := m.cpu.Translate(va)
	clock = kernelClock{m.ram, t.PA, 4}
	if m.guest.CountsMicroseconds() {
		clock.size = 8
	}
	return clock, err == nil && guestdate.FitsUNIX(clock.get())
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
