package mba

import (
	"slices"

	"github.com/vax11/vax11/sbi"
)

// MaxTransfer is the most bytes that one command moves.
const MaxTransfer = 1 << 16

// Valid is the bit that makes a map register usable.
const Valid = 1 << 31

const (
	pageSize    = 512
	mapSize     = 256
	frameMask   = 1<<21 - 1
	addressMask = mapSize*pageSize - 1
)

// Remaining returns how many bytes the adaptor has been asked to move.
func (p Port) Remaining() int { return MaxTransfer - int(p.a.s.Count) }

// Accept takes up the transfer that has just been asked for.
func (p Port) Accept() { p.a.miss.Cancel() }

// Announce says when n bytes will flow, for the SBI's statistics and timing.
func (p Port) Announce(n int, start, end sbi.Cycle) {
	if n > 0 {
		p.a.bus.ReportDMA(sbi.DMA{TR: p.a.tr, Bytes: n, ToMemory: p.a.s.Function.Reads(), Start: start, Duration: end - start})
	}
}

// Finish ends the transfer, with an exception if the drive has an error to show.
func (p Port) Finish(exception bool) {
	if exception {
		p.a.finish(Exception)
	} else {
		p.a.finish(0)
	}
}

func (a *Adaptor) finish(bits uint32) {
	a.miss.Cancel()
	if (a.s.Status|bits)&aborts != 0 {
		bits |= Aborted
	}
	a.s.Status &^= Busy
	a.signal(bits | Complete)
}

// Buffer returns n bytes for a drive to use until it returns: enough for any
// transfer, in whole sectors. Only one drive transfers at a time, so they share it.
func (p Port) Buffer(n int) []byte { return p.a.scratch[:n] }

// Move carries out the transfer between memory and data, which is in the order
// in which it lies on the medium. It stops at the end of either, or at an error,
// and returns how many bytes it got through. A transfer has one Move.
func (p Port) Move(data []byte) int {
	a := p.a
	total := min(len(data), p.Remaining())
	done := 0
	for done < total && a.s.Status&aborts == 0 {
		pa, n := a.extent(total - done)
		at, step := done, 1
		if a.s.Function.Reverse() {
			at, step = len(data)-done-n, -1
		}
		if n > 0 {
			n = a.exchange(pa, data[at:at+n])
		}
		done += n
		a.s.Count += uint16(n)
		a.s.Address = (a.s.Address + uint32(step*n)) & addressMask
	}
	return done
}

// extent returns the next stretch of memory, of at most limit bytes. Going
// forward it takes in adjacent pages, so that the RAM's watchers hear of few.
func (a *Adaptor) extent(limit int) (pa sbi.Addr, n int) {
	page, offset := a.s.Address/pageSize, int(a.s.Address%pageSize)
	entry := a.s.Map[page]
	pa = sbi.Addr(entry&frameMask)*pageSize + sbi.Addr(offset)
	switch {
	case entry&Valid == 0:
		a.s.Status |= InvalidMap
		return 0, 0
	case !a.ram.Holds(pa, 1) && a.s.Function.Reads():
		a.s.Status |= WriteTimeout
		return 0, 0
	case !a.ram.Holds(pa, 1):
		a.s.Status |= ReadTimeout
		return 0, 0
	case a.s.Function.Reverse():
		n = min(limit, offset+1)
		return pa - sbi.Addr(n-1), n
	}
	n = pageSize - offset
	for i := uint32(1); n < limit && a.s.Map[(page+i)%mapSize] == entry+i; i++ {
		n += pageSize
	}
	return pa, min(n, limit, a.ram.Size()-int(pa))
}

// exchange reads, writes or checks memory that exists.
func (a *Adaptor) exchange(pa sbi.Addr, data []byte) int {
	switch {
	case a.s.Function.Reads():
		a.ram.Write(pa, data)
	case a.s.Function.Writes():
		a.ram.Read(pa, data)
	default:
		return a.check(a.ram.Bytes()[pa:][:len(data)], data)
	}
	return len(data)
}

// check returns how many bytes it compared, the first wrong one included.
func (a *Adaptor) check(memory, data []byte) int {
	if slices.Equal(memory, data) {
		return len(data)
	}
	n, i, step := 0, 0, 1
	if a.s.Function.Reverse() {
		i, step = len(data)-1, -1
	}
	for ; memory[i] == data[i]; i += step {
		n++
	}
	if (a.s.Address+uint32(n))%2 == 0 {
		a.s.Status |= CheckLower
	} else {
		a.s.Status |= CheckUpper
	}
	return n + 1
}
