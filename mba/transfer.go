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

// Accept tells the adaptor that the drive has started the transfer, so that it is not missed.
func (p Port) Accept() { p.a.miss.Cancel() }

// ReportDMA says when n bytes will be transferred, for the SBI's statistics and timing.
func (p Port) ReportDMA(n int, start, end sbi.Cycle) {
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
	if (a.s.Status|bits)&abortCauses != 0 {
		bits |= Aborted
	}
	a.s.Status &^= Busy
	a.signal(bits | Complete)
}

// Buffer lends the drive n bytes of scratch space, which may be as much as the largest transfer
// rounded up to whole sectors. Only one drive transfers at a time, so they all share it.
func (p Port) Buffer(n int) []byte { return p.a.scratch[:n] }

// Move carries out the transfer between memory and data, whose bytes are in the order that they
// have on the medium. It stops at the end of data or of the byte count, or at an error, and returns
// how many bytes it moved. A drive calls it once for each transfer.
func (p Port) Move(data []byte) int {
	a := p.a
	total := min(len(data), p.Remaining())
	done := 0
	for done < total && a.s.Status&abortCauses == 0 {
		pa, n := a.extent(total - done)
		at, step := done, 1
		if a.s.Function.Reverse() {
			at, step = len(data)-done-n, -1
		}
		if n > 0 {
			n = a.moveExtent(pa, data[at:at+n])
		}
		done += n
		a.s.Count += uint16(n)
		a.s.Address = (a.s.Address + uint32(step*n)) & addressMask
	}
	return done
}

// extent returns the next contiguous range of memory, of at most limit bytes. A forward transfer
// merges adjacent pages, so that the RAM's watchers are called less often.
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

// moveExtent reads, writes or compares one range of memory, which must exist.
func (a *Adaptor) moveExtent(pa sbi.Addr, data []byte) int {
	switch {
	case a.s.Function.Reads():
		a.ram.Write(pa, data)
	case a.s.Function.Writes():
		a.ram.Read(pa, data)
	default:
		return a.compare(a.ram.Bytes()[pa:][:len(data)], data)
	}
	return len(data)
}

// compare does a write-check. It returns how many bytes it compared, including the first that
// differs.
func (a *Adaptor) compare(memory, data []byte) int {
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
