package cpu

import (
	"encoding/binary"
	"slices"
	"unsafe"

	"github.com/vax11/vax11/cpu/micro"
	"github.com/vax11/vax11/sbi"
)

// A log is what reached the processor from outside during one segment of a Recording.
type log struct {
	// events came between instructions, and each says when. One that came at an event
	// point gives the time, since an engine can be run to exactly there. Others give the position.
	events stream
	// answers came when an instruction used a device, so their order is enough.
	answers       stream
	interventions []intervention
	kept          int // the bytes of those
	blocks        []*block
}

func (l *log) size() int {
	return len(l.events) + len(l.answers) + l.kept + cap(l.blocks)*int(unsafe.Sizeof(l.blocks[0]))
}

// A block is a large piece of DMA. Most of a log would be the same programs read
// from a disk again and again, so those that are equal are kept once.
type block struct {
	data string
	uses int
}

const (
	minBlock      = 256
	blockOverhead = 96 // a block itself, and its entry in the map
)

type blockStore struct {
	byData map[string]*block
	size   int
}

func (s *blockStore) hold(data []byte) *block {
	b := s.byData[string(data)]
	if b == nil {
		b = &block{data: string(data)}
		s.byData[b.data] = b
		s.size += len(data) + blockOverhead
	}
	b.uses++
	return b
}

func (s *blockStore) release(blocks []*block) {
	for _, b := range blocks {
		if b.uses--; b.uses == 0 {
			delete(s.byData, b.data)
			s.size -= len(b.data) + blockOverhead
		}
	}
}

func (l *log) clone() log {
	return log{slices.Clone(l.events), slices.Clone(l.answers), l.interventions, l.kept, slices.Clone(l.blocks)}
}

type entryKind uint8

// The kinds of entry, and what follows each.
const (
	noEntry           entryKind = iota
	answerEntry                 // a register's value, and whether it answered
	writeEntry                  // an address, a length, and the bytes that a device wrote there or the index of their block
	depositEntry                // the same, by the operator
	transferEntry               // an sbi.DMA
	interruptEntry              // a level
	skipEntry                   // the cycles for which the processor did not run
	pauseEntry                  // nothing: a long instruction stopped for an event
	interventionEntry           // nothing: it is the next of the log's interventions

	byPosition entryKind = 0x80
)

// A phase says who is at work, and so where a write to memory belongs in the log.
type phase uint8

const (
	stopped phase = iota
	executing
	firing // the clock's events
	asking // a device, for an instruction
)

// writer adds to a log.
type writer struct {
	log
	work int // of replaying it
	// An entry's time or position is relative to the last that was given.
	lastTime     sbi.Cycle
	lastPosition Position

	phase          phase
	lastEventPoint sbi.Cycle
	stores         []write // by an Interceptor

	// The rest is about the time since the processor last ran.
	left                 outline
	atEventPoint, halted bool
	touched, byOperator  bool
}

func (w *writer) reset(at Position, now sbi.Cycle) {
	w.log = log{events: w.events[:0], answers: w.answers[:0]}
	w.work, w.lastTime, w.lastPosition = 0, now, at
	w.touched, w.atEventPoint, w.lastEventPoint = false, false, -1
}

func (w *writer) addAtTime(kind entryKind, t sbi.Cycle) *stream {
	w.events.kind(kind).number(uint64(t - w.lastTime))
	w.lastTime = t
	w.work += entryWork
	return &w.events
}

func (w *writer) addAtPosition(kind entryKind, at Position) *stream {
	w.events.kind(kind | byPosition).number(uint64(at - w.lastPosition))
	w.work += entryWork + stepWork*int(min(at-w.lastPosition, overrun))
	w.lastPosition = at
	return &w.events
}

// A stream is entries, packed. It is written at its end and read from its start.
type stream []byte

func (s *stream) kind(k entryKind) *stream {
	*s = append(*s, byte(k))
	return s
}

func (s *stream) number(n uint64) *stream {
	*s = binary.AppendUvarint(*s, n)
	return s
}

func (s *stream) transfer(d sbi.DMA) {
	s.number(uint64(d.TR)).number(uint64(d.Bytes)).number(uint64(micro.Bit(d.ToMemory))).number(uint64(d.Start)).number(uint64(d.Duration))
}

func (s *stream) takeKind() entryKind {
	if len(*s) == 0 {
		return noEntry
	}
	k := entryKind((*s)[0])
	*s = (*s)[1:]
	return k
}

func (s *stream) takeNumber() uint64 {
	n, size := binary.Uvarint(*s)
	*s = (*s)[size:]
	return n
}

func (s *stream) takeBytes(n uint64) []byte {
	p := (*s)[:n]
	*s = (*s)[n:]
	return p
}

func (s *stream) takeTransfer() sbi.DMA {
	return sbi.DMA{
		TR: sbi.TR(s.takeNumber()), Bytes: int(s.takeNumber()), ToMemory: s.takeNumber() != 0,
		Start: sbi.Cycle(s.takeNumber()), Duration: sbi.Cycle(s.takeNumber()),
	}
}
