package cpu

import (
	"encoding/binary"
	"unsafe"

	"github.com/vax11/vax11/cpu/bytestring"
	"github.com/vax11/vax11/cpu/mmu"
	"github.com/vax11/vax11/sbi"
)

// This file is how the string and decimal routines reach memory: a run at a time, where a run is as
// much of a string as lies in one page. In I/O space a run is a single reference.

// readRun returns the first run of the n bytes at va, which the caller must not change.
func (c *CPU) readRun(va, n uint32) []byte {
	if run := c.span(va, n, false); run != nil {
		return run
	}
	n = busWidth(sbi.Addr(va), n)
	return binary.LittleEndian.AppendUint64(nil, c.read(va, n))[:n]
}

// writeRun stores the first run of data at va, and returns its length.
func (c *CPU) writeRun(va uint32, data []byte) uint32 {
	if run := c.span(va, uint32(len(data)), true); run != nil {
		return uint32(copy(run, data))
	}
	var quad [8]byte
	n := busWidth(sbi.Addr(va), uint32(copy(quad[:], data)))
	c.write(va, n, binary.LittleEndian.Uint64(quad[:]))
	return n
}

// peekRun is readRun for a search, which says with consume how much of the run it needed. Only that
// much takes time or meets a watchpoint.
func (c *CPU) peekRun(va, n uint32) []byte {
	n = mmu.InPage(va, n)
	if p, ok := c.view().Read.Find(va, n); ok {
		return unsafe.Slice((*byte)(p), n)
	}
	if pa := c.mustLocate(va, n, false).pa[0]; c.ram.Holds(pa, int(n)) {
		return c.ram.Bytes()[pa:][:n]
	}
	return c.readRun(va, 1)
}

// consume accounts for a search that passed some bytes of a run and looked at the next, if any.
func (c *CPU) consume(va uint32, run []byte, passed uint32) {
	n := min(passed+1, uint32(len(run)))
	c.observeRun(va, n, false)
	c.checkWatch(va, n, false)
}

// readBytes fills b from va.
func (c *CPU) readBytes(va uint32, b []byte) []byte {
	for done := 0; done < len(b); {
		done += copy(b[done:], c.readRun(va+uint32(done), uint32(len(b)-done)))
	}
	return b
}

// writeBytes stores up to a page of data at va: all of it, or none.
func (c *CPU) writeBytes(va uint32, data []byte) {
	n := uint32(len(data))
	if mmu.InPage(va, n) < n {
		c.probe(va, n, true)
	}
	for done := uint32(0); done < n; {
		done += c.writeRun(va+done, data[done:])
	}
}

// directView returns the pages that a routine may use without read and write. While time is
// modelled there are none, since every reference must be timed.
func (c *CPU) directView() *mmu.View {
	if c.timed() {
		return &c.s.TLB.Empty
	}
	return c.view()
}

func (c *CPU) readByte(va uint32) byte { return byte(c.read(va, 1)) }

// A byteTest holds of a byte if its masked bits equal want or, when inverted, if they do not.
type byteTest struct {
	mask, want byte
	inverted   bool
}

var noByte = byteTest{mask: 0, want: 1}

// translateUntil looks up each byte of a run in a table, until the entry passes a test. It returns
// how many did not, and puts their entries in out unless that is nil.
func (c *CPU) translateUntil(table uint32, run, out []byte, stop byteTest) uint32 {
	pages := &c.directView().Read
	for i, b := range run {
		if p, ok := pages.Find(table+uint32(b), 1); ok {
			b = *(*byte)(p)
		} else {
			b = c.readByte(table + uint32(b))
		}
		if (b&stop.mask == stop.want) != stop.inverted {
			return uint32(i)
		}
		if out != nil {
			out[i] = b
		}
	}
	return uint32(len(run))
}

// fillRun stores copies of a byte in the first run of the n bytes at va, and returns its length.
func (c *CPU) fillRun(va, n uint32, fill byte) uint32 {
	run := c.span(va, n, true)
	if run == nil {
		return c.writeRun(va, []byte{fill, fill, fill, fill}[:min(n, 4)])
	}
	bytestring.Fill(run, fill)
	return uint32(len(run))
}

// beforeInPage returns how many of the n bytes that end at va lie in the same page as the last.
func beforeInPage(va, n uint32) uint32 { return min(n, (va-1)&mmu.OffsetMask+1) }
