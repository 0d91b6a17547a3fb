package cartridge

import (
	"encoding/binary"
	"slices"

	"github.com/vax11/vax11/devices/drive"
	"github.com/vax11/vax11/uba"
)

// Memory is the far end of a transfer. A *uba.Adaptor is one.
type Memory interface {
	Fetch(uba.Addr, []byte) int
	Store(uba.Addr, []byte) int
}

// Operation is what a transfer does.
type Operation uint8

// The operations.
const (
	Read Operation = iota
	Write
	Compare
)

// Transfer is a run of sectors, and where they are in memory.
type Transfer struct {
	Operation  Operation
	Offset     int64 // in the pack
	Bytes      int
	SectorSize int
	Memory     Memory
	Address    uba.Addr
}

// Outcome says how a transfer ended.
type Outcome uint8

// The outcomes.
const (
	Complete  Outcome = iota
	NoMemory          // DMA timed out
	Different         // a comparison failed
	Flawed            // the last sector that was read had an injected error
	Failed            // the host could not read or write the pack
)

// An injected error inverts FlawPattern at bit FlawBit of its sector. It is 11
// bits long, the most that an RK611's code corrects.
const (
	FlawBit     = 8*3 + 2
	FlawPattern = 0b110_0101_1001
)

// Move does a transfer, with one read or write of the pack. It returns how many bytes were moved.
func (d *Drive) Move(t Transfer) (int, Outcome) {
	if t.Bytes == 0 {
		return 0, Complete
	}
	whole := t.roundUp(t.Bytes)
	d.buffer = slices.Grow(d.buffer[:0], 2*whole)[:2*whole] // the second half is for a comparison
	move := d.read
	if t.Operation == Write {
		move = d.write
	}
	n, outcome, err := move(t, d.buffer[:whole])
	if err != nil {
		d.Report(err)
		return 0, Failed
	}
	d.s.Usage.Count(t.Operation == Write, n)
	return n, outcome
}

func (t Transfer) roundUp(n int) int { return (n + t.SectorSize - 1) / t.SectorSize * t.SectorSize }

// blocks returns the blocks that the first n bytes lie in.
func (t Transfer) blocks(n int) (first, count int64) {
	first = t.Offset / drive.SectorSize
	return first, (t.Offset+int64(n)+drive.SectorSize-1)/drive.SectorSize - first
}

// write pads the last sector with zeros.
func (d *Drive) write(t Transfer, data []byte) (int, Outcome, error) {
	n, outcome := t.Memory.Fetch(t.Address, data[:t.Bytes])&^1, Complete
	if n < t.Bytes {
		outcome = NoMemory
	}
	data = data[:t.roundUp(n)]
	clear(data[n:])
	d.s.Flaws.Written(t.blocks(n))
	_, err := d.Pack.WriteAt(data, t.Offset)
	return n, outcome, err
}

func (d *Drive) read(t Transfer, data []byte) (int, Outcome, error) {
	if n, err := d.Pack.ReadAt(data, t.Offset); n < len(data) {
		return 0, Failed, err
	}
	n, outcome := t.Bytes, Complete
	if t.Operation == Compare {
		n, outcome = compare(t, data[:n], d.buffer[len(data):][:n])
		return n, outcome, nil
	}
	first, count := t.blocks(n)
	d.s.Flaws.Reading(first)
	if block, met := d.s.Flaws.First(first, count); met {
		d.s.Flaws.Written(block, 1)
		at := int(max(block*drive.SectorSize-t.Offset, 0))
		binary.LittleEndian.PutUint64(data[at:], binary.LittleEndian.Uint64(data[at:])^FlawPattern<<FlawBit)
		n, outcome = min(n, at+t.SectorSize), Flawed
	}
	if stored := t.Memory.Store(t.Address, data[:n]); stored < n {
		return stored &^ 1, NoMemory, nil
	}
	return n, outcome, nil
}

// compare stops after the first word that differs.
func compare(t Transfer, onPack, inMemory []byte) (int, Outcome) {
	n := t.Memory.Fetch(t.Address, inMemory) &^ 1
	for i := range n {
		if onPack[i] != inMemory[i] {
			return i&^1 + 2, Different
		}
	}
	if n < len(onPack) {
		return n, NoMemory
	}
	return n, Complete
}
