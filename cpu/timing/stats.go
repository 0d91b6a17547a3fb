package timing

import (
	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/cpu/mmu"
	"github.com/vax11/vax11/sbi"
)

// Stall is a reason for a cycle in which an instruction gets no further.
type Stall uint8

// The stalls.
const (
	ReadStall        Stall = iota // for an operand that is not in the cache
	WriteStall                    // for the write buffer
	FetchStall                    // for the instruction buffer
	TranslationStall              // while microcode serves the translation buffer
	UnalignedStall                // while it makes two references of one
	RegisterStall                 // for a register in I/O space
	NumStalls
)

func (s Stall) String() string {
	return [...]string{"read", "write", "instruction buffer", "translation buffer", "unaligned", "device register"}[s]
}

// Stats is what the model has counted.
type Stats struct {
	Instructions     uint64
	InstructionBytes uint64
	Jumps            uint64 // instructions that did not follow the one before
	Stalls           [NumStalls]sbi.Cycle

	// References to memory are counted in longwords, and misses in blocks.
	Reads, Writes           uint64
	ReadMisses, FetchMisses uint64
	Unaligned               uint64
	RegisterReferences      uint64
	Invalidations           uint64

	DataTranslationMisses  uint64
	FetchTranslationMisses uint64
	TableTranslationMisses uint64 // while serving one of the others

	Interrupts, Exceptions, ContextSwitches uint64

	// ProcessorBusy and AdaptorBusy are the times for which each held the SBI,
	// and Contention how long the one had to wait for the other.
	ProcessorBusy, Contention Ticks
	AdaptorBusy               sbi.Cycle
	AdaptorBytes              uint64

	Opcodes    [isa.NumOpcodes]uint64 // by Opcode.Index
	Specifiers [isa.NumModes]uint64
	Indexed    uint64
}

// Fetches returns how many longwords have entered the instruction buffer: those
// that were run, and the buffer's worth that each jump threw away.
func (s *Stats) Fetches(config Config) uint64 {
	return (s.InstructionBytes + s.Jumps*uint64(config.InstructionBuffer)) / 4
}

// Translations returns how many addresses the translation buffer was asked for.
// The instruction buffer asks after a jump, and at the end of a page.
func (s *Stats) Translations() uint64 {
	return s.Reads + s.Writes + s.RegisterReferences + s.Jumps + s.InstructionBytes/mmu.PageSize
}

// A shape is the opcode, addressing modes and length of an instruction, which the statistics count.
type shape struct {
	opcode                 isa.Opcode
	modes                  [isa.MaxOperands]isa.Mode
	count, indexed, length uint8
	stalls                 [2]uint8 // by Arrival
}

// maxShapes is far more than a whole system's programs have.
const maxShapes = 1 << 16

// mix counts instructions by their shapes, which takes one addition.
type mix struct {
	tallies map[shape]*[2]uint64 // by Arrival
	writes  uint64               // by the fast path
	misses  [NumMisses]uint64
}

func (x *mix) tally(kind shape) *[2]uint64 {
	tally := x.tallies[kind]
	if tally == nil {
		tally = new([2]uint64)
		x.tallies[kind] = tally
	}
	return tally
}

func (x *mix) addTo(s *Stats) {
	for kind, total := range [NumMisses]*uint64{&s.ReadMisses, &s.FetchMisses, &s.DataTranslationMisses, &s.FetchTranslationMisses, &s.TableTranslationMisses} {
		*total += x.misses[kind]
	}
	for kind, tally := range x.tallies {
		fallenInto, jumpedTo := tally[FallenInto], tally[JumpedTo]
		n := fallenInto + jumpedTo
		s.Jumps += jumpedTo
		s.Stalls[FetchStall] += sbi.Cycle(fallenInto*uint64(kind.stalls[FallenInto]) + jumpedTo*uint64(kind.stalls[JumpedTo]))
		s.InstructionBytes += n * uint64(kind.length)
		s.Opcodes[kind.opcode.Index()] += n
		s.Indexed += n * uint64(kind.indexed)
		for _, mode := range kind.modes[:kind.count] {
			s.Specifiers[mode] += n
		}
	}
}

// Stats returns the counts since they were last cleared.
func (m *Model) Stats() Stats {
	s := m.stats
	m.mix.addTo(&s)
	s.Writes += m.mix.writes
	s.ProcessorBusy += Ticks(m.mix.writes) * m.bus.writeThrough
	return s
}

// Instructions returns Stats().Instructions, quickly.
func (m *Model) Instructions() uint64 { return m.stats.Instructions }

// ClearStats starts the counts afresh, and leaves the buffers as they are.
func (m *Model) ClearStats() {
	m.stats, m.mix = Stats{}, mix{tallies: m.mix.tallies}
	for _, tally := range m.mix.tallies {
		clear(tally[:])
	}
}
