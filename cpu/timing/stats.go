package timing

import (
	"github.com/vax11/vax11/cpu/isa"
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
	PageCrossings    uint64 // translations for the instruction buffer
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
func (s *Stats) Translations() uint64 {
	return s.Reads + s.Writes + s.RegisterReferences + s.PageCrossings
}

// mix counts instructions by the fields of their Issues, which is quicker than
// counting each specifier.
type mix struct {
	opcodes, modes [tallies]uint64
}

func (x *mix) count(issue Issue) {
	x.opcodes[issue%tallies]++
	x.modes[issue>>modesShift%tallies]++
	if later := issue >> (modesShift + tallyBits) % tallies; later != 0 {
		x.modes[later]++
	}
}

func (x *mix) addTo(s *Stats) {
	for i := range tallies {
		s.Opcodes[i%isa.NumOpcodes] += x.opcodes[i]
		s.Indexed += x.opcodes[i] * uint64(i>>opcodeBits)
		for modes := i; modes != 0 && x.modes[i] != 0; modes >>= modeBits {
			s.Specifiers[modes%(1<<modeBits)-1] += x.modes[i]
		}
	}
}

// Stats returns the counts since they were last cleared.
func (m *Model) Stats() Stats {
	s := m.stats
	m.mix.addTo(&s)
	return s
}

// Instructions returns Stats().Instructions, quickly.
func (m *Model) Instructions() uint64 { return m.stats.Instructions }

// ClearStats starts the counts afresh, and leaves the buffers as they are.
func (m *Model) ClearStats() { m.stats, m.mix = Stats{}, mix{} }
