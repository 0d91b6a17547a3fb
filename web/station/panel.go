package station

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/cpu/timing"
	"github.com/vax11/vax11/devices/drive"
	"github.com/vax11/vax11/machine"
	"github.com/vax11/vax11/sbi"
	"github.com/vax11/vax11/uba"
)

const (
	// panelPeriod is how often the panel is drawn while anything is happening, and idlePeriod otherwise.
	panelPeriod, idlePeriod = 200 * time.Millisecond, 2 * time.Second
	// idleShare is the most of its time that a processor can be busy for and count as idle.
	idleShare = 0.15
	// listed is how many instructions a halted machine shows.
	listed = 5
)

// Panel is the machine's insides. Its rates are per second on the wall, since the last Panel.
type Panel struct {
	State   string       `json:"state"` // "running", "idle", "halted" or "shut down"
	Mode    machine.Mode `json:"mode"`
	Seconds float64      `json:"seconds"` // since the last Panel

	Instructions float64 `json:"instructions"` // a rate
	// Cycles is the shares of the time, which add up to 1.
	Cycles Cycles `json:"cycles"`
	// Model is nil unless time is modelled.
	Model *Model `json:"model"`

	Memory     int        `json:"memory"`
	CacheSize  int        `json:"cacheSize"`
	BufferSize int        `json:"bufferSize"` // entries of the translation buffer
	DMA        float64    `json:"dma"`        // a rate of bytes, between the drives and memory
	Adaptors   []*Adaptor `json:"adaptors"`
	Lines      []float64  `json:"lines"` // rates of characters: the console's, and then each line's
	Media      []Medium   `json:"media"`

	Registers []Register `json:"registers"`
	Status    string     `json:"status"` // the PSL, in words
	// Next is empty unless the processor is halted.
	Next []Instruction `json:"next"`
}

// Cycles is where the time has gone. Without the model there are no stalls.
type Cycles struct {
	Compute     float64 `json:"compute"`
	Read        float64 `json:"read"`
	Write       float64 `json:"write"`
	Fetch       float64 `json:"fetch"`
	Translation float64 `json:"translation"`
	Other       float64 `json:"other"`
	Idle        float64 `json:"idle"`
}

// Model is what only the model of time counts. Hit rates and CPI are of recent work, so they hold still while none is done.
type Model struct {
	CPI        float64 `json:"cpi"`
	CacheHits  float64 `json:"cacheHits"`
	BufferHits float64 `json:"bufferHits"`
	Bus        float64 `json:"bus"`    // the share of the SBI's cycles in use
	Reads      float64 `json:"reads"`  // a rate of blocks, from memory to the cache
	Writes     float64 `json:"writes"` // a rate of longwords
}

// Adaptor is a UNIBUS or a MASSBUS adaptor.
type Adaptor struct {
	Name   string  `json:"name"`
	Bus    string  `json:"bus"`
	Slot   sbi.TR  `json:"slot"`
	Lines  bool    `json:"lines"` // it has the DZ11
	Bytes  float64 `json:"bytes"` // a rate
	Drives []Drive `json:"drives"`
}

// Drive is a drive's activity, in rates.
type Drive struct {
	Unit    string  `json:"unit"`
	Type    string  `json:"type"`
	Tape    bool    `json:"tape"`
	Label   string  `json:"label"`
	Read    float64 `json:"read"`
	Written float64 `json:"written"`
	Seeks   float64 `json:"seeks"`
}

// Medium is a disk or a tape that the visitor has.
type Medium struct {
	ID   int    `json:"id"`
	Name string `json:"name"`
	Type string `json:"type"`
	Unit string `json:"unit"` // "" if it is on the shelf
}

// Register is one of the processor's, in hexadecimal.
type Register struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// Instruction is one that is about to run.
type Instruction struct {
	Text  string   `json:"text"`
	Micro []string `json:"micro"`
}

// reading is the machine's counters at one moment.
type reading struct {
	at, slept    time.Duration
	instructions uint64
	stats        timing.Stats
	busy, idle   sbi.Cycle
	drives       map[machine.Unit]drive.Usage
	traffic      []uint64
}

// recent is counts of which the older fade as more instructions are run.
type recent struct{ instructions, cycles, references, misses, translations, translationMisses float64 }

// meter turns counters into rates.
type meter struct {
	last   reading
	recent recent
	slept  time.Duration
	hidden bool // nobody can see the panel
	stale  bool // it no longer shows the machine as it is
	lively bool // the last one showed activity, which the next must take away
	halted bool // as the last one showed
}

// restart is for when the counters have been cleared, or mean something else.
func (m *meter) restart(now reading) { m.last, m.recent, m.stale = now, recent{}, true }

func (s *Station) read() reading {
	stats, usage := s.vax.CPU.Statistics()
	r := reading{s.pace.Now(), s.meter.slept, s.vax.CPU.Instructions(), stats, usage.Busy(), usage.Idle, map[machine.Unit]drive.Usage{}, nil}
	for _, d := range s.vax.Drives() {
		r.drives[d.Unit] = s.vax.Usage(d.Unit)
	}
	for _, screen := range s.screens() {
		r.traffic = append(r.traffic, screen.traffic)
	}
	return r
}

func (s *Station) panelIfDue() *Panel {
	m, halted := &s.meter, !s.vax.Console.Running()
	age := s.pace.Now() - m.last.at
	busy := s.pace.Now()-s.printedAt < panelPeriod || m.slept-m.last.slept < age/2
	if m.hidden || !m.stale && halted == m.halted && (age < panelPeriod || age < idlePeriod && !m.lively && !busy) {
		m.stale, m.lively = false, m.lively && !m.hidden
		return nil
	}
	now := s.read()
	p := s.panel(m.last, now)
	m.last, m.stale, m.halted, m.lively = now, false, halted, p.State == "running" || p.DMA > 0 || busy
	return p
}

func ratio(a, b float64) float64 {
	if b <= 0 {
		return 0
	}
	return a / b
}

// rise returns how far a counter has gone up. One that has been set back has not.
func rise[N ~int64 | ~uint64](from, to N) float64 { return float64(max(from, to) - from) }

func (s *Station) panel(from, to reading) *Panel {
	vax, seconds := s.vax, rise(from.at, to.at)/float64(time.Second)
	p := &Panel{
		Mode: vax.Mode(), Seconds: seconds, Instructions: ratio(rise(from.instructions, to.instructions), seconds),
		Memory: vax.RAM.Size(), CacheSize: vax.Timing().Cache, BufferSize: vax.Timing().TranslationBuffer, Next: []Instruction{}, Media: []Medium{},
	}
	if p.Mode == machine.Fast { // every instruction costs the same, and an idle guest skips its cycles
		p.Cycles.Idle = min(1, ratio(rise(from.slept, to.slept), rise(from.at, to.at)))
		p.Cycles.Compute = 1 - p.Cycles.Idle
	} else {
		p.Cycles, p.Model = cyclesBetween(from, to), s.meter.model(from, to, vax.Timing(), seconds)
	}
	switch {
	case !vax.Console.Running():
		p.State, p.Next, p.Cycles = "halted", s.nextInstructions(), Cycles{Idle: 1}
	case vax.HasShutDown():
		p.State = "shut down"
	case p.Cycles.Idle > 1-idleShare:
		p.State = "idle"
	default:
		p.State = "running"
	}
	for i := range to.traffic {
		p.Lines = append(p.Lines, ratio(rise(from.traffic[i], to.traffic[i]), seconds))
	}
	s.addAdaptors(p, from, to)
	for _, m := range s.media {
		shown := Medium{ID: m.ID, Name: m.Name, Type: m.Type}
		if !m.shelved() {
			shown.Unit = m.Unit.String()
		}
		p.Media = append(p.Media, shown)
	}
	for r := range isa.PC + 1 {
		p.Registers = append(p.Registers, Register{strings.ToUpper(r.String()), fmt.Sprintf("%08X", vax.CPU.Reg(r))})
	}
	p.Status = describe(vax.CPU.PSL())
	return p
}

func describe(psl isa.PSL) string {
	codes := []byte("NZVC")
	for i := range codes {
		if psl&(8>>i) == 0 {
			codes[i] = '-'
		}
	}
	return fmt.Sprintf("PSL %08X · %s mode · IPL %d · %s", uint32(psl), strings.ToLower(psl.Current().String()), psl.IPL(), codes)
}

func cyclesBetween(from, to reading) Cycles {
	busy, idle := rise(from.busy, to.busy), rise(from.idle, to.idle)
	stall := func(why timing.Stall) float64 {
		return ratio(rise(from.stats.Stalls[why], to.stats.Stalls[why]), busy+idle)
	}
	c := Cycles{
		Read: stall(timing.ReadStall), Write: stall(timing.WriteStall), Fetch: stall(timing.FetchStall),
		Translation: stall(timing.TranslationStall), Other: stall(timing.UnalignedStall) + stall(timing.RegisterStall),
		Idle: 1 - ratio(busy, busy+idle),
	}
	c.Compute = max(0, 1-c.Idle-c.Read-c.Write-c.Fetch-c.Translation-c.Other)
	return c
}

func (m *meter) model(from, to reading, sizes timing.Config, seconds float64) *Model {
	const memory = 200_000 // instructions, after which the older counts have half their weight
	a, b, r := &from.stats, &to.stats, &m.recent
	instructions, misses := rise(a.Instructions, b.Instructions), rise(a.ReadMisses+a.FetchMisses, b.ReadMisses+b.FetchMisses)
	translationMisses := func(s *timing.Stats) uint64 {
		return s.DataTranslationMisses + s.FetchTranslationMisses + s.TableTranslationMisses
	}
	bus := func(s *timing.Stats) sbi.Cycle { return s.ProcessorBusy.Cycles() + s.AdaptorBusy }
	keep := memory / (memory + instructions)
	*r = recent{
		r.instructions*keep + instructions, r.cycles*keep + rise(from.busy, to.busy),
		r.references*keep + rise(a.Reads+a.Fetches(sizes), b.Reads+b.Fetches(sizes)), r.misses*keep + misses,
		r.translations*keep + rise(a.Translations(), b.Translations()), r.translationMisses*keep + rise(translationMisses(a), translationMisses(b)),
	}
	return &Model{
		CPI:       ratio(r.cycles, r.instructions),
		CacheHits: max(0, ratio(r.references-r.misses, r.references)), BufferHits: max(0, ratio(r.translations-r.translationMisses, r.translations)),
		Bus:   min(1, ratio(rise(bus(a), bus(b)), rise(from.busy+from.idle, to.busy+to.idle))),
		Reads: ratio(misses, seconds), Writes: ratio(rise(a.Writes, b.Writes), seconds),
	}
}

func (s *Station) addAdaptors(p *Panel, from, to reading) {
	unibus := &Adaptor{Name: "DW780", Bus: "UNIBUS", Slot: uba.FirstTR, Lines: true, Drives: []Drive{}}
	for _, characters := range p.Lines[1:] {
		unibus.Bytes += characters
	}
	p.Adaptors = []*Adaptor{unibus}
	for _, d := range s.vax.Drives() {
		i := slices.IndexFunc(p.Adaptors, func(a *Adaptor) bool { return a.Slot == d.Unit.Adaptor() })
		if i < 0 {
			i, p.Adaptors = len(p.Adaptors), append(p.Adaptors, &Adaptor{Name: "RH780", Bus: "MASSBUS", Slot: d.Unit.Adaptor()})
		}
		a, b := from.drives[d.Unit], to.drives[d.Unit]
		shown := Drive{
			d.Unit.String(), d.Type, d.Unit.Family.Tapes(), d.Label,
			ratio(rise(a.BytesRead, b.BytesRead), p.Seconds), ratio(rise(a.BytesWritten, b.BytesWritten), p.Seconds), ratio(rise(a.Seeks, b.Seeks), p.Seconds),
		}
		p.Adaptors[i].Drives = append(p.Adaptors[i].Drives, shown)
		p.Adaptors[i].Bytes += shown.Read + shown.Written
		p.DMA += shown.Read + shown.Written
	}
	slices.SortFunc(p.Adaptors, func(a, b *Adaptor) int { return cmp.Compare(a.Slot, b.Slot) })
}

func (s *Station) nextInstructions() []Instruction {
	next := []Instruction{}
	for pc := s.vax.CPU.Reg(isa.PC); len(next) < listed; {
		var text strings.Builder
		after := s.vax.Console.Debugger().Disassemble(&text, pc, 1, false)
		if after == pc {
			break
		}
		micro, _ := s.vax.CPU.Microcode(pc) // what is not an instruction has none
		next, pc = append(next, Instruction{strings.Join(strings.Fields(text.String()), " "), append([]string{}, micro...)}), after
	}
	return next
}
