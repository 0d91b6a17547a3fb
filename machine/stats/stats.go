// Package stats arranges what the timing model and the drives have counted into
// a report, which is written as JSON or as a table.
package stats

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/vax11/vax11/cpu"
	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/cpu/timing"
	"github.com/vax11/vax11/devices/drive"
	"github.com/vax11/vax11/sbi"
)

// Report covers the time that was modelled. All times but Seconds are in cycles.
type Report struct {
	Cycles     sbi.Cycle `json:"cycles"` // not counting idle ones
	IdleCycles sbi.Cycle `json:"idle_cycles"`
	Seconds    float64   `json:"seconds"` // busy and idle

	TimedInstructions    uint64  `json:"timed_instructions"`
	CyclesPerInstruction float64 `json:"cycles_per_instruction"`
	// Breakdown and Modes each add up to Cycles.
	Breakdown Counts    `json:"cycle_breakdown"`
	Modes     Counts    `json:"mode_cycles"`
	Processes []Process `json:"processes"`

	Cache             Cache        `json:"cache"`
	TranslationBuffer Translations `json:"translation_buffer"`
	Events            Counts       `json:"events"`

	InstructionBytes uint64 `json:"instruction_bytes"`
	Groups           Counts `json:"instruction_groups"`
	Opcodes          Counts `json:"opcodes"`
	Specifiers       Counts `json:"specifiers"`
	Indexed          uint64 `json:"indexed_specifiers"`

	SBI    Bus     `json:"sbi"`
	Drives []Drive `json:"drives"`
}

// Counts are numbers by name.
type Counts map[string]uint64

// Process is the time spent in one process. It is identified by the physical
// address of its control block, which a kernel may later reuse.
type Process struct {
	PCB    string    `json:"pcb"`
	Cycles sbi.Cycle `json:"cycles"`
	Modes  Counts    `json:"mode_cycles"`
}

// Rate is the hit rate of a cache.
type Rate struct {
	References uint64  `json:"references"`
	Misses     uint64  `json:"misses"`
	HitRate    float64 `json:"hit_rate"`
}

// Cache counts references in longwords.
type Cache struct {
	Data          Rate   `json:"data_reads"`
	Instruction   Rate   `json:"instruction_reads"`
	Writes        uint64 `json:"writes"`
	Invalidations uint64 `json:"invalidations"`
}

// Translations is the translation buffer's work.
type Translations struct {
	Rate
	DataMisses        uint64 `json:"data_misses"`
	InstructionMisses uint64 `json:"instruction_misses"`
	TableMisses       uint64 `json:"page_table_misses"`
}

// Bus is the use of the SBI.
type Bus struct {
	Processor   sbi.Cycle `json:"processor_cycles"`
	Adaptors    sbi.Cycle `json:"dma_cycles"`
	Bytes       uint64    `json:"dma_bytes"`
	Contention  sbi.Cycle `json:"contention_cycles"`
	Utilization float64   `json:"utilization"`
}

// Drive is the use of a disk or tape drive.
type Drive struct {
	Unit string `json:"unit"`
	drive.Usage
	Utilization float64 `json:"utilization"`
}

func ratio[A, B ~int64 | ~uint64](a A, b B) float64 {
	if b == 0 {
		return 0
	}
	return float64(a) / float64(b)
}

func rate(references, misses uint64) Rate {
	return Rate{references, misses, ratio(references-min(misses, references), references)}
}

func key(name string) string { return strings.ReplaceAll(strings.ToLower(name), " ", "_") }

// New makes a report from the counts of a processor with the given configuration.
func New(s *timing.Stats, u *cpu.Usage, config timing.Config) *Report {
	busy, fetches := u.Busy(), s.Fetches(config)
	r := &Report{
		Cycles: busy, IdleCycles: u.Idle, Seconds: ratio(busy+u.Idle, sbi.Second),
		TimedInstructions: s.Instructions, CyclesPerInstruction: ratio(busy, s.Instructions),
		Breakdown: breakdown(s, busy), Modes: byMode(u.Modes), Processes: processes(u),
		Cache: Cache{rate(s.Reads, s.ReadMisses), rate(fetches, s.FetchMisses), s.Writes, s.Invalidations},
		TranslationBuffer: Translations{
			rate(s.Translations(), s.DataTranslationMisses+s.FetchTranslationMisses+s.TableTranslationMisses),
			s.DataTranslationMisses, s.FetchTranslationMisses, s.TableTranslationMisses,
		},
		Events: Counts{
			"jumps": s.Jumps, "unaligned_references": s.Unaligned, "device_references": s.RegisterReferences,
			"interrupts": s.Interrupts, "exceptions": s.Exceptions, "context_switches": s.ContextSwitches,
		},
		InstructionBytes: s.InstructionBytes, Indexed: s.Indexed,
		SBI: Bus{
			s.ProcessorBusy.Cycles(), s.AdaptorBusy, s.AdaptorBytes, s.Contention.Cycles(),
			ratio(s.ProcessorBusy.Cycles()+s.AdaptorBusy, busy+u.Idle),
		},
		Drives: []Drive{},
	}
	r.Modes["interrupt_stack"] = uint64(u.InterruptStack)
	r.addMix(s)
	return r
}

func breakdown(s *timing.Stats, compute sbi.Cycle) Counts {
	counts := Counts{}
	for why, cycles := range s.Stalls {
		counts[key(timing.Stall(why).String()+" stall")] = uint64(cycles)
		compute -= cycles
	}
	counts["compute"] = uint64(compute)
	return counts
}

func byMode(cycles [4]sbi.Cycle) Counts {
	counts := Counts{}
	for mode, n := range cycles {
		counts[key(isa.AccessMode(mode).String())] = uint64(n)
	}
	return counts
}

// processes returns the busiest first.
func processes(u *cpu.Usage) []Process {
	list := []Process{}
	for pcb, modes := range u.Processes {
		p := Process{fmt.Sprintf("%08X", uint32(pcb)), modes[0] + modes[1] + modes[2] + modes[3], byMode(modes)}
		if pcb == cpu.OtherProcesses {
			p.PCB = "others"
		}
		list = append(list, p)
	}
	slices.SortFunc(list, func(a, b Process) int { return cmp.Or(cmp.Compare(b.Cycles, a.Cycles), cmp.Compare(a.PCB, b.PCB)) })
	return list
}

func (r *Report) addMix(s *timing.Stats) {
	r.Groups, r.Opcodes, r.Specifiers = Counts{}, Counts{}, Counts{}
	add := func(opcode isa.Opcode, group string) {
		if n := s.Opcodes[opcode.Index()]; n > 0 {
			r.Opcodes[timing.Name(opcode)] = n
			r.Groups[group] += n
		}
	}
	for _, info := range isa.All() {
		add(info.Opcode, info.Group.String())
	}
	for _, opcode := range []isa.Opcode{timing.Reserved, timing.Compatibility} {
		add(opcode, timing.Name(opcode))
	}
	for mode, n := range s.Specifiers {
		r.Specifiers[key(isa.Mode(mode).String())] = n
	}
}

// AddDrive adds what a drive did in the time that the report covers.
func (r *Report) AddDrive(unit string, u drive.Usage) {
	r.Drives = append(r.Drives, Drive{unit, u, ratio(u.Busy, r.Cycles+r.IdleCycles)})
}
