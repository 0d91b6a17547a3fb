package rp

// This file has what a pack holds besides its data: sector headers, and injected errors (flaws).

import (
	"encoding/binary"

	"github.com/vax11/vax11/devices/drive"
)

// Header is what precedes a sector's data: a word with the cylinder and flags,
// one with the track and sector and, on an RP, two that are the user's.
type Header [8]byte

// goodSector is the two flags that an RM's header has unless the sector is bad.
const goodSector = 3 << 14

func (d *Drive) headerSize() int {
	if d.kind.Controller == drive.RM {
		return 4
	}
	return 8
}

func (d *Drive) standardHeader(block int64) (h Header) {
	first, second := d.locate(block)
	first |= format16
	if d.kind.Controller == drive.RM {
		first |= goodSector
	}
	binary.LittleEndian.PutUint32(h[:], uint32(second)<<16|uint32(first))
	return h
}

// insertHeaders spreads out the data at the start of buf to let the headers in.
func (d *Drive) insertHeaders(p plan, buf []byte) {
	for i := p.sectors - 1; i >= 0; i-- {
		block, sector := p.block+int64(i), buf[i*p.stride():][:p.stride()]
		copy(sector[p.header:], buf[i*drive.SectorSize:])
		h, ok := d.s.Headers[block]
		if !ok {
			h = d.standardHeader(block)
		}
		copy(sector[:p.header], h[:])
	}
}

// extractHeaders records the headers that are in buf, and moves the data together at its start.
func (d *Drive) extractHeaders(p plan, buf []byte) {
	if d.s.Headers == nil {
		d.s.Headers = make(map[int64]Header)
	}
	for i := range p.sectors {
		block, sector := p.block+int64(i), buf[i*p.stride():][:p.stride()]
		var h Header
		copy(h[:], sector[:p.header])
		if h == d.standardHeader(block) {
			delete(d.s.Headers, block)
		} else {
			d.s.Headers[block] = h
		}
		copy(buf[i*drive.SectorSize:], sector[p.header:])
	}
}

// headerErrors returns the errors with which a block's header stops a transfer of data, if any.
func (d *Drive) headerErrors(block int64) (errors, errors3 uint16) {
	h, ok := d.s.Headers[block]
	if !ok || d.s.Offset&inhibitHeader != 0 {
		return 0, 0
	}
	first, second := binary.LittleEndian.Uint16(h[:]), binary.LittleEndian.Uint16(h[2:])
	if cylinder, address := d.locate(block); first&cylinderBits != cylinder || second != address {
		errors |= headerCompare
	}
	if first&format16 == 0 {
		errors |= formatError
	}
	if d.kind.Controller == drive.RM && first&goodSector != goodSector {
		errors3 = badSector
	}
	return errors, errors3
}

// stopAtDefect ends p before a bad header, or after a flaw.
func (d *Drive) stopAtDefect(p *plan) {
	for i := range p.sectors {
		block := p.block + int64(i)
		if e, e3 := d.headerErrors(block); p.header == 0 && e|e3 != 0 {
			p.sectors, p.errors, p.errors3 = i, e, e3
			return
		}
		if d.s.Flaws.Blocks[block] && !d.s.Function.Writes() {
			p.errors |= dataCheck
			if d.s.Offset&inhibitECC == 0 {
				p.sectors, p.errors = i+1, dataCheck
				return
			}
		}
	}
}

// A flaw is a burst of 11 bits, the longest that the code corrects, across
// three bytes. It lies early in the sector, so that a short read meets it too.
const (
	flawBit     = 8*9 + 6
	flawPattern = 0b101_1001_1011
)

// InjectError makes a block read with a correctable error until it is written
// again or the pack is taken out. (4.3BSD corrects only an error that survives
// three retries.) A negative block means whichever is read next.
func (d *Drive) InjectError(block int64) error {
	return d.s.Flaws.Inject(d.kind, d.pack != nil, block)
}

// applyFlaws corrupts the flawed sectors in data, and sets the ECC registers that say how to
// correct them.
func (d *Drive) applyFlaws(p plan, data []byte) {
	for i := range p.sectors {
		if !d.s.Flaws.Blocks[p.block+int64(i)] {
			continue
		}
		burst := data[i*drive.SectorSize+flawBit/8:]
		binary.LittleEndian.PutUint32(burst, binary.LittleEndian.Uint32(burst)^flawPattern<<(flawBit%8))
		if d.s.Offset&inhibitECC == 0 {
			d.s.ECCPosition, d.s.ECCPattern = flawBit+1, flawPattern
		}
	}
}
