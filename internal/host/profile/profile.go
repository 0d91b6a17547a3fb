// Package profile records where a guest's cycles go, by call stack, in the
// format of pprof.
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

// Recorder collects samples.
type Recorder struct {
	debugger *debug.Debugger

	profile   *pprof.Profile
	samples   map[string]*pprof.Sample // by their locations' numbers, and the mode
	locations map[codeAddress]*pprof.Location
	functions map[codeAddress]*pprof.Function
	frames    []debug.Frame
	stack     []*pprof.Location
	key       []byte
}

// A codeAddress is an address in a routine of a program. Any of them may be unknown.
type codeAddress struct {
	program, routine string
	pc               uint32
}

// Start has a processor's samples recorded, and named with the debugger's symbols.
func Start(processor *cpu.CPU, debugger *debug.Debugger) *Recorder {
	r := &Recorder{debugger: debugger}
	r.Clear()
	processor.SetSampler(Interval, r.sample)
	return r
}

// Clear forgets the samples so far.
func (r *Recorder) Clear() {
	cycles := &pprof.ValueType{Type: "cycles", Unit: "count"}
	r.profile = &pprof.Profile{
		SampleType: []*pprof.ValueType{cycles, {Type: "time", Unit: "nanoseconds"}}, DefaultSampleType: cycles.Type,
		PeriodType: cycles, Period: int64(Interval),
		// Without a mapping that has its names, pprof looks for a host's binary.
		Mapping: []*pprof.Mapping{{ID: 1, Limit: 1 << 32, File: "VAX-11", HasFunctions: true}},
	}
	r.samples = map[string]*pprof.Sample{}
	r.locations = map[codeAddress]*pprof.Location{}
	r.functions = map[codeAddress]*pprof.Function{}
}

// Empty reports whether there are no samples.
func (r *Recorder) Empty() bool { return len(r.samples) == 0 }

// Write writes the profile.
func (r *Recorder) Write(w io.Writer) error { return r.profile.Write(w) }

func (r *Recorder) sample(pc uint32, cycles sbi.Cycle) {
	r.frames = r.debugger.Stack(r.frames[:0])
	r.frames[0].PC = pc
	mode := r.frames[0].Mode
	r.stack = r.stack[:0]
	if max(len(r.samples), len(r.locations)) < 2*maxStacks {
		r.locate()
	} else {
		r.stack = append(r.stack, r.location(codeAddress{routine: overflow}))
	}
	s := r.find(mode)
	if s == nil && len(r.samples) >= maxStacks {
		r.stack = r.stack[:1]
		s = r.find(mode)
	}
	if s == nil {
		s = &pprof.Sample{
			Location: slices.Clone(r.stack), Value: make([]int64, 2),
			Label: map[string][]string{"mode": {strings.ToLower(mode.String())}},
		}
		r.samples[string(r.key)], r.profile.Sample = s, append(r.profile.Sample, s)
	}
	s.Value[0] += int64(cycles)
	s.Value[1] += int64(cycles) * int64(time.Microsecond) / int64(sbi.Microsecond)
}

func (r *Recorder) find(mode isa.AccessMode) *pprof.Sample {
	r.key = append(r.key[:0], byte(mode))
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
		p := name(f, candidates)
		r.stack = append(r.stack, r.location(p))
		if p.routine == unknownUser && running == nil {
			return
		}
	}
}

func name(f debug.Frame, programs []debug.Program) codeAddress {
	for _, p := range programs {
		if routine, _ := p.Symbols.Name(f.PC); routine != "" && f.PC >= p.TextAddr {
			return codeAddress{p.Name, strings.TrimPrefix(routine, "_"), f.PC}
		}
	}
	if f.Mode == isa.User {
		return codeAddress{routine: unknownUser}
	}
	return codeAddress{routine: fmt.Sprintf("%08X", f.PC), pc: f.PC}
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
	routine := codeAddress{program: p.program, routine: p.routine}
	f := r.functions[routine]
	if f == nil {
		f = &pprof.Function{ID: uint64(len(r.functions) + 1), Name: p.routine, Filename: p.program}
		r.functions[routine], r.profile.Function = f, append(r.profile.Function, f)
	}
	l := &pprof.Location{
		ID: uint64(len(r.locations) + 1), Mapping: r.profile.Mapping[0], Address: uint64(p.pc), Line: []pprof.Line{{Function: f}},
	}
	r.locations[p], r.profile.Location = l, append(r.profile.Location, l)
	return l
}
