package uba

import "github.com/vax11/vax11/sbi"

const (
	// NumMaps is the number of map registers: one for each page below the I/O page.
	NumMaps = 496
	// NumPaths counts the direct data path, 0, and the fifteen buffered ones.
	NumPaths = 16
	// BytesPerSecond is the most that all of the devices can move between them.
	BytesPerSecond = 1_500_000

	pageSize = 512
	quadword = 8
)

const (
	mapValid      = 1 << 31
	mapLongwords  = 1 << 26
	mapByteOffset = 1 << 25 // buffered paths only: the transfer starts a byte later
	mapPathShift  = 21
	mapFrame      = 1<<mapPathShift - 1
	mapWritable   = mapValid | mapLongwords | mapByteOffset | (NumPaths-1)<<mapPathShift | mapFrame

	pathNotEmpty   = 1 << 31 // writing it purges
	pathError      = 1 << 30
	pathWriting    = 1 << 29
	pathStateShift = 16
)

// Path is a buffered data path. It gathers a device's words into a quadword, so
// the tail of a transfer reaches memory only when the driver purges the path.
type Path struct {
	Data    [quadword]byte
	Held    uint8    // a bit for each byte of Data that has not been written to memory
	Target  sbi.Addr // where Data belongs in memory
	Last    Addr     // the latest address that used the path
	Writing bool
	Unread  bool // a read ended in the middle of a quadword
	Error   bool
}

func (p *Path) register() uint32 {
	v := uint32(p.Held)<<pathStateShift | uint32(p.Last&AddrMask>>2)
	if p.Held != 0 || p.Unread {
		v |= pathNotEmpty
	}
	if p.Error {
		v |= pathError
	}
	if p.Writing {
		v |= pathWriting
	}
	return v
}

func (a *Adaptor) writePath(p *Path, v uint32) {
	if v&pathError != 0 {
		p.Error = false
	}
	if v&pathNotEmpty != 0 {
		a.purge(p)
	}
}

// Purge empties a buffered data path into memory, for a controller that asks its driver to have that done.
func (a *Adaptor) Purge(path int) { a.purge(&a.r.Paths[path%NumPaths]) }

func (a *Adaptor) purge(p *Path) {
	for i := 0; p.Held != 0; i, p.Held = i+1, p.Held>>1 {
		if p.Held&1 != 0 {
			a.ram.Write(p.Target+sbi.Addr(i), p.Data[i:i+1])
		}
	}
	p.Unread = false
}

// span is the part of a transfer that one map register covers.
type span struct {
	pa   sbi.Addr
	n    int
	path *Path // nil for the direct path
}

// translate maps a transfer of n bytes from ua, as far as the end of its first page.
func (a *Adaptor) translate(ua Addr, n int) (span, bool) {
	page := int(ua & AddrMask / pageSize)
	if !a.mapEnabled(page) {
		return span{}, false
	}
	entry, offset := a.r.Map[page], int(ua%pageSize)
	var s span
	if path := entry >> mapPathShift % NumPaths; path != 0 {
		s.path = &a.r.Paths[path]
		if entry&mapByteOffset != 0 {
			offset++
		}
	}
	if offset == pageSize { // the offset has pushed this byte into the next page
		if page++; !a.mapEnabled(page) {
			return span{}, false
		}
		entry, offset = a.r.Map[page], 0
	}
	s.pa, s.n = sbi.Addr(entry&mapFrame)*pageSize+sbi.Addr(offset), min(n, pageSize-offset)
	switch {
	case entry&mapValid == 0:
		a.failTransfer(statusInvalidMap, page, s.path)
	case !a.ram.Holds(s.pa, s.n):
		a.failTransfer(statusCommandTimeout, page, s.path)
	default:
		return s, true
	}
	return span{}, false
}

// mapEnabled reports whether a page has a map register that is enabled. DMA to any other times out.
func (a *Adaptor) mapEnabled(page int) bool {
	return page < NumMaps && page >= int(a.r.Control>>controlDisableShift)*16
}

func (a *Adaptor) failTransfer(bit uint32, page int, p *Path) {
	if a.fail(bit, statusFromUnibus) {
		a.r.FailedMap = uint32(page)
	}
	if p != nil && bit == statusCommandTimeout {
		p.Error = true
	}
}

// Fetch reads memory by DMA. It returns how many bytes it got, which is fewer than len(p) if the
// device met a time-out.
func (a *Adaptor) Fetch(ua Addr, p []byte) int { return a.transfer(ua, p, (*Adaptor).fetch) }

// Store writes memory by DMA. Its result is like Fetch's.
func (a *Adaptor) Store(ua Addr, p []byte) int { return a.transfer(ua, p, (*Adaptor).store) }

func (a *Adaptor) transfer(ua Addr, p []byte, move func(*Adaptor, *Path, sbi.Addr, []byte)) int {
	done := 0
	for done < len(p) {
		s, ok := a.translate(ua+Addr(done), len(p)-done)
		if !ok {
			break
		}
		move(a, s.path, s.pa, p[done:done+s.n])
		done += s.n
		if s.path != nil {
			s.path.Last = ua + Addr(done-1)
		}
	}
	return done
}

func (a *Adaptor) fetch(p *Path, pa sbi.Addr, data []byte) {
	if p != nil {
		a.purge(p)
		p.Writing, p.Unread = false, (int(pa)+len(data))%quadword != 0
	}
	a.ram.Read(pa, data)
}

func (a *Adaptor) store(p *Path, pa sbi.Addr, data []byte) {
	if p == nil {
		a.ram.Write(pa, data)
		return
	}
	p.Writing, p.Unread = true, false
	last := (pa + sbi.Addr(len(data))) &^ (quadword - 1)
	if p.Target != last {
		a.purge(p)
	}
	if last > pa {
		a.ram.Write(pa, data[:last-pa])
		pa, data = last, data[last-pa:]
	}
	p.Target = last
	copy(p.Data[pa-last:], data)
	p.Held |= (1<<len(data) - 1) << (pa - last)
}

// Reserve books the bus for a transfer of n bytes, and returns when it will end. On an idle bus the
// device would take from start to end, but transfers that overlap share the bandwidth.
func (a *Adaptor) Reserve(n int, toMemory bool, start, end sbi.Cycle) sbi.Cycle {
	need := sbi.Cycle(n) * sbi.Second / BytesPerSecond
	a.r.BusyUntil = max(a.r.BusyUntil, a.Now()) + need
	end = max(end, start+need, a.r.BusyUntil)
	a.bus.ReportDMA(sbi.DMA{TR: a.tr, Bytes: n, ToMemory: toMemory, Start: start, Duration: end - start})
	return end
}
