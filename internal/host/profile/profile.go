// Package profile records where a guest's cycles go, by call stack, and where it misses
// the cache and the translation buffer. It writes them for pprof, or as a listing.
package profile

import (
	"encoding/binary"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	pprof "github.com/google/pprof/profile"

	"github.com/vax11/vax11/cpu"
	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/cpu/mmu"
	"github.com/vax11/vax11/debug"
	"github.com/vax11/vax11/sbi"
)

const (
	// Interval is about a millisecond, and shares no factor with a clock's tick.
	Interval sbi.Cycle = 4999

	// To bound memory, a new stack beyond maxStacks loses its callers, and beyond twice that its name.
	maxStacks = 1 << 17

	unknownUser = "(user mode)"
	overflow    = "(too many stacks)"
)

// The values of a sample.
const (
	cycles = iota
	nanoseconds
	cacheMisses
	translationMisses
	numValues
)

// Recorder collects samples.
type Recorder struct {
	cpu      *cpu.CPU
	debugger *debug.Debugger

	profile   *pprof.Profile
	samples   map[string]*pprof.Sample // by their locations' numbers, and their labels
	locations map[codeAddress]*pprof.Location
	functions map[codeAddress]*pprof.Function
	frames    []debug.Frame
	stack     []*pprof.Location
	key       []byte
	places    []codeAddress // of the locations, in order
	routines  map[routineKey]*routine

	recent   []recentSite
	programs []debug.Program // whose names those have
	code     [debug.SampleSize]byte
}

// A codeAddress is an address in a routine of a program. Any of them may be unknown.
type codeAddress struct {
	name    string
	routine *routine
	pc      uint32
}

// Start has a processor's samples recorded, and named with the debugger's symbols.
func Start(processor *cpu.CPU, debugger *debug.Debugger) *Recorder {
	r := &Recorder{cpu: processor, debugger: debugger, routines: map[routineKey]*routine{}}
	r.Clear()
	processor.SetSampler(Interval, r.sample)
	processor.OnMiss(r.miss)
	return r
}

// Clear forgets the samples so far.
func (r *Recorder) Clear() {
	count := &pprof.ValueType{Type: "cycles", Unit: "count"}
	r.profile = &pprof.Profile{
		SampleType: []*pprof.ValueType{
			cycles: count, nanoseconds: {Type: "time", Unit: "nanoseconds"},
			cacheMisses: {Type: "cache_misses", Unit: "count"}, translationMisses: {Type: "translation_misses", Unit: "count"},
		},
		DefaultSampleType: count.Type, PeriodType: count, Period: int64(Interval),
		// Without a mapping that has its names, pprof looks for a host's binary.
		Mapping: []*pprof.Mapping{{ID: 1, Limit: 1 << 32, File: "VAX-11", HasFunctions: true}},
	}
	r.samples = map[string]*pprof.Sample{}
	r.locations = map[codeAddress]*pprof.Location{}
	r.functions = map[codeAddress]*pprof.Function{}
	r.places, r.recent = nil, make([]recentSite, recentSites)
}

// Empty reports whether there are no samples.
func (r *Recorder) Empty() bool { return len(r.samples) == 0 }

// Write writes the profile.
func (r *Recorder) Write(w io.Writer) error { return r.profile.Write(w) }

func (r *Recorder) sample(pc uint32, spent sbi.Cycle) {
	r.followPrograms()
	r.frames = r.debugger.Stack(r.frames[:0])
	r.frames[0].PC = pc
	s := r.sampleOfFrames("")
	s.Value[cycles] += int64(spent)
	s.Value[nanoseconds] += int64(spent) * int64(time.Microsecond) / int64(sbi.Microsecond)
}

// sampleOfFrames finds or makes the sample for r.frames, and for a kind of miss if one is named.
func (r *Recorder) sampleOfFrames(miss string) *pprof.Sample {
	mode := r.frames[0].Mode
	r.stack = r.stack[:0]
	if max(len(r.samples), len(r.locations)) < 2*maxStacks {
		r.locate()
	} else {
		r.stack = append(r.stack, r.location(codeAddress{name: overflow}))
	}
	s := r.find(mode, miss)
	if s == nil && len(r.samples) >= maxStacks {
		r.stack = r.stack[:1]
		s = r.find(mode, miss)
	}
	if s == nil {
		s = &pprof.Sample{
			Location: slices.Clone(r.stack), Value: make([]int64, numValues),
			Label: map[string][]string{"mode": {strings.ToLower(mode.String())}},
		}
		if miss != "" {
			s.Label["miss"] = []string{miss}
		}
		r.samples[string(r.key)], r.profile.Sample = s, append(r.profile.Sample, s)
	}
	return s
}

func (r *Recorder) find(mode isa.AccessMode, miss string) *pprof.Sample {
	r.key = append(append(r.key[:0], byte(mode), byte(len(miss))), miss...)
	for _, l := range r.stack {
		r.key = binary.AppendUvarint(r.key, l.ID)
	}
	return r.samples[string(r.key)]
}

// locate turns the frames into locations. Those of a user's program that has no
// symbols become one, since their addresses mean nothing.
func (r *Recorder) locate() {
	programs := r.debugger.Symbols.Programs()
	// All programs have the same addresses in process space, so their code tells which is running.
	var running []debug.Program
	if i := slices.IndexFunc(programs, r.matches); i >= 0 {
		running = programs[i : i+1]
	}
	for _, f := range r.frames {
		candidates := running
		if f.PC >= mmu.SystemBase {
			candidates = programs
		}
		p := r.name(f, candidates)
		r.stack = append(r.stack, r.location(p))
		if p.name == unknownUser && running == nil {
			return
		}
	}
}

func (r *Recorder) name(f debug.Frame, programs []debug.Program) codeAddress {
	for _, p := range programs {
		if name, offset := p.Symbols.Name(f.PC); name != "" && f.PC >= p.TextAddr {
			routine := r.routineAt(p, f.PC-offset)
			return codeAddress{strings.TrimPrefix(name, "_"), routine, routine.instruction(f.PC)}
		}
	}
	if f.Mode == isa.User {
		return codeAddress{name: unknownUser}
	}
	return codeAddress{name: fmt.Sprintf("%08X", f.PC), pc: f.PC}
}

// matches reports whether the code at the frames in process space is the program's.
func (r *Recorder) matches(p debug.Program) (matched bool) {
	var buffer [debug.SampleSize]byte
	for _, f := range r.frames {
		if f.PC >= mmu.P1Base || matched && !p.InText(f.PC) {
			continue
		}
		code := r.debugger.Read(f.PC, buffer[:]) // empty if it is paged out
		if !p.HasCode(f.PC, code) {
			return false
		}
		matched = matched || len(code) > 0
	}
	return matched
}

func (r *Recorder) location(p codeAddress) *pprof.Location {
	if l := r.locations[p]; l != nil {
		return l
	}
	routine := codeAddress{name: p.name, routine: p.routine}
	f := r.functions[routine]
	if f == nil {
		f = &pprof.Function{ID: uint64(len(r.functions) + 1), Name: p.name}
		if p.routine != nil {
			f.Filename = p.routine.program.Name
		}
		r.functions[routine], r.profile.Function = f, append(r.profile.Function, f)
	}
	l := &pprof.Location{
		ID: uint64(len(r.locations) + 1), Mapping: r.profile.Mapping[0], Address: uint64(p.pc), Line: []pprof.Line{{Function: f}},
	}
	r.locations[p], r.profile.Location = l, append(r.profile.Location, l)
	r.places = append(r.places, p)
	return l
}
